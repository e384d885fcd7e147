"""Shrinking a vocabulary."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING

from . import _native
from ._shared import Format, Input, Overrides, Path, each_text, warn
from ._tokenizer import Tokenizer, native_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


def prune(
    input: Input | Tokenizer,
    output: Path,
    corpus: Iterable[str] = (),
    *,
    to: Format | None = None,
    min_count: int | None = None,
    size: int | None = None,
    keep_ids: Iterable[int] = (),
    keep_tokens: Iterable[str] = (),
    exact: bool = False,
    corpus_files: Path | Iterable[Path] = (),
    jsonl: str | None = None,
    generation_prompt: bool = False,
    chat_template: Path | None = None,
    whole_files: bool = True,
    keep_template: bool = True,
    **overrides: Unpack[Overrides],
) -> list[int]:
    """Writes a smaller vocabulary under which each text of `corpus` gets the same tokens as before.

    Returns the map: for each new id, the old one. The corpus is read once, as it is needed, and each
    text is encoded as it is, line breaks included. `corpus_files` is the command's --corpus, `jsonl`
    names the field with the text or chat if they are JSON Lines. The other arguments are the command's flags.
    With a GGUF as output, a model is written whole, its tensors cut to fit.
    """
    tokenizer = native_of(input, overrides)
    settings = {
        "to": to,
        "min_count": min_count,
        "size": size,
        "keep_ids": list(keep_ids),
        "keep_tokens": list(each_text(keep_tokens, "keep_tokens")),
        "exact": exact,
        "corpus_files": [corpus_files] if isinstance(corpus_files, (str, PathLike)) else list(corpus_files),
        "jsonl": jsonl,
        "generation_prompt": generation_prompt,
        "chat_template": chat_template,
        "whole_files": whole_files,
        "keep_template": keep_template,
    }
    old_ids, doubts = _native.prune(tokenizer, output, each_text(corpus, "corpus"), settings)
    warn(tokenizer, doubts)
    return old_ids
