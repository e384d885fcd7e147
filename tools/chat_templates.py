"""Compares chat templates with transformers: python tools/chat_templates.py TEMPLATE...

A TEMPLATE is a .jinja file, or a JSON config with a chat_template. Each is rendered for every chat below,
with and without a generation prompt. It agrees if each text that transformers gives is also ours.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf2spm
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

MODEL = Path(__file__).resolve().parents[1] / "testdata/llama.gguf"
PARAMETERS = {
    "port": {"type": "string", "description": 'The port\'s "name"', "enum": ["Brest", "横浜"]},
    "days": {"type": "array", "description": "Which days", "items": {"type": "integer"}},
    "margin": {"type": "number", "description": "In metres", "default": 1e-05},
}
SCHEMA = {"type": "object", "properties": PARAMETERS, "required": ["port"]}
TOOLS = [{"type": "function", "function": {"name": "tide", "description": "Höhe <m> & time", "parameters": SCHEMA}}]
ARGUMENTS = {"port": "横浜", "days": [1, 2], "margin": 0.1 + 0.2, "exact": True, "at": {"z": None, "a": "it's"}}


def say(role: str, content: object, **more: object) -> dict[str, Any]:
    return {"role": role, "content": content, **more}


def with_call(arguments: object, content: str | None) -> list[dict[str, Any]]:
    call = {"id": "abcdefghi", "type": "function", "function": {"name": "tide", "arguments": arguments}}
    result = say("tool", '{"high": "6:10"}', tool_call_id="abcdefghi", name="tide")
    return [say("user", "When?"), say("assistant", content, tool_calls=[call]), result, say("assistant", "At 6:10.")]


TURN = [say("user", " Wie hoch ist's?\n"), say("assistant", '高さは "3 m" <b> & more\x1f ')]
CHATS: dict[str, tuple[list[dict[str, Any]], Any]] = {
    "question": (TURN[:1], None),
    "turns": ([say("system", "Be brief."), *TURN, *TURN], None),
    "thinking": ([TURN[0], say("assistant", "<think>\n考える\n</think>\n\nThree.")] * 2, None),
    "reasoning": ([TURN[0], say("assistant", "Three.", reasoning_content="考える")], None),
    "parts": (
        [say("user", [{"type": "text", "text": "Höhe?"}]), say("assistant", [{"type": "text", "text": "3"}])],
        None,
    ),
    "tools": ([say("system", "Be brief."), TURN[0]], TOOLS),
    "call": (with_call(ARGUMENTS, ""), TOOLS),
    "call as text": (with_call(json.dumps(ARGUMENTS), None), TOOLS),
    "long": ([say("user", "a long line\n" * 30_000), TURN[1], *TURN * 15], None),
}


def templates_in(path: Path) -> Iterator[str]:
    text = path.read_text(encoding="utf-8")
    found = json.loads(text).get("chat_template") or [] if path.suffix == ".json" else text
    yield from [found] if isinstance(found, str) else (named["template"] for named in found)


def outcome(render: Callable[..., Any], *arguments: object, **options: object) -> str | Exception:
    try:
        return str(render(*arguments, tokenize=False, **options))
    except Exception as error:
        return error


def main(paths: list[str]) -> int:
    ours = gguf2spm.Tokenizer(MODEL)
    roles = {f"{role}_token": token["text"] for role, token in ours.inspect()["special_tokens"].items()}
    theirs = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(gguf2spm.to_tokenizer_json(MODEL)), **roles)
    templates = {template: path for path in paths for template in templates_in(Path(path))}
    tally = dict.fromkeys(
        ["agree", "are refused for some chat", "give another text", "render nothing in transformers"], 0
    )
    for template, path in templates.items():
        refused, other, judged = [], [], 0
        for name, (messages, tools) in CHATS.items():
            for prompt in (False, True):
                options = {"tools": tools, "chat_template": template, "add_generation_prompt": prompt}
                expected = outcome(theirs.apply_chat_template, messages, **options)
                if isinstance(expected, Exception):
                    continue
                judged += 1
                found = outcome(ours.apply_chat_template, messages, **options)
                if isinstance(found, Exception):
                    refused.append(f"{name}: {found}")
                elif found != expected:
                    at = next((at for at, (a, b) in enumerate(zip(found, expected)) if a != b), len(found))
                    around = slice(max(at - 30, 0), at + 40)
                    other.append(f"{name}: {found[around]!r} is not {expected[around]!r}")
        tally[list(tally)[2 if other else 1 if refused else 0 if judged else 3]] += 1
        for problem in other[:1] + refused[:1]:
            print(f"{path}: {problem}")
    print(f"Of {len(templates)} templates, " + ", ".join(f"{count} {what}" for what, count in tally.items()))
    return 1 if tally["give another text"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
