// Code generated from dibs's clients/js/src by `npm run build`. DO NOT EDIT. MIT licence.
function w(n){try{return n()}catch{return}}var[Ue,tt,st]=[0,Date.now(),performance.now()];function d(){let[n,e]=[Date.now(),performance.now()];return[Ue,tt,st]=[Ue+Math.max(n-tt,e-st),n,e],Ue}var j=()=>Array.
from(crypto.getRandomValues(new Uint32Array(4)),n=>n.toString(16).padStart(8,"0")).join(""),A=1e4,J=2e3,U=3e3,pe=18e4;var v=class extends Error{constructor(e){super(e.detail),this.name="DibsError",this.code=e.code,this.problem=e}};var Yt=1e3;async function it(n,e,t,{signal:s,ttl_ms:i=3e4,...r}){if(typeof t!="function")throw new v({code:"invalid",field:"work",detail:"invalid work: it must be a function"});let o=d(),{lease:a,...c}=await n.
post("acquire",{...r,name:e,ttl_ms:i},s),h=new AbortController,[u,l]=[0,0],m,g=y=>{[u,l]=[o+(y.ttl_ms??0)-i/5,o+i/3]},x=()=>d()>=u&&h.abort(new v({code:"lost",detail:`the lease on ${JSON.stringify(e)}\
 was not renewed in time`})),f=async()=>{if(x(),d()<l)return;m?.abort();let y=m=new AbortController;o=d(),l=o+i/5;try{g(await n.post("renew",{name:e,lease:a},y.signal))}catch(T){if(y.signal.aborted)return;
let fe=T instanceof v&&T.code==="lost";l=fe?1/0:Math.min(l,d()+J),fe&&h.abort(T)}},k,b;try{g(c),d()>=l&&(o=d(),g(await n.post("renew",{name:e,lease:a},s))),x(),h.signal.throwIfAborted(),k=setInterval(
f,Math.min(i/20,Yt)),b=await t(s?AbortSignal.any([h.signal,s]):h.signal,c),x()}finally{clearInterval(k),m?.abort(),await n.post("release",{name:e,lease:a}).catch(y=>y.code==="lost"&&h.abort(y))}return h.
signal.throwIfAborted(),b}var nt=n=>atob(n.split(".")[1].replaceAll("-","+").replaceAll("_","/")),me=n=>w(()=>JSON.parse(nt(n)).exp*1e3)??1/0;function ge(n){return w(()=>JSON.parse(nt(n).replace(/("sub"\s*:\s*)(-?\d+)/,'$1"$2"')).
sub)}var zt=4e3,Vt=["busy","lost","invalid","forbidden"],Y=class{#e;#t;#s;#i;constructor({service:e,token:t,refresh:s}={}){this.#e=e?e.replace(/\/*$/,"/"):import.meta.url.replace(/[^/?#]*([?#].*)?$/,""),this.#t=
t,this.#s=s}me(){return this.#n("me",{},"role",A)}post(e,t,s){let i={method:"POST",body:JSON.stringify(t),keepalive:e==="release"||e==="take-over"},r=e==="release"||e==="break"?"":e==="claim-all"?"hol\
ds":"name";return this.#n(e,i,r,A+(t.wait_ms??0),s)}withLock(e,t,s={}){return it(this,e,t,s)}async get(e,t){let s=[];for(let r of typeof e=="string"?[e]:e){let o=new URLSearchParams({name:r}).toString();
s.length&&s[0].length+o.length<zt?s[0]+=`&${o}`:s.unshift(o)}let i=[];for(let r of s.reverse())i.push(...(await this.#n(`locks?${r}`,{},"locks",A,t)).locks);return i}async#n(e,t,s,i,r){if(!w(()=>new Request(
this.#e).url.startsWith("http")))throw new v({code:"invalid",detail:"invalid service: it must be an http:// or https:// URL"});let o=()=>fetch(`${this.#e}v1/${e}`,{...t,cache:"no-store",credentials:this.#t?
"same-origin":"include",signal:AbortSignal.any([AbortSignal.timeout(i),...r?[r]:[]]),headers:{...t.body?{"Content-Type":"application/json"}:{},...this.#t?{Authorization:`Bearer ${this.#t}`}:{}}}),a,c;
try{this.#t?me(this.#t)<Date.now()+6e4&&this.#o():await this.#o();let g=this.#t;a=await o(),a.status===401&&this.#t===g&&await this.#o(),a.status===401&&this.#t!==g&&(a=await o()),c=await a.text()}catch(g){
throw r?.throwIfAborted(),new v({code:"unavailable",detail:`no answer from ${this.#e}: ${g}`})}r?.throwIfAborted();let h=w(()=>JSON.parse(c));if(a.ok&&h&&(!s||h[s]!==void 0))return h;let{status:u}=a,l=!a.
ok&&typeof h?.code=="string"&&typeof h.detail=="string",m=u===401?"unauthorized":l&&Vt.includes(h.code)?h.code:"unavailable";throw new v({detail:`${this.#e} answered ${u}, and not as dibs does`,...l?h:
{},code:m})}#o(){return this.#i??=this.#s?.().then(e=>{this.#t=e}).catch(e=>console.warn("dibs: no new token:",e)).finally(()=>this.#i=void 0),this.#i}};var Kt=d(),We=class{#e;#t;#s;#i;#n;constructor(e,t,s){this.#e=e,this.#t=t,this.#s=s,this.#i=!!t&&d()<Kt+1e3,this.user=this.#r(ge(t))}verify(){return this.#n??=this.#o().finally(()=>this.#n=void 0)}async#o(){
if(this.#s&&!this.#i&&await this.#a(),this.#i=!1,!ge(this.#t))try{let e=await new Y({service:this.#e,token:this.#t}).me();this.user={...this.#r(e.owner),me:e}}catch(e){throw e instanceof v&&e.code==="\
unauthorized"&&(this.user=this.#r(void 0)),e}}async#a(){let e=await fetch(this.#s,{cache:"no-store",signal:AbortSignal.timeout(A)}).catch(()=>null),t=(await e?.text().catch(()=>""))?.trim()??"",s=e?.ok&&
/^[\w.~+/=-]+$/.test(t),i=e&&(e.redirected||e.status===401||e.status===403);if(s||i){this.#t=s?t:"";let o=s?ge(t)??this.user.id:void 0;this.user={...this.#r(o),me:o===this.user.id?this.user.me:void 0}}
if(s)return;let r=this.#t&&me(this.#t)>Date.now()?"unavailable":"unauthorized";throw new v({code:r,detail:`${this.#s} gave no token`})}#r(e){let t=async()=>{if(await this.#a(),e!==void 0&&e!==this.user.
id)throw new Error("someone else has signed in");return this.#t};return{id:e,client:new Y({service:this.#e,token:this.#t,refresh:this.#s?t:void 0})}}},ot=new Map;function I(n){let[e,t,s]=["service","t\
oken","token-url"].map(o=>n.getAttribute(o)??document.querySelector(`meta[name="dibs-${o}"]`)?.getAttribute("content")??""),i=JSON.stringify([e,t,s]),r=ot.get(i)??new We(e,t,s);return ot.set(i,r),r}var Gt=["input","keydown","pointerdown","click","wheel"];function ae(n){if(!n)return[];let e=[...n instanceof Element?Element.prototype.querySelectorAll.call(n,"iframe"):n.querySelectorAll("iframe")];
return[...e,...e.flatMap(t=>ae(t.contentDocument)),...ae(n.activeElement?.shadowRoot)]}function rt(n,e,t){let s=i=>Gt.forEach(r=>i.addEventListener(r,e,{capture:!0,passive:!0,signal:t}));return s(n),()=>{
for(let i of ae(document))i.contentDocument?s(i.contentDocument):i.getRootNode().activeElement===i&&i.ownerDocument.hasFocus()&&e()}}var M=(n,e)=>n&&Element.prototype.getAttribute.call(n,e);function L(n,e,t){M(n,e)!==t&&(t===null?Element.prototype.removeAttribute.call(n,e):Element.prototype.setAttribute.call(n,e,t))}var _=n=>n?[...Reflect.
get(HTMLFormElement.prototype,"elements",n)]:[];function we(n){let e=n.getAttribute("for");return e?n.getRootNode().querySelector(`form#${CSS.escape(e)}`):n.closest("form")}var D=(n,e,t)=>n.dispatchEvent(
new CustomEvent(e,{bubbles:!0,composed:!0,cancelable:!0,detail:t}));function E(){let{type:n,redirectCount:e}=performance.navigation;return performance.getEntriesByType("navigation")[0]??{type:["naviga\
te","reload","back_forward"][n],redirectCount:e,name:location.href}}var at=!0;globalThis.document&&setTimeout(()=>at=!1);var he=()=>at||document.readyState!=="complete",z=globalThis.HTMLElement??class{};
function p(n,e,...t){let s=document.createElement(n);for(let[i,r]of Object.entries(e))s.setAttribute(i,r);return s.append(...t),s}function be(n,e,...t){let s=p("button",{type:"button",part:"button",...n},
...t);return s.addEventListener("click",i=>i.detail<2&&e()),s}function R(n,e){n.textContent!==e&&(n.textContent=e),n.hidden=!e}var W=["dibs_fence","dibs_tab"],ht=["beforeinput","paste","cut","drop","dragstart","click"],Qt=["keydown","keypress","pointerdown","mousedown","dblclick","touchstart","touchend"],ct="dibs-claim, [data\
-dibs-ignore], summary, [role=tab], a[href]:not([href^='#'], [href^='javascript:'])",Xt="select, [type=radio], [type=range], [type=color], [type^=date], [type=time], [type=month], [type=week]",lt=new WeakMap,
ve=class{#e;#t;#s;#i=!1;#n=W.map(e=>p("input",{type:"hidden",name:e}));#o=new WeakMap;constructor(e,t,s){this.#e=e,this.#t=t,this.#s=s,lt.set(e,this),this.#a(window),addEventListener("blur",()=>this.set(
this.#i),{signal:s}),s.addEventListener("abort",()=>{this.set(!1);for(let i of this.#n)i.remove()}),this.set(!0)}set(e){let t=this.#e;if(this.#i=e,lt.get(t)===this){for(let s of _(t)){if(W.includes(s.
name)&&!this.#n.includes(s)&&s.remove(),s.matches("fieldset, output, object, [type=hidden]"))continue;let i=e&&!s.closest(ct);i&&s.matches(":focus")&&!s.hasAttribute("data-dibs-locked")&&this.#r(s);let r=s.
getAttribute("data-dibs-locked")??(s.hasAttribute("aria-disabled")?"":"aria");r&&L(s,"aria-disabled",i?"true":null),L(s,"data-dibs-locked",i?r:null)}for(let s of this.#n)s.form!==t&&Element.prototype.
append.call(t,s);if(e)for(let s of ae(t))s.contentDocument?.defaultView&&this.#a(s.contentDocument.defaultView)}}setClaimFields(e,t){L(this.#n[0],"value",String(e)),L(this.#n[1],"value",t)}#a(e){for(let t of[
...ht,...Qt,"focusin","input","change"])e.addEventListener(t,this.#h,{capture:!0,passive:!1,signal:this.#s})}#r(e){e.matches("input:not([type=checkbox], [type=radio], [type=file]), select, textarea")&&
this.#o.set(e,new S(e).value)}#h=e=>{let{type:t,key:s="",ctrlKey:i,metaKey:r}=e;if(!this.#i||this.#t()||!e.isTrusted&&t!=="click"||/^(Tab|Escape|F\d+)$/.test(s))return;let o=e.composedPath(),[a]=o,c=e.
currentTarget!==window||o.some(l=>l.form===this.#e||l===this.#e),h=l=>o.some(m=>m instanceof Element&&Element.prototype.matches.call(m,l));if(!c||h(ct))return;if(t==="focusin")return this.#r(a);e.stopImmediatePropagation(),
(ht.includes(t)||h(Xt)&&!i&&!r)&&e.preventDefault();let u=t==="input"?this.#o.get(a):void 0;u!==void 0&&new S(a).set(u)}};var ye=n=>(n??"").replace(/\s+/g," ").trim();function V(n){let e=/<\/\w+>|<br/i.test(n)&&w(()=>new DOMParser().parseFromString(n,"text/html").body);if(!e)return n;for(let t of e.querySelectorAll("p, d\
iv, br, li, tr, h1, h2, h3, h4, blockquote"))t.after(`
`);return(e.textContent??"").replace(/\n+/g,`
`).trim()}function $(n,e=()=>""){return n instanceof Element?Element.prototype.matches.call(n,"button, script, style, [contenteditable], [role=application]")?"":Element.prototype.matches.call(n,"input\
, select, textarea")?e(n):[...n.childNodes].map(t=>$(t,e)).filter(Boolean).join(" "):n instanceof Text?ye(n.data):""}function K(n){let e=CSS.escape(n.id),t=i=>Reflect.get(i,"labels")?.[0],s=t(n)??n.closest(
"label")??(e&&[...n.ownerDocument.querySelectorAll(`[input="${e}"], [id^="${e}-"]`)].map(t).find(Boolean));return s&&$(s)||n.getAttribute("aria-label")||""}var Zt="on",es="[data-dibs-ignore], [data-dibs-ignore] *, trix-toolbar *, [role=combobox]:not([name])",dt=new WeakSet,qe=n=>n.type==="hidden"&&/csrf|xsrf|token|nonce/i.test(n.name);function He(n){return(n.
type==="password"||/password|one-time-code|cc-/.test(n.getAttribute("autocomplete")??""))&&dt.add(n),dt.has(n)||qe(n)||W.includes(n.name)||!(n.name||n.id)?!1:n.matches("input, select, textarea")&&!n.matches(
es)&&!/^(button|file|image|reset|submit)$/.test(n.type)}var ut=n=>n.checkVisibility({opacityProperty:!0,visibilityProperty:!0})&&n.getBoundingClientRect().width>2;function ft(n){return n instanceof HTMLSelectElement?
[...n.selectedOptions].map(e=>e.value).sort().join(`
`):n.value.replace(/\r\n?/g,`
`)}var S=class{constructor(e){this.controls=[e],this.name=e.name||`#${e.id}`,this.type=e.type,this.isTickable=this.type==="checkbox"||this.type==="radio",this.options=e instanceof HTMLSelectElement?[...e.
options]:null}#e=e=>this.type==="radio"?e.value:Zt;get label(){let[e]=this.controls;return(this.type==="radio"?e.closest("fieldset")?.querySelector("legend")?.textContent:K(e))||this.name}get value(){
return this.isTickable?this.controls.filter(e=>e.checked).map(this.#e)[0]??"":ft(this.controls[0])}get initial(){if(this.isTickable)return this.controls.filter(t=>t.defaultChecked).map(this.#e).at(-1)??
"";let e=this.controls[0].cloneNode(!0);return e.removeAttribute("form"),HTMLFormElement.prototype.reset.call(p("form",{},e)),ft(e)}get isVisible(){return this.controls.some(e=>ut(e)||this.isTickable&&
[...e.labels??[]].some(ut))}get parts(){return[this.value]}get shown(){return this.describe(this.value)}get place(){let[e]=this.controls,t=e.closest("tr, li"),s=t?$(t,i=>this.controls.some(r=>r===i)?"":
Reflect.get(i,"value")):"";return this.type==="checkbox"?K(e)+s:s}describe(e){if(this.type==="checkbox")return e?"\u2611":"\u2610";if(!this.options&&!this.isTickable)return this.isVisible?e:V(e);let t=s=>this.
options?.find(i=>i.value===s)?.label||this.controls.filter(i=>i.value===s).map(K)[0]||s;return e.split(`
`).map(t).join(`
`)}accepts(e){let t=this.type==="radio"?this.controls:this.options;return(!t||e===""||e.split(`
`).every(i=>t.some(r=>r.value===i)))&&this.isVisible&&!(this.isTickable&&this.controls.every(i=>i.matches(":disabled")))}async write(e){if(e===this.value)return;let[t]=this.controls;if(this.isTickable&&
(this.type==="radio"?this.controls.find(s=>s.value===e):t)?.click(),e!==this.value){this.set(e);for(let s of["input","change"])t.dispatchEvent(new Event(s,{bubbles:!0}))}await null}set(e){let[t]=this.
controls;if(this.options)for(let s of this.options)s.selected=e.split(`
`).includes(s.value);else if(this.isTickable)for(let s of this.controls)s.checked=this.#e(s)===e;else Reflect.set(Object.getPrototypeOf(t),"value",e,t)}};function G(n,e){let t=new Map,s=new Map;for(let i of _(
n)){if(!He(i)||i.name===e)continue;let r=new S(i),o=i.type==="checkbox"?`=${i.value}`:i.type==="radio"?"radio":"",a=`${r.name}
${o}
`,c=s.get(a)??0;s.set(a,c+1),o==="radio"&&c>0?t.get(`${a}0`)?.controls.push(i):t.set(a+c,r)}return t}var N=(n,e)=>_(n).find(t=>t.name===e);var Q="rows",O=n=>!n.includes(`
`);function ts(n){let[[,{name:e,type:t}]]=n;if(/\d|\[\]./.test(e)||n.some(([i])=>!i.endsWith(`
0`)))return!0;let s=n.flatMap(([,i])=>i.isTickable?i.controls:[]);return s.length?!/^\d+$/.test(s[0].value)||s.length===1&&!e.endsWith("[]")?!1:new Set(s.map(K)).size<s.length||s[0].type==="checkbox"&&
s[0].value==="0":e.endsWith("[]")&&t!=="select-multiple"}function ss(n){let e=[...n.querySelectorAll("[name]:not([type=checkbox], [type=radio], [type=hidden])")].map(t=>t.getAttribute("name")?.replace(
/\d+/g,""));return new Set(e).size===e.length}var C=class{label="";constructor(e,t){this.form=e,this.entries=t,this.fields=t.map(([,s])=>s),this.controls=this.fields.flatMap(s=>s.controls)}get value(){
return JSON.stringify(this.entries.map(([e,t])=>[e,t.value]))}get#e(){let e=this.fields.filter(s=>s.type!=="hidden"),t=e.filter(s=>s.controls[0].parentElement?.checkVisibility());return t.length?t:e}get parts(){
return this.#e.map(e=>e.value).filter(Boolean)}get place(){return this.fields.length?$(this.form):""}get outline(){let e=new Set(this.controls.map(t=>t.closest("tr, li")??t.parentElement??this.form));
return e.delete(this.form),[...e].map(t=>$(t).replace(/\P{L}/gu,"")).join()}get shown(){let e=new Map(this.fields.map(i=>[i.controls[0],i])),t=i=>i&&i.type!=="hidden"?i.shown:"",s=new Map;for(let i of this.#e){
let[r]=i.controls,o=r.closest("tr, li")??r.closest("div, p, fieldset");!o||o.contains(this.form)||!(s.has(o)||ss(o))?s.set(r,`${i.label}: ${t(i)}`):s.has(o)||s.set(o,$(o,a=>t(e.get(a))))}return[...s.values()].
join(`
`)}accepts(e){let t=JSON.parse(e),s=([i,r],o)=>i===t[o][0]&&(r.value===t[o][1]||r.accepts(t[o][1]));return t.length===this.entries.length&&this.entries.every(s)}async write(e){for(let[t,[,s]]of JSON.parse(
e).entries())await this.fields[t].write(s)}},B=class{constructor(e,t){this.hook=e,this.inner=t,this.controls=t.controls}get#e(){let e=this.hook.read();return typeof e=="string"&&!Reflect.get(this.inner,
"options")?e:void 0}get label(){return this.inner.label}get value(){return JSON.stringify(this.hook.read()??null)}get parts(){return this.#e===void 0?this.inner.parts:[this.#e]}get shown(){return this.#e===
void 0?this.inner.shown:V(this.#e)}place="";accepts(){return!0}async write(e){e!==this.value&&await this.hook.write(JSON.parse(e))}};function X(n,e,t,s=new Map){let i=G(n,e),r=new Map;for(let[h,u]of i)
t.has(u.name)||r.set(u.name,[...r.get(u.name)??[],[h,u]]);for(let[h,u]of r)ts(u)&&t.add(h);let o=new Map,a=h=>new C(n,[...i].filter(([u,l])=>h(l)&&i.delete(u)));for(let[h,u]of s){if(!h.isConnected||t.
has(h.getAttribute("name")??""))continue;let l=a(x=>h.contains(x.controls[0])),[m,g]=l.entries[0]??[];g?.controls[0]===h?o.set(m,new B(u,g)):o.set(`${Q}#${h.id}`,new B(u,l))}let c=a(h=>t.has(h.name));
return new Map([...i,...o,[Q,c]])}function pt(n,e){let[t,s]=[n,e].map(a=>Array.from(new Intl.Segmenter(void 0,{granularity:"word"}).segment(a),c=>c.segment)),i=Math.min(t.length,s.length),[r,o]=[0,0];for(;r<i&&t[r]===s[r];)r++;for(;r+
o<i&&t.at(-1-o)===s.at(-1-o);)o++;return r+o===0?[n]:[t.slice(0,r).join(""),p("mark",{},t.slice(r,t.length-o).join("")),t.slice(t.length-o).join("")]}var mt=(n,e)=>n.split(`
`).flatMap(t=>[e.split(`
`).includes(t)?t:p("mark",{},t),`
`]),Z=class{element=p("div",{part:"choices",tabindex:"-1",hidden:""});#e="";#t;constructor(e){this.#t=e}render(e,t){let[s,i]=[e?.clashes??[],e?.aside.filter(f=>!f.scripted||O(f.key))??[]],r=i.length?e?.
units:void 0,o=i.map(({key:f,value:k,hooked:b,base:y})=>{let T=e?.record?.get(f);return!O(f)&&k!==null&&T?.hooked===b&&T.place===y.place&&r?.get(f)?.accepts(k)}),a=JSON.stringify([s,i,o,t("yours")]);if(a===
this.#e)return;this.#e=a;let c=f=>f==="\u2611"?t("checked"):f==="\u2610"?t("unchecked"):f||t("empty"),h=(f,k,b)=>be({name:f},()=>this.#t(k,b),t(f)),u=(f,k,...b)=>p("div",{class:"side"},p("small",{},t(
f)),p("div",{part:"value",dir:"auto"},...k),p("div",{class:"actions"},...b)),l=(f,...k)=>p("fieldset",{},p("legend",{},f.label||t("rows")),...k),m=f=>{let[k,b]=[c(f.shown),c(e?.record?.get(f.key)?.shown??
"")];return l(f,u("yours",pt(k,b),h("keepYours",f,!0)),u("theirs",pt(b,k),h("useTheirs",f,!1)))},g=(f,k)=>{let b=[...o[k]?[h("putBack",f,!0)]:[],h("discard",f,!1)],[y,T]=[f.value===null?t("removed"):c(
f.shown),c(f.base.shown)];return O(f.key)?l(f,u("before",mt(T,y)),u("yours",mt(y,T),...b)):l(f,u("yours",[y],...b))},x=this.element.matches(":focus-within");this.element.replaceChildren(...s.length?[p(
"p",{role:"alert"},t("clash")),...s.map(m)]:[],...i.length?[p("p",{},t("leftover")),...i.map(g)]:[]),this.element.hidden=!this.element.firstChild;for(let f of this.element.querySelectorAll("[part=valu\
e]"))f.scrollTop=(f.querySelector("mark")?.offsetTop??0)-40;x&&(this.element.hidden?this.element.parentElement:this.element)?.focus({preventScroll:!0})}};var ee=`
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
  :is(button, input):focus-visible { outline: 2px solid var(--dibs-accent, #2f6fe4); outline-offset: 2px }`,ke={};function F(n,e){ke[e]||(ke[e]=new CSSStyleSheet).replaceSync(e),n.adoptedStyleSheets.includes(
ke[e])||n.adoptedStyleSheets.push(ke[e])}var gt={claiming:"Checking who is editing this\u2026",held:"You are editing this.",unconfirmed:"Editing is paused.",busy:"{who} is editing this.",elsewhere:"You have this open elsewhere.",waiting:"Wai\
ting for {who} to finish\u2026",free:"This is free to edit now.",lost:"{who} took this over.",broken:"{who} ended your editing.",moved:"You continued elsewhere.",expired:"Your turn ended while this pa\
ge was out of touch.",idle:"Your turn ended because this page was not in use.",released:"You are not editing this.",error:"This cannot be opened for editing.",since:"Since {time}.",queue:"Waiting: {wh\
o}.",reason:"Reason: \u201C{reason}\u201D",kept:"What you typed is still here.",stale:"It may have changed since this page loaded.",warning:"Still there? Your turn ends in under a minute.",unavailable:"\
The lock service cannot be reached. Trying again\u2026",unauthorized:"Your sign-in has expired. Sign in again in another tab, or reload.",someone:"Someone",why:"Reason for taking over",edit:"Edit",wait:"\
Wait",stopWaiting:"Stop waiting",takeOver:"Take over",continueHere:"Continue here",keepEditing:"Keep editing",reload:"Reload",retry:"Try again",cancel:"Cancel",saving:"Saving\u2026",restored:"Your uns\
aved changes are back in the form.",merged:"The form now has what was saved meanwhile.",refused:"Your last save was refused. Check the form, and save again.",unkept:"This browser cannot keep a draft. \
Save before you leave.",unfetched:"The saved record could not be read. Trying again\u2026",foreign:"The saved record could not be compared with this form. It may be closed or gone, or you may be signe\
d out.",reshaped:"The record has changed since this form was drawn. Reload to see it: what you typed is kept.",lossy:"The record has changed since this form was drawn. Reloading loses chosen files, pa\
sswords and an editor's text, so copy what you need first.",clash:"This was also changed by another save. Choose what to keep before you save.",leftover:"You changed this earlier. It is not in the for\
m, and may not have been saved.",rows:"Rows",before:"Before your change",removed:"(removed)",yours:"Yours",theirs:"Saved",keepYours:"Keep yours",useTheirs:"Use the saved one",putBack:"Put it back",discard:"\
Discard",discardDraft:"Discard changes",empty:"(empty)",checked:"Ticked",unchecked:"Not ticked",holder:"{who} is editing",holderQueue:"{who} is editing, {count} waiting",unknown:"Status unknown"},Se={
en:{...gt},zh:{claiming:"\u6B63\u5728\u786E\u8BA4\u662F\u5426\u6709\u4EBA\u7F16\u8F91\u2026",held:"\u4F60\u6B63\u5728\u7F16\u8F91\u3002",unconfirmed:"\u7F16\u8F91\u5DF2\u6682\u505C\u3002",busy:"{who} \
\u6B63\u5728\u7F16\u8F91\u3002",elsewhere:"\u4F60\u5DF2\u5728\u522B\u5904\u6253\u5F00\u6B64\u8BB0\u5F55\u3002",waiting:"\u6B63\u5728\u7B49\u5F85 {who} \u5B8C\u6210\u7F16\u8F91\u2026",free:"\u73B0\u5728\u53EF\u4EE5\u7F16\u8F91\u4E86\u3002",
lost:"{who} \u5DF2\u63A5\u7BA1\u6B64\u8BB0\u5F55\u3002",broken:"{who} \u7ED3\u675F\u4E86\u4F60\u7684\u7F16\u8F91\u3002",moved:"\u4F60\u5DF2\u5728\u522B\u5904\u7EE7\u7EED\u7F16\u8F91\u3002",expired:"\u9875\u9762\
\u5931\u53BB\u8FDE\u63A5\u671F\u95F4\uFF0C\u4F60\u7684\u7F16\u8F91\u6743\u5DF2\u8FC7\u671F\u3002",idle:"\u957F\u65F6\u95F4\u672A\u64CD\u4F5C\uFF0C\u4F60\u7684\u7F16\u8F91\u6743\u5DF2\u91CA\u653E\u3002",
released:"\u4F60\u672A\u5728\u7F16\u8F91\u6B64\u8BB0\u5F55\u3002",error:"\u65E0\u6CD5\u7F16\u8F91\u6B64\u8BB0\u5F55\u3002",since:"\u5F00\u59CB\u4E8E {time}\u3002",queue:"\u6B63\u5728\u7B49\u5F85\uFF1A{who}\u3002",
reason:"\u539F\u56E0\uFF1A\u201C{reason}\u201D",kept:"\u4F60\u8F93\u5165\u7684\u5185\u5BB9\u4ECD\u7136\u4FDD\u7559\u3002",stale:"\u9875\u9762\u52A0\u8F7D\u540E\uFF0C\u8BB0\u5F55\u53EF\u80FD\u5DF2\u88AB\u4FEE\u6539\u3002",
warning:"\u8FD8\u5728\u5417\uFF1F\u4F60\u7684\u7F16\u8F91\u6743\u5C06\u5728\u4E00\u5206\u949F\u5185\u91CA\u653E\u3002",unavailable:"\u65E0\u6CD5\u8FDE\u63A5\u9501\u670D\u52A1\uFF0C\u6B63\u5728\u91CD\u8BD5\u2026",
unauthorized:"\u767B\u5F55\u5DF2\u8FC7\u671F\u3002\u8BF7\u5728\u5176\u4ED6\u6807\u7B7E\u9875\u91CD\u65B0\u767B\u5F55\uFF0C\u6216\u5237\u65B0\u9875\u9762\u3002",someone:"\u5176\u4ED6\u4EBA",why:"\u63A5\u7BA1\u539F\u56E0",
edit:"\u7F16\u8F91",wait:"\u6392\u961F\u7B49\u5F85",stopWaiting:"\u505C\u6B62\u7B49\u5F85",takeOver:"\u63A5\u7BA1",continueHere:"\u5728\u6B64\u7EE7\u7EED",keepEditing:"\u7EE7\u7EED\u7F16\u8F91",reload:"\
\u5237\u65B0",retry:"\u91CD\u8BD5",cancel:"\u53D6\u6D88",saving:"\u6B63\u5728\u4FDD\u5B58\u2026",restored:"\u5DF2\u6062\u590D\u4F60\u672A\u4FDD\u5B58\u7684\u4FEE\u6539\u3002",merged:"\u8868\u5355\u5DF2\u66F4\u65B0\u4E3A\u6700\u65B0\u4FDD\u5B58\u7684\u5185\u5BB9\u3002",
refused:"\u4E0A\u6B21\u4FDD\u5B58\u672A\u6210\u529F\u3002\u8BF7\u68C0\u67E5\u8868\u5355\u540E\u91CD\u65B0\u4FDD\u5B58\u3002",unkept:"\u6B64\u6D4F\u89C8\u5668\u65E0\u6CD5\u4FDD\u7559\u8349\u7A3F\uFF0C\u8BF7\u5728\u79BB\u5F00\u524D\u4FDD\u5B58\u3002",
unfetched:"\u65E0\u6CD5\u8BFB\u53D6\u5DF2\u4FDD\u5B58\u7684\u8BB0\u5F55\uFF0C\u6B63\u5728\u91CD\u8BD5\u2026",foreign:"\u65E0\u6CD5\u5C06\u5DF2\u4FDD\u5B58\u7684\u8BB0\u5F55\u4E0E\u6B64\u8868\u5355\u6BD4\u8F83\u3002\u8BB0\u5F55\u53EF\u80FD\u5DF2\u5173\u95ED\u6216\u5220\u9664\uFF0C\u6216\u4F60\u5DF2\u9000\u51FA\u767B\u5F55\u3002",
reshaped:"\u8868\u5355\u663E\u793A\u540E\uFF0C\u8BB0\u5F55\u5DF2\u88AB\u4FEE\u6539\u3002\u8BF7\u5237\u65B0\u67E5\u770B\uFF0C\u4F60\u8F93\u5165\u7684\u5185\u5BB9\u4F1A\u4FDD\u7559\u3002",lossy:"\u8868\u5355\u663E\u793A\u540E\uFF0C\u8BB0\
\u5F55\u5DF2\u88AB\u4FEE\u6539\u3002\u5237\u65B0\u4F1A\u4E22\u5931\u5DF2\u9009\u7684\u6587\u4EF6\u3001\u5BC6\u7801\u548C\u7F16\u8F91\u5668\u4E2D\u7684\u6587\u5B57\uFF0C\u8BF7\u5148\u590D\u5236\u9700\u8981\u7684\u5185\u5BB9\u3002",
clash:"\u4EE5\u4E0B\u5185\u5BB9\u4E5F\u88AB\u53E6\u4E00\u6B21\u4FDD\u5B58\u4FEE\u6539\u4E86\u3002\u8BF7\u5148\u9009\u62E9\u4FDD\u7559\u54EA\u4E00\u4E2A\uFF0C\u518D\u4FDD\u5B58\u3002",leftover:"\u8FD9\u662F\u4F60\u4E4B\u524D\u7684\u4FEE\
\u6539\u3002\u5B83\u4E0D\u5728\u8868\u5355\u4E2D\uFF0C\u53EF\u80FD\u5C1A\u672A\u4FDD\u5B58\u3002",rows:"\u660E\u7EC6\u884C",before:"\u4FEE\u6539\u524D",removed:"\uFF08\u5DF2\u5220\u9664\uFF09",yours:"\
\u4F60\u7684\u5185\u5BB9",theirs:"\u5DF2\u4FDD\u5B58\u7684\u5185\u5BB9",keepYours:"\u4FDD\u7559\u4F60\u7684\u5185\u5BB9",useTheirs:"\u4F7F\u7528\u5DF2\u4FDD\u5B58\u7684\u5185\u5BB9",putBack:"\u653E\u56DE\u8868\u5355",
discard:"\u653E\u5F03",discardDraft:"\u653E\u5F03\u4FEE\u6539",empty:"\uFF08\u7A7A\uFF09",checked:"\u5DF2\u52FE\u9009",unchecked:"\u672A\u52FE\u9009",holder:"{who} \u6B63\u5728\u7F16\u8F91",holderQueue:"\
{who} \u6B63\u5728\u7F16\u8F91\uFF0C{count} \u4EBA\u7B49\u5F85",unknown:"\u72B6\u6001\u672A\u77E5"}};function te(n){let e=M(n.closest("[lang]"),"lang")||document.documentElement.lang,t=w(()=>Intl.getCanonicalLocales(
e.replace("_","-"))[0])??"en",s={...gt,...Se.en,...Se[t.split("-")[0]],...Se[t.toLowerCase()]};return{say:(i,r={})=>s[i].replace(/\{(\w+)\}/g,(o,a)=>`\u2068${r[a]??""}\u2069`),names:i=>new Intl.ListFormat(
t).format(i.map(r=>r.owner_name||r.owner||s.someone))||s.someone,clock(i){let r=new Date(i).toDateString()===new Date().toDateString();return new Date(i).toLocaleString(t,{timeStyle:"short",dateStyle:r?
void 0:"medium"})}}}var is={held:"good",free:"info",waiting:"info",busy:"warn",elsewhere:"warn",unconfirmed:"warn",idle:"warn",lost:"bad",expired:"bad",error:"bad"},ns=["takeOver","discardDraft","edit","retry","wait","co\
ntinueHere","keepEditing","reload","stopWaiting"],os=["takeOver","discardDraft","stopWaiting","cancel"],xe=class{#e;#t;#s=p("div",{part:"title"});#i=p("div",{part:"detail"});#n=p("span",{});#o=p("inpu\
t",{part:"reason",required:"",pattern:".*\\S.*",maxlength:"300",autocomplete:"off"});#a=p("button",{part:"button",class:"main"});#r;#h;#l;#c;#d;#f="";#u;constructor(e,t){let s=(o,a)=>be({class:os.includes(
o)?"":"main",name:o,hidden:""},a),i=o=>{this.#u=o?this.#f:void 0,t.render(),o&&this.#o.focus()};this.#e=e,this.#d=new Z(t.choose),this.#l=ns.map(o=>s(o,o==="takeOver"?()=>i(!0):t[o])),this.#r=s("cance\
l",()=>i(!1)),this.#h=p("form",{hidden:""},p("label",{},this.#n,this.#o),this.#a,this.#r),this.#h.addEventListener("keydown",o=>o.key==="Escape"&&i(!1)),this.#h.addEventListener("submit",o=>{o.preventDefault(),
t.takeOver(this.#o.value.trim())});let r=p("div",{role:"status"},this.#s,this.#i);this.#c=p("div",{part:"box",tabindex:"-1"},r,p("div",{class:"actions"},...this.#l),this.#h,this.#d.element),this.#t=e.
attachShadow({mode:"open"}),F(this.#t,`:host { display: block } ${ee}`),this.#t.append(this.#c)}pointToChoices(){this.#d.element.focus()}render(e,t,s){let{say:i,names:r,clock:o}=te(this.#e),{ending:a,
fault:c,holders:h,waiters:u}=t,[l]=h,m=s?.draft,g=e==="held",x=g&&t.idleLeft<Math.min(6e4,t.host.terms().idle/2),f=["busy","elsewhere","waiting"].includes(e),k=["lost","expired","idle"].includes(e),b=g?
s?.refresh?.outcome:void 0,y=b==="unfetched"||b==="foreign"||b==="reshaped"?b:g&&t.stale&&"stale",T=s?.submits.isPosting,fe=a?.holders?.some(re=>re.owner===a.taken_by),Ze=a?.elsewhere?"moved":fe?"lost":
"broken",qt=e==="lost"?a?.taken_by_name||a?.taken_by:r(h);R(this.#s,i(T?"saving":x?"warning":e==="lost"?Ze:e,{who:qt}));let Ht=[c&&i(c),f&&!c&&l?.since&&i("since",{time:o(l.since)}),y&&i(y==="reshaped"&&
s?.wouldLoseInput?"lossy":y),b==="refused"&&i(b),(b==="merged"||b==="refused")&&!m?.clashes.length&&i("merged"),g&&u.length>0&&i("queue",{who:r(u)}),e==="lost"&&Ze!=="moved"&&a?.reason&&i("reason",{reason:a.
reason}),e==="error"&&a?.detail,(k||e==="unconfirmed")&&s?.isTyped?i("kept"):m?.restored&&i("restored"),m&&!m.kept&&i("unkept")];R(this.#i,Ht.filter(Boolean).join(`
`)),this.#c.dataset.tone=x||c||y||b==="refused"||m?.aside.length||g&&m?.clashes.length?"warn":is[e]??"";let jt={discardDraft:g&&m?.restored&&!m.clashes.length,edit:k||e==="free"||e==="released",retry:e===
"error"||y==="foreign",wait:e==="busy",continueHere:e==="elsewhere"&&l?.fence,keepEditing:x,reload:!x&&(y==="stale"&&!s?.isTyped||y==="reshaped"),stopWaiting:e==="waiting",takeOver:(e==="busy"||e==="w\
aiting")&&t.user.me?.role==="admin"&&l?.fence&&h.length===1};this.#f=`${e} ${l?.fence}`,this.#u!==this.#f&&(this.#u=void 0);let et=this.#u!==void 0,Jt=this.#t.activeElement;for(let re of this.#l)R(re,
jt[re.name]&&!et?i(re.name):"");this.#h.hidden=!et,R(this.#n,i("why")),R(this.#a,i("takeOver")),R(this.#r,i("cancel")),Jt?.closest("[hidden]")&&this.#c.focus({preventScroll:!0}),this.#d.render(m,i)}};var ce=3500,Ee="dibs:tabs:",wt=j(),ie=new Map,je=n=>w(()=>JSON.parse(sessionStorage.getItem(Ee+n)??""));function Je(n,e){w(()=>sessionStorage.setItem(Ee+n,JSON.stringify({...e,by:wt,url:location.href})))}
function bt(n,e){let t=je(n),s=t&&t.by!==wt&&t.url===E().name,i=s&&E().type==="reload",r=s&&document.wasDiscarded,o=[...ie].filter(([,h])=>h.name===n).map(([h])=>h),a=w(()=>localStorage.getItem(`dibs:\
open:${n}`)),c=[...o,...t?.left?t.tabs:[],...e===null?[]:[e]].filter(h=>h!==a);return{tabs:[...new Set(i||r?[...t.tabs,...c]:c)],moving:t?.moving,interrupted:!!(i&&t.wanted)}}function Oe(n,e,t){w(()=>{
t?localStorage.setItem(`dibs:open:${n}`,e):localStorage.getItem(`dibs:open:${n}`)===e&&localStorage.removeItem(`dibs:open:${n}`)})}function Te(n,e,t){let s=()=>document.readyState==="loading"||document.
querySelector(`dibs-claim[name="${CSS.escape(t.name)}"][state=claiming]`);q(n),ie.set(n,{...t,timer:setTimeout(()=>s()?Te(n,ce,t):q(n)?.(),e)})}var vt=n=>Promise.all([...ie].map(([e,t])=>(t.user??n)!==
n&&q(e)?.()));function q(n){let{timer:e,release:t}=ie.get(n)??{};return clearTimeout(e),ie.delete(n),t}var se;function Ye(){if(!("onpageswap"in window)||se===null)return;let n=e=>new URL(e).pathname.replace(
/^\/[a-z]{2}([-_]\w{2,4})?(?=\/)/i,"");return se!==void 0&&n(se)===n(location.href)}var yt=()=>se!==void 0||!("onpageswap"in window);function kt(){addEventListener("pageswap",n=>se=n.activation?.entry.
url??null),addEventListener("pageshow",()=>se=void 0),addEventListener("pagehide",()=>Ye()||[...ie.keys()].forEach(n=>q(n)?.()));for(let n of w(()=>Object.keys(sessionStorage))??[]){let e=n.slice(Ee.length),
t=n.startsWith(Ee)?je(e):void 0;if(!t?.kept)continue;let[s]=t.tabs;Te(s,ce,{name:e,release:()=>{if(w(()=>localStorage.getItem(`dibs:open:${e}`))===s)return;je(e)?.by===t.by&&Je(e,{...t,kept:!1});let{user:r}=I(
document.querySelector("dibs-claim, dibs-holder, dibs-draft")??document.documentElement);r.client.post("release",{name:e,tab:s}).catch(()=>{})}})}}var rs=3;function St(n,e){return(w(()=>{let s=`dibs:wait:${n}`;return localStorage.setItem(s,`${e} ${Date.now()+pe}`),Object.entries(localStorage).filter(([i,r])=>{if(!i.startsWith("dibs:wait:"))return!1;
let[o,a]=r.split(" ").map(Number);return a<Date.now()&&localStorage.removeItem(i),o<e||o===e&&i<s}).length})??0)<rs}function xt(n){w(()=>localStorage.removeItem(`dibs:wait:${n}`))}var as=3e5,hs=15e3,Et=1e3,le=class{state="released";tab=j();hold=null;holders=[];waiters=[];ending;fault;stale=!1;usedAt=0;releasing;#e=[];#t;#s;#i=0;#n=0;#o=0;#a=!1;#r=0;#h=!1;#l=!1;#c=0;#d=!1;#f=as;constructor(e,t,s){
this.name=e,this.user=t,this.host=s}get idleLeft(){return this.usedAt+this.host.terms().idle-d()}get isWatching(){return["busy","elsewhere","waiting","free"].includes(this.state)}open(e){let{tabs:t,moving:s,
interrupted:i}=bt(this.name,e);this.#e=t,this.#t=s,this.#l=i,this.claim()}claim(){this.hold=null,this.#O("claiming")}wait(){this.hold||this.state==="waiting"||(this.#c=Date.now(),this.#O("waiting"))}takeOver(e){
let t=this.holders[0]?.fence;this.hold||!t||this.#O("claiming",async s=>{await this.host.identify(),await this.#k("take-over",{fence:t,reason:e},s)})}giveUp(e,t=!1){!t&&this.#u&&(this.releasing=this.#m(
this.tab,this.hold?.fence)),this.#T(e)}leave(e){let[t,s,i]=[this.tab,this.hold?.fence,this.#u&&this.state!=="waiting"];return this.#L({left:!0,wanted:!1,kept:i}),i&&Te(t,e?hs:ce,{name:this.name,user:this.
user.id,release:()=>this.#m(t,s)}),this.giveUp("released",i),()=>q(t)?.()}unload(e){let t=!!e&&this.#u&&this.state!=="waiting",s=e===void 0&&this.waiters.length?this.hold?.fence:void 0;s&&(Oe(this.name,
this.tab,!1),this.tab=j(),this.#b(s,this.tab,ce+500)),this.#L({left:!0,kept:t,moving:s}),this.giveUp("released",t||!!s)}get#u(){return this.hold!==null||this.state==="claiming"||this.state==="waiting"}#m(e,t){
return this.user.client.post("release",{name:this.name,tab:e,fence:t}).catch(()=>{})}#b(e,t,s){return this.user.client.post("take-over",{name:this.name,tab:t,fence:e,ttl_ms:s,note:this.host.terms().note,
reason:"continued on the next page"}).catch(()=>{})}tick(){if(this.state==="held"&&d()>=this.#r&&this.#w("unconfirmed"),this.hold&&this.idleLeft<=0&&this.giveUp("idle",this.host.saving()),this.state===
"waiting"){let i=St(this.tab,this.#c);this.#d&&!i&&this.#s?.abort(),this.#d=i}let e=!this.#s||this.#s.signal.aborted,t=d()>=this.#n||this.hold&&document.hidden&&!this.#h,s=this.#v[this.state];s&&t&&(e||
this.#a)?(this.#n=d()+U,this.#S(s)):e&&this.state==="held"&&!document.hidden&&d()>=this.#o&&!this.host.saving()&&this.#S(i=>this.#A(i))}async seen(e){if(e instanceof Error)return this.fault=e.code==="\
unauthorized"?"unauthorized":"unavailable",this.host.changed();let[t,s]=[this.holders[0],e.holders[0]],i=s?.kind==="claim"&&s.owner===(this.user.me?.owner??this.user.id);if(this.holders=e.holders,this.
fault=void 0,this.#x(),this.state!=="waiting"){let a=this.state==="elsewhere"&&t?.owner===s?.owner;return this.#w(i||a?"elsewhere":s?"busy":"free")}if(this.host.changed(),!i)return;let{tab:r}=this;(await this.
user.client.post("check",{name:this.name,tab:r}).then(()=>null,a=>a.problem))?.code==="lost"&&this.state==="waiting"&&this.tab===r&&this.giveUp("elsewhere")}#v={claiming:e=>this.#y(e),waiting:e=>this.#k(
"claim",this.#d?{wait_ms:this.#f}:{},e),granted:e=>this.#g(e),held:e=>this.#g(e),unconfirmed:e=>this.#g(e)};async#y(e){let{ttl:t,idle:s}=this.host.terms(),i=!(t>=5e3)&&"ttl must be a number of seconds\
, 5 or more"||!(s>0)&&"idle must be a number of seconds above 0"||this.host.attributeError();if(i)throw new v({code:"invalid",detail:i});await this.releasing,await this.host.identify(),await vt(this.user.
id);try{return await this.#k("claim",{},e)}catch(r){if(!(r instanceof v&&r.problem.elsewhere&&this.#e.length))throw r}this.#t&&await this.#b(this.#t,this.#e[0],t);for(let r of this.#e)try{this.waiters=
(await this.user.client.post("check",{name:this.name,tab:r},e)).waiters??[],q(r),this.tab=r;break}catch(o){if(!(o instanceof v&&o.code==="lost"))throw o}return this.#k("claim",{},e)}async#k(e,t,s){let[
i,{ttl:r,note:o}]=[d(),this.host.terms()],a=await this.user.client.post(e,{name:this.name,tab:this.tab,ttl_ms:r,note:o,...t},s);if(d()-this.#i>A&&(this.stale=!0),this.#p(),this.#e=[],this.#h=this.#l=!1,
this.usedAt=d(),this.hold=a,Oe(this.name,this.tab,!0),this.#L(),!t.wait_ms)return this.#E(a,i);this.#w("granted"),await this.#g(s)}async#g(e){let t=d();this.#h=document.hidden;let s=Math.max(this.host.
terms().ttl,document.hidden?pe:0),i=await this.user.client.post("renew",{name:this.name,tab:this.tab,fence:this.hold?.fence,ttl_ms:s},e);this.waiters=i.waiters??[],this.#E(i,t)}async#A(e){this.#a=!0,this.#o=
d()+Et;try{this.waiters=(await this.user.client.post("check",{name:this.name,tab:this.tab,fence:this.hold?.fence},e)).waiters??[],this.host.changed()}catch(t){if(!(t instanceof v)||t.code==="lost")throw t}}async#S(e){
this.#s?.abort(),this.#a=!1;let t=this.#s=new AbortController;try{await e(t.signal)}catch(s){if(s instanceof v&&s.code==="lost"&&!s.problem.taken_by&&await this.host.identify().catch(()=>{}),t.signal.
aborted)return;if(!(s instanceof v))throw s;this.#I(s.problem)}finally{this.#s===t&&(this.#s=void 0)}}#E(e,t){let{ttl:s}=this.host.terms();this.hold=e,this.fault=void 0,this.#r=t+(e.ttl_ms??0)-s/5,this.#n=
t+s/3,this.#o=t+Et,this.#w(d()<this.#r?"held":"unconfirmed")}#I(e){let{code:t}=e;if(this.fault=void 0,this.hold||(this.stale=!0),t==="unavailable"||t==="unauthorized")this.fault=t,this.#n=d()+J,this.host.
changed();else if(t==="busy")this.holders=e.holders??[],this.#x(),e.elsewhere?this.#w("elsewhere"):this.#l?this.wait():this.#w(this.state==="waiting"?"waiting":"busy"),this.#l=!1;else if(t==="lost"){if(!this.
hold)return;let s=e.taken_by?"lost":this.host.justSaved()?"released":"expired";this.#T(s,{...e,elsewhere:e.taken_by===this.hold.owner})}else e.field==="wait_ms"&&this.#f>1?(this.#f>>=1,this.#n=0):this.#T(
"error",e)}async#x(){let{user:e}=this;e.me??=await e.client.me().catch(()=>{}),this.host.changed()}#O(e,t){this.#s?.abort(),this.#p(),this.#i=d(),this.#n=0,this.#w(e),t&&this.#S(t),this.tick()}#T(e,t){
this.#p(),this.#s?.abort(),Oe(this.name,this.tab,!1),this.#e=[this.tab,...this.#e].slice(0,3),this.tab=j(),this.#s=this.fault=void 0,this.hold=null,this.waiters=[],this.ending=t,this.#l=!1,this.stale=
!0,this.#w(e)}#w(e){this.state==="waiting"&&e!=="waiting"&&this.#p();let t=e!==this.state&&(e==="claiming"||e==="waiting");this.state=e,t&&this.#L(),this.host.changed()}#p(){xt(this.tab),this.#d=!1}#L(e){
let t=this.hold!==null||this.state==="waiting";Je(this.name,{tabs:[this.tab,...this.#e].slice(0,4),left:!1,wanted:t,...e})}};function Ae(n){let e=n.replace(/\s+/g,"").toLowerCase();return/^-?\d{1,12}(\.\d+)?$/.test(e)?String(Number(e)):e}function ze(n,e){let t=e.map(Ae);for(let i of n.parts.map(Ae)){if(!t.includes(i))return!1;
t.splice(t.indexOf(i),1)}let s=Ae(n.shown);return t.every(i=>Number.isNaN(Number(i))&&s.includes(i)&&!n.parts.map(Ae).includes(i))}var Ie=(n="",e="")=>/^\d+$/.test(n)&&/^\d+$/.test(e)&&BigInt(n)<BigInt(
e),Ve=(n="",e="")=>Ie(e,n)&&BigInt(n)-BigInt(e)===1n;function Ot(n,e,t,s){let{base:i,value:r,sent:o}=n,a=e.value===i.value;if(n.hooked!==e.hooked)return"aside";if(e.value===r&&(t.answer||t.copy))return"\
there";if(Ie(t.version,n.version))return"aside";if(t.version===void 0?t.answer||t.copy:t.version===n.version)return e.value===r||!a&&o?.value===r?"there":!a&&t.answer&&!o?"park":!a&&s||n.moved?"aside":
"put";if(n.scripted||e.value===r&&(!s||o||e.place===i.place))return"drop";let c=o&&!a&&ze(e,o.parts);if(c&&o.value===r)return"drop";if(e.place!==i.place&&(s||t.version!==void 0))return"aside";let h=a&&
!(o&&t.version!==void 0&&!Ve(t.version,n.version));return s?h&&!n.moved?"put":"park":c?"put":o?.value===r&&t.redirected&&t.version!==void 0?"park":h?"put":"clash"}async function Le(n,e,t){let s=new XMLHttpRequest;await new Promise(h=>{s.open("GET",n),s.responseType="document",s.timeout=A,s.setRequestHeader("Accept","text/html"),s.setRequestHeader("Cache-Control",
"no-cache"),s.onloadend=h,s.send()});let{status:i}=s;if(i===0||i===408||i===429||i>=500)throw new Error(`${n} answered ${i||"nothing"}`);let r=i===200?s.responseXML:null,o=h=>r?.querySelector(`${h}[na\
me="${CSS.escape(e)}"]`),a=o("dibs-claim"),c=a&&we(a);return{form:c&&N(c,t)?c:null,closed:!a&&!!o("dibs-draft"),whole:!!r?.querySelector("script")}}var Tt=n=>location.replace(n.split("#")[0]);function At(n,e,t){
return w(()=>{let[s,i]=JSON.parse(sessionStorage.getItem(`dibs:redraw:${n}`)??"[]");return s===e||Date.now()<i+A?!1:(sessionStorage.setItem(`dibs:redraw:${n}`,JSON.stringify([e,Date.now(),t])),!0)})}function It(n){
let e=w(()=>sessionStorage.getItem(`dibs:redraw:${n}`));return e&&sessionStorage.removeItem(`dibs:redraw:${n}`),e?JSON.parse(e)[2]?"refused":"merged":"current"}var Lt="dibs:draft:",Ke=new Map,Ge=!1,Ne=(n,e)=>Lt+JSON.stringify([n,e]);function P(n){let e=w(()=>JSON.parse(Ke.get(n)??sessionStorage.getItem(n)??""));return e?.rowNames&&e}function H(n,e){let t=e.changes.
length||e.progress?JSON.stringify(e):null;Ke.delete(n);try{return t===null?sessionStorage.removeItem(n):t!==sessionStorage.getItem(n)&&sessionStorage.setItem(n,t),!0}catch{return t!==null&&Ke.set(n,t),
t===null}}async function cs(n,e){let{form:t}=(e.source&&await Le(...e.source).catch(()=>null))??{};if(!t||!e.source||JSON.stringify(P(n))!==JSON.stringify(e))return;let s=N(t,e.source[2])?.value,i=X(t,
e.source[2],new Set(e.rowNames)),r=e.changes.filter(({key:o,base:a,value:c,sent:h,version:u})=>{let l=i.get(O(o)?Q:o);return!((l?h&&String(l.parts)!==String(a.parts)&&ze(l,h.parts):c===null)&&h?.value===
c&&s!==u)});H(n,{...e,changes:r,progress:r.some(o=>o.sent)?e.progress:void 0})}function Nt(){let n=!!E().redirectCount;for(let e of w(()=>Object.keys(sessionStorage))??[]){let t=e.startsWith(Lt)?P(e):
void 0;t?.progress==="posted"&&(Ge=!n&&E().type==="navigate",t.progress=n?"redirected":"sent",H(e,t)),t?.progress&&n&&cs(e,t)}}var Re=n=>({value:n.value,shown:n.shown,parts:n.parts,place:n.place,hooked:n instanceof B,outline:n instanceof C?n.outline:void 0}),Ce=class{changes=new Map;aside=[];record=new Map;version;rowNames=new Set;restored=!1;kept=!0;writing=!1;#e;#t;#s;#i={};#n=new Map;#o;#a;#r;#h=!1;#l=new Set;constructor(e,t,s){
this.#e=e,this.#t=t,this.#s=s}get units(){return X(this.#e,this.#s.version,this.rowNames,this.#s.hooks)}get clashes(){return[...this.changes.values()].filter(e=>e.clash)}get isChanged(){return[...this.
changes.values()].some(({value:e,base:t})=>e!==t.value)}get#c(){return N(this.#e,this.#s.version)}open(e){let t=P(this.#t);this.#i=e,this.#o=t?.progress,this.rowNames=new Set(t?.rowNames),this.#d(t?.changes??
[]);for(let[s,i]of this.record){let r=this.#n.get(s);e.answer&&!t?.progress&&this.version!==void 0?i.value=void 0:this.#s.source&&r instanceof S&&r.controls[0].matches(":focus")&&(i.value=r.initial)}this.
keep()}#d(e){this.version=this.#a=this.#c?.value,this.#n=this.units,this.record=new Map([...this.#n].map(([t,s])=>[t,Re(s)])),this.changes.clear(),this.aside=e}passTo(e){this.aside=(P(e)?.changes??[]).
map(t=>({...t,parked:!0})),this.#t=e,this.#h=!0}typed(e){if(this.writing)return;this.#h=!1,this.restored=!1;let[t]=[...this.units].find(([,s])=>s.controls.some(i=>i===e))??[];for(let s of this.aside)s.
key===t&&(s.parked=!0);this.keep()}keep(){if(this.writing)return;let e=this.#c?.value;[void 0,this.version,this.#a,this.#r].includes(e)||this.#f();let{units:t}=this;for(let[o,a]of t)this.record.get(o)?.
hooked!==a instanceof B&&this.#u(o,a);let s=this.#m(t);if(s.length)return void this.#g(s);for(let[o,a]of t)this.#b(o,a);for(let[o,a]of this.#n)t.has(o)||this.#y(o,a);this.aside=this.aside.filter(({key:o,
value:a,sent:c})=>(t.get(o)?.value??null)!==a||!this.changes.has(o)&&(O(o)||c));let i=[...t.keys()];if(this.changes=new Map([...this.changes].sort(([o],[a])=>i.indexOf(o)-i.indexOf(a))),this.restored&&=
this.isChanged,this.#k(),this.#h)return;let r=[...this.changes.values(),...this.aside];this.kept=H(this.#t,{changes:r,rowNames:[...this.rowNames],progress:this.#o,source:this.#s.source})}#f(){let e=[...this.
changes.values()];this.#i={},this.#r=void 0,this.#d([...e,...this.aside]);for(let{key:t,value:s,sent:i}of e){let r=this.record.get(t);r?.value===s&&i?.value!==s&&(r.value=void 0)}}#u(e,t){if(this.record.
set(e,{...Re(t),...this.changes.delete(e)&&{value:void 0}}),this.#n.set(e,t),t instanceof B)for(let[s,i]of this.units)i instanceof C&&!this.changes.has(s)&&this.#u(s,i)}#m(e){let t=[],s={...this.#i,version:this.
version,redirected:this.#o==="redirected"};return this.aside=this.aside.filter(i=>{let{key:r,value:o}=i,[a,c,h]=[e.get(r),this.record.get(r),this.changes.get(r)];if(!a||!c||o===null)return!(i.sent&&s.
redirected&&o===null&&!a);if(i.parked||h&&O(r))return!0;let u=s.copy||s.refilled&&a instanceof S&&!a.isVisible,l=Ot(i,c,{...s,copy:u},O(r)),m=i.version===this.version;if(l==="park"&&(i.parked=!0),l===
"drop"||l==="aside"||l==="park")return l!=="drop";if(l!=="there"&&(!a.accepts(o)||!m&&a instanceof S&&a.describe(o)!==i.shown))return!0;let g=l==="there"||m&&(this.version!==void 0||s.answer||s.copy);
g&&this.record.set(r,i.base);let x=l==="clash"||g?{}:{base:c,version:this.version},f=l==="clash"||g&&(l==="put"||s.copy)?i.sent:void 0;return this.changes.set(r,{...i,...x,sent:f,clash:l==="clash"}),l!==
"there"&&t.push([r,o]),this.restored||=!i.scripted&&(l!=="there"||!i.sent),!1}),t}#b(e,t){let{value:s}=t,{use:i}=this.#s,[r,o]=[this.changes.get(e),this.record.get(e)];if(s===r?.value)return;if(s===o.
value&&!r?.sent&&!r?.clash)return void this.changes.delete(e);let{shown:a,label:c}=t;if(!r&&o.value!==void 0){let l=!i.opened&&!t.controls[0]?.matches(":focus"),m=t instanceof S&&!i.editors.size&&!t.isVisible&&
ye(a)===ye(o.shown);if(l||m||!i.touched&&this.version===void 0)return this.#u(e,t)}let h=t instanceof C&&(r?.moved||this.#v(t,this.#n.get(e),o)),u=!i.touched&&o.value!==void 0&&(r?.scripted??!0)&&!t.controls[0]?.
matches(":focus");this.changes.set(e,{key:e,base:o,version:this.version,hooked:o.hooked,...r,label:c,value:s,shown:a,moved:h,scripted:u})}#v({controls:e,outline:t},s,i){return e.length!==s?.controls.length||
e.some((r,o)=>r!==s.controls[o])||t!==i.outline}#y(e,t){let s=this.record.get(e),i=[...this.#s.hooks.keys()].some(r=>r.contains(t.controls[0]));!(t instanceof S)||!s||i||this.rowNames.has(t.name)?this.
changes.delete(e):!this.changes.has(e)&&this.#s.use.touched&&t.type!=="hidden"&&this.changes.set(e,{key:e,base:s,version:this.version,hooked:!1,label:t.label,value:null,shown:""})}#k(){let[e,[t]]=[this.#c,
this.clashes],s=t?.version??this.version;!e||s===void 0||(e.value!==s&&(e.value=s),this.#a=s,!(t||this.#r===void 0)&&(this.#r=void 0,this.#s.moved(s)))}async#g(e,t){this.writing=!0;for(let[i,r]of e){let o=this.
units.get(i);r!==void 0&&o?.accepts(r)&&await o.write(r).catch(reportError)}let{units:s}=this;for(let[i,r]of e){let[o,a]=[this.changes.get(i),s.get(i)?.value];!o||o.value!==r||a===r||o.hooked&&a!==this.
record.get(i)?.value||(this.changes.delete(i),this.aside.push({...o,parked:this.#l.has(i)}),this.#l.add(i))}t?.(),this.writing=!1,this.keep(),this.#s.changed()}sending(){this.#h=this.restored=!1,this.
keep();let{units:e}=this;for(let[t,s]of this.changes)s.sent={value:s.value,parts:e.get(t)?.parts??[]};this.#o="sent",this.keep()}advance(e){this.#o==="sent"&&(this.#o=e),this.keep()}saved(){this.#o||this.
sending();let{units:e}=this;for(let[t,{base:s,sent:i,shown:r}]of this.changes){let o=e.get(t);i&&(this.changes.delete(t),this.record.set(t,{...o?Re(o):s,shown:r,parts:i.parts,value:i.value??void 0}),o?
this.#n.set(t,o):this.#n.delete(t))}this.#o=void 0,this.keep()}drop(){let e=P(this.#t);e&&H(this.#t,{...e,progress:void 0,changes:e.changes.filter(({sent:t,value:s})=>t?.value!==s)})}confirm(e){for(let[
t,s]of this.changes){let i=e.get(t);s.clash||(s.sent=void 0,!(s.base.value!==void 0||s.hooked||!i)&&(this.record.set(t,Re(i)),this.changes.delete(t)))}this.#o=void 0,this.keep()}renumber(e){for(let t of[
...this.changes.values(),...this.aside])t.version===this.version&&(t.version=e);this.#r??=this.version,this.version=e,this.keep()}async moveTo(e,t){let s=[...this.changes.values()],i=new Map([...s.map(
({key:o})=>[o,this.record.get(o)?.value]),...e]),r=!1;return this.changes.clear(),await this.#g([...i],()=>{let{units:o}=this;r=[...i].every(([a,c])=>(o.get(a)?.value??c)===c),this.aside=[...s,...this.
aside],r&&(this.#c&&t!==void 0&&(this.#c.value=t),this.#i={},this.#r??=this.version,this.#d(this.aside))}),r}choose(e,t){let{key:s,value:i}=e,[r,o]=[this.changes.get(s),this.record.get(s)];if(this.aside.
includes(e))return this.aside=this.aside.filter(a=>a!==e),!t||!o||i===null?this.keep():(r&&this.aside.push({...r,parked:!0}),this.changes.set(s,{...e,base:o,version:this.version,sent:void 0,parked:!1,
clash:!1,scripted:!1}),this.#g([[s,i]]));if(!(!r||!o))return this.changes.set(s,{...r,base:o,version:this.version,sent:void 0,clash:!1}),this.#g(t?[]:[[s,o.value]])}discard(){let e=[...this.changes.keys()];
return this.changes.clear(),this.restored=!1,this.#g(e.map(t=>[t,this.record.get(t)?.value]))}};function Rt(n,e){let t=[e??[]].flat().map(String),{value:s}=n.controls[0];if(n.type==="checkbox")return e===!0||t.includes(s)||s==="on"&&e===1?"on":"";if(!(t.length>1&&n.type!=="select-multiple"))return typeof e==
"object"&&e&&!Array.isArray(e)?void 0:t.sort().join(`
`).replace(/\r\n?/g,`
`)}function Ct(n,e){let t=[],s=[...e.units],i=s.flatMap(([,o])=>o instanceof C?o.fields:o instanceof S?[o]:[]);if(Object.entries(n).some(([o,a])=>Array.isArray(a)&&a.length&&!i.some(c=>c.name===o)))return null;
for(let[o,a]of s){if(a instanceof C){let l=a.entries.map(([m,g])=>[m,Object.hasOwn(n,g.name)&&!Array.isArray(n[g.name])?Rt(g,n[g.name]):void 0]);if(l.some(([m,g])=>g===void 0||!m?.endsWith(`
0`))||!a.accepts(JSON.stringify(l)))return null;t.push([o,JSON.stringify(l)]);continue}if(!(a instanceof S))return null;let c=Object.hasOwn(n,a.name);if(a.type==="hidden"&&i.some(l=>l.name===a.name&&l.
isTickable)||a.name.startsWith("#")||!c&&a.type==="hidden")continue;let u=c?Rt(a,n[a.name]):void 0;if(u===void 0||u!==a.value&&!a.accepts(u))return null;t.push([o,u])}return t}var Mt=3e3,Me=class{outcome;whole=!0;#e;#t;#s;#i=d()+Mt;#n=0;#o;constructor(e,t,s){this.#e=e,this.#t=t,this.#s=s}get isAwaited(){return d()<this.#i}get#a(){return this.#e.refresh!==this}async tick(){if(this.
outcome==="reshaped"&&this.#t.version!==this.#o)return this.#r("merged");if(!(d()<this.#n)){this.#n=1/0;try{this.#r(await this.#h())}catch(e){console.warn("dibs: the saved record could not be read:",e),
this.#n=d()+J,this.#r("unfetched")}}}#r(e){this.outcome=e==="drawing"?"reshaped":e,this.#o=this.#t.version,this.#i=e==="drawing"?d()+Mt:0,this.#a||this.#e.host.refreshed(this.outcome)}async#h(){let{element:e,
source:t,versionName:s}=this.#e,i;return D(e,"dibs-refresh",{respondWith:r=>{i=r}}),i?this.#l(await i,s):t?this.#c(await Le(...t),t):"unasked"}async#l(e,t){if(this.#a||t&&e[t]==null)return"foreign";let s=t?
String(e[t]):void 0;if(this.#d(s,new Map))return"current";if(this.#u(s))return"drawing";let i=Ct(e,this.#t);return i?i.some(([r,o])=>this.#t.record.get(r)?.value!==o)?await this.#t.moveTo(i,s)?"merged":
"reshaped":(this.#t.renumber(s),"current"):"reshaped"}#c({form:e,closed:t,whole:s},[,i,r]){if(this.#a)return"unasked";if(!e)return t&&s&&this.#m(i,"closed")?"drawing":"foreign";this.whole=s;for(let u of _(
e).filter(qe))N(this.#e.form,u.name)?.setAttribute("value",u.value);let o=N(e,r)?.value??"",a=X(e,r,this.#t.rowNames),c=this.#e.page.refilled&&(this.#e.wasRefilled||!this.#f(a));return this.#e.page.refilled&&=
c,!c&&this.#d(o,a)?It(i):this.#s&&(Ve(o,this.#t.version)||!a.get(Q)?.controls.length)&&this.#f(a)?(this.#t.renumber(o),"current"):this.#u(o)||s&&this.#m(i,o)?"drawing":"reshaped"}#d(e,t){let s=this.#t;
if(s.keep(),Ie(e,s.version))throw new Error(`got version ${e}, and the form has ${s.version}`);return e===void 0||e!==s.version?!1:(s.confirm(t),!0)}#f(e){let{record:t}=this.#t;return![...t].some(([i,
{hooked:r}])=>r&&O(i))&&[...e].every(([i,r])=>O(i)?r.value===t.get(i)?.value:String(r.parts)===String(t.get(i)?.parts))}#u(e){return!D(this.#e.element,"dibs-redraw",{version:e})}#m(e,t){let s=!this.#e.
submits.isPosting&&!this.#e.wouldLoseInput&&At(e,t,!!this.#e.page.answer);return s&&this.#e.host.reload(),s}};var _t=3e4,Dt=3e3,_e=class{#e;#t;#s;#i={at:-1/0,event:null,content:"",action:"",leaves:!1,stopped:!1};#n=!1;#o=-1/0;#a=-1/0;#r=!1;constructor(e,t,s){this.#e=e,this.#t=t,this.#s=this.#h();let i=Node.prototype.
getRootNode.call(e),r=(o,a,c)=>o?.addEventListener(a,c,{capture:!0,signal:s});r(i,"submit",o=>o.target===e&&this.#f(o)),r(i,"formdata",o=>o.target===e&&this.#b(o.formData)),r(i,"click",o=>Element.prototype.
closest.call(o.target,"button, input[type=button], [role=button]")&&this.#l()),r(i,"turbo:submit-end",o=>o.target===e&&o.detail.fetchResponse?.redirected&&t.redirected());for(let o of["turbo:submit-en\
d","htmx:beforeSwap","htmx:before:swap"])r(i,o,()=>this.answered());r(window,"pageswap",o=>this.#y(o.activation?.entry.url)),r(Reflect.get(window,"navigation"),"navigate",o=>this.#v(o)),r(Reflect.get(
window,"navigation"),"navigateerror",()=>this.#i.stopped=!0)}get isPosting(){return this.mayBeInFlight&&!this.#i.stopped}get mayBeInFlight(){let{at:e,event:t,leaves:s}=this.#i;return s&&!t?.defaultPrevented&&
d()<e+_t}get mayBeSaving(){return!this.#r&&d()<this.#o+Dt}get wasJustSent(){return d()<this.#o+_t}answered(){this.#r=!0}#h(){return JSON.stringify([...G(this.#e,null)].map(([e,t])=>[e,t.value]))}#l(){
this.#n=!0,setTimeout(()=>this.#n=!1)}#c(e,t){return M(t,`form${e}`)??M(this.#e,e)??""}#d(e){return this.#c("method",e).toLowerCase()==="post"&&["","_self","_top","_parent"].includes(this.#c("target",
e))}#f(e){let{submitter:t}=e;if(t?.hasAttribute("data-dibs-ignore"))return this.#l();if(!(this.isPosting&&this.#i.content===this.#h()+t?.getAttribute("value"))&&this.#t.allow())return this.#u(e,t);e.preventDefault(),
e.stopImmediatePropagation()}#u(e,t){let s=new URL(this.#c("action",t)||location.href,document.baseURI).href;this.#i={at:d(),event:e,content:this.#h()+t?.getAttribute("value"),action:s,leaves:this.#d(
t),stopped:!1},this.#l(),this.#m(),this.#r=this.#c("method",t)==="dialog"}#m(){this.#o=d(),this.#r=!1,this.#t.sending()}#b(e){if(this.#a=d(),this.#n)return this.#m();if((window.event?.type==="beforeun\
load"||!this.#c("target",null)&&"navigation"in window)&&this.#h()===this.#s)for(let s of W)e.delete(s)}#v(e){if(!(!(e.formData&&(e.sourceElement??this.#e)===this.#e&&d()<this.#a+Dt)||this.isPosting)){
if(e.formData?.has(W[0])||!this.#s)return this.#u(null,null);e.preventDefault(),this.#s="",setTimeout(()=>HTMLFormElement.prototype.submit.call(this.#e))}}#y(e){!this.isPosting||!e||e===this.#i.action||
(this.#t.redirected(),this.answered(),this.#i.leaves=!1)}};var $t="mozInnerScreenX"in globalThis,De=class{draft;refresh;guard;page;wasRefilled=!1;#e;#t=new AbortController;#s=!0;#i={opened:!1,touched:!1,editors:new Set};#n=new Set;#o;constructor(e,t,s,i){let{
signal:r}=this.#t,o=e.getAttribute("src");this.element=e,this.form=t,this.host=i,this.versionName=e.getAttribute("version"),this.#e=e.getAttribute("name")??"",this.source=this.versionName!==null&&o!==
null?[new URL(o,document.baseURI).href,this.#e,this.versionName]:void 0,this.page={copy:s,answer:he()&&E().type==="navigate"&&(Ge||Number(E().responseStatus)>=400)},this.guard=new ve(t,()=>!!this.draft?.
writing,r),this.submits=new _e(t,{allow:i.allowSave,sending:()=>this.draft?.sending(),redirected:()=>this.draft?.advance("redirected")},r);for(let h of["input","change"])Node.prototype.getRootNode.call(
t).addEventListener(h,u=>this.#a(u),{signal:r});let a=G(t,null);if(!he())return;document.readyState!=="complete"&&this.#r(),this.page.answer&&this.#h(),this.page.refilled=!!this.source&&(E().type==="b\
ack_forward"||E().type==="reload"&&$t);let c=this.page.refilled?[...a.values()].filter(h=>h.value!==h.initial):[];for(let h of c)h.set(h.initial);this.wasRefilled=c.length>0}get attributeError(){let{versionName:e}=this;
return e===null?this.element.hasAttribute("src")?"src needs version, the name of the form's version field":void 0:N(this.form,e)?void 0:`version must name a field of the form, and it has no "${e}"`}get isTyped(){
return this.#i.editors.size>0||!!this.draft?.isChanged}get wouldLoseInput(){let{draft:e}=this;if(!e)return!0;e.keep();let t=i=>i?.replace(/[\s\uFEFF]/g,""),s=[...e.units.values()].flatMap(i=>i.parts.map(
r=>t(V(r))));return!e.kept||_(this.form).some(i=>i.files?.length)||[...this.#n].some(i=>i.isConnected&&i.value)||[...this.#i.editors].some(i=>i.isConnected&&!s.includes(t(i.textContent)))}used(e){if(this.#s||
this.draft?.writing||e.type==="wheel")return;let t=e.target;!this.#i.touched&&e.type!=="input"&&this.draft?.keep(),this.#i.touched=!0,t.isContentEditable===!0?this.#i.editors.add(t.closest("[contented\
itable]")??t):e.type==="input"&&"value"in t&&!(t.form===this.form&&He(t))&&this.#n.add(t)}lock(e){!e&&!this.#i.opened&&this.draft?.keep(),this.#i.opened||=!e,this.#s=e,this.guard.set(e)}openDraftOf(e){
if(e===this.#o||this.attributeError)return;this.#o=e;let t=Ne(e,this.#e);if(this.draft?.isChanged)return this.draft.passTo(t);let{source:s,versionName:i,host:{hooks:r,changed:o}}=this;this.draft=new Ce(
this.form,t,{version:i,source:s,hooks:r,changed:o,use:this.#i,moved:a=>D(this.element,"dibs-merge",{version:a})}),this.draft.open(this.page)}startRefresh(e=!1){this.refresh=this.draft&&new Me(this,this.
draft,e),queueMicrotask(()=>this.refresh?.tick())}tick(){this.draft?.keep(),this.submits.isPosting||this.refresh?.tick(),this.guard.set(this.#s)}unload(){this.draft?.advance(this.submits.isPosting?"po\
sted":"sent"),$t&&addEventListener("pagehide",e=>e.persisted||HTMLFormElement.prototype.reset.call(this.form),{once:!0})}close(){this.#t.abort(),this.refresh=void 0}#a(e){e.target.form!==this.form||this.
draft?.writing||(e.type==="input"&&!this.#s?this.draft?.typed(e.target):this.draft?.keep(),this.host.changed())}#r(){let e=M(this.form,"autocomplete");L(this.form,"autocomplete","off"),addEventListener(
"pageshow",()=>setTimeout(()=>L(this.form,"autocomplete",e)),{once:!0})}#h(){let e=new URL(this.source?.[0]??location.href),t=!M(this.form,"action")||this.source&&e.pathname===location.pathname;!t&&!this.
source||navigator.vendor.startsWith("Apple")||(t||L(this.form,"action",Reflect.get(HTMLFormElement.prototype,"action",this.form)),w(()=>history.replaceState(history.state,"",t?location.href:e)))}};var Bt=512,ne=new Map,Ft,Pt=0,Qe=!1,Ut=new WeakMap;async function ls(n,e){let t=Ut.get(n)??new Map;Ut.set(n,t);let s=new Map,i=async r=>{try{for(let o of await n.get(r))s.set(o.name,o)}catch(o){if(!(o instanceof
v))throw o;for(let a of r)s.set(a,o);if(o.code==="forbidden"){let a=await n.me().then(h=>h.prefixes,()=>null),c=r.filter(h=>a?.some(u=>h.startsWith(u)));c.length<r.length&&await i(c)}else o.code==="in\
valid"&&r.length>1?(await i(r.slice(0,r.length>>1)),await i(r.slice(r.length>>1))):o.code==="invalid"&&t.set(r[0],o)}};for(let r of e)(r.length>Bt||/\p{Cs}/u.test(r))&&t.set(r,new v({code:"invalid",detail:`\
name must be UTF-8 of at most ${Bt} bytes`})),t.has(r)&&s.set(r,t.get(r));return await i([...e].filter(r=>!s.has(r))),s}async function ds(){if(document.hidden||!ne.size)return;let n=++Pt,e=new Map;for(let t of ne.
keys()){let s=I(t);e.set(s,(e.get(s)??new Set).add(t.getAttribute("name")??""))}for(let[t,s]of e){Qe&&await t.verify().catch(()=>{});let i=await ls(t.user.client,s);if(n!==Pt)return;for(let[r,o]of ne){
let a=i.get(r.getAttribute("name")??"");a&&I(r)===t&&o(a)}}Qe=!1,Xe(U)}function Xe(n){clearTimeout(Ft),Ft=setTimeout(ds,n)}function de(){Qe=!0,Xe(0)}function $e(n,e){ne.size||Xe(U),ne.set(n,e)}function ue(n){
ne.delete(n)}var us=500,fs=100,Wt=15e3,ps=1e4,oe=new Set,Be=class extends z{static observedAttributes=["name"];#e;#t;#s;#i="released";#n;#o=-1/0;#a=!1;#r;#h=new Map;#l;#c=-1/0;#d=0;#f=new xe(this,{edit:()=>this.claim(),
retry:()=>this.hold?this.#t?.startRefresh():this.claim(),wait:()=>this.wait(),stopWaiting:()=>this.#e?.giveUp("busy"),takeOver:e=>this.takeOver(e),continueHere:()=>this.takeOver("continued in another \
tab"),keepEditing:()=>this.#p(),reload:()=>this.reload(),discardDraft:()=>this.#t?.draft?.discard(),choose:(e,t)=>(this.#t?.draft?.choose(e,t),this.#p()),render:()=>this.#p()});#u={terms:()=>({ttl:this.#I(
"ttl",6e4),idle:this.#I("idle",1/0),note:this.getAttribute("note")??void 0}),attributeError:()=>this.#t?.attributeError,identify:()=>this.#A(),saving:()=>!!this.#t?.submits.isPosting,justSaved:()=>!!this.#t?.
submits.wasJustSent,changed:()=>this.#p()};get state(){return this.#i}get hold(){return this.#e?.hold??null}get tab(){return this.#e?.tab??""}get stale(){return this.#e?.stale??!1}set stale(e){this.#e&&
(this.#e.stale=e),this.#p()}get form(){return we(this)}claim(){!this.hold&&this.#s&&this.#e?.claim()}wait(){this.#s&&this.#e?.wait()}takeOver(e){this.#s&&this.#e?.takeOver(e)}release(){this.#e?.giveUp(
"released")}reload(){let{source:e,refresh:t}=this.#t??{};this.#o=d(),e&&t?.whole!==!1?Tt(e[0]):location.reload()}saved(){let e=this.#l;if(this.#l=void 0,e)return e();this.#r?.(),this.#t?.submits.answered(),
this.#t?.draft?.saved(),this.hold&&this.#t?.startRefresh(!0),this.#p()}keep(e,t){if(!(e?.id||e?.getAttribute?.("name"))||typeof t?.read!="function"||typeof t.write!="function")throw new TypeError("kee\
p needs a field, or an element with an id around some rows, and an object with the functions read and write");this.#h.set(e,t),this.#t?.draft?.keep()}connectedCallback(){if(oe.delete(this)&&this.#s)return;
let{signal:e}=this.#s=new AbortController,t=this.hasAttribute("state"),s=this.getRootNode();F(s,":where([data-dibs-locked], form:has([data-dibs-locked]) :is([contenteditable], iframe)) { opacity: .65;\
 cursor: not-allowed }");let i=rt(s,c=>this.#O(c),e),r=setInterval(()=>(i(),this.#x()),us);e.addEventListener("abort",()=>clearInterval(r));for(let c of["visibilitychange","focus"])addEventListener(c,
()=>this.#T(),{signal:e});let o=!1;addEventListener("pagehide",()=>{o=!["lost","expired","idle","released","error"].includes(this.#i),this.#k()},{signal:e,capture:!0}),addEventListener("pageshow",c=>c.
persisted&&this.#m(!0,o),{signal:e,capture:!0});let a=()=>!e.aborted&&!this.#t&&this.isConnected&&this.#m(t);document.readyState==="loading"?addEventListener("DOMContentLoaded",a):queueMicrotask(a)}disconnectedCallback(){
oe.add(this),setTimeout(()=>oe.has(this)&&this.#g(),fs)}attributeChangedCallback(e,t,s){if(!(!this.#s||!this.#e||t===s)){if(oe.has(this))return this.#g();this.#y(),this.#m(!1)}}#m(e,t=!0){for(let i of oe)
i.#g();let s=this.#e=new le(this.getAttribute("name")??"",I(this).user,this.#u);s.stale=e||he()&&E().type==="back_forward",this.#a=this.#b,this.#v(e),t&&!this.#a?s.open(this.getAttribute("from-tab")):
this.#S(),this.#p()}get#b(){return Element.prototype.closest.call(this.form??this,"dialog, [popover], [role=dialog], [aria-modal]")?.checkVisibility()===!1}#v(e){let{form:t}=this;this.#t?.close(),this.#n=
void 0,this.#t=t?new De(this,t,e,{hooks:this.#h,reload:()=>this.reload(),allowSave:()=>this.#w(),changed:()=>this.#p(),refreshed:s=>{this.#e&&["current","merged","refused"].includes(s)&&(this.#e.stale=
!1),this.#p()}}):void 0}#y(){let{draft:e,submits:t}=this.#t??{},s=!!(t?.mayBeSaving||t?.mayBeInFlight),i=this.#e?.leave(s),r=d()+Wt;this.#l=s?()=>d()<r?(e?.drop(),i?.()):this.saved():void 0,this.#t?.close(),
this.#t=void 0}#k(){let e=this.#t?.submits,t=d()<this.#o+Wt||e?.mayBeInFlight||e?.mayBeSaving&&yt();this.#t?.unload(),this.#t?.close(),this.#t=void 0,this.#e?.unload(t||Ye())}#g(){oe.delete(this),this.#y(),
this.#s?.abort(),this.#s=this.#e=void 0,ue(this)}async#A(){this.#d=d(),await I(this).verify().finally(()=>this.#E());let e=this.#e?.user.id;e!==void 0&&this.#t?.openDraftOf(e)}#S(){this.#A().catch(()=>{})}#E(){
let[e,{user:t}]=[this.#e,I(this)];if(!(!e||!this.isConnected)){if(e.user.id===void 0||e.user.id===t.id)return void(e.user=t);e.giveUp("released"),this.#e=new le(e.name,t,this.#u),this.#e.stale=!0,this.#e.
releasing=e.releasing,this.#e.open(null)}}#I(e,t){return this.hasAttribute(e)?Math.round(Number(this.getAttribute(e))*1e3):t}#x(){!this.#e||!this.isConnected||(this.#E(),this.#a!==this.#b&&(this.#a=!this.#a,
this.#r=this.#a?this.#e.leave(!!this.#t?.submits.mayBeSaving):void 0,this.#a||this.#e.open(null)),d()<this.#c+ps&&d()>this.#d+U&&this.#S(),(this.#t?this.#t.form!==this.form:this.form&&this.#i!=="relea\
sed")&&(this.#v(!1),this.#S()),this.#e.tick(),this.#t?.tick(),this.#p())}#O(e){this.#e&&(this.#e.tick(),this.#e.usedAt=this.#c=d(),e&&this.#t?.used(e))}#T(){!document.hidden&&this.#e&&this.#S(),this.#x()}#w(){
return this.#x(),this.#l=void 0,this.#i!=="held"?!1:this.#t?.draft?.clashes.length?(this.#f.pointToChoices(),!1):!0}#p(){let[e,t]=[this.#e,this.#t];if(!e)return;let s=e.hold?.fence;s!==this.#n&&(!s||e.
state==="held"&&t?.draft)&&(this.#n=s,s?t?.startRefresh():t&&(t.refresh=void 0));let r=e.state==="granted"||e.state==="held"&&t?.refresh?.isAwaited&&(this.#i!=="held"||t.refresh.outcome)?"claiming":e.
state;if(e.hold&&t?.guard.setClaimFields(e.hold.fence,e.tab),t?.lock(r!=="held"),e.isWatching?$e(this,a=>e.seen(a)):ue(this),this.#f.render(r,e,t),L(this,"state",r),r===this.#i)return;this.#i=r;let o={
state:r,hold:e.hold};queueMicrotask(()=>D(this,"dibs-change",o))}};var Fe=class extends z{#e="";#t={changes:[],rowNames:[]};#s=new Z(e=>this.#n(e));#i=p("div",{part:"box","data-tone":"warn",tabindex:"-1",hidden:""},this.#s.element);constructor(){super();let e=this.attachShadow(
{mode:"open"});F(e,`:host { display: contents } ${ee}`),e.append(this.#i)}async connectedCallback(){let e=I(this);await e.verify().catch(()=>{}),e.user.id!==void 0&&(this.#e=Ne(e.user.id,this.getAttribute(
"name")??""),this.#t=P(this.#e)??this.#t,this.#o())}#n(e){this.#t.changes=this.#t.changes.filter(t=>t!==e),H(this.#e,this.#t),this.#o()}#o(){this.#s.render({aside:this.#t.changes.filter(({value:e,base:t})=>e!==
t.value)},te(this).say),this.#i.hidden=this.#s.element.hidden}};var Pe=class extends z{static observedAttributes=["name"];#e=null;#t=p("span",{part:"badge",hidden:""});#s=p("slot",{hidden:""});constructor(){super();let e=this.attachShadow({mode:"open"});F(e,ee),e.
append(this.#t,this.#s)}get lock(){return this.#e}connectedCallback(){$e(this,e=>this.#i(e)),de()}disconnectedCallback(){ue(this)}attributeChangedCallback(){de()}#i(e){let t=e instanceof Error?null:e,
{say:s,names:i,clock:r}=te(this),o=t?t.holders.length?"held":"free":"unknown",a=t?.holders[0]?.since,c=this.#t.textContent;this.#e=t,t?R(this.#t,o==="free"?"":s(t.waiting?"holderQueue":"holder",{who:i(
t.holders),count:t.waiting})):R(this.#t,s("unknown")),this.#t.dataset.tone=t?"warn":"",this.#t.title=e instanceof Error?e.message:a?s("since",{time:r(a)}):"",this.#s.hidden=o!=="free",!(o===this.getAttribute(
"state")&&c===this.#t.textContent)&&(this.setAttribute("state",o),D(this,"dibs-holder-change",{state:o,lock:t}))}};globalThis.customElements&&!customElements.get("dibs-claim")&&(Nt(),kt(),customElements.define("dibs-claim",Be),customElements.define("dibs-draft",Fe),customElements.define("dibs-holder",Pe),document.
addEventListener("visibilitychange",de));export{Be as ClaimElement,Y as Client,v as DibsError,Pe as HolderElement,Se as texts};
