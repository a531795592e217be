"""The dataset card. `load_dataset` reads its header to find the files."""

import json
import shlex
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..config import LogicConfig
from ..constraints import KNOWN
from ..constraints.holdout import describe
from ..errors import LogicError
from .storage import SPLITS

MEASURES = ("tokens", "symbols", "operators", "distinct_symbols", "satisfiable", "test_overlap")
END = "<!-- formsense-logic rewrites everything above this line. Notes below it are kept. -->"
_COLUMNS = {
    "text": "What a model reads, with spaces between tokens.",
    "formula": "The same sentence with synonyms merged and any assignment left off.",
    "size": "Its operators and symbols, counted.",
    "depth": "Levels in its tree; 1 for a lone symbol.",
    "satisfiable": "Whether any world makes it true.",
}
_INTRODUCTION = """\
# Propositional-logic corpora

Synthetic sentences for testing whether a language model learns what connectives mean from strings
alone. A number after a connective marks a synonym: `&1`, `&2`, ... all mean AND. Each corpus below lists its
connectives, with their results for the arguments 00, 01, 10 and 11, or 0 and 1.

```python
from datasets import load_dataset

corpus = load_dataset("FOLDER_OR_HUB_ID", "{name}")
```

`validation` shares no formula with `train` and uses only symbols that occur there. `test` is drawn without
regard to `train`, unless its corpus below says that it is held out.
"""
CLOSING = """\
## Licence and citation

Apache-2.0. The data is generated, by `formsense-logic-corpora`. The design of the corpora is from:

```bibtex
@inproceedings{traylor2021and,
  title = {{AND} does not mean {OR}: Using Formal Languages to Study Language Models' Representations},
  author = {Traylor, Aaron and Feiman, Roman and Pavlick, Ellie},
  booktitle = {Proceedings of ACL-IJCNLP 2021 (Volume 2: Short Papers)},
  pages = {158--167},
  doi = {10.18653/v1/2021.acl-short.21},
  year = {2021}
}
```
"""


def own_notes(root: Path) -> str:
    """What the user added below our card. Refuses a README.md that is not our card."""
    path = root / "README.md"
    if not path.exists():
        return "\n"
    _, end, notes = path.read_text(encoding="utf-8-sig", errors="replace").partition(END)
    if not end:
        raise LogicError(f"{path} was not written by formsense-logic. Move it, or use another folder.")
    return notes


def rebuild_command(manifest: dict[str, Any]) -> str:
    settings = LogicConfig(**manifest["settings"]).model_dump(exclude_none=True)
    connectives = settings.pop("connectives", {})
    flags = [f"--{key.replace('_', '-')} {shlex.quote(str(value))}" for key, value in settings.items()]
    for name, entry in connectives.items():
        flags.append(f"--connective {name}={':'.join(map(str, entry.values()))}")
    return f"formsense-logic build {manifest['name']} --out corpora {' '.join(flags)}"


def front_matter(title: str, tags: list[str], manifests: dict[str, dict[str, Any]]) -> str:
    from huggingface_hub import DatasetCardData  # slow to load

    rows = sum(sum(manifest["rows"].values()) for manifest in manifests.values())
    sizes = ["n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M", "100M<n<1B", "1B<n<10B"]
    # `datasets` keys its cache on this header, so the files are named, hash and all, and never globbed.
    configs = []
    for name, manifest in manifests.items():
        paths = {
            s: [f"{name}/{file}" for file in manifest["files"][s]] for s in SPLITS if s in manifest["files"]
        }
        configs.append(
            {"config_name": name, "data_files": [{"split": s, "path": p} for s, p in paths.items()]}
        )
    header = DatasetCardData(
        pretty_name=title,
        license="apache-2.0",
        task_categories=["text-generation"],
        size_categories=[sizes[max(0, len(str(rows)) - 3)]],
        tags=["formsense", "logic", "synthetic", *tags],
        configs=configs,
    )
    return f"---\n{header.to_yaml()}\n---\n"


def render(root: Path, manifests: dict[str, dict[str, Any]]) -> str:
    lines = [
        front_matter("Propositional-logic corpora", [], manifests),
        _INTRODUCTION.format(name=next(iter(manifests))),
        "## Columns\n",
        "| Column | Holds |\n|---|---|",
    ]
    lines += [f"| `{column}` | {meaning} |" for column, meaning in _COLUMNS.items()]
    for name in manifests:
        lines += [
            f"| `{key}` | `{name}` only: {meaning} |" for key, (_, meaning) in KNOWN[name].columns.items()
        ]
    lines += [
        "\n## Statistics\n",
        "Rows in each split, means per training sentence, and the share of test formulas found in `train`.\n",
        "| corpus | " + " | ".join(name.replace("_", " ") for name in (*SPLITS, *MEASURES)) + " |",
        "|---" * (1 + len(SPLITS) + len(MEASURES)) + "|",
    ]
    for name, manifest in manifests.items():
        cells = [f"{manifest['rows'][split]:,}" for split in SPLITS]
        cells += [f"{manifest['statistics'][key]:.3f}" for key in MEASURES]
        lines.append(f"| `{name}` | {' | '.join(cells)} |")
    for name, manifest in manifests.items():
        lines += [
            f"\n## `{name}`\n\n{KNOWN[name].description}\n",
            *_language(manifest),
            f"```json\n{json.dumps(_example(root / name / manifest['files']['train'][0]))}\n```\n",
            f"Built with version {manifest['package_version']}. This gives the same rows again, with the "
            f"content hash `{manifest['content_hash']}`:\n",
            f"```sh\n{rebuild_command(manifest)}\n```",
        ]
    return "\n".join([*lines, "", CLOSING, END]) + own_notes(root)


def _language(manifest: dict[str, Any]) -> list[str]:
    config, statistics = LogicConfig(**manifest["settings"]), manifest["statistics"]
    lines = []
    for each in config.language.connectives:
        tokens = " to ".join(f"`{token}`" for token in dict.fromkeys([each.tokens[0], each.tokens[-1]]))
        count = statistics.get("connectives", {}).get(each.name.lower(), {}).get("occurrences")
        use = "" if count is None else f", {count:,} times in `train`" if count else ", **never in `train`**"
        lines.append(f"- `{each.name}`, with the table {each.table}: {tokens}{use}.")
    lines.append("")
    if share := statistics.get("worlds_redrawn"):
        lines.append(
            f"In {share:.1%} of draws no sentence told the worlds apart, and they were drawn again.\n"
        )
    if config.holds_out:
        lines.append(
            f"**`test` is held out.** It has only sentences that {describe(config)}, and the other splits "
            "have none of those.\n"
        )
    return lines


def _example(path: Path) -> dict[str, Any]:
    """An early training row that is short but shows something."""
    try:
        with pq.ParquetFile(path) as file:
            rows = next(file.iter_batches(50)).to_pylist()
        return min(rows, key=lambda row: abs(row["size"] - 4))
    except (OSError, pa.ArrowException, StopIteration, KeyError, TypeError):
        raise LogicError(f"{path} is missing or damaged. Build that corpus again, or delete it.") from None
