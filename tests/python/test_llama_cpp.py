"""`--to gguf`, `check`, `fix` and pruned models, judged by the real llama.cpp."""

import json
import os
import shutil
import subprocess

import current
import gguf
import gguf2spm
import numpy
import pytest

pytestmark = [
    pytest.mark.skipif(
        not shutil.which("llama-tokenize") and not os.environ.get("GGUF2SPM_NEEDS_LLAMA_CPP"),
        reason="llama.cpp's programs are not on the PATH",
    ),
    pytest.mark.filterwarnings("ignore::gguf2spm.ConversionWarning"),
]

ORIGINALS = {"llama": "llama.model", "t5": "t5.model", "gpt2": "gpt2.json", "bert": "bert.json"}
TYPES = gguf.GGUFValueType


def tokenize(model, text, *flags):
    """None if llama.cpp does not load the model, or crashes. The modelled commit judges, if it is installed."""
    if current.PYTHON:
        return next(iter(current.encode("llama.cpp", model, [text], add_special="--no-bos" not in flags) or []), None)
    command = ["llama-tokenize", "-m", model, "--stdin", "--ids", "--no-escape", "--log-disable", *flags]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    return json.loads(done.stdout) if done.returncode == 0 else None


def ids(model, text):
    return tokenize(model, text, "--no-bos")


def copy(source, path, changes, tensors=()):
    """Writes the tokenizer of `source` with gguf-py. A change is a function of the old value, a typed value or None."""
    writer = gguf.GGUFWriter(path, "llama")
    keys = {key: (field.contents(), *field.types) for key, field in gguf.GGUFReader(source).fields.items()}
    keys = {key: value for key, value in keys.items() if key.startswith("tokenizer.")}
    for name, change in changes.items():
        key = name if "." in name else f"tokenizer.ggml.{name}"
        keys[key] = (change(keys[key][0]), *keys[key][1:]) if callable(change) else change
    for key, value in keys.items():
        if value is not None:
            writer.add_key_value(key, *value)
    for name, values, kind in tensors:
        writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize("name", ORIGINALS)
def test_a_written_vocabulary_gives_the_originals_ids(name, testdata, rows, tmp_path):
    gguf2spm.convert(testdata / ORIGINALS[name], tmp_path / "out.gguf")
    # The conversion warns that llama.cpp has its own way with these.
    differs = {"llama": lambda text: "<sep>" in text, "bert": lambda text: not text.isascii()}.get(
        name, lambda _: False
    )
    tried = [row for row in rows if not differs(row["text"])]
    assert len(tried) >= 8
    for row in tried:
        assert ids(tmp_path / "out.gguf", row["text"]) == row[name], row["text"]


