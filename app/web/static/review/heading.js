// The menu of a line's or a column's heading: a filter that suits its type, and removal.
import { make } from "./dom.js";
import { choicesOf, isRanged } from "./sheet.js";

// Without a `filter`, it offers none. Edits go into the filter, and `changed` hears of each.
export function headingMenu({ label, type = "text", removal }, filter, changed, remove) {
  function field(words, name, control) {
    control.value = filter[name] ?? "";
    control.oninput = () => changed((filter[name] = control.value));
    return make("label", {}, words, control);
  }

  function fields() {
    if (isRanged(type)) {
      const input = () => make("input", { type: type === "date" ? "date" : "number", step: "any" });
      const words = { date: ["From", "To"], duration: ["At least (days)", "At most (days)"] }[type] ?? ["At least", "At most"];
      return [field(words[0], "from", input()), field(words[1], "to", input())];
    }
    const options = choicesOf(type).map((choice) => make("option", {}, choice));
    if (options.length) return [field("Is", "is", make("select", {}, make("option", { value: "" }, "Anything"), ...options))];
    return [field("Contains", "has", make("input", { type: "search" }))];
  }

  return [
    make("p", { dir: "auto" }, label),
    ...(filter ? fields() : []),
    ...(removal ? [make("button", { class: "danger", onclick: remove }, "Remove from the review")] : []),
  ];
}
