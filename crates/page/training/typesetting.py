"""Sets a short text in a random face, as the ink that some system might draw for it."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import texts
from alphabet import FAMILIES, ICON, WEIGHTS
from numpy.typing import NDArray
from PIL import Image, ImageFont

# Unhinted text is set at this size and then reduced.
LARGE = 56

Ink = NDArray[np.uint8]


@dataclass(frozen=True)
class Face:
    file: str
    characters: str
    # The class of its weight, its family and its slant.
    style: tuple[int, int, int]


@dataclass(frozen=True)
class Letter:
    """A character or an icon on a line, with the face that it is said to have, if any."""

    read: str
    left: float
    right: float
    face: Face | None


class Fonts:
    """What `prepare.py` collected."""

    def __init__(self, folder: Path) -> None:
        listed = json.loads((folder / "fonts.json").read_text())

        def face(it: dict[str, Any], family: str) -> Face:
            weight = WEIGHTS.index(min(it["weight"], WEIGHTS[-1]))
            style = (weight, FAMILIES.index(family), int(it["italic"]))
            return Face(str(folder / it["file"]), it["characters"], style)

        self.families = [[face(it, f["class"]) for it in f["faces"]] for f in listed["families"]]
        self.shares = [family["share"] for family in listed["families"]]
        self.fallbacks = [it for family in self.families[:8] for it in family if not it.style[2]]
        self.icons = [(str(folder / it["file"]), it["glyphs"]) for it in listed["icons"]]
        lines = (folder / "words.txt").read_text(encoding="utf-8").split()
        self.words = [it.lower() for it in lines if it.isascii() and "'" not in it and len(it) < 12]

    def face(self, random: Random, family: list[Face]) -> Face:
        often = [
            (0.35, 3, 1.2, 1.2, 1.3)[it.style[0]] * (0.25 if it.style[2] else 1) for it in family
        ]
        return random.choices(family, often)[0]

    def icon(self, random: Random) -> tuple[str, str, str]:
        """Returns a font, a character of it, and what that is read as."""
        file, glyphs = random.choice(self.icons)
        read = ICON if random.random() < 0.55 else random.choice(list(glyphs))
        return file, chr(random.choice(glyphs[read])), read


@lru_cache(maxsize=4000)
def font(file: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, size, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=600_000)
def glyph(file: str, size: int, char: str) -> tuple[Ink, int, int, float]:
    """Returns the ink, its offset from the pen on the baseline, and the advance."""
    mask, (left, top) = font(file, size).getmask2(char, mode="L", anchor="ls")
    ink = np.frombuffer(bytes(mask), np.uint8).reshape(mask.size[1], mask.size[0])
    return ink, left, top, font(file, size).getlength(char)


def stamp(canvas: Ink, ink: Ink, x: int, y: int) -> None:
    left, top = max(0, -x), max(0, -y)
    area = canvas[y + top : max(0, y + ink.shape[0]), x + left : max(0, x + ink.shape[1])]
    np.maximum(area, ink[top : top + area.shape[0], left : left + area.shape[1]], out=area)


class Line:
    """A canvas of 3 em in height, with the baseline at 1.85 em and the pen 1.5 em from the left."""

    def __init__(self, fonts: Fonts, random: Random, size: int, room: float) -> None:
        self.fonts, self.random, self.size = fonts, random, size
        self.canvas: Ink = np.zeros((3 * size, int((room + 4.5) * size)), np.uint8)
        self.pen, self.end, self.baseline = 1.5 * size, (room + 1.5) * size, round(1.85 * size)
        self.letters: list[Letter] = []
        wide = random.random() < 0.1
        self.tracking = size * (random.uniform(0, 0.14) if wide else random.gauss(-0.004, 0.014))

    def write(self, text: str, face: Face, strength: float = 1) -> None:
        for char in text:
            if self.pen + self.size / 2 > self.end:
                return
            own = face
            while char not in own.characters:
                own = self.random.choice(self.fonts.fallbacks)
            ink, left, top, advance = glyph(own.file, self.size, char)
            if char == "1" and self.tracking > 0.005 * self.size:
                # Tabular figures.
                wider = glyph(own.file, self.size, "0")[3] - advance
                left, advance = left + round(wider / 2), advance + wider
            ink = ink if strength == 1 else (ink * strength).astype(np.uint8)
            stamp(self.canvas, ink, round(self.pen) + left, self.baseline + top)
            is_styled = own is face and char.isalnum()
            self.letters.append(
                Letter(char, self.pen, self.pen + advance, face if is_styled else None)
            )
            self.pen += advance + self.tracking

    def draw_icon(self) -> None:
        file, char, read = self.fonts.icon(self.random)
        size = round(self.size * self.random.choice((0.7, 0.85, 1, 1.15, 1.3, 1.5)))
        ink = glyph(file, size, char)[0]
        columns = np.flatnonzero(ink.any(axis=0))
        rows = np.flatnonzero(ink.any(axis=1))
        if not len(rows) or self.pen > self.end:
            return
        ink = ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        middle = self.baseline - self.size * self.random.uniform(0.27, 0.45)
        stamp(self.canvas, ink, round(self.pen), round(middle - ink.shape[0] / 2))
        self.letters.append(Letter(read, self.pen, self.pen + ink.shape[1], None))
        self.pen += ink.shape[1]

    def skip(self, ems: float) -> None:
        if ems > 0.2:
            self.letters.append(Letter(" ", self.pen, self.pen + ems * self.size, None))
        self.pen += ems * self.size

    def fill(self) -> None:
        """Writes a few tokens, now and then in two faces or beside icons."""
        random, fonts = self.random, self.fonts
        family = random.choices(fonts.families, fonts.shares)[0]
        face, strength = fonts.face(random, family), 1.0
        if random.random() < 0.2:
            self.draw_icon()
            if random.random() < 0.45:
                return
            self.skip(random.uniform(0.05, 0.6))
        for index in range(random.choice((1, 1, 1, 2, 2, 3))):
            if index:
                self.write(" ", face)
            if index and random.random() < 0.2:
                other = random.choice(fonts.families) if random.random() < 0.2 else family
                face, strength = fonts.face(random, other), random.choice((1, 1, 0.7, 0.45))
            self.write(texts.token(random, fonts.words), face, strength)
        if random.random() < 0.08:
            self.skip(random.uniform(0.05, 0.6))
            self.draw_icon()


def embolden(canvas: Ink, share: float) -> Ink:
    """Thickens the strokes by up to a pixel each way, as macOS does."""
    thick = canvas.copy()
    np.maximum(thick[:, 1:], canvas[:, :-1], out=thick[:, 1:])
    np.maximum(thick[1:], thick[:-1].copy(), out=thick[1:])
    return np.asarray(Image.blend(Image.fromarray(canvas), Image.fromarray(thick), share))
