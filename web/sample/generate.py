"""Makes sample.gguf, the model that the page offers. It needs the packages of tests/python/requirements.txt.

It has a fault that published models have: the markers of its chat template are typed as ordinary tokens.
"""

import json
from pathlib import Path

import gguf
import numpy
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

HERE = Path(__file__).parent
TEXTS = HERE.parent.parent / "src/ops/compare/agreement"
MARKERS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{% for message in messages %}{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
# The words that the page starts with, so that it shows whole ones.
WORDS = "Hello, world! The model reads tokens, not words.\nsystem\nuser\nassistant\nYou are helpful. What is a token?"

tokenizer = Tokenizer(models.BPE())
tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
corpus = [(TEXTS / name).read_text("utf-8") for name in ("prose.txt", "code.txt")] + [WORDS] * 5
alphabet = pre_tokenizers.ByteLevel.alphabet()
tokenizer.train_from_iterator(corpus, trainers.BpeTrainer(vocab_size=1021, initial_alphabet=alphabet))
model = json.loads(tokenizer.to_str())["model"]
tokens = sorted(model["vocab"], key=model["vocab"].get) + MARKERS

writer = gguf.GGUFWriter(HERE / "sample.gguf", "llama")
writer.add_name("Sample")
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("gpt-2")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if text == MARKERS[0] else gguf.TokenType.NORMAL for text in tokens])
writer.add_token_merges([" ".join(merge) for merge in model["merges"]])
writer.add_bos_token_id(tokens.index("<|endoftext|>"))
writer.add_eos_token_id(tokens.index("<|im_end|>"))
writer.add_add_bos_token(False)
writer.add_chat_template(TEMPLATE)
writer.add_tensor("token_embd.weight", numpy.arange(2 * len(tokens), dtype=numpy.float32).reshape(-1, 2))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
