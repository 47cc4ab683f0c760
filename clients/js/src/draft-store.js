// Keeps drafts in the browser tab's session storage.

import { attempt } from "./basics.js";
import { arrival } from "./dom.js";
import { controlNamed } from "./fields.js";
import { isStoredAs } from "./merge.js";
import { fetchPage } from "./source.js";
import { isRows, ROWS, unitsOf } from "./units.js";

/**
 * A unit of the form at one time.
 * @typedef {object} Reading
 * @property {string} [value] It is missing where the saved value is unknown.
 * @property {string} shown
 * @property {string[]} parts
 * @property {string} place
 * @property {boolean} hooked
 * @property {string} [outline] Of rows.
 */
/**
 * @typedef {object} Change
 * @property {string} key
 * @property {string} label
 * @property {string | null} value Null if the user removed the field.
 * @property {string} shown
 * @property {boolean} hooked
 * @property {Reading} base What the user began from,
 * @property {string} [version] and in which version.
 * @property {{value: string | null, parts: string[]}} [sent] What the user last tried to save.
 * @property {boolean} [scripted] It was made before the user did anything.
 * @property {boolean} [moved] Rows came, went or changed places.
 * @property {boolean} [clash] The record's value has changed too, and the user has yet to choose.
 * @property {boolean} [parked] It stays beside the form, even if its field turns up.
 */
/**
 * @typedef {object} Stored
 * @property {Change[]} changes Those beside the form come last.
 * @property {string[]} rowNames
 * @property {"sent" | "posted" | "redirected"} [progress] How far the last save is known to have come. "posted" is by the browser.
 * @property {[src: string, name: string, version: string]} [source]
 */

const PREFIX = "dibs:draft:";

/** What storage has refused lasts as long as the document. @type {Map<string, string>} */
const unstored = new Map();

/** Whether this document answers a post of a form that has a draft. A script cannot read the request's method. */
export let answersAPost = false;

/** @param {string} user @param {string} name */
export const draftKey = (user, name) => PREFIX + JSON.stringify([user, name]);

/** @param {string} key @returns {Stored | undefined} */
export function load(key) {
  const draft = attempt(() => JSON.parse(unstored.get(key) ?? sessionStorage.getItem(key) ?? ""));
  return draft?.rowNames && draft;
}

/** Stores a draft, or removes an empty one, and says whether it will outlast the document. @param {string} key @param {Stored} draft */
export function store(key, draft) {
  const text = draft.changes.length || draft.progress ? JSON.stringify(draft) : null;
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

/** Drops the changes that the record shows to be saved. @param {string} key @param {Stored} draft */
async function dropSaved(key, draft) {
  const { form } = (draft.source && (await fetchPage(...draft.source).catch(() => null))) ?? {};
  if (!form || !draft.source || JSON.stringify(load(key)) !== JSON.stringify(draft)) return;
  const version = controlNamed(form, draft.source[2])?.value;
  const record = unitsOf(form, draft.source[2], new Set(draft.rowNames));
  const changes = draft.changes.filter(({ key, base, value, sent, version: began }) => {
    const unit = record.get(isRows(key) ? ROWS : key);
    const isSaved = unit ? sent && String(unit.parts) !== String(base.parts) && isStoredAs(unit, sent.parts) : value === null;
    return !(isSaved && sent?.value === value && version !== began);
  });
  store(key, { ...draft, changes, progress: changes.some((change) => change.sent) ? draft.progress : undefined });
}

/** Finds out what became of a save that led to this document, before anyone changes the record again. */
export function followUpSaves() {
  const redirected = Boolean(arrival().redirectCount);
  for (const key of attempt(() => Object.keys(sessionStorage)) ?? []) {
    const draft = key.startsWith(PREFIX) ? load(key) : undefined;
    if (draft?.progress === "posted") {
      answersAPost = !redirected && arrival().type === "navigate";
      draft.progress = redirected ? "redirected" : "sent";
      store(key, draft);
    }
    if (draft?.progress && redirected) dropSaved(key, draft);
  }
}
