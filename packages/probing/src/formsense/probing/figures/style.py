"""The look that all figures share, and how they are saved."""

from __future__ import annotations

import io
import itertools
import textwrap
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
_COLUMN, _TWO_COLUMNS = 3.03, 6.3  # inches, on a page of the ACL's journals and conferences
_PAPER_SIZES: dict[Any, int] = dict.fromkeys(("font.size", "axes.titlesize"), 8)
_PAPER_SIZES |= dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 7)
_CREATOR = "formsense"
_OURS = "formsense"  # the label of axes whose figure we may resize
_FONT_NOTE = (
    "The figures' font lacks some letters of your labels, which are drawn as boxes. To choose another, put "
    "a file named matplotlibrc in the current folder, with a line such as "
    "'font.family: DejaVu Sans, Noto Sans CJK JP' that ends in an installed font which has those letters."
)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw with text of 7 and 8 points, as in a paper's column. A size that you have set yourself stays.

    Returns a context manager, for a `with` statement.
    """
    from matplotlib import rc_context, rcParams, rcParamsDefault

    unset: Any = {key: size for key, size in _PAPER_SIZES.items() if rcParams[key] == rcParamsDefault[key]}
    with rc_context(unset if "font.size" in unset else {}):
        yield


def axes(ax: Axes | None, height: float, *, wide: bool = False) -> Axes:
    """Unless matplotlib's figure.figsize is set, a new figure is one column wide, or two if `wide`."""
    from matplotlib import rcParams, rcParamsDefault
    from matplotlib.figure import Figure

    if ax is not None:
        return ax
    unset = rcParams["figure.figsize"] == rcParamsDefault["figure.figsize"]
    size = (_TWO_COLUMNS if wide else _COLUMN, height) if unset else None
    return Figure(figsize=size, layout="constrained").add_subplot(label=_OURS if unset else "")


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
    ax.set_xlabel(xlabel, parse_math=False)
    ax.set_ylabel(ylabel, parse_math=False)
    if title:
        # To wrap a text matplotlib measures it, and then takes it for mathematics whatever it is told.
        ax.set_title(title, loc="left", parse_math=False, wrap=ax.get_label() == _OURS and "$" not in title)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    if legend and entries and ax.get_label() == _OURS:
        with one_font_note():
            _legend_below(ax, entries)
    elif legend and entries:
        _legend(ax, entries, loc="upper left", bbox_to_anchor=(1.01, 1))
    figure: Any = ax.figure
    return figure.figure  # the top-level figure, even for an Axes in a subfigure


def _legend(ax: Axes, entries: Sequence[tuple[Any, Any]], **place: Any) -> Any:
    # The texts go in afterwards, because matplotlib drops a label that starts with an underscore.
    box = ax.legend(
        [artist for artist, _ in entries], "." * len(entries), borderaxespad=0, frameon=False, **place
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=str(label), parse_math=False)
    return box


def _legend_below(ax: Axes, entries: Sequence[tuple[Any, Any]]) -> None:
    """A column has no room beside the axes, so the figure grows downwards."""
    figure: Any = ax.figure
    room = figure.get_figwidth() * 72 / size_of("legend.fontsize")  # in ems, of which a letter takes 0.6
    entries = [
        (artist, textwrap.fill(str(label), max(8, int((room - 4) / 0.6)))) for artist, label in entries
    ]
    columns = max(1, int(room / (3.5 + 0.55 * max(len(label) for _, label in entries))))
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 0), "bbox_transform": figure.transFigure}
    box = _legend(ax, entries, ncols=columns, columnspacing=0.8, **place)
    box.set_in_layout(False)
    extra = box.get_window_extent().height / figure.dpi
    figure.set_figheight(figure.get_figheight() + extra)
    share = extra / figure.get_figheight()
    figure.get_layout_engine().set(rect=(0, share, 1, 1 - share))


def size_of(setting: Any) -> float:
    """In points, a size among matplotlib's settings, such as "xtick.labelsize"."""
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties

    return FontProperties(size=rcParams[setting]).get_size_in_points()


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
    """Save as PDF, SVG or PNG: with TrueType fonts, as publishers ask, and the same bytes each time.

    - `figure`: a matplotlib figure.
    - `path`: the file, whose ending decides the format.
    """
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
