// One visit to one form: its lock, its draft, its refresh and its submits.

/** @import { Outcome } from "./refresh.js" */
import { arrival, isLoading, mayBeAnAnswer } from "./arrival.js";
import { announce, attributeOf, setAttribute } from "./dom.js";
import { Draft } from "./draft.js";
import { controlNamed, fieldsOf } from "./fields.js";
import { Guard } from "./guard.js";
import { Refresh } from "./refresh.js";
import { draftKey } from "./draft-store.js";
import { Submits } from "./submits.js";

export class Editor {
  /** It is opened once the user is known. @type {Draft | undefined} */
  draft;
  /** @type {Refresh | undefined} */
  refresh;
  guard = new Guard();

  #element;
  #host;
  #name;
  #page;
  #firstVersion;
  #life = new AbortController();
  #locked = true;
  #writing = false;
  #typedInFrame = false;
  /** @type {string | undefined} */
  #user;

  /**
   * @param {Element} element @param {HTMLFormElement} form
   * @param {boolean} revisit Whether the form comes from a history cache.
   * @param {object} host
   * @param {() => boolean} host.allowSave
   * @param {(outcome: Outcome) => void} host.refreshed
   * @param {() => void} host.changed
   */
  constructor(element, form, revisit, host) {
    const { signal } = this.#life;
    this.form = form;
    this.#element = element;
    this.#host = host;
    this.#name = element.getAttribute("name") ?? "";
    this.#page = { answer: mayBeAnAnswer(form, element.getAttribute("src")), revisit: revisit || (isLoading() && arrival()?.type !== "navigate") };
    this.#firstVersion = this.#versionControl?.value;
    this.submits = new Submits(form, {
      allow: host.allowSave,
      sending: () => this.draft?.sending(),
      redirected: () => this.draft?.advance("redirected"),
    }, signal);
    for (const type of ["focusin", "input", "change"]) {
      // Not while capturing: a framework may still have to see the value.
      Node.prototype.getRootNode.call(form).addEventListener(type, (event) => this.#notice(event), { signal });
    }
    fieldsOf(form, null); // learns which controls are passwords, before any is revealed
    this.lock(true);
    if (isLoading()) this.#refuseRestoring();
  }

  get #attributes() {
    return { version: this.#element.getAttribute("version"), src: this.#element.getAttribute("src") };
  }

  get #versionControl() {
    return controlNamed(this.form, this.#attributes.version);
  }

  /** What is wrong with the element's attributes, if anything. */
  get attributeError() {
    const { version, src } = this.#attributes;
    if (version === null) return src === null ? undefined : "src needs version, the name of the form's version field";
    return this.#versionControl ? undefined : `version must name a field of the form, and it has no "${version}"`;
  }

  get isTyped() {
    return this.#typedInFrame || Boolean(this.draft?.isChanged);
  }

  typedInFrame() {
    this.#typedInFrame = true;
  }

  /** @param {boolean} locked */
  lock(locked) {
    this.#locked = locked;
    this.guard.set(this.form, locked && !this.#writing);
  }

  /** Opens the user's draft. What is on the screen stays there when another user signs in. @param {string} user */
  openDraftOf(user) {
    if (user === this.#user || this.attributeError) return;
    this.#user = user;
    const key = draftKey(user, this.#name);
    if (this.draft?.isChanged) return this.draft.passTo(key);
    const { version, src } = this.#attributes;
    this.draft = new Draft(this.form, {
      key,
      version,
      source: version !== null && src !== null ? [new URL(src, document.baseURI).href, this.#name, version] : undefined,
      unlocked: (write) => {
        this.#writing = true;
        this.lock(this.#locked);
        write();
        this.#writing = false;
        this.lock(this.#locked);
      },
      moved: (version) => announce(this.#element, "dibs-merge", { version }),
    });
    this.draft.open(this.#page);
  }

  startRefresh() {
    this.stopRefresh();
    if (!this.draft) return;
    this.refresh = new Refresh(this.#element, this.form, this.draft, this.#host.refreshed);
    queueMicrotask(() => this.refresh?.tick());
  }

  stopRefresh() {
    this.refresh?.end();
    this.refresh = undefined;
  }

  tick() {
    if (!this.submits.isPosting) this.refresh?.tick();
    this.draft?.keep(); // for what scripts change without an event
  }

  /** The document is being left, perhaps for the answer to a save. */
  unload() {
    this.draft?.keep();
    if (this.submits.isPosting) this.draft?.advance("posted");
    // Firefox restores a hidden field into an older copy of the page, whose values would then pass for current.
    if (this.#element.hasAttribute("src") && this.#firstVersion !== undefined) this.#versionControl?.setAttribute("value", this.#firstVersion);
  }

  close() {
    this.#life.abort();
    this.stopRefresh();
    this.guard.set(null, false);
  }

  /** @param {Event} event */
  #notice(event) {
    if (/** @type {HTMLInputElement} */ (event.target).form !== this.form) return;
    this.draft?.notice(event);
    this.#host.changed();
  }

  // A browser restores fields once the page has loaded, over newer values and whoever typed them.
  #refuseRestoring() {
    const own = attributeOf(this.form, "autocomplete");
    setAttribute(this.form, "autocomplete", "off");
    addEventListener("pageshow", () => setTimeout(() => setAttribute(this.form, "autocomplete", own)), { once: true });
  }
}
