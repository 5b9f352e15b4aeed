// What can be done about each kind of review item, to one or to many, and what that does to money.

import { announceChange, get, send, sendQuietly } from "../api.js";
import { ask, attempt, field, input } from "../dialog.js";
import { fill, h } from "../dom.js";
import { counted, money, total } from "../format.js";
import { button, problem, sentence } from "../parts.js";

/** Each may wait on a vendor, so a request carries few. */
const AT_ONCE = 20;
const MOST_NAMED = 5;

/**
 * `effect` stands beside the button, and `warning` is added when it asks first. `it` is the sum or
 * the message, `moves` what becomes of that, and `stays` says that nothing does.
 * @type {Record<string, {text: string, done: string, warning?: string, movesMoney?: boolean,
 *   effect: (words: {it: string, moves: string, stays: string}, kind: ReviewKind) => string}>}
 */
const ACTIONS = {
  confirm: {
    text: "Confirm duplicate",
    done: "confirmed",
    effect: ({ it, stays }, kind) =>
      kind === "held"
        ? `${stays} The next attempt, within 26 hours, gets the earlier answer, unless this payer pays that amount daily.`
        : kind === "replayed"
          ? `${stays} The application keeps the earlier answer.`
          : `${stays} This only notes that ${it} went through twice, and takes nothing back.`,
  },
  release: {
    text: "Let next attempt through",
    done: "released",
    effect: ({ moves }) => `${moves} as well, if the application tries again within 26 hours.`,
    warning: "Unless it is remembered, later attempts are judged as usual.",
  },
  send: {
    text: "Send now",
    done: "sent",
    movesMoney: true,
    effect: ({ moves }) => `${moves} as well, at once. The application is not told.`,
    warning:
      "It cannot be undone. An item's oldest request is sent, once, under its key's caps. The item stays open if it has more, or if nothing moves.",
  },
  refund: {
    text: "Refund",
    done: "refunded",
    movesMoney: true,
    effect: ({ it }) => `Gives ${it} back to the payer, at once. The earlier payment stands.`,
    warning:
      "It cannot be undone, and no key's cap applies. Onceward reads both payments from the vendor first, and refuses if the payer would be left having paid nothing.",
  },
  approve: {
    text: "Approve",
    done: "approved",
    effect: ({ moves }) => `${moves}, if the application asks again within 26 hours.`,
    warning: "The same request passes once.",
  },
  deny: { text: "Deny", done: "denied", effect: ({ stays }) => stays },
  happened: {
    text: "It went through",
    done: "resolved",
    effect: ({ it, stays }) => `${stays} Caps go on counting ${it}, and no retry is sent.`,
    warning:
      "It cannot be undone, so check with the vendor first. An id that the vendor shows as unpaid is refused.",
  },
  did_not_happen: {
    text: "It did not go through",
    done: "resolved",
    effect: ({ it }) => `Caps stop counting ${it}, and the application's next retry is sent.`,
    warning:
      "It cannot be undone. Onceward searches the vendor first, and refuses if it finds it or gets no answer.",
  },
  mark_seen: {
    text: "Mark as seen",
    done: "marked as seen",
    effect: ({ stays }) => `${stays} An equal request is no longer taken for its retry.`,
  },
  close: { text: "Dismiss", done: "dismissed", effect: ({ stays }) => `${stays} The item closes.` },
  undo: {
    text: "Undo",
    done: "open again",
    effect: ({ stays }) => `${stays} The item opens again.`,
  },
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
  suspected: { about: "Paid, and may be a duplicate", actions: ["refund", "confirm", "close"] },
};

/** @param {{kind: ReviewKind, is_message: boolean}} item */
export function kindOf({ kind, is_message }) {
  return is_message ? KINDS[kind].about.replace(/^Paid/, "Sent") : KINDS[kind].about;
}

/** @param {Review} item */
function nameOf({ cursor, amount, request }) {
  const about = [amount && money(amount), request?.counterparty].filter(Boolean).join(", ");
  return `Item ${cursor}${about && ` (${about})`}`;
}

