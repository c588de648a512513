// What the page does by itself, in every tab: the drawer, Escape and Back, and copying.
(() => {
  const find = (selector) => document.querySelector(selector);
  const setDrawer = (open) => find("#desk")?.toggleAttribute("data-drawer", open);

  function uncover() {
    setDrawer(false);
    find("#viewer [data-action=close]")?.click();
  }

  function copy(button) {
    // The Clipboard API is missing from a page that another machine serves over plain HTTP.
    const field = Object.assign(document.createElement("textarea"), { value: button.dataset.copy, readOnly: true });
    field.style.cssText = "position: fixed; top: 0; opacity: 0";
    document.body.append(field);
    field.select();
    button.classList.toggle("copied", document.execCommand("copy"));
    field.remove();
    button.focus();
    setTimeout(() => button.classList.remove("copied"), 1500);
  }

  document.addEventListener("click", (event) => {
    const on = (selector) => event.composedPath().find((node) => node.matches?.(selector));
    if (on("[data-drawer-toggle]")) setDrawer();
    else if (!on("#library") || on("[data-action=new], [data-action=resume], [data-action=watch]")) setDrawer(false);
    if (on("[data-browse]")) find("#files input").click();
    if (on("[data-copy]")) copy(on("[data-copy]"));
  });
  document.addEventListener("focusin", (event) => event.target.closest("#composer") && setDrawer(false));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !find(":popover-open")) uncover();
  });

  // While the drawer or the viewer is open, the history has one more entry, so Back closes them.
  let covered = false;
  new MutationObserver(() => {
    if (covered === Boolean(find("#desk[data-drawer], #viewer .sheet"))) return;
    covered = !covered;
    if (covered && !history.state?.covered) history.pushState({ covered }, "");
    else if (!covered && history.state?.covered) history.back();
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-drawer"] });
  addEventListener("popstate", () => history.state?.covered || uncover());
})();
