/* global tinymce */
const claim = document.querySelector("dibs-claim");
const { body } = claim.form;

const [editor] = await tinymce.init({ target: body, license_key: "gpl" });
claim.keep(body, { read: () => editor.getContent(), write: (html) => editor.setContent(html) });
