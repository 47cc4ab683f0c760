// Reads a record as it is saved, from a page that has its form.

import { TIMEOUT } from "./basics.js";
import { formOf } from "./dom.js";
import { controlNamed } from "./fields.js";

/**
 * Gives the record's form, or null if the page has none. It rejects if asking again may help.
 * @param {string} src @param {string} name @param {string} version The name of the version's field.
 */
export async function fetchForm(src, name, version) {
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
  const { status, responseXML: page } = request;
  if (status === 0 || status === 408 || status === 429 || status >= 500) throw new Error(`${src} answered ${status || "nothing"}`);
  const claims = status === 200 && page ? [...page.querySelectorAll("dibs-claim")] : [];
  const form = claims.filter((claim) => claim.getAttribute("name") === name).map(formOf)[0];
  return form && controlNamed(form, version) ? form : null;
}
