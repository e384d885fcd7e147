"""Converting and inspecting in one call."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from ._inspection import Inspection
from ._shared import Format, Input, Overrides, Path, open_native, warn

if TYPE_CHECKING:
    from typing_extensions import Unpack


def to_sentencepiece(input: Input, **overrides: Unpack[Overrides]) -> bytes:
    """Returns a tokenizer.model, for `sentencepiece.SentencePieceProcessor(model_proto=...)`."""
    tokenizer = open_native(input, overrides)
    model, doubts = tokenizer.to_bytes("spm")
    warn(tokenizer, doubts)
    return model


def to_tokenizer_json(input: Input, **overrides: Unpack[Overrides]) -> str:
    """Returns a tokenizer.json, for `tokenizers.Tokenizer.from_str`."""
    tokenizer = open_native(input, overrides)
    text, doubts = tokenizer.to_bytes("json")
    warn(tokenizer, doubts)
    return text.decode()


def convert(input: Input, output: Path, to: Format | None = None, **overrides: Unpack[Overrides]) -> None:
    """Writes the file or folder `output`, whole or not at all.

    Without `to`, the path's name chooses the format, as it does for the command. In a folder, a file that
    gguf2spm did not write, or that was edited since, is replaced only with `force=True`.
    """
    tokenizer = open_native(input, overrides)
    warn(tokenizer, tokenizer.save(output, to))


def inspect(input: Input, **overrides: Unpack[Overrides]) -> Inspection:
    """Returns what `gguf2spm inspect --json` prints. Warnings are among its findings and are not issued."""
    report: Inspection = json.loads(open_native(input, overrides).inspect())
    return report
