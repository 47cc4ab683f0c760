// One page's claim on one record, as a state machine. It knows nothing of forms.
//
//   claiming ──► held ◄──► unconfirmed          held, unconfirmed ──► lost, expired, idle, released
//      │          ▲                             any state ──► error
//      ▼          │
//   busy ──► waiting ──► granted                busy, elsewhere and free follow the lock as others use it

/** @import { Hold, Lock, Problem, State, Waiter } from "../dibs.js" */
/** @import { Handover } from "./handover.js" */
/** @import { User } from "./account.js" */
import { HIDDEN_TTL, now, POLL, randomID, RETRY, TIMEOUT } from "./basics.js";
import { DibsError } from "./error.js";
import { cancelRelease, LINGER, markOpen, readHandover, releaseLater, releaseOthers, writeHandover } from "./handover.js";
import { leaveQueue, mayQueue } from "./queue-slots.js";

const LONGEST_WAIT = 300_000; // browsers give up on a silent request after that
const SAVE_TIME = 15_000; // how long a script's save may take to reach its check
const CHECK = 1_000; // how often a visible holder asks whether it still is one

/**
 * What a claim needs from its element.
 * @typedef {object} Host
 * @property {() => {ttl: number, idle: number, note?: string}} terms In milliseconds.
 * @property {() => string | undefined} attributeError What else is wrong with the element's attributes.
 * @property {() => Promise<void>} identify Makes sure of who is signed in, and ends the claim if that has changed.
 * @property {() => boolean} saving Whether the browser is posting the form.
 * @property {() => boolean} justSaved Whether the form was sent a moment ago, so that the server may have released.
 * @property {() => void} changed
 */

export class Claim {
  /** "granted" follows a wait, until a renewal has said how long the hold lasts. @type {State | "granted"} */
  state = "released";
  tab = randomID();
  /** @type {Hold | null} */
  hold = null;
  /** @type {Hold[]} */
  holders = [];
  /** @type {Waiter[]} */
  waiters = [];
  /** What ended the claim, or refused it for good. @type {Problem | undefined} */
  ending;
  /** Why the last request failed, if asking again may cure it. @type {"unavailable" | "unauthorized" | undefined} */
  fault;
  /** Whether others may have saved since the page was drawn. */
  stale = false;
  usedAt = 0;
  /** Settles when the last release has been answered, or has failed. @type {Promise<unknown> | undefined} */
  releasing;

  /** The tabs whose claim this page may continue. @type {string[]} */
  #earlierTabs = [];
  /** The fence that the last page asked to move to the first of those tabs. @type {number | null | undefined} */
  #moving;
  /** The one request under way. @type {AbortController | undefined} */
  #request;
  #begunAt = 0;
  #due = 0;
  #checkDue = 0;
  #checking = false;
  #deadline = 0;
  #renewedHidden = false;
  #rejoin = false;
  #waitingSince = 0;
  #queued = false;
  #longestWait = LONGEST_WAIT;

  /** @param {string} name @param {User} user @param {Host} host */
  constructor(name, user, host) {
    this.name = name;
    this.user = user;
    this.host = host;
  }

  get idleLeft() {
    return this.usedAt + this.host.terms().idle - now();
  }

  get isWatching() {
    return ["busy", "elsewhere", "waiting", "free"].includes(this.state);
  }

  // What the page does.

  /** @param {string | null} fromTab */
  open(fromTab) {
    const { tabs, moving, interrupted } = readHandover(this.name, fromTab);
    this.#earlierTabs = tabs;
    this.#moving = moving;
    this.#rejoin = interrupted; // a reload's release may have passed the record to a waiter
    this.claim();
  }

  /** Asks under the same tab, so a hold that still stands is kept. */
  claim() {
    this.hold = null;
    this.#begin("claiming");
  }

  wait() {
    if (this.hold || this.state === "waiting") return;
    this.#waitingSince = Date.now();
    this.#begin("waiting");
  }

