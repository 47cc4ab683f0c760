// What the user has changed in a form, with the values and the version that it started from.

/** @import { Field, Values } from "./fields.js" */
/** @import { Change, Progress, Stored } from "./draft-store.js" */
import { controlNamed, fieldsOf, valuesOf } from "./fields.js";
import { decide, isNext, isOlder } from "./merge.js";
import { load, store, unsavedIn } from "./draft-store.js";

export class Draft {
  /** The saved value of each field that both sides have changed. @type {Values} */
  clashes = new Map();
  /** What was typed and is not in the form. @type {Map<string, Change>} */
  aside = new Map();
  /** Whether the stored draft has been put back, and the user has not worked on it since. */
  restored = false;
  /** Whether storage has the draft. */
  kept = true;

  #form;
  #options;
  /** A field is missing here if its first value is unknown. @type {Values} */
  #base = new Map();
  /** @type {Values} */
  #sent = new Map();
  /** @type {Progress | undefined} */
  #progress;
  /** The changes as they were last read, and so also of fields that have left the form. @type {Map<string, Change>} */
  #changes = new Map();
  /** @type {Set<string>} */
  #typed = new Set();
  /** @type {string | undefined} */
  #version;
  /** The version to move on to when no clash is left. @type {string | undefined} */
  #nextVersion;
  #writing = false;
  #inAnswer = false;
  /** Whether the form has what an earlier user typed, and nothing of this one's. */
  #dormant = false;

  /**
   * @param {HTMLFormElement} form
   * @param {object} options
   * @param {string} options.key Where it is stored.
   * @param {string | null} options.version The name of the version's field.
   * @param {Stored["source"]} options.source Where the server draws the form, if it does.
   * @param {(write: () => void) => void} options.unlocked Runs a write while the form is not locked.
   * @param {(version: string) => void} options.moved Is told when the version has moved on.
   */
  constructor(form, options) {
    this.#form = form;
    this.#options = options;
  }

