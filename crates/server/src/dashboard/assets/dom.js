// Builds the page from nodes. Text is only ever text, and the CSP forbids parsing any as markup.

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | boolean | null | undefined | EventListener>} attributes
 *   Or just its classes. A function listens for the event of that name.
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const given = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(given)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...flatten(children));
  return element;
}

/** @param {Element} element */
function likeness(element) {
  const label = element.getAttribute("aria-label") ?? element.textContent;
  return `${element.tagName} ${element.getAttribute("href")} ${label}`;
}

const CONTROLS = "a, button, input, select, summary";

/**
 * What tells a row of a table or a list from the others.
 * @param {Element | null | undefined} row
 */
export function rowName(row) {
  const first = row?.querySelector(CONTROLS);
  return first && likeness(first);
}

/**
 * Notes where the keyboard is. What it returns puts it back there, once `parent` is drawn anew.
 * @param {Element} parent
 */
export function keepPlace(parent) {
  const focused = document.activeElement;
  if (!focused || focused === document.body || !parent.contains(focused)) return () => {};
  const places = [likeness(focused), rowName(focused.closest("tr, li"))];
  return () => {
    if (focused.isConnected && document.activeElement !== document.body) return;
    const all = [...parent.querySelectorAll(CONTROLS)];
    const [same, ofRow] = places.map((place) => all.find((own) => likeness(own) === place));
    // Never another button, which a second Enter would press.
    const near = ofRow?.matches("a") ? ofRow : parent.closest("[tabindex]");
    const next = focused.isConnected ? focused : (same ?? near ?? document.querySelector("main"));
    if (next instanceof HTMLElement) next.focus({ preventScroll: true });
  };
}

/**
 * Replaces an element's children, and keeps the keyboard's place among them.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  const restore = keepPlace(parent);
  parent.replaceChildren(...flatten(children));
  restore();
}

/**
 * @param {HTMLElement} element
 * @param {number} share Of its track, from 0 to 1.
 */
export function sized(element, share) {
  element.style.setProperty("--share", `${Math.min(share || 0, 1) * 100}%`);
  return element;
}

/** @param {string} path In a box of 24 by 24. */
export function icon(path) {
  const namespace = "http://www.w3.org/2000/svg";
  const picture = document.createElementNS(namespace, "svg");
  picture.setAttribute("viewBox", "0 0 24 24");
  picture.setAttribute("aria-hidden", "true");
  picture.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", path);
  return picture;
}
