// Joins the picker to the views of a result.

import sampleUrl from "../sample/sample.gguf?url";
import { Cancelled, Engine, failure } from "./engine.js";
import { modelAndOriginal, picked, type Source, title } from "./source.js";
import { announce } from "./views/activity.js";
import { button, byId, h } from "./views/dom.js";
import { exploreView } from "./views/explore.js";
import { outputsView } from "./views/outputs.js";
import { problemView } from "./views/parts.js";
import { acceptDrops, pickerView } from "./views/picker.js";
import { summaryView } from "./views/summary.js";
import { verdictView } from "./views/verdict.js";

let current: Engine | undefined;

/** Ends the work on the last input, and returns a new place for results. Late answers go to the old one, unseen. */
function clear(heading: string): HTMLElement {
  current?.close();
  const [name, place] = [h("h2", { className: "name", tabIndex: -1 }, heading), h("div", { className: "stack" })];
  byId("result").replaceChildren(name, place);
  document.body.classList.add("has-result");
  name.focus();
  return place;
}

/** With `original`, the chosen model is checked against that. */
function choicesView(source: Source, names: string[], original?: Source): HTMLElement {
  const choice = (name: string) =>
    h(
      "li",
      {},
      button(name.replace(/^hf:\/\/[^/]*\/[^/]*\//, ""), () => open({ ...source, name }, original)),
    );
  return h(
    "section",
    { className: "card" },
    h("h3", {}, original ? "Check a model against this tokenizer" : "Choose a model"),
    h("ul", { className: "choices" }, ...names.map(choice)),
  );
}

/** An input that has no summary can still have models to choose from, or a fault that a check explains. */
async function explain(engine: Engine, error: unknown, place: HTMLElement): Promise<void> {
  const problem = problemView(error, "This cannot be opened", () => open(engine.source));
  try {
    if (error instanceof Cancelled) throw error;
    const names = await engine.call("Looking for models", "models").catch(() => []);
    if (names.some((name) => name !== engine.source.name)) {
      // Someone who has named a quantization must learn why it was not opened.
      const namesQuant = engine.source.files.length === 0 && /:[^/]+$/.test(engine.source.name);
      place.replaceChildren(...(namesQuant ? [problem] : []), choicesView(engine.source, names));
      return;
    }
    place.replaceChildren(problem);
    place.append(verdictView(engine, () => undefined, { first: await engine.call("Checking the model", "check") }));
  } catch {
    place.replaceChildren(problem);
  }
}

async function open(source: Source, original?: Source): Promise<void> {
  const pair = modelAndOriginal(source);
  if (pair) return open(...pair);
  const place = clear(title(source));
  const engine = (current = new Engine(source));
  place.append(h("div", { className: "card waiting" }, "Reading the header…"));
  let summary;
  try {
    summary = await engine.call("Reading the header", "summary");
  } catch (error) {
    await explain(engine, error, place);
    return;
  }
  const isModel = summary.inspection.format === "gguf";
  let unread: unknown;
  if (original) {
    await engine.call("Reading the original", "setOriginal", original).catch((error: unknown) => (unread = error));
  }
  // In a folder, a tokenizer's own files come first, and a GGUF beside them would get no verdict.
  const hasOthers = !isModel && source.files.length > 1;
  const models = hasOthers ? await engine.call("Looking for models", "models").catch(() => []) : [];
  announce("The summary is ready.");
  // The views start their work in this order, so the verdict comes first.
  const refresh = () => {
    explore.refresh();
  };
  const verdict = isModel ? verdictView(engine, refresh, { unread }) : undefined;
  const explore = exploreView(engine, summary.inspection);
  const outputs = outputsView(engine, summary);
  place.replaceChildren(h("div", { className: "overview" }, verdict, summaryView(summary)), outputs, explore.view);
  if (models.length > 0) place.prepend(choicesView(source, models, source));
}

function fail(heading: string, error: unknown): void {
  clear(heading).append(problemView(error, "This cannot be opened"));
}

async function openSample(): Promise<void> {
  const response = await fetch(sampleUrl).catch(() => undefined);
  const source = response?.ok ? picked([new File([await response.blob()], "sample.gguf")]) : undefined;
  if (source) await open(source);
  else fail("sample.gguf", failure("the sample could not be loaded", "check your connection"));
}

byId("picker").append(
  pickerView(open, {
    heading: "Drop a GGUF, a tokenizer file or a folder",
    hint: "Only the header is read, so a 40 GB model opens as quickly as a small one.",
    label: "URL or Hub address",
    extra: button("Try a sample", openSample),
  }),
);
acceptDrops(document.documentElement, open, (error) => {
  fail("What was dropped", error);
});
