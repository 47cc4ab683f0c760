// Limits how many of a site's tabs wait in a queue at once, since each keeps a request open.

import { attempt, HIDDEN_TTL } from "./basics.js";

const MOST_QUEUED = 3; // HTTP/1.1 gives all tabs six connections, and renewals need some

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
