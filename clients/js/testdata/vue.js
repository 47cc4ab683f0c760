import { createApp } from "vue";
import "../dibs.js";

const load = () => fetch("/shop/order.json").then((response) => response.json());
const order = await load();

const app = createApp({
  data: () => ({ order, loading: false }),
  methods: { load },
  template: `
    <button id="toggle" @click="loading = !loading">{{ loading }}</button>
    <output id="model">{{ JSON.stringify(order) }}</output>
    <form method="post" action="/shop/order">
      <dibs-claim name="order/9" version="version" @dibs-refresh="$event.detail.respondWith(load())" @dibs-merge="order.version = $event.detail.version" />
      <input type="hidden" name="version" :value="order.version">
      <input name="address" v-model="order.address">
      <textarea id="note" name="note" :readonly="loading" v-model="order.note" />
      <input id="gift" name="gift" type="checkbox" :disabled="loading" v-model="order.gift">
      <button id="save" :disabled="loading">Save</button>
    </form>`,
});
app.config.compilerOptions.isCustomElement = (tag) => tag.startsWith("dibs-");
app.mount("#app");
