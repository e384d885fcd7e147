// The tabs in which the user tries the tokenizer.

import type { Inspection } from "../../package/src/reports.js";
import type { Engine } from "../engine.js";
import { h } from "./dom.js";
import { chatPanel, type Panel, textPanel } from "./typing.js";
import { vocabularyPanel } from "./vocabulary.js";

export function exploreView(engine: Engine, inspection: Inspection): Panel {
  const panels = { Text: textPanel(engine), Chat: chatPanel(engine, inspection), Vocabulary: vocabularyPanel(engine) };
  const tabs = Object.entries(panels).map(([name, panel], at) => {
    Object.assign(panel.view, { id: `panel-${at}`, role: "tabpanel", ariaLabel: name });
    const tab = h("button", { type: "button", role: "tab" }, name);
    tab.setAttribute("aria-controls", panel.view.id);
    tab.onclick = () => {
      select(at);
    };
    return { tab, panel };
  });
  let selected = 0;

  function select(chosen: number) {
    selected = (chosen + tabs.length) % tabs.length;
    tabs.forEach(({ tab, panel }, at) => {
      Object.assign(tab, { ariaSelected: String(at === selected), tabIndex: at === selected ? 0 : -1 });
      panel.view.hidden = at !== selected;
    });
    refresh();
  }

  function refresh() {
    tabs[selected]?.panel.refresh();
  }

  const list = h("div", { role: "tablist", ariaLabel: "Try it" }, ...tabs.map(({ tab }) => tab));
  list.onkeydown = (event) => {
    const next = { ArrowLeft: selected - 1, ArrowRight: selected + 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    select(next);
    tabs[selected]?.tab.focus();
  };
  select(0);
  const header = h("header", { className: "row spread" }, h("h3", {}, "Try it"), list);
  return {
    view: h("section", { className: "card", ariaLabel: "Try it" }, header, ...tabs.map(({ panel }) => panel.view)),
    refresh,
  };
}
