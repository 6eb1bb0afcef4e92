"""Makes training samples: strips of short texts, each cut from a made-up screenshot as the gate would."""

import io
from random import Random

import numpy as np
from alphabet import HEIGHT, STRIDE, classes
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter
from typesetting import LARGE, Fonts, Ink, Line, embolden, stamp

WIDTH = 320
MOST_CLASSES = 56
# A frame's weight, family, slant and rule, or this where it has none.
UNLABELLED = -1
# The size of type in the strip. The gate aims at 22 px, and is often somewhat off.
TYPE_SIZES = (16.5, 27.0)

Labels = NDArray[np.int16]


def add_surroundings(line: Line, random: Random) -> int:
    """Draws what lies around a text on a screen. Returns the class of the text's own rule."""
    size, canvas = line.size, line.canvas
    left, right = round(line.letters[0].left), round(line.letters[-1].right)
    thickness = max(1, round(size * random.uniform(0.05, 0.09)))
    if random.random() < 0.15:
        other = np.roll(canvas, random.randint(-size, size), axis=1)[:, ::-1].copy()
        for way in random.choice(((1,), (-1,), (1, -1))):
            stamp(canvas, other, 0, round(way * size * random.uniform(1.1, 1.5)))
    rule = random.choices((0, 1, 2), (30, 2, 1))[0] if right - left > size else 0
    if rule:
        lift = random.uniform(-0.2, -0.06) if rule == 1 else random.uniform(0.25, 0.37)
        top = round(line.baseline - lift * size)
        canvas[top : top + thickness, left:right] = 255
    if random.random() < 0.25:
        # The border of a field or a badge, or the ground outside one.
        image = Image.new("L", canvas.shape[::-1], 0)
        across, middle = size * random.uniform(0.12, 0.9), line.baseline - 0.35 * size
        down = size * random.uniform(0.58, 1.0)
        box = (
            left - across,
            middle - down,
            right + across * random.choice((1, 1, 9)),
            middle + down,
        )
        level = round(255 * random.random() ** 2)
        radius = random.choice((0, 0.25, 1)) * max(0, min(down, (box[2] - box[0]) / 2) - 2)
        if random.random() < 0.5:
            image.paste(level, (0, 0, *image.size))
            ImageDraw.Draw(image).rounded_rectangle(box, radius, fill=0)
        else:
            ImageDraw.Draw(image).rounded_rectangle(box, radius, outline=level, width=thickness)
        np.maximum(canvas, np.asarray(image), out=canvas)
    if random.random() < 0.05:
        # The axis of a chart, a divider or a caret.
        gap = round(size * random.uniform(0.1, 0.6))
        x = random.choice((left - gap - thickness, right + gap))
        canvas[:, x : x + thickness] = random.randint(40, 255)
    return rule


def on_screen(ink: Image.Image, random: Random) -> NDArray[np.float32]:
    """Returns how far each pixel stands out from its ground, after what happens to screenshots."""
    contrast = random.uniform(25, 110) if random.random() < 0.25 else random.uniform(110, 250)
    low = random.uniform(0, 255 - contrast)
    paper, full = (low, low + contrast) if random.random() < 0.45 else (low + contrast, low)
    gamma = np.exp(random.gauss(-0.03, 0.2))
    levels = paper + (full - paper) * (np.arange(256) / 255) ** gamma
    image = ink.point(levels.round().astype(int).tolist())
    if random.random() < 0.25:
        # Antialiasing by subpixels.
        side = random.uniform(0.05, 0.22)
        image = image.filter(
            ImageFilter.Kernel((3, 3), [0, 0, 0, side, 1 - 2 * side, side, 0, 0, 0])
        )
    if random.random() < 0.1:
        image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 0.8)))
    elif random.random() < 0.1:
        image = image.filter(ImageFilter.UnsharpMask(1, random.randint(30, 130), 0))
    if random.random() < 0.25:
        saved = io.BytesIO()
        image.save(saved, "JPEG", quality=random.randint(45, 95))
        image = Image.open(saved).convert("L")
    values = np.asarray(image, np.float32) - paper
    if random.random() < 0.1:
        values = (
            values
            + np.linspace(random.gauss(0, 0.07), random.gauss(0, 0.07), image.width) * contrast
        )
    return np.asarray(np.abs(values), np.float32)


