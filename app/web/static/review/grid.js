// The table. Only the lines near the view are in the page, so its length costs nothing.
import { make } from "./dom.js";
import { KINDS, isSet } from "./sheet.js";

const LINE_PX = 56;
const CHUNK = 6; // lines that come and go together
const ABSENT = { not_found: "Not found", error: "Failed", pending: "" };

export class Grid {
  // `on` has `open(key)`, `sort(heading)` and `menu(heading, button)`.
  constructor(root, on) {
    Object.assign(this, { root, on, table: root.querySelector("table"), body: root.querySelector("tbody") });
    root.style.setProperty("--line-height", `${LINE_PX}px`);
    root.addEventListener("scroll", () => this.draw());
    this.body.addEventListener("click", ({ target }) => target.closest("td")?.cell && on.open(target.closest("td").cell.key));
    new ResizeObserver(() => this.reveal()).observe(root);
  }

  show(sheet) {
    Object.assign(this, { sheet, rows: new Map(), shown: [] });
    this.body.replaceChildren();
    this.table.tHead.replaceChildren();
    if (!sheet) return;
    this.root.style.setProperty("--columns", sheet.columns.length);
    this.root.classList.toggle("turned", sheet.turned);
    this.table.tHead.append(make("tr", { role: "row" }, ...[sheet.corner, ...sheet.columns].map((each) => this.heading(each))));
    this.mark();
  }

  heading(heading) {
    const { id, label, type } = heading;
    const menu = ({ currentTarget }) => this.on.menu(heading, currentTarget);
    return make("th", { role: "columnheader" }, make("div", {},
      make("button", { class: "sorts", title: label, onclick: () => this.on.sort(heading) },
        make("bdi", {}, label), type && make("span", { class: "type" }, type)),
      id && make("button", { class: "plain filters", "aria-label": `Filter ${label}`, onclick: menu }),
    ));
  }

  // Show how it is sorted and filtered.
  mark() {
    const { view, corner, columns } = this.sheet;
    [corner, ...columns].forEach(({ id }, at) => {
      const heading = this.table.tHead.rows[0].cells[at];
      heading.ariaSort = view.sort?.id === id ? (view.sort.direction > 0 ? "ascending" : "descending") : null;
      heading.classList.toggle("filtered", isSet(view.filters[id]));
    });
    this.draw();
  }

  draw() {
    if (!this.sheet) return;
    const { lines, cells } = this.sheet;
    const count = Math.ceil(this.root.clientHeight / LINE_PX / CHUNK + 3) * CHUNK;
    const top = Math.min(this.root.scrollTop / LINE_PX, lines.length - 1);
    const first = Math.max(0, Math.floor(top / CHUNK) - 1) * CHUNK;
    const shown = lines.slice(first, first + count);
    this.table.style.setProperty("--above", first);
    this.table.style.setProperty("--below", lines.length - first - shown.length);
    this.root.ariaRowCount = lines.length + 1;
    // A row that stays is left in place, or a click that had begun on it would be lost.
    if (shown.length !== this.shown.length || shown.some((line, at) => line !== this.shown[at])) {
      this.rows = new Map(shown.map((line) => [line, this.rows.get(line) ?? this.row(line)]));
      this.body.replaceChildren(...this.rows.values());
      this.shown = shown;
    }
    shown.forEach((line, at) => {
      const row = this.rows.get(line);
      row.ariaRowIndex = first + at + 2;
      line.keys.forEach((key, column) => paint(row.cells[column + 1], cells.get(key), key === this.selected));
    });
  }

  row(line) {
    const menu = ({ currentTarget }) => this.on.menu(line, currentTarget);
    return make("tr", { role: "row" },
      make("th", { role: "rowheader" }, make("button", { title: line.label, tabindex: -1, onclick: menu }, make("bdi", {}, line.label))),
      ...this.sheet.columns.map(() => make("td", { role: "gridcell" })));
  }

  select(key) {
    this.selected = key;
    if (key) this.root.setAttribute("aria-activedescendant", `cell-${key}`);
    else this.root.removeAttribute("aria-activedescendant");
    this.reveal();
  }

  // Scroll as little as brings the selected cell clear of the headings.
  reveal() {
    const [line, column] = this.sheet?.locate(this.selected) ?? [-1];
    if (line >= 0) {
      const { root } = this;
      const [corner, heading] = [0, column + 1].map((at) => this.table.tHead.rows[0].cells[at]);
      const clamp = (at, start, size, room) => Math.min(Math.max(at, start + size - room), start);
      const [width, height] = [root.clientWidth - corner.offsetWidth, root.clientHeight - corner.offsetHeight];
      root.scrollTop = clamp(root.scrollTop, line * LINE_PX, LINE_PX, height);
      root.scrollLeft = clamp(root.scrollLeft, column * heading.offsetWidth, heading.offsetWidth, width);
    }
    this.draw();
  }
}

function paint(box, cell, isSelected) {
  if (box.ariaSelected !== String(isSelected)) box.ariaSelected = isSelected;
  if (box.cell === cell) return;
  box.cell = cell;
  box.id = `cell-${cell.key}`;
  box.className = Object.keys(KINDS).filter((kind) => KINDS[kind](cell)).join(" ");
  box.title = [cell.doubt, cell.note].filter(Boolean).join("\n");
  const mark = (sign, label) => make("i", { role: "img", "aria-label": label }, sign);
  box.replaceChildren(make("div", {},
    make("span", { dir: "auto" }, cell.text ?? (cell.check ? ABSENT.not_found : ABSENT[cell.status])),
    cell.note && mark("✎", "has a note"),
    cell.doubt ? mark("?", "to check") : cell.check && mark("✓", cell.check),
  ));
}
