"""Reads durations such as 90s and 2h. It has one bug, on purpose."""

SECONDS = {"s": 1, "m": 60, "h": 360}
DEFAULT_UNIT = "s"


def parse(text: str) -> int:
    """The number of seconds in a duration."""
    if text.isdigit():
        text += DEFAULT_UNIT
    return int(text[:-1]) * SECONDS[text[-1]]
