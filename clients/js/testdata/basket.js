// A Vue application with boxes that share an array, a list, and a save that opens the next record at once.
import { createApp } from "vue";
import "../dibs.js";

const query = new URLSearchParams(location.search);
window.stored = { version: 1, note: "", gift: false, tags: ["a"], ...(query.has("list") && { "items[]": ["Apple", "Bread"] }) };
const load = () => structuredClone(window.stored);

const app = createApp({
  data: () => ({ id: 9, order: load() }),
  methods: {
    load,
    redraw(event) {
      if (!query.has("redraw")) return;
      event.preventDefault();
      this.order = load();
    },
    save({ target: form }) {
      const claim = form.querySelector("dibs-claim");
      fetch("/basket", { method: "POST", body: new FormData(form) }).then(() => claim.saved());
      this.id++;
      this.order = load();
    },
  },
  template: `
    <form :key="id" @submit.prevent="save">
      <dibs-claim :name="'order/' + id" version="version"
        @dibs-refresh="$event.detail.respondWith(load())" @dibs-redraw="redraw" @dibs-merge="order.version = $event.detail.version" />
      <input type="hidden" name="version" :value="order.version">
      <input id="note" name="note" v-model="order.note">
      <input type="hidden" name="gift" value="0"><input id="gift" type="checkbox" name="gift" value="1" v-model="order.gift">
      <input v-for="tag in ['a', 'b', 'c']" type="checkbox" name="tags" :value="tag" v-model="order.tags">
      <input v-for="(_, i) in order['items[]']" name="items[]" v-model="order['items[]'][i]">
      <button id="save">Save</button>
    </form>`,
});
app.config.compilerOptions.isCustomElement = (tag) => tag.startsWith("dibs-");
window.app = app.mount("#app");
