// The timeline, and the occupancy chart below it that doubles as its overview.

const gutter = () => (innerWidth < 600 ? 76 : 104);
const AXIS = 22;
const LANE = 22;
const LANES_HEIGHT = 330;
const MIN_WINDOW = 2;
const TIME_STEPS = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400];
const timeline = { from: 0, to: 1, rows: [], occupancy: null };

const plotWidth = () => Math.max($("timeline").clientWidth - gutter(), 1);
const span = () => timeline.to - timeline.from;
const xOf = (time) => gutter() + ((time - timeline.from) / span()) * plotWidth();
const timeAt = (x) => timeline.from + ((x - gutter()) / plotWidth()) * span();
const inWindow = (item) => endOf(item) > timeline.from && startOf(item) < timeline.to;
const timeStep = (least) => TIME_STEPS.find((step) => step >= least) ?? 86400 * Math.ceil(least / 86400);

function setWindow(from, length) {
  length = Math.min(Math.max(length, MIN_WINDOW), state.duration);
  timeline.from = clamp(from, 0, state.duration - length);
  timeline.to = timeline.from + length;
  drawTimeline();
  drawOccupancy();
  notePosition();
}

function zoom(factor, time) {
  time ??= state.chosen && inWindow(state.chosen) ? startOf(state.chosen) : timeline.from + span() / 2;
  const length = Math.max(span() * factor, MIN_WINDOW);
  setWindow(time - ((time - timeline.from) / span()) * length, length);
}

/** Lanes keep their places while all fit. Past that, only those heard in the window get one. */
function layOutRows() {
  const crowded = state.lanes.length * 13 > LANES_HEIGHT;
  const height = clamp(state.lanes.length * LANE, 2 * LANE, LANES_HEIGHT);
  let rows = state.lanes.map((lane) => ({ ...lane, items: lane.turns.filter(inWindow) }));
  if (crowded) rows = rows.filter((row) => row.items.some((turn) => turn.shown));
  const tall = rows.filter((row) => row.role === "controller").length;
  const tallHeight = Math.min(LANE, height / (tall < rows.length ? 2 : 1) / tall);
  const otherHeight = Math.min(LANE, (height - tall * tallHeight) / (rows.length - tall));
  for (const row of rows) row.height = row.role === "controller" ? tallHeight : otherHeight;
  if (hasReference) rows.unshift({ name: "reference", items: state.marks.filter(inWindow), height: LANE + 4 });
  let top = AXIS;
  for (const row of rows) top = (row.top = top) + row.height;
  timeline.rows = rows;
  return AXIS + height + (hasReference ? LANE + 4 : 0);
}

function drawTimeline() {
  const height = layOutRows();
  const [pen, width, colours] = prepare($("timeline"), height);
  timeline.rows.forEach((row, index) => {
    if (row.height < 10) return;
    if (index % 2 === 0) box(pen, colours.band, 0, row.top, width, row.height);
    write(pen, row.role ? colours.ink : colours.quiet, row.name, 4, row.top + row.height / 2 + 1, "left", gutter() - 10);
  });
  const thin = timeline.rows.filter((row) => row.height < 10);
  if (thin.length) write(pen, colours.quiet, count(thin.length, thin[0].role === "pilot" ? "pilot" : "speaker"), 4, (thin[0].top + height) / 2);
  pen.rect(gutter(), 0, width, height);
  pen.clip();
  drawAxis(pen, colours, height);
  for (const row of timeline.rows) for (const item of row.items) drawItem(pen, colours, row, item);
  if (!state.turns.length) write(pen, colours.quiet, "No speech was found.", gutter() + plotWidth() / 2, height - LANE, "center");
  const { item } = player;
  if (item && !audio.paused) box(pen, colours.ink, xOf(Math.min(startOf(item) + audio.currentTime, endOf(item))), AXIS, 1, height);
}

