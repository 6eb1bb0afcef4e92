"""Writes the OME-Zarr images that crates/volume is tested on, with the volume of make_tiffs.py.

Run it from the repository's root, after `pip install zarr==3.1.6 -r scripts/requirements.txt`.
"""

from typing import Any, Literal

import numcodecs  # type: ignore[import-not-found]
import zarr  # type: ignore[import-not-found]
from make_tiffs import FOLDER, VOLUME, among_others
from numpy.typing import NDArray

TYPES = {"t": "time", "c": "channel"}


def write(name: str, data: NDArray[Any], axes: str, version: Literal[2, 3], **options: Any) -> None:
    """Voxels are 2 by 0.5 by 0.5 micrometres, in two units."""
    units = {"z": ("nanometer", 2000), "y": ("micrometer", 0.5), "x": ("micrometer", 0.5)}
    described = [
        {"name": axis, "type": "space", "unit": units[axis][0]}
        if axis in units
        else {"name": axis, "type": TYPES[axis]}
        for axis in axes
    ]
    scale = {"type": "scale", "scale": [units[axis][1] if axis in units else 1 for axis in axes]}
    dataset = {"path": "0", "coordinateTransformations": [scale]}
    image: dict[str, Any] = {"axes": described, "datasets": [dataset]}
    group = zarr.open_group(
        FOLDER.with_name("zarrs") / f"{name}.zarr", mode="w", zarr_format=version
    )
    if version == 2:
        group.attrs["multiscales"] = [{"version": "0.4", **image}]
    else:
        group.attrs["ome"] = {"version": "0.5", "multiscales": [image]}
        options["dimension_names"] = list(axes)
    group.create_array("0", shape=data.shape, dtype=data.dtype, **options)[...] = data


def main() -> None:
    nested = {"name": "v2", "separator": "/"}
    blosc = numcodecs.Blosc("lz4")
    write(
        "blosc", VOLUME, "zyx", 2, chunks=(2, 16, 27), compressors=blosc, chunk_key_encoding=nested
    )
    zlib = numcodecs.Zlib()
    write("big-endian-zlib", VOLUME.astype(">u2"), "zyx", 2, chunks=(5, 20, 16), compressors=zlib)
    gzip = zarr.codecs.GzipCodec()
    write("float-gzip", VOLUME.astype("float32"), "zyx", 3, chunks=(5, 20, 27), compressors=gzip)
    series = among_others("TCZYX", T=2, C=3)
    write("sharded", series, "tczyx", 3, chunks=(1, 1, 2, 10, 27), shards=(1, 3, 6, 20, 27))


if __name__ == "__main__":
    main()
