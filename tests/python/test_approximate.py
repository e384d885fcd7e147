"""The approximate model in the real sentencepiece, held to the real tokenizers on vocabularies that it trains."""

import argparse
import inspect
import json
import random
import re
import textwrap
from pathlib import Path

import gguf2spm
import pytest
import sentencepiece
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

SAMPLES = Path(__file__).resolve().parents[2] / "src/ops/compare/agreement"
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
# No model has this one.
NOVEL = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s*[\r\n]+|\s+(?!\S)|\s+"
CODE = inspect.getsource(argparse) + inspect.getsource(textwrap) + inspect.getsource(inspect)


def trained(pattern, behavior="isolated"):
    tokenizer = Tokenizer(models.BPE())
    split = pre_tokenizers.Split(Regex(pattern), behavior, invert=behavior == "removed")
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Sequence([split, spell]), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(vocab_size=4000, initial_alphabet=spell.alphabet(), show_progress=False)
    tokenizer.train_from_iterator([CODE], trainer)
    return tokenizer


def approximated(tokenizer, folder):
    """The model, and its warning."""
    tokenizer.save(str(folder / "tokenizer.json"))
    with pytest.warns(gguf2spm.ConversionWarning) as caught:
        file = gguf2spm.to_sentencepiece(folder / "tokenizer.json", approximate=True)
    (warning,) = (str(each.message) for each in caught if each.message.code == "approximate")
    return sentencepiece.SentencePieceProcessor(model_proto=file), warning


def share(model, tokenizer, text, step):
    lines = text.splitlines(keepends=True)
    blocks = ["".join(lines[at : at + 8]) for at in range(0, len(lines) - 7, step)]
    return 100 * sum(model.encode(block) == tokenizer.encode(block).ids for block in blocks) // len(blocks)


@pytest.mark.parametrize(
    "pattern, behavior, least",
    [(LLAMA3, "isolated", 90), (LLAMA3, "removed", 90), (NOVEL, "isolated", 90), (GPT2, "isolated", 90)],
)
def test_code_mostly_gets_the_originals_ids(tmp_path, pattern, behavior, least):
    tokenizer = trained(pattern, behavior)
    model, _ = approximated(tokenizer, tmp_path)
    assert share(model, tokenizer, CODE, step=8) >= least


@pytest.mark.parametrize("pattern", [LLAMA3, GPT2])
def test_few_pieces_are_added_and_no_text_gets_one(tmp_path, pattern):
    tokenizer = trained(pattern)
    tokenizer.add_special_tokens(["<｜end▁of▁text｜>", "<café>", "ü"])
    (model, _), size = approximated(tokenizer, tmp_path), tokenizer.get_vocab_size()
    assert size + 1 < model.vocab_size() <= size * 1.01
    assert [model.id_to_piece(id) for id in range(size)] == [tokenizer.id_to_token(id) for id in range(size)]
    parts = [*" \n\t\r.(_'\"#1230aZé。」と▁Ġ🐉", "  ", "\n\n", "self", "def", "'s", "<｜end▁of▁text｜>", "<café>", "ü"]
    generator = random.Random(0)
    for _ in range(3000):
        text = "".join(generator.choices(parts, k=generator.randrange(12)))
        ids = model.encode(text)
        assert model.decode(ids) == text
        assert all(id < size for id in ids), text


@pytest.mark.parametrize("pattern", [LLAMA3, GPT2])
def test_the_warning_gives_the_shares_that_the_libraries_give(tmp_path, pattern):
    tokenizer = trained(pattern)
    # GPT-NeoX has such tokens, which are matched in text with their real spaces.
    tokenizer.add_tokens(["    ", "  "])
    model, warning = approximated(tokenizer, tmp_path)
    samples = [(SAMPLES / name).read_text(encoding="utf-8") for name in ("prose.txt", "code.txt")]
    stated = [int(number) for number in re.findall(r"(\d+)% of (?:prose|code)", warning)]
    assert stated == [share(model, tokenizer, sample, step=1) for sample in samples]


def test_a_token_that_the_pattern_cuts_is_never_given(tmp_path):
    file = json.loads(trained(LLAMA3).to_str())
    file["model"]["vocab"]["Ġ1"] = len(file["model"]["vocab"])
    file["model"]["merges"].insert(0, ["Ġ", "1"])
    tokenizer = Tokenizer.from_str(json.dumps(file))
    model, _ = approximated(tokenizer, tmp_path)
    for text in ["x = 1", "x =    1", "x = 10"]:
        assert model.encode(text) == tokenizer.encode(text).ids
    assert model.decode([tokenizer.token_to_id("Ġ1")]) == " 1"
