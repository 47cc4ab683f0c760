// Finds out, each time the page gains the record, whether the form is out of date, and has it drawn again if so.

/** @import { Draft } from "./draft.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Unit } from "./units.js" */
import { now, RETRY } from "./basics.js";
import { announce, controlsOf } from "./dom.js";
import { controlNamed, isToken } from "./fields.js";
import { isNext, isOlder } from "./merge.js";
import { plainValues } from "./record.js";
import { endRedraw, fetchPage, mayRedraw } from "./source.js";
import { isRows, ROWS, unitsOf } from "./units.js";

// The form stays locked this long for an answer or a new drawing, so that it does not change under the user's hands.
const PATIENCE = 3_000;

/** @typedef {"unasked" | "current" | "merged" | "refused" | "unfetched" | "foreign" | "reshaped"} Outcome */

/** One refresh. It is tried again until it has an answer, and never stops a save: the version does that. */
export class Refresh {
  /** @type {Outcome | undefined} */
  outcome;
  /** Whether the browser can go to `src`. */
  whole = true;

  #editor;
  #draft;
  #afterSave;
  #lockedUntil = now() + PATIENCE;
  #due = 0;
  /** The version that the form had when a new drawing was asked for. @type {string | undefined} */
  #outdated;

  /** @param {Editor} editor @param {Draft} draft @param {boolean} afterSave */
  constructor(editor, draft, afterSave) {
    this.#editor = editor;
    this.#draft = draft;
    this.#afterSave = afterSave;
  }

  get isAwaited() {
    return now() < this.#lockedUntil;
  }

  get #isOver() {
    return this.#editor.refresh !== this;
  }

  async tick() {
    if (this.outcome === "reshaped" && this.#draft.version !== this.#outdated) return this.#finish("merged");
    if (now() < this.#due) return;
    this.#due = Infinity;
    try {
      this.#finish(await this.#run());
    } catch (error) {
      console.warn("dibs: the saved record could not be read:", error);
      this.#due = now() + RETRY;
      this.#finish("unfetched");
    }
  }

  /** @param {Outcome | "drawing"} outcome */
  #finish(outcome) {
    this.outcome = outcome === "drawing" ? "reshaped" : outcome;
    this.#outdated = this.#draft.version;
    this.#lockedUntil = outcome === "drawing" ? now() + PATIENCE : 0;
    if (!this.#isOver) this.#editor.host.refreshed(this.outcome);
  }

  /** @returns {Promise<Outcome | "drawing">} */
  async #run() {
    const { element, source, versionName } = this.#editor;
    /** @type {Record<string, unknown> | PromiseLike<Record<string, unknown>> | undefined} */
    let response;
    announce(element, "dibs-refresh", { respondWith: (/** @type {typeof response} */ record) => void (response = record) });
    if (response) return this.#fromRecord(await response, versionName);
    return source ? this.#fromPage(await fetchPage(...source), source) : "unasked";
  }

  /** @param {Record<string, unknown>} record @param {string | null} versionName */
  async #fromRecord(record, versionName) {
    if (this.#isOver || (versionName && record[versionName] == null)) return "foreign";
    const version = versionName ? String(record[versionName]) : undefined;
    if (this.#isCurrent(version, new Map())) return "current";
    if (this.#isDrawnByApplication(version)) return "drawing";
    const values = plainValues(record, this.#draft);
    if (!values) return "reshaped";
    if (values.some(([key, value]) => this.#draft.record.get(key)?.value !== value)) return (await this.#draft.moveTo(values, version)) ? "merged" : "reshaped";
    this.#draft.renumber(version);
    return "current";
  }

  /** @param {Awaited<ReturnType<typeof fetchPage>>} page @param {string[]} source */
  #fromPage({ form, closed, whole }, [, name, versionName]) {
    if (this.#isOver) return "unasked";
    if (!form) return closed && whole && this.#redraw(name, "closed") ? "drawing" : "foreign";
    this.whole = whole;
    for (const token of controlsOf(form).filter(isToken)) controlNamed(this.#editor.form, token.name)?.setAttribute("value", token.value);
    const version = controlNamed(form, versionName)?.value ?? "";
    const units = unitsOf(form, versionName, this.#draft.rowNames);
    // Only the server's page shows whether a hidden field has been refilled.
    const wasRefilled = this.#editor.page.refilled && (this.#editor.wasRefilled || !this.#hasRecord(units));
    this.#editor.page.refilled &&= wasRefilled;
    if (!wasRefilled && this.#isCurrent(version, units)) return endRedraw(name);

    // The user's own save needs no new drawing, if the record has just what was sent.
    const isOwnSave = this.#afterSave && (isNext(version, this.#draft.version) || !units.get(ROWS)?.controls.length) && this.#hasRecord(units);
    if (isOwnSave) {
      this.#draft.renumber(version);
      return "current";
    }
    return this.#isDrawnByApplication(version) || (whole && this.#redraw(name, version)) ? "drawing" : "reshaped";
  }

  /** @param {string | undefined} version @param {Map<string, Unit>} units */
  #isCurrent(version, units) {
    const draft = this.#draft;
    draft.keep();
    if (isOlder(version, draft.version)) throw new Error(`got version ${version}, and the form has ${draft.version}`);
    if (version === undefined || version !== draft.version) return false;
    draft.confirm(units);
    return true;
  }

  /** Whether the form began from just these values. @param {Map<string, Unit>} units */
  #hasRecord(units) {
    const { record } = this.#draft;
    const hasHookedRows = [...record].some(([key, { hooked }]) => hooked && isRows(key));
    return !hasHookedRows && [...units].every(([key, unit]) => (isRows(key) ? unit.value === record.get(key)?.value : String(unit.parts) === String(record.get(key)?.parts)));
  }

  /** @param {string | undefined} version */
  #isDrawnByApplication(version) {
    return !announce(this.#editor.element, "dibs-redraw", { version });
  }

  /** @param {string} name @param {string} version */
  #redraw(name, version) {
    const may = !this.#editor.submits.isPosting && !this.#editor.wouldLoseInput && mayRedraw(name, version, Boolean(this.#editor.page.answer));
    if (may) this.#editor.host.reload();
    return may;
  }
}
