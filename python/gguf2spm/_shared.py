"""What the functions share: the types of their arguments, the overrides and the warnings."""

from __future__ import annotations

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


_DEFAULTS: Overrides = {
    "keep_padding": False,
    "add_dummy_prefix": None,
    "remove_extra_whitespaces": None,
    "legacy": None,
    "model_type": None,
    "pre": None,
    "tokenizer_class": None,
    "approximate": False,
    "tekken_version": None,
    "strict": False,
    "force": False,
}


def complete(overrides: Overrides) -> Overrides:
    for name in overrides:
        if name not in _DEFAULTS:
            raise TypeError(f"unexpected keyword argument {name!r}; the overrides are {', '.join(_DEFAULTS)}")
    return {**_DEFAULTS, **overrides}


def open_native(input: Input, overrides: Overrides) -> _native.Tokenizer:
    if isinstance(input, (bytes, bytearray, memoryview)):
        return _native.Tokenizer.from_bytes(bytes(input), complete(overrides))
    return _native.Tokenizer.open(input, complete(overrides))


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
