// One visit to one form: its lock, its draft, its refresh and its submits.

/** @import { Hook } from "../dibs.js" */
/** @import { Arrival } from "./merge.js" */
/** @import { Outcome } from "./refresh.js" */
import { attempt } from "./basics.js";
import { announce, arrival, attributeOf, controlsOf, isLoading, setAttribute } from "./dom.js";
import { answersAPost, draftKey } from "./draft-store.js";
import { Draft } from "./draft.js";
import { controlNamed, fieldsOf, isField } from "./fields.js";
import { Guard } from "./guard.js";
import { Refresh } from "./refresh.js";
import { Submits } from "./submits.js";
import { readable } from "./wording.js";

const IS_FIREFOX = "mozInnerScreenX" in globalThis;

export class Editor {
  /** It is opened once the user is known. @type {Draft | undefined} */
  draft;
  /** @type {Refresh | undefined} */
  refresh;
  guard;
  /** @type {Arrival} */
  page;
  /** Whether fields were found with other values than their HTML gives them. */
  wasRefilled = false;

  #name;
  #life = new AbortController();
  #locked = true;
  #use = { opened: false, touched: false, /** @type {Set<Element>} */ editors: new Set() };
  /** The page's controls that were typed in, and that no draft covers. @type {Set<HTMLInputElement>} */
  #others = new Set();
  /** @type {string | undefined} */
  #user;

