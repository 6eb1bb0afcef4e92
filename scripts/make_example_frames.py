"""Draws the frames of examples/sequence: a ball that divides twice."""

from pathlib import Path

import numpy as np
import tifffile

FOLDER = Path(__file__).parent.parent / "examples/sequence/frames/e1"
# Each frame's balls: their radius, and their centres as (y, x).
FRAMES = [
    (28, [(48, 48)]),
    (19, [(48, 28), (48, 68)]),
    (14, [(32, 32), (32, 64), (64, 32), (64, 64)]),
]
SLICES, SIDE, Z_STEP = 8, 96, 8


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    z, y, x = np.indices((SLICES, SIDE, SIDE))
    depth = (z - (SLICES - 1) / 2) * Z_STEP
    for number, (radius, centres) in enumerate(FRAMES):
        volume = np.zeros(z.shape, np.uint8)
        for row, column in centres:
            volume[depth**2 + (y - row) ** 2 + (x - column) ** 2 < radius**2] = 200
        tifffile.imwrite(
            FOLDER / f"t{number}.tif",
            volume,
            imagej=True,
            compression="zlib",
            resolution=(1, 1),
            metadata={"axes": "ZYX", "spacing": Z_STEP, "unit": "um"},
        )


if __name__ == "__main__":
    main()
