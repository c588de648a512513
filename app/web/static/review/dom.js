// What the tab's parts share. Text reaches the page only as text nodes.

export function make(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// A value that outlasts a reload, and that each browser tab has its own of.
export function kept(name, initial) {
  const key = `review:${name}`;
  let value = JSON.parse(sessionStorage.getItem(key)) ?? initial;
  return {
    get value() {
      return value;
    },
    set value(next) {
      sessionStorage.setItem(key, JSON.stringify((value = next)));
    },
  };
}

export function openMenu(menu, anchor) {
  const { left, bottom } = anchor.getBoundingClientRect();
  menu.showPopover();
  const within = (at, size, room) => `${Math.max(8, Math.min(at, room - size - 8))}px`;
  menu.style.left = within(left, menu.offsetWidth, innerWidth);
  menu.style.top = within(bottom + 4, menu.offsetHeight, innerHeight);
  menu.querySelector("input, select, a, button")?.focus();
}

// A part of the tab. A button's data-do names one of its methods, and failures show in its alert.
export class Part {
  constructor(root, alert = "[role=alert]") {
    this.root = root;
    this.alert = alert;
    root.addEventListener("click", (event) => {
      const button = event.target.closest("[data-do]");
      if (!button || !this[button.dataset.do]) return;
      button.closest("[popover]")?.hidePopover();
      this.attempt(() => this[button.dataset.do](button.dataset));
    });
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  tell(message) {
    this.find(this.alert)?.replaceChildren(message);
  }

  async attempt(work) {
    this.tell("");
    try {
      await work();
    } catch (error) {
      this.tell(error.message);
    }
  }
}
