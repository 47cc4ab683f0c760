// Whenever this page gains the claim, it has the database raise the order's fence,
// and takes in what others have saved meanwhile.

const claim = /** @type {import("../../../clients/js/dibs.js").ClaimElement} */ (document.querySelector("dibs-claim"));
const form = /** @type {HTMLFormElement} */ (document.getElementById("review"));

/** Whether the database has been told of the claim's fence. */
const isOpen = () => form.dataset.opened === String(claim.hold?.fence);

async function open() {
  const fence = claim.hold?.fence;
  if (!fence || isOpen()) return;
  const body = new URLSearchParams({ dibs_fence: String(fence), dibs_tab: claim.tab });
  const response = await fetch(`${form.action}/open`, { method: "POST", body });
  if (!response.ok) throw new Error(await response.text());
  /** @type {Record<string, string>} */
  const order = await response.json();
  if (order.status === "shipped") return location.assign(form.action);

  let clash = false;
  for (const [name, value] of Object.entries(order)) {
    const saved = /** @type {HTMLDataElement} */ (document.getElementById(`saved-${name}`));
    saved.value = value;
    saved.textContent = name === "status" ? form.querySelector(`option[value=${value}]`)?.textContent ?? value : value;

    const [field, was] = [form[name], form[`was_${name}`]];
    if (value === was.value) continue;
    if (field.value === was.value) field.value = value;
    clash ||= field.value !== value;
    was.value = value;
  }
  claim.stale = clash;
  form.dataset.opened = String(fence);
}

claim.addEventListener("dibs-change", () => open().catch(console.warn));
open().catch(console.warn);

// If opening has failed, Save does that first: the user has yet to see the order as it is.
form.addEventListener("submit", (event) => {
  if (isOpen()) return;
  event.preventDefault();
  open().catch((error) => alert(error.message));
});
