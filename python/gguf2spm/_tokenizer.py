"""A tokenizer that is opened once and used many times."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, SupportsIndex

from . import _native
from ._inspection import Inspection
from ._shared import Format, Input, Overrides, Path, each_text, open_native, warn

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Tokenizer:
    """The tokenizer of an input. It owns its bytes, so the file may change or go afterwards.

    `engine` is the library that encodes. The default is the one that the tokenizer was made for.
    Special tokens in a text are matched, unless the input is a tokenizer.model or `engine` is
    "sentencepiece", which spells them out.
    """

    __module__ = "gguf2spm"

    def __init__(
        self,
        input: Input,
        *,
        engine: Literal["sentencepiece", "tokenizers"] | None = None,
        **overrides: Unpack[Overrides],
    ) -> None:
        self._native = open_native(input, overrides)
        self._engine = engine
        self._loaded: _native.Encoder | None = None
        if engine is not None:
            self._encoder()

    def __repr__(self) -> str:
        return f"<gguf2spm.Tokenizer of {self._native.name!r}>"

    def encode(self, text: str, *, bos: bool = False, eos: bool = False) -> list[int]:
        """Returns the ids of a text, with the BOS token first and the EOS token last if asked."""
        return self._encoder().encode(text, bos, eos)

    def encode_batch(self, texts: Iterable[str], *, bos: bool = False, eos: bool = False) -> list[list[int]]:
        """Returns the ids of each text, worked out on all cores."""
        return self._encoder().encode_batch(each_text(texts, "encode_batch"), bos, eos)

    def decode(self, ids: Iterable[SupportsIndex]) -> str:
        """Returns the text of some ids."""
        try:
            return self._encoder().decode(list(ids))
        except OverflowError:
            raise _native.Error("an id is out of range; ids are whole numbers from 0 up") from None

    def save(self, output: Path, to: Format | None = None) -> None:
        """Writes the file or folder `output`, as `convert` does."""
        warn(self._native, self._native.save(output, to))

    def inspect(self) -> Inspection:
        """Returns what `gguf2spm inspect --json` prints."""
        report: Inspection = json.loads(self._native.inspect())
        return report

    def _encoder(self) -> _native.Encoder:
        """Loading a library takes much longer than opening, so unless one is named it waits for the first text."""
        if self._loaded is None:
            loaded = _native.Encoder(self._native, self._engine)
            warn(self._native, loaded.warnings(), depth=2)
            self._loaded = loaded
        return self._loaded


def native_of(input: Input | Tokenizer, overrides: Overrides) -> _native.Tokenizer:
    if not isinstance(input, Tokenizer):
        return open_native(input, overrides)
    if overrides:
        raise TypeError("a Tokenizer has its overrides already; pass them where it is made")
    return input._native
