"""Every measurement of one trained language model."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from formsense.logic_corpora import score, stats
from formsense.probing import ProbingError, exemplar_probe, linear_probes, pca

from ...evaluation import hidden_states
from ...files import fingerprint, read_json
from ...generation import sample
from ..jobs import ensure_corpus
from ..measurements import Measurement, read_split, validation_curves
from ..plan import Job
from .design import CONTROL, MeasureSettings

_PROBES = {
    "three-way": ("and", "or", "not"),
    "and-or": ("and", "or"),
    "and-not": ("and", "not"),
    "or-not": ("or", "not"),
}
_LAYER_METRICS = ("accuracy", "control_accuracy", "description_length", "compression", "chance")


def measure(job: Job, corpus: Path, run: Path) -> Iterator[Measurement]:
    settings, classes = MeasureSettings(**job.measure), read_json(run / "run.json")["corpus"]["token_classes"]
    described = stats(corpus)[job.corpus]
    for name in ("tokens", "symbols", "operators", "distinct_symbols", "test_overlap"):
        over = "test sentences" if name == "test_overlap" else "training sentences"
        yield Measurement(None, "corpus", name, getattr(described, name), over)
    for name, value in (described.paper or {}).items():
        yield Measurement(None, "paper's corpus", name, value, "training sentences")
    yield from validation_curves(run, ("perplexity",), "validation tokens")
    yield Measurement(
        None, "test", "perplexity", read_json(run / "done.json")["test"]["perplexity"], "test tokens"
    )
    yield from _generation(job, run, settings)
    yield from _exemplars(job, run, classes, settings)
    if settings.probe_items:
        yield from _layers("operator", run, *_operator_items(job, corpus, classes, settings.probe_items))
        yield from _layers("satisfiable", run, *satisfiability_items(job, corpus, settings.probe_items))


def _generation(job: Job, run: Path, settings: MeasureSettings) -> Iterator[Measurement]:
    drawn = sample(run, settings.samples, max_tokens=settings.max_tokens, seed=job.seed)
    ended = [text for text, capped in zip(drawn.sentences, drawn.capped, strict=True) if not capped]
    yield Measurement(
        None, "samples", "capped", sum(drawn.capped) / settings.samples, f"{settings.samples} samples"
    )
    scored = score(ended, grounded=job.corpus == "grounding")
    for name in ("well_formed", "satisfiable", "true"):
        if ended and (share := getattr(scored, f"{name}_share")) is not None:
            yield Measurement(None, "samples", name, share, f"{len(ended)} samples that ended")


def _exemplars(
    job: Job, run: Path, classes: dict[str, list[str]], settings: MeasureSettings
) -> Iterator[Measurement]:
    with np.load(run / "embeddings.npz") as arrays:
        ids = {token: i for i, token in enumerate(arrays["tokens"].tolist())}
        initial, final = arrays["initial"], arrays["final"]
    for probe, names in _PROBES.items():
        labels, tokens = zip(*((name, token) for name in names for token in classes[name]), strict=True)
        rows = [ids[token] for token in tokens]
        trained = exemplar_probe(final[rows], labels, permutations=settings.permutations, rng=job.seed)
        untrained = exemplar_probe(initial[rows], labels, permutations=0, rng=job.seed)
        over = f"{len(trained.fold_accuracies)} probe folds"
        yield Measurement(None, probe, "accuracy", trained.accuracy, over)
        yield Measurement(None, probe, "untrained", untrained.accuracy, over)
        yield Measurement(None, probe, "p_value", trained.p_value, "label permutations")
        if probe == "three-way" and final.shape[1] > 1:
            projection = pca(final[rows], normalize=True)
            for axis, metric in enumerate(("pc1", "pc2")):
                yield Measurement(None, "pca", f"{metric}_variance", projection.explained[axis], "")
                for label, token, point in zip(labels, tokens, projection.coordinates, strict=True):
                    yield Measurement(None, f"{label}={token}", metric, float(point[axis]), "")


Items = tuple[list[str], list[int] | None, dict[str, Any]]  # sentences, places, arguments of `linear_probes`


def _operator_items(job: Job, corpus: Path, classes: dict[str, list[str]], most: int) -> Items:
    """As many ANDs as ORs from the test split, to be told apart on synonyms that the probe has not seen."""
    label = {token: name for name in ("and", "or") for token in classes[name]}
    found = defaultdict(list)
    for row in read_split(corpus, job.corpus, "test", ["text", "formula"]):
        for place, token in enumerate(row["text"].split()):
            if token in label:
                found[label[token]].append((row, place, token))
    count, rng = min(most // 2, len(found["and"]), len(found["or"])), random.Random(job.seed)
    items = rng.sample(found["and"], count) + rng.sample(found["or"], count)
    arguments = {
        "labels": [label[token] for _, _, token in items],
        "groups": [row["formula"] for row, _, _ in items],
        "types": [token for _, _, token in items],
        "hold_out_types": True,
    }
    return [row["text"] for row, _, _ in items], [place for _, place, _ in items], arguments


def satisfiability_items(job: Job, corpus: Path, most: int) -> Items:
    """Fresh sentences in pairs of one size, one satisfiable and one not, so that length is no clue."""
    # About one sentence in twelve is unsatisfiable. The seed is far from any that a study uses.
    settings = job.corpus_settings | {"train_size": 10 * most, "validation_size": 1, "test_size": 1}
    settings["seed"] = 2**62 + settings.get("seed", 0)
    fresh = ensure_corpus(
        corpus.parent, f"probe-set-{fingerprint(settings)[:12]}", job.kind, CONTROL, settings
    )
    seen = {row["formula"] for row in read_split(corpus, job.corpus, "train", ["formula"])}
    waiting: defaultdict[tuple[int, bool], list[Any]] = defaultdict(list)
    items: list[Any] = []
    for row in read_split(fresh, CONTROL, "train", ["text", "formula", "size", "satisfiable"]):
        if row["formula"] in seen or len(items) + 2 > most:
            continue
        seen.add(row["formula"])
        if partners := waiting[row["size"], not row["satisfiable"]]:
            items += [partners.pop(), row]
        else:
            waiting[row["size"], row["satisfiable"]].append(row)
    # A pair stays on one side of each split; parted, its size would point to the wrong label.
    arguments = {
        "labels": [row["satisfiable"] for row in items],
        "groups": [i // 2 for i in range(len(items))],
    }
    return [row["text"] for row in items], None, arguments


def _layers(
    task: str, run: Path, sentences: list[str], places: list[int] | None, arguments: dict[str, Any]
) -> Iterator[Measurement]:
    """Nothing where the corpus has too few items of a class. The report says so."""
    if not sentences:
        return
    trained, untrained = (hidden_states(run, sentences, places, untrained=flag) for flag in (False, True))
    try:
        probes = linear_probes(trained, untrained=untrained, **arguments)
    except ProbingError:
        return
    for row in probes.table().to_dict("records"):
        group = f"{task}/{row['weights']}/{row['layer']}"
        for metric in _LAYER_METRICS:
            if math.isfinite(row[metric]):
                yield Measurement(None, group, metric, float(row[metric]), f"{len(sentences)} held-out items")
