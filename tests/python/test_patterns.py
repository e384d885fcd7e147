"""Patterns and steps that tokenizers 0.23 and 1.0 both load, but read differently. The original is 0.23's reading."""

import json
import random

import current
import gguf2spm
import pytest
from tokenizers import Regex, Tokenizer, normalizers

pytestmark = pytest.mark.filterwarnings("ignore")

LETTERS = "aab ABcsSßéÉ語\n\n\r\t\x0b\x00\x85\xa0\u3000\u2028\u200b\u200d\ue000 12٣².,!+-~$[]:。€😀\u0301_pPL"
TEXTS = ["a\n", "a\n\n", "aaaaab", "aB c C", "pL PL", "ss ß SS"]
TEXTS += ["".join(random.Random(seed).choices(LETTERS, k=12)) for seed in range(200)]
CLASSES = ["alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "word"]

RESPELLED = [f"[[:{name}:]]+" for name in CLASSES]
RESPELLED += ["[[:^alpha:]]+", "[^[:alpha:]1]+", r"\p{Word}+", r"[\P{Word}a]+", r"\p{^Graph}+", r"\p{Print}+", r"\pL"]
RESPELLED += ["(?m).{1,3}", r"(?m:a.)|b.|[.]", r"a\Z"]
REFUSED = ["(?-m)^a", "(?i)ss", "(?i:ß)", r"(?i)\p{Lu}", "a(?i)b|c", r"\xc3\xa9", "a{2}?b", "[+--]", "[a~~b]"]
REFUSED += ["((?i)a)b"]
# Each looks like one of the above.
SOUND = ["[:alpha:]+", "[[:xdigit:]]+", r"\p{Alpha}+", r"\\pL", "(?m)^a", r"(?m:a)[.]|b.", "ss|ß", "(?i:a)ss"]
SOUND += [r"(?i)a|\p{L}+", "a|(?i)b|c", r"\x{e9}|\x61", "a{1,2}?b", r"[+\-\-]", "--|~~", r"[](?m).]", r"\.{2}\?"]
SOUND += ["(?:(?i)a)b", "(?i)(a)b"]


def write(path, **stages):
    """WordPiece over single letters, so that the ids show where each word starts."""
    letters = sorted(set(LETTERS + "".join(TEXTS)))
    vocab = {text: id for id, text in enumerate(["[UNK]", *letters, *("##" + letter for letter in letters)])}
    model = {"type": "WordPiece", "vocab": vocab, "unk_token": "[UNK]"}
    model |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    path.write_text(json.dumps({"version": "1.0", "added_tokens": [], "model": model} | stages))
    return path


def split(pattern):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def ids(path):
    return [it.ids for it in Tokenizer.from_file(str(path)).encode_batch(TEXTS, add_special_tokens=False)]


def convert(original):
    """The output, whose ids are the original's in `encode` and in both versions."""
    output, expected = original.with_name("out.json"), ids(original)
    gguf2spm.convert(original, output)
    assert gguf2spm.Tokenizer(original).encode_batch(TEXTS) == expected == ids(output)
    assert not current.PYTHON or current.encode("tokenizers", output, TEXTS) == expected
    return json.loads(output.read_bytes())


def differs_in_1_0(original):
    return not current.PYTHON or current.encode("tokenizers", original, TEXTS) != ids(original)


@pytest.mark.parametrize("pattern", RESPELLED)
def test_a_pattern_is_respelled(pattern, tmp_path):
    original = write(tmp_path / "in.json", pre_tokenizer=split(pattern))
    assert differs_in_1_0(original) and convert(original)["pre_tokenizer"] != split(pattern)


@pytest.mark.parametrize("pattern", SOUND)
def test_a_pattern_that_both_read_alike_stays(pattern, tmp_path):
    assert convert(write(tmp_path / "in.json", pre_tokenizer=split(pattern)))["pre_tokenizer"] == split(pattern)


@pytest.mark.parametrize("pattern", REFUSED)
def test_a_pattern_without_a_common_spelling_is_refused(pattern, tmp_path):
    original = write(tmp_path / "in.json", pre_tokenizer=split(pattern))
    assert differs_in_1_0(original)
    with pytest.raises(gguf2spm.Error, match="read in different ways"):
        gguf2spm.Tokenizer(original)


def test_a_respelled_class_has_the_same_characters(tmp_path):
    text = "".join(chr(code) for code in [*range(0xD800), *range(0xE000, 0x20000), *range(0xE0000, 0xE0200)])
    for pattern in [f"[[:{name}:]]" for name in CLASSES] + [r"\p{Word}", r"[\p{Word}]", r"\P{Graph}"]:
        step = {"type": "Replace", "pattern": {"Regex": pattern}, "content": ""}
        written = gguf2spm.to_tokenizer_json(write(tmp_path / "in.json", normalizer=step))
        expected = normalizers.Replace(Regex(pattern), "").normalize_str(text)
        assert Tokenizer.from_str(written).normalizer.normalize_str(text) == expected, pattern


def test_format_2_is_refused_where_its_pattern_would_change_its_meaning(tmp_path):
    step = {"type": "Split", "pattern": {"Regex": {"pattern": "[[:alpha:]]+", "syntax": "oniguruma"}}}
    with pytest.raises(gguf2spm.Error, match="in another syntax"):
        gguf2spm.Tokenizer(write(tmp_path / "in.json", version="2.0", pre_tokenizer=step))


ENDS = {"cls": ["a", 1], "sep": ["b", 2]}
OFFSETS = {"trim_offsets": True, "add_prefix_space": True}
PARTS = [{"Sequence": {"id": name, "type_id": 0}} for name in "AB"]
UNTYPED = [
    ("normalizer", {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}),
    ("normalizer", {"normalizers": [{"strip_left": True, "strip_right": False}, {"prepend": "a"}]}),
    ("normalizer", {"pattern": {"Regex": "[[:upper:]]"}, "content": "b"}),
    ("post_processor", ENDS),
    ("post_processor", ENDS | OFFSETS),
    ("post_processor", ENDS | {"type": "RobertaProcessing"}),
    ("post_processor", {"single": PARTS[:1], "pair": PARTS, "special_tokens": {}}),
    ("decoder", {"suffix": "a"}),
    ("decoder", {"prefix": "##", "cleanup": True}),
    ("decoder", {"pad_token": "a", "word_delimiter_token": "b", "cleanup": True}),
    ("decoder", {"pattern": {"String": "#"}, "content": ""}),
    ("decoder", {"content": "#", "start": 2, "stop": 0}),
]


@pytest.mark.parametrize(("stage", "step"), UNTYPED)
def test_a_step_gets_the_type_that_its_fields_show(stage, step, tmp_path):
    original = write(tmp_path / "in.json", **{stage: step})
    assert convert(original)[stage]["type"] == json.loads(Tokenizer.from_file(str(original)).to_str())[stage]["type"]
