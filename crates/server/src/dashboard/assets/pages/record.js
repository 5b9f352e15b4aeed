// The record of admin actions.

import { changesList, inWords } from "../changes.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { badge, sentence, table, time } from "../parts.js";

const MOST_UNFOLDED = 6;

/**
 * Names an action as the OpenAPI document does.
 * @param {AdminAction} action
 * @param {Routes} routes
 */
function what({ method, path, subject, changes, details, refusal, status }, routes) {
  const part = path.split("/")[2];
  const route = Object.keys(routes).find((own) => own.replace(/{.*}/, () => part) === path);
  const summary = routes[route ?? ""]?.[method.toLowerCase()]?.summary ?? `${method} ${path}`;
  // An action that an earlier release recorded has only its path to name its subject.
  const name = subject ?? (part !== "-" && new URLSearchParams(`name=${part ?? ""}`).get("name"));
  const asked = !changes.length && details && inWords(details);
  const all = () => changesList(changes, path === "/keys");
  // A plan can have thousands, so they are drawn only when they are asked for.
  const fold = h("details", {}, h("summary", {}, counted(changes.length, "change")));
  fold.addEventListener("toggle", () => fold.append(all()), { once: true });
  return [
    h("div", {}, summary, name && [": ", h("strong", {}, name)]),
    changes.length > MOST_UNFOLDED ? fold : changes.length > 0 && all(),
    asked && h("small", { class: "quiet clamp", title: asked }, `Asked for ${asked}`),
    refusal && h("small", "quiet", (status ?? 0) < 400 && "The first failure: ", sentence(refusal)),
  ];
}

/** @param {AdminAction} action */
function outcome({ status, items }) {
  if (items) {
    const tone =
      items.succeeded === items.asked ? "succeeded" : items.succeeded ? "held" : "failed";
    const count = badge(tone, `${items.succeeded} of ${items.asked} succeeded`);
    return h("span", "badges", count, status === null && badge("unknown", "Not finished"));
  }
  if (status === null) return badge("unknown", "No outcome");
  if (status < 400) return badge("succeeded", "Done");
  return status < 500 ? badge("refused") : badge("failed");
}

/**
 * @param {AdminAction[]} actions
 * @param {Routes} routes
 */
export function recordTable(actions, routes) {
  return table(actions, [
    ["Time", "quiet tight", (action) => time(action.at)],
    ["Who", "lead name", (action) => action.who],
    ["Action", "main", (action) => what(action, routes)],
    ["Outcome", "lead", outcome],
  ]);
}
