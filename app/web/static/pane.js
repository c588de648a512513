// Gradio runs this once for each pane, with the pane's `element`, `trigger` and `watch`.
const desk = () => document.querySelector("#desk");
const pane = element.closest(".pane.block").id;
const showTarget = () => element.querySelector(".target")?.scrollIntoView({ block: "center", inline: "center" });

element.addEventListener("click", (event) => {
  const data = event.target.closest("button, [data-toggle]")?.dataset;
  if (!data || (data.confirm && !confirm(data.confirm))) return;
  if (data.toggle) {
    desk().toggleAttribute(`data-${data.toggle}`);
    showTarget();
  } else if (data.question) {
    trigger("select", { question: data.question });
  } else if ("browse" in data) {
    document.querySelector("#files input").click();
  } else if (data.action) {
    if (["new", "resume"].includes(data.action)) desk().removeAttribute("data-drawer");
    trigger("click", { click: { ...data } });
  }
});

if (pane === "viewer") {
  watch("value", async () => {
    await element.querySelector("img")?.decode().catch(() => {});
    element.querySelector(".body")?.scrollTo(0, 0);
    showTarget();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") element.querySelector("[data-action=close]")?.click();
  });
}

// The thread follows the answer being written, unless the reader has scrolled up.
if (pane === "draft") {
  const thread = element.closest("#thread");
  let following = true;
  let writing = false;
  let top = 0;
  thread.addEventListener("scroll", () => {
    const atEnd = thread.scrollHeight - thread.scrollTop - thread.clientHeight < 40;
    following = atEnd || (following && thread.scrollTop >= top);
    top = thread.scrollTop;
  });
  new MutationObserver((changes) => {
    if (changes.every((change) => document.querySelector("#welcome").contains(change.target))) return;
    const wasWriting = writing;
    writing = Boolean(element.querySelector(".writing"));
    following ||= writing && !wasWriting;
    if (following) [...thread.querySelectorAll(".turn")].at(-1)?.scrollIntoView({ block: writing ? "end" : "start" });
  }).observe(thread, { childList: true, characterData: true, subtree: true });
}
