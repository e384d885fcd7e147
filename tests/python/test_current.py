"""Inputs and outputs, judged by the modelled llama.cpp, by tokenizers 1.0 and by onnxruntime-genai."""

import json
from pathlib import Path

import current
import gguf2spm
import pytest
from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor
from test_llama_cpp import TYPES, copy
from tokenizers import Tokenizer
from transformers import AutoTokenizer

pytestmark = [
    pytest.mark.skipif(not current.PYTHON, reason="GGUF2SPM_CURRENT_PYTHON is not set"),
    pytest.mark.filterwarnings("ignore::gguf2spm.ConversionWarning"),
]

TEXTS = ["The harbour wakes at 1234567.\n\n  It's  late", " the sea", "the<s>sea\nand [\u200cfish]", "日本語 ½ नमस्ते"]
BYTE_LEVEL = "glm5 domyn-edge inkling2 hy_v4 pixtral nemotron-3.5-embed tekken-num3 spark2_5 ufakzeka k2-horizon zonos3"


def text(value):
    return (value, TYPES.STRING)


def ids(path, texts=TEXTS):
    tokenizer = Tokenizer.from_file(str(path))
    return [tokenizer.encode(each, add_special_tokens=False).ids for each in texts]


def with_line_feed(tokens):
    """The tokens of llama.gguf, without the user-defined piece that llama.cpp cannot treat as SentencePiece does."""
    return [*tokens[:3], "\n", *tokens[4:]]


def agrees_and_is_sound(model, tmp_path, texts=TEXTS):
    gguf2spm.convert(model, tmp_path / "out.json")
    expected = current.encode("llama.cpp", model, texts)
    assert ids(tmp_path / "out.json", texts) == expected
    assert gguf2spm.check(model)["sound"]
    gguf2spm.convert(model, tmp_path / "again.gguf")
    assert current.encode("llama.cpp", tmp_path / "again.gguf", texts) == expected


@pytest.mark.parametrize("pre", [*BYTE_LEVEL.split(), "flint"])
def test_a_byte_level_name(pre, testdata, tmp_path):
    agrees_and_is_sound(copy(testdata / "gpt2.gguf", tmp_path / "model.gguf", {"pre": text(pre)}), tmp_path)


@pytest.mark.parametrize("pre, scheme", [("mmbert", None), ("domyn-small", None), ("domyn-small", "first")])
def test_pieces_with_merges(pre, scheme, testdata, tmp_path):
    gguf2spm.convert(testdata / "llama.model", tmp_path / "llama.json")
    merges = json.loads((tmp_path / "llama.json").read_bytes())["model"]["merges"]
    changes = {"model": text("gpt2"), "pre": text(pre), "scores": None, "merges": (merges, TYPES.ARRAY, TYPES.STRING)}
    changes |= {"tokenizer.ggml.metaspace.prepend_scheme": scheme and text(scheme), "add_space_prefix": None}
    changes["tokens"] = with_line_feed
    model = copy(testdata / "llama.gguf", tmp_path / "model.gguf", changes)
    agrees_and_is_sound(model, tmp_path)


def test_plain_text_with_merges(testdata, tmp_path):
    tokens = ["[UNK]", "[STOP]", " ", ".", *"abcdehilrst12", "th", "the", "12"]
    changes = {"pre": text("soprano"), "tokens": lambda _: tokens, "merges": lambda _: ["t h", "th e", "1 2"]}
    changes |= {"token_type": lambda _: [3, 3] + [1] * (len(tokens) - 2), "unknown_token_id": (0, TYPES.UINT32)}
    changes |= dict.fromkeys(["bos_token_id", "eos_token_id"], (1, TYPES.UINT32))
    agrees_and_is_sound(copy(testdata / "gpt2.gguf", tmp_path / "model.gguf", changes), tmp_path)


def test_nfc_with_a_unigram_model(testdata, tmp_path):
    changes = {"precompiled_charsmap": None, "tokenizer.ggml.normalizer.nfc": (True, TYPES.BOOL)}
    model = copy(testdata / "t5.gguf", tmp_path / "model.gguf", changes)
    agrees_and_is_sound(model, tmp_path, ["the se\u0301a", "the séa"])
    assert len(set(map(tuple, ids(tmp_path / "out.json", ["se\u0301a", "séa"])))) == 1


