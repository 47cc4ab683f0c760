// <dibs-claim>: joins a claim, a form and a banner for as long as it is in the page.

/** @import { Hook, State } from "../dibs.js" */
/** @import { Host } from "./claim.js" */
import { accountOf } from "./account.js";
import { watchActivity } from "./activity.js";
import { Banner } from "./banner.js";
import { now, POLL } from "./basics.js";
import { Claim } from "./claim.js";
import { announce, arrival, Base, formOf, isLoading, setAttribute } from "./dom.js";
import { Editor } from "./editor.js";
import { isComingBack, mayBeNavigating } from "./handover.js";
import { goTo } from "./source.js";
import { addStyle } from "./style.js";
import { unwatch, watch } from "./watch.js";

const TICK = 500;
const MOVE_TIME = 100; // how long an element may be out of the page and count as moved or replaced
const SAVE_TIME = 15_000; // how long a save or a reload may be under way
const SIGN_IN_TIME = 10_000; // how long after a key or click the user may turn out to be another

/** Elements that have just left the page, and still have their claims. @type {Set<ClaimElement>} */
const leaving = new Set();

export class ClaimElement extends Base {
  static observedAttributes = ["name"];

  /** @type {Claim | undefined} */
  #claim;
  /** @type {Editor | undefined} */
  #editor;
  /** Ends the listeners and the timer. @type {AbortController | undefined} */
  #life;
  /** @type {State} */
  #state = "released";
  /** The hold for which the form was last refreshed. @type {number | null | undefined} */
  #refreshedFence;
  #reloadedAt = -Infinity;
  /** Whether the form is in a dialog that is closed. */
  #shut = false;
  /** Cuts short the claim's wait for a save, after its dialog has closed. @type {(() => void) | undefined} */
  #releaseNow;
  /** @type {Map<Element, Hook>} */
  #hooks = new Map();
  /** Ends a save by script whose form has gone since. @type {(() => void) | undefined} */
  #endSave;
  #activeAt = -Infinity;
  #identifiedAt = 0;

  #banner = new Banner(this, {
    edit: () => this.claim(),
    retry: () => (this.hold ? this.#editor?.startRefresh() : this.claim()),
    wait: () => this.wait(),
    stopWaiting: () => this.#claim?.giveUp("busy"),
    takeOver: (reason) => this.takeOver(reason),
    continueHere: () => this.takeOver("continued in another tab"),
    keepEditing: () => this.#render(), // any click counts as use
    reload: () => this.reload(),
    discardDraft: () => this.#editor?.draft?.discard(),
    choose: (change, own) => (this.#editor?.draft?.choose(change, own), this.#render()),
    render: () => this.#render(),
  });

