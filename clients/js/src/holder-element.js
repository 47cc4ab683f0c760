/** @import { Lock } from "../dibs.js" */
/** @import { DibsError } from "./error.js" */
import { announce, Base, make, show } from "./dom.js";
import { addStyle, STYLE } from "./style.js";
import { languageOf } from "./texts.js";
import { lookNow, unwatch, watch } from "./watch.js";

/** Shows who holds a record, and while it is free its own content. It fires "dibs-holder-change". */
export class HolderElement extends Base {
  static observedAttributes = ["name"];

  /** @type {Lock | null} */
  #lock = null;
  #badge = make("span", { part: "badge", hidden: "" });
  #slot = make("slot", { hidden: "" });

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    addStyle(root, STYLE);
    root.append(this.#badge, this.#slot);
  }

  /** The lock as it was last read, or null if that failed. */
  get lock() {
    return this.#lock;
  }

  connectedCallback() {
    watch(this, (lock) => this.#update(lock));
    lookNow();
  }

  disconnectedCallback() {
    unwatch(this);
  }

  attributeChangedCallback() {
    lookNow();
  }

  /** @param {Lock | DibsError} answer */
  #update(answer) {
    const lock = answer instanceof Error ? null : answer;
    const { say, names, clock } = languageOf(this);
    const state = !lock ? "unknown" : lock.holders.length ? "held" : "free";
    const since = lock?.holders[0]?.since;
    const before = this.#badge.textContent;
    this.#lock = lock;
    if (!lock) show(this.#badge, say("unknown"));
    else show(this.#badge, state === "free" ? "" : say(lock.waiting ? "holderQueue" : "holder", { who: names(lock.holders), count: lock.waiting }));
    this.#badge.dataset.tone = lock ? "warn" : "";
    this.#badge.title = answer instanceof Error ? answer.message : since ? say("since", { time: clock(since) }) : "";
    this.#slot.hidden = state !== "free";
    if (state === this.getAttribute("state") && before === this.#badge.textContent) return;
    this.setAttribute("state", state);
    announce(this, "dibs-holder-change", { state, lock });
  }
}
