// The Review page. What arrives waits behind a button, so that no row moves under a click.

import { get, getAll } from "../api.js";
import { oneAtATime } from "../dialog.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { watch } from "../live.js";
import { button, card, empty, heading, pager, problem } from "../parts.js";
import { kindTabs, kindsShown, searchControls } from "./review-filters.js";
import { BatchRow, ItemRow, Selection } from "./review-list.js";

const MOST_BATCHES = 20;

/** @typedef {{overview: Overview, batches: Batch[], items: List<Review>, query: Query}} Loaded */

/** @param {Visit} visit */
function filtersOf({ params }) {
  const { key, flow, run, batch, search } = Object.fromEntries(params);
  const filters = { key, flow, run, batch, search };
  return { filters, isFiltered: Object.values(filters).some(Boolean) };
}

/**
 * Unless the list is narrowed, a batch is one row, and its items are left out.
 * @param {Visit} visit
 * @returns {Promise<Loaded>}
 */
async function load(visit) {
  const { kind, show, cursor } = Object.fromEntries(visit.params);
  const { filters, isFiltered } = filtersOf(visit);
  /** @type {[Overview, List<Batch> | null]} */
  const [overview, found] = await Promise.all([
    get("/overview"),
    isFiltered || show ? null : get("/reviews/batches", { kind, limit: MOST_BATCHES }),
  ]);
  const batches = found?.data ?? [];
  const query = { ...filters, kind, except_batches: batches.map((own) => own.id).join(",") };
  const items = await get("/reviews", { ...query, cursor, with_resolved: !!show });
  return { overview, batches: cursor ? [] : batches, items, query };
}

class Queue {
  /** @type {Map<number, ItemRow>} */
  rows = new Map();
  /** @type {Map<string, BatchRow>} */
  batches = new Map();
  /** @type {ReviewKind[]} */
  kinds = [];
  /** @type {Loaded | undefined} */
  latest;
  tabs = h("div");
  lists = h("div", "stack");
  tidy = button("Refresh", () => this.latest && this.draw(this.latest), "small");

  /** @param {Visit} visit */
  constructor(visit) {
    this.visit = visit;
    this.selection = visit.canAct ? new Selection() : null;
  }

  /** @param {Loaded} loaded */
  draw(loaded) {
    const { visit, selection } = this;
    const { overview, batches, items, query } = loaded;
    this.kinds = kindsShown(visit, overview);
    this.rows = new Map(items.data.map((item) => [item.cursor, new ItemRow(item, selection)]));
    this.batches = new Map(batches.map((own) => [own.id, new BatchRow(own, visit.canAct)]));
    const newest = items.data[0]?.cursor;
    async function selectAll() {
      // No further than the newest on the page, since nobody has seen what came after it.
      const all = await getAll("/reviews", { ...query, before: newest + 1 });
      selection?.set(all);
      return `${counted(all.length, "item")} selected.`;
    }
    const list = (/** @type {Iterable<ItemRow | BatchRow>} */ rows) =>
      h(
        "ul",
        "list",
        Array.from(rows, (row) => row.element),
      );
    const note = h("small", "quiet", "Items that came together, as from a job that ran twice");
    const all = selection && !!newest && button("Select all", oneAtATime(selectAll), "small");
    fill(
      this.lists,
      batches.length > 0 && card("Batches", note, list(this.batches.values())),
      card(
        batches.length ? "Other items" : "Items",
        h("div", "row unwrapped", this.tidy, all),
        newest ? list(this.rows.values()) : this.nothing(loaded),
        pager(visit, items),
      ),
    );
    selection?.draw();
    this.update(loaded);
  }

  /** @param {Loaded} loaded */
  nothing({ batches }) {
    if (batches.length) return empty("No other items", "Each open item is in a batch");
    const clear = h("a", { class: "button", href: "#/review" }, "Clear the filters");
    const advice =
      "When a request is held or answered as a retry, or its outcome is unknown, it waits here for your decision";
    return filtersOf(this.visit).isFiltered
      ? empty("No item matches", "Resolved items are left out unless you ask for them", clear)
      : empty("Nothing to review", advice);
  }

  /** @param {Loaded} loaded */
  update(loaded) {
    const { overview, batches, items } = (this.latest = loaded);
    items.data.forEach((item) => this.rows.get(item.cursor)?.show(item));
    this.batches.forEach((row, id) => row.show(batches.find((own) => own.id === id)));
    const arrived =
      items.data.filter((item) => !this.rows.has(item.cursor)).length +
      batches.filter((own) => !this.batches.has(own.id)).length;
    this.tidy.textContent = arrived ? `Show ${arrived} more` : "Refresh";
    this.tidy.classList.toggle("primary", arrived > 0);
    const counts = filtersOf(this.visit).isFiltered ? null : overview.open_reviews;
    const tabs = kindTabs(this.visit, this.kinds, counts);
    if (tabs.textContent !== this.tabs.textContent) fill(this.tabs, tabs);
  }

  /** @type {Parameters<typeof watch>[1]} */
  refresh = async (isCurrent, isOwn) => {
    const loaded = await load(this.visit);
    const { data, next_cursor: last = 0 } = loaded.items;
    // A row that is no longer listed was resolved, unless newer ones have pushed it off the page.
    const gone = [...this.rows].filter(
      ([number, { item }]) =>
        !item.resolution && (isOwn || number > last) && data.every((own) => own.cursor !== number),
    );
    const resolved = await Promise.all(gone.map(([number]) => get(`/reviews/${number}`)));
    if (!isCurrent()) return;
    if (
      !this.rows.size &&
      !this.batches.size &&
      JSON.stringify(loaded) !== JSON.stringify(this.latest)
    ) {
      return this.draw(loaded);
    }
    gone.forEach(([, row], place) => row.show(resolved[place]));
    this.update(loaded);
  };
}

/** @param {Visit} visit */
export async function reviewPage(visit) {
  const [queue, trouble] = [new Queue(visit), h("div", "stack")];
  const report = (/** @type {unknown} */ error) => fill(trouble, !!error && problem(error));
  const [controls] = await Promise.all([
    searchControls(visit),
    watch(visit.signal, queue.refresh, report),
  ]);
  const isBatch = visit.params.has("batch");
  return [
    heading(
      "Review",
      isBatch ? "The items of one batch." : "What Onceward could not be sure of.",
      filtersOf(visit).isFiltered && h("a", { class: "button", href: "#/review" }, "All items"),
    ),
    h("div", "row", controls),
    queue.tabs,
    queue.lists,
    trouble,
    queue.selection?.bar,
  ];
}
