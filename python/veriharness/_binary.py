"""Where the `veri` program is."""

import os
import shutil
import sysconfig
from pathlib import Path

from ._errors import HarnessError


def find_binary() -> str:
    """The program in VERI_BINARY, or else the one that came with this package, or else on PATH."""
    if named := os.environ.get("VERI_BINARY"):
        return shutil.which(named) or named
    packages = Path(__file__).absolute().parent.parent
    # `pip install --target` puts programs beside the packages; others use PREFIX/lib/pythonX/….
    is_installed = packages.name in ("site-packages", "dist-packages")
    prefixes = packages.parents[2:3] if is_installed else (packages,)
    folders = [*(str(it / "bin") for it in prefixes), sysconfig.get_path("scripts")]
    found = shutil.which("veri", path=os.pathsep.join(folders)) or shutil.which("veri")
    if found is None:
        raise HarnessError("`veri` was not found; install the wheel, or name it in VERI_BINARY")
    return found
