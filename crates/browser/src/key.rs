//! A key of the keyboard, with the modifiers that are held down for it.

use std::str::FromStr;

use serde_json::{Value, json};

/// Each named key, with its code on Windows, which older scripts read.
#[rustfmt::skip]
const NAMED: [(&str, u8); 15] = [
    ("Enter", 13), ("Tab", 9), ("Escape", 27), ("Space", 32), ("Backspace", 8), ("Delete", 46), ("Insert", 45),
    ("ArrowLeft", 37), ("ArrowUp", 38), ("ArrowRight", 39), ("ArrowDown", 40),
    ("Home", 36), ("End", 35), ("PageUp", 33), ("PageDown", 34),
];
#[rustfmt::skip]
const OTHER_NAMES: [(&str, &str); 12] = [
    ("return", "Enter"), ("esc", "Escape"), ("del", "Delete"), ("left", "ArrowLeft"), ("up", "ArrowUp"),
    ("right", "ArrowRight"), ("down", "ArrowDown"), ("ctrl", "Control"), ("cmd", "Meta"), ("command", "Meta"),
    ("option", "Alt"), ("spacebar", "Space"),
];
/// Each with its bit in the DevTools protocol, and its code.
const MODIFIERS: [(&str, u8, u8); 4] =
    [("Alt", 1, 18), ("Control", 2, 17), ("Meta", 4, 91), ("Shift", SHIFT, 16)];
const SHIFT: u8 = 8;
const CODE_OF_F1: u8 = 112;
/// The keys of a US keyboard that type no letter or digit.
#[rustfmt::skip]
const PUNCTUATION: [(char, &str, u8); 12] = [
    (' ', "Space", 32), (';', "Semicolon", 186), ('=', "Equal", 187), (',', "Comma", 188), ('-', "Minus", 189),
    ('.', "Period", 190), ('/', "Slash", 191), ('`', "Backquote", 192), ('[', "BracketLeft", 219),
    ('\\', "Backslash", 220), (']', "BracketRight", 221), ('\'', "Quote", 222),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// As a script reads it in `event.key`.
    name: String,
    /// As in `event.code`.
    place: String,
    code: u8,
    modifiers: u8,
}

impl Key {
    pub(crate) fn of_character(character: char) -> Self {
        let capital = character.to_ascii_uppercase();
        let (place, code) = match PUNCTUATION.iter().find(|it| it.0 == character) {
            Some(&(_, place, code)) => (place.into(), code),
            None if capital.is_ascii_uppercase() => (format!("Key{capital}"), capital as u8),
            None if capital.is_ascii_digit() => (format!("Digit{capital}"), capital as u8),
            None => (String::new(), 0),
        };
        Self { name: character.into(), place, code, modifiers: 0 }
    }

    /// The parameters of `Input.dispatchKeyEvent` for each key that goes down, and then up.
    pub(crate) fn events(&self) -> Vec<Value> {
        let event = |kind: &str, name: &str, place: &str, code: u8, held: u8| json!({"type": kind, "key": name, "code": place, "windowsVirtualKeyCode": code, "modifiers": held});
        let (mut events, mut held) = (Vec::new(), 0);
        let modifiers = MODIFIERS.iter().filter(|it| self.modifiers & it.1 != 0);
        for &(name, bit, code) in modifiers.clone() {
            held |= bit;
            events.push(event("rawKeyDown", name, &format!("{name}Left"), code, held));
        }
        let [mut down, up] =
            ["keyDown", "keyUp"].map(|kind| event(kind, &self.name, &self.place, self.code, held));
        match self.name.as_str() {
            _ if held & !SHIFT != 0 => {}
            "Enter" => down["text"] = "\r".into(),
            name if name.chars().count() == 1 => down["text"] = name.into(),
            _ => {}
        }
        events.extend([down, up]);
        for &(name, bit, code) in modifiers.rev() {
            held &= !bit;
            events.push(event("keyUp", name, &format!("{name}Left"), code, held));
        }
        events
    }
}

impl FromStr for Key {
    type Err = String;

    /// Reads such as `Enter`, `esc`, `a` and `Control+K`.
    fn from_str(text: &str) -> Result<Self, String> {
        let unknown = || {
            format!(
                "{text:?} is no key. Name one character, F1 to F12, or one of {}; Control+, Shift+, Alt+ and Meta+ may come first",
                NAMED.map(|it| it.0).join(", ")
            )
        };
        let is_named = |typed: &str, name: &str| {
            let typed = typed.replace([' ', '_', '-'], "").to_lowercase();
            typed == name.to_lowercase() || OTHER_NAMES.contains(&(&typed, name))
        };
        let (mut rest, mut modifiers) = (if text == " " { text } else { text.trim() }, 0);
        while let Some((first, after)) = rest.split_once('+').filter(|it| !it.1.is_empty()) {
            modifiers |= MODIFIERS.iter().find(|it| is_named(first, it.0)).ok_or_else(unknown)?.1;
            rest = after.trim();
        }
        let named =
            |name: &str, code| Self { name: name.into(), place: name.into(), code, modifiers };
        let function = (1..=12).find(|number| is_named(rest, &format!("F{number}")));
        let character = match (rest.parse::<char>(), NAMED.iter().find(|it| is_named(rest, it.0))) {
            (Ok(character), _) if modifiers & SHIFT != 0 => character.to_ascii_uppercase(),
            (Ok(character), _) if modifiers != 0 => character.to_ascii_lowercase(),
            (Ok(character), _) => character,
            (_, Some(("Space", _))) => ' ',
            (_, Some(&(name, code))) => return Ok(named(name, code)),
            (_, None) => {
                let number = function.ok_or_else(unknown)?;
                return Ok(named(&format!("F{number}"), CODE_OF_F1 + number - 1));
            }
        };
        Ok(Self { modifiers, ..Self::of_character(character) })
    }
}
