"""`python -m veriharness` is `veri`, for an environment whose programs are not on PATH."""

import os
import sys

from ._binary import find_binary

if __name__ == "__main__":
    os.execv(find_binary(), ["veri", *sys.argv[1:]])
