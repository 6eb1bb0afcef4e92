//! Forms of a text that leave out what OCR cannot be trusted with.

use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;

const CURRENCIES: &str = "$€£¥₹₽₩₺₿¢";

/// Whether a character carries meaning, unlike most punctuation and every icon.
pub(crate) fn counts(letter: char) -> bool {
    letter.is_alphanumeric() && !is_icon(letter) || letter == '%' || CURRENCIES.contains(letter)
}

/// Whether a character is a letter in a circle or a square, which pages use as an icon.
fn is_icon(letter: char) -> bool {
    matches!(letter, 'ℹ' | '\u{249c}'..='\u{24e9}' | '\u{1f110}'..='\u{1f1ff}')
}

pub(crate) fn starts_amount(letter: char) -> bool {
    letter.is_ascii_digit() || CURRENCIES.contains(letter)
}

/// Whether a word has no letter of another script.
pub(crate) fn is_latin(word: &str) -> bool {
    word.chars().all(|it| it < '\u{250}' || !it.is_alphabetic())
}

/// Whether a word is an arrow, a shape or an emoji, which a page sets in place of an icon.
pub(crate) fn is_pictogram(word: &str) -> bool {
    word.starts_with(|it| matches!(it, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..))
        && !word.contains(counts)
}

/// Whether a word that was read is a lone letter with the shape of a common icon: a chevron, a cross, a
/// ring, a magnifier, or a caret, divider or mouse pointer.
pub(crate) fn has_shape_of_icon(word: &str) -> bool {
    word.len() == 1 && "vVxXoOQIliT".contains(word)
}

/// The characters that count, in one case and without accents, with look-alikes made one.
/// This is the form in which the source's text is looked for in the page.
pub(crate) fn folded(text: &str) -> Vec<char> {
    plain(text)
        .filter(|&c| counts(c))
        .flat_map(|c| look_alike(c).to_lowercase())
        .map(stem)
        .collect()
}

/// Like [`folded`], but keeps what changes a word or number: signs, decimal points, and capitals
/// that differ in shape from their small letters.
pub(crate) fn skeleton(text: &str) -> String {
    let letters: Vec<char> = plain(text).collect();
    let mut kept = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let before = at.checked_sub(1).map(|at| letters[at]);
        let digit_follows = letters.get(at + 1).is_some_and(char::is_ascii_digit);
        // A currency may be a code, as in "-USD40".
        let code =
            letters[at + 1..].iter().take(3).take_while(|it| it.is_ascii_uppercase()).count();
        let amount_follows = letters.get(at + 1 + code).copied().is_some_and(starts_amount);
        let starts_number = amount_follows
            && before.is_none_or(|c| {
                c.is_whitespace() || "(~≈<>=#/".contains(c) || CURRENCIES.contains(c)
            });
        let digit = |side: &mut dyn Iterator<Item = &char>| {
            side.take(2).find(|c| !c.is_whitespace()).is_some_and(char::is_ascii_digit)
        };
        let in_range =
            || digit(&mut letters[..at].iter().rev()) && digit(&mut letters[at + 1..].iter());
        match look_alike(letter) {
            '.' | ',' if digit_follows && before.is_some_and(|c| c.is_ascii_digit()) => {
                kept.push(letter)
            }
            '-' | '−' | '–' | '—' | '‐' if starts_number || in_range() => kept.push('-'),
            '+' if starts_number => kept.push('+'),
            capital if "ABDEFGHMNQRT".contains(capital) && letter.is_ascii() => kept.push(capital),
            other if counts(other) => kept.extend(other.to_lowercase().map(stem)),
            _ => {}
        }
    }
    kept.replace("rn", "m").replace("vv", "w").replace("cl", "d")
}

/// Whether a reading differs from what is written only in punctuation, spaces and look-alikes.
pub(crate) fn has_same_meaning(read: &str, written: &str) -> bool {
    (skeleton(read) == skeleton(written) || corrected(read, written).iter().any(|it| it == written))
        && accents(read) == accents(written)
        && ![reverses_a_relation, flips_a_sign, lacks_the_at_sign]
            .iter()
            .any(|it| it(read, written))
}