  get fields() {
    return fieldsOf(this.#form, this.#options.version);
  }

  get version() {
    return this.#version;
  }

  get isChanged() {
    return [...this.#changes.values()].some(({ value, base }) => value !== base);
  }

  get #versionControl() {
    return controlNamed(this.#form, this.#options.version);
  }

  /**
   * Reads the form as it has arrived, and puts the stored draft into it.
   * @param {object} page
   * @param {boolean} page.answer It may be the answer to a save, and show what was posted.
   * @param {boolean} page.revisit The browser may have filled it with values of an earlier visit.
   */
  open({ answer, revisit }) {
    const { fields } = this;
    const { key, source } = this.#options;
    const stored = load(key);
    const page = valuesOf(fields, source ? "initial" : "value");
    const version = (this.#version = this.#versionControl?.value);
    const own = source && revisit ? new Map(page) : valuesOf(fields);
    const changes = stored?.changes ?? [];
    // A copy of the form, as in a history cache, has the draft in it already.
    for (const { key, base, value } of changes) if (page.get(key) === value && base !== undefined && fields.get(key)?.initial === base) page.set(key, base);

    // An answer to a save that left no record here has values of unknown origin, and newer than any draft.
    const unexplained = answer && version !== undefined && !stored?.progress && (!stored || version === stored.version);
    // But a reload posts the same values again, and what was typed into the first answer is newer than they are.
    const reposted = revisit && stored?.inAnswer;
    this.#inAnswer = answer;
    this.#base = new Map(unexplained ? [] : page);
    this.#progress = stored?.progress;
    for (const change of stored?.aside ?? []) this.aside.set(change.key, change);
    for (const change of changes) {
      const overtaken = unexplained && !reposted && ![change.base, change.value].includes(page.get(change.key));
      this.#takeIn(change, overtaken ? undefined : fields.get(change.key), own);
    }

    const sent = changes.filter((change) => change.sent !== undefined);
    const asPosted = sent.length > 0 && sent.every((change) => page.get(change.key) === change.sent);
    const refused = asPosted && (version === undefined ? answer || (!revisit && this.#progress === "sent") : version === stored?.version);
    if (refused) this.#forgetSave();
    if (!stored || refused || (version !== undefined && (version === stored.version || isOlder(version, stored.version)))) {
      this.#write(own);
    } else {
      this.#setVersion(stored.version);
      this.#merge(page, version, own);
    }
    this.keep();
    this.restored = !refused && changes.length > 0 && this.isChanged;
  }

  /** Puts a stored change among the form's values, or else aside. @param {Change} change @param {Field | undefined} field @param {Values} own */
  #takeIn(change, field, own) {
    const { key, base, value, sent } = change;
    if (!field?.fits(value)) {
      if (value !== base) this.aside.set(key, change);
      return;
    }
    own.set(key, value);
    this.#typed.add(key);
    if (sent !== undefined) this.#sent.set(key, sent);
    if (base === undefined) this.#base.delete(key);
    else this.#base.set(key, base);
  }

  /** What is in the form becomes another user's draft, once that user works on it. @param {string} key */
  passTo(key) {
    this.aside = new Map(unsavedIn(load(key)).map((change) => [change.key, change]));
    this.#options.key = key;
    this.#dormant = true;
  }

  /** Follows the user's work in a control. @param {Event} event "focusin", "input" or "change" */
  notice(event) {
    if (this.#writing) return;
    const [key, field] = [...this.fields].find(([, field]) => field.controls.some((control) => control === event.target)) ?? [];
    if (!key || !field) return;
    if (event.type === "input") {
      this.#dormant = false;
      this.restored = false; // or one click on "Discard changes" would take the new work too
    }
    if (event.type !== "focusin") this.#typed.add(key);
    // Without a version, nothing else tells the page's own script from the user.
    else if (this.#version === undefined && !this.#typed.has(key)) this.#base.set(key, field.value);
    this.keep();
  }

  /** Reads the form, and stores what has changed. */
  keep() {
    if (this.#writing) return;
    const { fields } = this;
    if (this.#versionControl && this.#versionControl.value !== this.#version) this.#followApplication(fields);
    for (const [key, field] of fields) {
      const [value, base, sent] = [field.value, this.#base.get(key), this.#sent.get(key)];
      const counts = this.#version !== undefined || this.#typed.has(key);
      if (counts && (value !== base || sent !== undefined)) this.#changes.set(key, { key, label: field.label, value, base, sent });
      else this.#changes.delete(key);
      if (this.aside.get(key)?.value === value) this.aside.delete(key);
    }
    this.#store();
  }

  #store() {
    if (this.#dormant) return;
    const { key, source } = this.#options;
    const [changes, aside, progress] = [[...this.#changes.values()], [...this.aside.values()], this.#progress];
    const draft = { changes, aside, progress, version: this.#version, inAnswer: this.#inAnswer, source };
    this.kept = store(key, changes.length || aside.length || progress ? draft : null);
  }

  /** The application has set the version itself, after it loaded or saved the record. @param {Map<string, Field>} fields */
  #followApplication(fields) {
    for (const [key, field] of fields) {
      if (this.#typed.has(key) && field.value !== this.#base.get(key)) this.#base.delete(key); // it may be in that version, or not
      else this.#base.set(key, field.value);
    }
    this.#version = this.#versionControl?.value;
  }

  // Saving.

  /** Notes that the form is on its way to the server. */
  sending() {
    this.#dormant = false;
    this.keep();
    this.#sent = new Map([...this.#changes].map(([key, { value }]) => [key, value]));
    this.restored = false;
    this.#progress = "sent";
    this.keep();
  }

  /** Notes how far that save has come. @param {Progress} progress */
  advance(progress) {
    if (this.#progress === "sent") this.#progress = progress;
    this.#store();
  }

  /** Takes what was sent, or else what the form has, as saved. */
  saved() {
    for (const [key, field] of this.fields) this.#base.set(key, this.#progress ? (this.#sent.get(key) ?? this.#base.get(key) ?? field.value) : field.value);
    this.#changes.clear();
    this.#forgetSave();
    this.restored = false;
    this.keep();
  }

  #forgetSave() {
    this.#sent.clear();
    this.#progress = undefined;
  }

  // Merging.

  /** Takes in the record as it is saved, and says whether that changed a field. @param {Values} record @param {string | undefined} version */
  merge(record, version) {
    this.keep();
    const { fields } = this;
    const before = valuesOf(fields);
    if (version === undefined || version !== this.#version) {
      this.#merge(record, version, new Map(before));
    } else {
      // Nobody has saved, so what differs is the user's. A hidden field may differ on each load.
      for (const [key, saved] of record) if (fields.get(key)?.type !== "hidden" || !this.#base.has(key)) this.#base.set(key, saved);
      this.clashes.clear();
      this.#forgetSave();
    }
    if (this.#options.source) for (const [key, field] of fields) if (field.type !== "hidden") field.initial = record.get(key) ?? field.initial;
    this.keep();
    this.restored &&= this.isChanged;
    return [...fields].some(([key, field]) => field.type !== "hidden" && field.value !== before.get(key));
  }

  /** @param {Values} record @param {string | undefined} version @param {Values} values What the form has, or is to have. */
  #merge(record, version, values) {
    const save = { redirected: this.#progress === "redirected", mayBeUndone: version !== undefined && !isNext(version, this.#version) };
    this.clashes.clear();
    for (const [key, field] of this.fields) {
      const [own, saved] = [values.get(key), record.get(key)];
      if (own === undefined || saved === undefined) continue;
      const base = this.#base.get(key);
      const outcome = decide({ base, own, saved, sent: this.#sent.get(key) }, save);
      if (outcome === "clash") this.clashes.set(key, saved);
      else this.#base.set(key, saved);
      // Only the save made this a clash. That is forgotten below, and the next merge has to ask too.
      if (outcome === "clash" && (base === saved || base === own)) this.#base.delete(key);
      if (outcome === "aside") this.aside.set(key, { key, label: field.label, value: own });
      if (outcome === "aside" || outcome === "saved") values.set(key, saved);
    }
    this.#forgetSave();
    this.#write(values);
    this.#nextVersion = version;
    this.#moveOn();
  }

  #moveOn() {
    const version = this.#nextVersion;
    if (this.clashes.size || version === undefined) return;
    this.#nextVersion = undefined;
    this.#setVersion(version);
    this.#options.moved(version);
  }

  /** @param {string | undefined} version */
  #setVersion(version) {
    if (this.#versionControl && version !== undefined) this.#versionControl.value = this.#version = version;
  }

  /** @param {Values} values */
  #write(values) {
    this.#writing = true;
    this.#options.unlocked(() => this.fields.forEach((field, key) => field.write(values.get(key) ?? field.value)));
    this.#writing = false;
  }

  // What the user chooses.

  /** Ends a clash, or decides about what was set aside. @param {string} key @param {boolean} own Whether the user's value is to be in the form. */
  choose(key, own) {
    const [saved, aside] = [this.clashes.get(key), this.aside.get(key)];
    if (saved !== undefined) {
      if (!own) this.#write(new Map([[key, saved]]));
      this.#base.set(key, saved);
      this.clashes.delete(key);
      this.#moveOn();
    } else if (aside) {
      const displaced = this.#changes.get(key);
      this.aside.delete(key);
      if (own) {
        if (displaced) this.aside.set(key, displaced);
        this.#typed.add(key);
        this.#write(new Map([[key, aside.value]]));
      }
    }
    this.keep();
    this.restored &&= this.isChanged;
  }

  /** Puts the saved values back. */
  discard() {
    for (const key of this.clashes.keys()) this.choose(key, false);
    this.#write(new Map([...this.#base].filter(([key]) => this.#changes.has(key))));
    this.#changes.clear();
    this.#forgetSave();
    this.restored = false;
    this.keep();
  }
}
