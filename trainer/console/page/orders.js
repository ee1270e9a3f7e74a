// What the operator has picked, the orders that suit it, and the loop's answer.

import { coordinates, element, html, say } from "./dom.js";

const PATIENCE_MS = 3000;
const FAILURE_SHOWN_MS = 10000;

// Why the latest order did not reach the console's server, which so has no word of it.
let failure = null;
let offered = "";

// A pick only offers orders. A stray touch of the map must not throw away what was learned of a boat.
function ordersFor(picked, view) {
  if (picked.place) {
    const place = coordinates(picked.place);
    return [place, [["Look here", `position ${place}`]]];
  }
  if (picked.id === undefined) {
    return ["Orders", [["Judge afresh", "restart"], ["Take the only boat in view", "any"], ["Take the boat in mid-beam", "boresight"]]];
  }
  const contact = view.contacts.find((each) => each.id === picked.id);
  if (!contact) return [`Contact ${picked.id} is gone`, []];
  const later = contact.styles.includes("passed") ? ["Resume", `resume ${contact.id}`] : ["Pass over", `skip ${contact.id}`];
  const orders = view.setup?.survey ? [["Put first", `first ${contact.id}`], later] : [["Designate", `contact ${contact.id}`]];
  return [`Contact ${contact.id}, ${contact.name.slice(0, 24)}`, orders];
}

async function send(line) {
  failure = null;
  let cause;
  try {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ line }) };
    const response = await fetch("command", { ...request, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.ok) return;
    cause = await response.text();
  } catch {
    cause = "the console does not answer";
  }
  failure = { level: "stop", text: `“${line}” was not sent: ${cause}`, until: performance.now() + FAILURE_SHOWN_MS };
}

export function showOrders(view, picked, done) {
  const answer = failure?.until > performance.now() ? failure : view.answer;
  element("answer").hidden = !answer;
  if (answer) {
    element("answer").dataset.level = answer.level;
    say(element("answer"), answer.text);
  }
  // Those orders are about "the" boat, which in a survey is whichever the beam happens to be on.
  element("more").hidden = Boolean(view.log || view.setup?.survey);
  element("choice").hidden = !picked;
  if (!picked) return;
  const [title, suited] = ordersFor(picked, view);
  const orders = view.log ? [] : suited;
  say(element("chosen"), view.log ? `${title} (a log takes no orders)` : title);
  if (offered === (offered = JSON.stringify(orders))) return;
  const buttons = orders.map(([name, line], index) =>
    html("button", { className: index || picked.other ? "" : "main", onclick: () => (send(line), done()) }, name),
  );
  element("orders").replaceChildren(...buttons, html("button", { onclick: done }, orders.length ? "Cancel" : "Close"));
}
