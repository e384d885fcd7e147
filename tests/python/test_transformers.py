"""Folders in the real transformers. This file runs under versions 4 and 5."""

import json

import gguf2spm
import pytest
import tokenizers
from transformers import AutoTokenizer


def load(source, folder, **overrides):
    gguf2spm.convert(source, folder, to="hf", **overrides)
    return AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(
    ("file", "overrides"),
    [
        *((file, {}) for file in ("llama.gguf", "t5.gguf", "gpt2.gguf", "bert.gguf", "char.model", "bert.json")),
        ("llama.gguf", {"add_dummy_prefix": False}),
        ("gpt2.gguf", {"add_dummy_prefix": True}),
        ("gpt2.gguf", {"pre": "llama-bpe"}),
    ],
)
def test_the_pipeline_is_not_rebuilt(testdata, rows, tmp_path, file, overrides):
    loaded = load(testdata / file, tmp_path, **overrides)
    ours = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert len(loaded) == ours.get_vocab_size()
    for text in [row["text"] for row in rows] + [f"a{loaded.eos_token}b"]:
        assert loaded(text).input_ids == ours.encode(text).ids
        assert loaded(text, "pair").input_ids == ours.encode(text, "pair").ids
        assert loaded.decode(ours.encode(text).ids) == ours.decode(ours.encode(text).ids, skip_special_tokens=False)


def test_special_tokens_length_and_chat_template(testdata, tmp_path):
    loaded = load(testdata / "llama.gguf", tmp_path)
    assert (loaded.unk_token_id, loaded.bos_token_id, loaded.eos_token_id, loaded.model_max_length) == (0, 1, 2, 512)
    assert loaded.apply_chat_template([{"role": "user", "content": "hi"}], tokenize=False) == "[user] hi</s>"
    bert = load(testdata / "bert.gguf", tmp_path / "bert")
    assert (bert.pad_token_id, bert.cls_token_id, bert.sep_token_id, bert.mask_token_id) == (0, 2, 3, 4)
    assert bert("a", "a").token_type_ids == [0, 0, 0, 1, 1]


def test_named_templates_work_and_survive_saving(testdata, tmp_path):
    source = tmp_path / "source"
    gguf2spm.convert(testdata / "gpt2.gguf", source, to="hf")
    templates = [{"name": name, "template": f"from {name}"} for name in ("default", "tool_use", "../up")]
    (source / "tokenizer_config.json").write_text(json.dumps({"chat_template": templates}))
    loaded = load(source, tmp_path / "out")
    chat = [{"role": "user", "content": "hi"}]
    assert loaded.apply_chat_template(chat, tokenize=False) == "from default"
    assert loaded.apply_chat_template(chat, chat_template="tool_use", tokenize=False) == "from tool_use"
    loaded.save_pretrained(tmp_path / "saved")
    assert sorted(gguf2spm.inspect(tmp_path / "saved")["chat_templates"]) == ["___up", "default", "tool_use"]
