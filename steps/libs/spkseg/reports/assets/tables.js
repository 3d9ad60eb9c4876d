// The figures at the top, the list of turns and the table of talk time.

const PAGE_ROWS = 500;
let firstRow = 0;
let scrolledTo = 0;

const cell = (text, className = "") => element("td", { className }, text);

/** A table is one stop for Tab, and keeps the keyboard when its rows are made again. */
function fillTable(table, headings, rows) {
  const focused = [...table.rows].findIndex((row) => row.contains(document.activeElement));
  table.tHead.replaceChildren(element("tr", {}, ...headings.map((own) => (own instanceof Node ? own : element("th", {}, own)))));
  table.tBodies[0].replaceChildren(...rows);
  setTabStop(table, table.querySelector(".chosen") ?? rows[0], focused > 0);
}

function setTabStop(table, row, takesFocus) {
  for (const other of table.querySelectorAll("tr[tabindex='0']")) other.tabIndex = -1;
  if (!row?.onclick) return;
  row.tabIndex = 0;
  if (takesFocus) row.focus({ preventScroll: true });
}

function clickableRow(action, chosen, cells) {
  return element("tr", { onclick: action, tabIndex: -1, className: chosen ? "chosen" : "" }, ...cells);
}

function onRowKey(event) {
  const row = event.target;
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (!row.matches("tbody tr") || !(next || event.key === "Enter")) return;
  event.preventDefault();
  if (!next) return row.click();
  setTabStop(row.closest("table"), next);
  next.focus();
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
    state.isTimed && ["Time", (item) => cell(whenOf(item))],
    ["Length", (item) => cell(lasting(item.end - item.start))],
    ["Speaker", (item, turn) => (turn ? cell(turn.speaker, `dot ${roleOf(turn.role)}`) : cell("none"))],
    hasRoles && ["Confidence", (item, turn) => cell(turn?.isFixed ? "corrected" : turn ? `${turn.confidence.toFixed(3)}${isDoubtful(turn) ? " ?" : ""}` : "")],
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
  $("pager").hidden = listed.length <= PAGE_ROWS;
  $("earlier").disabled = from === 0;
  $("later").disabled = from + PAGE_ROWS >= listed.length;
  const total = count(listed.length, $("errors-only").checked ? "error" : "turn");
  $("count").textContent = $("pager").hidden ? total : `${figure(from + 1)} to ${figure(from + rows.length)} of ${total}`;
}

function scrollList(top) {
  $("turns").parentElement.scrollTop = top;
  scrolledTo = $("turns").parentElement.scrollTop;
}

/** Lists the turns around the reader's place, and scrolls to it without moving the page. */
function showPlace(isSameList = false) {
  const { listed, chosen, place } = state;
  const own = listed.findIndex((item) => chosen && (item === chosen || item === chosen.turn || item.turn === chosen));
  const later = listed.findIndex((item) => startOf(item) >= place);
  const index = own >= 0 && startOf(chosen) === place ? own : later >= 0 ? later : Math.max(listed.length - 1, 0);
  const [table, from] = [$("turns"), index - (index % PAGE_ROWS)];
  if (!isSameList || from !== firstRow) showTurns(from);
  const [{ rows }, scroller] = [table.tBodies[0], table.parentElement];
  table.querySelector(".chosen")?.classList.remove("chosen");
  rows[own - from]?.classList.add("chosen");
  const row = rows[index - from];
  if (!row) return;
  setTabStop(table, row, table.contains(document.activeElement));
  const [lowest, highest] = [row.offsetTop + 2 * row.offsetHeight - scroller.clientHeight, row.offsetTop - table.tHead.offsetHeight];
  scrollList(index === own ? clamp(scroller.scrollTop, lowest, highest - row.offsetHeight) : highest);
}

function onListScroll() {
  const [table, top] = [$("turns"), $("turns").parentElement.scrollTop];
  if (top === scrolledTo) return;
  const index = [...table.tBodies[0].rows].findIndex((row) => row.offsetTop + row.offsetHeight / 2 > top + table.tHead.offsetHeight);
  [scrolledTo, state.place] = [top, index < 0 ? state.place : startOf(state.listed[firstRow + index])];
  notePosition();
}

function turnPage(direction) {
  state.place = startOf(state.listed[firstRow + direction * PAGE_ROWS]);
  showPlace();
  notePosition();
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
