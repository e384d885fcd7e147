// A download for each format, or why there is none.

import type { Finding, Format, Output, Summary } from "../../package/src/reports.js";
import type { Engine } from "../engine.js";
import { size } from "../format.js";
import { saveBlob } from "../save.js";
import { announce } from "./activity.js";
import { button, fill, h } from "./dom.js";
import { commandView, findingsView, notice, problemView, prose } from "./parts.js";

const USERS: Record<Format, string> = {
  spm: "SentencePiece",
  json: "tokenizers",
  hf: "transformers, as a zip",
  tiktoken: "tiktoken",
  tekken: "mistral-common",
  gguf: "llama.cpp, with no tensors",
};

function rowView(engine: Engine, { format, name: path, refusal }: Output, { inspection }: Summary): HTMLElement {
  const name = format === "hf" ? `${path}/` : path;
  const [remarks, action, outcome] = [h("div", { className: "remarks" }), h("div"), h("div", { className: "outcome" })];
  // The summary has the warnings that hold for every format.
  const isOwn = ({ level, message }: Finding) =>
    level === "warning" && inspection.findings.every((shown) => shown.message !== message);

  function remark(findings: Finding[]) {
    fill(
      remarks,
      refusal !== null && h("p", { className: "muted" }, ...prose(refusal)),
      findingsView(findings.filter(isOwn)),
    );
  }

  async function download(approximate: boolean) {
    try {
      const converted = await engine.call(`Writing ${name}`, "convert", format, approximate);
      saveBlob(converted.blob, converted.name);
      announce(`${converted.name} is ready, with ${size(converted.blob.size)}.`);
      remark(converted.findings);
      fill(outcome, commandView(converted.command));
    } catch (error) {
      fill(outcome, problemView(error, `${name} cannot be written`));
    }
  }

  function offer(label: string, approximate: boolean) {
    const spoken = `Download ${approximate ? "approximate " : ""}${name}`;
    fill(
      action,
      button(label, () => download(approximate), { icon: "download", name: spoken }),
    );
  }

  remark(inspection.outputs[format].findings);
  if (refusal === null) {
    offer("Download", false);
  } else {
    const tag = (text: string) => {
      fill(action, h("span", { className: "tag" }, text));
    };
    tag("Not exact");
    engine.call("Trying the other formats", "canApproximate", format).then(
      (isPossible) => {
        if (isPossible) offer("Approximate", true);
        else tag("Not possible");
      },
      () => undefined,
    );
  }
  const about = h("div", {}, h("h4", {}, name), h("p", { className: "muted" }, `For ${USERS[format]}`));
  action.className = "action";
  return h("li", { className: "output" }, about, remarks, action, outcome);
}

export function outputsView(engine: Engine, summary: Summary): HTMLElement {
  const ordered = summary.outputs.toSorted((a, b) => Number(a.refusal !== null) - Number(b.refusal !== null));
  const rows = h("ul", {}, ...ordered.map((output) => rowView(engine, output, summary)));
  const hint = "The page has no overrides. If one such as `--pre` helps, the command names it.";
  const advice = ordered.every(({ refusal }) => refusal !== null) && notice("note", ...prose(hint));
  return h(
    "section",
    { className: "card", ariaLabel: "Downloads" },
    h("h3", {}, "Download the tokenizer"),
    advice,
    rows,
  );
}
