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

/**
 * Replaces an element's children, and keeps the keyboard's place among them.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  const place = focused && parent.contains(focused) && likeness(focused);
  parent.replaceChildren(...flatten(children));
  const candidates = place ? parent.querySelectorAll("a, button, input, select") : [];
  const same = [...candidates].find((element) => likeness(element) === place);
  if (same instanceof HTMLElement) same.focus({ preventScroll: true });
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
