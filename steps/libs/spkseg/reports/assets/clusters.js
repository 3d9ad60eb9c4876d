// The dendrogram, and below it the distance matrix with its rows and columns in the same order.

const TREE_GUTTER = 44;
const STRIP = 10;
const SHADES = [[8, 29, 88], [34, 94, 168], [65, 182, 196], [199, 233, 180], [255, 255, 229]];
const treesByRecording = groupBy(content.trees, (tree) => turns[tree.leaves[0]].recording);
const clusters = { trees: [], tree: null };
const startOfTree = (tree) => startOf(turns[tree.leaves[0]]);

function listTrees() {
  clusters.trees = state.view.byRole ? [] : state.view.recordings.flatMap((r) => treesByRecording.get(r) ?? []);
  $("tree").replaceChildren(...clusters.trees.map((tree) => new Option(`From ${clock(startOfTree(tree))}`)));
  $("tree").hidden = clusters.trees.length < 2;
  chooseTree();
}

/** A long recording has a tree for each block of turns. */
function showTreeAround(item) {
  const index = clusters.trees.findLastIndex((tree) => startOfTree(tree) <= startOf(item));
  if (index < 0 || index === $("tree").selectedIndex) return;
  $("tree").selectedIndex = index;
  chooseTree();
}

function chooseTree() {
  const tree = clusters.trees[$("tree").selectedIndex];
  clusters.tree = tree && growTree(tree);
  $("dendrogram").hidden = $("matrix").hidden = !tree;
  $("tree-note").textContent = tree
    ? `${tree.leaves.length} of ${count(state.turns.length, "turn")}: ${tree.measure}, ${tree.linkage} linkage. `
      + `Dark is alike (${tree.range[0]}) and pale is unlike (${tree.range[1]}), so a voice is a dark square. `
      + "Branches have a colour while all their turns have one speaker. Click a column to hear it."
    : state.view.byRole ? "Choose one recording or pool to see how its turns group."
    : state.turns.length < 2 ? "There are too few turns to compare."
    : "The page holds no distances for these turns. A run on fewer recordings has room for them.";
  drawClusters();
}

/** Nodes with their place from left to right, and the matrix as an image in that order. */
function growTree({ leaves, merges, shades }) {
  const size = leaves.length;
  const nodes = leaves.map((index, leaf) => ({ order: [leaf], turn: turns[index] }));
  for (const [a, b, height] of merges) {
    const children = [nodes[a], nodes[b]].sort((p, q) => q.order.length - p.order.length);
    const turn = nodes[a].turn?.speaker === nodes[b].turn?.speaker ? nodes[a].turn : undefined;
    nodes.push({ children, height, turn, order: children.flatMap((child) => child.order) });
  }
  const { order } = nodes.at(-1);
  order.forEach((leaf, place) => (nodes[leaf].place = place + 0.5));
  for (const node of nodes.slice(size)) node.place = (node.children[0].place + node.children[1].place) / 2;

  const palette = Array.from({ length: 256 }, (_, shade) => {
    const along = (shade / 256) * (SHADES.length - 1);
    const [low, high] = SHADES.slice(Math.floor(along));
    return [...low.map((value, channel) => value + (high[channel] - value) * (along % 1)), 255];
  });
  const [bytes, pixels] = [atob(shades), new ImageData(size, size)];
  order.forEach((row, y) => order.forEach((column, x) => {
    const [i, j] = [Math.min(row, column), Math.max(row, column)];
    const shade = i === j ? 0 : bytes.charCodeAt(size * i - (i * (i + 1)) / 2 + j - i - 1);
    pixels.data.set(palette[shade], 4 * (y * size + x));
  }));
  const image = element("canvas", { width: size, height: size });
  image.getContext("2d").putImageData(pixels, 0, 0);
  return { branches: nodes.slice(size), turns: order.map((leaf) => turns[leaves[leaf]]), image };
}

function drawClusters() {
  if (!clusters.tree) return;
  const { branches, turns: sorted, image } = clusters.tree;
  const height = 170;
  const [pen, width, colours] = prepare($("dendrogram"), height + STRIP + 4);
  const [side, cell] = [width - TREE_GUTTER, (width - TREE_GUTTER) / sorted.length];
  const heights = branches.map((branch) => branch.height);
  const [low, high] = [Math.min(0, ...heights), Math.max(...heights)];
  const yOf = (value) => height - ((value - low) / (high - low || 1)) * (height - 8);
  for (const value of [low, (low + high) / 2, high]) {
    box(pen, colours.rule, TREE_GUTTER, Math.round(yOf(value)), side, 1);
    write(pen, colours.quiet, String(Number(value.toPrecision(3))), TREE_GUTTER - 6, yOf(value), "right");
  }
  for (const { children: [left, right], height: level, turn } of branches) {
    pen.beginPath();
    for (const [node, value] of [[left, left.height], [left, level], [right, level], [right, right.height]]) {
      pen.lineTo(TREE_GUTTER + node.place * cell, yOf(value ?? low));
    }
    Object.assign(pen, { strokeStyle: turn ? colours[roleOf(turn.role)] : colours.quiet, lineWidth: clamp(cell / 2, 0.5, 1.5) });
    pen.stroke();
  }
  const [matrixPen] = prepare($("matrix"), side);
  matrixPen.imageSmoothingEnabled = cell * window.devicePixelRatio < 1;
  matrixPen.drawImage(image, TREE_GUTTER, 0, side, side);
  sorted.forEach((turn, place) => {
    const colour = isWrong(turn) ? colours.error : colours[roleOf(turn.role)];
    pen.globalAlpha = matrixPen.globalAlpha = turn.shown ? 1 : 0.1;
    box(pen, colour, TREE_GUTTER + place * cell, height + 2, cell + 0.5, STRIP);
    box(matrixPen, colour, TREE_GUTTER - STRIP - 2, place * cell, STRIP, cell + 0.5);
  });
  const place = sorted.indexOf(state.chosen?.turn ?? state.chosen);
  if (place < 0) return;
  matrixPen.globalAlpha = 1;
  box(matrixPen, colours.pilot, TREE_GUTTER + (place + 0.5) * cell - 0.5, 0, 1, side);
  box(matrixPen, colours.pilot, TREE_GUTTER, (place + 0.5) * cell - 0.5, side, 1);
}

function listenToClusters() {
  const turnAt = (canvas, offset) => clusters.tree.turns[Math.floor((offset / (canvas.clientWidth - TREE_GUTTER)) * clusters.tree.turns.length)];
  for (const canvas of [$("dendrogram"), $("matrix")]) {
    const turnsAt = (event) => [
      turnAt(canvas, event.offsetX - TREE_GUTTER), canvas === $("matrix") && turnAt(canvas, event.offsetY),
    ].filter(Boolean);
    canvas.style.cursor = "pointer";
    canvas.onpointermove = (event) => showTip(event, turnsAt(event).map((turn) => describe(turn).split("\n")[0]).join("\n"));
    canvas.onclick = (event) => choose(turnsAt(event)[0]);
  }
  $("tree").onchange = chooseTree;
}
