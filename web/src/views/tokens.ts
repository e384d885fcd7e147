// Tokens in colour, and two readings side by side.

import type { Comparison, Marked, Side } from "../differences.js";
import { counted, grouped, visible } from "../format.js";
import { type Child, h } from "./dom.js";
import { prose } from "./parts.js";

const COLOURS = 5;
const BLANKS: Record<string, string> = { " ": "·", "\n": "↵", "\t": "→" };

/** The text that someone means who types the marks of blanks, or `\n` and `\t`. */
export function withBlanks(typed: string): string {
  const escaped = typed.replaceAll("\\n", "\n").replaceAll("\\t", "\t");
  return Object.entries(BLANKS).reduce((text, [blank, mark]) => text.replaceAll(mark, blank), escaped);
}

/** A token's text, with a faint mark for each blank. */
export function tokenText(text: string): HTMLElement {
  const parts = visible(text)
    .replace(/^\p{M}/u, "◌$&")
    .split(/([ \n\t]+)/);
  const marks = (blanks: string) =>
    h(
      "span",
      { className: "blank" },
      blanks.replace(/./gs, (blank) => BLANKS[blank] ?? ""),
    );
  return h("bdi", { className: "text" }, ...parts.map((part, at) => (at % 2 ? marks(part) : part)));
}

export function chip({ id, text }: { id: number; text: string }, className = "", ...more: Child[]): HTMLElement {
  return h(
    "span",
    { className: `token ${className}` },
    tokenText(text),
    h("span", { className: "id" }, ...more, String(id)),
  );
}

function chips(tokens: Marked[]): Child[] {
  // Only equal tokens advance the colour, so that a token has the same one on both sides.
  let equal = 0;
  return tokens.flatMap((token) => {
    const mark = token.differs && h("span", { className: "mark", role: "img", ariaLabel: "differs" }, "≠");
    const element = chip(token, token.differs ? "differs" : `colour-${equal++ % COLOURS}`, mark);
    element.title = `${visible(token.spelling)} (${token.kind.replace("_", "-")})`;
    return [element, /\n$|^<0x0A>$/.test(token.text) && h("span", { className: "line-break" })];
  });
}

function sideView(name: string, side: Side): HTMLElement {
  const heading = (count?: string) => h("h4", {}, name, count && h("span", { className: "count" }, count));
  const properties = { className: "side", role: "group", ariaLabel: name };
  if ("refusal" in side) return h("div", properties, heading(), h("p", { className: "muted" }, ...prose(side.refusal)));
  const hidden = side.count - side.tokens.length;
  const rest = hidden > 0 && h("p", { className: "muted" }, `The last ${grouped(hidden)} are not shown.`);
  return h(
    "div",
    properties,
    heading(counted(side.count, "token")),
    h("div", { className: "tokens" }, ...chips(side.tokens)),
    rest,
  );
}

export function readingsView({ trained, llama_cpp }: Comparison): HTMLElement {
  return h(
    "div",
    { className: "readings" },
    sideView("As trained", trained),
    llama_cpp && sideView("In llama.cpp", llama_cpp),
  );
}
