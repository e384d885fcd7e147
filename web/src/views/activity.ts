// The bar that shows what is running, and cancels it.

import { button, byId, h } from "./dom.js";

/** Tells a screen reader. */
export function announce(text: string): void {
  byId("announcer").textContent = text;
}

export function startActivity(label: string, cancel: () => void) {
  const [detail, progress] = [h("span", { className: "muted" }), h("progress", { ariaLabel: label })];
  const text = h("div", {}, h("span", {}, `${label}… `), detail, progress);
  const bar = h("div", { className: "activity" }, text, button("Cancel", cancel));
  const onKey = ({ key }: KeyboardEvent) => {
    if (key === "Escape") cancel();
  };
  byId("activity").append(bar);
  addEventListener("keydown", onKey);
  return {
    /** `share` is from 0 to 1, where the whole is known. */
    update(text: string, share?: number) {
      detail.textContent = text;
      if (share !== undefined) progress.value = share;
    },
    end() {
      removeEventListener("keydown", onKey);
      // The keyboard would otherwise start again at the top of the page.
      if (bar.contains(document.activeElement)) byId("result").querySelector("h2")?.focus();
      bar.remove();
    },
  };
}
