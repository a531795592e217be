"""Production's baseline: what a table of the training rows gets right without reading the belief."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from formsense.attitude_corpora import score

from ...corpora import once, read_split
from ...instrument import Instrument, Measurement, Metric, Run
from ...plan import Job

_COLUMNS = ["condition", "allowed_verbs", "matching", "matching_clause"]


def measure(run: Run) -> Iterator[Measurement]:
    if run.corpus_settings.task == "production":
        for group, share in once(run.corpus, "lookup", lambda: _scores(run)).items():
            yield Measurement(None, group, "lookup_baseline", share, "test rows")


def _scores(run: Run) -> dict[str, float]:
    """A row's first three tokens spell its condition, which is answered with its commonest target."""
    targets = defaultdict[str, Counter[str]](Counter)
    for row in read_split(run.corpus, "train", ["condition", "target"]):
        targets[row["condition"]][row["target"]] += 1
    commonest = {condition: counts.most_common(1)[0][0] for condition, counts in targets.items()}
    rows = read_split(run.corpus, "test", _COLUMNS)
    scored = score(rows, [commonest.get(row["condition"], "") for row in rows], config=run.corpus_settings)
    return {"all": scored.accuracy} | {f"verb={verb}": each.accuracy for verb, each in scored.by_verb.items()}


def metrics(job: Job) -> Iterator[Metric]:
    if job.corpus_settings.get("task") != "comprehension":
        meaning = "The share of test rows that the commonest training target of their condition gets right."
        yield Metric("lookup_baseline", meaning, ["all", "verb=…"], better="higher")


INSTRUMENT = Instrument("lookup", 1, measure, metrics=metrics)
