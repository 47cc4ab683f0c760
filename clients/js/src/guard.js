// Locks a form by keeping the user's input from it, and gives it the claim's hidden fields.
//
// It sets no `disabled` or `readonly`: a widget copies those when it starts, a framework
// takes them for its own, and the browser leaves a disabled control out of the post.

import { framesIn } from "./activity.js";
import { controlsOf, make, setAttribute } from "./dom.js";
import { Field } from "./fields.js";

export const CLAIM_FIELDS = ["dibs_fence", "dibs_tab"];

const EDITS = ["beforeinput", "paste", "cut", "drop", "dragstart", "click"];
const GESTURES = ["keydown", "keypress", "pointerdown", "mousedown", "dblclick", "touchstart", "touchend"];
/** What stays in use, since it only shows more or leads elsewhere. */
const FREE = "dibs-claim, [data-dibs-ignore], summary, [role=tab], a[href]:not([href^='#'], [href^='javascript:'])";
/** The controls that a key or a drag changes with no "beforeinput". */
const PICKERS = "select, [type=radio], [type=range], [type=color], [type^=date], [type=time], [type=month], [type=week]";

/** Two guards on one form would undo each other's work, so the later one wins. @type {WeakMap<HTMLFormElement, Guard>} */
const guards = new WeakMap();

export class Guard {
  #form;
  #isWriting;
  #signal;
  #locked = false;
  #inputs = CLAIM_FIELDS.map((name) => make("input", { type: "hidden", name }));
  /** The values of the locked controls that the user has come to. @type {WeakMap<Element, string>} */
  #values = new WeakMap();

  /** @param {HTMLFormElement} form @param {() => boolean} isWriting Whether the element is clicking in the form. @param {AbortSignal} signal */
  constructor(form, isWriting, signal) {
    this.#form = form;
    this.#isWriting = isWriting;
    this.#signal = signal;
    guards.set(form, this);
    this.#listen(window);
    // A click into an editor's frame, which may be newer than the last look.
    addEventListener("blur", () => this.set(this.#locked), { signal });
    signal.addEventListener("abort", () => {
      this.set(false);
      for (const input of this.#inputs) input.remove();
    });
    this.set(true);
  }

  /** @param {boolean} locked */
  set(locked) {
    const form = this.#form;
    this.#locked = locked;
    if (guards.get(form) !== this) return;
    for (const control of controlsOf(form)) {
      if (CLAIM_FIELDS.includes(control.name) && !this.#inputs.includes(control)) control.remove(); // a copy's
      if (control.matches("fieldset, output, object, [type=hidden]")) continue;
      const wanted = locked && !control.closest(FREE);
      if (wanted && control.matches(":focus") && !control.hasAttribute("data-dibs-locked")) this.#remember(control);
      // The mark says whether the aria-disabled is ours, also in a copy of the form.
      const mark = control.getAttribute("data-dibs-locked") ?? (control.hasAttribute("aria-disabled") ? "" : "aria");
      if (mark) setAttribute(control, "aria-disabled", wanted ? "true" : null);
      setAttribute(control, "data-dibs-locked", wanted ? mark : null);
    }
    for (const input of this.#inputs) if (input.form !== form) Element.prototype.append.call(form, input);
    if (locked) for (const frame of framesIn(form)) if (frame.contentDocument?.defaultView) this.#listen(frame.contentDocument.defaultView);
  }

  /** The values stay after a loss, so that a save that gets through all the same is refused. @param {number | null} fence @param {string} tab */
  setClaimFields(fence, tab) {
    setAttribute(this.#inputs[0], "value", String(fence));
    setAttribute(this.#inputs[1], "value", tab);
  }

  /** @param {Window} view */
  #listen(view) {
    for (const type of [...EDITS, ...GESTURES, "focusin", "input", "change"]) view.addEventListener(type, this.#stop, { capture: true, passive: false, signal: this.#signal });
  }

  /** @param {Element} control */
  #remember(control) {
    if (control.matches("input:not([type=checkbox], [type=radio], [type=file]), select, textarea")) this.#values.set(control, new Field(/** @type {HTMLInputElement} */ (control)).value);
  }

  /** @param {Event} event */
  #stop = (event) => {
    const { type, key = "", ctrlKey, metaKey } = /** @type {KeyboardEvent} */ (event);
    if (!this.#locked || this.#isWriting() || (!event.isTrusted && type !== "click") || /^(Tab|Escape|F\d+)$/.test(key)) return;
    const path = /** @type {HTMLInputElement[]} */ (event.composedPath());
    const [target] = path;
    const inForm = event.currentTarget !== window || path.some((node) => node.form === this.#form || /** @type {Node} */ (node) === this.#form);
    const matches = (/** @type {string} */ selector) => path.some((node) => node instanceof Element && Element.prototype.matches.call(node, selector));
    if (!inForm || matches(FREE)) return;
    if (type === "focusin") return this.#remember(target);
    event.stopImmediatePropagation();
    if (EDITS.includes(type) || (matches(PICKERS) && !ctrlKey && !metaKey)) event.preventDefault();
    // Composed text and a phone's pickers cannot be stopped, only undone.
    const before = type === "input" ? this.#values.get(target) : undefined;
    if (before !== undefined) new Field(target).set(before);
  };
}
