// Changes only what differs, so that the focus, selections and open folds stay as they are.

export function patch(old, fresh, isUnasked = false) {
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
  const isInUse = isUnasked && old.dataset.steady && old.matches(":hover, :focus-within");
  if (isInUse) patchRowsInPlace(old, fresh);
  else patchChildren(old, fresh, isUnasked);
}

// For a change that the user did not ask for: what is under the pointer or the focus stays put.
export function holdingStill(old, fresh) {
  const pointed = [...old.querySelectorAll(":hover")];
  const watched = pointed.length ? pointed.reverse() : [...old.querySelectorAll(":focus-within")].reverse();
  const tops = watched.map((element) => element.getBoundingClientRect().top);
  patch(old, fresh, true);
  const place = watched.findIndex((element) => element.isConnected);
  const moved = place < 0 ? 0 : watched[place].getBoundingClientRect().top - tops[place];
  if (!moved) return;
  document.body.style.minHeight = `${scrollY + moved + innerHeight}px`; // room to scroll into
  scrollBy(0, moved);
}

// A child is paired with the first that is left of its kind, so one may appear between others.
function patchChildren(old, fresh, isUnasked) {
  const unpaired = Map.groupBy(old.childNodes, kindOf);
  const children = [...fresh.childNodes].map((child) => {
    const twin = unpaired.get(kindOf(child))?.shift();
    if (twin) patch(twin, child, isUnasked);
    return twin ?? child;
  });
  for (const child of [...unpaired.values()].flat()) child.remove();
  let next = old.firstChild;
  for (const child of children) {
    // Moving an element would take the focus from it, so the space before it gives way.
    while (child !== next && child.parentNode === old && next?.nodeType === Node.TEXT_NODE) {
      next = next.nextSibling;
    }
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

// No row comes or goes. The element that `data-steady` names says when new ones wait.
function patchRowsInPlace(old, fresh) {
  const rows = new Map([...old.children].map((row) => [row.id, row]));
  for (const row of [...fresh.children]) {
    if (rows.has(row.id)) patch(rows.get(row.id), row);
    else document.getElementById(old.dataset.steady).hidden = false;
  }
}

function kindOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  const keys = ["id", "name", "data-source", ...(node.matches("option") ? ["value"] : [])];
  return [node.nodeName, node.classList[0], ...keys.map((key) => node.getAttribute(key))].join(" ");
}
