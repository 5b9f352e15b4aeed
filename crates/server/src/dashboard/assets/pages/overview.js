import { get, getAll } from "../api.js";
import { chart } from "../chart.js";
import { fill, h, sized } from "../dom.js";
import {
  DAY,
  MINUTE,
  amount,
  capSize,
  capTerms,
  capital,
  countOf,
  counted,
  daysBack,
  nounOf,
  sums,
  total,
  when,
} from "../format.js";
import { live } from "../live.js";
import { PERIODS, badge, button, card, empty, figure, heading, tabs } from "../parts.js";
import { KINDS } from "./review-actions.js";
import { resume, stop, stopsIn } from "./stops.js";

const MOST_CAPS = 8;
const WAIT_FOR_CAPS = 400;

/** @param {string} range A number of days, or `hour`. */
function periodOf(range) {
  if (range !== "hour") {
    const steps = Number(range);
    return { by: "day", since: daysBack(steps), step: DAY, steps, name: `${steps} days` };
  }
  const since = new Date((Math.floor(Date.now() / MINUTE) - 59) * MINUTE).toISOString();
  return { by: "minute", since, step: MINUTE, steps: 60, name: "hour" };
}

/** @param {boolean} isStopped */
function stopSwitch(isStopped) {
  const [all, name] = [{ all: true }, "all traffic"];
  const effect = "Every call of every key is refused until you resume.";
  return isStopped
    ? button("Resume all traffic", () => resume(all, name), "primary")
    : button("Stop all traffic", () => stop(all, name, effect), "danger");
}

/** @param {Spend} row */
function sizeOf({ cap }) {
  return Number(cap?.amount ?? cap?.count ?? Infinity);
}

/** @param {Spend} row */
function usedShare(row) {
  return sizeOf(row) ? Number(row.spent) / sizeOf(row) : 1;
}

/** @param {Spend} row */
export function meter(row) {
  const { cap, currency, forecast, resets_at } = row;
  const [used, projected] = [usedShare(row), Number(forecast) / sizeOf(row)];
  const tone = used >= 1 ? "bad" : used >= 0.8 || projected > 1 ? "warn" : "good";
  const pace =
    forecast &&
    `Forecast ${amount(forecast, currency, { minimumFractionDigits: 0, maximumFractionDigits: Number(forecast) < 100 && currency ? 2 : 0 })}`;
  const notes = [
    cap && `${Math.floor(used * 100)}% used`,
    pace && pace + (projected > 1 ? ", over the cap" : ""),
  ];
  const limit = cap ? ` of ${capSize(cap)} ${capTerms(cap)}` : " this month, with no cap";
  return h(
    "li",
    `meter ${tone}`,
    h(
      "div",
      "spread",
      h("strong", {}, row.key_name ?? `All of ${row.account}`),
      h("span", {}, h("strong", {}, amount(row.spent, currency)), h("span", "quiet", limit)),
    ),
    cap && h("div", "track", sized(h("i", "forecast"), projected), sized(h("i"), used)),
    h(
      "div",
      "spread quiet",
      h("small", {}, notes.filter(Boolean).join(" · ")),
      cap && resets_at && h("small", {}, `Resets ${when(resets_at)}`),
    ),
  );
}

/** @param {Spend[]} spend */
function caps(spend) {
  const fullest = spend
    .toSorted((one, other) => usedShare(other) - usedShare(one))
    .slice(0, MOST_CAPS);
  const note =
    spend.length > MOST_CAPS
      ? `The fullest ${MOST_CAPS} of ${spend.length.toLocaleString()}`
      : "With what is reserved";
  const create = h("a", { class: "button", href: "#/keys" }, "Go to keys");
  return card(
    "Spend against caps",
    h("small", "quiet", note),
    spend.length
      ? h("ul", "list", fullest.map(meter))
      : empty(
          "No caps yet",
          "A cap bounds what a key can move, whatever its application does",
          create,
        ),
  );
}

/**
 * @param {Overview} overview
 * @param {number | null} full How many caps are nearly used, once that is known.
 */
function attention(overview, full) {
  const item = (
    /** @type {string} */ href,
    /** @type {Child} */ mark,
    /** @type {string} */ text,
  ) => h("li", {}, h("a", { class: "spread", href }, h("span", {}, text), mark));
  const reviews = Object.entries(KINDS).map(([kind, { about }]) => {
    const count = overview.open_reviews[/** @type {ReviewKind} */ (kind)];
    return !!count && item(`#/review?kind=${kind}`, badge(kind, count.toLocaleString()), about);
  });
  const items = [
    ...stopsIn(overview).map(({ name, href }) => item(href, badge("stopped"), capital(name))),
    ...reviews,
    full === null && item("#/keys", null, "The caps are still being counted"),
    !!full && item("#/keys", badge("held", String(full)), "Caps that are 80% used or more"),
  ];
  return card(
    "Needs attention",
    null,
    items.some(Boolean)
      ? h("ul", "list links", items)
      : empty(
          "Nothing needs you",
          "Stops, holds, unknown outcomes and caps that are nearly used appear here",
        ),
  );
}

