// The map: north up, drawn from the advice alone, so it needs no tiles and no network.

import { element, roundStep, svg, toward } from "./dom.js";

const MARK_PX = 13;
// A fingertip, which also tells a tap from a drag.
const REACH_PX = 24;
const DRAG_PX = 8;
const MARGIN_PX = 36;
const [LEAST_M_PER_PX, MOST_M_PER_PX] = [0.02, 200];
// A boat's vector shows where it will be after this long.
const VECTOR_S = 30;
const LETTER_PX = 10;

const map = element("map");
const pointers = new Map();
let view = null;
let picked = null;
// The place in the middle of the map, and its scale.
let camera = null;
// Kept here, as asking the element for it makes the browser lay out the page.
let size = [map.clientWidth, map.clientHeight];
let fitting = true;
let dragged = false;
let onPick = () => {};

const wrapped = (lonDeg) => ((lonDeg + 540) % 360) - 180;

// Of longitude and of latitude, on the WGS 84 ellipsoid.
function metresPerDegree(latDeg) {
  const angle = (latDeg * Math.PI) / 180;
  const flattened = 1 - 0.00669438 * Math.sin(angle) ** 2;
  const across = 111319.49 / Math.sqrt(flattened);
  return [across * Math.cos(angle), (across * (1 - 0.00669438)) / flattened];
}

function pixelOf(place) {
  const [[width, height], [east, north]] = [size, metresPerDegree(camera.lat_deg)];
  return [
    width / 2 + (wrapped(place.lon_deg - camera.lon_deg) * east) / camera.mPerPx,
    height / 2 - ((place.lat_deg - camera.lat_deg) * north) / camera.mPerPx,
  ];
}

function placeOf([x, y]) {
  const [[width, height], [east, north]] = [size, metresPerDegree(camera.lat_deg)];
  return {
    lat_deg: camera.lat_deg - ((y - height / 2) * camera.mPerPx) / north,
    lon_deg: wrapped(camera.lon_deg + ((x - width / 2) * camera.mPerPx) / east),
  };
}

const placed = () => view.contacts.filter((contact) => contact.lat_deg !== null);
const limited = (mPerPx) => Math.min(Math.max(mPerPx, LEAST_M_PER_PX), MOST_M_PER_PX);

// The map holds still for as long as everything is in view and not too small.
function fit() {
  const discs = [view.own, view.leg].filter(Boolean).map((place) => [place, 0]);
  discs.push(...placed().map((contact) => [contact, view.setup?.standoff_m ?? 0]));
  if (!discs.length) return;
  const fresh = !camera;
  camera ??= { lat_deg: discs[0][0].lat_deg, lon_deg: discs[0][0].lon_deg, mPerPx: 1 };
  const spans = size.map((side, axis) => {
    const ends = discs.flatMap(([place, radius]) => [-1, 1].map((sign) => pixelOf(place)[axis] + (sign * radius) / camera.mPerPx));
    return { side, low: Math.min(...ends), high: Math.max(...ends) };
  });
  const fill = Math.max(...spans.map(({ side, low, high }) => (high - low) / Math.max(side - 2 * MARGIN_PX, 1)));
  const inView = spans.every(({ side, low, high }) => low > MARGIN_PX / 3 && high < side - MARGIN_PX / 3);
  if (inView && fill > 0.7 && !fresh) return;
  const middle = placeOf(spans.map(({ low, high }) => (low + high) / 2));
  camera = { ...middle, mPerPx: fill ? limited(camera.mPerPx * fill) : 2 };
}

const line = (name, ...points) => svg("polyline", { class: name, points: points.join(" ") });
const circle = (name, [cx, cy], r) => svg("circle", { class: name, cx, cy, r });
const pixelOfPair = ([lon_deg, lat_deg]) => pixelOf({ lat_deg, lon_deg });

function flightArea(width, height) {
  const d = (view.setup?.area ?? []).map((ring) => `M${ring.map(pixelOfPair).join("L")}Z`).join("");
  if (!d) return [[], []];
  return [[svg("path", { class: "outside", d: `M0,0H${width}V${height}H0Z${d}` })], [svg("path", { class: "area", d })]];
}

