// The only way that this page makes elements. Strings always become text nodes.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | false | undefined>} Attributes */

// Controls, and the marks that reorder or hide text, would misrepresent what a model wrote.
const unseen = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\u2060\ufeff\u{e0000}-\u{e007f}]/gu;

/**
 * Spells out the characters of text that cannot be seen.
 * @param {string} text
 */
function visible(text) {
  return text.replace(unseen, (c) => `‹U+${(c.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}›`);
}

/**
 * @param {Child[]} children
 * @returns {Node[]}
 */
function nodes(children) {
  return children.flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? document.createTextNode(visible(child)) : child;
  });
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/**
 * Makes an HTML element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * Makes an SVG element.
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Returns text in which no line can break inside a port, or between it and a short host.
 * @param {string} text
 */
export function keepPorts(text) {
  return text.split(/(\S{0,20}:\d{2,5}(?:#\d+)?)/).map((piece, i) => (i % 2 ? el("span", { class: "whole" }, piece) : piece));
}

/**
 * Makes a table with a row of column headings.
 * @param {Attributes} attributes
 * @param {string[]} headings
 * @param {Element[]} rows
 */
export function table(attributes, headings, rows) {
  const head = el("tr", {}, ...headings.map((heading) => el("th", { scope: "col" }, heading)));
  return el("table", attributes, el("thead", {}, head), el("tbody", {}, ...rows));
}

/**
 * Returns an element of index.html.
 * @param {string} id
 */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`index.html has no #${id}`);
  return element;
}

/**
 * Makes the content of #id equal to children. Nodes are kept where they can be,
 * by their data-key or else their place, so that a refresh takes away no focus,
 * selection or scroll position. Kept nodes do not get the new ones' listeners.
 * @param {string} id
 * @param {Child[]} children
 */
export function update(id, ...children) {
  const parent = byId(id);
  const focused = document.activeElement;
  const hadFocus = parent.contains(focused);
  patchChildren(parent, nodes(children));
  if (hadFocus && focused instanceof HTMLElement && document.activeElement !== focused) {
    (focused.isConnected ? focused : parent).focus({ preventScroll: true });
  }
}

/** @param {Node} node */
function identity(node) {
  return `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
}

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  const spare = Map.groupBy([...parent.childNodes], identity);
  const next = wanted.map((node) => {
    const old = spare.get(identity(node))?.shift();
    if (old && !old.isEqualNode(node)) patch(old, node);
    return old ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  next.forEach((node, i) => {
    const present = parent.childNodes[i] ?? null;
    if (present !== node) parent.insertBefore(node, present);
  });
}

/**
 * @param {Node} old
 * @param {Node} wanted
 */
function patch(old, wanted) {
  if (!(old instanceof Element && wanted instanceof Element)) {
    old.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) old.setAttribute(name, value);
  patchChildren(old, [...wanted.childNodes]);
}
