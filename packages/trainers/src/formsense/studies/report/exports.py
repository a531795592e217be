"""Tables and paragraphs as LaTeX and Markdown, and their sources as BibTeX. Users' text stays text."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from pylatexenc.latexencode import UnicodeToLatexEncoder

from ..records.display import Block
from .text import pieces, plain

_NUMERIC = re.compile(r"(?:[-+−–<±\d\s.,%()]|to|of|unbounded)*")
_PAGE = 50  # lines of a table that surely fit on one
_ROOM = 108  # letters across a page of 16 cm, in footnote size
# LaTeX's own brackets and stars, which would be read as arguments after \\, and its ligatures.
_INERT = {"[": "{[}", "]": "{]}", "*": "{*}", "`": r"{\textasciigrave}", "|": r"{\textbar}", '"': "{''}"}
_INERT |= {"−": "$-$", "\xa0": "~", "’": "'"}
_ENCODER = UnicodeToLatexEncoder(replacement_latex_protection="braces-all", unknown_char_warning=False)


def is_numeric(cells: Iterable[Any]) -> bool:
    return all(_NUMERIC.fullmatch(str(cell)) for cell in cells)


def numeric_columns(block: Block) -> list[bool]:
    rows = [row for row in block.rows if len(row) > 1]
    return [at > 0 and is_numeric(row[at] for row in rows) for at in range(len(block.columns))]


def _one_line(cell: Any) -> str:
    lines = (re.sub(r"[\x00-\x20\x7f]+", " ", line).strip() for line in str(cell).strip().splitlines())
    return "; ".join(lines)


@cache
def _latex_character(character: str) -> str:
    return _INERT.get(character) or _ENCODER.unicode_to_latex(character)


def latex(text: str) -> str:
    return re.sub(r"(?<=[-,'])(?=[-,'])", "{}", "".join(map(_latex_character, text)))


def markdown(text: str) -> str:
    """Whatever could start markup, mathematics, a citation or a link has a backslash put before it."""
    return re.sub(r"[\\`*_\[\]<>|&~$#^@{}]|:(?=\S)|(?<=www)\.|(?<=-)-", r"\\\g<0>", text, flags=re.IGNORECASE)


def latex_table(block: Block, label: str) -> str:
    def line(cells: Sequence[Any]) -> str:
        return " & ".join(latex(_one_line(cell)) for cell in cells) + r" \\"

    count = len(block.columns)
    shares = _shares(block)
    numeric = numeric_columns(block)
    columns = "".join(
        rf">{{\ragged{'left' if right else 'right'}\arraybackslash}}{_column(share)}"
        for share, right in zip(shares, numeric, strict=True)
    )
    heading = rf"\multicolumn{{{count}}}{{{_column(sum(shares))}}}"
    rows = [
        line(row) if len(row) > 1 else rf"\addlinespace{heading}{{\emph{{{latex(_one_line(row[0]))}}}}} \\"
        for row in block.rows
    ]
    caption = rf"\caption{{{latex(_one_line(f'{block.title}. {plain(block.text)}'))}}}\label{{tab:{label}}}"
    top = [r"\toprule", line(block.columns), r"\midrule"]
    if _height(block, shares) > _PAGE:
        start = [
            r"% Needs \usepackage{array,booktabs,longtable}, and a page of one column.",
            r"{\footnotesize",
        ]
        start += [
            rf"\begin{{longtable}}{{{columns}}}",
            caption + r" \\",
            *top,
            r"\endfirsthead",
            *top,
            r"\endhead",
        ]
        end = [r"\end{longtable}}"]
    else:
        start = [r"% Needs \usepackage{array,booktabs}.", r"\begin{table*}", r"\centering\footnotesize"]
        start += [rf"\begin{{tabular}}{{{columns}}}", *top]
        end = [r"\end{tabular}", caption, r"\end{table*}"]
    return "\n".join([*start, *rows, r"\bottomrule", *end, ""])


def _height(block: Block, shares: list[float]) -> float:
    """About how many lines it takes, once its cells and its caption are wrapped."""
    height = 3 + len(block.text) / 70
    for row in (block.columns, *block.rows):
        widths = shares if len(row) > 1 else [sum(shares)]
        lines = [
            len(_one_line(cell)) / max(1, share * _ROOM - 5) for cell, share in zip(row, widths, strict=True)
        ]
        height += max(1, math.ceil(max(lines))) + 0.6 * (len(row) == 1)
    return height


def _column(share: float) -> str:
    return rf"p{{\dimexpr{share:.3f}\textwidth-2\tabcolsep}}"


def _letters(word: str) -> float:
    """Its width, in ordinary letters."""
    return len(word) + 0.6 * len(re.findall("[A-Z%&@#mw]", word))


def _shares(block: Block) -> list[float]:
    """Of the text's width. Each column gets room for its longest word, and what is left goes by need."""
    rows = [row for row in block.rows if len(row) > 1]
    least = []
    wanted = []
    for at, heading in enumerate(block.columns):
        cells = [_one_line(row[at]) for row in rows]
        words = [word for cell in (heading, *cells) for word in cell.split()]
        least.append(4 + min(24, max(map(_letters, words), default=0)))
        wanted.append(max(least[-1], 4 + min(70, max(map(len, cells), default=0))))
    stretch = min(1, max(0, _ROOM - sum(least)) / max(1, sum(wanted) - sum(least)))
    widths = [low + stretch * (high - low) for low, high in zip(least, wanted, strict=True)]
    return [0.995 * width / max(_ROOM, sum(widths)) for width in widths]


def markdown_table(block: Block) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    def texts(cells: Iterable[Any]) -> list[str]:
        return [markdown(_one_line(cell)) for cell in cells]

    rows = [
        texts(row) if len(row) > 1 else [f"**{texts(row)[0]}**", *[""] * (len(block.columns) - 1)]
        for row in block.rows
    ]
    rule = ["---:" if right else ":---" for right in numeric_columns(block)]
    title, text = texts([block.title, plain(block.text)])
    return "\n".join([f"**{title}.** {text}", "", *map(line, [texts(block.columns), rule, *rows]), ""])


@cache
def _entries() -> dict[str, str]:
    entries = files(str(__package__)).joinpath("references.bib").read_text("utf-8").strip().split("\n\n")
    return {entry.partition("{")[2].partition(",")[0]: entry for entry in entries}


def bibtex(paragraphs: Iterable[str]) -> str:
    keys = {target for text in paragraphs for _, target in pieces(text)}
    return "\n".join(f"{entry}\n" for key, entry in _entries().items() if key in keys)


def author_year(key: str) -> str:
    """Such as "(Holm, 1979)"."""
    fields = dict(re.findall(r"(\w+) = \{(.*)\}", _entries()[key]))
    names = [name.partition(",")[0] for name in fields["author"].split(" and ")]
    authors = f"{names[0]} et al." if len(names) > 2 or "others" in names else " and ".join(names)
    return f"({authors}, {fields['year']})"


def paragraph(text: str, escape: Callable[[str], str], citation: Callable[[str], str]) -> str:
    parts = (citation(key) if key in _entries() else escape(piece) for piece, key in pieces(_one_line(text)))
    return "".join(parts) + "\n"
