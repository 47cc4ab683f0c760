/** @import { Change, Stored } from "./draft-store.js" */
import { accountOf } from "./account.js";
import { Choices } from "./choices.js";
import { Base, make } from "./dom.js";
import { draftKey, load, store } from "./draft-store.js";
import { addStyle, STYLE } from "./style.js";
import { languageOf } from "./texts.js";

/** Shows the user's draft of a record that no longer has a form, so that it can be copied. */
export class DraftElement extends Base {
  #key = "";
  /** @type {Stored} */
  #draft = { changes: [], rowNames: [] };
  #choices = new Choices((change) => this.#discard(change));
  #box = make("div", { part: "box", "data-tone": "warn", tabindex: "-1", hidden: "" }, this.#choices.element);

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    addStyle(root, `:host { display: contents } ${STYLE}`);
    root.append(this.#box);
  }

  async connectedCallback() {
    const account = accountOf(this);
    await account.verify().catch(() => {});
    if (account.user.id === undefined) return;
    this.#key = draftKey(account.user.id, this.getAttribute("name") ?? "");
    this.#draft = load(this.#key) ?? this.#draft;
    this.#render();
  }

  /** @param {Change} change */
  #discard(change) {
    this.#draft.changes = this.#draft.changes.filter((other) => other !== change);
    store(this.#key, this.#draft);
    this.#render();
  }

  #render() {
    this.#choices.render({ aside: this.#draft.changes.filter(({ value, base }) => value !== base.value) }, languageOf(this).say);
    this.#box.hidden = this.#choices.element.hidden;
  }
}
