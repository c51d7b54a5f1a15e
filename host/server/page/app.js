// Signing in, and the frame around a dataset.

import { call, forgetToken, hasToken, keepToken, path } from "./api.js";
import { datasetView, drafts } from "./dataset.js";
import { attempt, field, fill, h, problem, size } from "./dom.js";

const brand = () => h("div.brand", h("img", { src: "icon.svg", alt: "" }), "hbulk");

function showSignIn(message) {
  forgetToken();
  drafts.clear();
  window.onhashchange = null;
  const token = h("input", { type: "password", required: true, autocomplete: "off", pattern: "[ -~]+" });
  const form = h(
    "form.card.sign-in",
    brand(),
    h("p.muted", "Load your files into HBase. The service's operator gives you a token."),
    field("Token", token),
    h("button.primary", "Sign in"),
    message && problem(message),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    keepToken(token.value.trim());
    showWorkspace();
  };
  fill(document.body, form);
  token.focus();
}

async function showWorkspace() {
  const [list, usage, main] = [h("nav", { ariaLabel: "Datasets" }), h("div.usage"), h("main")];
  const chosen = () => new URLSearchParams(location.hash.slice(1)).get("dataset");
  const link = (name) => `#${new URLSearchParams({ dataset: name })}`;
  let account;

  async function refresh() {
    let datasets;
    [account, datasets] = await Promise.all([call("GET", path`tenant`), call("GET", path`datasets`)]);
    const item = ({ name, table }) =>
      h("a", { href: link(name), ariaCurrent: name === chosen() ? "page" : null }, name, h("small", table));
    fill(list, datasets.length ? datasets.map(item) : h("p.muted", "None yet."));
    const meter = h("progress", { value: account.used_bytes, max: account.stored_bytes, ariaLabel: "Stored" });
    fill(usage, meter, `${size(account.used_bytes)} of ${size(account.stored_bytes)} stored`);
    return datasets;
  }

  const open = () =>
    attempt(main, async () => {
      const [name, datasets] = [chosen(), await refresh()];
      if (name === null && datasets.length) return location.replace(link(datasets[0].name));
      const view = await datasetView(name, { account, refresh, go });
      if (name === chosen()) fill(main, view);
    });

  function go(name) {
    history.pushState(null, "", name === null ? "#" : link(name));
    return open();
  }

  try {
    await refresh();
  } catch (error) {
    return showSignIn(hasToken() ? error.message : "This token is not valid, or has been revoked.");
  }
  const signOut = h("button.quiet", { onclick: () => showSignIn() }, "Sign out");
  const aside = h(
    "aside",
    brand(),
    h("header", h("h2", "Datasets"), h("a.button", { href: link("") }, "New")),
    list,
    h("footer", usage, h("div.row", h("strong", account.name), signOut)),
  );
  fill(document.body, h("div.workspace", aside, main));
  window.onhashchange = open;
  await open();
}

addEventListener("unauthorized", () => showSignIn("This token is not valid, or has been revoked."));
// A file that misses its drop zone must not replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
if (hasToken()) showWorkspace();
else showSignIn();
