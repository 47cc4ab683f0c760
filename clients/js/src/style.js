// How the elements look. Colours are tints over the page's own, so they suit a light page and a dark one.

export const STYLE = `
  :host([hidden]), [hidden] { display: none !important }
  [data-tone] { --tone: #8a8f98; background: color-mix(in srgb, var(--tone) 13%, transparent) }
  [data-tone=good] { --tone: var(--dibs-good, #1f9d61) }
  [data-tone=warn] { --tone: var(--dibs-warn, #d98a00) }
  [data-tone=bad] { --tone: var(--dibs-bad, #e5484d) }
  [data-tone=info] { --tone: var(--dibs-accent, #2f6fe4) }
  [part=title]::before, [part=badge]::before {
    content: ""; display: inline-block; width: .6em; height: .6em; margin-inline-end: .5em;
    border-radius: 50%; background: var(--tone); vertical-align: .06em }
  [part=badge] { display: inline-block; padding: .15em .75em; border-radius: 1em; font-size: .875em; overflow-wrap: anywhere }
  [part=box] {
    display: flex; flex-wrap: wrap; align-items: center; gap: .6em 1em; padding: .7em 1em; min-height: 2.7em; line-height: 1.4;
    border: 1px solid color-mix(in srgb, var(--tone) 45%, transparent); border-radius: var(--dibs-radius, .5em); outline: 0 }
  [role=status] { flex: 1 1 16em; padding-inline-start: 1.1em; overflow-wrap: anywhere }
  [part=title] { font-weight: 600; text-indent: -1.1em }
  [part=detail] { font-size: .9em; opacity: .85; white-space: pre-line }
  .actions, form { display: flex; flex-wrap: wrap; gap: .5em; align-items: end; margin: 0 }
  .actions { margin-inline-start: auto }
  .actions:not(:has(> :not([hidden]))) { display: none }
  form { flex-basis: 100% }
  label { flex: 1 1 14em; display: grid; gap: .2em; font-size: .9em }
  button, input {
    font: inherit; color: inherit; padding: .45em .9em; background: transparent;
    border: 1px solid color-mix(in srgb, currentColor 40%, transparent); border-radius: calc(var(--dibs-radius, .5em) * .75) }
  button { font-size: .9em; font-weight: 600; cursor: pointer }
  button:hover { border-color: currentColor }
  button.main { color: #fff; background: var(--dibs-accent, #2f6fe4); border-color: transparent }
  [part=choices] { flex-basis: 100%; min-width: 0; display: grid; gap: .8em }
  [part=choices]:focus { outline: 2px solid var(--tone); outline-offset: .4em; border-radius: .1em }
  [part=choices] p { margin: 0 }
  fieldset { display: flex; flex-wrap: wrap; gap: .6em; min-width: 0; margin: 0; padding: 0; border: 0 }
  legend { padding: 0 0 .2em; font-weight: 600; overflow-wrap: anywhere }
  .side { flex: 1 1 14em; min-width: 0; display: grid; grid-template-rows: auto 1fr auto; gap: .3em }
  .side .actions { margin: 0 }
  [part=value] {
    position: relative; max-height: 9em; overflow: auto; padding: .45em .7em; white-space: pre-wrap; overflow-wrap: anywhere;
    background: color-mix(in srgb, currentColor 7%, transparent); border-radius: calc(var(--dibs-radius, .5em) * .75) }
  mark { color: inherit; background: color-mix(in srgb, var(--dibs-warn, #d98a00) 35%, transparent) }
  :is(button, input):focus-visible { outline: 2px solid var(--dibs-accent, #2f6fe4); outline-offset: 2px }`;

/** @type {Record<string, CSSStyleSheet>} */
const sheets = {};

/** Adds a constructed style sheet, which a Content-Security-Policy allows. @param {Document | ShadowRoot} root @param {string} css */
export function addStyle(root, css) {
  if (!sheets[css]) (sheets[css] = new CSSStyleSheet()).replaceSync(css);
  if (!root.adoptedStyleSheets.includes(sheets[css])) root.adoptedStyleSheets.push(sheets[css]);
}