def test_nfc_with_scores(testdata, tmp_path):
    changes = {"tokens": with_line_feed, "tokenizer.ggml.normalizer.nfc": (True, TYPES.BOOL)}
    model = copy(testdata / "llama.gguf", tmp_path / "model.gguf", changes)
    plain = copy(testdata / "llama.gguf", tmp_path / "plain.gguf", {"tokens": with_line_feed})
    agrees_and_is_sound(model, tmp_path, ["The harbour wakes at 1234567.", " the séa"])
    assert ids(tmp_path / "out.json", ["the se\u0301a"]) == current.encode("llama.cpp", model, ["the séa"])
    assert gguf2spm.inspect(model)["fingerprint"] != gguf2spm.inspect(plain)["fingerprint"]
    gguf2spm.prune(model, tmp_path / "small.gguf", corpus=TEXTS[:1])
    before, after = (current.encode("llama.cpp", path, TEXTS[:1])[0] for path in (model, tmp_path / "small.gguf"))
    assert len(before) == len(after)


def with_tab(testdata, tmp_path, spelling, merges_tabs=True):
    """As in Gemma 2, a tab takes the place of its byte token, and two tabs are merged."""
    gguf2spm.convert(testdata / "llama.model", tmp_path / "llama.json")
    merges = json.loads((tmp_path / "llama.json").read_bytes())["model"]["merges"] + ["\t \t"] * merges_tabs
    changes = {"model": text("gpt2"), "pre": text("mmbert"), "scores": None, "add_space_prefix": None}
    changes["merges"] = (merges, TYPES.ARRAY, TYPES.STRING)
    changes["token_type"] = lambda types: [*types[:13], 1 if spelling == "\t" else 6, *types[14:], 1]
    changes["tokens"] = lambda tokens: (
        [spelling if each == "<0x09>" else each for each in with_line_feed(tokens)] + ["\t\t"]
    )
    return copy(testdata / "llama.gguf", tmp_path / "model.gguf", changes)


@pytest.mark.parametrize("spelling, merges_tabs", [("\t", True), ("<0x09>", True), ("<0x09>", False)])
def test_a_tab_in_the_place_of_its_byte_token(spelling, merges_tabs, testdata, tmp_path):
    model = with_tab(testdata, tmp_path, spelling, merges_tabs)
    agrees_and_is_sound(model, tmp_path, ["a\tb", "a\t\t\tb"])
    gguf2spm.prune(model, tmp_path / "small.json", corpus=["the sea"])
    small = Tokenizer.from_file(str(tmp_path / "small.json"))
    assert small.decode(small.encode("the\tsea").ids) == "the\tsea"
    assert current.encode("tokenizers", tmp_path / "small.json", ["\t"]) == ids(tmp_path / "small.json", ["\t"])


@pytest.mark.parametrize("name, token", [("gpt2", "ǂ"), ("gpt2", "<0x41>"), ("bert", "<0x41>")])
def test_a_stray_byte_type_that_does_not_load_is_mended(name, token, testdata, tmp_path):
    changes = {"tokens": lambda tokens: [*tokens, token], "token_type": lambda types: [*types, 6]}
    model = copy(testdata / f"{name}.gguf", tmp_path / "model.gguf", changes)
    is_refused = current.encode("llama.cpp", model, ["a"]) is None
    assert is_refused == ((name, token) != ("gpt2", "<0x41>"))
    assert any(fault["code"] == "load-fails" for fault in gguf2spm.check(model)["faults"]) == is_refused
    if is_refused:
        gguf2spm.fix(model, tmp_path / "fixed.gguf")
        assert current.encode("llama.cpp", tmp_path / "fixed.gguf", ["a"]) == [gguf2spm.Tokenizer(model).encode("a")]


def test_a_leading_space_keeps_the_prefix_of_the_first_word(testdata, tmp_path):
    texts = ["the sea", " the sea", "   the  sea "]
    gguf2spm.convert(testdata / "t5.gguf", tmp_path / "out.json", legacy=False, strict=True)
    expected = SentencePieceProcessor(model_file=str(testdata / "t5.model")).encode(texts)
    assert ids(tmp_path / "out.json", texts) == expected == current.encode("tokenizers", tmp_path / "out.json", texts)
    texts += ["the</s>sea", "the</s> sea"]
    assert gguf2spm.Tokenizer(testdata / "t5.gguf", legacy=False).encode_batch(texts) == ids(
        tmp_path / "out.json", texts
    )
    gguf2spm.convert(testdata / "t5.gguf", tmp_path / "out.gguf", legacy=False)
    assert gguf2spm.Tokenizer(tmp_path / "out.gguf").encode_batch(texts) == ids(tmp_path / "out.json", texts)


