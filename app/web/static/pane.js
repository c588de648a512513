// Gradio runs this once for each pane, with the pane's `element`, `trigger` and `watch`.
element.addEventListener("click", (event) => {
  const data = event.target.closest("button")?.dataset;
  if (!data || (data.confirm && !confirm(data.confirm))) return;
  if (data.question || data.model) trigger("select", { ...data });
  else if (data.action && data.action !== "cite") trigger("click", { click: { ...data } });
});
