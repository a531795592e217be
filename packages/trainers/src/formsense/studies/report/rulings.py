"""The table in which a study rules on each finding of its paper."""

from collections.abc import Mapping

from ..records.display import Block

Ruling = tuple[str, str]  # the verdict, and the evidence
UNTESTED = "Not tested"


def by_means(agrees: object) -> str:
    return "Agrees, in the means" if agrees else "Disagrees, in the means"


def rulings_block(findings: Mapping[str, Ruling], remark: str = "") -> Block:
    return Block(
        "The paper’s findings",
        "A ruling “in the means” has no test behind it, and none speaks for settings other than those used "
        f"here.{remark}",
        columns=("Finding", "Here", "Evidence"),
        rows=[[finding, *ruling] for finding, ruling in findings.items()],
    )
