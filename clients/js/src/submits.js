// Follows what is done with a form: submits, and scripts that read its data.

import { now } from "./basics.js";
import { attributeOf } from "./dom.js";
import { fieldsOf } from "./fields.js";
import { CLAIM_FIELDS } from "./guard.js";

const SAVE_TIME = 30_000; // how long a posted form may take to be answered
const MOMENT = 3_000;

export class Submits {
  #form;
  #host;
  #arrived;
  /** The last submit. The browser posts it, unless a script has cancelled the event. */
  #last = { at: -Infinity, event: /** @type {Event | null} */ (null), content: "", action: "", leaves: false, stopped: false };
  /** Whether the click or submit that is being handled may be a save. */
  #acting = false;
  #sentAt = -Infinity;
  #readAt = -Infinity;
  #answered = false;

  /**
   * @param {HTMLFormElement} form
   * @param {object} host
   * @param {() => boolean} host.allow Says whether the form may be saved now.
   * @param {() => void} host.sending
   * @param {() => void} host.redirected
   * @param {AbortSignal} signal
   */
  constructor(form, host, signal) {
    this.#form = form;
    this.#host = host;
    this.#arrived = this.#content();
    const root = Node.prototype.getRootNode.call(form);
    /** @param {EventTarget | undefined} target @param {string} type @param {(event: any) => unknown} listener */
    const on = (target, type, listener) => target?.addEventListener(type, listener, { capture: true, signal });
    on(root, "submit", (event) => event.target === form && this.#onSubmit(event));
    on(root, "formdata", (event) => event.target === form && this.#onData(event.formData));
    on(root, "click", (event) => Element.prototype.closest.call(event.target, "button, input[type=button], [role=button]") && this.#act());
    on(root, "turbo:submit-end", (event) => event.target === form && event.detail.fetchResponse?.redirected && host.redirected());
    for (const type of ["turbo:submit-end", "htmx:beforeSwap", "htmx:before:swap"]) on(root, type, () => this.answered());
    on(window, "pageswap", (event) => this.#onSwap(event.activation?.entry.url));
    on(Reflect.get(window, "navigation"), "navigate", (event) => this.#onNavigate(event));
    on(Reflect.get(window, "navigation"), "navigateerror", () => (this.#last.stopped = true)); // by the user, a link, or an answer with no page
  }

  /** Whether the browser has posted the form and awaits the answer. */
  get isPosting() {
    return this.mayBeInFlight && !this.#last.stopped;
  }

  /** Whether the server may still be handling the browser's post, which a release could overtake. */
  get mayBeInFlight() {
    const { at, event, leaves } = this.#last;
    return leaves && !event?.defaultPrevented && now() < at + SAVE_TIME;
  }

  /** Whether a script may have sent the form a moment ago. Nothing says when that is answered, unless the script does. */
  get mayBeSaving() {
    return !this.#answered && now() < this.#sentAt + MOMENT;
  }

  get wasJustSent() {
    return now() < this.#sentAt + SAVE_TIME;
  }

  answered() {
    this.#answered = true;
  }

  #content() {
    return JSON.stringify([...fieldsOf(this.#form, null)].map(([key, field]) => [key, field.value]));
  }

  #act() {
    this.#acting = true;
    setTimeout(() => (this.#acting = false));
  }

  /** @param {string} name @param {HTMLElement | null} submitter */
  #setting(name, submitter) {
    return attributeOf(submitter, `form${name}`) ?? attributeOf(this.#form, name) ?? "";
  }

  /** Whether a submit replaces the page. @param {HTMLElement | null} submitter */
  #leaves(submitter) {
    return this.#setting("method", submitter).toLowerCase() === "post" && ["", "_self", "_top", "_parent"].includes(this.#setting("target", submitter));
  }

  /** @param {SubmitEvent} event */
  #onSubmit(event) {
    const { submitter } = event;
    if (submitter?.hasAttribute("data-dibs-ignore")) return this.#act();
    // The browser would drop the answer to the first of two clicks, and the second would be refused.
    const repeated = this.isPosting && this.#last.content === this.#content() + submitter?.getAttribute("value");
    if (!repeated && this.#host.allow()) return this.#record(event, submitter);
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  /** @param {Event | null} event @param {HTMLElement | null} submitter */
  #record(event, submitter) {
    const action = new URL(this.#setting("action", submitter) || location.href, document.baseURI).href;
    this.#last = { at: now(), event, content: this.#content() + submitter?.getAttribute("value"), action, leaves: this.#leaves(submitter), stopped: false };
    this.#act();
    this.#send();
    this.#answered = this.#setting("method", submitter) === "dialog"; // unless a script goes on to read the form
  }

  #send() {
    this.#sentAt = now();
    this.#answered = false;
    this.#host.sending();
  }

  /** @param {FormData} data */
  #onData(data) {
    this.#readAt = now();
    if (this.#acting) return this.#send();
    // An untouched form that nobody is saving is being checked for changes, and has none. It may
    // be form.submit(), though, so the fields stay unless #onNavigate would find that out.
    const isCheck = window.event?.type === "beforeunload" || !this.#setting("target", null) && "navigation" in window;
    if (isCheck && this.#content() === this.#arrived) for (const name of CLAIM_FIELDS) data.delete(name);
  }

  /** form.submit() fires no submit event, and shows only here. @param {Event & {formData?: FormData, sourceElement?: Element}} event */
  #onNavigate(event) {
    const isOurs = event.formData && (event.sourceElement ?? this.#form) === this.#form && now() < this.#readAt + MOMENT;
    if (!isOurs || this.isPosting) return;
    if (event.formData?.has(CLAIM_FIELDS[0]) || !this.#arrived) return this.#record(null, null);
    event.preventDefault();
    this.#arrived = ""; // so the second try has the fields
    setTimeout(() => HTMLFormElement.prototype.submit.call(this.#form));
  }

  /** The answer has come, and is another page than the form: the save is over. @param {string | undefined} url */
  #onSwap(url) {
    if (!this.isPosting || !url || url === this.#last.action) return;
    this.#host.redirected();
    this.answered();
    this.#last.leaves = false;
  }
}
