// What happens when the reader acts, and the first drawing.

const GO_TO_WINDOW = 120;
const DAY = 86_400_000;

function enterView(view) {
  silence();
  say("Click a turn to hear it");
  $("view").selectedIndex = views.indexOf(view);
  setView(view);
  $("title").textContent = view.name;
  document.title = `${view.name} - spkseg report`;
  [timeline.from, timeline.to] = [0, state.duration];
  listFlights();
}

function showView() {
  measureOccupancy();
  applyFilters();
  listTrees();
  offerSpeakers();
  refresh();
}

function openView(view) {
  enterView(view);
  showView();
  noteAddress(true);
}

function openRecording(recording) {
  if (state.view !== recording.view) openView(recording.view);
  if (recording.view.recordings.length > 1) goTo(recording.offset);
}

function listFlights() {
  const flights = [...groupBy(state.turns.filter((turn) => turn.callsign), (turn) => turn.callsign)].sort();
  $("flight").replaceChildren(new Option("All flights", ""), ...flights.map(([name, own]) => new Option(`${name} (${own.length})`, name)));
  $("flight").hidden = !flights.length;
}

function refresh() {
  applyFilters();
  Object.assign($("speaker-chip"), { disabled: state.speaker === null, textContent: state.speaker === null ? "All speakers" : `${state.speaker} ×` });
  showSummary();
  showPlace();
  showTalkTime();
  redraw();
}

function onFilter() {
  refresh();
  noteAddress(true);
}

function showLabels() {
  sortIntoLanes();
  measureOccupancy();
  markLabel();
  refresh();
  if (player.item) say(describe(player.item).split("\n")[0]);
}

function redraw() {
  setWindow(timeline.from, span());
  drawClusters();
}

function choose(item, plays = true) {
  if (!item) return;
  [state.chosen, state.place] = [item, startOf(item)];
  if (!inWindow(item)) [timeline.from, timeline.to] = [startOf(item) - span() / 4, startOf(item) + (3 * span()) / 4];
  showTreeAround(item);
  redraw();
  showPlace(true);
  offerSpeakers();
  play([item], plays);
}

function chooseSpeaker(name) {
  state.speaker = name === state.speaker ? null : name;
  onFilter();
}

/** Plays the listed turn after (1) or before (-1) the chosen one. */
function step(direction) {
  const { listed, chosen } = state;
  const time = chosen ? startOf(chosen) : Math.max(timeline.from, state.place) - 0.001;
  if (listed.includes(chosen)) choose(listed[listed.indexOf(chosen) + direction]);
  else choose(direction > 0 ? listed.find((item) => startOf(item) > time) : listed.findLast((item) => startOf(item) < time));
}

/** After the last one, it goes round to the first. */
function nextDoubtful() {
  const doubtful = state.turns.filter((turn) => turn.shown && isDoubtful(turn) && turn !== state.chosen);
  const next = doubtful.find((turn) => !state.chosen || startOf(turn) > startOf(state.chosen)) ?? doubtful[0];
  if (next) choose(next);
  else say("No other turn here is doubtful.");
}

function goTo(time) {
  const length = Math.min(span(), GO_TO_WINDOW);
  setWindow(time - length / 4, length);
  choose(state.turns.find((turn) => turn.shown && endOf(turn) > time) ?? state.turns.findLast((turn) => turn.shown), false);
}

/** A time of day within a recording, with or without its date; or else [[h:]m:]s from the start. */
function timeTyped(text) {
  const [, date, digits] = text.trim().match(/^(\d{4}-\d\d-\d\d)?[ T]?(\d+(?::\d+){0,2}(?:\.\d+)?)Z?$/i) ?? [];
  const parts = digits?.split(":").map(Number) ?? [NaN];
  for (const { began, duration, offset } of state.isTimed && parts.length > 1 ? state.view.recordings : []) {
    const ofDay = 1000 * (3600 * parts[0] + 60 * parts[1] + (parts[2] ?? 0));
    const seconds = (date ? Date.parse(date) + ofDay - began : (ofDay - (began % DAY) + DAY) % DAY) / 1000;
    if (seconds >= 0 && seconds <= duration) return offset + seconds;
  }
  return date ? NaN : parts.reduce((sum, part) => 60 * sum + part);
}

function onTimeKey(event) {
  if (event.key !== "Enter") return;
  const time = timeTyped($("time").value);
  if (!(time <= state.duration)) return say(`No such time here: give one like ${whenOf({ recording: state.view.recordings[0], start: 1 }).replace(/\..*/, "")}`, "wrong");
  $("time").blur();
  goTo(time);
}

function followPlayback() {
  cancelAnimationFrame(timeline.frame);
  drawTimeline();
  // Redrawing thousands of turns for a line that hardly moves would only warm the machine.
  if (!audio.paused && span() < 600) timeline.frame = requestAnimationFrame(followPlayback);
}

function showFailures() {
  const failures = Object.entries(content.failed);
  $("failed").hidden = !failures.length;
  $("failed").firstChild.textContent = `${count(failures.length, "recording")} could not be read`;
  for (const [name, cause] of failures) $("failed").lastChild.append(element("li", {}, `${name}: ${cause}`));
}

showFailures();
for (const view of views) $("view").add(new Option(view.name));
$("chooser").hidden = views.length < 2;
$("controller-chip").hidden = $("doubtful-chip").hidden = !hasRoles;
$("search").hidden = !hasText;
document.body.classList.toggle("transcribed", hasText);
$("errors-chip").hidden = !hasReference;
$("legend").append(...[
  ...(hasRoles ? [["controller", "controller"], ["pilot", "pilot"], ["doubtful", "hollow"]] : []),
  ...(hasReference ? [["error", "wrong"]] : []),
].map(([text, kind]) => element("span", { className: `dot ${kind}` }, text)));

$("set-controller").hidden = $("set-pilot").hidden = $("next-doubtful").hidden = !hasRoles;
$("by").append(...Object.keys(overview.tables).map((by) => new Option(`by ${by}`, by)));

listenToTimeline();
listenToClusters();
listenToKeys();
for (const id of ["controller-only", "doubtful-only", "errors-only", "doubt", "flight"]) $(id).onchange = onFilter;
$("search").oninput = () => (refresh(), notePosition());
$("play-on").onchange = () => noteAddress();
$("by").onchange = () => ((order.column = 0), showOverview(), noteAddress(true));
for (const canvas of document.querySelectorAll("canvas")) canvas.onpointerleave = (event) => showTip(event, "");
$("view").onchange = () => openView(views[$("view").selectedIndex]);
$("time").addEventListener("keydown", onTimeKey);
$("turns").parentElement.onscroll = onListScroll;
const clicks = {
  "speaker-chip": () => chooseSpeaker(null), previous: () => step(-1), next: () => step(1), earlier: () => turnPage(-1), later: () => turnPage(1),
  context: playInContext, "next-doubtful": nextDoubtful, undo, save: saveCorrections,
  "set-controller": () => setRole("controller"), "set-pilot": () => setRole("pilot"), "set-new": setNewSpeaker,
};
for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
audio.onplay = audio.onpause = followPlayback;
audio.onended = onClipEnded;
window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => (redraw(), drawOverview());
window.onpopstate = openAddress;
// Another tab has the same page open.
window.onstorage = (event) => event.key === STORE && (readEdits(), showLabels());
window.addEventListener("beforeunload", (event) => (book.isStored || book.isSaved ? noteAddress() : event.preventDefault()));

readEdits();
openAddress();
drawOverview();
