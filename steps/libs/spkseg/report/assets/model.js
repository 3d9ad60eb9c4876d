// The run, what the reader has chosen to see of it, and helpers for all the other scripts.
// Names and labels come from users, so they reach the page only as text nodes or canvas text.

const $ = (id) => document.getElementById(id);
const content = JSON.parse($("content").textContent);

const recordings = content.recordings.map(([name, duration, pool]) => ({
  name, duration, pool, turns: [], marks: [], offset: 0,
}));
const turns = content.turns.map(([number, start, end, clip, role, speaker, confidence]) => ({
  recording: recordings[number], start, end, clip, role, speaker, confidence, marks: [], callsign: "", text: "",
}));
// A transcript also corrects roles and speakers.
const transcript = JSON.parse($("transcript")?.textContent ?? "[]");
const transcribed = new Map(transcript.map((row) => [row.slice(0, 3).join(), row.slice(3)]));
for (const turn of turns) {
  const row = transcribed.get([turn.recording.name, turn.start, turn.end].join());
  if (row) [turn.role, turn.speaker, turn.confidence, turn.callsign, turn.text] = row;
}
// A mark is a stretch of the reference. `correct` is null where it is not scored.
const marks = (content.marks ?? []).map(([number, start, end, clip, label, said, correct]) => ({
  recording: recordings[number], start, end, clip, label, said, correct, isMark: true,
}));
for (const item of [...turns, ...marks]) {
  item.recording[item.isMark ? "marks" : "turns"].push(item);
  item.recording.duration = Math.max(item.recording.duration, item.end);
}
recordings.forEach(joinMarksToTurns);

const hasRoles = turns.some((turn) => turn.role !== "speaker");
const hasText = transcript.length > 0;
const hasReference = content.marks !== null;

// A view is a recording, a pool of recordings that share their speakers, or the whole run.
const views = [...groupBy(recordings, (r) => (r.pool === null ? r : r.pool)).values()].map((members) => ({
  name: members.length > 1 ? `${members[0].pool} (${count(members.length, "recording")})` : members[0].name,
  recordings: members,
}));
if (views.length !== 1) views.unshift({ name: `All ${count(recordings.length, "recording")}`, recordings, byRole: true });

const state = { view: null, turns: [], marks: [], lanes: [], duration: 1, listed: [], speaker: null, chosen: null };

/** Gives each mark the turn that overlaps it most, and that turn its marks. */
function joinMarksToTurns(recording) {
  let first = 0;
  for (const mark of recording.marks) {
    while (recording.turns[first]?.end <= mark.start) first++;
    let most = 0;
    for (let i = first; recording.turns[i]?.start < mark.end; i++) {
      const turn = recording.turns[i];
      const overlap = Math.min(turn.end, mark.end) - Math.max(turn.start, mark.start);
      if (overlap > most) [most, mark.turn] = [overlap, turn];
    }
    mark.turn?.marks.push(mark);
  }
}

/** Lays the view's recordings end to end, and sorts its turns into lanes. */
function setView(view) {
  let offset = 0;
  for (const recording of view.recordings) {
    recording.offset = offset;
    offset += recording.duration;
  }
  Object.assign(state, { view, duration: offset || 1, speaker: null, chosen: null });
  state.turns = view.recordings.flatMap((recording) => recording.turns);
  state.marks = view.recordings.flatMap((recording) => recording.marks);
  state.lanes = [...groupBy(state.turns, laneOf)]
    .map(([name, own]) => ({ name, role: own[0].role, turns: own, seconds: speechOf(own) }))
    .sort((a, b) => (b.role === "controller") - (a.role === "controller"));
}

// Across pools, the same label is not the same person.
const laneOf = (turn) => (state.view.byRole ? turn.role : turn.speaker);
const startOf = (item) => item.recording.offset + item.start;
const endOf = (item) => item.recording.offset + item.end;
const speechOf = (items) => items.reduce((sum, item) => sum + item.end - item.start, 0);
const isWrong = (item) => (item.isMark ? item.correct === false : item.marks.some(isWrong));
const roleOf = (label) => label.match(/^(controller|pilot)/)?.[0] ?? "speaker";
const isDoubtful = (turn) => hasRoles && turn.confidence < state.doubt;

