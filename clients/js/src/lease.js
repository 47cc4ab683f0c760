// Work under a lease: renews it meanwhile, and says in good time when it may be gone.

/** @import { Hold, LockOptions } from "../dibs.js" */
/** @import { Client } from "./client.js" */
import { now, RETRY } from "./basics.js";
import { DibsError } from "./error.js";

const LONGEST_TIMER = 1_000; // timers stand still during sleep, so the clock is read this often

/**
 * @template T
 * @param {Client} client @param {string} name
 * @param {(signal: AbortSignal, hold: Hold) => T | PromiseLike<T>} work @param {LockOptions} options
 * @returns {Promise<T>}
 */
export async function runUnderLease(client, name, work, { signal, ttl_ms: ttl = 30_000, ...terms }) {
  if (typeof work !== "function") throw new DibsError({ code: "invalid", field: "work", detail: "invalid work: it must be a function" });
  let sent = now();
  /** @type {Hold & {lease: string}} */
  const { lease, ...hold } = await client.post("acquire", { ...terms, name, ttl_ms: ttl }, signal);
  const loss = new AbortController();
  let [deadline, due] = [0, 0];
  /** The renewal under way. @type {AbortController | undefined} */
  let request;

  /** The lease counts from when the request was sent. The work gets a fifth of the TTL to stop. @param {Hold} confirmed */
  const confirm = (confirmed) => void ([deadline, due] = [sent + (confirmed.ttl_ms ?? 0) - ttl / 5, sent + ttl / 3]);
  const checkDeadline = () => now() >= deadline && loss.abort(new DibsError({ code: "lost", detail: `the lease on ${JSON.stringify(name)} was not renewed in time` }));

  // It goes on after the signal has aborted, so that work that is slow to stop stays covered.
  const tick = async () => {
    checkDeadline();
    if (now() < due) return;
    request?.abort(); // one that hangs must not use up the time of the next
    const own = (request = new AbortController());
    sent = now();
    due = sent + ttl / 5;
    try {
      confirm(await client.post("renew", { name, lease }, own.signal));
    } catch (error) {
      if (own.signal.aborted) return;
      const lost = error instanceof DibsError && error.code === "lost";
      due = lost ? Infinity : Math.min(due, now() + RETRY);
      if (lost) loss.abort(error);
    }
  };

  /** @type {ReturnType<typeof setInterval> | undefined} */
  let timer;
  let result;
  try {
    confirm(hold);
    // When a wait was sent says little about when it was granted.
    if (now() >= due) {
      sent = now();
      confirm(await client.post("renew", { name, lease }, signal));
    }
    checkDeadline();
    loss.signal.throwIfAborted();
    timer = setInterval(tick, Math.min(ttl / 20, LONGEST_TIMER));
    result = await work(signal ? AbortSignal.any([loss.signal, signal]) : loss.signal, hold);
    checkDeadline(); // work that never yields has kept the timer from firing
  } finally {
    clearInterval(timer);
    request?.abort();
    // A release may be the first to hear of a break. One that gets no answer leaves the lease to lapse.
    await client.post("release", { name, lease }).catch((error) => error.code === "lost" && loss.abort(error));
  }
  loss.signal.throwIfAborted();
  return result;
}
