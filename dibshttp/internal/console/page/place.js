// Where the user is: the view and its search. It is kept after the "#", so that the page works wherever it is mounted.

/** @typedef {"view" | "lock" | "search" | "only" | "owner" | "prefix" | "offset" | "cursor" | "hours" | "token"} Part */
/** @typedef {Partial<Record<Part, string>>} Place */

const parts = () => new URLSearchParams(location.hash.slice(1));

/** @type {(part: Part) => string} */
export const at = (part) => parts().get(part) ?? "";

/** @type {(place: Place) => string} */
export const linkTo = (place) => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`.replaceAll("%2F", "/");

/** @type {(changes: Place) => string} */
export const linkWith = (changes) => linkTo({ ...Object.fromEntries(parts()), ...changes });

/**
 * Changes the address without adding a step for Back.
 * @param {Place} changes
 */
export function amend(changes) {
  history.replaceState(history.state, "", location.pathname + location.search + linkWith(changes).replace(/^#$/, ""));
}

export function forgetPlace() {
  history.replaceState(null, "", location.pathname + location.search);
}

/**
 * Marks this step of the tab's history as the user's, and empties it if it was another's.
 * A link that nobody has opened yet is kept, so that it outlasts signing in.
 * @param {string} user
 */
export function claimPlace(user) {
  if (history.state !== null && history.state !== user) forgetPlace();
  history.replaceState(user, "");
}
