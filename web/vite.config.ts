import { readFileSync } from "node:fs";

import { defineConfig, type Plugin } from "vite";

const BUNDLED = ["@fontsource-variable/inter", "@fontsource-variable/jetbrains-mono", "diff", "fflate"];

/** The licences that ask to be passed on with the site. */
const licenses: Plugin = {
  name: "licenses",
  generateBundle() {
    const texts = BUNDLED.map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);
    const own = `gguf2spm, under this licence or Apache-2.0\n\n${readFileSync("../LICENSE-MIT", "utf8")}`;
    this.emitFile({ type: "asset", fileName: "licenses.txt", source: [own, ...texts].join("\n\n") });
  },
};

export default defineConfig({
  // The site works in any folder of any server.
  base: "./",
  // The content security policy allows no `data:` address.
  build: { modulePreload: false, assetsInlineLimit: 0 },
  plugins: [licenses],
});
