//! Writes the selectors of many siblings, or of the same part of each, as one.

/// One selector that matches just the elements that all of `selectors` do, if they differ in a
/// single `:nth-child` at most.
pub(crate) fn merged(selectors: &[&str]) -> Option<String> {
    let first: Vec<&str> = selectors.first()?.split(" > ").collect();
    let split = |step: &str| {
        let (name, place) = step.strip_suffix(')')?.rsplit_once(":nth-child(")?;
        Some((name.to_owned(), place.parse::<usize>().ok()?))
    };
    let Some(other) = selectors.iter().find(|it| **it != selectors[0]) else {
        return Some(selectors[0].into());
    };
    let level = other.split(" > ").zip(&first).position(|(a, b)| a != *b)?;
    let name = split(first[level])?.0;
    let place = |selector: &&str| {
        let steps: Vec<&str> = selector.split(" > ").collect();
        let is_alike = steps.len() == first.len()
            && (0..steps.len()).all(|it| it == level || steps[it] == first[it]);
        split(steps.get(level).filter(|_| is_alike)?).filter(|it| it.0 == name).map(|it| it.1)
    };
    let mut places: Vec<usize> = selectors.iter().map(place).collect::<Option<_>>()?;
    places.sort_unstable();
    places.dedup();
    let (least, most) = (places[0], places[places.len() - 1]);
    let step = match most - least + 1 == places.len() && places.len() > 2 {
        true => format!("{name}:nth-child(n+{least}):nth-child(-n+{most})"),
        false => format!(
            "{name}:is({})",
            places.iter().map(|it| format!(":nth-child({it})")).collect::<Vec<_>>().join(",")
        ),
    };
    Some([&first[..level], &[&*step], &first[level + 1..]].concat().join(" > "))
}

/// A selector without its `:nth-child()`, which elements of one kind share.
pub(crate) fn without_places(selector: &str) -> String {
    let steps = selector.split(" > ").map(|step| step.split(":nth-child(").next().unwrap_or(step));
    steps.collect::<Vec<_>>().join(" > ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn siblings_merge_and_cousins_of_two_levels_do_not() {
        let cell =
            |row: u32, column: u32| format!("tr:nth-child({row}) > td.m:nth-child({column})");
        let merge =
            |cells: &[String]| merged(&cells.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(
            merge(&[cell(2, 1), cell(3, 1), cell(4, 1)]).unwrap(),
            "tr:nth-child(n+2):nth-child(-n+4) > td.m:nth-child(1)"
        );
        assert_eq!(
            merge(&[cell(1, 1), cell(1, 3)]).unwrap(),
            "tr:nth-child(1) > td.m:is(:nth-child(1),:nth-child(3))"
        );
        assert_eq!(merge(&[cell(1, 1), cell(2, 2)]), None);
        assert_eq!(merged(&["#a", "#a"]).unwrap(), "#a");
        assert_eq!(merged(&["#a", "#b"]), None);
    }
}
