"use strict";

const element = (id) => document.getElementById(id);
const flight = JSON.parse(element("data").textContent);
const times = flight.time_s;
const slider = element("line");
const [AIRCRAFT, BOAT, VIEWPOINT, FAULT] = ["#0072b2", "#d55e00", "#009e73", "#c1121f"];
const [INK, FAINT, RULE] = ["#1c2530", "#55616e", "#dde2e8"];
const MARGIN = { left: 44, right: 18, title: 20, axis: 22 };
const WATERFALL_COLOURS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];

const known = (values) => values.filter((value) => value !== null);
const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);

function ticks(low, high, most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => each >= rough);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, index) => Number(((first + index) * step).toPrecision(9)));
}

function lineNearest(time) {
  const after = times.findIndex((each) => each >= time);
  if (after < 0) return times.length - 1;
  return after > 0 && time - times[after - 1] < times[after] - time ? after - 1 : after;
}

// A pen that draws in CSS pixels, sharp on any screen.
function penFor(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

function write(pen, text, x, y, align = "left", colour = FAINT) {
  Object.assign(pen, { fillStyle: colour, textAlign: align });
  pen.fillText(text, x, y);
}

// A null breaks the line.
function stroke(pen, points, colour, width = 1.5) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round", lineCap: "round" });
  pen.beginPath();
  points.forEach((point, index) => {
    if (point && !points[index - 1]) pen.moveTo(point[0] - 0.01, point[1]);
    if (point) pen.lineTo(...point);
  });
  pen.stroke();
}

function dot(pen, [x, y], colour, radius) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

const places = known([...flight.aircraft, ...flight.boat, ...flight.viewpoint, ...flight.tracks.flatMap((track) => track.places)]);
const bounds = [0, 1].map((axis) => {
  const values = places.map((place) => place[axis]);
  return [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];
});

function drawPlan(line) {
  const side = element("plan").clientWidth;
  const pen = penFor(element("plan"), side, side);
  write(pen, "Plan view, north up (m)", MARGIN.left, MARGIN.title / 2, "left", INK);
  if (!places.length) return write(pen, "The log holds no positions.", side / 2, side / 2, "center");
  const reach = 0.6 * Math.max(10, ...bounds.map(([low, high]) => high - low));
  const [east, north] = bounds.map(([low, high]) => [(low + high) / 2 - reach, (low + high) / 2 + reach]);
  const [near, far] = [MARGIN.left, side - 2];
  const [top, bottom] = [MARGIN.title, MARGIN.title + far - near];
  const [x, y] = [scale(...east, near, far), scale(...north, bottom, top)];
  for (const tick of ticks(...east, 6)) {
    stroke(pen, [[x(tick), top], [x(tick), bottom]], RULE, 1);
    write(pen, tick, x(tick), bottom + 10, "center");
  }
  for (const tick of ticks(...north, 6)) {
    stroke(pen, [[near, y(tick)], [far, y(tick)]], RULE, 1);
    write(pen, tick, near - 4, y(tick), "right");
  }
  const [aircraft, boat, viewpoint] = [flight.aircraft, flight.boat, flight.viewpoint].map((track) =>
    track.map((place) => place && [x(place[0]), y(place[1])]),
  );
  stroke(pen, known(aircraft), AIRCRAFT + "40");
  stroke(pen, known(aircraft.slice(0, line + 1)), AIRCRAFT, 2);
  for (const track of flight.tracks) {
    const points = track.places.map((place) => [x(place[0]), y(place[1])]);
    const past = points.filter((_, index) => track.time_s[index] <= times[line]);
    stroke(pen, points, BOAT + "40");
    stroke(pen, past, BOAT, 2);
    const last = past.at(-1) ?? points[0];
    dot(pen, last, past.length ? BOAT : BOAT + "40", 3.5);
    write(pen, track.id, last[0] + 7, last[1] - 8, "left", INK);
  }
  for (const place of known(viewpoint.slice(0, line))) dot(pen, place, VIEWPOINT + "70", 2.5);
  if (aircraft[line] && boat[line]) stroke(pen, [aircraft[line], boat[line]], FAINT, 0.7);
  if (aircraft[line] && viewpoint[line]) stroke(pen, [aircraft[line], viewpoint[line]], VIEWPOINT, 1);
  if (boat[line] && flight.heading_deg[line] !== null) {
    const [[across, down], angle] = [boat[line], (flight.heading_deg[line] * Math.PI) / 180];
    stroke(pen, [boat[line], [across + 24 * Math.sin(angle), down - 24 * Math.cos(angle)]], BOAT, 3);
  }
  for (const [track, colour] of [[viewpoint, VIEWPOINT], [boat, BOAT], [aircraft, AIRCRAFT]]) {
    if (track[line]) dot(pen, track[line], colour, 5.5);
  }
  const lastKnown = known(aircraft.slice(0, line)).pop();
  if (lastKnown && !aircraft[line]) dot(pen, lastKnown, AIRCRAFT + "50", 5.5);
}

