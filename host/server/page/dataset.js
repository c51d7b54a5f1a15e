// One dataset: its job and versions, its input, and what came of it.

import { call, path } from "./api.js";
import { action, attempt, card, dropZone, field, fill, h, short, size, when } from "./dom.js";
import { importsPanel } from "./imports.js";
import { previewCard } from "./preview.js";
import { sourcePicker } from "./source.js";

const template = (namespace) => `[table]
name = "${namespace}:my_table"
families.d = { compression = "snappy" }

[map]
key = "id"

[map.cells]
"d:*" = "* EXCEPT (id)"
`;

// Edits that are not saved, by the version that they began from. They outlast a look at another version or dataset.
export const drafts = new Map();

/** With no name, a form for a new one. */
export async function datasetView(name, app) {
  if (!name) return newDataset(app);
  let [history, source] = await Promise.all([call("GET", path`datasets/${name}`), sourcePicker(app)]);
  const [heading, result, status] = [h("header.page"), h("div"), h("div")];
  const editor = jobEditor(history.current, () => name, reload);
  const imports = await importsPanel(name, result, app);

  async function reload() {
    [history] = await Promise.all([call("GET", path`datasets/${name}`), app.refresh()]);
    showHeading();
    editor.show(history.current);
  }

  function showHeading() {
    const { current, versions } = history;
    const option = ({ hash, created_ms }) =>
      h("option", { value: hash, selected: hash === current.hash }, `${short(hash)} · ${when(created_ms)}`);
    const choice = h("select", { ariaLabel: "Version" }, versions.map(option));
    const use = action("", "Use this version", editor.status, async () => {
      await call("PUT", path`datasets/${name}/current`, { body: { version: choice.value } });
      await reload();
    });
    use.hidden = true;
    choice.onchange = () =>
      attempt(editor.status, async () => {
        use.hidden = choice.value === current.hash;
        editor.show(await call("GET", path`datasets/${name}/versions/${choice.value}`));
      });
    const remove = action(".quiet", "Delete", editor.status, async () => {
      if (!confirm(`Delete ${name} and all its versions? Its table stays.`)) return;
      await call("DELETE", path`datasets/${name}`);
      await app.go(null);
    });
    fill(heading, h("div", h("h1", name), h("code.muted", current.table)), h("div.row", use, choice, remove));
  }

  // What runs is always the version that the editor shows.
  const request = () => ({ ...source.request(), version: editor.version().hash });
  const preview = action("", "Preview", status, async () => {
    if (editor.hasNewMapper()) throw new Error("Save the new mapper first.");
    const body = { input: { ...request(), variables: editor.variables() }, job: editor.job() };
    imports.show(previewCard(await call("POST", path`datasets/${name}/preview`, { body })));
  });
  const run = action(".primary", "Import", status, async () => {
    if (editor.isChanged()) throw new Error("Save the job first. An import records the version that it used.");
    await imports.start(request());
  });

  showHeading();
  const input = card("Input", h("div.row", preview, run), source.element, status);
  return [heading, h("div.columns", editor.element, h("div.stack", input, imports.element)), result];
}

function newDataset(app) {
  const name = h("input", { placeholder: "orders", maxLength: 100 });
  const blank = { job: template(app.account.namespace), variables: {} };
  const named = () => name.value.trim();
  const editor = jobEditor(blank, named, () => app.go(named()));
  const about = h("p.muted", "A dataset is a job that maps records to cells, and the mapper that it uses, if any.");
  return [
    h("header.page", h("div", h("h1", "New dataset"), about)),
    h("div.narrow.stack", field("Name", name), editor.element),
  ];
}

function jobEditor(first, name, onSaved) {
  const job = h("textarea.code", { ariaLabel: "Job", spellcheck: false, rows: 20 });
  const [variables, mapperSlot, status, state] = [h("div.row"), h("div"), h("div"), h("span.muted")];
  const values = new Map();
  let [version, mapper] = [first, null];

  const used = () => new Set([...job.value.matchAll(/(?<!\$)\$\{([^}\n]+)\}/g)].map((match) => match[1]));
  const given = () => Object.fromEntries([...used()].map((key) => [key, values.get(key) ?? ""]));
  // A text area turns every line end into LF.
  const isEdited = () => job.value !== version.job.replaceAll("\r\n", "\n");
  const isChanged = () =>
    Boolean(mapper) || isEdited() || Object.entries(given()).some(([key, value]) => value !== version.variables[key]);
  const showState = () => fill(state, version.hash && (isChanged() ? "not saved" : `version ${short(version.hash)}`));

  job.oninput = () => {
    drafts.set(version.hash, job.value);
    const control = ([key, value]) => {
      const input = h("input", { value });
      input.oninput = () => {
        values.set(key, input.value);
        showState();
      };
      return field(`\${${key}}`, input);
    };
    fill(variables, Object.entries(given()).map(control));
    showState();
  };

  function show(shown) {
    [version, mapper, job.value] = [shown, null, drafts.get(shown.hash) ?? shown.job];
    values.clear();
    for (const entry of Object.entries(shown.variables)) values.set(...entry);
    const label = shown.mapper
      ? `Mapper ${short(shown.mapper)}. Drop in another to replace it`
      : 'Drop in a mapper.wasm, for a job with module = "mapper.wasm"';
    const take = (file, text) => {
      mapper = file;
      fill(text, `${file.name}, ${size(file.size)}`);
      showState();
    };
    fill(mapperSlot, dropZone(label, take));
    job.oninput();
  }

  const save = action(first.hash ? "" : ".primary", first.hash ? "Save version" : "Create", status, async () => {
    if (!name()) throw new Error("Give the dataset a name.");
    const body = new FormData();
    // As a file, since a form would turn the line ends of plain text into CRLF.
    body.append("job", new Blob([isEdited() ? job.value : version.job]));
    body.append("variables", JSON.stringify(given()));
    const kept = () =>
      version.mapper && call("GET", path`datasets/${name()}/versions/${version.hash}/mapper`, { as: "blob" });
    const sent = mapper ?? (/\bmodule\s*=/.test(job.value) && (await kept()));
    if (sent) body.append("mapper", sent);
    fill(status, h("p.muted", "Checking…"));
    await call("POST", path`datasets/${name()}/versions`, { body });
    fill(status);
    drafts.delete(version.hash);
    await onSaved();
  });

  show(first);
  const element = card("Job", h("div.row", state, save), job, variables, mapperSlot, status);
  return {
    element,
    status,
    show,
    isChanged,
    variables: given,
    job: () => job.value,
    version: () => version,
    hasNewMapper: () => Boolean(mapper),
  };
}