/** Marks the turns that pass the filters as shown, and lists them, or else their errors. */
function applyFilters() {
  const [controllers, doubtful, errors] = ["controller", "doubtful", "errors"].map((name) => $(`${name}-only`).checked);
  const [flight, words] = [$("flight").value, $("search").value.toLowerCase().split(/\s+/).filter(Boolean)];
  const isFound = (turn) => words.every((word) => `${turn.callsign} ${turn.text}`.toLowerCase().includes(word));
  state.doubt = Number($("doubt").value);
  for (const turn of state.turns) {
    turn.shown = (!controllers || turn.role === "controller") && (!doubtful || isDoubtful(turn))
      && (!errors || isWrong(turn)) && (state.speaker === null || laneOf(turn) === state.speaker)
      && (!flight || turn.callsign === flight) && isFound(turn);
  }
  for (const mark of state.marks) {
    const passes = !doubtful && !flight && !words.length && state.speaker === null && (!controllers || roleOf(mark.label) === "controller");
    mark.shown = (!errors || isWrong(mark)) && (passes || Boolean(mark.turn?.shown));
  }
  state.listed = (errors ? state.marks : state.turns).filter((item) => item.shown);
}

function describe(item) {
  const where = `${state.view.recordings.length > 1 ? `${item.recording.name}, ` : ""}${clock(item.start, 1)}`;
  const lines = [`${item.isMark ? `Reference: ${item.label}` : item.speaker} at ${where}, ${lasting(item.end - item.start)}`];
  if (item.isMark) {
    lines.push(item.correct === null ? "Not scored" : item.correct ? "Right" : `Error: ${found(item)}`);
  } else {
    if (item.text || item.callsign) lines.push([item.callsign, item.text].filter(Boolean).join(": "));
    if (hasRoles) lines.push(`Confidence in the role: ${item.confidence.toFixed(3)}`);
    lines.push(...item.marks.filter(isWrong).map((mark) => `Error: the reference says ${mark.label}`));
  }
  return lines.join("\n");
}

const found = (mark) => (mark.said ? `taken for ${mark.said}` : mark.turn ? "partly missed or split" : "missed");

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function figure(number) {
  return number.toLocaleString("en");
}

function count(number, noun) {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
}

const percent = (part, whole) => (part > 0 && part < whole / 1000 ? "under 0.1%" : `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function clock(time, digits = 0) {
  const rounded = Number(time.toFixed(digits));
  const seconds = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
}

function lasting(time) {
  const whole = Math.round(time);
  if (whole < 60) return `${time.toFixed(1)} s`;
  const [big, small, units] = whole < 3600 ? ["min", "s", whole] : ["h", "min", Math.round(time / 60)];
  return `${Math.floor(units / 60)} ${big}${units % 60 ? ` ${units % 60} ${small}` : ""}`;
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Sizes and clears a canvas. Returns its context, its width and the theme's colours. */
function prepare(canvas, height) {
  const [width, scale] = [canvas.clientWidth, window.devicePixelRatio];
  canvas.style.height = `${height}px`;
  [canvas.width, canvas.height] = [width * scale, height * scale];
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
  const style = getComputedStyle(canvas);
  const names = ["controller", "pilot", "speaker", "error", "ink", "quiet", "rule", "band", "card"];
  return [pen, width, Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]))];
}

function box(pen, colour, ...place) {
  pen.fillStyle = colour;
  pen.fillRect(...place);
}

function write(pen, colour, text, x, y, align = "left", room = Infinity) {
  Object.assign(pen, { fillStyle: colour, textAlign: align });
  const fits = Math.floor((text.length * room) / pen.measureText(text).width);
  pen.fillText(fits < text.length ? `${text.slice(0, Math.max(fits - 2, 0))}…` : text, x, y);
}

function showTip(event, text) {
  const tip = Object.assign($("tip"), { hidden: !text, textContent: text });
  if (!text) return;
  tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${clamp(event.clientY + 16, 0, innerHeight - tip.offsetHeight)}px`;
}
