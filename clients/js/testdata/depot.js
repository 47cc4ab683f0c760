// The depot's own script: rows that come and go, a widget, and what a test needs to work the form.
const claim = document.querySelector("dibs-claim");
const [lines, plain, body] = ["lines", "plain", "body"].map((id) => document.getElementById(id));
const { widget, hooks } = document.body.dataset;
let added = 100;

function addLine(product = "", quantity = "") {
  const line = document.getElementById("blank").content.firstElementChild.cloneNode(true);
  added++;
  for (const input of line.querySelectorAll("input")) input.name = input.name.replace("-1", added);
  line.querySelector("span")?.append(product);
  line.querySelector(".sku").value = product;
  line.querySelector(".qty").value = quantity;
  lines.append(line);
}

window.order = () => [...lines.children].map((line) => [...line.querySelectorAll("input")].map((input) => input.value));
window.line = (product) => [...lines.children].find((line) => line.querySelector(".sku").value === product);
window.fill = (control, text) => {
  control.focus();
  control[control.isContentEditable ? "textContent" : "value"] = text;
  control.dispatchEvent(new Event("input", { bubbles: true }));
};
document.getElementById("add").onclick = () => addLine(window.product);
lines.onclick = (event) => event.target.closest("button")?.parentElement.remove();

if (plain) {
  plain.textContent = body.value;
  plain.oninput = () => (body.value = plain.textContent);
}
if (hooks === "true" && claim.keep) {
  claim.keep(lines, { read: window.order, write: (rows) => (lines.replaceChildren(), rows.forEach((row) => addLine(...row))) });
  if (plain) claim.keep(body, { read: () => plain.textContent, write: (text) => (plain.textContent = body.value = text) });
} else {
  claim.keep = () => {};
}
if (widget && !plain) await import(`./hooks/${widget}.js`);
window.ready = true;