/// Whether one text says "less than" where the other says "more than". Only a reversal counts, since
/// OCR takes many arrows and chevrons for these signs.
fn reverses_a_relation(a: &str, b: &str) -> bool {
    let ways = |text: &str| (text.contains(['<', '≤']), text.contains(['>', '≥']));
    matches!((ways(a), ways(b)), ((true, false), (false, true)) | ((false, true), (true, false)))
}

/// Whether `read` is an address, and `written` has the same letters without its "@".
fn lacks_the_at_sign(read: &str, written: &str) -> bool {
    let parts = read.split_once('@');
    parts.is_some_and(|(name, host)| folded(name).len() >= 2 && host.contains('.'))
        && !written.contains('@')
}

/// Whether the texts differ only in a plus for a minus before a digit, as "GMT+1" and "GMT-1" do.
fn flips_a_sign(a: &str, b: &str) -> bool {
    let signs = |text: &str| -> Vec<bool> {
        let pairs = text.chars().zip(text.chars().skip(1));
        let signs = pairs.filter(|(sign, next)| "+-−".contains(*sign) && next.is_ascii_digit());
        signs.map(|(sign, _)| sign == '+').collect()
    };
    signs(a).len() == signs(b).len() && signs(a) != signs(b)
}

/// The share of the characters of two texts that they have in common, in order.
pub(crate) fn shared_share(a: &str, b: &str) -> f32 {
    let (a, b) = (folded(a), folded(b));
    let ops = similar::capture_diff_slices(similar::Algorithm::Myers, &a, &b);
    let shared: usize = ops
        .iter()
        .filter(|it| it.tag() == similar::DiffTag::Equal)
        .map(|it| it.old_range().len())
        .sum();
    2.0 * shared as f32 / (a.len() + b.len()).max(1) as f32
}

/// Whether the texts differ only in having one digit for another.
pub(crate) fn swaps_digits(a: &str, b: &str) -> bool {
    let is_swap = |(a, b): (char, char)| a == b || a.is_ascii_digit() && b.is_ascii_digit();
    a != b && a.len() == b.len() && a.chars().zip(b.chars()).all(is_swap)
}

/// A reading without the slips that the page's text shows up. Where that has digits, an "O" is a zero
/// and an "l" a one, and where it has letters, the reverse. A sign that was read as a letter is the
/// sign. There are two results if two thin letters may be one digit.
pub(crate) fn corrected(read: &str, written: &str) -> Vec<String> {
    let (own, read): (Vec<char>, Vec<char>) = (written.chars().collect(), read.chars().collect());
    let as_digit = |letter: char| match stem(letter.to_ascii_lowercase()) {
        'l' | '|' => Some('1'),
        'o' => Some('0'),
        _ => letter.is_ascii_digit().then_some(letter),
    };
    let is_sign = |letter: &char| "*×#@&©®§•".contains(*letter);
    let mut results = [String::new(), String::new()];
    for op in similar::capture_diff_slices(similar::Algorithm::Myers, &own, &read) {
        let (old, new) = (&own[op.old_range()], &read[op.new_range()]);
        let is_twin = |a: char, b: char| {
            (a.is_ascii_digit() || b.is_ascii_digit()) && as_digit(a) == as_digit(b) || is_sign(&a)
        };
        let new: Vec<char> = match old.len() == new.len() {
            true => old.iter().zip(new).map(|(&a, &b)| if is_twin(a, b) { a } else { b }).collect(),
            false => new.to_vec(),
        };
        let has_letters = new.iter().any(|it| !it.is_ascii_digit());
        let both = match new.iter().copied().map(as_digit).collect::<Option<Vec<char>>>() {
            Some(digits)
                if has_letters && !old.is_empty() && old.iter().all(char::is_ascii_digit) =>
            {
                let mut single = digits.clone();
                single.dedup_by(|a, b| (*a, *b) == ('1', '1'));
                [digits, single]
            }
            _ => [new.clone(), new],
        };
        results.iter_mut().zip(both).for_each(|(result, letters)| result.extend(letters));
    }
    let mut results = results.to_vec();
    results.dedup();
    results
}

