import { signIn } from "../api.js";
import { field, form, input, open } from "../dialog.js";
import { h } from "../dom.js";
import { problem } from "../parts.js";

/**
 * @param {(session: Session) => Promise<void>} enter
 * @param {Child} opening
 */
function signInForm(enter, opening) {
  const token = input({ type: "password", required: true, autocomplete: "current-password" });
  const hint = "Or run `onceward dashboard` on the server, which prints a link that signs you in";
  const submit = async () => enter(await signIn({ token: token.value }));
  return form(
    [opening, field("Token", token, hint)],
    h("button", "primary wide", "Sign in"),
    submit,
  );
}

/**
 * @param {(session: Session) => Promise<void>} enter
 * @param {unknown} error Why a link did not work.
 */
export function signInPage(enter, error) {
  const opening = [
    h("div", "brand", h("img", { src: "/assets/icon.svg", alt: "" }), "Onceward"),
    h("h1", {}, "Sign in"),
    !!error && problem(error),
  ];
  return h("main", "door", h("div", "card", signInForm(enter, opening)));
}

/**
 * Hides the page and keeps it, with any form that is open. Returns what closes this again.
 * @param {(session: Session) => Promise<void>} enter
 */
export function askToSignInAgain(enter) {
  const text = h("p", {}, "Sign in again, here or on another tab. What you were typing is kept.");
  const options = { insists: true, style: "curtain" };
  return open("Your session has ended", () => signInForm(enter, text), options);
}
