// Asks the server for one view after another, and never shows advice beyond its time.

import { element, html, say } from "./dom.js";
import { onMapPick, showMap } from "./map.js";
import { showOrders } from "./orders.js";
import { onRowPick, revealRow, showContacts, showPilot, showProfile } from "./panels.js";

// The server answers within a second even if it has no news.
const PATIENCE_MS = 3000;
const RETRY_MS = 500;
const TICK_MS = 100;
const UNREACHABLE = { level: "stop", title: "No contact with the console", action: "Do not follow this page. Check this device's network, and that nextlook console is running." };
const LOCKED = { level: "stop", title: "The console wants a new token", action: "Do not follow this page. Reload it, and give the token that nextlook console printed." };

const slider = element("slider");
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let view = null;
let picked = null;
// Why the server's views have stopped coming.
let cutOff = null;
// When the view was made, at the earliest, by both of the page's clocks: one stands still while a
// device sleeps, and the other can be set back.
let made = [0, 0];
const clocks = () => [performance.now(), Date.now()];
let playing = false;

function leftS() {
  return view.left_s - (view.log ? 0 : Math.max(...clocks().map((now, index) => now - made[index])) / 1000);
}

function clock(seconds) {
  const [whole, two] = [Math.max(Math.floor(seconds), 0), (part) => String(part).padStart(2, "0")];
  return `${whole >= 3600 ? `${Math.floor(whole / 3600)}:${two(Math.floor(whole / 60) % 60)}` : Math.floor(whole / 60)}:${two(whole % 60)}`;
}

// All that changes with time alone.
function showValidity() {
  const lapse = cutOff ?? (view && leftS() <= 0 ? view.lapse : null);
  const [first, ...others] = lapse ? [lapse, ...(view?.alerts ?? []).filter((each) => each.level === "stop")] : (view?.alerts ?? []);
  if (!first) return;
  document.body.dataset.state = lapse ? "stopped" : "valid";
  element("banner").dataset.level = first.level;
  say(element("headline"), first.title);
  say(element("remedy"), first.action);
  const listed = others.map(({ level, title, action }) => {
    const item = html("li", {}, html("b", {}, lapse ? `Last heard: ${title}` : title), action && !lapse ? `. ${action}` : "");
    item.dataset.level = level;
    return item;
  });
  if (listed.map((item) => item.textContent).join("") !== element("alerts").textContent) element("alerts").replaceChildren(...listed);
  element("fuse").style.transform = `scaleX(${lapse ? 0 : Math.min(leftS() / view.life_s, 1)})`;
  say(element("mode"), view?.log ? "REPLAY" : lapse ? "NOT LIVE" : "LIVE");
  showPilot(lapse ? "No advice to follow" : view.task, lapse ? null : view.leg, view?.own);
  if (view) showOrders(view, picked, unpick);
}

function show() {
  // First, as it measures its box, which is free only until something has changed.
  showProfile(view);
  showValidity();
  say(element("clock"), view.time_s === null ? "" : clock(view.time_s));
  showMap(view, picked);
  showContacts(view, picked);
  document.body.dataset.time = view.time_s;
}

function pick(what) {
  if (!view) return;
  picked = what;
  show();
}

const unpick = () => pick(null);

// Only one request is ever open, so a slow device skips lines rather than falling behind.
async function ask(query) {
  const [asked, before] = [clocks(), cutOff ? null : view?.number];
  try {
    const response = await fetch(`view?${query}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    cutOff = response.ok ? null : response.status === 401 ? LOCKED : UNREACHABLE;
    if (response.ok) view = await response.json();
  } catch {
    cutOff = UNREACHABLE;
  }
  if (cutOff) return sleep(RETRY_MS);
  made = asked.map((then) => then + 1000 * view.held_s);
  if (view.log || view.number !== before) show();
  else showValidity();
}

function setPlaying(now) {
  if (now && slider.valueAsNumber >= view.log.to_s) slider.value = view.log.from_s;
  playing = now;
  say(element("play"), playing ? "Pause" : "Play");
}

async function playLog() {
  Object.assign(slider, { min: view.log.from_s, max: view.log.to_s });
  const linkedS = parseFloat(location.hash.replace("#t=", ""));
  slider.value = Number.isNaN(linkedS) ? view.log.from_s : linkedS;
  element("player").hidden = false;
  setPlaying(Number.isNaN(linkedS));
  for (let shownS = null, then = performance.now(); view.log; ) {
    const now = performance.now();
    if (playing) slider.valueAsNumber += (element("pace").value * (now - then)) / 1000;
    if (playing && slider.valueAsNumber >= view.log.to_s) setPlaying(false);
    then = now;
    if (shownS !== slider.valueAsNumber || cutOff) await ask(`at=${(shownS = slider.valueAsNumber)}`);
    await sleep(playing ? TICK_MS : TICK_MS / 4);
  }
  element("player").hidden = true;
}

onRowPick(pick);
onMapPick((what) => {
  pick(what);
  revealRow(what.id);
});
element("more").addEventListener("click", () => pick({ other: true }));
element("play").addEventListener("click", () => setPlaying(!playing));
slider.addEventListener("input", () => setPlaying(false));
addEventListener("keydown", (event) => event.key === "Escape" && unpick());
addEventListener("resize", () => view && showProfile(view));
document.addEventListener("visibilitychange", showValidity);
// The token is in a cookie by now, and should not be in the crew's screenshots.
history.replaceState(null, "", location.pathname + location.hash);
setInterval(showValidity, TICK_MS);

for (;;) {
  await ask(view && !cutOff ? `after=${view.number}` : "");
  if (view?.log) await playLog();
}
