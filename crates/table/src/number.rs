/// A plain number or a percentage, with a decimal point or a decimal comma. Where commas separate
/// the cells, `1,234` could be either of two numbers, and so is refused.
pub(crate) fn parse(cell: &str, separator: u8) -> Result<f64, String> {
    let text = cell.trim().replace('\u{2212}', "-");
    let (text, divisor) = text.strip_suffix('%').map_or((&*text, 1.0), |it| (it.trim(), 100.0));
    let could_be_thousands = text.split_once(',').is_some_and(|(whole, rest)| {
        let whole = whole.trim_start_matches(['-', '+']);
        rest.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0')
    });
    if could_be_thousands && separator != b';' {
        return Err(format!("{cell:?} could have a decimal comma or a thousands separator"));
    }
    let number = text.replacen(',', ".", 1).parse().ok().filter(|it: &f64| it.is_finite());
    number.map(|it| it / divisor).ok_or_else(|| format!("{cell:?} is not a number"))
}
