// The address holds what the page shows, so that Back, reloading and a sent link all give it again.

const SWITCHES = ["controller-only", "doubtful-only", "errors-only", "play-on"];
const FIELDS = ["doubt", "flight", "search", "by"];
const defaultOf = (field) => field.options?.[0]?.value ?? "";
let positionTimer = 0;

function currentAddress() {
  const [{ view, speaker, chosen, place }, isWhole] = [state, span() >= state.duration];
  const values = [
    // A pool is named by a recording, since its own name counts them.
    ["recording", view.byRole ? "*" : view.recordings[0].name],
    ...SWITCHES.map((id) => [id, $(id).checked && "1"]),
    ...FIELDS.map((id) => [id, $(id).value !== defaultOf($(id)) && $(id).value]),
    ["sort", order.column], ["speaker", speaker], [chosen?.isMark ? "mark" : "turn", chosen && keyOf(chosen)],
    ["at", place && place.toFixed(3)], ["window", !isWhole && `${timeline.from.toFixed(2)}-${timeline.to.toFixed(2)}`],
  ];
  return `#${new URLSearchParams(values.filter(([, value]) => value))}`;
}

/** Another recording or filter is a step of the history; a change of position is not. */
function noteAddress(isStep = false) {
  clearTimeout(positionTimer);
  if (currentAddress() !== location.hash) history[isStep ? "pushState" : "replaceState"](null, "", currentAddress());
}

/** Browsers limit how often the address may change. */
function notePosition() {
  clearTimeout(positionTimer);
  positionTimer = setTimeout(noteAddress, 150);
}

function openAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  // Open on the first recording worth looking at; many tiny ones are best seen together.
  const usual = views.find((view) => !view.byRole && view.recordings.flatMap((r) => r.turns).length >= 5) ?? views[0];
  enterView(given.get("recording") === "*" ? views[0] : recordingNamed.get(given.get("recording"))?.view ?? usual);
  for (const id of SWITCHES) $(id).checked = given.has(id) && !$(id).closest("[hidden]");
  for (const field of FIELDS.map($)) {
    field.value = given.get(field.id) ?? defaultOf(field);
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  order.column = Number.parseInt(given.get("sort")) || 0;
  state.speaker = given.get("speaker");
  state.chosen = state.turns.find((turn) => keyOf(turn) === given.get("turn")) ?? state.marks.find((mark) => keyOf(mark) === given.get("mark") && mark.clip !== null) ?? null;
  state.place = Number(given.get("at")) || 0;
  if (state.chosen && Math.abs(startOf(state.chosen) - state.place) < 0.001) state.place = startOf(state.chosen);
  const [from, to] = (given.get("window") ?? "").split("-").map(Number);
  if (to > from) [timeline.from, timeline.to] = [from, to];
  if (state.chosen) play([state.chosen], false);
  showOverview();
  showView();
  noteAddress();
}
