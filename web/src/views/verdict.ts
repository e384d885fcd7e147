// Whether llama.cpp tokenizes the model as it was trained, and the original that it can be held to.

import type { Checked, Fault } from "../../package/src/reports.js";
import { compare } from "../differences.js";
import type { Engine } from "../engine.js";
import { counted } from "../format.js";
import { type Source, title } from "../source.js";
import { announce } from "./activity.js";
import { button, type Child, fill, h } from "./dom.js";
import { mendView } from "./mend.js";
import { commandView, findingsView, folded, problemView, prose, sign, transferNotices } from "./parts.js";
import { acceptDrops, pickerView } from "./picker.js";
import { readingsView, tokenText } from "./tokens.js";

function faultView({ code, key, message, example, readings, remedy }: Fault): HTMLElement {
  const llamaCpp = code === "crash" ? { refusal: "it aborts" } : { tokens: readings?.llama_cpp ?? [] };
  return h(
    "article",
    { className: "fault" },
    h("p", { className: "row" }, h("span", { className: "tag" }, code), key && h("code", {}, key)),
    h("p", {}, ...prose(message)),
    example && h("p", { className: "example" }, h("span", { className: "muted" }, "Text"), tokenText(example.text)),
    readings && readingsView(compare({ tokens: readings.trained }, llamaCpp)),
    remedy && h("p", {}, `No key mends it: ${remedy}.`),
  );
}

function reportView(engine: Engine, checked: Checked): Child[] {
  const { sound, faults, not_counted: others, texts_tried: tried } = checked;
  const unchecked = others.filter(({ code }) => code === "unchecked").length;
  const [headline, meaning] = sound
    ? [
        "Sound",
        `No fault was found in ${counted(tried, "text")}${unchecked > 0 ? `; ${counted(unchecked, "part")} not checked` : ""}.`,
      ]
    : faults.some(({ code }) => code === "other-tokens")
      ? [
          "Not this model’s original",
          "The two have other tokens, so no text was tried. Remove the original, or add the right one.",
        ]
      : [`Faulty: ${counted(faults.length, "fault")}`, "llama.cpp does not run this file as the model was trained."];
  announce(`${headline}. ${meaning}`);
  const command = faults.find(({ fix }) => fix !== null)?.fix;
  const tone = sound ? "good" : "bad";
  return [
    h(
      "header",
      { className: `headline ${tone}` },
      sign(tone),
      h("div", {}, h("h3", {}, headline), h("p", {}, meaning)),
    ),
    ...faults.map(faultView),
    command && faults.every(({ code }) => code !== "cut-off") && mendView(engine, command),
    others.length + checked.findings.length > 0 &&
      h(
        "div",
        { className: "folds" },
        others.length > 0 && folded(`Not counted as faults (${others.length})`, ...others.map(faultView)),
        checked.findings.length > 0 && folded("What the check assumed", findingsView(checked.findings)),
      ),
  ];
}

interface Start {
  /** Without it, the check starts at once. */
  first?: Checked;
  /** Why the files that came with the model are not its original. */
  unread?: unknown;
}

/** `onChange` is called when the model is held to another tokenizer. */
export function verdictView(engine: Engine, onChange: () => void, { first, unread }: Start): HTMLElement {
  const [report, original, trouble] = [
    h("div", { className: "stack" }),
    h("div"),
    h("div", { className: "stack tight" }),
  ];
  const command = h("div", { className: "last" });

  function show(checked: Checked) {
    fill(report, ...reportView(engine, checked));
    fill(command, commandView(checked.command));
  }

  async function check() {
    const waiting = h("div", {}, h("h3", {}, "Checking…"), h("p", {}, "Thousands of texts are being tried."));
    fill(report, h("header", { className: "headline" }, h("span", { className: "sign spinner" }), waiting));
    fill(command);
    try {
      show(await engine.call("Checking the model", "check"));
    } catch (error) {
      fill(report, problemView(error, "There is no verdict", checkAgain));
    }
  }

  async function checkAgain() {
    const checking = check();
    onChange();
    await checking;
  }

  function complain(error: unknown) {
    fill(trouble, problemView(error, "The original cannot be opened"));
  }

  async function setOriginal(source?: Source) {
    try {
      const transfer = await engine.call("Reading the original", "setOriginal", source);
      fill(trouble, ...(transfer ? transferNotices(transfer) : []));
    } catch (error) {
      complain(error);
      return;
    }
    showOriginal();
    await checkAgain();
  }

  function showOriginal() {
    if (engine.original) {
      const name = h("span", {}, "Checked against ", h("code", {}, title(engine.original)));
      fill(
        original,
        h(
          "p",
          { className: "row spread" },
          name,
          button("Remove", () => setOriginal(), { name: "Remove the original" }),
        ),
      );
      return;
    }
    const picker = pickerView(setOriginal, {
      heading: "Have the original tokenizer?",
      hint: "Drop it here for a surer verdict. Without it, the check uses the tokenizer that it restores from the GGUF.",
      label: "URL or Hub address of the original",
    });
    acceptDrops(picker, setOriginal, complain);
    fill(original, picker);
  }

  if (first) show(first);
  else void check();
  if (unread) complain(unread);
  showOriginal();
  return h("section", { className: "card verdict", ariaLabel: "Verdict" }, report, original, trouble, command);
}
