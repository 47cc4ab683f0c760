// Calls that outlast a restart of the service, and a lost answer.

/** @import { Hold } from "../dibs.js" */
/** @import { Client } from "./client.js" */
/** @typedef {Hold & {lease: string, holds?: Hold[]}} Grant */
import { now, randomID, TIMEOUT } from "./basics.js";
import { DibsError } from "./error.js";

// How long the service may keep a waiting request open. A connection that has died is noticed well within
// the minute for which the place is kept. The first is short, to learn that the service is there at all.
const POLL = 20_000;
const FIRST_POLL = 1_000;
// The pause before a failed request is sent again doubles, from the first to the longest.
const FIRST_PAUSE = 50;
const LONGEST_PAUSE = 500;
/** The service takes this for a wait without end. */
const CENTURY = 100 * 365 * 86_400_000;

/** The clients whose URL is known to be right. @type {WeakSet<Client>} */
export const answered = new WeakSet();

/** @param {unknown} error @param {string} code @returns {error is DibsError} */
export const hasCode = (error, code) => error instanceof DibsError && error.code === code;

/**
 * Repeats an attempt that finds the service unavailable: once in any case, and then until that time.
 * @template T
 * @param {() => Promise<T>} attempt @param {number} until
 * @param {boolean} [behind] Nobody awaits it, so it does not keep Node running.
 * @returns {Promise<T>}
 */
export async function persist(attempt, until, behind = false) {
  for (let pause = FIRST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasCode(error, "unavailable") || (pause > FIRST_PAUSE && now() >= until)) throw error;
    }
    await new Promise((resolve) => {
      /** @type {any} */
      const timer = setTimeout(resolve, pause);
      if (behind) timer.unref?.();
    });
  }
}

/** Gives the fields by which later requests name a lease. @param {Grant} grant */
export const referenceTo = (grant) => ({ names: (grant.holds ?? [grant]).map((hold) => hold.name), owner: grant.owner, lease: grant.lease });

/**
 * Asks for a lease. Every request has the same id, and so the same place in the queue and the same grant.
 * @param {Client} client @param {object} terms @param {number} wait @param {AbortSignal} [signal]
 * @returns {Promise<{grant: Grant, sent: number}>}
 */
export async function ask(client, terms, wait, signal) {
  if (typeof wait !== "number" || !(wait >= 0)) throw DibsError.invalid("wait_ms", "it must be a number, 0 or more");
  signal?.throwIfAborted();
  const end = now() + wait;
  const request = { ...terms, request_id: randomID() };
  const attempt = async () => {
    const sent = now();
    const left = Math.round(Math.min(Math.max(end - sent, 0), CENTURY));
    /** @type {Grant} */
    const grant = await client.post("acquire", { ...request, wait_ms: left, poll_ms: answered.has(client) ? POLL : FIRST_POLL }, signal);
    return { grant, sent };
  };
  for (;;) {
    try {
      return await persist(attempt, answered.has(client) ? end : Math.min(end, now() + TIMEOUT));
    } catch (error) {
      if (signal?.aborted) await withdraw(client, request);
      if (!hasCode(error, "waiting")) throw error;
    }
  }
}

/**
 * Frees a lease that was granted just as its caller gave up.
 * @param {Client} client @param {{request_id: string}} request
 */
async function withdraw(client, request) {
  const limit = AbortSignal.timeout(FIRST_POLL);
  try {
    /** @type {Grant} */
    const grant = await client.post("acquire", request, limit);
    await client.post("release", referenceTo(grant), limit);
  } catch {
    // There was none, or else it lapses.
  }
}
