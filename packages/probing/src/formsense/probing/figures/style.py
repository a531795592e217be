"""The look that all figures share, and how they are saved."""

from __future__ import annotations

import io
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import ProbingError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, less its yellow, which is faint on white. Shape and dash repeat the colour's
# message for print in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DASHES = ("-", (0, (5, 1.5)), (0, (4, 1.2, 1, 1.2)), (0, (2, 1)))
GREY = "#666666"
FORMATS = ("pdf", "svg", "png")
_CREATOR = "formsense"
_FONT_NOTE = (
    "The figures' font lacks some letters of your labels, which are drawn as boxes. To choose another, put "
    "a file named matplotlibrc in the current folder, with a line such as "
    "'font.family: DejaVu Sans, Noto Sans CJK JP' that ends in an installed font which has those letters."
)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    from matplotlib.figure import Figure

    return Figure(figsize=size, layout="constrained", dpi=150).add_subplot() if ax is None else ax


def finish(
    ax: Axes,
    entries: Sequence[tuple[Any, Any]],
    *,
    xlabel: str,
    ylabel: str,
    title: str | None,
    legend: bool,
) -> Figure:
    """Label the axes and add a legend of (artist, text). Users' text is never read as mathematics."""
    ax.set_xlabel(xlabel, fontsize=9, parse_math=False)
    ax.set_ylabel(ylabel, fontsize=9, parse_math=False)
    if title:
        ax.set_title(title, fontsize=10, loc="left", parse_math=False)
    ax.tick_params(labelsize=8)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    if legend and entries:
        # The texts go in afterwards, because matplotlib drops a label that starts with an underscore.
        box = ax.legend(
            [artist for artist, _ in entries],
            ["."] * len(entries),
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            borderaxespad=0,
            frameon=False,
            fontsize=8,
        )
        for text, (_, label) in zip(box.get_texts(), entries, strict=True):
            text.set(text=str(label), parse_math=False)
    figure: Any = ax.figure
    return figure.figure  # the top-level figure, even for an Axes in a subfigure


def figure_format(path: str | Path) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise ProbingError(f"{path}: a figure's name must end in .pdf, .svg or .png.")
    return kind


@contextmanager
def one_font_note() -> Iterator[None]:
    """In place of matplotlib's warning for each missing letter."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield
    others = [each for each in caught if not str(each.message).startswith("Glyph ")]
    for each in others:
        warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    if len(others) < len(caught):
        warnings.warn(_FONT_NOTE, stacklevel=1)


def free_name(stem: str) -> Path:
    """STEM.pdf, or STEM-2.pdf and so on if that is a file which `save_figure` did not write."""
    names = (Path(f"{stem}-{n}.pdf" if n > 1 else f"{stem}.pdf") for n in itertools.count(1))
    mark = f"/Creator ({_CREATOR})".encode()
    return next(name for name in names if not name.exists() or (name.is_file() and mark in name.read_bytes()))


def save_figure(figure: Figure, path: str | Path) -> None:
    """Save as PDF, SVG or PNG: with TrueType fonts, as publishers ask, and the same bytes each time."""
    from matplotlib import rc_context

    kind, drawn = figure_format(path), io.BytesIO()
    undated = {"pdf": {"CreationDate": None, "Creator": _CREATOR}, "svg": {"Date": None}}.get(kind)
    with rc_context({"pdf.fonttype": 42, "svg.hashsalt": "formsense"}), one_font_note():
        figure.savefig(drawn, format=kind, dpi=300, metadata=undated)
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(drawn.getvalue())
    except OSError as error:
        raise ProbingError(f"Cannot write {path}: {error.strerror}.") from None
