// One open review: it follows the server, and joins the grid, the panel and the keyboard.
import { address, call } from "./api.js";
import { Part, kept, openMenu } from "./dom.js";
import { Grid } from "./grid.js";
import { headingMenu } from "./heading.js";
import { Panel } from "./panel.js";
import { Sheet, plainView } from "./sheet.js";
import { drawStatus } from "./status.js";

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], Home: [0, -1, true], End: [0, 1, true] };

export class OpenReview extends Part {
  constructor(root, go) {
    super(root, ":scope > [role=alert]");
    Object.assign(this, { go, refreshing: Promise.resolve() });
    this.grid = new Grid(this.find("#review-grid"), {
      open: (key) => this.attempt(() => this.open(key)),
      sort: (heading) => this.sort(heading),
      menu: (heading, button) => this.headingMenu(heading, button),
    });
    this.panel = new Panel(this.find("#review-cell"), {
      checked: (key, goOn) => this.checked(key, goOn),
      left: () => this.grid.root.focus({ preventScroll: true }),
    });
    root.addEventListener("keydown", (event) => this.onKey(event));
    for (const button of root.querySelectorAll("[data-menu]")) button.onclick = () => openMenu(this.find(`#${button.dataset.menu}`), button);
    this.find("#review-export").onclick = ({ currentTarget }) => currentTarget.hidePopover();
    this.find(".filters").oninput = ({ target }) => this.arrange({ [target.name]: target.value });
    this.find(".title").onchange = ({ target }) => this.attempt(() => this.send("PATCH", "", { name: target.value }));
  }

  // With no id, it is closed.
  show(id) {
    Object.assign(this, { id, sheet: null, revision: -1, view: kept(`view:${id}`, plainView()) });
    this.tell("");
    this.panel.close();
    this.grid.show(null);
    this.grid.select(null);
    this.root.classList.add("loading");
    for (const link of this.root.querySelectorAll("[data-format]")) link.href = address(`reviews/${id}/export/${link.dataset.format}`);
  }

  // Following the server

  // One at a time, so that an earlier reply never covers a later one.
  refresh() {
    return (this.refreshing = this.refreshing.then(async () => {
      const { id, revision } = this;
      try {
        const news = id && (await call("GET", `review-tab/${id}/grid?since=${revision}`));
        if (this.unreachable) this.tell((this.unreachable = ""));
        if (id && id === this.id && revision === this.revision) await this.take(news);
      } catch (error) {
        if (error.code === "unknown_review" && id === this.id) this.go({}, "That review has been deleted.");
        else this.tell((this.unreachable = error.message));
      }
    }));
  }

  poll() {
    return this.refresh();
  }

  async take({ revision, shape, cells, run, larger }) {
    Object.assign(this, { revision, lastRun: run, larger });
    if (shape) {
      this.grid.show((this.sheet = new Sheet(shape, cells, this.view.value)));
      if (document.activeElement !== this.find(".title")) this.find(".title").value = shape.name;
      this.root.classList.remove("loading");
      if (!this.grid.selected && document.activeElement === document.body) this.grid.root.focus();
    }
    this.sheet.update(cells);
    this.arrange();
    const open = this.sheet.cells.get(this.panel.key);
    if (open) await this.panel.follow(open);
    else if (this.panel.key) this.panel.close();
  }

  async send(method, path, body) {
    await call(method, `reviews/${this.id}${path}`, body);
    await this.refresh();
  }

  // Sorting and filtering

  arrange(change = {}) {
    const { search, show } = (this.view.value = Object.assign(this.view.value, change));
    [this.find("[name=search]").value, this.find("[name=show]").value] = [search, show];
    this.sheet.arrange();
    this.grid.mark();
    drawStatus(this.root, this.sheet, this.lastRun, this.larger);
  }

  // Rising, then falling, then as it was.
  sort({ id }) {
    const { sort } = this.view.value;
    this.grid.root.scrollTop = 0;
    this.arrange({ sort: sort?.id !== id ? { id, direction: 1 } : sort.direction > 0 ? { id, direction: -1 } : null });
  }

  unfilter() {
    this.arrange(plainView());
  }

  turn() {
    this.arrange({ turned: !this.sheet.turned, sort: null, filters: {} });
    this.sheet.layOut();
    this.grid.show(this.sheet);
    this.grid.reveal();
  }

  headingMenu(heading, button) {
    const menu = this.find("#review-heading");
    const filter = this.sheet.columns.includes(heading) && (this.view.value.filters[heading.id] ??= {});
    const remove = () => this.attempt(async () => {
      menu.hidePopover();
      if (confirm(`Remove “${heading.label}” from the review, with its answers, checks and notes?`)) await this.send("POST", "/remove", heading.removal);
    });
    menu.replaceChildren(...headingMenu(heading, filter, () => this.arrange(), remove));
    openMenu(menu, button);
  }

  // Checking

  async open(key) {
    if (!key) return;
    this.grid.root.focus({ preventScroll: true });
    this.grid.select(key);
    await this.panel.open(this.id, this.sheet.cells.get(key));
  }

  async nextDoubtful({ step = 1 }) {
    if (!this.sheet.nextDoubtful(this.grid.selected, step) && this.sheet.count("doubtful")) this.unfilter();
    await this.open(this.sheet.nextDoubtful(this.grid.selected, step));
  }

  // Settling a doubtful cell leads to the next, which is found before a filter can hide this one.
  async checked(key, goOn) {
    const next = goOn && this.sheet.cells.get(key)?.doubt && this.sheet.nextDoubtful(key, 1);
    if (next && next !== key && key === this.grid.selected) await this.open(next);
    await this.refresh();
  }

  onKey(event) {
    const { key, target } = event;
    if (!this.sheet || event.ctrlKey || event.metaKey || event.altKey || target.closest("input, textarea, select, [popover]")) return;
    const { selected } = this.grid;
    const move = (to) => (this.panel.key ? this.open(to) : this.grid.select(to));
    const anywhere = {
      n: () => this.nextDoubtful({ step: 1 }),
      p: () => this.nextDoubtful({ step: -1 }),
      c: () => event.repeat || this.panel.attempt(() => this.panel.confirm()),
      e: () => (this.panel.key ? this.panel.edit() : this.open(selected).then(() => this.panel.edit())),
      escape: () => this.panel.escape(),
    };
    const inGrid = key === "Enter" ? () => this.open(selected) : MOVES[key] && (() => move(this.sheet.beside(selected, ...MOVES[key])));
    const action = anywhere[key.toLowerCase()] ?? (target === this.grid.root && inGrid);
    if (!action) return;
    event.preventDefault();
    this.attempt(action);
  }

  // The review as a whole

  run() {
    return this.send("POST", "/run");
  }

  stop() {
    return this.send("POST", "/stop");
  }

  async runDoubtful({ model, download }) {
    if (download && !confirm(`The ${model} model is a download of ${download}. Go on?`)) return;
    await this.send("POST", "/run", { again: "doubtful", model });
  }

  async runAll() {
    if (confirm("Ask every cell again? Your checks and notes stay.")) await this.send("POST", "/run", { again: "all" });
  }

  extend() {
    const { name, held } = this.sheet.shape;
    this.go({ id: this.id, adding: { name, held } });
  }

  async delete() {
    if (!confirm(`Delete ${this.sheet.shape.name}, with its checks and notes? Its documents stay.`)) return;
    const { id } = this;
    this.id = null;
    await this.refreshing;
    await call("DELETE", `reviews/${id}`).catch((error) => {
      this.id = id;
      throw error;
    });
    this.go({});
  }

  leave() {
    this.go({});
  }
}
