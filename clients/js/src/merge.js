// The rules for where a stored change belongs on a page. They use no document.

/** @import { Change, Reading } from "./draft-store.js" */

/** Servers often tidy spaces, case and numbers. @param {string} text */
function normal(text) {
  const bare = text.replace(/\s+/g, "").toLowerCase();
  return /^-?\d{1,12}(\.\d+)?$/.test(bare) ? String(Number(bare)) : bare;
}

/** Whether a unit is what a server may have made of the values that were sent.
 * A new row's product may have become plain text. @param {Pick<Reading, "parts" | "shown">} saved @param {string[]} sent */
export function isStoredAs(saved, sent) {
  const missing = sent.map(normal);
  for (const part of saved.parts.map(normal)) {
    if (!missing.includes(part)) return false;
    missing.splice(missing.indexOf(part), 1);
  }
  const words = normal(saved.shown);
  return missing.every((part) => Number.isNaN(Number(part)) && words.includes(part) && !saved.parts.map(normal).includes(part));
}

/** Whether a version is known to come before another. @param {string | undefined} version @param {string | undefined} other */
export const isOlder = (version = "", other = "") => /^\d+$/.test(version) && /^\d+$/.test(other) && BigInt(version) < BigInt(other);

/** Whether exactly one save is known to lie between two versions. @param {string | undefined} version @param {string | undefined} other */
export const isNext = (version = "", other = "") => isOlder(other, version) && BigInt(version) - BigInt(other) === 1n;

/**
 * How a form came to be on the screen.
 * @typedef {object} Arrival
 * @property {boolean} [answer] It answers a post, and so shows what was posted.
 * @property {boolean} [copy] It comes from a history cache, and may show what was typed.
 * @property {boolean} [refilled] The browser may have filled it with the values of an earlier visit.
 */
/** @typedef {Arrival & {version?: string, redirected: boolean}} Page `redirected`: the last save was answered as a success is. */

/**
 * Decides what becomes of a change.
 *
 *   drop   The record has it.
 *   there  The page came with it, as the answer to a refused save does.
 *   put    It goes into the form.
 *   clash  It goes into the form, and the user has to choose, because the record's value has changed too.
 *   aside  It is shown beside the form, until its place turns up.
 *   park   It is shown beside the form, until the user decides.
 *
 * @param {Change} change @param {Reading} saved The unit as the page came. @param {Page} page @param {boolean} isRows
 * @returns {"drop" | "there" | "put" | "clash" | "aside" | "park"}
 */
export function decide(change, saved, page, isRows) {
  const { base, value, sent } = change;
  const untouched = saved.value === base.value;
  if (change.hooked !== saved.hooked) return "aside";
  if (saved.value === value && (page.answer || page.copy)) return "there";
  if (isOlder(page.version, change.version)) return "aside";

  if (page.version === undefined ? page.answer || page.copy : page.version === change.version) {
    if (saved.value === value || (!untouched && sent?.value === value)) return "there";
    if (!untouched && page.answer && !sent) return "park"; // what was posted is newer
    if (!untouched && isRows) return "aside";
    return change.moved ? "aside" : "put";
  }

  if (change.scripted) return "drop"; // the page's script makes it again, from the newer record
  if (saved.value === value && (!isRows || sent || saved.place === base.place)) return "drop";
  const wasSaved = sent && !untouched && isStoredAs(saved, sent.parts);
  if (wasSaved && sent.value === value) return "drop";
  if (saved.place !== base.place && (isRows || page.version !== undefined)) return "aside";
  // With two saves since, the first may have been this one, and the second its undoing.
  const isSure = untouched && !(sent && page.version !== undefined && !isNext(page.version, change.version));
  if (isRows) return isSure && !change.moved ? "put" : "park";
  if (wasSaved) return "put";
  if (sent?.value === value && page.redirected && page.version !== undefined) return "park"; // rewritten, or changed again since
  return isSure ? "put" : "clash";
}
