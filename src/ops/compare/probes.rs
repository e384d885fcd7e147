//! Texts made from the two tokenizers themselves, aimed at what a sample would miss.

use std::mem::discriminant;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::format::Reading;
use crate::format::tokenizer_json::StoredJson;
use crate::tokenizer::bpe::Tracer;
use crate::tokenizer::{Id, Index, Kind, Model, Pipeline, SPACE, byte_alphabet};

/// How many tokens make one text.
const GROUP: usize = 8;
/// Enough aimed texts of one kind to find a difference.
const MOST_AIMED: usize = 2000;
/// Where both sides have the same tokens and merges, the texts only try the steps around those, and this many tokens
/// are enough. Nearly every real vocabulary is smaller.
const MOST_SAMPLED: usize = 1 << 18;
/// Keeps every text within what the engines take.
const MOST_TOKEN_BYTES: usize = 1000;

/// `check` also runs these texts on a GGUF's own keys. It passes false for `are_tables_right` if the tokens, scores
/// or merges there can be wrong, and then every token is tried, not only a sample.
pub(crate) fn texts(readings: [&Reading; 2], are_tables_right: bool) -> Vec<String> {
    let pipelines = readings.map(|reading| &reading.pipeline);
    let are_alike = merge_alike(pipelines);
    let most = if are_alike && are_tables_right { MOST_SAMPLED } else { usize::MAX };
    let ordinary =
        |side: usize| if side > 0 && are_alike { Vec::new() } else { from_ordinary_tokens(pipelines[side], most) };
    let mut texts: Vec<String> =
        (0..2).flat_map(|side| [ordinary(side), from_whole_tokens(readings[side])]).flatten().collect();
    if !are_alike {
        texts.extend(from_merge_order(pipelines));
    }
    texts.extend(from_charsmaps(pipelines));
    let mut seen = HashSet::default();
    texts.retain(|text| !text.is_empty() && seen.insert(text.clone()));
    texts
}

