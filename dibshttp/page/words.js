// How holds, times and refusals are put into words.

/** @import {Hold, Party, Problem} from "./api.js" */

/**
 * @param {number} n
 * @returns {string}
 */
export const count = (n) => n.toLocaleString("en");

/**
 * @param {number | null} ms
 * @returns {string} the two largest units
 */
export function span(ms) {
  if (ms === null) return "–";
  const s = Math.max(0, Math.round(ms / 1000));
  /** @type {(large: number, small: number, units: string) => string} */
  const two = (large, small, units) =>
    `${Math.floor(s / large)}${units[0]} ${String(Math.floor((s % large) / small)).padStart(2, "0")}${units[1]}`;
  if (s < 60) return `${s}s`;
  if (s < 3600) return two(60, 1, "ms");
  return s < 86_400 ? two(3600, 60, "hm") : two(86_400, 3600, "dh");
}

/**
 * Measures on the clock of Redis where the hold tells it, since this computer's may be wrong.
 * @param {Party} party
 * @param {Hold} hold of the same lock
 * @returns {number | null}
 */
export function age(party, hold) {
  const now = hold.expires_at ? Date.parse(hold.expires_at) - (hold.ttl_ms ?? 0) : Date.now();
  return party.since ? now - Date.parse(party.since) : null;
}

/**
 * @param {Party} party
 * @returns {string}
 */
export const who = (party) => party.owner_name || party.owner || "Unknown owner";

/**
 * Keeps right-to-left text from reordering the sentence around it.
 * @param {string} text
 * @returns {string}
 */
export const isolated = (text) => `\u2068${text}\u2069`;

/**
 * @param {Problem} problem
 * @returns {string}
 */
export function explain(problem) {
  const [hold] = problem.holders;
  switch (problem.code) {
    case "busy":
      if (!hold) return "Others are waiting for it.";
      return `${isolated(who(hold))} has it, ${hold.ttl_ms === null ? "with no expiry" : `for another ${span(hold.ttl_ms)}`}.`;
    case "lost":
      return `That hold has already ended.${hold ? ` ${isolated(who(hold))} has the lock now.` : ""}`;
    case "unavailable":
    case "offline":
      return `This was not confirmed, so look at the list before you try again. ${problem.message}`;
  }
  return problem.message;
}
