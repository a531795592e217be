"""word2vec, GloVe and fastText `.vec` files."""

import bz2
import codecs
import gzip
import itertools
import re
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..embeddings import Embeddings
from ..errors import ProbingError, listed

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
Row = tuple[bytes, bytes]  # a token, and its vector as little-endian float32


def load_word2vec(path: Path, binary: bool) -> Embeddings:
    tokens, cut, data = list[str](), list[str](), bytearray()
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            first = stream.readline(1_000_000).removeprefix(codecs.BOM_UTF8)
            if first.startswith(FASTTEXT_MAGIC):
                raise ProbingError(f"{path} is a whole fastText model. Use the .vec file that goes with it.")
            if first.startswith((b"\x80", b"PK\x03\x04")):
                raise ProbingError(f"{path} is a pickle or a zip archive, not word vectors, and is not read.")
            fields = first.split()
            promised, width = (
                map(int, fields) if len(fields) == 2 and b"".join(fields).isdigit() else (None, 0)
            )
            lines = enumerate(itertools.chain([first if promised is None else b""], stream), start=1)
            for word, vector in _binary(path, stream, width) if binary else _text(path, lines, width):
                tokens.append(_decoded(word, cut))
                data += vector
    except UnicodeDecodeError:
        way_on = "If it is text, use --text." if binary else "If it is binary word2vec, use --binary."
        raise ProbingError(f"{path}: token {len(tokens) + 1} is not UTF-8 text. {way_on}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise ProbingError(f"Cannot read {path} as word vectors: {error}.") from None
    if promised not in (None, len(tokens)):
        way_on = " It is damaged, or it is text (use --text)." if binary else ""
        raise ProbingError(
            f"{path}: the header promises {promised} rows, but the file has {len(tokens)}.{way_on}"
        )
    if not tokens:
        raise ProbingError(f"{path} holds no vectors.")

    vectors, rows = np.frombuffer(data, "<f4").reshape(len(tokens), -1), dict[str, int]()
    for row, token in enumerate(tokens):
        rows.setdefault(token, row)
    if repeats := len(tokens) - len(rows):
        warnings.warn(f"{path} repeats {repeats} tokens. The first vector of each is used.", stacklevel=3)
        vectors = vectors[list(rows.values())]
    spaced = [token for token in rows if " " in token]
    for odd, fault in (
        (cut, "end in the middle of a letter, shown as \ufffd"),
        (spaced, "have a space in them"),
    ):
        if odd:
            warnings.warn(f"{path}: {len(odd)} token(s) {fault}: {listed(odd, 4)}.", stacklevel=3)
    return Embeddings(tokens=list(rows), vectors=vectors)


def _decoded(token: bytes, cut: list[str]) -> str:
    """The word2vec program cuts a long word off after so many bytes, even within a letter."""
    try:
        return token.decode()
    except UnicodeDecodeError as error:
        if error.reason != "unexpected end of data":
            raise
    cut.append(token.decode(errors="replace"))
    return cut[-1]


def _is_number(field: bytes) -> bool:
    return bool(re.fullmatch(rb"[-+]?(nan|inf|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)", field.lower()))


def _text(path: Path, lines: Iterable[tuple[int, bytes]], width: int) -> Iterator[Row]:
    """The last `width` fields are the vector, since some of GloVe's tokens have spaces in them."""
    for number, line in lines:
        if not (line := line.rstrip()):
            continue
        if b"\r" in line.partition(b" ")[2]:
            raise ProbingError(f"{path} ends its lines with a lone carriage return. Save it with line feeds.")
        width = width or len(list(itertools.takewhile(_is_number, line.split(b" ")[:0:-1])))
        token, *fields = line.rsplit(b" ", width)
        try:
            # "route 66" and its vector look just like "route" with a number too many.
            if not width or len(fields) < width or any(map(_is_number, token.split(b" ")[1:])):
                raise ValueError
            yield token, np.array(list(map(float, fields)), dtype="<f4").tobytes()
        except ValueError:
            found = sum(map(_is_number, line.split(b" ")[1:]))
            raise ProbingError(
                f"{path}, line {number}: expected a word and {width or 'its'} numbers, separated by single "
                f"spaces, but found {found} numbers. If the file is binary word2vec, use --binary."
            ) from None


def _binary(path: Path, stream: BinaryIO, width: int) -> Iterator[Row]:
    if not 0 < width <= 1_000_000:
        raise ProbingError(
            f"{path} does not start with 'ROWS WIDTH', as binary word2vec does. For text, use --text."
        )
    size, rest = 4 * width, b""
    while len(rest) <= size + 2**20 and (chunk := stream.read(2**20)):  # no word is longer
        rest, start = rest + chunk, 0
        while 0 <= (space := rest.find(b" ", start)) < len(rest) - size:
            yield rest[start:space].lstrip(b"\n"), rest[space + 1 : space + 1 + size]
            start = space + 1 + size
        rest = rest[start:]
    if rest.strip():
        raise ProbingError(f"{path} ends within a row. It is damaged, or it is text (use --text).")
