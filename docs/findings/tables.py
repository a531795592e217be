"""Reading the tables of study folders, and writing those of the findings."""

from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
RUN = ["study", "corpus", "model", "variant", "seed"]


def read(folders: list[str], name: str) -> pd.DataFrame:
    table = pd.concat(pd.read_csv(Path(folder, f"{name}.csv"), low_memory=False) for folder in folders)
    return table.fillna({"variant": ""}).reset_index(drop=True)


def write(table: pd.DataFrame, name: str) -> None:
    table.to_csv(HERE / f"{name}.csv", index=False, float_format="%.5g", lineterminator="\n")


def by_run(rows: pd.DataFrame, columns: dict[str, tuple[str, str]]) -> pd.DataFrame:
    """A row for each run, and a column for each group and metric of its best model."""
    values = rows[rows["step"].isna()].pivot_table("value", RUN, ["group", "metric"], sort=False)
    return pd.DataFrame({name: values[key] for name, key in columns.items() if key in values})