// A column of bytes for each line, drawn upward from `bottom` to `top`.
function drawColumns(pen, encoded, colourOf, x, top, bottom, wanted = () => true) {
  const levels = atob(encoded);
  const rows = levels.length / times.length;
  const image = new ImageData(times.length, rows);
  for (let index = 0; index < levels.length; index++) {
    const pixel = (rows - 1 - (index % rows)) * times.length + Math.floor(index / rows);
    image.data.set(colourOf(levels.charCodeAt(index)), 4 * pixel);
  }
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  times.forEach((time, line) => {
    if (!wanted(line)) return;
    const [left, right] = [-0.5, 0.5].map((side) => Math.round(x(time + side * flight.frame_s)));
    pen.drawImage(canvas, line, 0, 1, rows, left, top, right - left, bottom - top);
  });
}

function waterfallColour(level) {
  const along = (level / 256) * (WATERFALL_COLOURS.length - 1);
  const [low, high] = WATERFALL_COLOURS.slice(Math.floor(along));
  return [...low.map((part, channel) => part + (high[channel] - part) * (along % 1)), level ? 255 : 0];
}

const ranges = known(flight.range_m);
const curve = (values, x, y) => values.map((value, line) => (value === null ? null : [x(times[line]), y(value)]));
// The charts of belief and range show one contact: that of the chosen line, or of the last before it.
let shown;
const several = new Set(known(flight.contact)).size > 1;
const ofShown = (line) => !several || flight.contact[line] === shown;
// Among several contacts, the lines between one's looks are other boats', and are no gap.
const curveOfShown = (values, x, y) => (several ? known(curve(values, x, y).filter((_, line) => ofShown(line))) : curve(values, x, y));
const STRIPS = [
  {
    title: "Range waterfall: m beyond the boat's middle, 0 to 50 dB over the noise",
    height: 100,
    limits: [-flight.waterfall_reach_m, flight.waterfall_reach_m],
    draw(pen, x, y, top) {
      drawColumns(pen, flight.waterfall, waterfallColour, x, top, top + this.height);
    },
  },
  {
    title: "Class probabilities",
    ofOneContact: true,
    height: 90,
    limits: [-0.03, 1.03],
    draw(pen, x, y) {
      for (const each of flight.classes) stroke(pen, curveOfShown(each.probability, x, y), each.colour, 2);
    },
  },
  {
    title: "Heading (°): belief in blue, estimate in orange, or black if measured",
    ofOneContact: true,
    height: 76,
    limits: [-10, 370],
    ticks: [0, 180, 360],
    draw(pen, x, y) {
      drawColumns(pen, flight.heading_belief, (level) => [0, 114, 178, level], x, y(357.5), y(-2.5), ofShown);
      curve(flight.heading_deg, x, y).forEach((point, line) => {
        if (point && ofShown(line)) dot(pen, point, flight.measured[line] ? INK : BOAT, 1.8);
      });
    },
  },
  {
    title: "Range (m)",
    ofOneContact: true,
    height: 40,
    limits: ranges.length ? [0.98 * Math.min(...ranges), 1.02 * Math.max(...ranges) + 0.1] : [0, 1],
    draw: (pen, x, y) => stroke(pen, curveOfShown(flight.range_m, x, y), AIRCRAFT),
  },
  {
    title: "Latency (ms)",
    height: 40,
    limits: [0, 1.1 * Math.max(0.1, ...flight.latency_ms)],
    draw: (pen, x, y) => stroke(pen, curve(flight.latency_ms, x, y), FAINT),
  },
  {
    title: "Faults",
    height: 12,
    limits: [0, 1],
    ticks: [],
    draw(pen, x, y, top) {
      pen.fillStyle = FAULT;
      for (const [from, to] of flight.faults) {
        const left = x(from - flight.frame_s / 2);
        pen.fillRect(left, top, Math.max(x(to + flight.frame_s / 2) - left, 2), this.height);
      }
    },
  },
];
const span = [times[0] - flight.frame_s / 2, flight.end_s + flight.frame_s / 2];
const stripsHeight = STRIPS.reduce((sum, strip) => sum + MARGIN.title + strip.height, MARGIN.axis);
// Drawn once for each width and contact, so that scrubbing only moves the cursor.
const strips = document.createElement("canvas");
const stripEnds = () => [MARGIN.left, Math.max(element("timeline").clientWidth, 200) - MARGIN.right];

