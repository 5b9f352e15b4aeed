// The stop switches, of a key, an account and all traffic.

import { get, send } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { counted } from "../format.js";

const MOST_NAMED = 3;

/**
 * Everything that is stopped, the widest first, with the page that can resume it.
 * @param {Overview} overview
 */
export function stopsIn({ everything_is_stopped, stopped_accounts, stopped_keys }) {
  /** @type {(names: string[], noun: string, href: string) => {name: string, href: string}[]} */
  const some = (names, noun, href) =>
    names.length > MOST_NAMED
      ? [{ name: counted(names.length, noun), href }]
      : names.map((name) => ({ name: `${noun} ${name}`, href }));
  return [
    ...(everything_is_stopped ? [{ name: "all traffic", href: "#/overview" }] : []),
    ...some(stopped_accounts, "account", "#/accounts"),
    ...some(stopped_keys, "key", "#/keys?show=stopped"),
  ];
}

/** @param {StopTarget} target */
export function stopName({ key, account }) {
  return key ? `key ${key}` : account ? `account ${account}` : "all traffic";
}

/**
 * @param {StopTarget} target
 * @param {string} name
 * @param {string} effect
 */
export function stop(target, name, effect) {
  const content = h("p", {}, `${effect} Calls that are already with a vendor finish.`);
  const verb = target.all ? "Stop everything" : "Stop";
  ask({ title: `Stop ${name}?`, content, verb, style: "danger solid" }, async () => {
    await send("POST", "/stop", target);
    return `Stopped ${name}.`;
  });
}

/**
 * Lifts one switch, and says which others still hold.
 * @param {StopTarget} target
 * @param {string} name
 * @param {Child} [warning]
 */
export function resume(target, name, warning) {
  const content = [h("p", {}, "This lifts its own stop, and no other."), warning];
  ask({ title: `Resume ${name}?`, content, verb: "Resume" }, async () => {
    await send("POST", "/resume", target);
    const left = target.key
      ? (await get(`/keys/${target.key}`)).stopped_by.map(stopName)
      : stopsIn(await get("/overview")).map((own) => own.name);
    return `Resumed ${name}.${left.length ? ` Still stopped: ${left.join(", ")}.` : ""}`;
  });
}
