import { get } from "../api.js";
import { h } from "../dom.js";
import { length, money } from "../format.js";
import { live } from "../live.js";
import {
  badge,
  card,
  code,
  empty,
  facts,
  fieldFacts,
  heading,
  pager,
  sentence,
  time,
} from "../parts.js";
import { verdictOf } from "./calls.js";
import { flowFacts } from "./flow.js";
import { actionButtons, choices, kindOf, releaseNote } from "./review-actions.js";

/** @type {Record<string, string | undefined>} */
const STATES = {
  processing: "The bank has yet to pay. If it fails, its room under the caps comes back.",
  declined: "The customer can still pay this intent in a browser, and it then counts.",
  written_off: "An operator said that it did not go through. A retry is sent under the same key.",
};

/**
 * @param {Call} call
 * @param {Payment} payment
 */
function attempt(call, payment) {
  const gap = Date.parse(call.at) - Date.parse(payment.sent_at);
  const other = [call.payment, call.likeness?.payment].find((id) => id && id !== payment.id);
  const otherName = other === call.payment ? "What it made" : "The earlier one";
  const differences = call.likeness?.differences.map((text) => h("li", {}, sentence(text)));
  return h(
    "li",
    call.verdict,
    h(
      "div",
      "spread",
      verdictOf(call),
      h("small", "quiet", time(call.at), gap > 0 && `, ${length(gap)} after the first`),
    ),
    h(
      "p",
      {},
      sentence(call.reason),
      " ",
      other && h("a", { href: `#/payments/${other}` }, otherName),
    ),
    facts([
      ["Differences", !!differences?.length && h("ul", {}, differences)],
      ["Evidence", call.likeness?.evidence && sentence(call.likeness.evidence)],
      ["Idempotency-Key", code(call.idempotency_key) ?? "None"],
      ["Key at the vendor", call.upstream_key !== call.idempotency_key && code(call.upstream_key)],
      ["Answer", [call.status ?? "None recorded", call.code].filter(Boolean).join(" ")],
      ["Key", call.key_name !== payment.key_name && call.key_name],
      ["Run", code(call.run_id)],
      ["Request", code(call.id)],
      ["Vendor's request", code(call.vendor_request_id)],
    ]),
  );
}

/** @param {string} id */
async function paymentWithFlow(id) {
  const payment = await get(`/payments/${encodeURIComponent(id)}`);
  return { payment, flow: payment.flow && (await get(`/flows/${payment.flow}`)) };
}

/** @param {Payment} payment */
function details(payment) {
  const { outcome, standing, written_off, seen_at, counterparty } = payment;
  const state = written_off ? "written_off" : standing;
  const search = `#/calls?search=${encodeURIComponent(counterparty ?? "")}`;
  return facts([
    ["Outcome", h("span", "badges", badge(outcome), state && state !== "done" && badge(state))],
    ["What that means", state && STATES[state]],
    ["Sent", time(payment.sent_at)],
    [
      "Answer received",
      outcome === "succeeded" && (seen_at ? time(seen_at) : "Not by the application"),
    ],
    ["Counterparty", counterparty && h("a", { href: search }, counterparty)],
    ["Vendor's id", code(payment.object)],
    ["Key", payment.key_name],
    ["Account", payment.account],
    ...fieldFacts(payment.fields),
  ]);
}

/** @param {Visit} visit */
export function paymentPage(visit) {
  /** @type {() => Promise<[{payment: Payment, flow: Flow | null}, List<Call>, List<Review>]>} */
  const load = () =>
    Promise.all([
      paymentWithFlow(visit.id),
      get("/calls", { search: visit.id, after: "0", cursor: visit.params.get("cursor") }),
      get("/reviews", { payment: visit.id, with_resolved: true }),
    ]);
  return live(visit.signal, load, ([{ payment, flow }, calls, reviews]) => {
    const fix = calls.data.findLast((call) => call.likeness)?.likeness?.fix;
    const items = reviews.data.map((item) =>
      h(
        "li",
        "stack close",
        h("strong", {}, kindOf(item), item.amount && `: ${money(item.amount)}`),
        h("small", "quiet", `Item ${item.cursor}`),
        releaseNote(item),
        item.resolution && h("p", "quiet", sentence(item.resolution)),
        visit.canAct &&
          (item.resolution ? h("div", "row", actionButtons([item])) : choices(item, () => {})),
      ),
    );
    const attempts = calls.data.length
      ? h(
          "ol",
          "timeline",
          calls.data.map((call) => attempt(call, payment)),
        )
      : empty("No attempts are on record", "They are past the retention period");
    return [
      heading(
        payment.amount ? money(payment.amount) : payment.operation,
        [payment.operation, payment.counterparty].filter(Boolean).join(" · "),
      ),
      fix &&
        h("div", "notice info", h("strong", {}, "The fix for the application"), h("p", {}, fix)),
      h(
        "div",
        "columns top",
        h(
          "div",
          "stack",
          card("Attempts", null, attempts, pager(visit, calls)),
          flow && card("Flow", h("a", { href: `#/flows/${flow.id}` }, flow.name), flowFacts(flow)),
        ),
        h(
          "div",
          "stack",
          items.length > 0 && card("Review", null, h("ul", "list", items)),
          card("Details", null, details(payment)),
        ),
      ),
    ];
  });
}
