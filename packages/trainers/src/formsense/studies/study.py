"""What a kind of study consists of, and how the installed ones are found."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from formsense.trainers.errors import TrainerError

from .instrument import Answer, Block, Instrument, Metric
from .plan import Job, Plan, typical_config

if TYPE_CHECKING:
    from .results import Results

Pin = Callable[
    [str, str | None], str
]  # from a Hub dataset and a revision to the commit that a study keeps to
_NEEDS = ("formsense.logic_corpora", "formsense.attitude_corpora", "formsense.probing", "jinja2")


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
      sentence.
    - `paper`: the source that it replicates, with a table of how the settings differ.
    - `check`: raises `ValueError` for a planned run that cannot be done.
    - `unused`: gives the settings that have no effect on a planned run.
    - `survey`: reads the user's files before any work.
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
    answer: Callable[["Results"], Answer | str]
    presets: Path
    paper: Paper | None = None
    _: KW_ONLY
    check: Callable[[Job], None] = lambda job: None
    unused: Callable[[Job], set[str]] = lambda job: set()  # settings with no effect, such as "corpus.gamma"
    # For a study that reads the user's files. It gets the jobs, the folder that each setting's path starts
    # from, and a `Pin`. It gives notes, and the jobs with what it `found`, whose "corpus" and "measure" are
    # hashes that then name the folders in place of the settings.
    survey: Callable[[list[Job], Callable[[str], Path], Pin], tuple[list[Job], list[str]]] | None = None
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
        config = typical_config(job.training, job.search)
        return {each.name: reason for each in self.instruments if (reason := each.skip(config))}

    def metrics(self, job: Job) -> tuple[list[Metric], bool]:
        """What a run will measure, and whether every instrument has said."""
        skipped = self.skipped(job)
        used = [each.metrics for each in self.instruments if each.name not in skipped]
        return [metric for metrics in used if metrics for metric in metrics(job) if metric.groups], all(used)

    def lacking(self, job: Job, result: dict[str, Any] | None) -> list[str]:
        """The instruments that a result has not had, or has had in an earlier version."""
        had = result["instruments"] if result else {}
        behind = [each.name for each in self.instruments if had.get(each.name, -1) < each.version]
        skipped = self.skipped(job) if behind else {}
        return [name for name in behind if name not in skipped]


@cache
def installed() -> dict[str, EntryPoint]:
    return {entry.name.lower(): entry for entry in entry_points(group="formsense.studies")}


def check_installed() -> None:
    if not all(map(find_spec, _NEEDS)):
        raise TrainerError(
            "Studies need the `studies` extra. In a clone: pip install ./packages/logic-corpora "
            './packages/attitude-corpora ./packages/probing "./packages/trainers[studies]"'
        )


def find_study(kind: str) -> Study:
    if kind not in installed():
        raise TrainerError(f"There is no study {kind!r}. The installed ones are {', '.join(installed())}.")
    check_installed()
    return installed()[kind].load()


def presets_of(kind: str) -> dict[str, Path]:
    ours = Path(__file__).parent / kind / "presets"  # these can be printed without the `studies` extra
    folder = ours if kind in installed() and ours.is_dir() else find_study(kind).presets
    return dict(sorted((path.stem, path) for path in folder.glob("*.toml")))


def preset_path(kind: str, preset: str) -> Path:
    if preset not in (presets := presets_of(kind)):
        raise TrainerError(f"The {kind} study has no preset {preset!r}, only {', '.join(presets)}.")
    return presets[preset]
