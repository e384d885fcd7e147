// Files on a server, of which only the start is fetched.

import { Refusal } from "./errors.js";

/** The first range. Each later one doubles what is there, so a header of any size takes few requests. */
const FIRST_BYTES = 1 << 20;
const SILENCE_SECONDS = 30;
const SAVE_IT = "download the file and open that, or use the command";

function refusalOf(response: Response): Refusal {
  const status = `(HTTP ${response.status})`;
  if (response.headers.get("x-error-code") === "GatedRepo") {
    return new Refusal(`the repository is gated ${status}`, `${SAVE_IT}, which can send your token`);
  }
  if (response.status === 404 || response.status === 410) {
    return new Refusal(`it is not found on the server ${status}`, "check the address", "missing");
  }
  if (response.status === 401 || response.status === 403) {
    const reason = `the server denies access ${status}, so it is private or does not exist`;
    return new Refusal(reason, `check the address; if it needs a login, ${SAVE_IT}`, "denied");
  }
  return new Refusal(`the server does not send it ${status}`, "try again later");
}

/** A response, and its body in pieces. Both fail with a `Refusal`, also if the server falls silent. */
export async function request(url: string, range?: string, signal?: AbortSignal) {
  const stop = new AbortController();
  async function patiently<T>(step: Promise<T>, failure: Refusal): Promise<T> {
    const timer = setTimeout(() => {
      stop.abort();
    }, SILENCE_SECONDS * 1000);
    try {
      return await step;
    } catch {
      signal?.throwIfAborted();
      throw stop.signal.aborted ? new Refusal(`the server was silent for ${SILENCE_SECONDS} s`, "try again") : failure;
    } finally {
      clearTimeout(timer);
    }
  }

  const fetching = fetch(url, {
    headers: range ? { Range: `bytes=${range}` } : {},
    signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal,
    credentials: "omit",
    referrerPolicy: "no-referrer",
    cache: "no-store",
  });
  // A browser does not tell a page which of the two it was.
  const reason = "the server cannot be reached, or does not let other sites read from it (CORS)";
  const response = await patiently(fetching, new Refusal(reason, `check the address, or ${SAVE_IT}`, "unanswered"));

  async function* pieces(): AsyncGenerator<Uint8Array<ArrayBuffer>> {
    const [reader, brokenOff] = [response.body?.getReader(), new Refusal("the download broke off", "try again")];
    try {
      while (reader) {
        const { done, value } = await patiently(reader.read(), brokenOff);
        if (done) return;
        yield value;
      }
    } finally {
      stop.abort();
    }
  }
  if (!response.ok && response.status !== 416) {
    stop.abort();
    throw refusalOf(response);
  }
  return { response, pieces: pieces() };
}

/** The start of one file on a server, which can be made longer. */
export class Download {
  bytes = new Uint8Array();
  isWhole = false;
  refusal: Refusal | undefined;
  /** The server sent the file from its start, and was cut off. */
  ignoresRanges = false;
  nextPage: string | undefined;
  #version: string | undefined;

  constructor(readonly url: string) {}

  /** Fetches more of it, or sets `refusal`. `progress` is told the size of each piece. */
  async extend(progress: (bytes: number) => void): Promise<void> {
    try {
      await this.#fetch(progress);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.refusal = error;
    }
  }

  async #fetch(progress: (bytes: number) => void): Promise<void> {
    const end = Math.max(FIRST_BYTES, 2 * this.bytes.length);
    const { response, pieces } = await request(this.url, `${this.bytes.length}-${end - 1}`);
    if (response.status === 416) {
      this.isWhole = true;
      return;
    }
    const [, first, size] = /^bytes (\d+)-\d+\/(\d+)/.exec(response.headers.get("content-range") ?? "") ?? [];
    const start = response.status === 206 ? this.bytes.length : 0;
    const version = `${size ?? ""} ${response.headers.get("etag") ?? ""}`;
    const next = /<([^>]*)>[^<]*rel="?next/i.exec(response.headers.get("link") ?? "")?.[1];
    this.nextPage = next && URL.canParse(next, response.url) ? new URL(next, response.url).href : undefined;

    const bytes = new Uint8Array(end);
    bytes.set(this.bytes);
    let filled = start;
    for await (const piece of pieces) {
      const needed = piece.subarray(0, end - filled);
      bytes.set(needed, filled);
      filled += needed.length;
      progress(needed.length);
      if (filled === end) break;
    }
    if (response.status === 206 && (filled === start || Number(first ?? start) !== start)) {
      throw new Refusal("the server sends another range than the one asked for", SAVE_IT);
    }
    if (start > 0 && version !== this.#version) throw new Refusal("it changed while it was being read", "try again");
    this.#version = version;
    this.bytes = bytes.subarray(0, filled);
    // A server may send less of a range than was asked for.
    this.isWhole = response.status === 206 ? filled === Number(size) : filled < end;
    this.ignoresRanges ||= response.status !== 206 && !this.isWhole;
  }
}
