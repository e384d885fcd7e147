// Mending a model: what would change, and then its download.

import type { Engine, Result } from "../engine.js";
import { counted, size } from "../format.js";
import { canStream, saveBlob, saveRemote } from "../save.js";
import { announce } from "./activity.js";
import { button, type Child, fill, h } from "./dom.js";
import { commandView, findingsView, notice, problemView, prose } from "./parts.js";

function downloadView(engine: Engine, mended: Result<"fix">, header: Uint8Array<ArrayBuffer>): Child[] {
  const local = engine.source.files.find(({ path }) => path === mended.place)?.file;
  if (!local && !canStream()) {
    return [
      notice(
        "note",
        "This browser cannot save a model while it downloads it. Download the model and open it here, or use the command.",
      ),
    ];
  }
  const outcome = h("div");
  async function save() {
    fill(outcome);
    if (local) {
      // A slice of a file is only a reference to it, so the browser copies the tensors from disk to disk.
      saveBlob(new Blob([header, local.slice(mended.data_start)]), mended.name);
      return;
    }
    try {
      await saveRemote(mended, header);
      fill(outcome, notice("good", "Saved."));
      announce("Saved.");
    } catch (error) {
      fill(outcome, problemView(error, "The model was not saved"));
    }
  }
  const download = button(`Download ${mended.name}`, save, { icon: "download", className: "primary" });
  return [
    h(
      "p",
      { className: "row" },
      download,
      h("span", { className: "muted" }, `${size(mended.bytes)}, with the same tensors`),
    ),
    outcome,
  ];
}

function planView(engine: Engine, mended: Result<"fix">): Child[] {
  const { header, sound, changes, other_shards: advice } = mended;
  if (!header) return [notice("note", "There is nothing to change.")];
  const headline = `${sound ? "Mended" : "Partly mended"}: ${counted(changes.length, "key")} changed`;
  announce(headline);
  const change = ({ key, before, after }: (typeof changes)[number]) =>
    h(
      "li",
      {},
      h("code", {}, key),
      h("span", { className: "muted" }, `${before ?? "missing"} → ${after ?? "removed"}`),
    );
  return [
    notice(
      sound ? "good" : "warning",
      h("strong", {}, headline),
      h("ul", { className: "changes" }, ...changes.map(change)),
    ),
    findingsView(mended.findings.filter(({ level }) => level === "warning")),
    advice && notice("warning", ...prose(advice)),
    ...downloadView(engine, mended, header),
    commandView(mended.command),
  ];
}

/** `command` is the one that the check advises. It can have flags that the page lacks. */
export function mendView(engine: Engine, command: string): HTMLElement {
  const place = h("div", { className: "stack tight" });
  async function mend() {
    try {
      fill(place, ...planView(engine, await engine.call("Mending the header", "fix")));
    } catch (error) {
      fill(place, problemView(error, "The page cannot mend this model", mend), commandView(command));
    }
  }
  const hint = h("span", { className: "muted" }, "You see the changes first, and then download a copy.");
  place.append(h("p", { className: "row" }, button("Mend the model", mend, { className: "primary" }), hint));
  return place;
}
