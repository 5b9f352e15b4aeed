// Amounts, times and names, in the reader's own locale.

export const MINUTE = 60_000;
export const DAY = 1440 * MINUTE;

/**
 * Text is shown with every digit that it has.
 * @param {number | string} value In major units.
 * @param {string | null | undefined} currency Absent for a count.
 * @param {Intl.NumberFormatOptions} options
 */
export function amount(value, currency, options = { maximumFractionDigits: 9 }) {
  const isKnown = currency?.length === 3;
  const style = isKnown ? { style: /** @type {const} */ ("currency"), currency } : {};
  const format = new Intl.NumberFormat([], { ...style, ...options });
  const text = format.format(/** @type {number} */ (value));
  return isKnown || !currency ? text : `${text} ${currency.toUpperCase()}`;
}

/**
 * Near enough to draw a bar with, and never to show.
 * @param {Money} money
 */
export function major({ minor, decimals }) {
  return Number(minor) / 10 ** decimals;
}

/** @param {Money | null} value */
export function money(value) {
  return value ? amount(`${value.minor}e-${value.decimals}`, value.currency) : "–";
}

/**
 * Each currency's exact sum, the most used first.
 * @param {{amount: Money | null}[]} rows
 * @returns {Money[]}
 */
export function sums(rows) {
  const priced = rows.flatMap((row) => row.amount ?? []);
  const groups = [...Map.groupBy(priced, (one) => one.currency)];
  return groups
    .sort(([, one], [, other]) => other.length - one.length)
    .map(([currency, all]) => {
      // Two vendors may count one currency in different units.
      const decimals = all.reduce((most, one) => Math.max(most, one.decimals), 0);
      const scaled = all.map((one) => BigInt(one.minor) * 10n ** BigInt(decimals - one.decimals));
      return { currency, decimals, minor: String(scaled.reduce((sum, one) => sum + one)) };
    });
}

/** @param {{amount: Money | null}[]} rows */
export function total(rows) {
  return sums(rows).map(money).join(" + ");
}

/**
 * What each of an account's rows counts.
 * @param {Account[]} accounts
 * @returns {(row: {account: string}) => string}
 */
export function nounOf(accounts) {
  const paying = new Set(accounts.filter((own) => own.vendor === "stripe").map((own) => own.name));
  return ({ account }) => (paying.has(account) ? "payment" : "message");
}

/** @param {{count: number}[]} rows */
export function countOf(rows) {
  return rows.reduce((sum, row) => sum + row.count, 0);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {string} time
 * @param {string} [timeZone] In place of the reader's. It is then named, after a whole date.
 */
export function when(time, timeZone) {
  const [date, now] = [new Date(time), new Date()];
  if (!timeZone && date.toDateString() === now.toDateString()) return date.toLocaleTimeString();
  const year = !timeZone && date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return date.toLocaleString([], {
    timeZone,
    timeZoneName: timeZone ? "short" : undefined,
    year,
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
}

/** @param {number} milliseconds */
export function length(milliseconds) {
  if (milliseconds < 2 * MINUTE) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (milliseconds < 120 * MINUTE) return `${Math.round(milliseconds / MINUTE)} min`;
  if (milliseconds < 2 * DAY) return `${Math.round(milliseconds / 60 / MINUTE)} h`;
  return `${Math.round(milliseconds / DAY)} days`;
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} name As the API spells it. */
export function words(name) {
  return capital(name.replaceAll("_", " "));
}

/** @param {Cap} cap */
export function capTerms({ direction, per, per_counterparty, time_zone, counts }) {
  const terms = [
    direction,
    per_counterparty && "per counterparty",
    per === "lifetime" ? "in all" : `per ${per}`,
    time_zone && `(${time_zone})`,
    counts === "paid" && "as paid",
  ];
  return terms.filter(Boolean).join(" ");
}

/** @param {Cap} cap */
export function capSize(cap) {
  return amount(cap.amount ?? cap.count ?? 0, cap.currency);
}

/**
 * The start of a period that ends with today, in UTC.
 * @param {number} days
 */
export function daysBack(days) {
  return new Date((Math.floor(Date.now() / DAY) - days + 1) * DAY).toISOString();
}

/** @param {Cap} cap */
export function capInWords(cap) {
  return `${cap.count === undefined ? "" : "A count of "}${capSize(cap)} ${capTerms(cap)}`;
}
