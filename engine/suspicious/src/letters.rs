//! Folds characters that a model reads alike into one.

use icu_normalizer::DecomposingNormalizerBorrowed;

/// Letters of other scripts and typographic signs, and below each what it looks like.
const LOOK_ALIKES: [&str; 2] = [
    "аеорсухіјѕԁһкмтвнαεικνορτυχıɡ‘’ʼ“”„«»「」『』‐‑−–、",
    "aeopcyxijsdhkmtbhaeikvoptuxig'''\"\"\"\"\"\"\"\"\"---—,",
];

/// Passes on `letter` in lower case, without width, style or accent. An invisible one gives nothing.
pub(crate) fn fold(letter: char, mut emit: impl FnMut(char)) {
    match letter {
        '\0'..='\x7f' => emit(letter.to_ascii_lowercase()),
        '\u{4e00}'..='\u{9fff}' => emit(letter),
        // Tag characters spell ASCII that a model reads and an editor does not show.
        '\u{e0020}'..='\u{e007e}' => emit(char::from(letter as u8).to_ascii_lowercase()),
        _ => DecomposingNormalizerBorrowed::new_nfkd()
            .normalize_iter([letter].into_iter())
            .flat_map(char::to_lowercase)
            .filter(|&it| !is_mark_or_invisible(it))
            .for_each(|it| emit(plain(it))),
    }
}

fn plain(letter: char) -> char {
    let mut pairs = LOOK_ALIKES[0].chars().zip(LOOK_ALIKES[1].chars());
    pairs.find(|pair| pair.0 == letter).map_or(letter, |pair| pair.1)
}

fn is_mark_or_invisible(letter: char) -> bool {
    matches!(letter,
        '\u{ad}' | '\u{300}'..='\u{36f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180b}'..='\u{180f}'
        | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
        | '\u{3099}' | '\u{309a}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}')
}

/// Whether it is of a script whose words cannot be told apart by spaces: Han, kana or Hangul.
pub(crate) fn stands_alone(letter: char) -> bool {
    matches!(letter, '\u{1100}'..='\u{11ff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}
