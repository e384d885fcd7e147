import type { Problem } from "./reports.js";

/** Why an input cannot be read, or a request cannot be met. */
export class TokenizerError extends Error {
  override name = "TokenizerError";

  constructor(readonly problem: Problem) {
    const { file, reason, remedy } = problem;
    super(`${file === null ? "" : `${file}: `}${reason}${remedy && `; ${remedy}`}`);
  }
}

/** Why there are no bytes to give to the core, which then names the file. */
export class Refusal extends Error {
  readonly isMissing: boolean;
  readonly isDenied: boolean;

  constructor(
    readonly reason: string,
    readonly remedy: string,
    /** If it is unanswered, the browser withheld the response, which can have been any. */
    readonly kind?: "missing" | "denied" | "unanswered",
  ) {
    super(`${reason}; ${remedy}`);
    this.isMissing = kind === "missing";
    this.isDenied = kind === "denied" || kind === "unanswered";
  }
}
