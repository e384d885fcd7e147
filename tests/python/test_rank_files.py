"""Rank files and tekken.json, judged by tiktoken and mistral-common."""

import base64
import json
import random
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import gguf2spm
import mistral_common
import pytest
import tiktoken
import tokenizers
from mistral_common.protocol.instruct.messages import AssistantMessage, SystemMessage, UserMessage
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from tiktoken.load import load_tiktoken_bpe

PARTS = [*"aZ19 .,'(/\t\n\r\x0b\x85\xa0éßǅʰ中あ한\u0301\u200d٣²🐉", "  ", "'s", "'LL", "the", " sea", "<sep>", "\r\n"]
CHAT = ChatCompletionRequest(
    messages=[
        SystemMessage(content="Be brief."),
        UserMessage(content="How deep is the sea?"),
        AssistantMessage(content="Very."),
        UserMessage(content="Thanks"),
    ]
)


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    """tiktoken would keep each file under a hash of its path."""
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")


@pytest.fixture
def texts(rows):
    generator = random.Random(15)
    return [row["text"] for row in rows] + ["".join(generator.choices(PARTS, k=12)) for _ in range(300)]


def encoding(source, folder, **overrides):
    gguf2spm.convert(source, folder / "out.tiktoken", **overrides)
    ranks = load_tiktoken_bpe(str(folder / "out.tiktoken"))
    return tiktoken.Encoding("out", mergeable_ranks=ranks, **gguf2spm.inspect(source, **overrides)["tiktoken"])


def tokenizer(source, **overrides):
    return tokenizers.Tokenizer.from_str(gguf2spm.to_tokenizer_json(source, **overrides))


def ids(judge, text):
    return judge.encode(text, add_special_tokens=False).ids


def test_tiktoken_gives_the_originals_ids_and_text(testdata, rows, tmp_path):
    ours = encoding(testdata / "gpt2.gguf", tmp_path)
    for row in rows:
        assert ours.encode(row["text"], allowed_special="all") == row["gpt2"]
        assert ours.decode(row["gpt2"]) == row["text"]


def test_every_pre_tokenizer_is_exact_or_says_why_not(testdata, texts, tmp_path):
    usage = subprocess.run([sys.executable, "-m", "gguf2spm", "x", "--pre", "help"], capture_output=True, text=True)
    exact = set()
    for pre in re.search(r"known names are (.*)", usage.stderr)[1].split(", "):
        report = gguf2spm.inspect(testdata / "gpt2.gguf", pre=pre)
        output = report["outputs"]["tiktoken"]
        if not output["possible"]:
            assert re.search("several patterns|only byte-level BPE|space before|normalizer", output["reason"])
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", gguf2spm.ConversionWarning)
            ours, judge = (
                encoding(testdata / "gpt2.gguf", tmp_path, pre=pre),
                tokenizer(testdata / "gpt2.gguf", pre=pre),
            )
        assert bool(output["findings"]) == report["text_handling"]["nfc"]
        for text in texts:
            normalized = judge.normalizer.normalize_str(text) if judge.normalizer else text
            assert ours.encode(normalized, allowed_special="all") == ids(judge, text), (pre, text)
        exact.add(pre)
    # Bloom's pattern leaves text between its matches, which tiktoken would drop.
    assert {"gpt-2", "llama-bpe", "qwen2", "gpt-4o", "tekken", "kimi-k2", "bloom"} <= exact


def random_words(generator, count):
    return ["".join(generator.choices("abc", k=generator.randint(2, 5))) for _ in range(count)]


def test_any_list_of_merges_is_exact_or_says_why_not(testdata, tmp_path):
    file = json.loads((testdata / "gpt2.json").read_text(encoding="utf-8")) | {"added_tokens": []}
    alphabet, generator, exact = list(file["model"]["vocab"])[:256], random.Random(15), 0
    for _ in range(200):
        words, merges = list("abc"), []
        for _ in range(generator.randint(1, 8)):
            merges.append(generator.choices(words, k=2))
            words = list(dict.fromkeys([*words, "".join(merges[-1])]))
        vocab = {text: rank for rank, text in enumerate(alphabet + words[3:])}
        file["model"] |= {"vocab": vocab, "merges": merges, "ignore_merges": generator.random() < 0.5}
        source = json.dumps(file).encode()
        try:
            ours = encoding(source, tmp_path, strict=True)
        except gguf2spm.Error as error:
            assert re.search("ids are not ranks|merging never produces", str(error))
            continue
        judge = tokenizers.Tokenizer.from_str(source.decode())
        for text in words + ["".join(generator.choices(words, k=4)) for _ in range(50)]:
            assert ours.encode(text) == ids(judge, text), (merges, text)
        exact += 1
    assert 50 < exact < 200


