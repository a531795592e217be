"""Every measurement of one trained language model."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from formsense.logic_corpora import audit, minimal_pairs, score, stats
from formsense.probing import exemplar_probe, pca

from ...files import locked, read_if_whole, read_json, write_json
from ...generation import sample
from ...pairs import encode_pairs, judge
from ...runs import open_run, read_tokens
from ...snapshots import replay
from ...vocabulary import make_tokenizer
from ..measurements import Measurement, validation_curves
from ..plan import Job
from .design import CorpusSettings, MeasureSettings
from .layers import measure_layers
from .probes import all_probes, rivals

Classes = dict[str, list[str]]


def measure(job: Job, corpus: Path, run: Path) -> Iterator[Measurement]:
    settings, described = MeasureSettings(**job.measure), stats(corpus)[job.corpus]
    connectives = described.connectives or {}
    arities = {name: each["arity"] for name, each in connectives.items() if each["occurrences"]}
    tokens = read_json(run / "run.json")["corpus"]["token_classes"]
    classes = {name: tokens[name] for name in arities}

    yield from _corpus(job, corpus, described)
    yield from validation_curves(run, ("perplexity",), "validation tokens")
    done = read_json(run / "done.json")
    for split in ("test", "validation"):
        yield Measurement(None, split, "perplexity", done[split]["perplexity"], f"{split} tokens")
    yield from _generation(job, run, settings)
    yield from _exemplars(job, run, classes, arities, settings)
    yield from _pairs_and_snapshots(job, corpus, run, classes, arities, settings)
    if settings.probe_items:
        binary = {name: classes[name] for name, arity in arities.items() if arity == 2}
        yield from measure_layers(job, corpus, run, binary, settings.probe_items)


def _once(corpus: Path, what: str, compute: Callable[[], Any]) -> Any:
    """What depends on the corpus alone is worked out by the first of its runs, and kept beside it."""
    path = corpus.with_name(f".{corpus.name}.{what}.json")
    with locked(corpus.parent, f"{path.stem}.lock"):
        if not read_if_whole(path, "found"):
            write_json(path, {"found": compute()})
    return read_json(path)["found"]


def _corpus(job: Job, corpus: Path, described: Any) -> Iterator[Measurement]:
    for name in ("tokens", "symbols", "operators", "distinct_symbols", "test_overlap"):
        over = "test sentences" if name == "test_overlap" else "training sentences"
        yield Measurement(None, "corpus", name, getattr(described, name), over)
    if described.worlds_redrawn is not None:
        yield Measurement(None, "corpus", "worlds_redrawn", described.worlds_redrawn, "draws of worlds")
    for name, value in (described.paper or {}).items():
        yield Measurement(None, "paper's corpus", name, value, "training sentences")
    for name, each in described.connectives.items():
        yield Measurement(
            None, f"connective={name}", "occurrences", each["occurrences"], "the training split"
        )
    for name, value in _once(corpus, "audit", lambda: audit(corpus)[job.corpus]).items():
        if value is not None:
            yield Measurement(None, "audit", name, value, "the corpus")


def _generation(job: Job, run: Path, settings: MeasureSettings) -> Iterator[Measurement]:
    drawn = sample(run, settings.samples, max_tokens=settings.max_tokens, seed=job.seed)
    ended = [text for text, capped in zip(drawn.sentences, drawn.capped, strict=True) if not capped]
    yield Measurement(
        None, "samples", "capped", sum(drawn.capped) / settings.samples, f"{settings.samples} samples"
    )
    scored = score(ended, grounded=job.corpus == "grounding", language=CorpusSettings(**job.corpus_settings))
    for name in ("well_formed", "satisfiable", "true"):
        if ended and (share := getattr(scored, f"{name}_share")) is not None:
            yield Measurement(None, "samples", name, share, f"{len(ended)} samples that ended")


def _members(classes: Classes, names: Any, vocabulary: list[str]) -> tuple[list[str], list[int]]:
    """The label and the embedding row of each synonym of these connectives."""
    ids = {token: i for i, token in enumerate(vocabulary)}
    return [name for name in names for _ in classes[name]], [ids[t] for name in names for t in classes[name]]


def _exemplars(
    job: Job, run: Path, classes: Classes, arities: dict[str, int], settings: MeasureSettings
) -> Iterator[Measurement]:
    with np.load(run / "embeddings.npz") as arrays:
        tokens, initial, final = read_tokens(run), arrays["initial"], arrays["final"]
    for probe, names in all_probes(arities).items():
        labels, rows = _members(classes, names, tokens)
        trained = exemplar_probe(final[rows], labels, permutations=settings.permutations, rng=job.seed)
        untrained = exemplar_probe(initial[rows], labels, permutations=0, rng=job.seed)
        over = f"{len(trained.fold_accuracies)} probe folds"
        yield Measurement(None, probe, "accuracy", trained.accuracy, over)
        yield Measurement(None, probe, "untrained", untrained.accuracy, over)
        yield Measurement(None, probe, "p_value", trained.p_value, "label permutations")
    labels, rows = _members(classes, arities, tokens)
    if len(rows) > 2 and final.shape[1] > 1:
        projection = pca(final[rows], normalize=True)
        for axis, metric in enumerate(("pc1", "pc2")):
            yield Measurement(None, "pca", f"{metric}_variance", projection.explained[axis], "")
            for label, row, point in zip(labels, rows, projection.coordinates, strict=True):
                yield Measurement(None, f"{label}={tokens[row]}", metric, float(point[axis]), "")


def _pairs_and_snapshots(
    job: Job, corpus: Path, run: Path, classes: Classes, arities: dict[str, int], settings: MeasureSettings
) -> Iterator[Measurement]:
    size, opened = settings.pairs, open_run(run)
    pairs = (
        _once(corpus, f"pairs-{size}", lambda: minimal_pairs(corpus, job.corpus, size=size)) if size else []
    )
    sentences = encode_pairs(make_tokenizer(opened.tokens, add_bos=True), pairs) if pairs else []

    def scores(model: Any, step: int | None, metric: str) -> Iterator[Measurement]:
        """By kind, and for the best model by direction too."""
        if pairs:
            judged = judge(model, sentences, pairs)
            for group, value in judged.accuracy.items():
                if group.startswith("kind=") or (group != "all" and metric == "accuracy"):
                    yield Measurement(step, group, metric, value, f"{judged.pairs[group]} minimal pairs")

    yield from scores(opened.model, None, "accuracy")
    yield from scores(open_run(run, untrained=True).model, None, "untrained")
    for kind in dict.fromkeys(pair["kind"] for pair in pairs):
        for baseline in ("ngram", "template"):
            wins = [pair[f"{baseline}_prefers_good"] for pair in pairs if pair["kind"] == kind]
            yield Measurement(
                None, f"kind={kind}", baseline, sum(wins) / len(wins), f"{len(wins)} minimal pairs"
            )

    for step in replay(run, opened.model):
        yield from scores(opened.model, step, "snapshot_accuracy")
        vectors = opened.model.embedding.weight.detach().cpu().numpy()
        for probe, names in rivals(arities).items():
            labels, rows = _members(classes, names, opened.tokens)
            found = exemplar_probe(vectors[rows], labels, permutations=0, rng=job.seed)
            over = f"{len(found.fold_accuracies)} probe folds"
            yield Measurement(step, probe, "snapshot_accuracy", found.accuracy, over)
