"""word2vec, GloVe and fastText `.vec` files, through gensim, with the checks that gensim leaves out."""

import bz2
import codecs
import gzip
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from .errors import ProbingError, missing_extra
from .vocabulary import Embeddings

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")


def load_word2vec(path: Path, binary: bool) -> Embeddings:
    try:
        from gensim.models import KeyedVectors
    except ImportError:
        raise missing_extra("gensim", f"Reading {path}") from None
    try:
        with OPENERS.get(path.suffix, open)(path, "rb") as stream:
            first = stream.readline(1_000_000).removeprefix(codecs.BOM_UTF8)
            if first.startswith(FASTTEXT_MAGIC):
                raise ProbingError(f"{path} is a whole fastText model. Use the .vec file that goes with it.")
            if first.startswith((b"\x80", b"PK\x03\x04")):
                raise ProbingError(f"{path} is a pickle or a zip archive, not word vectors, and is not read.")
            fields = first.split()
            header = (
                (int(fields[0]), int(fields[1]))
                if len(fields) == 2 and all(map(bytes.isdigit, fields))
                else None
            )
            if binary:
                rows = _check_binary(path, stream, header)
            else:
                if header is None:
                    stream.seek(0)
                rows = _check_text(path, stream, header)
        # An absolute path, because gensim would fetch a name that looks like an address.
        loaded = KeyedVectors.load_word2vec_format(
            str(path.absolute()), binary=binary, no_header=header is None, limit=rows, encoding="utf-8-sig"
        )
    except ProbingError:
        raise
    except UnicodeDecodeError:
        raise ProbingError(f"{path} is not UTF-8 text. If it is binary word2vec, use --binary.") from None
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise ProbingError(f"Cannot read {path} as word vectors: {error}.") from None
    # gensim skips a repeated word, and leaves its place empty at the end.
    tokens = [token for token in loaded.index_to_key if token is not None]
    if len(tokens) < rows:
        warnings.warn(
            f"{path} repeats {rows - len(tokens)} tokens. The first vector of each is used.", stacklevel=3
        )
    return Embeddings(tokens=tokens, vectors=loaded.vectors[: len(tokens)])


def _check_text(path: Path, stream: BinaryIO, header: tuple[int, int] | None) -> int:
    """The number of rows. gensim would spread a lone number over a whole row, and ignore surplus rows."""
    width, rows, blank = header[1] if header else None, 0, 0
    for number, line in enumerate(stream, start=2 if header else 1):
        line = line.rstrip()
        if not line:
            blank = blank or number
            continue
        if blank:
            raise ProbingError(
                f"{path}, line {blank} is empty. Remove it: each line holds a word and its vector."
            )
        found = line.decode("utf-8").count(" ")
        width = width or found
        if found != width or not found:
            raise ProbingError(
                f"{path}, line {number}: expected a word and {width or 'its'} numbers, separated by single "
                f"spaces, but found {found} numbers."
            )
        rows += 1
    if header and rows != header[0]:
        raise ProbingError(f"{path}: the header promises {header[0]} rows, but the file has {rows}.")
    if not rows:
        raise ProbingError(f"{path} holds no vectors.")
    return rows


def _check_binary(path: Path, stream: BinaryIO, header: tuple[int, int] | None) -> int:
    """Walk the rows before gensim sets aside as much memory as the header asks for."""
    if header is None or not 0 < header[1] <= 1_000_000 or not header[0]:
        raise ProbingError(
            f"{path} does not start with 'ROWS WIDTH', as binary word2vec does. For text, use --text."
        )
    rows, size, rest = 0, 4 * header[1], b""
    while chunk := stream.read(2**20):
        rest, start = rest + chunk, 0
        while 0 <= (space := rest.find(b" ", start)) < len(rest) - size:
            rows, start = rows + 1, space + 1 + size
        rest = rest[start:]
        if len(rest) > size + 2**20:  # no word is this long
            break
    if rows != header[0] or rest.strip():
        raise ProbingError(
            f"{path}: the header promises {header[0]} rows, but the file has {rows}"
            f"{' and part of another' if rest.strip() else ''}. It is damaged, or it is text (use --text)."
        )
    return rows
