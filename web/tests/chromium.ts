// The installed Chromium: the one that CHROMIUM names, or else the one on the PATH.

import { existsSync } from "node:fs";
import path from "node:path";

const onPath = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, "chromium"));

export const launchOptions = {
  executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
  args: ["--disable-gpu", "--disable-quic"],
};
