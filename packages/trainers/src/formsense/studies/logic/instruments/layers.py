"""Linear probes of a language model's states, layer by layer."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from formsense import trainers
from formsense.probing import (
    ProbingError,
    linear_probes,
    plot_layers,
)
from formsense.trainers.files import fingerprint

from ...comparisons import Comparison, paired_comparison
from ...corpora import ensure_corpus, read_split
from ...instrument import Block, Direction, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.panels import cell_panels, plots
from ...report.text import mean_of, number
from ...results import Results, by_seed
from ..design import CONTROL, CORPORA
from ..probes import (
    occurring,
)

LAYER_TASKS = {"operator": "Operator class", "satisfiable": "Satisfiability"}
_LAYER_TEXTS = {
    "operator": "A linear probe reads which two-place connective it is from the state at the operator, for "
    "synonyms and sentences that it was not trained on. With few synonyms an untrained model can fall below "
    "chance, so a gain over it counts only where the trained one is above chance too.",
    "satisfiable": "A linear probe reads from the state at a sentence’s last token whether the sentence can "
    "be true. The sentences are fresh draws from the grammar, in pairs of equal size. Surface cues other "
    "than size remain, so judge the trained model against the untrained one.",
}
_LAYER_METRICS = {
    "accuracy": "For a group such as operator/trained/2, the accuracy of a linear probe at that layer.",
    "control_accuracy": "A linear probe's accuracy on arbitrary labels.",
    "description_length": "The bits that it takes to send the labels to someone who has the layer's states.",
    "compression": "How many times fewer bits that is than without the states.",
    "chance": "The accuracy to expect of a linear probe that finds nothing.",
}
_BETTER: dict[str, Direction] = {"description_length": "lower", "chance": "neither"}
Items = tuple[list[str], list[int] | None, dict[str, Any]]  # sentences, places, arguments of `linear_probes`


def measure(run: Run) -> Iterator[Measurement]:
    if most := run.settings.probe_items:
        arities, classes = occurring(run)
        if len(binary := {name: classes[name] for name, arity in arities.items() if arity == 2}) > 1:
            yield from _layers("operator", run.folder, *_operator_items(run, binary, most))
        yield from _layers("satisfiable", run.folder, *satisfiability_items(run, most))


def _operator_items(run: Run, classes: dict[str, list[str]], most: int) -> Items:
    """As many of each class from the test split, to be told apart on synonyms that the probe has not seen."""
    label = {token: name for name in classes for token in classes[name]}
    found = defaultdict(list)
    for row in read_split(run.corpus, "test", ["text", "formula"]):
        for place, token in enumerate(row["text"].split()):
            if token in label:
                found[label[token]].append((row, place, token))
    count, rng = min(most // len(classes), *(len(found[name]) for name in classes)), random.Random(run.seed)
    items = [item for name in classes for item in rng.sample(found[name], count)]
    arguments = {
        "labels": [label[token] for _, _, token in items],
        "groups": [row["formula"] for row, _, _ in items],
        "types": [token for _, _, token in items],
        "hold_out_types": True,
    }
    return [row["text"] for row, _, _ in items], [place for _, place, _ in items], arguments


def satisfiability_items(run: Run, most: int) -> Items:
    """Fresh sentences in pairs of one size, one satisfiable and one not, so that length is no clue."""
    # About one sentence in twelve is unsatisfiable. The seed is far from any that a study uses.
    settings = run.corpus_settings.model_dump(mode="json", exclude_defaults=True)
    settings |= {"train_size": 10 * most, "validation_size": 1, "test_size": 1}
    settings["seed"] = 2**62 + run.corpus_settings.seed
    place = run.corpus.parent.with_name(f"probe-set-{fingerprint(settings)[:12]}")
    fresh = ensure_corpus(place / CONTROL, CORPORA, settings)
    seen = {row["formula"] for row in read_split(run.corpus, "train", ["formula"])}
    waiting: defaultdict[tuple[int, bool], list[Any]] = defaultdict(list)
    items: list[Any] = []
    for row in read_split(fresh, "train", ["text", "formula", "size", "satisfiable"]):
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
    trained, untrained = (
        trainers.hidden_states(run, sentences, places, untrained=flag) for flag in (False, True)
    )
    try:
        probes = linear_probes(trained, untrained=untrained, **arguments)
    except ProbingError:
        return
    for row in probes.table().to_dict("records"):
        group = f"{task}/{row['weights']}/{row['layer']}"
        for metric in _LAYER_METRICS:
            if math.isfinite(row[metric]):
                yield Measurement(None, group, metric, float(row[metric]), f"{len(sentences)} held-out items")


def _last_layer(rows: pd.DataFrame, task: str) -> int | None:
    groups = [group for group in rows["group"].unique() if group.startswith(f"{task}/")]
    return max((int(group.rpartition("/")[2]) for group in groups), default=None)


def compare(results: Results) -> Iterator[Comparison]:
    size = sum(bool(job.measure["probe_items"]) for job in results.plan.cells.values())
    for cell, rows in results.cells.items():
        for task, name in LAYER_TASKS.items():
            layer, asked = _last_layer(rows, task), f"{name} at the last layer, minus untrained"
            a, b = (by_seed(rows, f"{task}/{w}/{layer}", "accuracy") for w in ("trained", "untrained"))
            yield from paired_comparison(cell, f"{task}-layer:untrained", asked, a, b, size=size)


def blocks(results: Results) -> Iterator[Block]:
    measurements = results.measurements
    for task, heading in LAYER_TASKS.items():
        if len(own := measurements[measurements["group"].str.startswith(f"{task}/")]):
            text = (
                f"{_LAYER_TEXTS[task]} A state is the vector that a layer holds for a token, and layer 0 is "
                "the input. The control task has arbitrary labels, and shows what the probe can learn by "
                "itself. Lines "
                f"are means over {results.seeds}, and each faint point is one seed."
            )
            panels, note = cell_panels(
                results, own[own["metric"].isin(["accuracy", "control_accuracy", "chance"])]
            )
            yield Block(
                f"{heading} by layer", f"{text} {note}".strip(), plots(panels, _by_layer), folded=True
            )
    names, lines = results.names, []
    wanted = [(w, m) for m in ("accuracy", "compression") for w in ("trained", "untrained")]
    for cell, rows in results.cells.items():
        for task, heading in LAYER_TASKS.items():
            layer = _last_layer(rows, task)
            values = [mean_of(rows, f"{task}/{weights}/{layer}", metric) for weights, metric in wanted]
            bits = by_seed(rows, f"{task}/trained/{layer}", "description_length")
            lines.append([names[cell], heading, len(bits), *values, number(bits.mean(), ".0f")])
    if any(job.measure["probe_items"] for job in results.plan.jobs):
        yield Block(
            "Linear probes at the last layer",
            "Means over the seeds that had enough items to probe. Bits are what it costs to send the right "
            "labels to someone who has the model’s states and learns a probe as they arrive. Compression is "
            "how many times cheaper that is than guessing.",
            columns=(
                "Condition",
                "Probe",
                "Seeds",
                "Accuracy",
                "Untrained accuracy",
                "Compression",
                "Untrained compression",
                "Bits",
            ),
            rows=lines,
            folded=True,
        )


def _by_layer(ax: Any, rows: pd.DataFrame) -> None:
    table = rows.pivot_table("value", ["seed", "group"], "metric").reset_index()
    parts = table["group"].str.split("/")
    table = table.assign(weights=parts.str[1], layer=parts.str[2].astype(int))
    plot_layers(table, ax=ax)


def metrics(job: Job) -> Iterator[Metric]:
    groups = [f"{task}/{weights}/…" for task in LAYER_TASKS for weights in ("trained", "untrained")]
    for name, meaning in _LAYER_METRICS.items() if job.measure["probe_items"] else ():
        yield Metric(name, meaning, groups, better=_BETTER.get(name, "higher"))


INSTRUMENT = Instrument("layers", 1, measure, compare, blocks, metrics=metrics)
