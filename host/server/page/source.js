// What a preview or an import reads.

import { call, path } from "./api.js";
import { action, attempt, dropZone, field, fill, h, size } from "./dom.js";

const [OWN, PATH] = ["own", "path"];

export async function sourcePicker({ account, refresh }) {
  const [choice, status] = [h("select"), h("div")];
  const typed = h("input", { placeholder: `${account.inputs[0]}/…`, spellcheck: false });
  const typedField = field("File, directory or glob", typed);
  const maxErrors = h("input", { placeholder: "0, or 0.5%" });

  async function list() {
    const uploads = await call("GET", path`uploads`);
    const option = (value, label) => h("option", { value }, label);
    const remote = account.inputs.length > 0 && [option(PATH, "A path…"), option(OWN, "The job's own paths")];
    fill(
      choice,
      uploads.map(({ id, name, bytes }) => option(id, `${name} · ${size(bytes)}`)),
      remote,
    );
    choice.onchange();
  }

  const isUpload = () => ![OWN, PATH, ""].includes(choice.value);
  const remove = action(".quiet", "Remove", status, async () => {
    await call("DELETE", path`uploads/${choice.value}`);
    await Promise.all([list(), refresh()]);
  });
  choice.onchange = () => {
    typedField.hidden = choice.value !== PATH;
    remove.hidden = !isUpload();
  };

  const zone = dropZone("Drop in a data file, or choose one", (file) =>
    attempt(status, async () => {
      const { stored_bytes, used_bytes } = await call("GET", path`tenant`);
      // A browser shows no answer that comes before the whole body is sent.
      if (file.size > stored_bytes - used_bytes)
        throw new Error(`This would pass your quota of ${size(stored_bytes)}.`);
      const bar = h("progress", { ariaLabel: "Uploading" });
      fill(status, bar);
      const onSent = (share) => Object.assign(bar, { value: share });
      await call("POST", path`uploads?name=${file.name}`, { body: file, onSent });
      await Promise.all([list(), refresh()]);
      fill(status);
    }),
  );

  function request() {
    const paths = choice.value === PATH ? [typed.value.trim()] : [];
    if (choice.value === "" || paths[0] === "") throw new Error("Drop in a file, or name a path.");
    return { upload: isUpload() ? choice.value : null, paths, max_errors: maxErrors.value.trim() || null };
  }

  await list();
  const controls = h("div.row.source", field("Read", choice), remove, field("Bad records allowed", maxErrors));
  return { element: h("div.stack", zone, controls, typedField, status), request };
}
