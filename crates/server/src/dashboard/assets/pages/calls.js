import { download, get } from "../api.js";
import { input, oneAtATime } from "../dialog.js";
import { h } from "../dom.js";
import { money, words } from "../format.js";
import { live } from "../live.js";
import {
  badge,
  button,
  card,
  clamped,
  empty,
  heading,
  pager,
  searchForm,
  sentence,
  table,
  tabs,
  time,
} from "../parts.js";
import { keyFilter } from "./key-picker.js";

const VERDICTS = ["forwarded", "replayed", "held", "refused"];

/** @param {Call} call */
export function verdictOf({ verdict, would_be, status, paid_later }) {
  const hasError = verdict === "forwarded" && status !== null && status >= 400;
  return h(
    "span",
    "badges",
    badge(verdict),
    would_be && badge(would_be, `Would be ${would_be}`),
    // After a server error the money may still have moved.
    hasError && badge(status < 500 ? "failed" : "held", `Error ${status}`),
    paid_later && badge("succeeded", "Paid"),
  );
}

/** @param {Call} call */
function what(call) {
  const name = call.operation ?? `${call.method} ${call.path}`;
  const isOrdinary = call.verdict === "forwarded" && !call.likeness;
  return [
    call.payment ? h("a", { href: `#/payments/${call.payment}` }, name) : h("span", {}, name),
    h(
      "small",
      "quiet",
      isOrdinary ? call.object && h("code", {}, call.object) : sentence(call.reason),
    ),
  ];
}

/** @param {Call[]} calls */
export function callsTable(calls) {
  return table(calls, [
    ["Time", "quiet tight", (call) => time(call.at)],
    ["Verdict", "lead", verdictOf],
    ["Amount", "lead number", (call) => call.amount && money(call.amount)],
    ["Call", "main", what],
    ["Counterparty", "party", (call) => clamped(call.counterparty)],
    ["Key", "name", (call) => clamped(call.key_name)],
  ]);
}

/** @param {Visit} visit */
async function filters(visit) {
  const search = input({
    type: "search",
    "aria-label": "Search",
    placeholder: "Customer, idempotency key or any id",
    value: visit.params.get("search") ?? "",
  });
  const key = await keyFilter(visit);
  const read = () => ({ search: search.value.trim(), key: key.read() });
  const verdicts = VERDICTS.map((name) => /** @type {[string, string]} */ ([name, words(name)]));
  return h(
    "div",
    "row",
    searchForm(visit, [search, key.content], read),
    tabs(visit, "verdict", visit.params.get("verdict") ?? "", [["", "All"], ...verdicts]),
  );
}

/** @param {Visit} visit */
export async function callsPage(visit) {
  const { cursor, ...filter } = Object.fromEntries(visit.params);
  const nothing = () =>
    Object.keys(filter).length
      ? empty(
          "No calls match",
          "A search needs the whole of an id, such as `cus_Q3x9` or `pi_3Nk2`",
          h("a", { class: "button", href: "#/calls" }, "Clear the filters"),
        )
      : empty(
          "No calls yet",
          "Each call that reaches the proxy appears here, with its verdict and the reason",
        );
  const draw = (/** @type {List<Call>} */ calls) =>
    card("", null, calls.data.length ? callsTable(calls.data) : nothing(), pager(visit, calls));
  const [controls, list] = await Promise.all([
    filters(visit),
    live(visit.signal, () => get("/calls", { ...filter, cursor }), draw),
  ]);
  const exporter = (/** @type {string} */ ending, /** @type {string} */ text) =>
    button(
      text,
      oneAtATime(() => download(`/exports/calls.${ending}`, filter)),
    );
  return [
    heading(
      "Calls",
      "Every call and its verdict, as they arrive.",
      exporter("csv", "Export CSV"),
      exporter("jsonl", "Export JSON Lines"),
    ),
    controls,
    list,
  ];
}
