// Passes a claim from a page to the next page in the same browser tab, which goes on under the same tab id.

import { accountOf } from "./account.js";
import { attempt, randomID } from "./basics.js";
import { arrival } from "./dom.js";

/** How long a claim outlasts its form, for the next one to continue it. */
export const LINGER = 3_500;

const PREFIX = "dibs:tabs:";
const thisDocument = randomID();

/**
 * @typedef {object} Handover
 * @property {string[]} tabs The tab ids under which the record may be held, the newest first.
 * @property {boolean} left The page has gone.
 * @property {boolean} wanted It held or awaited the record.
 * @property {boolean} [kept] It left the hold standing, for the next page to continue or release.
 * @property {number | null} [moving] It sent a take-over of this fence to the first tab id.
 */

/** @typedef {{name: string, user?: string, release: () => unknown}} Release */

/** The releases that this document has put off, by tab id. @type {Map<string, Release & {timer: number}>} */
const delayed = new Map();

/** @param {string} name @returns {(Handover & {by: string, url: string}) | undefined} */
const stored = (name) => attempt(() => JSON.parse(sessionStorage.getItem(PREFIX + name) ?? ""));

/** @param {string} name @param {Handover} handover */
export function writeHandover(name, handover) {
  attempt(() => sessionStorage.setItem(PREFIX + name, JSON.stringify({ ...handover, by: thisDocument, url: location.href })));
}

/**
 * Gives the tab ids that this page may continue, and whether a reload has interrupted their hold or wait.
 * A duplicated browser tab gets a copy of the storage and the address, so it must not take the id of a page that is open.
 * @param {string} name @param {string | null} fromTab
 */
export function readHandover(name, fromTab) {
  const last = stored(name);
  const samePage = last && last.by !== thisDocument && last.url === arrival().name;
  const reloaded = samePage && arrival().type === "reload";
  const discarded = samePage && /** @type {{wasDiscarded?: boolean}} */ (document).wasDiscarded;
  const waiting = [...delayed].filter(([, release]) => release.name === name).map(([tab]) => tab);
  const open = attempt(() => localStorage.getItem(`dibs:open:${name}`));
  const tabs = [...waiting, ...(last?.left ? last.tabs : []), ...(fromTab === null ? [] : [fromTab])].filter((tab) => tab !== open);
  return { tabs: [...new Set(reloaded || discarded ? [...last.tabs, ...tabs] : tabs)], moving: last?.moving, interrupted: Boolean(reloaded && last.wanted) };
}

/** Tells the browser's other tabs whether a page is open under a tab id. @param {string} name @param {string} tab @param {boolean} open */
export function markOpen(name, tab, open) {
  attempt(() => {
    if (open) localStorage.setItem(`dibs:open:${name}`, tab);
    else if (localStorage.getItem(`dibs:open:${name}`) === tab) localStorage.removeItem(`dibs:open:${name}`);
  });
}

/** Releases later, unless a form continues the claim first. @param {string} tab @param {number} delay @param {Release} what */
export function releaseLater(tab, delay, what) {
  const isAsking = () => document.readyState === "loading" || document.querySelector(`dibs-claim[name="${CSS.escape(what.name)}"][state=claiming]`);
  cancelRelease(tab);
  delayed.set(tab, { ...what, timer: setTimeout(() => (isAsking() ? releaseLater(tab, LINGER, what) : cancelRelease(tab)?.()), delay) });
}

/** Releases now what a user who has signed out since left standing. @param {string | undefined} user */
export const releaseOthers = (user) => Promise.all([...delayed].map(([tab, what]) => (what.user ?? user) !== user && cancelRelease(tab)?.()));

/** Gives the release that it has cancelled, if there was one. @param {string} tab */
export function cancelRelease(tab) {
  const { timer, release } = delayed.get(tab) ?? {};
  clearTimeout(timer);
  delayed.delete(tab);
  return release;
}

/** Where the browser is going: a URL, null if it will not say, or undefined while it has not left. @type {string | null | undefined} */
let destination;

/** Says whether the page is being left for itself, in any language; undefined if the browser does not tell. */
export function isComingBack() {
  if (!("onpageswap" in window) || destination === null) return undefined;
  const pathOf = (/** @type {string} */ url) => new URL(url).pathname.replace(/^\/[a-z]{2}([-_]\w{2,4})?(?=\/)/i, "");
  return destination !== undefined && pathOf(destination) === pathOf(location.href);
}

export const mayBeNavigating = () => destination !== undefined || !("onpageswap" in window);

/** Follows the document's leaving, and frees what earlier pages have left standing if no form here continues it. */
export function followHandovers() {
  addEventListener("pageswap", (event) => (destination = event.activation?.entry.url ?? null));
  addEventListener("pageshow", () => (destination = undefined));
  addEventListener("pagehide", () => isComingBack() || [...delayed.keys()].forEach((tab) => cancelRelease(tab)?.()));
  for (const key of attempt(() => Object.keys(sessionStorage)) ?? []) {
    const name = key.slice(PREFIX.length);
    const last = key.startsWith(PREFIX) ? stored(name) : undefined;
    if (!last?.kept) continue;
    const [tab] = last.tabs;
    const release = () => {
      if (attempt(() => localStorage.getItem(`dibs:open:${name}`)) === tab) return;
      if (stored(name)?.by === last.by) writeHandover(name, { ...last, kept: false });
      const { user } = accountOf(document.querySelector("dibs-claim, dibs-holder, dibs-draft") ?? document.documentElement);
      user.client.post("release", { name, tab }).catch(() => {}); // or it lapses
    };
    releaseLater(tab, LINGER, { name, release });
  }
}
