// The elements in Vue's templates: import type {} from "dibs-client/vue".

import type { EmitFn, HTMLAttributes, PublicProps } from "vue";
import type { ClaimAttributes, ClaimElement, ClaimEvents, HolderAttributes, HolderElement, HolderEvents } from "./dibs.js";

type Component<Element, Attributes, Events> = new () => Element & {
  $props: Attributes & HTMLAttributes & PublicProps;
  $emit: EmitFn<{ [Type in keyof Events & string]: (event: Events[Type]) => void }>;
};

declare module "vue" {
  interface GlobalComponents {
    "dibs-claim": Component<ClaimElement, ClaimAttributes, ClaimEvents>;
    "dibs-draft": Component<HTMLElement, HolderAttributes, object>;
    "dibs-holder": Component<HolderElement, HolderAttributes, HolderEvents>;
  }
}
