// The caps of a key or an account, as rows of a form.

import { input, select, valueOf } from "../dialog.js";
import { h } from "../dom.js";
import { button } from "../parts.js";
import { PERIODS, readCap } from "../spelling.js";

/**
 * @param {string[]} names
 * @returns {[string, string][]}
 */
export function periodOptions(names) {
  return names.map((name) => [name, name === "lifetime" ? "in all" : `per ${name}`]);
}

/** @param {Cap} cap */
function capRow(cap) {
  const isCount = cap.count !== undefined;
  const size = input({
    "aria-label": isCount ? "Cap count" : "Cap amount",
    placeholder: isCount ? "100/day" : "5000.00",
  });
  const currency = input({ "aria-label": "Currency", hidden: isCount });
  const per = select(periodOptions(PERIODS), null, "Cap period");
  /** @type {[string, string][][]} */
  const [directions, countings] = [
    [
      ["", "In and out"],
      ["in", "Money in"],
      ["out", "Money out"],
    ],
    [
      ["", "Count all that may be paid"],
      ["paid", "Count as it is paid"],
    ],
  ];
  const direction = select(directions, null, "Cap direction");
  const counts = select(countings, null, "What it counts");
  const zone = input({ "aria-label": "Time zone", placeholder: "Time zone: UTC" });
  const each = h("input", { type: "checkbox" });

  function show(/** @type {Cap} */ own) {
    size.value = String(own.amount ?? own.count ?? "");
    currency.value = own.currency?.toUpperCase() ?? "";
    [per.value, direction.value, counts.value] = [own.per, own.direction ?? "", own.counts ?? ""];
    [zone.value, each.checked] = [own.time_zone ?? "", !!own.per_counterparty];
  }
  /** @returns {Cap} */
  const terms = () => ({
    ...(isCount ? { count: 0 } : { currency: currency.value }),
    per: per.value,
    direction: direction.value || undefined,
    counts: counts.value ? "paid" : undefined,
    time_zone: zone.value.trim() || undefined,
    per_counterparty: each.checked || undefined,
  });
  // `110usd/month/in` in the first box fills the others, so that they show what will be saved.
  size.addEventListener("change", () => {
    try {
      show(readCap(size.value, terms()));
    } catch {
      // It is shown at the box when the form is sent.
    }
  });
  /** @param {number} place */
  function read(place) {
    size.dataset.field = `caps[${place}]`;
    currency.dataset.field = `caps[${place}].currency`;
    return valueOf(size, (text) => readCap(text, terms()));
  }
  show(cap);
  /** @type {HTMLElement} */
  const element = h(
    "div",
    "entry",
    h("div", "controls", size, currency, per, direction),
    h("div", "controls", counts, zone),
    h(
      "div",
      "spread",
      h("label", "row", each, "For each counterparty"),
      button("Remove", () => element.remove(), "small", "this cap"),
    ),
  );
  return { element, size, read };
}

/** @param {Cap[]} caps */
export function capsSection(caps) {
  const rows = caps.map(capRow);
  const list = h(
    "div",
    "entries caps",
    rows.map((row) => row.element),
  );
  const add = (/** @type {Cap} */ cap) => () => {
    const row = capRow(cap);
    rows.push(row);
    list.appendChild(row.element).querySelector("input")?.focus();
  };
  const content = h(
    "fieldset",
    "stack close",
    h("legend", {}, "Caps"),
    list,
    h(
      "div",
      "row",
      button("Add a money cap", add({ currency: "usd", per: "month" }), "small"),
      button("Add a count cap", add({ count: 100, per: "day" }), "small"),
    ),
  );
  const kept = () => rows.filter((row) => list.contains(row.element));
  return {
    content,
    dropBlank: () => rows.filter((row) => !row.size.value).forEach((row) => row.element.remove()),
    read: () => ({ caps: kept().map((row, place) => row.read(place)) }),
  };
}
