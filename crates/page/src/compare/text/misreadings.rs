//! The ways in which OCR misreads a word that is right, as far as the two spellings tell.

use crate::spelling::{folded, shared_share, skeleton, starts_amount};

/// Whether `read` is `written` with neighbouring thin letters taken for one, as in small type they are.
pub(super) fn merges_thin_letters(written: &str, read: &str) -> bool {
    let merged = |text: &str| {
        let mut letters: Vec<char> = text.chars().collect();
        letters.dedup_by(|a, b| "il".contains(*a) && "il".contains(*b));
        skeleton(&String::from_iter(letters))
    };
    read.len() < written.len() && merged(read) == merged(written)
}

/// Whether `read` is the words of `written` with thin letters for spaces, where bars stand between them.
pub(super) fn reads_bars_as_letters(written: &str, read: &str) -> bool {
    let is_bar = |(own, its): (char, char)| own == ' ' && "iIl!|".contains(its);
    written.contains(' ')
        && written.chars().count() == read.chars().count()
        && written.chars().zip(read.chars()).all(|both| both.0 == both.1 || is_bar(both))
}

/// Whether `read` is `written` with a dollar sign for a 5, in a place where no amount has one.
pub(super) fn reads_a_five_as_a_dollar(written: &str, read: &str) -> bool {
    let mut letters = read.chars();
    let first = letters.next().filter(|&it| starts_amount(it));
    first.is_some_and(|it| format!("{it}{}", letters.as_str().replace('$', "5")) == written)
}

/// Whether `read` is `written` with something else for a currency sign that Tesseract cannot read.
pub(super) fn misreads_a_rare_currency(written: &str, read: &str) -> bool {
    let is_rare = |it: char| ('₠'..='₿').contains(&it) && it != '€';
    let is_slip = |(own, its): (char, char)| own == its || is_rare(own) && !"$€£".contains(its);
    written.contains(is_rare)
        && written.chars().count() == read.chars().count()
        && written.chars().zip(read.chars()).all(is_slip)
}

/// Whether `read` is a word of some length in `written`, with letters that have lost what they have above or
/// below the others. The side of a panel cuts that off, and so does a box that was found too low.
pub(super) fn loses_a_tail(written: &str, read: &str) -> bool {
    const SHORTEST: usize = 5;
    const WITHOUT_TAILS: [(char, char); 7] =
        [('h', 'n'), ('y', 'v'), ('g', 'a'), ('q', 'a'), ('p', 'o'), ('b', 'o'), ('j', 'l')];
    let (own, read) = (folded(written), folded(read));
    own != read
        && own.len() >= SHORTEST
        && own.len() == read.len()
        && !written.contains(char::is_numeric)
        && own.into_iter().zip(read).all(|it| it.0 == it.1 || WITHOUT_TAILS.contains(&it))
}

/// Whether `read` is one end of `written`, and the page's own word reads as that end with something else.
/// A tooltip or a menu then covers the rest in both pictures.
pub(super) fn is_covered_alike(written: &str, read: &str, read_in_page: &str) -> bool {
    let [own, read, in_page] = [written, read, read_in_page].map(folded);
    let has_end = |has: fn(&[char], &[char]) -> bool| has(&own, &read) && has(&in_page, &read);
    (4..own.len()).contains(&read.len())
        && shared_share(written, read_in_page) < 0.9
        && !written.contains(char::is_numeric)
        && (has_end(<[char]>::starts_with) || has_end(<[char]>::ends_with))
}

/// Whether `written` is a letter and a digit, and `read` has a small letter for the digit. Such a digit is
/// often a subscript, as in the buttons for headings.
pub(super) fn reads_an_index_as_a_letter(written: &str, read: &str) -> bool {
    matches!((written.as_bytes(), read.as_bytes()), ([own, b'0'..=b'9'], [its, b'a'..=b'z'])
        if own == its && own.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thin_letters_may_merge_and_digits_may_not() {
        assert!(merges_thin_letters("Well", "Wel"));
        assert!(!merges_thin_letters("Wel", "Well") && !merges_thin_letters("110", "10"));
    }

    #[test]
    fn a_long_word_may_lose_a_tail_but_not_gain_one() {
        assert!(loses_a_tail("Paragraph", "Paragrapn") && loses_a_tail("hash_key", "hash kev"));
        assert!(!loses_a_tail("Paragrapn", "Paragraph") && !loses_a_tail("hot", "not"));
    }

    #[test]
    fn a_word_is_covered_only_if_the_page_does_not_show_it_whole() {
        assert!(is_covered_alike("Organizations", "nizations", "hte fanizations"));
        assert!(!is_covered_alike("Unsubscribe", "subscribe", "Unsubscribe"));
    }

    #[test]
    fn a_dollar_sign_within_an_amount_is_a_five() {
        assert!(reads_a_five_as_a_dollar("€581.40", "€$81.40"));
        assert!(!reads_a_five_as_a_dollar("581.40", "$81.40"));
    }

    #[test]
    fn a_rare_currency_may_be_read_as_a_letter_but_not_as_a_common_one() {
        assert!(
            misreads_a_rare_currency("₽20.00", "P20.00") && misreads_a_rare_currency("₹5", "%5")
        );
        assert!(!misreads_a_rare_currency("₽20", "$20") && !misreads_a_rare_currency("₽20", "P28"));
    }

    #[test]
    fn only_a_digit_after_a_letter_is_an_index() {
        assert!(reads_an_index_as_a_letter("H2", "Hz"));
        assert!(!reads_an_index_as_a_letter("H2", "H3") && !reads_an_index_as_a_letter("12", "1s"));
    }

    #[test]
    fn bars_between_words_are_no_letters() {
        assert!(reads_bars_as_letters("Send Print Save", "Send!PrintiSave"));
        assert!(!reads_bars_as_letters("Send Print", "SendiPaint"));
    }
}
