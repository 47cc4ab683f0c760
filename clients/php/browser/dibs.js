// Code generated from dibs's clients/js/src by `npm run build`. DO NOT EDIT. MIT licence.
function g(r){try{return r()}catch{return}}var[gt,Mt,Nt]=[0,Date.now(),performance.now()];function f(){let[r,t]=[Date.now(),performance.now()];return[gt,Mt,Nt]=[gt+Math.max(r-Mt,t-Nt),r,t],gt}var W=()=>Array.
from(crypto.getRandomValues(new Uint32Array(4)),r=>r.toString(16).padStart(8,"0")).join(""),x=1e4,H=2e3,I=3e3,J=18e4;var p=class extends Error{constructor(t){super(t.detail),this.name="DibsError",this.code=t.code,this.problem=t}};var Rt=r=>atob(r.split(".")[1].replaceAll("-","+").replaceAll("_","/")),Q=r=>g(()=>JSON.parse(Rt(r)).exp*1e3)??1/0;function V(r){return g(()=>JSON.parse(Rt(r).replace(/("sub"\s*:\s*)(-?\d+)/,'$1"$2"')).
sub)}var de=4e3,fe=["busy","lost","invalid","forbidden"],_=class{#e;#t;#s;#i;constructor({service:t,token:e,refresh:s}={}){this.#e=t?t.replace(/\/*$/,"/"):import.meta.url.replace(/[^/?#]*([?#].*)?$/,""),this.#t=
e,this.#s=s}me(){return this.#n("me",{},"role",x)}post(t,e,s){let i={method:"POST",body:JSON.stringify(e),keepalive:t==="release"},o=t==="release"||t==="break"?"":t==="claim-all"?"holds":"name";return this.#n(
t,i,o,x+(e.wait_ms??0),s)}async get(t,e){let s=[];for(let o of typeof t=="string"?[t]:t){let n=new URLSearchParams({name:o}).toString();s.length&&s[0].length+n.length<de?s[0]+=`&${n}`:s.unshift(n)}let i=[];
for(let o of s.reverse())i.push(...(await this.#n(`locks?${o}`,{},"locks",x,e)).locks);return i}async#n(t,e,s,i,o){if(!g(()=>new Request(this.#e).url.startsWith("http")))throw new p({code:"invalid",detail:"\
invalid service: it must be an http:// or https:// URL"});let n=()=>fetch(`${this.#e}v1/${t}`,{...e,cache:"no-store",credentials:this.#t?"same-origin":"include",signal:AbortSignal.any([AbortSignal.timeout(
i),...o?[o]:[]]),headers:{...e.body?{"Content-Type":"application/json"}:{},...this.#t?{Authorization:`Bearer ${this.#t}`}:{}}}),a,h;try{this.#t?Q(this.#t)<Date.now()+6e4&&this.#o():await this.#o();let d=this.#t;
a=await n(),a.status===401&&this.#t===d&&await this.#o(),a.status===401&&this.#t!==d&&(a=await n()),h=await a.text()}catch(d){throw o?.throwIfAborted(),new p({code:"unavailable",detail:`no answer from\
 ${this.#e}: ${d}`})}o?.throwIfAborted();let m=g(()=>JSON.parse(h));if(a.ok&&m&&(!s||m[s]!==void 0))return m;let{status:w}=a,b=!a.ok&&typeof m?.code=="string"&&typeof m.detail=="string",l=w===401?"una\
uthorized":b&&fe.includes(m.code)?m.code:"unavailable";throw new p({detail:`${this.#e} answered ${w}, and not as dibs does`,...b?m:{},code:l})}#o(){return this.#i??=this.#s?.().then(t=>{this.#t=t}).catch(
t=>console.warn("dibs: no new token:",t)).finally(()=>this.#i=void 0),this.#i}};var ue=f(),wt=class{#e;#t;#s;#i;#n;constructor(t,e,s){this.#e=t,this.#t=e,this.#s=s,this.#i=!!e&&f()<ue+1e3,this.user=this.#r(V(e))}verify(){return this.#n??=this.#o().finally(()=>this.#n=void 0)}async#o(){
if(this.#s&&!this.#i&&await this.#a(),this.#i=!1,!V(this.#t))try{let t=await new _({service:this.#e,token:this.#t}).me();this.user={...this.#r(t.owner),me:t}}catch(t){throw t instanceof p&&t.code==="u\
nauthorized"&&(this.user=this.#r(void 0)),t}}async#a(){let t=await fetch(this.#s,{cache:"no-store",signal:AbortSignal.timeout(x)}).catch(()=>null),e=(await t?.text().catch(()=>""))?.trim()??"",s=t?.ok&&
/^[\w.~+/=-]+$/.test(e),i=t&&(t.redirected||t.status===401||t.status===403);if(s||i){this.#t=s?e:"";let n=s?V(e)??this.user.id:void 0;this.user={...this.#r(n),me:n===this.user.id?this.user.me:void 0}}
if(s)return;let o=this.#t&&Q(this.#t)>Date.now()?"unavailable":"unauthorized";throw new p({code:o,detail:`${this.#s} gave no token`})}#r(t){let e=async()=>{if(await this.#a(),t!==void 0&&t!==this.user.
id)throw new Error("someone else has signed in");return this.#t};return{id:t,client:new _({service:this.#e,token:this.#t,refresh:this.#s?e:void 0})}}},_t=new Map;function M(r){let[t,e,s]=["service","t\
oken","token-url"].map(n=>r.getAttribute(n)??document.querySelector(`meta[name="dibs-${n}"]`)?.getAttribute("content")??""),i=JSON.stringify([t,e,s]),o=_t.get(i)??new wt(t,e,s);return _t.set(i,o),o}var S=(r,t)=>r&&Element.prototype.getAttribute.call(r,t);function A(r,t,e){S(r,t)!==e&&(e===null?Element.prototype.removeAttribute.call(r,t):Element.prototype.setAttribute.call(r,t,e))}var L=r=>r?[...Reflect.
get(HTMLFormElement.prototype,"elements",r)]:[];function K(r){let t=r.getAttribute("for");return t?r.getRootNode().querySelector(`form#${CSS.escape(t)}`):r.closest("form")}var C=(r,t,e)=>r.dispatchEvent(
new CustomEvent(t,{bubbles:!0,composed:!0,detail:e})),G=globalThis.HTMLElement??class{};function u(r,t,...e){let s=document.createElement(r);for(let[i,o]of Object.entries(t))s.setAttribute(i,o);return s.
append(...e),s}function O(r,t){r.textContent!==t&&(r.textContent=t),r.hidden=!t}var y=()=>performance.getEntriesByType("navigation")[0],D=()=>document.readyState!=="complete",bt=r=>new URL(r||location.href,document.baseURI).pathname;function Dt(r,t){let e=y();return!e||!D()?!1:e.
responseStatus>=400?!0:document.referrer!==""&&[location.pathname,bt(t)].includes(bt(document.referrer))&&e.redirectCount===0&&bt(S(r,"action"))===location.pathname}function $t(r,t){let[e,s]=[r,t].map(a=>Array.from(new Intl.Segmenter(void 0,{granularity:"word"}).segment(a),h=>h.segment)),i=Math.min(e.length,s.length),[o,n]=[0,0];for(;o<i&&e[o]===s[o];)o++;for(;o+
n<i&&e.at(-1-n)===s.at(-1-n);)n++;return o+n===0?[r]:[e.slice(0,o).join(""),u("mark",{},e.slice(o,e.length-n).join("")),e.slice(e.length-n).join("")]}var X=class{element=u("div",{part:"choices",tabindex:"\
-1",hidden:""});#e="";#t;constructor(t){this.#t=t}render(t,e){let s=t?.clashes.size||t?.aside.size?t.fields:new Map,i=(l,d)=>{let c=s.get(l)?.describe(d)??d;return typeof c=="boolean"?e(c?"checked":"u\
nchecked"):c||e("empty")},o=[...t?.clashes??[]].map(([l,d])=>{let c=s.get(l);return{key:l,label:c?.label??"",own:i(l,c?.value??""),saved:i(l,d)}}),n=[...t?.aside.values()??[]].filter(({key:l})=>!t?.clashes.
has(l)).map(({key:l,label:d,value:c})=>({key:l,label:d,own:i(l,c),fits:s.get(l)?.fits(c)})),a=JSON.stringify([o,n,e("yours")]);if(a===this.#e)return;this.#e=a;let h=(l,d,c)=>{let v=u("button",{type:"b\
utton",part:"button",name:l},e(l));return v.addEventListener("click",N=>N.detail<2&&this.#t(d,c)),v},m=(l,d,...c)=>u("div",{class:"side"},u("small",{},e(l)),u("div",{part:"value",dir:"auto"},...d),u("\
div",{class:"actions"},...c)),w=(l,...d)=>u("fieldset",{},u("legend",{},l),...d),b=this.element.matches(":focus-within");this.element.replaceChildren(...o.length?[u("p",{role:"alert"},e("clash"))]:[],
...o.map(({key:l,label:d,own:c,saved:v})=>w(d,m("yours",$t(c,v),h("keepYours",l,!0)),m("theirs",$t(v,c),h("useTheirs",l,!1)))),...n.length?[u("p",{},e("leftover"))]:[],...n.map(({key:l,label:d,own:c,fits:v})=>w(
d,m("yours",[c],...v?[h("putBack",l,!0)]:[],h("discard",l,!1))))),this.element.hidden=!this.element.firstChild,b&&(this.element.hidden?this.element.parentElement:this.element)?.focus({preventScroll:!0})}};var tt=`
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
  [part=choices] { flex-basis: 100%; min-width: 0; display: grid; gap: .8em; outline: 0 }
  [part=choices] p { margin: 0 }
  fieldset { display: flex; flex-wrap: wrap; gap: .6em; min-width: 0; margin: 0; padding: 0; border: 0 }
  legend { padding: 0 0 .2em; font-weight: 600; overflow-wrap: anywhere }
  .side { flex: 1 1 14em; min-width: 0; display: grid; grid-template-rows: auto 1fr auto; gap: .3em }
  .side .actions { margin: 0 }
  [part=value] {
    max-height: 12em; overflow: auto; padding: .45em .7em; white-space: pre-wrap; overflow-wrap: anywhere;
    background: color-mix(in srgb, currentColor 7%, transparent); border-radius: calc(var(--dibs-radius, .5em) * .75) }
  mark { color: inherit; background: color-mix(in srgb, var(--dibs-warn, #d98a00) 35%, transparent) }
  :is(button, input):focus-visible { outline: 2px solid var(--dibs-accent, #2f6fe4); outline-offset: 2px }`,Z={};function $(r,t){Z[t]||(Z[t]=new CSSStyleSheet).replaceSync(t),r.adoptedStyleSheets.includes(
Z[t])||r.adoptedStyleSheets.push(Z[t])}var Ut={claiming:"Checking who is editing this\u2026",held:"You are editing this.",unconfirmed:"Editing is paused.",busy:"{who} is editing this.",elsewhere:"You have this open elsewhere.",waiting:"Wai\
ting for {who} to finish\u2026",free:"This is free to edit now.",lost:"{who} took this over.",broken:"{who} ended your editing.",moved:"You continued elsewhere.",expired:"Your turn ended while this pa\
ge was out of touch.",idle:"Your turn ended because this page was not in use.",released:"You are not editing this.",error:"This cannot be opened for editing.",since:"Since {time}.",queue:"Waiting: {wh\
o}.",reason:"Reason: \u201C{reason}\u201D",kept:"What you typed is still here.",stale:"It may have changed since this page loaded.",warning:"Still there? Your turn ends in under a minute.",unavailable:"\
The lock service cannot be reached. Trying again\u2026",unauthorized:"Your sign-in has expired. Sign in again in another tab, or reload.",someone:"Someone",why:"Reason for taking over",edit:"Edit",wait:"\
Wait",stopWaiting:"Stop waiting",takeOver:"Take over",continueHere:"Continue here",keepEditing:"Keep editing",reload:"Reload",retry:"Try again",cancel:"Cancel",saving:"Saving\u2026",restored:"Your uns\
aved changes are back in the form.",merged:"The form now has what was saved meanwhile.",unkept:"This browser cannot keep a draft. Save before you leave.",unfetched:"The saved record could not be read.\
 Trying again\u2026",foreign:"The saved record could not be compared with this form. It may be closed or gone, or you may be signed out.",reshaped:"The record has changed in a way that this form canno\
t show. Reload: what you typed is kept.",clash:"This was also changed by another save. Choose what to keep before you save.",leftover:"You typed this earlier, and it is not in the form.",yours:"Yours",
theirs:"Saved",keepYours:"Keep yours",useTheirs:"Use the saved one",putBack:"Put it back",discard:"Discard",discardDraft:"Discard changes",empty:"(empty)",checked:"Ticked",unchecked:"Not ticked",holder:"\
{who} is editing",holderQueue:"{who} is editing, {count} waiting",unknown:"Status unknown"},et={en:{...Ut},zh:{claiming:"\u6B63\u5728\u786E\u8BA4\u662F\u5426\u6709\u4EBA\u7F16\u8F91\u2026",held:"\u4F60\u6B63\u5728\u7F16\u8F91\
\u3002",unconfirmed:"\u7F16\u8F91\u5DF2\u6682\u505C\u3002",busy:"{who} \u6B63\u5728\u7F16\u8F91\u3002",elsewhere:"\u4F60\u5DF2\u5728\u522B\u5904\u6253\u5F00\u6B64\u8BB0\u5F55\u3002",waiting:"\u6B63\u5728\u7B49\u5F85 {who\
} \u5B8C\u6210\u7F16\u8F91\u2026",free:"\u73B0\u5728\u53EF\u4EE5\u7F16\u8F91\u4E86\u3002",lost:"{who} \u5DF2\u63A5\u7BA1\u6B64\u8BB0\u5F55\u3002",broken:"{who} \u7ED3\u675F\u4E86\u4F60\u7684\u7F16\u8F91\u3002",
moved:"\u4F60\u5DF2\u5728\u522B\u5904\u7EE7\u7EED\u7F16\u8F91\u3002",expired:"\u9875\u9762\u5931\u53BB\u8FDE\u63A5\u671F\u95F4\uFF0C\u4F60\u7684\u7F16\u8F91\u6743\u5DF2\u8FC7\u671F\u3002",idle:"\u957F\u65F6\u95F4\u672A\u64CD\u4F5C\
\uFF0C\u4F60\u7684\u7F16\u8F91\u6743\u5DF2\u91CA\u653E\u3002",released:"\u4F60\u672A\u5728\u7F16\u8F91\u6B64\u8BB0\u5F55\u3002",error:"\u65E0\u6CD5\u7F16\u8F91\u6B64\u8BB0\u5F55\u3002",since:"\u5F00\u59CB\u4E8E {tim\
e}\u3002",queue:"\u6B63\u5728\u7B49\u5F85\uFF1A{who}\u3002",reason:"\u539F\u56E0\uFF1A\u201C{reason}\u201D",kept:"\u4F60\u8F93\u5165\u7684\u5185\u5BB9\u4ECD\u7136\u4FDD\u7559\u3002",stale:"\u9875\u9762\u52A0\u8F7D\u540E\uFF0C\u8BB0\u5F55\u53EF\u80FD\u5DF2\
\u88AB\u4FEE\u6539\u3002",warning:"\u8FD8\u5728\u5417\uFF1F\u4F60\u7684\u7F16\u8F91\u6743\u5C06\u5728\u4E00\u5206\u949F\u5185\u91CA\u653E\u3002",unavailable:"\u65E0\u6CD5\u8FDE\u63A5\u9501\u670D\u52A1\uFF0C\u6B63\u5728\u91CD\u8BD5\u2026",
unauthorized:"\u767B\u5F55\u5DF2\u8FC7\u671F\u3002\u8BF7\u5728\u5176\u4ED6\u6807\u7B7E\u9875\u91CD\u65B0\u767B\u5F55\uFF0C\u6216\u5237\u65B0\u9875\u9762\u3002",someone:"\u5176\u4ED6\u4EBA",why:"\u63A5\u7BA1\u539F\u56E0",
edit:"\u7F16\u8F91",wait:"\u6392\u961F\u7B49\u5F85",stopWaiting:"\u505C\u6B62\u7B49\u5F85",takeOver:"\u63A5\u7BA1",continueHere:"\u5728\u6B64\u7EE7\u7EED",keepEditing:"\u7EE7\u7EED\u7F16\u8F91",reload:"\
\u5237\u65B0",retry:"\u91CD\u8BD5",cancel:"\u53D6\u6D88",saving:"\u6B63\u5728\u4FDD\u5B58\u2026",restored:"\u5DF2\u6062\u590D\u4F60\u672A\u4FDD\u5B58\u7684\u4FEE\u6539\u3002",merged:"\u8868\u5355\u5DF2\u66F4\u65B0\u4E3A\u6700\u65B0\u4FDD\u5B58\u7684\u5185\u5BB9\u3002",
unkept:"\u6B64\u6D4F\u89C8\u5668\u65E0\u6CD5\u4FDD\u7559\u8349\u7A3F\uFF0C\u8BF7\u5728\u79BB\u5F00\u524D\u4FDD\u5B58\u3002",unfetched:"\u65E0\u6CD5\u8BFB\u53D6\u5DF2\u4FDD\u5B58\u7684\u8BB0\u5F55\uFF0C\u6B63\u5728\u91CD\u8BD5\u2026",
foreign:"\u65E0\u6CD5\u5C06\u5DF2\u4FDD\u5B58\u7684\u8BB0\u5F55\u4E0E\u6B64\u8868\u5355\u6BD4\u8F83\u3002\u8BB0\u5F55\u53EF\u80FD\u5DF2\u5173\u95ED\u6216\u5220\u9664\uFF0C\u6216\u4F60\u5DF2\u9000\u51FA\u767B\u5F55\u3002",
reshaped:"\u8BB0\u5F55\u7684\u6539\u52A8\u65E0\u6CD5\u5728\u6B64\u8868\u5355\u4E2D\u663E\u793A\u3002\u8BF7\u5237\u65B0\uFF0C\u4F60\u8F93\u5165\u7684\u5185\u5BB9\u4F1A\u4FDD\u7559\u3002",clash:"\u4EE5\u4E0B\u5185\u5BB9\u4E5F\u88AB\u53E6\
\u4E00\u6B21\u4FDD\u5B58\u4FEE\u6539\u4E86\u3002\u8BF7\u5148\u9009\u62E9\u4FDD\u7559\u54EA\u4E00\u4E2A\uFF0C\u518D\u4FDD\u5B58\u3002",leftover:"\u8FD9\u662F\u4F60\u4E4B\u524D\u8F93\u5165\u7684\u5185\u5BB9\uFF0C\u76EE\u524D\u4E0D\u5728\u8868\u5355\u4E2D\u3002",
yours:"\u4F60\u7684\u5185\u5BB9",theirs:"\u5DF2\u4FDD\u5B58\u7684\u5185\u5BB9",keepYours:"\u4FDD\u7559\u4F60\u7684\u5185\u5BB9",useTheirs:"\u4F7F\u7528\u5DF2\u4FDD\u5B58\u7684\u5185\u5BB9",putBack:"\u653E\u56DE\
\u8868\u5355",discard:"\u653E\u5F03",discardDraft:"\u653E\u5F03\u4FEE\u6539",empty:"\uFF08\u7A7A\uFF09",checked:"\u5DF2\u52FE\u9009",unchecked:"\u672A\u52FE\u9009",holder:"{who} \u6B63\u5728\u7F16\u8F91",
holderQueue:"{who} \u6B63\u5728\u7F16\u8F91\uFF0C{count} \u4EBA\u7B49\u5F85",unknown:"\u72B6\u6001\u672A\u77E5"}};function st(r){let t=S(r.closest("[lang]"),"lang")||document.documentElement.lang,e=g(
()=>Intl.getCanonicalLocales(t.replace("_","-"))[0])??"en",s={...Ut,...et.en,...et[e.split("-")[0]],...et[e.toLowerCase()]};return{say:(i,o={})=>s[i].replace(/\{(\w+)\}/g,(n,a)=>`\u2068${o[a]??""}\u2069`),
names:i=>new Intl.ListFormat(e).format(i.map(o=>o.owner_name||o.owner||s.someone))||s.someone,clock(i){let o=new Date(i).toDateString()===new Date().toDateString();return new Date(i).toLocaleString(e,
{timeStyle:"short",dateStyle:o?void 0:"medium"})}}}var me={held:"good",free:"info",waiting:"info",busy:"warn",elsewhere:"warn",unconfirmed:"warn",idle:"warn",lost:"bad",expired:"bad",error:"bad"},pe=["takeOver","discardDraft","edit","retry","wait","co\
ntinueHere","keepEditing","reload","stopWaiting"],ge=["takeOver","discardDraft","stopWaiting","cancel"],it=class{#e;#t;#s=u("div",{part:"title"});#i=u("div",{part:"detail"});#n=u("span",{});#o=u("inpu\
t",{part:"reason",required:"",pattern:".*\\S.*",maxlength:"300",autocomplete:"off"});#a=u("button",{part:"button",class:"main"});#r;#c;#l;#h;#f;#m="";#p;constructor(t,e){let s=(n,a)=>{let h=u("button",
{type:"button",part:"button",class:ge.includes(n)?"":"main",name:n,hidden:""});return h.addEventListener("click",a),h},i=n=>{this.#p=n?this.#m:void 0,e.render(),n&&this.#o.focus()};this.#e=t,this.#f=new X(
e.choose),this.#l=pe.map(n=>s(n,n==="takeOver"?()=>i(!0):e[n])),this.#r=s("cancel",()=>i(!1)),this.#c=u("form",{hidden:""},u("label",{},this.#n,this.#o),this.#a,this.#r),this.#c.addEventListener("keyd\
own",n=>n.key==="Escape"&&i(!1)),this.#c.addEventListener("submit",n=>{n.preventDefault(),e.takeOver(this.#o.value.trim())});let o=u("div",{role:"status"},this.#s,this.#i);this.#h=u("div",{part:"box",
tabindex:"-1"},o,u("div",{class:"actions"},...this.#l),this.#c,this.#f.element),this.#t=t.attachShadow({mode:"open"}),$(this.#t,`:host { display: block } ${tt}`),this.#t.append(this.#h)}pointToChoices(){
this.#f.element.focus()}render(t,e,s){let{say:i,names:o,clock:n}=st(this.#e),{ending:a,fault:h,holders:m,waiters:w}=e,[b]=m,l=s?.draft,d=t==="held",c=d&&e.idleLeft<Math.min(6e4,e.host.terms().idle/2),
v=["busy","elsewhere","waiting"].includes(t),N=["lost","expired","idle"].includes(t),P=d?s?.refresh?.outcome:void 0,R=P==="unfetched"||P==="foreign"||P==="reshaped"?P:d&&e.stale&&"stale",oe=s?.submits.
isPosting,re=a?.holders?.some(q=>q.owner===a.taken_by),Ct=a?.elsewhere?"moved":re?"lost":"broken",ae=t==="lost"?a?.taken_by_name||a?.taken_by:o(m);O(this.#s,i(oe?"saving":c?"warning":t==="lost"?Ct:t,{
who:ae}));let he=[h&&i(h),v&&!h&&b?.since&&i("since",{time:n(b.since)}),R&&i(R),P==="merged"&&i("merged"),d&&w.length>0&&i("queue",{who:o(w)}),t==="lost"&&Ct!=="moved"&&a?.reason&&i("reason",{reason:a.
reason}),t==="error"&&a?.detail,(N||t==="unconfirmed")&&s?.isTyped?i("kept"):l?.restored&&i("restored"),l&&!l.kept&&i("unkept")];O(this.#i,he.filter(Boolean).join(`
`)),this.#h.dataset.tone=c||h||R||d&&l?.clashes.size?"warn":me[t]??"";let ce={discardDraft:d&&l?.restored&&!l.clashes.size,edit:N||t==="free"||t==="released",retry:t==="error"||R==="foreign",wait:t===
"busy",continueHere:t==="elsewhere"&&b?.fence,keepEditing:c,reload:!c&&(R==="stale"&&!s?.isTyped||R==="reshaped"&&l?.kept),stopWaiting:t==="waiting",takeOver:(t==="busy"||t==="waiting")&&e.user.me?.role===
"admin"&&b?.fence&&m.length===1};this.#m=`${t} ${b?.fence}`,this.#p!==this.#m&&(this.#p=void 0);let It=this.#p!==void 0,le=this.#t.activeElement;for(let q of this.#l)O(q,ce[q.name]&&!It?i(q.name):"");
this.#c.hidden=!It,O(this.#n,i("why")),O(this.#a,i("takeOver")),O(this.#r,i("cancel")),le?.closest("[hidden]")&&this.#h.focus({preventScroll:!0}),this.#f.render(l,i)}};var we=3,Ft=W();function Pt(r,t){g(()=>sessionStorage.setItem(`dibs:tabs:${r}`,JSON.stringify({...t,by:Ft,url:location.href})))}function qt(r){let t=g(()=>JSON.parse(sessionStorage.getItem(`dibs:tabs:${r}`)??
"")),e=t&&t.by!==Ft&&t.url===y()?.name,s=e&&y()?.type==="reload",i=e&&document.wasDiscarded;return{tabs:t?.left||s||i?t.tabs:[],interrupted:!!(s&&t.wanted)}}function Wt(r,t){return(g(()=>{let s=`dibs:\
wait:${r}`;return localStorage.setItem(s,`${t} ${Date.now()+J}`),Object.entries(localStorage).filter(([i,o])=>{if(!i.startsWith("dibs:wait:"))return!1;let[n,a]=o.split(" ").map(Number);return a<Date.now()&&
localStorage.removeItem(i),n<t||n===t&&i<s}).length})??0)<we}function jt(r){g(()=>localStorage.removeItem(`dibs:wait:${r}`))}var be=3e5,zt=1e3,j=class{state="released";tab=W();hold=null;holders=[];waiters=[];ending;fault;stale=!1;usedAt=0;#e=[];#t;#s=0;#i=0;#n=0;#o=!1;#a=0;#r=!1;#c=!1;#l=0;#h=!1;#f=be;constructor(t,e,s){this.
name=t,this.user=e,this.host=s}get idleLeft(){return this.usedAt+this.host.terms().idle-f()}get isWatching(){return["busy","elsewhere","waiting","free"].includes(this.state)}open(t){let{tabs:e,interrupted:s}=qt(
this.name);this.#e=t===null?e:[t,...e],this.#c=s,this.claim()}claim(){this.hold=null,this.#u("claiming")}wait(){this.hold||this.state==="waiting"||(this.#l=Date.now(),this.#u("waiting"))}takeOver(t){let e=this.
holders[0]?.fence;this.hold||!e||this.#u("claiming",async s=>{await this.host.identify(),await this.#d("take-over",{fence:e,reason:t},s)})}giveUp(t,e=!1){!e&&(this.hold||this.state==="claiming"||this.
state==="waiting")&&this.user.client.post("release",{name:this.name,tab:this.tab,fence:this.hold?.fence}).catch(()=>{}),this.#O(t)}leave({unloading:t=!1,keep:e=!1}){this.#E(!0,t),this.giveUp("released",
e)}tick(){if(this.state==="held"&&f()>=this.#a&&this.#v("unconfirmed"),this.hold&&this.idleLeft<=0&&this.giveUp("idle",this.host.saving()),this.state==="waiting"){let i=Wt(this.tab,this.#l);this.#h&&!i&&
this.#t?.abort(),this.#h=i}let t=!this.#t||this.#t.signal.aborted,e=f()>=this.#i||this.hold&&document.hidden&&!this.#r,s=this.#m[this.state];s&&e&&(t||this.#o)?(this.#i=f()+I,this.#w(s)):t&&this.state===
"held"&&!document.hidden&&f()>=this.#n&&!this.host.saving()&&this.#w(i=>this.#y(i))}async seen(t){if(t instanceof Error)return this.fault=t.code==="unauthorized"?"unauthorized":"unavailable",this.host.
changed();let[e,s]=[this.holders[0],t.holders[0]],i=s?.kind==="claim"&&s.owner===(this.user.me?.owner??this.user.id);if(this.holders=t.holders,this.fault=void 0,this.#k(),this.state!=="waiting"){let a=this.
state==="elsewhere"&&e?.owner===s?.owner;return this.#v(i||a?"elsewhere":s?"busy":"free")}if(this.host.changed(),!i)return;let{tab:o}=this;(await this.user.client.post("check",{name:this.name,tab:o}).
then(()=>null,a=>a.problem))?.code==="lost"&&this.state==="waiting"&&this.tab===o&&this.giveUp("elsewhere")}#m={claiming:t=>this.#p(t),waiting:t=>this.#d("claim",this.#h?{wait_ms:this.#f}:{},t),granted:t=>this.#g(
t),held:t=>this.#g(t),unconfirmed:t=>this.#g(t)};async#p(t){let{ttl:e,idle:s}=this.host.terms(),i=!(e>=5e3)&&"ttl must be a number of seconds, 5 or more"||!(s>0)&&"idle must be a number of seconds abo\
ve 0"||this.host.mistake();if(i)throw new p({code:"invalid",detail:i});await this.host.identify();try{return await this.#d("claim",{},t)}catch(o){if(!(o instanceof p&&o.problem.elsewhere&&this.#e.length))
throw o}for(let o of this.#e)try{let{fence:n}=await this.user.client.post("check",{name:this.name,tab:o},t);return await this.#d("take-over",{fence:n,reason:"continued on the next page"},t)}catch(n){if(!(n instanceof
p&&n.code==="lost"))throw n}return this.#d("claim",{},t)}async#d(t,e,s){let[i,{ttl:o,note:n}]=[f(),this.host.terms()],a=await this.user.client.post(t,{name:this.name,tab:this.tab,ttl_ms:o,note:n,...e},
s);if(f()-this.#s>x&&(this.stale=!0),this.#x(),this.#e=[],this.#r=this.#c=!1,this.usedAt=f(),this.hold=a,this.#E(!1),!e.wait_ms)return this.#b(a,i);this.#v("granted"),await this.#g(s)}async#g(t){let e=f();
this.#r=document.hidden;let s=Math.max(this.host.terms().ttl,document.hidden?J:0);this.#b(await this.user.client.post("renew",{name:this.name,tab:this.tab,fence:this.hold?.fence,ttl_ms:s},t),e)}async#y(t){
this.#o=!0,this.#n=f()+zt;try{this.waiters=(await this.user.client.post("check",{name:this.name,tab:this.tab,fence:this.hold?.fence},t)).waiters??[],this.host.changed()}catch(e){if(!(e instanceof p)||
e.code==="lost")throw e}}async#w(t){this.#t?.abort(),this.#o=!1;let e=this.#t=new AbortController;try{await t(e.signal)}catch(s){if(s instanceof p&&s.code==="lost"&&!s.problem.taken_by&&await this.host.
identify().catch(()=>{}),e.signal.aborted)return;if(!(s instanceof p))throw s;this.#S(s.problem)}finally{this.#t===e&&(this.#t=void 0)}}#b(t,e){let{ttl:s}=this.host.terms();this.hold=t,this.waiters=t.
waiters??[],this.fault=void 0,this.#a=e+(t.ttl_ms??0)-s/5,this.#i=e+s/3,this.#n=e+zt,this.#v(f()<this.#a?"held":"unconfirmed")}#S(t){let{code:e}=t;if(this.fault=void 0,this.hold||(this.stale=!0),e==="\
unavailable"||e==="unauthorized")this.fault=e,this.#i=f()+H,this.host.changed();else if(e==="busy")this.holders=t.holders??[],this.#k(),t.elsewhere?this.#v("elsewhere"):this.#c?this.wait():this.#v(this.
state==="waiting"?"waiting":"busy"),this.#c=!1;else if(e==="lost"){if(!this.hold)return;let s=t.taken_by?"lost":this.host.justSaved()?"released":"expired";this.#O(s,{...t,elsewhere:t.taken_by===this.hold.
owner})}else t.field==="wait_ms"&&this.#f>1?(this.#f>>=1,this.#i=0):this.#O("error",t)}async#k(){let{user:t}=this;t.me??=await t.client.me().catch(()=>{}),this.host.changed()}#u(t,e){this.#t?.abort(),
this.#x(),this.#s=f(),this.#i=0,this.#v(t),e&&this.#w(e),this.tick()}#O(t,e){this.#x(),this.#t?.abort(),this.#e=[this.tab,...this.#e].slice(0,3),this.tab=W(),this.#t=this.fault=void 0,this.hold=null,this.
ending=e,this.#c=!1,this.stale=!0,this.#v(t)}#v(t){this.state==="waiting"&&t!=="waiting"&&this.#x();let e=t!==this.state&&(t==="claiming"||t==="waiting");this.state=t,e&&this.#E(!1),this.host.changed()}#x(){
jt(this.tab),this.#h=!1}#E(t,e=!0){let s=e&&(this.hold!==null||this.state==="waiting");Pt(this.name,{tabs:[this.tab,...this.#e].slice(0,4),left:t,wanted:s})}};var yt="dibs",U=["dibs_fence","dibs_tab"];function ve(r){return r.matches("fieldset, output, object, [type=hidden], [data-dibs-ignore]")?null:r.matches("textarea, input")&&!/^(button|checkbox|color|file|image|radio|range|reset|submit)$/.
test(r.type)?"readonly":"disabled"}function Yt(r,t){let e=r?Element.prototype.querySelectorAll.call(r,"input[type=image]"):[];for(let s of[...L(r),...e]){let i=t?ve(s):null;for(let o of["readonly","di\
sabled"]){let n=s.getAttribute(o);o===i&&n===null&&s.setAttribute(o,yt),o!==i&&n===yt&&s.removeAttribute(o)}A(s,"data-dibs-locked",i)}}function Bt(r,t){let e=L(r),s=e.filter(n=>n.name&&n.getAttribute(
"disabled")===yt&&!n.closest("fieldset:disabled"));if(!s.length)return;let i=[...t];for(let n of s){let{name:a,type:h}=n;if(n instanceof HTMLSelectElement)for(let m of n.selectedOptions)i.push([a,m.value]);else if(h===
"file")for(let m of n.files?.length?n.files:[new File([],"")])i.push([a,m]);else(n.checked||h==="range"||h==="color")&&i.push([a,n.value])}let o=e.map(n=>n.name);i.sort(([n],[a])=>o.indexOf(n)-o.indexOf(
a));for(let[n]of i)t.delete(n);for(let[n,a]of i)t.append(n,a)}var vt=new WeakMap,nt=class{#e=null;#t=!1;#s=U.map(t=>u("input",{type:"hidden",name:t}));#i=new MutationObserver(()=>this.#n());set(t,e){if(t!==
this.#e){this.#e&&vt.get(this.#e)===this&&Yt(this.#e,!1),t&&vt.set(t,this);for(let s of this.#s)s.remove();this.#i.disconnect(),t&&this.#i.observe(Node.prototype.getRootNode.call(t),{subtree:!0,childList:!0,
attributeFilter:["readonly","disabled","type"]})}this.#e=t,this.#t=e,this.#n()}sign(t,e){A(this.#s[0],"value",String(t)),A(this.#s[1],"value",e)}#n(){let t=this.#e;if(!(!t||vt.get(t)!==this)){Yt(t,this.#t);
for(let e of L(t))U.includes(e.name)&&!this.#s.includes(e)&&e.remove();for(let e of this.#s)e.form!==t&&Element.prototype.append.call(t,e);this.#i.takeRecords()}}};var kt="on",Ht=new WeakSet,St=r=>r.type==="hidden"&&/csrf|xsrf|token|nonce/i.test(r.name);function ye(r){return(r.type==="password"||/password|one-time-code|cc-/.test(r.getAttribute("autocomplete")??""))&&
Ht.add(r),Ht.has(r)||St(r)||U.includes(r.name)?!1:r.matches("input, select, textarea")&&!r.matches("[data-dibs-ignore]")&&!/^(button|file|image|reset|submit)$/.test(r.type)}function Jt(r){let t=r.labels?.[0]?.
cloneNode(!0);for(let e of t?.querySelectorAll("select, textarea")??[])e.remove();return t?.textContent?.trim()||r.getAttribute("aria-label")}function Qt(r){return r instanceof HTMLSelectElement?[...r.
selectedOptions].map(t=>t.value).join(`
`):r.value.replace(/\r\n?/g,`
`)}var xt=class{constructor(t){this.controls=[t],this.name=t.name,this.type=t.type}get#e(){let[t]=this.controls;return t instanceof HTMLSelectElement?[...t.options]:null}get#t(){return this.type==="ch\
eckbox"||this.type==="radio"}#s=t=>this.type==="radio"?t.value:kt;get label(){let[t]=this.controls;return(this.type==="radio"?t.closest("fieldset")?.querySelector("legend")?.textContent:Jt(t))||this.name||
t.id}get value(){return this.#t?this.controls.filter(t=>t.checked).map(this.#s)[0]??"":Qt(this.controls[0])}get initial(){if(this.#t)return this.controls.filter(e=>e.defaultChecked).map(this.#s).at(-1)??
"";let t=this.controls[0].cloneNode(!0);return t.removeAttribute("form"),HTMLFormElement.prototype.reset.call(u("form",{},t)),Qt(t)}set initial(t){let{value:e,controls:s}=this;if(this.#e)for(let i of this.#e)
i.defaultSelected=t.split(`
`).includes(i.value);else if(this.#t)for(let i of s)i.defaultChecked=this.#s(i)===t;else s[0].defaultValue=t;this.#i(e)}fits(t){let e=this.type==="radio"?this.controls:this.#e;return!e||t===""||t.split(
`
`).every(s=>e.some(i=>i.value===s))}describe(t){if(this.type==="checkbox")return t===kt;let e=s=>this.#e?.find(i=>i.value===s)?.label??this.controls.filter(i=>i.value===s).map(Jt)[0]??s;return this.#e||
this.type==="radio"?t.split(`
`).map(e).join(`
`):t}parse(t){let e=[t??[]].flat().map(String);return this.type==="checkbox"?t===!0||e.includes(this.controls[0].value)?kt:"":e.join(`
`).replace(/\r\n?/g,`
`)}write(t){if(t===this.value)return;let[e]=this.controls;if(this.#t&&(this.type==="radio"?this.controls.find(s=>s.value===t):e)?.click(),t!==this.value){this.#i(t);for(let s of["input","change"])e.dispatchEvent(
new Event(s,{bubbles:!0}))}}#i(t){let[e]=this.controls;if(t!==this.value)if(this.#e)for(let s of this.#e)s.selected=t.split(`
`).includes(s.value);else if(this.#t)for(let s of this.controls)s.checked=this.#s(s)===t;else Reflect.set(Object.getPrototypeOf(e),"value",t,e)}};function E(r,t){let e=new Map,s=new Map;for(let i of L(
r)){if(!ye(i)||i.name===t||!(i.name||i.id))continue;let o=i.type==="checkbox"?`=${i.value}`:i.type==="radio"?"radio":"",n=`${i.name||`#${i.id}`}
${o}
`,a=s.get(n)??0;s.set(n,a+1),o==="radio"&&a>0?e.get(`${n}0`)?.controls.push(i):e.set(n+a,new xt(i))}return e}var T=(r,t="value")=>new Map([...r].map(([e,s])=>[e,s[t]])),k=(r,t)=>L(r).find(e=>e.name===
t);function Ot(r,t){let[e,s]=[r,t].map(i=>i.replace(/\s+/g,"").toLowerCase());return e===s||/^-?\d{1,12}(\.\d+)?$/.test(e)&&s!==""&&Number(e)===Number(s)}var ot=(r="",t="")=>/^\d+$/.test(r)&&/^\d+$/.test(
t)&&BigInt(r)<BigInt(t);function Vt({base:r,own:t,saved:e,sent:s},i){if(t===e)return"saved";if(s!==void 0&&s!==r){if(e!==r&&Ot(e,s))return t===s?"saved":"own";if(i&&t===s)return"aside"}return t===r?"s\
aved":e===r?"own":"clash"}async function rt(r,t,e){let s=new XMLHttpRequest;await new Promise(h=>{s.open("GET",r),s.responseType="document",s.timeout=x,s.setRequestHeader("Accept","text/html"),s.setRequestHeader("Cache-Control",
"no-cache"),s.onloadend=h,s.send()});let{status:i,responseXML:o}=s;if(i===0||i===408||i===429||i>=500)throw new Error(`${r} answered ${i||"nothing"}`);let a=(i===200&&o?[...o.querySelectorAll("dibs-cl\
aim")]:[]).filter(h=>h.getAttribute("name")===t).map(K)[0];return a&&k(a,e)?a:null}var Kt="dibs:draft:",Et=new Map,Gt=(r,t)=>Kt+JSON.stringify([r,t]),at=r=>g(()=>JSON.parse(Et.get(r)??sessionStorage.getItem(r)??""));function ht(r,t){let e=t&&JSON.stringify(t);Et.delete(r);try{return e===
null?sessionStorage.removeItem(r):e!==sessionStorage.getItem(r)&&sessionStorage.setItem(r,e),!0}catch{return e!==null&&Et.set(r,e),e===null}}async function ke(r,t){if(!t.source||t.aside.length)return;
let e=t.source[2],s=await rt(...t.source).catch(()=>null);if(!s||k(s,e)?.value===t.version)return;let i=T(E(s,e)),o=({key:n,base:a,value:h})=>i.has(n)&&i.get(n)!==a&&Ot(i.get(n)??"",h);t.changes.every(
o)&&JSON.stringify(at(r))===JSON.stringify(t)&&ht(r,null)}function Xt(){for(let r of g(()=>Object.keys(sessionStorage))??[]){let t=r.startsWith(Kt)?at(r):void 0;t?.progress&&(t.progress==="posted"&&ht(
r,Object.assign(t,{progress:y()?.redirectCount?"redirected":"sent"})),t.source&&y()?.redirectCount&&ke(r,t))}}var ct=class{clashes=new Map;aside=new Map;restored=!1;kept=!0;#e;#t;#s=new Map;#i=new Map;#n;#o=new Map;#a=new Set;#r;#c;#l=!1;constructor(t,e){this.#e=t,this.#t=e}get fields(){return E(this.#e,this.#t.
version)}get version(){return this.#r}get isChanged(){return[...this.#o.values()].some(({value:t,base:e})=>t!==e)}get#h(){return k(this.#e,this.#t.version)}open({answer:t,revisit:e}){let{fields:s}=this,
{key:i,source:o}=this.#t,n=at(i),a=T(s,o?"initial":"value"),h=this.#r=this.#h?.value,m=o&&e?new Map(a):T(s),w=n?.changes??[];for(let{key:c,base:v,value:N}of w)a.get(c)===N&&v!==void 0&&s.get(c)?.initial===
v&&a.set(c,v);this.#s=t&&!n&&h!==void 0?new Map:new Map(a),this.#n=n?.progress;for(let c of n?.aside??[])this.aside.set(c.key,c);for(let c of w)this.#f(c,s.get(c.key),m);let b=w.filter(c=>c.sent!==void 0),
d=b.length>0&&b.every(c=>a.get(c.key)===c.sent)&&(h===void 0?t||!e&&this.#n==="sent":h===n?.version);d&&this.#d(),!n||d||h!==void 0&&(h===n.version||ot(h,n.version))?this.#b(m):(this.#w(n.version),this.#g(
a,h,m)),this.keep(),this.restored=!d&&w.length>0&&this.isChanged}#f(t,e,s){let{key:i,base:o,value:n,sent:a}=t;if(!e?.fits(n)){n!==o&&this.aside.set(i,t);return}s.set(i,n),this.#a.add(i),a!==void 0&&this.#i.
set(i,a),o===void 0?this.#s.delete(i):this.#s.set(i,o)}passTo(t){this.#t.key=t,this.isChanged&&this.keep()}notice(t){if(this.#l)return;let[e,s]=[...this.fields].find(([,i])=>i.controls.some(o=>o===t.target))??
[];!e||!s||(t.type!=="focusin"?this.#a.add(e):this.#r===void 0&&!this.#a.has(e)&&this.#s.set(e,s.value),this.keep())}keep(){if(this.#l)return;let{fields:t}=this;this.#h&&this.#h.value!==this.#r&&this.#p(
t);for(let[e,s]of t){let[i,o,n]=[s.value,this.#s.get(e),this.#i.get(e)];(this.#r!==void 0||this.#a.has(e))&&(i!==o||n!==void 0)?this.#o.set(e,{key:e,label:s.label,value:i,base:o,sent:n}):this.#o.delete(
e),this.aside.get(e)?.value===i&&this.aside.delete(e)}this.#m()}#m(){let{key:t,source:e}=this.#t,s={changes:[...this.#o.values()],aside:[...this.aside.values()],version:this.#r,progress:this.#n,source:e};
this.kept=ht(t,s.changes.length||s.aside.length||s.progress?s:null)}#p(t){for(let[e,s]of t)this.#a.has(e)||this.#s.set(e,s.value);this.#r=this.#h?.value}sending(t){this.keep(),this.#i=new Map([...this.#o].
map(([e,{value:s}])=>[e,s])),this.restored=!1,this.#n=t,this.keep()}redirected(){this.#n&&="redirected",this.#m()}saved(){for(let[t,e]of this.fields)this.#s.set(t,this.#n?this.#i.get(t)??this.#s.get(t)??
e.value:e.value);this.#o.clear(),this.#d(),this.restored=!1,this.keep()}#d(){this.#i.clear(),this.#n=void 0}merge(t,e){this.keep();let{fields:s}=this,i=T(s);if(e===void 0||e!==this.#r)this.#g(t,e,new Map(
i));else{for(let[o,n]of t)(s.get(o)?.type!=="hidden"||!this.#s.has(o))&&this.#s.set(o,n);this.clashes.clear(),this.#d()}if(this.#t.source)for(let[o,n]of s)n.type!=="hidden"&&(n.initial=t.get(o)??n.initial);
return this.keep(),this.restored&&=this.isChanged,[...s].some(([o,n])=>n.type!=="hidden"&&n.value!==i.get(o))}#g(t,e,s){this.clashes.clear();for(let[i,o]of this.fields){let[n,a]=[s.get(i),t.get(i)];if(n===
void 0||a===void 0)continue;let h=Vt({base:this.#s.get(i),own:n,saved:a,sent:this.#i.get(i)},this.#n==="redirected");h==="clash"?this.clashes.set(i,a):this.#s.set(i,a),h==="aside"&&this.aside.set(i,{key:i,
label:o.label,value:n}),(h==="aside"||h==="saved")&&s.set(i,a)}this.#d(),this.#b(s),this.#c=e,this.#y()}#y(){let t=this.#c;this.clashes.size||t===void 0||(this.#c=void 0,this.#w(t),this.#t.moved(t))}#w(t){
this.#h&&t!==void 0&&(this.#h.value=this.#r=t)}#b(t){this.#l=!0,this.#t.unlocked(()=>this.fields.forEach((e,s)=>e.write(t.get(s)??e.value))),this.#l=!1}choose(t,e){let[s,i]=[this.clashes.get(t),this.aside.
get(t)];s!==void 0?(e||this.#b(new Map([[t,s]])),this.#s.set(t,s),this.clashes.delete(t),this.#y()):i&&(e&&this.#b(new Map([[t,i.value]])),this.#a.add(t),this.aside.delete(t)),this.keep(),this.restored&&=
this.isChanged}discard(){for(let t of this.clashes.keys())this.choose(t,!1);this.#b(new Map([...this.#s].filter(([t])=>this.#o.has(t)))),this.#o.clear(),this.#d(),this.restored=!1,this.keep()}};var xe=3e3,lt=class{outcome;#e;#t;#s;#i;#n=f();#o=0;#a=!1;constructor(t,e,s,i){this.#e=t,this.#t=e,this.#s=s,this.#i=i}get isAwaited(){return!this.outcome&&f()<this.#n+xe}end(){this.#a=!0}async tick(){
if(!(this.#a||f()<this.#o)){this.#o=1/0;try{this.outcome=await this.#r()}catch(t){console.warn("dibs: the saved record could not be read:",t),this.outcome="unfetched",this.#o=f()+H}this.#a||this.#i(this.
outcome)}}async#r(){let[t,e,s]=["name","version","src"].map(n=>this.#e.getAttribute(n)),i;if(C(this.#e,"dibs-refresh",{respondWith:n=>{i=n}}),i)return this.#c(await i,e);if(!t||!e||s===null)return"una\
sked";let o=await rt(s,t,e);return o?this.#l(o,e):"foreign"}#c(t,e){if(e&&t[e]==null)return"foreign";let s=[...this.#s.fields].filter(([,i])=>Object.hasOwn(t,i.name));return this.#h(new Map(s.map(([i,
o])=>[i,o.parse(t[o.name])])),e?String(t[e]):void 0,!0)}#l(t,e){for(let n of L(t).filter(St))k(this.#t,n.name)?.setAttribute("value",n.value);let[s,i]=[this.#s.fields,E(t,e)],o=[...s,...i].every(([n,a])=>!a.
name||s.has(n)&&i.has(n));return this.#h(T(i),k(t,e)?.value,o)}#h(t,e,s){let i=this.#s;if(this.#a)return"unasked";if(ot(e,i.version))throw new Error(`got version ${e}, and the form has ${i.version}`);
return!(s&&[...i.fields].every(([n,a])=>a.fits(t.get(n)??"")))&&e!==i.version?"reshaped":i.merge(t,e)?"merged":"current"}};var Zt=3e4,dt=class{#e;#t;#s;#i={at:-1/0,event:null,content:"",action:"",leaves:!1};#n=!1;#o=-1/0;constructor(t,e,s){this.#e=t,this.#t=e,this.#s=this.#a();let i=Node.prototype.getRootNode.call(t),o=(a,h,m)=>a?.
addEventListener(h,m,{capture:!0,signal:s});o(i,"submit",a=>a.target===t&&this.#c(a)),o(i,"formdata",a=>a.target===t&&this.#f(a.formData)),o(i,"click",a=>Element.prototype.closest.call(a.target,"butto\
n, input[type=button], [role=button]")&&this.#r()),o(i,"turbo:submit-end",a=>a.target===t&&a.detail.fetchResponse?.redirected&&e.redirected()),o(window,"pageswap",a=>this.#m(a.activation?.entry.url)),
o(Reflect.get(window,"navigation"),"navigateerror",()=>this.#i.leaves=!1);let n=()=>{this.#l(null,null),HTMLFormElement.prototype.submit.call(t)};g(()=>Object.defineProperty(t,"submit",{value:n,configurable:!0})),
s.addEventListener("abort",()=>t.submit===n&&Reflect.deleteProperty(t,"submit"))}get isPosting(){let{at:t,event:e,leaves:s}=this.#i;return s&&!e?.defaultPrevented&&f()<t+Zt}get wasJustSent(){return f()<
this.#o+Zt}#a(){return JSON.stringify([...T(E(this.#e,null))])}#r(){this.#n=!0,setTimeout(()=>this.#n=!1)}#c(t){let{submitter:e}=t;if(e?.hasAttribute("data-dibs-ignore"))return this.#r();if(!(this.isPosting&&
this.#i.content===this.#a()+e?.getAttribute("value"))&&this.#t.allow())return this.#l(t,e);t.preventDefault(),t.stopImmediatePropagation()}#l(t,e){let s=n=>S(e,`form${n}`)??S(this.#e,n)??"",i=s("metho\
d").toLowerCase()==="post"&&["","_self","_top","_parent"].includes(s("target")),o=new URL(s("action")||location.href,document.baseURI).href;this.#i={at:f(),event:t,content:this.#a()+e?.getAttribute("v\
alue"),action:o,leaves:i},this.#r(),this.#h()}#h(){this.#o=f(),this.#t.sending(this.isPosting?"posted":"sent")}#f(t){if(Bt(this.#e,t),this.#n)this.#h();else if(this.#a()===this.#s)for(let e of U)t.delete(
e)}#m(t){!this.isPosting||!t||t===this.#i.action||(this.#t.redirected(),new URL(t).pathname!==location.pathname&&(this.#i.leaves=!1))}};var ft=class{draft;refresh;guard=new nt;#e;#t;#s;#i;#n=new AbortController;#o=!0;#a=!1;#r;constructor(t,e,s,i){let{signal:o}=this.#n;this.form=e,this.#e=t,this.#t=i,this.#s=t.getAttribute("name")??"",
this.#i={answer:Dt(e,t.getAttribute("src")),revisit:s||D()&&y()?.type!=="navigate"},this.submits=new dt(e,{allow:i.allowSave,sending:n=>this.draft?.sending(n),redirected:()=>this.draft?.redirected()},
o);for(let n of["focusin","input","change"])Node.prototype.getRootNode.call(e).addEventListener(n,a=>this.#c(a),{signal:o});E(e,null),this.lock(!0),D()&&this.#l()}get mistake(){let[t,e]=["version","sr\
c"].map(s=>this.#e.getAttribute(s));return t===null?e===null?void 0:"src needs version, the name of the form's version field":k(this.form,t)?void 0:`version must name a field of the form, and it has n\
o "${t}"`}get isTyped(){return this.#a||!!this.draft?.isChanged}typedInFrame(){this.#a=!0}lock(t){this.#o=t,this.guard.set(this.form,t)}belongTo(t){if(t===this.#r||this.mistake)return;this.#r=t;let e=Gt(
t,this.#s);if(this.draft?.isChanged)return this.draft.passTo(e);let[s,i]=["version","src"].map(o=>this.#e.getAttribute(o));this.draft=new ct(this.form,{key:e,version:s,source:s!==null&&i!==null?[new URL(
i,document.baseURI).href,this.#s,s]:void 0,unlocked:o=>{this.guard.set(this.form,!1),o(),this.guard.set(this.form,this.#o)},moved:o=>C(this.#e,"dibs-merge",{version:o})}),this.draft.open(this.#i)}startRefresh(){
this.stopRefresh(),this.draft&&(this.refresh=new lt(this.#e,this.form,this.draft,this.#t.refreshed),queueMicrotask(()=>this.refresh?.tick()))}stopRefresh(){this.refresh?.end(),this.refresh=void 0}tick(){
this.submits.isPosting||this.refresh?.tick(),this.draft?.keep()}close(){this.#n.abort(),this.stopRefresh(),this.guard.set(null,!1)}#c(t){t.target.form===this.form&&(this.draft?.notice(t),this.#t.changed())}#l(){
let t=S(this.form,"autocomplete");A(this.form,"autocomplete","off"),addEventListener("pageshow",()=>setTimeout(()=>A(this.form,"autocomplete",t)),{once:!0})}};var Se=["input","keydown","click","wheel"];function Tt(r){if(!r)return[];let t=[...r.querySelectorAll("iframe")];return[...t,...t.flatMap(e=>Tt(e.contentDocument)),...Tt(r.activeElement?.shadowRoot)]}
function te(r,t,e){let s=i=>Se.forEach(o=>i.addEventListener(o,t,{capture:!0,passive:!0,signal:e}));return s(r),()=>{for(let i of Tt(document))i.contentDocument?s(i.contentDocument):i.getRootNode().activeElement===
i&&i.ownerDocument.hasFocus()&&t()}}var ee=512,F=new Map,se,ie=0,At=!1,ne=new WeakMap;async function Oe(r,t){let e=ne.get(r)??new Map;ne.set(r,e);let s=new Map,i=async o=>{try{for(let n of await r.get(o))s.set(n.name,n)}catch(n){if(!(n instanceof
p))throw n;for(let a of o)s.set(a,n);if(n.code==="forbidden"){let a=await r.me().then(m=>m.prefixes,()=>null),h=o.filter(m=>a?.some(w=>m.startsWith(w)));h.length<o.length&&await i(h)}else n.code==="in\
valid"&&o.length>1?(await i(o.slice(0,o.length>>1)),await i(o.slice(o.length>>1))):n.code==="invalid"&&e.set(o[0],n)}};for(let o of t)(o.length>ee||/\p{Cs}/u.test(o))&&e.set(o,new p({code:"invalid",detail:`\
name must be UTF-8 of at most ${ee} bytes`})),e.has(o)&&s.set(o,e.get(o));return await i([...t].filter(o=>!s.has(o))),s}async function Ee(){if(document.hidden||!F.size)return;let r=++ie,t=new Map;for(let e of F.
keys()){let s=M(e);t.set(s,(t.get(s)??new Set).add(e.getAttribute("name")??""))}for(let[e,s]of t){At&&await e.verify().catch(()=>{});let i=await Oe(e.user.client,s);if(r!==ie)return;for(let[o,n]of F){
let a=i.get(o.getAttribute("name")??"");a&&M(o)===e&&n(a)}}At=!1,Lt(I)}function Lt(r){clearTimeout(se),se=setTimeout(Ee,r)}function z(){At=!0,Lt(0)}function ut(r,t){F.size||Lt(I),F.set(r,t)}function Y(r){
F.delete(r)}var Te=500,Ae=100,Le=1e4,B=new Set,mt=class extends G{static observedAttributes=["name"];#e;#t;#s;#i="released";#n;#o=!1;#a=-1/0;#r=0;#c=new it(this,{edit:()=>this.claim(),retry:()=>this.hold?this.#t?.
startRefresh():this.claim(),wait:()=>this.wait(),stopWaiting:()=>this.#e?.giveUp("busy"),takeOver:t=>this.takeOver(t),continueHere:()=>this.takeOver("continued in another tab"),keepEditing:()=>this.#u(),
reload:()=>this.reload(),discardDraft:()=>(this.#t?.draft?.discard(),this.#u()),choose:(t,e)=>(this.#t?.draft?.choose(t,e),this.#u()),render:()=>this.#u()});#l={terms:()=>({ttl:this.#y("ttl",6e4),idle:this.#y(
"idle",1/0),note:this.getAttribute("note")??void 0}),mistake:()=>this.#t?.mistake,identify:()=>this.#d(),saving:()=>!!this.#t?.submits.isPosting,justSaved:()=>!!this.#t?.submits.wasJustSent,changed:()=>this.#u()};get state(){
return this.#i}get hold(){return this.#e?.hold??null}get tab(){return this.#e?.tab??""}get stale(){return this.#e?.stale??!1}set stale(t){this.#e&&(this.#e.stale=t),this.#u()}get form(){return K(this)}claim(){
!this.hold&&this.#s&&this.#e?.claim()}wait(){this.#s&&this.#e?.wait()}takeOver(t){this.#s&&this.#e?.takeOver(t)}release(){this.#e?.giveUp("released")}reload(){this.#o=!0,location.reload()}saved(){this.#t?.
draft?.saved(),this.hold&&this.#t?.startRefresh(),this.#u()}connectedCallback(){if(B.delete(this)&&this.#s)return;let{signal:t}=this.#s=new AbortController,e=this.hasAttribute("state")||D()&&y()?.type===
"back_forward",s=this.getRootNode();$(s,":where([data-dibs-locked]) { opacity: .65; cursor: not-allowed }");let i=te(s,h=>this.#b(h),t),o=setInterval(()=>(i(),this.#w()),Te);t.addEventListener("abort",
()=>clearInterval(o));for(let h of["visibilitychange","focus"])addEventListener(h,()=>this.#S(),{signal:t});let n=!1;addEventListener("pagehide",()=>{n=!["lost","expired","idle","released","error"].includes(
this.#i),this.#t?.draft?.keep(),this.#m(!0)},{signal:t,capture:!0}),addEventListener("pageshow",h=>h.persisted&&this.#h(!0,n),{signal:t,capture:!0});let a=()=>!t.aborted&&!this.#t&&this.isConnected&&this.#h(
e);document.readyState==="loading"?addEventListener("DOMContentLoaded",a):queueMicrotask(a)}disconnectedCallback(){B.add(this),setTimeout(()=>B.has(this)&&this.#p(),Ae)}attributeChangedCallback(t,e,s){
!this.#s||!this.#e||e===s||(this.#m(!1),this.#h(!1))}#h(t,e=!0){let s=this.getAttribute("name")??"",i=[...B].find(a=>a.#e?.name===s&&a.hold),o=i&&i.#e;i&&(i.#e=void 0,i.#p());let n=this.#e=o??new j(s,
M(this).user,this.#l);n.host=this.#l,n.stale=t,this.#o=!1,this.#f(t),o?n.claim():e?n.open(this.getAttribute("from-tab")):this.#d().catch(()=>{}),this.#u()}#f(t){let{form:e}=this;this.#t?.close(),this.#n=
void 0,this.#t=e?new ft(this,e,t,{allowSave:()=>this.#k(),changed:()=>this.#u(),refreshed:s=>{this.#e&&(s==="current"||s==="merged")&&(this.#e.stale=!1),this.#u()}}):void 0}#m(t){let e=this.#o||this.#l.
saving();this.#t?.close(),this.#t=void 0,this.#e?.leave({unloading:t,keep:e})}#p(){B.delete(this),this.#m(!1),this.#s?.abort(),this.#s=this.#e=void 0,Y(this)}async#d(){this.#r=f(),await M(this).verify().
finally(()=>this.#g());let t=this.#e?.user.id;t!==void 0&&this.#t?.belongTo(t)}#g(){let[t,{user:e}]=[this.#e,M(this)];if(!(!t||!this.isConnected)){if(t.user.id===void 0||t.user.id===e.id)return void(t.
user=e);t.leave({}),this.#e=new j(t.name,e,this.#l),this.#e.stale=!0,this.#e.open(null)}}#y(t,e){return this.hasAttribute(t)?Math.round(Number(this.getAttribute(t))*1e3):e}#w(){!this.#e||!this.isConnected||
(this.#g(),f()<this.#a+Le&&f()>this.#r+I&&this.#d().catch(()=>{}),(this.#t?this.#t.form!==this.form:this.form&&this.#i!=="released")&&(this.#f(!1),this.#d().catch(()=>{})),this.#e.tick(),this.#t?.tick(),
this.#u())}#b(t){this.#e&&(this.#e.tick(),this.#e.usedAt=this.#a=f(),t?.type==="input"&&t.target.ownerDocument!==document&&this.#t?.typedInFrame())}#S(){!document.hidden&&this.#e&&this.#d().catch(()=>{}),
this.#w()}#k(){return this.#w(),this.#i!=="held"?!1:this.#t?.draft?.clashes.size?(this.#c.pointToChoices(),!1):!0}#u(){let[t,e]=[this.#e,this.#t];if(!t)return;let s=t.hold?.fence;s!==this.#n&&(!s||t.state===
"held"&&e?.draft)&&(this.#n=s,s?e?.startRefresh():e?.stopRefresh());let o=t.state==="granted"||t.state==="held"&&this.#i!=="held"&&e?.refresh?.isAwaited?"claiming":t.state;if(t.hold&&e?.guard.sign(t.hold.
fence,t.tab),e?.lock(o!=="held"),t.isWatching?ut(this,a=>t.seen(a)):Y(this),this.#c.render(o,t,e),A(this,"state",o),o===this.#i)return;this.#i=o;let n={state:o,hold:t.hold};queueMicrotask(()=>C(this,"\
dibs-change",n))}};var pt=class extends G{static observedAttributes=["name"];#e=null;#t=u("span",{part:"badge",hidden:""});#s=u("slot",{hidden:""});constructor(){super();let t=this.attachShadow({mode:"open"});$(t,tt),t.
append(this.#t,this.#s)}get lock(){return this.#e}connectedCallback(){ut(this,t=>this.#i(t)),z()}disconnectedCallback(){Y(this)}attributeChangedCallback(){z()}#i(t){let e=t instanceof Error?null:t,{say:s,
names:i,clock:o}=st(this),n=e?e.holders.length?"held":"free":"unknown",a=e?.holders[0]?.since,h=this.#t.textContent;this.#e=e,e?O(this.#t,n==="free"?"":s(e.waiting?"holderQueue":"holder",{who:i(e.holders),
count:e.waiting})):O(this.#t,s("unknown")),this.#t.dataset.tone=e?"warn":"",this.#t.title=t instanceof Error?t.message:a?s("since",{time:o(a)}):"",this.#s.hidden=n!=="free",!(n===this.getAttribute("st\
ate")&&h===this.#t.textContent)&&(this.setAttribute("state",n),C(this,"dibs-holder-change",{state:n,lock:e}))}};globalThis.customElements&&!customElements.get("dibs-claim")&&(Xt(),customElements.define("dibs-claim",mt),customElements.define("dibs-holder",pt),document.addEventListener("visibilitychange",z));export{mt as ClaimElement,_ as Client,p as DibsError,pt as HolderElement,et as texts};
