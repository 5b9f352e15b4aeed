// How a policy's values are written in a form. They are the command line's spellings.

const MOST_COUNT = 2 ** 32 - 1;
export const PERIODS = ["call", "hour", "day", "week", "month", "lifetime"];

/** @param {string} text */
export function isNone(text) {
  return /^(none)?$/i.test(text.trim());
}

/**
 * Commas and new lines part the entries, except within brackets or quotes.
 * @param {string} text
 * @returns {string[]}
 */
export function readList(text) {
  const entries = text.match(/\s*"(?:[^"\\]|\\.)*"|(?:\[[^[\]\n]*\]|[^,;\n])+/g) ?? [];
  const given = entries.map((entry) => entry.trim()).filter(Boolean);
  return given.map((entry) => {
    try {
      return entry.startsWith('"') ? JSON.parse(entry) : entry;
    } catch {
      throw new Error(`\`${entry}\` opens a quote that is not closed as in JSON`);
    }
  });
}

/**
 * Quotes each entry that `readList` would otherwise read as something else.
 * @param {string[]} entries
 */
export function writeList(entries) {
  const plain = /^(?!(?:none|any)$)(?! )(?:[^,;"[\]\s\p{C}]| |\[[^[\]\p{C}]*\])+(?<! )$/iu;
  return entries.map((entry) => (plain.test(entry) ? entry : JSON.stringify(entry))).join(", ");
}

/** @param {string} text */
export function readCount(text) {
  if (/^\d+$/.test(text.trim()) && Number(text) <= MOST_COUNT) return Number(text);
  throw new Error(`\`${text}\` is not a whole number; write digits alone, such as 5000`);
}

/**
 * A comma is refused, since it marks thousands for some and decimals for others.
 * @param {string} text
 */
export function readAmount(text) {
  if (/^(\d+\.?\d*|\.\d+)$/.test(text.trim())) return text.trim();
  if (!text.trim()) throw new Error("Give an amount, such as 5000.00");
  throw new Error(`\`${text}\` is not an amount; write digits and at most one point, as 5000.00`);
}

/**
 * `500usd` or `500 USD`, or with `usual` a bare amount too.
 * @param {string} text
 * @param {string} [usual]
 */
export function readMoney(text, usual) {
  const [, number = "", code] = text.trim().match(/^(.*?)\s*([a-z]{3,4})?$/is) ?? [];
  const [amount, currency] = [readAmount(number), (code ?? usual)?.trim().toLowerCase()];
  if (!currency) throw new Error(`Name the currency, as ${amount}usd`);
  return { amount, currency };
}

/**
 * `110usd/month/in`, `100/day`, or a size alone. What it leaves out stays as in `cap`.
 * @param {string} text
 * @param {Cap} cap
 * @returns {Cap}
 */
export function readCap(text, cap) {
  const [size = "", ...parts] = text.split("/").map((part) => part.trim());
  const limit =
    cap.count === undefined ? readMoney(size, cap.currency) : { count: readCount(size) };
  const terms = parts.map((given) => {
    const part = given.toLowerCase();
    if (PERIODS.includes(part)) return { per: part };
    if (part === "in" || part === "out") return { direction: part };
    if (part === "each") return { per_counterparty: true };
    if (part === "paid") return { counts: part };
    throw new Error(`\`${given}\` is not one of ${PERIODS.join(", ")}, in, out, each, paid`);
  });
  if (new Set(terms.flatMap(Object.keys)).size < terms.length) {
    throw new Error("A cap has one period and one direction. Add a second cap for another");
  }
  return Object.assign({ ...cap, ...limit }, ...terms);
}

/**
 * `minute` stands for one minute. The server checks the rest.
 * @param {string} text
 */
export function readSpan(text) {
  return /^[a-z]+$/i.test(text.trim()) ? `1 ${text.trim()}` : text.trim();
}

/** @param {string} text */
export function readRate(text) {
  if (isNone(text)) return null;
  const [count = "", per, ...more] = text.split("/");
  if (!per?.trim() || more.length) throw new Error("Write a rate as 100/minute or 20/5s");
  return { count: readCount(count), per: readSpan(per) };
}

/** @param {string} text */
export function readBreaker(text) {
  if (isNone(text)) return null;
  const pairs = readList(text).map((pair) => pair.split("=").map((side) => side.trim()));
  const given = Object.fromEntries(pairs);
  const isKnown = (/** @type {string[]} */ pair) =>
    pair.length === 2 && ["refusals", "duplicates", "per"].includes(pair[0]);
  if (!pairs.every(isKnown) || !given.per || pairs.length > Object.keys(given).length) {
    throw new Error("Write a breaker as refusals=50, duplicates=20, per=5m");
  }
  const count = (/** @type {string | undefined} */ own) => (own ? readCount(own) : null);
  const per = readSpan(given.per);
  return { refusals: count(given.refusals), duplicates: count(given.duplicates), per };
}

/** @param {Key["breaker"] | undefined} breaker */
export function writeBreaker(breaker) {
  const given = Object.entries(breaker ?? {}).filter(([, value]) => value !== null);
  return given.map((pair) => pair.join("=")).join(", ");
}

/** @param {string} text */
export function readThresholds(text) {
  // A comma between digits is within an amount, which is then refused.
  const entries = isNone(text) ? [] : text.split(/[;\n]|(?<!\d),|,(?!\d)/);
  return entries.filter((entry) => entry.trim()).map((entry) => readMoney(entry));
}
