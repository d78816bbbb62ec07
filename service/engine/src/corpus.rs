//! Ranked search of a corpus: BM25 over passages. The same corpus and query always give the same hits.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use mockyard_spec::{api::Hit, limits, sets::CorpusDocument};
use rust_stemmers::{Algorithm, Stemmer};
use serde::{Deserialize, Serialize};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};
use unicode_segmentation::UnicodeSegmentation;

pub const DEFAULT_HITS: usize = 5;
const PASSAGE_BYTES: usize = 1_200;
const QUERY_WORDS: usize = 200;
/// BM25's usual constants: how soon repeats stop counting, and how much length counts against.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// What a session's searches go to.
#[derive(Clone, Default)]
pub enum Library {
    #[default]
    Empty,
    Deleted,
    Corpus(Arc<Corpus>),
}

impl Library {
    pub const DELETED: &str = "this session's corpus has been deleted";

    pub fn search(&self, query: &str, count: usize) -> Result<Vec<Hit>, &'static str> {
        match self {
            Self::Empty => Ok(Vec::new()),
            Self::Deleted => Err(Self::DELETED),
            Self::Corpus(corpus) => Ok(corpus.search(query, count)),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Corpus {
    names: Vec<String>,
    /// With the position of the document's name.
    passages: Vec<(u32, String)>,
    /// For each term, the passages that hold it and what it adds to their scores.
    postings: std::collections::HashMap<String, Vec<(u32, f32)>>,
}

impl Corpus {
    pub fn index(mut documents: Vec<CorpusDocument>) -> Self {
        documents.sort_by(|left, right| left.name.cmp(&right.name));
        let (mut corpus, mut lengths) = (Self::default(), Vec::new());
        // Stemming is most of the work, and words repeat.
        let (mut term_of_word, mut terms) =
            (HashMap::<&str, usize>::default(), indexmap::IndexMap::<String, Vec<(u32, f32)>>::new());
        for (position, document) in documents.iter().enumerate() {
            let title = document.name.rsplit_once('.').map_or(document.name.as_str(), |(title, _)| title);
            for passage in passages(&document.text) {
                let (id, mut length) = (corpus.passages.len() as u32, 0);
                for word in words(title).chain(words(passage)) {
                    let index = *term_of_word.entry(word).or_insert_with(|| {
                        let entry = terms.entry(term(word));
                        let index = entry.index();
                        entry.or_default();
                        index
                    });
                    match terms[index].last_mut() {
                        Some((last, count)) if *last == id => *count += 1.0,
                        _ => terms[index].push((id, 1.0)),
                    }
                    length += 1;
                }
                lengths.push(length as f32);
                corpus.passages.push((position as u32, passage.to_owned()));
            }
            corpus.names.push(document.name.clone());
        }

        let (total, average) = (
            lengths.len() as f32,
            (lengths.iter().map(|length| f64::from(*length)).sum::<f64>() / lengths.len() as f64) as f32,
        );
        for postings in terms.values_mut() {
            let rarity = (1.0 + (total - postings.len() as f32 + 0.5) / (postings.len() as f32 + 0.5)).ln();
            for (passage, count) in postings {
                *count =
                    rarity * *count * (K1 + 1.0) / (*count + K1 * (1.0 - B + B * lengths[*passage as usize] / average));
            }
        }
        corpus.postings = terms.into_iter().collect();
        corpus
    }

    /// Ties go to the document whose name sorts first, then to the earlier passage.
    pub fn search(&self, query: &str, count: usize) -> Vec<Hit> {
        let terms: std::collections::BTreeSet<String> = words(query).take(QUERY_WORDS).map(term).collect();
        let mut scores = vec![0.0f32; self.passages.len()];
        for (passage, weight) in terms.iter().filter_map(|term| self.postings.get(term)).flatten() {
            scores[*passage as usize] += weight;
        }
        let matching = scores.into_iter().enumerate().filter(|(_, score)| *score > 0.0);
        let best = matching.k_smallest_by(count.min(limits::SEARCH_RESULTS), |left, right| {
            right.1.total_cmp(&left.1).then(left.0.cmp(&right.0))
        });
        let hit = |(passage, score): (usize, f32)| {
            let (document, text) = &self.passages[passage];
            Hit {
                source: self.names[*document as usize].clone(),
                text: text.clone(),
                score: (f64::from(score) * 1e4).round() / 1e4,
            }
        };
        best.map(hit).collect()
    }
}

/// `refund_policy` and `faq/refunds` are two words each.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.unicode_words().flat_map(|word| word.split('_')).filter(|word| !word.is_empty())
}

/// Without letter case, accents or English endings.
fn term(word: &str) -> String {
    let plain: String = word.nfkd().filter(|letter| !is_combining_mark(*letter)).flat_map(char::to_lowercase).collect();
    Stemmer::create(Algorithm::English).stem(&plain.replace('’', "'")).into_owned()
}

/// Cuts at a heading if it can, else between paragraphs, lines, sentences or words.
fn passages(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text.trim();
    std::iter::from_fn(move || {
        let window = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
        let cut = |mark: &str| window.rfind(mark).filter(|at| *at > PASSAGE_BYTES / 4).map(|at| at + 1);
        let end = ["\n#", "\n\n", "\n", ". ", " "]
            .into_iter()
            .find_map(cut)
            .filter(|_| window.len() < rest.len())
            .unwrap_or(window.len());
        let passage = rest[..end].trim_end();
        rest = rest[end..].trim_start();
        (!passage.is_empty()).then_some(passage)
    })
}
