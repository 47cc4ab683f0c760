// Pieces that several views have.

import { make } from "./dom.js";
import { say } from "./language.js";
import { amend, at, linkTo, linkWith } from "./place.js";
import { codeOf, count, dotted, invisible, who } from "./words.js";

/** @import {Lock, Me, Party} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {Phrase} from "./language.js" */
/** @import {Session} from "./session.js" */

/** Marks each invisible character, so that two names never look the same. @type {(name: string) => Child[]} */
export const spelled = (name) =>
  name.split(new RegExp(`(${invisible.source})`, "u")).map((part, i) => (i % 2 ? make("span.invisible", { "data-code": codeOf(part) }, part) : part));

/** @type {(name: string) => HTMLElement} */
export const lockLink = (name) => make("a.name", { href: linkTo({ lock: name }) }, ...spelled(name));

/** @type {(text: string) => HTMLElement} */
export const badge = (text) => make("span.badge", {}, text);

/** @type {(waiting: number) => Child} */
export const waitingPill = (waiting) => waiting > 0 && make("span.waiting", {}, say("waiting", { n: count(waiting) }));

/** Counts the slots in use. A row of the list has too few of the holders, and so brings the count. @type {(lock: Lock) => number} */
const slotsTaken = (lock) => lock.taken ?? lock.holders.reduce((sum, hold) => sum + (hold.take ?? 1) - 1, lock.held);

/** @type {(lock: Lock) => Child} */
export function kindBadge(lock) {
  const [hold] = lock.holders;
  if (hold.finished) return badge(say("finished"));
  if (hold.abandoned) return badge(say("abandoned"));
  if (hold.shared) return badge(say("shared"));
  if (hold.limit) return badge(say("someOf", { some: count(slotsTaken(lock)), all: count(hold.limit) }));
  return (hold.role || hold.kind !== "claim") && badge(say(hold.role ?? hold.kind));
}

/** Is the same for an owner wherever they appear. @type {(owner: string) => number} */
const hue = (owner) => [...owner].reduce((sum, c) => (sum * 31 + c.charCodeAt(0) * 47) % 359, 0);

/**
 * Shows a holder or waiter, with a link to all that the owner holds and awaits.
 * @param {Party} party
 * @param {Me} me
 * @param {string} [below] in place of the owner's id and host
 * @returns {HTMLElement}
 */
export function person(party, me, below) {
  const initial = { claim: [...who(party)][0].toUpperCase(), lease: ">_", foreign: "?" }[party.kind];
  const id = party.owner === me.owner ? say("you") : party.owner_name && party.owner;
  return make("div.person", {},
    make(party.kind === "claim" ? "span.avatar" : "span.avatar.program", { "aria-hidden": "true", style: `--hue: ${hue(party.owner ?? "")}` }, initial),
    make("div", {},
      party.owner ? make("a.who", { href: linkTo({ owner: party.owner }) }, who(party)) : make("span.who", {}, who(party)),
      make("bdi.where", {}, below ?? dotted(id, party.host))));
}

/**
 * @param {string} id
 * @param {Phrase} label
 * @param {Phrase[]} columns each heading has its phrase as a class
 * @param {HTMLElement[]} rows
 * @returns {HTMLElement}
 */
export const table = (id, label, columns, rows) =>
  make("table.card", { id, "data-key": id, tabindex: "-1", "aria-label": say(label) },
    make("thead", {}, make("tr", {}, ...columns.map((column) => make(`th.${column}`, { scope: "col" }, make("span", {}, say(column)))))),
    make("tbody", {}, ...rows));

/** @type {(id: string, title: Phrase, text: Phrase, ...more: Child[]) => HTMLElement} */
export const blank = (id, title, text, ...more) =>
  make("div.card.blank", { id, "data-key": id }, make("h2", {}, say(title)), make("p", {}, say(text)), ...more);

/**
 * Makes a field whose text is kept in the address.
 * @param {Session} session
 * @param {"search" | "prefix" | "owner"} part
 * @param {Phrase} label
 * @returns {HTMLElement}
 */
export function searchField(session, part, label) {
  const input = /** @type {HTMLInputElement} */ (make("input", {
    id: part, type: "search", placeholder: say(label), "aria-label": say(label), value: at(part),
    maxlength: "512", autocomplete: "off", autocapitalize: "off", spellcheck: "false",
    oninput() {
      amend({ [part]: input.value, offset: "", cursor: "" });
      session.refreshSoon();
    },
  }));
  return make("div.search", { role: "search" }, input);
}

/**
 * Makes a choice that is kept in the address.
 * @param {Session} session
 * @param {"only" | "hours"} part
 * @param {[value: string, ...label: Child[]][]} options
 * @returns {HTMLElement}
 */
export function choice(session, part, options) {
  /** @type {(value: string) => void} */
  const choose = (value) => {
    amend({ [part]: value, offset: "" });
    session.refreshSoon();
  };
  return make("div.choice", { id: part, role: "radiogroup", "aria-label": say("show") }, ...options.map(([value, ...label]) =>
    make("label", {}, make("input", { type: "radio", name: part, value, checked: value === at(part), oninput: () => choose(value) }), ...label)));
}

const rowsInView = 50;

/**
 * Says which rows these are, and leads to the others.
 * @param {Session} session
 * @param {{offset: number, found: number}} page
 * @param {string} total such as "7 locks"
 * @param {string} caveat
 * @returns {HTMLElement}
 */
export function footer(session, { offset, found }, total, caveat) {
  /** @type {(id: "previous" | "next", to: number) => HTMLElement} */
  const turn = (id, to) => {
    const possible = to > -rowsInView && to < found;
    const onclick = () => {
      if (!possible) return;
      amend({ offset: to > 0 ? String(to) : "" });
      scrollTo(0, 0);
      void session.refresh();
    };
    // Not disabled, which would take the focus away on the last page.
    return make("button", { id, "aria-disabled": String(!possible), onclick }, say(id));
  };
  const paged = found > rowsInView;
  const range = paged ? say("range", { first: count(offset + 1), last: count(Math.min(offset + rowsInView, found)), total }) : total;
  return make("footer", { "data-key": "footer" },
    make("p", { id: "range" }, dotted(found > 0 && range, caveat)),
    paged && make("nav.pager", { "aria-label": say("pages") }, turn("previous", offset - rowsInView), turn("next", offset + rowsInView)));
}

/** @type {(cursor: string | null) => Child} */
export const olderAndNewest = (cursor) => Boolean(cursor || at("cursor")) && make("nav.pager", { "aria-label": say("pages") },
  at("cursor") && make("a.button", { id: "newest", href: linkWith({ cursor: "" }) }, say("newest")),
  cursor && make("a.button", { id: "older", href: linkWith({ cursor }) }, say("older")));

/** @type {(me: Me) => string} */
export const confinement = (me) => (me.prefixes ? say("confined", { prefixes: me.prefixes.join(", ") || "–" }) : "");
