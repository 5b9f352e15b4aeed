import { get, getAll, send } from "../api.js";
import { chart } from "../chart.js";
import { ask, attempt } from "../dialog.js";
import { h, sized } from "../dom.js";
import {
  DAY,
  MINUTE,
  amount,
  capSize,
  capTerms,
  countOf,
  counted,
  daysBack,
  sums,
  total,
  when,
} from "../format.js";
import { PERIODS, badge, button, card, empty, figure, heading, live, tabs } from "../parts.js";
import { KINDS } from "./review-actions.js";

const MOST_CAPS = 8;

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
  const resume = () =>
    send("POST", "/resume", { all: true }).then(() => "Traffic is flowing again.");
  if (isStopped) return button("Resume all traffic", () => attempt(resume), "primary");
  const content = h(
    "p",
    {},
    "Every call of every key is refused until you resume. Calls that are already with a vendor finish.",
  );
  const question = {
    title: "Stop all traffic?",
    content,
    verb: "Stop everything",
    style: "danger solid",
  };
  const stop = () => send("POST", "/stop", { all: true }).then(() => "All traffic is stopped.");
  return button("Stop all traffic", () => ask(question, stop), "danger");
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
function meter(row) {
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
      ? `The fullest ${MOST_CAPS} of ${spend.length}`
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
 * @param {Spend[]} spend
 */
function attention({ open_reviews }, spend) {
  const item = (
    /** @type {string} */ href,
    /** @type {Child} */ mark,
    /** @type {string} */ text,
  ) => h("li", {}, h("a", { class: "spread", href }, h("span", {}, text), mark));
  const reviews = Object.entries(KINDS).map(([kind, { about }]) => {
    const count = open_reviews[/** @type {ReviewKind} */ (kind)];
    return !!count && item(`#/review?kind=${kind}`, badge(kind, count.toLocaleString()), about);
  });
  const full = spend.filter((row) => usedShare(row) >= 0.8).length;
  const items = [
    ...reviews,
    full > 0 && item("#/keys", badge("held", String(full)), "Caps that are 80% used or more"),
  ];
  return card(
    "Needs attention",
    null,
    items.some(Boolean)
      ? h("ul", "list links", items)
      : empty(
          "Nothing needs you",
          "Holds, unknown outcomes and caps that are nearly used appear here",
        ),
  );
}

/**
 * @param {ReportRow[]} moved
 * @param {ReportRow[]} duplicates
 * @param {string} currency
 */
function figures(moved, duplicates, currency) {
  const of = (/** @type {string[]} */ ...measures) =>
    [...moved, ...duplicates].filter((row) => measures.includes(row.measure));
  const sum = (/** @type {ReportRow[]} */ rows) =>
    total(rows.filter((row) => row.amount?.currency === currency)) || amount(0, currency);
  const note = (/** @type {ReportRow[]} */ rows, /** @type {string} */ text) => {
    const others = total(rows.filter((row) => row.amount?.currency !== currency));
    return others ? `${text}, with ${others}` : text;
  };
  const stopped = of("replayed", "held");
  const split = `${countOf(of("replayed")).toLocaleString()} replayed, ${countOf(of("held")).toLocaleString()} held`;
  return h(
    "div",
    "figures",
    figure("Money in", sum(of("in")), note(of("in"), counted(countOf(of("in")), "payment"))),
    figure("Money out", sum(of("out")), note(of("out"), counted(countOf(of("out")), "payment"))),
    figure("Duplicates stopped", countOf(stopped).toLocaleString(), split, "accent"),
    figure("Their value", sum(stopped), note(stopped, "Not sent a second time"), "accent"),
  );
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
  const load = async () => {
    const period = periodOf(range);
    const query = { by: period.by, since: period.since };
    /** @type {Tallies} */
    const { is_current } = await get("/reports/spend", { ...query, limit: 1 });
    /** @type {[Overview, Spend[], ReportRow[], ReportRow[]]} */
    const all = await Promise.all([
      get("/overview"),
      getAll("/spend"),
      getAll("/reports/spend", query),
      getAll("/reports/duplicates", query),
    ]);
    return { period, all, is_current };
  };
  return live(
    visit.signal,
    load,
    ({ period, is_current, all: [overview, spend, moved, duplicates] }) => {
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
        figures(moved, duplicates, currency),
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
          attention(overview, spend),
        ),
        caps(spend),
      ];
    },
    5,
  );
}
