"""Chats and datasets, judged by transformers, tokenizers and NumPy."""

import gzip
import json
import pickle
import random
import subprocess
import sys

import gguf2spm
import numpy
import pytest
import tokenizers
import transformers

TEMPLATE = """{{ bos_token }}{% if tools %}{{ tools | tojson }}{% endif %}
{% for message in messages %}
{% if message.role == 'robot' %}{{ raise_exception('no robots') }}{% endif %}
{{ message.role + ': ' + message.content | trim + eos_token }}
{% endfor %}
{% if add_generation_prompt %}assistant:{% endif %}"""
CHAT = [{"role": "user", "content": "the sea "}, {"role": "assistant", "content": "海"}]
TOOLS = [{"type": "function", "function": {"name": "tide", "description": "Höhe <m>", "default": 0.1 + 0.2}}]
MODELS = ["llama", "t5", "gpt2", "bert"]


def command(*arguments, status=0):
    done = subprocess.run([sys.executable, "-m", "gguf2spm", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def ids_in(text):
    return [json.loads(line)["input_ids"] for line in text.splitlines()]


def library(model):
    return tokenizers.Tokenizer.from_str(gguf2spm.to_tokenizer_json(model))


@pytest.fixture
def llama(testdata, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.jinja").write_text(TEMPLATE)
    return testdata / "llama.gguf"


@pytest.fixture
def judge(llama):
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=library(llama), bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE
    )


def test_chats_have_the_ids_of_transformers(llama, judge, tmp_path):
    share_gpt = [{"from": "human", "value": "the sea "}, {"from": "gpt", "value": "海"}]
    records = [{"a": {"m": CHAT}}, {"a": {"m": share_gpt}, "tools": TOOLS}, {"a.m": CHAT, "tools": json.dumps(TOOLS)}]
    (tmp_path / "d.gz").write_bytes(gzip.compress(lines(records[:1])) + gzip.compress(lines(records[1:])))
    options = {"add_generation_prompt": True, "return_dict": False}
    expected = [judge.apply_chat_template(CHAT, tools=tools, **options) for tools in (None, TOOLS, TOOLS)]
    flags = ["--jsonl", "a.m", "--chat-template", "t.jinja", "--generation-prompt"]
    assert ids_in(command("encode", llama, "--file", "d.gz", "--bos", *flags).stdout) == expected

    same = {"jsonl": "a.m", "chat_template": "t.jinja", "generation_prompt": True}
    assert gguf2spm.count(llama, "d.gz", lengths="n", **same)["longest"] == len(expected[1])
    assert (tmp_path / "n").read_text().split() == [str(len(ids)) for ids in expected]
    assert set(expected[1]) <= set(gguf2spm.prune(llama, "small.json", corpus_files="d.gz", **same))
    ours = gguf2spm.Tokenizer(llama)
    assert ours.apply_chat_template(CHAT, tools=TOOLS, chat_template=TEMPLATE, **options) == expected[1]


@pytest.mark.parametrize(
    "expression",
    [
        "x",
        "x | string ~ x",
        "x | trim",
        "x.list | join('|')",
        "x | tojson",
        "x | tojson(indent=4, sort_keys=true)",
        "x | tojson(ensure_ascii=true, separators=(',', ':'))",
        "{'b': 1, 'a': []} | tojson(indent=1)",
        "x.text[x.text.find('\"'):]",
        "x.text.strip() ~ x.text.split()",
        "'<' + x.text | safe + '\"'",
        "x.text | e",
        "x.text | indent(2, first=true) ~ x.text | indent(blank=true) ~ x.text.splitlines()",
        "x.list[1:] + [1]",
        "strftime_now('%d %b %Y')",
        "pad_token is defined",
        "[{'items': {'a': 1}}.items.a is defined, x.items is defined, namespace(items=1).items]",
        "messages[0] | tojson",
    ],
)
def test_values_are_written_as_python_writes_them(llama, judge, expression):
    numbers = [1e-5, 1e16, 1e15, 0.0001, 2.2250738585072014e-308, -0.0, *(random.Random(n).random() for n in range(99))]
    x = {"text": '\x1f海 it\'s "e\u0301" <\xa0\u200b\x7f🐉\n', "list": [None, True, "it's", {}, numbers]}
    options = {"chat_template": "{{ " + expression + " }}", "tokenize": False, "x": x}
    chat = [{"role": "assistant", "content": None, "reasoning": "hm"}]
    assert gguf2spm.Tokenizer(llama).apply_chat_template(chat, **options) == judge.apply_chat_template(chat, **options)


def test_a_long_chat_is_rendered_and_a_runaway_template_is_not(llama, judge):
    chat, ours = [{"role": "user", "content": "the sea\n" * 200_000}, *CHAT * 100], gguf2spm.Tokenizer(llama)
    growing = "{% set n = namespace(s='') %}{% for m in messages %}{% set n.s = n.s + m.content.replace('a', 'b') %}"
    for template in (TEMPLATE, growing + "{% endfor %}{{ n.s }}"):
        options = {"chat_template": template, "tokenize": False}
        assert ours.apply_chat_template(chat, **options) == judge.apply_chat_template(chat, **options)
    with pytest.raises(gguf2spm.Error, match="past the limit"):
        ours.apply_chat_template(chat, chat_template=growing + "{% set n.s = n.s + n.s %}{% endfor %}")


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"m": [{"role": "robot", "content": ""}]}, "no robots"),
        ({"m": [{"from": "bing", "value": ""}]}, "no known speaker"),
        ({"m": [{"content": ""}]}, "message 1 has neither"),
        ({"m": []}, "no messages"),
        ({"m": CHAT, "tools": {"name": "tide"}}, "no list of objects"),
        ({"m": CHAT, "tools": [{"most": 10**30}]}, "64 bits"),
        ({"m": "the sea"}, "is a string"),
    ],
)
def test_a_bad_chat_is_named_and_nothing_is_written(llama, tmp_path, record, message):
    (tmp_path / "d").write_bytes(lines([{"m": CHAT}, record]))
    flags = ["--jsonl", "m", "--chat-template", "t.jinja", "-o", "ids.npy", "--lengths", "n"]
    said = command("encode", llama, "--file", "d", *flags, status=1).stderr
    assert "d, line 2: " in said and message in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["d", "t.jinja"]


