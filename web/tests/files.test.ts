// Local files: what the page says of them, and what it writes.

import { copyFileSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";

import { unzipSync } from "fflate";

import {
  choose,
  download,
  drop,
  expect,
  gguf2spm,
  ids,
  open,
  press,
  region,
  SAMPLE,
  sampleWith,
  scratch,
  shell,
  test,
  testdata,
} from "./fixtures.js";

test("the sample's fault is shown with both readings, and mended as the command mends it", async ({ page }) => {
  await press(page, "Try a sample");
  const verdict = region(page, "Verdict");
  await expect(region(page, "Summary")).toContainText(
    /Byte-level BPE.*Not recognised.*1,024 tokens.*<\|im_end\|>.*normalizer = none/,
  );
  await expect(verdict).toContainText(/Faulty: 1 fault.*marker-split.*<\|im_start\|>/);
  const { faults } = JSON.parse(gguf2spm("check", SAMPLE, "--json")) as { faults: { example: object }[] };
  const readings = { expected: await ids(verdict, "As trained"), llama_cpp: await ids(verdict, "In llama.cpp") };
  expect(faults[0]?.example).toMatchObject(readings);

  await press(page, "Mend the model");
  const mended = await download(page, "Download sample-fixed.gguf");
  copyFileSync(SAMPLE, scratch("sample.gguf"));
  shell(await verdict.getByText("gguf2spm fix").innerText());
  expect(mended.equals(readFileSync(scratch("sample-fixed.gguf")))).toBe(true);
  await open(page, scratch("sample-fixed.gguf"));
  await expect(verdict).toContainText("Sound");
});

test("each output has the bytes that its command writes, and a refusal says why", async ({ page }) => {
  const outputs = region(page, "Downloads");
  async function expectSame(button: string, name: string) {
    const bytes = await download(page, `${button} ${name}`);
    shell(await outputs.getByText(`-o ${name}`).first().innerText());
    expect(bytes.equals(readFileSync(scratch(name))), name).toBe(true);
  }
  await open(page, scratch("it's mine.gguf", readFileSync(testdata("gpt2.gguf"))));
  for (const name of ["tokenizer.json", "tokenizer.tiktoken", "tokenizer.gguf"]) await expectSame("Download", name);
  await expect(outputs).toContainText("which SentencePiece cannot express");
  await expectSame("Download approximate", "tokenizer.model");
  await expect(outputs).toContainText("only approximated");
  await expect(outputs.getByRole("listitem").filter({ hasText: "mistral-common" })).toContainText("Not possible");

  const zip = unzipSync(await download(page, "Download tokenizer/"));
  shell(await outputs.getByText("--to hf").innerText());
  const files = readdirSync(scratch("tokenizer")).map((name) => `tokenizer/${name}`);
  expect(zip).toEqual(Object.fromEntries(files.map((name) => [name, new Uint8Array(readFileSync(scratch(name)))])));

  await open(page, scratch("t5.gguf", readFileSync(testdata("t5.gguf"))));
  await expectSame("Download", "tokenizer.model");
  await open(page, scratch("small-tekken.json", readFileSync(testdata("small-tekken.json"))));
  await expectSame("Download", "tekken.json");
});

test("an original changes the verdict, and one that cannot be read changes nothing", async ({ page }) => {
  const verdict = region(page, "Verdict");
  await open(page, testdata("gpt2.gguf"));
  await expect(verdict).toContainText("Sound");
  await drop(verdict.getByText("Have the original"), testdata("llama.model"));
  await expect(verdict).toContainText(
    /Not this model’s original.*other-tokens.*gguf2spm check gpt2.gguf --against llama.model/,
  );
  await expect(page.getByRole("tabpanel")).toContainText("The ids differ");
  await press(page, "Remove the original");
  await expect(page.getByRole("tabpanel")).toContainText("Both give the same ids");
  await choose(verdict, testdata("text.txt"));
  await expect(verdict).toContainText(/Sound.*The original cannot be opened.*text.txt/);
});

test("a GGUF that comes with a tokenizer's file is checked against it", async ({ page }) => {
  await open(page, [testdata("llama.gguf"), scratch("tokenizer.model", readFileSync(testdata("llama.model")))]);
  await expect(region(page, "Verdict")).toContainText(/Faulty.*check llama.gguf --against tokenizer.model/);
  await open(page, [testdata("llama.gguf"), testdata("gpt2.json")]);
  await expect(region(page, "Verdict")).toContainText(/Not this model’s original.*--against gpt2.json/);
  await open(page, [testdata("gpt2.gguf"), testdata("text.txt")]);
  await expect(region(page, "Verdict")).toContainText(/Sound.*The original cannot be opened.*text.txt/);

  copyFileSync(testdata("llama.gguf"), scratch("both/model.gguf"));
  copyFileSync(testdata("llama.model"), scratch("both/tokenizer.model"));
  await open(page, scratch("both"), "Choose a folder");
  await press(page, "both/model.gguf");
  await expect(region(page, "Verdict")).toContainText(/Faulty.*check both\/model.gguf --against both/);
});

test("a command names the first of some loose shards, and never writes over its input", async ({ page }) => {
  const shards = [2, 1].map((number) => scratch(`m-0000${number}-of-00002.gguf`, readFileSync(SAMPLE)));
  await open(page, shards);
  await expect(region(page, "Summary")).toContainText("gguf2spm inspect m-00001-of-00002.gguf");

  await open(page, scratch("tokenizer.json", readFileSync(testdata("gpt2.json"))));
  const bytes = await download(page, "Download tokenizer.json");
  shell(await region(page, "Downloads").getByText("--to json").innerText());
  expect(bytes.equals(readFileSync(scratch("converted/tokenizer.json")))).toBe(true);
});

test("a fault that needs a flag shows the command with it", async ({ page }) => {
  gguf2spm("fix", SAMPLE, "-o", scratch("fixed.gguf"));
  const broken = readFileSync(scratch("fixed.gguf"), "latin1").replace("{% endfor %}", "{% endif  %}");
  await open(page, scratch("broken.gguf", Buffer.from(broken, "latin1")));
  await press(page, "Mend the model");
  await expect(region(page, "Verdict")).toContainText(/cannot mend.*gguf2spm fix broken.gguf.*--chat-template FILE/);
});

test("a model is mended from its original", async ({ page }) => {
  await open(page, testdata("llama.gguf"));
  await choose(region(page, "Verdict"), testdata("llama.model"));
  await expect(region(page, "Verdict")).toContainText("--against llama.model");
  await press(page, "Mend the model");
  await expect(region(page, "Verdict")).toContainText("--from llama.model");
  gguf2spm("fix", testdata("llama.gguf"), "--from", testdata("llama.model"), "-o", scratch("fixed.gguf"));
  expect((await download(page, "Download llama-fixed.gguf")).equals(readFileSync(scratch("fixed.gguf")))).toBe(true);

  // sentencepiece would spell this token out, which is no fault of llama.cpp.
  await page.getByRole("textbox", { name: "Text to tokenize" }).fill("</s>");
  await expect(page.getByRole("tabpanel")).toContainText(/Both give the same ids.*encode llama.model.*'<\/s>'/);
});

test("a folder is read with its side files, whether it is chosen or dropped", async ({ page }) => {
  const folder = scratch("folder");
  gguf2spm(SAMPLE, "--to", "hf", "-o", folder);
  const summary = region(page, "Summary");
  await open(page, folder, "Choose a folder");
  await expect(summary).toContainText(/Chat template.*gguf2spm inspect folder/s);
  await open(
    page,
    readdirSync(folder).map((name) => `${folder}/${name}`),
  );
  await expect(summary).toContainText(/Chat template.*gguf2spm inspect \./s);
  await drop(page.locator("header.top"), folder);
  await expect(summary).toContainText(/Chat template.*gguf2spm inspect folder/s);
  await expect(region(page, "Verdict")).toHaveCount(0);

  copyFileSync(SAMPLE, scratch("models/a.gguf"));
  copyFileSync(testdata("t5.gguf"), scratch("models/b.gguf"));
  await open(page, scratch("models"), "Choose a folder");
  await press(page, "models/b.gguf");
  await expect(summary).toContainText("Unigram");
});

test("a model of 5 GB is checked and mended without being read, and with no request", async ({ page, context }) => {
  // Past 4 GiB, it fits neither in WebAssembly's memory nor in 32 bits. The file takes no room on disk.
  const file = scratch("large.gguf", readFileSync(SAMPLE));
  truncateSync(file, 5e9);
  await page.waitForLoadState("networkidle");
  const requests: string[] = [];
  context.on("request", (request) => request.url().startsWith("blob:") || requests.push(request.url()));
  await open(page, file);
  await press(page, "Mend the model");
  await expect(region(page, "Verdict")).toContainText("5.0 GB, with the same tensors");
  await download(page, "Download tokenizer.json");
  expect(requests).toEqual([]);
  rmSync(file);
});

test("a bad file gets a clear message, and the next file replaces all of it", async ({ page }) => {
  const oversized = readFileSync(SAMPLE);
  oversized.writeBigUInt64LE(1n << 40n, 16);
  const bad: [string, Buffer | string, RegExp][] = [
    ["cut.gguf", readFileSync(SAMPLE).subarray(0, 5000), /cut off/],
    ["oversized.gguf", oversized, /limit/],
    ["empty.gguf", "", /empty/],
    ["page.gguf", "<!DOCTYPE html><html></html>", /HTML|web page/],
  ];
  await open(page, SAMPLE);
  await expect(region(page, "Verdict")).toContainText("Faulty");
  for (const [name, content, message] of bad) {
    await open(page, scratch(name, content));
    await expect(page.locator("#result").getByRole("alert")).toContainText(new RegExp(`${name}.*(${message.source})`));
    await expect(page.locator("#result").getByRole("region")).toHaveCount(0);
  }
  await open(page, SAMPLE);
  await open(page, testdata("gpt2.gguf"));
  await expect(region(page, "Verdict")).toContainText("Sound");
  await expect(page.locator("#result")).not.toContainText(/sample|im_end|cannot be opened/);
});

test("a model whose tokenizer is lost still gets a verdict", async ({ page }) => {
  await open(page, scratch("lost.gguf", sampleWith("tokenizer.ggml.merges", "tokenizer.ggml.merged")));
  await expect(region(page, "Verdict")).toContainText(/Faulty.*tokenizer.ggml.merges/);
});

test("tokens, names and templates stay text", async ({ page }) => {
  const model = sampleWith("<|endoftext|>", "<img src=x/>.")
    .toString("latin1")
    .replace("'<|im_start|>assistant", "'<b>bold</b>assistant.");
  await open(page, scratch("<i>name.gguf", Buffer.from(model, "latin1")));
  await expect(page.getByRole("heading", { name: "<i>name.gguf" })).toBeVisible();
  await expect(region(page, "Summary")).toContainText(/<img·src=x\/>.*<b>bold<\/b>/s);
  await page.getByRole("tab", { name: "Chat" }).click();
  await expect(page.getByRole("group", { name: "The text that the model sees" })).toContainText("<b>bold</b>");
  await expect(page.locator("#result").locator("img, b, i")).toHaveCount(0);
});
