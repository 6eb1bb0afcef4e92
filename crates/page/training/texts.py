"""Makes up the texts of samples: what interfaces say, and much that follows no spelling.

The network must read a misspelt word as it stands, so it may not lean on a dictionary.
"""

import string
from random import Random

from alphabet import ALPHABET, ICON

SIGNS = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~–—’“”•…·×±°©®≤≥≈«»"
SYMBOLS = "↑↓←→↗↘▲▼◀▶✓+−×=<>|/•·-"
CURRENCIES = "$$$$$€€€££¥₽₹₩₺₿¢"
UNITS = [
    "%",
    "%",
    "%",
    "K",
    "k",
    "M",
    "B",
    "ms",
    "s",
    "m",
    "h",
    "d",
    "px",
    "GB",
    "MB",
    "KiB",
    "TB",
    "°C",
    "°",
    "x",
    "/mo",
    "/s",
    "€",
    "₽",
    "µs",
    "am",
    "PM",
]
ACCENTED = [char for char in ALPHABET if char.isalpha() and not char.isascii() and char != ICON]


def digits(random: Random, most: int) -> str:
    return "".join(random.choices("00112345678" + "9", k=random.randint(1, most)))


def number(random: Random) -> str:
    point, comma = (".", ",") if random.random() < 0.7 else (",", ".")
    text = digits(random, random.choice((1, 2, 3, 3, 5)))
    while random.random() < 0.2:
        text += comma + f"{random.randrange(1000):03}"
    if random.random() < 0.35:
        text += point + digits(random, 2)
    if random.random() < 0.3:
        text = random.choice(CURRENCIES) + text
    elif random.random() < 0.35:
        text += random.choice(UNITS)
    if random.random() < 0.3:
        text = random.choice("+++--−−#~<>±↑↓▲▼") + text
    return text


def numbers(random: Random) -> str:
    """A date, a time, a version or an address."""
    count = random.randint(2, 4)
    return random.choice("--/::..").join(digits(random, 3) for _ in range(count))


def word(random: Random, words: list[str]) -> str:
    text = random.choice(words)
    if random.random() < 0.3:
        text = text[: random.randint(1, 4)]
    if random.random() < 0.25:
        at = random.randrange(len(text))
        pool = ACCENTED if random.random() < 0.4 else string.ascii_lowercase
        new = "".join(random.choices(pool, k=random.choice((0, 1, 1, 2))))
        text = text[:at] + new + text[at + 1 :] or "a"
    cased = random.choices((text, text.capitalize(), text.upper()), (5, 4, 1.5))[0]
    return cased if all(char in ALPHABET for char in cased) else text


def token(random: Random, words: list[str]) -> str:
    kind = random.random()
    if kind < 0.42:
        text = word(random, words)
    elif kind < 0.70:
        text = number(random)
    elif kind < 0.76:
        text = numbers(random)
    elif kind < 0.83:
        text = word(random, words)[:6] + random.choice("__--..//@:=+") + word(random, words)[:6]
    elif kind < 0.93:
        pool = random.choice((string.ascii_letters + string.digits, "0123456789abcdef"))
        text = "".join(random.choices(pool, k=random.randint(1, 10)))
    elif kind < 0.96:
        text = "".join(random.choices(SIGNS + string.ascii_letters, k=random.randint(1, 5)))
    else:
        return random.choice(SYMBOLS)
    if random.random() < 0.04:
        return random.choice(("({})", "[{}]", '"{}"')).format(text)
    return text + random.choice(".,:…?!*") if random.random() < 0.1 else text
