"""Imports pyarrow, which is optional, at first need."""

from typing import Any

from headrace._core import UnsupportedError


class _MissingExtraError(UnsupportedError, ImportError):
    """Callers may expect either."""


def import_pyarrow(wanted_by: str) -> Any:
    try:
        import pyarrow
    except ImportError as error:
        raise _MissingExtraError(
            f"{wanted_by} needs pyarrow, which could not be imported ({error}). "
            'Run: pip install "headrace[arrow]"'
        ) from error
    return pyarrow
