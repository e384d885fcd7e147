import { defineConfig } from "@playwright/test";

import { launchOptions } from "./tests/chromium.js";

export default defineConfig({
  testDir: "tests",
  reporter: "list",
  workers: 1,
  // These only end a test that hangs. The module may be unoptimized, and the machine busy.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: { launchOptions },
  projects: [
    { name: "page", testMatch: "*.test.ts" },
    { name: "bench", testMatch: "bench.ts" },
  ],
});
