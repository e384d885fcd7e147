// `MODEL=model.gguf npm run bench`: the size of the site, and how long the page and the command take for a model.

import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";

import { gguf2spm, open, test, WEB } from "./fixtures.js";

const RUNS = 7;

function median(times: number[]): string {
  return `${Math.round(times.toSorted((a, b) => a - b)[times.length >> 1] ?? NaN)} ms`;
}

function timed(work: () => unknown): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}

test("benchmark", async ({ page }) => {
  const model = process.env.MODEL;
  if (!model) throw new Error("set MODEL to the absolute path of a GGUF");
  const files = readdirSync(path.join(WEB, "dist"), { recursive: true, withFileTypes: true }).filter((it) =>
    it.isFile(),
  );
  const bytes = files.reduce((sum, it) => sum + gzipSync(readFileSync(path.join(it.parentPath, it.name))).length, 0);
  console.log(`site with gzip: ${(bytes / 1e6).toFixed(2)} MB`);

  const runs = [];
  while (runs.length < RUNS) {
    await page.reload({ waitUntil: "networkidle" });
    // The page's own clock runs from the choice of the file until each part is in the document.
    const watch = await page.evaluateHandle(() => {
      let start = 0;
      addEventListener("change", () => (start = performance.now()), true);
      const until = (selector: string) =>
        new Promise<number>((resolve) => {
          new MutationObserver(() => {
            if (document.querySelector(selector)) resolve(performance.now() - start);
          }).observe(document.body, { childList: true, subtree: true });
        });
      return { times: Promise.all([until(".summary"), until(".headline:is(.good, .bad)"), until(".agreement")]) };
    });
    await open(page, model);
    const [summary, verdict, tokens] = await watch.evaluate(({ times }) => times);
    await page.locator(".activity").waitFor({ state: "detached" });
    const [inspect, check] = [timed(() => gguf2spm("inspect", model)), timed(() => gguf2spm("check", model))];
    runs.push({ summary, verdict, tokens, inspect, check });
  }
  for (const name of ["summary", "verdict", "tokens", "inspect", "check"] as const) {
    console.log(`${name}: ${median(runs.map((run) => run[name]))}`);
  }
});
