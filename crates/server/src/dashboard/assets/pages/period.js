// A calendar month or a range of days, in UTC, as the pages about the books take one.

import { input, select } from "../dialog.js";
import { h } from "../dom.js";
import { DAY } from "../format.js";
import { changed } from "../parts.js";

const MONTHS_OFFERED = 13;

/** @param {number} back */
function monthBefore(back) {
  const now = new Date();
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back))
    .toISOString()
    .slice(0, 7);
}

/**
 * As the API takes it. In the address, `to` is the last day that counts.
 * @param {Visit} visit
 * @returns {{month?: string, since?: string, until?: string}}
 */
export function periodOf({ params }) {
  const [from, to] = [Date.parse(params.get("from") ?? ""), Date.parse(params.get("to") ?? "")];
  if (Number.isNaN(from) || Number.isNaN(to)) {
    return { month: params.get("month") ?? monthBefore(0) };
  }
  return { since: new Date(from).toISOString(), until: new Date(to + DAY).toISOString() };
}

/** @param {Visit} visit */
export function periodChoice(visit) {
  const { month } = periodOf(visit);
  const months = Array.from({ length: MONTHS_OFFERED }, (_, back) => monthBefore(back));
  const named = (/** @type {string} */ own) =>
    new Date(own).toLocaleDateString([], { month: "long", year: "numeric", timeZone: "UTC" });
  const options = [...new Set([...months, month ?? ""])].map(
    (own) => /** @type {[string, string]} */ ([own, own ? named(own) : "Chosen days"]),
  );
  const choice = select(options, month ?? "", "Month");
  choice.addEventListener("change", () => {
    location.hash = changed(visit, { month: choice.value, from: null, to: null });
  });
  const day = (/** @type {string} */ name, /** @type {string} */ label) =>
    input({
      type: "date",
      required: true,
      "aria-label": label,
      value: visit.params.get(name) ?? "",
    });
  const [from, to] = [day("from", "First day"), day("to", "Last day")];
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = changed(visit, { month: null, from: from.value, to: to.value });
  };
  const days = [h("span", "quiet", "or"), from, to, h("button", {}, "Show days")];
  return h("form", { class: "row period", submit }, choice, days);
}
