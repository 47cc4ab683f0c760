// The page at `src`, where the server draws a record as it is saved.

import { attempt, TIMEOUT } from "./basics.js";
import { formOf } from "./dom.js";
import { controlNamed } from "./fields.js";

/**
 * Reads the page. It rejects if asking again may help.
 * @param {string} src @param {string} name @param {string} version The name of the version's field.
 */
export async function fetchPage(src, name, version) {
  // Unlike fetch, this decodes the page by its own charset, and needs no Trusted Types policy.
  const request = new XMLHttpRequest();
  await new Promise((resolve) => {
    request.open("GET", src);
    request.responseType = "document";
    request.timeout = TIMEOUT;
    request.setRequestHeader("Accept", "text/html");
    request.setRequestHeader("Cache-Control", "no-cache");
    request.onloadend = resolve;
    request.send();
  });
  const { status } = request;
  if (status === 0 || status === 408 || status === 429 || status >= 500) throw new Error(`${src} answered ${status || "nothing"}`);
  const page = status === 200 ? request.responseXML : null;
  const find = (/** @type {string} */ tag) => page?.querySelector(`${tag}[name="${CSS.escape(name)}"]`);
  const claim = find("dibs-claim");
  const form = claim && formOf(claim);
  return {
    form: form && controlNamed(form, version) ? form : null,
    /** The record can no longer be edited. */
    closed: !claim && Boolean(find("dibs-draft")),
    /** It is no fragment, so the browser can go there. */
    whole: Boolean(page?.querySelector("script")),
  };
}

/** Loads the page afresh. A reload could post again, or fill it with the old page's values. @param {string} src */
export const goTo = (src) => location.replace(src.split("#")[0]);

/** Notes that the page is about to be drawn again, unless that has been tried and did not help. @param {string} name @param {string} version
 * @param {boolean} refused Whether the page that goes says that a save was refused. */
export function mayRedraw(name, version, refused) {
  return attempt(() => {
    const [before, at] = JSON.parse(sessionStorage.getItem(`dibs:redraw:${name}`) ?? "[]");
    if (before === version || Date.now() < at + TIMEOUT) return false;
    sessionStorage.setItem(`dibs:redraw:${name}`, JSON.stringify([version, Date.now(), refused]));
    return true;
  });
}

/** Notes that the page is up to date, and says why it was drawn again, if it was. @param {string} name */
export function endRedraw(name) {
  const redrawn = attempt(() => sessionStorage.getItem(`dibs:redraw:${name}`));
  if (redrawn) sessionStorage.removeItem(`dibs:redraw:${name}`);
  return !redrawn ? "current" : JSON.parse(redrawn)[2] ? "refused" : "merged";
}
