// The view of the locks that are held.

import { actionFor, claim } from "./actions.js";
import { get } from "./api.js";
import { make, patch } from "./dom.js";
import { say } from "./language.js";
import { blank, choice, confinement, footer, kindBadge, lockLink, person, searchField, table, waitingPill } from "./parts.js";
import { at, linkTo, linkWith } from "./place.js";
import { age, count, dotted, isolated, span, who } from "./words.js";

/** @import {Lock} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {Session, View} from "./session.js" */
/** @typedef {{locks: Lock[], offset: number, found: number, held: number, queued: number, mine: number, partial: boolean}} Overview */

/** @type {(session: Session) => View} */
export function listView(session) {
  const totals = { held: make("b", { id: "count-held" }), queued: make("b", { id: "count-queued" }), mine: make("b", { id: "count-mine" }) };
  const shortcuts = make("p.shortcuts");
  let shownPlace = "";
  return {
    title: say("locks"),
    head: [
      make("div.tools", {},
        searchField(session, "search", "searchLocks"),
        choice(session, "only", [["", say("all"), totals.held], ["queued", say("queued"), totals.queued], ["mine", say("mine"), totals.mine]]),
        make("button.primary", { id: "claim", onclick: () => claim(session, "") }, say("claimOpen"))),
      shortcuts,
    ],
    async load(signal) {
      const place = location.hash;
      /** @type {Overview} */
      const overview = await get("overview", { search: at("search"), only: at("only"), owner: at("owner"), offset: at("offset") }, signal);
      return () => {
        for (const total of /** @type {const} */ (["held", "queued", "mine"])) patch(totals[total], count(overview[total]));
        patch(shortcuts, ...shortcutsFor(at("search").trim(), at("owner")));
        const kept = place === shownPlace ? rowsUpToPointer() : [];
        shownPlace = place;
        const rows = [
          ...kept.map((name) => row(session, name, overview.locks.find((lock) => lock.name === name))),
          ...overview.locks.filter((lock) => !kept.includes(lock.name)).map((lock) => row(session, lock.name, lock)),
        ];
        const total = say(overview.found === 1 ? "oneLock" : "manyLocks", { n: count(overview.found) });
        return [
          rows.length ? table("locks", "locks", ["lock", "holder", "heldFor", "timeLeft", "queue", "actions"], rows) : nothing(session, overview),
          footer(session, overview, total, dotted(confinement(session.me), overview.partial && overview.found > 0 && say("stillLooking"))),
        ];
      };
    },
  };
}

/**
 * While the mouse is among the buttons, its row and those above keep their places.
 * @returns {string[]} their names
 */
function rowsUpToPointer() {
  if (matchMedia("(hover: none) and (pointer: coarse)").matches) return []; // a tap leaves :hover behind
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("#locks tbody tr")]);
  return rows.slice(0, rows.findIndex((tr) => tr.querySelector(".actions:hover")) + 1).map((tr) => tr.dataset.name ?? "");
}

/** @type {(search: string, owner: string) => Child[]} */
const shortcutsFor = (search, owner) => [
  owner && make("a.chip", { id: "any-owner", href: linkWith({ owner: "", offset: "" }), title: say("anyOwner") }, say("ownerIs", { owner: isolated(owner) })),
  owner && make("a", { id: "owner-history", href: linkTo({ view: "history", owner }) }, say("ownerHistory")),
  search && make("a", { id: "open-lock", href: linkTo({ lock: search }) }, say("openLock", { name: isolated(search) })),
  search && !owner && make("a", { id: "only-owner", href: linkTo({ owner: search }) }, say("onlyOwner", { owner: isolated(search) })),
];

/**
 * @param {Session} session
 * @param {string} name
 * @param {Lock | undefined} lock none for a row that only keeps its place
 * @returns {HTMLElement}
 */
function row(session, name, lock) {
  const keys = { "data-key": name, "data-name": name, tabindex: "-1" };
  if (!lock) {
    return make("tr.gone", keys, make("td.lock", {}, make("div", {}, lockLink(name))), make("td.holder", { colspan: "4" }, say("gone")), make("td.actions"));
  }
  const [hold] = lock.holders;
  const mine = hold.kind === "claim" && hold.owner === session.me.owner;
  const soon = hold.kind === "claim" && (hold.ttl_ms ?? Infinity) < 10_000;
  return make(mine ? "tr.mine" : "tr", keys,
    make("td.lock", {}, make("div", {}, lockLink(name), kindBadge(lock)), make("div.note", { dir: "auto", title: hold.note }, hold.note)),
    make("td.holder", {}, person(hold, session.me, lock.held > 1 ? say("andMore", { n: count(lock.held - 1) }) : undefined)),
    make("td.time.age", { "data-label": say("heldFor") }, span(age(hold, hold))),
    make(soon ? "td.time.left.soon" : "td.time.left", { "data-label": say("timeLeft") }, span(hold.ttl_ms)),
    make("td.queue", { title: lock.waiters.map(who).join(", ") }, waitingPill(lock.waiting)),
    make("td.actions", {}, actionFor(session, lock, lock.held === 1 ? hold : undefined)));
}

/** @type {(session: Session, overview: Overview) => HTMLElement} */
function nothing(session, { held, partial }) {
  if (partial) return blank("looking", "looking", "lookingText");
  if (held || at("search") || at("owner")) return blank("no-match", "noMatch", "noMatchText", make("a.button", { id: "show-all", href: "#" }, say("showAll")));
  return blank("empty", "empty", "emptyText",
    make("pre", {}, "dibs claim order/9 --owner ada\ndibs run backup -- sleep 30"),
    make("button.primary", { id: "claim-first", onclick: () => claim(session, "") }, say("claimTitle")));
}
