// What several views show: messages, findings and commands.

import { Refusal, TokenizerError } from "../../package/src/errors.js";
import type { Transfer } from "../../package/src/index.js";
import type { Finding } from "../../package/src/reports.js";
import { Cancelled } from "../engine.js";
import { sentence } from "../format.js";
import { announce } from "./activity.js";
import { button, type Child, h, icon } from "./dom.js";

/** A message of the core as a sentence, with its `commands` set as code. */
export function prose(message: string): Child[] {
  return sentence(message)
    .split(/`(gguf2spm [^`]*|--[^`]*)`/)
    .map((part, at) => (at % 2 ? h("code", {}, part) : part));
}

const SIGNS = { good: "check", bad: "cross", warning: "alert", note: "info" } as const;

export type Tone = keyof typeof SIGNS;

/** Each tone has a shape as well as a colour. */
export function sign(tone: Tone): HTMLElement {
  return h("span", { className: `sign ${tone}` }, icon(SIGNS[tone]));
}

export function notice(tone: Tone, ...content: Child[]): HTMLElement {
  return h("div", { className: `notice ${tone}` }, sign(tone), h("div", {}, ...content));
}

/** Why something was not done. */
export function problemView(error: unknown, heading: string, retry?: () => unknown): HTMLElement {
  const again = retry && button("Try again", retry);
  if (error instanceof Cancelled) return notice("note", h("strong", {}, "Cancelled"), again && h("p", {}, again));
  const known = error instanceof TokenizerError ? error.problem : error instanceof Refusal ? error : undefined;
  const file = error instanceof TokenizerError && error.problem.file;
  const view = notice(
    "bad",
    h("strong", {}, heading),
    h("p", {}, file && h("code", {}, file), file && ": ", ...prose(known?.reason ?? String(error))),
    known?.remedy && h("p", {}, ...prose(known.remedy.replace(/^check the path$/, "choose another file"))),
    (error instanceof TokenizerError ? error.problem.kind === "Io" : true) && again && h("p", {}, again),
  );
  view.role = "alert";
  return view;
}

export function findingsView(findings: Finding[]): HTMLElement | undefined {
  const row = ({ level, message }: Finding) =>
    h("li", {}, sign(level), h("span", {}, h("span", { className: "unseen" }, `${level}: `), ...prose(message)));
  const rows = findings.toSorted((a, b) => Number(a.level === "note") - Number(b.level === "note")).map(row);
  return rows.length > 0 ? h("ul", { className: "findings" }, ...rows) : undefined;
}

/** What the user should know about the servers that an input came from. */
export function transferNotices({ ignoresRanges, unanswered }: Transfer): Child[] {
  const ranges =
    "This server does not support ranges, so the page read the file from its start and hung up after the header.";
  const missed = `The server did not let the page ask for ${unanswered.join(", ")}. If it has any of them, settings are missing here, so download the folder and open that.`;
  return [ignoresRanges && notice("note", ranges), unanswered.length > 0 && notice("warning", missed)];
}

export function folded(label: string, ...content: Child[]): HTMLElement {
  return h("details", {}, h("summary", {}, label), h("div", { className: "stack tight" }, ...content));
}

/** The command that does the same in a terminal. */
export function commandView(command: string): HTMLElement {
  // A line is not broken inside a flag.
  const parts = command
    .split(/( --?[a-z][a-z-]{0,20})/)
    .map((part, at) => (at % 2 ? [" ", h("span", { className: "flag" }, part.slice(1))] : [part]));
  const code = h("code", { tabIndex: 0 }, ...parts.flat());
  async function copy() {
    let label = "Copied";
    try {
      await navigator.clipboard.writeText(command);
    } catch {
      // A page that is not served over HTTPS has no clipboard.
      getSelection()?.selectAllChildren(code);
      label = "Selected";
    }
    announce(label);
    copier.replaceChildren(icon("check"), h("span", {}, label));
    setTimeout(() => {
      copier.replaceChildren(icon("copy"), h("span", {}, "Copy"));
    }, 2000);
  }
  const copier = button("Copy", copy, { icon: "copy", className: "quiet", name: "Copy the command" });
  const view = h("div", { className: "command" }, code, copier);
  if (!command.includes("?…'")) return view;
  const hint = "Put the URL’s query in the place of “…”. It is left out, because it can grant access.";
  return h("div", { className: "stack tight" }, view, h("p", { className: "muted" }, hint));
}

/** Runs `work` at once, or after the run that is under way. Of the calls that come meanwhile, one is kept. */
export function coalesced(work: () => Promise<void>): () => void {
  let [isRunning, isDue] = [false, false];
  const run = () => {
    isDue = isRunning;
    if (isRunning) return;
    isRunning = true;
    void work().finally(() => {
      isRunning = false;
      if (isDue) run();
    });
  };
  return run;
}
