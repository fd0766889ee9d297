// Builds elements, and brings the page up to date with them. A string only ever becomes a text node.

const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit"];

function build(element, classes, parts) {
  const hasAttributes = parts[0]?.constructor === Object;
  const { class: more = [], ...attributes } = hasAttributes ? parts.shift() : {};
  const names = [classes, more].flat().filter(Boolean);
  if (names.length) element.setAttribute("class", names.join(" "));
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...parts.flat(Infinity).filter(isShown));
  return element;
}

const isShown = (part) => part !== null && part !== undefined && part !== false;

/** h("p.note", {title: "…"}, "text", [more]). Children that are null or false are left out. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, parts);
}

/** The same for SVG. */
export function s(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/**
 * Gives `old` the children of `wanted`, changing as little as it can, so that a button under a finger and a
 * field being typed in stay as they are. A new `data-key` replaces its element, which restarts an animation.
 */
export function morph(old, wanted) {
  const children = [...wanted.childNodes];
  children.forEach((child, index) => {
    const present = old.childNodes[index];
    if (!present) old.append(child);
    else if (present.nodeName !== child.nodeName || present.dataset?.key !== child.dataset?.key) {
      present.replaceWith(child);
    } else if (child.nodeType === Node.TEXT_NODE) {
      if (present.data !== child.data) present.data = child.data;
    } else {
      copyAttributes(present, child);
      morph(present, child);
    }
  });
  while (old.childNodes.length > children.length) old.lastChild.remove();
}

function copyAttributes(old, wanted) {
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = wanted[name];
}

export const closeDialogs = () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close());

let draw = null;
let isDue = false;

export function drawWith(drawing) {
  draw = drawing;
}

/** Before the next frame. */
export function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    draw();
  });
}
