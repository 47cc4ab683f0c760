// The script that the first version's manual had pages copy. It has to keep working.
const claim = document.querySelector("dibs-claim");
const form = claim.form;
let opened; // the fence that the database has

async function open() {
  const fence = claim.hold?.fence;
  if (!fence || fence === opened) return;
  const body = new URLSearchParams({ dibs_fence: fence, dibs_tab: claim.tab });
  const response = await fetch(`${form.action}/open`, { method: "POST", body });
  if (!response.ok) throw new Error(await response.text());
  const { note } = await response.json();
  if (form.note.value === form.was_note.value) form.note.value = note;
  claim.stale = note !== form.was_note.value && note !== form.note.value; // both changed it
  form.was_note.value = note;
  opened = fence;
}

claim.addEventListener("dibs-change", () => open().catch(console.warn));
open().catch(console.warn);
form.addEventListener("submit", (event) => {
  if (opened === claim.hold?.fence) return;
  event.preventDefault(); // the user has yet to see the record as it is
  open().catch(alert);
});
