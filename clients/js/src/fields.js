// A form as a set of fields, each with one text for its value.

import { controlsOf, make } from "./dom.js";
import { CLAIM_FIELDS } from "./guard.js";

/** @typedef {Map<string, string>} Values By the fields' keys. */

const TICKED = "on";

/** Controls that have been passwords, which a "show" button turns into text. @type {WeakSet<Element>} */
const secrets = new WeakSet();

/** Whether a control belongs to the session, as a CSRF token does, and not to the record. @param {HTMLInputElement} control */
export const isToken = (control) => control.type === "hidden" && /csrf|xsrf|token|nonce/i.test(control.name);

/** @param {HTMLInputElement} control */
function isField(control) {
  if (control.type === "password" || /password|one-time-code|cc-/.test(control.getAttribute("autocomplete") ?? "")) secrets.add(control);
  if (secrets.has(control) || isToken(control) || CLAIM_FIELDS.includes(control.name)) return false;
  return control.matches("input, select, textarea") && !control.matches("[data-dibs-ignore]") && !/^(button|file|image|reset|submit)$/.test(control.type);
}

/** @param {HTMLInputElement} control */
function labelOf(control) {
  const label = /** @type {Element | undefined} */ (control.labels?.[0]?.cloneNode(true));
  for (const inner of label?.querySelectorAll("select, textarea") ?? []) inner.remove();
  return label?.textContent?.trim() || control.getAttribute("aria-label");
}

/** @param {HTMLInputElement | HTMLSelectElement} control */
function valueOf(control) {
  if (control instanceof HTMLSelectElement) return [...control.selectedOptions].map((option) => option.value).join("\n");
  return control.value.replace(/\r\n?/g, "\n");
}

/** One control, or a group of radio buttons. */
export class Field {
  /** @param {HTMLInputElement} control */
  constructor(control) {
    this.controls = [control];
    this.name = control.name;
    this.type = control.type;
  }

  get #options() {
    const [control] = this.controls;
    return control instanceof HTMLSelectElement ? [...control.options] : null;
  }

  get #isTickable() {
    return this.type === "checkbox" || this.type === "radio";
  }

  /** @param {HTMLInputElement} control */
  #whenTicked = (control) => (this.type === "radio" ? control.value : TICKED);

  get label() {
    const [control] = this.controls;
    const text = this.type === "radio" ? control.closest("fieldset")?.querySelector("legend")?.textContent : labelOf(control);
    return text || this.name || control.id;
  }

  get value() {
    if (!this.#isTickable) return valueOf(this.controls[0]);
    return this.controls.filter((control) => control.checked).map(this.#whenTicked)[0] ?? "";
  }

  /** The value that the HTML gives it, whatever has been typed or restored since. */
  get initial() {
    if (this.#isTickable) return this.controls.filter((control) => control.defaultChecked).map(this.#whenTicked).at(-1) ?? "";
    const copy = /** @type {HTMLInputElement} */ (this.controls[0].cloneNode(true));
    copy.removeAttribute("form");
    HTMLFormElement.prototype.reset.call(make("form", {}, copy));
    return valueOf(copy);
  }

  /** A reset and a history cache go back to the HTML, so it has to keep up with the version. */
  set initial(value) {
    const { value: shown, controls } = this;
    if (this.#options) for (const option of this.#options) option.defaultSelected = value.split("\n").includes(option.value);
    else if (this.#isTickable) for (const control of controls) control.defaultChecked = this.#whenTicked(control) === value;
    else controls[0].defaultValue = value;
    this.#set(shown);
  }

  /** Whether the field has the options that the value needs. @param {string} value */
  fits(value) {
    const choices = this.type === "radio" ? this.controls : this.#options;
    return !choices || value === "" || value.split("\n").every((part) => choices.some((choice) => choice.value === part));
  }

  /** A value as the user knows it. @param {string} value */
  describe(value) {
    if (this.type === "checkbox") return value === TICKED;
    const name = (/** @type {string} */ part) =>
      this.#options?.find((option) => option.value === part)?.label ?? this.controls.filter((control) => control.value === part).map(labelOf)[0] ?? part;
    return this.#options || this.type === "radio" ? value.split("\n").map(name).join("\n") : value;
  }

  /** Gives the value for a property of an application's record. @param {unknown} given */
  parse(given) {
    const parts = [given ?? []].flat().map(String);
    if (this.type === "checkbox") return given === true || parts.includes(this.controls[0].value) ? TICKED : "";
    return parts.join("\n").replace(/\r\n?/g, "\n");
  }

  /** Changes the value with the events of a user's change, so that a framework's state follows. @param {string} value */
  write(value) {
    if (value === this.value) return;
    const [first] = this.controls;
    if (this.#isTickable) (this.type === "radio" ? this.controls.find((control) => control.value === value) : first)?.click();
    if (value === this.value) return;
    this.#set(value);
    for (const type of ["input", "change"]) first.dispatchEvent(new Event(type, { bubbles: true }));
  }

  /** @param {string} value */
  #set(value) {
    const [first] = this.controls;
    if (value === this.value) return;
    if (this.#options) for (const option of this.#options) option.selected = value.split("\n").includes(option.value);
    else if (this.#isTickable) for (const control of this.controls) control.checked = this.#whenTicked(control) === value;
    else Reflect.set(Object.getPrototypeOf(first), "value", value, first); // React ignores what goes through its own setter
  }
}

/**
 * Gives a form's fields by keys that are the same on each load of the page. Passwords and files are not among them.
 * @param {HTMLFormElement} form @param {string | null} except The version's name.
 */
export function fieldsOf(form, except) {
  /** @type {Map<string, Field>} */
  const fields = new Map();
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const control of controlsOf(form)) {
    if (!isField(control) || control.name === except || !(control.name || control.id)) continue;
    const kind = control.type === "checkbox" ? `=${control.value}` : control.type === "radio" ? "radio" : "";
    const stem = `${control.name || `#${control.id}`}\n${kind}\n`;
    const count = counts.get(stem) ?? 0;
    counts.set(stem, count + 1);
    if (kind === "radio" && count > 0) fields.get(`${stem}0`)?.controls.push(control);
    else fields.set(stem + count, new Field(control));
  }
  return fields;
}

/** @param {Map<string, Field>} fields @param {"value" | "initial"} [which] @returns {Values} */
export const valuesOf = (fields, which = "value") => new Map([...fields].map(([key, field]) => [key, field[which]]));

/** @param {HTMLFormElement} form @param {string | null} name */
export const controlNamed = (form, name) => controlsOf(form).find((control) => control.name === name);