def test_any_rank_file_is_read_as_tiktoken_reads_it(testdata):
    generator, pattern = random.Random(15), gguf2spm.inspect(testdata / "gpt2.gguf")["tiktoken"]["pat_str"]
    for _ in range(100):
        words = list(dict.fromkeys(random_words(generator, 40) + ["a" * 2**power for power in range(1, 10)]))
        tokens = [bytes([byte]) for byte in range(256)] + [word.encode() for word in words]
        ranks = dict(zip(tokens, generator.sample(range(400), len(tokens))))
        file = b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items())
        ours = tokenizer(file, pre="gpt-2", strict=True)
        judge = tiktoken.Encoding("in", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
        for text in words + ["".join(generator.choices(words, k=4)) for _ in range(50)]:
            assert ids(ours, text) == judge.encode(text)


@pytest.mark.parametrize("name", ["tekken_240718.json", "tekken_240911.json"])
def test_mistrals_own_files_go_through_both_formats(name, texts, tmp_path):
    real = Path(mistral_common.__file__).parent / "data" / name
    gguf2spm.convert(real, tmp_path / "tekken.json", strict=True)
    original, written = (MistralTokenizer.from_file(path) for path in (real, tmp_path / "tekken.json"))
    assert written.encode_chat_completion(CHAT).tokens == original.encode_chat_completion(CHAT).tokens
    original, written = (each.instruct_tokenizer.tokenizer for each in (original, written))
    assert (written.vocab(), written.image) == (original.vocab(), original.image)
    as_json = tokenizer(real)
    for text in texts:
        assert as_json.encode(text).ids == written.encode(text, True, False) == original.encode(text, True, False)


@pytest.mark.parametrize("version", ["v1", "v2", "v3", "v7", "v11", "v13"])
def test_mistral_common_loads_each_version(testdata, rows, tmp_path, version):
    source = gguf2spm.to_tokenizer_json(testdata / "small-tekken.json").encode()
    gguf2spm.convert(source, tmp_path / "tekken.json", tekken_version=version, strict=True)
    loaded = MistralTokenizer.from_file(tmp_path / "tekken.json")
    tekken = loaded.instruct_tokenizer.tokenizer
    assert (tekken.version.value, loaded.encode_chat_completion(CHAT).tokens[0]) == (version, 1)
    assert [tekken.encode(row["text"], False, False) for row in rows] == [row["tekken"] for row in rows]


def test_an_assumed_version_is_a_warning(testdata, tmp_path):
    source = gguf2spm.to_tokenizer_json(testdata / "small-tekken.json").encode()
    with pytest.warns(gguf2spm.ConversionWarning, match="tekken-version-assumed"):
        gguf2spm.convert(source, tmp_path / "tekken.json")
    with pytest.raises(gguf2spm.Error, match="unknown Tekken version"):
        gguf2spm.convert(source, tmp_path / "tekken.json", tekken_version="latest")


def test_the_example_of_the_manual_runs(testdata, tmp_path, monkeypatch):
    shutil.copytree(testdata, tmp_path / "testdata")
    monkeypatch.chdir(tmp_path)
    page = (testdata.parent / "docs" / "converting.md").read_text(encoding="utf-8")
    for block in re.findall(r"```sh\n(.*?)```", page, re.S):
        subprocess.run(["sh", "-ec", block.replace("gguf2spm ", f"'{sys.executable}' -m gguf2spm ")], check=True)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(block, names)
    assert names["encoding"].encode("the sea") == ids(tokenizer("testdata/gpt2.gguf"), "the sea")
    assert names["mistral"].instruct_tokenizer.tokenizer.n_words == 580
