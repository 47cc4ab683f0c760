// Code generated from dibs's clients/js/src by `npm run build`. DO NOT EDIT. MIT licence.
function w(n){try{return n()}catch{return}}var[Ht,ae,he]=[0,Date.now(),performance.now()];function l(){let[n,t]=[Date.now(),performance.now()];return[Ht,ae,he]=[Ht+Math.max(n-ae,t-he),n,t],Ht}var D=()=>Array.
from(crypto.getRandomValues(new Uint32Array(4)),n=>n.toString(16).padStart(8,"0")).join(""),S=1e4,gt=2e3,W=3e3,wt=18e4;var p=class n extends Error{constructor(t){super(t.detail),this.name="DibsError",this.code=t.code,this.problem=t}static invalid(t,e){return new n({code:"invalid",field:t,detail:`invalid ${t}: ${e}`})}};var os=2e4,le=1e3,ce=50,as=500,hs=100*365*864e5,at=new WeakSet,q=(n,t)=>n instanceof p&&n.code===t;async function ht(n,t,e=!1){for(let s=ce;;s=Math.min(2*s,as)){try{return await n()}catch(i){if(!q(i,"\
unavailable")||s>ce&&l()>=t)throw i}await new Promise(i=>{let r=setTimeout(i,s);e&&r.unref?.()})}}var jt=n=>({names:(n.holds??[n]).map(t=>t.name),owner:n.owner,lease:n.lease});async function de(n,t,e,s){
if(typeof e!="number"||!(e>=0))throw p.invalid("wait_ms","it must be a number, 0 or more");s?.throwIfAborted();let i=l()+e,r={...t,request_id:D()},o=async()=>{let a=l(),h=Math.round(Math.min(Math.max(
i-a,0),hs));return{grant:await n.post("acquire",{...r,wait_ms:h,poll_ms:at.has(n)?os:le},s),sent:a}};for(;;)try{return await ht(o,at.has(n)?i:Math.min(i,l()+S))}catch(a){if(s?.aborted&&await cs(n,r),!q(
a,"waiting"))throw a}}async function cs(n,t){let e=AbortSignal.timeout(le);try{let s=await n.post("acquire",t,e);await n.post("release",jt(s),e)}catch{}}var ls=1/3,ds=4/5,ue=20,fe=1e3,us=2e3;async function zt(n,t,e,{signal:s,wait_ms:i=0,...r}){if(typeof e!="function")throw p.invalid("work","it must be a function");let{grant:o,sent:a}=await de(n,{...r,
[Array.isArray(t)?"names":"name"]:t},i,s),h=new Jt(n,o,a),c;try{if(await h.begin(s),c=await e(s?AbortSignal.any([h.lost,s]):h.lost,h.hold),/Generator]$/.test(Object.prototype.toString.call(c))&&o.key!==
void 0)throw p.invalid("work","it is a generator, and so has not run")}catch(u){throw await h.end(!0),u}let d=o.key!==void 0&&!!s?.aborted;return await h.end(d),d&&s?.throwIfAborted(),h.lost.throwIfAborted(),
c}async function me(n,t,e,s){if(s?.key==null==(s?.every==null))throw p.invalid("key","give either key or every");let i=s.every==null?{}:{at:new Date().toISOString(),tz:s.tz??Intl.DateTimeFormat().resolvedOptions().
timeZone};try{return await zt(n,t,e,{...s,...i,wait_ms:s.wait_ms??1/0}),!0}catch(r){if(q(r,"done"))return!1;throw r}}var Jt=class{#t;#e;#s=new AbortController;#i;#n;#a=0;#o=0;#r=0;#h=0;#c=0;lost=this.#s.
signal;constructor(t,e,s){this.#t=t,this.#e=jt(e),this.hold={...e},delete this.hold.lease,this.#d(e,s)}async begin(t){l()>=this.#r&&this.#d(...await ht(()=>this.#u(t),this.#c)),this.#f(),this.lost.throwIfAborted(),
this.#m()}async end(t){clearTimeout(this.#n),this.#i?.abort(),this.#f();let e=this.hold.key===void 0?void 0:Number(t||this.lost.aborted),s=()=>this.#l(e),i=e===0?1/0:this.lost.aborted?0:S;try{await ht(
s,Math.min(l()+i,this.#c))}catch(r){if(q(r,"lost"))return this.#s.abort(r);if(e===0)throw new p({code:"unavailable",detail:`${JSON.stringify(this.hold.name)} has run, but that was not recorded, so it \
may run again: ${r}`});ht(s,this.#c,!0).catch(()=>{})}}async#l(t){let e=this.#a++>0;try{await this.#t.post("release",{...this.#e,exit_status:t})}catch(s){if(!e||!q(s,"lost")||s.problem.taken_by)throw s;
if(l()>=this.#h)throw new p({code:"unavailable",detail:"the lease may have run out before its release arrived"})}}#d(t,e){this.#o=t.trust_ms??0,this.#r=e+this.#o*ls,this.#h=e+this.#o*ds,this.#c=l()+(t.
ttl_ms??0)}#f(){l()<this.#h||this.#s.abort(new p({code:"lost",detail:`the lease on ${JSON.stringify(this.hold.name)} was not renewed in time`}))}async#u(t){let e=l();return[await this.#t.post("renew",
this.#e,t),e]}#m(){this.#f(),l()>=this.#r&&this.#w();let t=this.lost.aborted?this.#r:Math.min(this.#r,this.#h);clearTimeout(this.#n),this.#n=setTimeout(()=>this.#m(),Math.min(Math.max(t-l(),ue),fe))}async#w(){
this.#i?.abort(),this.#i=new AbortController;let{signal:t}=this.#i;this.#r=l()+Math.max(this.#o/5,us);let e=l()+Math.min(this.#o/10,fe);try{let s=await this.#u(t);this.#f(),this.#d(...s),e=Math.max(this.#r,
l()+ue)}catch(s){q(s,"lost")&&(e=1/0,this.#s.abort(s))}t.aborted||(this.#r=e,this.#m())}};var ct=Reflect.get(globalThis,"process"),pe=()=>!!ct?.getBuiltinModule;async function ge(n,t,{method:e,body:s,signal:i,headers:r}){let o=encodeURIComponent(`node:${ct.getBuiltinModule("node:os").hostname()}\
:${ct.pid}`),a=await new Promise((h,c)=>{let d={socketPath:n,path:t,method:e,signal:i,headers:{...r,"Dibs-Owner":o}};ct.getBuiltinModule("node:http").request(d,h).on("error",c).end(s)});return new Response(
await ct.getBuiltinModule("node:stream/consumers").text(a),{status:a.statusCode})}function we(n){let t=atob(n.split(".")[1].replaceAll("-","+").replaceAll("_","/"));return new TextDecoder().decode(Uint8Array.from(t,e=>e.charCodeAt(0)))}var bt=n=>w(()=>JSON.parse(we(n)).exp*1e3)??1/0;
function vt(n){return w(()=>JSON.parse(we(n).replace(/("sub"\s*:\s*)(-?\d+)/,'$1"$2"')).sub)}var fs=4e3,ms=["busy","lost","invalid","forbidden","done","waiting"],ps={release:"",break:"holds","claim-all":"holds","release-owner":"holds",cancel:"cancelled"},z=class{#t;#e;#s;#i;constructor({service:t,
token:e,refresh:s}={}){this.#t=t?t.replace(/\/*$/,"/"):import.meta.url.replace(/[^/?#]*([?#].*)?$/,""),this.#e=e,this.#s=s}me(){return this.#n("me",{},"role",S)}post(t,e,s){let i={method:"POST",body:JSON.
stringify(e),keepalive:t==="release"||t==="take-over"};return this.#n(t,i,ps[t]??"name",S+Math.min(e.wait_ms??0,e.poll_ms??1/0),s)}withLock(t,e,s={}){return zt(this,t,e,s)}once(t,e,s){return me(this,t,
e,s)}async get(t,e){let s=[];for(let r of typeof t=="string"?[t]:t){let o=new URLSearchParams({name:r}).toString();s.length&&s[0].length+o.length<fs?s[0]+=`&${o}`:s.unshift(o)}let i=[];for(let r of s.
reverse())i.push(...(await this.#n(`locks?${r}`,{},"locks",S,e)).locks);return i}async#n(t,e,s,i,r){let o=this.#a(),a=()=>o(t,{...e,cache:"no-store",credentials:this.#e?"same-origin":"include",signal:AbortSignal.
any([AbortSignal.timeout(i),...r?[r]:[]]),headers:{...e.body?{"Content-Type":"application/json"}:{},...this.#e?{Authorization:`Bearer ${this.#e}`}:{}}}),h,c;try{this.#e?bt(this.#e)<Date.now()+6e4&&this.#o():
await this.#o();let k=this.#e;h=await a(),h.status===401&&this.#e===k&&await this.#o(),h.status===401&&this.#e!==k&&(h=await a()),c=await h.text()}catch(k){throw r?.throwIfAborted(),new p({code:"unava\
ilable",detail:`no answer from ${this.#t}: ${k}`})}r?.throwIfAborted();let d=w(()=>JSON.parse(c));if(h.ok&&d&&(!s||d[s]!==void 0))return at.add(this),d;let{status:u}=h,g=!h.ok&&typeof d?.code=="string"&&
typeof d.detail=="string",b=u===401?"unauthorized":g&&ms.includes(d.code)?d.code:"unavailable";throw b!=="unavailable"&&at.add(this),new p({detail:`${this.#t} answered ${u}, and not as dibs does`,...g?
d:{},code:b})}#a(){let t=/^unix:(?:\/\/)?(.+)\/$/.exec(this.#t)?.[1];if(t&&pe())return(e,s)=>ge(t,`/v1/${e}`,s);if(w(()=>new Request(this.#t).url.startsWith("http")))return(e,s)=>fetch(`${this.#t}v1/${e}`,
s);throw p.invalid("service","it must be an http:// or https:// URL, or in Node 20.16 and later unix:PATH")}#o(){return this.#i??=this.#s?.().then(t=>{this.#e=t}).catch(t=>console.warn("dibs: no new t\
oken:",t)).finally(()=>this.#i=void 0),this.#i}};var gs=l(),Yt=class{#t;#e;#s;#i;#n;constructor(t,e,s){this.#t=t,this.#e=e,this.#s=s,this.#i=!!e&&l()<gs+1e3,this.user=this.#r(vt(e))}verify(){return this.#n??=this.#a().finally(()=>this.#n=void 0)}async#a(){
if(this.#s&&!this.#i&&await this.#o(),this.#i=!1,!vt(this.#e))try{let t=await new z({service:this.#t,token:this.#e}).me();this.user={...this.#r(t.owner),me:t}}catch(t){throw t instanceof p&&t.code==="\
unauthorized"&&(this.user=this.#r(void 0)),t}}async#o(){let t=await fetch(this.#s,{cache:"no-store",signal:AbortSignal.timeout(S)}).catch(()=>null),e=(await t?.text().catch(()=>""))?.trim()??"",s=t?.ok&&
/^[\w.~+/=-]+$/.test(e),i=t&&(t.redirected||t.status===401||t.status===403);if(s||i){this.#e=s?e:"";let o=s?vt(e)??this.user.id:void 0;this.user={...this.#r(o),me:o===this.user.id?this.user.me:void 0}}
if(s)return;let r=this.#e&&bt(this.#e)>Date.now()?"unavailable":"unauthorized";throw new p({code:r,detail:`${this.#s} gave no token`})}#r(t){let e=async()=>{if(await this.#o(),t!==void 0&&t!==this.user.
id)throw new Error("someone else has signed in");return this.#e};return{id:t,client:new z({service:this.#t,token:this.#e,refresh:this.#s?e:void 0})}}},be=new Map;function A(n){let[t,e,s]=["service","t\
oken","token-url"].map(o=>n.getAttribute(o)??document.querySelector(`meta[name="dibs-${o}"]`)?.getAttribute("content")??""),i=JSON.stringify([t,e,s]),r=be.get(i)??new Yt(t,e,s);return be.set(i,r),r}var ws=["input","keydown","pointerdown","click","wheel"];function lt(n){if(!n)return[];let t=[...n instanceof Element?Element.prototype.querySelectorAll.call(n,"iframe"):n.querySelectorAll("iframe")];
return[...t,...t.flatMap(e=>lt(e.contentDocument)),...lt(n.activeElement?.shadowRoot)]}function ve(n,t,e){let s=i=>ws.forEach(r=>i.addEventListener(r,t,{capture:!0,passive:!0,signal:e}));return s(n),()=>{
for(let i of lt(document))i.contentDocument?s(i.contentDocument):i.getRootNode().activeElement===i&&i.ownerDocument.hasFocus()&&t()}}var _=(n,t)=>n&&Element.prototype.getAttribute.call(n,t);function I(n,t,e){_(n,t)!==e&&(e===null?Element.prototype.removeAttribute.call(n,t):Element.prototype.setAttribute.call(n,t,e))}var C=n=>n?[...Reflect.
get(HTMLFormElement.prototype,"elements",n)]:[];function yt(n){let t=n.getAttribute("for");return t?n.getRootNode().querySelector(`form#${CSS.escape(t)}`):n.closest("form")}var M=(n,t,e)=>n.dispatchEvent(
new CustomEvent(t,{bubbles:!0,composed:!0,cancelable:!0,detail:e}));function O(){let{type:n,redirectCount:t}=performance.navigation;return performance.getEntriesByType("navigation")[0]??{type:["naviga\
te","reload","back_forward"][n],redirectCount:t,name:location.href}}var ye=!0;globalThis.document&&setTimeout(()=>ye=!1);var dt=()=>ye||document.readyState!=="complete",Y=globalThis.HTMLElement??class{};
function m(n,t,...e){let s=document.createElement(n);for(let[i,r]of Object.entries(t))s.setAttribute(i,r);return s.append(...e),s}function kt(n,t,...e){let s=m("button",{type:"button",part:"button",...n},
...e);return s.addEventListener("click",i=>i.detail<2&&t()),s}function R(n,t){n.textContent!==t&&(n.textContent=t),n.hidden=!t}var H=["dibs_fence","dibs_tab"],ke=["beforeinput","paste","cut","drop","dragstart","click"],bs=["keydown","keypress","pointerdown","mousedown","dblclick","touchstart","touchend"],Se="dibs-claim, [data\
-dibs-ignore], summary, [role=tab], a[href]:not([href^='#'], [href^='javascript:'])",vs="select, [type=radio], [type=range], [type=color], [type^=date], [type=time], [type=month], [type=week]",xe=new WeakMap,
St=class{#t;#e;#s;#i=!1;#n=H.map(t=>m("input",{type:"hidden",name:t}));#a=new WeakMap;constructor(t,e,s){this.#t=t,this.#e=e,this.#s=s,xe.set(t,this),this.#o(window),addEventListener("blur",()=>this.set(
this.#i),{signal:s}),s.addEventListener("abort",()=>{this.set(!1);for(let i of this.#n)i.remove()}),this.set(!0)}set(t){let e=this.#t;if(this.#i=t,xe.get(e)===this){for(let s of C(e)){if(H.includes(s.
name)&&!this.#n.includes(s)&&s.remove(),s.matches("fieldset, output, object, [type=hidden]"))continue;let i=t&&!s.closest(Se);i&&s.matches(":focus")&&!s.hasAttribute("data-dibs-locked")&&this.#r(s);let r=s.
getAttribute("data-dibs-locked")??(s.hasAttribute("aria-disabled")?"":"aria");r&&I(s,"aria-disabled",i?"true":null),I(s,"data-dibs-locked",i?r:null)}for(let s of this.#n)s.form!==e&&Element.prototype.
append.call(e,s);if(t)for(let s of lt(e))s.contentDocument?.defaultView&&this.#o(s.contentDocument.defaultView)}}setClaimFields(t,e){I(this.#n[0],"value",String(t)),I(this.#n[1],"value",e)}#o(t){for(let e of[
...ke,...bs,"focusin","input","change"])t.addEventListener(e,this.#h,{capture:!0,passive:!1,signal:this.#s})}#r(t){t.matches("input:not([type=checkbox], [type=radio], [type=file]), select, textarea")&&
this.#a.set(t,new x(t).value)}#h=t=>{let{type:e,key:s="",ctrlKey:i,metaKey:r}=t;if(!this.#i||this.#e()||!t.isTrusted&&e!=="click"||/^(Tab|Escape|F\d+)$/.test(s))return;let o=t.composedPath(),[a]=o,h=t.
currentTarget!==window||o.some(u=>u.form===this.#t||u===this.#t),c=u=>o.some(g=>g instanceof Element&&Element.prototype.matches.call(g,u));if(!h||c(Se))return;if(e==="focusin")return this.#r(a);t.stopImmediatePropagation(),
(ke.includes(e)||c(vs)&&!i&&!r)&&t.preventDefault();let d=e==="input"?this.#a.get(a):void 0;d!==void 0&&new x(a).set(d)}};var xt=n=>(n??"").replace(/\s+/g," ").trim();function V(n){let t=/<\/\w+>|<br/i.test(n)&&w(()=>new DOMParser().parseFromString(n,"text/html").body);if(!t)return n;for(let e of t.querySelectorAll("p, d\
iv, br, li, tr, h1, h2, h3, h4, blockquote"))e.after(`
`);return(t.textContent??"").replace(/\n+/g,`
`).trim()}function $(n,t=()=>""){return n instanceof Element?Element.prototype.matches.call(n,"button, script, style, [contenteditable], [role=application]")?"":Element.prototype.matches.call(n,"input\
, select, textarea")?t(n):[...n.childNodes].map(e=>$(e,t)).filter(Boolean).join(" "):n instanceof Text?xt(n.data):""}function G(n){let t=CSS.escape(n.id),e=i=>Reflect.get(i,"labels")?.[0],s=e(n)??n.closest(
"label")??(t&&[...n.ownerDocument.querySelectorAll(`[input="${t}"], [id^="${t}-"]`)].map(e).find(Boolean));return s&&$(s)||n.getAttribute("aria-label")||""}var ys="on",ks="[data-dibs-ignore], [data-dibs-ignore] *, trix-toolbar *, [role=combobox]:not([name])",Ee=new WeakSet,Vt=n=>n.type==="hidden"&&/csrf|xsrf|token|nonce/i.test(n.name);function Gt(n){return(n.
type==="password"||/password|one-time-code|cc-/.test(n.getAttribute("autocomplete")??""))&&Ee.add(n),Ee.has(n)||Vt(n)||H.includes(n.name)||!(n.name||n.id)?!1:n.matches("input, select, textarea")&&!n.matches(
ks)&&!/^(button|file|image|reset|submit)$/.test(n.type)}var Oe=n=>n.checkVisibility({opacityProperty:!0,visibilityProperty:!0})&&n.getBoundingClientRect().width>2;function Te(n){return n instanceof HTMLSelectElement?
[...n.selectedOptions].map(t=>t.value).sort().join(`
`):n.value.replace(/\r\n?/g,`
`)}var x=class{constructor(t){this.controls=[t],this.name=t.name||`#${t.id}`,this.type=t.type,this.isTickable=this.type==="checkbox"||this.type==="radio",this.options=t instanceof HTMLSelectElement?[...t.
options]:null}#t=t=>this.type==="radio"?t.value:ys;get label(){let[t]=this.controls;return(this.type==="radio"?t.closest("fieldset")?.querySelector("legend")?.textContent:G(t))||this.name}get value(){
return this.isTickable?this.controls.filter(t=>t.checked).map(this.#t)[0]??"":Te(this.controls[0])}get initial(){if(this.isTickable)return this.controls.filter(e=>e.defaultChecked).map(this.#t).at(-1)??
"";let t=this.controls[0].cloneNode(!0);return t.removeAttribute("form"),HTMLFormElement.prototype.reset.call(m("form",{},t)),Te(t)}get isVisible(){return this.controls.some(t=>Oe(t)||this.isTickable&&
[...t.labels??[]].some(Oe))}get parts(){return[this.value]}get shown(){return this.describe(this.value)}get place(){let[t]=this.controls,e=t.closest("tr, li"),s=e?$(e,i=>this.controls.some(r=>r===i)?"":
Reflect.get(i,"value")):"";return this.type==="checkbox"?G(t)+s:s}describe(t){if(this.type==="checkbox")return t?"\u2611":"\u2610";if(!this.options&&!this.isTickable)return this.isVisible?t:V(t);let e=s=>this.
options?.find(i=>i.value===s)?.label||this.controls.filter(i=>i.value===s).map(G)[0]||s;return t.split(`
`).map(e).join(`
`)}accepts(t){let e=this.type==="radio"?this.controls:this.options;return(!e||t===""||t.split(`
`).every(i=>e.some(r=>r.value===i)))&&this.isVisible&&!(this.isTickable&&this.controls.every(i=>i.matches(":disabled")))}async write(t){if(t===this.value)return;let[e]=this.controls;if(this.isTickable&&
(this.type==="radio"?this.controls.find(s=>s.value===t):e)?.click(),t!==this.value){this.set(t);for(let s of["input","change"])e.dispatchEvent(new Event(s,{bubbles:!0}))}await null}set(t){let[e]=this.
controls;if(this.options)for(let s of this.options)s.selected=t.split(`
`).includes(s.value);else if(this.isTickable)for(let s of this.controls)s.checked=this.#t(s)===t;else Reflect.set(Object.getPrototypeOf(e),"value",t,e)}};function K(n,t){let e=new Map,s=new Map;for(let i of C(
n)){if(!Gt(i)||i.name===t)continue;let r=new x(i),o=i.type==="checkbox"?`=${i.value}`:i.type==="radio"?"radio":"",a=`${r.name}
${o}
`,h=s.get(a)??0;s.set(a,h+1),o==="radio"&&h>0?e.get(`${a}0`)?.controls.push(i):e.set(a+h,r)}return e}var N=(n,t)=>C(n).find(e=>e.name===t);var Q="rows",T=n=>!n.includes(`
`);function Ss(n){let[[,{name:t,type:e}]]=n;if(/\d|\[\]./.test(t)||n.some(([i])=>!i.endsWith(`
0`)))return!0;let s=n.flatMap(([,i])=>i.isTickable?i.controls:[]);return s.length?!/^\d+$/.test(s[0].value)||s.length===1&&!t.endsWith("[]")?!1:new Set(s.map(G)).size<s.length||s[0].type==="checkbox"&&
s[0].value==="0":t.endsWith("[]")&&e!=="select-multiple"}function xs(n){let t=[...n.querySelectorAll("[name]:not([type=checkbox], [type=radio], [type=hidden])")].map(e=>e.getAttribute("name")?.replace(
/\d+/g,""));return new Set(t).size===t.length}var L=class{label="";constructor(t,e){this.form=t,this.entries=e,this.fields=e.map(([,s])=>s),this.controls=this.fields.flatMap(s=>s.controls)}get value(){
return JSON.stringify(this.entries.map(([t,e])=>[t,e.value]))}get#t(){let t=this.fields.filter(s=>s.type!=="hidden"),e=t.filter(s=>s.controls[0].parentElement?.checkVisibility());return e.length?e:t}get parts(){
return this.#t.map(t=>t.value).filter(Boolean)}get place(){return this.fields.length?$(this.form):""}get outline(){let t=new Set(this.controls.map(e=>e.closest("tr, li")??e.parentElement??this.form));
return t.delete(this.form),[...t].map(e=>$(e).replace(/\P{L}/gu,"")).join()}get shown(){let t=new Map(this.fields.map(i=>[i.controls[0],i])),e=i=>i&&i.type!=="hidden"?i.shown:"",s=new Map;for(let i of this.#t){
let[r]=i.controls,o=r.closest("tr, li")??r.closest("div, p, fieldset");!o||o.contains(this.form)||!(s.has(o)||xs(o))?s.set(r,`${i.label}: ${e(i)}`):s.has(o)||s.set(o,$(o,a=>e(t.get(a))))}return[...s.values()].
join(`
`)}accepts(t){let e=JSON.parse(t),s=([i,r],o)=>i===e[o][0]&&(r.value===e[o][1]||r.accepts(e[o][1]));return e.length===this.entries.length&&this.entries.every(s)}async write(t){for(let[e,[,s]]of JSON.parse(
t).entries())await this.fields[e].write(s)}},B=class{constructor(t,e){this.hook=t,this.inner=e,this.controls=e.controls}get#t(){let t=this.hook.read();return typeof t=="string"&&!Reflect.get(this.inner,
"options")?t:void 0}get label(){return this.inner.label}get value(){return JSON.stringify(this.hook.read()??null)}get parts(){return this.#t===void 0?this.inner.parts:[this.#t]}get shown(){return this.#t===
void 0?this.inner.shown:V(this.#t)}place="";accepts(){return!0}async write(t){t!==this.value&&await this.hook.write(JSON.parse(t))}};function X(n,t,e,s=new Map){let i=K(n,t),r=new Map;for(let[c,d]of i)
e.has(d.name)||r.set(d.name,[...r.get(d.name)??[],[c,d]]);for(let[c,d]of r)Ss(d)&&e.add(c);let o=new Map,a=c=>new L(n,[...i].filter(([d,u])=>c(u)&&i.delete(d)));for(let[c,d]of s){if(!c.isConnected||e.
has(c.getAttribute("name")??""))continue;let u=a(k=>c.contains(k.controls[0])),[g,b]=u.entries[0]??[];b?.controls[0]===c?o.set(g,new B(d,b)):o.set(`${Q}#${c.id}`,new B(d,u))}let h=a(c=>e.has(c.name));
return new Map([...i,...o,[Q,h]])}function Ae(n,t){let[e,s]=[n,t].map(a=>Array.from(new Intl.Segmenter(void 0,{granularity:"word"}).segment(a),h=>h.segment)),i=Math.min(e.length,s.length),[r,o]=[0,0];for(;r<i&&e[r]===s[r];)r++;for(;r+
o<i&&e.at(-1-o)===s.at(-1-o);)o++;return r+o===0?[n]:[e.slice(0,r).join(""),m("mark",{},e.slice(r,e.length-o).join("")),e.slice(e.length-o).join("")]}var Ie=(n,t)=>n.split(`
`).flatMap(e=>[t.split(`
`).includes(e)?e:m("mark",{},e),`
`]),Z=class{element=m("div",{part:"choices",tabindex:"-1",hidden:""});#t="";#e;constructor(t){this.#e=t}render(t,e){let[s,i]=[t?.clashes??[],t?.aside.filter(f=>!f.scripted||T(f.key))??[]],r=i.length?t?.
units:void 0,o=i.map(({key:f,value:y,hooked:v,base:E})=>{let F=t?.record?.get(f);return!T(f)&&y!==null&&F?.hooked===v&&F.place===E.place&&r?.get(f)?.accepts(y)}),a=JSON.stringify([s,i,o,e("yours")]);if(a===
this.#t)return;this.#t=a;let h=f=>f==="\u2611"?e("checked"):f==="\u2610"?e("unchecked"):f||e("empty"),c=(f,y,v)=>kt({name:f},()=>this.#e(y,v),e(f)),d=(f,y,...v)=>m("div",{class:"side"},m("small",{},e(
f)),m("div",{part:"value",dir:"auto"},...y),m("div",{class:"actions"},...v)),u=(f,...y)=>m("fieldset",{},m("legend",{},f.label||e("rows")),...y),g=f=>{let[y,v]=[h(f.shown),h(t?.record?.get(f.key)?.shown??
"")];return u(f,d("yours",Ae(y,v),c("keepYours",f,!0)),d("theirs",Ae(v,y),c("useTheirs",f,!1)))},b=(f,y)=>{let v=[...o[y]?[c("putBack",f,!0)]:[],c("discard",f,!1)],[E,F]=[f.value===null?e("removed"):h(
f.shown),h(f.base.shown)];return T(f.key)?u(f,d("before",Ie(F,E)),d("yours",Ie(E,F),...v)):u(f,d("yours",[E],...v))},k=this.element.matches(":focus-within");this.element.replaceChildren(...s.length?[m(
"p",{role:"alert"},e("clash")),...s.map(g)]:[],...i.length?[m("p",{},e("leftover")),...i.map(b)]:[]),this.element.hidden=!this.element.firstChild;for(let f of this.element.querySelectorAll("[part=valu\
e]"))f.scrollTop=(f.querySelector("mark")?.offsetTop??0)-40;k&&(this.element.hidden?this.element.parentElement:this.element)?.focus({preventScroll:!0})}};var tt=`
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
  :is(button, input):focus-visible { outline: 2px solid var(--dibs-accent, #2f6fe4); outline-offset: 2px }`,Et={};function P(n,t){Et[t]||(Et[t]=new CSSStyleSheet).replaceSync(t),n.adoptedStyleSheets.includes(
Et[t])||n.adoptedStyleSheets.push(Et[t])}var Ne={claiming:"Checking who is editing this\u2026",held:"You are editing this.",unconfirmed:"Editing is paused.",busy:"{who} is editing this.",elsewhere:"You have this open elsewhere.",waiting:"Wai\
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
Discard",discardDraft:"Discard changes",empty:"(empty)",checked:"Ticked",unchecked:"Not ticked",holder:"{who} is editing",holderQueue:"{who} is editing, {count} waiting",unknown:"Status unknown"},Ot={
en:{...Ne},zh:{claiming:"\u6B63\u5728\u786E\u8BA4\u662F\u5426\u6709\u4EBA\u7F16\u8F91\u2026",held:"\u4F60\u6B63\u5728\u7F16\u8F91\u3002",unconfirmed:"\u7F16\u8F91\u5DF2\u6682\u505C\u3002",busy:"{who} \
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
{who} \u6B63\u5728\u7F16\u8F91\uFF0C{count} \u4EBA\u7B49\u5F85",unknown:"\u72B6\u6001\u672A\u77E5"}};function et(n){let t=_(n.closest("[lang]"),"lang")||document.documentElement.lang,e=w(()=>Intl.getCanonicalLocales(
t.replace("_","-"))[0])??"en",s={...Ne,...Ot.en,...Ot[e.split("-")[0]],...Ot[e.toLowerCase()]};return{say:(i,r={})=>s[i].replace(/\{(\w+)\}/g,(o,a)=>`\u2068${r[a]??""}\u2069`),names:i=>new Intl.ListFormat(
e).format(i.map(r=>r.owner_name||r.owner||s.someone))||s.someone,clock(i){let r=new Date(i).toDateString()===new Date().toDateString();return new Date(i).toLocaleString(e,{timeStyle:"short",dateStyle:r?
void 0:"medium"})}}}var Es={held:"good",free:"info",waiting:"info",busy:"warn",elsewhere:"warn",unconfirmed:"warn",idle:"warn",lost:"bad",expired:"bad",error:"bad"},Os=["takeOver","discardDraft","edit","retry","wait","co\
ntinueHere","keepEditing","reload","stopWaiting"],Ts=["takeOver","discardDraft","stopWaiting","cancel"],Tt=class{#t;#e;#s=m("div",{part:"title"});#i=m("div",{part:"detail"});#n=m("span",{});#a=m("inpu\
t",{part:"reason",required:"",pattern:".*\\S.*",maxlength:"300",autocomplete:"off"});#o=m("button",{part:"button",class:"main"});#r;#h;#c;#l;#d;#f="";#u;constructor(t,e){let s=(o,a)=>kt({class:Ts.includes(
o)?"":"main",name:o,hidden:""},a),i=o=>{this.#u=o?this.#f:void 0,e.render(),o&&this.#a.focus()};this.#t=t,this.#d=new Z(e.choose),this.#c=Os.map(o=>s(o,o==="takeOver"?()=>i(!0):e[o])),this.#r=s("cance\
l",()=>i(!1)),this.#h=m("form",{hidden:""},m("label",{},this.#n,this.#a),this.#o,this.#r),this.#h.addEventListener("keydown",o=>o.key==="Escape"&&i(!1)),this.#h.addEventListener("submit",o=>{o.preventDefault(),
e.takeOver(this.#a.value.trim())});let r=m("div",{role:"status"},this.#s,this.#i);this.#l=m("div",{part:"box",tabindex:"-1"},r,m("div",{class:"actions"},...this.#c),this.#h,this.#d.element),this.#e=t.
attachShadow({mode:"open"}),P(this.#e,`:host { display: block } ${tt}`),this.#e.append(this.#l)}pointToChoices(){this.#d.element.focus()}render(t,e,s){let{say:i,names:r,clock:o}=et(this.#t),{ending:a,
fault:h,holders:c,waiters:d}=e,[u]=c,g=s?.draft,b=t==="held",k=b&&e.idleLeft<Math.min(6e4,e.host.terms().idle/2),f=["busy","elsewhere","waiting"].includes(t),y=["lost","expired","idle"].includes(t),v=b?
s?.refresh?.outcome:void 0,E=v==="unfetched"||v==="foreign"||v==="reshaped"?v:b&&e.stale&&"stale",F=s?.submits.isPosting,es=a?.holders?.some(ot=>ot.owner===a.taken_by),re=a?.elsewhere?"moved":es?"lost":
"broken",ss=t==="lost"?a?.taken_by_name||a?.taken_by:r(c);R(this.#s,i(F?"saving":k?"warning":t==="lost"?re:t,{who:ss}));let is=[h&&i(h),f&&!h&&u?.since&&i("since",{time:o(u.since)}),E&&i(E==="reshaped"&&
s?.wouldLoseInput?"lossy":E),v==="refused"&&i(v),(v==="merged"||v==="refused")&&!g?.clashes.length&&i("merged"),b&&d.length>0&&i("queue",{who:r(d)}),t==="lost"&&re!=="moved"&&a?.reason&&i("reason",{reason:a.
reason}),t==="error"&&a?.detail,(y||t==="unconfirmed")&&s?.isTyped?i("kept"):g?.restored&&i("restored"),g&&!g.kept&&i("unkept")];R(this.#i,is.filter(Boolean).join(`
`)),this.#l.dataset.tone=k||h||E||v==="refused"||g?.aside.length||b&&g?.clashes.length?"warn":Es[t]??"";let ns={discardDraft:b&&g?.restored&&!g.clashes.length,edit:y||t==="free"||t==="released",retry:t===
"error"||E==="foreign",wait:t==="busy",continueHere:t==="elsewhere"&&u?.fence,keepEditing:k,reload:!k&&(E==="stale"&&!s?.isTyped||E==="reshaped"),stopWaiting:t==="waiting",takeOver:(t==="busy"||t==="w\
aiting")&&e.user.me?.role==="admin"&&u?.fence&&c.length===1};this.#f=`${t} ${u?.fence}`,this.#u!==this.#f&&(this.#u=void 0);let oe=this.#u!==void 0,rs=this.#e.activeElement;for(let ot of this.#c)R(ot,
ns[ot.name]&&!oe?i(ot.name):"");this.#h.hidden=!oe,R(this.#n,i("why")),R(this.#o,i("takeOver")),R(this.#r,i("cancel")),rs?.closest("[hidden]")&&this.#l.focus({preventScroll:!0}),this.#d.render(g,i)}};var ut=3500,At="dibs:tabs:",Re=D(),it=new Map,Kt=n=>w(()=>JSON.parse(sessionStorage.getItem(At+n)??""));function Qt(n,t){w(()=>sessionStorage.setItem(At+n,JSON.stringify({...t,by:Re,url:location.href})))}
function Le(n,t){let e=Kt(n),s=e&&e.by!==Re&&e.url===O().name,i=s&&O().type==="reload",r=s&&document.wasDiscarded,o=[...it].filter(([,c])=>c.name===n).map(([c])=>c),a=w(()=>localStorage.getItem(`dibs:\
open:${n}`)),h=[...o,...e?.left?e.tabs:[],...t===null?[]:[t]].filter(c=>c!==a);return{tabs:[...new Set(i||r?[...e.tabs,...h]:h)],moving:e?.moving,interrupted:!!(i&&e.wanted)}}function It(n,t,e){w(()=>{
e?localStorage.setItem(`dibs:open:${n}`,t):localStorage.getItem(`dibs:open:${n}`)===t&&localStorage.removeItem(`dibs:open:${n}`)})}function Nt(n,t,e){let s=()=>document.readyState==="loading"||document.
querySelector(`dibs-claim[name="${CSS.escape(e.name)}"][state=claiming]`);j(n),it.set(n,{...e,timer:setTimeout(()=>s()?Nt(n,ut,e):j(n)?.(),t)})}var _e=n=>Promise.all([...it].map(([t,e])=>(e.user??n)!==
n&&j(t)?.()));function j(n){let{timer:t,release:e}=it.get(n)??{};return clearTimeout(t),it.delete(n),e}var st;function Xt(){if(!("onpageswap"in window)||st===null)return;let n=t=>new URL(t).pathname.replace(
/^\/[a-z]{2}([-_]\w{2,4})?(?=\/)/i,"");return st!==void 0&&n(st)===n(location.href)}var Ce=()=>st!==void 0||!("onpageswap"in window);function Me(){addEventListener("pageswap",n=>st=n.activation?.entry.
url??null),addEventListener("pageshow",()=>st=void 0),addEventListener("pagehide",()=>Xt()||[...it.keys()].forEach(n=>j(n)?.()));for(let n of w(()=>Object.keys(sessionStorage))??[]){let t=n.slice(At.length),
e=n.startsWith(At)?Kt(t):void 0;if(!e?.kept)continue;let[s]=e.tabs;Nt(s,ut,{name:t,release:()=>{if(w(()=>localStorage.getItem(`dibs:open:${t}`))===s)return;Kt(t)?.by===e.by&&Qt(t,{...e,kept:!1});let{user:r}=A(
document.querySelector("dibs-claim, dibs-holder, dibs-draft")??document.documentElement);r.client.post("release",{name:t,tab:s}).catch(()=>{})}})}}var As=3;function De(n,t){return(w(()=>{let s=`dibs:wait:${n}`;return localStorage.setItem(s,`${t} ${Date.now()+wt}`),Object.entries(localStorage).filter(([i,r])=>{if(!i.startsWith("dibs:wait:"))return!1;
let[o,a]=r.split(" ").map(Number);return a<Date.now()&&localStorage.removeItem(i),o<t||o===t&&i<s}).length})??0)<As}function $e(n){w(()=>localStorage.removeItem(`dibs:wait:${n}`))}var Is=3e5,Ns=15e3,Be=1e3,ft=class{state="released";tab=D();hold=null;holders=[];waiters=[];ending;fault;stale=!1;usedAt=0;releasing;#t=[];#e;#s;#i=0;#n=0;#a=0;#o=!1;#r=0;#h=!1;#c=!1;#l=0;#d=!1;#f=Is;constructor(t,e,s){
this.name=t,this.user=e,this.host=s}get idleLeft(){return this.usedAt+this.host.terms().idle-l()}get isWatching(){return["busy","elsewhere","waiting","free"].includes(this.state)}open(t){let{tabs:e,moving:s,
interrupted:i}=Le(this.name,t);this.#t=e,this.#e=s,this.#c=i,this.claim()}claim(){this.hold=null,this.#O("claiming")}wait(){this.hold||this.state==="waiting"||(this.#l=Date.now(),this.#O("waiting"))}takeOver(t){
let e=this.holders[0]?.fence;this.hold||!e||this.#O("claiming",async s=>{await this.host.identify(),await this.#k("take-over",{fence:e,reason:t},s)})}giveUp(t,e=!1){!e&&this.#u&&(this.releasing=this.#m(
this.tab,this.hold?.fence)),this.#T(t)}leave(t){let[e,s,i]=[this.tab,this.hold?.fence,this.#u&&this.state!=="waiting"];return this.#N({left:!0,wanted:!1,kept:i}),i&&Nt(e,t?Ns:ut,{name:this.name,user:this.
user.id,release:()=>this.#m(e,s)}),this.giveUp("released",i),()=>j(e)?.()}unload(t){let e=!!t&&this.#u&&this.state!=="waiting",s=t===void 0&&this.waiters.length?this.hold?.fence:void 0;s&&(It(this.name,
this.tab,!1),this.tab=D(),this.#w(s,this.tab,ut+500)),this.#N({left:!0,kept:e,moving:s}),this.giveUp("released",e||!!s)}get#u(){return this.hold!==null||this.state==="claiming"||this.state==="waiting"}#m(t,e){
return this.user.client.post("release",{name:this.name,tab:t,fence:e}).catch(()=>{})}#w(t,e,s){return this.user.client.post("take-over",{name:this.name,tab:e,fence:t,ttl_ms:s,note:this.host.terms().note,
reason:"continued on the next page"}).catch(()=>{})}tick(){if(this.state==="held"&&l()>=this.#r&&this.#b("unconfirmed"),this.hold&&this.idleLeft<=0&&this.giveUp("idle",this.host.saving()),this.state===
"waiting"){let i=De(this.tab,this.#l);this.#d&&!i&&this.#s?.abort(),this.#d=i}let t=!this.#s||this.#s.signal.aborted,e=l()>=this.#n||this.hold&&document.hidden&&!this.#h,s=this.#v[this.state];s&&e&&(t||
this.#o)?(this.#n=l()+W,this.#S(s)):t&&this.state==="held"&&!document.hidden&&l()>=this.#a&&!this.host.saving()&&this.#S(i=>this.#A(i))}async seen(t){if(t instanceof Error)return this.fault=t.code==="\
unauthorized"?"unauthorized":"unavailable",this.host.changed();let[e,s]=[this.holders[0],t.holders[0]],i=s?.kind==="claim"&&s.owner===(this.user.me?.owner??this.user.id);if(this.holders=t.holders,this.
fault=void 0,this.#x(),this.state!=="waiting"){let a=this.state==="elsewhere"&&e?.owner===s?.owner;return this.#b(i||a?"elsewhere":s?"busy":"free")}if(this.host.changed(),!i)return;let{tab:r}=this;(await this.
user.client.post("check",{name:this.name,tab:r}).then(()=>null,a=>a.problem))?.code==="lost"&&this.state==="waiting"&&this.tab===r&&this.giveUp("elsewhere")}#v={claiming:t=>this.#y(t),waiting:t=>this.#k(
"claim",this.#d?{wait_ms:this.#f}:{},t),granted:t=>this.#g(t),held:t=>this.#g(t),unconfirmed:t=>this.#g(t)};async#y(t){let{ttl:e,idle:s}=this.host.terms(),i=!(e>=5e3)&&"ttl must be a number of seconds\
, 5 or more"||!(s>0)&&"idle must be a number of seconds above 0"||this.host.attributeError();if(i)throw new p({code:"invalid",detail:i});await this.releasing,await this.host.identify(),await _e(this.user.
id);try{return await this.#k("claim",{},t)}catch(r){if(!(r instanceof p&&r.problem.elsewhere&&this.#t.length))throw r}this.#e&&await this.#w(this.#e,this.#t[0],e);for(let r of this.#t)try{this.waiters=
(await this.user.client.post("check",{name:this.name,tab:r},t)).waiters??[],j(r),this.tab=r;break}catch(o){if(!(o instanceof p&&o.code==="lost"))throw o}return this.#k("claim",{},t)}async#k(t,e,s){let[
i,{ttl:r,note:o}]=[l(),this.host.terms()],a=await this.user.client.post(t,{name:this.name,tab:this.tab,ttl_ms:r,note:o,...e},s);if(l()-this.#i>S&&(this.stale=!0),this.#p(),this.#t=[],this.#h=this.#c=!1,
this.usedAt=l(),this.hold=a,It(this.name,this.tab,!0),this.#N(),!e.wait_ms)return this.#E(a,i);this.#b("granted"),await this.#g(s)}async#g(t){let e=l();this.#h=document.hidden;let s=Math.max(this.host.
terms().ttl,document.hidden?wt:0),i=await this.user.client.post("renew",{name:this.name,tab:this.tab,fence:this.hold?.fence,ttl_ms:s},t);this.waiters=i.waiters??[],this.#E(i,e)}async#A(t){this.#o=!0,this.#a=
l()+Be;try{this.waiters=(await this.user.client.post("check",{name:this.name,tab:this.tab,fence:this.hold?.fence},t)).waiters??[],this.host.changed()}catch(e){if(!(e instanceof p)||e.code==="lost")throw e}}async#S(t){
this.#s?.abort(),this.#o=!1;let e=this.#s=new AbortController;try{await t(e.signal)}catch(s){if(s instanceof p&&s.code==="lost"&&!s.problem.taken_by&&await this.host.identify().catch(()=>{}),e.signal.
aborted)return;if(!(s instanceof p))throw s;this.#I(s.problem)}finally{this.#s===e&&(this.#s=void 0)}}#E(t,e){let{ttl:s}=this.host.terms();this.hold=t,this.fault=void 0,this.#r=e+(t.ttl_ms??0)-s/5,this.#n=
e+s/3,this.#a=e+Be,this.#b(l()<this.#r?"held":"unconfirmed")}#I(t){let{code:e}=t;if(this.fault=void 0,this.hold||(this.stale=!0),e==="unavailable"||e==="unauthorized")this.fault=e,this.#n=l()+gt,this.
host.changed();else if(e==="busy")this.holders=t.holders??[],this.#x(),t.elsewhere?this.#b("elsewhere"):this.#c?this.wait():this.#b(this.state==="waiting"?"waiting":"busy"),this.#c=!1;else if(e==="los\
t"){if(!this.hold)return;let s=t.taken_by?"lost":this.host.justSaved()?"released":"expired";this.#T(s,{...t,elsewhere:t.taken_by===this.hold.owner})}else t.field==="wait_ms"&&this.#f>1?(this.#f>>=1,this.#n=
0):this.#T("error",t)}async#x(){let{user:t}=this;t.me??=await t.client.me().catch(()=>{}),this.host.changed()}#O(t,e){this.#s?.abort(),this.#p(),this.#i=l(),this.#n=0,this.#b(t),e&&this.#S(e),this.tick()}#T(t,e){
this.#p(),this.#s?.abort(),It(this.name,this.tab,!1),this.#t=[this.tab,...this.#t].slice(0,3),this.tab=D(),this.#s=this.fault=void 0,this.hold=null,this.waiters=[],this.ending=e,this.#c=!1,this.stale=
!0,this.#b(t)}#b(t){this.state==="waiting"&&t!=="waiting"&&this.#p();let e=t!==this.state&&(t==="claiming"||t==="waiting");this.state=t,e&&this.#N(),this.host.changed()}#p(){$e(this.tab),this.#d=!1}#N(t){
let e=this.hold!==null||this.state==="waiting";Qt(this.name,{tabs:[this.tab,...this.#t].slice(0,4),left:!1,wanted:e,...t})}};function Rt(n){let t=n.replace(/\s+/g,"").toLowerCase();return/^-?\d{1,12}(\.\d+)?$/.test(t)?String(Number(t)):t}function Zt(n,t){let e=t.map(Rt);for(let i of n.parts.map(Rt)){if(!e.includes(i))return!1;
e.splice(e.indexOf(i),1)}let s=Rt(n.shown);return e.every(i=>Number.isNaN(Number(i))&&s.includes(i)&&!n.parts.map(Rt).includes(i))}var Lt=(n="",t="")=>/^\d+$/.test(n)&&/^\d+$/.test(t)&&BigInt(n)<BigInt(
t),te=(n="",t="")=>Lt(t,n)&&BigInt(n)-BigInt(t)===1n;function Pe(n,t,e,s){let{base:i,value:r,sent:o}=n,a=t.value===i.value;if(n.hooked!==t.hooked)return"aside";if(t.value===r&&(e.answer||e.copy))return"\
there";if(Lt(e.version,n.version))return"aside";if(e.version===void 0?e.answer||e.copy:e.version===n.version)return t.value===r||!a&&o?.value===r?"there":!a&&e.answer&&!o?"park":!a&&s||n.moved?"aside":
"put";if(n.scripted||t.value===r&&(!s||o||t.place===i.place))return"drop";let h=o&&!a&&Zt(t,o.parts);if(h&&o.value===r)return"drop";if(t.place!==i.place&&(s||e.version!==void 0))return"aside";let c=a&&
!(o&&e.version!==void 0&&!te(e.version,n.version));return s?c&&!n.moved?"put":"park":h?"put":o?.value===r&&e.redirected&&e.version!==void 0?"park":c?"put":"clash"}async function _t(n,t,e){let s=new XMLHttpRequest;await new Promise(c=>{s.open("GET",n),s.responseType="document",s.timeout=S,s.setRequestHeader("Accept","text/html"),s.setRequestHeader("Cache-Control",
"no-cache"),s.onloadend=c,s.send()});let{status:i}=s;if(i===0||i===408||i===429||i>=500)throw new Error(`${n} answered ${i||"nothing"}`);let r=i===200?s.responseXML:null,o=c=>r?.querySelector(`${c}[na\
me="${CSS.escape(t)}"]`),a=o("dibs-claim"),h=a&&yt(a);return{form:h&&N(h,e)?h:null,closed:!a&&!!o("dibs-draft"),whole:!!r?.querySelector("script")}}var Ue=n=>location.replace(n.split("#")[0]);function Fe(n,t,e){
return w(()=>{let[s,i]=JSON.parse(sessionStorage.getItem(`dibs:redraw:${n}`)??"[]");return s===t||Date.now()<i+S?!1:(sessionStorage.setItem(`dibs:redraw:${n}`,JSON.stringify([t,Date.now(),e])),!0)})}function We(n){
let t=w(()=>sessionStorage.getItem(`dibs:redraw:${n}`));return t&&sessionStorage.removeItem(`dibs:redraw:${n}`),t?JSON.parse(t)[2]?"refused":"merged":"current"}var qe="dibs:draft:",ee=new Map,se=!1,Ct=(n,t)=>qe+JSON.stringify([n,t]);function U(n){let t=w(()=>JSON.parse(ee.get(n)??sessionStorage.getItem(n)??""));return t?.rowNames&&t}function J(n,t){let e=t.changes.
length||t.progress?JSON.stringify(t):null;ee.delete(n);try{return e===null?sessionStorage.removeItem(n):e!==sessionStorage.getItem(n)&&sessionStorage.setItem(n,e),!0}catch{return e!==null&&ee.set(n,e),
e===null}}async function Rs(n,t){let{form:e}=(t.source&&await _t(...t.source).catch(()=>null))??{};if(!e||!t.source||JSON.stringify(U(n))!==JSON.stringify(t))return;let s=N(e,t.source[2])?.value,i=X(e,
t.source[2],new Set(t.rowNames)),r=t.changes.filter(({key:o,base:a,value:h,sent:c,version:d})=>{let u=i.get(T(o)?Q:o);return!((u?c&&String(u.parts)!==String(a.parts)&&Zt(u,c.parts):h===null)&&c?.value===
h&&s!==d)});J(n,{...t,changes:r,progress:r.some(o=>o.sent)?t.progress:void 0})}function He(){let n=!!O().redirectCount;for(let t of w(()=>Object.keys(sessionStorage))??[]){let e=t.startsWith(qe)?U(t):
void 0;e?.progress==="posted"&&(se=!n&&O().type==="navigate",e.progress=n?"redirected":"sent",J(t,e)),e?.progress&&n&&Rs(t,e)}}var Mt=n=>({value:n.value,shown:n.shown,parts:n.parts,place:n.place,hooked:n instanceof B,outline:n instanceof L?n.outline:void 0}),Dt=class{changes=new Map;aside=[];record=new Map;version;rowNames=new Set;restored=!1;kept=!0;writing=!1;#t;#e;#s;#i={};#n=new Map;#a;#o;#r;#h=!1;#c=new Set;constructor(t,e,s){
this.#t=t,this.#e=e,this.#s=s}get units(){return X(this.#t,this.#s.version,this.rowNames,this.#s.hooks)}get clashes(){return[...this.changes.values()].filter(t=>t.clash)}get isChanged(){return[...this.
changes.values()].some(({value:t,base:e})=>t!==e.value)}get#l(){return N(this.#t,this.#s.version)}open(t){let e=U(this.#e);this.#i=t,this.#a=e?.progress,this.rowNames=new Set(e?.rowNames),this.#d(e?.changes??
[]);for(let[s,i]of this.record){let r=this.#n.get(s);t.answer&&!e?.progress&&this.version!==void 0?i.value=void 0:this.#s.source&&r instanceof x&&r.controls[0].matches(":focus")&&(i.value=r.initial)}this.
keep()}#d(t){this.version=this.#o=this.#l?.value,this.#n=this.units,this.record=new Map([...this.#n].map(([e,s])=>[e,Mt(s)])),this.changes.clear(),this.aside=t}passTo(t){this.aside=(U(t)?.changes??[]).
map(e=>({...e,parked:!0})),this.#e=t,this.#h=!0}typed(t){if(this.writing)return;this.#h=!1,this.restored=!1;let[e]=[...this.units].find(([,s])=>s.controls.some(i=>i===t))??[];for(let s of this.aside)s.
key===e&&(s.parked=!0);this.keep()}keep(){if(this.writing)return;let t=this.#l?.value;[void 0,this.version,this.#o,this.#r].includes(t)||this.#f();let{units:e}=this;for(let[o,a]of e)this.record.get(o)?.
hooked!==a instanceof B&&this.#u(o,a);let s=this.#m(e);if(s.length)return void this.#g(s);for(let[o,a]of e)this.#w(o,a);for(let[o,a]of this.#n)e.has(o)||this.#y(o,a);this.aside=this.aside.filter(({key:o,
value:a,sent:h})=>(e.get(o)?.value??null)!==a||!this.changes.has(o)&&(T(o)||h));let i=[...e.keys()];if(this.changes=new Map([...this.changes].sort(([o],[a])=>i.indexOf(o)-i.indexOf(a))),this.restored&&=
this.isChanged,this.#k(),this.#h)return;let r=[...this.changes.values(),...this.aside];this.kept=J(this.#e,{changes:r,rowNames:[...this.rowNames],progress:this.#a,source:this.#s.source})}#f(){let t=[...this.
changes.values()];this.#i={},this.#r=void 0,this.#d([...t,...this.aside]);for(let{key:e,value:s,sent:i}of t){let r=this.record.get(e);r?.value===s&&i?.value!==s&&(r.value=void 0)}}#u(t,e){if(this.record.
set(t,{...Mt(e),...this.changes.delete(t)&&{value:void 0}}),this.#n.set(t,e),e instanceof B)for(let[s,i]of this.units)i instanceof L&&!this.changes.has(s)&&this.#u(s,i)}#m(t){let e=[],s={...this.#i,version:this.
version,redirected:this.#a==="redirected"};return this.aside=this.aside.filter(i=>{let{key:r,value:o}=i,[a,h,c]=[t.get(r),this.record.get(r),this.changes.get(r)];if(!a||!h||o===null)return!(i.sent&&s.
redirected&&o===null&&!a);if(i.parked||c&&T(r))return!0;let d=s.copy||s.refilled&&a instanceof x&&!a.isVisible,u=Pe(i,h,{...s,copy:d},T(r)),g=i.version===this.version;if(u==="park"&&(i.parked=!0),u===
"drop"||u==="aside"||u==="park")return u!=="drop";if(u!=="there"&&(!a.accepts(o)||!g&&a instanceof x&&a.describe(o)!==i.shown))return!0;let b=u==="there"||g&&(this.version!==void 0||s.answer||s.copy);
b&&this.record.set(r,i.base);let k=u==="clash"||b?{}:{base:h,version:this.version},f=u==="clash"||b&&(u==="put"||s.copy)?i.sent:void 0;return this.changes.set(r,{...i,...k,sent:f,clash:u==="clash"}),u!==
"there"&&e.push([r,o]),this.restored||=!i.scripted&&(u!=="there"||!i.sent),!1}),e}#w(t,e){let{value:s}=e,{use:i}=this.#s,[r,o]=[this.changes.get(t),this.record.get(t)];if(s===r?.value)return;if(s===o.
value&&!r?.sent&&!r?.clash)return void this.changes.delete(t);let{shown:a,label:h}=e;if(!r&&o.value!==void 0){let u=!i.opened&&!e.controls[0]?.matches(":focus"),g=e instanceof x&&!i.editors.size&&!e.isVisible&&
xt(a)===xt(o.shown);if(u||g||!i.touched&&this.version===void 0)return this.#u(t,e)}let c=e instanceof L&&(r?.moved||this.#v(e,this.#n.get(t),o)),d=!i.touched&&o.value!==void 0&&(r?.scripted??!0)&&!e.controls[0]?.
matches(":focus");this.changes.set(t,{key:t,base:o,version:this.version,hooked:o.hooked,...r,label:h,value:s,shown:a,moved:c,scripted:d})}#v({controls:t,outline:e},s,i){return t.length!==s?.controls.length||
t.some((r,o)=>r!==s.controls[o])||e!==i.outline}#y(t,e){let s=this.record.get(t),i=[...this.#s.hooks.keys()].some(r=>r.contains(e.controls[0]));!(e instanceof x)||!s||i||this.rowNames.has(e.name)?this.
changes.delete(t):!this.changes.has(t)&&this.#s.use.touched&&e.type!=="hidden"&&this.changes.set(t,{key:t,base:s,version:this.version,hooked:!1,label:e.label,value:null,shown:""})}#k(){let[t,[e]]=[this.#l,
this.clashes],s=e?.version??this.version;!t||s===void 0||(t.value!==s&&(t.value=s),this.#o=s,!(e||this.#r===void 0)&&(this.#r=void 0,this.#s.moved(s)))}async#g(t,e){this.writing=!0;for(let[i,r]of t){let o=this.
units.get(i);r!==void 0&&o?.accepts(r)&&await o.write(r).catch(reportError)}let{units:s}=this;for(let[i,r]of t){let[o,a]=[this.changes.get(i),s.get(i)?.value];!o||o.value!==r||a===r||o.hooked&&a!==this.
record.get(i)?.value||(this.changes.delete(i),this.aside.push({...o,parked:this.#c.has(i)}),this.#c.add(i))}e?.(),this.writing=!1,this.keep(),this.#s.changed()}sending(){this.#h=this.restored=!1,this.
keep();let{units:t}=this;for(let[e,s]of this.changes)s.sent={value:s.value,parts:t.get(e)?.parts??[]};this.#a="sent",this.keep()}advance(t){this.#a==="sent"&&(this.#a=t),this.keep()}saved(){this.#a||this.
sending();let{units:t}=this;for(let[e,{base:s,sent:i,shown:r}]of this.changes){let o=t.get(e);i&&(this.changes.delete(e),this.record.set(e,{...o?Mt(o):s,shown:r,parts:i.parts,value:i.value??void 0}),o?
this.#n.set(e,o):this.#n.delete(e))}this.#a=void 0,this.keep()}drop(){let t=U(this.#e);t&&J(this.#e,{...t,progress:void 0,changes:t.changes.filter(({sent:e,value:s})=>e?.value!==s)})}confirm(t){for(let[
e,s]of this.changes){let i=t.get(e);s.clash||(s.sent=void 0,!(s.base.value!==void 0||s.hooked||!i)&&(this.record.set(e,Mt(i)),this.changes.delete(e)))}this.#a=void 0,this.keep()}renumber(t){for(let e of[
...this.changes.values(),...this.aside])e.version===this.version&&(e.version=t);this.#r??=this.version,this.version=t,this.keep()}async moveTo(t,e){let s=[...this.changes.values()],i=new Map([...s.map(
({key:o})=>[o,this.record.get(o)?.value]),...t]),r=!1;return this.changes.clear(),await this.#g([...i],()=>{let{units:o}=this;r=[...i].every(([a,h])=>(o.get(a)?.value??h)===h),this.aside=[...s,...this.
aside],r&&(this.#l&&e!==void 0&&(this.#l.value=e),this.#i={},this.#r??=this.version,this.#d(this.aside))}),r}choose(t,e){let{key:s,value:i}=t,[r,o]=[this.changes.get(s),this.record.get(s)];if(this.aside.
includes(t))return this.aside=this.aside.filter(a=>a!==t),!e||!o||i===null?this.keep():(r&&this.aside.push({...r,parked:!0}),this.changes.set(s,{...t,base:o,version:this.version,sent:void 0,parked:!1,
clash:!1,scripted:!1}),this.#g([[s,i]]));if(!(!r||!o))return this.changes.set(s,{...r,base:o,version:this.version,sent:void 0,clash:!1}),this.#g(e?[]:[[s,o.value]])}discard(){let t=[...this.changes.keys()];
return this.changes.clear(),this.restored=!1,this.#g(t.map(e=>[e,this.record.get(e)?.value]))}};function je(n,t){let e=[t??[]].flat().map(String),{value:s}=n.controls[0];if(n.type==="checkbox")return t===!0||e.includes(s)||s==="on"&&t===1?"on":"";if(!(e.length>1&&n.type!=="select-multiple"))return typeof t==
"object"&&t&&!Array.isArray(t)?void 0:e.sort().join(`
`).replace(/\r\n?/g,`
`)}function Je(n,t){let e=[],s=[...t.units],i=s.flatMap(([,o])=>o instanceof L?o.fields:o instanceof x?[o]:[]);if(Object.entries(n).some(([o,a])=>Array.isArray(a)&&a.length&&!i.some(h=>h.name===o)))return null;
for(let[o,a]of s){if(a instanceof L){let u=a.entries.map(([g,b])=>[g,Object.hasOwn(n,b.name)&&!Array.isArray(n[b.name])?je(b,n[b.name]):void 0]);if(u.some(([g,b])=>b===void 0||!g?.endsWith(`
0`))||!a.accepts(JSON.stringify(u)))return null;e.push([o,JSON.stringify(u)]);continue}if(!(a instanceof x))return null;let h=Object.hasOwn(n,a.name);if(a.type==="hidden"&&i.some(u=>u.name===a.name&&u.
isTickable)||a.name.startsWith("#")||!h&&a.type==="hidden")continue;let d=h?je(a,n[a.name]):void 0;if(d===void 0||d!==a.value&&!a.accepts(d))return null;e.push([o,d])}return e}var ze=3e3,$t=class{outcome;whole=!0;#t;#e;#s;#i=l()+ze;#n=0;#a;constructor(t,e,s){this.#t=t,this.#e=e,this.#s=s}get isAwaited(){return l()<this.#i}get#o(){return this.#t.refresh!==this}async tick(){if(this.
outcome==="reshaped"&&this.#e.version!==this.#a)return this.#r("merged");if(!(l()<this.#n)){this.#n=1/0;try{this.#r(await this.#h())}catch(t){console.warn("dibs: the saved record could not be read:",t),
this.#n=l()+gt,this.#r("unfetched")}}}#r(t){this.outcome=t==="drawing"?"reshaped":t,this.#a=this.#e.version,this.#i=t==="drawing"?l()+ze:0,this.#o||this.#t.host.refreshed(this.outcome)}async#h(){let{element:t,
source:e,versionName:s}=this.#t,i;return M(t,"dibs-refresh",{respondWith:r=>{i=r}}),i?this.#c(await i,s):e?this.#l(await _t(...e),e):"unasked"}async#c(t,e){if(this.#o||e&&t[e]==null)return"foreign";let s=e?
String(t[e]):void 0;if(this.#d(s,new Map))return"current";if(this.#u(s))return"drawing";let i=Je(t,this.#e);return i?i.some(([r,o])=>this.#e.record.get(r)?.value!==o)?await this.#e.moveTo(i,s)?"merged":
"reshaped":(this.#e.renumber(s),"current"):"reshaped"}#l({form:t,closed:e,whole:s},[,i,r]){if(this.#o)return"unasked";if(!t)return e&&s&&this.#m(i,"closed")?"drawing":"foreign";this.whole=s;for(let d of C(
t).filter(Vt))N(this.#t.form,d.name)?.setAttribute("value",d.value);let o=N(t,r)?.value??"",a=X(t,r,this.#e.rowNames),h=this.#t.page.refilled&&(this.#t.wasRefilled||!this.#f(a));return this.#t.page.refilled&&=
h,!h&&this.#d(o,a)?We(i):this.#s&&(te(o,this.#e.version)||!a.get(Q)?.controls.length)&&this.#f(a)?(this.#e.renumber(o),"current"):this.#u(o)||s&&this.#m(i,o)?"drawing":"reshaped"}#d(t,e){let s=this.#e;
if(s.keep(),Lt(t,s.version))throw new Error(`got version ${t}, and the form has ${s.version}`);return t===void 0||t!==s.version?!1:(s.confirm(e),!0)}#f(t){let{record:e}=this.#e;return![...e].some(([i,
{hooked:r}])=>r&&T(i))&&[...t].every(([i,r])=>T(i)?r.value===e.get(i)?.value:String(r.parts)===String(e.get(i)?.parts))}#u(t){return!M(this.#t.element,"dibs-redraw",{version:t})}#m(t,e){let s=!this.#t.
submits.isPosting&&!this.#t.wouldLoseInput&&Fe(t,e,!!this.#t.page.answer);return s&&this.#t.host.reload(),s}};var Ye=3e4,Ve=3e3,Bt=class{#t;#e;#s;#i={at:-1/0,event:null,content:"",action:"",leaves:!1,stopped:!1};#n=!1;#a=-1/0;#o=-1/0;#r=!1;constructor(t,e,s){this.#t=t,this.#e=e,this.#s=this.#h();let i=Node.prototype.
getRootNode.call(t),r=(o,a,h)=>o?.addEventListener(a,h,{capture:!0,signal:s});r(i,"submit",o=>o.target===t&&this.#f(o)),r(i,"formdata",o=>o.target===t&&this.#w(o.formData)),r(i,"click",o=>Element.prototype.
closest.call(o.target,"button, input[type=button], [role=button]")&&this.#c()),r(i,"turbo:submit-end",o=>o.target===t&&o.detail.fetchResponse?.redirected&&e.redirected());for(let o of["turbo:submit-en\
d","htmx:beforeSwap","htmx:before:swap"])r(i,o,()=>this.answered());r(window,"pageswap",o=>this.#y(o.activation?.entry.url)),r(Reflect.get(window,"navigation"),"navigate",o=>this.#v(o)),r(Reflect.get(
window,"navigation"),"navigateerror",()=>this.#i.stopped=!0)}get isPosting(){return this.mayBeInFlight&&!this.#i.stopped}get mayBeInFlight(){let{at:t,event:e,leaves:s}=this.#i;return s&&!e?.defaultPrevented&&
l()<t+Ye}get mayBeSaving(){return!this.#r&&l()<this.#a+Ve}get wasJustSent(){return l()<this.#a+Ye}answered(){this.#r=!0}#h(){return JSON.stringify([...K(this.#t,null)].map(([t,e])=>[t,e.value]))}#c(){
this.#n=!0,setTimeout(()=>this.#n=!1)}#l(t,e){return _(e,`form${t}`)??_(this.#t,t)??""}#d(t){return this.#l("method",t).toLowerCase()==="post"&&["","_self","_top","_parent"].includes(this.#l("target",
t))}#f(t){let{submitter:e}=t;if(e?.hasAttribute("data-dibs-ignore"))return this.#c();if(!(this.isPosting&&this.#i.content===this.#h()+e?.getAttribute("value"))&&this.#e.allow())return this.#u(t,e);t.preventDefault(),
t.stopImmediatePropagation()}#u(t,e){let s=new URL(this.#l("action",e)||location.href,document.baseURI).href;this.#i={at:l(),event:t,content:this.#h()+e?.getAttribute("value"),action:s,leaves:this.#d(
e),stopped:!1},this.#c(),this.#m(),this.#r=this.#l("method",e)==="dialog"}#m(){this.#a=l(),this.#r=!1,this.#e.sending()}#w(t){if(this.#o=l(),this.#n)return this.#m();if((window.event?.type==="beforeun\
load"||!this.#l("target",null)&&"navigation"in window)&&this.#h()===this.#s)for(let s of H)t.delete(s)}#v(t){if(!(!(t.formData&&(t.sourceElement??this.#t)===this.#t&&l()<this.#o+Ve)||this.isPosting)){
if(t.formData?.has(H[0])||!this.#s)return this.#u(null,null);t.preventDefault(),this.#s="",setTimeout(()=>HTMLFormElement.prototype.submit.call(this.#t))}}#y(t){!this.isPosting||!t||t===this.#i.action||
(this.#e.redirected(),this.answered(),this.#i.leaves=!1)}};var Ge="mozInnerScreenX"in globalThis,Pt=class{draft;refresh;guard;page;wasRefilled=!1;#t;#e=new AbortController;#s=!0;#i={opened:!1,touched:!1,editors:new Set};#n=new Set;#a;constructor(t,e,s,i){let{
signal:r}=this.#e,o=t.getAttribute("src");this.element=t,this.form=e,this.host=i,this.versionName=t.getAttribute("version"),this.#t=t.getAttribute("name")??"",this.source=this.versionName!==null&&o!==
null?[new URL(o,document.baseURI).href,this.#t,this.versionName]:void 0,this.page={copy:s,answer:dt()&&O().type==="navigate"&&(se||Number(O().responseStatus)>=400)},this.guard=new St(e,()=>!!this.draft?.
writing,r),this.submits=new Bt(e,{allow:i.allowSave,sending:()=>this.draft?.sending(),redirected:()=>this.draft?.advance("redirected")},r);for(let c of["input","change"])Node.prototype.getRootNode.call(
e).addEventListener(c,d=>this.#o(d),{signal:r});let a=K(e,null);if(!dt())return;document.readyState!=="complete"&&this.#r(),this.page.answer&&this.#h(),this.page.refilled=!!this.source&&(O().type==="b\
ack_forward"||O().type==="reload"&&Ge);let h=this.page.refilled?[...a.values()].filter(c=>c.value!==c.initial):[];for(let c of h)c.set(c.initial);this.wasRefilled=h.length>0}get attributeError(){let{versionName:t}=this;
return t===null?this.element.hasAttribute("src")?"src needs version, the name of the form's version field":void 0:N(this.form,t)?void 0:`version must name a field of the form, and it has no "${t}"`}get isTyped(){
return this.#i.editors.size>0||!!this.draft?.isChanged}get wouldLoseInput(){let{draft:t}=this;if(!t)return!0;t.keep();let e=i=>i?.replace(/[\s\uFEFF]/g,""),s=[...t.units.values()].flatMap(i=>i.parts.map(
r=>e(V(r))));return!t.kept||C(this.form).some(i=>i.files?.length)||[...this.#n].some(i=>i.isConnected&&i.value)||[...this.#i.editors].some(i=>i.isConnected&&!s.includes(e(i.textContent)))}used(t){if(this.#s||
this.draft?.writing||t.type==="wheel")return;let e=t.target;!this.#i.touched&&t.type!=="input"&&this.draft?.keep(),this.#i.touched=!0,e.isContentEditable===!0?this.#i.editors.add(e.closest("[contented\
itable]")??e):t.type==="input"&&"value"in e&&!(e.form===this.form&&Gt(e))&&this.#n.add(e)}lock(t){!t&&!this.#i.opened&&this.draft?.keep(),this.#i.opened||=!t,this.#s=t,this.guard.set(t)}openDraftOf(t){
if(t===this.#a||this.attributeError)return;this.#a=t;let e=Ct(t,this.#t);if(this.draft?.isChanged)return this.draft.passTo(e);let{source:s,versionName:i,host:{hooks:r,changed:o}}=this;this.draft=new Dt(
this.form,e,{version:i,source:s,hooks:r,changed:o,use:this.#i,moved:a=>M(this.element,"dibs-merge",{version:a})}),this.draft.open(this.page)}startRefresh(t=!1){this.refresh=this.draft&&new $t(this,this.
draft,t),queueMicrotask(()=>this.refresh?.tick())}tick(){this.draft?.keep(),this.submits.isPosting||this.refresh?.tick(),this.guard.set(this.#s)}unload(){this.draft?.advance(this.submits.isPosting?"po\
sted":"sent"),Ge&&addEventListener("pagehide",t=>t.persisted||HTMLFormElement.prototype.reset.call(this.form),{once:!0})}close(){this.#e.abort(),this.refresh=void 0}#o(t){t.target.form!==this.form||this.
draft?.writing||(t.type==="input"&&!this.#s?this.draft?.typed(t.target):this.draft?.keep(),this.host.changed())}#r(){let t=_(this.form,"autocomplete");I(this.form,"autocomplete","off"),addEventListener(
"pageshow",()=>setTimeout(()=>I(this.form,"autocomplete",t)),{once:!0})}#h(){let t=new URL(this.source?.[0]??location.href),e=!_(this.form,"action")||this.source&&t.pathname===location.pathname;!e&&!this.
source||navigator.vendor.startsWith("Apple")||(e||I(this.form,"action",Reflect.get(HTMLFormElement.prototype,"action",this.form)),w(()=>history.replaceState(history.state,"",e?location.href:t)))}};var Ke=512,nt=new Map,Qe,Xe=0,ie=!1,Ze=new WeakMap;async function Ls(n,t){let e=Ze.get(n)??new Map;Ze.set(n,e);let s=new Map,i=async r=>{try{for(let o of await n.get(r))s.set(o.name,o)}catch(o){if(!(o instanceof
p))throw o;for(let a of r)s.set(a,o);if(o.code==="forbidden"){let a=await n.me().then(c=>c.prefixes,()=>null),h=r.filter(c=>a?.some(d=>c.startsWith(d)));h.length<r.length&&await i(h)}else o.code==="in\
valid"&&r.length>1?(await i(r.slice(0,r.length>>1)),await i(r.slice(r.length>>1))):o.code==="invalid"&&e.set(r[0],o)}};for(let r of t)(r.length>Ke||/\p{Cs}/u.test(r))&&e.set(r,new p({code:"invalid",detail:`\
name must be UTF-8 of at most ${Ke} bytes`})),e.has(r)&&s.set(r,e.get(r));return await i([...t].filter(r=>!s.has(r))),s}async function _s(){if(document.hidden||!nt.size)return;let n=++Xe,t=new Map;for(let e of nt.
keys()){let s=A(e);t.set(s,(t.get(s)??new Set).add(e.getAttribute("name")??""))}for(let[e,s]of t){ie&&await e.verify().catch(()=>{});let i=await Ls(e.user.client,s);if(n!==Xe)return;for(let[r,o]of nt){
let a=i.get(r.getAttribute("name")??"");a&&A(r)===e&&o(a)}}ie=!1,ne(W)}function ne(n){clearTimeout(Qe),Qe=setTimeout(_s,n)}function mt(){ie=!0,ne(0)}function Ut(n,t){nt.size||ne(W),nt.set(n,t)}function pt(n){
nt.delete(n)}var Cs=500,Ms=100,ts=15e3,Ds=1e4,rt=new Set,Ft=class extends Y{static observedAttributes=["name"];#t;#e;#s;#i="released";#n;#a=-1/0;#o=!1;#r;#h=new Map;#c;#l=-1/0;#d=0;#f=new Tt(this,{edit:()=>this.claim(),
retry:()=>this.hold?this.#e?.startRefresh():this.claim(),wait:()=>this.wait(),stopWaiting:()=>this.#t?.giveUp("busy"),takeOver:t=>this.takeOver(t),continueHere:()=>this.takeOver("continued in another \
tab"),keepEditing:()=>this.#p(),reload:()=>this.reload(),discardDraft:()=>this.#e?.draft?.discard(),choose:(t,e)=>(this.#e?.draft?.choose(t,e),this.#p()),render:()=>this.#p()});#u={terms:()=>({ttl:this.#I(
"ttl",6e4),idle:this.#I("idle",1/0),note:this.getAttribute("note")??void 0}),attributeError:()=>this.#e?.attributeError,identify:()=>this.#A(),saving:()=>!!this.#e?.submits.isPosting,justSaved:()=>!!this.#e?.
submits.wasJustSent,changed:()=>this.#p()};get state(){return this.#i}get hold(){return this.#t?.hold??null}get tab(){return this.#t?.tab??""}get stale(){return this.#t?.stale??!1}set stale(t){this.#t&&
(this.#t.stale=t),this.#p()}get form(){return yt(this)}claim(){!this.hold&&this.#s&&this.#t?.claim()}wait(){this.#s&&this.#t?.wait()}takeOver(t){this.#s&&this.#t?.takeOver(t)}release(){this.#t?.giveUp(
"released")}reload(){let{source:t,refresh:e}=this.#e??{};this.#a=l(),t&&e?.whole!==!1?Ue(t[0]):location.reload()}saved(){let t=this.#c;if(this.#c=void 0,t)return t();this.#r?.(),this.#e?.submits.answered(),
this.#e?.draft?.saved(),this.hold&&this.#e?.startRefresh(!0),this.#p()}keep(t,e){if(!(t?.id||t?.getAttribute?.("name"))||typeof e?.read!="function"||typeof e.write!="function")throw new TypeError("kee\
p needs a field, or an element with an id around some rows, and an object with the functions read and write");this.#h.set(t,e),this.#e?.draft?.keep()}connectedCallback(){if(rt.delete(this)&&this.#s)return;
let{signal:t}=this.#s=new AbortController,e=this.hasAttribute("state"),s=this.getRootNode();P(s,":where([data-dibs-locked], form:has([data-dibs-locked]) :is([contenteditable], iframe)) { opacity: .65;\
 cursor: not-allowed }");let i=ve(s,h=>this.#O(h),t),r=setInterval(()=>(i(),this.#x()),Cs);t.addEventListener("abort",()=>clearInterval(r));for(let h of["visibilitychange","focus"])addEventListener(h,
()=>this.#T(),{signal:t});let o=!1;addEventListener("pagehide",()=>{o=!["lost","expired","idle","released","error"].includes(this.#i),this.#k()},{signal:t,capture:!0}),addEventListener("pageshow",h=>h.
persisted&&this.#m(!0,o),{signal:t,capture:!0});let a=()=>!t.aborted&&!this.#e&&this.isConnected&&this.#m(e);document.readyState==="loading"?addEventListener("DOMContentLoaded",a):queueMicrotask(a)}disconnectedCallback(){
rt.add(this),setTimeout(()=>rt.has(this)&&this.#g(),Ms)}attributeChangedCallback(t,e,s){if(!(!this.#s||!this.#t||e===s)){if(rt.has(this))return this.#g();this.#y(),this.#m(!1)}}#m(t,e=!0){for(let i of rt)
i.#g();let s=this.#t=new ft(this.getAttribute("name")??"",A(this).user,this.#u);s.stale=t||dt()&&O().type==="back_forward",this.#o=this.#w,this.#v(t),e&&!this.#o?s.open(this.getAttribute("from-tab")):
this.#S(),this.#p()}get#w(){return Element.prototype.closest.call(this.form??this,"dialog, [popover], [role=dialog], [aria-modal]")?.checkVisibility()===!1}#v(t){let{form:e}=this;this.#e?.close(),this.#n=
void 0,this.#e=e?new Pt(this,e,t,{hooks:this.#h,reload:()=>this.reload(),allowSave:()=>this.#b(),changed:()=>this.#p(),refreshed:s=>{this.#t&&["current","merged","refused"].includes(s)&&(this.#t.stale=
!1),this.#p()}}):void 0}#y(){let{draft:t,submits:e}=this.#e??{},s=!!(e?.mayBeSaving||e?.mayBeInFlight),i=this.#t?.leave(s),r=l()+ts;this.#c=s?()=>l()<r?(t?.drop(),i?.()):this.saved():void 0,this.#e?.close(),
this.#e=void 0}#k(){let t=this.#e?.submits,e=l()<this.#a+ts||t?.mayBeInFlight||t?.mayBeSaving&&Ce();this.#e?.unload(),this.#e?.close(),this.#e=void 0,this.#t?.unload(e||Xt())}#g(){rt.delete(this),this.#y(),
this.#s?.abort(),this.#s=this.#t=void 0,pt(this)}async#A(){this.#d=l(),await A(this).verify().finally(()=>this.#E());let t=this.#t?.user.id;t!==void 0&&this.#e?.openDraftOf(t)}#S(){this.#A().catch(()=>{})}#E(){
let[t,{user:e}]=[this.#t,A(this)];if(!(!t||!this.isConnected)){if(t.user.id===void 0||t.user.id===e.id)return void(t.user=e);t.giveUp("released"),this.#t=new ft(t.name,e,this.#u),this.#t.stale=!0,this.#t.
releasing=t.releasing,this.#t.open(null)}}#I(t,e){return this.hasAttribute(t)?Math.round(Number(this.getAttribute(t))*1e3):e}#x(){!this.#t||!this.isConnected||(this.#E(),this.#o!==this.#w&&(this.#o=!this.#o,
this.#r=this.#o?this.#t.leave(!!this.#e?.submits.mayBeSaving):void 0,this.#o||this.#t.open(null)),l()<this.#l+Ds&&l()>this.#d+W&&this.#S(),(this.#e?this.#e.form!==this.form:this.form&&this.#i!=="relea\
sed")&&(this.#v(!1),this.#S()),this.#t.tick(),this.#e?.tick(),this.#p())}#O(t){this.#t&&(this.#t.tick(),this.#t.usedAt=this.#l=l(),t&&this.#e?.used(t))}#T(){!document.hidden&&this.#t&&this.#S(),this.#x()}#b(){
return this.#x(),this.#c=void 0,this.#i!=="held"?!1:this.#e?.draft?.clashes.length?(this.#f.pointToChoices(),!1):!0}#p(){let[t,e]=[this.#t,this.#e];if(!t)return;let s=t.hold?.fence;s!==this.#n&&(!s||t.
state==="held"&&e?.draft)&&(this.#n=s,s?e?.startRefresh():e&&(e.refresh=void 0));let r=t.state==="granted"||t.state==="held"&&e?.refresh?.isAwaited&&(this.#i!=="held"||e.refresh.outcome)?"claiming":t.
state;if(t.hold&&e?.guard.setClaimFields(t.hold.fence,t.tab),e?.lock(r!=="held"),t.isWatching?Ut(this,a=>t.seen(a)):pt(this),this.#f.render(r,t,e),I(this,"state",r),r===this.#i)return;this.#i=r;let o={
state:r,hold:t.hold};queueMicrotask(()=>M(this,"dibs-change",o))}};var Wt=class extends Y{#t="";#e={changes:[],rowNames:[]};#s=new Z(t=>this.#n(t));#i=m("div",{part:"box","data-tone":"warn",tabindex:"-1",hidden:""},this.#s.element);constructor(){super();let t=this.attachShadow(
{mode:"open"});P(t,`:host { display: contents } ${tt}`),t.append(this.#i)}async connectedCallback(){let t=A(this);await t.verify().catch(()=>{}),t.user.id!==void 0&&(this.#t=Ct(t.user.id,this.getAttribute(
"name")??""),this.#e=U(this.#t)??this.#e,this.#a())}#n(t){this.#e.changes=this.#e.changes.filter(e=>e!==t),J(this.#t,this.#e),this.#a()}#a(){this.#s.render({aside:this.#e.changes.filter(({value:t,base:e})=>t!==
e.value)},et(this).say),this.#i.hidden=this.#s.element.hidden}};var qt=class extends Y{static observedAttributes=["name"];#t=null;#e=m("span",{part:"badge",hidden:""});#s=m("slot",{hidden:""});constructor(){super();let t=this.attachShadow({mode:"open"});P(t,tt),t.
append(this.#e,this.#s)}get lock(){return this.#t}connectedCallback(){Ut(this,t=>this.#i(t)),mt()}disconnectedCallback(){pt(this)}attributeChangedCallback(){mt()}#i(t){let e=t instanceof Error?null:t,
{say:s,names:i,clock:r}=et(this),o=e?e.holders.length?"held":"free":"unknown",a=e?.holders[0]?.since,h=this.#e.textContent;this.#t=e,e?R(this.#e,o==="free"?"":s(e.waiting?"holderQueue":"holder",{who:i(
e.holders),count:e.waiting})):R(this.#e,s("unknown")),this.#e.dataset.tone=e?"warn":"",this.#e.title=t instanceof Error?t.message:a?s("since",{time:r(a)}):"",this.#s.hidden=o!=="free",!(o===this.getAttribute(
"state")&&h===this.#e.textContent)&&(this.setAttribute("state",o),M(this,"dibs-holder-change",{state:o,lock:e}))}};globalThis.customElements&&!customElements.get("dibs-claim")&&(He(),Me(),customElements.define("dibs-claim",Ft),customElements.define("dibs-draft",Wt),customElements.define("dibs-holder",qt),document.
addEventListener("visibilitychange",mt));export{Ft as ClaimElement,z as Client,p as DibsError,qt as HolderElement,Ot as texts};
