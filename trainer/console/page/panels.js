// The pilot's numbers, the list of contacts and the range profile.

import { compass, coordinates, element, roundStep, say, svg, toward } from "./dom.js";

const KNOT_MPS = 1852 / 3600;
// Less than this is within the error of a height, and not worth the pilot's attention.
const LEVEL_M = 2;
// A course over the ground means little below this speed.
const UNDER_WAY_MPS = 1;
const LONG_UNSEEN_S = 60;

function turn(leg, own) {
  if (!own || own.course_deg === null || own.speed_mps < UNDER_WAY_MPS) return "true";
  const degrees = Math.round(((leg.course_deg - own.course_deg + 540) % 360) - 180);
  return Math.abs(degrees) < 5 ? "true, ahead" : `true, ${Math.abs(degrees)}° ${degrees > 0 ? "right" : "left"}`;
}

function climb(metres) {
  if (metres === null) return "";
  return Math.abs(metres) < LEVEL_M ? "stay level" : `${metres > 0 ? "▲ climb" : "▼ descend"} ${Math.round(Math.abs(metres))} m`;
}

// Without a leg to fly there are no numbers, so that none can be flown by mistake.
export function showPilot(task, leg, own) {
  const far = leg && leg.distance_m >= 999.5;
  const height = leg?.height_m ?? leg?.alt_m ?? null;
  const texts = {
    task,
    course: leg ? compass(leg.course_deg) : "–",
    "course-hint": leg ? turn(leg, own) : "",
    distance: leg ? (far ? (leg.distance_m / 1000).toFixed(1) : leg.distance_m.toFixed(0)) : "–",
    "distance-unit": leg ? (far ? "km" : "m") : "",
    "distance-hint": leg && own?.speed_mps >= UNDER_WAY_MPS ? `about ${Math.round(leg.distance_m / own.speed_mps)} s` : "",
    "height-name": height !== null && leg.height_m === null ? "Altitude" : "Height",
    height: height === null ? "–" : height.toFixed(0),
    "height-unit": height === null ? "" : "m",
    "height-hint": leg ? climb(leg.climb_m) : "",
  };
  for (const [id, text] of Object.entries(texts)) say(element(id), text);
  const place = leg ? coordinates(leg) : "";
  if (element("coordinates").value !== place) element("coordinates").value = place;
  element("copy").disabled = !leg;
}

// Browsers offer `navigator.clipboard` only to localhost and HTTPS, and so not to a phone.
element("copy").addEventListener("click", () => {
  element("coordinates").select();
  say(element("copy"), document.execCommand("copy") ? "Copied" : "Failed");
  setTimeout(() => say(element("copy"), "Copy"), 1500);
});

// A ring of sectors, dark where the boat has been seen from, round their number.
function rose(counts) {
  const width = 360 / counts.length;
  const sectors = counts.map((count, index) => {
    const [from, to] = [index * width + 2, (index + 1) * width - 2];
    const points = [[from, 12], [from, 21], [to, 21], [to, 12]].map((each) => toward([0, 0], ...each));
    return svg("polygon", { class: count ? "sector seen" : "sector", points: points.join(" ") });
  });
  const seen = counts.filter(Boolean).length;
  return [svg("title", {}, `Seen from ${seen} of ${counts.length} sectors`), ...sectors, svg("text", {}, seen)];
}

function facts(contact, timeS) {
  const unseenS = contact.seen_s === null ? 0 : timeS - contact.seen_s;
  const speed = contact.speed_mps !== null && (contact.speed_mps ? `${(contact.speed_mps / KNOT_MPS).toFixed(1)} kn` : "at rest");
  return [
    contact.length_m !== null && `${contact.length_m.toFixed(0)} m`,
    speed && (contact.course_deg === null || !contact.speed_mps ? speed : `${speed} ${compass(contact.course_deg)}`),
    `${contact.looks} look${contact.looks === 1 ? "" : "s"}`,
    unseenS > LONG_UNSEEN_S && `seen ${Math.floor(unseenS / 60)} min ago`,
  ].filter(Boolean).join(" · ");
}

