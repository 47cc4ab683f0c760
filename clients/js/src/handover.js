// Passes a claim from a page to the next page in the same browser tab.

import { arrival } from "./arrival.js";
import { attempt, randomID } from "./basics.js";

const thisDocument = randomID();

/**
 * Tells the next page for this record which tab ids it may take the claim from.
 * @param {string} name
 * @param {{tabs: string[], left: boolean, wanted: boolean}} handover `wanted`: the page holds or awaits the record.
 */
export function writeHandover(name, handover) {
  attempt(() => sessionStorage.setItem(`dibs:tabs:${name}`, JSON.stringify({ ...handover, by: thisDocument, url: location.href })));
}

/**
 * Gives the tab ids of the earlier pages, and whether a reload has interrupted their hold or wait.
 * A duplicated browser tab gets a copy of the storage too, but from a page that has not left.
 * @param {string} name @returns {{tabs: string[], interrupted: boolean}}
 */
export function readHandover(name) {
  const last = attempt(() => JSON.parse(sessionStorage.getItem(`dibs:tabs:${name}`) ?? ""));
  const samePage = last && last.by !== thisDocument && last.url === arrival()?.name;
  const reloaded = samePage && arrival()?.type === "reload";
  const discarded = samePage && /** @type {{wasDiscarded?: boolean}} */ (document).wasDiscarded;
  return { tabs: last?.left || reloaded || discarded ? last.tabs : [], interrupted: Boolean(reloaded && last.wanted) };
}