@pytest.mark.parametrize("strips_left", [False, True])
def test_stripping_before_the_first_prefix_gets_a_warning(strips_left, testdata, tmp_path, recwarn):
    document = json.loads(gguf2spm.to_tokenizer_json(testdata / "t5.gguf"))
    document["normalizer"] = {"type": "Strip", "strip_left": strips_left, "strip_right": True}
    document["pre_tokenizer"] = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": True}
    (tmp_path / "in.json").write_text(json.dumps(document))
    gguf2spm.convert(tmp_path / "in.json", tmp_path / "out.json")
    in_1_0 = current.encode("tokenizers", tmp_path / "out.json", [" the"], save_as=str(tmp_path / "saved.json"))
    assert (in_1_0 != ids(tmp_path / "out.json", [" the"])) == strips_left
    assert any("starts with a space" in str(warning.message) for warning in recwarn) == strips_left
    if strips_left:
        with pytest.raises(gguf2spm.Error, match="removes leading spaces"):
            gguf2spm.Tokenizer(tmp_path / "saved.json")
    else:
        assert [gguf2spm.Tokenizer(tmp_path / "saved.json").encode(" the")] == in_1_0


@pytest.mark.parametrize("beside", ["<|tool_response>", '<rfl:parameter name="', "<|plamo:eos|>", "<|other|>"])
@pytest.mark.parametrize("is_eos", [False, True])
def test_the_end_tag_is_ordinary_beside_some_tokens(beside, is_eos, testdata, tmp_path):
    count = Tokenizer.from_file(str(testdata / "gpt2.json")).get_vocab_size()
    changes = {"tokens": lambda tokens: [*tokens[:count], "</s>", beside]}
    changes |= {"token_type": lambda types: [*types[:count], 3, 3]}
    changes |= {"eos_token_id": (count + 1, TYPES.UINT32)} if is_eos else {}
    model = copy(testdata / "gpt2.gguf", tmp_path / "model.gguf", changes)
    is_matched = current.encode("llama.cpp", model, ["</s>"]) == [[count]]
    assert is_matched == (beside == "<|other|>" or beside == "<|plamo:eos|>" and not is_eos)
    report = gguf2spm.check(model)
    assert is_matched == all("</s>" not in json.dumps(fault) for fault in report["faults"] + report["not_counted"])


@pytest.mark.parametrize("name", ["llama", "t5", "gpt2", "bert"])
def test_tokenizers_1_loads_an_output_and_what_it_saves_is_read(name, testdata, tmp_path):
    gguf2spm.convert(testdata / f"{name}.gguf", tmp_path / "out.json")
    expected = ids(tmp_path / "out.json")
    assert current.encode("tokenizers", tmp_path / "out.json", TEXTS, save_as=str(tmp_path / "saved.json")) == expected
    gguf2spm.convert(tmp_path / "saved.json", tmp_path / "back.json")
    assert ids(tmp_path / "back.json") == expected
    pairs = [Tokenizer.from_file(str(tmp_path / file)).encode("a", "b") for file in ("out.json", "back.json")]
    assert (pairs[0].ids, pairs[0].type_ids) == (pairs[1].ids, pairs[1].type_ids)


@pytest.mark.parametrize("pre", ["falcon3", "falcon", "deepseek-llm", "superbpe", "chameleon", "kimi-k2", "laguna"])
def test_tokenizers_1_loads_unusual_steps(pre, testdata, tmp_path):
    gguf2spm.convert(testdata / "gpt2.gguf", tmp_path / "out.json", pre=pre)
    assert current.encode("tokenizers", tmp_path / "out.json", TEXTS) == ids(tmp_path / "out.json")


def test_onnxruntime_genai_reads_patterns_beyond_ascii(testdata, tmp_path):
    gguf2spm.convert(testdata / "gpt2.gguf", tmp_path / "hf", to="hf", pre="deepseek-v3")
    texts = ["the sea\n    wakes", "日本語 123"]
    assert current.encode("onnxruntime-genai", tmp_path / "hf", texts) == ids(tmp_path / "hf/tokenizer.json", texts)


def test_onnxruntime_genai_loads_the_folder_of_a_recognised_t5(tmp_path):
    try:
        pieces = Path(hf_hub_download("google-t5/t5-small", "spiece.model"))
        original = AutoTokenizer.from_pretrained("google-t5/t5-small")
    except OSError as error:
        pytest.skip(f"the real T5 cannot be downloaded: {error}")
    gguf2spm.convert(pieces.read_bytes(), tmp_path / "t5.gguf")
    gguf2spm.convert(
        copy(tmp_path / "t5.gguf", tmp_path / "model.gguf", {"add_eos_token": None}), tmp_path / "hf", to="hf"
    )
    assert AutoTokenizer.from_pretrained(tmp_path / "hf")(TEXTS).input_ids == original(TEXTS).input_ids
    assert current.encode("onnxruntime-genai", tmp_path / "hf", ["the sea"]) == [original.encode("the sea")[:-1]]
