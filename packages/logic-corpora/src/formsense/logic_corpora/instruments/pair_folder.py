"""Minimal pairs as a dataset folder of their own, with a config for each corpus and a `test` split."""

import json
import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from ..constraints import KNOWN
from ..corpus import card, folder
from ..corpus.folder import Manifest
from ..corpus.storage import RowHash
from ..errors import LogicError
from .pairs import Pair, corpus_pairs

_COLUMNS = {
    "sentence_good": (
        pa.string(),
        "Obeys the corpus's rule. Its formula is not in `train`, and its tokens are.",
    ),
    "sentence_bad": (pa.string(), "The same but for one token, which makes it break the rule."),
    "kind": (pa.string(), "`operator`, or in `grounding` also `truth-value`."),
    "direction": (pa.string(), "The change from good to bad, such as `AND to OR` or `T to F`."),
    "position": (pa.int32(), "The changed token's place, counted from 0."),
    "size": (pa.int32(), "Operators and symbols in the formula."),
    "depth": (pa.int32(), "Levels in its tree."),
    "source": (pa.string(), "Where the good sentence is from: `validation`, `test`, or a `fresh` draw."),
    "ngram_good": (pa.float64(), "Its natural log-probability under a Kneser-Ney model of `train`."),
    "ngram_bad": (pa.float64(), "The same for the bad sentence."),
    "ngram_prefers_good": (
        pa.float64(),
        "1, 0, or 0.5 for a tie. Its mean is what local statistics achieve.",
    ),
    "template_prefers_good": (
        pa.float64(),
        "The same for a count of each sentence's form in `train`, symbols and synonyms aside: memory alone.",
    ),
}
_SCHEMA = pa.schema([(name, kind) for name, (kind, _) in _COLUMNS.items()])
_TITLE = "Minimal pairs of propositional logic"
_INTRODUCTION = """\
A model trained on one of the corpora should give `sentence_good` a higher probability than `sentence_bad`.
Each direction has as many pairs as its reverse, so a liking for one token scores a half. The first two
columns have the names that the BLiMP benchmark uses.

```python
from datasets import load_dataset

pairs = load_dataset("FOLDER_OR_HUB_ID", "{name}", split="test")
```

The pairs are held out from the one corpus whose command is given below, and from no other.
"""

Counts = dict[str, dict[str, int]]  # by kind and direction


class _Pairs(folder.Described):
    corpus_hash: folder.Hash
    size: int
    files: Annotated[dict[Literal["test"], folder.Files], Field(min_length=1)]
    rows: dict[Literal["test"], int]


def _read_manifests(root: Path) -> dict[str, Manifest]:
    return folder.read_manifests(root, "pairs.json", _Pairs)


def write_pairs(
    corpora: str | os.PathLike[str],
    out: str | os.PathLike[str],
    names: str | Iterable[str] | None = None,
    *,
    size: int = 1000,
) -> dict[str, Counts]:
    """Write the `minimal_pairs` of a folder's corpora to `out`, and count them by corpus, kind and direction.

    A corpus without pairs gets no config. If none has any, that is an error.

    - `corpora`: a dataset folder.
    - `names`: which of its corpora. By default all get pairs.
    - `size`: the most pairs of each kind.

    Returns those counts, as nested dictionaries.
    """
    root = Path(out).expanduser()
    source, manifests = folder.choose_corpora(Path(corpora), [names] if isinstance(names, str) else names)
    _check_writable(root)
    pairs = {name: corpus_pairs(source / name, manifest, size) for name, manifest in manifests.items()}
    if not any(pairs.values()):
        reasons = "".join(f" {name} has none, as {why_none(name)}." for name in pairs)
        raise LogicError(f"There are no pairs to write.{reasons}")
    with folder.staged(root, lambda: _check_writable(root)) as staging:
        built = {
            name: _write(staging / name, rows, manifests[name], size) for name, rows in pairs.items() if rows
        }
        listed = _read_manifests(root) | built
        folder.swap_in(root, staging, built, "pairs.json", lambda: _render(root, listed))
    return {name: _count(rows) for name, rows in pairs.items()}


def why_none(name: str) -> str:
    if not KNOWN[name].breaks:
        return "no swap can break its rule"
    return "no two connectives were found to break its rule both ways in held-out sentences"


