// Forms, confirmations and short-lived messages.

import { fill, h } from "./dom.js";
import { button, problem, sentence } from "./parts.js";

/** @param {Child} message */
export function toast(message) {
  const note = h("div", "toast", message);
  document.querySelector(".toasts")?.append(note);
  setTimeout(() => note.remove(), 7000);
}

/**
 * Runs an action that needs no confirmation, and says how it went.
 * @param {() => Promise<string>} action
 */
export function attempt(action) {
  return action().then(toast, (error) => toast(problem(error)));
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  const labelled = h("label", {}, h("span", {}, label), control);
  return h("div", "field", labelled, hint && h("small", "quiet", sentence(hint)));
}

/**
 * @param {Record<string, string | boolean | undefined>} attributes
 */
export function input(attributes) {
  return h("input", { autocomplete: "off", spellcheck: "false", ...attributes });
}

/**
 * @param {[value: string, text: string][]} options
 * @param {string | null} [chosen]
 * @param {string} [label] If no field gives it one.
 */
export function select(options, chosen, label) {
  const all = options.map(([value, text]) => new Option(text, value, false, value === chosen));
  return h("select", { "aria-label": label }, all);
}

/**
 * A form that shows why its action failed, and cannot be sent twice at once.
 * @param {Child} content
 * @param {Child} buttons
 * @param {() => Promise<unknown>} action
 */
export function form(content, buttons, action) {
  const trouble = h("div", "stack");
  const footer = h("fieldset", "row end", buttons);
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    footer.disabled = true;
    await action().catch((error) => fill(trouble, problem(error)));
    footer.disabled = false;
  };
  return h("form", { class: "stack", submit }, content, trouble, footer);
}

/**
 * @param {string} title
 * @param {(close: () => void) => Child} content
 */
function open(title, content) {
  const dialog = h("dialog", { "aria-label": title, close: () => dialog.remove() });
  fill(
    dialog,
    h("h2", {}, title),
    content(() => dialog.close()),
  );
  document.body.appendChild(dialog).showModal();
}

/**
 * Stays open until the action succeeds. Cancel comes first, so a stray Enter confirms nothing.
 * @param {{title: string, content: Child, verb: string, style?: string}} question
 * @param {() => Promise<Child | void>} action May return what to tell the operator.
 */
export function ask({ title, content, verb, style = "primary" }, action) {
  open(title, (close) => {
    const buttons = [button("Cancel", close), h("button", style, verb)];
    return form(content, buttons, async () => {
      const message = await action();
      close();
      if (message) toast(message);
    });
  });
}

/**
 * @param {string} title
 * @param {string} secret
 * @param {string} advice
 */
export function showSecret(title, secret, advice) {
  const text = h("code", "secret", secret);
  const copy = async () => {
    getSelection()?.selectAllChildren(text);
    await navigator.clipboard.writeText(secret);
    copyButton.textContent = "Copied";
  };
  const copyButton = button("Copy", copy);
  open(title, (close) => {
    const buttons = h(
      "div",
      "row end",
      isSecureContext && copyButton,
      button("Done", close, "primary"),
    );
    return h("div", "stack", h("p", {}, `${advice} It is not shown again.`), text, buttons);
  });
}
