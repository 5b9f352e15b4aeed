// What can be done to a key, from the list or from its own page.

import { get, send } from "../api.js";
import { ask, attempt, field, input, showSecret } from "../dialog.js";
import { h } from "../dom.js";
import { button } from "../parts.js";
import { defaultWindows } from "./duplicates-form.js";
import { editForm, newKeyForm, seenOf } from "./key-form.js";
import { resume, stop, stopName } from "./stops.js";

/** @param {Account[]} accounts */
export async function createKey(accounts) {
  const { content, read } = newKeyForm(await defaultWindows(), accounts);
  ask({ title: "New key", content, verb: "Create key", isWide: true }, async () => {
    const { name, secret } = await send("POST", "/keys", read());
    const advice = "Give this to the application in place of the vendor's secret.";
    showSecret(`The secret of ${name}`, secret, advice);
  });
}

/** @param {string} id */
async function edit(id) {
  /** @type {[Key, Record<string, string>]} */
  const [key, windows] = await Promise.all([get(`/keys/${id}`), defaultWindows()]);
  const { content, read } = editForm(windows, key);
  const startAgain = () => edit(id);
  ask({ title: `Edit ${key.name}`, content, verb: "Save", isWide: true, startAgain }, async () => {
    const changes = read();
    if (!Object.keys(changes).length) return "Nothing was changed.";
    await send("PATCH", `/keys/${id}`, { ...changes, seen: seenOf(key) });
    return `Saved ${key.name}.`;
  });
}

/** @param {Key} key */
function rotate(key) {
  const grace = input({ value: "1h", required: true, "data-field": "grace" });
  const content = [
    h("p", {}, "The key gets a new secret, and keeps its caps, its spend and its history."),
    field("The old secret still works for", grace, "Such as 15m or 2d. With 0s it ends at once"),
  ];
  ask({ title: `Rotate ${key.name}?`, content, verb: "Rotate" }, async () => {
    const { secret } = await send("POST", `/keys/${key.id}/rotate`, { grace: grace.value });
    const advice = "Give this to the application before the old one ends.";
    showSecret(`The new secret of ${key.name}`, secret, advice);
  });
}

/** @param {Key} key */
function revoke(key) {
  const text =
    "It and its children end for good, and their calls are refused. To pause a key, stop it instead.";
  const content = h("p", {}, text);
  const question = { title: `Revoke ${key.name}?`, content, verb: "Revoke", style: "danger solid" };
  ask(question, () => send("POST", `/keys/${key.id}/revoke`).then(() => `${key.name} is revoked.`));
}

/**
 * It works the key's own switch. One that is stopped by another offers Stop, and not Resume.
 * @param {Key} key
 */
function stopSwitch({ id, name, stopped_by }) {
  const others = stopped_by.filter((own) => own.key !== name).map(stopName);
  if (others.length === stopped_by.length) {
    const effect = "Its calls, and those of its children, are refused until you resume it.";
    return button("Stop", () => stop({ key: id }, name, effect), "small", name);
  }
  const text = `It stays stopped with ${others.join(" and ")}, and starts as soon as that is resumed.`;
  const warning = others.length > 0 && h("p", "notice warn", text);
  return button("Resume", () => resume({ key: id }, name, warning), "small", name);
}

/** @param {Key} key */
export function keyActions(key) {
  if (key.status === "revoked" || key.status === "expired") return null;
  return h(
    "div",
    "row",
    button("Edit", () => attempt(() => edit(key.id)), "small", key.name),
    button("Rotate", () => rotate(key), "small", key.name),
    stopSwitch(key),
    button("Revoke", () => revoke(key), "small danger", key.name),
  );
}