// Filled discs hide each other's edges, which leaves one firm line round all that is out of bounds.
function standOffs() {
  const radius = (view.setup?.standoff_m ?? 0) / camera.mPerPx;
  const centres = radius ? placed().map(pixelOf) : [];
  const layers = [["keep-out-edge", radius + 1.5], ["keep-out", Math.max(radius - 1.5, 0)], ["standoff", radius]];
  return layers.flatMap(([name, r]) => centres.map((centre) => circle(name, centre, r)));
}

function gridAndScale(width, height) {
  const stepM = roundStep(140 * camera.mPerPx);
  const step = stepM / camera.mPerPx;
  // Tied to a place, so that the grid moves with the map.
  const [left, top] = pixelOf({ lat_deg: Math.round(camera.lat_deg), lon_deg: Math.round(camera.lon_deg) });
  let d = "";
  for (let x = left % step; x < width; x += step) d += `M${x},0V${height}`;
  for (let y = top % step; y < height; y += step) d += `M0,${y}H${width}`;
  const y = height - 34;
  const length = stepM < 1000 ? `${stepM} m` : `${stepM / 1000} km`;
  return [
    svg("path", { class: "grid", d }),
    line("scale", [14, y - 7], [14, y], [14 + step, y], [14 + step, y - 7]),
    svg("text", { x: 22 + step, y: y - 3 }, `${length}   ↑ N`),
  ];
}

function flight() {
  if (!view.own) return [];
  const here = pixelOf(view.own);
  const shapes = [line("trail", ...view.trail.map(pixelOfPair), here)];
  const reach = view.beam.reach_m / camera.mPerPx;
  if (view.beam.next_deg !== null) shapes.push(line("aim", here, toward(here, view.beam.next_deg, reach)));
  if (view.beam.azimuth_deg !== null) {
    const half = Math.min(view.beam.width_deg / 2, 179.9);
    const [from, to] = [-half, half].map((side) => toward(here, view.beam.azimuth_deg + side, reach));
    shapes.push(svg("path", { class: "beam", d: `M${here}L${from}A${reach},${reach} 0 ${+(half > 90)} 1 ${to}Z` }));
  }
  if (view.leg) shapes.push(line("leg", here, pixelOf(view.leg)));
  return shapes;
}

// Drawn last, so that no contact can hide them from the pilot.
function aircraftAndViewpoint() {
  const shapes = view.leg ? [circle("viewpoint", pixelOf(view.leg), 10)] : [];
  if (!view.own) return shapes;
  const transform = `translate(${pixelOf(view.own)}) rotate(${view.own.course_deg ?? 0})`;
  const d = view.own.course_deg === null ? "M0,-14L14,0L0,14L-14,0Z" : "M0,-20L14,16L0,8L-14,16Z";
  return [...shapes, svg("path", { class: "aircraft", d, transform })];
}

function marks() {
  const lit = (contact) => +(contact.id === view.contact);
  return placed().sort((a, b) => lit(a) - lit(b)).map((contact) => {
    const [x, y] = pixelOf(contact);
    const parts = lit(contact) ? [circle("halo", [x, y], MARK_PX + 7)] : [];
    if (contact.course_deg !== null && contact.speed_mps) {
      parts.push(line("vector", [x, y], toward([x, y], contact.course_deg, MARK_PX + (VECTOR_S * contact.speed_mps) / camera.mPerPx)));
    }
    const rx = contact.styles.includes("stranger") ? 3 : MARK_PX;
    parts.push(svg("rect", { class: "mark", x: x - MARK_PX, y: y - MARK_PX, width: 2 * MARK_PX, height: 2 * MARK_PX, rx }));
    parts.push(svg("text", { x, y }, contact.id));
    return svg("g", { class: ["contact", ...contact.styles].join(" "), "data-id": contact.id }, ...parts);
  });
}

