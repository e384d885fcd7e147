"""Our way of running a tokenizer.json against tokenizers 0.23, which transformers uses, on seeded files."""

import json
import random

import gguf2spm
import pytest
import tokenizers

LETTERS = "aabA ▁é語1'"
STRANGERS = "   \t\n\r23.,!_-sß²Ａ①\u0301\u3000\u200b\x00😀"
BYTES = tokenizers.pre_tokenizers.ByteLevel.alphabet()
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]


def gpt4(digits):
    return (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
        + digits
        + r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )


DIGIT_RULES = [r"\p{N}", r"\p{N}{1,2}", r"\p{N}{1,3}", r"\p{N}+"]
PATTERNS = [{"Regex": pattern} for pattern in ["", "a+", r"\s+", r"^\w", r"b$", r"\d{2}+", *map(gpt4, DIGIT_RULES)]]
PATTERNS += [{"String": text} for text in [" ", "ab", "▁", ""]]


def word(rng, letters, most):
    return "".join(rng.choices(letters, k=rng.randint(1, most)))


def flag(rng, share=0.5):
    return rng.random() < share


def metaspace(rng):
    scheme = rng.choice(["always", "first", "never"])
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": flag(rng)}


def byte_level(rng):
    return {"type": "ByteLevel", "add_prefix_space": flag(rng), "trim_offsets": True, "use_regex": flag(rng)}


def normalizer(rng):
    flags = {name: flag(rng) for name in ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"]}
    return rng.choice(
        [
            {"type": rng.choice(["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"])},
            {"type": "BertNormalizer", **flags},
            {"type": "Strip", "strip_left": flag(rng), "strip_right": flag(rng)},
            {"type": "Prepend", "prepend": "▁"},
            {"type": "Replace", "pattern": {"String": " "}, "content": rng.choice(["▁", "", "a"])},
            {"type": "Replace", "pattern": {"Regex": rng.choice([" {2,}", r"\A |[ ▁]+\z"])}, "content": " "},
        ]
    )


def pre_tokenizer(rng):
    return rng.choice(
        [
            {"type": rng.choice(["BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts"])},
            {"type": "Split", "pattern": rng.choice(PATTERNS), "behavior": "Isolated", "invert": False},
            {"type": "Split", "pattern": rng.choice(PATTERNS), "behavior": rng.choice(BEHAVIORS), "invert": flag(rng)},
            {"type": "Punctuation", "behavior": rng.choice(BEHAVIORS)},
            {"type": "Digits", "individual_digits": flag(rng)},
            {"type": "CharDelimiterSplit", "delimiter": "b"},
            {"type": "FixedLength", "length": 3},
            metaspace(rng),
            byte_level(rng),
        ]
    )


def decoder(rng):
    return rng.choice(
        [
            {"type": rng.choice(["Fuse", "ByteFallback"])},
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "WordPiece", "prefix": "##", "cleanup": flag(rng)},
            {"type": "BPEDecoder", "suffix": "</w>"},
            {"type": "CTC", "pad_token": "a", "word_delimiter_token": "b", "cleanup": flag(rng)},
            metaspace(rng),
            byte_level(rng),
        ]
    )


def bpe(rng, letters):
    prefix, suffix = rng.choices([("", ""), ("##", ""), ("", "</w>")], [4, 1, 1])[0]
    texts = [before + letter + after for letter in letters for before in {"", prefix} for after in {"", suffix}]
    texts, merges = sorted(set(texts)), []
    for _ in range(rng.choice([10, 200])):
        left, right = rng.choice(texts), rng.choice(texts)
        if right.startswith(prefix) and not (suffix and left.endswith(suffix)) and len(left + right) < 12:
            merges.append([left, right])
            texts.append(left + right.removeprefix(prefix))
    falls_back = flag(rng, 0.3)
    texts += [f"<0x{byte:02X}>" for byte in range(rng.choice([128, 256]) * falls_back)]
    return ["<unk>", *texts], {
        "merges": merges,
        "unk_token": rng.choice(["<unk>", None]),
        "continuing_subword_prefix": prefix or None,
        "end_of_word_suffix": suffix or None,
        "fuse_unk": flag(rng),
        "byte_fallback": falls_back,
        "ignore_merges": flag(rng, 0.3),
    }


def model(rng, kind, letters):
    texts, fields = ["<unk>", *letters, *(word(rng, letters, 4) for _ in range(80))], {"unk_token": "<unk>"}
    if kind == "BPE":
        texts, fields = bpe(rng, letters)
    elif kind == "WordPiece":
        texts += ["##" + text for text in texts[1:60]]
        fields |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": rng.choice([5, 100])}
    vocab = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    if kind == "Unigram":
        scores = [-rng.random() * 12 for _ in range(rng.choice([3, 100]))]
        return {"type": kind, "unk_id": 0, "vocab": [[text, rng.choice(scores)] for text in vocab]}
    return {"type": kind, **fields, "vocab": vocab}