def cutting(fonts: Fonts, random: Random, room: int) -> tuple[Ink, str, Labels] | None:
    """Returns the ink of one text, what it says, and the labels of its columns."""
    em = random.uniform(*TYPE_SIZES)
    native = random.uniform(7.5, 17) if random.random() < 0.65 else random.uniform(17, 44)
    is_hinted = native >= 10 and random.random() < 0.4
    line = Line(fonts, random, round(native) if is_hinted else LARGE, room / em - 1)
    line.fill()
    size, letters = line.size, line.letters
    rows = np.flatnonzero(line.canvas.max(axis=1) > 60)
    if not len(rows):
        return None
    rule = add_surroundings(line, random)
    left, right = letters[0].left, letters[-1].right
    # The box that was found may cut through a letter at either end, or through the tails.
    left -= size * (random.uniform(-0.5, 0) if random.random() < 0.12 else random.uniform(0, 0.9))
    right += size * (random.uniform(-0.5, 0) if random.random() < 0.12 else random.uniform(0, 0.9))
    middle = (rows[0] + rows[-1] + 1) / 2 + size * random.gauss(0, 0.06)
    half = size * HEIGHT / em / 2
    if right - left < size / 3 or middle - half < 0 or middle + half > 3 * size:
        return None
    canvas = line.canvas[:, : int(right + size / 2)]
    if not is_hinted and random.random() < 0.45:
        canvas = embolden(canvas, random.random() * min(1, 18 / native))
    # Hinted text is now and then in a screenshot that was resized.
    reduction = 1.0 if is_hinted else native / size
    if is_hinted and native >= 14 and random.random() < 0.3:
        reduction = random.uniform(0.55, 0.95)
    image = Image.fromarray(canvas)
    if reduction != 1:
        kernels = Image.Resampling
        kernel = random.choice((kernels.BOX, kernels.BOX, kernels.BILINEAR, kernels.LANCZOS))
        box = (random.random() / reduction, random.random() / reduction, *image.size)
        image = image.resize([max(3, round(it * reduction)) for it in image.size], kernel, box)
    across, down = image.width / canvas.shape[1], image.height / canvas.shape[0]
    values = on_screen(image, random)
    top, bottom = int(rows[0] * down), int(rows[-1] * down) + 1
    peak = values[top:bottom, int(letters[0].left * across) : int(letters[-1].right * across) + 1]
    values /= max(1.0, float(peak.max(initial=0)))
    if random.random() < 0.5:
        reach = size * down * random.uniform(0.05, 0.35)
        values[: max(0, int(top - reach))], values[int(bottom + reach) + 1 :] = 0, 0
    width = max(1, round((right - left) * em / size))
    area = (
        left * across,
        (middle - half) * down,
        min(image.width, right * across),
        (middle + half) * down,
    )
    scaled = Image.fromarray((values.clip(0, 1) * 255).astype(np.uint8))
    scaled = scaled.resize((width, HEIGHT), Image.Resampling.BILINEAR, area)

    text, labels = "", np.full((4, width), UNLABELLED, np.int16)
    for it in letters:
        if min(it.right, right) - max(it.left, left) > 0.62 * (it.right - it.left):
            text += it.read
            columns = slice(*(max(0, round((x - left) * em / size)) for x in (it.left, it.right)))
            if it.face:
                labels[:, columns] = np.array([*it.face.style, rule])[:, None]
    return np.asarray(scaled), text, labels


def sample(fonts: Fonts, random: Random) -> tuple[Ink, Labels, Labels]:
    """Returns a strip, the classes of its characters padded with 0, and the labels of its frames."""
    strip = np.zeros((HEIGHT, WIDTH), np.uint8)
    labels = np.full((4, WIDTH), UNLABELLED, np.int16)
    said, x = "", random.randint(0, 12)
    while x < WIDTH - 60:
        made = cutting(fonts, random, WIDTH - x)
        if made is None:
            continue
        ink, text, own = made
        if x + ink.shape[1] > WIDTH or len(classes(said + text)) >= MOST_CLASSES:
            break
        strip[:, x : x + ink.shape[1]], labels[:, x : x + ink.shape[1]] = ink, own
        said, x = f"{said} {text}", x + ink.shape[1] + random.randint(12, 40)
    target = classes(" ".join(said.split()))
    padded = np.array(target + [0] * (MOST_CLASSES - len(target)), np.int16)
    return strip, padded, labels[:, STRIDE // 2 :: STRIDE]
