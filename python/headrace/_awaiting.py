"""`await stream` and `await event`.

They poll. A callback would hold the stream up, and a waiting thread could not be cancelled.
"""

import asyncio
import time
from collections.abc import Callable

from headrace._core import Event

LONGEST_NAP = 0.005


async def wait(event: Event, then: Callable[[], object] | None = None) -> None:
    start = time.monotonic()
    while not event.done:
        # A fraction of the time waited so far, so that polling adds only that fraction.
        waited = time.monotonic() - start
        await asyncio.sleep(0 if waited < 0.0005 else min(waited / 16, LONGEST_NAP))
    if then is not None:
        then()
