import { get, getAll } from "../api.js";
import { attempt, input } from "../dialog.js";
import { h } from "../dom.js";
import { capInWords, when } from "../format.js";
import { live } from "../live.js";
import { button, card, empty, heading, pager, searchForm, table, tabs } from "../parts.js";
import { createKey, keyActions } from "./key-actions.js";
import { keyPage, lines, statusOf } from "./key.js";

/** @param {Key} key */
function about({ id, name, account, parent, expires_at }) {
  const notes = [account, parent && `under ${parent}`, expires_at && `until ${when(expires_at)}`];
  return [
    h("a", { href: `#/keys/${id}` }, name),
    h("small", "quiet", notes.filter(Boolean).join(" · ")),
  ];
}

/**
 * @param {Account[]} accounts
 * @param {boolean} isFiltered
 */
function nothing(accounts, isFiltered) {
  if (isFiltered) return empty("No key matches", "A search takes a part of a name, or a whole id");
  const add = h("a", { class: "button", href: "#/accounts" }, "Go to accounts");
  return accounts.length
    ? empty("No keys yet", "Make one for each application, with the caps that it needs")
    : empty("No vendor account yet", "Add one first, and then make its keys here", add);
}

/** @param {Visit} visit */
export async function keysPage(visit) {
  if (visit.id) return keyPage(visit);
  const { search, show = "", cursor } = Object.fromEntries(visit.params);
  const query = { search, cursor, limit: 100, newest_first: true };
  const [stopped, observing] = [show === "stopped", show === "observing"];
  /** @type {Account[]} */
  const accounts = await getAll("/accounts");
  const draw = (/** @type {List<Key>} */ keys) => {
    const list = table(keys.data, [
      ["Key", "lead name", about],
      ["Status", "lead", statusOf],
      ["Caps", "rest", (key) => lines(key.caps.map(capInWords), "No cap")],
      ["", "actions", (key) => visit.canAct && keyActions(key)],
    ]);
    const content = keys.data.length ? list : nothing(accounts, !!(search || show));
    return card("", null, content, pager(visit, keys));
  };
  const box = input({
    type: "search",
    "aria-label": "Search",
    placeholder: "Name or id",
    value: search,
  });
  const create = () => attempt(() => createKey(accounts));
  return [
    heading(
      "Keys",
      "What applications hold in place of the vendor's secret. The newest come first.",
      visit.canAct && accounts.length > 0 && button("New key", create, "primary"),
    ),
    h(
      "div",
      "row",
      searchForm(visit, box, () => ({ search: box.value.trim() })),
      tabs(visit, "show", show, [
        ["", "All"],
        ["stopped", "Stopped"],
        ["observing", "Observing"],
      ]),
    ),
    await live(visit.signal, () => get("/keys", { ...query, stopped, observing }), draw, 5),
  ];
}
