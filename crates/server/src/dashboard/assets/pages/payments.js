import { download, get, getAll } from "../api.js";
import { input, oneAtATime, select } from "../dialog.js";
import { h } from "../dom.js";
import { countOf, counted, money, total, words } from "../format.js";
import { live } from "../live.js";
import {
  badge,
  button,
  card,
  clamped,
  code,
  empty,
  figure,
  heading,
  pager,
  searchForm,
  table,
  time,
} from "../parts.js";
import { keyFilter } from "./key-picker.js";
import { periodChoice, periodOf } from "./period.js";

/** @type {Record<string, string>} */
const ORIGINS = { proxy: "Through the proxy", outside: "Outside the proxy", vendor: "The vendor" };
/** Each with the badge whose colour it takes. @type {Record<string, string>} */
const STATES = {
  paid: "succeeded",
  refunded: "plain",
  pending: "processing",
  authorised: "processing",
  unpaid: "plain",
  no_money: "plain",
  cancelled: "plain",
  failed: "failed",
  unknown: "unknown",
};

/** @param {PaymentRow} row */
function moved({ state, direction, amount }) {
  if (state !== "paid" && state !== "refunded") return h("span", "quiet", "–");
  return amount ? `${money(amount)} ${direction}` : "Amount not known";
}

/** @param {PaymentRow} row */
function what({ id, flow_name, operation, object, state, amount }) {
  const asked = state !== "paid" && state !== "refunded" && amount && ` for ${money(amount)}`;
  return [
    h("a", { href: `#/payments/${id}` }, flow_name ?? operation),
    h("small", "quiet", code(object), asked),
  ];
}

/** @param {PaymentRow} row */
function source({ key_name, origin }) {
  return clamped(key_name) ?? h("span", "quiet", ORIGINS[origin]);
}

/** @param {Visit} visit */
async function filters(visit) {
  const search = input({
    type: "search",
    "aria-label": "Search",
    placeholder: "A payer or an id, in any month",
    value: visit.params.get("search") ?? "",
  });
  const choice = (/** @type {string} */ name, /** @type {[string, string][]} */ options) =>
    select([["", `Any ${name}`], ...options], visit.params.get(name), words(name));
  const named = (/** @type {string[]} */ names) =>
    names.map((name) => /** @type {[string, string]} */ ([name, words(name)]));
  const choices = {
    state: choice("state", named(Object.keys(STATES))),
    direction: choice("direction", named(["in", "out"])),
    origin: choice("origin", Object.entries(ORIGINS)),
  };
  const key = await keyFilter(visit);
  const read = () => {
    const chosen = Object.entries(choices).map(([name, { value }]) => [name, value]);
    return { search: search.value.trim(), key: key.read(), ...Object.fromEntries(chosen) };
  };
  return h("div", "row", searchForm(visit, [search, key.content, Object.values(choices)], read));
}

/** @param {ReportRow[]} sums */
function figures(sums) {
  const of = (/** @type {string} */ way) => {
    const rows = sums.filter((row) => row.measure === way);
    return figure(`Money ${way}`, total(rows) || "None", `From ${counted(countOf(rows), "row")}`);
  };
  return h("div", "figures pair", of("in"), of("out"));
}

/** @param {Visit} visit */
export async function paymentsPage(visit) {
  const { cursor, search, state, direction, origin, key } = Object.fromEntries(visit.params);
  const narrowing = { search, state, direction, origin, key };
  const isWhole = !Object.values(narrowing).some(Boolean);
  const filter = { ...(search ? {} : periodOf(visit)), ...narrowing };
  /** @type {() => Promise<[List<PaymentRow> & {is_current: boolean}, ReportRow[] | null]>} */
  const load = async () => [
    await get("/payments", { ...filter, cursor }),
    isWhole ? await getAll("/reports/spend", { by: "day", ...periodOf(visit) }) : null,
  ];
  const list = await live(
    visit.signal,
    load,
    ([payments, sums]) => [
      !payments.is_current && h("p", "notice info", "The newest calls are still being listed."),
      sums && figures(sums),
      card(
        "",
        null,
        payments.data.length
          ? table(payments.data, [
              ["Time", "quiet tight", (row) => time(row.at, "UTC")],
              ["State", "lead", (row) => badge(STATES[row.state] ?? "", words(row.state))],
              ["Moved", "lead number tight", moved],
              ["Payment", "main short", what],
              ["Payer", "party", (row) => clamped(row.payer)],
              ["From", "name", source],
            ])
          : empty("No payments match", "Try another month. A search needs the whole of an id"),
        pager(visit, payments),
      ),
    ],
    10,
  );
  const save = oneAtATime(() => download("/exports/payments.csv", filter));
  return [
    heading(
      "Payments",
      "One row for each payment. Every total is a sum over this list, by days in UTC.",
      button("Export CSV", save),
    ),
    !search && periodChoice(visit),
    await filters(visit),
    list,
  ];
}
