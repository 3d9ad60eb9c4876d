// The run, and what the reader has chosen to see of it.

const content = JSON.parse($("content").textContent);

// `began` is a recording's start on its own clock, or NaN, and `zone` that clock's, if known.
const recordings = content.recordings.map(([name, duration, pool, time]) => ({
  name, duration, pool, began: time ? Date.parse(`${time.slice(0, 23)}Z`) : NaN, zone: time.slice(23), turns: [], marks: [], offset: 0,
}));
// `ofRun` has the labels that a turn came with, and `isFixed` says that someone has corrected it.
const turns = content.turns.map(([number, start, end, clip, role, speaker, confidence, callsign, text, isFixed]) => ({
  recording: recordings[number], start, end, clip, role, speaker, confidence, callsign, text, isFixed, marks: [], ofRun: { role, speaker, isFixed },
}));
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
const hasText = turns.some((turn) => turn.text);
const hasReference = content.marks !== null;

// A view is a recording, a pool of recordings that share their speakers, or the whole run.
const views = [...groupBy(recordings, (r) => (r.pool === null ? r : r.pool)).values()].map((members) => ({
  name: members.length > 1 ? `${members[0].pool} (${count(members.length, "recording")})` : members[0].name,
  recordings: members,
}));
for (const view of views) for (const recording of view.recordings) recording.view = view;
if (views.length !== 1) views.unshift({ name: `All ${count(recordings.length, "recording")}`, recordings, byRole: true });

// `place` is the time in the view at which the reader is in the list.
const state = { view: null, turns: [], marks: [], lanes: [], duration: 1, listed: [], speaker: null, chosen: null, place: 0 };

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

/** Lays the view's recordings end to end. */
function setView(view) {
  let offset = 0;
  for (const recording of view.recordings) {
    recording.offset = offset;
    offset += recording.duration;
  }
  Object.assign(state, { view, duration: offset || 1, speaker: null, chosen: null, place: 0 });
  state.turns = view.recordings.flatMap((recording) => recording.turns);
  state.marks = view.recordings.flatMap((recording) => recording.marks);
  state.isTimed = view.recordings.length > 0 && view.recordings.every((recording) => !Number.isNaN(recording.began));
  sortIntoLanes();
}

function sortIntoLanes() {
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
const wasDoubtful = (turn) => hasRoles && turn.confidence < state.doubt;
const isDoubtful = (turn) => wasDoubtful(turn) && !turn.isFixed;
const keyOf = (item) => `${item.recording.name}@${item.start}-${item.end}`;
const chosenTurn = () => (state.chosen?.isMark ? state.chosen.turn : state.chosen);
/** The time of day, so many seconds into a recording. */
const timeOfDay = (recording, seconds, digits = 0) => dial(recording.began + 1000 * (digits ? seconds.toFixed(1) : seconds)).slice(11, digits ? 21 : 19);
const whenOf = (item) => (state.isTimed ? timeOfDay(item.recording, item.start, 1) + item.recording.zone : clock(item.start, 1));

/** Marks the turns that pass the filters as shown, and lists them, or else their errors. */
function applyFilters() {
  const [controllers, doubtful, errors] = ["controller", "doubtful", "errors"].map((name) => $(`${name}-only`).checked);
  const [flight, words] = [$("flight").value, $("search").value.toLowerCase().split(/\s+/).filter(Boolean)];
  const isFound = (turn) => words.every((word) => `${turn.callsign} ${turn.text}`.toLowerCase().includes(word));
  state.doubt = Number($("doubt").value);
  for (const turn of state.turns) {
    turn.shown = (!controllers || turn.role === "controller") && (!doubtful || wasDoubtful(turn))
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
  const where = `${state.view.recordings.length > 1 ? `${item.recording.name}, ` : ""}${whenOf(item)}`;
  const lines = [`${item.isMark ? `Reference: ${item.label}` : item.speaker} at ${where}, ${lasting(item.end - item.start)}`];
  if (item.isMark) {
    lines.push(item.correct === null ? "Not scored" : item.correct ? "Right" : `Error: ${found(item)}`);
  } else {
    if (item.text || item.callsign) lines.push([item.callsign, item.text].filter(Boolean).join(": "));
    if (item.isFixed) lines.push("Corrected");
    else if (hasRoles) lines.push(`Confidence in the role: ${item.confidence.toFixed(3)}`);
    lines.push(...item.marks.filter(isWrong).map((mark) => `Error: the reference says ${mark.label}`));
  }
  return lines.join("\n");
}

const found = (mark) => (mark.said ? `taken for ${mark.said}` : mark.turn ? "partly missed or split" : "missed");
