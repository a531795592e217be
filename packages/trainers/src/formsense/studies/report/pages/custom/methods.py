"""How the report describes a user's corpus, and what was measured on it."""

from pathlib import PurePath

from formsense.studies.builtin.custom.per_item.final import described
from formsense.studies.records.plan import Job
from formsense.studies.records.results import Results
from formsense.studies.report.methods import each_job
from formsense.studies.report.text import listed, sentences, source
from formsense.studies.sources.settings import SPLITS, WINDOW, transform_name
from formsense.studies.sources.users_code import shown

from . import stages

_TRANSFORMS = {
    "reversed": "The tokens of each row are in reverse order.",
    "shuffled": "The tokens of each row are in a random order.",
    "permuted": "The tokens are in another order, which is the same for all rows of one length.",
}


def task(job: Job) -> str:
    if job.found["labelled"]:
        return "The model reads a source, and must give its target, which follows the arrow in the examples."
    return "The model learns to predict the tokens of each row, and is told nothing else."


def _origin(job: Job) -> str:
    settings = job.corpus_settings
    if generator := settings.get("generator"):
        return f"the generator {PurePath(shown(generator)).name}"
    if grammar := settings.get("grammar"):
        return f"the grammar {PurePath(grammar).name}"
    files = settings["path"].values() if isinstance(settings["path"], dict) else [settings["path"]]
    return listed(PurePath(file).name if PurePath(file).is_absolute() else file for file in files)


def describe(job: Job) -> str:
    settings = job.corpus_settings
    read = job.found.get("read")
    is_told = read and not settings.get("generator")
    return sentences(
        f"{job.found['rows']['train']:,} training rows{'' if is_told else f' from {_origin(job)}'}.",
        read and f"Read {f'from {_origin(job)}: ' if settings.get('path') else ''}{'; '.join(read)}.",
        *job.found.get("notes", ()),
        _changes(job),
        settings.get("control")
        and "The tokens of each are shuffled, so this is a control without word order.",
        settings.get("hold_out") and f"The group {settings['hold_out']} is kept from training.",
        _further(job),
    )


def _changes(job: Job) -> str:
    settings = job.corpus_settings
    on = [name for name, is_on in settings.get("switches", {}).items() if is_on]
    return sentences(on and f"The rules of switch {listed(on)} are reversed.", _transform(job))


def _transform(job: Job) -> str:
    if not (name := job.corpus_settings.get("transform")):
        return ""
    if window := WINDOW.fullmatch(name):
        return f"The tokens of each row are shuffled within windows of {window[1]}."
    return _TRANSFORMS.get(name, f"Each row is changed by the function {PurePath(shown(name)).name}.")


def _further(job: Job) -> str:
    told = []
    for name in job.found.get("tests", ()):
        own = job.corpus_settings["tests"].get(name, {})
        details = [
            f"{job.found['rows'][name]:,} rows",
            *(
                f"from {PurePath(shown(own[key])).name}"
                for key in ("generator", "grammar", "path")
                if own.get(key)
            ),
            *(f"{key} = {own[key]}" for key in ("min_length", "max_length") if own.get(key)),
            *(f"{key} = {value}" for key, value in own.get("arguments", {}).items()),
            *([f"the group {own['hold_out']}, kept from training"] if own.get("hold_out") else ()),
        ]
        told.append(f"“{name}” ({', '.join(details)})")
    return f"The further test sets are {listed(told)}." if told else ""


def methods(results: Results) -> tuple[str, str]:
    jobs = list(results.plan.cells.values())
    metrics = set(results.measurements["metric"].unique())
    sizes = [each_job(results, lambda job, split=split: job.found["rows"][split]) for split in SPLITS]  # type: ignore[misc]
    transforms = dict.fromkeys(
        filter(None, (transform_name(job.corpus_settings.get("transform")) for job in jobs))
    )
    own = {each.name: each.meaning for job in jobs for each in described(job)}
    held = any(job.corpus_settings.get("hold_out") for job in jobs)
    corpora = sentences(
        f"The rows came from {each_job(results, _origin)}: {sizes[0]} for training, {sizes[1]} for "
        f"validation and {sizes[2]} for testing.",
        "All seeds had the same rows." if same_rows(results) else "Each seed had its own sample.",
        held
        and f"Rows of the group {each_job(results, lambda job: job.corpus_settings.get('hold_out'))} were "
        "kept from training, and tested apart.",
        *list(dict.fromkeys(map(_further, jobs)))[:3],
        any(job.corpus_settings.get("overlap") is False for job in jobs)
        and "Rows that occurred in training were left out of validation and testing.",
        any(any(job.corpus_settings.get("switches", {}).values()) for job in jobs)
        and "The languages of one seed had the same trees, with the children of some rules reversed.",
        transforms and f"Once divided into sets, the rows were transformed: {listed(transforms)}.",
        any(job.corpus_settings.get("control") for job in jobs)
        and "In a control condition, the tokens of each row were shuffled.",
        stages.methods(results),
    )
    measures = sentences(
        "correct" in metrics
        and "The loss was on the target’s tokens, and a row was correct if greedy decoding gave its target.",
        metrics & {"lookup", "loss_lookup"}
        and "Test rows that also occurred in training were scored apart too, and beside a lookup table.",
        "excess_loss" in metrics
        and "The excess loss was the model’s loss minus that under the rows’ true probabilities.",
        "correct_ngram" in metrics
        and "A further baseline was a logistic regression on the counts of the source’s n-grams, whose "
        "order, up to three, was chosen on validation.",
        *(f"The metric {name}: {meaning[0].lower()}{meaning[1:]}" for name, meaning in own.items()),
        "pairs" in metrics
        and "On minimal pairs, we took the share in which the good sentence was the more probable, beside "
        "the same share for the untrained model, for token frequencies and for an n-gram model.",
        metrics & {"pairs", "loss_ngram"}
        and f"The n-gram baseline had Kneser-Ney smoothing {source('chen1999')}.",
        "probe" in metrics
        and f"We applied the exemplar probe {source('traylor2021')} to the input embeddings, and as "
        "baselines to untrained embeddings, token frequencies and co-occurrence counts.",
    )
    return corpora, measures


def same_rows(results: Results) -> bool:
    jobs = [job for job in results.plan.jobs if job.cell == results.plan.jobs[0].cell]
    return len({job.corpus_folder for job in jobs}) == 1 < len(jobs)
