"""Writes the tables and figures of the findings from finished study folders.

python docs/findings/summarise.py out/attitude out/laptop out/full-size
"""

import sys

import attitude
import logic
from tables import read


def main(folders: list[str]) -> None:
    rows, tests = read(folders, "measurements"), read(folders, "comparisons").drop(columns="family")
    probed = set(rows[rows["group"] == "and-or"]["study"])
    for part, studies in ((logic, probed), (attitude, set(rows["study"]) - probed)):
        if studies:
            part.summarise(rows[rows["study"].isin(studies)], tests[tests["study"].isin(studies)])


if __name__ == "__main__":
    main(sys.argv[1:])
