// What can be done about each kind of review item, to one or to many.

import { get, send } from "../api.js";
import { ask, attempt, field, input } from "../dialog.js";
import { fill, h } from "../dom.js";
import { counted, total } from "../format.js";
import { button, problem, sentence } from "../parts.js";

/** Each may wait on a vendor, so a request carries few. */
const AT_ONCE = 20;

/** @type {Partial<Record<ReviewKind, string>>} */
const CONFIRMING = {
  held: "The application's next attempt, within 26 hours, gets the first payment's answer. It stays held if this payer has paid that amount on consecutive days.",
  replayed: "The requests that were answered as retries are dropped, and can no longer be sent.",
};

/** @type {Record<string, {text: string, done: string, warning?: string}>} */
const ACTIONS = {
  confirm: { text: "Confirm duplicate", done: "confirmed" },
  release: {
    text: "Let next attempt through",
    done: "released",
    warning:
      "The next attempt at this request, within 26 hours, becomes a payment of its own. Unless it is remembered, later ones are judged as usual.",
  },
  send: {
    text: "Send now",
    done: "sent",
    warning:
      "This moves money. An item's oldest request that was answered as a retry is sent as a payment of its own, once, under its key's caps. The application is not told. The item stays open if it has more requests, or if no money moves.",
  },
  approve: {
    text: "Approve",
    done: "approved",
    warning: "The same request passes once, if the application sends it again within 26 hours.",
  },
  deny: { text: "Deny", done: "denied" },
  happened: {
    text: "It went through",
    done: "resolved",
    warning:
      "Check with the vendor first. The money stays counted against its caps. An id that the vendor shows as unpaid is refused.",
  },
  did_not_happen: {
    text: "It did not go through",
    done: "resolved",
    warning:
      "Onceward searches the vendor first, and refuses if it finds the payment or gets no answer. Otherwise the reserved money is released, and a retry is sent under the first attempt's idempotency key.",
  },
  mark_seen: { text: "Mark as seen", done: "marked as seen" },
  close: { text: "Dismiss", done: "dismissed" },
};

/** @type {Record<ReviewKind, {about: string, actions: string[]}>} The most urgent come first. */
export const KINDS = {
  unknown: { about: "Outcome unknown", actions: ["happened", "did_not_happen"] },
  reopened: { about: "Paid after being written off", actions: ["close"] },
  breaker: { about: "Key stopped by its breaker", actions: ["close"] },
  approval: { about: "Waiting for approval", actions: ["approve", "deny"] },
  held: { about: "Held as a possible duplicate", actions: ["confirm", "release"] },
  unseen: { about: "Paid without the application knowing", actions: ["mark_seen"] },
  replayed: { about: "Answered as a retry", actions: ["confirm", "send"] },
  suspected: { about: "Paid, and may be a duplicate", actions: ["confirm", "close"] },
};

/**
 * @param {Review[]} items
 * @param {{action: string, object?: string}} action
 * @param {string} done
 */
async function act(items, action, done) {
  /** @type {ItemResult[]} */
  const results = [];
  for (let first = 0; first < items.length; first += AT_ONCE) {
    const some = items.slice(first, first + AT_ONCE).map((item) => item.cursor);
    results.push(...(await send("POST", "/reviews", { items: some, action })).results);
  }
  const failures = results.flatMap(({ error }) => error?.message ?? []);
  const open = results.filter(({ error, resolution }) => !error && !resolution).length;
  const summary =
    `${counted(items.length - failures.length, action.action === "send" ? "request" : "item")} ${done}.` +
    (open ? ` More can be sent from ${counted(open, "item")}.` : "");
  if (!failures.length) return summary;
  throw new Error(
    items.length === 1
      ? failures[0]
      : `${summary} ${failures.length} failed, the first because ${failures[0]}`,
  );
}

/**
 * The box that makes an action its flow's answer. Ticking it shows how far that would reach.
 * @param {Review} item
 * @param {string} action
 */
function rememberBox(item, action) {
  const reach = h("div", { class: "stack", role: "status" });
  const paragraphs = (/** @type {Remembered} */ { summary }) =>
    summary.map((line) => h("p", {}, sentence(line)));
  async function change() {
    fill(reach);
    if (!box.checked) return box.setCustomValidity("");
    // The form cannot be sent until its sender has been told how many items it settles.
    box.setCustomValidity("Wait until the items that this settles are counted.");
    const told = await get(`/reviews/${item.cursor}/preview`, { action }).then(
      (preview) => h("div", "notice info stack close", paragraphs(preview)),
      problem,
    );
    fill(reach, box.checked && told);
    box.setCustomValidity("");
  }
  const box = h("input", { type: "checkbox", change });
  async function remember() {
    const { remembered } = await send("POST", `/reviews/${item.cursor}`, {
      action,
      remember: true,
    });
    return h("div", "stack close", paragraphs(remembered));
  }
  const content = [h("label", "row", box, "Remember this for its whole flow"), reach];
  return { box, content, remember };
}

/**
 * @param {Review[]} items
 * @param {string} action
 */
function start(items, action) {
  const { text, done } = ACTIONS[action];
  const warnings =
    action === "confirm" ? items.map((item) => CONFIRMING[item.kind]) : [ACTIONS[action].warning];
  const warning = [...new Set(warnings)].filter(Boolean).join(" ");
  const canRemember =
    items.length === 1 && items[0].pairing && ["release", "send", "confirm"].includes(action);
  const memory = canRemember ? rememberBox(items[0], action) : null;
  if (!warning && !memory && items.length === 1) return attempt(() => act(items, { action }, done));
  const object = input({ placeholder: "pi_…" });
  const asksForObject = action === "happened" && items.length === 1;
  const content = [
    h(
      "p",
      "notice plain",
      h("strong", {}, [counted(items.length, "item"), total(items)].filter(Boolean).join(", ")),
    ),
    warning && h("p", {}, warning),
    asksForObject &&
      field(
        "The vendor's id for it (optional)",
        object,
        "With this, a retry gets the payment's own answer",
      ),
    memory?.content,
  ];
  const question = {
    title: `${text}?`,
    content,
    verb: text,
    style: action === "send" ? "danger solid" : "primary",
  };
  return ask(question, () =>
    memory?.box.checked
      ? memory.remember()
      : act(items, { action, object: object.value.trim() || undefined }, done),
  );
}

/** @param {Review} item */
function isUnreleasable(item) {
  return item.kind === "held" && !item.can_be_released;
}

/**
 * Says why a hold has no button to release it.
 * @param {Review} item
 */
export function releaseNote(item) {
  const note =
    "This cannot be released, since its next attempt could not be told from the first payment. If it is a new payment, have the application send it with a new Idempotency-Key, and release the item that this opens.";
  return !item.resolution && isUnreleasable(item) && h("p", "quiet", note);
}

/**
 * The actions that all of these items have. A release leaves out the holds that cannot take one.
 * @param {Review[]} items
 */
export function actionButtons(items) {
  const isShared = (/** @type {string} */ action) =>
    items.every((item) => KINDS[item.kind].actions.includes(action));
  const about = items.length === 1 ? `for item ${items[0].cursor}` : "for the selected items";
  return Object.keys(ACTIONS)
    .filter(isShared)
    .flatMap((action) => {
      const some = items.filter((item) => action !== "release" || !isUnreleasable(item));
      const click = () => start(some, action);
      return some.length ? button(ACTIONS[action].text, click, "small", about) : [];
    });
}
