// Every word reaches the page as a text node, so a name can never become markup.

export const element = (id) => document.getElementById(id);

// Text that has not changed is left alone, so a selection in it survives.
export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function html(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// The point at this distance and compass bearing, on a screen whose y runs down.
export function toward([x, y], bearingDeg, length) {
  const angle = (bearingDeg * Math.PI) / 180;
  return [x + length * Math.sin(angle), y - length * Math.cos(angle)];
}

// The largest of 1, 2, 5, 10, 20 and so on that does not exceed `most`.
export function roundStep(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * ([5, 2].find((each) => each * power <= most) ?? 1);
}

export const compass = (degrees) => `${String(Math.round(degrees) % 360).padStart(3, "0")}°`;
export const coordinates = (place) => `${place.lat_deg.toFixed(5)}, ${place.lon_deg.toFixed(5)}`;
