"""Every measurement of one trained attitude model."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from formsense.attitude_corpora import AttitudeConfig, score, stats
from formsense.probing import advantage, checkpoint_test

from ...evaluation import dropout_passes
from ...runs import open_run
from ...vocabulary import make_tokenizer
from ..measurements import Measurement, read_split, validation_curves
from ..plan import Job
from .design import MeasureSettings
from .languages import roles

_COLUMNS = {
    "production": ["source", "condition", "allowed_verbs", "matching", "matching_clause"],
    "comprehension": ["source", "condition", "verb", "matching", "label"],
}
_CHUNK = 512


def measure(job: Job, corpus: Path, run: Path) -> Iterator[Measurement]:
    config = AttitudeConfig(**job.corpus_settings)
    curves = list(validation_curves(run, ("correct", "picked"), "validation rows"))
    yield from curves
    described = stats(corpus)[job.corpus]
    for verb, rows in described["verbs"].items():
        yield Measurement(None, f"verb={verb}", "share", rows / described["size"], "all rows of the dataset")
    if config.task == "production":
        yield from _advantages(curves, roles(config), job.seed)
    else:
        baseline = described["verb_only_baseline"]
        for group, scores in {
            "all": baseline,
            **{f"verb={v}": s for v, s in baseline["by_verb"].items()},
        }.items():
            yield Measurement(None, group, "verb_only_baseline", scores["accuracy"], "test rows")
    yield from _test_scores(job, config, corpus, run)
    yield from _dropout(job, corpus, run, MeasureSettings(**job.measure))


def _advantages(curves: list[Measurement], verbs: dict[str, str], seed: int) -> Iterator[Measurement]:
    by_group = defaultdict(list)
    for point in curves:
        by_group[point.group].append(point.value)
    for name in ("f>c", "nf>c", "f>nf"):
        a, b = (by_group[f"verb={verbs[role]}"] if role in verbs else [] for role in name.split(">"))
        if a and b and not math.isnan(share := advantage(a, b).share):
            yield Measurement(None, name, "advantage", share, "checkpoints that are not tied")
            yield Measurement(
                None, name, "checkpoint_p", checkpoint_test(a, b, rng=seed).p_value, "checkpoints"
            )


def _test_scores(job: Job, config: AttitudeConfig, corpus: Path, run: Path) -> Iterator[Measurement]:
    """Free decoding of the whole test split, judged by the corpus's own package."""
    rows, opened = read_split(corpus, job.corpus, "test", _COLUMNS[config.task]), open_run(run)
    tokenizer, outputs = make_tokenizer(opened.tokens, add_bos=False), []
    for start in range(0, len(rows), _CHUNK):
        inputs = tokenizer(
            [row["source"] for row in rows[start : start + _CHUNK]], padding=True, return_tensors="pt"
        )
        outputs += opened.model.produce(**inputs.to(opened.model.device))
    scored = score(rows, outputs, config=config)
    for group, tally in {"all": scored, **{f"verb={v}": t for v, t in scored.by_verb.items()}}.items():
        over = f"{tally.rows} test rows"
        yield Measurement(None, group, "test_correct", tally.accuracy, over)
        for kind, count in tally.errors.items():
            yield Measurement(None, group, f"{kind}_errors", count / tally.rows, over)


def _dropout(job: Job, corpus: Path, run: Path, settings: MeasureSettings) -> Iterator[Measurement]:
    if not settings.dropout_passes:
        return
    passes = dropout_passes(
        run,
        corpus,
        subset=job.corpus,
        passes=settings.dropout_passes,
        rows=settings.dropout_rows,
        seed=job.seed,
    )
    over = f"{len(passes)} dropout passes of {passes[0]['rows']['all']:.0f} test rows"
    for metric in ("correct", "picked"):
        for group in passes[0].get(metric, {}):
            if not group.startswith("condition="):
                values = np.array([scores[metric][group] for scores in passes])
                summary = {"min": values.min(), "mean": values.mean(), "max": values.max()}
                summary |= {"sd": values.std(ddof=1)} if len(values) > 1 else {}
                for name, value in summary.items():
                    yield Measurement(None, group, f"dropout_{metric}_{name}", float(value), over)
