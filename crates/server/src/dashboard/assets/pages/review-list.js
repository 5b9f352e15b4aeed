// The rows of the Review page. Once drawn, each keeps its place and its height.

import { getAll } from "../api.js";
import { oneAtATime } from "../dialog.js";
import { fill, h } from "../dom.js";
import { counted, money, total } from "../format.js";
import { badge, button, time } from "../parts.js";
import { KINDS, actionButton, actionButtons, kindOf, start, takes } from "./review-actions.js";
import { itemContent, origins } from "./review-item.js";

/**
 * @param {HTMLElement} row
 * @param {HTMLElement} part
 * @param {Child} content
 */
function redraw(row, part, content) {
  if (row.isConnected) row.style.minHeight = `${row.getBoundingClientRect().height}px`;
  fill(part, content);
}

/** The items that are ticked, and the bar that acts on them. */
export class Selection {
  /** @type {Map<number, Review>} */
  items = new Map();
  /** @type {Map<number, HTMLInputElement>} */
  boxes = new Map();
  /** @type {Review[]} What the bar last resolved. */
  done = [];
  bar = h("div", { class: "bulk row", tabindex: "-1" });

  /** @param {Review[]} items */
  set(items) {
    [this.items, this.done] = [new Map(items.map((item) => [item.cursor, item])), []];
    this.draw();
  }

  /**
   * @param {Review} item
   * @param {boolean} isTicked
   */
  tick(item, isTicked) {
    if (isTicked && !item.resolution) this.items.set(item.cursor, item);
    else this.items.delete(item.cursor);
    this.draw();
  }

  /** @type {OnDone} */
  report = (done) => {
    done.forEach((item) => this.items.delete(item.cursor));
    this.done = done.filter((item) => item.can_be_undone);
    this.draw();
  };

  draw() {
    for (const [cursor, box] of this.boxes) box.checked = this.items.has(cursor);
    const items = [...this.items.values()];
    const buttons = actionButtons(items, this.report, "for the selected items");
    const sum = [`${items.length.toLocaleString()} selected`, total(items)].filter(Boolean);
    const undoing = this.done.length > 0 && [
      h("span", {}, `${counted(this.done.length, "item")} resolved`),
      actionButtons(this.done, this.report, "for the items just resolved"),
    ];
    const acting = items.length > 0 && [
      h("strong", {}, sum.join(", ")),
      buttons.length ? buttons : h("span", "quiet", "Select one kind to act on them together."),
      button("Clear", () => this.set([]), "small"),
    ];
    fill(this.bar, acting || undoing);
  }
}

export class ItemRow {
  shown = "";
  content = h("div", "stack close");

  /**
   * @param {Review} item
   * @param {Selection | null} selection Absent for those who cannot act.
   */
  constructor(item, selection) {
    this.item = item;
    this.selection = selection;
    const change = () => selection?.tick(this.item, this.box.checked);
    /** @type {HTMLInputElement} */
    this.box = h("input", { type: "checkbox", "aria-label": `Select item ${item.cursor}`, change });
    selection?.boxes.set(item.cursor, this.box);
    const attributes = { class: "item", tabindex: "-1", "aria-label": `Item ${item.cursor}` };
    this.element = h("li", attributes, selection && this.box, this.content);
    this.show(item);
  }

  /** @param {Review} item */
  show(item) {
    const text = JSON.stringify(item);
    if (text === this.shown) return;
    [this.item, this.shown, this.box.disabled] = [item, text, !!item.resolution];
    if (this.selection?.items.has(item.cursor)) this.selection.tick(item, true);
    const report = this.selection && ((/** @type {Review[]} */ [done]) => done && this.show(done));
    this.element.classList.toggle("resolved", !!item.resolution);
    redraw(this.element, this.content, itemContent(item, report));
  }
}

export class BatchRow {
  shown = "";
  /** @type {Review[]} What its buttons last resolved. */
  done = [];
  element = h("li", { class: "stack close", tabindex: "-1" });

  /**
   * @param {Batch} batch
   * @param {boolean} canAct
   */
  constructor(batch, canAct) {
    this.batch = batch;
    this.canAct = canAct;
    this.show(batch);
  }

  /** @type {OnDone} */
  report = (done) => {
    this.done = done.filter((item) => item.can_be_undone);
  };

  /** @param {string} action */
  async act(action) {
    // The question names these very items, so one that arrives later is not among them.
    const items = await getAll("/reviews", { batch: this.batch.id, kind: this.batch.kind });
    if (!this.element.isConnected) return;
    const some = items.filter((item) => takes(item, action));
    if (!some.length) throw new Error("No open item of this batch can take that");
    start(some, action, this.report);
  }

  /** @param {Batch | undefined} open Absent once too few of its items are open to be a batch. */
  show(open) {
    const text = JSON.stringify([open, this.done.length]);
    if (text === this.shown) return;
    [this.batch, this.shown] = [open ?? this.batch, text];
    const { id, kind, count, totals, run_id, first_at, last_at } = this.batch;
    const sum = [counted(count, "item"), totals.map(money).join(" + ")].filter(Boolean).join(" · ");
    const about = `for batch ${id}`;
    const offered = KINDS[kind].actions.filter((own) => own !== "refund" || !this.batch.is_message);
    const buttons = offered.map((action) =>
      actionButton(
        action,
        oneAtATime(() => this.act(action)),
        about,
      ),
    );
    const href = `#/review?batch=${id}${open ? "" : "&show=all"}`;
    redraw(this.element, this.element, [
      h("div", "row", h("strong", "sum", sum), badge(kind, kindOf(this.batch))),
      h(
        "small",
        "quiet notes",
        origins(this.batch, run_id),
        h("span", {}, time(first_at), " to ", time(last_at)),
      ),
      h(
        "div",
        "row",
        h("a", { class: "button small", href }, "See its items"),
        open ? this.canAct && buttons : badge("plain", "No longer an open batch"),
        actionButtons(this.done, this.report, about),
      ),
    ]);
  }
}
