"""Get a model's tokenizer back out of its GGUF file.

    model = sentencepiece.SentencePieceProcessor(model_proto=gguf2spm.to_sentencepiece("model.gguf"))

An input is a GGUF file, a tokenizer.json, a tokenizer.model, a tokenizer folder, or an https:// or
hf:// URL. Every function takes the command's overrides as keyword arguments: keep_padding,
add_dummy_prefix, remove_extra_whitespaces, model_type, pre, approximate and strict.

A guess that can change ids is reported as a ConversionWarning. A missing input raises
FileNotFoundError, and every other failed conversion raises Error.
"""

from __future__ import annotations

import json
import os
import re
import warnings
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _native
from ._native import Error

if TYPE_CHECKING:
    from os import PathLike

    from typing_extensions import Unpack

__all__ = ["ConversionWarning", "Error", "convert", "inspect", "to_sentencepiece", "to_tokenizer_json"]
__version__: str = _native.VERSION


class ConversionWarning(UserWarning):
    """A guess that can change token ids. `code` is the finding's stable name."""

    code: str


class _Overrides(TypedDict, total=False):
    keep_padding: bool
    add_dummy_prefix: bool | None
    remove_extra_whitespaces: bool | None
    model_type: Literal["bpe", "unigram", "char"] | None
    pre: str | None
    approximate: bool
    strict: bool


_DEFAULTS: _Overrides = {
    "keep_padding": False,
    "add_dummy_prefix": None,
    "remove_extra_whitespaces": None,
    "model_type": None,
    "pre": None,
    "approximate": False,
    "strict": False,
}


def to_sentencepiece(input: str | PathLike[str], **overrides: Unpack[_Overrides]) -> bytes:
    """Returns a tokenizer.model, for `sentencepiece.SentencePieceProcessor(model_proto=...)`."""
    model, doubts = _native.to_bytes(input, "spm", _complete(overrides))
    _warn(input, doubts)
    return model


def to_tokenizer_json(input: str | PathLike[str], **overrides: Unpack[_Overrides]) -> str:
    """Returns a tokenizer.json, for `tokenizers.Tokenizer.from_str`."""
    text, doubts = _native.to_bytes(input, "json", _complete(overrides))
    _warn(input, doubts)
    return text.decode()


def convert(
    input: str | PathLike[str],
    output: str | PathLike[str],
    to: Literal["spm", "json", "hf"] | None = None,
    **overrides: Unpack[_Overrides],
) -> None:
    """Writes the file or folder `output`, whole or not at all.

    Without `to`, a path that ends in .json gets a tokenizer.json and any other a tokenizer.model.
    """
    _warn(input, _native.save(input, output, to, _complete(overrides)))


def inspect(input: str | PathLike[str], **overrides: Unpack[_Overrides]) -> dict[str, Any]:
    """Returns what `gguf2spm inspect --json` prints. Warnings are among its findings and are not issued."""
    report: dict[str, Any] = json.loads(_native.inspect(input, _complete(overrides)))
    return report


def _complete(overrides: _Overrides) -> _Overrides:
    for name in overrides:
        if name not in _DEFAULTS:
            raise TypeError(f"unexpected keyword argument {name!r}; the overrides are {', '.join(_DEFAULTS)}")
    return {**_DEFAULTS, **overrides}


def _warn(input: str | PathLike[str], doubts: list[tuple[str, str]]) -> None:
    # Python shows equal warnings once, so each names its file. A URL's user and query can hold secrets.
    name = os.fspath(input)
    if "://" in name:
        name = re.sub(r"(?<=://)[^/]*@|\?.*", "", name)
    for code, message in doubts:
        warning = ConversionWarning(f"{name!r}: {message}")
        warning.code = code
        warnings.warn(warning, stacklevel=3)
