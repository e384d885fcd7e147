"""Generated SentencePiece models. Each output is held to the input as the real sentencepiece runs it."""

import random

import gguf2spm
import pytest
import sentencepiece
import tokenizers
from sentencepiece import sentencepiece_model_pb2

pytestmark = pytest.mark.filterwarnings("ignore::gguf2spm.ConversionWarning")


def generated(chance, scores):
    """BPE whose tokens are joined from two earlier ones, each with one of `scores`."""
    model = sentencepiece_model_pb2.ModelProto()
    model.trainer_spec.model_type = model.trainer_spec.BPE
    model.normalizer_spec.add_dummy_prefix = chance.random() < 0.5
    model.normalizer_spec.remove_extra_whitespaces = chance.random() < 0.5
    model.pieces.add(piece="<unk>", type=2)
    texts = list("abc▁")
    for _ in range(chance.randint(2, 14)):
        joined = chance.choice(texts) + chance.choice(texts)
        texts += [joined] * (joined not in texts and len(joined) < 7)
    for text in texts:
        model.pieces.add(piece=text, score=chance.choice(scores) if len(text) > 1 else -100)
    lines = ["".join(chance.choices(texts, k=chance.randint(1, 6))).replace("▁", " ") for _ in range(150)]
    return model.SerializeToString(), lines


@pytest.mark.parametrize("scores", [[-1], [-1, -2], [0.0, -0.0, -1], range(-9, 0), range(-1000, 0)], ids=str)
def test_a_tokenizer_json_is_exact_or_refused(scores):
    chance, written = random.Random(22), 0
    for _ in range(300):
        model, lines = generated(chance, scores)
        try:
            ours = tokenizers.Tokenizer.from_str(gguf2spm.to_tokenizer_json(model))
        except gguf2spm.Error as error:
            assert "equal scores" in str(error)
            continue
        written += 1
        found = [each.ids for each in ours.encode_batch_fast(lines, add_special_tokens=False)]
        assert found == sentencepiece.SentencePieceProcessor(model_proto=model).encode(lines)
    assert written > 60


def test_a_written_gguf_gives_the_model_back(tmp_path):
    chance = random.Random(23)
    for _ in range(100):
        model, lines = generated(chance, [0.0, -0.0, *range(-30, 0)])
        gguf2spm.convert(model, tmp_path / "model.gguf")
        back = gguf2spm.to_sentencepiece(tmp_path / "model.gguf")
        ours, original = (sentencepiece.SentencePieceProcessor(model_proto=file) for file in (back, model))
        assert ours.encode(lines) == original.encode(lines)
        assert gguf2spm.Tokenizer(model).encode_batch(lines) == original.encode(lines)
