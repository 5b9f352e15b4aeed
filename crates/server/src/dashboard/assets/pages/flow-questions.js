// The flows' open questions. One click answers each.

import { queryText, send } from "../api.js";
import { attempt } from "../dialog.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { button, card } from "../parts.js";

/**
 * It is refused if someone has answered since `flow` was read.
 * @param {Flow} flow
 * @param {object} answer
 */
export function saveAnswer(flow, answer) {
  const query = queryText({ seen: JSON.stringify({ answer: flow.answer }) });
  return send("PUT", `/flows/${flow.id}/answer${query}`, answer);
}

/**
 * @param {Flow} flow
 * @param {boolean} canAct
 */
function question(flow, canAct) {
  const { id, name, account, payments, question } = flow;
  const choices = question?.choices.map(({ label, effect, answer }) => {
    // The answer itself is sent, so it is the one on the screen even if the question has moved on.
    const choose = () => attempt(() => saveAnswer(flow, answer).then(() => `${name}: ${effect}`));
    return h(
      "div",
      "stack close",
      button(label, choose, "small", `for ${name}`),
      h("small", "quiet", effect),
    );
  });
  const notes = [h("a", { href: `#/flows/${id}` }, name), account, counted(payments, "payment")];
  return h(
    "li",
    "stack close",
    h(
      "div",
      "quiet notes",
      notes.map((note) => h("span", {}, note)),
    ),
    h("strong", {}, question?.text),
    canAct && h("div", "choices", choices),
  );
}

/**
 * Nothing if none of these flows asks.
 * @param {Flow[]} flows
 * @param {boolean} canAct
 */
export function questionsCard(flows, canAct) {
  const asked = flows.filter((flow) => flow.question).map((flow) => question(flow, canAct));
  const note = h("small", "quiet", "An answer can be changed or undone on its flow's page");
  return asked.length > 0 && card("Open questions", note, h("ul", "list", asked));
}
