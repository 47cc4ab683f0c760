// Follows what is done with a form: submits, and scripts that read its data.

import { attempt, now } from "./basics.js";
import { attributeOf } from "./dom.js";
import { fieldsOf, valuesOf } from "./fields.js";
import { addLockedValues, CLAIM_FIELDS } from "./guard.js";

const SAVE_TIME = 30_000; // how long a posted form may take to be answered

export class Submits {
  #form;
  #host;
  #arrived;
  /** The last submit. The browser posts it, unless a script has cancelled the event. */
  #last = { at: -Infinity, event: /** @type {Event | null} */ (null), content: "", action: "", leaves: false, stopped: false };
  /** Whether the click or submit that is being handled may be a save. */
  #acting = false;
  #sentAt = -Infinity;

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
    on(window, "pageswap", (event) => this.#onSwap(event.activation?.entry.url));
    on(Reflect.get(window, "navigation"), "navigateerror", () => (this.#last.stopped = true)); // by the user, a link, or an answer with no page

    // form.submit() fires no submit event. A field named "submit" hides the method, and refuses this one.
    const submit = () => {
      this.#record(null, null);
      HTMLFormElement.prototype.submit.call(form);
    };
    attempt(() => Object.defineProperty(form, "submit", { value: submit, configurable: true }));
    signal.addEventListener("abort", () => form.submit === submit && Reflect.deleteProperty(form, "submit"));
  }

  /** Whether the browser has posted the form and awaits the answer. */
  get isPosting() {
    return this.mayBeInFlight && !this.#last.stopped;
  }

  /** Whether the server may still be handling a post, which a release could overtake. */
  get mayBeInFlight() {
    const { at, event, leaves } = this.#last;
    return leaves && !event?.defaultPrevented && now() < at + SAVE_TIME;
  }

  get wasJustSent() {
    return now() < this.#sentAt + SAVE_TIME;
  }

  #content() {
    return JSON.stringify([...valuesOf(fieldsOf(this.#form, null))]);
  }

  #act() {
    this.#acting = true;
    setTimeout(() => (this.#acting = false));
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
    const setting = (/** @type {string} */ name) => attributeOf(submitter, `form${name}`) ?? attributeOf(this.#form, name) ?? "";
    const leaves = setting("method").toLowerCase() === "post" && ["", "_self", "_top", "_parent"].includes(setting("target"));
    const action = new URL(setting("action") || location.href, document.baseURI).href;
    this.#last = { at: now(), event, content: this.#content() + submitter?.getAttribute("value"), action, leaves, stopped: false };
    this.#act();
    this.#send();
  }

  #send() {
    this.#sentAt = now();
    this.#host.sending();
  }

  /** @param {FormData} data */
  #onData(data) {
    addLockedValues(this.#form, data);
    if (this.#acting) this.#send();
    // An untouched form that nobody is saving is being checked for changes, and has none.
    else if (this.#content() === this.#arrived) for (const name of CLAIM_FIELDS) data.delete(name);
  }

  /** The answer has come, and is another page than the form: the save is over. @param {string | undefined} url */
  #onSwap(url) {
    if (!this.isPosting || !url || url === this.#last.action) return;
    this.#host.redirected();
    if (new URL(url).pathname !== location.pathname) this.#last.leaves = false;
  }
}
