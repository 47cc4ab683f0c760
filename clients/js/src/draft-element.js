import { accountOf } from "./account.js";
import { Choices } from "./choices.js";
import { Base, make } from "./dom.js";
import { draftKey, load, store, unsavedIn } from "./draft-store.js";
import { addStyle, STYLE } from "./style.js";
import { languageOf } from "./texts.js";

/** Shows the user's draft of a record that no longer has a form, so that it can be copied. */
export class DraftElement extends Base {
  #key = "";
  #choices = new Choices((key) => this.#discard(key));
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
    this.#render();
  }

  get #changes() {
    return unsavedIn(load(this.#key));
  }

  /** @param {string} key */
  #discard(key) {
    const aside = this.#changes.filter((change) => change.key !== key);
    store(this.#key, aside.length ? { changes: [], aside } : null);
    this.#render();
  }

  #render() {
    const aside = new Map(this.#changes.map((change) => [change.key, change]));
    this.#choices.render({ aside, clashes: new Map(), fields: new Map() }, languageOf(this).say);
    this.#box.hidden = !aside.size;
  }
}
