// A key's whole policy as a form. An edit sends only the parts that were changed.

import { field, input, listInput, select, valueOf } from "../dialog.js";
import { h } from "../dom.js";
import { words } from "../format.js";
import {
  isNone,
  readBreaker,
  readList,
  readRate,
  readThresholds,
  writeBreaker,
  writeList,
} from "../spelling.js";
import { capsSection } from "./caps-form.js";
import { duplicatesSection } from "./duplicates-form.js";
import { keyPicker } from "./key-picker.js";

const SCOPES = [
  "customers",
  "connected_accounts",
  "destinations",
  "countries",
  "prefixes",
  "sender_domains",
  "recipient_domains",
];

/**
 * All that an edit can change. The server refuses an edit if any of it is no longer so.
 * @param {Key} key
 */
export function seenOf(key) {
  const { allow, caps, duplicates, scope, approval_above, rate_limit, breaker, expires_at } = key;
  return { allow, caps, duplicates, scope, approval_above, rate_limit, breaker, expires_at };
}

/**
 * A list that allows nobody reads `none`, so that it cannot be taken for no list.
 * @param {string[] | undefined} entries
 */
const writeAllowed = (entries) => (entries?.length === 0 ? "none" : writeList(entries ?? []));

/** @param {string} text */
const readAllowed = (text) => (!text.trim() ? undefined : isNone(text) ? [] : readList(text));

/** @param {Key} [key] */
function limitsSection(key) {
  const thresholds = key?.approval_above.map(
    (own) => `${own.amount} ${own.currency.toUpperCase()}`,
  );
  /** @type {(part: string, value: string | undefined) => HTMLInputElement} */
  const box = (part, value) => input({ value, placeholder: "None", "data-field": part });
  const approval = box("approval_above", thresholds?.join(", "));
  const limit = key?.rate_limit;
  const rate = box("rate_limit", limit ? `${limit.count}/${limit.per}` : "");
  const breaker = box("breaker", writeBreaker(key?.breaker));
  const scopes = SCOPES.map((name) => {
    const attributes = { placeholder: "Any", "data-field": `scope.${name}` };
    return { name, list: listInput(writeAllowed(key?.scope[name]), attributes) };
  });
  const content = h(
    "details",
    {},
    h("summary", {}, "Approvals, rates and scope"),
    h(
      "div",
      "stack",
      field("Ask for approval above", approval, "As `500usd, 450eur`"),
      field("Rate limit", rate, "As `100/minute` or `20/5s`"),
      field(
        "Breaker",
        breaker,
        "Stops the key past a rate, as `refusals=50, duplicates=20, per=5m`",
      ),
      h(
        "div",
        "pair",
        scopes.map(({ name, list }) => field(words(name), list)),
      ),
      h(
        "small",
        "quiet",
        "Part entries with commas. An empty box allows anyone, and “none” nobody.",
      ),
    ),
  );
  const readScope = (/** @type {string} */ text) =>
    /^any$/i.test(text.trim()) ? undefined : readAllowed(text);
  const read = () => ({
    approval_above: valueOf(approval, readThresholds),
    rate_limit: valueOf(rate, readRate),
    breaker: valueOf(breaker, readBreaker),
    scope: Object.fromEntries(scopes.map(({ name, list }) => [name, valueOf(list, readScope)])),
  });
  return { content, read };
}

/**
 * @param {Record<string, string>} windows Their defaults.
 * @param {Key} [key] Absent for a new one.
 */
export function policyForm(windows, key) {
  const allow = listInput(writeAllowed(key?.allow), {
    required: !!key,
    placeholder: "The vendor's usual ones, or everything if it observes",
    "data-field": "allow",
  });
  const expires = input({
    placeholder: key?.expires_at ? "As before" : "Never",
    "data-field": "expires_in",
  });
  const caps = capsSection(key?.caps ?? [{ currency: "usd", per: "month" }]);
  const duplicates = duplicatesSection(key?.duplicates, windows, caps.dropBlank);
  const judging = h("div", { class: "stack", hidden: !!key?.parent }, duplicates.content);
  const limits = limitsSection(key);
  const content = [
    caps.content,
    field(
      "Operations",
      allow,
      "As `charges.create, payment_intents.*, reads, POST /v1/things/*`, or `*` for everything",
    ),
    field("Expires in", expires, "Such as 12h or 30d, or `never`"),
    judging,
    limits.content,
  ];
  /** @returns {Record<string, unknown>} */
  const read = () => ({
    ...caps.read(),
    allow: valueOf(allow, readAllowed),
    expires_in: /^(never|none)$/i.test(expires.value.trim())
      ? null
      : expires.value.trim() || undefined,
    duplicates: judging.hidden ? undefined : duplicates.read(),
    ...limits.read(),
  });
  return { content, read, judging };
}

/**
 * @param {Record<string, string>} windows
 * @param {Key} key
 */
export function editForm(windows, key) {
  const { content, read } = policyForm(windows, key);
  const before = read();
  const isChanged = (/** @type {[string, unknown]} */ [part, value]) =>
    JSON.stringify(value) !== JSON.stringify(before[part]);
  return { content, read: () => Object.fromEntries(Object.entries(read()).filter(isChanged)) };
}

/**
 * @param {Record<string, string>} windows
 * @param {Account[]} accounts
 */
export function newKeyForm(windows, accounts) {
  const name = input({ required: true, placeholder: "billing", "data-field": "name" });
  const account = select(accounts.map((own) => [own.name, `${own.name} (${words(own.vendor)})`]));
  const parent = keyPicker({ placeholder: "None", "data-field": "parent" });
  const policy = policyForm(windows);
  const accountField = field("Account", account);
  // A child has its parent's account, and judges duplicates as that does.
  parent.box.addEventListener("input", () => {
    accountField.hidden = policy.judging.hidden = !!parent.box.value.trim();
  });
  const content = [
    h(
      "div",
      "pair",
      field("Name", name),
      accountField,
      field("Parent key", parent.box),
      parent.options,
    ),
    policy.content,
  ];
  const owner = () =>
    accountField.hidden ? { parent: parent.box.value.trim() } : { account: account.value };
  return { content, read: () => ({ name: name.value.trim(), ...owner(), ...policy.read() }) };
}
