// The keyboard. A control keeps its own keys only if the reader came to it by keyboard.

let cameByPointer = false;

function onKey(event) {
  if (event.key === "Tab") cameByPointer = false;
  if (event.target.matches("input[type=search], input[type=text]")) return event.key === "Escape" && event.target.blur();
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const actions = {
    ArrowRight: () => step(1), ArrowLeft: () => step(-1), " ": togglePlay, a: playInContext, n: nextDoubtful, g: () => ($("time").focus(), $("time").select()),
    "+": () => zoom(1 / 2), "=": () => zoom(1 / 2), "-": () => zoom(2), 0: $("zoom-all").onclick,
    c: () => setRole("controller"), p: () => setRole("pilot"), x: setNewSpeaker, u: undo, s: saveCorrections,
  };
  const isCommand = event.ctrlKey || event.metaKey || event.altKey;
  const action = isCommand ? key === "z" && !event.shiftKey && undo : /^[1-9]$/.test(key) ? () => setSpeaker(Number(key)) : actions[key];
  const owners = key === " " ? "select, audio, input, button, summary" : key.length > 1 ? "select, audio" : "select";
  if (!action || (event.target.matches(owners) && !cameByPointer)) return;
  event.preventDefault();
  // A button would still be pressed when Space comes up.
  if (event.target.matches(owners)) event.target.blur();
  if (!event.repeat || key.length > 1) action();
}

function listenToKeys() {
  document.addEventListener("pointerdown", () => (cameByPointer = true), true);
  document.addEventListener("keydown", onKey, true);
  for (const table of document.querySelectorAll("table")) table.addEventListener("keydown", onRowKey);
}
