"""Progress bars, which appear only once a job has proved to be long."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_PATIENCE_SECONDS = 3.0


def progress_bar(
    items: Iterable[Any] | None = None, *, label: str, total: int | None = None, show: bool = True
) -> Any:
    """Wrap `items` in a tqdm bar, or without items return one to ``update`` by hand."""
    return tqdm(
        items, desc=label, total=total, disable=not show, delay=_PATIENCE_SECONDS, leave=False
    )
