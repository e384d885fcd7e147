// Building elements. A text always becomes a text node, so nothing from a file is ever read as markup.

export type Child = Node | string | false | null | undefined;

function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => Boolean(child));
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...present(children));
  return element;
}

/** Replaces the content of `place`. If that had the keyboard's focus, `place` takes it over. */
export function fill(place: HTMLElement, ...children: Child[]): void {
  const hadFocus = place.contains(document.activeElement);
  place.replaceChildren(...present(children));
  if (hadFocus && !place.contains(document.activeElement)) {
    place.tabIndex = -1;
    place.focus({ preventScroll: true });
  }
}

export function byId(id: string): HTMLElement {
  const element = document.getElementById(id);
  if (!element) throw new Error(`index.html has no #${id}`);
  return element;
}

/** Strokes on a grid of 24 by 24. */
const ICONS = {
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  alert: "M12 6v8M12 18v.1",
  info: "M12 11v7M12 6.5v.1",
  download: "M12 4v11M7.5 11l4.5 4.5L16.5 11M5 19.5h14",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
  file: "M14 3H6v18h13V8zM14 3v5h5M12.5 11.5v6M9.5 14.5h6",
};

export type IconName = keyof typeof ICONS;

export function icon(name: IconName): SVGElement {
  const namespace = "http://www.w3.org/2000/svg";
  const [svg, path] = [document.createElementNS(namespace, "svg"), document.createElementNS(namespace, "path")];
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.ariaHidden = "true";
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

interface Look {
  icon?: IconName;
  className?: string;
  /** What a screen reader calls it, where several buttons have one label. */
  name?: string;
}

/** It ignores presses while its action runs. It is not disabled then, because that would drop the keyboard's focus. */
export function button(label: string, action: () => unknown, look: Look = {}): HTMLButtonElement {
  const properties = { type: "button", className: look.className ?? "", ariaLabel: look.name ?? null } as const;
  const element = h("button", properties, look.icon && icon(look.icon), label && h("span", {}, label));
  element.onclick = async () => {
    if (element.ariaDisabled) return;
    element.ariaDisabled = "true";
    try {
      await action();
    } finally {
      element.ariaDisabled = null;
    }
  };
  return element;
}
