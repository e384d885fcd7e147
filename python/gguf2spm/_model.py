"""Checking and mending a whole GGUF model."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Literal, TypedDict

from . import _native
from ._shared import Finding, Overrides, Path, as_json, warn

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Example(TypedDict):
    text: str
    llama_cpp: list[int]
    expected: list[int]


class Fault(TypedDict):
    code: str
    key: str | None
    message: str
    example: Example | None
    fix: str | None


class Checked(TypedDict):
    input: str
    status: Literal["sound", "faulty"]
    sound: bool
    faults: list[Fault]
    not_counted: list[Fault]
    texts_tried: int
    findings: list[Finding]
    error: None


class Change(TypedDict):
    key: str
    before: str | None
    after: str | None


class Fixed(TypedDict):
    input: str
    changes: list[Change]
    written: bool
    sound: bool
    bytes: int
    other_shards: str | None
    findings: list[Finding]


def check(model: Path, *, against: Path | None = None, **overrides: Unpack[Overrides]) -> Checked:
    """Returns what `gguf2spm check --json` prints for one GGUF file or URL. Its "sound" is the answer.

    `against` is the tokenizer that the model was trained with. The overrides apply to that, or
    without it to the one that is restored from the model.

    >>> check("testdata/gpt2.gguf", against="testdata/gpt2.json")["sound"]
    True
    """
    text, doubts = _native.check(model, against, as_json(overrides))
    report: Checked = json.loads(text)
    warn(report["input"], doubts)
    return report


def fix(
    model: Path,
    output: Path,
    *,
    original: Path | None = None,
    chat_template: Path | None = None,
    eos: str | int | None = None,
    partial: bool = False,
    **overrides: Unpack[Overrides],
) -> Fixed:
    """Writes the model with its tokenizer mended, and returns what `gguf2spm fix --json` prints.

        fix("model.gguf", "fixed.gguf", original="original/", eos="<|im_end|>")["changes"]

    `original` is the command's --from, `chat_template` is the path of a Jinja file, and `eos` is a
    token's text or id. With nothing to change, no file is written. A fault that would remain is an
    error, unless `partial` is set.
    """
    token = None if eos is None else str(eos)
    text, doubts = _native.fix(model, output, original, chat_template, token, partial, as_json(overrides))
    report: Fixed = json.loads(text)
    warn(report["input"], doubts)
    return report
