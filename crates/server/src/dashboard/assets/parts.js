// The pieces that pages share.

import { queryText } from "./api.js";
import { h } from "./dom.js";
import { capital, when, words } from "./format.js";

/** @type {Record<string, Tone | undefined>} */
const TONES = {
  active: "good",
  forwarded: "good",
  succeeded: "good",
  sure: "good",
  answered: "info",
  unsure: "warn",
  replayed: "info",
  approval: "info",
  observe: "info",
  processing: "info",
  held: "warn",
  written_off: "warn",
  suspected: "warn",
  unseen: "warn",
  stopped: "bad",
  refused: "bad",
  failed: "bad",
  declined: "bad",
  unknown: "bad",
  reopened: "bad",
  breaker: "bad",
};

/** @type {[string, string][]} */
export const PERIODS = [
  ["7", "7 days"],
  ["30", "30 days"],
  ["90", "90 days"],
];

/**
 * @param {string} name As the API spells it.
 * @param {string} text
 */
export function badge(name, text = words(name)) {
  return h("span", `badge ${TONES[name] ?? "plain"}`, text);
}

/**
 * The server's messages mark commands and names with backquotes.
 * @param {string} text
 */
export function sentence(text) {
  const parts = (/^\w*_/.test(text) ? text : capital(text)).replace(/\.?$/, ".").split("`");
  return parts.map((part, place) => (place % 2 ? h("code", {}, part) : part));
}

/** @param {unknown} error */
export function problem(error) {
  const message = error instanceof Error ? error.message : String(error);
  return h("p", { class: "notice bad", role: "alert" }, sentence(message));
}

/**
 * @param {string} at
 * @param {string} [timeZone]
 */
export function time(at, timeZone) {
  return h("time", { datetime: at, title: at }, when(at, timeZone));
}

/**
 * Two lines of it at most, with the whole as a tip.
 * @param {string | null} text
 */
export function clamped(text) {
  return text && h("span", { class: "clamp", title: text }, text);
}

/**
 * @param {string} text
 * @param {(event: Event) => unknown} click
 * @param {string} style
 * @param {string} [about] For those who do not see the row that it is in.
 */
export function button(text, click, style = "", about) {
  const label = about && `${text} ${about}`;
  return h("button", { type: "button", class: style, "aria-label": label, click }, text);
}

/**
 * @param {string} title
 * @param {string} about
 * @param {...Child} actions
 */
export function heading(title, about, ...actions) {
  const text = h("div", {}, h("h1", {}, title), h("p", "quiet", about));
  return h("header", "heading", text, h("div", "row", actions));
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {...Child} content
 */
export function card(title, aside, ...content) {
  return h("section", "card", title && h("header", {}, h("h2", {}, title), aside), content);
}

/**
 * @param {string} title
 * @param {string} advice
 * @param {Child} [action]
 */
export function empty(title, advice, action) {
  return h("div", "empty", h("h3", {}, title), h("p", "quiet", sentence(advice)), action);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {Child} note
 * @param {string} tone
 */
export function figure(label, value, note, tone = "") {
  return h(
    "div",
    `card figure ${tone}`,
    h("h2", {}, label),
    h("strong", {}, value),
    h("p", "quiet", note),
  );
}

/**
 * @param {[name: string, value: Child][]} pairs
 * @param {string} style
 */
export function facts(pairs, style = "") {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl",
    style,
    given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/**
 * A request's description and metadata, for `facts`.
 * @param {Record<string, string>} fields
 * @returns {[string, Child][]}
 */
export function fieldFacts(fields) {
  const label = (/** @type {string} */ name) => (name === "description" ? words(name) : name);
  return Object.entries(fields).map(([name, value]) => [label(name), value]);
}

/** @param {string | null} text */
export function code(text) {
  return text && h("code", {}, text);
}

/**
 * On a phone each row becomes a block: `lead` cells make its first line, and the rest follow.
 * The titles are then hidden, so a `titled` cell repeats its own.
 * @template Row
 * @param {Row[]} rows
 * @param {[title: string, style: string, cell: (row: Row) => Child][]} columns
 */
export function table(rows, columns) {
  const titles = columns.map(([title, style]) => h("th", { scope: "col", class: style }, title));
  const cells = (/** @type {Row} */ row) =>
    columns.map(([title, style, cell]) =>
      h("td", { class: style, "data-title": title }, cell(row)),
    );
  const body = h(
    "tbody",
    {},
    rows.map((row) => h("tr", {}, cells(row))),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, titles)), body);
}

/**
 * This page's address with some parameters changed, from its first rows.
 * @param {Visit} visit
 * @param {Query} changes
 */
export function changed(visit, changes) {
  const query = { ...Object.fromEntries(visit.params), cursor: null, ...changes };
  return location.hash.split("?")[0] + queryText(query);
}

/**
 * Links that each set one parameter.
 * @param {Visit} visit
 * @param {string} name
 * @param {string} chosen
 * @param {[value: string, text: string][]} options
 */
export function tabs(visit, name, chosen, options) {
  const links = options.map(([value, text]) => {
    const href = changed(visit, { [name]: value });
    return h("a", { href, "aria-current": value === chosen && "true" }, text);
  });
  return h("nav", { class: "tabs", "aria-label": words(name) }, links);
}

/**
 * @param {Visit} visit
 * @param {List<unknown>} list
 */
export function pager(visit, { next_cursor: cursor }) {
  const first =
    visit.params.has("cursor") &&
    h("a", { class: "button", href: changed(visit, {}) }, "First page");
  const next =
    !!cursor && h("a", { class: "button", href: changed(visit, { cursor }) }, "Next page");
  return (first || next) && h("footer", "row", first, next);
}

/**
 * Puts what its controls hold into the page's address.
 * @param {Visit} visit
 * @param {Child} controls
 * @param {() => Query} read
 */
export function searchForm(visit, controls, read) {
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = changed(visit, read());
  };
  const change = (/** @type {Event} */ event) =>
    event.target instanceof HTMLSelectElement && submit(event);
  const attributes = { class: "search", role: "search", submit, change };
  return h("form", attributes, controls, h("button", {}, "Search"));
}
