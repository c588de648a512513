// What the head of an open review says and offers, given its cells and its run.
import { counted, make } from "./dom.js";

const number = (count) => count.toLocaleString("en");

function left(seconds) {
  if (seconds < 55) return `${Math.max(1, Math.round(seconds))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function sentence(sheet, { state, done, total, seconds_left }) {
  if (state === "stopping") return "Stopping…";
  if (state === "running" && !total) return "Starting…";
  if (state === "running") return `Answering: ${number(done)} of ${number(total)}${seconds_left && done > 1 ? `, about ${left(seconds_left)} left` : ""}`;
  const words = { pending: "not asked", missing: "not found", failed: "failed", checked: "checked" };
  const parts = Object.entries(words).filter(([kind]) => sheet.count(kind)).map(([kind, said]) => `${number(sheet.count(kind))} ${said}`);
  return [counted(sheet.cells.size, "cell"), ...parts].join(" · ");
}

export function drawStatus(root, sheet, run, larger) {
  const find = (selector) => root.querySelector(selector);
  const write = (node, text) => node.textContent === text || node.replaceChildren(text);
  const offer = (does, label) => {
    find(`[data-do=${does}]`).hidden = !label;
    write(find(`[data-do=${does}]`), label || "");
  };
  const [idle, doubtful, hidden] = [run.state === "idle", sheet.count("doubtful"), sheet.all.length - sheet.lines.length];

  write(find("[role=status]"), sentence(sheet, run));
  write(find(".notes"), [run.error, ...run.notes].filter(Boolean).join("\n"));
  find(".notes").classList.toggle("failed", Boolean(run.error));
  Object.assign(find("progress"), { hidden: idle, max: run.total || 1, value: run.done });
  offer("stop", run.state === "running" && "Stop");
  offer("run", idle && (sheet.count("pending") ? "Continue" : sheet.count("failed") > 0 && "Try again"));
  offer("nextDoubtful", doubtful > 0 && `Check ${number(doubtful)}`);
  offer("unfilter", hidden > 0 && `Show ${number(hidden)} more`);

  const again = make("div", { class: "larger" }, ...(doubtful ? larger : []).map(({ alias, download }) => make("button",
    { "data-do": "runDoubtful", "data-model": alias, "data-download": download },
    `Ask ${counted(doubtful, "doubtful cell")} again with the ${alias} model`,
    download && make("span", { class: "detail" }, download),
  )));
  if (!again.isEqualNode(find(".larger"))) find(".larger").replaceWith(again);
}
