// The list's notices, an order's lines, and what the server needs to free this browser's orders.

/** A notice is about the last click, so neither Back nor a reload may show it again. */
function showNoticeOnce() {
  const url = new URL(location.href);
  if (!url.searchParams.has("notice")) return;
  for (const name of ["notice", "order", "who"]) url.searchParams.delete(name);
  history.replaceState(null, "", url);
  addEventListener("pagehide", () => document.getElementById("notice")?.remove());
}

/** @param {import("../../../clients/js/dibs.js").ClaimElement} claim @param {HTMLElement} lines */
function editLines(claim, lines) {
  const blank = /** @type {HTMLTemplateElement} */ (document.getElementById("blank"));
  /** @param {Element} line */
  const controlsIn = (line) => /** @type {HTMLInputElement[]} */ ([...line.querySelectorAll("select, input")]);
  /** @param {string[]} values */
  const addLine = (values) => {
    lines.append(blank.content.cloneNode(true));
    const controls = controlsIn(lines.children[lines.children.length - 1]);
    values.forEach((value, i) => (controls[i].value = value));
    return controls;
  };
  const add = /** @type {HTMLElement} */ (document.getElementById("add"));
  // The second click of a double click would add two lines, or remove the line that has moved up.
  add.addEventListener("click", (event) => event.detail < 2 && addLine([])[0].focus());
  lines.addEventListener("click", (event) => {
    const button = /** @type {Element} */ (event.target).closest("button");
    if (!button || event.detail > 1) return;
    button.closest("li")?.remove();
    add.focus({ preventScroll: true });
  });

  // With this hook, a draft's lines come back even if some were added or removed.
  claim.keep(lines, {
    read: () => [...lines.children].map((line) => controlsIn(line).map((control) => control.value)),
    write(rows) {
      lines.replaceChildren();
      rows.forEach(addLine);
    },
  });
}

/** Keeps the claim in a cookie, for "Switch account". @param {import("../../../clients/js/dibs.js").ClaimElement} claim */
function tellServer(claim) {
  const update = () => {
    const name = `reviewdesk_claim_${claim.dataset.order}`;
    // It outlasts its page, whose claim may be kept for the next one. A claim that has ended cannot be released again.
    if (claim.hold) document.cookie = `${name}=${claim.tab}; path=/account; samesite=strict; max-age=43200`;
  };
  claim.addEventListener("dibs-change", update);
  update();
}

showNoticeOnce();
const [claim, lines] = [document.querySelector("dibs-claim"), document.getElementById("lines")];
if (claim && lines) {
  await customElements.whenDefined("dibs-claim");
  editLines(claim, lines);
  tellServer(claim);
}
