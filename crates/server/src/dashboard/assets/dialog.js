// Forms, confirmations and short-lived messages.

import { Refusal } from "./api.js";
import { changesList } from "./changes.js";
import { fill, h, keepPlace } from "./dom.js";
import { button, problem, sentence } from "./parts.js";

/** Puts the keyboard where it was before the first of the open dialogs. */
let backToThePage = () => {};

/** What is wrong with one control of a form. */
class Mistake extends Error {
  /**
   * @param {HTMLElement} control
   * @param {string} message
   */
  constructor(control, message) {
    super(message);
    this.control = control;
  }
}

/**
 * Reads a control's text. What `read` throws is shown at that control.
 * @template Value
 * @param {HTMLInputElement | HTMLTextAreaElement} control
 * @param {(text: string) => Value} read
 */
export function valueOf(control, read) {
  try {
    return read(control.value);
  } catch (error) {
    throw new Mistake(control, /** @type {Error} */ (error).message);
  }
}

/**
 * The control that an error is about. One with `data-field` stands for that part of the request.
 * @param {HTMLElement} form
 * @param {unknown} error
 */
function mistakeIn(form, error) {
  if (error instanceof Mistake) return error;
  if (!(error instanceof Refusal) || !error.field) return null;
  const { field: path, message } = error;
  const fits = [...form.querySelectorAll("[data-field]")].filter((control) =>
    `${path.replaceAll("[", ".[")}.`.startsWith(
      `${control.getAttribute("data-field")?.replaceAll("[", ".[")}.`,
    ),
  );
  const control = fits.at(-1);
  if (!(control instanceof HTMLElement) || control.closest("[hidden]")) return null;
  return new Mistake(control, message.replace(`${path}: `, ""));
}

/**
 * Returns what takes it away again.
 * @param {Mistake} mistake
 */
function showMistake({ control, message }) {
  const id = `mistake-${document.querySelectorAll("dialog").length}`;
  const note = h("small", { class: "mistake", role: "alert", id }, sentence(message));
  (control.closest(".field, .entry") ?? control.parentElement)?.append(note);
  for (let fold = control.closest("details"); fold;) {
    fold.open = true;
    fold = fold.parentElement?.closest("details") ?? null;
  }
  control.setAttribute("aria-describedby", id);
  control.ariaInvalid = "true";
  control.focus();
  note.scrollIntoView({ block: "nearest" });
  return () => {
    note.remove();
    control.ariaInvalid = null;
  };
}

/**
 * @param {Difference[]} changes
 * @param {(() => void) | undefined} startAgain
 */
function staleNotice(changes, startAgain) {
  return h(
    "div",
    { class: "notice bad stack close", role: "alert" },
    h("strong", {}, "Nothing was saved, because this has changed since you opened it"),
    changesList(changes),
    startAgain && h("div", "row", button("Start again from that", startAgain, "small")),
  );
}

/** @param {Child} message */
export function toast(message) {
  const note = h("div", "toast", message);
  document.querySelector(".toasts")?.append(note);
  setTimeout(() => note.remove(), 7000);
}

/**
 * Runs an action that needs no confirmation, and says how it went.
 * @param {() => Promise<Child | void>} action
 */
export function attempt(action) {
  return action().then(
    (message) => message && toast(message),
    (error) => toast(problem(error)),
  );
}

/**
 * As `attempt`, for a button whose action may take seconds. Until that ends, it takes no click.
 * @param {Parameters<typeof attempt>[0]} action
 * @returns {(event: Event) => Promise<void>}
 */
