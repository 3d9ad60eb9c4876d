// The figures at the top, the list of turns and the table of talk time.

const PAGE_ROWS = 500;
let firstRow = 0;

const cell = (text, className = "") => element("td", { className }, text);

function fillTable(table, headings, rows) {
  table.tHead.replaceChildren(element("tr", {}, ...headings.map((text) => element("th", {}, text))));
  table.tBodies[0].replaceChildren(...rows);
}

function clickableRow(action, chosen, cells) {
  const onkeydown = (event) => event.key === "Enter" && action();
  return element("tr", { onclick: action, onkeydown, tabIndex: 0, className: chosen ? "chosen" : "" }, ...cells);
}

function showSummary() {
  const figures = [
    ["Audio", lasting(state.view.recordings.reduce((sum, recording) => sum + recording.duration, 0))],
    ["Channel in use", percent(timeline.occupancy.busy, state.duration)],
    ["Turns", figure(state.turns.length)],
  ];
  for (const [role, own] of [...groupBy(state.lanes, (lane) => lane.role)]) {
    const talk = lasting(own.reduce((sum, lane) => sum + lane.seconds, 0));
    figures.push([state.view.byRole ? `Talk time of ${role}s` : count(own.length, role), talk]);
  }
  if (hasRoles) figures.push(["Doubtful turns", figure(state.turns.filter(isDoubtful).length)]);
  if (hasReference) {
    const [errors, scored] = [state.marks.filter(isWrong).length, state.marks.filter((mark) => mark.correct !== null).length];
    figures.push(["Errors against the reference", scored ? `${figure(errors)} of ${figure(scored)} (${percent(errors, scored)})` : "none scored"]);
  }
  $("summary").replaceChildren(...figures.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

function showTurns(from) {
  const { listed } = state;
  firstRow = from;
  const columns = [
    state.view.recordings.length > 1 && ["Recording", (item) => cell(item.recording.name)],
    ["Start", (item) => cell(clock(item.start, 1))],
    ["Length", (item) => cell(lasting(item.end - item.start))],
    ["Speaker", (item, turn) => (turn ? cell(turn.speaker, `dot ${roleOf(turn.role)}`) : cell("none"))],
    hasRoles && ["Confidence", (item, turn) => cell(turn ? `${turn.confidence.toFixed(3)}${isDoubtful(turn) ? " ?" : ""}` : "")],
    hasText && hasRoles && ["Flight", (item, turn) => cell(turn?.callsign ?? "")],
    hasText && ["Machine text", (item, turn) => cell(turn?.text ?? "", "text")],
    hasReference && ["Reference", (item) => {
      const text = item.isMark ? `${item.label}, ${found(item)}` : [...new Set(item.marks.map((mark) => mark.label))].join(", ");
      return isWrong(item) ? cell(`✗ ${text}`, "wrong") : cell(text, "quiet");
    }],
  ].filter(Boolean);
  const rows = listed.slice(from, from + PAGE_ROWS).map((item) => clickableRow(
    () => choose(item), item === state.chosen, columns.map(([, make]) => make(item, item.isMark ? item.turn : item)),
  ));
  fillTable($("turns"), columns.map(([heading]) => heading), rows);
  $("turns").parentElement.scrollTop = 0;
  $("pager").hidden = listed.length <= PAGE_ROWS;
  $("earlier").disabled = from === 0;
  $("later").disabled = from + PAGE_ROWS >= listed.length;
  const total = count(listed.length, $("errors-only").checked ? "error" : "turn");
  $("count").textContent = $("pager").hidden ? total : `${figure(from + 1)} to ${figure(from + rows.length)} of ${total}`;
}

/** Marks the chosen row, and scrolls the list to it without moving the page. */
function revealChosenRow() {
  const { listed, chosen } = state;
  const index = listed.findIndex((item) => item === chosen || item === chosen.turn || item.turn === chosen);
  const from = index - (index % PAGE_ROWS);
  if (index >= 0 && from !== firstRow) showTurns(from);
  $("turns").querySelector(".chosen")?.classList.remove("chosen");
  if (index < 0) return;
  const [row, scroller] = [$("turns").tBodies[0].rows[index - from], $("turns").parentElement];
  row.classList.add("chosen");
  scroller.scrollTop = clamp(scroller.scrollTop, row.offsetTop + 2 * row.offsetHeight - scroller.clientHeight, row.offsetTop - 2 * row.offsetHeight);
}

function showTalkTime() {
  const lanes = [...state.lanes].sort((a, b) => b.seconds - a.seconds);
  const total = speechOf(state.turns);
  const rows = lanes.slice(0, PAGE_ROWS).map((lane) => {
    const bar = element("div", { className: `bar ${roleOf(lane.role)}` });
    bar.style.width = `${(100 * lane.seconds) / lanes[0].seconds}%`;
    return clickableRow(() => chooseSpeaker(lane.name), lane.name === state.speaker, [
      cell(lane.name, `dot ${roleOf(lane.role)}`), cell(figure(lane.turns.length)),
      cell(lasting(lane.seconds)), cell(percent(lane.seconds, total)), cell(bar),
    ]);
  });
  fillTable($("talk"), [state.view.byRole ? "Role" : "Speaker", "Turns", "Time", "Share", ""], rows);
  $("talk-note").textContent = `${lanes.length > PAGE_ROWS ? `The first ${PAGE_ROWS}. ` : ""}Click a row to see only its turns`;
}
