"""The two kinds of failure that reach a user as a message instead of a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class GatBenchError(Exception):
    """A run that could not be completed."""

    exit_code = 1


class InputError(GatBenchError, ValueError):
    """A setting, name or file that the user has to correct."""

    exit_code = 2


class UnknownKeyError(InputError):
    """A misspelt key. params.yaml is refused for one at once, while a wrong value waits until it is used."""


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put `place` before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> InputError:
    names = sorted(valid)
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Valid: {', '.join(names)}.")
