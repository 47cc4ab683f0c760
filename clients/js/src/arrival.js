// How the browser came to this document.

import { attributeOf } from "./dom.js";

export const arrival = () => /** @type {PerformanceNavigationTiming | undefined} */ (performance.getEntriesByType("navigation")[0]);

/** Whether the document is still being loaded, so that `arrival` says how a form in it came. */
export const isLoading = () => document.readyState !== "complete";

/** @param {string | null} url */
const pathOf = (url) => new URL(url || location.href, document.baseURI).pathname;

/**
 * Whether the document may be the answer to a post of this form, and so show what was
 * posted in place of what is saved. A script cannot read the request's method.
 * @param {HTMLFormElement} form @param {string | null} src
 */
export function mayBeAnAnswer(form, src) {
  const entry = arrival();
  if (!entry || !isLoading()) return false;
  if (entry.responseStatus >= 400) return true;
  const fromTheForm = document.referrer !== "" && [location.pathname, pathOf(src)].includes(pathOf(document.referrer));
  return fromTheForm && entry.type === "navigate" && entry.redirectCount === 0 && pathOf(attributeOf(form, "action")) === location.pathname;
}