/**
 * @param {ReportRow[]} moved
 * @param {ReportRow[]} duplicates
 * @param {string} currency
 * @param {Account[]} accounts
 */
function figures(moved, duplicates, currency, accounts) {
  const of = (/** @type {string[]} */ ...measures) =>
    [...moved, ...duplicates].filter((row) => measures.includes(row.measure));
  const stopped = of("replayed", "held");
  const split = `${countOf(of("replayed")).toLocaleString()} replayed, ${countOf(of("held")).toLocaleString()} held`;
  /** @type {(label: string, rows: ReportRow[], tone?: string) => Child} */
  const sum = (label, rows, tone) => figure(label, ...headline(rows, currency, accounts), tone);
  return h(
    "div",
    "figures",
    sum("Money in", of("in")),
    sum("Money out", of("out")),
    figure("Duplicates stopped", countOf(stopped).toLocaleString(), split, "accent"),
    sum("Their value", stopped, "accent"),
  );
}

/**
 * One currency's sum, and a note with the count of just that. All else is named after it.
 * @param {ReportRow[]} rows
 * @param {string} currency
 * @param {Account[]} accounts
 * @returns {[string, string]}
 */
function headline(rows, currency, accounts) {
  const counts = (/** @type {ReportRow[]} */ some) =>
    [...Map.groupBy(some, nounOf(accounts))].map(([noun, own]) => counted(countOf(own), noun));
  const own = rows.filter((row) => row.amount?.currency === currency);
  const others = Map.groupBy(
    rows.filter((row) => row.amount?.currency !== currency),
    (row) => row.amount?.currency,
  );
  const more = [...others.values()].map(
    (some) =>
      `${counts(some).join(" and ")} ${total(some) ? `worth ${total(some)}` : "with no price"}`,
  );
  const note = [counts(own).join(" and ") || "Nothing", more.join("; ")].filter(Boolean);
  return [total(own) || amount(0, currency), note.join(". Also ")];
}

/**
 * A history that began today says more by the minute than by the day.
 * @param {Visit} visit
 */
async function rangeOf({ params }) {
  const asked = params.get("range") ?? "";
  if (asked === "hour" || PERIODS.some(([days]) => days === asked)) return asked;
  const earlier = await get("/reports/spend", { by: "day", until: daysBack(1), limit: 1 });
  const recent = await get("/reports/spend", {
    by: "minute",
    since: periodOf("hour").since,
    limit: 1,
  });
  return recent.data.length && !earlier.data.length ? "hour" : "30";
}

/** @param {Visit} visit */
export async function overviewPage(visit) {
  const range = await rangeOf(visit);
  /** @type {Spend[] | null} */
  let latestSpend = null;
  const keep = (/** @type {Spend[]} */ rows) => (latestSpend = rows);
  const capsCard = h("div", "stack");
  const counting = live(visit.signal, () => getAll("/spend").then(keep), caps, 5);
  // With thousands of keys this takes seconds, and the stop switch must not wait for it.
  await Promise.race([
    counting.then((drawn) => fill(capsCard, drawn)),
    new Promise((resolve) => setTimeout(resolve, WAIT_FOR_CAPS)),
  ]);
  const load = async () => {
    const period = periodOf(range);
    const query = { by: period.by, since: period.since };
    /** @type {Tallies} */
    const { is_current } = await get("/reports/spend", { ...query, limit: 1 });
    /** @type {[Overview, number | null, ReportRow[], ReportRow[], Account[]]} */
    const all = await Promise.all([
      get("/overview"),
      latestSpend?.filter((row) => usedShare(row) >= 0.8).length ?? null,
      getAll("/reports/spend", query),
      getAll("/reports/duplicates", query),
      getAll("/accounts"),
    ]);
    return { period, all, is_current };
  };
  const top = await live(
    visit.signal,
    load,
    ({ period, is_current, all: [overview, full, moved, duplicates, accounts] }) => {
      const currencies = sums(moved).map((sum) => sum.currency);
      const currency =
        currencies.find((code) => code === visit.params.get("currency")) ?? currencies[0] ?? "usd";
      const choice =
        currencies.length > 1 &&
        tabs(
          visit,
          "currency",
          currency,
          currencies.map((code) => [code, code.toUpperCase()]),
        );
      const advice =
        "Give an application a key and point it at the proxy. Its payments appear here";
      return [
        heading(
          "Overview",
          `What moved in the last ${period.name}, and what did not move twice.`,
          tabs(visit, "range", range, [["hour", "1 hour"], ...PERIODS]),
          visit.canAct && stopSwitch(overview.everything_is_stopped),
        ),
        !is_current && h("p", "notice info", "The newest calls are still being added up."),
        figures(moved, duplicates, currency, accounts),
        h(
          "div",
          "columns",
          card(
            "Spend over time",
            choice,
            currencies.length
              ? chart(moved, currency, period)
              : empty("No money has moved in this period", advice),
          ),
          attention(overview, full),
        ),
      ];
    },
    5,
  );
  return [top, capsCard];
}
