// Handing files to the user.

import { request } from "../package/src/download.js";
import { Cancelled, failure, type Result } from "./engine.js";
import { size } from "./format.js";
import { h } from "./views/dom.js";
import { startActivity } from "./views/activity.js";

export function saveBlob(blob: Blob, name: string): void {
  // With a type, no browser adds an ending of its own to the name.
  const url = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  h("a", { href: url, download: name }).click();
  // A download that has started keeps its blob, but a browser can first ask where to save it.
  setTimeout(() => {
    URL.revokeObjectURL(url);
  }, 600_000);
}

declare const showSaveFilePicker: ((options: { suggestedName: string }) => Promise<FileSystemFileHandle>) | undefined;

/** Whether the browser lets a page write a file piece by piece. */
export const canStream = () => typeof showSaveFilePicker !== "undefined";

/** Downloads a remote model straight to disk, with its new header. The file appears whole or not at all. */
export async function saveRemote(mended: Result<"fix">, header: Uint8Array<ArrayBuffer>): Promise<void> {
  const handle = await showSaveFilePicker?.({ suggestedName: mended.name }).catch(() => undefined);
  if (!handle) throw new Cancelled();
  const [out, stop] = [await handle.createWritable(), new AbortController()];
  const activity = startActivity(`Saving ${mended.name}`, () => {
    stop.abort(new Cancelled());
  });
  try {
    await out.write(header);
    let [read, written] = [0, header.length];
    // The old header is downloaded again. That needs no ranges, and shows whether the file is still the same.
    for await (const piece of (await request(mended.place, undefined, stop.signal)).pieces) {
      if (mended.oldHeader?.subarray(read, read + piece.length).some((byte, at) => byte !== piece[at])) {
        throw failure("the model has changed on its server since it was checked", "open it again");
      }
      const tensors = piece.subarray(Math.max(0, mended.data_start - read));
      await out.write(tensors);
      [read, written] = [read + piece.length, written + tensors.length];
      activity.update(`${size(written)} of ${size(mended.bytes)}`, written / mended.bytes);
    }
    if (written < mended.bytes) throw failure("the model on the server ends before its tensors do", "try another copy");
    await out.close();
  } catch (error) {
    await out.abort().catch(() => undefined);
    // The dialog has made an empty file.
    if ((await handle.getFile()).size === 0) await (handle as { remove?: () => Promise<void> }).remove?.();
    throw error;
  } finally {
    activity.end();
  }
}
