// The form that starts a review, or adds to one. What it holds outlasts a reload.
import { call } from "./api.js";
import { Part, counted, kept, make } from "./dom.js";
import { questionLine } from "./questions.js";
import { collator } from "./sheet.js";

// `flipped` holds the documents whose tick differs from the start: all for a new review, else none.
const blank = () => ({ name: "", text: "", each: true, questions: [], flipped: [] });
const listPath = (name) => `question-lists/${encodeURIComponent(name)}`;

export class Form extends Part {
  constructor(root, go) {
    super(root);
    Object.assign(this, { go, fields: root.elements, documents: [], lists: [] });
    const { list, files, find } = this.fields;
    list.onchange = () => this.attempt(() => this.read(...taken(list)));
    files.onchange = () => this.attempt(() => this.upload(taken(files)));
    find.oninput = () => this.drawDocuments();
    find.onkeydown = (event) => event.key === "Enter" && event.preventDefault();
    root.oninput = () => this.changed();
    root.onsubmit = async (event) => {
      event.preventDefault();
      this.fields.run.disabled = true;
      await this.attempt(() => this.submit());
      this.fields.run.disabled = false;
    };
  }

  show({ id, adding }) {
    Object.assign(this, { id, adding, store: kept(`form:${id ?? "new"}`, blank()) });
    const { name, text, each } = (this.draft = this.store.value);
    this.root.classList.toggle("adding", Boolean(adding));
    this.find("h2").textContent = adding ? `Add to ${adding.name}` : "New review";
    this.fields.run.textContent = adding ? "Add and run" : "Run review";
    [this.fields.name.value, this.fields.text.value, this.fields.each.checked] = [name, text, each];
    this.tell("");
    this.say("");
    this.drawQuestions();
    this.drawDocuments();
  }

  async refresh() {
    try {
      const [documents, lists] = await Promise.all([call("GET", "documents"), call("GET", "question-lists")]);
      documents.sort((a, b) => collator.compare(a.name, b.name));
      const news = JSON.stringify([documents.map(({ id, name }) => [id, name]), lists]);
      if (news === this.known) return;
      Object.assign(this, { documents, lists, known: news });
      this.drawLists();
      this.drawDocuments();
    } catch (error) {
      this.tell(error.message);
    }
  }

  // Questions

  append(questions) {
    const same = (a, b) => ["question", "type", "document"].every((field) => a[field] === b[field]);
    const had = [...this.draft.questions];
    const isFree = (id) => !had.some((row) => String(row.id) === String(id));
    for (const row of questions.filter((each) => !had.some((other) => same(each, other)))) {
      this.draft.questions.push({ ...row, id: isFree(row.id) ? row.id : "" });
    }
    this.drawQuestions();
  }

  useList({ name }) {
    this.append(this.lists.find((list) => list.name === name).questions);
  }

  async read(file, name = file.name) {
    const { questions, warnings } = await call("POST", `question-lists/read?${new URLSearchParams({ name })}`, file);
    this.say(warnings.join("\n"));
    this.append(questions);
    return warnings;
  }

  async take() {
    if (!this.fields.text.value.trim()) return [];
    const warnings = await this.read(new Blob([this.fields.text.value]), "What you typed");
    this.fields.text.value = "";
    this.changed();
    return warnings;
  }

  clear() {
    this.draft.questions = [];
    this.drawQuestions();
  }

  async saveList() {
    await this.take();
    const name = prompt("Save these questions as a list named:")?.trim();
    if (!name) return;
    const overwrite = this.lists.some((list) => !list.ready_made && list.name.toLowerCase() === name.toLowerCase());
    if (overwrite && !confirm(`Replace the list ${name}?`)) return;
    await call("PUT", listPath(name), { questions: this.questions(), overwrite });
    await this.refresh();
  }

  async deleteList({ name }) {
    if (!confirm(`Delete the list ${name}? Reviews that were made from it stay.`)) return;
    await call("DELETE", listPath(name));
    await this.refresh();
  }

  browseList() {
    this.fields.list.click();
  }

  questions() {
    return this.draft.questions.filter((row) => row.question.trim());
  }

