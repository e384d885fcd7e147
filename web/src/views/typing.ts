// The tokens of a text or a chat, while it is typed.

import type { Inspection } from "../../package/src/reports.js";
import type { Engine, Result } from "../engine.js";
import { counted, visible } from "../format.js";
import { button, type Child, fill, h } from "./dom.js";
import { coalesced, commandView, notice, problemView, sign } from "./parts.js";
import { readingsView } from "./tokens.js";

export interface Panel {
  view: HTMLElement;
  /** Brings it up to date. */
  refresh: () => void;
}

function resultView(result: Result<"tokenize">): Child[] {
  const { places } = result;
  const text = places ? `The ids differ in ${counted(places, "place")}, marked ≠.` : "Both give the same ids.";
  const agreement = places !== undefined && h("p", { className: "agreement" }, sign(places ? "bad" : "good"), text);
  return [agreement, readingsView(result), commandView(result.command)];
}

export function textPanel(engine: Engine): Panel {
  const field = h("textarea", { ariaLabel: "Text to tokenize", rows: 3, spellcheck: false, dir: "auto" });
  field.value = "Hello, world! The model reads tokens, not words.";
  const output = h("div", { className: "stack" }, h("p", { className: "muted" }, "The tokens follow in a moment…"));
  const refresh = coalesced(async () => {
    try {
      fill(output, ...resultView(await engine.call("Tokenizing", "tokenize", field.value)));
    } catch (error) {
      fill(output, problemView(error, "This text has no tokens", refresh));
    }
  });
  field.oninput = refresh;
  return { view: h("div", { className: "stack" }, field, output), refresh };
}

export function chatPanel(engine: Engine, { chat_templates: templates }: Inspection): Panel {
  if (!("default" in templates)) {
    return { view: h("div", {}, notice("note", "This tokenizer has no chat template.")), refresh: () => undefined };
  }
  const messages = new Set<{ role: HTMLSelectElement; content: HTMLTextAreaElement }>();
  const [list, output] = [h("ol", { className: "messages" }), h("div", { className: "stack" })];
  const prompt = h("input", { type: "checkbox", checked: true });

  const refresh = coalesced(async () => {
    if (messages.size === 0) {
      fill(output, h("p", { className: "muted" }, "Add a message to see it through the template."));
      return;
    }
    const chat = Array.from(messages, ({ role, content }) => ({ role: role.value, content: content.value }));
    try {
      const result = await engine.call("Tokenizing", "chat", chat, prompt.checked);
      const text = h(
        "pre",
        { tabIndex: 0, role: "group", ariaLabel: "The text that the model sees" },
        visible(result.text),
      );
      fill(output, text, ...resultView(result));
    } catch (error) {
      fill(output, problemView(error, "This chat has no text", refresh));
    }
  });

  function add(speaker: string, text: string): HTMLElement {
    const role = h(
      "select",
      { ariaLabel: "Role" },
      ...["system", "user", "assistant"].map((name) => h("option", {}, name)),
    );
    role.value = speaker;
    const message = { role, content: h("textarea", { ariaLabel: "Message", rows: 1, value: text, dir: "auto" }) };
    const remove = () => {
      messages.delete(message);
      row.remove();
      adder.focus();
      refresh();
    };
    const remover = button("", remove, { icon: "cross", className: "quiet", name: "Remove the message" });
    const row = h("li", {}, role, message.content, remover);
    messages.add(message);
    list.append(row);
    return message.content;
  }

  const adder = button("Add a message", () => {
    add([...messages].at(-1)?.role.value === "user" ? "assistant" : "user", "").focus();
    refresh();
  });
  // Some templates reject a system message, so the first chat has none.
  add("user", "What is a token?");
  const controls = h(
    "p",
    { className: "row spread" },
    adder,
    h("label", { className: "row" }, prompt, "Start the assistant’s turn"),
  );
  const view = h("div", { className: "stack" }, list, controls, output);
  view.oninput = refresh;
  return { view, refresh };
}
