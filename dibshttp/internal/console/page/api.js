// Calls to the service.

import { token } from "./token.js";

/**
 * @typedef {object} Party
 * @property {string | null} owner
 * @property {string} [owner_name]
 * @property {string | null} note
 * @property {string | null} since
 * @property {"lease" | "claim" | "foreign"} kind
 * @property {string} [host]
 * @property {number} [take] how many of a limit's slots
 * @property {number} [priority] of a waiter
 * @property {boolean} [supersede] of a waiter
 */
/**
 * @typedef {object} Terms
 * @property {string} name
 * @property {number | null} fence
 * @property {string | null} expires_at
 * @property {number | null} ttl_ms
 * @property {boolean} [shared]
 * @property {number} [limit]
 * @property {number[]} [slots]
 * @property {"job" | "leader"} [role]
 * @property {string} [key]
 * @property {number} [waited_ms]
 * @property {boolean} [finished]
 * @property {boolean} [abandoned]
 * @property {number} [exit_status]
 */
/** @typedef {Party & Terms} Hold */
/**
 * @typedef {object} Ending
 * @property {string | null} [ended_at]
 * @property {"released" | "expired" | "broken" | "taken-over" | "skipped" | null} [outcome]
 * @property {string} [by]
 * @property {string} [by_name]
 * @property {string} [reason]
 * @property {string} [cause] of a skipped run
 * @property {number} [repeats] how many runs in a row were skipped
 */
/** @typedef {Hold & Ending} Entry */
/** @typedef {{name: string, holders: Hold[], held: number, taken?: number, waiting: number, waiters: Party[]}} Lock */
/** @typedef {{owner: string, name?: string, role: "user" | "service" | "admin", prefixes: string[] | null}} Me */

/** A refusal by the service, or with the code "offline" the lack of an answer. */
export class Problem extends Error {
  /** @param {{code: string, detail: string, holders?: Hold[]}} body */
  constructor(body) {
    super(body.detail);
    this.code = body.code;
    this.holders = body.holders ?? [];
    /** Redis has answered, and refuses to store more. */
    this.full = body.code === "unavailable" && /\bOOM\b/.test(body.detail);
  }
}

let clockError = 0;

/** @returns {number} the time by the service's clock, since this computer's may be wrong */
export const now = () => Date.now() - clockError;

/**
 * @template T
 * @param {string} route
 * @param {Record<string, string>} query empty values are left out
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export const get = (route, query, signal) =>
  send(`${route}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`, undefined, signal);

/**
 * @template T
 * @param {string} route
 * @param {object | undefined} body makes it a POST
 * @param {AbortSignal} signal makes it throw the signal's reason, which is no Problem
 * @param {string | null} [bearer] in place of the user's token
 * @returns {Promise<T>}
 */
export async function send(route, body, signal, bearer = token()) {
  const headers = new Headers(body && { "Content-Type": "application/json" });
  if (bearer !== null) headers.set("Authorization", `Bearer ${bearer}`);
  const response = await fetch(`v1/${route}`, {
    method: body ? "POST" : "GET",
    headers,
    body: JSON.stringify(body),
    signal: AbortSignal.any([signal, AbortSignal.timeout(body ? 20_000 : 8000)]),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  signal.throwIfAborted();
  if (response?.ok && answer) {
    const error = Date.now() - Date.parse(response.headers.get("Date") ?? "");
    clockError = Math.abs(error) > 3000 ? error : 0; // the header has whole seconds
    return answer;
  }
  if (answer?.code && answer.detail) throw new Problem(answer);
  // What stands in front of the service may answer in a form of its own.
  throw new Problem({ code: response?.status === 401 ? "unauthorized" : "offline", detail: response ? `HTTP ${response.status}` : "" });
}
