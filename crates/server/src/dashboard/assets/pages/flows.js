import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, counted } from "../format.js";
import { live } from "../live.js";
import { badge, card, empty, heading, table } from "../parts.js";
import { questionsCard } from "./flow-questions.js";
import { flowPage } from "./flow.js";

/** @param {Flow[]} flows */
function flowsTable(flows) {
  const name = (/** @type {Flow} */ flow) => [
    h("a", { href: `#/flows/${flow.id}` }, flow.name),
    h("small", "quiet", flow.account),
  ];
  return table(flows, [
    ["Flow", "lead name", name],
    ["Learned", "main", (flow) => capital(flow.gist)],
    ["Volume", "number", (flow) => counted(flow.payments, "payment")],
    ["Duplicates", "number", (flow) => counted(flow.duplicates, "duplicate")],
    ["How sure", "tight", (flow) => badge(flow.certainty)],
  ]);
}

/** @param {Visit} visit */
export async function flowsPage(visit) {
  if (visit.id) return flowPage(visit);
  const draw = (/** @type {List<Flow>} */ { data }) => [
    questionsCard(data, visit.canAct),
    data.length
      ? card("All flows", null, flowsTable(data))
      : card("", null, empty("No flows yet", "Each appears with its first payment")),
  ];
  return [
    heading("Flows", "The places in your code that move money, and what their traffic has shown."),
    await live(visit.signal, () => get("/flows"), draw, 5),
  ];
}
