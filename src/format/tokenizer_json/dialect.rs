//! Patterns that both regex engines read alike.
//!
//! tokenizers 0.23 runs a pattern on Oniguruma. tokenizers 1.0 and `encode` run it on fancy-regex, which compiles some
//! of Oniguruma's syntax to another meaning. tests/python/test_patterns.py holds this file to both versions.

/// What `[[:name:]]` matches in Oniguruma. In fancy-regex it matches only ASCII.
const POSIX_CLASSES: [(&str, &str); 12] = [
    ("alnum", r"\p{Alphabetic}\d"),
    ("alpha", r"\p{Alphabetic}"),
    ("blank", r"\t\p{Zs}"),
    ("cntrl", r"\p{Cc}"),
    ("digit", r"\d"),
    ("graph", r"[^\s\p{Cc}\p{Cn}]"),
    ("lower", r"\p{Lowercase}"),
    ("print", r"[^\s\p{Cc}\p{Cn}]\p{Zs}"),
    ("punct", r"\p{P}\p{S}"),
    ("space", r"\s"),
    ("upper", r"\p{Uppercase}"),
    ("word", r"\w"),
];

/// Under `(?i)` only fancy-regex lets these match the other case.
const CASED_PROPERTIES: [&str; 7] = ["ll", "lower", "lowercase", "lt", "lu", "upper", "uppercase"];

/// The flags that hold in a group.
#[derive(Clone, Copy, Default)]
struct Flags {
    ignores_case: bool,
    /// Oniguruma's `m`, which other engines call `s`.
    dot_takes_line_feed: bool,
    /// fancy-regex lets a `(?i)` in this group hold after it too. Only a group that opens with a colon ends it.
    leaks: bool,
}

/// Spells a pattern of Oniguruma's so that fancy-regex matches the same. The error is a part that has no such spelling.
pub(super) fn portable(pattern: &str) -> Result<String, &str> {
    let mut scan = Scan { starts_branch: true, ..Scan::default() };
    let (mut rest, mut spelled) = (pattern, String::with_capacity(pattern.len()));
    let last_branch = pattern.rsplit('|').next().unwrap_or_default();
    while !rest.is_empty() {
        let (part, after) = rest.split_at(scan.part_len(rest));
        let new = scan.respell(part, after.len() > last_branch.len()).map_err(|Differs| part)?;
        spelled.push_str(new.as_deref().unwrap_or(part));
        rest = after;
    }
    Ok(spelled)
}

/// Whether a pattern of either engine's means the same in Oniguruma and in fancy-regex's mode that imitates it.
pub(super) fn is_portable(pattern: &str) -> bool {
    portable(pattern).is_ok_and(|spelled| spelled == pattern)
}

/// The engines read a part differently, however it is spelled.
struct Differs;

/// Where in a pattern the scan is.
#[derive(Default)]
struct Scan {
    flags: Flags,
    /// The flags of the groups around this one.
    outer: Vec<Flags>,
    /// How many `[` are open.
    class_depth: usize,
    /// Nothing but flags stands between here and the last `(` or `|`.
    starts_branch: bool,
}

