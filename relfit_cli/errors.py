"""Errors that a user can mend. A message gives the place, the cause and the remedy in one or two lines."""


class RelfitError(Exception):
    """Unusable input, or a file that cannot be read or written."""

    exit_code = 1


class UsageError(RelfitError):
    """An option that is wrong whatever the data are."""

    exit_code = 2
