// One flow: its evidence, its example, and its answer.

import { get, send } from "../api.js";
import { ask, attempt } from "../dialog.js";
import { h } from "../dom.js";
import { money } from "../format.js";
import { live } from "../live.js";
import { badge, button, card, code, facts, fieldFacts, heading, sentence, time } from "../parts.js";
import { answerSection } from "./duplicates-form.js";
import { questionsCard, saveAnswer } from "./flow-questions.js";

/** @param {string} id */
async function setAnswer(id) {
  /** @type {Flow} */
  const flow = await get(`/flows/${id}`);
  const { content, read } = answerSection(flow.policy_entry.answer);
  const [title, startAgain] = [`Answer for ${flow.name}`, () => setAnswer(id)];
  ask({ title, content, verb: "Save", startAgain }, async () => {
    await saveAnswer(flow, read());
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
      canAct &&
        button(flow.answer ? "Change answer" : "Answer by hand", () =>
          attempt(() => setAnswer(flow.id)),
        ),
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
