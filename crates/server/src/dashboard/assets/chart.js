// Money in and out over time, as stacked bars.

import { h, sized } from "./dom.js";
import { DAY, amount, major } from "./format.js";

/**
 * A round number at or above this one, whose half is round too.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/**
 * @param {ReportRow[]} rows By day or by minute.
 * @param {string} currency
 * @param {{since: string, step: number, steps: number}} period
 */
export function chart(rows, currency, { since, step, steps }) {
  const start = Date.parse(since);
  const bars = Array.from({ length: steps }, (_, place) => ({
    at: start + place * step,
    in: 0,
    out: 0,
  }));
  for (const { group, measure, amount: moved } of rows) {
    const bar = bars[Math.floor((Date.parse(group ?? "") - start) / step)];
    if (bar && moved?.currency === currency) bar[measure === "in" ? "in" : "out"] += major(moved);
  }
  const top = roundUp(Math.max(...bars.map((bar) => bar.in + bar.out)));
  const name = (/** @type {number} */ at) =>
    step === DAY
      ? new Date(at).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" })
      : new Date(at).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });

  const readout = h("span", "readout");
  const columns = bars.map((bar) => {
    const text = `${name(bar.at)}: ${amount(bar.in, currency)} in, ${amount(bar.out, currency)} out`;
    const parts = [sized(h("i", "out"), bar.out / top), sized(h("i", "in"), bar.in / top)];
    return h("div", { pointerenter: () => (readout.textContent = text) }, parts);
  });
  const scale = [top, top / 2, 0].map((value) =>
    h(
      "span",
      {},
      amount(value, currency, {
        notation: "compact",
        minimumFractionDigits: 0,
        maximumFractionDigits: 3,
      }),
    ),
  );
  const dates = [0, 0.5, 1].map((share) =>
    h("span", {}, name(start + Math.round(share * (steps - 1)) * step)),
  );
  const label = `Money moved since ${name(start)}. The Reports page has the figures.`;
  return [
    h("div", "legend", h("span", "in", "Money in"), h("span", "out", "Money out"), readout),
    h(
      "div",
      { class: "chart", role: "img", "aria-label": label },
      h("div", "scale", scale),
      h("div", "bars", columns),
      h("div", "dates", dates),
    ),
  ];
}
