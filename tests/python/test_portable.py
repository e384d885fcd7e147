"""A tokenizer.json with steps that tokenizers 1.0 refuses keeps its ids in both versions, or gets a warning."""

import json
import random
import warnings

import current
import gguf2spm
import pytest
from tokenizers import Tokenizer, pre_tokenizers

pytestmark = pytest.mark.skipif(not current.PYTHON, reason="GGUF2SPM_CURRENT_PYTHON is not set")

PARTS = ["a", "b", "ab", " ", "  ", "\t", "\n", "▁", "1", "12", "½", "ü", ".", "..", "<s>"]
TEXTS = ["".join(random.Random(seed).choices(PARTS, k=seed % 9)) for seed in range(300)]
WORDS, DIGITS = {"type": "WhitespaceSplit"}, {"type": "Digits", "individual_digits": True}
RUNS, MARKS = DIGITS | {"individual_digits": False}, {"type": "Punctuation", "behavior": "Isolated"}
BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())
BYTE_MERGES = [["a", "b"], ["Ġ", "ab"], ["1", "2"], ["Â", "½"], ["Ã", "¼"], ["Ġ", "Ġ"], ["Ġ", "1"]]


def spell(prefix=False, regex=True):
    return {"type": "ByteLevel", "add_prefix_space": prefix, "trim_offsets": True, "use_regex": regex}


def metaspace(prefix, split=True):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": prefix, "split": split}


def sequence(*steps):
    return {"type": "Sequence", "pretokenizers": steps}


def bpe(letters, merges, **fields):
    tokens = ["<s>", *letters, *map("".join, merges)]
    return {"type": "BPE", "vocab": {text: id for id, text in enumerate(tokens)}, "merges": merges} | fields


def document(model, *steps, normalized=False, **stages):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip"], False) | {"normalized": normalized, "special": True}
    added = [{"id": 0, "content": "<s>"} | flags]
    return {"version": "1.0", "added_tokens": added, "pre_tokenizer": sequence(*steps), "model": model} | stages


BYTE_BPE = bpe(BYTES, BYTE_MERGES)
PIECES = bpe("▁ab12½ü.\t\n", [["a", "b"], ["▁", "ab"], ["1", "2"], ["a", "▁"], ["▁", "▁"]], unk_token="<s>")
BYTE_WORDS = {"type": "WordLevel", "vocab": BYTE_BPE["vocab"], "unk_token": "<s>"}
PAIRS = {"type": "Split", "pattern": {"Regex": ".{1,2}"}, "behavior": "Isolated", "invert": False}
BYTE_NAMES = [f"<0x{byte:02X}>" for byte in range(256)]
BERT = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True}
ONLY_A = [{"Sequence": {"id": "A", "type_id": 0}}]
NO_PAIR = {"type": "TemplateProcessing", "single": ONLY_A, "pair": ONLY_A, "special_tokens": {}}

REWRITTEN = {
    "digits after bytes": document(BYTE_BPE, MARKS, spell(), DIGITS),
    "runs of digits after bytes": document(BYTE_BPE, spell(), RUNS),
    "digits and ignore_merges": document(BYTE_BPE | {"ignore_merges": True}, spell(), DIGITS),
    "digits and an empty affix": document(bpe(BYTES, [["1", "2"]], end_of_word_suffix=""), spell(), DIGITS),
    "a prefix space and digits": document(BYTE_BPE, spell(prefix=True), DIGITS),
    "words after bytes": document(BYTE_BPE, spell(), WORDS),
    "bytes with WordLevel": document(BYTE_WORDS, spell(regex=False), PAIRS),
    "a prefix space with WordLevel": document(BYTE_WORDS, spell(prefix=True, regex=False), PAIRS),
    "nested sequences": document(BYTE_BPE, sequence(MARKS, sequence(DIGITS)), spell()),
    "whole words with a prefix": document(PIECES, WORDS, metaspace("always", split=False)),
    "words without a prefix": document(PIECES, WORDS, metaspace("never")),
    "Metaspace after digits": document(PIECES, DIGITS, MARKS, metaspace("never")),
    "no post-processor": document(BYTE_BPE, spell(), post_processor={"type": "Sequence", "processors": []}),
    "no strip_accents": document(PIECES, metaspace("always"), normalizer=BERT),
    "an unused unk_token": document(bpe(BYTE_NAMES, [], byte_fallback=True, unk_token="<unk>"), WORDS),
}
WITHOUT_EQUIVALENT = {
    "a prefix after digits": document(PIECES, DIGITS, metaspace("always")),
    "a prefix space for each word": document(BYTE_BPE, WORDS, spell(prefix=True)),
    "a prefix space after a token": document(BYTE_BPE, spell(prefix=True), DIGITS, normalized=True),
    "a pattern after bytes": document(BYTE_BPE, spell(), PAIRS),
    "GPT-2's pattern with WordLevel": document(BYTE_WORDS, spell()),
    "a numeral in a run": document(bpe(BYTES, [["¼", "1"]]), spell(regex=False), RUNS),
    "some byte tokens": document(bpe(BYTE_NAMES[:200], [], byte_fallback=True, unk_token="<s>"), WORDS),
    "no pair": document(BYTE_BPE, spell(), post_processor=NO_PAIR),
}
SOUND = {
    "Falcon's digits": document(bpe(BYTES, [["1", "2"]]), spell(), RUNS),
    "T5's words": document(PIECES, WORDS, metaspace("always")),
}


def convert(original, folder):
    """Returns whether the conversion warns of tokenizers 1.0, and the ids, which are still the original's in 0.23."""
    (folder / "in.json").write_text(json.dumps(original))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        gguf2spm.convert(folder / "in.json", folder / "out.json")
    loaded = (Tokenizer.from_file(str(folder / name)) for name in ("in.json", "out.json"))
    before, after = ([it.ids for it in each.encode_batch(TEXTS, add_special_tokens=False)] for each in loaded)
    assert after == before
    return any("tokenizers 1.0" in str(warning.message) for warning in caught), before


@pytest.mark.parametrize("name", REWRITTEN)
def test_refused_steps_are_rewritten(name, tmp_path):
    warns, ids = convert(REWRITTEN[name], tmp_path)
    assert not warns
    # Only the Rust crate refuses these.
    assert name == "nested sequences" or current.encode("tokenizers", tmp_path / "in.json", []) is None
    assert current.encode("tokenizers", tmp_path / "out.json", TEXTS) == ids


@pytest.mark.parametrize("name", WITHOUT_EQUIVALENT)
def test_steps_without_an_equivalent_get_a_warning(name, tmp_path):
    warns, _ = convert(WITHOUT_EQUIVALENT[name], tmp_path)
    assert warns and current.encode("tokenizers", tmp_path / "out.json", []) is None


@pytest.mark.parametrize("name", SOUND)
def test_steps_that_both_versions_load_stay(name, tmp_path):
    warns, ids = convert(SOUND[name], tmp_path)
    assert not warns and current.encode("tokenizers", tmp_path / "out.json", TEXTS) == ids
    before, after = (json.loads((tmp_path / name).read_bytes())["pre_tokenizer"] for name in ("in.json", "out.json"))
    assert after == before