  drawLists() {
    const button = (does, name, label, attributes) => make("button", { type: "button", "data-do": does, "data-name": name, ...attributes }, label);
    this.find(".lists").replaceChildren(...this.lists.map(({ name, ready_made, questions }) => make("span", {},
      button("useList", name, name, { title: counted(questions.length, "question") }),
      !ready_made && button("deleteList", name, "×", { "aria-label": `Delete the list ${name}` }),
    )));
  }

  drawQuestions() {
    const { questions } = this.draft;
    this.find("ol").replaceChildren(...questions.map((row, at) => questionLine(row, () => this.changed(), () => {
      questions.splice(at, 1);
      this.drawQuestions();
    })));
    this.changed();
  }

  // Documents

  offered() {
    const held = new Set(this.adding?.held);
    return this.documents.filter(({ id }) => !held.has(id));
  }

  matching() {
    const wanted = this.fields.find.value.trim().toLowerCase();
    return this.offered().filter(({ name }) => name.toLowerCase().includes(wanted));
  }

  ticked() {
    const flipped = new Set(this.draft.flipped);
    return this.offered().map(({ id }) => id).filter((id) => flipped.has(id) === Boolean(this.adding));
  }

  tick(documents, on) {
    const flipped = new Set(this.draft.flipped);
    for (const { id } of documents) flipped[on === Boolean(this.adding) ? "add" : "delete"](id);
    this.draft.flipped = [...flipped];
    this.changed();
  }

  tickAll() {
    this.tick(this.matching(), true);
    this.drawDocuments();
  }

  tickNone() {
    this.tick(this.matching(), false);
    this.drawDocuments();
  }

  browseFiles() {
    this.fields.files.click();
  }

  async upload(files) {
    const [warnings, failures] = [[], []];
    for (const [at, file] of files.entries()) {
      this.say(`Reading ${file.name} (${at + 1} of ${files.length})…`);
      try {
        const added = await add(file);
        this.tick([added], true);
        warnings.push(...added.warnings.map((warning) => `${added.name}: ${warning}`));
      } catch (error) {
        failures.push(error.message);
      }
    }
    await this.refresh();
    this.drawDocuments();
    this.say(warnings.join("\n"));
    this.tell(failures.join("\n"));
  }

  drawDocuments() {
    const ticked = new Set(this.ticked());
    this.find(".choosing ul").replaceChildren(...this.matching().map((each) => make("li", {}, make("label", {},
      make("input", { type: "checkbox", checked: ticked.has(each.id), oninput: ({ target }) => this.tick([each], target.checked) }),
      make("bdi", {}, each.name),
    ))));
    this.changed();
  }

  // The whole

  say(message) {
    this.find("[role=status]").textContent = message;
  }

  changed() {
    const { name, text, each } = this.fields;
    this.store.value = Object.assign(this.draft, { name: name.value, text: text.value, each: each.checked });
    const [questions, documents] = [this.questions().length, this.ticked().length];
    this.find(".choosing h3 .detail").textContent = `${documents} of ${this.offered().length}`;
    this.find(".size").textContent = questions || this.adding ? `${counted(questions, "question")}, ${counted(documents, "document")}` : "";
  }

  async submit() {
    if ((await this.take()).length) return this.tell("Some lines were passed over. Look at the list, and run it if it is right.");
    const [questions, documents] = [this.questions(), this.ticked()];
    if (!this.adding && !questions.length) throw new Error("Type a question, or choose a list.");
    if (!this.adding && !documents.length && !questions.every((row) => row.document)) throw new Error("Tick a document, or add a file.");
    const { name, each } = this.draft;
    const { id } = this.adding
      ? await call("POST", `reviews/${this.id}/add`, { questions, documents })
      : await call("POST", "reviews", { name: name.trim() || null, questions, documents, each });
    this.store.value = blank();
    this.go({ id });
  }

  cancel() {
    this.go({ id: this.id });
  }
}

// Emptied, so that the same file can be chosen again.
function taken(input) {
  const files = [...input.files];
  input.value = "";
  return files;
}

async function add(file, password = "") {
  const body = new FormData();
  body.append("file", file);
  body.append("password", password);
  try {
    return await call("POST", "documents", body);
  } catch (error) {
    const given = error.code === "password_needed" && prompt(`${file.name} is locked. Its password:`);
    if (given) return add(file, given);
    throw error;
  }
}
