import { StrictMode, useState } from "react";
import { createRoot } from "react-dom/client";
import "../dibs.js";
import type {} from "../react.js";

type Order = { version: string; address: string; note: string; gift: boolean };

const load = (): Promise<Order> => fetch("/shop/order.json").then((response) => response.json());

function Edit({ first }: { first: Order }) {
  const [order, setOrder] = useState(first);
  const [loading, setLoading] = useState(false);
  const set = (change: Partial<Order>) => setOrder((order) => ({ ...order, ...change }));
  return (
    <>
      <button id="toggle" onClick={() => setLoading(!loading)}>{String(loading)}</button>
      <output id="model">{JSON.stringify(order)}</output>
      <form method="post" action="/shop/order">
        <dibs-claim name="order/9" version="version" ondibs-refresh={(event) => event.detail.respondWith(load())} ondibs-merge={(event) => set(event.detail)} />
        <input type="hidden" name="version" value={order.version} />
        <input name="address" value={order.address} onChange={(event) => set({ address: event.target.value })} />
        <textarea id="note" name="note" readOnly={loading} value={order.note} onChange={(event) => set({ note: event.target.value })} />
        <input id="gift" name="gift" type="checkbox" disabled={loading} checked={order.gift} onChange={(event) => set({ gift: event.target.checked })} />
        <button id="save" disabled={loading}>Save</button>
      </form>
    </>
  );
}

createRoot(document.getElementById("app")!).render(<StrictMode><Edit first={await load()} /></StrictMode>);
