"""The SentencePiece encoder and decoder against the real sentencepiece, on seeded models."""

import random

import gguf2spm
import pytest
import sentencepiece
from sentencepiece import sentencepiece_model_pb2 as pb

Piece = pb.ModelProto.SentencePiece
TYPES = {"unigram": 1, "bpe": 2, "word": 3, "char": 4}
LETTERS = "aab▁▁é語😀"
# Spaces, characters that no piece has, and some that a charsmap changes or drops.
STRANGERS = "   \t\nzß\u0301Ａ①\u00a8\u3000\u200b\x00\ufffd"


def word(rng, letters, most):
    return "".join(rng.choices(letters, k=rng.randint(1, most)))


def generated(seed, model_type, charsmap):
    """Few letters and few distinct scores, so that pieces overlap and tie all the time."""
    rng = random.Random(seed)
    model = pb.ModelProto()
    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    trainer.model_type = TYPES[model_type]
    trainer.byte_fallback = rng.random() < 0.4
    trainer.treat_whitespace_as_suffix = rng.random() < 0.2
    if rng.random() < 0.3:
        trainer.unk_surface = rng.choice(["", "▁?"])
    normalizer.add_dummy_prefix = rng.random() < 0.7
    normalizer.remove_extra_whitespaces = rng.random() < 0.5
    normalizer.escape_whitespaces = rng.random() < 0.9
    if rng.random() < 0.5:
        normalizer.precompiled_charsmap = charsmap
    if rng.random() < 0.2:
        model.denormalizer_spec.precompiled_charsmap = charsmap
        model.denormalizer_spec.add_dummy_prefix = rng.random() < 0.5
        model.denormalizer_spec.escape_whitespaces = rng.random() < 0.5
    score = rng.choice(
        [
            lambda: -rng.random() * 12,
            lambda: rng.choice([-0.1, -0.2, -0.3, -0.7]),
            lambda: rng.choice([0.0, -0.0, 1.0, -1.0]),
            lambda: rng.choice([-30_000.1, -20_000.2, -0.01, 45_000.3]),
        ]
    )
    model.pieces.add(piece="<unk>", type=Piece.UNKNOWN)
    model.pieces.add(piece="q", score=score())
    texts = [word(rng, LETTERS + "Ａ" * (rng.random() < 0.1), 5) for _ in range(rng.choice([5, 60, 400]))]
    kinds, weights = [Piece.NORMAL, Piece.UNUSED, Piece.USER_DEFINED, Piece.CONTROL], [20, 3, rng.choice([0, 1]), 1]
    for text in dict.fromkeys(texts):
        model.pieces.add(piece=text, score=score(), type=rng.choices(kinds, weights)[0])
    for byte in range(256 * trainer.byte_fallback):
        model.pieces.add(piece=f"<0x{byte:02X}>", type=Piece.BYTE)
    return model


def both(model, folder):
    path = folder / "tokenizer.model"
    path.write_bytes(model.SerializeToString())
    return gguf2spm.Tokenizer(path), sentencepiece.SentencePieceProcessor(model_file=str(path))


@pytest.mark.parametrize("model_type", TYPES)
def test_generated_models_give_the_same_ids_and_text(testdata, tmp_path, model_type):
    charsmap = pb.ModelProto.FromString((testdata / "t5.model").read_bytes()).normalizer_spec.precompiled_charsmap
    for seed in range(150):
        model = generated(seed, model_type, charsmap)
        ours, theirs = both(model, tmp_path)
        rng = random.Random(seed)
        texts = ["", " ", "\u200b", "<unk>"]
        texts += [word(rng, rng.choice([LETTERS, LETTERS + STRANGERS]), rng.choice([3, 20, 300])) for _ in range(40)]
        for text in texts:
            assert ours.encode(text) == theirs.encode(text), (seed, text)
        any_ids = [rng.choices(range(len(model.pieces)), k=rng.randint(0, 6)) for _ in range(40)]
        for ids in any_ids + theirs.encode(texts):
            assert ours.decode(ids) == theirs.decode(ids), (seed, ids)


@pytest.mark.parametrize("name", ["llama", "t5", "char"])
def test_a_long_text_gives_the_same_ids(testdata, name):
    """It is long enough for unigram's sum to pass 100,000 several times."""
    path, text = testdata / f"{name}.model", (testdata / "text.txt").read_text(encoding="utf-8")
    text = (text * 1000)[:300_000] + " " * 20_000 + "e" * 20_000
    ours, theirs = gguf2spm.Tokenizer(path), sentencepiece.SentencePieceProcessor(model_file=str(path))
    ids = theirs.encode(text)
    assert ours.encode(text) == ids
    assert ours.decode(ids) == theirs.decode(ids)


@pytest.mark.parametrize("model_type", ["unigram", "bpe", "char"])
@pytest.mark.parametrize("kind", [Piece.NORMAL, Piece.UNUSED, Piece.USER_DEFINED])
def test_long_chains_of_pieces_give_the_same_ids(tmp_path, model_type, kind):
    """sentencepiece looks at 64 USER_DEFINED pieces at one place, and takes UNUSED ones apart to a depth of 100."""
    model = pb.ModelProto()
    model.trainer_spec.model_type = TYPES[model_type]
    model.normalizer_spec.add_dummy_prefix = False
    model.pieces.add(piece="<unk>", type=Piece.UNKNOWN)
    model.pieces.add(piece="a", score=-1)
    for count in range(2, 150):
        model.pieces.add(piece="a" * count, score=count, type=kind)
    ours, theirs = both(model, tmp_path)
    for count in range(1, 320):
        assert ours.encode("a" * count) == theirs.encode("a" * count), count


def test_a_word_whose_paths_nearly_tie_follows_the_sum_before_it(tmp_path):
    """Rounding picks other paths for one word as the sum grows, so its first path must not simply be remembered."""
    rng, model = random.Random(1), pb.ModelProto()
    model.trainer_spec.model_type, model.normalizer_spec.add_dummy_prefix = TYPES["unigram"], True
    model.pieces.add(piece="<unk>", type=Piece.UNKNOWN)
    for text in dict.fromkeys(["▁", "a", "b", *(word(rng, "ab", 3) for _ in range(60))]):
        model.pieces.add(piece=text, score=-3 * len(text) + rng.random() * rng.choice([1e-4, 1e-2, 1]))
    ours, theirs = both(model, tmp_path)
    text = " ".join(word(rng, "ab", 7) for _ in range(30_000))
    alone = [token for ids in theirs.encode(text.split()) for token in ids]
    assert theirs.encode(text) != alone
    assert ours.encode(text) == theirs.encode(text)
