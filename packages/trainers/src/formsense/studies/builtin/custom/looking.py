"""What one corpus and its materials hold. This runs the user's code, and so runs in a worker."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from formsense.studies.records.plan import Table
from formsense.studies.records.row_sets import HELD_OUT, as_number, naturally
from formsense.studies.sources.extra_fields import as_dict, fields_of
from formsense.studies.sources.further_sets import rows_of
from formsense.studies.sources.rows import from_corpus
from formsense.studies.sources.settings import SPLITS, CorpusSettings
from formsense.studies.sources.splitting import Dealing, dealt
from formsense.studies.sources.tally import Tally
from formsense.studies.sources.users_code import SPEC, shown
from formsense.trainers.data.pair_files import groups_of
from formsense.trainers.data.pair_rows import SENTENCES
from formsense.trainers.data.vocabulary import SEPARATOR
from formsense.trainers.errors import TrainerError, some
from formsense.trainers.files import fingerprint
from formsense.trainers.stages import check_vocabulary

from .materials import MeasureSettings, classes_of, pairs_of
from .per_item.functions import Described, name_of, tried
from .per_item.usual import BY_FIELD, RIVAL

_MOST_RIVALS = 20
_REPEATED = 20_000  # rows drawn twice, to see that a seed repeats
_NO_REPEAT = (
    "{} gave different rows for the same seed, so no result could be repeated. Make every random choice with "
    "its `rng` argument, as in rng.choice(words), and none with `random` or `numpy.random` themselves."
)


class Looked(NamedTuple):
    measures: dict[str, Table]  # what a job has `found`, for each [measure] that the corpus comes with
    stages: dict[str, Table]  # and what it has found of each first stage
    notes: list[str]


def look(given: Table, measures: dict[str, Table], stages: dict[str, Table], first: bool) -> Looked:
    """`first` is set for one corpus of each source, whose code is then checked."""
    tally = _tallied(CorpusSettings(**given), first)
    settings = tally.settings
    read = tally.dealing.read
    notes = tally.dealing.notes
    statistics = tally.statistics
    on_files = list(notes)
    if read:
        notes.insert(0, "read " + ";\n  ".join(read) + ".")
    for split in SPLITS[1:]:
        if statistics[f"{split}_distinct"] < min(100, tally.rows[split] / 2):
            notes.append(f"the {split} split has only {statistics[f'{split}_distinct']:,} different rows.")
    corpus = _about(tally) | {
        "groups": {
            split: sorted({label for row in rows for label in row.groups}, key=naturally)
            for split, rows in tally.tested.items()
        },
        "tests": [split for split in tally.tested if split not in settings.splits],
        "trained": _numbers(tally.groups["train"]),
        "labels": len(tally.labels),
        HELD_OUT: settings.hold_out,
        "memory": list(tally.memory),
        "telling": tally.telling.groups(),
        "ideal": tally.ideal.sets,
        "no_ideal": tally.ideal.lacking,
        "read": read,
        "notes": on_files,
        "unknown": {split: tally.unknown(split) for split in list(tally.tested)[1:]},
    }
    found = {
        key: corpus | _materials(MeasureSettings(**each), tally, first) for key, each in measures.items()
    }
    before = {key: _first_stage(each, tally, first, notes) for key, each in stages.items()}
    return Looked(found, before, notes)


def _tallied(settings: CorpusSettings, checks_code: bool) -> Tally:
    if checks_code:
        _check_repeats(settings)
    tally = Tally(settings)
    for _ in tally.chunks():
        pass
    return tally


def _check_held_out(first: Tally, second: Tally) -> None:
    """Two languages with few words in common may well have groups of one name."""
    words = second.words["train"]
    shared = sum(count for word, count in words.items() if word in first.words["train"])
    if (held := second.settings.held & first.groups["train"].keys()) and shared > words.total() / 2:
        raise TrainerError(
            f"The group {min(held)} is to be kept from training, and the first stage would train on it. Give "
            f'[pretraining] hold_out = "{min(held)}" too, or a source that has no such rows.'
        )


def _check_repeats(settings: CorpusSettings) -> None:
    if settings.generator and _first_rows(settings) != _first_rows(settings):
        raise TrainerError(_NO_REPEAT.format(settings.origin))
    if SPEC.fullmatch(settings.transform or "") and _changed(settings) != _changed(settings):
        raise TrainerError(_NO_REPEAT.format(shown(str(settings.transform))))
    for name, own in settings.tests.items():
        if own.generator and rows_of(name, settings, {}, set()) != rows_of(name, settings, {}, set()):
            raise TrainerError(_NO_REPEAT.format(shown(own.generator)))


def _about(tally: Tally) -> Table:
    """What a model's size and its training depend on. A row's length includes its separator."""
    return {
        "corpus": tally.content,
        "labelled": tally.labelled,
        "rows": dict(tally.rows),
        "vocabulary": len(tally.vocabulary) + tally.labelled,
        "longest": {split: max(own) + tally.labelled for split, own in tally.lengths.items()},
    }


@lru_cache(maxsize=16)  # many corpora may start from one. The workers last only as long as the survey
def _of_first_stage(settings: str, checks_code: bool) -> Tally:
    return _tallied(CorpusSettings(**json.loads(settings)), checks_code)


def _first_stage(stage: Table, second: Tally, checks_code: bool, notes: list[str]) -> Table:
    first = _of_first_stage(json.dumps(stage["corpus"]), checks_code)
    notes += [f"read for pretraining {each}." for each in first.dealing.read] + first.dealing.notes
    if stage["embeddings"] == "kept":
        check_vocabulary(first.vocabulary, second.words["train"])
    _check_held_out(first, second)
    only_there = first.sources["train"] - second.sources["train"]
    overlap = {
        split: sum(hash(row.source) in only_there for row in rows) / len(rows)
        for split, rows in second.tested.items()
    }
    return _about(first) | {"overlap": overlap}


def _numbers(groups: Iterable[str]) -> dict[str, list[float]]:
    """For each kind of numeric group, its numbers in order."""
    kinds = defaultdict(list)
    for kind, number in filter(None, map(as_number, groups)):
        kinds[kind].append(number)
    return {kind: sorted(own) for kind, own in sorted(kinds.items())}


def _metrics(measure: MeasureSettings, tally: Tally) -> list[Described]:
    """Those that are asked for, and then those for the fields that some row has."""
    sets = {split: list(map(as_dict, rows)) for split, rows in tally.tested.items()}
    every = list(chain.from_iterable(sets.values()))
    is_changed = tally.settings.control or tally.settings.transform  # which may take such fields out
    specs = {name_of(spec): spec for spec in measure.metrics or ()}
    for field, name in BY_FIELD.items():
        if any(field in row for row in every):
            specs.setdefault(name, name)
        elif specs.get(name) == name and not is_changed:
            raise TrainerError(f"The metric {name} needs rows that have a field {field!r}, and none does.")
    rivals = sorted({name for row in every for name in row.get("rivals", ())})
    if len(rivals) > _MOST_RIVALS:
        raise TrainerError(f"The rows name {len(rivals):,} rival rules, and the limit is {_MOST_RIVALS}.")
    found = [tried(spec, sets, tally.vocabulary) for spec in specs.values()]
    return found + [tried(f"{RIVAL}{name}", sets, ())._replace(reads=["output"]) for name in rivals]


def _first_rows(settings: CorpusSettings) -> list[Any]:
    with closing(from_corpus(settings)) as rows:
        return list(islice(rows, min(_REPEATED, sum(settings.size(split) or 0 for split in SPLITS))))


def _changed(settings: CorpusSettings) -> list[Any]:
    return list(islice(dealt(settings, Dealing()), _REPEATED // 10))


def _materials(measure: MeasureSettings, tally: Tally, first: bool) -> dict[str, Any]:
    corpus = tally.settings
    if measure.pairs and tally.labelled:
        raise TrainerError(
            "Minimal pairs need a model of whole sentences, and this corpus has sources and targets. Remove "
            "measure.pairs, or give rows with a text."
        )
    pairs = pairs_of(measure, corpus, tally.dealing.notes)
    classes = classes_of(measure, tally.dealing.notes)
    if first and SPEC.fullmatch(measure.pairs or "") and pairs != pairs_of(measure, corpus, []):
        raise TrainerError(_NO_REPEAT.format(shown(str(measure.pairs))))
    paired = {word for pair in pairs for key in SENTENCES for word in pair[key].split()}
    classed = {word for words in classes.values() for word in words}
    for source, missing, where in (
        (measure.pairs, paired.difference(tally.vocabulary), "the corpus"),
        (measure.classes, classed - tally.words["train"].keys(), "the training rows"),
    ):
        if missing:
            raise TrainerError(
                f"{source} has words that are not in {where} of seed {corpus.seed}: "
                f"{some(map(repr, sorted(missing)))}. Tokens are what spaces separate, and letter case "
                "counts."
            )
    permutations = measure.permutations if classes else None
    probed = [measure.probe_items] if measure.probe_items else []
    ideal = tally.ideal.sets
    metrics = _metrics(measure, tally)
    deciding = [each[:-1] for each in metrics]  # a metric's own groups follow from the rest
    asked = [pair[key] for pair in pairs for key in SENTENCES]
    for row in (row for rows in tally.tested.values() for row in rows if '"candidates"' in row.extras):
        start = f"{row.source} {SEPARATOR} " if tally.labelled else ""
        asked += [start + each for each in fields_of(row).get("candidates", ())]
    return {
        "measure": fingerprint(pairs, list(classes.items()), permutations, deciding, *probed, *ideal),
        "metrics": [list(each) for each in metrics],
        "pairs": fingerprint(pairs),
        "pair_groups": sorted({group for pair in pairs for group in groups_of(pair)}, key=naturally),
        "classes": classes,
        "longest_asked": max(map(len, map(str.split, asked)), default=0),
    }
