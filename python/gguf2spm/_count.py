"""Counting the tokens of files."""

from __future__ import annotations

import json
from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Literal, TypedDict

from . import _native
from ._shared import Input, Overrides, Path, warn
from ._tokenizer import Tokenizer, native_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Lengths(TypedDict):
    median: int
    p90: int
    p99: int
    longest: int


class FileCount(Lengths):
    file: str
    tokens: int
    texts: int
    bytes: int


class Counts(Lengths):
    files: list[FileCount]
    total: int


def count(
    input: Input | Tokenizer,
    files: Path | Iterable[Path],
    *,
    jsonl: str | None = None,
    generation_prompt: bool = False,
    chat_template: Path | None = None,
    lengths: Path | None = None,
    engine: Literal["sentencepiece", "tokenizers"] | None = None,
    **overrides: Unpack[Overrides],
) -> Counts:
    """Returns what `gguf2spm count --json` prints: the tokens of each of the "files", and their "total".

    Each UTF-8 file is one text, line breaks included. With `jsonl`, that field of each record is a
    text or a chat. `chat_template` is a Jinja file, and `lengths` a file that gets the tokens of each
    record. No BOS or EOS is counted, but for those that a template writes.
    A `Tokenizer` is run by its own engine unless `engine` names one.

    >>> count("testdata/gpt2.gguf", "testdata/text.txt")["files"][0]["texts"]
    1
    """
    listed = [files] if isinstance(files, (str, bytes, PathLike)) else list(files)
    if any(isinstance(file, bytes) for file in listed):
        raise TypeError("count takes the paths of files; for a text in memory, use len(Tokenizer.encode(text))")
    tokenizer = native_of(input, overrides)
    library = engine or (input._engine if isinstance(input, Tokenizer) else None)
    text, doubts = _native.count(tokenizer, listed, jsonl, library, (generation_prompt, chat_template), lengths)
    warn(tokenizer, doubts)
    report: Counts = json.loads(text)
    return report