  /**
   * @param {Element} element @param {HTMLFormElement} form
   * @param {boolean} copy Whether the form comes from a history cache.
   * @param {object} host
   * @param {Map<Element, Hook>} host.hooks
   * @param {() => boolean} host.allowSave
   * @param {(outcome: Outcome) => void} host.refreshed
   * @param {() => void} host.reload
   * @param {() => void} host.changed
   */
  constructor(element, form, copy, host) {
    const { signal } = this.#life;
    const src = element.getAttribute("src");
    this.element = element;
    this.form = form;
    this.host = host;
    this.versionName = element.getAttribute("version");
    this.#name = element.getAttribute("name") ?? "";
    /** @type {[src: string, name: string, version: string] | undefined} */
    this.source = this.versionName !== null && src !== null ? [new URL(src, document.baseURI).href, this.#name, this.versionName] : undefined;
    this.page = { copy, answer: isLoading() && arrival().type === "navigate" && (answersAPost || Number(arrival().responseStatus) >= 400) };
    this.guard = new Guard(form, () => Boolean(this.draft?.writing), signal);
    this.submits = new Submits(form, {
      allow: host.allowSave,
      sending: () => this.draft?.sending(),
      redirected: () => this.draft?.advance("redirected"),
    }, signal);
    for (const type of ["input", "change"]) {
      // Not while capturing: a framework may still have to see the value.
      Node.prototype.getRootNode.call(form).addEventListener(type, (event) => this.#notice(event), { signal });
    }
    const fields = fieldsOf(form, null); // learns which controls are passwords, before any is revealed
    if (!isLoading()) return;
    if (document.readyState !== "complete") this.#refuseRestoring();
    if (this.page.answer) this.#forgetPost();
    this.page.refilled = Boolean(this.source) && (arrival().type === "back_forward" || (arrival().type === "reload" && IS_FIREFOX));
    const refilled = this.page.refilled ? [...fields.values()].filter((field) => field.value !== field.initial) : [];
    for (const field of refilled) field.set(field.initial);
    this.wasRefilled = refilled.length > 0;
  }

  /** What is wrong with the element's attributes, if anything. */
  get attributeError() {
    const { versionName: version } = this;
    if (version === null) return this.element.hasAttribute("src") ? "src needs version, the name of the form's version field" : undefined;
    return controlNamed(this.form, version) ? undefined : `version must name a field of the form, and it has no "${version}"`;
  }

  get isTyped() {
    return this.#use.editors.size > 0 || Boolean(this.draft?.isChanged);
  }

  /** Whether the page has input that the draft lacks: a file, a password, or the text of an editor that is ahead of its field. */
  get wouldLoseInput() {
    const { draft } = this;
    if (!draft) return true;
    draft.keep();
    const bare = (/** @type {string | null} */ text) => text?.replace(/[\s\uFEFF]/g, "");
    const kept = [...draft.units.values()].flatMap((unit) => unit.parts.map((part) => bare(readable(part))));
    return (
      !draft.kept ||
      controlsOf(this.form).some((control) => control.files?.length) ||
      [...this.#others].some((control) => control.isConnected && control.value) ||
      [...this.#use.editors].some((editor) => editor.isConnected && !kept.includes(bare(editor.textContent)))
    );
  }

  /** Notes a key or a click, also in a frame. @param {Event} event */
  used(event) {
    if (this.#locked || this.draft?.writing || event.type === "wheel") return;
    const target = /** @type {HTMLInputElement} */ (event.target);
    if (!this.#use.touched && event.type !== "input") this.draft?.keep(); // what has changed so far is the page's own work
    this.#use.touched = true;
    if (target.isContentEditable === true) this.#use.editors.add(target.closest("[contenteditable]") ?? target);
    else if (event.type === "input" && "value" in target && !(target.form === this.form && isField(target))) this.#others.add(target);
  }

  /** @param {boolean} locked */
  lock(locked) {
    if (!locked && !this.#use.opened) this.draft?.keep();
    this.#use.opened ||= !locked;
    this.#locked = locked;
    this.guard.set(locked);
  }

  /** Opens the user's draft. What is on the screen stays there when another user signs in. @param {string} user */
  openDraftOf(user) {
    if (user === this.#user || this.attributeError) return;
    this.#user = user;
    const key = draftKey(user, this.#name);
    if (this.draft?.isChanged) return this.draft.passTo(key);
    const { source, versionName: version, host: { hooks, changed } } = this;
    this.draft = new Draft(this.form, key, { version, source, hooks, changed, use: this.#use, moved: (version) => announce(this.element, "dibs-merge", { version }) });
    this.draft.open(this.page);
  }

  /** @param {boolean} [afterSave] */
  startRefresh(afterSave = false) {
    this.refresh = this.draft && new Refresh(this, this.draft, afterSave);
    queueMicrotask(() => this.refresh?.tick());
  }

  tick() {
    this.draft?.keep(); // for what scripts change without an event
    if (!this.submits.isPosting) this.refresh?.tick();
    this.guard.set(this.#locked);
  }

  /** The document is being left, perhaps for the answer to a save. */
  unload() {
    this.draft?.advance(this.submits.isPosting ? "posted" : "sent");
    // Firefox restores the fields that were left changed, hidden ones too, before any script has run. This listener comes last.
    if (IS_FIREFOX) addEventListener("pagehide", (event) => event.persisted || HTMLFormElement.prototype.reset.call(this.form), { once: true });
  }

  close() {
    this.#life.abort();
    this.refresh = undefined;
  }

  /** @param {Event} event */
  #notice(event) {
    if (/** @type {HTMLInputElement} */ (event.target).form !== this.form || this.draft?.writing) return;
    if (event.type === "input" && !this.#locked) this.draft?.typed(event.target);
    else this.draft?.keep();
    this.host.changed();
  }

  // Once the page has loaded, Chromium restores fields by their position, over newer values and whoever typed them.
  #refuseRestoring() {
    const own = attributeOf(this.form, "autocomplete");
    setAttribute(this.form, "autocomplete", "off");
    addEventListener("pageshow", () => setTimeout(() => setAttribute(this.form, "autocomplete", own)), { once: true });
  }

  /** Makes a reload of the answer to a post fetch the form, where it would post again. */
  #forgetPost() {
    const src = new URL(this.source?.[0] ?? location.href);
    const staysHere = !attributeOf(this.form, "action") || (this.source && src.pathname === location.pathname);
    // WebKit posts again in any case, and would do so to the new address.
    if ((!staysHere && !this.source) || navigator.vendor.startsWith("Apple")) return;
    if (!staysHere) setAttribute(this.form, "action", Reflect.get(HTMLFormElement.prototype, "action", this.form));
    attempt(() => history.replaceState(history.state, "", staysHere ? location.href : src));
  }
}
