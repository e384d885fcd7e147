// Runs the core, so that the page stays responsive. engine.ts sends it one call at a time.

import { zipSync } from "fflate";

import { type Format, Input, load, type LocalFile, type Problem, TokenizerError } from "../package/src/index.js";
import { compared } from "./differences.js";
import type { Source } from "./source.js";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

export type Reply = { downloaded: number } | { result: unknown } | { problem: Problem } | { crash: string };

function reply(message: Reply): void {
  postMessage(message);
}

let hub: string;
let model: Input;

function inputOf({ name, files }: Source): Input {
  const local = ({ path, file }: Source["files"][number]): LocalFile => ({
    path,
    size: file.size,
    read: (offset, length) =>
      new Uint8Array(new FileReaderSync().readAsArrayBuffer(file.slice(offset, offset + length))),
  });
  const progress = (downloaded: number) => {
    reply({ downloaded });
  };
  return new Input(name, { files: files.map(local), hub, progress });
}

const calls = {
  async start(module: WebAssembly.Module, endpoint: string, source: Source) {
    await load(module);
    hub = endpoint;
    model = inputOf(source);
  },
  async setOriginal(source?: Source) {
    const original = source && inputOf(source);
    try {
      await model.setOriginal(original);
      return original?.transfer();
    } finally {
      original?.close();
    }
  },
  summary: async () => ({ ...(await model.summary()), transfer: model.transfer() }),
  models: () => model.models(),
  canApproximate: (format: Format) => model.canApproximate(format),
  async convert(format: Format, approximate: boolean) {
    const { files, ...report } = await model.convert(format, approximate);
    if (!report.is_folder) return { ...report, blob: new Blob(files.map(({ bytes }) => bytes)) };
    const zip = zipSync(Object.fromEntries(files.map(({ name, bytes }) => [`${report.name}/${name}`, bytes])));
    return { ...report, name: `${report.name}.zip`, blob: new Blob([zip]) };
  },
  check: () => model.check(),
  async fix() {
    const mended = await model.fix();
    return { ...mended, oldHeader: model.oldHeader(mended) };
  },
  tokenize: async (text: string) => compared(await model.tokenize(text)),
  chat: async (chat: object, generationPrompt: boolean) => compared(await model.chat(chat, generationPrompt)),
  search: (query: string, most: number) => model.search(query, most),
};

export type Calls = typeof calls;

onmessage = async ({ data: [name, ...rest] }: MessageEvent<[keyof Calls, ...unknown[]]>) => {
  try {
    reply({ result: await (calls[name] as (...rest: unknown[]) => Promise<unknown>)(...rest) });
  } catch (error) {
    reply(error instanceof TokenizerError ? { problem: error.problem } : { crash: String(error) });
  }
};
