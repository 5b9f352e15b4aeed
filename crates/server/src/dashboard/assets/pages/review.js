import { get, getAll, news } from "../api.js";
import { attempt } from "../dialog.js";
import { fill, h } from "../dom.js";
import { counted, money, total, words } from "../format.js";
import {
  badge,
  button,
  card,
  empty,
  heading,
  live,
  pager,
  sentence,
  tabs,
  time,
} from "../parts.js";
import { KINDS, actionButtons, releaseNote } from "./review-actions.js";

/** The items that are ticked, and the bar that acts on them. */
class Selection {
  /** @type {Map<number, Review>} */
  items = new Map();
  /** @type {Map<number, HTMLInputElement>} */
  boxes = new Map();
  bar = h("div", "row");

  /** @param {Review} item */
  box(item) {
    const change = () => {
      if (!this.items.delete(item.cursor)) this.items.set(item.cursor, item);
      this.draw();
    };
    const checked = this.items.has(item.cursor);
    const box = h("input", {
      type: "checkbox",
      "aria-label": `Select item ${item.cursor}`,
      checked,
      change,
    });
    this.boxes.set(item.cursor, box);
    return box;
  }

  /** @param {Review[]} items */
  set(items) {
    this.items = new Map(items.map((item) => [item.cursor, item]));
    for (const [cursor, box] of this.boxes) box.checked = this.items.has(cursor);
    this.draw();
  }

  draw() {
    const items = [...this.items.values()];
    const buttons = actionButtons(items);
    fill(
      this.bar,
      items.length > 0 && [
        h(
          "strong",
          {},
          [`${items.length.toLocaleString()} selected`, total(items)].filter(Boolean).join(", "),
        ),
        buttons.length ? buttons : h("span", "quiet", "Select one kind to act on them together."),
        button("Clear", () => this.set([]), "small"),
      ],
    );
  }
}

/**
 * @param {Review} item
 * @param {string | undefined} keyName
 * @param {Selection | null} selection Absent for those who cannot act.
 */
function entry(item, keyName, selection) {
  const link = h(
    "a",
    { href: item.payment ? `#/payments/${item.payment}` : "#/keys" },
    item.payment ? "See the attempts" : "See the key",
  );
  const notes = [
    `Item ${item.cursor}`,
    keyName,
    time(item.at),
    item.count > 1 && `${item.count} times`,
    link,
  ];
  return h(
    "li",
    "item",
    !item.resolution && selection?.box(item),
    h(
      "div",
      "stack close",
      h(
        "div",
        "row",
        item.amount && h("strong", "sum", money(item.amount)),
        badge(item.kind, KINDS[item.kind].about),
      ),
      h("p", {}, sentence(item.reason)),
      releaseNote(item),
      h(
        "small",
        "quiet notes",
        notes.map((note) => note && h("span", {}, note)),
      ),
    ),
    item.resolution
      ? h("p", "quiet outcome", sentence(item.resolution))
      : selection && h("div", "row outcome", actionButtons([item])),
  );
}

/**
 * @param {Visit} visit
 * @param {Overview} overview
 */
function filters(visit, { open_reviews }) {
  const [kind, show] = [visit.params.get("kind") ?? "", visit.params.get("show") ?? ""];
  const kinds = Object.keys(KINDS).flatMap((name) => {
    const count = open_reviews[/** @type {ReviewKind} */ (name)] ?? 0;
    const option = /** @type {[string, string]} */ ([
      name,
      count ? `${words(name)} ${count}` : words(name),
    ]);
    return count || show || name === kind ? [option] : [];
  });
  return h(
    "div",
    "spread wrap",
    tabs(visit, "kind", kind, [["", "All"], ...kinds]),
    tabs(visit, "show", show, [
      ["", "Open"],
      ["all", "With resolved"],
    ]),
  );
}

/** @param {Visit} visit */
export async function reviewPage(visit) {
  const { kind, show, cursor } = Object.fromEntries(visit.params);
  const names = new Map((await getAll("/keys")).map((key) => [key.id, key.name]));
  const selection = visit.canAct ? new Selection() : null;
  news.addEventListener("changed", () => selection?.set([]), { signal: visit.signal });
  const selectAll = async () => {
    const all = await getAll("/reviews", { kind });
    selection?.set(all);
    return `${counted(all.length, "item")} selected.`;
  };
  /** @type {() => Promise<[Overview, List<Review>]>} */
  const load = () =>
    Promise.all([get("/overview"), get("/reviews", { kind, cursor, with_resolved: !!show })]);
  const list = await live(visit.signal, load, ([overview, items]) => {
    const bulk =
      selection &&
      items.data.some((item) => !item.resolution) &&
      h(
        "div",
        "bulk row",
        button("Select all", () => attempt(selectAll), "small"),
        selection.bar,
      );
    const entries = items.data.map((item) => entry(item, names.get(item.key), selection));
    const advice =
      "When a request is held or answered as a retry, or its outcome is unknown, it waits here for your decision";
    return [
      filters(visit, overview),
      card(
        "",
        null,
        bulk,
        entries.length ? h("ul", "list", entries) : empty("Nothing to review", advice),
        pager(visit, items),
      ),
    ];
  });
  return [
    heading("Review", "What Onceward could not be sure of. Repeats of one thing are one item."),
    list,
  ];
}