/** Times are by the clock, or from the start of each recording unless those are too narrow to name. */
function drawAxis(pen, colours, height) {
  const step = timeStep((90 * span()) / plotWidth());
  const visible = state.view.recordings.filter((r) => r.offset < timeline.to && r.offset + r.duration > timeline.from);
  const named = state.view.recordings.length > 1 && visible.length * 70 < plotWidth();
  const isSparse = state.view.recordings.length > 1 && !named;
  const timeOf = (recording, seconds) => (isSparse ? dial(recording.began + 1000 * seconds).slice(5, 16) : timeOfDay(recording, seconds, step < 1));
  for (const { name, offset, duration, began } of isSparse ? [{ offset: 0, duration: state.duration }] : visible) {
    let free = Math.max(xOf(offset), gutter());
    const right = Math.min(xOf(offset + duration), xOf(timeline.to));
    if (named) {
      box(pen, colours.quiet, xOf(offset), 0, 1, height);
      write(pen, colours.ink, name, free + 4, AXIS / 2, "left", right - free - 8);
      free += pen.measureText(name).width + 12;
    }
    // Ticks fall on round times of the clock.
    const lead = state.isTimed && !isSparse ? (began / 1000) % step : 0;
    for (let time = step * Math.ceil((Math.max(timeline.from - offset, 0) + lead) / step) - lead; xOf(offset + time) < right - 1; time += step) {
      const x = Math.round(xOf(offset + time));
      if (x < Math.floor(free)) continue;
      const own = visible.findLast((recording) => recording.offset <= offset + time) ?? visible[0];
      const text = state.isTimed ? timeOf(own, offset + time - own.offset + 0.001) : clock(time, step < 1 ? 1 : 0);
      box(pen, colours.rule, x, 4, 1, height);
      if (x + pen.measureText(text).width + 6 < right) write(pen, colours.quiet, text, x + 4, AXIS / 2);
    }
  }
}

function drawItem(pen, colours, row, item) {
  const margin = row.height >= 10 ? Math.min(4, row.height / 6) : 0;
  const x = xOf(startOf(item));
  const place = [x, row.top + margin, Math.max(xOf(endOf(item)) - x - 0.5, 1), Math.max(row.height - 2 * margin, 1.5)];
  const outline = (colour, lineWidth, grow) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth });
    pen.strokeRect(place[0] - grow, place[1] - grow, place[2] + 2 * grow, place[3] + 2 * grow);
  };
  const colour = item.correct === null ? colours.rule : colours[roleOf(item.isMark ? item.label : item.role)];
  const hollow = !item.isMark && isDoubtful(item);
  pen.globalAlpha = !item.shown ? 0.1 : hollow ? 0.25 : item.isMark && item.correct ? 0.45 : 1;
  box(pen, item.correct === false ? colours.error : colour, ...place);
  pen.globalAlpha = 1;
  if (item.isMark && place[2] > 60) write(pen, colours.ink, item.label, Math.max(x, gutter()) + 4, row.top + row.height / 2 + 1, "left", place[2] - 8);
  if (item.shown && hollow) outline(colour, 1, -0.5);
  if (item.shown && isWrong(item)) outline(colours.error, 1.5, item.isMark ? 0 : 1);
  if (item === state.chosen) outline(colours.ink, 2, 2);
}

/** Seconds of each role, in about a hundred bins of a round length. Overlap counts once. */
function measureOccupancy() {
  const step = timeStep(state.duration / 120);
  const bins = Array.from({ length: Math.ceil(state.duration / step) }, (_, index) => ({
    controller: 0, pilot: 0, speaker: 0, busy: 0, start: index * step, length: Math.min(step, state.duration - index * step),
  }));
  let time = 0;
  for (const turn of state.turns) {
    time = Math.max(time, startOf(turn));
    for (let index = Math.floor(time / step); time < endOf(turn) && index < bins.length; index++) {
      const seconds = Math.min(endOf(turn), (index + 1) * step) - time;
      bins[index][roleOf(turn.role)] += seconds;
      bins[index].busy += seconds;
      time += seconds;
    }
  }
  timeline.occupancy = { step, bins, busy: bins.reduce((sum, bin) => sum + bin.busy, 0) };
  $("occupancy-note").textContent = `Share of each ${lasting(step).replace(".0", "")} with speech. Click or drag to move the timeline.`;
}