FAULTS = {
    "lost scores": ("llama", {"scores": lambda scores: [-1000.0] * len(scores)}),
    "no prefix": ("llama", {"add_space_prefix": (False, TYPES.BOOL)}),
    "a duplicate": ("llama", {"tokens": lambda tokens: [*tokens[:-1], tokens[300]]}),
    "a signed id": ("llama", {"bos_token_id": (1, TYPES.INT32)}),
    "a misleading name": ("llama", {"general.name": ("Delphi3", TYPES.STRING)}),
    "unigram as BPE": ("t5", {"model": ("llama", TYPES.STRING)}),
    "no charsmap": ("t5", {"precompiled_charsmap": None}),
    "no pre": ("gpt2", {"pre": None}),
    "a wrong pre": ("gpt2", {"pre": ("gpt-4o", TYPES.STRING)}),
    "a pre in capitals": ("gpt2", {"pre": ("GPT-2", TYPES.STRING)}),
    "no merges": ("gpt2", {"merges": None}),
    "reversed merges": ("gpt2", {"merges": lambda merges: merges[::-1]}),
    "untyped markers": ("gpt2", {"token_type": lambda types: [1] * len(types)}),
    "unmarked words": (
        "bert",
        {"tokens": lambda tokens: [t[1:] if t[0] == "▁" else "##" * (t[0] not in "[<") + t for t in tokens]},
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_check_tells_what_llama_cpp_does_and_fix_mends_it(fault, testdata, rows, tmp_path):
    name, changes = FAULTS[fault]
    original, fixed = testdata / ORIGINALS[name], tmp_path / "fixed.gguf"
    model = copy(testdata / f"{name}.gguf", tmp_path / "model.gguf", changes)
    report = gguf2spm.check(model, against=original)
    loads = ids(model, "") is not None
    assert not report["sound"] and loads != any(each["code"] == "load-fails" for each in report["faults"])

    assert gguf2spm.fix(model, fixed, original=original)["changes"]
    after = gguf2spm.check(fixed, against=original)
    assert after["sound"]
    for example in (each["example"] for each in report["faults"] if each["code"] in ("ids-differ", "marker-split")):
        assert not loads or (ids(model, example["text"]) or []) == example["llama_cpp"]
        assert ids(fixed, example["text"]) == example["expected"]
    for example in (each["example"] for each in after["not_counted"] if each["code"] == "unmendable"):
        assert ids(fixed, example["text"]) == example["llama_cpp"]
    longest = max(
        (row for row in rows if row["text"].isascii() and "<" not in row["text"]), key=lambda row: len(row[name])
    )
    assert ids(fixed, longest["text"]) == longest[name]


def test_a_wrong_bos_is_shown_as_llama_cpp_adds_it(testdata, tmp_path):
    model = copy(testdata / "gpt2.gguf", tmp_path / "model.gguf", {"add_bos_token": (True, TYPES.BOOL)})
    (fault,) = gguf2spm.check(model, against=testdata / "gpt2.json")["faults"]
    gguf2spm.fix(model, tmp_path / "fixed.gguf", original=testdata / "gpt2.json")
    shown = [tokenize(file, fault["example"]["text"]) for file in (model, tmp_path / "fixed.gguf")]
    assert shown == [fault["example"]["llama_cpp"], fault["example"]["expected"]]


def test_llama_cpp_aborts_on_the_text_that_check_shows(testdata, tmp_path):
    def without_bytes(values):
        return values[:4] + values[260:]

    changes = dict.fromkeys(["tokens", "scores", "token_type"], without_bytes)
    model = copy(testdata / "llama.gguf", tmp_path / "model.gguf", changes)
    (fault,) = (fault for fault in gguf2spm.check(model)["faults"] if fault["code"] == "crash")
    assert ids(model, "the") and ids(model, fault["example"]["text"]) is None


def test_llama_cpp_loads_a_file_with_an_embedded_tokenizer(testdata, rows, tmp_path):
    original = json.loads((testdata / "gpt2.json").read_bytes()) | {"normalizer": {"type": "NFKC"}}
    gguf2spm.convert(json.dumps(original).encode(), tmp_path / "out.gguf")
    assert "tokenizer.huggingface.json" in gguf.GGUFReader(tmp_path / "out.gguf").fields
    assert ids(tmp_path / "out.gguf", rows[0]["text"]) == rows[0]["gpt2"]


def small_model(source, path, kind):
    """A model of one layer with random weights."""
    count, random = len(gguf.GGUFReader(source).fields["tokenizer.ggml.tokens"].data), numpy.random.default_rng(1)
    shapes = {"token_embd": (count, 64), "output": (count, 64), "output_norm": (64,)}
    shapes |= {f"blk.0.{name}": (64,) for name in ("attn_norm", "ffn_norm")}
    shapes |= {f"blk.0.attn_{name}": (64, 64) for name in ("q", "k", "v", "output")}
    shapes |= {f"blk.0.ffn_{name}": (64, 64) for name in ("gate", "up", "down")}
    weights = {name: random.normal(0, 0.3, shape).astype(numpy.float32) for name, shape in shapes.items()}
    # It is to write words, and neither stop nor write a part of a character.
    weights["output"][:260] = weights["output"][count - 2 :] = 0
    tensors = [
        (f"{name}.weight", values, kind if len(values) == count else gguf.GGMLQuantizationType.F32)
        for name, values in weights.items()
    ]
    sizes = {"context_length": 256, "embedding_length": 64, "feed_forward_length": 64, "block_count": 1}
    sizes |= {"attention.head_count": 2, "vocab_size": count}
    keys = {f"llama.{name}": (size, TYPES.UINT32) for name, size in sizes.items()}
    return copy(source, path, keys | {"llama.attention.layer_norm_rms_epsilon": (1e-5, TYPES.FLOAT32)}, tensors)


def generate(model):
    """Greedily."""
    command = ["llama-simple", "-m", model, "-n", "24", "The harbour wakes"]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")


def prune_by_text(model, small, text):
    """Random weights choose tokens that encoding would not, so each token that occurs in the text is kept."""
    tokens = gguf.GGUFReader(model).fields["tokenizer.ggml.tokens"].contents()
    occurring = [
        id
        for id, token in enumerate(tokens)
        if token.replace("▁", " ").replace("Ġ", " ") in text or not token[1:].isascii()
    ]
    assert len(gguf2spm.prune(model, small, [text], keep_ids=occurring)) < 0.9 * len(tokens)


@pytest.mark.parametrize("name, kind", [("llama", "F32"), ("llama", "Q8_0"), ("llama", "Q4_0"), ("gpt2", "Q8_0")])
def test_a_pruned_model_generates_the_same(name, kind, testdata, tmp_path):
    model = small_model(testdata / f"{name}.gguf", tmp_path / "model.gguf", gguf.GGMLQuantizationType[kind])
    text = generate(model)
    assert len(text) > 50
    prune_by_text(model, tmp_path / "small.gguf", text)
    assert generate(tmp_path / "small.gguf") == text


def test_a_split_model_runs_when_fixed_or_pruned(testdata, tmp_path):
    model = small_model(testdata / "llama.gguf", tmp_path / "model.gguf", gguf.GGMLQuantizationType.Q8_0)
    subprocess.run(
        ["llama-gguf-split", "--split-max-tensors", "6", model, tmp_path / "s"], capture_output=True, check=True
    )
    first, text = tmp_path / "s-00001-of-00002.gguf", generate(model)
    assert "f-00002-of-00002.gguf" in gguf2spm.fix(first, tmp_path / "f-00001-of-00002.gguf", eos=3)["other_shards"]
    os.link(tmp_path / "s-00002-of-00002.gguf", tmp_path / "f-00002-of-00002.gguf")
    assert generate(tmp_path / "f-00001-of-00002.gguf") == text
    prune_by_text(first, tmp_path / "small.gguf", text)
    assert generate(tmp_path / "small.gguf") == text
