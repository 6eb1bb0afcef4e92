//! Times that do not sort by their digits: dates that end in the year, times of day, and words.

use veri_error::{Error, Result};

use super::group::file_name;
use super::name::Atom;
use super::roles::Placed;

/// Minutes between two times of day, beyond which the later may well be of the day before.
const HALF_A_DAY: u32 = 12 * 60;

fn digits(file: &Placed, lengths: &[usize]) -> Option<[u32; 3]> {
    let text = &file.time.text;
    let part = |range: std::ops::Range<usize>| text.get(range).and_then(|it| it.parse().ok());
    let fits = lengths.contains(&text.len()) && text.bytes().all(|it| it.is_ascii_digit());
    Some([part(0..2)?, part(2..4)?, part(4..text.len()).unwrap_or(0)]).filter(|_| fits)
}

/// Each file's year, month and day, if all are such dates.
fn dates(files: &[Placed], is_day_first: bool) -> Option<Vec<[u32; 3]>> {
    let date = |file: &Placed| {
        let [first, second, year] = digits(file, &[8])?;
        let (day, month) = if is_day_first { (first, second) } else { (second, first) };
        let is_date =
            (1..=31).contains(&day) && (1..=12).contains(&month) && (1990..2100).contains(&year);
        is_date.then_some([year, month, day])
    };
    files.iter().map(date).collect()
}

fn ranks(dates: &[[u32; 3]]) -> Vec<usize> {
    let mut ranks: Vec<usize> = (0..dates.len()).collect();
    ranks.sort_by_key(|it| dates[*it]);
    ranks
}

/// Makes one subject's dates, such as `31012024`, sort by the calendar.
pub(super) fn order_dates(files: &mut [Placed]) -> Result<()> {
    let dates = match [true, false].map(|it| dates(files, it)) {
        [Some(one), Some(other)] if ranks(&one) != ranks(&other) => {
            let name = file_name(&files[0].path);
            let message =
                format!("in {name}, it is not clear whether the day or the month is first");
            return Err(Error::bad_input(message).help("write the year first, as in 20240131"));
        }
        [Some(dates), _] | [_, Some(dates)] => dates,
        [None, None] => return Ok(()),
    };
    for (file, date) in files.iter_mut().zip(dates) {
        file.time.order = date.map(|it| Atom::Number(it.into())).into();
    }
    Ok(())
}

/// Why the order of these files, which are sorted, may not be that of their times.
pub(super) fn doubt(files: &[Placed]) -> Option<String> {
    let is_word = |it: &Placed| matches!(it.time.order[..], [Atom::Word(_), ..]);
    let (first, last) = (files.first()?, files.last()?);
    if files.iter().all(is_word) && first.time.order[0] != last.time.order[0] {
        let (first, last) = (&first.time.text, &last.time.text);
        return Some(format!("times that are words go by the alphabet, from {first} to {last}"));
    }
    let minutes = |file: &Placed| {
        let [hour, minute, second] = digits(file, &[4, 6])?;
        (hour < 24 && minute < 60 && second < 60).then_some(60 * hour + minute)
    };
    let minutes: Vec<u32> = files.iter().map(minutes).collect::<Option<_>>()?;
    let gap = minutes.windows(2).position(|it| it[1] > it[0] + HALF_A_DAY)?;
    let (start, later) = (file_name(&first.path), file_name(&files[gap + 1].path));
    Some(format!("{start} is taken as the first frame, but may be after {later} and midnight"))
}