def uploads(root: Path) -> dict[str, bytes | Path]:
    """What `publish` sends, by path in the repository. Nothing, if this is no folder of pairs."""
    if (root / "pairs.json").exists():
        raise LogicError(f"{root} is one config of a dataset folder. Publish the folder above it.")
    manifests, files = _read_manifests(root), dict[str, bytes | Path]()
    if not manifests:
        return {}
    _check_writable(root)
    for name, manifest in manifests.items():
        for file in (*manifest["files"]["test"], "pairs.json"):
            files[f"{name}/{file}"] = root / name / file
    return files | {"README.md": _render(root, manifests).encode()}


def _check_writable(root: Path) -> None:
    if (root / "corpus.json").exists() or any(root.glob("*/corpus.json")):
        raise LogicError(f"{root} holds corpora. Minimal pairs need a folder of their own.")
    if (root / "pairs.json").exists():
        raise LogicError(f"{root} is one config of a dataset folder. Write to the folder above it.")
    for path in (root, *(root / name for name in KNOWN)):
        if path.exists() and not path.is_dir():
            raise LogicError(f"{path} is a file, and the pairs need a folder there. Choose another folder.")
    _read_manifests(root)
    card.own_notes(root)
    folder.check_no_strays(root, KNOWN, "pairs.json")


def _count(pairs: list[Pair]) -> Counts:
    counts: Counts = {}
    for pair in pairs:
        directions = counts.setdefault(pair["kind"], {})
        directions[pair["direction"]] = directions.get(pair["direction"], 0) + 1
    return counts


def _hash(table: pa.Table) -> str:
    hashed = RowHash()
    # Without the log-probabilities, whose last digits may differ between machines.
    for batch in table.select([name for name in _COLUMNS if not name.startswith("ngram")]).to_batches():
        hashed.update("test", batch)
    return hashed.hexdigest()


def _write(target: Path, pairs: list[Pair], corpus: Manifest, size: int) -> Manifest:
    table = pa.Table.from_pylist(pairs, _SCHEMA)
    content_hash = _hash(table)
    target.mkdir(parents=True)
    pq.write_table(table, target / (file := f"test-{content_hash}-00000.parquet"))
    return {
        "format_version": folder.FORMAT_VERSION,
        "name": target.name,
        "package": folder.PACKAGE,
        "package_version": version(folder.PACKAGE),
        "settings": corpus["settings"],
        "corpus_hash": corpus["content_hash"],
        "size": size,
        "content_hash": content_hash,
        "files": {"test": [file]},
        "rows": {"test": len(pairs)},
    }


def _read_pairs(path: Path, content_hash: str) -> list[Pair]:
    try:
        with pq.ParquetFile(path) as file:
            table = file.read().cast(_SCHEMA)
        if _hash(table) == content_hash:
            return table.to_pylist()
    except (OSError, ValueError, pa.ArrowException):
        pass
    raise LogicError(f"{path} is missing or has changed. Write those pairs again, or delete their folder.")


def _render(root: Path, manifests: dict[str, Manifest]) -> str:
    manifests = folder.in_order(manifests)
    lines = [card.front_matter(_TITLE, ["minimal-pairs"], manifests), f"# {_TITLE}\n"]
    lines += [
        _INTRODUCTION.format(name=next(iter(manifests))),
        "## Columns\n",
        "| Column | Holds |\n|---|---|",
    ]
    lines += [f"| `{column}` | {meaning} |" for column, (_, meaning) in _COLUMNS.items()]
    for name, manifest in manifests.items():
        pairs = _read_pairs(root / name / manifest["files"]["test"][0], manifest["content_hash"])
        lines += [
            f"\n## `{name}`\n\n{KNOWN[name].when_broken}\n",
            "| Kind | Direction | Pairs | n-gram accuracy | Template accuracy |",
            "|---" * 5 + "|",
        ]
        for kind, directions in _count(pairs).items():
            for direction, count in directions.items():
                own = [p for p in pairs if (p["kind"], p["direction"]) == (kind, direction)]
                ngram, template = (sum(p[f"{b}_prefers_good"] for p in own) for b in ("ngram", "template"))
                lines.append(
                    f"| {kind} | `{direction}` | {count:,} | {ngram / count:.3f} | {template / count:.3f} |"
                )
        lines += [
            f"\n```json\n{json.dumps(min(pairs, key=lambda pair: pair['size']))}\n```\n",
            f"To rebuild the corpus (content hash `{manifest['corpus_hash']}`) and its pairs:\n",
            f"```sh\n{card.rebuild_command(manifest)}",
            f"formsense-logic pairs corpora {name} --out pairs --size {manifest['size']}\n```",
        ]
    return "\n".join([*lines, "", card.CLOSING, card.END]) + card.own_notes(root)
