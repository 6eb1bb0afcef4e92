"""Times the five views of a 50x512x2048 16-bit volume: veri against tuned numpy.

Both start from a file in the page cache. The two take turns, so that a busy machine slows both,
and their pictures are compared, so that both are known to do the same work.
"""

import argparse
import io
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

SHAPE = (50, 512, 2048)
STRETCH = 1 / 0.1625
TARGET = 4.0
# Mean grey levels by which a pair of pictures may differ: two Lanczos filters round differently.
TOLERANCE = 1.0

Array = NDArray[Any]


def embryo() -> Array:
    """Nuclei in an egg-shaped cloud, seen by two cameras, with camera noise."""
    random = np.random.default_rng(1)
    volume = np.zeros((50, 512, 1024), "float32")
    z, y, x = np.ogrid[-3:4, -16:17, -16:17]
    nucleus = np.exp(-((z / 1.3) ** 2 + (y / 8) ** 2 + (x / 8) ** 2))
    for point in random.uniform(-1, 1, (1000, 3)):
        if point @ point < 1:
            k, j, i = (point * (15, 95, 160) + (25, 256, 480)).astype(int)
            volume[k - 3 : k + 4, j - 16 : j + 17, i - 16 : i + 17] += nucleus * 600
    both = np.concatenate([volume, volume[:, :, ::-1]], axis=2)
    return np.asarray(both + 100 + 6 * random.standard_normal(SHAPE, "float32"), "uint16")


def percentiles(image: Array, shares: list[float]) -> Array:
    """np.percentile's values, by counting, which is several times faster for integers."""
    up_to = np.bincount(image.ravel()).cumsum()
    places = np.array(shares) * (image.size - 1)
    below, above = (np.searchsorted(up_to, f(places), "right") for f in (np.floor, np.ceil))
    return np.asarray(below + (above - below) * (places % 1))


def panel(image: Array, width: float, height: float) -> Image.Image:
    low, high = percentiles(image, [0.01, 0.99])
    greys = ((np.arange(int(image.max()) + 1) - low) / (high - low) * 255).clip(0, 255)
    picture = Image.fromarray(greys.astype("uint8").take(image))
    return picture.resize((int(width + 1e-6), int(height + 1e-6)), Image.Resampling.LANCZOS)


def within(image: Array, limit: int, height: int | None = None) -> Image.Image:
    width, height = image.shape[1], height or image.shape[0]
    scale = min(1, limit / max(width, height))
    return panel(image, width * scale, height * scale)


def span(counts: Array) -> slice:
    places = np.arange(len(counts))
    mean = np.average(places, weights=counts)
    reach = 3.5 * max(np.average((places - mean) ** 2, weights=counts) ** 0.5, 20) + 20
    return slice(max(0, int(mean - reach)), int(mean + reach))


def views(path: Path) -> dict[str, Image.Image]:
    """Mapped, not read; each projection made once; no floats the size of a picture."""
    volume = np.asarray(tifffile.memmap(path, mode="r"))[:, :, : SHAPE[2] // 2]
    top = volume.max(0)
    bright = top > int(percentiles(top, [0.95])[0])
    rows, columns = span(bright.sum(1)), span(bright.sum(0))
    cropped = volume[:, rows, columns]
    below = volume[:, rows].max(1)
    outside = [volume[:, : rows.start], volume[:, rows.stop :]]
    side = np.max([below, *(part.max(1, initial=0) for part in outside)], axis=0)
    slices, height, width = cropped.shape
    depth = int(slices * STRETCH)
    three = Image.new("L", (width + 3 + depth, height + 3 + depth), 128)
    three.paste(panel(top[rows, columns], width, height), (0, 0))
    three.paste(panel(cropped.max(2).T, depth, height), (width + 3, 0))
    three.paste(panel(below[:, columns], width, depth), (0, height + 3))
    three.paste(0, (width, height, *three.size))
    pictures = {
        "three-view": three,
        "top": within(top, 1000),
        "side": within(side, 1000, max(SHAPE[1] // 3, 3 * slices)),
        "midplane": within(cropped[slices // 2], 800),
    }
    for number, share in enumerate([0.25, 0.4, 0.5, 0.6, 0.75], 1):
        pictures[f"z-stack-{number}"] = within(cropped[round(share * (slices - 1))], 800)
    return pictures


def numpy_seconds(path: Path, encodes: bool) -> float:
    start = time.perf_counter()
    for picture in views(path).values():
        if encodes:
            # Run-length matching alone is zlib's fastest setting that compresses.
            picture.save(io.BytesIO(), "PNG", compress_level=1, compress_type=3)
    return time.perf_counter() - start


def build_timer() -> str:
    command = "cargo bench --no-run -p veri-volume --bench sequence-views --message-format json"
    lines = subprocess.run(command.split(), check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return str([path for line in lines if (path := json.loads(line).get("executable"))][-1])


def compare(name: str, turns: int, *sides: Callable[[], float]) -> float:
    times = [[1000 * side() for side in sides] for _ in range(turns)]
    theirs, ours = ([turn[side] for turn in times] for side in (0, 1))
    picks: dict[str, Callable[[list[float]], float]] = {"best": min, "median": statistics.median}
    for word, pick in picks.items():
        ratio = pick(theirs) / pick(ours)
        print(
            f"{name:7}{word:7} numpy {pick(theirs):6.1f} ms  veri {pick(ours):5.1f} ms  {ratio:.1f}x"
        )
    return min(theirs) / min(ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=30)
    parser.add_argument("--timer", help="a build of timer.rs; by default cargo makes one")
    arguments = parser.parse_args()
    program = arguments.timer or build_timer()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "embryo.tif")
        tifffile.imwrite(path, embryo(), metadata={"axes": "ZYX"})
        pipe = subprocess.PIPE
        with subprocess.Popen([program, path, folder], stdin=pipe, stdout=pipe, text=True) as timer:

            def veri_seconds(job: str) -> float:
                assert timer.stdin and timer.stdout
                print(job, file=timer.stdin, flush=True)
                return float(timer.stdout.readline())

            turns = arguments.turns
            ratios = {
                "pixels": compare(
                    "pixels",
                    turns,
                    lambda: numpy_seconds(path, False),
                    lambda: veri_seconds("pixels"),
                ),
                "png": compare(
                    "png", turns, lambda: numpy_seconds(path, True), lambda: veri_seconds("png")
                ),
            }
            status = Path(f"/proc/{timer.pid}/status")
            if status.exists():
                peak = int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
                print(
                    f"veri's peak memory: {peak / 1e6:.0f} MB, {peak / path.stat().st_size:.2f} of the volume"
                )
        for name, picture in views(path).items():
            ours = np.asarray(Image.open(Path(folder, f"{name}.png")), "int16")
            difference = np.abs(ours - np.asarray(picture)).mean()
            print(f"{name:11} {picture.width}x{picture.height}, differs by {difference:.3f} greys")
            if difference > TOLERANCE:
                raise SystemExit(f"{name} is not the same picture")
    for name, ratio in ratios.items():
        print(f"{name}: the target of {TARGET:.0f}x is {'met' if ratio >= TARGET else 'MISSED'}")


if __name__ == "__main__":
    main()
