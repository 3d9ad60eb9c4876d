// What happens when the reader acts, and the first drawing.

function openView(index) {
  audio.pause();
  $("view").selectedIndex = index;
  setView(views[index]);
  $("title").textContent = state.view.name;
  document.title = `${state.view.name} - spkseg report`;
  [timeline.from, timeline.to] = [0, state.duration];
  listFlights();
  measureOccupancy();
  refresh();
  listTrees();
}

function listFlights() {
  const flights = [...groupBy(state.turns.filter((turn) => turn.callsign), (turn) => turn.callsign)].sort();
  $("flight").replaceChildren(new Option("All flights", ""), ...flights.map(([name, own]) => new Option(`${name} (${own.length})`, name)));
  $("flight").hidden = !flights.length;
}

function refresh() {
  applyFilters();
  Object.assign($("speaker-chip"), { hidden: state.speaker === null, textContent: `${state.speaker} ×` });
  showSummary();
  showTurns(0);
  showTalkTime();
  redraw();
}

function redraw() {
  setWindow(timeline.from, span());
  drawClusters();
}

function choose(item) {
  if (!item) return;
  state.chosen = item;
  if (!inWindow(item)) [timeline.from, timeline.to] = [startOf(item) - span() / 4, startOf(item) + (3 * span()) / 4];
  showTreeAround(item);
  redraw();
  revealChosenRow();
  play(item);
}

function chooseSpeaker(name) {
  state.speaker = name === state.speaker ? null : name;
  refresh();
}

/** Plays the listed turn after (1) or before (-1) the chosen one. */
function step(direction) {
  const { listed, chosen } = state;
  const time = chosen ? startOf(chosen) : timeline.from - 0.001;
  if (listed.includes(chosen)) choose(listed[listed.indexOf(chosen) + direction]);
  else choose(direction > 0 ? listed.find((item) => startOf(item) > time) : listed.findLast((item) => startOf(item) < time));
}

function followPlayback() {
  cancelAnimationFrame(timeline.frame);
  drawTimeline();
  // Redrawing thousands of turns for a line that hardly moves would only warm the machine.
  if (!audio.paused && span() < 600) timeline.frame = requestAnimationFrame(followPlayback);
}

function onKey(event) {
  const toggle = () => (!state.chosen ? step(1) : audio.paused ? audio.play().catch(() => play(state.chosen)) : audio.pause());
  const actions = {
    ArrowRight: () => step(1), ArrowLeft: () => step(-1), " ": toggle,
    "+": () => zoom(1 / 2), "=": () => zoom(1 / 2), "-": () => zoom(2), 0: $("zoom-all").onclick,
  };
  const owned = event.target.matches(event.key === " " ? "select, audio, input, button, summary" : "select, audio, #search");
  if (!actions[event.key] || owned || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  actions[event.key]();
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

listenToTimeline();
listenToClusters();
for (const id of ["controller-only", "doubtful-only", "errors-only", "doubt", "flight"]) $(id).onchange = refresh;
$("search").oninput = refresh;
for (const canvas of document.querySelectorAll("canvas")) canvas.onpointerleave = (event) => showTip(event, "");
$("view").onchange = () => openView($("view").selectedIndex);
$("speaker-chip").onclick = () => chooseSpeaker(null);
$("previous").onclick = () => step(-1);
$("next").onclick = () => step(1);
$("earlier").onclick = () => showTurns(firstRow - PAGE_ROWS);
$("later").onclick = () => showTurns(firstRow + PAGE_ROWS);
audio.onplay = audio.onpause = followPlayback;
audio.onended = () => $("play-on").checked && step(1);
document.onkeydown = onKey;
window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;

// Open on the first recording worth looking at; many tiny ones are best seen together.
openView(Math.max(0, views.findIndex((view) => !view.byRole && view.recordings.flatMap((r) => r.turns).length >= 5)));