export function oneAtATime(action) {
  return async ({ currentTarget: own }) => {
    // A disabled button would lose the focus.
    if (!(own instanceof Element) || own.ariaBusy) return;
    own.ariaBusy = "true";
    await attempt(action);
    own.ariaBusy = null;
  };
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
 * A box that grows with a list.
 * @param {string} value
 * @param {Record<string, string | boolean | undefined>} attributes
 */
export function listInput(value, attributes) {
  return Object.assign(h("textarea", { rows: "1", spellcheck: "false", ...attributes }), { value });
}

/**
 * A form that shows why its action failed, and cannot be sent twice at once.
 * @param {Child} content
 * @param {Child} buttons
 * @param {() => Promise<unknown>} action
 * @param {() => void} [startAgain] Opens it anew, after an edit that came too late.
 */
export function form(content, buttons, action, startAgain) {
  const trouble = h("div", "stack");
  const footer = h("fieldset", "row end", buttons);
  let clear = () => {};
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (footer.disabled) return;
    const restore = keepPlace(whole);
    footer.disabled = true;
    clear();
    fill(trouble);
    const error = await Promise.resolve()
      .then(action)
      .then(
        () => null,
        (thrown) => thrown,
      );
    footer.disabled = false;
    if (!error) return;
    restore();
    const mistake = mistakeIn(whole, error);
    if (mistake) return void (clear = showMistake(mistake));
    fill(trouble, error.changes ? staleNotice(error.changes, startAgain) : problem(error));
    footer.scrollIntoView({ block: "nearest" });
  };
  const whole = h("form", { class: "stack", submit }, content, trouble, footer);
  return whole;
}

/**
 * @param {string} title
 * @param {(close: () => void) => Child} content
 * @param {{insists?: boolean, style?: string}} options Escape does not close one that insists.
 */
export function open(title, content, { insists, style } = {}) {
  if (!document.querySelector("dialog")) backToThePage = keepPlace(document.body);
  function close() {
    if (!dialog.isConnected) return;
    dialog.close();
    dialog.remove();
    if (!document.querySelector("dialog")) backToThePage();
  }
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", {
    class: style,
    "aria-label": title,
    closedby: insists ? "none" : undefined,
    // What is under way would end with nowhere to say how it went.
    cancel: (event) => (insists || dialog.querySelector(":disabled")) && event.preventDefault(),
    // Some browsers let a second Escape through, whatever the page says.
    close: () => (insists && dialog.isConnected ? dialog.showModal() : close()),
  });
  fill(dialog, h("h2", {}, title), content(close));
  document.body.appendChild(dialog).showModal();
  return close;
}

/**
 * Stays open until the action succeeds. Cancel comes first, so a stray Enter confirms nothing.
 * @param {Question} question
 * @param {() => Promise<Child | void>} action May return what to tell the operator.
 */
export function ask({ title, content, verb, style = "primary", isWide, startAgain }, action) {
  const draw = (/** @type {() => void} */ close) => {
    const buttons = [button("Cancel", close), h("button", style, verb)];
    async function agree() {
      const message = await action();
      close();
      if (message) toast(message);
    }
    function again() {
      close();
      if (startAgain) attempt(startAgain);
    }
    return form(content, buttons, agree, startAgain && again);
  };
  open(title, draw, { style: isWide ? "wide" : "" });
}

/**
 * Stays until the operator says that the secret is stored.
 * @param {string} title
 * @param {string} secret
 * @param {string} advice
 */
export function showSecret(title, secret, advice) {
  const text = h("code", { class: "secret", tabindex: "-1", autofocus: true }, secret);
  const copy = async () => {
    getSelection()?.selectAllChildren(text);
    await navigator.clipboard.writeText(secret);
    copyButton.textContent = "Copied";
  };
  const copyButton = button("Copy", copy);
  const stay = (/** @type {Event} */ leaving) => leaving.preventDefault();
  addEventListener("beforeunload", stay);
  const content = [
    h("p", {}, `${advice} It is not shown again.`),
    text,
    h("label", "row", h("input", { type: "checkbox", required: true }), "I have stored it"),
  ];
  const draw = (/** @type {() => void} */ close) =>
    form(content, [isSecureContext && copyButton, h("button", "primary", "Done")], async () => {
      removeEventListener("beforeunload", stay);
      close();
    });
  open(title, draw, { insists: true });
}
