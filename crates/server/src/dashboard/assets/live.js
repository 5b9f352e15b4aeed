// Keeps a page current, without moving what someone is about to click.

import { news } from "./api.js";
import { fill, h, rowName } from "./dom.js";
import { problem } from "./parts.js";

/** A slow page waits this many times as long as it took to load, and so leaves the server alone. */
const REST = 5;

/**
 * Loads now, after each change that this page makes, and every few seconds.
 * @param {AbortSignal} signal
 * @param {(isCurrent: () => boolean, isOwn: boolean) => Promise<void>} refresh
 *   `isOwn` is false when only time has passed. A later refresh ends `isCurrent`.
 * @param {(error?: unknown) => void} report Told how each refresh went.
 * @param {number} seconds
 */
export async function watch(signal, refresh, report, seconds = 2) {
  let [latest, timer] = [0, 0];
  async function run(isOwn = true) {
    const [own, began] = [++latest, performance.now()];
    const isCurrent = () => own === latest && !signal.aborted;
    clearTimeout(timer);
    await refresh(isCurrent, isOwn).then(() => report(), report);
    const wait = Math.max(seconds * 1000, REST * (performance.now() - began));
    if (isCurrent()) timer = setTimeout(tick, wait);
  }
  function tick() {
    if (document.hidden && !signal.aborted) timer = setTimeout(tick, 500);
    else if (!signal.aborted) run(false);
  }
  news.addEventListener("changed", () => run(), { signal });
  await run();
}

/**
 * Whether drawing `next` would take text from a selection, or put another row under the pointer.
 * @param {HTMLElement} content
 * @param {HTMLElement} next
 */
function wouldDisturb(content, next) {
  const selection = getSelection();
  if (selection?.type === "Range" && content.contains(selection.anchorNode)) return true;
  const [rows, nextRows] = [content, next].map((own) => [...own.querySelectorAll("tr, li")]);
  // On a touch screen, what was last tapped counts as hovered for good.
  const isPointedAt = (/** @type {Element} */ row) =>
    matchMedia("(hover: hover)").matches && row.matches(":hover") && rowName(row);
  const place = rows.findIndex(isPointedAt);
  const moves = place >= 0 && rowName(rows[place]) !== rowName(nextRows[place]);
  return moves || content.matches(":active");
}

/**
 * Draws what `load` gives, and again whenever that changes.
 * @template Data
 * @param {AbortSignal} signal
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => Child} draw
 * @param {number} seconds Between loads.
 */
export async function live(signal, load, draw, seconds = 2) {
  const [trouble, content] = [h("div", "stack"), h("div", "stack")];
  const paused = h("p", { class: "paused", hidden: true }, "Paused while you use this page");
  let shown = "";
  /** @type {Parameters<typeof watch>[1]} */
  async function refresh(isCurrent, isOwn) {
    const data = await load();
    const text = JSON.stringify(data);
    if (!isCurrent()) return;
    const next = text !== shown && h("div", {}, draw(data));
    paused.hidden = !next || isOwn || !wouldDisturb(content, next);
    if (!next || !paused.hidden) return;
    fill(content, [...next.childNodes]);
    shown = text;
  }
  await watch(signal, refresh, (error) => fill(trouble, !!error && problem(error)), seconds);
  return h("div", "stack", trouble, content, paused);
}
