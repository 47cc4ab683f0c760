// What the user has changed in a form, with the values and the version that it began from.

/** @import { Hook } from "../dibs.js" */
/** @import { Change, Reading, Stored } from "./draft-store.js" */
/** @import { Arrival } from "./merge.js" */
/** @import { Unit } from "./units.js" */
import { load, store } from "./draft-store.js";
import { controlNamed, Field } from "./fields.js";
import { decide } from "./merge.js";
import { Hooked, isRows, Rows, unitsOf } from "./units.js";
import { tidy } from "./wording.js";

/**
 * @typedef {object} Host
 * @property {string | null} version The name of the version's field.
 * @property {Stored["source"]} source Where the server draws the form, if it does.
 * @property {Map<Element, Hook>} hooks
 * @property {{opened: boolean, touched: boolean, editors: Set<Element>}} use Whether the form has been unlocked, and what the user did then.
 * @property {(version: string) => void} moved Is told when the version has moved on.
 * @property {() => void} changed
 */

/** @param {Unit} unit @returns {Reading} */
const read = (unit) => ({
  value: unit.value, shown: unit.shown, parts: unit.parts, place: unit.place,
  hooked: unit instanceof Hooked, outline: unit instanceof Rows ? unit.outline : undefined,
});

export class Draft {
  /** The changes that are in the form. @type {Map<string, Change>} */
  changes = new Map();
  /** The changes that are not. @type {Change[]} */
  aside = [];
  /** Each unit as the record has it. @type {Map<string, Reading>} */
  record = new Map();
  /** The version of `record`. @type {string | undefined} */
  version;
  /** @type {Set<string>} */
  rowNames = new Set();
  /** Whether the stored draft has been put back, and the user has not worked on it since. */
  restored = false;
  /** Whether storage has the draft. */
  kept = true;
  /** Whether the element is changing the form. */
  writing = false;

  #form;
  #key;
  #host;
  /** @type {Arrival} */
  #page = {};
  /** The units that `record` was read from. @type {Map<string, Unit>} */
  #drawn = new Map();
  /** @type {Stored["progress"]} */
  #progress;
  /** The version that the form was last seen to have, or given. @type {string | undefined} */
  #formVersion;
  /** The version that the application has until it is told of the next. @type {string | undefined} */
  #movedFrom;
  /** Whether the form has what an earlier user typed, and nothing of this one's. */
  #dormant = false;
  /** The keys whose value did not stay at the first try. @type {Set<string>} */
  #retried = new Set();

  /** @param {HTMLFormElement} form @param {string} key Where it is stored. @param {Host} host */
  constructor(form, key, host) {
    this.#form = form;
    this.#key = key;
    this.#host = host;
  }

