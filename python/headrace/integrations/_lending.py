"""What every allocator hook needs first."""

import importlib
from types import ModuleType

from headrace import _core


def prepare(module: str, package: str) -> tuple[ModuleType, list[int]]:
    """The library, and the ordinals of the CUDA devices that will lend it memory."""
    try:
        library = importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This allocator hook needs {module}, which could not be imported: {error}. "
            f"Install {package}.",
            name=module,
        ) from error
    try:
        return library, _core._serve("cuda")
    except ValueError as error:
        raise _core.UnsupportedError(
            f"Headrace can lend {module} only the memory of a CUDA device. {error}"
        ) from None