  /** @type {Host} */
  #host = {
    terms: () => ({ ttl: this.#milliseconds("ttl", 60_000), idle: this.#milliseconds("idle", Infinity), note: this.getAttribute("note") ?? undefined }),
    attributeError: () => this.#editor?.attributeError,
    identify: () => this.#identify(),
    saving: () => Boolean(this.#editor?.submits.isPosting),
    justSaved: () => Boolean(this.#editor?.submits.wasJustSent),
    changed: () => this.#render(),
  };

  // dibs.d.ts describes the public members.

  get state() {
    return this.#state;
  }

  get hold() {
    return this.#claim?.hold ?? null;
  }

  get tab() {
    return this.#claim?.tab ?? "";
  }

  get stale() {
    return this.#claim?.stale ?? false;
  }

  set stale(stale) {
    if (this.#claim) this.#claim.stale = stale;
    this.#render();
  }

  get form() {
    return formOf(this);
  }

  claim() {
    if (!this.hold && this.#life) this.#claim?.claim();
  }

  wait() {
    if (this.#life) this.#claim?.wait();
  }

  /** @param {string} reason */
  takeOver(reason) {
    if (this.#life) this.#claim?.takeOver(reason);
  }

  release() {
    this.#claim?.giveUp("released");
  }

  reload() {
    const { source, refresh } = this.#editor ?? {};
    this.#reloadedAt = now();
    if (source && refresh?.whole !== false) goTo(source[0]);
    else location.reload();
  }

  saved() {
    const endSave = this.#endSave;
    this.#endSave = undefined;
    if (endSave) return endSave();
    this.#releaseNow?.();
    this.#editor?.submits.answered();
    this.#editor?.draft?.saved();
    if (this.hold) this.#editor?.startRefresh(true);
    this.#render();
  }

  /** @param {Element} element @param {Hook} hook */
  keep(element, hook) {
    if (!(element?.id || element?.getAttribute?.("name")) || typeof hook?.read !== "function" || typeof hook.write !== "function") {
      throw new TypeError("keep needs a field, or an element with an id around some rows, and an object with the functions read and write");
    }
    this.#hooks.set(element, hook);
    this.#editor?.draft?.keep();
  }

  // Arriving and leaving.

  connectedCallback() {
    if (leaving.delete(this) && this.#life) return;
    const { signal } = (this.#life = new AbortController());
    const copy = this.hasAttribute("state");
    const root = /** @type {Document | ShadowRoot} */ (this.getRootNode());
    addStyle(root, ":where([data-dibs-locked], form:has([data-dibs-locked]) :is([contenteditable], iframe)) { opacity: .65; cursor: not-allowed }");
    const watchFrames = watchActivity(root, (event) => this.#onActivity(event), signal);
    const timer = setInterval(() => (watchFrames(), this.#tick()), TICK);
    signal.addEventListener("abort", () => clearInterval(timer));
    for (const type of ["visibilitychange", "focus"]) addEventListener(type, () => this.#onReturn(), { signal });

    let resume = false;
    addEventListener("pagehide", () => {
      resume = !["lost", "expired", "idle", "released", "error"].includes(this.#state);
      this.#unload();
    }, { signal, capture: true });
    addEventListener("pageshow", (event) => event.persisted && this.#open(true, resume), { signal, capture: true });

    // The parser, or a framework, has yet to finish the form.
    const open = () => !signal.aborted && !this.#editor && this.isConnected && this.#open(copy);
    if (document.readyState === "loading") addEventListener("DOMContentLoaded", open);
    else queueMicrotask(open);
  }

  disconnectedCallback() {
    leaving.add(this);
    setTimeout(() => leaving.has(this) && this.#stop(), MOVE_TIME);
  }

  /** @param {string} _ @param {string | null} before @param {string | null} after */
  attributeChangedCallback(_, before, after) {
    if (!this.#life || !this.#claim || before === after) return;
    if (leaving.has(this)) return this.#stop();
    this.#leave();
    this.#open(false);
  }

  /** @param {boolean} copy The form comes from a history cache. @param {boolean} [wanted] Whether to ask for the record. */
  #open(copy, wanted = true) {
    for (const other of leaving) other.#stop(); // so that this one can continue the claim of one that it replaces
    const claim = (this.#claim = new Claim(this.getAttribute("name") ?? "", accountOf(this).user, this.#host));
    claim.stale = copy || (isLoading() && arrival().type === "back_forward");
    this.#shut = this.#isShut;
    this.#openForm(copy);
    if (wanted && !this.#shut) claim.open(this.getAttribute("from-tab"));
    else this.#recheckUser();
    this.#render();
  }

  /** @returns {boolean} */
  get #isShut() {
    return Element.prototype.closest.call(this.form ?? this, "dialog, [popover], [role=dialog], [aria-modal]")?.checkVisibility() === false;
  }

  /** @param {boolean} copy */
  #openForm(copy) {
    const { form } = this;
    this.#editor?.close();
    this.#refreshedFence = undefined;
    this.#editor = form ? new Editor(this, form, copy, {
      hooks: this.#hooks,
      reload: () => this.reload(),
      allowSave: () => this.#allowSave(),
      changed: () => this.#render(),
      refreshed: (outcome) => {
        if (this.#claim && ["current", "merged", "refused"].includes(outcome)) this.#claim.stale = false;
        this.#render();
      },
    }) : undefined;
  }

  #leave() {
    const { draft, submits } = this.#editor ?? {};
    const saving = Boolean(submits?.mayBeSaving || submits?.mayBeInFlight);
    const release = this.#claim?.leave(saving);
    const until = now() + SAVE_TIME;
    this.#endSave = saving ? () => (now() < until ? (draft?.drop(), release?.()) : this.saved()) : undefined;
    this.#editor?.close();
    this.#editor = undefined;
  }

  #unload() {
    const submits = this.#editor?.submits;
    // A release could overtake a save. The server releases after it, or the next page goes on.
    const keep = now() < this.#reloadedAt + SAVE_TIME || submits?.mayBeInFlight || (submits?.mayBeSaving && mayBeNavigating());
    this.#editor?.unload();
    this.#editor?.close();
    this.#editor = undefined;
    this.#claim?.unload(keep || isComingBack());
  }

  #stop() {
    leaving.delete(this);
    this.#leave();
    this.#life?.abort();
    this.#life = this.#claim = undefined;
    unwatch(this);
  }

  // Who the user is.

  async #identify() {
    this.#identifiedAt = now();
    await accountOf(this).verify().finally(() => this.#followUser());
    const id = this.#claim?.user.id;
    if (id !== undefined) this.#editor?.openDraftOf(id);
  }

  /** A failure is shown when the claim's own next request fails. */
  #recheckUser() {
    this.#identify().catch(() => {});
  }

  #followUser() {
    const [claim, { user }] = [this.#claim, accountOf(this)];
    if (!claim || !this.isConnected) return;
    if (claim.user.id === undefined || claim.user.id === user.id) return void (claim.user = user);
    claim.giveUp("released");
    this.#claim = new Claim(claim.name, user, this.#host);
    this.#claim.stale = true;
    this.#claim.releasing = claim.releasing;
    this.#claim.open(null);
  }

  // Time and use.

  /** @param {string} attribute @param {number} otherwise */
  #milliseconds(attribute, otherwise) {
    return this.hasAttribute(attribute) ? Math.round(Number(this.getAttribute(attribute)) * 1000) : otherwise;
  }

  #tick() {
    if (!this.#claim || !this.isConnected) return;
    this.#followUser();
    if (this.#shut !== this.#isShut) {
      this.#shut = !this.#shut;
      this.#releaseNow = this.#shut ? this.#claim.leave(Boolean(this.#editor?.submits.mayBeSaving)) : undefined;
      if (!this.#shut) this.#claim.open(null);
    }
    if (now() < this.#activeAt + SIGN_IN_TIME && now() > this.#identifiedAt + POLL) this.#recheckUser();
    if (this.#editor ? this.#editor.form !== this.form : this.form && this.#state !== "released") {
      this.#openForm(false);
      this.#recheckUser();
    }
    this.#claim.tick();
    this.#editor?.tick();
    this.#render();
  }

  /** @param {Event} [event] */
  #onActivity(event) {
    if (!this.#claim) return;
    this.#claim.tick(); // a key that wakes the laptop must not revive a claim that is past its limit
    this.#claim.usedAt = this.#activeAt = now();
    if (event) this.#editor?.used(event);
  }

  #onReturn() {
    if (!document.hidden && this.#claim) this.#recheckUser();
    this.#tick();
  }

  #allowSave() {
    this.#tick();
    this.#endSave = undefined;
    if (this.#state !== "held") return false;
    if (!this.#editor?.draft?.clashes.length) return true;
    this.#banner.pointToChoices();
    return false;
  }

  #render() {
    const [claim, editor] = [this.#claim, this.#editor];
    if (!claim) return;
    const fence = claim.hold?.fence;
    if (fence !== this.#refreshedFence && (!fence || (claim.state === "held" && editor?.draft))) {
      this.#refreshedFence = fence;
      if (fence) editor?.startRefresh();
      else if (editor) editor.refresh = undefined;
    }
    const opening = claim.state === "granted" || (claim.state === "held" && editor?.refresh?.isAwaited && (this.#state !== "held" || editor.refresh.outcome));
    const state = opening ? "claiming" : /** @type {State} */ (claim.state);
    if (claim.hold) editor?.guard.setClaimFields(claim.hold.fence, claim.tab);
    editor?.lock(state !== "held");
    if (claim.isWatching) watch(this, (lock) => claim.seen(lock));
    else unwatch(this);
    this.#banner.render(state, claim, editor);
    setAttribute(this, "state", state);
    if (state === this.#state) return;
    this.#state = state;
    // Later, so that a listener that calls back finds the change complete.
    const detail = { state, hold: claim.hold };
    queueMicrotask(() => announce(this, "dibs-change", detail));
  }
}
