// Builds the page from nodes. Text always becomes a text node, and nothing is ever parsed as HTML.

/** `h("p.note", { title }, "text", child)`. Children that are null or false are left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export const field = (label, control) => h("label.field", h("span", label), control);
export const card = (title, aside, ...body) => h("section.card", h("header", h("h2", title), aside), ...body);
export const problem = (message) => h("pre.problem", { role: "alert" }, message);

export function table(headings, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((heading) => h("th", heading)),
    ),
  );
  return h("div.scrolls", h("table", head, h("tbody", rows)));
}

/** A button that is disabled while its work runs, and shows a failure in `status`. */
export function action(name, label, status, work) {
  const button = h(`button${name}`, { type: "button" }, label);
  button.onclick = async () => {
    button.disabled = true;
    await attempt(status, work);
    button.disabled = false;
  };
  return button;
}

export async function attempt(status, work) {
  fill(status);
  try {
    await work();
  } catch (error) {
    fill(status, problem(error.message));
  }
}

/** Takes a file that is dropped on it or chosen through it. */
export function dropZone(label, take) {
  const input = h("input", { type: "file", ariaLabel: label });
  const text = h("span", label);
  const zone = h("label.drop", input, text);
  input.onchange = () => {
    if (input.files[0]) take(input.files[0], text);
    input.value = "";
  };
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (event.dataTransfer.files[0]) take(event.dataTransfer.files[0], text);
  };
  return zone;
}

export const count = (number) => number.toLocaleString("en");
export const short = (hash) => hash.slice(0, 8);
export const when = (ms) => new Date(ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}