impl Scan {
    /// The length of the escape, the opening of a class or group, or the other part that `rest` starts with.
    fn part_len(&self, rest: &str) -> usize {
        // The length up to `end`, if only bytes of one kind stand between `from` and that.
        let through = |from: usize, is_inner: fn(&u8) -> bool, ends: &[&str]| {
            let at = from + rest.bytes().skip(from).take_while(is_inner).count();
            ends.iter().find(|end| rest[at..].starts_with(**end)).map(|end| at + end.len())
        };
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"^_- ".contains(byte);
        let is_in_class = self.class_depth > 0;
        let len = match *rest.as_bytes() {
            [b'\\', b'p' | b'P' | b'x', b'{', ..] => through(3, is_in_name, &["}"]).or(Some(2)),
            [b'\\', b'x', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => Some(4),
            [b'\\', _, ..] => Some(rest.ceil_char_boundary(2)),
            [b'[', b':', ..] if is_in_class => through(2, is_in_name, &[":]"]),
            // A class cannot be empty, so this `]` does not close it.
            [b'[', b'^', b']', ..] => Some(3),
            [b'[', b']', ..] => Some(2),
            [b'-', b'-', ..] | [b'~', b'~', ..] if is_in_class => Some(2),
            _ if is_in_class => None,
            [b'(', b'?', b'#', ..] => Some(rest.find(')').map_or(rest.len(), |at| at + 1)),
            [b'(', b'?', b'<', b'=' | b'!', ..] => Some(4),
            [b'(', b'?', ..] => through(2, |byte| b"imx-".contains(byte), &[":", ")", "=", "!", ">"]),
            [b'{', b'0'..=b'9', ..] => through(1, u8::is_ascii_digit, &["}?"]),
            [b's' | b'S', b's' | b'S', ..] => Some(2),
            _ => None,
        };
        len.unwrap_or_else(|| rest.ceil_char_boundary(1))
    }

    /// Moves past `part`, and returns its new spelling if it needs one.
    fn respell(&mut self, part: &str, is_before_bar: bool) -> Result<Option<String>, Differs> {
        let started_branch = std::mem::take(&mut self.starts_branch);
        // Only in Oniguruma does "ß" match "ss".
        if self.flags.ignores_case && (["ß", "ẞ"].contains(&part) || part.eq_ignore_ascii_case("ss")) {
            return Err(Differs);
        }
        match *part.as_bytes() {
            // Without braces it is just the letter.
            [b'\\', b'p' | b'P'] => return Ok(Some(part[1..].to_owned())),
            [b'\\', b'p' | b'P', ..] => return self.property(&part[3..part.len() - 1], part.starts_with(r"\P")),
            // A byte of UTF-8 in Oniguruma, and a character in fancy-regex.
            [b'\\', b'x', b'8'..=b'9' | b'a'..=b'f' | b'A'..=b'F', _] => return Err(Differs),
            [b'[', b':', ..] => {
                let name = &part[2..part.len() - 2];
                return Ok(posix_class(name.trim_start_matches('^'), name.starts_with('^')));
            }
            [b'[', ..] => self.class_depth += 1,
            [b']'] => self.class_depth = self.class_depth.saturating_sub(1),
            // fancy-regex takes these for operations on sets, and `{2}?` for lazy where Oniguruma takes it for optional.
            [b'-', b'-'] | [b'~', b'~'] | [b'{', _, ..] => return Err(Differs),
            _ if self.class_depth > 0 => {}
            [b'\\', b'Z'] => return Ok(Some(r"(?=\n?\z)".to_owned())),
            [b'.'] if self.flags.dot_takes_line_feed => return Ok(Some(r"[\s\S]".to_owned())),
            [b'|'] => self.starts_branch = true,
            [b')'] => self.flags = self.outer.pop().unwrap_or_default(),
            [b'(', b'?', b'#', ..] => self.starts_branch = started_branch,
            [b'(', .., b')'] if self.flags.leaks => return Err(Differs),
            // In Oniguruma `a(?i)b|c` is `a(?i:b|c)`.
            [b'(', .., b')'] if !started_branch && is_before_bar => return Err(Differs),
            [b'(', ..] => self.open(part)?,
            _ => {}
        }
        Ok(None)
    }

    /// `opening` is a group's, such as `(` or `(?i:`, or it sets flags for the rest of this group, as `(?i)` does.
    fn open(&mut self, opening: &str) -> Result<(), Differs> {
        if !opening.ends_with(')') {
            self.outer.push(self.flags);
            self.flags.leaks = !opening.ends_with(':');
        }
        let (set, unset) = opening.split_once('-').unwrap_or((opening, ""));
        self.flags.ignores_case = (self.flags.ignores_case || set.contains('i')) && !unset.contains('i');
        self.flags.dot_takes_line_feed |= set.contains('m');
        self.starts_branch = true;
        // In fancy-regex that changes what `^` and `$` match.
        if unset.contains('m') { Err(Differs) } else { Ok(()) }
    }

    /// The new spelling of `\p{name}`, or of `\P{name}` if that `is_negated`.
    fn property(&self, name: &str, is_negated: bool) -> Result<Option<String>, Differs> {
        let is_negated = is_negated != name.starts_with('^');
        match &*name.trim_start_matches('^').to_ascii_lowercase() {
            "word" => Ok(Some(if is_negated { r"\W" } else { r"\w" }.to_owned())),
            name @ ("graph" | "print") => Ok(posix_class(name, is_negated)),
            name if self.flags.ignores_case && CASED_PROPERTIES.contains(&name) => Err(Differs),
            _ => Ok(None),
        }
    }
}

fn posix_class(name: &str, is_negated: bool) -> Option<String> {
    let (_, members) = POSIX_CLASSES.iter().find(|(known, _)| *known == name)?;
    Some(format!("[{}{members}]", if is_negated { "^" } else { "" }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::known::pre_tokenizers::PreTokenizer;
    use crate::tokenizer::Splitter;

    #[test]
    fn the_patterns_of_real_models_stay_as_they_are() {
        for step in PreTokenizer::all().flat_map(|pre| pre.steps()) {
            assert!(!matches!(step, Splitter::Pattern(pattern) if !is_portable(pattern)), "{}", step.name());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn any_text_is_scanned_to_its_end(pattern in r"(\\|\[|\]|[(){}?:^|.#<=é-]|[impsxZ8]|alpha){0,24}") {
            let pattern = pattern + " q";
            prop_assert!(portable(&pattern).map_or_else(|part| pattern.contains(part), |new| new.ends_with('q')));
        }
    }
}
