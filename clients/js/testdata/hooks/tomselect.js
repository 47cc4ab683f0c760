/* global TomSelect */
const claim = document.querySelector("dibs-claim");
const tags = claim.form["tags[]"];

const select = new TomSelect(tags);
claim.keep(tags, { read: () => select.getValue(), write: (values) => select.setValue(values) });
