// A box for a key's name. It offers matches as one types, since there may be thousands of keys.

import { get } from "../api.js";
import { input } from "../dialog.js";
import { fill, h } from "../dom.js";

let made = 0;

/** @param {Record<string, string | undefined>} attributes */
export function keyPicker(attributes) {
  const options = h("datalist", { id: `keys-${made++}` });
  const box = input({ list: options.id, ...attributes });
  async function offer() {
    const search = box.value;
    /** @type {List<Key> | null} */
    const keys = await get("/keys", { search, newest_first: true, limit: 20 }).catch(() => null);
    if (search !== box.value) return;
    fill(
      options,
      keys?.data.map((key) => new Option(key.name)),
    );
  }
  box.addEventListener("focus", offer);
  box.addEventListener("input", offer);
  return { box, options };
}

/**
 * For a page's `key` parameter. That may be an id, which stays while its name is left in the box.
 * @param {Visit} visit
 */
export async function keyFilter({ params }) {
  const given = params.get("key") ?? "";
  const found = given && (await get(`/keys/${encodeURIComponent(given)}`).catch(() => null));
  const value = found ? found.name : given;
  const { box, options } = keyPicker({ value, "aria-label": "Key", placeholder: "Any key" });
  return { content: [box, options], read: () => (box.value === value ? given : box.value.trim()) };
}
