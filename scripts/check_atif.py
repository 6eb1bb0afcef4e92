"""Holds each line of a file to Harbor's own validator, which also looks for the images."""

import sys
from pathlib import Path

from harbor.utils.trajectory_validator import TrajectoryValidator  # type: ignore


def main() -> None:
    source = Path(sys.argv[1])
    lines = source.read_text().splitlines()
    if not lines:
        sys.exit("there is no trajectory")
    for line in lines:
        single = source.with_suffix(".json")
        single.write_text(line)
        validator = TrajectoryValidator()
        if not validator.validate(single):
            sys.exit("\n".join(validator.get_errors()))


if __name__ == "__main__":
    main()
