"""The Parquet files under items/, which have a row for each item that a model or a baseline was scored on."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from formsense.trainers.errors import Damaged

from ..records.installed import find_study
from ..records.plan import Job, Plan
from ..records.run import Scorer
from .outcomes import outcomes

if TYPE_CHECKING:
    import pandas as pd

FIRST = ("test", "item", "source", "target", "output", "groups", "tokens", "correct", "loss", "excess_loss")
OF_THE_RUN = ("study", "corpus", "model", "variant", "seed", "run", "scorer")
BY_TOKEN = "token losses"  # only the report reads this column, and no metric can have its name
_REPEATED = ("test", "groups")


def items_path(out: Path, job: Job, scorer: Scorer | None) -> Path:
    """A baseline's are shared by the models of one corpus. None stands for the model."""
    if scorer is None or scorer.has_weights:
        return out / "items" / f"{job.result}-{(scorer and scorer.name) or 'model'}.parquet"
    return out / "items" / f"{job.corpus_folder}-{job.result.rpartition('-')[2]}-{scorer.name}.parquet"


def _files(out: Path, plans: list[Plan]) -> Iterator[tuple[Job, str, Path]]:
    for job in (each.job for each in outcomes(out, plans) if each.result):
        for scorer in (None, *find_study(job.kind).scorers):
            if (path := items_path(out, job, scorer)).exists():
                yield job, scorer.name if scorer else "model", path


def _read(path: Path) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return pq.ParquetFile(path, read_dictionary=_REPEATED).read()
    except (OSError, pa.ArrowException):
        raise Damaged(f"{path} is damaged. Put back a copy, or delete it to go on without it.") from None


def items_of(out: Path, job: Job, scorer: Scorer | None) -> "pd.DataFrame | None":
    path = items_path(out, job, scorer)
    return _read(path).to_pandas() if path.exists() else None


def read_items(out: Path, plans: list[Plan]) -> "pd.DataFrame":
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    runs = []
    tables = []
    for job, scorer, path in _files(out, plans):
        tables.append(_read(path))
        runs.append({key: getattr(job, key, scorer) for key in OF_THE_RUN} | job.swept)
    if not tables:
        return pd.DataFrame(columns=[*OF_THE_RUN, *FIRST])
    whole = pa.concat_tables(tables, promote_options="default")
    whole = whole.select(
        [
            *(name for name in FIRST if name in whole.column_names),
            *(name for name in whole.column_names if name not in (*FIRST, BY_TOKEN)),
        ]
    )
    items = whole.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)
    of_run = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    keys = pd.DataFrame(runs).apply(_compact).take(of_run).reset_index(drop=True)
    kinds = _kinds(items["groups"]).drop(columns=[*keys, *items], errors="ignore")
    return pd.concat([keys, items, kinds], axis=1)


def _compact(column: Any) -> Any:
    return column.astype("category") if all(isinstance(each, str) for each in column.dropna()) else column


def _kinds(groups: Any) -> "pd.DataFrame":
    """A column `length` for groups such as length=12, of numbers if they all are."""
    import pandas as pd

    labels = [
        [each.partition("=") for each in own.split("; ") if " & " not in each]
        for own in groups.cat.categories
    ]
    table = pd.DataFrame([{kind: value for kind, equals, value in own if equals} for own in labels])
    for kind in table:
        numbers = pd.to_numeric(table[kind], errors="coerce")
        table[kind] = numbers if numbers.count() == table[kind].count() else table[kind].astype("category")
    return table.take(groups.cat.codes).reset_index(drop=True)
