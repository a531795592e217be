"""[pretraining]: the stage of training that comes before a run's own."""

from collections.abc import Iterator
from dataclasses import replace

from formsense.trainers.config import TrainConfig, check_alone, unknown_key, validated
from formsense.trainers.errors import TrainerError
from formsense.trainers.stages import EMBEDDINGS

from ..records.plan import OF_THE_MODEL, PRETRAINING, Job, StudySettings, Table
from ..sources.settings import FIRST_STAGE, SOURCES, CorpusSettings, corpus_name
from .names import with_names
from .sweeps import combinations, flattened

_OF_THE_CORPUS = [key for key in CorpusSettings.model_fields if key not in ("seed", "tests")]
_OF_TRAINING = [key for key in TrainConfig.model_fields if key not in OF_THE_MODEL]


def choices(settings: StudySettings, where: str) -> list[tuple[Table | None, Table]]:
    """Each first stage that is to be tried, or None, with the swept settings that tell it from the others."""
    given = settings.pretraining
    if given is None:
        return [(None, {})]
    if settings.study != "custom" or settings.search:
        raise TrainerError(f"{where}: [pretraining] needs a study of your own, and one without [search].")
    if not given or given is True:
        raise TrainerError(f"{where}: pretraining needs a table with a generator, a grammar or a path.")
    if isinstance(given, dict):
        return [(_checked(table, where), swept) for table, swept in _swept(given, where)]
    found = []
    for own in given:
        tables = [] if own is False else [table for table, _ in _swept(own, where)]
        if len(tables) > 1:
            raise TrainerError(f"{where}: where pretraining is a list of tables, each takes single values.")
        table = _checked(tables[0], where) if tables else None
        found.append((table, {PRETRAINING: corpus_name(_corpus(table, 0, where)) if table else False}))
    if len({str(swept) for _, swept in found}) < len(found):
        raise TrainerError(
            f"{where}: two entries of pretraining have one name. To sweep the settings of one source, write "
            "one table [pretraining], with lists in it."
        )
    return found


def _swept(table: Table, where: str) -> Iterator[tuple[Table, Table]]:
    axes = flattened({PRETRAINING: table})
    if empty := [".".join(name) for name, values in axes.items() if not values]:
        raise TrainerError(f"{where}: {empty[0]} is an empty list, which leaves nothing to run.")
    return ((tables.get(PRETRAINING, {}), swept) for tables, swept in combinations(axes))


def _checked(table: Table, where: str) -> Table | None:
    """None if its source is false or it has no steps. Zero steps are then exactly the control."""
    where = f"{where}, [pretraining]"
    for key in table.keys() - {*_OF_THE_CORPUS, *_OF_TRAINING, "embeddings"}:
        if key in OF_THE_MODEL:
            raise TrainerError(
                f"{where}: both stages have one model and one seed, so {key} cannot be set here."
            )
        raise TrainerError(f"{where}: {unknown_key(key, [*_OF_THE_CORPUS, 'embeddings', *_OF_TRAINING])}.")
    if str(table.get("embeddings", "kept")).lower() not in EMBEDDINGS:
        raise TrainerError(f'{where}: embeddings = {table["embeddings"]!r}: write "kept" or "new".')
    sources = [table[key] for key in SOURCES if key in table]
    if (sources and not any(sources)) or str(table.get("max_steps")) == "0":
        return None
    for key in table.keys() & {*_OF_TRAINING}:
        check_alone(key, table[key], where)
    return table


def _corpus(table: Table, seed: int, where: str) -> CorpusSettings:
    """A file keeps the second stage's seed, by which the same rows are set aside to be tested."""
    given = {key: table[key] for key in _OF_THE_CORPUS if key in table}
    given["seed"] = seed if table.get("path") else seed + FIRST_STAGE
    return validated(CorpusSettings, given, f"{where}, [pretraining]")


def planned(table: Table, seed: int, where: str) -> Table:
    """A job's `pretraining`. `seed` is that of the job's own corpus."""
    corpus = _corpus(table, seed, where)
    own = {key: table[key] for key in _OF_TRAINING if key in table}
    if own.get("max_steps"):  # or two lengths of pretraining could end alike
        own = {"until_finished": False} | own
    return {
        "name": corpus_name(corpus),
        "corpus": corpus.model_dump(mode="json"),
        "training": own,
        "embeddings": str(table.get("embeddings", "kept")).lower(),
    }


def first_stage(job: Job, widths: Table | None = None) -> Job:
    """As a job of its own, whose names are the same for all that start from it.

    `widths` are those to which the second stage's corpus has sized a budget of `parameters`.
    """
    stage = job.pretraining
    assert stage
    training = job.first_training
    training |= {"parameters": None, **widths} if widths else {}
    own = {"corpus": stage["name"], "corpus_settings": stage["corpus"], "training": training}
    return with_names(replace(job, **own, pretraining=None, found=job.found[PRETRAINING]))
