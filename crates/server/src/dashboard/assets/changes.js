// Old and new values, for the record and for an edit that came too late.

import { h } from "./dom.js";
import { capInWords, when } from "./format.js";

/**
 * @param {any} value As the API gives it.
 * @returns {string}
 */
export function inWords(value) {
  if (Array.isArray(value)) return value.map(inWords).join("; ") || "an empty list";
  if (value === null) return "none";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (/^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value)) return when(value);
  if (typeof value !== "object") return String(value);
  const isCap = /^[a-z]+$/.test(value.per ?? "") && (value.amount ?? value.count) !== undefined;
  if (isCap) return capInWords(value);
  const given = Object.entries(value).filter(([, part]) => part !== null);
  return given.map(([name, part]) => `${name}: ${inWords(part)}`).join(", ");
}

/**
 * @param {Difference[]} changes
 * @param {boolean} isNew What was just made has no old values.
 */
export function changesList(changes, isNew = false) {
  const line = (/** @type {Difference} */ { field, from, to }) => {
    // A scope with no list allows anyone, and one with an empty list nobody.
    const side = (/** @type {unknown} */ value) =>
      value === null && /(^|\.)scope\./.test(field) ? "anyone" : inWords(value);
    const sides = [!isNew && [h("del", {}, side(from)), " → "], h("ins", {}, side(to))];
    return h("li", {}, h("span", "quiet", `${field}: `), sides);
  };
  return h("ul", "changes", changes.map(line));
}
