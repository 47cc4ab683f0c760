// Record locks in the browser. `npm run build` bundles this into ../dibs.js.

import { ClaimElement } from "./claim-element.js";
import { DraftElement } from "./draft-element.js";
import { HolderElement } from "./holder-element.js";
import { followUpSaves } from "./draft-store.js";
import { followHandovers } from "./handover.js";
import { lookNow } from "./watch.js";

export { Client } from "./client.js";
export { DibsError } from "./error.js";
export { texts } from "./texts.js";
export { ClaimElement, HolderElement };

if (globalThis.customElements && !customElements.get("dibs-claim")) {
  followUpSaves();
  followHandovers();
  customElements.define("dibs-claim", ClaimElement);
  customElements.define("dibs-draft", DraftElement);
  customElements.define("dibs-holder", HolderElement);
  document.addEventListener("visibilitychange", lookNow);
}
