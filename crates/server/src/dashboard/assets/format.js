// Amounts, times and names, in the reader's own locale.

export const MINUTE = 60_000;
export const DAY = 1440 * MINUTE;

/**
 * @param {number | string} value In major units.
 * @param {string | null | undefined} currency Absent for a count.
 * @param {Intl.NumberFormatOptions} options
 */
export function amount(value, currency, options = { maximumFractionDigits: 5 }) {
  if (currency?.length === 3) {
    return Number(value).toLocaleString([], { style: "currency", currency, ...options });
  }
  return `${Number(value).toLocaleString([], options)} ${currency?.toUpperCase() ?? ""}`.trim();
}

/** @param {Money} money */
export function major({ minor, decimals }) {
  return minor / 10 ** decimals;
}

/** @param {Money | null} value */
export function money(value) {
  return value ? amount(major(value), value.currency) : "–";
}

/**
 * Each currency's sum, the most used first.
 * @param {{amount: Money | null}[]} rows
 */
export function sums(rows) {
  const priced = rows.flatMap((row) => row.amount ?? []);
  const groups = [...Map.groupBy(priced, (one) => one.currency)];
  return groups
    .sort(([, one], [, other]) => other.length - one.length)
    .map(([currency, all]) => ({ currency, value: all.reduce((sum, one) => sum + major(one), 0) }));
}

/** @param {{amount: Money | null}[]} rows */
export function total(rows) {
  return sums(rows)
    .map(({ value, currency }) => amount(Number(value.toFixed(2)), currency))
    .join(" + ");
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

/** @param {string} time */
export function when(time) {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return date.toLocaleTimeString();
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString([], {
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
