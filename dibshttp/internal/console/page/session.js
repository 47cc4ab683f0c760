// The page of one signed-in user. All that it knows is in this object and under its
// root element, so nothing of it is left for the next user.

import { get, Problem } from "./api.js";
import { make, patch } from "./dom.js";
import { historyView } from "./history.js";
import { jobsView } from "./jobs.js";
import { say } from "./language.js";
import { listView } from "./list.js";
import { lockView } from "./lock.js";
import { badge } from "./parts.js";
import { at, claimPlace, linkTo, markRow, returnToRow } from "./place.js";
import { token } from "./token.js";
import { topView } from "./top.js";
import { moment } from "./words.js";

/** @import {Me} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {Phrase} from "./language.js" */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {Child[]} head what is drawn once, such as a search field
 * @property {(signal: AbortSignal) => Promise<() => Child[]>} load asks the service, and gives the function that draws the rest
 */

const refreshEvery = 1000;
/** What was asked for longer ago than this is not shown as live. */
const freshFor = 4000;

const views = new Map(/** @type {const} */ ([["locks", listView], ["jobs", jobsView], ["top", topView], ["history", historyView]]));

/** Is the same for two callers only if they are one user with the same rights. @type {(me: Me) => string} */
const identity = (me) => JSON.stringify([me.owner, me.role, me.prefixes]);

/** @type {(problem: Problem | null) => Phrase} */
function headline(problem) {
  if (!problem) return "slow";
  if (problem.full) return "redisFull";
  if (problem.code === "unavailable") return "redisAway";
  return problem.code === "offline" ? "serviceAway" : "cannotShow";
}

export class Session {
  #life = new AbortController();
  #request = new AbortController();
  #timer = 0;
  #ended;
  /** @type {View | undefined} */
  #view;
  /** When the data on view was asked for, and since when an answer has been awaited; or 0. */
  #shownAt = 0;
  #awaitedSince = 0;
  /** @type {Problem | null} */
  #problem = null;

  #tabs = make("nav.tabs", { "aria-label": say("views") });
  #pulse = make("span", { id: "pulse" });
  #trouble = make("div.notice", { id: "trouble", role: "alert", hidden: true });
  #content = make("div", { id: "content" });

  /** Is aborted when the user leaves. */
  signal = this.#life.signal;
  main = make("main", { tabindex: "-1" });
  notices = make("div", { id: "toast", role: "status" });
  root = make("div");

  /**
   * @param {Me} me
   * @param {(...controls: Child[]) => HTMLElement} header
   * @param {{signOut: () => void, ended: (problem: Problem | null) => void}} on ended has no problem if another user has signed in
   */
  constructor(me, header, { signOut, ended }) {
    this.me = me;
    this.#ended = ended;
    this.root.append(
      header(this.#tabs, make("div", { id: "account" },
        this.#pulse,
        make("span.me", {}, make("bdi", { id: "me" }, me.name || me.owner), badge(say(me.role))),
        token() !== null && make("button.quiet", { id: "sign-out", onclick: signOut }, say("signOut")))),
      this.main,
      this.notices);
    this.#content.addEventListener("click", ({ target }) => {
      const link = target instanceof Element && target.closest("a");
      if (link) markRow(link);
    });
    const watchdog = setInterval(() => this.#showHealth(), 250);
    this.signal.addEventListener("abort", () => clearInterval(watchdog));
    document.addEventListener("visibilitychange", () => void this.refresh(), { signal: this.signal });
  }

  end() {
    this.#life.abort();
    clearTimeout(this.#timer);
    this.root.remove();
  }

  /** Shows the view that the address names. */
  navigate() {
    claimPlace(identity(this.me));
    for (const dialog of this.root.querySelectorAll("dialog")) dialog.close();
    const tab = [...views.keys()].find((name) => name === at("view")) ?? "locks";
    patch(this.#tabs, ...[...views.keys()].map((name) =>
      make("a", { href: linkTo({ view: name === "locks" ? "" : name }), "data-view": name, "aria-current": name === tab && !at("lock") && "page" }, say(name))));
    this.#view = at("lock") ? lockView(this) : views.get(tab)?.(this);
    document.title = `${this.#view?.title} · dibs`;
    [this.#shownAt, this.#problem] = [0, null];
    this.#content.replaceChildren();
    this.main.replaceChildren(this.#trouble, make("div", {}, ...(this.#view?.head ?? [])), this.#content);
    if (!this.#tabs.contains(document.activeElement)) this.main.focus({ preventScroll: true });
    scrollTo(0, 0);
    void this.refresh();
  }

  /**
   * Ends the session, and throws, if the service now takes this browser for someone
   * else. A cookie can change at any time, in another tab.
   * @param {AbortSignal} [signal]
   */
  async confirmUser(signal = this.signal) {
    try {
      if (identity(await get("me", {}, signal)) !== identity(this.me)) this.#ended(null);
    } catch (error) {
      if (error instanceof Problem && error.code === "unauthorized") this.#ended(error);
      throw error;
    }
    signal.throwIfAborted();
  }

  /** Refreshes once the user has paused in typing. */
  refreshSoon() {
    this.#request.abort();
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => void this.refresh(), 150);
  }

  /** Asks for the view's data now, and again every second while the page is visible. */
  async refresh() {
    this.#request.abort();
    clearTimeout(this.#timer);
    if (document.hidden) this.#awaitedSince = 0;
    if (document.hidden || this.signal.aborted || !this.#view) return;
    this.#request = new AbortController();
    const signal = AbortSignal.any([this.signal, this.#request.signal]);
    const began = Date.now();
    this.#awaitedSince ||= began;
    this.#showHealth();
    try {
      const [draw] = await Promise.all([this.#view.load(signal), this.confirmUser(signal)]);
      signal.throwIfAborted();
      patch(this.#content, ...draw());
      if (!this.#shownAt) returnToRow(this.#content);
      [this.#shownAt, this.#problem] = [began, null];
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Problem)) throw error;
      if (error.code === "unauthorized") return this.#ended(error);
      this.#problem = error;
    }
    this.#awaitedSince = 0;
    this.#showHealth();
    this.#timer = window.setTimeout(() => void this.refresh(), Math.max(refreshEvery - (Date.now() - began), 250));
  }

  /** Goes by the age of the data, so that a hang or a sleeping laptop shows as an error does. */
  #showHealth() {
    const problem = this.#problem;
    const live = !problem && Date.now() - this.#shownAt < freshFor;
    const troubled = problem !== null || (!live && this.#awaitedSince > 0 && Date.now() - this.#awaitedSince > freshFor - refreshEvery);
    this.root.className = live ? "live" : "stale";
    patch(this.#pulse, say(live ? "live" : troubled || this.#shownAt ? "notLive" : "loading"));
    this.#trouble.hidden = !troubled;
    const outage = !problem || problem.code === "offline" || problem.code === "unavailable";
    patch(this.#trouble, ...(troubled ? [
      make("strong", {}, say(headline(problem))),
      this.#shownAt > 0 && ` ${say("lastSeen", { time: moment(this.#shownAt) })}`,
      outage && ` ${say("keepsTrying")}`,
      make("code", {}, problem?.message),
    ] : []));
  }
}
