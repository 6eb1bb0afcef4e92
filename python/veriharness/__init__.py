"""An agent says that it is done; the harness checks. This is the gate from Python, and as a reward.

    result = veriharness.check_page("shot.png", html="<p>…</p>")
    result = veriharness.check_code("project", checks=["pytest -q"], files={"calc.py": "…"})
    rewards = veriharness.PageReward()(completions=[…], screenshot=[…])

Every call goes to one `veri` process, which starts on first use and keeps its browser warm.
"""

from ._binary import find_binary
from ._checks import acheck_code, acheck_page, check_code, check_page
from ._client import close
from ._completions import extract_code
from ._errors import Error, HarnessError, InputError, OptionError
from ._options import CodeOptions, PageOptions
from ._results import Finding, Result, Review
from ._rewards import CodeReward, PageReward

__all__ = [
    "CodeOptions",
    "CodeReward",
    "Error",
    "Finding",
    "HarnessError",
    "InputError",
    "OptionError",
    "PageOptions",
    "PageReward",
    "Result",
    "Review",
    "acheck_code",
    "acheck_page",
    "check_code",
    "check_page",
    "close",
    "extract_code",
    "find_binary",
]
