"""The package destroys no model, and no file of the user."""

import gguf2spm
import pytest


def test_a_model_is_not_replaced(testdata, tmp_path):
    model = bytearray((testdata / "gpt2.gguf").read_bytes())
    model[8] = 1  # The number of tensors.
    (tmp_path / "blob").write_bytes(model)
    with pytest.raises(gguf2spm.Error, match="remove it first"):
        gguf2spm.convert(testdata / "llama.gguf", tmp_path / "blob")
    assert (tmp_path / "blob").read_bytes() == model


def test_a_file_of_the_user_is_replaced_only_by_force(testdata, tmp_path):
    source, config = testdata / "llama.gguf", tmp_path / "llama" / "tokenizer_config.json"
    config.parent.mkdir()
    config.write_text("{}")
    with pytest.raises(gguf2spm.Error, match="--force"):
        gguf2spm.convert(source, config.parent, to="hf")
    assert [row["status"] for row in gguf2spm.batch(source, tmp_path, to="hf")] == ["failed"]
    assert config.read_text() == "{}"

    gguf2spm.convert(source, config.parent, to="hf", force=True)
    assert "tokenizer_class" in config.read_text()
    config.write_text("{}")
    assert [row["status"] for row in gguf2spm.batch(source, tmp_path, to="hf", force=True)] == ["converted"]
    assert "tokenizer_class" in config.read_text()
