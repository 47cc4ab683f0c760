// What pages tell each other through storage.

import { arrival } from "./arrival.js";
import { attempt, HIDDEN_TTL, randomID } from "./basics.js";

const MOST_QUEUED = 3; // HTTP/1.1 gives all tabs six connections, and renewals need some

const thisDocument = randomID();

/**
 * Tells the browser tab's next page for this record whose claim it may take.
 * @param {string} name
 * @param {{tabs: string[], left: boolean, wanted: boolean}} note `wanted`: the page holds or awaits the record.
 */
export function leaveNote(name, note) {
  attempt(() => sessionStorage.setItem(`dibs:tabs:${name}`, JSON.stringify({ ...note, by: thisDocument, url: location.href })));
}

/**
 * Gives the tabs of this page's forerunners, and whether a reload has interrupted their turn.
 * A duplicated browser tab gets a copy of the note too, but from a page that has not left.
 * @param {string} name @returns {{tabs: string[], interrupted: boolean}}
 */
export function readNote(name) {
  const note = attempt(() => JSON.parse(sessionStorage.getItem(`dibs:tabs:${name}`) ?? ""));
  const samePage = note && note.by !== thisDocument && note.url === arrival()?.name;
  const reloaded = samePage && arrival()?.type === "reload";
  const discarded = samePage && /** @type {{wasDiscarded?: boolean}} */ (document).wasDiscarded;
  return { tabs: note?.left || reloaded || discarded ? note.tabs : [], interrupted: Boolean(reloaded && note.wanted) };
}

/** Notes that a tab waits, and says whether it is among the few that may keep a request open.
 * @param {string} tab @param {number} since */
export function mayQueue(tab, since) {
  const earlier = attempt(() => {
    const own = `dibs:wait:${tab}`;
    localStorage.setItem(own, `${since} ${Date.now() + HIDDEN_TTL}`);
    return Object.entries(localStorage).filter(([key, value]) => {
      if (!key.startsWith("dibs:wait:")) return false;
      const [from, until] = value.split(" ").map(Number);
      if (until < Date.now()) localStorage.removeItem(key);
      return from < since || (from === since && key < own);
    }).length;
  });
  return (earlier ?? 0) < MOST_QUEUED;
}

/** @param {string} tab */
export function leaveQueue(tab) {
  attempt(() => localStorage.removeItem(`dibs:wait:${tab}`));
}
