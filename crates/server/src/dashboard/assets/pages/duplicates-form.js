// How a key's duplicates are judged, as a part of its form.

import { get } from "../api.js";
import { field, input, listInput, select, valueOf } from "../dialog.js";
import { h } from "../dom.js";
import { button } from "../parts.js";
import { isNone, readList, writeList } from "../spelling.js";
import { periodOptions } from "./caps-form.js";

/** @type {[name: keyof Guidance, label: string, hint: string][]} */
const TIMES = [
  ["separate_after", "Equal payments are separate after", "Unless they share a reference"],
  ["reference_recurs_after", "A reference can be paid again after", "As with instalments"],
  ["same_within", "A repeat gets the first answer within", "And for as long as it would be held"],
];

/** @type {[name: keyof Guidance, label: string][]} */
const FLAGS = [
  ["even_if_changed", "Within that time, hold a repeat whose amount or words changed"],
  ["apart_from_other_flows", "No request of another flow repeats one of its payments"],
  ["asks_nothing", "Ask no question"],
];

/** @returns {Promise<Record<string, string>>} */
export async function defaultWindows() {
  const { properties } = (await get("/openapi.json")).components.schemas.Windows;
  return Object.fromEntries(Object.entries(properties).map(([name, own]) => [name, own.default]));
}

/** @param {Partial<Guidance>} old */
export function answerSection(old) {
  const times = TIMES.map(([name]) =>
    input({
      value: String(old[name] ?? ""),
      placeholder: "Such as 30s or 15d",
      "data-field": name,
    }),
  );
  const flags = FLAGS.map(([name]) => h("input", { type: "checkbox", checked: !!old[name] }));
  const content = [
    TIMES.map(([, label, hint], place) => field(label, times[place], hint)),
    FLAGS.map(([, label], place) => h("label", "row", flags[place], label)),
  ];
  /** @param {string} within Its path in the request. */
  function read(within = "") {
    times.forEach((box, place) => (box.dataset.field = within + TIMES[place][0]));
    return Object.fromEntries([
      ...TIMES.map(([name], place) => [name, times[place].value.trim() || null]),
      ...FLAGS.map(([name], place) => [name, flags[place].checked]),
    ]);
  }
  return { content, read };
}

/** @param {Partial<FlowEntry>} entry */
function flowRow(entry) {
  const kind = input({ value: entry.kind, placeholder: "charge" });
  const words = listInput(writeList(entry.words ?? []), {});
  const parameters = listInput(writeList(entry.parameters ?? []), {});
  const answer = answerSection(entry.answer ?? {});
  /** @type {HTMLElement} */
  const element = h(
    "div",
    "entry",
    h("div", "pair", field("Kind", kind), field("Words", words), field("Parameters", parameters)),
    answer.content,
    h(
      "div",
      "row end",
      button("Remove", () => element.remove(), "small", "this answer"),
    ),
  );
  const read = (/** @type {number} */ place) => ({
    kind: kind.value.trim(),
    words: valueOf(words, readList),
    parameters: valueOf(parameters, readList),
    answer: answer.read(`${(kind.dataset.field = `duplicates.flows[${place}]`)}.answer.`),
  });
  return { element, read };
}

/** @param {FlowEntry[]} entries */
function flowsSection(entries) {
  const rows = entries.map(flowRow);
  const list = h(
    "div",
    "entries",
    rows.map((row) => row.element),
  );
  function add() {
    const row = flowRow({});
    rows.push(row);
    list.appendChild(row.element).querySelector("input")?.focus();
  }
  const content = h(
    "details",
    {},
    h("summary", {}, "Answers for flows"),
    h("div", "stack close", list, h("div", "row", button("Add an answer", add, "small"))),
  );
  const kept = () => rows.filter((row) => list.contains(row.element));
  return { content, read: () => kept().map((row, place) => row.read(place)) };
}

/**
 * @param {Key["duplicates"] | undefined} old
 * @param {Record<string, string>} usual The windows' defaults.
 * @param {() => void} onObserving
 */
export function duplicatesSection(old, usual, onObserving) {
  const mode = select(
    [
      ["enforce", "Enforce: replay retries, hold doubts"],
      ["observe", "Observe: forward all, and report"],
    ],
    old?.mode,
  );
  mode.addEventListener("change", () => mode.value === "observe" && onObserving());
  const identity = listInput(writeList(old?.identity ?? []), {
    placeholder: "customer, metadata[plan_id]",
    "data-field": "duplicates.identity",
  });
  const per = select(
    [["", "for good"], ...periodOptions(["hour", "day", "week", "month", "lifetime"])],
    old?.per,
  );
  per.dataset.field = "duplicates.per";
  const trust = h("input", { type: "checkbox", checked: old?.trust_client_keys });
  const windows = Object.entries(usual).map(([name, placeholder]) => {
    const value = old?.windows[name] === placeholder ? "" : old?.windows[name];
    return { name, box: input({ value, placeholder, "data-field": `duplicates.windows.${name}` }) };
  });
  const flows = flowsSection(old?.flows ?? []);
  const content = [
    field("Duplicates", mode),
    h("div", "pair", field("Fields that name one payment", identity), field("Once", per)),
    h("label", "row", trust, "Different idempotency keys mean different payments"),
    h(
      "details",
      {},
      h("summary", {}, "Windows of the duplicate rule"),
      h(
        "div",
        "pair",
        windows.map(({ name, box }) => field(name, box)),
      ),
    ),
    flows.content,
  ];
  const read = () => ({
    mode: mode.value,
    identity: valueOf(identity, (text) => (isNone(text) ? [] : readList(text))),
    per: per.value || null,
    trust_client_keys: trust.checked,
    windows: Object.fromEntries(
      windows.map(({ name, box }) => [name, box.value.trim() || undefined]),
    ),
    flows: flows.read(),
  });
  return { content, read };
}