fn accents(text: &str) -> usize {
    text.nfd().filter(|&c| is_combining_mark(c)).count()
}

/// A text cut to a length for a message, in quotes, with control characters escaped.
pub(crate) fn quoted(text: &str, most: usize) -> String {
    let mut cut: String = text.chars().take(most).collect();
    if cut.len() < text.len() {
        cut.push('…');
    }
    let shown = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    format!("\"{}\"", cut.chars().map(shown).collect::<String>())
}

/// Whether a character is of a script that puts no spaces between words.
pub(crate) fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
}

/// Joins words with spaces, except between characters of the scripts that use none.
pub(crate) fn joined<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = String::new();
    for word in words {
        if !(text.is_empty() || text.ends_with(is_unspaced) && word.starts_with(is_unspaced)) {
            text.push(' ');
        }
        text += word;
    }
    text
}

fn plain(text: &str) -> impl Iterator<Item = char> {
    text.chars()
        .filter(|&c| !"™®©".contains(c) && !is_icon(c))
        .nfkd()
        .filter(|&c| !is_combining_mark(c))
}

/// The Latin twin of a Cyrillic letter, and the usual reading of a few signs.
fn look_alike(letter: char) -> char {
    const CYRILLIC: &str = "АВЕКМНОРСТХУавекмнорстху";
    const LATIN: &[u8] = b"ABEKMHOPCTXYabekmhopctxy";
    CYRILLIC.chars().position(|c| c == letter).map_or(letter, |at| LATIN[at].into())
}

fn stem(letter: char) -> char {
    match letter {
        'i' | '1' => 'l',
        '0' => 'o',
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skeleton_forgives_ocr_slips_and_keeps_real_changes() {
        for (a, b) in [
            ("Illinois", "lllinois"),
            ("modern,", "modem"),
            ("Größe", "Große"),
            ("сор", "cop"),
            ("5-10", "5 – 10"),
        ] {
            assert_eq!(skeleton(a), skeleton(b), "{a} and {b}");
        }
        for (a, b) in [
            ("1.5", "15"),
            ("-5", "5"),
            ("$29", "€29"),
            ("Free", "FREE"),
            ("38", "33"),
            ("-$1,250", "+$1,250"),
            ("$1,200", "$1.200"),
            ("5-10", "510"),
            ("−INR5000", "+INR5000"),
            ("-R$12", "R$12"),
        ] {
            assert_ne!(skeleton(a), skeleton(b), "{a} and {b}");
        }
    }

    #[test]
    fn a_reading_is_corrected_by_the_kind_of_character_that_the_page_has() {
        assert_eq!(corrected("O", "8"), ["0"]);
        assert_eq!(corrected("~iIms", "~7ms"), ["~11ms", "~1ms"]);
        assert_eq!(corrected("anv7-118s", "anv7-ll8s"), ["anv7-ll8s"]);
        assert_eq!(corrected("CRxNMASTER", "CR*NMASTER"), ["CR*NMASTER"]);
        assert_eq!(corrected("118n", "I58n"), ["I18n"]);
        assert_eq!(corrected("Sold", "Said"), ["Sold"]);
        assert_eq!(corrected("$12", "$99"), ["$12"]);
    }

    #[test]
    fn an_address_needs_its_at_sign() {
        assert!(lacks_the_at_sign("ann@example.org", "ann example.org"));
        assert!(
            !lacks_the_at_sign("ann@example.org", "ann@example.org")
                && !lacks_the_at_sign("@Failed", "Failed")
        );
    }

    #[test]
    fn quoted_text_cannot_carry_terminal_codes_or_new_lines() {
        assert_eq!(quoted("a\u{1b}[2J\nb and more", 7), r#""a\u{1b}[2J\nb…""#);
    }
}