  get units() {
    return unitsOf(this.#form, this.#host.version, this.rowNames, this.#host.hooks);
  }

  get clashes() {
    return [...this.changes.values()].filter((change) => change.clash);
  }

  get isChanged() {
    return [...this.changes.values()].some(({ value, base }) => value !== base.value);
  }

  get #versionControl() {
    return controlNamed(this.#form, this.#host.version);
  }

  /** Reads the form as it has arrived, and puts the stored draft into it. @param {Arrival} page */
  open(page) {
    const stored = load(this.#key);
    this.#page = page;
    this.#progress = stored?.progress;
    this.rowNames = new Set(stored?.rowNames);
    this.#begin(stored?.changes ?? []);
    for (const [key, reading] of this.record) {
      const unit = this.#drawn.get(key);
      // An answer to a save that left no trace here has values of unknown origin.
      if (page.answer && !stored?.progress && this.version !== undefined) reading.value = undefined;
      // The user may have begun to type before the module was there.
      else if (this.#host.source && unit instanceof Field && unit.controls[0].matches(":focus")) reading.value = unit.initial;
    }
    this.keep();
  }

  /** Takes the form for the record, with these changes yet to be placed. @param {Change[]} changes */
  #begin(changes) {
    this.version = this.#formVersion = this.#versionControl?.value;
    this.#drawn = this.units;
    this.record = new Map([...this.#drawn].map(([key, unit]) => [key, read(unit)]));
    this.changes.clear();
    this.aside = changes;
  }

  /** What is in the form becomes another user's draft, once that user works on it. @param {string} key */
  passTo(key) {
    this.aside = (load(key)?.changes ?? []).map((change) => ({ ...change, parked: true }));
    this.#key = key;
    this.#dormant = true;
  }

  /** Follows the user's work in a control. @param {EventTarget | null} control */
  typed(control) {
    if (this.writing) return;
    this.#dormant = false;
    this.restored = false; // or one click on "Discard changes" would take the new work too
    const [key] = [...this.units].find(([, unit]) => unit.controls.some((own) => own === control)) ?? [];
    for (const change of this.aside) if (change.key === key) change.parked = true;
    this.keep();
  }

  /** Places what it can, reads the form, and stores what has changed. */
  keep() {
    if (this.writing) return;
    const version = this.#versionControl?.value;
    if (![undefined, this.version, this.#formVersion, this.#movedFrom].includes(version)) this.#redrawn();
    const { units } = this;
    for (const [key, unit] of units) if (this.record.get(key)?.hooked !== unit instanceof Hooked) this.#rebase(key, unit);
    const writes = this.#place(units);
    if (writes.length) return void this.#write(writes);

    for (const [key, unit] of units) this.#compare(key, unit);
    for (const [key, unit] of this.#drawn) if (!units.has(key)) this.#noteRemoval(key, unit);
    this.aside = this.aside.filter(({ key, value, sent }) => (units.get(key)?.value ?? null) !== value || (!this.changes.has(key) && (isRows(key) || sent)));
    const order = [...units.keys()];
    this.changes = new Map([...this.changes].sort(([a], [b]) => order.indexOf(a) - order.indexOf(b)));
    this.restored &&= this.isChanged;
    this.#showVersion();
    if (this.#dormant) return;
    const changes = [...this.changes.values(), ...this.aside];
    this.kept = store(this.#key, { changes, rowNames: [...this.rowNames], progress: this.#progress, source: this.#host.source });
  }

  /** The application has set the version itself: it has drawn the record again, or saved it. */
  #redrawn() {
    const changes = [...this.changes.values()];
    this.#page = {};
    this.#movedFrom = undefined;
    this.#begin([...changes, ...this.aside]);
    // What is still in the form, and was never sent, may be in that version or not.
    for (const { key, value, sent } of changes) {
      const reading = this.record.get(key);
      if (reading?.value === value && sent?.value !== value) reading.value = undefined;
    }
  }

  /** Takes a unit as it is for what is saved. @param {string} key @param {Unit} unit */
  #rebase(key, unit) {
    this.record.set(key, { ...read(unit), ...(this.changes.delete(key) && { value: undefined }) });
    this.#drawn.set(key, unit);
    // A hook takes its fields out of the other units.
    if (unit instanceof Hooked) for (const [other, rows] of this.units) if (rows instanceof Rows && !this.changes.has(other)) this.#rebase(other, rows);
  }

  /** Takes in the changes that are sure of their place, and gives what is to be written. A field may turn up late. @param {Map<string, Unit>} units */
  #place(units) {
    /** @type {[string, string][]} */
    const writes = [];
    const page = { ...this.#page, version: this.version, redirected: this.#progress === "redirected" };
    this.aside = this.aside.filter((change) => {
      const { key, value } = change;
      const [unit, saved, present] = [units.get(key), this.record.get(key), this.changes.get(key)];
      if (!unit || !saved || value === null) return !(change.sent && page.redirected && value === null && !unit);
      if (change.parked || (present && isRows(key))) return true;
      const copy = page.copy || (page.refilled && unit instanceof Field && !unit.isVisible);
      const verdict = decide(change, saved, { ...page, copy }, isRows(key));
      const sameVersion = change.version === this.version;
      if (verdict === "park") change.parked = true;
      if (verdict === "drop" || verdict === "aside" || verdict === "park") return verdict !== "drop";
      // An option's value may have come to mean another thing.
      if (verdict !== "there" && (!unit.accepts(value) || (!sameVersion && unit instanceof Field && unit.describe(value) !== change.shown))) return true;

      const holdsEdits = verdict === "there" || (sameVersion && (this.version !== undefined || page.answer || page.copy));
      if (holdsEdits) this.record.set(key, change.base);
      const origin = verdict === "clash" || holdsEdits ? {} : { base: saved, version: this.version };
      // Until a refusal is seen, the save may still turn out to have succeeded.
      const sent = verdict === "clash" || (holdsEdits && (verdict === "put" || page.copy)) ? change.sent : undefined;
      this.changes.set(key, { ...change, ...origin, sent, clash: verdict === "clash" });
      if (verdict !== "there") writes.push([key, value]);
      this.restored ||= !change.scripted && (verdict !== "there" || !change.sent);
      return false;
    });
    return writes;
  }

  /** @param {string} key @param {Unit} unit */
  #compare(key, unit) {
    const { value } = unit;
    const { use } = this.#host;
    const [last, base] = [this.changes.get(key), /** @type {Reading} */ (this.record.get(key))];
    if (value === last?.value) return;
    if (value === base.value && !last?.sent && !last?.clash) return void this.changes.delete(key);
    const { shown, label } = unit;
    if (!last && base.value !== undefined) {
      // Scripts fill the form as it loads, and an editor writes the same text in its own HTML.
      const loading = !use.opened && !unit.controls[0]?.matches(":focus");
      const rewritten = unit instanceof Field && !use.editors.size && !unit.isVisible && tidy(shown) === tidy(base.shown);
      if (loading || rewritten || (!use.touched && this.version === undefined)) return this.#rebase(key, unit);
    }
    const moved = unit instanceof Rows && (last?.moved || this.#haveMoved(unit, this.#drawn.get(key), base));
    const scripted = !use.touched && base.value !== undefined && (last?.scripted ?? true) && !unit.controls[0]?.matches(":focus");
    this.changes.set(key, { key, base, version: this.version, hooked: base.hooked, ...last, label, value, shown, moved, scripted });
  }

  /** @param {Rows} rows @param {Unit | undefined} drawn @param {Reading} base */
  #haveMoved({ controls, outline }, drawn, base) {
    return controls.length !== drawn?.controls.length || controls.some((control, i) => control !== drawn.controls[i]) || outline !== base.outline;
  }

  /** A field that has left the form may be a row with a name of its own. @param {string} key @param {Unit} unit */
  #noteRemoval(key, unit) {
    const base = this.record.get(key);
    const taken = [...this.#host.hooks.keys()].some((element) => element.contains(unit.controls[0]));
    if (!(unit instanceof Field) || !base || taken || this.rowNames.has(unit.name)) this.changes.delete(key);
    else if (!this.changes.has(key) && this.#host.use.touched && unit.type !== "hidden") {
      this.changes.set(key, { key, base, version: this.version, hooked: false, label: unit.label, value: null, shown: "" });
    }
  }

  /** While a clash is open the form has the old version, so that the server refuses a save that gets past the element. */
  #showVersion() {
    const [control, [clash]] = [this.#versionControl, this.clashes];
    const version = clash?.version ?? this.version;
    if (!control || version === undefined) return;
    if (control.value !== version) control.value = version;
    this.#formVersion = version;
    if (clash || this.#movedFrom === undefined) return;
    this.#movedFrom = undefined;
    this.#host.moved(version);
  }

  /** One value may bring another's field about, so each is looked for in its turn. @param {[string, string | undefined][]} values @param {() => void} [then] */
  async #write(values, then) {
    this.writing = true;
    for (const [key, value] of values) {
      const unit = this.units.get(key);
      if (value !== undefined && unit?.accepts(value)) await unit.write(value).catch(reportError);
    }
    const { units } = this;
    for (const [key, value] of values) {
      const [change, present] = [this.changes.get(key), units.get(key)?.value];
      // A hook may give back other HTML than it was given.
      if (!change || change.value !== value || present === value || (change.hooked && present !== this.record.get(key)?.value)) continue;
      this.changes.delete(key);
      this.aside.push({ ...change, parked: this.#retried.has(key) });
      this.#retried.add(key);
    }
    then?.();
    this.writing = false;
    this.keep();
    this.#host.changed();
  }

  // Saving.

  /** Notes that the form is on its way to the server. */
  sending() {
    this.#dormant = this.restored = false;
    this.keep();
    const { units } = this;
    for (const [key, change] of this.changes) change.sent = { value: change.value, parts: units.get(key)?.parts ?? [] };
    this.#progress = "sent";
    this.keep();
  }

  /** Notes how far that save has come. @param {Stored["progress"]} progress */
  advance(progress) {
    if (this.#progress === "sent") this.#progress = progress;
    this.keep();
  }

  /** Takes what was sent, or else what the form has, as saved. */
  saved() {
    if (!this.#progress) this.sending();
    const { units } = this;
    for (const [key, { base, sent, shown }] of this.changes) {
      const unit = units.get(key);
      if (!sent) continue;
      this.changes.delete(key);
      this.record.set(key, { ...(unit ? read(unit) : base), shown, parts: sent.parts, value: sent.value ?? undefined });
      if (unit) this.#drawn.set(key, unit);
      else this.#drawn.delete(key);
    }
    this.#progress = undefined;
    this.keep();
  }

  /** Removes what was sent from storage, for a form that has gone since. */
  drop() {
    const stored = load(this.#key);
    if (stored) store(this.#key, { ...stored, progress: undefined, changes: stored.changes.filter(({ sent, value }) => sent?.value !== value) });
  }

  // The record as it is saved.

  /** The record is still in the form's version, so no save has succeeded, and it tells the values that were unknown. @param {Map<string, Unit>} units */
  confirm(units) {
    for (const [key, change] of this.changes) {
      const unit = units.get(key);
      if (change.clash) continue;
      change.sent = undefined;
      if (change.base.value !== undefined || change.hooked || !unit) continue;
      this.record.set(key, read(unit));
      this.changes.delete(key);
    }
    this.#progress = undefined;
    this.keep();
  }

  /** Moves on to a version that has just the values of `record`. @param {string | undefined} version */
  renumber(version) {
    for (const change of [...this.changes.values(), ...this.aside]) if (change.version === this.version) change.version = version;
    this.#movedFrom ??= this.version;
    this.version = version;
    this.keep();
  }

  /**
   * Moves on to another version, which differs from `record` in these plain fields alone. If one of them does not
   * take its value, the form keeps its version.
   * @param {[string, string][]} values @param {string | undefined} version
   */
  async moveTo(values, version) {
    const changes = [...this.changes.values()];
    const wanted = new Map([...changes.map(({ key }) => /** @type {[string, string | undefined]} */ ([key, this.record.get(key)?.value])), ...values]);
    let moved = false;
    this.changes.clear();
    await this.#write([...wanted], () => {
      const { units } = this;
      moved = [...wanted].every(([key, value]) => (units.get(key)?.value ?? value) === value);
      this.aside = [...changes, ...this.aside];
      if (!moved) return;
      if (this.#versionControl && version !== undefined) this.#versionControl.value = version;
      this.#page = {};
      this.#movedFrom ??= this.version;
      this.#begin(this.aside);
    });
    return moved;
  }

  // What the user chooses.

  /** Ends a clash, or decides about what was set aside. @param {Change} change @param {boolean} own Whether the user's value is to be in the form. */
  choose(change, own) {
    const { key, value } = change;
    const [present, saved] = [this.changes.get(key), this.record.get(key)];
    if (this.aside.includes(change)) {
      this.aside = this.aside.filter((other) => other !== change);
      if (!own || !saved || value === null) return this.keep();
      if (present) this.aside.push({ ...present, parked: true });
      this.changes.set(key, { ...change, base: saved, version: this.version, sent: undefined, parked: false, clash: false, scripted: false });
      return this.#write([[key, value]]);
    }
    if (!present || !saved) return;
    this.changes.set(key, { ...present, base: saved, version: this.version, sent: undefined, clash: false });
    return this.#write(own ? [] : [[key, saved.value]]);
  }

  /** Puts the saved values back, as far as the form takes them. */
  discard() {
    const keys = [...this.changes.keys()];
    this.changes.clear();
    this.restored = false;
    return this.#write(keys.map((key) => [key, this.record.get(key)?.value]));
  }
}
