"""What the page offers to download. Each file is inside the page too, so that the page can be sent alone."""

import base64
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from formsense.trainers.files import csv_text

from ..records.display import Block, Plot
from .drawing import Files, drawn
from .exports import latex_table, markdown_table

_LARGEST_PAGE = 4_900_000  # bytes
_KINDS = {
    ".pdf": ("PDF", "application/pdf"),
    ".svg": ("SVG", "image/svg+xml"),
    ".csv": ("CSV", "text/csv"),
    ".tex": ("LaTeX", "application/x-tex"),
    ".md": ("Markdown", "text/markdown"),
    ".bib": ("BibTeX", "application/x-bibtex"),
}


class Link(NamedTuple):
    label: str
    name: str
    uri: str


class Image(NamedTuple):
    uri: str
    size: tuple[int, int]  # in pixels, at which text of 7 points is comfortable on a screen
    caption: str
    links: list[Link]


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:80]


def _as_csv(table: pd.DataFrame) -> str:
    rows = table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)
    return csv_text(list(table.columns), rows)


class Assets:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._uris: dict[str, str] = {}  # by file
        self._taken = Counter[str]()
        self._drawn: dict[object, Files] = {}  # by figure

    def stem(self, wanted: str) -> str:
        """Users' names may differ only in what a file's name leaves out."""
        self._taken[wanted] += 1
        return wanted if self._taken[wanted] == 1 else f"{wanted}--{self._taken[wanted]}"

    def add(self, stem: str, suffix: str, content: str | bytes) -> Link:
        data = self.files[stem + suffix] = content.encode() if isinstance(content, str) else content
        label, kind = _KINDS[suffix]
        uri = self._uris[stem + suffix] = f"data:{kind};base64,{base64.b64encode(data).decode()}"
        return Link(label, Path(stem + suffix).name, uri)

    def beside(self, stem: str, table: pd.DataFrame) -> Link:
        """A table that is too large to go inside the page."""
        path = f"{self.stem(stem)}.csv"
        self.files[path] = _as_csv(table).encode()
        return Link("CSV", Path(path).name, path)

    def slimmed(self, page: str) -> str:
        """A page that is too large to mail links to its largest files, and no longer holds them."""
        excess = len(page.encode()) - _LARGEST_PAGE
        for path, uri in sorted(self._uris.items(), key=lambda each: -len(each[1])):
            if excess <= 0:
                break
            shorter = page.replace(f'href="{uri}"', f'href="{path}"')
            excess -= len(page) - len(shorter)
            page = shorter
        return page

    def csv(self, stem: str, table: pd.DataFrame) -> Link:
        return self.add(stem, ".csv", _as_csv(table))

    def draw(self, plots: Iterable[Plot]) -> None:
        """Ahead of `image`, since many are drawn sooner together than one by one."""
        new = list(dict.fromkeys(plot.figure for plot in plots if plot.figure not in self._drawn))
        self._drawn.update(zip(new, drawn(new), strict=True))

    def image(self, name: str, plot: Plot) -> Image:
        self.draw([plot])
        stem = self.stem(f"figures/{name}")
        links = [self.add(stem, suffix, content) for suffix, content in self._drawn[plot.figure].items()]
        width, height = (round(125 * inches) for inches in plot.figure.get_size_inches())
        return Image(links[1].uri, (width, height), plot.caption, [*links, self.csv(stem, plot.data)])

    def table(self, name: str, block: Block) -> list[Link]:
        stem = self.stem(f"tables/{name}")
        return [
            self.add(stem, ".tex", latex_table(block, Path(stem).name)),
            self.add(stem, ".md", markdown_table(block)),
        ]
