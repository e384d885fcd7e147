// Numbers and texts as the page writes them.

export function grouped(number: number): string {
  return number.toLocaleString("en-US");
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return power === 0 ? counted(bytes, "byte") : `${(bytes / 1000 ** power).toFixed(1)} ${"kMGT".charAt(power - 1)}B`;
}

/** A message of the core as a sentence. A name such as llama.cpp keeps its small letter. */
export function sentence(message: string): string {
  return (
    message.replace(/^[a-z](?=[a-z-]*[ ,])/, (letter) => letter.toUpperCase()) + (/[.?!]$/.test(message) ? "" : ".")
  );
}

/** Spells out the characters that are invisible, or that would reorder the text around them. */
export function visible(text: string): string {
  const escape = (character: string) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`;
  return text.replace(/(?![ \t\n])[\p{Cc}\p{Cf}\p{Z}]/gu, (character) =>
    character === "\r" ? "\\r" : escape(character),
  );
}
