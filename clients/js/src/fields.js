// The controls of a form as fields, each with one text for its value.

import { controlsOf, make } from "./dom.js";
import { CLAIM_FIELDS } from "./guard.js";
import { labelOf, readable, wordsIn } from "./wording.js";

const TICKED = "on";
const NO_FIELD = "[data-dibs-ignore], [data-dibs-ignore] *, trix-toolbar *, [role=combobox]:not([name])";

/** Controls that have been passwords, which a "show" button turns into text. @type {WeakSet<Element>} */
const secrets = new WeakSet();

/** Whether a control belongs to the session, as a CSRF token does, and not to the record. @param {HTMLInputElement} control */
export const isToken = (control) => control.type === "hidden" && /csrf|xsrf|token|nonce/i.test(control.name);

/** @param {HTMLInputElement} control */
export function isField(control) {
  if (control.type === "password" || /password|one-time-code|cc-/.test(control.getAttribute("autocomplete") ?? "")) secrets.add(control);
  if (secrets.has(control) || isToken(control) || CLAIM_FIELDS.includes(control.name) || !(control.name || control.id)) return false;
  return control.matches("input, select, textarea") && !control.matches(NO_FIELD) && !/^(button|file|image|reset|submit)$/.test(control.type);
}

/** A widget hides the control that it stands in for, or shrinks it to a dot. @param {Element} element */
const isSeen = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && element.getBoundingClientRect().width > 2;

/** @param {HTMLInputElement | HTMLSelectElement} control */
function valueOf(control) {
  if (control instanceof HTMLSelectElement) return [...control.selectedOptions].map((option) => option.value).sort().join("\n");
  return control.value.replace(/\r\n?/g, "\n");
}

/** One control, or a group of radio buttons. */
export class Field {
  /** @param {HTMLInputElement} control */
  constructor(control) {
    this.controls = [control];
    this.name = control.name || `#${control.id}`;
    this.type = control.type;
    this.isTickable = this.type === "checkbox" || this.type === "radio";
    this.options = control instanceof HTMLSelectElement ? [...control.options] : null;
  }

  /** @param {HTMLInputElement} control */
  #whenTicked = (control) => (this.type === "radio" ? control.value : TICKED);

  get label() {
    const [control] = this.controls;
    return (this.type === "radio" ? control.closest("fieldset")?.querySelector("legend")?.textContent : labelOf(control)) || this.name;
  }

  get value() {
    if (!this.isTickable) return valueOf(this.controls[0]);
    return this.controls.filter((control) => control.checked).map(this.#whenTicked)[0] ?? "";
  }

  /** The value that the HTML gives it, whatever has been typed or restored since. */
  get initial() {
    if (this.isTickable) return this.controls.filter((control) => control.defaultChecked).map(this.#whenTicked).at(-1) ?? "";
    const copy = /** @type {HTMLInputElement} */ (this.controls[0].cloneNode(true));
    copy.removeAttribute("form");
    HTMLFormElement.prototype.reset.call(make("form", {}, copy));
    return valueOf(copy);
  }

  get isVisible() {
    return this.controls.some((control) => isSeen(control) || (this.isTickable && [...(control.labels ?? [])].some(isSeen)));
  }

  /** The values by which a save of it is recognised. */
  get parts() {
    return [this.value];
  }

  /** The value as the user knows it. */
  get shown() {
    return this.describe(this.value);
  }

  /** What tells it from another field that could get its name: the rest of its table row or list item. */
  get place() {
    const [control] = this.controls;
    const row = control.closest("tr, li");
    const others = row ? wordsIn(row, (other) => (this.controls.some((own) => own === other) ? "" : Reflect.get(other, "value"))) : "";
    return this.type === "checkbox" ? labelOf(control) + others : others;
  }

  /** @param {string} value */
  describe(value) {
    if (this.type === "checkbox") return value ? "☑" : "☐";
    if (!this.options && !this.isTickable) return this.isVisible ? value : readable(value);
    const name = (/** @type {string} */ part) =>
      this.options?.find((option) => option.value === part)?.label || this.controls.filter((control) => control.value === part).map(labelOf)[0] || part;
    return value.split("\n").map(name).join("\n");
  }

  /** Whether the field can take the value, in the user's sight. @param {string} value */
  accepts(value) {
    const choices = this.type === "radio" ? this.controls : this.options;
    const offered = !choices || value === "" || value.split("\n").every((part) => choices.some((choice) => choice.value === part));
    return offered && this.isVisible && !(this.isTickable && this.controls.every((control) => control.matches(":disabled")));
  }

  /** Changes the value with the events of a user's change, so that a framework's state follows. @param {string} value */
  async write(value) {
    if (value === this.value) return;
    const [first] = this.controls;
    if (this.isTickable) (this.type === "radio" ? this.controls.find((control) => control.value === value) : first)?.click();
    if (value !== this.value) {
      this.set(value);
      for (const type of ["input", "change"]) first.dispatchEvent(new Event(type, { bubbles: true }));
    }
    await null; // Vue draws now, and boxes that share an array need that between two ticks
  }

  /** Changes the value without events. @param {string} value */
  set(value) {
    const [first] = this.controls;
    if (this.options) for (const option of this.options) option.selected = value.split("\n").includes(option.value);
    else if (this.isTickable) for (const control of this.controls) control.checked = this.#whenTicked(control) === value;
    else Reflect.set(Object.getPrototypeOf(first), "value", value, first); // React ignores what goes through its own setter
  }
}

/**
 * Gives a form's fields by key. Those with the same name are numbered. Passwords and files are not among them.
 * @param {HTMLFormElement} form @param {string | null} except The version's name.
 */
export function fieldsOf(form, except) {
  /** @type {Map<string, Field>} */
  const fields = new Map();
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const control of controlsOf(form)) {
    if (!isField(control) || control.name === except) continue;
    const field = new Field(control);
    const kind = control.type === "checkbox" ? `=${control.value}` : control.type === "radio" ? "radio" : "";
    const stem = `${field.name}\n${kind}\n`;
    const count = counts.get(stem) ?? 0;
    counts.set(stem, count + 1);
    if (kind === "radio" && count > 0) fields.get(`${stem}0`)?.controls.push(control);
    else fields.set(stem + count, field);
  }
  return fields;
}

/** @param {HTMLFormElement} form @param {string | null} name */
export const controlNamed = (form, name) => controlsOf(form).find((control) => control.name === name);
