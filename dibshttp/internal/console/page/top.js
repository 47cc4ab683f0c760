// The view of the locks that are most waited for.

import { get } from "./api.js";
import { make } from "./dom.js";
import { say } from "./language.js";
import { blank, choice, confinement, lockLink, table, waitingPill } from "./parts.js";
import { at } from "./place.js";
import { count, dotted, moment, took } from "./words.js";

/** @import {Session, View} from "./session.js" */
/** @typedef {{name: string, waits: number, waited_ms: number, longest_ms: number, waiting: number}} Waited */

/** @type {(session: Session) => View} */
export function topView(session) {
  return {
    title: say("top"),
    head: [make("div.tools", {},
      make("p.lead", {}, say("topText")),
      choice(session, "hours", [["1", say("anHour")], ["", say("aDay")], ["168", say("aWeek")]]))],
    async load(signal) {
      /** @type {{locks: Waited[], since: string, history_off?: boolean}} */
      const { locks, since, history_off: historyOff } = await get("top", { hours: at("hours") }, signal);
      return () => [
        locks.length ? table("top", "top", ["lock", "totalWait", "waits", "longestWait", "queue"], locks.map((lock) => row(lock, locks[0].waited_ms)))
          : blank("no-waits", "noWaits", "noWaitsText"),
        make("footer", { "data-key": "footer" }, make("p", {}, dotted(historyOff ? say("historyOff") : say("since", { time: moment(since) }), confinement(session.me)))),
      ];
    },
  };
}

/** @type {(lock: Waited, most: number) => HTMLElement} */
const row = (lock, most) =>
  make("tr", { "data-key": lock.name, "data-name": lock.name, tabindex: "-1" },
    make("td.lock", {}, make("div", {}, lockLink(lock.name))),
    make("td.total", {}, make("div", {},
      make("span", {}, took(lock.waited_ms)),
      make("div.track", { "aria-hidden": "true" }, make("i.bar.wait", { style: `width: ${((100 * lock.waited_ms) / (most || 1)).toFixed(1)}%` })))),
    make("td.time.age", { "data-label": say("waits") }, count(lock.waits)),
    make("td.time.left", { "data-label": say("longestWait") }, took(lock.longest_ms)),
    make("td.queue", {}, waitingPill(lock.waiting)));
