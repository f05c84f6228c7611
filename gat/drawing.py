"""What all figures share. pyplot is avoided: it keeps global state and may look for a screen."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gat.files import write_bytes

BLUE, ORANGE, GREY = "#1f6fb2", "#d9730d", "#8a8a8a"
COLOURS = (BLUE, ORANGE, "#2e8b57", "#8e44ad", "#b03a2e", GREY)


@contextmanager
def house_style() -> Iterator[None]:
    """Also works as a decorator."""
    import matplotlib

    style: Any = {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "text.parse_math": False,  # a $ in a user's name is a $
        "pdf.fonttype": 42,
    }
    with matplotlib.rc_context(style):
        yield


def panels(columns: int, rows: int = 1, height: float = 3.0, width: float = 3.3) -> tuple[Any, Any]:
    """A figure and its rows of axes. With no columns, it says that there is nothing to show."""
    from matplotlib.figure import Figure

    figure = Figure((width * max(columns, 1), height if columns else 1), layout="constrained")
    grid = figure.subplots(rows, max(columns, 1), squeeze=False)
    if not columns:
        figure.text(0.5, 0.5, "not run", ha="center")
        for axes in grid.flat:
            axes.set_visible(False)
    return figure, grid


def save(figure: Any, stem: Path, formats: tuple[str, ...] = ("png", "pdf"), subject: str = "") -> None:
    """The same figure gives the same bytes, so git and DVC see no change where there is none."""
    for suffix in formats:
        buffer = io.BytesIO()
        metadata = {"Subject": subject or None} | ({"CreationDate": None} if suffix == "pdf" else {})
        figure.savefig(buffer, format=suffix, dpi=110, metadata=metadata)
        write_bytes(stem.with_suffix(f".{suffix}"), buffer.getvalue())
