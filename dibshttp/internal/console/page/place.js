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

/** The last place that was not a sign-in link. @type {{state: unknown, address: string} | undefined} */
let kept;

export function keepPlace() {
  kept = { state: history.state, address: location.href };
}

/** Goes back to the place that a sign-in link has displaced, if there was one. */
export function restorePlace() {
  if (kept) history.replaceState(kept.state, "", kept.address);
}

/** @type {(changes: Place) => string} */
const addressWith = (changes) => location.pathname + location.search + linkWith(changes).replace(/^#$/, "");

/** @returns {string} the token of a sign-in link, which it takes out of the address bar, or "" */
export function takeToken() {
  const token = at("token");
  if (token) history.replaceState(history.state, "", addressWith({ token: "" }));
  return token;
}

/**
 * Changes the address without adding a step for Back.
 * @param {Place} changes
 */
export function amend(changes) {
  history.replaceState({ user: history.state?.user }, "", addressWith(changes));
  keepPlace();
}

export function forgetPlace() {
  history.replaceState(null, "", location.pathname + location.search);
  keepPlace();
}

/**
 * Marks this step of the tab's history as the user's, and empties it if it was another's.
 * A link that nobody has opened yet is kept, so that it outlasts signing in.
 * @param {string} user
 */
export function claimPlace(user) {
  if (history.state !== null && history.state.user !== user) forgetPlace();
  history.replaceState({ ...history.state, user }, "");
  keepPlace();
}

// The browser would scroll before the rows have come.
history.scrollRestoration = "manual";

/**
 * Notes in this step of the tab's history the row whose link the user follows.
 * @param {HTMLAnchorElement} link
 */
export function markRow(link) {
  const row = /** @type {HTMLElement | null} */ (link.closest("tr[data-key], li[data-key]"));
  const mark = { key: row?.dataset.key, top: row?.getBoundingClientRect().top, link: link.href, scrollY };
  history.replaceState({ ...history.state, mark }, "");
}

/**
 * After Back, puts the marked row where it was on the screen, also if others have come or gone above it.
 * @param {HTMLElement} content
 */
export function returnToRow(content) {
  const mark = history.state?.mark;
  if (!mark) return;
  const row = mark.key && content.querySelector(`[data-key="${CSS.escape(mark.key)}"]`);
  if (!row) return scrollTo(0, mark.scrollY);
  scrollBy(0, row.getBoundingClientRect().top - mark.top);
  [...row.querySelectorAll("a")].find((link) => link.href === mark.link)?.focus({ preventScroll: true });
}
