import { getAll, send } from "../api.js";
import { ask, attempt, field, input, select } from "../dialog.js";
import { h } from "../dom.js";
import { capInWords, words } from "../format.js";
import { live } from "../live.js";
import { badge, button, card, empty, heading, table } from "../parts.js";
import { capsSection } from "./caps-form.js";
import { lines } from "./key.js";
import { resume, stop } from "./stops.js";

/** @type {[name: string, vendor: string, label: string, hint: string][]} */
const SETTINGS = [
  ["account_sid", "twilio", "Account SID", "It starts with `AC`"],
  ["api_key_sid", "twilio", "API key SID", "Only if the secret is an API key's"],
  ["stripe_context", "stripe", "Stripe account id", "Only if the secret is an organisation's"],
];

/**
 * The vendor's secret, and what goes with it.
 * @param {string} vendor
 * @param {Record<string, string>} [old] The settings of an account that exists.
 */
function secretSection(vendor, old) {
  // A password manager would otherwise fill in the token that signs in here.
  const secret = input({
    type: "password",
    autocomplete: "new-password",
    required: true,
    "data-field": "secret",
  });
  const settings = SETTINGS.filter(([name]) => !old || name !== "account_sid").map(
    ([name, of, label, hint]) => {
      const box = input({ value: old?.[name], "data-field": name });
      return { name, of, box, element: field(label, box, hint) };
    },
  );
  const showFor = (/** @type {string} */ chosen) =>
    settings.forEach(({ of, element }) => (element.hidden = of !== chosen));
  showFor(vendor);
  const hint = "It is checked with the vendor, stored encrypted, and never shown again";
  const content = [field("The vendor's secret", secret, hint), settings.map((own) => own.element)];
  const given = () => settings.filter(({ box, element }) => !element.hidden && box.value.trim());
  const read = () => ({
    secret: secret.value,
    ...Object.fromEntries(given().map(({ name, box }) => [name, box.value])),
  });
  return { content, read, showFor };
}

function add() {
  const name = input({ required: true, placeholder: "shop", "data-field": "name" });
  const vendor = select(["stripe", "twilio", "resend"].map((own) => [own, words(own)]));
  const secret = secretSection(vendor.value);
  vendor.addEventListener("change", () => secret.showFor(vendor.value));
  const url = input({ placeholder: "The vendor's own", "data-field": "base_url" });
  const ignoresKeys = h("input", { type: "checkbox" });
  const standIn = h(
    "div",
    "stack",
    field("Base URL", url, "The secret is sent there"),
    h("label", "row", ignoresKeys, "It ignores idempotency keys, so nothing is resent"),
  );
  const content = [
    h("div", "pair", field("Name", name), field("Vendor", vendor)),
    secret.content,
    h("details", {}, h("summary", {}, "For a stand-in, such as the sandbox"), standIn),
  ];
  ask({ title: "Add an account", content, verb: "Add account" }, async () => {
    const account = await send("POST", "/accounts", {
      name: name.value.trim(),
      vendor: vendor.value,
      base_url: url.value.trim() || undefined,
      vendor_idempotency: ignoresKeys.checked ? false : undefined,
      ...secret.read(),
    });
    return `Added ${account.name}. Make its keys on the Keys page.`;
  });
}

/** @param {string} id */
async function editCaps(id) {
  /** @type {Account} */
  const { name, caps } = (await getAll("/accounts")).find((own) => own.id === id);
  const { content, read } = capsSection(caps);
  const text = h("p", {}, "These hold for all of its keys together, beside each key's own.");
  const [title, startAgain] = [`The caps of ${name}`, () => editCaps(id)];
  ask({ title, content: [text, content], verb: "Save", isWide: true, startAgain }, async () => {
    await send("PATCH", `/accounts/${id}`, { ...read(), seen: { caps } });
    return `Saved ${name}.`;
  });
}

/** @param {Account} account */
function replaceSecret({ id, name, vendor, settings }) {
  const { content, read } = secretSection(vendor, settings);
  ask({ title: `Replace the secret of ${name}`, content, verb: "Replace" }, async () => {
    await send("POST", `/accounts/${id}/secret`, read());
    return `${name} now uses the new secret. Its keys stay as they are.`;
  });
}

/** @param {Account} account */
function actions(account) {
  const { id, name, stopped } = account;
  const effect = "The calls of all of its keys are refused until you resume it.";
  return h(
    "div",
    "row",
    button("Caps", () => attempt(() => editCaps(id)), "small", `of ${name}`),
    button("Replace secret", () => replaceSecret(account), "small", `of ${name}`),
    stopped
      ? button("Resume", () => resume({ account: id }, name), "small", name)
      : button("Stop", () => stop({ account: id }, name, effect), "small danger", name),
  );
}

/** @param {Visit} visit */
export async function accountsPage({ signal, canAct }) {
  const about = (/** @type {Account} */ { name, vendor, identity, base_url }) => [
    h("strong", {}, name),
    h("small", "quiet", [words(vendor), identity, base_url].filter(Boolean).join(" · ")),
  ];
  const draw = (/** @type {Account[]} */ accounts) => {
    const list = table(accounts, [
      ["Account", "lead name", about],
      ["Status", "lead", (own) => badge(own.stopped ? "stopped" : "active")],
      ["Caps", "rest", (own) => lines(own.caps.map(capInWords), "Only its keys' own")],
      ["", "actions", (own) => canAct && actions(own)],
    ]);
    const advice = "Add your Stripe, Twilio or Resend account. Only Onceward then holds its secret";
    return card("", null, accounts.length ? list : empty("No vendor account yet", advice));
  };
  return [
    heading(
      "Accounts",
      "Your accounts at the vendors.",
      canAct && button("Add an account", add, "primary"),
    ),
    await live(signal, () => getAll("/accounts"), draw, 5),
  ];
}
