// The view of one lock, held or free: its holders, its queue and its history.

import { actionFor, cancelButton, claim } from "./actions.js";
import { get, Problem } from "./api.js";
import { make, patch } from "./dom.js";
import { historyReader, historySection } from "./history.js";
import { say } from "./language.js";
import { badge, kindBadge, person, spelled, waitingPill } from "./parts.js";
import { at } from "./place.js";
import { age, count, dotted, identify, isolated, moment, span } from "./words.js";

/** @import {Hold, Lock, Party} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {Session, View} from "./session.js" */

/** @type {(session: Session) => View} */
export function lockView(session) {
  const name = at("lock");
  const state = make("div.state", { id: "state", tabindex: "-1" });
  const readHistory = historyReader();
  return {
    title: name,
    head: [make("div.heading", {}, make("h2.name", {}, ...spelled(name)), state)],
    async load(signal) {
      /** @type {{locks: Lock[]}} */
      const { locks: [lock] } = await get("locks", { name }, signal);
      // The order in which they come changes with each renewal.
      lock.holders.sort((a, b) => (a.fence ?? 0) - (b.fence ?? 0));
      // The holders are worth showing even where the history cannot be read.
      const history = await readHistory({ name }, signal).catch((error) => (error instanceof Problem ? error : Promise.reject(error)));
      return () => {
        const [first] = lock.holders;
        patch(state,
          make(first ? "span.pill.live" : "span.pill.plain", {}, say(first ? "isHeld" : "isFree")),
          first && kindBadge(lock),
          waitingPill(lock.waiting),
          !first && make("button", { id: "claim", "data-key": "claim", onclick: () => claim(session, name) }, say("claimOpen")));
        return [
          section("holders", lock.held, lock.holders.map((hold) => holder(session, lock, hold))),
          section("queue", lock.waiting, lock.waiters.map((waiter, i) => waiting(session, lock, waiter, i))),
          historySection(history, session.me, lock),
        ];
      };
    },
  };
}

/** @type {(id: "holders" | "queue", total: number, items: HTMLElement[]) => Child} */
const section = (id, total, items) => total > 0 && make("section", { id, "data-key": id, tabindex: "-1" },
  make("h3", {}, say(id), make("small", {}, items.length < total ? say("firstOf", { some: count(items.length), all: count(total) }) : count(total))),
  make("ol.card.parties", {}, ...items));

/** @type {(session: Session, lock: Lock, hold: Hold) => HTMLElement} */
const holder = (session, lock, hold) =>
  make("li", { "data-key": identify(hold), "data-owner": hold.owner },
    person(hold, session.me),
    make("div.about", {},
      make("bdi", {}, hold.note),
      terms(hold.slots?.length ? slotsOf(hold.slots) : weightOf(hold)),
      make("small", {}, dotted(
        hold.since && say("since", { time: moment(hold.since) }),
        hold.key && say("forKey", { key: isolated(hold.key) }),
        hold.fence !== null && say("fence", { fence: String(hold.fence) })))),
    make("div.time.age", { "data-label": say("heldFor") }, span(age(hold, hold))),
    make("div.time.left", { "data-label": say("timeLeft") }, hold.ttl_ms === null ? say("noExpiry") : span(hold.ttl_ms)),
    make("div.actions", {}, actionFor(session, lock, hold)));

/** @type {(session: Session, lock: Lock, waiter: Party, index: number) => HTMLElement} */
const waiting = (session, lock, waiter, index) =>
  make("li", { "data-key": JSON.stringify([waiter.owner, waiter.since]), "data-owner": waiter.owner },
    make("span.place", {}, String(index + 1)),
    person(waiter, session.me),
    make("div.about", {},
      waiter.note && make("bdi", {}, waiter.note),
      terms(waiter.priority ? say("priority", { n: String(waiter.priority) }) : "", weightOf(waiter), waiter.supersede ? say("supersedes") : "")),
    make("div.time.age", { "data-label": say("hasWaited") }, span(age(waiter, lock.holders[0]))),
    session.me.role === "admin" && make("div.actions", {}, cancelButton(session, lock, waiter)));

/** @type {(...texts: string[]) => Child} */
const terms = (...texts) => texts.some(Boolean) && make("div.terms", {}, ...texts.filter(Boolean).map(badge));

/** @type {(party: Party) => string} */
const weightOf = ({ take = 1 }) => (take > 1 ? say("takes", { n: count(take) }) : "");

/** Writes 0, 1, 2, 3 and 7 as "0–3, 7". @type {(slots: number[]) => string} */
function slotsOf(slots) {
  /** @type {number[][]} */
  const runs = [];
  for (const slot of slots.toSorted((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run?.at(-1) === slot - 1) run.push(slot);
    else runs.push([slot]);
  }
  const list = runs.map((run) => (run.length > 1 ? `${run[0]}–${run.at(-1)}` : run[0])).join(", ");
  return say(slots.length > 1 ? "slots" : "slot", { list });
}
