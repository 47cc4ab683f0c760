// Keeps drafts in the browser tab's session storage.

import { arrival } from "./arrival.js";
import { attempt } from "./basics.js";
import { controlNamed, fieldsOf, valuesOf } from "./fields.js";
import { isStoredAs } from "./merge.js";
import { fetchForm } from "./source.js";

/** @typedef {{key: string, label: string, value: string, base?: string, sent?: string}} Change */
/**
 * How far the last try to save is known to have come. "posted" is by the browser, which then leaves the page.
 * @typedef {"sent" | "posted" | "redirected"} Progress
 */
/**
 * @typedef {object} Stored
 * @property {Change[]} changes
 * @property {Change[]} aside What was typed and has no place in the form.
 * @property {string} [version]
 * @property {Progress} [progress]
 * @property {boolean} [inAnswer] It was written on a page that answered a post.
 * @property {[src: string, name: string, version: string]} [source]
 */

const PREFIX = "dibs:draft:";

/** What storage has refused lasts as long as the document. @type {Map<string, string>} */
const unstored = new Map();

/** @param {string} user @param {string} name */
export const draftKey = (user, name) => PREFIX + JSON.stringify([user, name]);

/** @param {string} key @returns {Stored | undefined} */
export const load = (key) => attempt(() => JSON.parse(unstored.get(key) ?? sessionStorage.getItem(key) ?? ""));

/** @param {Stored | undefined} draft */
export const unsavedIn = (draft) => (draft ? [...draft.aside, ...draft.changes.filter(({ value, base }) => value !== base)] : []);

/** Stores a draft, or removes it, and says whether it will outlast the document. @param {string} key @param {Stored | null} draft */
export function store(key, draft) {
  const text = draft && JSON.stringify(draft);
  unstored.delete(key);
  try {
    if (text === null) sessionStorage.removeItem(key);
    else if (text !== sessionStorage.getItem(key)) sessionStorage.setItem(key, text);
    return true;
  } catch {
    if (text !== null) unstored.set(key, text);
    return text === null;
  }
}

/** Drops a draft if the record shows that it was saved. @param {string} key @param {Stored} draft */
async function dropIfSaved(key, draft) {
  if (!draft.source || draft.aside.length) return;
  const version = draft.source[2];
  const form = await fetchForm(...draft.source).catch(() => null);
  if (!form || controlNamed(form, version)?.value === draft.version) return;
  const record = valuesOf(fieldsOf(form, version));
  const isSaved = (/** @type {Change} */ { key, base, value }) => record.has(key) && record.get(key) !== base && isStoredAs(record.get(key) ?? "", value);
  if (draft.changes.every(isSaved) && JSON.stringify(load(key)) === JSON.stringify(draft)) store(key, null);
}

/** Finds out what became of a save that led to this document, before anyone changes the record again. */
export function followUpSaves() {
  for (const key of attempt(() => Object.keys(sessionStorage)) ?? []) {
    const draft = key.startsWith(PREFIX) ? load(key) : undefined;
    if (!draft?.progress) continue;
    if (draft.progress === "posted") store(key, Object.assign(draft, { progress: arrival()?.redirectCount ? "redirected" : "sent" }));
    if (draft.source && arrival()?.redirectCount) dropIfSaved(key, draft);
  }
}
