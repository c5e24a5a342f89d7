// Pages are made on the server. This keeps them fresh, and loads what a fold hides.
const main = document.querySelector("main");

async function fetchMain(address) {
  const response = await fetch(address);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return page.querySelector("main");
}

// Changes only what differs, so that scrolling, selections and open sections stay as they are.
function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (fresh.hasAttribute("data-keep")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  updateChildren(old, fresh);
}

// A child is paired with the first that is left of its kind, so one may appear between others.
function updateChildren(old, fresh) {
  const kind = (node) => `${node.nodeName} ${node.id} ${node.classList?.[0]} ${node.dataset?.source}`;
  const unpaired = Map.groupBy(old.childNodes, kind);
  const children = [...fresh.childNodes].map((child) => {
    const twin = unpaired.get(kind(child))?.shift();
    if (twin) update(twin, child);
    return twin ?? child;
  });
  for (const child of [...unpaired.values()].flat()) child.remove();
  let next = old.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

async function follow() {
  while (main.dataset.refresh) {
    await new Promise((wake) => setTimeout(wake, main.dataset.refresh * 1000));
    if (document.hidden) continue;
    const fresh = await fetchMain(location.href).catch(() => null);
    const failed = !fresh || fresh.querySelector("[role=alert]") !== null;
    document.getElementById("stale").hidden = !failed;
    if (!failed) update(main, fresh);
  }
}

async function loadFold({ target: fold }) {
  if (!fold.open || !fold.dataset.source) return;
  const content = fold.lastElementChild;
  const loaded = await fetchMain(fold.dataset.source).catch(() => null);
  content.replaceChildren(...(loaded?.childNodes ?? ["The viewer did not answer."]));
}

document.addEventListener("toggle", loadFold, true);
document.addEventListener("change", ({ target }) => {
  if (target.matches("select")) target.form.requestSubmit();
});
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
follow();
