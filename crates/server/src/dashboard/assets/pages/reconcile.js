import { get, getAll } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, money, when, words } from "../format.js";
import { badge, button, card, code, empty, heading, problem, sentence, table } from "../parts.js";
import { periodChoice, periodOf } from "./period.js";

const MOST_SHOWN = 500;

/** @type {Record<string, string>} */
const CAUSES = {
  other_period: "Explained: one side has it in another period",
  amount_differs: "The amounts differ",
  not_at_vendor: "Stripe has no such payment",
  not_listed: "It is not in the list",
  listed_twice: "It is listed twice",
  outcome_unknown: "Its outcome is unknown",
};

/** @param {Sum} own */
function sum({ amount, count }) {
  return [money(amount), h("small", "quiet", ` (${count.toLocaleString()})`)];
}

/**
 * @param {string} name
 * @param {Money | null} amount
 * @param {string | null} at
 */
function side(name, amount, at) {
  return at ? `${money(amount)} ${name}, ${when(at, "UTC")}` : h("span", "quiet", `Not ${name}`);
}

/** @param {Mismatch[]} all */
function differences(all) {
  const name = (/** @type {Mismatch} */ { payment, object }) =>
    payment ? h("a", { href: `#/payments/${payment}` }, code(object ?? payment)) : code(object);
  const rest = `The first ${MOST_SHOWN} of ${all.length.toLocaleString()}. \`onceward reconcile\` prints them all`;
  return card(
    "Differences",
    all.length > MOST_SHOWN && h("small", "quiet", sentence(rest)),
    table(all.slice(0, MOST_SHOWN), [
      ["Payment", "lead", name],
      ["Cause", "", (own) => badge(own.is_explained ? "plain" : "failed", CAUSES[own.cause])],
      ["At Stripe", "", (own) => side("at Stripe", own.vendor, own.vendor_at)],
      ["Listed", "", (own) => side("listed", own.listed, own.listed_at)],
    ]),
  );
}

/** @param {Reconciled} result */
function outcome({ lines, differences: all, unexplained, other, has_whole_balance }) {
  const way = (/** @type {string} */ direction, /** @type {Sum} */ { amount }) =>
    `${amount.currency.toUpperCase()} ${direction}`;
  const verdict = unexplained
    ? `${counted(unexplained, "difference")} cannot be explained.`
    : "The books agree.";
  const lacking = " The balance could not be read, so fees and disputes are left out.";
  return [
    h(
      "p",
      { class: `notice ${unexplained ? "bad" : "info"}`, role: "status" },
      verdict,
      !has_whole_balance && lacking,
    ),
    card(
      "Payments",
      null,
      lines.length
        ? table(lines, [
            ["Money", "lead", (line) => way(line.direction, line.vendor)],
            ["At Stripe", "titled number", (line) => sum(line.vendor)],
            ["Listed", "titled number", (line) => sum(line.listed)],
            ["Matched", "titled number", (line) => sum(line.matched)],
            ["Outside the proxy", "titled number", (line) => sum(line.outside)],
          ])
        : empty("No money moved in this period", "Neither Stripe nor the list has a payment"),
    ),
    all.length > 0 && differences(all),
    other.length > 0 &&
      card(
        "What else changed the balance",
        null,
        table(other, [
          ["What", "lead", (own) => words(own.category)],
          ["Money", "", (own) => way(own.direction, own)],
          ["At Stripe", "lead number", sum],
        ]),
      ),
  ];
}

/**
 * It starts on a click, since each run uses some of the account's allowance of reads.
 * @param {Visit} visit
 * @param {Account} account
 */
function section(visit, { name }) {
  const content = h("div", "stack");
  const start = button("Compare with Stripe", run, "primary", name);
  async function run() {
    start.disabled = true;
    try {
      let answer = { reads: 0, result: /** @type {Reconciled | null} */ (null) };
      while (!answer.result && !visit.signal.aborted) {
        const text = `Reading Stripe's records: ${counted(answer.reads, "page")} so far.`;
        fill(content, h("p", { class: "notice info", role: "status" }, text));
        answer = await get("/reconciliation", { account: name, ...periodOf(visit) });
      }
      fill(content, answer.result && outcome(answer.result));
    } catch (error) {
      fill(content, problem(error));
    }
    start.disabled = false;
  }
  return h("div", "stack", h("div", "spread", h("h2", {}, name), start), content);
}

/** @param {Visit} visit */
export async function reconcilePage(visit) {
  /** @type {Account[]} */
  const accounts = (await getAll("/accounts")).filter((own) => own.vendor === "stripe");
  return [
    heading("Reconcile", "The list of payments against Stripe's own records, by days in UTC."),
    periodChoice(visit),
    accounts.length
      ? accounts.map((account) => section(visit, account))
      : empty("There is no Stripe account", "Add one on the Accounts page"),
  ];
}
