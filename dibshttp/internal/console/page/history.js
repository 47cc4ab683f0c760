// Reading the history, and the view that searches it.

import { get, Problem } from "./api.js";
import { make } from "./dom.js";
import { say } from "./language.js";
import { confinement, olderAndNewest, searchField } from "./parts.js";
import { at } from "./place.js";
import { legend, timeline } from "./timeline.js";
import { identify, moment } from "./words.js";

/** @import {Entry, Lock, Me} from "./api.js" */
/** @import {Session, View} from "./session.js" */
/** @typedef {{holds: Entry[], next_cursor: string | null, reach: Record<"claims" | "leases" | "jobs" | "breaks", string> | null}} History */

/** A whole page is read again after this long, even if nothing seems to have ended. */
const rereadAfter = 60_000;

/**
 * Makes a function that gives a page of the history. To fill a page Redis may have to go
 * through all its history, so most calls only ask for the last few seconds, to see whether it has changed.
 * @returns {(query: Record<string, string>, signal: AbortSignal) => Promise<History>}
 */
export function historyReader() {
  /** @type {{asked: string, read: number, checked: number, page: History} | undefined} */
  let last;
  return async (filter, signal) => {
    const query = { ...filter, cursor: at("cursor") };
    const [asked, time] = [JSON.stringify(query), Date.now()];
    if (last?.asked === asked && time - last.read < rereadAfter) {
      /** @type {History} */
      const { holds, reach } = await get("history", { ...query, since: `${time - last.checked + 10_000}ms` }, signal);
      last.checked = time;
      if (agrees(last.page.holds, holds) && !hasLeft(last.page, reach)) return { ...last.page, reach };
    }
    last = undefined;
    last = { asked, read: time, checked: time, page: await get("history", query, signal) };
    return last.page;
  };
}

/**
 * Says whether holds of a page have left the history since it was read, as when Redis comes back empty.
 * @type {(page: History, reach: History["reach"]) => boolean}
 */
function hasLeft(page, reach) {
  if (!page.reach || !reach) return page.reach !== reach;
  const [before, after] = [page.reach, reach].map((times) => Math.min(...Object.values(times).map(Date.parse)));
  return page.holds.map((entry) => Date.parse(entry.ended_at ?? "")).some((ended) => ended >= before && ended < after);
}

/** Says whether a page has each of the recent holds as it is now, and no other that lasts. @type {(page: Entry[], recent: Entry[]) => boolean} */
function agrees(page, recent) {
  /** @type {(entry: Entry) => string} */
  const state = (entry) => `${identify(entry)} ${entry.outcome} ${entry.repeats}`;
  const [known, current] = [new Set(page.map(state)), new Set(recent.map(state))];
  return recent.every((entry) => known.has(state(entry))) && page.every((entry) => entry.outcome || current.has(state(entry)));
}

/**
 * @param {History | Problem} page
 * @param {Me} me
 * @param {Lock} [lock] whose history it is, if only one's
 * @returns {HTMLElement}
 */
export const historySection = (page, me, lock) =>
  make("section", { id: "history", "data-key": "history", tabindex: "-1" },
    make("div.caption", {}, make("h3", {}, say(lock ? "history" : "endedHolds"), make("small", {}, say("newestFirst"))), legend()),
    ...(page instanceof Problem ? [make("p.notice", {}, say("noHistory"), make("code", {}, page.message))] : draw(page, me, lock)));

/** @type {(page: History, me: Me, lock: Lock | undefined) => HTMLElement[]} */
function draw(page, me, lock) {
  return [
    page.holds.length ? timeline(page.holds, me, lock, !at("cursor")) : make("div.card.blank", { "data-key": "blank" }, make("p", {}, say("nothingRecorded"))),
    make("footer", {}, make("p", {}, `${reachOf(page)} ${say("recorded")} ${lock ? "" : confinement(me)}`), olderAndNewest(page.next_cursor)),
  ];
}

/** Says from when on the lack of a line means that nothing happened. @type {(page: History) => string} */
function reachOf({ reach }) {
  if (!reach) return say("historyOff");
  const all = Math.max(...Object.values(reach).map(Date.parse));
  const jobs = Math.max(Date.parse(reach.jobs), Date.parse(reach.breaks));
  return say(all - jobs < 60_000 ? "reach" : "reachApart", { time: moment(all), jobs: moment(jobs) });
}

/** @type {(session: Session) => View} */
export function historyView(session) {
  const readHistory = historyReader();
  return {
    title: say("history"),
    head: [make("div.tools", {}, searchField(session, "prefix", "searchPrefix"), searchField(session, "owner", "searchOwner"))],
    async load(signal) {
      const page = await readHistory({ prefix: at("prefix"), owner: at("owner"), ended: "true" }, signal);
      return () => [historySection(page, session.me)];
    },
  };
}
