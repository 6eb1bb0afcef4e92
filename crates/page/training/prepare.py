"""Collects the fonts, icon fonts and words that samples are drawn from.

Usage: prepare.py FOLDER. It needs npm, fontTools, and Debian's wamerican, fonts-liberation,
fonts-dejavu-core and fonts-dejavu-extra.
"""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from alphabet import ALPHABET, ICON, READ_AS
from fontTools import subset
from fontTools.ttLib import TTFont

# Google Fonts families. Those in COMMON are drawn more often.
FAMILIES = {
    "sans": """inter roboto open-sans lato source-sans-3 ibm-plex-sans geist poppins montserrat
        nunito nunito-sans ubuntu-sans fira-sans dm-sans work-sans rubik manrope plus-jakarta-sans
        public-sans figtree outfit raleway mulish karla barlow cantarell lexend
        space-grotesk quicksand pt-sans hind overpass albert-sans instrument-sans sora urbanist
        titillium-web roboto-condensed oswald mona-sans exo-2 heebo sarabun""",
    "serif": """merriweather lora playfair-display pt-serif source-serif-4 roboto-slab bitter
        libre-baskerville crimson-text gelasio zilla-slab arvo ibm-plex-serif eb-garamond domine""",
    "mono": """jetbrains-mono fira-code source-code-pro roboto-mono ibm-plex-mono inconsolata
        ubuntu-mono geist-mono space-mono courier-prime dm-mono""",
}
COMMON = {"inter": 14, "roboto": 8, "open-sans": 5, "geist": 3, "source-sans-3": 3, "lato": 2}
# Families that Debian installs: the start of the file's name, the class, and how often it is drawn.
INSTALLED = [
    ("LiberationSans", "sans", 12),
    ("LiberationSerif", "serif", 3),
    ("LiberationMono", "mono", 2),
    ("DejaVuSans", "sans", 6),
    ("DejaVuSerif", "serif", 2),
    ("DejaVuSansMono", "mono", 3),
]
# A package, its font, and the style sheet that names the glyphs.
ICON_FONTS = [
    ("@mdi/font", "fonts/materialdesignicons-webfont.ttf", "css/materialdesignicons.css"),
    ("bootstrap-icons", "font/fonts/bootstrap-icons.woff", "font/bootstrap-icons.css"),
    ("lucide-static", "font/lucide.ttf", "font/lucide.css"),
    ("@fortawesome/fontawesome-free@5", "webfonts/fa-solid-900.ttf", "css/all.css"),
    ("remixicon", "fonts/remixicon.ttf", "fonts/remixicon.css"),
]
# Icons that are read as a character, by their names without the set's prefix.
ICON_NAMES = {
    r"(move|(long-)?arrow(-alt)?)-up(-short|-thin|-long|-bold)?": "↑",
    r"(move|(long-)?arrow(-alt)?)-down(-short|-thin|-long|-bold)?": "↓",
    r"(move|(long-)?arrow(-alt)?)-left(-short|-thin|-long|-bold)?": "←",
    r"(move|(long-)?arrow(-alt)?)-right(-short|-thin|-long|-bold)?": "→",
    r"trending-up|arrow-(up-right|top-right|right-up)": "↗",
    r"trending-down|arrow-(down-right|bottom-right|right-down)": "↘",
    r"(chevron|caret|angle|menu|arrow-drop)-up|arrow-up-s": "▲",
    r"(chevron|caret|angle|menu|arrow-drop)-down|arrow-down-s": "▼",
    r"(chevron|caret|angle|menu|arrow-drop)-left|arrow-left-s": "◀",
    r"(chevron|caret|angle|menu|arrow-drop)-right|arrow-right-s|play": "▶",
    r"check(2|-lg|-bold)?": "✓",
    r"x(-lg)?|close|times|window-close": "×",
    r"plus(-lg)?|add": "+",
    r"minus|dash(-lg)?|subtract": "-",
}
# Icons that are letters, digits or signs would teach the network to overlook those.
LETTER_ICONS = re.compile(
    r"alpha|numer|number|currency|dollar|euro|pound|yen|rupee|ruble|won|percent|format|^type|heading"
    r"|^h-?\d|^\d|text|font|bold|italic|hash|^at\b|slash|equal|exclamation|question|asterisk|blank"
    r"|code|brac|paren|less|greater|case|size-|language|sigma|letter|quote|dot|-sign$"
)


