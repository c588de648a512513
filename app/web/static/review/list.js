// The saved reviews.
import { call } from "./api.js";
import { Part, counted, make } from "./dom.js";

export class SavedList extends Part {
  constructor(root, go) {
    super(root);
    this.go = go;
    this.reviews = [];
  }

  async refresh() {
    try {
      this.reviews = await call("GET", "reviews");
    } catch (error) {
      return this.tell(error.message);
    }
    const items = this.reviews.map(item);
    const list = make("ul", {}, ...items);
    if (!list.isEqualNode(this.find("ul"))) this.find("ul").replaceWith(list);
  }

  async poll() {
    if (this.reviews.some(({ run }) => run.state !== "idle")) await this.refresh();
  }

  open({ id }) {
    this.go({ id });
  }
}

function item({ id, name, updated, documents, questions, counts, run }) {
  const day = new Date(updated).toLocaleDateString(undefined, { dateStyle: "medium" });
  const badge = (kind, count, words) => count > 0 && make("span", { class: `badge ${kind}` }, `${count.toLocaleString("en")} ${words}`);
  return make("li", {}, make("button", { "data-do": "open", "data-id": id },
    make("bdi", { class: "name" }, name),
    make("span", { class: "detail" }, `${counted(documents.length, "document")} · ${counted(questions.length, "question")}`),
    make("span", { class: "detail badges" }, day,
      run.state === "idle" ? badge("", counts.pending, "not asked") : make("span", { class: "badge checked" }, "Running"),
      badge("doubtful", counts.doubtful, "to check"),
      badge("checked", counts.checked, "checked")),
  ));
}
