//! The names of an ONNX detector's classes.

use std::collections::HashMap;
use std::str::Chars;

use crate::error::{Result, fail};
use crate::models::detector::UNUSED_LABEL;

const MAX_LABELS: usize = 10_000;
const MAX_LABEL_CHARACTERS: usize = 256;

/// The strings in Ultralytics' `names`, which is like `{0: 'cat', 1: "men's shoe"}`.
pub fn in_python_literal(text: &str) -> Vec<String> {
    let (mut characters, mut labels) = (text.chars(), Vec::new());
    while let Some(quote) = characters.find(|character| matches!(character, '\'' | '"')) {
        let mut label = String::new();
        while let Some(character) = characters.next().filter(|character| *character != quote) {
            label.extend(if character == '\\' { unescaped(&mut characters) } else { Some(character) });
        }
        labels.push(label);
    }
    labels
}

/// Reads what follows a backslash.
fn unescaped(characters: &mut Chars) -> Option<char> {
    let digits = match characters.next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        'n' | 'r' | 't' => return Some(' '),
        other => return Some(other),
    };
    char::from_u32(u32::from_str_radix(&characters.take(digits).collect::<String>(), 16).ok()?)
}

pub fn by_number(mut names: HashMap<usize, String>, class_count: usize) -> Vec<String> {
    (0..class_count).map(|class| names.remove(&class).unwrap_or_default()).collect()
}

/// There must be a label for each class, but for `spare_classes` at the end. A blank one marks a class as unused.
pub fn checked(labels: Option<Vec<String>>, class_count: Option<usize>, spare_classes: usize) -> Result<Vec<String>> {
    let Some(labels) = labels.filter(|labels| labels.iter().any(|label| !label.trim().is_empty())) else {
        fail!(BadRequest, "it does not name its classes; give its labels in order, with commas between")
    };
    if let Some(count) = class_count.filter(|count| !(labels.len()..=labels.len() + spare_classes).contains(count)) {
        fail!(BadRequest, "that makes {count} classes, but there are {} labels; give one for each", labels.len());
    }
    if labels.len() > MAX_LABELS || labels.iter().any(|label| label.chars().count() > MAX_LABEL_CHARACTERS) {
        fail!(BadRequest, "a detector has at most {MAX_LABELS} labels, of at most {MAX_LABEL_CHARACTERS} characters");
    }
    let tidy = |label: &String| Some(label.trim()).filter(|label| !label.is_empty()).unwrap_or(UNUSED_LABEL).to_owned();
    Ok(labels.iter().map(tidy).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_strings_are_read_with_either_quote_and_their_escapes() {
        let names = r#"{0: 'a, b', 1: "it's", 2: 'say \'"\\', 3: 'caf\xe9 🐈', 4: 'cut"#;
        assert_eq!(in_python_literal(names), ["a, b", "it's", "say '\"\\", "café 🐈", "cut"]);
    }
}
