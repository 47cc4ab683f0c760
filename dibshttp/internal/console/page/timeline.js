// Holds on one axis of time: the wait for each, how long it lasted, and how it ended.

import { make } from "./dom.js";
import { say } from "./language.js";
import { lockLink, person } from "./parts.js";
import { causeOf, clockOf, cutShort, dotted, identify, isolated, moment, outcomeOf, span, took } from "./words.js";

/** @import {Entry, Lock, Me} from "./api.js" */
/** @typedef {{entry: Entry, asked: number, began: number, ended: number}} Stretch */

/** @returns {HTMLElement} */
export const legend = () => make("p.legend", { "aria-hidden": "true" },
  .../** @type {const} */ ([["wait", "legendWait"], ["live", "legendLive"], ["plain", "released"], ["good", "succeeded"], ["lost", "legendLost"], ["bad", "legendBad"]])
    .map(([tone, label]) => make("span", {}, make(`i.bar.${tone}`), say(label))));

/**
 * Makes an axis that keeps the order of all moments but shortens the long stretches
 * between them. On an even one, a week of nightly jobs would be seven hairlines.
 * @param {number[]} moments
 * @returns {(moment: number) => number} from 0 to 100
 */
function axis(moments) {
  const sorted = [...new Set(moments)].sort((a, b) => a - b);
  let length = 0;
  const places = new Map(sorted.map((time, i) => [time, (length += Math.log1p((time - sorted[Math.max(i - 1, 0)]) / 200))]));
  return (time) => (100 * (places.get(time) ?? 0)) / (length || 1);
}

/**
 * @param {Entry[]} entries
 * @param {Me} me
 * @param {Lock | undefined} lock if they are all of one lock, which then also shows when nobody held it
 * @param {boolean} newest whether nothing has happened since the last of them
 * @returns {HTMLElement}
 */
export function timeline(entries, me, lock, newest) {
  const now = clockOf(lock?.holders[0]);
  const stretches = entries.map((entry) => {
    const ended = entry.ended_at ? Date.parse(entry.ended_at) : now;
    const began = entry.since && entry.outcome !== "skipped" ? Math.min(Date.parse(entry.since), ended) : ended;
    return { entry, asked: began - (entry.waited_ms ?? 0), began, ended };
  });
  // An expiry can be recorded after the end of the hold that followed it.
  stretches.sort((a, b) => b.ended - a.ended || b.began - a.began);
  const moments = [...stretches.flatMap(({ asked, began, ended }) => [asked, began, ended]), ...(newest ? [now] : [])];
  const place = axis(moments);
  // A job that has finished is in the history, though its minimum hold may still have the lock.
  let heldFrom = newest && !lock?.held ? now : -Infinity;
  const freeFrom = whenFree(stretches);
  const items = stretches.flatMap((stretch, i) => {
    const idle = heldFrom - freeFrom[i];
    heldFrom = heldFrom === -Infinity ? stretch.began : Math.min(heldFrom, stretch.began);
    const gap = lock && idle >= 60_000 && make("li.gap", { "data-key": `after ${identify(stretch.entry)}` }, say("noHoldFor", { span: span(idle) }));
    return [gap, item(stretch, place, me, !lock)];
  });
  return make("div.card.timeline", { "data-key": "timeline" },
    make("p.axis", { "aria-hidden": "true", title: say("unevenAxis") },
      make("span", {}, moment(Math.min(...moments))), make("span", {}, newest ? say("now") : moment(Math.max(...moments)))),
    make("ol", {}, ...items));
}

/**
 * A finished run keeps the lock until its minimum hold is over, unless someone frees it early.
 * @param {Stretch[]} stretches newest first
 * @returns {number[]} for each, when it and all before it had let go of the lock
 */
function whenFree(stretches) {
  const freedEarly = new Set(stretches.filter(({ entry }) => cutShort(entry)).map(({ entry }) => identify(entry)));
  let latest = -Infinity;
  return stretches.toReversed().map(({ entry, ended }) => {
    const kept = freedEarly.has(identify(entry)) ? null : keptUntil(entry);
    latest = Math.max(latest, ended, kept ?? ended);
    return latest;
  }).reverse();
}

/** @type {(entry: Entry) => number | null} the end of a minimum hold that outlasted its run */
function keptUntil({ outcome, expires_at: expires, ended_at: ended }) {
  const until = Date.parse(expires ?? "");
  return outcome === "released" && until > Date.parse(ended ?? "") ? until : null;
}

/** @type {(stretch: Stretch, place: (moment: number) => number, me: Me, named: boolean) => HTMLElement} */
function item({ entry, asked, began, ended }, place, me, named) {
  const { tone, text } = outcomeOf(entry);
  const skipped = entry.outcome === "skipped";
  const kept = keptUntil(entry);
  /** @type {(kind: string, from: number, to: number) => HTMLElement} */
  const bar = (kind, from, to) => make(`i.bar.${kind}`, { style: `left: ${place(from).toFixed(2)}%; width: ${(place(to) - place(from)).toFixed(2)}%` });
  return make("li.hold", { "data-key": identify(entry), "data-tone": tone },
    make("div.whose", {}, named && lockLink(entry.name), person(entry, me)),
    make("div.when", {},
      make("div.track", { "aria-hidden": "true" }, asked < began && bar("wait", asked, began), bar(tone, began, ended)),
      make("small", {}, dotted(
        (entry.since || skipped) && moment(began),
        asked < began && say("waited", { span: took(began - asked) }),
        entry.since && !skipped && say("lasted", { span: entry.outcome ? took(ended - began) : span(ended - began) }),
        kept !== null && say("keptUntil", { time: moment(kept) }),
        entry.key && say("forKey", { key: isolated(entry.key) }))),
      entry.note && make("bdi.note", {}, entry.note)),
    make("div.outcome", {},
      make(`span.pill.${tone}`, {}, text),
      skipped && make("small.cause", {}, causeOf(entry)),
      entry.reason ? make("bdi.reason", {}, say("quoted", { text: entry.reason })) : entry.outcome === "expired" && tone === "lost" && make("small", {}, say("expiredWhy")),
      entry.fence !== null && make("small.fence", {}, say("fence", { fence: String(entry.fence) }))));
}