/// The text that the tokens `ids` stand for, one after another.
pub(super) fn spell(pipeline: &Pipeline, ids: &[Id]) -> String {
    let texts = ids.iter().map(|&id| pipeline.vocab.str(id)).filter(|text| text.len() <= MOST_TOKEN_BYTES);
    let suffix = pipeline.model.merges().map(|merges| merges.suffix.as_str()).filter(|suffix| !suffix.is_empty());
    let joined: String = match (&pipeline.model, suffix) {
        (Model::WordPiece, _) => {
            texts.flat_map(|text| text.strip_prefix("##").map_or([" ", text], |rest| ["", rest])).collect()
        }
        (_, Some(suffix)) => {
            texts.flat_map(|text| text.strip_suffix(suffix).map_or([text, ""], |rest| [rest, " "])).collect()
        }
        _ => texts.collect(),
    };
    if !pipeline.is_byte_level() {
        return joined.replace(SPACE, " ");
    }
    let bytes: Vec<u8> = joined.chars().map(|c| byte_alphabet::byte_of(c).unwrap_or(b' ')).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Whether both have the same tokens, and make each in the same way. Then no text can be aimed at their merges.
fn merge_alike([a, b]: [&Pipeline; 2]) -> bool {
    let is_same = |id| {
        let [a, b] = [a, b].map(|it| (it.vocab.text(id), it.vocab.kind(id), it.vocab.score(id).to_bits()));
        a == b
    };
    discriminant(&a.model) == discriminant(&b.model)
        && (a.alphabet, a.vocab.len(), a.model.merges()) == (b.alphabet, b.vocab.len(), b.model.merges())
        && a.vocab.ids().all(is_same)
}

/// The ordinary tokens, each in the company of far-away ones. If there are over `most`, an even sample of them.
fn from_ordinary_tokens(pipeline: &Pipeline, most: usize) -> Vec<String> {
    let normal: Vec<Id> = pipeline.vocab.ids_of(Kind::Normal).collect();
    let groups = normal.len().div_ceil(GROUP);
    let group = |first| normal.iter().copied().skip(first).step_by(groups).collect::<Vec<Id>>();
    // A letter goes first, so that the text is about its tokens and not about a leading space.
    let tried = groups.min(most / GROUP);
    let spread = |at: usize| (at as u64 * groups as u64 / tried as u64) as usize;
    (0..tried).into_par_iter().map(|at| format!("a{}", spell(pipeline, &group(spread(at))))).collect()
}

/// Every other token in and between words.
fn from_whole_tokens(reading: &Reading) -> Vec<String> {
    let (pipeline, vocab) = (&reading.pipeline, &reading.pipeline.vocab);
    let whole = vocab.ids_of(Kind::UserDefined).chain(pipeline.added.iter().map(|added| added.id));
    let samples = reading.origin.json().into_iter().flat_map(StoredJson::literal_patterns);
    let whole =
        samples.chain(whole.map(|id| vocab.str(id))).filter(|text| text.len() <= MOST_TOKEN_BYTES).take(5 * MOST_AIMED);
    let in_context = |text: &str| {
        let text = if pipeline.has_pieces() { text.replace(SPACE, " ") } else { text.to_owned() };
        [format!("one{text}two"), format!("one {text} two"), format!("one {}", text.to_lowercase())]
    };
    whole.flat_map(in_context).collect()
}

/// The halves that a token is merged from, and that merge's place in the order.
type Firing = Option<((Id, Id), u32)>;

fn firing_merges(pipeline: &Pipeline) -> Option<Vec<Firing>> {
    let (vocab, index) = (&pipeline.vocab, Index::new(&pipeline.vocab));
    let mut tracer = Tracer::of(pipeline, &index)?;
    let firing = |id| {
        let trace = tracer.trace(id);
        Some((trace.halves.filter(|_| trace.reached)?, trace.rank))
    };
    Some(vocab.ids().map(firing).collect())
}

/// Tokens that are made otherwise, and `abc` where one side joins `ab` first and the other `bc`.
fn from_merge_order(pipelines: [&Pipeline; 2]) -> Vec<String> {
    let (Some(ours), Some(theirs)) = rayon::join(|| firing_merges(pipelines[0]), || firing_merges(pipelines[1])) else {
        return Vec::new();
    };
    let ignores_merges = pipelines.map(|pipeline| pipeline.model.ignores_merges());
    let mut aimed: Vec<Vec<Id>> = Vec::new();
    // For each middle token: both ranks, whether the neighbour is on its right, and the neighbour.
    let mut rivals: HashMap<Id, Vec<(u32, u32, bool, Id)>> = HashMap::default();
    for (id, merges) in (0..).zip(ours.into_iter().zip(theirs)) {
        match merges {
            (Some(((left, right), ours)), Some((halves, theirs))) if halves == (left, right) => {
                rivals.entry(right).or_default().push((ours, theirs, false, left));
                rivals.entry(left).or_default().push((ours, theirs, true, right));
            }
            (None, None) if ignores_merges[0] == ignores_merges[1] => {}
            _ => aimed.push(vec![id]),
        }
    }
    aimed.truncate(MOST_AIMED);
    let mut swapped = Vec::new();
    for (middle, mut rivals) in rivals {
        rivals.sort_unstable();
        // For the left neighbour and for the right: of the competing merges so far, the one that the other tokenizer
        // takes last.
        let mut latest: [Option<(u32, Id)>; 2] = [None; 2];
        for (_, theirs, is_right, neighbour) in rivals {
            if let Some((_, other)) = latest[usize::from(!is_right)].filter(|&(rank, _)| rank > theirs) {
                swapped.push(if is_right { vec![other, middle, neighbour] } else { vec![neighbour, middle, other] });
            }
            latest[usize::from(is_right)] = latest[usize::from(is_right)].max(Some((theirs, neighbour)));
        }
    }
    swapped.sort_unstable();
    let texts = aimed.iter().chain(swapped.iter().take(MOST_AIMED)).map(|ids| spell(pipelines[0], ids));
    // After a line break, the prefix space cannot claim the first token.
    texts.flat_map(|text| [format!("a\n{text}"), text]).collect()
}

/// The characters that the two charsmaps map differently.
fn from_charsmaps(pipelines: [&Pipeline; 2]) -> Vec<String> {
    let charsmaps = pipelines.map(|pipeline| pipeline.piece_rules()?.charsmap);
    let differs = |c: &char| {
        let [a, b] =
            charsmaps.each_ref().map(|charsmap| charsmap.as_ref()?.longest_rule(c.encode_utf8(&mut [0; 4]).as_bytes()));
        a != b
    };
    let are_different = charsmaps[0] != charsmaps[1];
    let characters = ('\u{1}'..='\u{2ffff}').take_while(|_| are_different);
    characters.filter(differs).take(MOST_AIMED).map(|c| format!("a{c}b")).collect()
}
