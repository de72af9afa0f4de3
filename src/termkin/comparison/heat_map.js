"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const cells = byId("cells");
const LINE = 14;
const FEWEST = 5;

// Each axis shows `span` traits from `start`, and lies along one dimension of the canvas.
const axes = [
  { name: "across", size: "clientWidth", offset: "offsetX", ...data.across },
  { name: "down", size: "clientHeight", offset: "offsetY", ...data.down },
];
const [across, down] = axes;
const bytes = atob(data.percents);
const percent = (cell) => (bytes.charCodeAt(cell) << 24) >> 24;
const picture = paint();
let sought = "";
let turn = 0;

function paint() {
  const ramp = new OffscreenCanvas(101, 1).getContext("2d");
  const gradient = ramp.createLinearGradient(0, 0, 101, 0);
  data.colours.forEach((colour, at) => gradient.addColorStop(at / (data.colours.length - 1), colour));
  ramp.fillStyle = gradient;
  ramp.fillRect(0, 0, 101, 1);
  const palette = new Uint32Array(ramp.getImageData(0, 0, 101, 1).data.buffer);
  const image = new ImageData(across.labels.length, down.labels.length);
  const pixels = new Uint32Array(image.data.buffer);
  for (let cell = 0; cell < pixels.length; cell++) pixels[cell] = palette[Math.max(0, percent(cell))];
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function cleared(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

const isFound = (label) => sought !== "" && label.toLowerCase().includes(sought);
const placeAt = (axis, event) => axis.start + (event[axis.offset] / cells[axis.size]) * axis.span;

function drawAxis(axis) {
  const step = cells[axis.size] / axis.span;
  const canvas = byId(`${axis.name}-tree`);
  const pen = cleared(canvas);
  const depth = (axis === down ? canvas.clientWidth : canvas.clientHeight) - 1;
  for (const branch of axis.branches) {
    branch.forEach(([place, height], corner) => {
      const point = [(place - axis.start) * step, 1 + (1 - height) * depth];
      pen[corner ? "lineTo" : "moveTo"](...(axis === down ? point.reverse() : point));
    });
  }
  pen.strokeStyle = "#586274";
  pen.stroke();

  // Where the labels would overlap, every so many are shown.
  const every = Math.ceil(LINE / step);
  const end = Math.min(axis.labels.length, axis.start + axis.span);
  const shown = [];
  for (let at = Math.floor(axis.start / every) * every; at < end; at += every) {
    const label = document.createElement("div");
    label.textContent = label.title = axis.labels[at];
    label.classList.toggle("found", isFound(axis.labels[at]));
    label.style.insetBlockStart = `${(at + 0.5 - axis.start) * step - LINE / 2}px`;
    shown.push(label);
  }
  byId(`${axis.name}-labels`).replaceChildren(...shown);
}

function draw() {
  for (const axis of axes) {
    axis.start = Math.max(0, Math.min(axis.start, axis.labels.length - axis.span));
    drawAxis(axis);
  }
  const pen = cleared(cells);
  pen.imageSmoothingEnabled = down.span > cells.height;
  const view = [across.start, down.start, across.span, down.span];
  pen.drawImage(picture, ...view, 0, 0, cells.clientWidth, cells.clientHeight);
}

function focusOn(axis, place, span, share = 0.5) {
  axis.span = Math.min(axis.labels.length, Math.max(FEWEST, span));
  axis.start = place - share * axis.span;
}

function showAll() {
  for (const axis of axes) focusOn(axis, 0, Infinity);
  draw();
}

// Bring the next trait that was searched for to the middle, across from its closest partner.
function showFound() {
  const isSquare = JSON.stringify(across.labels) === JSON.stringify(down.labels);
  const hits = (isSquare ? [down] : [down, across]).flatMap((axis) =>
    axis.labels.flatMap((label, at) => (isFound(label) ? [[axis, at]] : [])),
  );
  byId("count").textContent = sought && `${hits.length && (turn % hits.length) + 1} of ${hits.length}`;
  if (hits.length) {
    const [axis, at] = hits[turn % hits.length];
    const other = axis === down ? across : down;
    const width = across.labels.length;
    const line = other.labels.map((_, to) => percent(axis === down ? at * width + to : to * width + at));
    focusOn(axis, at + 0.5, cells[axis.size] / (LINE + 2));
    focusOn(other, line.indexOf(Math.max(...line)) + 0.5, cells[other.size] / (LINE + 2));
  }
  draw();
}

cells.addEventListener("wheel", (event) => {
  event.preventDefault();
  for (const axis of axes) {
    const span = axis.span * (event.deltaY > 0 ? 1.25 : 0.8);
    focusOn(axis, placeAt(axis, event), span, event[axis.offset] / cells[axis.size]);
  }
  draw();
});
cells.addEventListener("pointerdown", (event) => {
  cells.setPointerCapture(event.pointerId);
  for (const axis of axes) axis.held = placeAt(axis, event);
});
cells.addEventListener("pointermove", (event) => {
  if (cells.hasPointerCapture(event.pointerId)) {
    for (const axis of axes) axis.start += axis.held - placeAt(axis, event);
    return draw();
  }
  const [column, row] = axes.map((axis) => Math.min(axis.labels.length - 1, placeAt(axis, event) | 0));
  const similarity = (percent(row * across.labels.length + column) / 100).toFixed(2);
  byId("reading").textContent = `${down.labels[row]}\n${across.labels[column]}\nSimilarity ${similarity}`;
});
cells.addEventListener("keydown", (event) => {
  const zoom = { "+": 0.8, "=": 0.8, "-": 1.25 }[event.key] ?? 1;
  const moves = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  axes.forEach((axis, at) => {
    focusOn(axis, axis.start + axis.span * (0.5 + 0.1 * (moves?.[at] ?? 0)), axis.span * zoom);
  });
  draw();
});
byId("search").addEventListener("input", (event) => {
  [sought, turn] = [event.target.value.trim().toLowerCase(), 0];
  showFound();
});
byId("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  turn++;
  showFound();
});
byId("reset").addEventListener("click", showAll);
addEventListener("resize", draw);
showAll();
