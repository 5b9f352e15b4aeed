import { get, getAll, queryText } from "../api.js";
import { h, sized } from "../dom.js";
import { counted, daysBack, major, money, nounOf, words } from "../format.js";
import { live } from "../live.js";
import { PERIODS, badge, card, empty, heading, pager, table, tabs } from "../parts.js";

const GROUPS = ["key", "run", "counterparty", "day"];

/**
 * @param {ReportRow} row
 * @param {string} by
 */
function groupOf({ group, key_name }, by) {
  if (!group) return h("span", "quiet", by === "key" ? "Outside the proxy" : `No ${by}`);
  if (by === "day")
    return new Date(group).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });
  const page = by === "run" ? "calls" : "payments";
  return h(
    "a",
    { href: `#/${page}${queryText(by === "key" ? { key: group } : { search: group })}` },
    key_name ?? group,
  );
}

/** @param {Visit} visit */
export function daysOf({ params }) {
  return PERIODS.find(([days]) => days === params.get("days"))?.[0] ?? "30";
}

/**
 * Against the largest on the page in its currency.
 * @param {ReportRow} row
 * @param {ReportRow[]} rows
 */
function bar({ amount, measure }, rows) {
  if (!amount) return null;
  const sizes = rows.map((row) =>
    row.amount?.currency === amount.currency ? major(row.amount) : 0,
  );
  return h("div", `track ${measure}`, sized(h("i"), major(amount) / Math.max(...sizes)));
}

/** @param {Visit} visit */
export async function reportsPage(visit) {
  const [by, days] = [visit.params.get("by") ?? "key", daysOf(visit)];
  const query = {
    by,
    since: daysBack(Number(days)),
    cursor: visit.params.get("cursor"),
    limit: 100,
  };
  const noun = nounOf(await getAll("/accounts"));
  const draw = (/** @type {Tallies} */ report) => {
    const list = table(report.data, [
      [words(by), "lead name", (row) => groupOf(row, by)],
      ["Account", "name quiet", (row) => row.account],
      ["Direction", "", (row) => badge(row.measure)],
      ["Count", "number quiet", (row) => counted(row.count, noun(row))],
      ["", "desk share", (row) => bar(row, report.data)],
      ["Amount", "lead number", (row) => money(row.amount)],
    ]);
    const advice =
      "Payments appear here once the vendor has accepted them. Runs come from the `X-Agent-Run-Id` header";
    return [
      !report.is_current && h("p", "notice info", "The newest calls are still being added up."),
      card(
        "",
        null,
        report.data.length ? list : empty("No money has moved in this period", advice),
        pager(visit, report),
      ),
    ];
  };
  return [
    heading("Reports", "What really moved: sums over the list of payments."),
    h(
      "div",
      "spread wrap",
      tabs(
        visit,
        "by",
        by,
        GROUPS.map((name) => [name, `By ${name}`]),
      ),
      tabs(visit, "days", days, PERIODS),
    ),
    await live(visit.signal, () => get("/reports/spend", query), draw, 30),
  ];
}
