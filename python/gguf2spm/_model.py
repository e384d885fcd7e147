"""Checking and mending a whole GGUF model."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, TypedDict

from . import _native
from ._batch import each_source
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


class _Report(TypedDict):
    input: str
    faults: list[Fault]
    not_counted: list[Fault]
    texts_tried: int
    findings: list[Finding]


class Checked(_Report):
    status: Literal["sound", "faulty"]
    sound: bool
    error: None


class CheckedRow(_Report):
    name: str | None
    status: Literal["sound", "faulty", "failed", "skipped"]
    sound: bool | None
    error: str | None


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


class FixedRow(TypedDict):
    input: str
    name: str | None
    status: Literal["fixed", "partial", "sound", "failed", "skipped"]
    outputs: list[str]
    changes: list[Change]
    written: bool
    bytes: int
    findings: list[Finding]
    error: str | None


def check(model: Path, *, against: Path | None = None, **overrides: Unpack[Overrides]) -> Checked:
    """Returns what `gguf2spm check --json` prints for one GGUF file or URL. Its "sound" is the answer.

    `against` is the tokenizer that the model was trained with. The overrides apply to that, or
    without it to the one that is restored from the model. `strict=True` is the command's --strict.

    >>> check("testdata/gpt2.gguf", against="testdata/gpt2.json")["sound"]
    True
    """
    text, doubts = _native.check(model, _check_settings(against, overrides))
    report: Checked = json.loads(text)
    warn(report["input"], doubts)
    return report


def check_all(
    sources: Path | Iterable[Path], *, against: Path | None = None, **overrides: Unpack[Overrides]
) -> list[CheckedRow]:
    """Checks every model in `sources`, which are what `batch` takes. With `strict=True` quants must agree too.

    A model that fails is a row and stops nothing, and warnings are among each row's findings and are not issued.
    """
    return [json.loads(line) for line in _native.check_all(each_source(sources), _check_settings(against, overrides))]


def _check_settings(against: Path | None, overrides: Overrides) -> dict[str, object]:
    strict = overrides.pop("strict", False)
    return {"against": against, "strict": strict, "overrides": as_json(overrides)}


def fix(
    model: Path,
    output: Path,
    *,
    original: Path | None = None,
    chat_template: Path | None = None,
    eos: str | int | None = None,
    tokens: Mapping[str, str | int] | None = None,
    rename: Mapping[str, str] | Mapping[int, str] | None = None,
    dry_run: bool = False,
    partial: bool = False,
    **overrides: Unpack[Overrides],
) -> Fixed:
    """Writes the model with its tokenizer mended, and returns what `gguf2spm fix --json` prints.

        fix("model.gguf", "fixed.gguf", original="original/", eos="<|im_end|>")["changes"]

    `original` is the command's --from, `chat_template` is the path of a Jinja file, and `eos` is a
    token's text or id. With nothing to change, no file is written. A fault that would remain is an
    error, unless `partial` is set.

    `tokens` maps roles to tokens, as in {"pad": "<pad>"}, and `rename` maps reserved tokens to new
    texts. For the model "ollama://NAME", `output` can be a new such name.
    """
    settings = _fix_settings(original, chat_template, eos, tokens, rename, dry_run, partial, overrides)
    text, doubts = _native.fix(model, output, settings)
    report: Fixed = json.loads(text)
    warn(report["input"], doubts)
    return report


def fix_all(
    sources: Path | Iterable[Path],
    output: Path,
    *,
    original: Path | None = None,
    chat_template: Path | None = None,
    eos: str | int | None = None,
    tokens: Mapping[str, str | int] | None = None,
    rename: Mapping[str, str] | Mapping[int, str] | None = None,
    dry_run: bool = False,
    partial: bool = False,
    **overrides: Unpack[Overrides],
) -> list[FixedRow]:
    """Writes each faulty model in `sources`, mended, below the folder `output`. The keywords are those of `fix`.

    A model that fails is a row and stops nothing, and warnings are among each row's findings and are not issued.
    """
    settings = _fix_settings(original, chat_template, eos, tokens, rename, dry_run, partial, overrides)
    return [json.loads(line) for line in _native.fix_all(each_source(sources), output, settings)]


def _fix_settings(
    original: Path | None,
    chat_template: Path | None,
    eos: str | int | None,
    tokens: Mapping[str, str | int] | None,
    rename: Mapping[str, str] | Mapping[int, str] | None,
    dry_run: bool,
    partial: bool,
    overrides: Overrides,
) -> dict[str, object]:
    return {
        "original": original,
        "chat_template": chat_template,
        "eos": None if eos is None else str(eos),
        "tokens": [(role, str(token)) for role, token in (tokens or {}).items()],
        "renames": [(str(old), new) for old, new in rename.items()] if rename else [],
        "dry_run": dry_run,
        "partial": partial,
        "overrides": as_json(overrides),
    }