  /** @param {string} reason */
  takeOver(reason) {
    const fence = this.holders[0]?.fence;
    if (this.hold || !fence) return;
    // Should this fail or go unanswered, the claim that follows shows how things stand.
    this.#begin("claiming", async (signal) => {
      await this.host.identify();
      await this.#take("take-over", { fence, reason }, signal);
    });
  }

  /** @param {State} state @param {boolean} [keep] Leaves the hold for the server to release, or the next page to take. */
  giveUp(state, keep = false) {
    if (!keep && this.#mayHold) this.releasing = this.#release(this.tab, this.hold?.fence);
    this.#end(state);
  }

  /**
   * The form has left a document that stays. Another may take its place, and a release must not overtake a save.
   * @param {boolean} saving @returns {() => void} Releases without more delay.
   */
  leave(saving) {
    const [tab, fence, lingers] = [this.tab, this.hold?.fence, this.#mayHold && this.state !== "waiting"];
    this.#writeHandover({ left: true, wanted: false, kept: lingers });
    if (lingers) releaseLater(tab, saving ? SAVE_TIME : LINGER, { name: this.name, user: this.user.id, release: () => this.#release(tab, fence) });
    this.giveUp("released", lingers);
    return () => cancelRelease(tab)?.();
  }

  /** The document is going. @param {boolean | undefined} keep Whether the next page goes on, or a save is under way; undefined if that is unknown. */
  unload(keep) {
    const kept = Boolean(keep) && this.#mayHold && this.state !== "waiting";
    // A release would pass the record to a waiter, and a claim cannot be shortened. So a short one takes its place.
    const moving = keep === undefined && this.waiters.length ? this.hold?.fence : undefined;
    if (moving) {
      markOpen(this.name, this.tab, false);
      this.tab = randomID();
      this.#move(moving, this.tab, LINGER + 500);
    }
    this.#writeHandover({ left: true, kept, moving });
    this.giveUp("released", kept || Boolean(moving));
  }

  /** A claim or wait that is cut short may have been granted, with a fence that we never saw. */
  get #mayHold() {
    return this.hold !== null || this.state === "claiming" || this.state === "waiting";
  }

  /** @param {string} tab @param {number | null | undefined} fence */
  #release(tab, fence) {
    return this.user.client.post("release", { name: this.name, tab, fence }).catch(() => {}); // or it lapses
  }

  /** Both pages send this, and the later one is refused. @param {number} fence @param {string} tab @param {number} ttl */
  #move(fence, tab, ttl) {
    return this.user.client.post("take-over", { name: this.name, tab, fence, ttl_ms: ttl, note: this.host.terms().note, reason: "continued on the next page" }).catch(() => {});
  }

  /** Every deadline is compared with the clock, so a late call only delays what is done. */
  tick() {
    if (this.state === "held" && now() >= this.#deadline) this.#enter("unconfirmed");
    if (this.hold && this.idleLeft <= 0) this.giveUp("idle", this.host.saving());
    if (this.state === "waiting") {
      const queued = mayQueue(this.tab, this.#waitingSince);
      if (this.#queued && !queued) this.#request?.abort();
      this.#queued = queued;
    }
    const idle = !this.#request || this.#request.signal.aborted;
    const due = now() >= this.#due || (this.hold && document.hidden && !this.#renewedHidden);
    const step = this.#steps[this.state];
    if (step && due && (idle || this.#checking)) {
      this.#due = now() + POLL;
      this.#ask(step);
    } else if (idle && this.state === "held" && !document.hidden && now() >= this.#checkDue && !this.host.saving()) {
      this.#ask((signal) => this.#check(signal));
    }
  }

  /** Takes in a reading of the lock, while others have it. @param {Lock | DibsError} lock */
  async seen(lock) {
    if (lock instanceof Error) {
      this.fault = lock.code === "unauthorized" ? "unauthorized" : "unavailable";
      return this.host.changed();
    }
    const [before, after] = [this.holders[0], lock.holders[0]];
    const own = after?.kind === "claim" && after.owner === (this.user.me?.owner ?? this.user.id);
    this.holders = lock.holders;
    this.fault = undefined;
    this.#learnRole();
    if (this.state !== "waiting") {
      const stays = this.state === "elsewhere" && before?.owner === after?.owner;
      return this.#enter(own || stays ? "elsewhere" : after ? "busy" : "free");
    }
    this.host.changed();
    if (!own) return;
    // The hold is another tab's, or this one's with its answer on the way.
    const { tab } = this;
    const problem = await this.user.client.post("check", { name: this.name, tab }).then(() => null, (error) => error.problem);
    if (problem?.code === "lost" && this.state === "waiting" && this.tab === tab) this.giveUp("elsewhere");
  }

  // The request that each state makes when it is due. The other states make none.

  /** @type {Partial<Record<Claim["state"], (signal: AbortSignal) => Promise<void>>>} */
  #steps = {
    claiming: (signal) => this.#claim(signal),
    waiting: (signal) => this.#take("claim", this.#queued ? { wait_ms: this.#longestWait } : {}, signal),
    granted: (signal) => this.#renew(signal),
    held: (signal) => this.#renew(signal),
    unconfirmed: (signal) => this.#renew(signal),
  };

  /** @param {AbortSignal} signal */
  async #claim(signal) {
    const { ttl, idle } = this.host.terms();
    const detail =
      (!(ttl >= 5_000) && "ttl must be a number of seconds, 5 or more") || (!(idle > 0) && "idle must be a number of seconds above 0") || this.host.attributeError();
    if (detail) throw new DibsError({ code: "invalid", detail });
    await this.releasing; // or this request could overtake it, and find the record busy
    await this.host.identify();
    await releaseOthers(this.user.id);
    try {
      return await this.#take("claim", {}, signal);
    } catch (error) {
      if (!(error instanceof DibsError && error.problem.elsewhere && this.#earlierTabs.length)) throw error;
    }
    if (this.#moving) await this.#move(this.#moving, this.#earlierTabs[0], ttl);
    for (const tab of this.#earlierTabs) {
      try {
        this.waiters = (await this.user.client.post("check", { name: this.name, tab }, signal)).waiters ?? [];
        cancelRelease(tab);
        this.tab = tab;
        break;
      } catch (error) {
        if (!(error instanceof DibsError && error.code === "lost")) throw error;
      }
    }
    return this.#take("claim", {}, signal); // under a tab that has it, or else the release may have arrived meanwhile
  }

  /** @param {"claim" | "take-over"} verb @param {{wait_ms?: number, fence?: number | null, reason?: string}} fields @param {AbortSignal} signal */
  async #take(verb, fields, signal) {
    const [sent, { ttl, note }] = [now(), this.host.terms()];
    const hold = await this.user.client.post(verb, { name: this.name, tab: this.tab, ttl_ms: ttl, note, ...fields }, signal);
    if (now() - this.#begunAt > TIMEOUT) this.stale = true; // the page waited, or slept
    this.#stopWaiting();
    this.#earlierTabs = [];
    this.#renewedHidden = this.#rejoin = false;
    this.usedAt = now();
    this.hold = hold;
    markOpen(this.name, this.tab, true);
    this.#writeHandover();
    if (!fields.wait_ms) return this.#confirm(hold, sent);
    this.#enter("granted");
    await this.#renew(signal);
  }

  /** @param {AbortSignal} signal */
  async #renew(signal) {
    const sent = now();
    this.#renewedHidden = document.hidden;
    const ttl = Math.max(this.host.terms().ttl, document.hidden ? HIDDEN_TTL : 0);
    const hold = await this.user.client.post("renew", { name: this.name, tab: this.tab, fence: this.hold?.fence, ttl_ms: ttl }, signal);
    this.waiters = hold.waiters ?? [];
    this.#confirm(hold, sent);
  }

  /** Only looks for a loss. A renewal interrupts it, and is the judge of an outage. @param {AbortSignal} signal */
  async #check(signal) {
    this.#checking = true;
    this.#checkDue = now() + CHECK;
    try {
      this.waiters = (await this.user.client.post("check", { name: this.name, tab: this.tab, fence: this.hold?.fence }, signal)).waiters ?? [];
      this.host.changed();
    } catch (error) {
      if (!(error instanceof DibsError) || error.code === "lost") throw error;
    }
  }

  /** @param {(signal: AbortSignal) => Promise<void>} work */
  async #ask(work) {
    this.#request?.abort();
    this.#checking = false;
    const request = (this.#request = new AbortController());
    try {
      await work(request.signal);
    } catch (error) {
      // With a cookie, a loss may only mean that someone else has signed in.
      if (error instanceof DibsError && error.code === "lost" && !error.problem.taken_by) await this.host.identify().catch(() => {});
      if (request.signal.aborted) return;
      if (!(error instanceof DibsError)) throw error;
      this.#refused(error.problem);
    } finally {
      if (this.#request === request) this.#request = undefined;
    }
  }

  // What the answers lead to.

  /** @param {Hold} hold @param {number} sent */
  #confirm(hold, sent) {
    const { ttl } = this.host.terms();
    this.hold = hold;
    this.fault = undefined;
    this.#deadline = sent + (hold.ttl_ms ?? 0) - ttl / 5;
    this.#due = sent + ttl / 3;
    this.#checkDue = sent + CHECK;
    this.#enter(now() < this.#deadline ? "held" : "unconfirmed");
  }

  /** @param {Problem} problem */
  #refused(problem) {
    const { code } = problem;
    this.fault = undefined;
    if (!this.hold) this.stale = true; // others can save until this page is granted
    if (code === "unavailable" || code === "unauthorized") {
      this.fault = code;
      this.#due = now() + RETRY;
      this.host.changed();
    } else if (code === "busy") {
      this.holders = problem.holders ?? [];
      this.#learnRole();
      if (problem.elsewhere) this.#enter("elsewhere");
      else if (this.#rejoin) this.wait();
      else this.#enter(this.state === "waiting" ? "waiting" : "busy");
      this.#rejoin = false;
    } else if (code === "lost") {
      if (!this.hold) return; // a take-over came too late
      const state = problem.taken_by ? "lost" : this.host.justSaved() ? "released" : "expired";
      this.#end(state, { ...problem, elsewhere: problem.taken_by === this.hold.owner });
    } else if (problem.field === "wait_ms" && this.#longestWait > 1) {
      this.#longestWait >>= 1; // the service allows less
      this.#due = 0;
    } else {
      this.#end("error", problem);
    }
  }

  async #learnRole() {
    const { user } = this;
    user.me ??= await user.client.me().catch(() => undefined);
    this.host.changed();
  }

  // Changes of state.

  /** @param {State} state @param {(signal: AbortSignal) => Promise<void>} [first] In place of the state's own request. */
  #begin(state, first) {
    this.#request?.abort();
    this.#stopWaiting();
    this.#begunAt = now();
    this.#due = 0;
    this.#enter(state);
    if (first) this.#ask(first);
    this.tick();
  }

  /** Takes a new tab, so that no late request can touch a later claim. @param {State} state @param {Problem} [ending] */
  #end(state, ending) {
    this.#stopWaiting();
    this.#request?.abort();
    markOpen(this.name, this.tab, false);
    this.#earlierTabs = [this.tab, ...this.#earlierTabs].slice(0, 3);
    this.tab = randomID();
    this.#request = this.fault = undefined;
    this.hold = null;
    this.waiters = [];
    this.ending = ending;
    this.#rejoin = false;
    this.stale = true;
    this.#enter(state);
  }

  /** @param {Claim["state"]} state */
  #enter(state) {
    if (this.state === "waiting" && state !== "waiting") this.#stopWaiting();
    const begins = state !== this.state && (state === "claiming" || state === "waiting");
    this.state = state;
    if (begins) this.#writeHandover();
    this.host.changed();
  }

  #stopWaiting() {
    leaveQueue(this.tab);
    this.#queued = false;
  }

  /** @param {Partial<Handover>} [page] */
  #writeHandover(page) {
    const wanted = this.hold !== null || this.state === "waiting";
    writeHandover(this.name, { tabs: [this.tab, ...this.#earlierTabs].slice(0, 4), left: false, wanted, ...page });
  }
}
