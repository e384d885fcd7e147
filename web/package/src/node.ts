// The package in Node, where the module loads itself and an input can be a path.

import { closeSync, openSync, readdirSync, readFileSync, readSync, statSync } from "node:fs";
import path from "node:path";

import { Input, load, type LocalFile, type Options } from "./index.js";

export * from "./index.js";

await load(readFileSync(new URL("../wasm/gguf2spm_bg.wasm", import.meta.url)));

function readRange(file: string, offset: number, length: number): Uint8Array {
  const [descriptor, bytes] = [openSync(file, "r"), new Uint8Array(length)];
  try {
    return bytes.subarray(0, readSync(descriptor, bytes, 0, length, offset));
  } finally {
    closeSync(descriptor);
  }
}

/** The files in a folder, and in the one folder below it that a tokenizer can have. */
function filesIn(folder: string): LocalFile[] {
  return readdirSync(folder).flatMap((name) => {
    const file = path.posix.join(folder, name);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats?.isDirectory() && name === "additional_chat_templates") return filesIn(file);
    const read = (offset: number, length: number) => readRange(file, offset, length);
    return stats?.isFile() ? [{ path: file, size: stats.size, read }] : [];
  });
}

/** Opens a file, a folder, a URL or an address on the Hub. */
export function open(name: string, options: Options = {}): Input {
  const stats = statSync(name, { throwIfNoEntry: false });
  if (!stats) return new Input(name, { hub: process.env.HF_ENDPOINT, ...options });
  const own = path.posix.normalize(name.replaceAll(path.sep, "/"));
  return new Input(own, { files: filesIn(stats.isDirectory() ? own : path.posix.dirname(own)), ...options });
}
