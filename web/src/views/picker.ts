// The ways to give the page an input: drop, choose or type.

import { failure } from "../engine.js";
import { dropped, picked, type Source, typed } from "../source.js";
import { button, type Child, fill, h, icon } from "./dom.js";

type Take = (source: Source) => Promise<void>;

export function acceptDrops(zone: HTMLElement, take: Take, fail: (error: unknown) => void): void {
  // A text that is dragged into a field is typed there.
  const isOurs = ({ dataTransfer, target }: DragEvent) =>
    Boolean(dataTransfer?.types.includes("Files")) || !(target as Element).matches("input, textarea");
  zone.ondragover = (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    event.stopPropagation();
    zone.classList.add("is-dragged-over");
  };
  zone.ondragleave = () => {
    zone.classList.remove("is-dragged-over");
  };
  zone.ondrop = async (event) => {
    zone.classList.remove("is-dragged-over");
    if (!event.dataTransfer || !isOurs(event)) return;
    event.preventDefault();
    event.stopPropagation();
    const hasFiles = event.dataTransfer.types.includes("Files");
    const source = await dropped(event.dataTransfer).catch(() => undefined);
    if (source) await take(source);
    else if (hasFiles) fail(failure("it has no file that can be read", "drop a GGUF, a tokenizer file or its folder"));
  };
}

interface Wording {
  heading: string;
  hint: string;
  /** Of the field for an address. */
  label: string;
  extra?: Child;
}

export function pickerView(take: Take, { heading, hint, label, extra }: Wording): HTMLElement {
  const complaint = h("p", { className: "complaint", role: "alert" });
  function chooser(text: string, webkitdirectory: boolean): Child[] {
    const input = h("input", { type: "file", multiple: true, webkitdirectory, hidden: true });
    input.onchange = () => {
      const source = picked(input.files ?? []);
      // Otherwise the same file could not be chosen twice.
      input.value = "";
      fill(complaint, !source && "That folder is empty.");
      if (source) void take(source);
    };
    const choose = () => {
      input.click();
    };
    return [input, button(text, choose, { className: extra && !webkitdirectory ? "primary" : "" })];
  }

  const address = h("input", {
    ariaLabel: label,
    placeholder: "URL or Hub address",
    inputMode: "url",
    spellcheck: false,
    autocapitalize: "off",
  });
  const form = h("form", {}, address, h("button", {}, "Open"));
  form.onsubmit = (event) => {
    event.preventDefault();
    const source = typed(address.value);
    address.ariaInvalid = source ? null : "true";
    fill(complaint, !source && "Write a URL that starts with https://, or a Hub address such as org/repo:Q4_K_M.");
    if (source) void take(source);
  };
  return h(
    "div",
    { className: "picker" },
    h("div", { className: "invitation" }, icon("file"), h("strong", {}, heading), h("p", { className: "muted" }, hint)),
    h("div", { className: "row" }, ...chooser("Choose a file", false), ...chooser("Choose a folder", true), extra),
    form,
    complaint,
  );
}
