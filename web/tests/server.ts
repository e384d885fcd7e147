// Two local servers: one for the built page, and one of another origin that plays the Hub and other hosts.

import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";

async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close().closeAllConnections();
    },
  };
}

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/** Serves the page from a folder, as a site on GitHub Pages is served, with `hub` for its Hub. */
export async function servePage(hub: string) {
  const server = await listen(({ url = "" }, response) => {
    const file = path.join(import.meta.dirname, "../dist", url.replace(/^\/site\//, "") || "index.html");
    if (!existsSync(file)) return void response.writeHead(404).end();
    const content = readFileSync(file);
    response.writeHead(200, { "content-type": TYPES[path.extname(file)] ?? "application/octet-stream" });
    response.end(file.endsWith(".html") ? content.toString().replace("https://huggingface.co", hub) : content);
  });
  return { ...server, url: `${server.url}/site/` };
}

export interface Served {
  content?: Buffer;
  status?: number;
  headers?: Record<string, string>;
  lacksRanges?: boolean;
  lacksCors?: boolean;
  /** It never answers. */
  stalls?: boolean;
}

/** Serves `files` by their paths, and lists those of a repository as the Hub does, two to a page. */
export async function serveFiles() {
  const [files, sent] = [new Map<string, Served>(), { bytes: 0 }];
  const server = await listen((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://127.0.0.1");
    const file = files.get(decodeURIComponent(pathname)) ?? listing(pathname, Number(searchParams.get("from")));
    if (file.stalls) return;
    if (!file.lacksCors)
      response.setHeader("access-control-allow-origin", "*").setHeader("access-control-expose-headers", "*");
    const [, first, last] = /^bytes=(\d+)-(\d+)$/.exec(file.lacksRanges ? "" : (request.headers.range ?? "")) ?? [];
    let { content = Buffer.of(), status = 200 } = file;
    if (first !== undefined && status === 200) {
      const part = content.subarray(Number(first), Number(last) + 1);
      response.setHeader("content-range", `bytes ${first}-${Number(first) + part.length - 1}/${content.length}`);
      [content, status] = [part, part.length > 0 ? 206 : 416];
    }
    sent.bytes += content.length;
    response.writeHead(status, file.headers).end(content);
  });

  function listing(route: string, from: number): Served {
    const prefix = `/${/^\/api\/models\/(.*)\/tree\/main$/.exec(route)?.[1] ?? "?"}/resolve/main/`;
    const paths = [...files.keys()].filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
    if (paths.length === 0) return { status: 404 };
    const content = Buffer.from(JSON.stringify(paths.slice(from, from + 2).map((path) => ({ type: "file", path }))));
    const link = `<${server.url}${route}?from=${from + 2}>; rel="next"`;
    return { content, lacksRanges: true, headers: from + 2 < paths.length ? { link } : {} };
  }
  return { ...server, files, sent };
}
