// Locks a form's controls, and gives it the claim's hidden fields.
//
// Our `readonly` and `disabled` have the value "dibs". An application that sets one
// overwrites that value, and one that removes it gets ours back. So either side's
// lock holds, and a copy of the form, as in a history cache, still shows whose is whose.

import { controlsOf, make, setAttribute } from "./dom.js";

const OURS = "dibs";

export const CLAIM_FIELDS = ["dibs_fence", "dibs_tab"];

/** Text fields become read-only, not disabled, so that what was typed can be copied. @param {HTMLInputElement} control */
function lockFor(control) {
  if (control.matches("fieldset, output, object, [type=hidden], [data-dibs-ignore]")) return null;
  return control.matches("textarea, input") && !/^(button|checkbox|color|file|image|radio|range|reset|submit)$/.test(control.type) ? "readonly" : "disabled";
}

/** @param {HTMLFormElement | null} form @param {boolean} locked */
function lockForm(form, locked) {
  // A form's list of controls leaves image buttons out.
  const images = form ? /** @type {NodeListOf<HTMLInputElement>} */ (Element.prototype.querySelectorAll.call(form, "input[type=image]")) : [];
  for (const control of [...controlsOf(form), ...images]) {
    const wanted = locked ? lockFor(control) : null;
    for (const attribute of ["readonly", "disabled"]) {
      const value = control.getAttribute(attribute);
      if (attribute === wanted && value === null) control.setAttribute(attribute, OURS);
      if (attribute !== wanted && value === OURS) control.removeAttribute(attribute);
    }
    setAttribute(control, "data-dibs-locked", wanted);
  }
}

/** Puts back what the browser left out of a form's data only because we disabled it. @param {HTMLFormElement} form @param {FormData} data */
export function addLockedValues(form, data) {
  const controls = controlsOf(form);
  const locked = controls.filter((control) => control.name && control.getAttribute("disabled") === OURS && !control.closest("fieldset:disabled"));
  if (!locked.length) return;
  const entries = [...data];
  for (const control of locked) {
    const { name, type } = control;
    if (control instanceof HTMLSelectElement) for (const option of control.selectedOptions) entries.push([name, option.value]);
    else if (type === "file") for (const file of control.files?.length ? control.files : [new File([], "")]) entries.push([name, file]);
    else if (control.checked || type === "range" || type === "color") entries.push([name, control.value]);
  }
  const names = controls.map((control) => control.name);
  entries.sort(([a], [b]) => names.indexOf(a) - names.indexOf(b));
  for (const [name] of entries) data.delete(name);
  for (const [name, value] of entries) data.append(name, value);
}

/** Two guards on one form would undo each other's work without end, so the later one wins. @type {WeakMap<HTMLFormElement, Guard>} */
const guards = new WeakMap();

export class Guard {
  /** @type {HTMLFormElement | null} */
  #form = null;
  #locked = false;
  #inputs = CLAIM_FIELDS.map((name) => make("input", { type: "hidden", name }));
  #observer = new MutationObserver(() => this.#apply());

  /** @param {HTMLFormElement | null} form @param {boolean} locked */
  set(form, locked) {
    if (form !== this.#form) {
      if (this.#form && guards.get(this.#form) === this) lockForm(this.#form, false);
      if (form) guards.set(form, this);
      for (const input of this.#inputs) input.remove();
      this.#observer.disconnect();
      // The whole tree, because a control outside the form can name it.
      if (form) this.#observer.observe(Node.prototype.getRootNode.call(form), { subtree: true, childList: true, attributeFilter: ["readonly", "disabled", "type"] });
    }
    this.#form = form;
    this.#locked = locked;
    this.#apply();
  }

  /** The values stay after a loss, so that a save that gets through all the same is refused. @param {number | null} fence @param {string} tab */
  setClaimFields(fence, tab) {
    setAttribute(this.#inputs[0], "value", String(fence));
    setAttribute(this.#inputs[1], "value", tab);
  }

  #apply() {
    const form = this.#form;
    if (!form || guards.get(form) !== this) return;
    lockForm(form, this.#locked);
    for (const control of controlsOf(form)) if (CLAIM_FIELDS.includes(control.name) && !this.#inputs.includes(control)) control.remove();
    for (const input of this.#inputs) if (input.form !== form) Element.prototype.append.call(form, input);
    this.#observer.takeRecords();
  }
}
