import { getAll, send } from "../api.js";
import { ask, attempt, field, input, select, showSecret } from "../dialog.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { live } from "../live.js";
import { badge, button, card, empty, heading, sentence, table } from "../parts.js";

/** @type {[string, string][]} */
const FORMATS = [
  ["standard", "Signed JSON (Standard Webhooks)"],
  ["slack", "Slack"],
];

function add() {
  const name = input({ required: true, placeholder: "on-call", "data-field": "name" });
  const url = input({ required: true, placeholder: "https://", "data-field": "url" });
  const format = select(FORMATS);
  const content = [
    h("div", "pair", field("Name", name), field("Format", format)),
    field("URL", url, "It is kept as a secret. Only its host is shown again"),
  ];
  ask({ title: "Add a webhook", content, verb: "Add webhook" }, async () => {
    const given = { name: name.value.trim(), url: url.value.trim(), format: format.value };
    const { signing_secret } = await send("POST", "/webhooks", given);
    if (!signing_secret) return `Added ${given.name}.`;
    const advice = "The receiver checks each message's signature with this.";
    return showSecret(`The signing secret of ${given.name}`, signing_secret, advice);
  });
}

/** @param {Webhook} webhook */
function actions({ name }) {
  const path = `/webhooks/${encodeURIComponent(name)}`;
  const test = () => send("POST", `${path}/test`).then(() => `The test arrived at ${name}.`);
  const content = h("p", {}, "No more alerts go there.");
  const question = { title: `Remove ${name}?`, content, verb: "Remove", style: "danger solid" };
  const remove = () => ask(question, () => send("DELETE", path).then(() => `Removed ${name}.`));
  return h(
    "div",
    "row",
    button("Send a test", () => attempt(test), "small", `to ${name}`),
    button("Remove", remove, "small danger", name),
  );
}

/** @param {Webhook} webhook */
function delivery({ waiting, last_error }) {
  const text = waiting ? `${counted(waiting, "message")} waiting` : "Nothing waiting";
  const tone = last_error ? "failed" : waiting ? "held" : "active";
  return [badge(tone, text), last_error && h("small", "quiet", sentence(last_error))];
}

/** @param {Visit} visit */
export async function alertsPage({ signal, canAct }) {
  const draw = (/** @type {Webhook[]} */ webhooks) => {
    const list = table(webhooks, [
      ["Webhook", "lead name", (own) => [h("strong", {}, own.name), h("small", "quiet", own.host)]],
      ["Format", "lead", (own) => FORMATS.find(([name]) => name === own.format)?.[1]],
      ["Delivery", "rest", delivery],
      ["", "actions", (own) => canAct && actions(own)],
    ]);
    const advice = "Add a webhook to hear of holds, unknown outcomes and caps that are nearly used";
    return card("", null, webhooks.length ? list : empty("Alerts go nowhere yet", advice));
  };
  return [
    heading(
      "Alerts",
      "Where Onceward says that something needs you.",
      canAct && button("Add a webhook", add, "primary"),
    ),
    await live(signal, () => getAll("/webhooks"), draw, 5),
  ];
}
