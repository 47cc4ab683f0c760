// Claiming, releasing and breaking, and the details of one lock.

import { ask, Problem } from "./api.js";
import { find, make, setText, toast } from "./dom.js";
import { age, count, explain, isolated, span, who } from "./words.js";

/** @import {Hold, Lock, Me, Party} from "./api.js" */

for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog")?.close());
}

/** @param {string} message */
function succeed(message) {
  toast(message);
  document.dispatchEvent(new Event("locks-changed"));
}

/**
 * Shows a dialog, which stays open if its action is refused.
 * @param {string} selector
 * @param {string} name of the lock
 * @param {(field: (name: string) => string) => Promise<string>} act gives what to tell the user
 */
function open(selector, name, act) {
  const dialog = /** @type {HTMLDialogElement} */ (find(selector));
  const form = /** @type {HTMLFormElement} */ (find("form", dialog));
  if (name) setText(find(".subject", form), name);
  form.reset();
  setText(find(".error", form), "");
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    const data = new FormData(form);
    try {
      succeed(await act((field) => String(data.get(field))));
      dialog.close();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (dialog.open) setText(find(".error", form), explain(error));
      else toast(explain(error));
    } finally {
      form.ariaBusy = null;
    }
  };
  dialog.showModal();
}

/** @param {Me} me */
export function claim(me) {
  /** @type {HTMLInputElement} */ (find("#claim-dialog [name=lock]")).placeholder = `${me.prefixes?.[0] ?? "order/"}9`;
  open("#claim-dialog", "", async (field) => {
    const name = field("lock").trim();
    await ask("claim", { name, note: field("note"), ttl_ms: Number(field("ttl")) });
    return `You have ${isolated(name)}.`;
  });
}

/** @param {Lock} lock */
export async function release({ name, holders: [hold] }) {
  const fence = hold?.fence;
  const released = `Released ${isolated(name)}.`;
  try {
    await ask("release", { name, fence });
    succeed(released);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (!fence || error.holders[0]?.fence !== fence) {
      toast(explain(error));
      return;
    }
    // Only the tab that has a claim can release it, so bring it to this one first.
    open("#elsewhere-dialog", name, async () => {
      /** @type {Hold} */
      const taken = await ask("take-over", { name, fence, reason: "Released from the dibs page" });
      await ask("release", { name, fence: taken.fence });
      return released;
    });
  }
}

/**
 * Breaks a hold that the user saw, and never one that has replaced it since.
 * @param {Lock} lock
 */
export function breakHold({ name, holders, waiters }) {
  const [first] = holders;
  if (!first) return;
  const next = waiters[0] ? ` ${isolated(who(waiters[0]))} is next in the queue.` : "";
  const effect = first.fence
    ? `${holders.length > 1 ? "The holder" : isolated(who(first))} loses the lock at once, perhaps with unsaved work.`
    : "Another program wrote this lock, so whatever holds it now is removed, and that program is not told.";
  setText(find("#break-dialog .effect"), effect + next);
  find("#break-dialog .which").hidden = holders.length === 1;
  find("#break-dialog select").replaceChildren(
    ...holders.map((hold) => new Option(`${isolated(who(hold))}, held for ${span(age(hold, hold))}`, String(hold.fence))),
  );
  open("#break-dialog", name, async (field) => {
    await ask("break", { name, reason: field("reason"), ...(first.fence ? { fence: Number(field("hold")) } : { force: true }) });
    return `Broke the hold on ${isolated(name)}.`;
  });
}

/** @param {Lock} lock */
export function details({ name, holders, held, waiters, waiting }) {
  const [first] = holders;
  if (!first) return;
  /** @type {(title: string, total: number, items: HTMLElement[]) => HTMLElement[]} */
  const section = (title, total, items) => {
    const part = items.length < total ? `: ${items.length} of ${count(total)}` : "";
    return total ? [make("h3", title + part), make("ol", ...items)] : [];
  };
  /** @type {(hold: Hold) => HTMLElement} */
  const holder = (hold) =>
    entry(hold, [
      hold.since && `Since ${moment(hold.since)}`,
      hold.expires_at ? `expires ${moment(hold.expires_at)}` : "no expiry",
    ], hold.fence);
  find("#details-dialog .details").replaceChildren(
    ...section("Held by", held, holders.map(holder)),
    ...section("Queue, first to last", waiting, waiters.map((waiter) => entry(waiter, [`Has waited ${span(age(waiter, first))}`], null))),
  );
  setText(find("#details-dialog .subject"), name);
  /** @type {HTMLDialogElement} */ (find("#details-dialog")).showModal();
}

/**
 * @param {string} time
 * @returns {string}
 */
function moment(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}

/**
 * @param {Party} party
 * @param {(string | null)[]} times
 * @param {number | null} fence
 * @returns {HTMLElement}
 */
function entry(party, times, fence) {
  const facts = [
    party.kind !== "claim" && party.kind,
    party.owner_name && `owner ${isolated(party.owner ?? "")}`,
    party.host && `on ${isolated(party.host)}`,
    fence && `fence ${fence}`,
  ];
  const lines = [times, facts].map((line) => make("small", line.filter(Boolean).join(" · ")));
  return make("li", make("strong", isolated(who(party))), make("bdi", party.note ?? ""), ...lines);
}
