"""A methods paragraph, made from the settings that the runs really had."""

from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from typing import Any

from formsense.trainers.config import TrainConfig

from ..records.installed import find_study
from ..records.plan import Job
from ..records.results import Results
from ..records.study import Study
from .departures import searched
from .text import counted, listed, sentences, source

_KINDS = {
    "lstm": f"an LSTM {source('hochreiter1997')}",
    "gru": f"a GRU {source('cho2014')}",
    "rnn": "a simple recurrent network",
    "module": "a torch module of our own",
    "transformer": f"a Transformer decoder {source('vaswani2017')}",
    "slots": f"a Transformer encoder and decoder {source('vaswani2017')} that fills fixed output slots",
    "causal": f"a causal model of the transformers library {source('wolf2020')}",
    "masked": f"a masked model of the transformers library {source('wolf2020')}, scored by "
    f"pseudo-log-likelihood {source('salazar2020')},",
}
_SIZES = {
    "layers": "depth",
    "embedding": "embedding size",
    "hidden": "hidden size",
    "heads": "attention heads",
    "decoder_layers": "decoder depth",
    "positions": "positions",
    "convolution": "causal convolutions of width",
    "arguments": "arguments",
}
_TRAINING = {
    "learning_rate": "learning rate",
    "batch_size": "batch size",
    "dropout": "dropout",
    "weight_decay": "weight decay",
    "gate_bias": "initial forget or update gate bias",
    "warmup_steps": "warm-up steps",
    "decay_fraction": "final share of training with a falling rate",
    "clip_norm": "gradient norm clipped at",
    "clip_value": "gradient values clipped at",
}
_TESTS = {
    "label permutations": "label-permutation tests within each run, joined by Fisher’s method "
    f"{source('fisher1932')}",
    "paired sign-flip": "paired sign-flip permutation tests",
    "unpaired permutation": "unpaired permutation tests",
    "two one-sided": f"two one-sided permutation tests for equivalence {source('schuirmann1987')}",
    "cluster permutation": f"cluster permutation tests of whole curves {source('maris2007')}",
}


def either(values: Iterable[Any]) -> str:
    """The values of a setting that may be swept, such as "50 or 100"."""
    shown = (
        "none"
        if each is None
        else f"{each:,}"
        if type(each) is int
        else f"{each:.4g}"
        if type(each) is float
        else str(each)
        for each in values
    )
    return listed(dict.fromkeys(shown), "or", most=12)


def each_job(results: Results, get: Callable[[Job], Any]) -> str:
    return either(get(results.plan.cells[cell]) for cell in results.cells)


def corpus_setting(results: Results, key: str) -> str:
    study = find_study(results.plan.settings.study)
    return each_job(results, lambda job: getattr(study.corpus.settings(**job.corpus_settings), key))


def measure_setting(results: Results, key: str) -> str:
    return each_job(results, lambda job: job.measure.get(key))


def methods(results: Results, study: Study) -> str:
    corpora, measures = study.methods(results)
    jobs = [results.plan.cells[cell] for cell in results.cells]
    done = results.runs[results.runs["status"] == "done"]
    conditions = f" for each of {len(jobs):,} conditions" if len(jobs) > 1 else ""
    ours = [part for each in done["versions"] for part in each.split(", ") if part.startswith("formsense-")]
    software = either(ours) if ours else f"formsense-trainers (analysed with {version('formsense-trainers')})"
    start = "" if any(job.pretraining for job in jobs) else " from scratch"
    models = dict.fromkeys(job.model for job in jobs)
    return sentences(
        f"We trained {counted(done['run'].nunique(), 'model')}{start} with {software}, using "
        f"{results.seeds}{conditions}.",
        corpora,
        *(
            text
            for model in models
            for text in _model(model, [job for job in jobs if job.model == model], done)
        ),
        "We measured each run’s model at its lowest validation loss.",
        measures,
        _tests(results),
    )


