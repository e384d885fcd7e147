"""What the functions share: the types of their arguments, the overrides and the warnings."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Literal, TypedDict, Union

from . import _native

Path = Union[str, "PathLike[str]"]
Input = Union[Path, bytes, bytearray, memoryview]
Format = Literal["spm", "json", "hf", "tiktoken", "tekken", "gguf"]


class ConversionWarning(UserWarning):
    """A guess that can change token ids. `code` is the finding's stable name."""

    __module__ = "gguf2spm"
    code: str


Evidence = Literal["given", "proven", "stated", "known", "guessed"]


class Finding(TypedDict):
    code: str
    level: Literal["note", "warning"]
    message: str
    flag: str | None
    evidence: Evidence | None
    key: str | None
    ids: list[int]
    id_count: int


class Overrides(TypedDict, total=False):
    keep_padding: bool
    add_dummy_prefix: bool | None
    remove_extra_whitespaces: bool | None
    legacy: bool | None
    model_type: Literal["bpe", "unigram", "char"] | None
    pre: str | None
    tokenizer_class: str | None
    approximate: bool
    tekken_version: str | None
    strict: bool
    force: bool


def as_json(overrides: Overrides) -> str:
    """The overrides in the form that the native module takes."""
    known = Overrides.__annotations__
    for name in overrides:
        if name not in known:
            raise TypeError(f"unexpected keyword argument {name!r}; the overrides are {', '.join(known)}")
    return json.dumps(overrides)


def open_native(input: Input, overrides: Overrides) -> _native.Tokenizer:
    if isinstance(input, (bytes, bytearray, memoryview)):
        return _native.Tokenizer.from_bytes(bytes(input), as_json(overrides))
    return _native.Tokenizer.open(input, as_json(overrides))


def each_text(texts: Iterable[str], argument: str) -> Iterator[str]:
    """A string is iterable too, and would silently be taken letter by letter."""
    if isinstance(texts, (str, bytes, PathLike)):
        raise TypeError(f"{argument} takes an iterable of texts, such as a list or an open file")
    return iter(texts)


def warn(source: _native.Tokenizer | str, doubts: list[tuple[str, str]], depth: int = 1) -> None:
    """Issues the warnings for the user's line, which is `depth` calls above the caller."""
    name = source if isinstance(source, str) else source.name
    for code, message in doubts:
        # Python shows equal warnings once, so each names its file.
        warning = ConversionWarning(f"{name!r}: {message}")
        warning.code = code
        warnings.warn(warning, stacklevel=2 + depth)
