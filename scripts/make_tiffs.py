"""Writes the TIFFs that crates/volume is tested on: one small volume, stored in many ways.

Needs numpy, tifffile and imagecodecs. Run it from the repository's root.
"""

import struct
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

FOLDER = Path("crates/volume/tests/volume/files")
Z, Y, X = np.indices((5, 20, 27))
# The tests compute the same values.
VOLUME = ((Z * 89 + Y * 13 + X * X * 7) % 251).astype("uint16")
WIDE = VOLUME + 1000


def write(name: str, data: NDArray[Any], **options: Any) -> None:
    options.setdefault("photometric", "minisblack")
    tifffile.imwrite(FOLDER / f"{name}.tif", data, **options)


def among_others(axes: str, **sizes: int) -> NDArray[Any]:
    """The volume at index 1 of each further axis, and its mirror image everywhere else."""
    names = "".join(sizes) + "ZYX"
    data = np.broadcast_to(VOLUME[..., ::-1], (*sizes.values(), *VOLUME.shape)).astype("uint8")
    data[(1,) * len(sizes)] = VOLUME
    return data.transpose([names.index(axis) for axis in axes])


def encodings() -> None:
    write("plain", WIDE, metadata=None, rowsperstrip=7)
    write("big-endian-bigtiff", WIDE, byteorder=">", bigtiff=True)
    write("tiles", WIDE, tile=(16, 16))
    write("tiles-lzw", WIDE, tile=(16, 16), compression="lzw", predictor=True, byteorder=">")
    write("tile-zstd", WIDE, tile=(32, 32), compression="zstd")
    write("strips-deflate", WIDE, compression="zlib", predictor=True, rowsperstrip=7)
    write("packbits", VOLUME.astype("uint8"), compression="packbits")
    write("twelve-bits", WIDE, bitspersample=12)
    write("one-directory", WIDE, truncate=True)
    write("imagej-one-directory", WIDE, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    for dtype in ["int8", "int16", "int32", "int64", "float16", "float32", "float64"]:
        data = (VOLUME.astype("int16") - 125).astype(dtype)
        write(dtype, data, byteorder=">", compression="zlib", predictor=dtype != "int64")
    write("uint32", VOLUME.astype("uint32") + 4_000_000_000, compression="zlib")
    write("jpeg", VOLUME.astype("uint8"), compression="jpeg")
    with tifffile.TiffWriter(FOLDER / "slice-by-slice.tif") as writer:
        for plane in WIDE:
            writer.write(plane)
    with tifffile.TiffWriter(FOLDER / "thumbnails.tif") as writer:
        for plane in WIDE:
            writer.write(plane, metadata=None)
            writer.write(plane[::4, ::4], metadata=None, subfiletype=1)


def layouts() -> None:
    for axes in ["TZCYX", "CTZYX"]:
        metadata = {"axes": axes, "PhysicalSizeZ": 2, "PhysicalSizeX": 0.5, "PhysicalSizeY": 500}
        metadata["PhysicalSizeYUnit"] = "nm"
        write(f"ome-{axes.lower()}", among_others(axes, T=2, C=3), ome=True, metadata=metadata)
    metadata = {"axes": "TZCYX", "spacing": 2, "unit": "micron"}
    hyperstack = among_others("TZCYX", T=2, C=3)
    write("hyperstack", hyperstack, imagej=True, resolution=(2, 2), metadata=metadata)
    write("unlabelled", among_others("TZYX", T=2))
    with tifffile.TiffWriter(FOLDER / "ome-positions.tif", ome=True) as writer:
        for volume in among_others("RZYX", R=2):
            writer.write(volume, photometric="minisblack", metadata={"axes": "ZYX"})
    for planar, axes in [("contig", "ZYXS"), ("separate", "ZSYX")]:
        colour = among_others(axes, S=3)
        write(f"rgb-{planar}", colour, photometric="rgb", planarconfig=planar, metadata=None)
    for depth in [3, 4]:
        write(f"{depth}-slices", WIDE[:depth], metadata=None)
        as_rgb = {"photometric": "rgb", "planarconfig": "separate"}
        write(f"{depth}-slices-as-rgb", WIDE[:depth], **as_rgb)
        write(f"{depth}-slices-as-bare-rgb", WIDE[:depth], metadata=None, **as_rgb)
    write("scanimage", WIDE, metadata=None, description="state.configPath='C:'")
    # MetaMorph's tag counts records of six numbers, though its type says that each is one ratio.
    records = (33629, 5, 15, (3, 2, 0, 0, 0, 0) * 5, True)
    write("metamorph", WIDE, truncate=True, extratags=[records, (33628, 4, 2, (0, 0), True)])
    path = FOLDER / "metamorph.tif"
    whole, counted = (struct.pack("<HHI", 33629, 5, count) for count in [15, 5])
    path.write_bytes(path.read_bytes().replace(whole, counted).replace(b'{"shape"', b" " * 8))


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    encodings()
    layouts()
