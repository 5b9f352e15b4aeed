import { get, getAll, send } from "../api.js";
import { ask, field, input, select, showSecret } from "../dialog.js";
import { h } from "../dom.js";
import { badge, button, card, empty, heading, live, pager, table, time } from "../parts.js";

function create() {
  const name = input({ required: true, maxlength: "100" });
  const role = select([
    ["read_only", "Read only"],
    ["admin", "Admin"],
  ]);
  const content = [
    field("Name", name, "Whose it is. The record of actions shows this"),
    field("Role", role),
  ];
  ask({ title: "New token", content, verb: "Create token" }, async () => {
    const { secret } = await send("POST", "/tokens", { name: name.value.trim(), role: role.value });
    showSecret("The new token", secret, "It signs in to this dashboard, and opens the admin API.");
  });
}

/** @param {Token} token */
function revoke({ name }) {
  const content = h(
    "p",
    {},
    "It stops working at once, and every browser that signed in with it is signed out.",
  );
  const question = { title: `Revoke ${name}?`, content, verb: "Revoke", style: "danger solid" };
  ask(question, () =>
    send("POST", `/tokens/${encodeURIComponent(name)}/revoke`).then(() => `${name} is revoked.`),
  );
}

/**
 * A request's body, on one line.
 * @param {unknown} value
 * @returns {string}
 */
function inWords(value) {
  if (Array.isArray(value)) return value.map(inWords).join("; ") || "none";
  if (typeof value !== "object" || value === null) return String(value);
  const given = Object.entries(value).filter(([, part]) => part !== null);
  return given.map(([name, part]) => `${name}: ${inWords(part)}`).join(", ");
}

/**
 * Says what an action was as the OpenAPI document does, and names keys.
 * @param {Record<string, Record<string, {summary: string} | undefined>>} paths
 * @param {Key[]} keys
 */
function describer(paths, keys) {
  const names = new Map(keys.map((key) => [key.id, key.name]));
  const named = (/** @type {string} */ text) =>
    text.replace(/key_\w{32}/g, (id) => names.get(id) ?? id);
  return (/** @type {AdminAction} */ { method, path, details }) => {
    const subject = path.split("/")[2];
    const route = Object.keys(paths).find((own) => own.replace(/{.*}/, () => subject) === path);
    const summary = paths[route ?? ""]?.[method.toLowerCase()]?.summary ?? `${method} ${path}`;
    const text = named([subject, details && inWords(details)].filter(Boolean).join(", "));
    return [summary, text && h("small", { class: "quiet clamp", title: text }, text)];
  };
}

/** @param {AdminAction} action */
function outcome({ status }) {
  if (status === null) return badge("unknown", "No outcome");
  return status < 400 ? badge("succeeded", "Done") : badge("failed", `Failed, ${status}`);
}

/** @param {Visit} visit */
export async function accessPage(visit) {
  const [{ paths }, keys] = await Promise.all([get("/openapi.json"), getAll("/keys")]);
  const what = describer(paths, keys);
  /** @type {() => Promise<[Token[], List<AdminAction>]>} */
  const load = () =>
    Promise.all([getAll("/tokens"), get("/actions", { cursor: visit.params.get("cursor") })]);
  const lists = await live(
    visit.signal,
    load,
    ([tokens, actions]) => [
      card(
        "Tokens",
        null,
        tokens.length
          ? table(tokens, [
              ["Name", "lead name", (token) => token.name],
              [
                "Role",
                "lead",
                (token) =>
                  token.revoked_at
                    ? badge("revoked")
                    : badge("observe", token.role === "admin" ? "Admin" : "Read only"),
              ],
              ["Created", "quiet", (token) => time(token.created_at)],
              [
                "",
                "actions",
                (token) =>
                  visit.canAct &&
                  !token.revoked_at &&
                  button("Revoke", () => revoke(token), "small danger", token.name),
              ],
            ])
          : empty(
              "Everyone shares the server's token",
              "Give each person a token of their own, so that the record says who did what",
            ),
      ),
      card(
        "Admin actions",
        null,
        table(actions.data, [
          ["Time", "quiet tight", (action) => time(action.at)],
          ["Who", "lead name", (action) => action.who],
          ["Action", "main", what],
          ["Outcome", "lead", outcome],
        ]),
        pager(visit, actions),
      ),
    ],
    5,
  );
  return [
    heading(
      "Access",
      "Who can sign in, and all that they have changed.",
      visit.canAct && button("New token", create, "primary"),
    ),
    lists,
  ];
}