function drawOccupancy() {
  const height = 56;
  const [pen, width, colours] = prepare($("occupancy"), height);
  const scale = plotWidth() / state.duration;
  box(pen, colours.band, gutter(), 0, width, height);
  write(pen, colours.quiet, "100%", gutter() - 8, 7, "right");
  write(pen, colours.quiet, "0%", gutter() - 8, height - 6, "right");
  for (const bin of timeline.occupancy.bins) {
    let bottom = height;
    for (const role of ["controller", "pilot", "speaker"]) {
      const size = (height * bin[role]) / bin.length;
      box(pen, colours[role], gutter() + bin.start * scale, (bottom -= size), Math.max(bin.length * scale - 1, 1), size);
    }
  }
  if (span() > state.duration * 0.999) return;
  const [left, right] = [gutter() + timeline.from * scale, gutter() + timeline.to * scale];
  pen.globalAlpha = 0.65;
  box(pen, colours.card, gutter(), 0, left - gutter(), height);
  box(pen, colours.card, right, 0, width, height);
  Object.assign(pen, { globalAlpha: 1, strokeStyle: colours.ink, lineWidth: 1.5 });
  pen.strokeRect(left, 1, Math.max(right - left - 1, 1), height - 2);
}

/** The shown item nearest to the pointer, within a few pixels: a turn may be one pixel wide. */
function itemAt({ offsetX: x, offsetY: y }) {
  let [nearest, least] = [null, 5];
  const outside = (value, low, high) => Math.max(low - value, value - high, 0);
  for (const row of x < gutter() ? [] : timeline.rows) {
    const across = outside(y, row.top, row.top + row.height);
    for (const item of across < least ? row.items : []) {
      const distance = across + outside(x, xOf(startOf(item)), xOf(endOf(item)));
      if (item.shown && distance < least) [nearest, least] = [item, distance];
    }
  }
  return nearest;
}

function listenToTimeline() {
  const canvas = $("timeline");
  // One finger moves the timeline, and two zoom it too: the times under them stay under them.
  const fingers = new Map();
  let hasMoved = false;
  const xIn = (event) => event.clientX - canvas.getBoundingClientRect().left;
  const anchor = () => fingers.forEach((finger) => Object.assign(finger, { first: finger.x, time: timeAt(finger.x) }));
  canvas.onpointerdown = (event) => {
    if (event.isPrimary) fingers.clear();
    fingers.set(event.pointerId, { x: xIn(event) });
    hasMoved = fingers.size > 1;
    anchor();
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    fingers.delete(event.pointerId);
    anchor();
  };
  canvas.onpointermove = (event) => {
    const finger = fingers.get(event.pointerId);
    if (finger && (hasMoved ||= Math.abs(xIn(event) - finger.first) > 4)) {
      finger.x = xIn(event);
      const [a, b] = fingers.values();
      const length = b ? (plotWidth() * Math.abs(a.time - b.time)) / Math.max(Math.abs(a.x - b.x), 1) : span();
      setWindow(a.time - ((a.x - gutter()) / plotWidth()) * clamp(length, MIN_WINDOW, state.duration), length);
    }
    const item = event.buttons ? null : itemAt(event);
    canvas.style.cursor = item ? "pointer" : "grab";
    showTip(event, item && describe(item));
  };
  canvas.onclick = (event) => {
    const item = hasMoved ? null : itemAt(event);
    if (item) choose(item.clip === null ? item.turn : item);
  };
  canvas.ondblclick = (event) => zoom(event.shiftKey ? 3 : 1 / 3, timeAt(event.offsetX));
  canvas.onwheel = (event) => {
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), timeAt(event.offsetX));
    else if (sideways) setWindow(timeline.from + (event.deltaX / plotWidth()) * span(), span());
    else return;
    event.preventDefault();
  };
  $("occupancy").onpointerdown = $("occupancy").onpointermove = (event) => {
    const time = ((event.offsetX - gutter()) / plotWidth()) * state.duration;
    const bin = timeline.occupancy.bins[Math.floor(time / timeline.occupancy.step)];
    showTip(event, bin && `From ${clock(bin.start)}: ${percent(bin.busy, bin.length)} speech`);
    const length = span() > state.duration * 0.999 ? state.duration / 10 : span();
    if (event.buttons && bin) setWindow(time - length / 2, length);
  };
  $("zoom-in").onclick = () => zoom(1 / 2);
  $("zoom-out").onclick = () => zoom(2);
  $("zoom-all").onclick = () => setWindow(0, state.duration);
}
