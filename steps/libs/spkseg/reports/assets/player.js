// Playing a turn. Clips are MP3 in base 64, in reels that are in the page or in a folder beside it.

const audio = $("audio");
let loadedReel = { number: -1 };
// What is being played, and what follows it.
const player = { item: null, queue: [] };
const say = (textContent, className = "") => Object.assign($("playing"), { textContent, className });

function loadReel(number) {
  const { file } = content.reels[number];
  if (file === null) return Promise.resolve(JSON.parse($(`reel-${number}`).textContent));
  return new Promise((resolve, reject) => {
    const script = element("script", { src: file.split("/").map(encodeURIComponent).join("/") });
    script.onload = script.onerror = () => {
      script.remove();
      if (script.clips) resolve(script.clips);
      else reject(new Error(`This audio is in the folder ${file.split("/")[0]}. Put it beside the page.`));
    };
    document.head.append(script);
  });
}

async function loadClip(clip) {
  let number = 0;
  while (clip >= content.reels[number].size) clip -= content.reels[number++].size;
  const clips = loadedReel.number === number ? loadedReel.clips : await loadReel(number);
  loadedReel = { number, clips };
  if (!clips[clip]) throw new Error("No audio could be read for this stretch.");
  return clips[clip];
}

function silence() {
  Object.assign(player, { item: null, queue: [] });
  audio.removeAttribute("src");
  audio.load();
}

/** Plays items one after another. Without `starts` the first is only made ready. */
async function play([item, ...queue], starts = true) {
  audio.pause();
  Object.assign(player, { item, queue });
  say(describe(item).split("\n")[0]);
  try {
    const mp3 = await loadClip(item.clip);
    if (player.queue !== queue) return;
    audio.defaultPlaybackRate = audio.playbackRate;
    audio.src = `data:audio/mpeg;base64,${mp3}`;
    if (starts) await audio.play();
  } catch (error) {
    if (player.queue !== queue || error.name === "AbortError") return; // another turn was chosen meanwhile
    silence();
    say(error.message, "wrong");
  }
}

function playInContext() {
  const index = state.turns.indexOf(chosenTurn());
  if (index >= 0) play(state.turns.slice(Math.max(index - 1, 0), index + 2));
}

function togglePlay() {
  if (!state.chosen) step(1);
  else if (!audio.paused) audio.pause();
  else if (player.item) audio.play().catch(() => {});
  else play([state.chosen]);
}

function onClipEnded() {
  if (player.queue.length) play(player.queue);
  else if (state.chosen && player.item !== state.chosen) play([state.chosen], false);
  else if ($("play-on").checked) step(1);
}
