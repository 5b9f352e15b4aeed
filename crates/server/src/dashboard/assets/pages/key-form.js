// A key's policy as a form. What the form does not show, or the operator does not touch, is kept.

import { field, input, select } from "../dialog.js";
import { h } from "../dom.js";
import { words } from "../format.js";
import { button } from "../parts.js";

const SCOPES = [
  "customers",
  "connected_accounts",
  "destinations",
  "countries",
  "prefixes",
  "sender_domains",
  "recipient_domains",
];

/** @typedef {{content: Child, read: () => Record<string, unknown>}} Section */

/**
 * @param {string[]} names
 * @returns {[string, string][]}
 */
const periods = (names) =>
  names.map((name) => [name, name === "lifetime" ? "in all" : `per ${name}`]);
const listIn = (/** @type {HTMLInputElement} */ box) => box.value.split(/[\s,;]+/).filter(Boolean);
// An endpoint, such as `POST /v1/things`, has a space in it.
const entriesIn = (/** @type {HTMLInputElement} */ box) =>
  box.value.match(/(?:\w+\s+(?=\/))?[^\s,;]+/g) ?? undefined;
const numberIn = (/** @type {HTMLInputElement} */ box) => (box.value ? Number(box.value) : null);
const wholeNumber = (/** @type {number | null | undefined} */ value) =>
  input({ type: "number", min: "0", value: value?.toString() });

/** @param {Cap} cap */
function capRow(cap) {
  const isCount = cap.count !== undefined;
  const size = isCount
    ? input({
        type: "number",
        min: "0",
        required: true,
        "aria-label": "Cap count",
        value: String(cap.count),
      })
    : input({
        inputmode: "decimal",
        required: true,
        "aria-label": "Cap amount",
        placeholder: "5000.00",
        value: cap.amount,
      });
  const currency = input({
    required: true,
    "aria-label": "Currency",
    value: cap.currency?.toUpperCase(),
  });
  const per = select(
    periods(["call", "hour", "day", "week", "month", "lifetime"]),
    cap.per,
    "Cap period",
  );
  const terms = [
    cap.direction && `money ${cap.direction}`,
    cap.per_counterparty && "per counterparty",
    cap.time_zone,
    cap.counts === "paid" && "as paid",
  ];
  /** @type {HTMLElement} */
  const element = h(
    "div",
    "cap",
    size,
    isCount ? h("span", "quiet", "payments") : currency,
    per,
    button("Remove", () => element.remove(), "small", "this cap"),
    terms.some(Boolean) && h("small", "quiet", terms.filter(Boolean).join(", ")),
  );
  const limit = () =>
    isCount
      ? { count: Number(size.value) }
      : { amount: size.value, currency: currency.value.trim() };
  return { element, size, read: () => ({ ...cap, ...limit(), per: per.value }) };
}

/**
 * @param {Cap[]} caps
 * @returns {Section & {dropBlank: () => void}}
 */
export function capsSection(caps) {
  const rows = caps.map(capRow);
  const list = h(
    "div",
    "caps",
    rows.map((row) => row.element),
  );
  const add = (/** @type {Cap} */ cap) => () => {
    const row = capRow(cap);
    rows.push(row);
    list.appendChild(row.element).querySelector("input")?.focus();
  };
  const content = h(
    "fieldset",
    "stack close",
    h("legend", {}, "Caps"),
    list,
    h(
      "div",
      "row",
      button("Add a money cap", add({ currency: "usd", per: "month" }), "small"),
      button("Add a cap as paid", add({ currency: "usd", per: "month", counts: "paid" }), "small"),
      button("Add a count cap", add({ count: 100, per: "day" }), "small"),
    ),
  );
  return {
    content,
    dropBlank: () => rows.filter((row) => !row.size.value).forEach((row) => row.element.remove()),
    read: () => ({
      caps: rows.filter((row) => list.contains(row.element)).map((row) => row.read()),
    }),
  };
}

/**
 * @param {Key | undefined} key
 * @param {() => void} onObserving
 * @returns {Section}
 */
function duplicatesSection(key, onObserving) {
  const old = key?.duplicates;
  const mode = select(
    [
      ["enforce", "Enforce: replay retries, hold doubts"],
      ["observe", "Observe: forward all, and report"],
    ],
    old?.mode,
  );
  mode.addEventListener("change", () => mode.value === "observe" && onObserving());
  const identity = input({
    value: old?.identity.join(", "),
    placeholder: "customer, metadata[plan_id]",
  });
  const per = select(
    [["", "for good"], ...periods(["hour", "day", "week", "month", "lifetime"])],
    old?.per,
  );
  const trust = h("input", { type: "checkbox", checked: old?.trust_client_keys });
  const content = [
    field("Duplicates", mode),
    h("div", "pair", field("Fields that name one payment", identity), field("Once", per)),
    h("label", "row", trust, "Different idempotency keys mean different payments"),
  ];
  const read = () => ({
    duplicates: {
      ...old,
      mode: mode.value,
      identity: listIn(identity),
      per: per.value || null,
      trust_client_keys: trust.checked,
    },
  });
  return key?.parent ? { content: null, read: () => ({}) } : { content, read };
}

