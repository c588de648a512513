// The open cell: its evidence, its page in the viewer, and the form that checks it.
import { call } from "./api.js";
import { Part } from "./dom.js";

const ROOMY = matchMedia("(min-width: 1151px)"); // Narrower, the viewer would cover the cell.
const SETTLE_MS = 120; // A key that is held down does not draw every page that it passes.

const look = ({ status, text, doubt, check }) => JSON.stringify([status, text, doubt, check]);

export class Panel extends Part {
  // `on` has `checked(key, goOn)` and `left()`.
  constructor(root, on) {
    super(root, "form [role=alert]");
    this.on = on;
    root.addEventListener("submit", (event) => {
      event.preventDefault();
      this.attempt(() => this.check({ check: "corrected", value: this.field("value").value }));
    });
    root.addEventListener("input", ({ target }) => {
      this.editing = true;
      if (target.name === "value") this.find("form").classList.add("correcting");
    });
    root.addEventListener("change", ({ target }) => target.name === "note" && this.attempt(() => this.saveNote()));
    root.addEventListener("keydown", (event) => this.onKey(event));
  }

  field(name) {
    return this.find("form")?.elements[name];
  }

  async open(review, cell) {
    const opening = (this.opening = {});
    this.root.inert = true; // Nobody may confirm one cell while looking at another.
    const html = await call("GET", `review-tab/${review}/panel/${cell.key}`);
    if (opening !== this.opening) return;
    const quoted = this.find(".citation")?.outerHTML;
    const wasKey = this.key;
    Object.assign(this, { review, key: cell.key, look: look(cell), editing: false });
    Object.assign(this.root, { innerHTML: html, hidden: false, inert: false });
    // A review may know a file by another name than the library does.
    const { document: id } = this.find(".evidence").dataset;
    if (id) for (const quote of this.root.querySelectorAll(".citation")) quote.dataset.document = id;
    const first = this.find(".citation");
    if (ROOMY.matches && (wasKey !== cell.key || quoted !== first?.outerHTML)) this.cite(first?.dataset);
  }

  // Follow a change in the open cell, unless that would undo someone's typing.
  async follow(cell) {
    if (this.key && !this.editing && !this.root.inert && look(cell) !== this.look) await this.open(this.review, cell);
  }

  close() {
    if (this.key) this.cite();
    Object.assign(this, { key: null, opening: null });
    Object.assign(this.root, { innerHTML: "", hidden: true, inert: false });
    this.on.left();
  }

  // Without a place, the viewer closes.
  cite(place) {
    clearTimeout(this.citing);
    this.citing = setTimeout(() => document.dispatchEvent(new CustomEvent("cite", { detail: { ...place } })), SETTLE_MS);
  }

  // Escape closes a viewer that covers the cell first.
  escape() {
    if (ROOMY.matches || !document.querySelector("#viewer .sheet")) this.close();
  }

  edit() {
    this.field("value")?.focus();
    this.field("value")?.select?.();
  }

  async confirm() {
    if (this.key && !this.root.inert) await this.check({ check: "confirmed" });
  }

  undo() {
    return this.check({ check: null }, false);
  }

  async check(change, goOn = true) {
    const { key } = this;
    await call("PATCH", `reviews/${this.review}/cells/${key}`, { ...change, note: this.field("note").value });
    Object.assign(this, { editing: false, look: null });
    this.on.left();
    await this.on.checked(key, goOn);
  }

  async saveNote() {
    await call("PATCH", `reviews/${this.review}/cells/${this.key}`, { note: this.field("note").value });
    await this.on.checked(this.key, false);
  }

  onKey(event) {
    if (!event.target.matches("textarea, select") || event.isComposing) return;
    if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      if (event.target.name === "value") this.find("form").requestSubmit();
      else this.on.left();
    } else if (event.key === "Escape") {
      event.stopPropagation();
      this.on.left();
    }
  }
}
