// Searching the vocabulary by text or id.

import type { Found, Token } from "../../package/src/reports.js";
import type { Engine } from "../engine.js";
import { counted, grouped } from "../format.js";
import { button, fill, h } from "./dom.js";
import { coalesced, problemView } from "./parts.js";
import { tokenText, withBlanks } from "./tokens.js";
import type { Panel } from "./typing.js";

const FIRST_ROWS = 12;
const MORE_ROWS = 100;

function table({ tokens }: Found): HTMLElement {
  const row = ({ id, text, spelling, kind }: Token) =>
    h(
      "tr",
      {},
      ...[String(id), tokenText(text), tokenText(spelling), kind.replace("_", "-")].map((cell) => h("td", {}, cell)),
    );
  const head = h("tr", {}, ...["Id", "Text", "Spelled", "Type"].map((name) => h("th", { scope: "col" }, name)));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...tokens.map(row)));
}

export function vocabularyPanel(engine: Engine): Panel {
  const label = "Search by text or id";
  const field = h("input", {
    type: "search",
    ariaLabel: label,
    placeholder: label,
    spellcheck: false,
    autocapitalize: "off",
  });
  const [count, output] = [h("p", { className: "muted", role: "status" }), h("div")];
  let rows = FIRST_ROWS;

  const refresh = coalesced(async () => {
    try {
      const search = (query: string) => engine.call("Searching", "search", query, rows);
      const asTyped = await search(field.value);
      const found = asTyped.total > 0 ? asTyped : await search(withBlanks(field.value));
      const isCut = found.total > found.tokens.length;
      const total = counted(found.total, "token");
      count.textContent = isCut
        ? `The first ${grouped(found.tokens.length)} of ${total}`
        : found.total
          ? total
          : "No token fits.";
      more.hidden = !isCut;
      fill(output, found.total > 0 && table(found));
    } catch (error) {
      fill(output, problemView(error, "The search failed", refresh));
    }
  });
  const more = button("Show more", () => {
    rows += MORE_ROWS;
    refresh();
  });
  field.oninput = () => {
    rows = FIRST_ROWS;
    refresh();
  };
  return { view: h("div", { className: "stack tight" }, field, count, output, h("p", {}, more)), refresh };
}