def _model(name: str, jobs: list[Job], done: Any) -> Iterator[str]:
    configs = [job.config for job in jobs]

    def values(key: str) -> str:
        found = [
            searched(job.search["space"][key])
            if job.search and key in job.search["space"]
            else getattr(config, key)
            for job, config in zip(jobs, configs, strict=True)
        ]
        if key == "positions" and any(found):
            found = [each or "sinusoidal" for each in found]
        return either(found) if any(found) and key not in configs[0].unused else ""

    def settings(labels: dict[str, str]) -> list[str]:
        return [f"{label} {values(key)}" for key, label in labels.items() if values(key)]

    counts = done[done["model"] == name]["parameters"].dropna()
    weights = " to ".join(dict.fromkeys(f"{count:,.0f}" for count in (counts.min(), counts.max())))
    sizes = [] if configs[0].transformers_config else settings(_SIZES)
    sizes += [f"{weights} parameters"] if len(counts) else []
    kind = listed(dict.fromkeys(_KINDS[config.architecture] for config in configs), "or")
    yield f"The model {name} was {kind.removesuffix(',')}" + (f", with {'; '.join(sizes)}." if sizes else ".")
    decays = any(config.weight_decay for config in configs)
    optimiser = f"AdamW {source('loshchilov2019')}" if decays else f"Adam {source('kingma2015')}"
    if any(config.muon for config in configs):
        muon = f"Muon {source('jordan2024')} for the layers’ matrices and {optimiser} for the rest"
        optimiser = muon if all(config.muon for config in configs) else f"{optimiser}, or with {muon}"
    yield f"It was trained with {optimiser}, with {'; '.join(settings(_TRAINING))}."
    if some := _in_which([config.averaging for config in configs]):
        yield f"In {some} runs, we evaluated a running average of the weights {source('shamir2013')}."
    if some := _in_which([config.until_finished for config in configs]):
        yield (
            f"In {some} runs, training could stop as soon as validation loss had levelled off, or any "
            "validation answers had stayed right, through the last third of the steps so far."
        )
    yield _length(configs, values)
    if search := jobs[0].search:
        yield (
            f"The searched settings were chosen on validation loss, in {counted(search['trials'], 'trial')} "
            f"of Optuna {source('akiba2019')}."
        )


def _in_which(flags: list[bool]) -> str:
    return "all" if all(flags) else "some" if any(flags) else ""


def _length(configs: list[TrainConfig], values: Callable[[str], str]) -> str:
    ends = {"max_steps": "steps", "max_epochs": "epochs", "patience": "epochs without improvement"}
    limits = [f"{values(key)} {unit}" for key, unit in ends.items() if values(key)]
    first = ", whichever came first" if len(limits) > 1 else ""
    first = " at the latest" if any(config.until_finished for config in configs) else first
    every = (
        f", and the model was evaluated every {values('eval_every')} steps" if values("eval_every") else ""
    )
    return f"Training ended after {listed(limits, 'or')}{first}{every}." if limits else ""


def _tests(results: Results) -> str:
    tested = results.comparisons.dropna(subset="p_value")
    untested = len(results.comparisons) - len(tested)
    described = sentences(
        untested
        and f"We give only the gap for {counted(untested, 'comparison')} with too few seeds, or too many "
        "ties, for a test."
    )
    if tested.empty:
        return described
    named = (
        next((words for start, words in _TESTS.items() if test.startswith(start)), test)
        for test in tested["test"].unique()
    )
    late = list(
        dict.fromkeys(f"“{each.match.contrast.name}”" for each in results.contrasts if not each.declared)
    )
    return sentences(
        f"Seeds were the unit of replication. We used {listed(dict.fromkeys(named))}, at a level of 0.05 "
        f"after Holm’s correction {source('holm1979')} within each family of tests.",
        results.contrasts and "The contrasts formed one family.",
        late and f"Of them, {listed(late)} had not been declared before the first result.",
        described,
    )
