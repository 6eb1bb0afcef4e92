"""The classes that the network tells apart. `src/lettering/alphabet.txt` holds the characters."""

from pathlib import Path

ALPHABET = (
    (Path(__file__).parent.parent / "src/lettering/alphabet.txt")
    .read_text(encoding="utf-8")
    .rstrip("\n")
)
# Stands for any icon that is no character of the alphabet.
ICON = "□"
# Characters that are drawn as themselves and read as another.
READ_AS = {
    **dict.fromkeys("–—−", "-"),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”", '"'),
    "•": "·",
    "…": "...",
}

WEIGHTS = (300, 400, 500, 600, 700)
FAMILIES = ("sans", "serif", "mono")
SLANTS = ("upright", "italic")
RULES = ("none", "underline", "strike")

# The height of the network's input, and the columns of it that make one frame of its output.
HEIGHT = 32
STRIDE = 4


def classes(text: str) -> list[int]:
    """Returns the class of each character. Class 0 is the blank of CTC."""
    return [ALPHABET.index(read) + 1 for char in text for read in READ_AS.get(char, char)]
