// Keeps each typed note with its run, for as long as the tab is open.
//
// A draft is shown while the run's saved note is the one that it was typed over. So it gives way
// once it is saved, and is back after Undo.

const keyOf = ({ elements }) => JSON.stringify(["draft", elements.id.value, elements.scope?.value]);

export function keepDraft(form) {
  const { note, reach } = form.elements;
  sessionStorage[keyOf(form)] = JSON.stringify({ over: note.defaultValue, note: note.value, reach: reach?.value });
}

export function dropDraft(form) {
  sessionStorage.removeItem(keyOf(form));
}

export function restoreDrafts() {
  for (const form of document.querySelectorAll("form.marking")) {
    const { note, reach } = form.elements;
    const draft = JSON.parse(sessionStorage[keyOf(form)] ?? "null");
    form.reset();
    // A choice of reach alone is not kept, or it would bring back a rule that was deleted since.
    if (!draft?.note || draft.note === draft.over || draft.over !== note.defaultValue) continue;
    note.value = draft.note;
    if (reach && draft.reach) reach.value = draft.reach;
  }
}
