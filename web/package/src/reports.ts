// What the Rust core reports. A field has the name that it has in the command's `--json`.

/** A value of `--to`. */
export type Format = "spm" | "json" | "hf" | "tiktoken" | "tekken" | "gguf";

/** Something that was assumed or repaired. A warning is a guess that can change ids. */
export interface Finding {
  code: string;
  level: "note" | "warning";
  message: string;
  flag: string | null;
  key: string | null;
}

/** Each report names the command that does the same in a terminal. */
interface Report {
  command: string;
}

type Setting = string | boolean;

interface SpecialToken {
  id: number;
  text: string;
}

/** The main fields of `gguf2spm inspect --json`. */
export interface Inspection {
  input: string;
  format: string;
  family: string;
  recognised: string | null;
  assumed: Record<string, Setting>;
  fingerprint: string;
  tokens: number;
  token_types: Record<string, number>;
  merges: number | null;
  special_tokens: Record<string, SpecialToken>;
  stop_tokens: SpecialToken[];
  fill_in_the_middle: Record<string, SpecialToken>;
  text_handling: Record<string, Setting>;
  max_length: number | null;
  chat_templates: Record<string, string>;
  outputs: Record<Format, { possible: boolean; reason: string | null; findings: Finding[] }>;
  findings: Finding[];
}

export interface Output {
  format: Format;
  /** What its file or folder is usually called. */
  name: string;
  /** Why the format cannot hold this tokenizer. */
  refusal: string | null;
}

export interface Summary extends Report {
  inspection: Inspection;
  outputs: Output[];
}

export interface Converted extends Report {
  name: string;
  is_folder: boolean;
  files: { name: string; bytes: Uint8Array<ArrayBuffer> }[];
  findings: Finding[];
}

export interface Token {
  id: number;
  /** As the vocabulary spells it, such as `Ġthe`. */
  spelling: string;
  /** The text that it stands for, such as ` the`. A byte that is only a part of a character is written `\xE4`. */
  text: string;
  kind: string;
}

export interface Found {
  /** How many tokens fit, of which `tokens` has the first. */
  total: number;
  tokens: Token[];
}

export interface Fault {
  code: string;
  key: string | null;
  message: string;
  example: { text: string; llama_cpp: number[]; expected: number[] } | null;
  /** The tokens of the example. */
  readings: { llama_cpp: Token[]; trained: Token[] } | null;
  /** The command that mends it. */
  fix: string | null;
  /** What helps, if no key mends it. */
  remedy: string | null;
}

export interface Checked extends Report {
  input: string;
  sound: boolean;
  faults: Fault[];
  not_counted: Fault[];
  texts_tried: number;
  findings: Finding[];
}

/** The mended model is `header`, followed by the file or URL `place` from `data_start` on. */
export interface Mended extends Report {
  /** `undefined` if there is nothing to change. */
  header: Uint8Array<ArrayBuffer> | undefined;
  place: string;
  data_start: number;
  name: string;
  bytes: number;
  /** Whether no fault remains. Each one that does has a finding. */
  sound: boolean;
  changes: { key: string; before: string | null; after: string | null }[];
  other_shards: string | null;
  findings: Finding[];
}

/** The tokens of a text, or why there are none. */
export type Reading = { tokens: Token[] } | { refusal: string };

export interface Readings extends Report {
  text: string;
  trained: Reading;
  /** Only a GGUF has this one. */
  llama_cpp: Reading | null;
}

/** The parts of an error. */
export interface Problem {
  /** A variant of the Rust crate's `ErrorKind`, such as `NotFound`. */
  kind: string;
  file: string | null;
  reason: string;
  /** Empty if there is nothing to do. */
  remedy: string;
}
