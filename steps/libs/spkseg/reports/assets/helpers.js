// Small functions for all the other scripts.
// Names and labels come from users, so they reach the page only as text nodes or canvas text.

const $ = (id) => document.getElementById(id);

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

/** Milliseconds on a clock's own dial, whatever its zone, as date and time. */
const dial = (milliseconds) => new Date(milliseconds).toISOString().replace("T", " ");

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
  const tip = Object.assign($("tip"), { hidden: !text || event.pointerType === "touch", textContent: text });
  if (tip.hidden) return;
  tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${clamp(event.clientY + 16, 0, innerHeight - tip.offsetHeight)}px`;
}
