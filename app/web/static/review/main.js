// The Review tab shows either the saved reviews beside the form, or one open review.
import { kept } from "./dom.js";
import { Form } from "./form.js";
import { SavedList } from "./list.js";
import { OpenReview } from "./review.js";

const POLL_MS = 1000;

export function start(tab) {
  const find = (id) => tab.querySelector(`#review-${id}`);
  const place = kept("place", {}); // `id` names a review, and `adding` what it holds already
  const list = new SavedList(find("list"), go);
  const form = new Form(find("form"), go);
  const review = new OpenReview(find("open"), go);
  const isOpen = () => Boolean(place.value.id && !place.value.adding);

  function go(to, message = "") {
    place.value = to;
    find("home").hidden = isOpen();
    find("open").hidden = !isOpen();
    find("list").hidden = Boolean(to.adding);
    list.tell(message);
    review.show(isOpen() ? to.id : null);
    if (!isOpen()) form.show(to);
    refresh();
  }

  async function refresh() {
    await (isOpen() ? review.refresh() : Promise.all([list.refresh(), form.refresh()]));
  }

  async function poll() {
    if (sessionStorage.reviewing && !document.hidden) await (isOpen() ? review : list).poll();
    setTimeout(poll, POLL_MS);
  }

  // A reload comes back to this tab if it was the one in view.
  new IntersectionObserver((entries) => {
    sessionStorage.reviewing = entries.at(-1).isIntersecting ? "yes" : "";
    if (sessionStorage.reviewing) refresh();
  }).observe(tab.closest("[role=tabpanel]"));
  addEventListener("focus", () => sessionStorage.reviewing && refresh());
  go(place.value);
  poll();
}
