// Correcting labels. The browser keeps a list of the edits, and undoing takes the last one off it.

const STORE = `spkseg corrections ${location.pathname}`;
const NEAR_SPEAKERS = 9;
const turnsByKey = new Map(turns.map((turn) => [keyOf(turn), turn]));
// `edits` are rows of key, role and speaker. `isStored` is false where the browser keeps nothing.
const book = { edits: [], isSaved: true, isStored: true, offered: [] };

function readEdits() {
  try {
    Object.assign(book, JSON.parse(localStorage.getItem(STORE)));
  } catch {
    book.isStored = false;
  }
  // Edits that a rerun has taken up are done with.
  const last = new Map(book.edits.map((edit) => [edit[0], edit]));
  book.edits = book.edits.filter(([key]) => {
    const [{ ofRun } = {}, [, role, speaker]] = [turnsByKey.get(key), last.get(key)];
    return !(ofRun?.isFixed && ofRun.role === role && [role, ofRun.speaker].includes(speaker));
  });
  applyEdits();
}

function storeEdits(isSaved) {
  book.isSaved = isSaved;
  try {
    localStorage.setItem(STORE, JSON.stringify({ edits: book.edits, isSaved }));
  } catch {
    book.isStored = false;
  }
  applyEdits();
}

function applyEdits() {
  for (const turn of turns) Object.assign(turn, turn.ofRun);
  for (const [key, role, speaker] of book.edits) Object.assign(turnsByKey.get(key) ?? {}, { role, speaker, isFixed: true });
  const edited = new Set(book.edits.map(([key]) => key).filter((key) => turnsByKey.has(key))).size;
  $("undo").disabled = !book.edits.length;
  $("save").classList.toggle("urgent", edited > 0 && !book.isSaved);
  $("save").querySelector("span").textContent = edited ? `Save ${figure(edited)}` : "Save";
}

/** A bare role leaves the speaker to the rerun. */
function correct(role, speaker = role) {
  const turn = chosenTurn();
  if (!turn) return;
  book.edits.push([keyOf(turn), role, speaker]);
  storeEdits(false);
  showLabels();
}

const setRole = (role) => hasRoles && correct(role, chosenTurn()?.role === role ? chosenTurn().speaker : role);
const turnsOfPool = (turn) => turn.recording.view.recordings.flatMap((recording) => recording.turns);

function setNewSpeaker() {
  const turn = chosenTurn();
  if (!turn) return;
  const numbers = turnsOfPool(turn).flatMap((own) => [own, own.ofRun]).filter((own) => own.role === turn.role).map((own) => Number(own.speaker.match(/\d{1,9}$/) ?? 0));
  correct(turn.role, `${turn.role}${numbers.reduce((a, b) => Math.max(a, b), 0) + 1}`);
}

function setSpeaker(number) {
  const { role, speaker } = book.offered[number - 1] ?? {};
  if (role) correct(role, speaker);
}

function undo() {
  const [key] = book.edits.pop() ?? [];
  if (!key) return;
  storeEdits(false);
  const turn = turnsByKey.get(key);
  if (turn && !state.turns.includes(turn)) openRecording(turn.recording);
  if (turn && turn !== state.chosen) choose(turn, false);
  showLabels();
}

/** The speakers heard nearest to the chosen turn. They keep their keys until another is chosen. */
function offerSpeakers() {
  const turn = chosenTurn();
  const [pool, near] = [turn ? turnsOfPool(turn) : [], new Map()];
  const at = pool.indexOf(turn);
  for (let away = 0; away < pool.length && near.size < NEAR_SPEAKERS; away++) {
    for (const { role, speaker } of [pool[at - away], pool[at + away]].filter(Boolean)) {
      if (speaker !== role && near.size < NEAR_SPEAKERS) near.set(speaker, { role, speaker });
    }
  }
  book.offered = [...near.values()].sort((a, b) => a.speaker.localeCompare(b.speaker, "en", { numeric: true }));
  $("speakers").replaceChildren(...book.offered.map(({ speaker }, index) => element("button", { onclick: () => setSpeaker(index + 1) }, element("kbd", {}, `${index + 1}`), speaker)));
  markLabel();
}

function markLabel() {
  const turn = chosenTurn();
  book.offered.forEach(({ speaker }, index) => ($("speakers").children[index].ariaPressed = speaker === turn.speaker));
  for (const role of ["controller", "pilot"]) $(`set-${role}`).ariaPressed = turn?.role === role;
  for (const id of ["set-controller", "set-pilot", "set-new", "context"]) $(id).disabled = !turn;
}

/** All turns, so that the file serves as a reference too. A spreadsheet takes each cell for text. */
function saveCorrections() {
  const safe = (text) => (/^[=+\-@"']/.test(text) ? `'${text}` : text);
  const rows = turns.map((turn) => [
    safe(turn.recording.name), turn.start.toFixed(3), turn.end.toFixed(3), turn.role, safe(turn.speaker),
    (turn.isFixed ? 1 : turn.confidence).toFixed(4), turn.isFixed ? "yes" : "no",
  ]);
  const text = [["recording", "start", "end", "role", "speaker", "confidence", "corrected"], ...rows].map((row) => `${row.join("\t")}\n`);
  element("a", { href: URL.createObjectURL(new Blob(text, { type: "text/tab-separated-values" })), download: "corrections.tsv" }).click();
  storeEdits(true);
  say("Put corrections.tsv in the run's folder, and run again.");
}
