"""Redraws findings from their committed tables, with no training.

Each gets its whole report in out/findings/NAME, and its comparisons.csv and figures here are rewritten.
So does each experiment of the gallery, whose tables are in docs/examples/NAME/tables.
"""

import argparse
import gzip
import hashlib
import io
import runpy
from pathlib import Path

import pandas as pd

from formsense.studies import write_report
from formsense.trainers import TrainerError

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
OUT = HERE.parents[1] / "out" / "findings"
# The files of a study folder that a report needs, and the names under which they are committed.
TABLES = {"study.json": "study.json.gz", "measurements.csv": "measurements.csv.gz", "runs.csv": "runs.csv"}

# By finding: each committed figure, as a path from here, and its name in the report's figures/.
FIGURES = {
    "discourse": {"discourse/rungs.svg": "discourse-answer.svg"},
    "discourse-long": {"discourse-long/rungs.svg": "discourse-long-f304-answer.svg"},
    "dropout": {"dropout/over-training.svg": "dropout-e627-contrasts.svg"},
    "dropout-long": {"dropout-long/over-training.svg": "dropout-long-92ce-over-training.svg"},
    "full-size": {"full-size/over-training.svg": "full-size-9f39-over-training.svg"},
    "medium-models": {
        "medium-models/probe.svg": "medium-models-8513-answer.svg",
        "medium-models/pairs.svg": "medium-models-8513-minimal-pairs.svg",
    },
    "mirror": {"mirror/steps.svg": "mirror-573a-answer.svg"},
    "paper-recipe": {"paper-recipe/over-training.svg": "paper-recipe-b4c8-over-training.svg"},
    "substitution": {"substitution/by-verb.svg": "substitution-cb75-comprehension-by-verb.svg"},
}
# By experiment of the gallery: which of its report's figures its page shows.
GALLERY = {
    "question-formation": "contrast-control",
    "word-order": "contrast-above-the-ideal-learner",
    "length-generalisation": "answer",
    "bounded-dyck": "answer",
    "transfer": "contrast-nested",
}
# By finding: a script here that prints what a study's own tests cannot ask.
SCRIPTS = {"mirror": "mirror.py"}


def read(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def lay_out(tables: dict[str, bytes], out: Path) -> None:
    """Replaces only tables that an earlier call left. The report takes the same care of its own files."""
    record = out / ".redrawn"
    ours = set(record.read_text("ascii").split()) if record.exists() else set()
    theirs = [file for file in ("results", "runs") if (out / file).exists()]
    theirs += [file for file in tables if (out / file).exists() and digest(read(out / file)) not in ours]
    if theirs:
        raise SystemExit(f"{out / theirs[0]} is not as this script left it. Move its folder away first.")
    out.mkdir(parents=True, exist_ok=True)
    record.write_text("\n".join(sorted(ours | set(map(digest, tables.values())))), "ascii")
    for file, content in tables.items():
        write(out / file, content)


def thinned(tables: dict[str, bytes]) -> dict[str, bytes]:
    """Without the curves of single groups, which are most of a gallery's rows and enter none of its tests."""
    rows, runs = (
        pd.read_csv(io.BytesIO(tables[file]), dtype=str, na_filter=False)
        for file in ("measurements.csv", "runs.csv")
    )
    rows = rows[(rows["step"] == "") | rows["group"].str.fullmatch(r"all|pretraining|test=[\w-]+")]
    keys = ["corpus", "model", "variant", "seed"]
    runs["measurements"] = rows.groupby(keys).size().loc[pd.MultiIndex.from_frame(runs[keys])].to_numpy()
    kept = {"measurements.csv": rows, "runs.csv": runs}
    return tables | {
        file: own.to_csv(index=False, lineterminator="\n").encode() for file, own in kept.items()
    }


def redraw(name: str, study: Path | None) -> None:
    """Nothing here changes until the report and all of its figures have been drawn."""
    out = OUT / name
    home = EXAMPLES / name / "tables" if name in GALLERY else HERE / name
    tables = {file: read(study / file if study else home / kept) for file, kept in TABLES.items()}
    if study and name in GALLERY:
        tables = thinned(tables)
    lay_out(tables, out)
    write_report(out)
    files = {home / kept: tables[file] for file, kept in TABLES.items() if study}
    files[home / "comparisons.csv"] = read(out / "comparisons.csv")
    files |= {HERE / kept: read(out / "figures" / drawn) for kept, drawn in FIGURES.get(name, {}).items()}
    if name in GALLERY:
        (drawn,) = (out / "figures").glob(f"{name}-????-{GALLERY[name]}.svg")
        files[EXAMPLES / name / "figure.svg"] = read(drawn)
    for path, content in files.items():
        write(path, content)
    print(out / "report.html")
    if name in SCRIPTS:
        runpy.run_path(str(HERE / SCRIPTS[name]), run_name="__main__")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="By default, every finding.")
    parser.add_argument("--store", type=Path, metavar="DIR", help="Replace NAME's tables by this study's.")
    given = parser.parse_args()
    if given.store and len(given.names) != 1:
        parser.error("--store takes one NAME.")
    known = sorted(path.stem for path in HERE.glob("*.toml"))
    known += [name for name in GALLERY if (EXAMPLES / name).exists()]
    if unknown := [name for name in given.names if name not in known]:
        parser.error(f"there is no study file {unknown[0]}.toml here. The findings are: {', '.join(known)}.")
    try:
        for name in given.names or known:
            redraw(name, given.store)
    except (OSError, TrainerError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