def unpack(package: str, scratch: Path) -> Path:
    """Downloads an npm package and returns its folder."""
    name = subprocess.check_output(["npm", "pack", "--silent", package], cwd=scratch, text=True)
    folder = scratch / name.strip().removesuffix(".tgz")
    with tarfile.open(scratch / name.strip()) as archive:
        archive.extractall(folder, filter="data")
    return folder / "package"


def cut_down(source: Path, target: Path) -> str:
    """Saves the glyphs of the alphabet, and returns the characters that the font has."""
    font = TTFont(source)
    wanted = (set(ALPHABET) | set(READ_AS)) - {ICON}
    present = sorted(char for char in wanted if ord(char) in font.getBestCmap())
    cutter = subset.Subsetter(subset.Options(layout_features=[], drop_tables=["GPOS", "GSUB"]))
    cutter.populate(text="".join(present))
    cutter.subset(font)
    font.save(target)
    return "".join(present)


def face(source: Path, out: Path, weight: int, italic: bool) -> dict[str, object]:
    characters = cut_down(source, out / source.name)
    return {"file": source.name, "weight": weight, "italic": italic, "characters": characters}


def google_faces(name: str, out: Path, scratch: Path) -> list[dict[str, object]]:
    faces = []
    for path in sorted(unpack(f"@expo-google-fonts/{name}", scratch).glob("*/*.ttf")):
        found = re.search(r"_(\d00)", path.name)
        weight, italic = int(found[1]) if found else 0, "Italic" in path.name
        if weight in ((400, 700) if italic else (300, 400, 500, 600, 700, 800)):
            faces.append(face(path, out, weight, italic))
    return faces


def installed_faces(name: str, out: Path) -> list[dict[str, object]]:
    style = re.compile(name + r"(-Regular|-(Bold)?(Italic|Oblique)?)?\.ttf")
    paths = {path.name: path for path in Path("/usr/share/fonts").rglob("*.ttf")}
    matches = [(path, style.fullmatch(file)) for file, path in sorted(paths.items())]
    return [face(path, out, 700 if m[2] else 400, bool(m[3])) for path, m in matches if m]


def icon_font(package: str, font: str, sheet: str, out: Path, scratch: Path) -> dict[str, object]:
    folder = unpack(package, scratch)
    loaded = TTFont(folder / font)
    loaded.flavor = None
    file = Path(font).stem + ".ttf"
    loaded.save(out / file)
    rule = r'\.[a-z]+-([\w-]+)::?before\s*\{\s*content:\s*"\\([0-9a-fA-F]+)"'
    glyphs: dict[str, list[int]] = {}
    for name, code in re.findall(rule, (folder / sheet).read_text()):
        bare = re.sub(r"-(line|fill)$", "", name)
        read = next((char for names, char in ICON_NAMES.items() if re.fullmatch(names, bare)), ICON)
        if int(code, 16) in loaded.getBestCmap() and not (
            read == ICON and LETTER_ICONS.search(bare)
        ):
            glyphs.setdefault(read, []).append(int(code, 16))
    return {"file": file, "glyphs": glyphs}


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    families = [
        {"name": name, "class": kind, "share": share, "faces": installed_faces(name, out)}
        for name, kind, share in INSTALLED
    ]
    for kind, names in FAMILIES.items():
        for name in names.split():
            with tempfile.TemporaryDirectory() as scratch:
                faces = google_faces(name, out, Path(scratch))
            families.append(
                {"name": name, "class": kind, "share": COMMON.get(name, 1), "faces": faces}
            )
    with tempfile.TemporaryDirectory() as scratch:
        icons = [icon_font(*source, out, Path(scratch)) for source in ICON_FONTS]
    (out / "fonts.json").write_text(json.dumps({"families": families, "icons": icons}))
    shutil.copy("/usr/share/dict/american-english", out / "words.txt")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
