import { get, getAll, send } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { countOf, counted, daysBack, total } from "../format.js";
import { live } from "../live.js";
import { PERIODS, badge, button, card, empty, figure, heading, table, tabs } from "../parts.js";
import { callsTable } from "./calls.js";
import { questionsCard } from "./flow-questions.js";
import { daysOf } from "./reports.js";
import { suggestionsCard } from "./suggestion.js";

const LATEST = 10;
const MOST_KEYS = 100;

/**
 * @param {string} title
 * @param {string} about
 */
function step(title, about) {
  return h("div", {}, h("h2", {}, title), h("p", "quiet", about));
}

/** @param {Key} key */
function enforce(key) {
  const content = h(
    "p",
    {},
    "From now on its retries get the first payment's answer, and doubtful requests are held for review.",
    key.allow.includes("*") && " It may still do everything, until you apply a suggested policy.",
  );
  ask({ title: `Enforce on ${key.name}?`, content, verb: "Enforce" }, async () => {
    const { duplicates } = await get(`/keys/${key.id}`);
    const change = { duplicates: { ...duplicates, mode: "enforce" }, seen: { duplicates } };
    await send("PATCH", `/keys/${key.id}`, change);
    return `${key.name} now enforces the rule.`;
  });
}

/**
 * The keys that observe, and those that have rows though they are children or observe no longer.
 * @param {ReportRow[]} rows
 * @returns {Promise<Key[]>}
 */
async function keysOf(rows) {
  /** @type {List<Key>} */
  const { data: keys } = await get("/keys", {
    observing: true,
    newest_first: true,
    limit: MOST_KEYS,
  });
  const observed = rows.filter((row) => row.measure.startsWith("would_be_"));
  const others = new Set(observed.map((row) => row.group));
  keys.forEach((key) => others.delete(key.id));
  // A key that ended long ago is no longer stored.
  const found = [...others]
    .slice(0, MOST_KEYS)
    .map((id) => get("/keys", { search: id }).then((list) => list.data));
  return [...keys, ...(await Promise.all(found)).flat()];
}

/** @param {Visit} visit */
export async function observePage(visit) {
  const days = daysOf(visit);
  const since = daysBack(Number(days));
  const latest = (/** @type {string} */ would_be) => get("/calls", { would_be, limit: LATEST });
  /** @type {() => Promise<[Key[], ReportRow[], List<Call>, List<Call>, List<Flow>]>} */
  const load = () => {
    const rows = getAll("/reports/duplicates", { since });
    const flows = get("/flows", { asking: true });
    return Promise.all([rows.then(keysOf), rows, latest("replayed"), latest("held"), flows]);
  };
  const report = await live(
    visit.signal,
    load,
    ([keys, rows, replays, holds, flows]) => {
      const of = (/** @type {string} */ verdict, id = "") =>
        rows.filter((row) => row.measure === `would_be_${verdict}` && (!id || row.group === id));
      const isObserving = (/** @type {Key} */ key) =>
        key.duplicates.mode === "observe" && ["active", "stopped"].includes(key.status);
      const shown = keys.filter(
        (key) => isObserving(key) || of("replayed", key.id).length || of("held", key.id).length,
      );
      const questions = questionsCard(flows.data, visit.canAct);
      if (!shown.length) {
        const advice =
          "Set a key's duplicates to Observe. It then forwards everything, and this page shows what enforcing would have changed";
        const link = h("a", { class: "button", href: "#/keys" }, "Go to keys");
        return [questions, card("", null, empty("No key is in observe mode", advice, link))];
      }
      const cell = (/** @type {string} */ verdict) => (/** @type {Key} */ key) => {
        const own = of(verdict, key.id);
        return [
          counted(countOf(own), verdict === "held" ? "hold" : "replay"),
          h("span", "quiet", total(own) && `, ${total(own)}`),
        ];
      };
      const calls = [...replays.data, ...holds.data]
        .filter((call) => Date.parse(call.at) >= Date.parse(since))
        .sort((one, other) => Date.parse(other.at) - Date.parse(one.at))
        .slice(0, LATEST);
      const more = ["replayed", "held"].map((verdict) =>
        h("a", { href: `#/calls?would_be=${verdict}` }, `All that would be ${verdict}`),
      );
      const observing = shown.filter(isObserving);
      const steps = [
        step("1. Narrow the policy", "To the operations and the volume that the traffic needs."),
        suggestionsCard(observing, visit.canAct),
        step(
          "2. Answer the flows' questions",
          questions ? "Each answer settles a kind of repeat." : "No flow has a question.",
        ),
        questions,
        step("3. Enforce", "Once what would have been stopped looks right."),
      ];
      return [
        observing.length ? steps : questions,
        h(
          "div",
          "figures",
          figure(
            "Would have been replayed",
            countOf(of("replayed")).toLocaleString(),
            "Retries that were sent again",
          ),
          figure("Their value", total(of("replayed")) || "None", "Likely paid twice"),
          figure(
            "Would have been held",
            countOf(of("held")).toLocaleString(),
            "A person would have decided",
          ),
          figure("Their value", total(of("held")) || "None", "Check these before you enforce"),
        ),
        card(
          "By key",
          shown.length >= MOST_KEYS &&
            h("a", { href: "#/keys?show=observing" }, "There may be more"),
          table(shown, [
            ["Key", "lead name", (key) => h("a", { href: `#/keys/${key.id}` }, key.name)],
            [
              "Mode",
              "lead",
              (key) =>
                isObserving(key)
                  ? badge("observe", "Observing")
                  : badge("plain", "No longer observing"),
            ],
            ["Would be replayed", "", cell("replayed")],
            ["Would be held", "", cell("held")],
            [
              "",
              "actions",
              (key) =>
                visit.canAct &&
                isObserving(key) &&
                !key.parent &&
                button("Enforce", () => enforce(key), "small", key.name),
            ],
          ]),
        ),
        card(
          "The latest",
          h("small", "notes", more),
          calls.length
            ? callsTable(calls)
            : empty(
                "Enforcing would have changed nothing",
                "No call in this period was a retry or in doubt",
              ),
        ),
      ];
    },
    5,
  );
  return [
    heading(
      "Observe mode",
      "What enforcing would have changed. All of these calls were forwarded.",
      tabs(visit, "days", days, PERIODS),
    ),
    report,
  ];
}
