// What narrows the Review page.

import { get } from "../api.js";
import { input, select } from "../dialog.js";
import { h } from "../dom.js";
import { words } from "../format.js";
import { searchForm, tabs } from "../parts.js";
import { keyFilter } from "./key-picker.js";
import { KINDS } from "./review-actions.js";

/** @param {Visit} visit */
export async function searchControls(visit) {
  const given = Object.fromEntries(visit.params);
  /** @type {[Awaited<ReturnType<typeof keyFilter>>, List<Flow>]} */
  const [key, flows] = await Promise.all([keyFilter(visit), get("/flows")]);
  const search = input({
    type: "search",
    "aria-label": "Search",
    placeholder: "Customer, order, amount or id",
    value: given.search,
  });
  /** @type {[string, string][]} */
  const options = flows.data.map((own) => [own.id, own.name]);
  const flow = select([["", "Any flow"], ...options], given.flow, "Flow");
  const run = input({ "aria-label": "Run", placeholder: "Any run", value: given.run });
  return searchForm(visit, [search, key.content, flow, run], () => ({
    search: search.value.trim(),
    key: key.read(),
    flow: flow.value,
    run: run.value.trim(),
  }));
}

/**
 * @param {Visit} visit
 * @param {ReviewKind[]} kinds
 * @param {Overview["open_reviews"] | null} counts Absent where a search makes them mislead.
 */
export function kindTabs(visit, kinds, counts) {
  /** @type {[string, string][]} */
  const options = kinds.map((name) => [
    name,
    counts ? `${words(name)} ${(counts[name] ?? 0).toLocaleString()}` : words(name),
  ]);
  return h(
    "div",
    "spread wrap",
    tabs(visit, "kind", visit.params.get("kind") ?? "", [["", "All"], ...options]),
    tabs(visit, "show", visit.params.get("show") ?? "", [
      ["", "Open"],
      ["all", "With resolved"],
    ]),
  );
}

/**
 * Those that are worth a tab.
 * @param {Visit} visit
 * @param {Overview} overview
 */
export function kindsShown({ params }, { open_reviews }) {
  const all = /** @type {ReviewKind[]} */ (Object.keys(KINDS));
  return all.filter(
    (name) => open_reviews[name] || params.has("show") || name === params.get("kind"),
  );
}