// A name goes to the right of its mark or to the left. If neither is free, only the list has it.
function names(width) {
  const taken = [...placed(), view.own, view.leg].filter(Boolean).map(pixelOf).map(([x, y]) => [x - MARK_PX, x + MARK_PX, y]);
  return placed().flatMap((contact) => {
    const [x, y] = pixelOf(contact);
    const name = contact.name.length > 18 ? `${contact.name.slice(0, 17)}…` : contact.name;
    const [gap, length] = [MARK_PX + 9, LETTER_PX * name.length];
    const free = (from) => from > 0 && from + length < width && taken.every(([low, high, row]) => Math.abs(row - y) > 20 || high < from || low > from + length);
    const from = [x + gap, x - gap - length].find(free);
    if (from === undefined || !contact.looks) return [];
    taken.push([from, from + length, y]);
    return svg("text", from > x ? { x: from, y } : { x: x - gap, y, "text-anchor": "end" }, name);
  });
}

function pick() {
  const place = picked?.place ?? placed().find((contact) => contact.id === picked?.id);
  if (!place) return [];
  const at = pixelOf(place);
  const hairs = [0, 90, 180, 270].map((bearing) => line("pick", toward(at, bearing, picked.place ? 5 : 21), toward(at, bearing, 30)));
  return [circle("pick", at, 21), ...hairs];
}

function draw() {
  if (!view) return;
  if (fitting && !pointers.size) fit();
  const [width, height] = size;
  element("fit").setAttribute("aria-pressed", fitting);
  if (!camera) return map.replaceChildren(svg("text", { class: "empty", x: width / 2, y: height / 2 }, "No position yet"));
  const [outside, border] = flightArea(width, height);
  const [grid, ...scale] = gridAndScale(width, height);
  map.replaceChildren(...outside, ...standOffs(), grid, ...border, ...flight(), ...marks(), ...names(width), ...aircraftAndViewpoint(), ...pick(), ...scale);
}

// Zooms by `factor`, and brings the place under the pixel `from` to the pixel `to`.
function move(factor, from, to = from) {
  if (!camera) return;
  const anchor = placeOf(from);
  camera.mPerPx = limited(camera.mPerPx / factor);
  const [now, middle] = [pixelOf(anchor), size.map((side) => side / 2)];
  Object.assign(camera, placeOf([0, 1].map((axis) => middle[axis] + now[axis] - to[axis])));
  fitting = false;
  draw();
}

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function pixelOfEvent(event) {
  const { left, top } = map.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

// Capture keeps a gesture alive while each new line of advice replaces the shapes under it.
map.addEventListener("pointerdown", (event) => {
  map.setPointerCapture(event.pointerId);
  dragged = pointers.size > 0 || event.button > 0;
  pointers.set(event.pointerId, pixelOfEvent(event));
});
map.addEventListener("pointermove", (event) => {
  const [before, now] = [pointers.get(event.pointerId), pixelOfEvent(event)];
  if (!before || !(dragged ||= distance(before, now) > DRAG_PX)) return;
  pointers.set(event.pointerId, now);
  const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
  move(other ? Math.max(distance(now, other), 1) / Math.max(distance(before, other), 1) : 1, before, now);
});
map.addEventListener("pointerup", (event) => {
  if (!pointers.delete(event.pointerId) || dragged || !camera) return;
  const at = pixelOfEvent(event);
  const away = (contact) => distance(pixelOf(contact), at);
  const [nearest] = placed().filter((contact) => away(contact) < REACH_PX).sort((a, b) => away(a) - away(b));
  onPick(nearest ? { id: nearest.id } : { place: placeOf(at) });
});
map.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
map.addEventListener("wheel", (event) => {
  event.preventDefault();
  move(1.0015 ** -event.deltaY, pixelOfEvent(event));
});
for (const [id, factor] of [["zoom-in", 1.6], ["zoom-out", 1 / 1.6]]) {
  element(id).addEventListener("click", () => move(factor, size.map((side) => side / 2)));
}
element("fit").addEventListener("click", () => {
  [fitting, camera] = [true, null];
  draw();
});
new ResizeObserver(() => {
  size = [map.clientWidth, map.clientHeight];
  if (fitting) camera = null;
  draw();
}).observe(element("chart"));

export function showMap(latest, latestPick) {
  [view, picked] = [latest, latestPick];
  draw();
}

export function onMapPick(listener) {
  onPick = listener;
}
