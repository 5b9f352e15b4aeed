import { signIn } from "../api.js";
import { field, form, input } from "../dialog.js";
import { h } from "../dom.js";
import { problem } from "../parts.js";

/**
 * @param {(session: Session) => Promise<void>} enter
 * @param {unknown} error Why a link did not work.
 */
export function signInPage(enter, error) {
  const token = input({ type: "password", required: true, autocomplete: "current-password" });
  const hint = "Or run `onceward dashboard` on the server, which prints a link that signs you in";
  const content = [
    h("div", "brand", h("img", { src: "/assets/icon.svg", alt: "" }), "Onceward"),
    h("h1", {}, "Sign in"),
    !!error && problem(error),
    field("Token", token, hint),
  ];
  const submit = async () => enter(await signIn({ token: token.value }));
  return h(
    "main",
    "door",
    h("div", "card", form(content, h("button", "primary wide", "Sign in"), submit)),
  );
}
