"""What a kind of study consists of, and what follows from that for each of its runs."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from formsense.trainers.errors import TrainerError

from .contrast import Claim
from .display import Answer, Block
from .instrument import Instrument
from .metric import Metric
from .plan import Job, Plan
from .run import NEEDS_TARGETS, Run, Scorer

if TYPE_CHECKING:
    from .results import Results

# From a Hub dataset and a revision to the commit that a study keeps to.
Pin = Callable[[str, str | None], str]


class Items(NamedTuple):
    """What a source has for one of the shared measures to ask about, such as its minimal pairs."""

    # From a planned run and the measure's own metric, that metric for each kind of item.
    planned: Callable[[Job, Metric], Iterable[Metric]]
    of: Callable[[Run], Any]


@dataclass(frozen=True)
class Corpora:
    """How a study gets its corpora.

    `build(folder, name, settings)` fills a folder with one corpus. `settings` must have a `seed`.

    - `names`: those that run by default.
    - `build`: that function.
    - `defined`: gives the names that a [corpus] table defines, which run in their place.
    - `optional`: those that run only where they are listed.
    - `ordered`: the settings in which the order of the keys decides the rows.
    - `stand_in`: gives a smaller corpus to time for --dry-run, and the real one's numbers of rows.
    - `name_of`, `named_by`: names a corpus from its settings, and the settings that this reads.
    - `task`, `describe`: give a sentence for the report, on what the model does and on what sets a corpus
      apart.
    - `matched_by`: the settings that make another condition of the same draw, which is paired with it.
    - `has_targets`: whether a planned run's rows have a source and a target, and not a text.
    - `items`: by the name of a shared measure, what the corpus has for it.
    """

    names: Sequence[str]
    settings: type[BaseModel]
    build: Callable[[Path, str, Any], object]
    _: KW_ONLY
    defined: Callable[[dict[str, Any]], Iterable[str]] = lambda table: ()
    optional: Sequence[str] = ()
    ordered: Sequence[str] = ()
    # For --dry-run: a quicker corpus's name and settings, and the real one's training and validation rows.
    stand_in: Callable[[Job], tuple[str, dict[str, Any], int, int]] | None = None
    # In place of `names`: a corpus is named from its settings, and these are the ones that decide the name.
    name_of: Callable[[Any], str] | None = None
    named_by: Sequence[str] = ()
    task: Callable[[Job], str] = lambda job: ""
    describe: Callable[[Job], str] = lambda job: ""
    matched_by: Sequence[str] = ()
    has_targets: Callable[[Job], bool] = lambda job: False
    items: Mapping[str, Items] = field(default_factory=dict)


class Paper(NamedTuple):
    source: str
    differences: Callable[[Plan], tuple[Block, int]]  # the table, and how many of its settings depart


@dataclass(frozen=True)
class Study:
    """A kind of study: a question, with the corpora and the instruments that answer it.

    `model` is the default one, `settings` is what [measure] may say, and `presets` has quick.toml.

    - `name`: as in a study file's first line.
    - `corpus`, `instruments`: its `Corpora`, and a list of `Instrument`.
    - `question`, `answer`: the report's heading, and a function from the `Results` to an `Answer` or a
      sentence. With None, the answer says how each headline metric stands against its baselines.
    - `scorers`: the baselines that a metric gets when it `asks`, such as `formsense.studies.BASELINES`.
    - `claims`: gives the study's own contrasts, from a planned run and its metrics.
    - `renamed`: other names for the tables, such as {"pairs_ngram": "ngram"}.
    - `paper`: the source that it replicates, with a table of how the settings differ.
    - `check`: raises `ValueError` for a planned run that cannot be done.
    - `unused`: gives the settings that have no effect on a planned run.
    - `survey`: reads the user's files before any work.
    - `could_find`: with a `survey`, gives examples of what it could find for a planned run, each under a few
      words for its case. A contrast that fits none of them is refused before the files are read.
    - `follows`: whether a planned run is to keep some of its weights along the way, for curves.
    - `lead`: the instruments that the report shows first.
    - `terms`: definitions for the report.
    - `methods`, `about_tests`: texts for the methods paragraph, and on how the tests are corrected.
    """

    name: str
    corpus: Corpora
    model: str
    settings: type[BaseModel]
    instruments: Sequence[Instrument]
    question: str | Callable[[Plan], str]
    answer: Callable[["Results"], Answer | str] | None
    presets: Path
    paper: Paper | None = None
    _: KW_ONLY
    scorers: Sequence[Scorer] = ()
    claims: Callable[[Job, list[Metric]], Iterable[Claim]] = lambda job, metrics: ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    check: Callable[[Job], None] = lambda job: None
    unused: Callable[[Job], set[str]] = lambda job: set()  # settings with no effect, such as "corpus.gamma"
    # For a study that reads the user's files. It gets the jobs, the folder that each setting's path starts
    # from, and a `Pin`. It gives notes, and the jobs with what it `found`, whose "corpus" and "measure" are
    # hashes that then name the folders in place of the settings.
    survey: Callable[[list[Job], Callable[[str], Path], Pin], tuple[list[Job], list[str]]] | None = None
    could_find: Callable[[Job], Mapping[str, dict[str, Any]]] = lambda job: {}
    follows: Callable[[Job], bool] = lambda job: False
    lead: Sequence[str] = ()
    terms: Mapping[str, str] = field(default_factory=dict)  # the report defines each where it first appears
    # For the methods paragraph: sentences on the corpora, and on what was measured.
    methods: Callable[["Results"], tuple[str, str]] = lambda results: ("", "")
    about_tests: str = "Each question is corrected by Holm’s method, and its intervals hold together at 95%."

    def __post_init__(self) -> None:
        names = [each.name for each in self.instruments]
        if len(set(names)) < len(names):
            raise TrainerError(f"Two instruments of the study {self.name!r} have one name.")
        if odd := [name for name in (*names, *self.corpus.names) if not re.fullmatch(r"[\w-]+", name)]:
            raise TrainerError(f"Name instruments and corpora with letters, digits, - and _, not {odd[0]!r}.")
        if "seed" not in self.corpus.settings.model_fields:
            raise TrainerError(f"The corpus settings of the study {self.name!r} need a field `seed: int`.")

    def skipped(self, job: Job) -> dict[str, str]:
        """The instruments that do not apply to a run, each with its reason."""
        return {each.name: reason for each in self.instruments if (reason := each.skip(job.config))}

    def metrics(self, job: Job) -> tuple[list[Metric], bool]:
        """What a run will measure, and whether every instrument has said."""
        declared = self.declared(job)
        said = all(each.metrics for each in self.instruments if each.name in declared)
        return [metric for own in declared.values() for metric in own], said

    def lacking(self, job: Job, result: dict[str, Any] | None) -> list[str]:
        """The instruments that a result has not had, or has had in an earlier version."""
        had = result["instruments"] if result else {}
        behind = [each for each in self.instruments if had.get(each.name, -1) < each.version]
        return list(self.declared(job, behind))

    def declared(self, job: Job, instruments: Iterable[Instrument] | None = None) -> dict[str, list[Metric]]:
        # By instrument that applies, its metrics under their stored names, each followed by its baselines'.
        found = {}
        for each in self.instruments if instruments is None else instruments:
            own = self.asked(job, each)
            if (own or not each.metrics) and not each.skip(job.config):
                found[each.name] = [stored for metric in own for stored in self._with_baselines(job, metric)]
        return found

    def asked(self, job: Job, instrument: Instrument) -> list[Metric]:
        # Those of its metrics that the run's rows allow.
        targets = self.corpus.has_targets(job)
        metrics = instrument.metrics(job) if instrument.metrics else ()
        return [each for each in metrics if each.groups and NEEDS_TARGETS.get(each.asks, targets) == targets]

    def scorers_of(self, job: Job, metric: Metric) -> list[Scorer]:
        if metric.scorers is None:
            return [each for each in self.scorers if metric.asks in each.gives and each.applies(job)]
        return [each for each in self.scorers if each.name in metric.scorers and each.applies(job)]

    def stored_name(self, metric: str, scorer: str = "") -> str:
        name = f"{metric}_{scorer}" if scorer else metric
        return self.renamed.get(name, name)

    def _with_baselines(self, job: Job, metric: Metric) -> list[Metric]:
        name = self.stored_name(metric.name)
        untrained = metric.untrained
        baselines = dict(metric.baselines)
        theirs = []
        for scorer in self.scorers_of(job, metric):
            stored = self.stored_name(metric.name, scorer.name)
            if scorer.name == "untrained":
                untrained = stored
            else:
                baselines[stored] = scorer.words
            same = Metric(stored, f"“{name}” for {scorer.words}.", metric.groups, better=metric.better)
            theirs.append(same._replace(test=metric.test, scale=metric.scale))
        return [
            metric._replace(name=name, untrained=untrained, baselines=baselines, key=metric.key or name),
            *theirs,
        ]
