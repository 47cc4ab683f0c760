// The table of locks. A row is changed in place, so that it keeps the focus.

import { find, setText } from "./dom.js";
import { age, count, span, who } from "./words.js";

/** @import {Hold, Lock, Me} from "./api.js" */

/** @type {Map<string, HTMLElement>} */
const rows = new Map();

/**
 * @param {Lock[]} locks
 * @param {Me} me
 */
export function showRows(locks, me) {
  const names = new Set(locks.map((lock) => lock.name));
  for (const [name, row] of rows) {
    if (names.has(name)) continue;
    if (row.contains(document.activeElement)) find("#locks").focus({ preventScroll: true });
    row.remove();
    rows.delete(name);
  }
  const body = find("#locks tbody");
  locks.forEach((lock, i) => {
    const row = rows.get(lock.name) ?? newRow(lock.name);
    fill(row, lock, me);
    if (body.children[i] !== row) body.insertBefore(row, body.children[i] ?? null);
  });
}

/**
 * @param {string} name
 * @returns {HTMLElement}
 */
function newRow(name) {
  const template = /** @type {HTMLTemplateElement} */ (find("#row"));
  const row = document.importNode(find("tr", template.content), true);
  row.dataset.name = find(".name", row).textContent = find(".name", row).title = name;
  find("[data-action=release]", row).ariaLabel = `Release ${name}`;
  find("[data-action=break]", row).ariaLabel = `Break ${name}`;
  rows.set(name, row);
  return row;
}

/**
 * @param {HTMLElement} row
 * @param {Lock} lock
 * @param {Me} me
 */
function fill(row, lock, me) {
  // The oldest, because the order in which they come changes with each renewal.
  const hold = lock.holders.reduce((a, b) => ((b.fence ?? 0) < (a.fence ?? 0) ? b : a));
  const mine = hold.kind === "claim" && hold.owner === me.owner;
  const id = hold.owner_name ? hold.owner : "";
  const texts = {
    ".badge": badge(lock, hold),
    ".note": hold.note ?? "",
    ".avatar": { claim: [...who(hold)][0]?.toUpperCase() ?? "", lease: ">_", foreign: "?" }[hold.kind],
    ".who": who(hold),
    ".where": lock.held > 1 ? `and ${count(lock.held - 1)} more` : mine ? "you" : hold.host || id || "",
    ".age": span(age(hold, hold)),
    ".left": span(hold.ttl_ms),
    ".waiting": lock.waiting ? `${count(lock.waiting)} waiting` : "",
  };
  for (const [selector, text] of Object.entries(texts)) setText(find(selector, row), text);
  row.classList.toggle("mine", mine);
  find(".waiting", row).title = lock.waiters.map(who).join(", ");
  find(".left", row).classList.toggle("soon", hold.kind === "claim" && (hold.ttl_ms ?? Infinity) < 10_000);
  find(".avatar", row).classList.toggle("program", hold.kind !== "claim");
  find(".avatar", row).style.setProperty("--hue", String(hue(hold.owner ?? "")));
  find("[data-action=release]", row).hidden = !mine;
  find("[data-action=break]", row).hidden = mine || me.role !== "admin";
}

/**
 * @param {Lock} lock
 * @param {Hold} hold
 * @returns {string}
 */
function badge(lock, hold) {
  if (hold.shared) return "shared";
  if (hold.limit) return `${count(lock.held)} of ${count(hold.limit)}`;
  return hold.kind === "claim" ? "" : hold.kind;
}

/**
 * @param {string} owner
 * @returns {number} the same for an owner wherever they appear
 */
const hue = (owner) => [...owner].reduce((sum, c) => (sum * 31 + c.charCodeAt(0) * 47) % 359, 0);
