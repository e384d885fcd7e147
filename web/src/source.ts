// What the user has dropped, picked or typed.

/** An input's name, and the local files that it can stand for. */
export interface Source {
  name: string;
  files: { path: string; file: File }[];
}

/** One file or folder is named by itself. Several are taken for the content of one folder. */
function sourceOf(files: Source["files"]): Source | undefined {
  const [name, ...others] = new Set(files.map(({ path }) => path.replace(/\/.*/s, "")));
  return name === undefined ? undefined : { name: others.length > 0 ? "." : name, files };
}

/** For loose files with one GGUF model among them, whole or in shards: that model, and the others as its original. */
export function modelAndOriginal({ name, files }: Source): [Source, Source | undefined] | undefined {
  const isModel = ({ path }: { path: string }) => /\.gguf$/i.test(path);
  const shards = files.filter(isModel);
  const [first] = shards.map(({ path }) => path).toSorted();
  const models = new Set(shards.map(({ path }) => path.replace(/-\d{5}(-of-\d{5}\.gguf)$/i, "$1")));
  if (name !== "." || first === undefined || models.size > 1) return undefined;
  return [{ name: first, files: shards }, sourceOf(files.filter((file) => !isModel(file)))];
}

export function picked(files: Iterable<File>): Source | undefined {
  return sourceOf(Array.from(files, (file) => ({ path: file.webkitRelativePath || file.name, file })));
}

/** A tokenizer's files lie at most this deep in what was dropped. It spares the walk through a whole disk. */
const DEPTH = 3;

async function filesBelow(entry: FileSystemEntry, depth: number): Promise<Source["files"]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => {
      (entry as FileSystemFileEntry).file(resolve, reject);
    });
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const [reader, found] = [(entry as FileSystemDirectoryEntry).createReader(), [] as Source["files"]];
  while (depth > 0) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => {
      reader.readEntries(resolve, reject);
    });
    if (entries.length === 0) break;
    for (const inner of entries) if (!inner.name.startsWith(".")) found.push(...(await filesBelow(inner, depth - 1)));
  }
  return found;
}

export async function dropped(transfer: DataTransfer): Promise<Source | undefined> {
  const entries = Array.from(transfer.items, (item) => item.webkitGetAsEntry()).filter((entry) => entry !== null);
  if (entries.some(({ isDirectory }) => isDirectory)) {
    return sourceOf((await Promise.all(entries.map((entry) => filesBelow(entry, DEPTH)))).flat());
  }
  return picked(transfer.files) ?? typed(transfer.getData("text/plain"));
}

/** A URL or an address on the Hub, for which `org/repo` is short. */
export function typed(text: string): Source | undefined {
  const unquoted = text.trim().replace(/^["'<](.*)["'>]$/, "$1");
  // The Hub's download links end so. A command cannot show a query, and needs none there.
  const address = unquoted.replace(/(\/resolve\/[^?]*)\?download=true$/, "$1");
  const isWhole = /^((https?|hf):\/\/|(www\.)?(huggingface|hf)\.co\/)\S/i.test(address);
  if (!isWhole && !/^\w[\w.-]*\/[\w.-]+([:@/]\S*)?$/.test(address)) return undefined;
  return { name: isWhole ? address : `hf://${address}`, files: [] };
}

/** What the page calls it. A URL's user and query can grant access, so they are left out. */
export function title({ name, files }: Source): string {
  if (files.length === 0) return name.replace(/\/\/[^/]*@/, "//").replace(/^(https?:[^?]*)\?.*/is, "$1");
  return name === "." ? `${files.length} files` : name;
}
