"""A tokenizer that is opened once and used many times."""

from __future__ import annotations

import hashlib
import json
import os
from array import array
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, overload

from . import _native
from ._inspection import Inspection
from ._shared import Format, Input, Overrides, Path, each_text, open_native, warn

if TYPE_CHECKING:
    from typing_extensions import Unpack

OUT_OF_RANGE = "an id is out of range; ids are whole numbers from 0 up"
# These change the result of transformers' apply_chat_template, so they must not pass for a template's variables.
TRANSFORMERS_OPTIONS = (
    "continue_final_message",
    "max_length",
    "padding",
    "return_assistant_tokens_mask",
    "return_dict",
    "return_tensors",
    "sanitize_control_tokens",
    "truncation",
)
Objects = Sequence[Mapping[str, Any]]


class DecodeStream:
    """Decodes ids one at a time, and holds back half a character until the rest of it comes."""

    def __init__(self, native: _native.DecodeStream) -> None:
        self._native = native

    def step(self, id: SupportsIndex) -> str:
        """Returns the text that an id adds, which can be empty."""
        try:
            return self._native.step(id)
        except OverflowError:
            raise _native.Error(OUT_OF_RANGE) from None

    def finish(self) -> str:
        """Returns the text that is still held back, and starts anew."""
        return self._native.finish()


class Tokenizer:
    """The tokenizer of an input. It owns its bytes, so the file may change or go afterwards.

    `engine` is the library that encodes. The default is the one that the tokenizer was made for.
    Special tokens in a text are matched, unless the input is a tokenizer.model or `engine` is
    "sentencepiece", which spells them out. With `special=False` they are ordinary text.

    It can be pickled, so it works in `datasets.map` and in the workers of a DataLoader.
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
        self._overrides = overrides
        self._source = self._source_of(input)
        self._loaded: dict[bool, _native.Encoder] = {}
        # The latest template, and the day on which it read the clock.
        self._template: tuple[tuple[str | None, date], _native.ChatTemplate] | None = None
        if engine is not None:
            self._encoder()

    def __repr__(self) -> str:
        return f"<gguf2spm.Tokenizer of {self._native.name!r}>"

    def __len__(self) -> int:
        """The number of tokens, the added ones included."""
        return self._encoder().vocab_size()

    def __bool__(self) -> bool:
        """Python would otherwise ask for the length, which loads a library."""
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        """A GGUF's header travels in the pickle. A path is opened again, and must then hold the same tokenizer."""
        source = self._native.gguf_header() or self._source
        return _unpickle, (source, self._engine, self._overrides, None if isinstance(source, bytes) else self._digest())

    def token_to_id(self, token: str) -> int | None:
        """Returns the id of a token, spelled as the vocabulary spells it, or None."""
        return self._encoder().token_to_id(token)

    def id_to_token(self, id: SupportsIndex) -> str | None:
        """Returns a token as the vocabulary spells it, or None."""
        try:
            return self._encoder().id_to_token(id)
        except OverflowError:
            return None

    def encode(self, text: str, *, bos: bool = False, eos: bool = False, special: bool = True) -> list[int]:
        """Returns the ids of a text, with the BOS token first and the EOS token last if asked."""
        return self._encoder(special).encode(text, bos, eos)

    def encode_batch(
        self, texts: Iterable[str], *, bos: bool = False, eos: bool = False, special: bool = True
    ) -> list[list[int]]:
        """Returns the ids of each text, worked out on all cores."""
        return self._encoder(special).encode_batch(each_text(texts, "encode_batch"), bos, eos)

    def encode_flat(
        self, texts: Iterable[str], *, bos: bool = False, eos: bool = False, special: bool = True
    ) -> tuple[array[int], array[int]]:
        """Returns the ids of all texts in one array, and offsets: text i has `ids[offsets[i] : offsets[i + 1]]`.

        `numpy.asarray` takes both without a copy, as uint32 and uint64.
        """
        ids, offsets = self._encoder(special).encode_flat(each_text(texts, "encode_flat"), bos, eos)
        return array("I", ids), array("Q", offsets)

    @overload
    def apply_chat_template(
        self, messages: Objects, *, tokenize: Literal[True] = True, **options: Any
    ) -> list[int]: ...
    @overload
    def apply_chat_template(self, messages: Objects, *, tokenize: Literal[False], **options: Any) -> str: ...
    def apply_chat_template(
        self,
        messages: Objects,
        *,
        tokenize: bool = True,
        tools: Objects | None = None,
        add_generation_prompt: bool = False,
        chat_template: str | None = None,
        **variables: Any,
    ) -> list[int] | str:
        """Returns the ids of one chat, or with `tokenize=False` its text, as transformers' method does.

        `chat_template` is Jinja text to use in the place of the model's. Any other keyword, such as
        `enable_thinking`, is a variable of the template. All values must be those of JSON.
        """
        for name in TRANSFORMERS_OPTIONS:
            if variables.get(name):
                raise TypeError(
                    f"apply_chat_template has no option {name!r}; it returns a plain list of one chat's ids"
                )
        chat = json.dumps({**variables, "messages": messages, "tools": tools})
        key, latest = (chat_template, date.today()), self._template
        if latest is None or latest[0] != key:
            latest = self._template = key, self._native.chat_template(chat_template)
        if tokenize:
            return self._encoder().encode_chat(latest[1], chat, add_generation_prompt)
        return latest[1].render(chat, add_generation_prompt)

    def decode(self, ids: Iterable[SupportsIndex]) -> str:
        """Returns the text of some ids."""
        try:
            return self._encoder().decode(list(ids))
        except OverflowError:
            raise _native.Error(OUT_OF_RANGE) from None

    def decode_stream(self) -> DecodeStream:
        """Returns a decoder for ids that arrive one at a time."""
        return DecodeStream(self._encoder().decode_stream())

    def save(self, output: Path, to: Format | None = None) -> None:
        """Writes the file or folder `output`, as `convert` does."""
        warn(self._native, self._native.save(output, to))

    def inspect(self) -> Inspection:
        """Returns what `gguf2spm inspect --json` prints."""
        report: Inspection = json.loads(self._native.inspect())
        return report

    def _encoder(self, special: bool = True) -> _native.Encoder:
        """Loading a library takes much longer than opening, so unless one is named it waits for the first text."""
        if special not in self._loaded:
            loaded = _native.Encoder(self._native, self._engine, special)
            if not self._loaded:
                warn(self._native, loaded.warnings(), depth=2)
            self._loaded[special] = loaded
        return self._loaded[special]

    def _source_of(self, input: Input) -> bytes | str:
        """What another process can open. A GGUF's bytes can be a whole model, so only its header is kept."""
        if isinstance(input, (bytes, bytearray, memoryview)):
            return self._native.gguf_header() or bytes(input)
        return os.path.abspath(input) if os.path.exists(input) else os.fspath(input)

    def _digest(self) -> str:
        report = self.inspect()
        facts = [report["fingerprint"], report["special_tokens"], report["chat_templates"]]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _unpickle(source: bytes | str, engine: Any, overrides: Overrides, digest: str | None) -> Tokenizer:
    tokenizer = Tokenizer(source, engine=engine, **overrides)
    if digest is not None and digest != tokenizer._digest():
        raise _native.Error(f"{source!r}: it has changed since the Tokenizer was made; make the Tokenizer again")
    return tokenizer


def native_of(input: Input | Tokenizer, overrides: Overrides) -> _native.Tokenizer:
    if not isinstance(input, Tokenizer):
        return open_native(input, overrides)
    if overrides:
        raise TypeError("a Tokenizer has its overrides already; pass them where it is made")
    return input._native
