"""Each report has exactly the fields and types that its TypedDict declares."""

import re
import types
import typing

import gguf2spm
import pytest
from gguf2spm._shared import Overrides

pytestmark = pytest.mark.filterwarnings("ignore::gguf2spm.ConversionWarning")


def fits(value, declared):
    origin, arguments = typing.get_origin(declared), typing.get_args(declared)
    if typing.is_typeddict(declared):
        fields = typing.get_type_hints(declared)
        has_fields = isinstance(value, dict) and value.keys() == fields.keys()
        return has_fields and all(fits(value[name], field) for name, field in fields.items())
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, choice) for choice in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin in (list, dict):
        return type(value) is origin and all(
            fits(it, arguments[-1]) for it in (value.values() if origin is dict else value)
        )
    return declared is object or type(value) is declared


def assert_typed(function, *arguments, **keywords):
    report = function(*arguments, **keywords)
    assert fits(report, eval(function.__annotations__["return"], function.__globals__)), report


def test_each_report_is_what_its_type_says(testdata, tmp_path):
    llama, gpt2 = testdata / "llama.gguf", testdata / "gpt2.gguf"
    assert_typed(gguf2spm.inspect, llama)
    assert_typed(gguf2spm.inspect, gpt2)
    assert_typed(gguf2spm.compare, llama, gpt2)
    assert_typed(gguf2spm.count, gpt2, testdata / "text.txt")
    assert_typed(gguf2spm.check, gpt2, against=testdata / "llama.model")
    assert_typed(gguf2spm.fix, gpt2, tmp_path / "fixed.gguf", eos="<sep>")
    assert_typed(gguf2spm.batch, [llama, tmp_path / "missing.gguf"], tmp_path / "out")


def test_the_overrides_are_those_of_the_library():
    with pytest.raises(gguf2spm.Error) as refusal:
        gguf2spm._native.Tokenizer.from_bytes(b"", '{"?": 1}')
    assert set(re.findall(r"`(\w+)`", str(refusal.value))) == set(Overrides.__annotations__)


def test_an_override_of_another_type_is_a_type_error(testdata):
    with pytest.raises(TypeError, match="expected a boolean"):
        gguf2spm.inspect(testdata / "llama.gguf", keep_padding="yes")