/**
 * @param {Review[]} items
 * @param {string} action
 */
function effectOf(items, action) {
  const noun = items.length === 1 ? "the message" : "the messages";
  const it = items.every((item) => item.is_message) ? noun : total(items) || "the money";
  const words =
    it === noun
      ? { it, moves: `Sends ${it}`, stays: "Nothing is sent." }
      : { it, moves: `Moves ${it}`, stays: "No money moves." };
  const kinds = [...new Set(items.map((item) => item.kind))];
  return [...new Set(kinds.map((kind) => ACTIONS[action].effect(words, kind)))].join(" ");
}

/**
 * In lots. A send says how many requests it saw, so items that differ in that go apart.
 * @param {Review[]} items
 * @param {{action: string, object?: string}} action
 */
function* requestsFor(items, action) {
  const seen = (/** @type {Review} */ item) => (action.action === "send" ? item.count : undefined);
  for (const [count, alike] of Map.groupBy(items, seen)) {
    for (let first = 0; first < alike.length; first += AT_ONCE) {
      const numbers = alike.slice(first, first + AT_ONCE).map((item) => item.cursor);
      yield { items: numbers, action: { ...action, count } };
    }
  }
}

/**
 * Says how many succeeded, whatever else happens.
 * @param {Review[]} items
 * @param {{action: string, object?: string}} action
 * @param {OnDone} report
 * @param {HTMLElement} [progress]
 */
async function act(items, action, report, progress) {
  /** @type {ItemResult[]} */
  const results = [];
  let cutShort;
  try {
    for (const request of requestsFor(items, action)) {
      results.push(...(await sendQuietly("POST", "/reviews", request)).results);
      if (progress && items.length > AT_ONCE)
        fill(progress, `${results.length} of ${items.length}…`);
    }
  } catch (error) {
    cutShort = /** @type {Error} */ (error).message;
  }
  const succeeded = new Map(results.filter((own) => !own.error).map((own) => [own.item, own]));
  const done = items.filter((item) => succeeded.has(item.cursor));
  const { done: verb, movesMoney } = ACTIONS[action.action];
  const can_be_undone =
    !movesMoney && !["happened", "did_not_happen", "undo"].includes(action.action);
  const resolutionOf = (/** @type {Review} */ item) =>
    succeeded.get(item.cursor)?.resolution ?? null;
  report(done.map((item) => ({ ...item, resolution: resolutionOf(item), can_be_undone })));
  announceChange();

  const open = action.action === "send" ? done.filter((item) => !resolutionOf(item)).length : 0;
  const more = open ? ` More can be sent from ${counted(open, "item")}.` : "";
  const failed = results.find((own) => own.error);
  if (items.length === 1) {
    if (done.length) return `${nameOf(items[0])}: ${verb}.${more}`;
    throw new Error(`${nameOf(items[0])}: ${failed?.error?.message ?? cutShort}`);
  }
  const summary = `${done.length.toLocaleString()} of ${counted(items.length, "item")} ${verb}.${more}`;
  if (done.length === items.length) return summary;
  const reasons = [
    failed &&
      `${results.length - done.length} failed, first item ${failed.item}: ${failed.error?.message}`,
    cutShort && `It was cut short, and the list shows what is still open: ${cutShort}`,
  ];
  throw new Error(`${summary} ${reasons.filter(Boolean).join(". ")}`);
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
    const body = { action, remember: true, count: action === "send" ? item.count : undefined };
    const { remembered } = await send("POST", `/reviews/${item.cursor}`, body);
    return h("div", "stack close", paragraphs(remembered));
  }
  const content = [h("label", "row", box, "Remember this for its whole flow"), reach];
  return { box, content, remember };
}

