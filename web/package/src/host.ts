// The files and URLs of one input, as the Rust core reads them.

import type * as wasm from "../wasm/gguf2spm.js";
import { Download } from "./download.js";
import { Refusal } from "./errors.js";

/** The most that the core is handed at once. */
const CHUNK_BYTES = 1 << 20;

/** A file that is read in ranges, so its size does not matter. */
export interface LocalFile {
  /** With `/` between its folders. */
  path: string;
  size: number;
  read(offset: number, length: number): Uint8Array;
}

export class Host implements wasm.Host {
  readonly downloads = new Map<string, Download>();
  #wanted: Download | undefined;

  constructor(
    readonly files: LocalFile[],
    readonly progress: (bytes: number) => void,
  ) {}

  read(place: string, offset: number): Uint8Array {
    const file = this.files.find(({ path }) => path === place);
    if (file) {
      try {
        return offset < file.size ? file.read(offset, Math.min(CHUNK_BYTES, file.size - offset)) : new Uint8Array();
      } catch {
        throw new Refusal("it cannot be read, or has changed since it was opened", "open it again");
      }
    }
    const download = this.downloads.get(place) ?? new Download(place);
    this.downloads.set(place, download);
    if (offset < download.bytes.length || download.isWhole)
      return download.bytes.subarray(offset, offset + CHUNK_BYTES);
    if (download.refusal) throw download.refusal;
    this.#wanted ??= download;
    throw new Refusal("it has not been downloaded yet", "wait for it");
  }

  nextPage(url: string): string | undefined {
    return this.downloads.get(url)?.nextPage;
  }

  /**
   * Runs a call into the core, which cannot wait for a server. If the call asked for bytes that are not here, its
   * outcome is dropped, the bytes are fetched, and it runs again.
   */
  async run<T>(call: () => T): Promise<T> {
    for (;;) {
      try {
        const result = call();
        if (!this.#wanted) return result;
      } catch (error) {
        if (!this.#wanted) throw error;
      }
      const wanted = this.#wanted;
      this.#wanted = undefined;
      await wanted.extend(this.progress);
    }
  }
}
