// The policy that an observing key's traffic needs, to check and apply.

import { get, send } from "../api.js";
import { ask, toast } from "../dialog.js";
import { h } from "../dom.js";
import { capSize, capTerms, counted } from "../format.js";
import { button, card, problem, table } from "../parts.js";
import { capsSection } from "./caps-form.js";
import { seenOf } from "./key-form.js";

const MONTH_DAYS = 31;

/** @param {Traffic} traffic */
function refusals({ calls, refused, over_cap }) {
  const lines = [
    ...refused.map((own) => `${own.operation}, ${counted(own.calls, "call")}: ${own.reason}`),
    ...over_cap.map(
      ({ cap, month, total }) =>
        `Payments in ${month.slice(0, 7)}: ${total} is over ${capSize(cap)} ${capTerms(cap)}`,
    ),
  ];
  if (!lines.length) return h("p", {}, `It would have refused none of ${counted(calls, "call")}.`);
  const items = lines.map((line) => h("p", {}, line));
  return h("div", "stack close", h("strong", {}, "It would have refused"), items);
}

/** @param {Key} key */
async function suggest(key) {
  /** @type {Traffic} */
  const traffic = await get(`/keys/${key.id}/traffic`);
  const { allow } = traffic.suggestion;
  if (!allow.length) throw new Error(`\`${key.name}\` has made no call to go by`);
  const caps = capsSection(traffic.suggestion.caps);
  const scaled = traffic.days
    ? `The caps are scaled up from ${counted(traffic.days, "day")} of traffic, so check them.`
    : "The caps take less than a day of traffic for a whole day's, so they may be far too low.";
  const content = [
    h("p", {}, h("strong", {}, `Allow ${counted(allow.length, "operation")}: `), allow.join(", ")),
    caps.content,
    traffic.days < MONTH_DAYS && h("small", "quiet", scaled),
    refusals(traffic),
  ];
  ask({ title: `A policy for ${key.name}`, content, verb: "Apply", isWide: true }, async () => {
    await send("PATCH", `/keys/${key.id}`, { allow, ...caps.read(), seen: seenOf(key) });
    return `${key.name} now has this policy, and still observes duplicates.`;
  });
}

/**
 * A busy key's suggestion takes seconds, so it is made only when it is asked for.
 * @param {Key} key
 */
function suggestButton(key) {
  const press = async () => {
    own.disabled = true;
    await suggest(key).catch((error) => toast(problem(error)));
    own.disabled = false;
  };
  const own = button("Suggest a policy", press, "small", `for ${key.name}`);
  return own;
}

/**
 * @param {Key[]} keys Those that observe.
 * @param {boolean} canAct
 */
export function suggestionsCard(keys, canAct) {
  const allowed = (/** @type {Key} */ { allow }) =>
    allow.includes("*")
      ? "Everything that the vendor's secret can do"
      : `${allow.length} on its allow-list`;
  return card(
    "",
    null,
    table(keys, [
      ["Key", "lead name", (key) => key.name],
      ["Allows", "", allowed],
      ["Caps", "", (key) => (key.caps.length ? counted(key.caps.length, "cap") : "No cap")],
      ["", "actions", (key) => canAct && suggestButton(key)],
    ]),
  );
}
