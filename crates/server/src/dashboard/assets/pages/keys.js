import { get, getAll, send } from "../api.js";
import { ask, attempt, field, input, showSecret } from "../dialog.js";
import { h } from "../dom.js";
import { capSize, capTerms, when } from "../format.js";
import { badge, button, card, empty, heading, live, pager, table } from "../parts.js";
import { keyForm } from "./key-form.js";

/** @param {Account[]} accounts */
function create(accounts) {
  const { content, read } = keyForm(accounts);
  ask({ title: "New key", content, verb: "Create key" }, async () => {
    const key = await send("POST", "/keys", read());
    showSecret(
      "Your new key",
      key.secret,
      "Give this to the application in place of the vendor's secret.",
    );
  });
}

/** @param {Key} key */
function edit(key) {
  const { content, read } = keyForm([], key);
  ask({ title: `Edit ${key.name}`, content, verb: "Save" }, () =>
    send("PATCH", `/keys/${key.id}`, read()).then(() => "Saved."),
  );
}

/** @param {Key} key */
function rotate(key) {
  const grace = input({ value: "1h", required: true });
  const content = [
    h("p", {}, "The key gets a new secret, and keeps its caps, its spend and its history."),
    field("The old secret still works for", grace, "Such as 15m or 2d. With 0s it ends at once"),
  ];
  ask({ title: `Rotate ${key.name}?`, content, verb: "Rotate" }, async () => {
    const { secret } = await send("POST", `/keys/${key.id}/rotate`, { grace: grace.value });
    showSecret("The new secret", secret, "Give this to the application before the old one ends.");
  });
}

/** @param {Key} key */
function revoke(key) {
  const content = h(
    "p",
    {},
    "Its calls, and those of its children, are refused for good. To pause a key, stop it instead.",
  );
  const question = { title: `Revoke ${key.name}?`, content, verb: "Revoke", style: "danger solid" };
  ask(question, () => send("POST", `/keys/${key.id}/revoke`).then(() => `${key.name} is revoked.`));
}

/** @param {Key} key */
function stop(key) {
  const content = h(
    "p",
    {},
    "Its calls, and those of its children, are refused until you resume it.",
  );
  const question = { title: `Stop ${key.name}?`, content, verb: "Stop", style: "danger solid" };
  ask(question, () => send("POST", "/stop", { key: key.id }).then(() => `${key.name} is stopped.`));
}

/** @param {Key} key */
async function resume(key) {
  await send("POST", "/resume", { key: key.id });
  const { status } = await get(`/keys/${key.id}`);
  if (status === "active") return `${key.name} is active again.`;
  throw new Error(
    `\`${key.name}\` is still stopped, by its parent, its account or the switch for all traffic`,
  );
}

/** @param {Key} key */
function actions(key) {
  if (key.status === "revoked" || key.status === "expired") return null;
  return h(
    "div",
    "row",
    button("Edit", () => edit(key), "small", key.name),
    button("Rotate", () => rotate(key), "small", key.name),
    key.status === "stopped"
      ? button("Resume", () => attempt(() => resume(key)), "small", key.name)
      : button("Stop", () => stop(key), "small", key.name),
    button("Revoke", () => revoke(key), "small danger", key.name),
  );
}

/** @param {Key} key */
function about({ id, name, account, parent, expires_at, allow }) {
  const notes = [
    account,
    parent && `under ${parent}`,
    expires_at && `until ${when(expires_at)}`,
    allow.join(", "),
  ];
  return [
    h("a", { href: `#/calls?key=${id}` }, name),
    h("small", "quiet", notes.filter(Boolean).join(" · ")),
  ];
}

/** @param {Key} key */
function caps(key) {
  const all = key.caps.map((cap) =>
    h("div", {}, capSize(cap), h("span", "quiet", ` ${capTerms(cap)}`)),
  );
  return all.length ? all : h("span", "quiet", "No cap");
}

/** @param {Visit} visit */
export function keysPage(visit) {
  /** @type {() => Promise<[Account[], List<Key>]>} */
  const load = () =>
    Promise.all([
      getAll("/accounts"),
      get("/keys", { limit: 100, cursor: visit.params.get("cursor") }),
    ]);
  return live(
    visit.signal,
    load,
    ([accounts, keys]) => {
      const nothing = accounts.length
        ? empty(
            "No keys yet",
            "Make one for each application, with the operations and the caps that it needs",
          )
        : empty(
            "No vendor account yet",
            "Register one with `onceward accounts add stripe`. Then make its keys here",
          );
      const list = table(keys.data, [
        ["Key", "main first", about],
        [
          "Status",
          "",
          (key) =>
            h(
              "span",
              "badges",
              badge(key.status),
              key.duplicates.mode === "observe" && badge("observe", "Observing"),
            ),
        ],
        ["Caps", "tight", caps],
        ["", "actions", (key) => visit.canAct && actions(key)],
      ]);
      return [
        heading(
          "Keys",
          "What applications hold in place of the vendor's secret.",
          visit.canAct &&
            accounts.length > 0 &&
            button("New key", () => create(accounts), "primary"),
        ),
        card("", null, keys.data.length ? list : nothing, pager(visit, keys)),
      ];
    },
    5,
  );
}
