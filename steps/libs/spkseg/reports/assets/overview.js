// The overview of the whole run: the tables of `spkseg stats`, and its use over time.

const { overview } = content;
// `column` is the one by which the table is sorted, counted from 1, and negative for the largest first.
const order = { column: 0 };
const recordingNamed = new Map(recordings.map((recording) => [recording.name, recording]));

function showOverview() {
  const by = $("by").value;
  const [header, ...rows] = overview.tables[by] ?? [[]];
  const column = Math.abs(order.column) - 1;
  const { compare } = new Intl.Collator("en", { numeric: true });
  if (column >= 0) {
    const ascending = (a, b) => (typeof a === "string" ? compare(a, b) : a - b);
    rows.sort(({ [column]: a }, { [column]: b }) => (a === null) - (b === null) || (a === null ? 0 : Math.sign(order.column) * ascending(a, b)));
  }
  const headings = header.map((name, index) => {
    const text = name.replace("busy", "in use").replace(/_(%|s)$/, ", $1").replace("_", " ");
    const onclick = () => sortOverview(order.column === -index - 1 ? index + 1 : -index - 1);
    const sort = index !== column ? "none" : order.column > 0 ? "ascending" : "descending";
    return element("th", { ariaSort: sort }, element("button", { onclick }, text));
  });
  fillTable($("overview"), headings, rows.slice(0, PAGE_ROWS).map((row) => {
    const cells = row.map((value) => cell(value === null ? "" : typeof value === "string" ? value : figure(value)));
    return by === "recording" && views.length > 1 ? clickableRow(() => openRecording(recordingNamed.get(row[0])), false, cells) : element("tr", {}, ...cells);
  }));
  $("overview-note").textContent = rows.length > PAGE_ROWS ? `The first ${PAGE_ROWS} of ${figure(rows.length)} rows.` : "";
}

function sortOverview(column) {
  order.column = column;
  showOverview();
  $("overview").tHead.querySelectorAll("button")[Math.abs(column) - 1].focus();
  noteAddress();
}

const barTime = (seconds) => (overview.timed ? dial(1000 * seconds).slice(0, overview.seconds < 60 ? 19 : 16) : clock(seconds));

function drawOverview() {
  const [{ bars, seconds }, height] = [overview, 64];
  const [pen, width, colours] = prepare($("use"), height + AXIS);
  if (!bars.length) return;
  const [first, last] = [bars[0][0], bars.at(-1)[0] + seconds];
  const scale = (width - gutter()) / (last - first);
  const top = Math.ceil(10 * Math.max(0.01, ...bars.map(([, shares]) => Object.values(shares).reduce((a, b) => a + b, 0)))) / 10;
  write(pen, colours.quiet, percent(top, 1).replace(".0", ""), gutter() - 8, 7, "right");
  write(pen, colours.quiet, "0%", gutter() - 8, height - 6, "right");
  let free = 0;
  for (const [start, shares] of bars) {
    const [x, across] = [gutter() + (start - first) * scale, Math.max(seconds * scale - 1, 1)];
    let bottom = height;
    box(pen, colours.band, x, 0, across, height);
    for (const role of Object.keys(shares).sort()) box(pen, colours[roleOf(role)], x, (bottom -= (height * shares[role]) / top), across, (height * shares[role]) / top);
    const room = pen.measureText(barTime(start)).width;
    if (x < free || x + room > width) continue;
    box(pen, colours.quiet, x, height, 1, 5);
    write(pen, colours.quiet, barTime(start), x, height + AXIS / 2 + 3);
    free = x + room + 60;
  }
  $("use").onpointermove = (event) => {
    const time = first + (event.offsetX - gutter()) / scale;
    const [start, shares] = bars.find(([own]) => own <= time && time < own + seconds) ?? [];
    showTip(event, shares && [`${lasting(seconds).replace(".0", "")} from ${barTime(start)}`, ...Object.entries(shares).map(([role, share]) => `${role}: ${percent(share, 1)}`)].join("\n"));
  };
}
