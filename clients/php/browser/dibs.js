// Code generated from dibs's clients/js/src by `npm run build`. DO NOT EDIT. MIT licence.
function v(r){try{return r()}catch{return}}var[xt,Ut,Ft]=[0,Date.now(),performance.now()];function d(){let[r,t]=[Date.now(),performance.now()];return[xt,Ut,Ft]=[xt+Math.max(r-Ut,t-Ft),r,t],xt}var Q=()=>Array.
from(crypto.getRandomValues(new Uint32Array(4)),r=>r.toString(16).padStart(8,"0")).join(""),O=1e4,U=2e3,N=3e3,st=18e4;var g=class extends Error{constructor(t){super(t.detail),this.name="DibsError",this.code=t.code,this.problem=t}};var ge=1e3;async function Bt(r,t,e,{signal:s,ttl_ms:i=3e4,...n}){if(typeof e!="function")throw new g({code:"invalid",field:"work",detail:"invalid work: it must be a function"});let o=d(),{lease:a,...h}=await r.
post("acquire",{...n,name:t,ttl_ms:i},s),l=new AbortController,[p,b]=[0,0],c,f=y=>{[p,b]=[o+(y.ttl_ms??0)-i/5,o+i/3]},m=()=>d()>=p&&l.abort(new g({code:"lost",detail:`the lease on ${JSON.stringify(t)}\
 was not renewed in time`})),x=async()=>{if(m(),d()<b)return;c?.abort();let y=c=new AbortController;o=d(),b=o+i/5;try{f(await r.post("renew",{name:t,lease:a},y.signal))}catch(J){if(y.signal.aborted)return;
let et=J instanceof g&&J.code==="lost";b=et?1/0:Math.min(b,d()+U),et&&l.abort(J)}},w,k;try{f(h),d()>=b&&(o=d(),f(await r.post("renew",{name:t,lease:a},s))),m(),l.signal.throwIfAborted(),w=setInterval(
x,Math.min(i/20,ge)),k=await e(s?AbortSignal.any([l.signal,s]):l.signal,h),m()}finally{clearInterval(w),c?.abort(),await r.post("release",{name:t,lease:a}).catch(y=>y.code==="lost"&&l.abort(y))}return l.
signal.throwIfAborted(),k}var qt=r=>atob(r.split(".")[1].replaceAll("-","+").replaceAll("_","/")),it=r=>v(()=>JSON.parse(qt(r)).exp*1e3)??1/0;function nt(r){return v(()=>JSON.parse(qt(r).replace(/("sub"\s*:\s*)(-?\d+)/,'$1"$2"')).
sub)}var we=4e3,be=["busy","lost","invalid","forbidden"],F=class{#e;#t;#s;#i;constructor({service:t,token:e,refresh:s}={}){this.#e=t?t.replace(/\/*$/,"/"):import.meta.url.replace(/[^/?#]*([?#].*)?$/,""),this.#t=
e,this.#s=s}me(){return this.#n("me",{},"role",O)}post(t,e,s){let i={method:"POST",body:JSON.stringify(e),keepalive:t==="release"},n=t==="release"||t==="break"?"":t==="claim-all"?"holds":"name";return this.#n(
t,i,n,O+(e.wait_ms??0),s)}withLock(t,e,s={}){return Bt(this,t,e,s)}async get(t,e){let s=[];for(let n of typeof t=="string"?[t]:t){let o=new URLSearchParams({name:n}).toString();s.length&&s[0].length+o.
length<we?s[0]+=`&${o}`:s.unshift(o)}let i=[];for(let n of s.reverse())i.push(...(await this.#n(`locks?${n}`,{},"locks",O,e)).locks);return i}async#n(t,e,s,i,n){if(!v(()=>new Request(this.#e).url.startsWith(
"http")))throw new g({code:"invalid",detail:"invalid service: it must be an http:// or https:// URL"});let o=()=>fetch(`${this.#e}v1/${t}`,{...e,cache:"no-store",credentials:this.#t?"same-origin":"inc\
lude",signal:AbortSignal.any([AbortSignal.timeout(i),...n?[n]:[]]),headers:{...e.body?{"Content-Type":"application/json"}:{},...this.#t?{Authorization:`Bearer ${this.#t}`}:{}}}),a,h;try{this.#t?it(this.#t)<
Date.now()+6e4&&this.#o():await this.#o();let f=this.#t;a=await o(),a.status===401&&this.#t===f&&await this.#o(),a.status===401&&this.#t!==f&&(a=await o()),h=await a.text()}catch(f){throw n?.throwIfAborted(),
new g({code:"unavailable",detail:`no answer from ${this.#e}: ${f}`})}n?.throwIfAborted();let l=v(()=>JSON.parse(h));if(a.ok&&l&&(!s||l[s]!==void 0))return l;let{status:p}=a,b=!a.ok&&typeof l?.code=="s\
tring"&&typeof l.detail=="string",c=p===401?"unauthorized":b&&be.includes(l.code)?l.code:"unavailable";throw new g({detail:`${this.#e} answered ${p}, and not as dibs does`,...b?l:{},code:c})}#o(){return this.#i??=
this.#s?.().then(t=>{this.#t=t}).catch(t=>console.warn("dibs: no new token:",t)).finally(()=>this.#i=void 0),this.#i}};var ve=d(),St=class{#e;#t;#s;#i;#n;constructor(t,e,s){this.#e=t,this.#t=e,this.#s=s,this.#i=!!e&&d()<ve+1e3,this.user=this.#r(nt(e))}verify(){return this.#n??=this.#o().finally(()=>this.#n=void 0)}async#o(){
if(this.#s&&!this.#i&&await this.#a(),this.#i=!1,!nt(this.#t))try{let t=await new F({service:this.#e,token:this.#t}).me();this.user={...this.#r(t.owner),me:t}}catch(t){throw t instanceof g&&t.code==="\
unauthorized"&&(this.user=this.#r(void 0)),t}}async#a(){let t=await fetch(this.#s,{cache:"no-store",signal:AbortSignal.timeout(O)}).catch(()=>null),e=(await t?.text().catch(()=>""))?.trim()??"",s=t?.ok&&
/^[\w.~+/=-]+$/.test(e),i=t&&(t.redirected||t.status===401||t.status===403);if(s||i){this.#t=s?e:"";let o=s?nt(e)??this.user.id:void 0;this.user={...this.#r(o),me:o===this.user.id?this.user.me:void 0}}
if(s)return;let n=this.#t&&it(this.#t)>Date.now()?"unavailable":"unauthorized";throw new g({code:n,detail:`${this.#s} gave no token`})}#r(t){let e=async()=>{if(await this.#a(),t!==void 0&&t!==this.user.
id)throw new Error("someone else has signed in");return this.#t};return{id:t,client:new F({service:this.#e,token:this.#t,refresh:this.#s?e:void 0})}}},Pt=new Map;function C(r){let[t,e,s]=["service","t\
oken","token-url"].map(o=>r.getAttribute(o)??document.querySelector(`meta[name="dibs-${o}"]`)?.getAttribute("content")??""),i=JSON.stringify([t,e,s]),n=Pt.get(i)??new St(t,e,s);return Pt.set(i,n),n}var ye=["input","keydown","click","wheel"];function Et(r){if(!r)return[];let t=[...r.querySelectorAll("iframe")];return[...t,...t.flatMap(e=>Et(e.contentDocument)),...Et(r.activeElement?.shadowRoot)]}
function Ht(r,t,e){let s=i=>ye.forEach(n=>i.addEventListener(n,t,{capture:!0,passive:!0,signal:e}));return s(r),()=>{for(let i of Et(document))i.contentDocument?s(i.contentDocument):i.getRootNode().activeElement===
i&&i.ownerDocument.hasFocus()&&t()}}var A=(r,t)=>r&&Element.prototype.getAttribute.call(r,t);function M(r,t,e){A(r,t)!==e&&(e===null?Element.prototype.removeAttribute.call(r,t):Element.prototype.setAttribute.call(r,t,e))}var R=r=>r?[...Reflect.
get(HTMLFormElement.prototype,"elements",r)]:[];function ot(r){let t=r.getAttribute("for");return t?r.getRootNode().querySelector(`form#${CSS.escape(t)}`):r.closest("form")}var _=(r,t,e)=>r.dispatchEvent(
new CustomEvent(t,{bubbles:!0,composed:!0,detail:e})),B=globalThis.HTMLElement??class{};function u(r,t,...e){let s=document.createElement(r);for(let[i,n]of Object.entries(t))s.setAttribute(i,n);return s.
append(...e),s}function rt(r,t,...e){let s=u("button",{type:"button",part:"button",...r},...e);return s.addEventListener("click",i=>i.detail<2&&t()),s}function T(r,t){r.textContent!==t&&(r.textContent=
t),r.hidden=!t}var S=()=>performance.getEntriesByType("navigation")[0],q=()=>document.readyState!=="complete",Ot=r=>new URL(r||location.href,document.baseURI).pathname;function Wt(r,t){let e=S();return!e||!q()?!1:e.
responseStatus>=400?!0:document.referrer!==""&&[location.pathname,Ot(t)].includes(Ot(document.referrer))&&e.type==="navigate"&&e.redirectCount===0&&Ot(A(r,"action"))===location.pathname}function zt(r,t){let[e,s]=[r,t].map(a=>Array.from(new Intl.Segmenter(void 0,{granularity:"word"}).segment(a),h=>h.segment)),i=Math.min(e.length,s.length),[n,o]=[0,0];for(;n<i&&e[n]===s[n];)n++;for(;n+
o<i&&e.at(-1-o)===s.at(-1-o);)o++;return n+o===0?[r]:[e.slice(0,n).join(""),u("mark",{},e.slice(n,e.length-o).join("")),e.slice(e.length-o).join("")]}var P=class{element=u("div",{part:"choices",tabindex:"\
-1",hidden:""});#e="";#t;constructor(t){this.#t=t}render(t,e){let s=t?.clashes.size||t?.aside.size?t.fields:new Map,i=(c,f)=>{let m=s.get(c)?.describe(f)??f;return typeof m=="boolean"?e(m?"checked":"u\
nchecked"):m||e("empty")},n=[...t?.clashes??[]].map(([c,f])=>{let m=s.get(c);return{key:c,label:m?.label??"",own:i(c,m?.value??""),saved:i(c,f)}}),o=[...t?.aside.values()??[]].filter(({key:c})=>!t?.clashes.
has(c)).map(({key:c,label:f,value:m})=>({key:c,label:f,own:i(c,m),fits:s.get(c)?.fits(m)})),a=JSON.stringify([n,o,e("yours")]);if(a===this.#e)return;this.#e=a;let h=(c,f,m)=>rt({name:c},()=>this.#t(f,
m),e(c)),l=(c,f,...m)=>u("div",{class:"side"},u("small",{},e(c)),u("div",{part:"value",dir:"auto"},...f),u("div",{class:"actions"},...m)),p=(c,...f)=>u("fieldset",{},u("legend",{},c),...f),b=this.element.
matches(":focus-within");this.element.replaceChildren(...n.length?[u("p",{role:"alert"},e("clash"))]:[],...n.map(({key:c,label:f,own:m,saved:x})=>p(f,l("yours",zt(m,x),h("keepYours",c,!0)),l("theirs",
zt(x,m),h("useTheirs",c,!1)))),...o.length?[u("p",{},e("leftover"))]:[],...o.map(({key:c,label:f,own:m,fits:x})=>p(f,l("yours",[m],...x?[h("putBack",c,!0)]:[],h("discard",c,!1))))),this.element.hidden=
!this.element.firstChild,b&&(this.element.hidden?this.element.parentElement:this.element)?.focus({preventScroll:!0})}};var H=`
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
    max-height: 12em; overflow: auto; padding: .45em .7em; white-space: pre-wrap; overflow-wrap: anywhere;
    background: color-mix(in srgb, currentColor 7%, transparent); border-radius: calc(var(--dibs-radius, .5em) * .75) }
  mark { color: inherit; background: color-mix(in srgb, var(--dibs-warn, #d98a00) 35%, transparent) }
  :is(button, input):focus-visible { outline: 2px solid var(--dibs-accent, #2f6fe4); outline-offset: 2px }`,at={};function D(r,t){at[t]||(at[t]=new CSSStyleSheet).replaceSync(t),r.adoptedStyleSheets.includes(
at[t])||r.adoptedStyleSheets.push(at[t])}var Yt={claiming:"Checking who is editing this\u2026",held:"You are editing this.",unconfirmed:"Editing is paused.",busy:"{who} is editing this.",elsewhere:"You have this open elsewhere.",waiting:"Wai\
ting for {who} to finish\u2026",free:"This is free to edit now.",lost:"{who} took this over.",broken:"{who} ended your editing.",moved:"You continued elsewhere.",expired:"Your turn ended while this pa\
ge was out of touch.",idle:"Your turn ended because this page was not in use.",released:"You are not editing this.",error:"This cannot be opened for editing.",since:"Since {time}.",queue:"Waiting: {wh\
o}.",reason:"Reason: \u201C{reason}\u201D",kept:"What you typed is still here.",stale:"It may have changed since this page loaded.",warning:"Still there? Your turn ends in under a minute.",unavailable:"\
The lock service cannot be reached. Trying again\u2026",unauthorized:"Your sign-in has expired. Sign in again in another tab, or reload.",someone:"Someone",why:"Reason for taking over",edit:"Edit",wait:"\
Wait",stopWaiting:"Stop waiting",takeOver:"Take over",continueHere:"Continue here",keepEditing:"Keep editing",reload:"Reload",retry:"Try again",cancel:"Cancel",saving:"Saving\u2026",restored:"Your uns\
aved changes are back in the form.",merged:"The form now has what was saved meanwhile.",unkept:"This browser cannot keep a draft. Save before you leave.",unfetched:"The saved record could not be read.\
 Trying again\u2026",foreign:"The saved record could not be compared with this form. It may be closed or gone, or you may be signed out.",reshaped:"The record has changed in a way that this form canno\
t show. Reload: what you typed is kept.",clash:"This was also changed by another save. Choose what to keep before you save.",leftover:"You typed this earlier, and it may not have been saved.",yours:"Y\
ours",theirs:"Saved",keepYours:"Keep yours",useTheirs:"Use the saved one",putBack:"Put it back",discard:"Discard",discardDraft:"Discard changes",empty:"(empty)",checked:"Ticked",unchecked:"Not ticked",
holder:"{who} is editing",holderQueue:"{who} is editing, {count} waiting",unknown:"Status unknown"},ht={en:{...Yt},zh:{claiming:"\u6B63\u5728\u786E\u8BA4\u662F\u5426\u6709\u4EBA\u7F16\u8F91\u2026",held:"\
\u4F60\u6B63\u5728\u7F16\u8F91\u3002",unconfirmed:"\u7F16\u8F91\u5DF2\u6682\u505C\u3002",busy:"{who} \u6B63\u5728\u7F16\u8F91\u3002",elsewhere:"\u4F60\u5DF2\u5728\u522B\u5904\u6253\u5F00\u6B64\u8BB0\u5F55\u3002",
waiting:"\u6B63\u5728\u7B49\u5F85 {who} \u5B8C\u6210\u7F16\u8F91\u2026",free:"\u73B0\u5728\u53EF\u4EE5\u7F16\u8F91\u4E86\u3002",lost:"{who} \u5DF2\u63A5\u7BA1\u6B64\u8BB0\u5F55\u3002",broken:"{who} \u7ED3\u675F\
\u4E86\u4F60\u7684\u7F16\u8F91\u3002",moved:"\u4F60\u5DF2\u5728\u522B\u5904\u7EE7\u7EED\u7F16\u8F91\u3002",expired:"\u9875\u9762\u5931\u53BB\u8FDE\u63A5\u671F\u95F4\uFF0C\u4F60\u7684\u7F16\u8F91\u6743\u5DF2\u8FC7\u671F\u3002",
idle:"\u957F\u65F6\u95F4\u672A\u64CD\u4F5C\uFF0C\u4F60\u7684\u7F16\u8F91\u6743\u5DF2\u91CA\u653E\u3002",released:"\u4F60\u672A\u5728\u7F16\u8F91\u6B64\u8BB0\u5F55\u3002",error:"\u65E0\u6CD5\u7F16\u8F91\u6B64\u8BB0\u5F55\u3002",
since:"\u5F00\u59CB\u4E8E {time}\u3002",queue:"\u6B63\u5728\u7B49\u5F85\uFF1A{who}\u3002",reason:"\u539F\u56E0\uFF1A\u201C{reason}\u201D",kept:"\u4F60\u8F93\u5165\u7684\u5185\u5BB9\u4ECD\u7136\u4FDD\u7559\u3002",
stale:"\u9875\u9762\u52A0\u8F7D\u540E\uFF0C\u8BB0\u5F55\u53EF\u80FD\u5DF2\u88AB\u4FEE\u6539\u3002",warning:"\u8FD8\u5728\u5417\uFF1F\u4F60\u7684\u7F16\u8F91\u6743\u5C06\u5728\u4E00\u5206\u949F\u5185\u91CA\u653E\u3002",
unavailable:"\u65E0\u6CD5\u8FDE\u63A5\u9501\u670D\u52A1\uFF0C\u6B63\u5728\u91CD\u8BD5\u2026",unauthorized:"\u767B\u5F55\u5DF2\u8FC7\u671F\u3002\u8BF7\u5728\u5176\u4ED6\u6807\u7B7E\u9875\u91CD\u65B0\u767B\u5F55\uFF0C\u6216\u5237\u65B0\u9875\u9762\u3002",
someone:"\u5176\u4ED6\u4EBA",why:"\u63A5\u7BA1\u539F\u56E0",edit:"\u7F16\u8F91",wait:"\u6392\u961F\u7B49\u5F85",stopWaiting:"\u505C\u6B62\u7B49\u5F85",takeOver:"\u63A5\u7BA1",continueHere:"\u5728\u6B64\u7EE7\u7EED",
keepEditing:"\u7EE7\u7EED\u7F16\u8F91",reload:"\u5237\u65B0",retry:"\u91CD\u8BD5",cancel:"\u53D6\u6D88",saving:"\u6B63\u5728\u4FDD\u5B58\u2026",restored:"\u5DF2\u6062\u590D\u4F60\u672A\u4FDD\u5B58\u7684\u4FEE\u6539\u3002",
merged:"\u8868\u5355\u5DF2\u66F4\u65B0\u4E3A\u6700\u65B0\u4FDD\u5B58\u7684\u5185\u5BB9\u3002",unkept:"\u6B64\u6D4F\u89C8\u5668\u65E0\u6CD5\u4FDD\u7559\u8349\u7A3F\uFF0C\u8BF7\u5728\u79BB\u5F00\u524D\u4FDD\u5B58\u3002",
unfetched:"\u65E0\u6CD5\u8BFB\u53D6\u5DF2\u4FDD\u5B58\u7684\u8BB0\u5F55\uFF0C\u6B63\u5728\u91CD\u8BD5\u2026",foreign:"\u65E0\u6CD5\u5C06\u5DF2\u4FDD\u5B58\u7684\u8BB0\u5F55\u4E0E\u6B64\u8868\u5355\u6BD4\u8F83\u3002\u8BB0\u5F55\u53EF\u80FD\u5DF2\u5173\u95ED\u6216\u5220\u9664\uFF0C\u6216\u4F60\u5DF2\u9000\u51FA\u767B\u5F55\u3002",
reshaped:"\u8BB0\u5F55\u7684\u6539\u52A8\u65E0\u6CD5\u5728\u6B64\u8868\u5355\u4E2D\u663E\u793A\u3002\u8BF7\u5237\u65B0\uFF0C\u4F60\u8F93\u5165\u7684\u5185\u5BB9\u4F1A\u4FDD\u7559\u3002",clash:"\u4EE5\u4E0B\u5185\u5BB9\u4E5F\u88AB\u53E6\
\u4E00\u6B21\u4FDD\u5B58\u4FEE\u6539\u4E86\u3002\u8BF7\u5148\u9009\u62E9\u4FDD\u7559\u54EA\u4E00\u4E2A\uFF0C\u518D\u4FDD\u5B58\u3002",leftover:"\u8FD9\u662F\u4F60\u4E4B\u524D\u8F93\u5165\u7684\u5185\u5BB9\uFF0C\u53EF\u80FD\u5C1A\u672A\u4FDD\u5B58\u3002",
yours:"\u4F60\u7684\u5185\u5BB9",theirs:"\u5DF2\u4FDD\u5B58\u7684\u5185\u5BB9",keepYours:"\u4FDD\u7559\u4F60\u7684\u5185\u5BB9",useTheirs:"\u4F7F\u7528\u5DF2\u4FDD\u5B58\u7684\u5185\u5BB9",putBack:"\u653E\u56DE\
\u8868\u5355",discard:"\u653E\u5F03",discardDraft:"\u653E\u5F03\u4FEE\u6539",empty:"\uFF08\u7A7A\uFF09",checked:"\u5DF2\u52FE\u9009",unchecked:"\u672A\u52FE\u9009",holder:"{who} \u6B63\u5728\u7F16\u8F91",
holderQueue:"{who} \u6B63\u5728\u7F16\u8F91\uFF0C{count} \u4EBA\u7B49\u5F85",unknown:"\u72B6\u6001\u672A\u77E5"}};function W(r){let t=A(r.closest("[lang]"),"lang")||document.documentElement.lang,e=v(()=>Intl.
getCanonicalLocales(t.replace("_","-"))[0])??"en",s={...Yt,...ht.en,...ht[e.split("-")[0]],...ht[e.toLowerCase()]};return{say:(i,n={})=>s[i].replace(/\{(\w+)\}/g,(o,a)=>`\u2068${n[a]??""}\u2069`),names:i=>new Intl.
ListFormat(e).format(i.map(n=>n.owner_name||n.owner||s.someone))||s.someone,clock(i){let n=new Date(i).toDateString()===new Date().toDateString();return new Date(i).toLocaleString(e,{timeStyle:"short",
dateStyle:n?void 0:"medium"})}}}var ke={held:"good",free:"info",waiting:"info",busy:"warn",elsewhere:"warn",unconfirmed:"warn",idle:"warn",lost:"bad",expired:"bad",error:"bad"},xe=["takeOver","discardDraft","edit","retry","wait","co\
ntinueHere","keepEditing","reload","stopWaiting"],Se=["takeOver","discardDraft","stopWaiting","cancel"],ct=class{#e;#t;#s=u("div",{part:"title"});#i=u("div",{part:"detail"});#n=u("span",{});#o=u("inpu\
t",{part:"reason",required:"",pattern:".*\\S.*",maxlength:"300",autocomplete:"off"});#a=u("button",{part:"button",class:"main"});#r;#c;#l;#h;#d;#f="";#m;constructor(t,e){let s=(o,a)=>rt({class:Se.includes(
o)?"":"main",name:o,hidden:""},a),i=o=>{this.#m=o?this.#f:void 0,e.render(),o&&this.#o.focus()};this.#e=t,this.#d=new P(e.choose),this.#l=xe.map(o=>s(o,o==="takeOver"?()=>i(!0):e[o])),this.#r=s("cance\
l",()=>i(!1)),this.#c=u("form",{hidden:""},u("label",{},this.#n,this.#o),this.#a,this.#r),this.#c.addEventListener("keydown",o=>o.key==="Escape"&&i(!1)),this.#c.addEventListener("submit",o=>{o.preventDefault(),
e.takeOver(this.#o.value.trim())});let n=u("div",{role:"status"},this.#s,this.#i);this.#h=u("div",{part:"box",tabindex:"-1"},n,u("div",{class:"actions"},...this.#l),this.#c,this.#d.element),this.#t=t.
attachShadow({mode:"open"}),D(this.#t,`:host { display: block } ${H}`),this.#t.append(this.#h)}pointToChoices(){this.#d.element.focus()}render(t,e,s){let{say:i,names:n,clock:o}=W(this.#e),{ending:a,fault:h,
holders:l,waiters:p}=e,[b]=l,c=s?.draft,f=t==="held",m=f&&e.idleLeft<Math.min(6e4,e.host.terms().idle/2),x=["busy","elsewhere","waiting"].includes(t),w=["lost","expired","idle"].includes(t),k=f?s?.refresh?.
outcome:void 0,y=k==="unfetched"||k==="foreign"||k==="reshaped"?k:f&&e.stale&&"stale",J=s?.submits.isPosting,et=a?.holders?.some(V=>V.owner===a.taken_by),Nt=a?.elsewhere?"moved":et?"lost":"broken",fe=t===
"lost"?a?.taken_by_name||a?.taken_by:n(l);T(this.#s,i(J?"saving":m?"warning":t==="lost"?Nt:t,{who:fe}));let ue=[h&&i(h),x&&!h&&b?.since&&i("since",{time:o(b.since)}),y&&i(y),k==="merged"&&!c?.clashes.
size&&i("merged"),f&&p.length>0&&i("queue",{who:n(p)}),t==="lost"&&Nt!=="moved"&&a?.reason&&i("reason",{reason:a.reason}),t==="error"&&a?.detail,(w||t==="unconfirmed")&&s?.isTyped?i("kept"):c?.restored&&
i("restored"),c&&!c.kept&&i("unkept")];T(this.#i,ue.filter(Boolean).join(`
`)),this.#h.dataset.tone=m||h||y||f&&c?.clashes.size?"warn":ke[t]??"";let me={discardDraft:f&&c?.restored&&!c.clashes.size,edit:w||t==="free"||t==="released",retry:t==="error"||y==="foreign",wait:t===
"busy",continueHere:t==="elsewhere"&&b?.fence,keepEditing:m,reload:!m&&(y==="stale"&&!s?.isTyped||y==="reshaped"&&c?.kept),stopWaiting:t==="waiting",takeOver:(t==="busy"||t==="waiting")&&e.user.me?.role===
"admin"&&b?.fence&&l.length===1};this.#f=`${t} ${b?.fence}`,this.#m!==this.#f&&(this.#m=void 0);let $t=this.#m!==void 0,pe=this.#t.activeElement;for(let V of this.#l)T(V,me[V.name]&&!$t?i(V.name):"");
this.#c.hidden=!$t,T(this.#n,i("why")),T(this.#a,i("takeOver")),T(this.#r,i("cancel")),pe?.closest("[hidden]")&&this.#h.focus({preventScroll:!0}),this.#d.render(c,i)}};var jt=Q();function Jt(r,t){v(()=>sessionStorage.setItem(`dibs:tabs:${r}`,JSON.stringify({...t,by:jt,url:location.href})))}function Vt(r){let t=v(()=>JSON.parse(sessionStorage.getItem(`dibs:tabs:${r}`)??
"")),e=t&&t.by!==jt&&t.url===S()?.name,s=e&&S()?.type==="reload",i=e&&document.wasDiscarded;return{tabs:t?.left||s||i?t.tabs:[],interrupted:!!(s&&t.wanted)}}var Ee=3;function Qt(r,t){return(v(()=>{let s=`dibs:wait:${r}`;return localStorage.setItem(s,`${t} ${Date.now()+st}`),Object.entries(localStorage).filter(([i,n])=>{if(!i.startsWith("dibs:wait:"))return!1;
let[o,a]=n.split(" ").map(Number);return a<Date.now()&&localStorage.removeItem(i),o<t||o===t&&i<s}).length})??0)<Ee}function Kt(r){v(()=>localStorage.removeItem(`dibs:wait:${r}`))}var Oe=3e5,Gt=1e3,K=class{state="released";tab=Q();hold=null;holders=[];waiters=[];ending;fault;stale=!1;usedAt=0;releasing;#e=[];#t;#s=0;#i=0;#n=0;#o=!1;#a=0;#r=!1;#c=!1;#l=0;#h=!1;#d=Oe;constructor(t,e,s){
this.name=t,this.user=e,this.host=s}get idleLeft(){return this.usedAt+this.host.terms().idle-d()}get isWatching(){return["busy","elsewhere","waiting","free"].includes(this.state)}open(t){let{tabs:e,interrupted:s}=Vt(
this.name);this.#e=t===null?e:[t,...e],this.#c=s,this.claim()}claim(){this.hold=null,this.#S("claiming")}wait(){this.hold||this.state==="waiting"||(this.#l=Date.now(),this.#S("waiting"))}takeOver(t){let e=this.
holders[0]?.fence;this.hold||!e||this.#S("claiming",async s=>{await this.host.identify(),await this.#p("take-over",{fence:e,reason:t},s)})}giveUp(t,e=!1){!e&&(this.hold||this.state==="claiming"||this.
state==="waiting")&&(this.releasing=this.user.client.post("release",{name:this.name,tab:this.tab,fence:this.hold?.fence}).catch(()=>{})),this.#u(t)}leave({unloading:t=!1,keep:e=!1}){this.#O({left:!0,mayReload:t}),
this.giveUp("released",e)}tick(){if(this.state==="held"&&d()>=this.#a&&this.#k("unconfirmed"),this.hold&&this.idleLeft<=0&&this.giveUp("idle",this.host.saving()),this.state==="waiting"){let i=Qt(this.
tab,this.#l);this.#h&&!i&&this.#t?.abort(),this.#h=i}let t=!this.#t||this.#t.signal.aborted,e=d()>=this.#i||this.hold&&document.hidden&&!this.#r,s=this.#f[this.state];s&&e&&(t||this.#o)?(this.#i=d()+N,
this.#v(s)):t&&this.state==="held"&&!document.hidden&&d()>=this.#n&&!this.host.saving()&&this.#v(i=>this.#w(i))}async seen(t){if(t instanceof Error)return this.fault=t.code==="unauthorized"?"unauthori\
zed":"unavailable",this.host.changed();let[e,s]=[this.holders[0],t.holders[0]],i=s?.kind==="claim"&&s.owner===(this.user.me?.owner??this.user.id);if(this.holders=t.holders,this.fault=void 0,this.#b(),
this.state!=="waiting"){let a=this.state==="elsewhere"&&e?.owner===s?.owner;return this.#k(i||a?"elsewhere":s?"busy":"free")}if(this.host.changed(),!i)return;let{tab:n}=this;(await this.user.client.post(
"check",{name:this.name,tab:n}).then(()=>null,a=>a.problem))?.code==="lost"&&this.state==="waiting"&&this.tab===n&&this.giveUp("elsewhere")}#f={claiming:t=>this.#m(t),waiting:t=>this.#p("claim",this.#h?
{wait_ms:this.#d}:{},t),granted:t=>this.#g(t),held:t=>this.#g(t),unconfirmed:t=>this.#g(t)};async#m(t){let{ttl:e,idle:s}=this.host.terms(),i=!(e>=5e3)&&"ttl must be a number of seconds, 5 or more"||!(s>
0)&&"idle must be a number of seconds above 0"||this.host.attributeError();if(i)throw new g({code:"invalid",detail:i});await this.releasing,await this.host.identify();try{return await this.#p("claim",
{},t)}catch(n){if(!(n instanceof g&&n.problem.elsewhere&&this.#e.length))throw n}for(let n of this.#e)try{let{fence:o}=await this.user.client.post("check",{name:this.name,tab:n},t);return await this.#p(
"take-over",{fence:o,reason:"continued on the next page"},t)}catch(o){if(!(o instanceof g&&o.code==="lost"))throw o}return this.#p("claim",{},t)}async#p(t,e,s){let[i,{ttl:n,note:o}]=[d(),this.host.terms()],
a=await this.user.client.post(t,{name:this.name,tab:this.tab,ttl_ms:n,note:o,...e},s);if(d()-this.#s>O&&(this.stale=!0),this.#E(),this.#e=[],this.#r=this.#c=!1,this.usedAt=d(),this.hold=a,this.#O(),!e.
wait_ms)return this.#y(a,i);this.#k("granted"),await this.#g(s)}async#g(t){let e=d();this.#r=document.hidden;let s=Math.max(this.host.terms().ttl,document.hidden?st:0);this.#y(await this.user.client.post(
"renew",{name:this.name,tab:this.tab,fence:this.hold?.fence,ttl_ms:s},t),e)}async#w(t){this.#o=!0,this.#n=d()+Gt;try{this.waiters=(await this.user.client.post("check",{name:this.name,tab:this.tab,fence:this.
hold?.fence},t)).waiters??[],this.host.changed()}catch(e){if(!(e instanceof g)||e.code==="lost")throw e}}async#v(t){this.#t?.abort(),this.#o=!1;let e=this.#t=new AbortController;try{await t(e.signal)}catch(s){
if(s instanceof g&&s.code==="lost"&&!s.problem.taken_by&&await this.host.identify().catch(()=>{}),e.signal.aborted)return;if(!(s instanceof g))throw s;this.#x(s.problem)}finally{this.#t===e&&(this.#t=
void 0)}}#y(t,e){let{ttl:s}=this.host.terms();this.hold=t,this.waiters=t.waiters??[],this.fault=void 0,this.#a=e+(t.ttl_ms??0)-s/5,this.#i=e+s/3,this.#n=e+Gt,this.#k(d()<this.#a?"held":"unconfirmed")}#x(t){
let{code:e}=t;if(this.fault=void 0,this.hold||(this.stale=!0),e==="unavailable"||e==="unauthorized")this.fault=e,this.#i=d()+U,this.host.changed();else if(e==="busy")this.holders=t.holders??[],this.#b(),
t.elsewhere?this.#k("elsewhere"):this.#c?this.wait():this.#k(this.state==="waiting"?"waiting":"busy"),this.#c=!1;else if(e==="lost"){if(!this.hold)return;let s=t.taken_by?"lost":this.host.justSaved()?
"released":"expired";this.#u(s,{...t,elsewhere:t.taken_by===this.hold.owner})}else t.field==="wait_ms"&&this.#d>1?(this.#d>>=1,this.#i=0):this.#u("error",t)}async#b(){let{user:t}=this;t.me??=await t.client.
me().catch(()=>{}),this.host.changed()}#S(t,e){this.#t?.abort(),this.#E(),this.#s=d(),this.#i=0,this.#k(t),e&&this.#v(e),this.tick()}#u(t,e){this.#E(),this.#t?.abort(),this.#e=[this.tab,...this.#e].slice(
0,3),this.tab=Q(),this.#t=this.fault=void 0,this.hold=null,this.ending=e,this.#c=!1,this.stale=!0,this.#k(t)}#k(t){this.state==="waiting"&&t!=="waiting"&&this.#E();let e=t!==this.state&&(t==="claiming"||
t==="waiting");this.state=t,e&&this.#O(),this.host.changed()}#E(){Kt(this.tab),this.#h=!1}#O({left:t=!1,mayReload:e=!0}={}){let s=e&&(this.hold!==null||this.state==="waiting");Jt(this.name,{tabs:[this.
tab,...this.#e].slice(0,4),left:t,wanted:s})}};var Tt="dibs",z=["dibs_fence","dibs_tab"];function Ae(r){return r.matches("fieldset, output, object, [type=hidden], [data-dibs-ignore]")?null:r.matches("textarea, input")&&!/^(button|checkbox|color|file|image|radio|range|reset|submit)$/.
test(r.type)?"readonly":"disabled"}function Xt(r,t){let e=r?Element.prototype.querySelectorAll.call(r,"input[type=image]"):[];for(let s of[...R(r),...e]){let i=t?Ae(s):null;for(let n of["readonly","di\
sabled"]){let o=s.getAttribute(n);n===i&&o===null&&s.setAttribute(n,Tt),n!==i&&o===Tt&&s.removeAttribute(n)}M(s,"data-dibs-locked",i)}}function Zt(r,t){let e=R(r),s=e.filter(o=>o.name&&o.getAttribute(
"disabled")===Tt&&!o.closest("fieldset:disabled"));if(!s.length)return;let i=[...t];for(let o of s){let{name:a,type:h}=o;if(o instanceof HTMLSelectElement)for(let l of o.selectedOptions)i.push([a,l.value]);else if(h===
"file")for(let l of o.files?.length?o.files:[new File([],"")])i.push([a,l]);else(o.checked||h==="range"||h==="color")&&i.push([a,o.value])}let n=e.map(o=>o.name);i.sort(([o],[a])=>n.indexOf(o)-n.indexOf(
a));for(let[o]of i)t.delete(o);for(let[o,a]of i)t.append(o,a)}var At=new WeakMap,lt=class{#e=null;#t=!1;#s=z.map(t=>u("input",{type:"hidden",name:t}));#i=new MutationObserver(()=>this.#n());set(t,e){if(t!==
this.#e){this.#e&&At.get(this.#e)===this&&Xt(this.#e,!1),t&&At.set(t,this);for(let s of this.#s)s.remove();this.#i.disconnect(),t&&this.#i.observe(Node.prototype.getRootNode.call(t),{subtree:!0,childList:!0,
attributeFilter:["readonly","disabled","type"]})}this.#e=t,this.#t=e,this.#n()}setClaimFields(t,e){M(this.#s[0],"value",String(t)),M(this.#s[1],"value",e)}#n(){let t=this.#e;if(!(!t||At.get(t)!==this)){
Xt(t,this.#t);for(let e of R(t))z.includes(e.name)&&!this.#s.includes(e)&&e.remove();for(let e of this.#s)e.form!==t&&Element.prototype.append.call(t,e);this.#i.takeRecords()}}};var It="on",te=new WeakSet,Ct=r=>r.type==="hidden"&&/csrf|xsrf|token|nonce/i.test(r.name);function Te(r){return(r.type==="password"||/password|one-time-code|cc-/.test(r.getAttribute("autocomplete")??""))&&
te.add(r),te.has(r)||Ct(r)||z.includes(r.name)?!1:r.matches("input, select, textarea")&&!r.matches("[data-dibs-ignore]")&&!/^(button|file|image|reset|submit)$/.test(r.type)}function ee(r){let t=r.labels?.[0]?.
cloneNode(!0);for(let e of t?.querySelectorAll("select, textarea")??[])e.remove();return t?.textContent?.trim()||r.getAttribute("aria-label")}function se(r){return r instanceof HTMLSelectElement?[...r.
selectedOptions].map(t=>t.value).join(`
`):r.value.replace(/\r\n?/g,`
`)}var Lt=class{constructor(t){this.controls=[t],this.name=t.name,this.type=t.type}get#e(){let[t]=this.controls;return t instanceof HTMLSelectElement?[...t.options]:null}get#t(){return this.type==="ch\
eckbox"||this.type==="radio"}#s=t=>this.type==="radio"?t.value:It;get label(){let[t]=this.controls;return(this.type==="radio"?t.closest("fieldset")?.querySelector("legend")?.textContent:ee(t))||this.name||
t.id}get value(){return this.#t?this.controls.filter(t=>t.checked).map(this.#s)[0]??"":se(this.controls[0])}get initial(){if(this.#t)return this.controls.filter(e=>e.defaultChecked).map(this.#s).at(-1)??
"";let t=this.controls[0].cloneNode(!0);return t.removeAttribute("form"),HTMLFormElement.prototype.reset.call(u("form",{},t)),se(t)}set initial(t){let{value:e,controls:s}=this;if(this.#e)for(let i of this.#e)
i.defaultSelected=t.split(`
`).includes(i.value);else if(this.#t)for(let i of s)i.defaultChecked=this.#s(i)===t;else s[0].defaultValue=t;this.#i(e)}fits(t){let e=this.type==="radio"?this.controls:this.#e;return!e||t===""||t.split(
`
`).every(s=>e.some(i=>i.value===s))}describe(t){if(this.type==="checkbox")return t===It;let e=s=>this.#e?.find(i=>i.value===s)?.label??this.controls.filter(i=>i.value===s).map(ee)[0]??s;return this.#e||
this.type==="radio"?t.split(`
`).map(e).join(`
`):t}parse(t){let e=[t??[]].flat().map(String);return this.type==="checkbox"?t===!0||e.includes(this.controls[0].value)?It:"":e.join(`
`).replace(/\r\n?/g,`
`)}write(t){if(t===this.value)return;let[e]=this.controls;if(this.#t&&(this.type==="radio"?this.controls.find(s=>s.value===t):e)?.click(),t!==this.value){this.#i(t);for(let s of["input","change"])e.dispatchEvent(
new Event(s,{bubbles:!0}))}}#i(t){let[e]=this.controls;if(t!==this.value)if(this.#e)for(let s of this.#e)s.selected=t.split(`
`).includes(s.value);else if(this.#t)for(let s of this.controls)s.checked=this.#s(s)===t;else Reflect.set(Object.getPrototypeOf(e),"value",t,e)}};function I(r,t){let e=new Map,s=new Map;for(let i of R(
r)){if(!Te(i)||i.name===t||!(i.name||i.id))continue;let n=i.type==="checkbox"?`=${i.value}`:i.type==="radio"?"radio":"",o=`${i.name||`#${i.id}`}
${n}
`,a=s.get(o)??0;s.set(o,a+1),n==="radio"&&a>0?e.get(`${o}0`)?.controls.push(i):e.set(o+a,new Lt(i))}return e}var L=(r,t="value")=>new Map([...r].map(([e,s])=>[e,s[t]])),E=(r,t)=>R(r).find(e=>e.name===
t);function Mt(r,t){let[e,s]=[r,t].map(i=>i.replace(/\s+/g,"").toLowerCase());return e===s||/^-?\d{1,12}(\.\d+)?$/.test(e)&&s!==""&&Number(e)===Number(s)}var G=(r="",t="")=>/^\d+$/.test(r)&&/^\d+$/.test(
t)&&BigInt(r)<BigInt(t),ie=(r,t="")=>G(t,r)&&BigInt(r)-BigInt(t)===1n;function ne({base:r,own:t,saved:e,sent:s},{redirected:i,mayBeUndone:n}){if(t===e)return"saved";if(s!==void 0&&s!==r){if(e!==r&&Mt(
e,s))return t===s?"saved":"own";if(i&&t===s)return"aside";if(n)return"clash"}return t===r?"saved":e===r?"own":"clash"}async function dt(r,t,e){let s=new XMLHttpRequest;await new Promise(h=>{s.open("GET",r),s.responseType="document",s.timeout=O,s.setRequestHeader("Accept","text/html"),s.setRequestHeader("Cache-Control",
"no-cache"),s.onloadend=h,s.send()});let{status:i,responseXML:n}=s;if(i===0||i===408||i===429||i>=500)throw new Error(`${r} answered ${i||"nothing"}`);let a=(i===200&&n?[...n.querySelectorAll("dibs-cl\
aim")]:[]).filter(h=>h.getAttribute("name")===t).map(ot)[0];return a&&E(a,e)?a:null}var oe="dibs:draft:",Rt=new Map,ft=(r,t)=>oe+JSON.stringify([r,t]),$=r=>v(()=>JSON.parse(Rt.get(r)??sessionStorage.getItem(r)??"")),ut=r=>r?[...r.aside,...r.changes.filter(({value:t,base:e})=>t!==e)]:
[];function Y(r,t){let e=t&&JSON.stringify(t);Rt.delete(r);try{return e===null?sessionStorage.removeItem(r):e!==sessionStorage.getItem(r)&&sessionStorage.setItem(r,e),!0}catch{return e!==null&&Rt.set(
r,e),e===null}}async function Ie(r,t){if(!t.source||t.aside.length)return;let e=t.source[2],s=await dt(...t.source).catch(()=>null);if(!s||E(s,e)?.value===t.version)return;let i=L(I(s,e)),n=({key:o,base:a,
value:h})=>i.has(o)&&i.get(o)!==a&&Mt(i.get(o)??"",h);t.changes.every(n)&&JSON.stringify($(r))===JSON.stringify(t)&&Y(r,null)}function re(){for(let r of v(()=>Object.keys(sessionStorage))??[]){let t=r.
startsWith(oe)?$(r):void 0;t?.progress&&(t.progress==="posted"&&Y(r,Object.assign(t,{progress:S()?.redirectCount?"redirected":"sent"})),t.source&&S()?.redirectCount&&Ie(r,t))}}var mt=class{clashes=new Map;aside=new Map;restored=!1;kept=!0;#e;#t;#s=new Map;#i=new Map;#n;#o=new Map;#a=new Set;#r;#c;#l=!1;#h=!1;#d=!1;constructor(t,e){this.#e=t,this.#t=e}get fields(){return I(this.#e,
this.#t.version)}get version(){return this.#r}get isChanged(){return[...this.#o.values()].some(({value:t,base:e})=>t!==e)}get#f(){return E(this.#e,this.#t.version)}open({answer:t,revisit:e}){let{fields:s}=this,
{key:i,source:n}=this.#t,o=$(i),a=L(s,n?"initial":"value"),h=this.#r=this.#f?.value,l=n&&e?new Map(a):L(s),p=o?.changes??[];for(let{key:w,base:k,value:y}of p)a.get(w)===y&&k!==void 0&&s.get(w)?.initial===
k&&a.set(w,k);let b=t&&h!==void 0&&!o?.progress&&(!o||h===o.version),c=e&&o?.inAnswer;this.#h=t,this.#s=new Map(b?[]:a),this.#n=o?.progress;for(let w of o?.aside??[])this.aside.set(w.key,w);for(let w of p){
let k=b&&!c&&![w.base,w.value].includes(a.get(w.key));this.#m(w,k?void 0:s.get(w.key),l)}let f=p.filter(w=>w.sent!==void 0),x=f.length>0&&f.every(w=>a.get(w.key)===w.sent)&&(h===void 0?t||!e&&this.#n===
"sent":h===o?.version);x&&this.#w(),!o||x||h!==void 0&&(h===o.version||G(h,o.version))?this.#b(l):(this.#x(o.version),this.#v(a,h,l)),this.keep(),this.restored=!x&&p.length>0&&this.isChanged}#m(t,e,s){
let{key:i,base:n,value:o,sent:a}=t;if(!e?.fits(o)){o!==n&&this.aside.set(i,t);return}s.set(i,o),this.#a.add(i),a!==void 0&&this.#i.set(i,a),n===void 0?this.#s.delete(i):this.#s.set(i,n)}passTo(t){this.
aside=new Map(ut($(t)).map(e=>[e.key,e])),this.#t.key=t,this.#d=!0}notice(t){if(this.#l)return;let[e,s]=[...this.fields].find(([,i])=>i.controls.some(n=>n===t.target))??[];!e||!s||(t.type==="input"&&(this.#d=
!1,this.restored=!1),t.type!=="focusin"?this.#a.add(e):this.#r===void 0&&!this.#a.has(e)&&this.#s.set(e,s.value),this.keep())}keep(){if(this.#l)return;let{fields:t}=this;this.#f&&this.#f.value!==this.#r&&
this.#g(t);for(let[e,s]of t){let[i,n,o]=[s.value,this.#s.get(e),this.#i.get(e)];(this.#r!==void 0||this.#a.has(e))&&(i!==n||o!==void 0)?this.#o.set(e,{key:e,label:s.label,value:i,base:n,sent:o}):this.#o.
delete(e),this.aside.get(e)?.value===i&&this.aside.delete(e)}this.#p()}#p(){if(this.#d)return;let{key:t,source:e}=this.#t,[s,i,n]=[[...this.#o.values()],[...this.aside.values()],this.#n],o={changes:s,
aside:i,progress:n,version:this.#r,inAnswer:this.#h,source:e};this.kept=Y(t,s.length||i.length||n?o:null)}#g(t){for(let[e,s]of t)this.#a.has(e)&&s.value!==this.#s.get(e)?this.#s.delete(e):this.#s.set(
e,s.value);this.#r=this.#f?.value}sending(){this.#d=!1,this.keep(),this.#i=new Map([...this.#o].map(([t,{value:e}])=>[t,e])),this.restored=!1,this.#n="sent",this.keep()}advance(t){this.#n==="sent"&&(this.#n=
t),this.#p()}saved(){for(let[t,e]of this.fields)this.#s.set(t,this.#n?this.#i.get(t)??this.#s.get(t)??e.value:e.value);this.#o.clear(),this.#w(),this.restored=!1,this.keep()}#w(){this.#i.clear(),this.#n=
void 0}merge(t,e){this.keep();let{fields:s}=this,i=L(s);if(e===void 0||e!==this.#r)this.#v(t,e,new Map(i));else{for(let[n,o]of t)(s.get(n)?.type!=="hidden"||!this.#s.has(n))&&this.#s.set(n,o);this.clashes.
clear(),this.#w()}if(this.#t.source)for(let[n,o]of s)o.type!=="hidden"&&(o.initial=t.get(n)??o.initial);return this.keep(),this.restored&&=this.isChanged,[...s].some(([n,o])=>o.type!=="hidden"&&o.value!==
i.get(n))}#v(t,e,s){let i={redirected:this.#n==="redirected",mayBeUndone:e!==void 0&&!ie(e,this.#r)};this.clashes.clear();for(let[n,o]of this.fields){let[a,h]=[s.get(n),t.get(n)];if(a===void 0||h===void 0)
continue;let l=this.#s.get(n),p=ne({base:l,own:a,saved:h,sent:this.#i.get(n)},i);p==="clash"?this.clashes.set(n,h):this.#s.set(n,h),p==="clash"&&(l===h||l===a)&&this.#s.delete(n),p==="aside"&&this.aside.
set(n,{key:n,label:o.label,value:a}),(p==="aside"||p==="saved")&&s.set(n,h)}this.#w(),this.#b(s),this.#c=e,this.#y()}#y(){let t=this.#c;this.clashes.size||t===void 0||(this.#c=void 0,this.#x(t),this.#t.
moved(t))}#x(t){this.#f&&t!==void 0&&(this.#f.value=this.#r=t)}#b(t){this.#l=!0,this.#t.unlocked(()=>this.fields.forEach((e,s)=>e.write(t.get(s)??e.value))),this.#l=!1}choose(t,e){let[s,i]=[this.clashes.
get(t),this.aside.get(t)];if(s!==void 0)e||this.#b(new Map([[t,s]])),this.#s.set(t,s),this.clashes.delete(t),this.#y();else if(i){let n=this.#o.get(t);this.aside.delete(t),e&&(n&&this.aside.set(t,n),this.#a.
add(t),this.#b(new Map([[t,i.value]])))}this.keep(),this.restored&&=this.isChanged}discard(){for(let t of this.clashes.keys())this.choose(t,!1);this.#b(new Map([...this.#s].filter(([t])=>this.#o.has(t)))),
this.#o.clear(),this.#w(),this.restored=!1,this.keep()}};var Le=3e3,pt=class{outcome;#e;#t;#s;#i;#n=d();#o=0;#a=!1;constructor(t,e,s,i){this.#e=t,this.#t=e,this.#s=s,this.#i=i}get isAwaited(){return!this.outcome&&d()<this.#n+Le}end(){this.#a=!0}async tick(){
if(!(this.#a||d()<this.#o)){this.#o=1/0;try{this.outcome=await this.#r()}catch(t){console.warn("dibs: the saved record could not be read:",t),this.outcome="unfetched",this.#o=d()+U}this.#a||this.#i(this.
outcome)}}async#r(){let[t,e,s]=["name","version","src"].map(o=>this.#e.getAttribute(o)),i;if(_(this.#e,"dibs-refresh",{respondWith:o=>{i=o}}),i)return this.#c(await i,e);if(!t||!e||s===null)return"una\
sked";let n=await dt(s,t,e);return n?this.#l(n,e):"foreign"}#c(t,e){if(e&&t[e]==null)return"foreign";let s=[...this.#s.fields].filter(([,i])=>Object.hasOwn(t,i.name));return this.#h(new Map(s.map(([i,
n])=>[i,n.parse(t[n.name])])),e?String(t[e]):void 0,!0)}#l(t,e){for(let o of R(t).filter(Ct))E(this.#t,o.name)?.setAttribute("value",o.value);let[s,i]=[this.#s.fields,I(t,e)],n=[...s,...i].every(([o,a])=>!a.
name||s.has(o)&&i.has(o));return this.#h(L(i),E(t,e)?.value,n)}#h(t,e,s){let i=this.#s;if(this.#a)return"unasked";if(G(e,i.version))throw new Error(`got version ${e}, and the form has ${i.version}`);return!(s&&
[...i.fields].every(([o,a])=>a.fits(t.get(o)??"")))&&e!==i.version?"reshaped":i.merge(t,e)?"merged":"current"}};var ae=3e4,gt=class{#e;#t;#s;#i={at:-1/0,event:null,content:"",action:"",leaves:!1,stopped:!1};#n=!1;#o=-1/0;constructor(t,e,s){this.#e=t,this.#t=e,this.#s=this.#a();let i=Node.prototype.getRootNode.call(
t),n=(a,h,l)=>a?.addEventListener(h,l,{capture:!0,signal:s});n(i,"submit",a=>a.target===t&&this.#c(a)),n(i,"formdata",a=>a.target===t&&this.#d(a.formData)),n(i,"click",a=>Element.prototype.closest.call(
a.target,"button, input[type=button], [role=button]")&&this.#r()),n(i,"turbo:submit-end",a=>a.target===t&&a.detail.fetchResponse?.redirected&&e.redirected()),n(window,"pageswap",a=>this.#f(a.activation?.
entry.url)),n(Reflect.get(window,"navigation"),"navigateerror",()=>this.#i.stopped=!0);let o=()=>{this.#l(null,null),HTMLFormElement.prototype.submit.call(t)};v(()=>Object.defineProperty(t,"submit",{value:o,
configurable:!0})),s.addEventListener("abort",()=>t.submit===o&&Reflect.deleteProperty(t,"submit"))}get isPosting(){return this.mayBeInFlight&&!this.#i.stopped}get mayBeInFlight(){let{at:t,event:e,leaves:s}=this.#i;
return s&&!e?.defaultPrevented&&d()<t+ae}get wasJustSent(){return d()<this.#o+ae}#a(){return JSON.stringify([...L(I(this.#e,null))])}#r(){this.#n=!0,setTimeout(()=>this.#n=!1)}#c(t){let{submitter:e}=t;
if(e?.hasAttribute("data-dibs-ignore"))return this.#r();if(!(this.isPosting&&this.#i.content===this.#a()+e?.getAttribute("value"))&&this.#t.allow())return this.#l(t,e);t.preventDefault(),t.stopImmediatePropagation()}#l(t,e){
let s=o=>A(e,`form${o}`)??A(this.#e,o)??"",i=s("method").toLowerCase()==="post"&&["","_self","_top","_parent"].includes(s("target")),n=new URL(s("action")||location.href,document.baseURI).href;this.#i=
{at:d(),event:t,content:this.#a()+e?.getAttribute("value"),action:n,leaves:i,stopped:!1},this.#r(),this.#h()}#h(){this.#o=d(),this.#t.sending()}#d(t){if(Zt(this.#e,t),this.#n)this.#h();else if(this.#a()===
this.#s)for(let e of z)t.delete(e)}#f(t){!this.isPosting||!t||t===this.#i.action||(this.#t.redirected(),new URL(t).pathname!==location.pathname&&(this.#i.leaves=!1))}};var wt=class{draft;refresh;guard=new lt;#e;#t;#s;#i;#n;#o=new AbortController;#a=!0;#r=!1;#c=!1;#l;constructor(t,e,s,i){let{signal:n}=this.#o;this.form=e,this.#e=t,this.#t=i,this.#s=t.getAttribute("na\
me")??"",this.#i={answer:Wt(e,t.getAttribute("src")),revisit:s||q()&&S()?.type!=="navigate"},this.#n=this.#d?.value,this.submits=new gt(e,{allow:i.allowSave,sending:()=>this.draft?.sending(),redirected:()=>this.
draft?.advance("redirected")},n);for(let o of["focusin","input","change"])Node.prototype.getRootNode.call(e).addEventListener(o,a=>this.#f(a),{signal:n});I(e,null),this.lock(!0),q()&&this.#m()}get#h(){
return{version:this.#e.getAttribute("version"),src:this.#e.getAttribute("src")}}get#d(){return E(this.form,this.#h.version)}get attributeError(){let{version:t,src:e}=this.#h;return t===null?e===null?void 0:
"src needs version, the name of the form's version field":this.#d?void 0:`version must name a field of the form, and it has no "${t}"`}get isTyped(){return this.#c||!!this.draft?.isChanged}typedInFrame(){
this.#c=!0}lock(t){this.#a=t,this.guard.set(this.form,t&&!this.#r)}openDraftOf(t){if(t===this.#l||this.attributeError)return;this.#l=t;let e=ft(t,this.#s);if(this.draft?.isChanged)return this.draft.passTo(
e);let{version:s,src:i}=this.#h;this.draft=new mt(this.form,{key:e,version:s,source:s!==null&&i!==null?[new URL(i,document.baseURI).href,this.#s,s]:void 0,unlocked:n=>{this.#r=!0,this.lock(this.#a),n(),
this.#r=!1,this.lock(this.#a)},moved:n=>_(this.#e,"dibs-merge",{version:n})}),this.draft.open(this.#i)}startRefresh(){this.stopRefresh(),this.draft&&(this.refresh=new pt(this.#e,this.form,this.draft,this.#t.
refreshed),queueMicrotask(()=>this.refresh?.tick()))}stopRefresh(){this.refresh?.end(),this.refresh=void 0}tick(){this.submits.isPosting||this.refresh?.tick(),this.draft?.keep()}unload(){this.draft?.keep(),
this.submits.isPosting&&this.draft?.advance("posted"),this.#e.hasAttribute("src")&&this.#n!==void 0&&this.#d?.setAttribute("value",this.#n)}close(){this.#o.abort(),this.stopRefresh(),this.guard.set(null,
!1)}#f(t){t.target.form===this.form&&(this.draft?.notice(t),this.#t.changed())}#m(){let t=A(this.form,"autocomplete");M(this.form,"autocomplete","off"),addEventListener("pageshow",()=>setTimeout(()=>M(
this.form,"autocomplete",t)),{once:!0})}};var he=512,j=new Map,ce,le=0,_t=!1,de=new WeakMap;async function Ce(r,t){let e=de.get(r)??new Map;de.set(r,e);let s=new Map,i=async n=>{try{for(let o of await r.get(n))s.set(o.name,o)}catch(o){if(!(o instanceof
g))throw o;for(let a of n)s.set(a,o);if(o.code==="forbidden"){let a=await r.me().then(l=>l.prefixes,()=>null),h=n.filter(l=>a?.some(p=>l.startsWith(p)));h.length<n.length&&await i(h)}else o.code==="in\
valid"&&n.length>1?(await i(n.slice(0,n.length>>1)),await i(n.slice(n.length>>1))):o.code==="invalid"&&e.set(n[0],o)}};for(let n of t)(n.length>he||/\p{Cs}/u.test(n))&&e.set(n,new g({code:"invalid",detail:`\
name must be UTF-8 of at most ${he} bytes`})),e.has(n)&&s.set(n,e.get(n));return await i([...t].filter(n=>!s.has(n))),s}async function Me(){if(document.hidden||!j.size)return;let r=++le,t=new Map;for(let e of j.
keys()){let s=C(e);t.set(s,(t.get(s)??new Set).add(e.getAttribute("name")??""))}for(let[e,s]of t){_t&&await e.verify().catch(()=>{});let i=await Ce(e.user.client,s);if(r!==le)return;for(let[n,o]of j){
let a=i.get(n.getAttribute("name")??"");a&&C(n)===e&&o(a)}}_t=!1,Dt(N)}function Dt(r){clearTimeout(ce),ce=setTimeout(Me,r)}function X(){_t=!0,Dt(0)}function bt(r,t){j.size||Dt(N),j.set(r,t)}function Z(r){
j.delete(r)}var Re=500,_e=100,De=1e4,tt=new Set,vt=class extends B{static observedAttributes=["name"];#e;#t;#s;#i="released";#n;#o=!1;#a=-1/0;#r=0;#c=new ct(this,{edit:()=>this.claim(),retry:()=>this.hold?this.#t?.
startRefresh():this.claim(),wait:()=>this.wait(),stopWaiting:()=>this.#e?.giveUp("busy"),takeOver:t=>this.takeOver(t),continueHere:()=>this.takeOver("continued in another tab"),keepEditing:()=>this.#u(),
reload:()=>this.reload(),discardDraft:()=>(this.#t?.draft?.discard(),this.#u()),choose:(t,e)=>(this.#t?.draft?.choose(t,e),this.#u()),render:()=>this.#u()});#l={terms:()=>({ttl:this.#v("ttl",6e4),idle:this.#v(
"idle",1/0),note:this.getAttribute("note")??void 0}),attributeError:()=>this.#t?.attributeError,identify:()=>this.#p(),saving:()=>!!this.#t?.submits.isPosting,justSaved:()=>!!this.#t?.submits.wasJustSent,
changed:()=>this.#u()};get state(){return this.#i}get hold(){return this.#e?.hold??null}get tab(){return this.#e?.tab??""}get stale(){return this.#e?.stale??!1}set stale(t){this.#e&&(this.#e.stale=t),
this.#u()}get form(){return ot(this)}claim(){!this.hold&&this.#s&&this.#e?.claim()}wait(){this.#s&&this.#e?.wait()}takeOver(t){this.#s&&this.#e?.takeOver(t)}release(){this.#e?.giveUp("released")}reload(){
this.#o=!0,location.reload()}saved(){this.#t?.draft?.saved(),this.hold&&this.#t?.startRefresh(),this.#u()}connectedCallback(){if(tt.delete(this)&&this.#s)return;let{signal:t}=this.#s=new AbortController,
e=this.hasAttribute("state")||q()&&S()?.type==="back_forward",s=this.getRootNode();D(s,":where([data-dibs-locked]) { opacity: .65; cursor: not-allowed }");let i=Ht(s,h=>this.#x(h),t),n=setInterval(()=>(i(),
this.#y()),Re);t.addEventListener("abort",()=>clearInterval(n));for(let h of["visibilitychange","focus"])addEventListener(h,()=>this.#b(),{signal:t});let o=!1;addEventListener("pagehide",()=>{o=!["los\
t","expired","idle","released","error"].includes(this.#i),this.#t?.unload(),this.#f(!0)},{signal:t,capture:!0}),addEventListener("pageshow",h=>h.persisted&&this.#h(!0,o),{signal:t,capture:!0});let a=()=>!t.
aborted&&!this.#t&&this.isConnected&&this.#h(e);document.readyState==="loading"?addEventListener("DOMContentLoaded",a):queueMicrotask(a)}disconnectedCallback(){tt.add(this),setTimeout(()=>tt.has(this)&&
this.#m(),_e)}attributeChangedCallback(t,e,s){!this.#s||!this.#e||e===s||(this.#f(!1),this.#h(!1))}#h(t,e=!0){let s=this.getAttribute("name")??"",i=[...tt].find(a=>a.#e?.name===s&&(a.hold||a.#e.state===
"claiming")),n=i&&i.#e;i&&(i.#e=void 0,i.#m());let o=this.#e=n??new K(s,C(this).user,this.#l);o.host=this.#l,o.stale=t,this.#o=!1,this.#d(t),n?o.claim():e?o.open(this.getAttribute("from-tab")):this.#g(),
this.#u()}#d(t){let{form:e}=this;this.#t?.close(),this.#n=void 0,this.#t=e?new wt(this,e,t,{allowSave:()=>this.#S(),changed:()=>this.#u(),refreshed:s=>{this.#e&&(s==="current"||s==="merged")&&(this.#e.
stale=!1),this.#u()}}):void 0}#f(t){let e=this.#o||this.#t?.submits.mayBeInFlight;this.#t?.close(),this.#t=void 0,this.#e?.leave({unloading:t,keep:e})}#m(){tt.delete(this),this.#f(!1),this.#s?.abort(),
this.#s=this.#e=void 0,Z(this)}async#p(){this.#r=d(),await C(this).verify().finally(()=>this.#w());let t=this.#e?.user.id;t!==void 0&&this.#t?.openDraftOf(t)}#g(){this.#p().catch(()=>{})}#w(){let[t,{user:e}]=[
this.#e,C(this)];if(!(!t||!this.isConnected)){if(t.user.id===void 0||t.user.id===e.id)return void(t.user=e);t.leave({}),this.#e=new K(t.name,e,this.#l),this.#e.stale=!0,this.#e.releasing=t.releasing,this.#e.
open(null)}}#v(t,e){return this.hasAttribute(t)?Math.round(Number(this.getAttribute(t))*1e3):e}#y(){!this.#e||!this.isConnected||(this.#w(),d()<this.#a+De&&d()>this.#r+N&&this.#g(),(this.#t?this.#t.form!==
this.form:this.form&&this.#i!=="released")&&(this.#d(!1),this.#g()),this.#e.tick(),this.#t?.tick(),this.#u())}#x(t){this.#e&&(this.#e.tick(),this.#e.usedAt=this.#a=d(),t?.type==="input"&&t.target.ownerDocument!==
document&&this.#t?.typedInFrame())}#b(){!document.hidden&&this.#e&&this.#g(),this.#y()}#S(){return this.#y(),this.#i!=="held"?!1:this.#t?.draft?.clashes.size?(this.#c.pointToChoices(),!1):!0}#u(){let[
t,e]=[this.#e,this.#t];if(!t)return;let s=t.hold?.fence;s!==this.#n&&(!s||t.state==="held"&&e?.draft)&&(this.#n=s,s?e?.startRefresh():e?.stopRefresh());let n=t.state==="granted"||t.state==="held"&&this.#i!==
"held"&&e?.refresh?.isAwaited?"claiming":t.state;if(t.hold&&e?.guard.setClaimFields(t.hold.fence,t.tab),e?.lock(n!=="held"),t.isWatching?bt(this,a=>t.seen(a)):Z(this),this.#c.render(n,t,e),M(this,"sta\
te",n),n===this.#i)return;this.#i=n;let o={state:n,hold:t.hold};queueMicrotask(()=>_(this,"dibs-change",o))}};var yt=class extends B{#e="";#t=new P(t=>this.#n(t));#s=u("div",{part:"box","data-tone":"warn",tabindex:"-1",hidden:""},this.#t.element);constructor(){super();let t=this.attachShadow({mode:"open"});D(
t,`:host { display: contents } ${H}`),t.append(this.#s)}async connectedCallback(){let t=C(this);await t.verify().catch(()=>{}),t.user.id!==void 0&&(this.#e=ft(t.user.id,this.getAttribute("name")??""),
this.#o())}get#i(){return ut($(this.#e))}#n(t){let e=this.#i.filter(s=>s.key!==t);Y(this.#e,e.length?{changes:[],aside:e}:null),this.#o()}#o(){let t=new Map(this.#i.map(e=>[e.key,e]));this.#t.render({
aside:t,clashes:new Map,fields:new Map},W(this).say),this.#s.hidden=!t.size}};var kt=class extends B{static observedAttributes=["name"];#e=null;#t=u("span",{part:"badge",hidden:""});#s=u("slot",{hidden:""});constructor(){super();let t=this.attachShadow({mode:"open"});D(t,H),t.append(
this.#t,this.#s)}get lock(){return this.#e}connectedCallback(){bt(this,t=>this.#i(t)),X()}disconnectedCallback(){Z(this)}attributeChangedCallback(){X()}#i(t){let e=t instanceof Error?null:t,{say:s,names:i,
clock:n}=W(this),o=e?e.holders.length?"held":"free":"unknown",a=e?.holders[0]?.since,h=this.#t.textContent;this.#e=e,e?T(this.#t,o==="free"?"":s(e.waiting?"holderQueue":"holder",{who:i(e.holders),count:e.
waiting})):T(this.#t,s("unknown")),this.#t.dataset.tone=e?"warn":"",this.#t.title=t instanceof Error?t.message:a?s("since",{time:n(a)}):"",this.#s.hidden=o!=="free",!(o===this.getAttribute("state")&&h===
this.#t.textContent)&&(this.setAttribute("state",o),_(this,"dibs-holder-change",{state:o,lock:e}))}};globalThis.customElements&&!customElements.get("dibs-claim")&&(re(),customElements.define("dibs-claim",vt),customElements.define("dibs-draft",yt),customElements.define("dibs-holder",kt),document.addEventListener(
"visibilitychange",X));export{vt as ClaimElement,F as Client,g as DibsError,kt as HolderElement,ht as texts};