/**
 * @param {Key} [key]
 * @returns {Section}
 */
function limitsSection(key) {
  const thresholds = key?.approval_above.map(
    ({ amount, currency }) => `${amount} ${currency.toUpperCase()}`,
  );
  const approval = input({ value: thresholds?.join("; "), placeholder: "500.00 USD; 450.00 EUR" });
  const [rate, ratePer] = [
    wholeNumber(key?.rate_limit?.count),
    input({ value: key?.rate_limit?.per ?? "1m" }),
  ];
  const [refusals, duplicates] = [
    wholeNumber(key?.breaker?.refusals),
    wholeNumber(key?.breaker?.duplicates),
  ];
  const breakerPer = input({ value: key?.breaker?.per ?? "10m" });
  const scopes = SCOPES.map((name) => {
    const old = key?.scope[name];
    return {
      name,
      old,
      box: input({ value: old?.join(", "), placeholder: old?.length === 0 ? "Nobody" : "Any" }),
    };
  });
  const content = h(
    "details",
    {},
    h("summary", {}, "Approvals, rates and scope"),
    h(
      "div",
      "stack",
      field("Ask for approval above", approval),
      h("div", "pair", field("Most calls", rate), field("In", ratePer)),
      h(
        "div",
        "pair",
        field("Stop after refusals", refusals),
        field("Or duplicates", duplicates),
        field("Within", breakerPer),
      ),
      h(
        "div",
        "pair",
        scopes.map(({ name, box }) => field(words(name), box)),
      ),
    ),
  );
  const threshold = (/** @type {string} */ text) => {
    const [amount, ...currency] = text.trim().split(/\s+/);
    return { amount, currency: currency.join(" ") };
  };
  const read = () => ({
    approval_above: approval.value
      .split(";")
      .filter((text) => text.trim())
      .map(threshold),
    rate_limit: rate.value ? { count: numberIn(rate), per: ratePer.value } : null,
    breaker:
      refusals.value || duplicates.value
        ? { refusals: numberIn(refusals), duplicates: numberIn(duplicates), per: breakerPer.value }
        : null,
    // An empty list allows nobody, and must not turn into an absent one.
    scope: Object.fromEntries(
      scopes.map(({ name, old, box }) => [
        name,
        listIn(box).length || old?.length === 0 ? listIn(box) : undefined,
      ]),
    ),
  });
  return { content, read };
}

/**
 * @param {Account[]} accounts
 * @param {Key} [key] Absent for a new one.
 * @returns {Section}
 */
export function keyForm(accounts, key) {
  const name = input({ required: true, maxlength: "100", placeholder: "billing" });
  const account = select(accounts.map((own) => [own.name, `${own.name} (${words(own.vendor)})`]));
  const allow = input({
    value: key?.allow.join(", "),
    required: !!key?.allow.length,
    placeholder: "The vendor's usual ones, or everything if it observes",
  });
  const expires = input({ placeholder: key?.expires_at ? "As before" : "Never" });
  const caps = capsSection(key?.caps ?? [{ currency: "usd", per: "month" }]);
  const others = [duplicatesSection(key, caps.dropBlank), limitsSection(key)];
  const content = [
    !key && h("div", "pair", field("Name", name), field("Account", account)),
    caps.content,
    field(
      "Operations",
      allow,
      "As `charges.create, payment_intents.*, reads, POST /v1/things/*`, or `*` for everything",
    ),
    field(
      "Expires in",
      expires,
      key?.expires_at ? "Such as 12h or 30d, or `never`" : "Such as 12h or 30d",
    ),
    others.map((section) => section.content),
  ];
  /** @type {Section["read"]} */
  const readAll = () => ({
    allow: entriesIn(allow),
    expires_in:
      expires.value.trim().toLowerCase() === "never" ? null : expires.value.trim() || undefined,
    ...Object.assign({}, ...[caps, ...others].map((section) => section.read())),
  });
  const before = readAll();
  const changes = () =>
    Object.entries(readAll()).filter(
      ([part, value]) => JSON.stringify(value) !== JSON.stringify(before[part]),
    );
  const read = () =>
    key
      ? Object.fromEntries(changes())
      : { name: name.value.trim(), account: account.value, ...readAll() };
  return { content, read };
}
