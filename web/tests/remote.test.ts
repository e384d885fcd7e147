// URLs and addresses on the Hub, all of a local server.

import { readdirSync, readFileSync } from "node:fs";

import {
  expect,
  gguf2spm,
  open,
  openAddress,
  press,
  region,
  SAMPLE,
  sampleLongerBy,
  scratch,
  test,
  testdata,
} from "./fixtures.js";

/** Its header takes three ranges, and much more follows it. */
const model = () => Buffer.concat([sampleLongerBy(3 << 20), Buffer.alloc(12 << 20, "weights")]);

test("only a URL's header is downloaded, and the mended model streams to disk", async ({ page, host }) => {
  host.files.set("/model.gguf", { content: model() });
  await openAddress(page, ` ${host.url}/model.gguf?signature=secret `);
  await press(page, "Mend the model");
  await expect(region(page, "Verdict")).toContainText("Mended");
  expect(host.sent.bytes).toBe(4 << 20);
  await expect(page.locator("#result")).not.toContainText("secret");
  await expect(region(page, "Summary")).toContainText("Put the URL’s query in the place of");

  // No test can answer the browser's dialog, so the file goes to the site's private folder.
  await page.evaluate(async () => {
    const folder = await navigator.storage.getDirectory();
    Object.assign(window, { showSaveFilePicker: () => folder.getFileHandle("saved", { create: true }) });
  });
  await press(page, "Download model-fixed.gguf");
  await expect(region(page, "Verdict")).toContainText("Saved.");
  const saved = await page.evaluate(async () => {
    const file = await (await (await navigator.storage.getDirectory()).getFileHandle("saved")).getFile();
    return Array.from(new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer())));
  });
  gguf2spm("fix", scratch("model.gguf", model()), "-o", scratch("fixed.gguf"));
  expect(saved).toEqual(
    Array.from(new Uint8Array(await crypto.subtle.digest("SHA-256", readFileSync(scratch("fixed.gguf"))))),
  );

  host.files.set("/model.gguf", { content: readFileSync(SAMPLE) });
  await press(page, "Download model-fixed.gguf");
  await expect(region(page, "Verdict")).toContainText(/not saved.*has changed on its server/);
});

test("a repository is read as the command reads it, and offers its models", async ({ page, host }) => {
  const summary = region(page, "Summary");
  for (const [quant, name] of [
    ["F16", "gpt2"],
    ["Q4_K_M", "llama"],
    ["Q8_0", "t5"],
  ] as const) {
    host.files.set(`/org/quants/resolve/main/m-${quant}.gguf`, { content: readFileSync(testdata(`${name}.gguf`)) });
  }
  await openAddress(page, "org/quants");
  await press(page, "m-Q8_0.gguf");
  await expect(summary).toContainText(/Unigram.*gguf2spm inspect hf:\/\/org\/quants\/m-Q8_0.gguf/);
  await openAddress(page, "hf://org/quants:q4_k_m");
  await expect(summary).toContainText("SentencePiece BPE");
  await expect(region(page, "Verdict")).toContainText("gguf2spm check hf://org/quants:q4_k_m");
  await openAddress(page, "org/quants:Q2_K");
  await expect(page.locator("#result")).toContainText(/cannot be opened.*Choose a model/);
  await openAddress(page, `${host.url}/org/quants/resolve/main/m-Q8_0.gguf?download=true`);
  await expect(summary).toContainText(/Unigram.*m-Q8_0.gguf(?!\?)/);
  await openAddress(page, `${host.url}/org/quants/blob/main/m-F16.gguf`);
  await expect(summary).toContainText("Byte-level BPE");

  gguf2spm(SAMPLE, "--to", "hf", "-o", scratch("folder"));
  for (const name of readdirSync(scratch("folder"))) {
    host.files.set(`/org/original/resolve/main/${name}`, { content: readFileSync(scratch(`folder/${name}`)) });
  }
  await open(page, SAMPLE);
  await page.getByRole("textbox", { name: "URL or Hub address of the original" }).fill("org/original");
  await page.keyboard.press("Enter");
  await expect(region(page, "Verdict")).toContainText("--against hf://org/original");
  await openAddress(page, `${host.url}/org/original/resolve/main/tokenizer.json`);
  await expect(summary).toContainText(/tokenizer.json.*Chat template/);
});

test("a refused URL gets a clear message, and a server without ranges a notice", async ({ page, host }) => {
  const refusals = [
    [{ status: 404 }, "not found on the server (HTTP 404)"],
    [{ status: 403 }, "denies access (HTTP 403)"],
    [{ status: 401, headers: { "x-error-code": "GatedRepo" } }, "gated"],
    [{ content: readFileSync(SAMPLE), lacksCors: true }, "CORS"],
    [{ status: 503 }, "HTTP 503"],
  ] as const;
  for (const [served, message] of refusals) {
    host.files.set("/model.gguf", served);
    await openAddress(page, `${host.url}/model.gguf`);
    await expect(page.locator("#result").getByRole("alert")).toContainText(message);
  }
  host.files.set("/model.gguf", { content: model(), lacksRanges: true });
  await press(page, "Try again");
  await expect(region(page, "Summary")).toContainText(/Downloaded4.2 MB.*does not support ranges/);
  await openAddress(page, "my model");
  await expect(region(page, "Open a model")).toContainText("Write a URL");
});

test("work can be cancelled, and the page goes on from where it was", async ({ page, host }) => {
  host.files.set("/slow.gguf", { stalls: true });
  await openAddress(page, `${host.url}/slow.gguf`);
  await expect(page.getByRole("progressbar", { name: "Reading the header" })).toBeVisible();
  await press(page, "Cancel");
  await expect(page.locator("#result")).toContainText("Cancelled");

  await open(page, SAMPLE);
  await page.getByRole("textbox", { name: "URL or Hub address of the original" }).fill(`${host.url}/slow.gguf`);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("progressbar", { name: "Reading the original" })).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(region(page, "Verdict")).toContainText(/Faulty.*Cancelled/);
  await page.getByRole("textbox", { name: "Text to tokenize" }).fill("<|im_start|>");
  await expect(page.getByRole("tabpanel")).toContainText("The ids differ");
});
