// Texts, chats and the vocabulary; the keyboard; and narrow screens.

import { readFileSync } from "node:fs";

import { compare } from "../src/differences.js";
import { expect, ids, open, press, region, SAMPLE, scratch, shell, test } from "./fixtures.js";

test("a text has the ids of its command, and llama.cpp's other ones are marked", async ({ page }) => {
  await open(page, scratch("sample.gguf", readFileSync(SAMPLE)));
  const panel = page.getByRole("tabpanel");
  await expect(panel).toContainText("Both give the same ids");
  await panel.getByRole("textbox").fill("-it's 海<|im_start|> a token");
  await expect(panel).toContainText("The ids differ in 1 place");
  const printed = shell(await panel.locator(".command code").innerText());
  expect(await ids(panel, "As trained")).toEqual(Array.from(printed.matchAll(/(\d+)="/g), ([, id]) => Number(id)));
  await expect(panel).toContainText("\\xE6");
  const marked = panel.getByRole("group", { name: "In llama.cpp" }).locator(".differs .text");
  expect((await marked.allTextContents()).join("")).toBe("<|im_start|>");
  await expect(panel.getByRole("group", { name: "As trained" }).getByRole("img", { name: "differs" })).toHaveCount(1);
});

test("a chat goes through the template", async ({ page }) => {
  await open(page, scratch("sample.gguf", readFileSync(SAMPLE)));
  await page.getByRole("tab", { name: "Chat" }).click();
  const panel = page.getByRole("tabpanel");
  await press(page, "Add a message");
  await page.keyboard.type("A 'piece'.");
  await panel.getByRole("checkbox").uncheck();
  const text = "<|im_start|>user\nWhat is a token?<|im_end|>\n<|im_start|>assistant\nA 'piece'.<|im_end|>\n";
  await expect(panel.locator("pre")).toHaveJSProperty("textContent", text);
  const record = JSON.parse(shell(await panel.locator(".command code").innerText())) as unknown;
  expect(JSON.stringify(record)).toContain(JSON.stringify(await ids(panel, "As trained")));
});

test("the keyboard opens the sample, searches its vocabulary and copies a command", async ({ page, context }) => {
  async function tabTo(name: string) {
    const focused = () => page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent);
    for (let presses = 0; (await focused()) !== name; presses++) {
      expect(presses, name).toBeLessThan(60);
      await page.keyboard.press("Tab");
    }
  }
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await tabTo("Try a sample");
  await page.keyboard.press("Enter");
  await expect(region(page, "Verdict")).toContainText("Faulty");
  await tabTo("Copy the command");
  await page.keyboard.press("Space");
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe("gguf2spm check sample.gguf");

  await tabTo("Text");
  await page.keyboard.press("ArrowLeft");
  await tabTo("Search by text or id");
  const first = page.getByRole("row").nth(1);
  for (const [query, row] of [
    ["1023", /^1023<\|im_end\|>/],
    [" token", /·tokenĠtokennormal/],
    ["\\n", /↵Ċnormal/],
    ["·token", /·tokenĠtokennormal/],
    ["IM_ST", /^1022/],
  ] as const) {
    await page.keyboard.press("ControlOrMeta+a");
    await page.keyboard.type(query);
    await expect(first).toHaveText(row);
  }
  await page.keyboard.type("?!");
  await expect(page.getByRole("tabpanel")).toContainText("No token fits");
});

test("nothing is wider than a screen of 360 pixels", async ({ page }) => {
  const expectFits = async () => {
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  };
  await page.setViewportSize({ width: 360, height: 740 });
  await expectFits();
  await open(page, scratch(`${"long".repeat(30)}.gguf`, readFileSync(SAMPLE)));
  await press(page, "Mend the model");
  await expect(region(page, "Verdict")).toContainText("Mended");
  for (const name of ["Text", "Chat", "Vocabulary"]) {
    await page.getByRole("tab", { name }).click();
    await expect(page.getByRole("tabpanel").locator(".text").first()).toBeVisible();
    await expectFits();
  }
});

test("readings that differ throughout are marked from their first difference to their last", () => {
  const reading = (first: number) => ({
    tokens: [0, ...Array.from({ length: 1000 }, (_, at) => first + at), 1].map((id) => ({
      id,
      spelling: "",
      text: "",
      kind: "",
    })),
  });
  const { trained, places } = compare(reading(2), reading(5000));
  expect(places).toBe(1);
  expect("tokens" in trained && trained.tokens.filter(({ differs }) => !differs).map(({ id }) => id)).toEqual([0, 1]);
});
