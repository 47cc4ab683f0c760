// Brings a form up to date each time its page gains the record.

/** @import { Draft } from "./draft.js" */
/** @import { Values } from "./fields.js" */
import { now, RETRY } from "./basics.js";
import { announce, controlsOf } from "./dom.js";
import { controlNamed, fieldsOf, isToken, valuesOf } from "./fields.js";
import { isOlder } from "./merge.js";
import { fetchForm } from "./source.js";

// The form stays locked this long for the first answer, so that values do not change under the user's hands.
const PATIENCE = 3_000;

/** @typedef {"unasked" | "current" | "merged" | "unfetched" | "foreign" | "reshaped"} Outcome */

/** One refresh. It is tried again until it has an answer, and never stops a save: the version does that. */
export class Refresh {
  /** @type {Outcome | undefined} */
  outcome;

  #element;
  #form;
  #draft;
  #done;
  #startedAt = now();
  #due = 0;
  #ended = false;

  /** @param {Element} element @param {HTMLFormElement} form @param {Draft} draft @param {(outcome: Outcome) => void} done */
  constructor(element, form, draft, done) {
    this.#element = element;
    this.#form = form;
    this.#draft = draft;
    this.#done = done;
  }

  get isAwaited() {
    return !this.outcome && now() < this.#startedAt + PATIENCE;
  }

  end() {
    this.#ended = true;
  }

  async tick() {
    if (this.#ended || now() < this.#due) return;
    this.#due = Infinity;
    try {
      this.outcome = await this.#run();
    } catch (error) {
      console.warn("dibs: the saved record could not be read:", error);
      this.outcome = "unfetched";
      this.#due = now() + RETRY;
    }
    if (!this.#ended) this.#done(this.outcome);
  }

  /** @returns {Promise<Outcome>} */
  async #run() {
    const [name, version, src] = ["name", "version", "src"].map((attribute) => this.#element.getAttribute(attribute));
    /** @type {Record<string, unknown> | PromiseLike<Record<string, unknown>> | undefined} */
    let response;
    announce(this.#element, "dibs-refresh", { respondWith: (/** @type {typeof response} */ record) => void (response = record) });
    if (response) return this.#fromRecord(await response, version);
    if (!name || !version || src === null) return "unasked";
    const form = await fetchForm(src, name, version);
    return form ? this.#fromForm(form, version) : "foreign";
  }

  /** @param {Record<string, unknown>} record @param {string | null} version @returns {Outcome} */
  #fromRecord(record, version) {
    if (version && record[version] == null) return "foreign";
    const known = [...this.#draft.fields].filter(([, field]) => Object.hasOwn(record, field.name));
    return this.#merge(new Map(known.map(([key, field]) => [key, field.parse(record[field.name])])), version ? String(record[version]) : undefined, true);
  }

  /** @param {HTMLFormElement} form @param {string} version @returns {Outcome} */
  #fromForm(form, version) {
    for (const token of controlsOf(form).filter(isToken)) controlNamed(this.#form, token.name)?.setAttribute("value", token.value);
    const [ours, theirs] = [this.#draft.fields, fieldsOf(form, version)];
    // Saving a form that lacks a row, or has one that was deleted, would undo that change.
    const sameRows = [...ours, ...theirs].every(([key, field]) => !field.name || (ours.has(key) && theirs.has(key)));
    return this.#merge(valuesOf(theirs), controlNamed(form, version)?.value, sameRows);
  }

  /** @param {Values} record @param {string | undefined} version @param {boolean} sameRows @returns {Outcome} */
  #merge(record, version, sameRows) {
    const draft = this.#draft;
    if (this.#ended) return "unasked";
    if (isOlder(version, draft.version)) throw new Error(`got version ${version}, and the form has ${draft.version}`);
    const fits = sameRows && [...draft.fields].every(([key, field]) => field.fits(record.get(key) ?? ""));
    if (!fits && version !== draft.version) return "reshaped";
    return draft.merge(record, version) ? "merged" : "current";
  }
}
