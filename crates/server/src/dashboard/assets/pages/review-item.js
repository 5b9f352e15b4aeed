// One review item: its two requests side by side, and what can be done.

import { queryText } from "../api.js";
import { h } from "../dom.js";
import { length, money } from "../format.js";
import { badge, code, sentence, time } from "../parts.js";
import { actionButtons, choices, kindOf, releaseNote } from "./review-actions.js";

/**
 * @param {Side} side
 * @param {string} title
 */
function titled({ payment }, title) {
  return payment ? h("a", { href: `#/payments/${payment}` }, title) : `${title}, not sent`;
}

/** @param {Review} item */
function comparison({ request, earlier, is_message }) {
  if (!request) return null;
  const sides = earlier ? [request, earlier] : [request];
  const gap = earlier && Date.parse(request.at) - Date.parse(earlier.at);
  // The item's heading names its key.
  const hasOneKey = sides.every((side) => side.key_name && side.key_name === request.key_name);
  const names = new Set(sides.flatMap((side) => Object.keys(side.fields)));
  /** @type {[label: string, text: (side: Side) => string | null | undefined][]} */
  const parts = [
    [is_message ? "To" : "Who", (side) => side.counterparty],
    ["Amount", (side) => side.amount && money(side.amount)],
    ["Key", (side) => (hasOneKey ? null : (side.key_name ?? "None: made outside Onceward"))],
    ["Run", (side) => side.run_id],
    ["Operation", (side) => side.operation],
  ];
  /** @type {(label: string, cells: Child[], differs?: boolean) => Child} */
  const row = (label, cells, differs) =>
    h(
      "div",
      { role: "row", class: differs ? "differs" : "" },
      h("span", { role: "rowheader" }, label),
      cells.map((cell) => h("span", { role: "cell" }, cell || "–")),
    );
  /** @type {(label: string, texts: (string | null | undefined)[]) => Child} */
  const compared = (label, texts) =>
    texts.some(Boolean) && row(label, texts, new Set(texts.map((text) => text ?? "")).size > 1);
  // The description and metadata of a request that was not sent are not stored.
  const fields = [...names].map((name) => {
    const texts = sides.map((side) => side.fields[name]);
    const unknown = h("span", "quiet", "Not stored");
    return request.payment ? compared(name, texts) : row(name, [unknown, texts[1]]);
  });
  const titles = [titled(request, "This request"), earlier && titled(earlier, "The earlier one")];
  const later = !!gap && gap > 0 && h("span", "quiet", `, ${length(gap)} later`);
  const rows = parts.map(([label, text]) => compared(label, sides.map(text)));
  return h(
    "div",
    { class: "compare", role: "table", "aria-label": "The requests" },
    h(
      "div",
      { role: "row" },
      h("span", { role: "cell" }),
      titles.map((title) => title && h("span", { role: "columnheader" }, title)),
    ),
    rows.slice(0, 2),
    row("When", [[time(request.at), later], ...(earlier ? [time(earlier.at)] : [])]),
    rows.slice(2),
    sides.some((side) => side.object) &&
      row(
        "Vendor's id",
        sides.map((side) => code(side.object)),
      ),
    fields,
  );
}

/**
 * Links that narrow the list to the item's like.
 * @param {{key: string, key_name: string | null, flow?: string | null, flow_name: string | null}} item
 * @param {string | null | undefined} run
 */
export function origins({ key, key_name, flow, flow_name }, run) {
  /** @type {(label: string, query: Query, text: string | null | undefined) => Child} */
  const link = (label, query, text) =>
    text &&
    h(
      "span",
      {},
      label,
      queryText(query) ? h("a", { href: `#/review${queryText(query)}` }, text) : text,
    );
  return [
    link("Key ", { key }, key_name),
    link("Flow ", { flow }, flow_name),
    link("Run ", { run }, run),
  ];
}

/**
 * @param {Review} item
 * @param {OnDone | null} report Absent for those who cannot act.
 */
export function itemContent(item, report) {
  const { cursor, amount, request, count, differences, evidence, resolution } = item;
  const headline = [amount && money(amount), request?.counterparty].filter(Boolean).join(" · ");
  const resolved = h(
    "div",
    "spread outcome",
    h("span", {}, badge("succeeded", "Resolved"), " ", sentence(resolution ?? "")),
    report && actionButtons([item], report),
  );
  const differs = differences.map((text) => h("li", {}, sentence(text)));
  return [
    h(
      "div",
      "row",
      h("strong", "sum", headline || item.key_name),
      badge(item.kind, kindOf(item)),
      count > 1 && badge("plain", `${count} times`),
    ),
    h(
      "small",
      "quiet notes",
      h("span", {}, `Item ${cursor}`),
      origins(item, request?.run_id),
      !request && [time(item.at), h("a", { href: `#/keys/${item.key}` }, "See the key")],
    ),
    h(
      "div",
      "case",
      comparison(item),
      h(
        "div",
        "stack close",
        h("p", {}, sentence(item.reason)),
        differs.length > 0 &&
          h("div", {}, h("strong", {}, "What differs"), h("ul", "quiet", differs)),
        evidence && !item.reason.includes(evidence) && h("p", "quiet", sentence(evidence)),
      ),
    ),
    releaseNote(item),
    resolution ? resolved : report && choices(item, report),
  ];
}