def test_files_that_cannot_give_the_right_ids_are_refused(llama, tmp_path):
    data = lines([{"m": CHAT}] * 3)
    for name, content in {"d.jsonl": data, "cut": gzip.compress(data)[:-9], "p": b"PAR1\x15\x04"}.items():
        (tmp_path / name).write_bytes(content)
    chat = ["--jsonl", "m", "--chat-template", "t.jinja"]
    for flags, message in [
        (["d.jsonl"], "pass --jsonl FIELD"),
        (["cut", *chat], "cannot be unpacked as gzip"),
        (["p", *chat], "it is Parquet"),
        (["d.jsonl", *chat, "--no-special"], "leave out --no-special"),
        (["d.jsonl", *chat, "--engine", "sentencepiece"], "pass --engine tokenizers"),
        (["d.jsonl", *chat, "-o", "d.jsonl"], "same file"),
        (["d.jsonl", *chat, "--lengths", "t.jinja"], "same file"),
        (["d.jsonl", *chat, "-o", "ids.txt"], ".jsonl, .npy or .bin"),
    ]:
        assert message in command("encode", llama, "--file", *flags, status=1).stderr
    assert (tmp_path / "d.jsonl").read_bytes() == data


def test_a_long_text_has_the_ids_that_it_has_in_one_piece(llama, testdata, tmp_path):
    words = (testdata / "text.txt").read_text(encoding="utf-8").split(" ") + ["\r\n", "   ", "l" * 300]
    text = " ".join(random.Random(26).choices(words, k=60_000))[:270_000]
    assert len(text) == 270_000
    (tmp_path / "long.txt").write_bytes(text.encode())
    (tmp_path / "long.jsonl").write_bytes(lines([{"text": text}, {"text": ""}]))
    model = testdata / "gpt2.gguf"
    eos = gguf2spm.inspect(model)["special_tokens"]["eos"]["id"]
    ids = [*library(model).encode(text, add_special_tokens=False).ids, eos]
    assert ids_in(command("encode", model, "--file", "long.txt", "--eos").stdout) == [ids]
    command("encode", model, "--file", "long.jsonl", "--jsonl", "text", "--eos", "-o", "ids.npy")
    assert numpy.load("ids.npy").dtype == numpy.uint16 and numpy.load("ids.npy").tolist() == [*ids, eos]


