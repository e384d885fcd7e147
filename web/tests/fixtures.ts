// What the tests share: the open page, its servers, input files and the command that judges the outputs.

import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

import { expect, type Locator, type Page, test as base } from "@playwright/test";

import { serveFiles, servePage } from "./server.js";

export { expect };

export const WEB = path.dirname(import.meta.dirname);
export const SAMPLE = path.join(WEB, "sample/sample.gguf");
export const testdata = (name: string) => path.join(WEB, "../testdata", name);

export const test = base.extend<{ host: Awaited<ReturnType<typeof serveFiles>> }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  async host({}, use) {
    const host = await serveFiles();
    await use(host);
    host.close();
  },
  // Every test also shows that nothing throws, and that nothing breaks the content security policy.
  async page({ page, host }, use) {
    const [site, errors] = [await servePage(host.url), [] as string[]];
    page.on("pageerror", ({ message }) => errors.push(message));
    page.on(
      "console",
      (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && errors.push(message.text()),
    );
    await page.goto(site.url);
    await use(page);
    site.close();
    expect(errors).toEqual([]);
  },
});

/** A path in the test's own folder. With `content`, the file is written. */
export function scratch(name: string, content?: Uint8Array | string): string {
  const file = test.info().outputPath(name);
  mkdirSync(path.dirname(file), { recursive: true });
  if (content !== undefined) writeFileSync(file, content);
  return file;
}

/** Runs the command that GGUF2SPM names, and returns what it prints. */
export function gguf2spm(...words: string[]): string {
  const { stdout, stderr, status, error } = spawnSync(process.env.GGUF2SPM ?? "gguf2spm", words, { encoding: "utf8" });
  if (error ?? (status !== 0 && words[0] !== "check")) throw error ?? new Error(stderr);
  return stdout;
}

/** Runs a command that the page shows, in the test's folder. */
export function shell(command: string): string {
  const script = `gguf2spm() { command "\${GGUF2SPM:-gguf2spm}" "$@"; }; ${command}`;
  return spawnSync("bash", ["-c", script], { cwd: scratch("."), encoding: "utf8" }).stdout;
}

/** The sample with one text replaced by another of the same length. */
export function sampleWith(old: string, replacement: string): Buffer {
  return Buffer.from(readFileSync(SAMPLE, "latin1").replace(old, replacement.padEnd(old.length)), "latin1");
}

/** The sample with a first key that makes its header `bytes` longer, which is a multiple of its alignment. */
export function sampleLongerBy(bytes: number): Buffer {
  const [sample, key] = [readFileSync(SAMPLE), Buffer.alloc(bytes, " ")];
  sample.writeBigUInt64LE(sample.readBigUInt64LE(16) + 1n, 16);
  key.writeBigUInt64LE(12n);
  key.write("general.note", 8);
  key.writeUInt32LE(8, 20);
  key.writeBigUInt64LE(BigInt(bytes - 32), 24);
  return Buffer.concat([sample.subarray(0, 24), key, sample.subarray(24)]);
}

export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const press = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true }).click();

export async function choose(within: Locator, files: string | string[], label = "Choose a file"): Promise<void> {
  const [chooser] = await Promise.all([within.page().waitForEvent("filechooser"), press(within, label)]);
  await chooser.setFiles(files);
}

export const open = (page: Page, files: string | string[], label?: string) =>
  choose(region(page, "Open a model"), files, label);

export async function openAddress(page: Page, address: string): Promise<void> {
  const field = page.getByRole("textbox", { name: "URL or Hub address", exact: true });
  await field.fill(address);
  await field.press("Enter");
}

/** Drops files from the disk, as a file manager does. */
export async function drop(target: Locator, ...files: string[]): Promise<void> {
  await target.scrollIntoViewIfNeeded();
  const { x = 0, y = 0 } = (await target.boundingBox()) ?? {};
  const browser = await target.page().context().newCDPSession(target.page());
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    await browser.send("Input.dispatchDragEvent", {
      type,
      x: x + 5,
      y: y + 5,
      data: { items: [], files, dragOperationsMask: 1 },
    });
  }
}

/** The file that a button downloads. */
export async function download(page: Page, button: string | RegExp): Promise<Buffer> {
  const [saved] = await Promise.all([page.waitForEvent("download"), press(page, button)]);
  return readFileSync(await saved.path());
}

export async function ids(within: Locator, side: string): Promise<number[]> {
  const texts = await within.getByRole("group", { name: side }).locator(".id").allTextContents();
  return texts.map((text) => Number(text.replace("≠", "")));
}
