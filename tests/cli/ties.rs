//! Equal scores. tests/python/test_properties.py holds many more of them to the real sentencepiece.

use crate::support::gguf::{Gguf, NORMAL, UNKNOWN};
use crate::support::judge::Judge;
use crate::support::{Folder, Run};

/// `a`, `b` and `c` are the ids 1 to 3, and `words` follow.
fn convert(words: &[(&str, f32)], to: &str, flags: &[&str]) -> Run {
    let start = Gguf::new("llama").set("add_space_prefix", false).token("<unk>", 0.0, UNKNOWN);
    let letters = [("a", -10.0), ("b", -11.0), ("c", -12.0)];
    let gguf = letters.iter().chain(words).fold(start, |gguf, (text, score)| gguf.token(text, *score, NORMAL));
    Folder::new().pipe(&[&["-", "--to", to, "-o", if to == "hf" { "out" } else { "-" }], flags].concat(), &gguf.bytes())
}

#[test]
fn a_tie_that_some_order_breaks_to_the_left_gets_that_order() {
    let json = Judge::load(&convert(&[("bc", -1.0), ("ab", -1.0)], "json", &[]).ok().stdout);
    assert_eq!(json.encode("abc"), [5, 3]);
}

#[test]
fn a_tie_that_no_order_breaks_needs_approximate() {
    let circle = [("ab", -1.0), ("ba", -1.0)];
    for to in ["json", "hf"] {
        convert(&circle, to, &[]).exits(1).says("equal scores").says("\"bab\"").says("--approximate");
        assert_eq!(convert(&circle, to, &["--approximate"]).ok().codes("warning"), ["approximate"]);
    }
    let model = Judge::load(&convert(&circle, "spm", &[]).ok().stdout);
    assert_eq!([model.encode("aba"), model.encode("bab")], [[4, 1], [5, 2]]);
}

#[test]
fn zero_comes_before_minus_zero() {
    let json = Judge::load(&convert(&[("ab", -0.0), ("bc", 0.0)], "json", &[]).ok().stdout);
    assert_eq!(json.encode("abc"), [1, 5]);
}
