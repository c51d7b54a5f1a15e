// Bytes per region, as columns.

import { h, size } from "./dom.js";

const MAX_LABELS = 12;

export function regionChart(regions) {
  const largest = Math.max(1, ...regions.map((region) => region.bytes));
  const isSparse = regions.length <= MAX_LABELS;
  const name = ({ start }) => start || "(first)";
  const column = (region) => {
    const bar = h("div.bar", isSparse && h("span", size(region.bytes)));
    bar.style.height = `${(100 * region.bytes) / largest}%`;
    const title = `${name(region)}: ${size(region.bytes)}`;
    return h(
      "div.column",
      { title, role: "img", ariaLabel: title },
      h("div.plot", bar),
      isSparse && h("small.mono", name(region)),
    );
  };
  const range = isSparse ? "" : `: ${regions.length} in key order, the largest ${size(largest)}`;
  return h(
    "figure",
    h("figcaption", `Bytes per region${range}`),
    h(isSparse ? "div.chart.sparse" : "div.chart", regions.map(column)),
  );
}
