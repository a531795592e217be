"""What a custom study's report opens with, after its contrasts: the scores, and what qualifies them."""

from collections.abc import Iterator

from ..comparisons import AS_WELL
from ..report.blocks import listed, mean_of
from ..results import Results, by_seed
from .instruments import classes, pairs
from .instruments.scores import main_metric

_MOST_TOLD = 6


def answer(results: Results) -> str:
    sentences = [*_scores(results), *pairs.BASELINES.sentences(results), *_memory(results)]
    sentences += classes.BASELINES.sentences(results)
    jobs = results.plan.jobs
    if (
        len({job.corpus_folder for job in jobs if job.cell == jobs[0].cell})
        == 1
        < len({job.seed for job in jobs})
    ):
        sentences.append("All seeds have the same rows, so the tests speak of those rows alone.")
    if not results.plan.settings.contrast:
        sentences.append("The study file has no [[contrast]], so no conditions or groups were compared.")
    return " ".join(sentences)


def _scores(results: Results) -> Iterator[str]:
    several = len(results.cells) > 1
    for metric in ("correct", "loss"):
        cells = {cell: rows for cell, rows in results.cells.items() if main_metric(rows) == metric}
        means = {results.names[cell]: by_seed(rows, "all", metric).mean() for cell, rows in cells.items()}
        if not means:
            continue
        scores = listed(f"{mean:.3f}{f' for {name}' if several else ''}" for name, mean in means.items())
        if len(means) > _MOST_TOLD:
            scores = f"between {min(means.values()):.3f} and {max(means.values()):.3f}"
        what = "share of test rows answered correctly" if metric == "correct" else "loss on the test rows"
        yield f"Over {results.seeds}, the mean {what} is {scores}."
        for cell, rows in cells.items() if metric == "correct" else ():
            if by_seed(rows, "all", "commonest_target").mean() >= means[results.names[cell]] - AS_WELL:
                yield (
                    f"A baseline does as well{f' on {results.names[cell]}' if several else ''}: always "
                    f"giving the commonest target scores {mean_of(rows, 'all', 'commonest_target', '.3f')}."
                )


def _memory(results: Results) -> Iterator[str]:
    for group, metric, what in (
        ("corpus", "test_overlap", "test rows"),
        ("all", "pairs_seen", "pairs’ good sentences"),
    ):
        shares = [by_seed(rows, group, metric).mean() for rows in results.cells.values()]
        if shares := [share for share in shares if share >= 0.005]:
            most = "Up to " if len(results.cells) > 1 else ""
            yield f"{most}{max(shares):.0%} of the {what} are in train too, where memory is enough."
