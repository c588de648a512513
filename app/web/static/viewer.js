// Any tab opens the viewer: with a button that cites, or with a "cite" event on the document.
const send = (click) => trigger("click", { click });
const press = (label) => element.querySelector(`[aria-label="${label}"]`)?.click();

function showHighlight() {
  const body = element.querySelector(".body");
  const target = element.querySelector(".target");
  if (!target) return body?.scrollTo(0, 0);
  // If it is too wide or too tall to fit, its beginning stays in view.
  const [view, box] = [body.getBoundingClientRect(), target.getBoundingClientRect()];
  const margin = (room, size) => Math.max(16, (room - size) / 2);
  body.scrollBy(
    box.left - view.left - margin(view.width, box.width),
    box.top - view.top - margin(view.height, box.height),
  );
}

document.addEventListener("cite", (event) => send({ ...event.detail, action: "cite" }));
document.addEventListener("click", (event) => {
  const cited = event.target.closest("[data-action=cite]");
  if (cited) send({ ...cited.dataset });
  if (event.target.closest("[role=tab]")) press("Close");
});

element.addEventListener("click", (event) => {
  if (!event.target.closest("[data-zoom]")) return;
  element.closest("#viewer").toggleAttribute("data-zoomed");
  showHighlight();
});
element.addEventListener("change", ({ target }) => {
  target.value = Math.min(Math.max(Math.trunc(target.value || target.defaultValue), 1), target.max);
  send({ action: "turn-page", page: target.value });
});
element.addEventListener("keydown", (event) => {
  const label = { ArrowLeft: "Previous page", ArrowRight: "Next page" }[event.key];
  if (!label || event.altKey || event.metaKey || event.target.closest("input, [popover]")) return;
  event.stopPropagation();
  press(label);
});

watch("value", async () => {
  if (!element.querySelector(".sheet")) element.closest("#viewer").removeAttribute("data-zoomed");
  await element.querySelector("img")?.decode().catch(() => {});
  showHighlight();
});
