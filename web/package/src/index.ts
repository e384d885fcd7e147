// gguf2spm for JavaScript. In a browser, call `load` first, and use it in a worker: a check takes seconds.

import initialize, * as wasm from "../wasm/gguf2spm.js";
import { TokenizerError } from "./errors.js";
import { Host, type LocalFile } from "./host.js";
import type { Checked, Converted, Format, Found, Mended, Problem, Readings, Summary } from "./reports.js";

export type * from "./reports.js";
export { type LocalFile, TokenizerError };

/** Starts the WebAssembly module, which the package exports as `gguf2spm/gguf2spm.wasm`. */
export async function load(module: WebAssembly.Module | BufferSource | Response | URL | string): Promise<void> {
  await initialize({ module_or_path: module });
}

export interface Options {
  /** The local files that the input's name can stand for, and those beside them. */
  files?: LocalFile[];
  /** The address of the Hub or of a mirror, like `HF_ENDPOINT`. */
  hub?: string;
  /** Is told the size of each piece that is downloaded. */
  progress?: (bytes: number) => void;
}

/** How the servers of an input behaved. */
export interface Transfer {
  bytes: number;
  /** A server ignored ranges, so its download was cut off after the header. */
  ignoresRanges: boolean;
  /** The files that were taken to be absent, because the browser withheld the server's answer. */
  unanswered: string[];
}

/** Takes the report and the files out of the module's memory. */
function unpack(files: wasm.Files) {
  const contents: Uint8Array<ArrayBuffer>[] = [];
  for (let next; (next = files.take(contents.length));) contents.push(next as Uint8Array<ArrayBuffer>);
  const report: unknown = JSON.parse(files.report());
  files.free();
  return { report, contents };
}

/** A GGUF model, or a tokenizer's file or folder. Each method reads what it needs, and fails with a `TokenizerError`. */
export class Input {
  readonly #host: Host;
  readonly #session: wasm.Session;

  /** `name` is a path among `options.files`, a URL, or an address on the Hub. */
  constructor(name: string, { files = [], hub = "https://huggingface.co", progress = () => undefined }: Options = {}) {
    this.#host = new Host(files, progress);
    const [paths, sizes] = [files.map(({ path }) => path), Float64Array.from(files, ({ size }) => size)];
    const address = /^https?:\/\//i.test(name) && URL.canParse(name) ? new URL(name).href : name;
    this.#session = new wasm.Session(this.#host, paths, sizes, new URL(hub).href, address);
  }

  async #run<T>(call: (session: wasm.Session) => T): Promise<T> {
    try {
      return await this.#host.run(() => call(this.#session));
    } catch (error) {
      throw typeof error === "string" ? new TokenizerError(JSON.parse(error) as Problem) : error;
    }
  }

  async #report<T>(call: (session: wasm.Session) => string): Promise<T> {
    return JSON.parse(await this.#run(call)) as T;
  }

  /** What it is, and which formats can hold it, like `gguf2spm inspect`. */
  summary(): Promise<Summary> {
    return this.#report((session) => session.summary());
  }

  /** The names of the GGUF models in it, if it is a folder or a repository. */
  models(): Promise<string[]> {
    return this.#run((session) => session.models());
  }

  /** Whether `convert` can write this format with `approximate`. */
  canApproximate(format: Format): Promise<boolean> {
    return this.#run((session) => session.canApproximate(format));
  }

  /** The files that `gguf2spm --to FORMAT` writes. */
  async convert(format: Format, approximate = false): Promise<Converted> {
    const { report, contents } = await this.#run((session) => unpack(session.convert(format, approximate)));
    const converted = report as Omit<Converted, "files"> & { files: string[] };
    return { ...converted, files: contents.map((bytes, at) => ({ name: converted.files[at] ?? "", bytes })) };
  }

  /** From now on, the model is held to this tokenizer. Without one, it is held to the one restored from it. */
  async setOriginal(original?: Input): Promise<void> {
    if (original) {
      await original.#run((session) => {
        this.#session.setOriginal(session);
      });
    } else {
      this.#session.dropOriginal();
    }
  }

  /** Whether llama.cpp tokenizes the model as it was trained, like `gguf2spm check`. */
  check(): Promise<Checked> {
    return this.#report((session) => session.check());
  }

  /** The new header of the model, like `gguf2spm fix --partial`. Look at `sound` before you use it. */
  async fix(): Promise<Mended> {
    const { report, contents } = await this.#run((session) => unpack(session.fix()));
    return { ...(report as Mended), header: contents[0] };
  }

  /** The tokens of a text, as trained and in llama.cpp. After `check`, they are those that its verdict rests on. */
  tokenize(text: string): Promise<Readings> {
    return this.#report((session) => session.tokenize(text));
  }

  /** The same for a chat in the model's template: a list of messages, or an object with `messages` and `tools`. */
  chat(chat: object, generationPrompt = false): Promise<Readings> {
    return this.#report((session) => session.chat(JSON.stringify(chat), generationPrompt));
  }

  /** The first `most` tokens whose id or text fits. */
  search(query: string, most = 100): Promise<Found> {
    return this.#report((session) => session.search(query, most));
  }

  /** What has been downloaded for it so far. */
  transfer(): Transfer {
    const downloads = [...this.#host.downloads.values()];
    const unanswered = downloads.filter(({ refusal }) => refusal?.kind === "unanswered");
    return {
      bytes: downloads.reduce((sum, { bytes }) => sum + bytes.length, 0),
      ignoresRanges: downloads.some(({ ignoresRanges }) => ignoresRanges),
      unanswered: unanswered.map(({ url }) => url.replace(/\?.*/, "").replace(/.*\//, "")),
    };
  }

  /** The bytes before the tensors of the remote file that `mended` was made from, as they were downloaded. */
  oldHeader(mended: Mended): Uint8Array<ArrayBuffer> | undefined {
    return this.#host.downloads.get(mended.place)?.bytes.slice(0, mended.data_start);
  }

  /** Frees its memory now, and not at a later garbage collection. */
  close(): void {
    this.#session.free();
  }
}
