// One flow: its evidence, its example, and its answer.

import { get, send } from "../api.js";
import { ask, field, input } from "../dialog.js";
import { h } from "../dom.js";
import { money } from "../format.js";
import {
  badge,
  button,
  card,
  code,
  facts,
  fieldFacts,
  heading,
  live,
  sentence,
  time,
} from "../parts.js";
import { questionsCard } from "./flow-questions.js";

/** @type {[name: keyof Guidance, label: string, hint: string][]} */
const TIMES = [
  ["separate_after", "Equal payments are separate after", "Unless they share a reference"],
  ["reference_recurs_after", "A reference can be paid again after", "As with instalments"],
  ["same_within", "A repeat gets the first answer within", "And for as long as it would be held"],
];

/** @type {[name: keyof Guidance, label: string][]} */
const FLAGS = [
  ["even_if_changed", "Within that time, hold a repeat whose amount or words changed"],
  ["apart_from_other_flows", "No request of another flow repeats one of its payments"],
  ["asks_nothing", "Ask no question"],
];

/** @param {Flow} flow */
function setAnswer({ id, policy_entry: { answer: old } }) {
  const times = TIMES.map(([name]) =>
    input({ value: String(old[name] ?? ""), placeholder: "Such as 30s, 6h or 15d" }),
  );
  const flags = FLAGS.map(([name]) => h("input", { type: "checkbox", checked: !!old[name] }));
  const content = [
    TIMES.map(([, label, hint], place) => field(label, times[place], hint)),
    FLAGS.map(([, label], place) => h("label", "row", flags[place], label)),
  ];
  ask({ title: "Answer for this flow", content, verb: "Save" }, async () => {
    const answer = Object.fromEntries([
      ...TIMES.map(([name], place) => [name, times[place].value.trim() || null]),
      ...FLAGS.map(([name], place) => [name, flags[place].checked]),
    ]);
    await send("PUT", `/flows/${id}/answer`, answer);
    return "The answer is saved.";
  });
}

/** @param {Flow} flow */
function undoAnswer({ id }) {
  const text = "The flow goes by what it has learned, and may ask again. No review item reopens.";
  ask({ title: "Undo the answer?", content: h("p", {}, text), verb: "Undo" }, () =>
    send("DELETE", `/flows/${id}/answer`).then(() => "The answer is undone."),
  );
}

/** @param {Flow} flow */
function exampleCard({ example }) {
  if (!example) return null;
  return card(
    "Example",
    h("a", { href: `#/payments/${example.payment}` }, "See the payment"),
    facts([
      ["Operation", example.operation],
      ["Amount", example.amount && money(example.amount)],
      ["Key", example.key_name],
      ["Idempotency-Key", code(example.idempotency_key) ?? "None"],
      ...fieldFacts(example.fields),
    ]),
  );
}

/** @param {Flow} flow */
export function flowFacts(flow) {
  /** @type {[string, Child][]} */
  const learned = flow.facts.map(({ label, text }) => [label, sentence(text)]);
  const seen = [time(flow.first_seen), " to ", time(flow.last_seen)];
  return facts([...learned, ["Seen", seen]], "sentences");
}

/** @param {Visit} visit */
export function flowPage({ id, signal, canAct }) {
  const draw = (/** @type {Flow} */ flow) => [
    heading(
      flow.name,
      `A flow of ${flow.account}`,
      canAct && flow.answer && button("Undo answer", () => undoAnswer(flow)),
      canAct && button(flow.answer ? "Change answer" : "Answer by hand", () => setAnswer(flow)),
    ),
    questionsCard([flow], canAct),
    h(
      "div",
      "columns top",
      card("What it knows", badge(flow.certainty), flowFacts(flow)),
      exampleCard(flow),
    ),
    card("In a policy file", null, h("pre", {}, code(flow.policy_toml))),
  ];
  return live(signal, () => get(`/flows/${encodeURIComponent(id)}`), draw, 5);
}
