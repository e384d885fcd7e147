// What the tokenizer is.

import type { Inspection } from "../../package/src/reports.js";
import type { Result } from "../engine.js";
import { counted, grouped, size, visible } from "../format.js";
import { type Child, h } from "./dom.js";
import { commandView, findingsView, folded, transferNotices } from "./parts.js";
import { chip } from "./tokens.js";

const FAMILIES = new Map([
  ["byte-level-bpe", "Byte-level BPE"],
  ["sentencepiece-bpe", "SentencePiece BPE"],
  ["bpe", "BPE"],
  ["unigram", "Unigram"],
  ["rwkv", "RWKV (longest match)"],
  ["char", "One token for each character"],
  ["word", "One token for each word"],
  ["wordpiece", "WordPiece"],
]);

function facts(rows: [string, ...Child[]][]): HTMLElement {
  const known = rows.filter(([, ...values]) => values.some(Boolean));
  return h("dl", {}, ...known.flatMap(([name, ...values]) => [h("dt", {}, name), h("dd", {}, ...values)]));
}

function settings(values: Inspection["assumed"]): HTMLElement[] {
  return Object.entries(values).map(([name, value]) =>
    h("code", { className: "setting" }, `${name} = ${String(value)}`),
  );
}

function roles(tokens: Inspection["special_tokens"]): HTMLElement[] {
  const role = ([name, token]: [string, { id: number; text: string }]) =>
    h("span", { className: "role" }, h("span", { className: "muted" }, name.toUpperCase()), chip(token, "flat"));
  return Object.entries(tokens).map(role);
}

export function summaryView({ inspection: it, command, transfer }: Result<"summary">): HTMLElement {
  const templates = Object.entries(it.chat_templates);
  const types = Object.entries(it.token_types).filter(([, count]) => count > 0);
  const [warnings, notes] = [
    it.findings.filter(({ level }) => level === "warning"),
    it.findings.filter(({ level }) => level === "note"),
  ];
  const orNothing = (values: Child[], nothing: string) => (values.length > 0 ? values : [nothing]);
  return h(
    "section",
    { className: "card summary", ariaLabel: "Summary" },
    h("h3", {}, "What it is"),
    facts([
      ["Family", FAMILIES.get(it.family) ?? it.family],
      ["Original", it.recognised ?? (it.format === "gguf" && "Not recognised")],
      ["Vocabulary", counted(it.tokens, "token") + (it.merges === null ? "" : `, ${counted(it.merges, "merge")}`)],
      ["Special tokens", ...orNothing(roles(it.special_tokens), "None")],
      ["Stops on", ...it.stop_tokens.map((token) => chip(token, "flat"))],
      ["Assumed", ...orNothing(settings(it.assumed), "Nothing")],
      ["Downloaded", transfer.bytes > 0 && size(transfer.bytes)],
    ]),
    ...transferNotices(transfer),
    findingsView(warnings),
    h(
      "div",
      { className: "folds" },
      notes.length > 0 && folded(counted(notes.length, "note"), findingsView(notes)),
      folded(
        "More details",
        facts([
          ["Read from", h("code", {}, it.input)],
          ["Token types", types.map(([name, count]) => `${grouped(count)} ${name.replace("_", "-")}`).join(", ")],
          ["Fill in middle", ...roles(it.fill_in_the_middle)],
          ["Text handling", ...settings(it.text_handling)],
          ["Max length", it.max_length !== null && counted(it.max_length, "token")],
          ["Fingerprint", h("code", {}, it.fingerprint)],
        ]),
      ),
      ...templates.map(([name, text]) =>
        folded(
          name === "default" ? "Chat template" : `Chat template “${visible(name)}”`,
          h("pre", { tabIndex: 0 }, visible(text)),
        ),
      ),
    ),
    it.format !== "gguf" &&
      h("p", { className: "muted" }, "Only a GGUF gets a verdict. Open one, and add this as its original."),
    commandView(command),
  );
}
