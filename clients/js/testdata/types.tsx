// Is only type-checked: the source has what dibs.d.ts promises, and the tags are known.

import type { GlobalComponents } from "vue";
import type * as declared from "../dibs.js";
import type {} from "../react.js";
import * as source from "../src/index.js";
import type {} from "../vue.js";

source satisfies typeof declared;

document.querySelector("dibs-claim")?.addEventListener("dibs-change", (event) => event.detail.state satisfies declared.State);

<dibs-claim name="order/9" version="version" idle={900} ondibs-merge={(event) => event.detail.version.trim()} />;
// @ts-expect-error: the name is required.
<dibs-holder />;

({ name: "order/9", src: "/orders/9" }) satisfies InstanceType<GlobalComponents["dibs-claim"]>["$props"];
