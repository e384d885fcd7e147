// The page's end of the worker that holds one input.

import { TokenizerError } from "../package/src/errors.js";
import moduleUrl from "../package/wasm/gguf2spm_bg.wasm?url";
import { size } from "./format.js";
import type { Source } from "./source.js";
import { startActivity } from "./views/activity.js";
import type { Calls, Reply } from "./worker.js";
// Inline, the worker starts from a blob. So it has the page's content security policy, and needs no request.
import CoreWorker from "./worker.js?worker&inline";

export type Result<Name extends keyof Calls> = Awaited<ReturnType<Calls[Name]>>;

export class Cancelled extends Error {}

export function failure(reason: string, remedy: string): TokenizerError {
  return new TokenizerError({ kind: "Io", file: null, reason, remedy });
}

declare const trustedTypes: { createPolicy(name: string, rules: object): void } | undefined;

// The policy forbids turning any text into markup or a script. The one exception is the worker's own blob.
if (typeof trustedTypes !== "undefined") {
  trustedTypes.createPolicy("default", { createScriptURL: (url: string) => (url.startsWith("blob:") ? url : null) });
}

const hub = document.querySelector<HTMLMetaElement>("meta[name=hf-endpoint]")?.content ?? "";

async function compile(): Promise<WebAssembly.Module> {
  // Not `compileStreaming`, which fails on a server that does not know the file's type.
  return WebAssembly.compile(await (await fetch(moduleUrl)).arrayBuffer());
}

/** It is fetched once, with the page. Every worker is handed the compiled module. */
const compiled = compile().catch(() => undefined);

/**
 * Runs calls one after another. To cancel a call is to end the worker, and the next call then starts a new one.
 * The same happens after a crash, which leaves the module's memory in an unknown state.
 */
export class Engine {
  #worker: Worker | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #cancel: (() => void) | undefined;
  #isClosed = false;
  /** What a new worker has to do again. */
  #original: Source | undefined;
  #isChecked = false;

  constructor(readonly source: Source) {}

  get original(): Source | undefined {
    return this.#original;
  }

  /** `label` says what is going on while it runs. */
  call<Name extends keyof Calls>(label: string, name: Name, ...rest: Parameters<Calls[Name]>): Promise<Result<Name>> {
    const result = this.#queue.then(async () => {
      const value = await this.#run(label, [name, ...rest]);
      if (name === "setOriginal") [this.#original, this.#isChecked] = [rest[0] as Source | undefined, false];
      if (name === "check") this.#isChecked = true;
      return value;
    });
    this.#queue = result.catch(() => undefined);
    return result as Promise<Result<Name>>;
  }

  /** Stops all its work for good. */
  close(): void {
    this.#isClosed = true;
    this.#cancel?.();
    this.#stop();
  }

  #stop(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
  }

  async #run(label: string, call: unknown[]): Promise<unknown> {
    if (this.#isClosed) throw new Cancelled();
    const cancelled = new Promise<never>((_, reject) => {
      this.#cancel = () => {
        this.#stop();
        reject(new Cancelled());
      };
    });
    const activity = startActivity(label, () => this.#cancel?.());
    let downloaded = 0;
    const progress = (bytes: number) => {
      activity.update(`${size((downloaded += bytes))} downloaded`);
    };
    const send = (worker: Worker, message: unknown[]) =>
      Promise.race([cancelled, this.#send(worker, message, progress)]);
    try {
      if (this.#worker) return await send(this.#worker, call);
      const module = await Promise.race([cancelled, compiled]);
      if (!module) throw failure("the page could not load its WebAssembly", "reload it, or try a newer browser");
      const worker = new CoreWorker();
      this.#worker = worker;
      try {
        await send(worker, ["start", module, hub, this.source]);
        if (call[0] !== "setOriginal") {
          if (this.#original) await send(worker, ["setOriginal", this.#original]);
          if (this.#isChecked && call[0] !== "check") await send(worker, ["check"]);
        }
      } catch (error) {
        this.#stop();
        throw error;
      }
      // If this call fails, the worker lacks the original that the page still shows.
      return await send(worker, call).catch((error: unknown) => {
        if (call[0] === "setOriginal") this.#stop();
        throw error;
      });
    } finally {
      this.#cancel = undefined;
      activity.end();
    }
  }

  #send(worker: Worker, message: unknown[], progress: (bytes: number) => void): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const crash = (detail: string) => {
        this.#stop();
        reject(
          failure(
            `the work stopped unexpectedly (${detail})`,
            "try the command, which has more memory and can name the cause",
          ),
        );
      };
      worker.onerror = (event) => {
        crash(event.message || "the worker did not start");
      };
      worker.onmessage = ({ data }: MessageEvent<Reply>) => {
        if ("downloaded" in data) progress(data.downloaded);
        else if ("result" in data) resolve(data.result);
        else if ("problem" in data) reject(new TokenizerError(data.problem));
        else crash(data.crash);
      };
      worker.postMessage(message);
    });
  }
}
