// One editable line of the form's list of questions.
import { make } from "./dom.js";

const TYPES = ["text", "date", "number", "money", "duration", "yes/no", "list"];
const CHOICES = "choices";

// Edits go into `row`. `changed` hears of each, and `remove` takes the line out.
export function questionLine(row, changed, remove) {
  const isChoice = !TYPES.includes(row.type);
  const text = make("textarea", { rows: 1, dir: "auto", "aria-label": "Question" }, row.question);
  const type = make("select", { "aria-label": "Type" }, ...[...TYPES, CHOICES].map((name) => make("option", {}, name)));
  const choices = make("input", { class: "choices", placeholder: "fixed|rolling", "aria-label": "Choices", hidden: !isChoice });
  type.value = isChoice ? CHOICES : row.type;
  choices.value = isChoice ? row.type : "";

  function oninput() {
    choices.hidden = type.value !== CHOICES;
    Object.assign(row, { question: text.value, type: choices.hidden ? type.value : choices.value });
    changed();
  }

  return make("li", { oninput }, text, type,
    make("button", { type: "button", class: "plain", "aria-label": "Remove the question", onclick: remove }, "×"),
    choices,
    row.document && make("span", { class: "detail" }, `Only of ${row.document}`),
  );
}
