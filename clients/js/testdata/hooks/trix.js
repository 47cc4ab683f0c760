const claim = document.querySelector("dibs-claim");
const { body } = claim.form;

const trix = document.querySelector("trix-editor");
claim.keep(body, { read: () => trix.value, write: (html) => trix.editor.loadHTML(html) });
