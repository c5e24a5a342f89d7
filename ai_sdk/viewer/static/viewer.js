// Pages are made on the server. This swaps them in place: for filters, forms and running runs.
import { dropDraft, keepDraft, restoreDrafts } from "./drafts.js";
import { holdingStill, patch } from "./patch.js";

const main = document.querySelector("main");
const notice = document.getElementById("notice");
const here = () => location.pathname + location.search;
const shownRun = (page) => page.querySelector("article.report")?.id;
const isField = (element) => element.matches("input:not([type=checkbox]), textarea, .filters select, .adding select");
const earlyKeys = []; // pressed while a page was on its way
let shownAddress = here();
let turn = 0; // counts what the user asked for, so that a late answer to an older request is dropped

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

// Shows another address, and returns whether that worked. If not, the page stays as it is.
async function show(address, options, remember = "pushState") {
  const asked = ++turn;
  main.ariaBusy = true;
  const { page, fresh, ok, url } = await load(address, options).catch(() => ({}));
  if (asked !== turn) return false;
  turn++;
  main.ariaBusy = null;
  const said = page?.querySelector("#notice .notice");
  if (!fresh || (!ok && !said)) {
    earlyKeys.length = 0;
    sayFailure(fresh?.querySelector("h2").textContent ?? "The viewer did not answer. Reload to see how things stand.");
    return false;
  }
  const isAnotherRun = shownRun(fresh) !== shownRun(main);
  patch(main, fresh);
  if (isAnotherRun) scrollTo(0, 0);
  notice.replaceChildren(...(said ? [said] : []));
  document.title = page.title;
  url.searchParams.delete("notice");
  shownAddress = url.pathname + url.search;
  if (shownAddress !== here()) history[remember](null, "", shownAddress);
  restoreDrafts();
  linkToTheList();
  while (earlyKeys.length && !main.ariaBusy) replay(earlyKeys.shift());
  return true;
}

function filter(form) {
  const given = [...new FormData(form)].filter(([, value]) => value !== "");
  show(location.pathname + (given.length ? `?${new URLSearchParams(given)}` : ""));
}

async function save(form, button) {
  const question = button?.dataset.confirm;
  if (main.ariaBusy || (question && !confirm(question))) return;
  const body = new URLSearchParams(new FormData(form, button));
  if (button?.value === "remove") dropDraft(form);
  button?.blur(); // or Space, meant to scroll, would press it for the next run
  const isSaved = await show(button?.getAttribute("formaction") ?? form.action, { method: "POST", body }, "replaceState");
  if (isSaved && form.matches(".adding")) form.elements.text.value = "";
}

// A page that is slow to make is fetched less often, so that an open tab costs little.
async function follow() {
  let took = 0;
  while (true) {
    await new Promise((wake) => setTimeout(wake, Math.max((main.dataset.refresh || 1) * 1000, took * 4)));
    if (document.hidden || main.ariaBusy || !main.dataset.refresh) continue;
    const [asked, began] = [turn, performance.now()];
    const { fresh, ok } = await load(shownAddress).catch(() => ({}));
    document.getElementById("stale").hidden = Boolean(ok);
    if (ok && asked === turn) holdingStill(main, fresh);
    linkToTheList();
    took = Math.min(performance.now() - began, 5000);
  }
}

async function loadFold({ target: fold }) {
  if (!fold.open || !fold.dataset.source) return;
  const { fresh } = await load(fold.dataset.source).catch(() => ({}));
  fold.lastElementChild.replaceChildren(fresh?.querySelector(".request, .empty") ?? "The viewer did not answer.");
}

// "← Runs" leads to the list as it was left: its filters, its page and its row.
function linkToTheList() {
  main.querySelector("[data-list]")?.setAttribute("href", sessionStorage.list ?? "/");
}

// Not every browser opens the folds around a link's target by itself.
function revealTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  for (let fold = target; (fold = fold?.parentElement?.closest("details")); ) fold.open = true;
  target?.scrollIntoView();
}

const controlFor = (key) => document.querySelector(`[aria-keyshortcuts="${CSS.escape(key.toLowerCase())}"]`);

function press(control) {
  if (control.matches("input")) control.focus();
  else control.click();
}

function leave(field, key) {
  field.blur();
  if (key === "Enter") field.form.querySelector("[data-save-note]")?.click();
}

// An early key counts for the page that has arrived, but never marks a run that nobody has seen.
function replay(key) {
  const [focused, control] = [document.activeElement, controlFor(key)];
  if (!isField(focused)) {
    if (control && control.name !== "success") press(control);
  } else if (key === "Enter" || key === "Escape") {
    leave(focused, key);
  } else if (key.length === 1) {
    focused.value += key;
    keepDraft(focused.form);
  }
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Escape" && target.form || key === "Enter" && target.name === "note") {
    event.preventDefault();
    return leave(target, key);
  }
  if (isField(target) || !(controlFor(key) || main.ariaBusy && main.querySelector(".dock"))) return;
  event.preventDefault();
  if (event.repeat) return; // a key that is held down must not mark the whole queue
  if (main.ariaBusy) earlyKeys.push(key);
  else press(controlFor(key));
}

function onClick(event) {
  const clicked = event.target.closest("a, button");
  if (clicked?.matches("button") && event.detail > 1) event.preventDefault(); // or it would mark the next run too
  if (clicked?.closest(".runs")) sessionStorage.list = `${here()}#${encodeURIComponent(clicked.closest("tr").id)}`;
  if (clicked?.matches("[data-swap]") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    clicked.blur();
    show(clicked.href);
  }
}

document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
document.addEventListener("toggle", loadFold, true);
document.addEventListener("input", ({ target }) => target.form?.matches(".marking") && keepDraft(target.form));
document.addEventListener("change", ({ target }) => target.form?.matches(".filters") && target.form.requestSubmit());
document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.method === "post") save(event.target, event.submitter);
  else filter(event.target);
});
addEventListener("hashchange", revealTarget);
addEventListener("popstate", async () => {
  if (here() !== shownAddress && (await show(here(), {}, "replaceState"))) main.querySelector(".filters")?.reset();
});
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
restoreDrafts();
linkToTheList();
revealTarget();
follow();
