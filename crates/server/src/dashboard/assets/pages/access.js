import { get, getAll, send } from "../api.js";
import { ask, field, input, select, showSecret } from "../dialog.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { badge, button, card, empty, heading, pager, table, time } from "../parts.js";
import { recordTable } from "./record.js";

function create() {
  const name = input({ required: true, "data-field": "name" });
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

/** @param {Visit} visit */
export async function accessPage(visit) {
  const { paths } = await get("/openapi.json");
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
      card("Admin actions", null, recordTable(actions.data, paths), pager(visit, actions)),
    ],
    5,
  );
  return [
    heading(
      "Access",
      "Who can sign in, and all that they have changed or tried to.",
      visit.canAct && button("New token", create, "primary"),
    ),
    lists,
  ];
}
