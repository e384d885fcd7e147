// The package in Node.

import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { promisify, stripVTControlCharacters } from "node:util";

import { open, TokenizerError } from "../package/src/node.js";
import { expect, gguf2spm, SAMPLE, scratch, test, testdata, WEB } from "./fixtures.js";

test("the example in the manual runs on the built package", async () => {
  const example = /```js\n(.*?)```/s.exec(readFileSync(path.join(WEB, "README.md"), "utf8"))?.[1] ?? "";
  const words = ["--input-type=module", "--eval", example.replace("model.gguf", SAMPLE)];
  const { stdout } = await promisify(execFile)(process.execPath, words, { cwd: path.join(WEB, "package") });
  expect(stripVTControlCharacters(stdout)).toMatch(/^byte-level-bpe false tokenizer.json \d+\n$/);
});

test("its reports are the command's", async () => {
  for (const name of ["bert.gguf", "t5.model", "gpt2.json", "gpt2.tiktoken", "llama-big-endian.gguf"]) {
    const { inspection } = await open(testdata(name)).summary();
    expect(inspection).toEqual(JSON.parse(gguf2spm("inspect", testdata(name), "--json")));
  }
  const model = open(testdata("llama.gguf"));
  await model.setOriginal(open(testdata("llama.model")));
  const printed = gguf2spm("check", testdata("llama.gguf"), "--against", testdata("llama.model"), "--json");
  expect(await model.check()).toMatchObject(JSON.parse(printed) as Record<string, unknown>);
  await expect(open("missing.gguf").summary()).rejects.toThrow(TokenizerError);
});

test("it reads a URL, and a template can ask for the date", async ({ host }) => {
  host.files.set("/org/repo/resolve/main/tokenizer.json", { content: readFileSync(testdata("gpt2.json")) });
  host.files.set("/org/repo/resolve/main/chat_template.jinja", { content: Buffer.from("{{ strftime_now('%Y') }}") });
  const input = open("hf://org/repo", { hub: host.url });
  expect((await input.chat([{ role: "user", content: "" }])).text).toMatch(/^2\d{3}$/);
  scratch("folder/tokenizer.json", readFileSync(testdata("gpt2.json")));
  scratch("folder/additional_chat_templates/rag.jinja", "{{ documents }}");
  expect((await open(scratch("folder")).summary()).inspection.chat_templates).toHaveProperty("rag");
});
