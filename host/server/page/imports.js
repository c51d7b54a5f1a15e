// A dataset's imports, and one of them in full. Both are kept fresh while any is unfinished.

import { call, path } from "./api.js";
import { regionChart } from "./chart.js";
import { action, attempt, card, count, fill, h, problem, short, size, table, when } from "./dom.js";

const POLL_MS = 400;
const STAGES = {
  compile: "Compiling the mapper",
  map: "Reading and mapping",
  write: "Writing HFiles",
  create: "Creating the table",
  load: "Handing files to HBase",
};

const isUnfinished = ({ state }) => state === "queued" || state === "running";
const badge = ({ state }) => h(`span.badge.${state}`, state);

export async function importsPanel(dataset, result, app) {
  const [list, status, live] = [h("div"), h("div"), h("div.stack")];
  const element = card("Imports", null, list, status);
  // Each is drawn again only when it has changed, so that no click or selection is lost.
  let [selected, listed, detailed, timer] = [null, "", "", 0];

  async function update() {
    clearTimeout(timer);
    let imports;
    try {
      imports = await call("GET", path`imports?dataset=${dataset}`);
    } finally {
      clearTimeout(timer);
      const again = () => element.isConnected && attempt(status, update);
      if (!imports || imports.some(isUnfinished)) timer = setTimeout(again, POLL_MS);
    }
    if (selected === null) selected = imports[0]?.id ?? null;
    const summary = JSON.stringify([selected, imports.map(({ id, state }) => [id, state])]);
    if (summary !== listed) {
      listed = summary;
      fill(
        list,
        imports.length
          ? table(["Started", "State", "Records", "Version"], imports.map(row))
          : h("p.muted", "None yet."),
      );
    }
    const shown = imports.find(({ id }) => id === selected);
    if (!shown) return;
    fill(live, progress(shown));
    if (`${shown.id} ${shown.state}` === detailed) return;
    const detail = await detailCard(await call("GET", path`imports/${shown.id}`), live, update, forget);
    if (shown.id !== selected) return;
    detailed = `${shown.id} ${shown.state}`;
    fill(result, detail);
    if (!isUnfinished(shown)) await app.refresh();
  }

  function row(entry) {
    const open = action(".link", when(entry.created_ms), status, () => select(entry.id));
    const cells = [
      open,
      badge(entry),
      entry.report ? count(entry.report.records) : "",
      h("code", short(entry.version)),
    ];
    return h(
      entry.id === selected ? "tr.selected" : "tr",
      cells.map((cell) => h("td", cell)),
    );
  }

  function select(id) {
    [selected, detailed] = [id, ""];
    return update();
  }

  function forget() {
    fill(result);
    return select(null);
  }

  await update();
  return {
    element,
    async start(body) {
      await select((await call("POST", path`datasets/${dataset}/imports`, { body })).id);
      result.scrollIntoView({ behavior: "smooth", block: "nearest" });
    },
    /** Shows something else in place of an import. */
    show(other) {
      selected = "";
      fill(result, other).scrollIntoView({ behavior: "smooth", block: "nearest" });
      attempt(status, update);
    },
  };
}

function progress({ state, progress }) {
  if (!progress) return [h("p", state === "queued" ? "Waiting for its turn" : "Starting"), h("progress")];
  const { stage, done, total, records } = progress;
  const label = STAGES[stage] ?? "Working";
  return [
    h("p", label, h("span.muted", records > 0 ? ` · ${count(records)} records` : "")),
    h("progress", { ariaLabel: label, ...(total > 0 && { value: done, max: total }) }),
  ];
}

async function detailCard(entry, live, update, forget) {
  const { id, state, error, report, started_ms, ended_ms } = entry;
  const status = h("div");
  const post = (label, verb) => action("", label, status, () => call("POST", path`imports/${id}/${verb}`).then(update));
  const title = ["Import ", h("code", short(id)), " ", badge(entry)];
  if (isUnfinished(entry)) return card(title, post("Cancel", "cancel"), live, status);

  const [files, log] = await Promise.all([
    call("GET", path`imports/${id}/rejects`),
    call("GET", path`imports/${id}/log`, { as: "text" }),
  ]);
  const remove = action(".quiet", "Forget", status, () => call("DELETE", path`imports/${id}`).then(forget));
  const took = started_ms && h("span.muted", `${((ended_ms - started_ms) / 1000).toFixed(1)} s`);
  const outcome =
    { stalled: "The table may be partly loaded. Resume to load the rest." }[state] ?? "The table is unchanged.";
  return card(
    title,
    h("div.row", took, state === "stalled" && post("Resume", "resume"), remove),
    status,
    error && problem(error.message),
    state !== "succeeded" && h("p.muted", outcome),
    report?.records > 0 && counts(report),
    report?.crowded_regions &&
      h("p.note", "The keys crowd into few regions, whose servers will take most of the load."),
    h(
      "div.findings",
      state === "succeeded" && regionChart(report.region_bytes),
      files.length > 0 && (await rejects(id, files, status)),
    ),
    report?.notes
      .filter((note) => !/^(bad records are in|skipped \d+ bad)/.test(note))
      .map((note) => h("p.note", note)),
    log !== "" && h("details", h("summary", "The mapper's log"), h("pre", log)),
  );
}

function counts(report) {
  const names = ["records", "accepted", "rejected", "filtered", "duplicates", "rows", "cells"];
  const figure = (name, value) =>
    h(name === "rejected" && report.rejected > 0 ? "div.bad" : "div", h("dt", name), h("dd", value));
  return h(
    "dl.counts",
    names.map((name) => figure(name, count(report[name]))),
    figure("written", size(report.bytes)),
  );
}

async function rejects(id, files, status) {
  const [MAX_FETCHED, MAX_SHOWN] = [4 << 20, 50];
  const fetched = ({ index }, as) => call("GET", path`imports/${id}/rejects/${index}`, { as });
  const download = (file) =>
    action("", `↓ ${file.name} · ${size(file.bytes)}`, status, async () => {
      const href = URL.createObjectURL(await fetched(file, "blob"));
      h("a", { href, download: file.name.split("/").at(-1) }).click();
      URL.revokeObjectURL(href);
    });
  const reasons = files.find(({ name, bytes }) => name.endsWith(".reasons") && bytes < MAX_FETCHED);
  const lines = reasons ? (await fetched(reasons, "text")).split("\n").slice(1, -1) : [];
  const row = ([source, reason]) => h("tr", h("td.mono", source), h("td", reason));
  return h(
    "figure",
    h("figcaption", lines.length > MAX_SHOWN ? `The first ${MAX_SHOWN} bad records` : "Bad records"),
    lines.length > 0 &&
      table(
        ["Where", "Why"],
        lines.slice(0, MAX_SHOWN).map((line) => row(line.split("\t"))),
      ),
    h("div.row", files.slice(0, MAX_SHOWN).map(download)),
  );
}
