//! Ends an answer that has fallen into a loop, which a small model seldom leaves by itself.
//!
//! A penalty on repeated tokens would change every answer. This changes nothing before the loop's end.

use std::sync::Arc;

use super::{ChatModel, Sampler};

/// A table's rule, a row of equal values or a refrain repeats less than this.
const MIN_REPEATED_BYTES: usize = 300;

/// As `sampler`, until its tokens loop. Then it ends the turn.
pub fn ending_loops(mut sampler: Sampler, model: Arc<ChatModel>) -> Sampler {
    let Some(&turn_end) = model.turn_ends.first() else { return sampler };
    let (mut answer, mut should_end) = (Answer::default(), false);
    Box::new(move |logits: &[f32]| {
        if should_end {
            return turn_end;
        }
        let token = sampler(logits);
        // Parts of different characters all show as the same text.
        let text = model.vocabulary.text(&[token]).ok();
        let text = text.filter(|text| !text.is_empty() && !text.contains(char::REPLACEMENT_CHARACTER));
        should_end = answer.push(&text.unwrap_or_else(|| format!("<{token}>")));
        token
    })
}

/// The text so far, without the numbers of list items, which go on rising in a loop.
#[derive(Default)]
struct Answer(Vec<u8>);

impl Answer {
    /// Whether the answer should end after `text`: it loops, and is not in the middle of a sentence.
    fn push(&mut self, text: &str) -> bool {
        for byte in text.bytes() {
            if !byte.is_ascii_digit() {
                self.drop_item_number();
            }
            self.0.push(byte);
        }
        let has_sentence_end = |bytes: &[u8]| bytes.iter().any(|byte| b".!?\n".contains(byte));
        self.cycle().is_some_and(|cycle| has_sentence_end(text.as_bytes()) || !has_sentence_end(cycle))
    }

    /// Takes the digits out of a final `12. ` that starts a line or a sentence.
    fn drop_item_number(&mut self) {
        let Some(numbered) = self.0.strip_suffix(b". ") else { return };
        let end = numbered.len();
        let start = end - numbered.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        if numbered[..start].ends_with(b"\n") || numbered[..start].ends_with(b". ") {
            self.0.drain(start..end);
        }
    }

    /// The stretch that the text ends by repeating, at least once whole and for `MIN_REPEATED_BYTES`.
    fn cycle(&self) -> Option<&[u8]> {
        (1..=self.0.len() / 2).find_map(|cycle_bytes| {
            let (earlier, cycle) = self.0.split_at(self.0.len() - cycle_bytes);
            let repeated = &self.0[self.0.len().checked_sub(cycle_bytes.max(MIN_REPEATED_BYTES))?..];
            earlier.ends_with(repeated).then_some(cycle)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is shown of `text` when it comes a character at a time.
    fn shown(text: &str) -> &str {
        let mut answer = Answer::default();
        let last = text.char_indices().find(|(_, character)| answer.push(&character.to_string()));
        last.map_or(text, |(at, character)| &text[..at + character.len_utf8()])
    }

    fn numbered(item: impl Fn(u32) -> String) -> String {
        (1..200).map(item).collect()
    }

    #[test]
    fn a_loop_ends_soon_and_after_a_sentence() {
        let paragraph = &numbered(|number| format!("Gate {number} is shut. "))[..500];
        for (text, ending, most_bytes) in [
            ("The cat sat on the mat. ".repeat(100), "mat.", 350),
            (" ".repeat(2000), " ", 301),
            ("cream, ".repeat(300), "cream,", 310),
            (numbered(|number| format!("{number}. Tiger\n")), "Tiger\n", 420),
            (numbered(|number| format!("{number}. A flag. ")), "flag.", 420),
            (paragraph.repeat(9), "shut.", 1030),
        ] {
            let shown = shown(&text);
            assert!(shown.ends_with(ending) && shown.len() <= most_bytes, "{shown:?}");
        }
    }

    #[test]
    fn counting_tables_and_refrains_are_no_loops() {
        for text in [
            numbered(|number| format!("{number}\n")),
            numbered(|number| format!("{number}. ")),
            numbered(|number| format!("Frame {number}: a cat.\n")),
            numbered(|number| format!("The next is {number}. ")),
            numbered(|number| format!("Verse {number}.\n{}", "Row your boat.\n".repeat(4))),
            "| --- ".repeat(32),
        ] {
            assert_eq!(shown(&text), text);
        }
    }
}
