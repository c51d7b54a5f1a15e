// Records beside their cells.

import { card, count, h, problem, table } from "./dom.js";

export function previewCard({ records, examined, is_complete, rejected, filtered, faults, would_fail, notes, log }) {
  const tried = `${is_complete ? "all" : "the first"} ${count(examined)} records`;
  const summary = h("span.muted", `Tried ${tried}: ${count(rejected)} bad, ${count(filtered)} filtered`);
  return card(
    "Preview",
    summary,
    would_fail && h("p", h("strong", "An import would stop here:")),
    faults.map((fault) => (would_fail ? problem(fault.message) : h("pre.note", fault.message))),
    notes.map((note) => h("p.note", note)),
    table(["Record", "Row key", "Column", "Value"], records.map(rows)),
    log && h("details", h("summary", "The mapper's log"), h("pre", log)),
  );
}

function rows({ file, line, text, rejected, cells, cells_left_out }) {
  const remark = (name, said) => [h(`td${name}`, { colSpan: 3 }, said)];
  const lines = cells.map(({ table, row, column, content }, index) => [
    row === cells[index - 1]?.row && table === cells[index - 1].table
      ? h("td")
      : h("td.mono", table && h("div.muted", table), row),
    h("td.mono.muted", column),
    h("td.mono", content),
  ]);
  if (cells_left_out > 0) lines.push(remark(".muted", `and ${count(cells_left_out)} more cells`));
  if (lines.length === 0) lines.push(rejected === null ? remark(".muted", "filtered") : remark(".bad", rejected));
  lines[0].unshift(h("td.record", { rowSpan: lines.length }, h("small", `${file}:${line}`), h("div.mono", text)));
  return lines.map((columns, index) => h(index === 0 ? "tr" : "tr.continued", columns));
}
