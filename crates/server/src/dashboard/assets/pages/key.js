// One key, with its whole policy. A key that has ended keeps its page.

import { get } from "../api.js";
import { inWords } from "../changes.js";
import { h } from "../dom.js";
import { amount, capInWords, words } from "../format.js";
import { live } from "../live.js";
import { badge, card, code, facts, heading, time } from "../parts.js";
import { writeBreaker } from "../spelling.js";
import { defaultWindows } from "./duplicates-form.js";
import { keyActions } from "./key-actions.js";
import { meter } from "./overview.js";
import { stopName } from "./stops.js";

/**
 * @param {Child[]} all
 * @param {string} none
 */
export function lines(all, none) {
  return all.length ? all.map((line) => h("div", {}, line)) : h("span", "quiet", none);
}

/** @param {Key} key */
export function statusOf({ status, duplicates, old_secrets_until }) {
  return h(
    "span",
    "badges",
    badge(status),
    duplicates.mode === "observe" && badge("observe", "Observing"),
    old_secrets_until.length > 0 && badge("held", "Old secret works"),
  );
}

/** @param {Key} key */
function limits({ caps, allow, scope, approval_above, rate_limit, breaker }) {
  const lists = Object.entries(scope).map(
    ([name, list]) => `${words(name)}: ${list?.join(", ") || "nobody"}`,
  );
  const thresholds = approval_above.map((own) => amount(own.amount, own.currency));
  return facts([
    ["Caps", lines(caps.map(capInWords), "No cap")],
    ["Operations", allow.includes("*") ? "Everything" : lines(allow.map(code), "None")],
    ["Scope", lines(lists, "Anyone")],
    ["Approval above", lines(thresholds, "Never asked")],
    [
      "Rate limit",
      lines(rate_limit ? [`${rate_limit.count} calls in ${rate_limit.per}`] : [], "None"),
    ],
    ["Breaker", lines(breaker ? [writeBreaker(breaker)] : [], "None")],
  ]);
}

/**
 * @param {Key["duplicates"]} duplicates
 * @param {Record<string, string>} usual
 */
function judging({ mode, identity, per, trust_client_keys, windows, flows }, usual) {
  const own = Object.entries(windows).filter(([name, length]) => length !== usual[name]);
  const changed = own.map(([name, length]) => `${name}: ${length}, in place of ${usual[name]}`);
  const answers = flows.map(({ kind, words, parameters, answer }) => {
    const said = Object.fromEntries(Object.entries(answer).filter(([, value]) => value));
    return [code([kind, ...words, ...parameters].join(", ")), ` → ${inWords(said)}`];
  });
  return facts([
    ["Mode", mode === "observe" ? "Observe: every duplicate is forwarded" : "Enforce"],
    ["Identity", lines(identity.map(code), "None declared")],
    ["Once per", per],
    [
      "Idempotency keys",
      trust_client_keys
        ? "Different ones mean different payments"
        : "Different ones can still be one payment",
    ],
    ["Windows", lines(changed, "The defaults")],
    ["Answers for flows", lines(answers, "None")],
  ]);
}

/** @param {Key} key */
function details(key) {
  const parent = key.parent && [
    h("a", { href: `#/keys/${key.parent_id}` }, key.parent),
    ", whose policy also binds this key",
  ];
  const oldSecrets = key.old_secrets_until.map((until) => ["One works until ", time(until)]);
  return facts([
    ["Status", statusOf(key)],
    ["Stopped with", key.status === "stopped" && key.stopped_by.map(stopName).join(", ")],
    ["Account", key.account],
    ["Parent", parent],
    ["Created", time(key.created_at)],
    ["Expires", key.expires_at ? time(key.expires_at) : key.parent ? "With its parent" : "Never"],
    ["Revoked", key.revoked_at && time(key.revoked_at)],
    ["Old secrets", lines(oldSecrets, "None works")],
    ["Id", code(key.id)],
  ]);
}

/** @param {Visit} visit */
export async function keyPage({ id, signal, canAct }) {
  const windows = await defaultWindows();
  /** @type {() => Promise<[Key, List<Spend>]>} */
  const load = () =>
    Promise.all([get(`/keys/${id}`), get("/spend", { key: decodeURIComponent(id) })]);
  const draw = (/** @type {[Key, List<Spend>]} */ [key, spend]) => {
    const links = ["calls", "review"].map((page) =>
      h(
        "a",
        { href: `#/${page}?key=${key.id}` },
        page === "calls" ? "Its calls" : "Its review items",
      ),
    );
    return [
      heading(key.name, `A key of ${key.account}`, canAct && keyActions(key)),
      h(
        "div",
        "columns top",
        h(
          "div",
          "stack",
          card("What it may do", null, limits(key)),
          card("Duplicates", key.parent && "As its parent", judging(key.duplicates, windows)),
          spend.data.length > 0 && card("Spend", null, h("ul", "list", spend.data.map(meter))),
        ),
        card("Details", h("small", "notes", links), details(key)),
      ),
    ];
  };
  return live(signal, load, draw, 5);
}
