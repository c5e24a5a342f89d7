// Pages are made on the server. This swaps them in place: for filters, forms and running runs.
import { holdingStill, patch } from "./patch.js";

const main = document.querySelector("main");
const notice = document.getElementById("notice");
const here = () => location.pathname + location.search;
const shownRun = (page) => page.querySelector("article.report")?.id;
let shownAddress = here();
let turn = 0; // counts what the user asked for, so that a late answer to an older request is dropped
let isSaving = false;

async function load(address, options) {
  const response = await fetch(address, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { page, fresh: page.querySelector("main"), ok: response.ok, url: new URL(response.url) };
}

function sayFailure(text) {
  const line = Object.assign(document.createElement("p"), { className: "notice bad" });
  line.append(text);
  notice.replaceChildren(line);
}

// Gives the address that was shown. On a failure the page stays, and with it what was typed.
async function show(address, options) {
  const asked = ++turn;
  const { page, fresh, ok, url } = await load(address, options).catch(() => ({}));
  if (asked !== turn) return;
  turn++;
  if (!fresh) return sayFailure("The viewer did not answer. Reload to see how things stand.");
  const said = page.querySelector("#notice .notice");
  if (!ok && !said) return sayFailure(fresh.querySelector("h2").textContent);
  const isAnotherRun = shownRun(fresh) !== shownRun(main);
  patch(main, fresh);
  if (isAnotherRun) {
    main.querySelector(".dock")?.reset(); // a note belongs to the run that it was typed for
    scrollTo(0, 0);
  }
  notice.replaceChildren(...(said ? [said] : []));
  document.title = page.title;
  loadRest();
  url.searchParams.delete("notice");
  return (shownAddress = url.pathname + url.search);
}

async function filter(form) {
  const given = [...new FormData(form)].filter(([, value]) => value !== "");
  const query = given.length ? `?${new URLSearchParams(given)}` : "";
  const address = await show(location.pathname + query);
  if (address && address !== here()) history.pushState(null, "", address);
}

async function save(form, button) {
  const question = button?.dataset.confirm;
  if (isSaving || (question && !confirm(question))) return;
  const body = new URLSearchParams(new FormData(form, button));
  isSaving = main.ariaBusy = true;
  const address = await show(button?.getAttribute("formaction") ?? form.action, { method: "POST", body });
  isSaving = main.ariaBusy = false;
  if (!address) return;
  history.replaceState(null, "", address);
  for (const saved of [form, main.querySelector(".dock")]) saved?.reset();
}

async function follow() {
  while (true) {
    await new Promise((wake) => setTimeout(wake, (main.dataset.refresh || 1) * 1000));
    if (document.hidden || isSaving || !main.dataset.refresh) continue;
    const asked = turn;
    const { fresh, ok } = await load(shownAddress).catch(() => ({}));
    document.getElementById("stale").hidden = Boolean(ok);
    if (ok && asked === turn) holdingStill(main, fresh);
  }
}

// A page may open without what takes long to work out, and link to its whole self.
async function loadRest() {
  const [link, asked] = [main.querySelector("[data-rest]"), turn];
  if (!link) return;
  const { fresh, ok } = await load(link.href).catch(() => ({}));
  if (asked !== turn) return;
  if (ok) holdingStill(main, fresh);
  else link.textContent = "That did not load. Try again.";
}

async function loadFold({ target: fold }) {
  if (!fold.open || !fold.dataset.source) return;
  const { fresh } = await load(fold.dataset.source).catch(() => ({}));
  fold.lastElementChild.replaceChildren(...(fresh?.childNodes ?? ["The viewer did not answer."]));
}

// Opens the folds around a value's source, and highlights the value there.
function showSource(link) {
  const source = document.getElementById(link.hash.slice(1));
  if (!source) return;
  const value = link.textContent.toLowerCase();
  const found = [];
  for (const part of source.matches(".step") ? source.querySelectorAll(".result") : [source]) {
    const texts = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const text = texts.currentNode;
      const start = text.data.toLowerCase().indexOf(value);
      if (start < 0) continue;
      found.push(new StaticRange({ startContainer: text, startOffset: start, endContainer: text, endOffset: start + value.length }));
      text.parentElement.closest("details")?.setAttribute("open", "");
    }
  }
  CSS.highlights?.set("source", new Highlight(...found));
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.matches("input:not([type=checkbox]), textarea, select")) {
    if (target.ariaKeyShortcuts && ["Enter", "Escape"].includes(key)) target.blur();
    return;
  }
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (event.repeat || isSaving) return; // a key that is held down must not mark the whole queue
  if (control.matches("input")) control.focus();
  else control.click();
}

document.addEventListener("keydown", onKey);
document.addEventListener("toggle", loadFold, true);
document.addEventListener("change", ({ target }) => {
  if (target.form?.matches(".filters")) target.form.requestSubmit();
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.method === "post") save(event.target, event.submitter);
  else filter(event.target);
});
document.addEventListener("click", (event) => {
  const clicked = event.target.closest("a.sourced, button");
  if (clicked?.matches("a")) showSource(clicked);
  else if (clicked && event.detail > 1) event.preventDefault(); // or it would mark the next run too
});
addEventListener("popstate", async () => {
  if (here() !== shownAddress && (await show(here()))) main.querySelector(".filters")?.reset();
});
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
loadRest();
follow();