/** @param {Review[]} items */
function named(items) {
  const sum = [counted(items.length, "item"), total(items)].filter(Boolean).join(", ");
  const rest = items.length - MOST_NAMED;
  return h(
    "div",
    "notice plain",
    items.length > 1 && h("strong", {}, sum),
    items.slice(0, MOST_NAMED).map((item) => h("div", {}, nameOf(item))),
    rest > 0 && h("div", "quiet", `And ${rest.toLocaleString()} more`),
  );
}

/**
 * @param {Review[]} items
 * @param {string} action
 * @param {OnDone} report
 */
export function start(items, action, report) {
  const { text, warning, movesMoney } = ACTIONS[action];
  const isOne = items.length === 1;
  const canRemember = isOne && items[0].pairing && ["release", "send", "confirm"].includes(action);
  const memory = canRemember ? rememberBox(items[0], action) : null;
  if (isOne && !warning && !memory) return void attempt(() => act(items, { action }, report));
  const [object, progress] = [input({ placeholder: "pi_…" }), h("div", "stack quiet")];
  const hint = "With this, a retry gets its own answer";
  const content = [
    named(items),
    h("p", {}, h("strong", {}, effectOf(items, action)), " ", warning),
    action === "happened" && isOne && field("The vendor's id for it (optional)", object, hint),
    memory?.content,
    progress,
  ];
  let left = items;
  /** @type {OnDone} */
  function note(done) {
    // Pressing again after a failure must not act twice on those that succeeded.
    const numbers = new Set(done.map((item) => item.cursor));
    left = left.filter((item) => !numbers.has(item.cursor));
    report(done);
  }
  const style = movesMoney ? "danger solid" : "primary";
  ask({ title: `${text}?`, content, verb: text, style }, () =>
    memory?.box.checked
      ? memory.remember()
      : act(left, { action, object: object.value.trim() || undefined }, note, progress),
  );
}

/**
 * @param {Review} item
 * @param {string} action
 */
export function takes(item, action) {
  if (item.resolution) return action === "undo" && item.can_be_undone;
  const isPossible = { release: item.can_be_released, refund: item.can_be_refunded }[action];
  return KINDS[item.kind].actions.includes(action) && isPossible !== false;
}

/**
 * Says why a hold has no button to release it.
 * @param {Review} item
 */
export function releaseNote(item) {
  const note =
    "This cannot be released, since its next attempt could not be told from the first. If it is new, have the application send it with a new Idempotency-Key, and release the item that this opens.";
  const isStuck = item.kind === "held" && !item.resolution && !item.can_be_released;
  return isStuck && h("p", "quiet", note);
}

/**
 * @param {string} action
 * @param {(event: Event) => unknown} click
 * @param {string} about
 */
export function actionButton(action, click, about) {
  return button(
    ACTIONS[action].text,
    click,
    ACTIONS[action].movesMoney ? "small danger" : "small",
    about,
  );
}

/**
 * The actions that all of these items' kinds have. Each leaves out the items that cannot take it.
 * @param {Review[]} items
 * @param {OnDone} report
 * @param {string} about
 */
export function actionButtons(items, report = () => {}, about = `for item ${items[0]?.cursor}`) {
  const isShared = (/** @type {string} */ action) =>
    action === "undo" || items.every((item) => KINDS[item.kind].actions.includes(action));
  return Object.keys(ACTIONS)
    .filter(isShared)
    .flatMap((action) => {
      const some = items.filter((item) => takes(item, action));
      return some.length ? actionButton(action, () => start(some, action, report), about) : [];
    });
}

/**
 * An open item's buttons, each with what it will do.
 * @param {Review} item
 * @param {OnDone} report
 */
export function choices(item, report) {
  const choice = (/** @type {string} */ action) =>
    h(
      "div",
      "stack close",
      actionButton(action, () => start([item], action, report), `for item ${item.cursor}`),
      h("small", "quiet", effectOf([item], action)),
    );
  return h(
    "div",
    "choices",
    KINDS[item.kind].actions.filter((own) => takes(item, own)).map(choice),
  );
}
