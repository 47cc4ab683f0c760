// Work under a lease: renews it meanwhile, and says in good time when it may be gone.

/** @import { Hold, JobOptions, LockOptions, Work } from "../dibs.js" */
/** @import { Grant } from "./asking.js" */
/** @import { Client } from "./client.js" */
import { ask, hasCode, persist, referenceTo } from "./asking.js";
import { now, TIMEOUT } from "./basics.js";
import { DibsError } from "./error.js";

// Of the time for which an answer may be trusted, a third passes before the next renewal, and the last
// fifth is left for the work to stop in.
const RENEW_AFTER = 1 / 3;
const STOP_AFTER = 4 / 5;
const SHORTEST_PAUSE = 20;
const LONGEST_PAUSE = 1_000; // timers stand still during sleep, so the clock is read this often
const SHORTEST_PATIENCE = 2_000; // for a renewal that is merely slow

/**
 * @template T
 * @param {Client} client @param {string | string[]} name @param {Work<T>} work @param {LockOptions} options
 * @returns {Promise<T>}
 */
export async function runUnderLease(client, name, work, { signal, wait_ms: wait = 0, ...terms }) {
  if (typeof work !== "function") throw DibsError.invalid("work", "it must be a function");
  const { grant, sent } = await ask(client, { ...terms, [Array.isArray(name) ? "names" : "name"]: name }, wait, signal);
  const lease = new Lease(client, grant, sent);
  let result;
  try {
    await lease.begin(signal);
    result = await work(signal ? AbortSignal.any([lease.lost, signal]) : lease.lost, lease.hold);
    const hasNotRun = /Generator]$/.test(Object.prototype.toString.call(result));
    if (hasNotRun && grant.key !== undefined) throw DibsError.invalid("work", "it is a generator, and so has not run");
  } catch (error) {
    await lease.end(true);
    throw error;
  }
  // A job may have returned because it was told to stop, and must not count as done then.
  const cutShort = grant.key !== undefined && Boolean(signal?.aborted);
  await lease.end(cutShort);
  if (cutShort) signal?.throwIfAborted();
  lease.lost.throwIfAborted();
  return result;
}

/** @param {Client} client @param {string} name @param {Work<unknown>} work @param {JobOptions} options */
export async function runOnce(client, name, work, options) {
  if ((options?.key == null) === (options?.every == null)) throw DibsError.invalid("key", "give either key or every");
  // The period goes by the clock that fired the job, and not by the service's.
  const period = options.every == null ? {} : { at: new Date().toISOString(), tz: options.tz ?? Intl.DateTimeFormat().resolvedOptions().timeZone };
  try {
    await runUnderLease(client, name, work, { ...options, ...period, wait_ms: options.wait_ms ?? Infinity });
    return true;
  } catch (error) {
    if (hasCode(error, "done")) return false;
    throw error;
  }
}

class Lease {
  #client;
  #reference;
  #loss = new AbortController();
  /** The renewal under way. @type {AbortController | undefined} */
  #renewal;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #releases = 0;
  #trust = 0;
  #renewAt = 0;
  #stopAt = 0;
  #expiry = 0;
  lost = this.#loss.signal;

  /** @param {Client} client @param {Grant} grant @param {number} sent */
  constructor(client, grant, sent) {
    this.#client = client;
    this.#reference = referenceTo(grant);
    /** Without the secret, so that logging it leaks nothing. @type {Hold & {lease?: string}} */
    this.hold = { ...grant };
    delete this.hold.lease;
    this.#confirm(grant, sent);
  }

  /** Makes the lease fit to work under. @param {AbortSignal} [signal] */
  async begin(signal) {
    // When a wait was sent says little about when it was granted.
    if (now() >= this.#renewAt) this.#confirm(...(await persist(() => this.#renew(signal), this.#expiry)));
    this.#findLoss();
    this.lost.throwIfAborted();
    this.#keep();
  }

  /** Releases the lease. It rejects only if a job's success may not be on record. @param {boolean} failed */
  async end(failed) {
    clearTimeout(this.#timer);
    this.#renewal?.abort();
    this.#findLoss(); // work that never yields has kept the timer from firing
    const status = this.hold.key === undefined ? undefined : Number(failed || this.lost.aborted);
    const release = () => this.#release(status);
    // Only the record of a job's success is worth a long wait.
    const patience = status === 0 ? Infinity : this.lost.aborted ? 0 : TIMEOUT;
    try {
      await persist(release, Math.min(now() + patience, this.#expiry));
    } catch (error) {
      if (hasCode(error, "lost")) return this.#loss.abort(error);
      if (status === 0) throw new DibsError({ code: "unavailable", detail: `${JSON.stringify(this.hold.name)} has run, but that was not recorded, so it may run again: ${error}` });
      persist(release, this.#expiry, true).catch(() => {}); // or it lapses
    }
  }

  /** @param {number | undefined} status */
  async #release(status) {
    const repeated = this.#releases++ > 0;
    try {
      await this.#client.post("release", { ...this.#reference, exit_status: status });
    } catch (error) {
      if (!repeated || !hasCode(error, "lost") || error.problem.taken_by) throw error;
      // Unless it has run out meanwhile, an earlier attempt freed it, and only the answer was lost.
      if (now() >= this.#stopAt) throw new DibsError({ code: "unavailable", detail: "the lease may have run out before its release arrived" });
    }
  }

  /** The times in an answer count from when it was asked for. @param {Hold} answer @param {number} sent */
  #confirm(answer, sent) {
    this.#trust = answer.trust_ms ?? 0;
    this.#renewAt = sent + this.#trust * RENEW_AFTER;
    this.#stopAt = sent + this.#trust * STOP_AFTER;
    this.#expiry = now() + (answer.ttl_ms ?? 0);
  }

  #findLoss() {
    if (now() < this.#stopAt) return;
    this.#loss.abort(new DibsError({ code: "lost", detail: `the lease on ${JSON.stringify(this.hold.name)} was not renewed in time` }));
  }

  /** @param {AbortSignal} [signal] @returns {Promise<[Hold, number]>} */
  async #renew(signal) {
    const sent = now();
    return [await this.#client.post("renew", this.#reference, signal), sent];
  }

  // It goes on after the work was told to stop, so that work that is slow to do so stays covered.
  #keep() {
    this.#findLoss();
    if (now() >= this.#renewAt) this.#renewBehind();
    const next = this.lost.aborted ? this.#renewAt : Math.min(this.#renewAt, this.#stopAt);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#keep(), Math.min(Math.max(next - now(), SHORTEST_PAUSE), LONGEST_PAUSE));
  }

  async #renewBehind() {
    this.#renewal?.abort(); // one that hangs must not use up the time of the next
    this.#renewal = new AbortController();
    const { signal } = this.#renewal;
    this.#renewAt = now() + Math.max(this.#trust / 5, SHORTEST_PATIENCE);
    let next = now() + Math.min(this.#trust / 10, LONGEST_PAUSE);
    try {
      const answer = await this.#renew(signal);
      this.#findLoss();
      this.#confirm(...answer);
      next = Math.max(this.#renewAt, now() + SHORTEST_PAUSE);
    } catch (error) {
      if (hasCode(error, "lost")) {
        next = Infinity;
        this.#loss.abort(error);
      }
    }
    if (signal.aborted) return;
    this.#renewAt = next;
    this.#keep();
  }
}