function drawStrips() {
  const [left, right] = stripEnds();
  const pen = penFor(strips, right + MARGIN.right, stripsHeight);
  const x = scale(...span, left, right);
  let bottom = 0;
  for (const strip of STRIPS) {
    const top = bottom + MARGIN.title;
    bottom = top + strip.height;
    const y = scale(...strip.limits, bottom, top);
    write(pen, several && strip.ofOneContact ? `Contact ${shown}. ${strip.title}` : strip.title, left, top - MARGIN.title / 2 + 1, "left", INK);
    for (const tick of strip.ticks ?? ticks(...strip.limits, strip.height / 16)) {
      stroke(pen, [[left, y(tick)], [right, y(tick)]], RULE, 1);
      write(pen, tick, left - 4, y(tick), "right");
    }
    pen.strokeStyle = RULE;
    pen.strokeRect(left, top, right - left, strip.height);
    strip.draw(pen, x, y, top);
  }
  for (const tick of ticks(...span, (right - left) / 70)) write(pen, `${tick} s`, x(tick), bottom + 12, "center");
}

function show(line) {
  slider.value = line;
  element("readout").textContent = flight.text[line];
  const contact = known(flight.contact.slice(0, line + 1)).pop() ?? known(flight.contact)[0] ?? null;
  if (shown !== (shown = contact)) drawStrips();
  for (const row of document.querySelectorAll("#contacts [data-id]")) row.classList.toggle("shown", several && row.dataset.id === `${shown}`);
  drawPlan(line);
  const [left, right] = stripEnds();
  const pen = penFor(element("timeline"), right + MARGIN.right, stripsHeight);
  pen.drawImage(strips, 0, 0, right + MARGIN.right, stripsHeight);
  const cursor = scale(...span, left, right)(times[line]);
  stroke(pen, [[cursor, MARGIN.title], [cursor, stripsHeight - MARGIN.axis]], "#e69f00", 1.5);
}

function point(event) {
  if (event.buttons) show(lineNearest(scale(...stripEnds(), ...span)(event.offsetX)));
}

function followLink() {
  const time = parseFloat(location.hash.replace("#t=", ""));
  show(Number.isNaN(time) ? times.length - 1 : lineNearest(time));
}

slider.max = times.length - 1;
slider.addEventListener("input", () => show(slider.valueAsNumber));
element("timeline").addEventListener("pointerdown", point);
element("timeline").addEventListener("pointermove", point);
addEventListener("hashchange", () => {
  followLink();
  element("flight").scrollIntoView({ block: "center" });
});
addEventListener("resize", () => {
  drawStrips();
  show(slider.valueAsNumber);
});
followLink();
