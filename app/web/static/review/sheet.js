// A review as lines and columns, sorted and filtered. It knows nothing of the page.

export const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });
const RANGED = ["date", "number", "money", "duration"];
const QUESTIONS_ACROSS = 30;

export const KINDS = {
  doubtful: (cell) => Boolean(cell.doubt),
  checked: (cell) => Boolean(cell.check && !cell.doubt),
  unchecked: (cell) => !cell.check,
  missing: (cell) => !cell.text && (Boolean(cell.check) || cell.status === "not_found"),
  failed: (cell) => cell.status === "error",
  pending: (cell) => cell.status === "pending",
};

export const isRanged = (type) => RANGED.includes(type);
export const choicesOf = (type) => (type === "yes/no" ? ["Yes", "No"] : type.includes("|") ? type.split("|") : []);
export const isSet = (filter) => Object.values(filter ?? {}).some(Boolean);
export const plainView = () => ({ search: "", show: "", filters: {} });

export class Sheet {
  // `view` holds `search`, `show`, `sort`, `turned`, and `filters` by column id.
  constructor(shape, cells, view) {
    Object.assign(this, { shape, view, keys: cells.map(({ key }) => key), cells: new Map() });
    this.update(cells);
    this.layOut();
  }

  layOut() {
    const { documents, questions, places, each } = this.shape;
    const byDocument = documents.map((name) => ({ id: name, label: name, removal: each && { documents: [name] } }));
    const byQuestion = questions.map(({ text, type, ids }) => ({ id: `${ids[0]}:${text}`, label: text, type, removal: { questions: ids } }));
    const many = documents.length === 1 ? 1 : Math.max(QUESTIONS_ACROSS, documents.length);
    this.turned = this.view.turned ?? questions.length > many;
    const [down, across] = this.turned ? [byQuestion, byDocument] : [byDocument, byQuestion];
    this.corner = { id: "", label: this.turned ? "Question" : "Document" };
    this.columns = across;
    this.all = down.map((heading) => ({ ...heading, keys: Array(across.length) }));
    this.places = new Map();
    places.forEach((place, at) => {
      const [line, column] = this.turned ? place.toReversed() : place;
      this.all[line].keys[column] = this.keys[at];
      this.places.set(this.keys[at], { line: this.all[line], column });
    });
    this.arrange();
  }

  update(cells) {
    for (const cell of cells) this.cells.set(cell.key, cell);
  }

  count(kind) {
    return [...this.cells.values()].filter(KINDS[kind]).length;
  }

  // Decide which lines show, and in what order.
  arrange() {
    const { search, show, filters, sort } = this.view;
    const cellsOf = (line) => line.keys.map((key) => this.cells.get(key));
    const tests = this.columns.flatMap(({ id, type }, at) => (isSet(filters[id]) ? [(line) => passes(this.cells.get(line.keys[at]), filters[id], type)] : []));
    if (show) tests.push((line) => cellsOf(line).some(KINDS[show]));
    if (search.trim()) tests.push((line) => holds(line.label, search) || cellsOf(line).some(({ text, note }) => holds(text, search) || holds(note, search)));
    this.lines = this.all.filter((line) => tests.every((test) => test(line)));
    if (!this.turned) this.lines.sort((a, b) => collator.compare(a.label, b.label));
    if (!sort) return;
    const at = this.columns.findIndex(({ id }) => id === sort.id);
    const rank = (line) => (sort.id ? rankOf(this.cells.get(line.keys[at]), this.columns[at]?.type) : line.label);
    this.lines.sort((a, b) => compare(rank(a), rank(b), sort.direction));
  }

  // A cell's line and column among those that show. The line is -1 if it is filtered out.
  locate(key) {
    const place = this.places.get(key);
    return place ? [this.lines.indexOf(place.line), place.column] : [-1, 0];
  }

  // The nearest cell in a direction, or the farthest.
  beside(key, down, across, farthest = false) {
    let [line, column] = this.locate(key);
    if (line < 0) return this.lines[0]?.keys.find(Boolean);
    while (this.lines[(line += down)] && this.columns[(column += across)]) {
      const found = this.lines[line].keys[column];
      if (found && !farthest) return found;
      key = found ?? key;
    }
    return key;
  }

  // The next doubtful cell in reading order, or with `step` -1 the one before. It wraps around.
  nextDoubtful(key, step) {
    const keys = this.lines.flatMap((line) => line.keys);
    if (step < 0) keys.reverse();
    const after = keys.indexOf(key) + 1;
    return [...keys.slice(after), ...keys.slice(0, after)].find((each) => this.cells.get(each).doubt);
  }
}

const holds = (text, wanted) => Boolean(text?.toLowerCase().includes(wanted.trim().toLowerCase()));

function passes(cell, { from, to, is, has }, type) {
  const bound = (text) => (type === "date" ? text : Number(text));
  if ((from || to || is) && cell?.value === undefined) return false;
  if ((from && cell.value < bound(from)) || (to && cell.value > bound(to))) return false;
  return (!is || cell.text === is) && (!has || holds(cell?.text, has));
}

const rankOf = (cell, type) => (isRanged(type) ? cell?.value : cell?.text);

// What has no value comes last, in either direction.
function compare(a, b, direction) {
  if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
  return direction * (typeof a === "number" ? a - b : collator.compare(a, b));
}