const rows = new Map();
let onPick = () => {};

function newRow(id) {
  const row = element("row").content.firstElementChild.cloneNode(true);
  row.dataset.id = id;
  row.addEventListener("click", () => onPick({ id }));
  const next = Math.min(...[...rows.keys()].filter((other) => other > id));
  element("contacts").insertBefore(row, rows.get(next) ?? null);
  rows.set(id, row);
  return row;
}

// Rows keep their order and their elements, so a click lands on the boat that it was meant for.
export function showContacts(view, picked) {
  for (const [id, row] of rows) {
    if (view.contacts.some((contact) => contact.id === id)) continue;
    row.remove();
    rows.delete(id);
  }
  for (const contact of view.contacts) {
    const row = rows.get(contact.id) ?? newRow(contact.id);
    const styles = [...contact.styles, contact.id === view.contact ? "lit" : "", contact.id === picked?.id ? "picked" : ""].join(" ");
    if (row.className !== styles) row.className = styles;
    const texts = { badge: `${contact.id}`, name: contact.name, facts: facts(contact, view.time_s), ais: contact.ais, percent: contact.percent, stage: contact.stage };
    for (const [name, text] of Object.entries(texts)) say(row.querySelector(`.${name}`), text);
    const seen = contact.looks_per_sector.map(Boolean).join();
    if (row.dataset.seen !== seen) row.querySelector(".rose").replaceChildren(...rose(contact.looks_per_sector));
    row.dataset.seen = seen;
  }
  const [count, decided] = [view.contacts.length, view.contacts.filter((contact) => contact.decided).length];
  say(element("tally"), count ? `${count} contact${count === 1 ? "" : "s"}, ${decided} decided` : "No contacts");
}

export function onRowPick(listener) {
  onPick = listener;
}

export function revealRow(id) {
  const [list, row] = [element("contacts"), rows.get(id)];
  if (row) list.scrollTop += row.getBoundingClientRect().top - list.getBoundingClientRect().top - list.clientHeight / 3;
}

export function showProfile({ profile, contact }) {
  const chart = element("profile");
  const [left, right, bottom] = [26, chart.clientWidth - 4, chart.clientHeight - 18];
  say(element("echo-title"), profile ? (contact === null ? "Echo" : `Echo of contact ${contact}`) : "No range profile in this frame");
  say(element("echo-hint"), profile ? "dB over noise" : "");
  if (!profile) return chart.replaceChildren();
  // The scale stays put from frame to frame, unless an echo is too strong for it.
  const mostDb = Math.max(50, ...profile.db);
  const spanM = profile.db.length * profile.bin_m;
  const x = (metres) => left + ((right - left) * (metres - profile.start_m)) / spanM;
  const y = (db) => bottom * (1 - Math.max(db, 0) / mostDb);
  const shapes = [0, 20, 40].flatMap((db) => [
    svg("path", { class: "rule", d: `M${left},${y(db)}H${right}` }),
    svg("text", { x: left - 5, y: y(db) + 4, "text-anchor": "end" }, db),
  ]);
  const stepM = roundStep(spanM / 2.5);
  for (let tick = Math.ceil(profile.start_m / stepM); x(tick * stepM) < right - 20; tick++) {
    const metres = Number((tick * stepM).toPrecision(9));
    shapes.push(svg("text", { x: x(metres), y: bottom + 15, "text-anchor": "middle" }, `${metres} m`));
  }
  const steps = profile.db.map((db, bin) => `V${y(db)}H${x(profile.start_m + (bin + 1) * profile.bin_m)}`);
  chart.replaceChildren(...shapes, svg("path", { class: "power", d: `M${left},${bottom}${steps.join("")}V${bottom}Z` }));
}
