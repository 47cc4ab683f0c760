// The elements in React's JSX: import type {} from "dibs-client/react".

import type { DetailedHTMLProps, HTMLAttributes } from "react";
import type { ClaimAttributes, ClaimElement, ClaimEvents, HolderAttributes, HolderElement, HolderEvents } from "./dibs.js";

type Props<Element, Events> = DetailedHTMLProps<HTMLAttributes<Element>, Element> & {
  [Type in keyof Events & string as `on${Type}`]?: (event: Events[Type]) => void;
};

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "dibs-claim": ClaimAttributes & Props<ClaimElement, ClaimEvents>;
      "dibs-draft": HolderAttributes & Props<HTMLElement, object>;
      "dibs-holder": HolderAttributes & Props<HolderElement, HolderEvents>;
    }
  }
}
