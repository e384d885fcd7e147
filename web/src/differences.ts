// Marks the tokens in which two readings of one text differ.

import { diffArrays } from "diff";

import type { Reading, Readings, Token } from "../package/src/reports.js";

/** More tokens than this are counted and compared, but not shown. */
const MOST_SHOWN = 2000;
/** Past this many differences, all that lies between the first and the last is marked. */
const MOST_EDITS = 1500;

export interface Marked extends Token {
  differs: boolean;
}

export type Side = { count: number; tokens: Marked[] } | { refusal: string };

export interface Comparison {
  trained: Side;
  llama_cpp: Side | null;
  /** In how many places they differ, if both have tokens. */
  places: number | undefined;
}

/** The lengths of the stretches of `a` and `b`, which are equal and different by turns. */
function stretches(a: number[], b: number[]): { added: boolean; removed: boolean; count: number }[] {
  const exact = diffArrays(a, b, { maxEditLength: MOST_EDITS });
  if (exact) return exact;
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) start++;
  while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
  return [
    { added: false, removed: false, count: start },
    { added: false, removed: true, count: a.length - start - end },
    { added: true, removed: false, count: b.length - start - end },
    { added: false, removed: false, count: end },
  ];
}

export function compare(trained: Reading, llamaCpp: Reading | null): Comparison {
  const marks: [boolean[], boolean[]] = [[], []];
  let places;
  if ("tokens" in trained && llamaCpp && "tokens" in llamaCpp) {
    const ids = (tokens: Token[]) => tokens.map(({ id }) => id);
    let wasEqual = true;
    places = 0;
    for (const { added, removed, count } of stretches(ids(trained.tokens), ids(llamaCpp.tokens))) {
      if ((added || removed) && wasEqual) places++;
      wasEqual = !added && !removed;
      for (let at = 0; at < count; at++) {
        if (!added) marks[0].push(removed);
        if (!removed) marks[1].push(added);
      }
    }
  }
  const side = (reading: Reading, differs: boolean[]): Side => {
    if ("refusal" in reading) return reading;
    const tokens = reading.tokens
      .slice(0, MOST_SHOWN)
      .map((token, at) => ({ ...token, differs: differs[at] ?? false }));
    return { count: reading.tokens.length, tokens };
  };
  return { trained: side(trained, marks[0]), llama_cpp: llamaCpp && side(llamaCpp, marks[1]), places };
}

export function compared({ text, command, trained, llama_cpp }: Readings) {
  return { text, command, ...compare(trained, llama_cpp) };
}
