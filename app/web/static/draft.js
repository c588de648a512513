// A question that is refused goes back in the box, unless another is being typed.
let refused;
watch("value", () => {
  const id = element.querySelector(".failed")?.dataset.draft;
  const box = document.querySelector("#question textarea");
  if (id && id !== refused && !box.value) {
    box.value = element.querySelector("h3").textContent;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  refused = id;
});

// The thread follows the answer being written, unless the reader has scrolled up.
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
