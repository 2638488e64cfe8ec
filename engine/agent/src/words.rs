//! Splits a task or a memory into words.

/// English words that say nothing of a subject.
pub(crate) const FILLERS: &str = "a about after all also an and any are as at be because been before \
    but by can could did do does don each for from had has have here how i if in into is it its just \
    let me more must my need needs no not now of on only or our out over please should so some than \
    that the their them then there these they this those to too up us very want was we were what \
    when where which while who why will with would you your";

/// The same in Chinese.
pub(crate) const FILLING_CHARACTERS: &str = "的了是在和与请把这那个些我你们吗吧呢一也都就帮";

/// Whether `word` is one of the words of `list`.
pub(crate) fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Chinese, Japanese, Thai, Lao, Burmese and Khmer; and Korean, whose particles join its words.
pub(crate) fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{20000}'..='\u{3ffff}')
}

/// In lower case. A run of a script without spaces is one word.
pub(crate) fn words(text: &str) -> Vec<String> {
    let is_letter = |it: char| it.is_alphanumeric() || is_unspaced(it);
    let letters: Vec<char> = text.to_lowercase().chars().collect();
    let runs = letters
        .chunk_by(|a, b| is_letter(*a) && is_letter(*b) && is_unspaced(*a) == is_unspaced(*b));
    runs.filter(|run| is_letter(run[0])).map(String::from_iter).collect()
}
