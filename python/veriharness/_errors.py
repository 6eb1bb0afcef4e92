"""Why a sample has no verdict."""


class Error(Exception):
    """The base of this package's errors."""


class InputError(Error, ValueError):
    """A screenshot, a project or a check cannot be used."""


class OptionError(InputError):
    """An option has a value with which no sample could be checked."""


class HarnessError(Error, RuntimeError):
    """The browser, the sandbox, the disk or `veri` itself failed. It says nothing of the sample."""


class SampleCrashError(HarnessError):
    """This sample ends a `veri` process each time, where an empty one does not."""