def generated(seed, kind):
    """Any steps in any order, also orders that tokenizers 1.0 refuses."""
    rng = random.Random(seed)

    def sequence(field, step):
        return {"type": "Sequence", field: [step(rng) for _ in range(rng.randint(1, 3))]} if flag(rng, 0.7) else None

    steps = sequence("pretokenizers", pre_tokenizer)
    letters = LETTERS + ("ĠĊÃ©²2" if "ByteLevel" in json.dumps(steps) else "")
    flags = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    added = ["<x>", "b1b", "[é A]"][: rng.randint(0, 3)]
    return {
        "version": "1.0",
        "added_tokens": [{"id": 0, "content": text} | {name: flag(rng, 0.3) for name in flags} for text in added],
        "normalizer": sequence("normalizers", normalizer),
        "pre_tokenizer": steps,
        "decoder": sequence("decoders", decoder),
        "model": model(rng, kind, letters),
    }


def both(document, folder):
    theirs = tokenizers.Tokenizer.from_str(json.dumps(document))
    for token in document["added_tokens"]:
        token["id"] = theirs.token_to_id(token["content"])
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(document))
    return gguf2spm.Tokenizer(path), theirs


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["BPE", "Unigram", "WordPiece", "WordLevel"])
def test_generated_files_give_the_same_ids_and_text(tmp_path, kind):
    for seed in range(300 if kind == "BPE" else 60):
        ours, theirs = both(generated(seed, kind), tmp_path)
        rng = random.Random(seed)
        parts = [[*LETTERS], [*LETTERS, *STRANGERS], [*LETTERS, *"  1", "<x>", "b1b", "[é A]"]]
        texts = ["", " ", "<unk>"] + [word(rng, rng.choice(parts), rng.choice([3, 20, 200])) for _ in range(30)]
        for text in texts:
            ids = theirs.encode(text, add_special_tokens=False).ids
            assert ours.encode(text) == ids, (seed, text)
            assert ours.decode(ids) == theirs.decode(ids, skip_special_tokens=False), (seed, ids)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("digits", "count"), list(zip(DIGIT_RULES, [7, 4, 3, 1], strict=True)))
def test_gpt4s_pattern_keeps_its_own_rule_for_digits(tmp_path, digits, count):
    """tokenizers 1.0.1 cuts after three digits under two of these rules."""
    vocab = {text: at for at, text in enumerate([*sorted(BYTES), *("1" * length for length in range(2, 8))])}
    split = {"type": "Split", "pattern": {"Regex": gpt4(digits)}, "behavior": "Isolated", "invert": False}
    spell = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}
    document = {
        "added_tokens": [],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, spell]},
        "model": {"type": "BPE", "vocab": vocab, "merges": [], "ignore_merges": True},
    }
    ours, theirs = both(document, tmp_path)
    assert ours.encode("1" * 7) == theirs.encode("1" * 7).ids
    assert len(ours.encode("1" * 7)) == count


@pytest.mark.filterwarnings("ignore")
def test_only_a_start_that_the_normalizer_keeps_gets_the_first_prefix(testdata, tmp_path):
    gguf2spm.convert(testdata / "t5.gguf", tmp_path / "t5.json")
    document = json.loads((tmp_path / "t5.json").read_text(encoding="utf-8"))
    strip = {"type": "Strip", "strip_left": True, "strip_right": True}
    document["normalizer"] = {"type": "Sequence", "normalizers": [document["normalizer"], strip]}
    document["pre_tokenizer"] = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": True}
    ours, theirs = both(document, tmp_path)
    for text in ["the", " the", "\tthe", "\x01the", "\x01\x01the", "Ａthe", "ﬁt", "</s>the"]:
        assert ours.encode(text) == theirs.encode(text, add_special_tokens=False).ids, text
    assert ours.encode("the") != ours.encode(" the")


@pytest.mark.filterwarnings("ignore")
def test_a_run_of_whitespace_tokens_that_strip_is_read_once(tmp_path):
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    document = {
        "added_tokens": [plain | {"id": 2, "content": "\t", "rstrip": True}, plain | {"id": 3, "content": "\n"}],
        "model": {"type": "BPE", "vocab": {"a": 0, " ": 1}, "merges": []},
    }
    ours, theirs = both(document, tmp_path)
    rng = random.Random(0)
    for text in (word(rng, "a \t\n", 12) for _ in range(300)):
        assert ours.encode(text) == theirs.encode(text).ids, text
    assert ours.encode("\t\n" * 200_000 + "\t a") == [2, 3] * 200_000 + [2, 0]