@pytest.mark.parametrize("name", MODELS)
def test_lookups_flat_batches_streams_and_pickles(testdata, rows, name):
    model = testdata / f"{name}.gguf"
    ours, theirs = pickle.loads(pickle.dumps(gguf2spm.Tokenizer(model))), library(model)
    assert {ours.id_to_token(id): id for id in range(len(ours))} == theirs.get_vocab()
    assert all(ours.token_to_id(token) == id for token, id in theirs.get_vocab().items())
    assert (ours.id_to_token(-1), ours.id_to_token(len(ours)), ours.token_to_id("no such token")) == (None,) * 3
    ids, offsets = ours.encode_flat(row["text"] for row in rows)
    assert [list(ids[start:end]) for start, end in zip(offsets, offsets[1:])] == [row[name] for row in rows]
    stream = ours.decode_stream()
    for ids in [*(row[name] for row in rows), ours.encode("<s>the</s><s> sea</s>")]:
        assert "".join(map(stream.step, ids)) + stream.finish() == ours.decode(ids)


@pytest.mark.parametrize("name", MODELS)
def test_special_tokens_can_stay_text(testdata, name):
    ours = gguf2spm.Tokenizer(testdata / f"{name}.gguf")
    eos = ours.inspect()["special_tokens"]["eos"]
    assert eos["id"] in ours.encode("the" + eos["text"])
    assert eos["id"] not in ours.encode("the" + eos["text"], special=False)
    assert ours.encode("the sea", special=False) == ours.encode("the sea")


def test_a_text_cannot_forge_a_marker_that_is_not_called_special(testdata, tmp_path):
    theirs = tokenizers.Tokenizer.from_file(str(testdata / "gpt2.json"))
    markers, words = ["<｜User｜>", "<think>", "</s>"], ["<table>", "harbourage"]
    spelled = [theirs.encode(text).ids for text in markers]
    theirs.add_tokens(markers + words)
    theirs.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "chat_template.jinja").write_text("{{ '<think>' + messages[0].content }} harbourage")
    ours, whole = gguf2spm.Tokenizer(tmp_path), [[theirs.token_to_id(text)] for text in markers + words]
    assert ours.encode_batch(markers + words) == whole
    assert ours.encode_batch(markers + words, special=False) == spelled + whole[3:]


def test_a_pickle_never_gives_another_tokenizer(testdata, tmp_path):
    path = tmp_path / "tokenizer"
    pickles = []
    for name in ("llama.gguf", "llama.model"):
        path.write_bytes((testdata / name).read_bytes())
        pickles.append(pickle.dumps(gguf2spm.Tokenizer(path)))
    assert pickle.loads(pickles[1]).encode("the sea") == [262, 269, 334]
    path.write_bytes((testdata / "t5.model").read_bytes())
    assert pickle.loads(pickles[0]).encode("the sea") == [262, 269, 334]
    with pytest.raises(gguf2spm.Error, match="has changed"):
        pickle.loads(pickles[1])


def test_zstd_frames_and_a_vocabulary_past_16_bits(llama, tmp_path):
    def frame(data):
        return b"\x28\xb5\x2f\xfd\x20" + bytes([len(data)]) + (len(data) << 3 | 1).to_bytes(3, "little") + data

    (tmp_path / "d.zst").write_bytes(frame(lines([{"text": "w65536"}])) + frame(lines([{"text": "w7"}])))
    words = tokenizers.models.WordPiece({f"w{id}": id for id in range(65_537)}, unk_token="w0")
    tokenizers.Tokenizer(words).save("large.json")
    command("encode", "large.json", "--file", "d.zst", "--jsonl", "text", "-o", "ids.bin")
    assert numpy.fromfile("ids.bin", "<u4").tolist() == [65_536, 7]


def test_a_chat_with_tools_gets_the_models_template_for_tools(llama, judge):
    judge.chat_template = {"default": TEMPLATE, "tool_use": "the tools " + TEMPLATE}
    judge.save_pretrained("folder")
    for tools in (None, TOOLS):
        expected = judge.apply_chat_template(CHAT, tools=tools, return_dict=False)
        assert gguf2spm.Tokenizer("folder").apply_chat_template(CHAT, tools=tools) == expected
