"""What [corpus] may say of a generator, a grammar or files."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, StrictBool, field_validator, model_validator

from formsense.trainers.config import Count, FalseIsOff, Settings

from ..grammars.rules import LONGEST
from ..records.row_sets import HELD_OUT
from .users_code import SPEC, shown

SPLITS = ("train", "validation", "test")
_TAKEN = (*SPLITS, HELD_OUT, "held-out", "all")
_GENERATED = {"train": 20_000, "validation": 1000, "test": 1000}
Size = Annotated[Annotated[Count, Field(le=10_000_000)] | None, FalseIsOff]
Text = Annotated[Annotated[str, Field(min_length=1)] | None, FalseIsOff]
_LOWER = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Control = Annotated[Literal["shuffled"] | None, _LOWER, FalseIsOff]
Tokens = Annotated[Literal["words", "characters"] | None, _LOWER, FalseIsOff]
ColumnNames = Annotated[list[str] | dict[str, str] | str | None, FalseIsOff]
Length = Annotated[Annotated[Count, Field(le=LONGEST)] | None, FalseIsOff]
WINDOW = re.compile(r"window-([2-9]|[1-9]\d{1,3})")
TRANSFORMS = ("reversed", "shuffled", "permuted")
SOURCES = ("generator", "grammar", "path")
FIRST_STAGE = 2**40  # added to the seed of a first stage, so that it never draws the second's test rows
FILES = (*SOURCES, "lexicon", "transform")  # the settings that may name one
_OF_A_GRAMMAR = ("lexicon", "start", "switches", "min_length", "max_length")
_OF_FILES = ("subset", "text_column", "revision", "columns", "tokens")


def _check_generator(generator: str | None) -> None:
    if generator and not SPEC.fullmatch(generator):
        raise ValueError(f'generator = {generator!r}: write FILE.py:FUNCTION, as in "language.py:rows"')


class SetSettings(Settings):
    """One of [tests].

    - `arguments`: the rows come from the corpus's generator, with these arguments changed. A list here is
      passed as it is, and is no sweep.
    - `generator`: they come from another generator, which gets only this set's `arguments`.
    - `grammar`, `lexicon`, `start`: they come from another grammar.
    - `min_length`, `max_length`: they are the grammar's sentences of these lengths. The set keeps the
      corpus's other bound, unless its own lies beyond that.
    - `path`: they are those of a file, which is read with the corpus's `columns` and `tokens`.
    - `hold_out`: they are those of one group, such as "depth=4", which is then kept out of `train`,
      `validation` and `test`.
    - `size`: how many rows. By default it is 1,000, or all of a file.
    """

    generator: Text = None
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    path: Text = None
    grammar: Text = None
    lexicon: Text = None
    start: Text = None
    min_length: Length = None
    max_length: Length = None
    hold_out: Text = None
    size: Size = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_generator(self.generator)
        lengths = self.min_length or self.max_length
        if not (self.generator or self.arguments or self.path or self.grammar or lengths or self.hold_out):
            raise ValueError(
                "say where its rows come from: give arguments, generator, path, grammar, min_length, "
                "max_length or hold_out"
            )
        if (self.lexicon or self.start) and not self.grammar:
            raise ValueError("lexicon and start go with a grammar of the set's own")
        if (self.grammar or lengths) and (self.generator or self.arguments or self.path):
            raise ValueError("grammar, min_length and max_length go with no generator, arguments or path")
        if self.path and (self.generator or self.arguments or SPEC.fullmatch(self.path)):
            raise ValueError("path names a file of rows, and goes with no generator or arguments")
        return self


class CorpusSettings(Settings):
    """Exactly one of `generator`, `grammar` and `path` says where the rows come from.

    - `generator`: a function that yields rows, as "FILE.py:FUNCTION".
    - `arguments`: a table of what it is called with, after `rng`. To pass a list, write `[[1, 2]]`.
    - `grammar`, `lexicon`: a file of rules, and perhaps a second one.
    - `start`: the category of a whole sentence.
    - `switches`: for each numbered switch of the grammar, whether its rules are reversed.
    - `min_length`, `max_length`: only the grammar's sentences of so many words are drawn, up to 400.
    - `path`: a file, a folder or a Hub dataset, or a table with a file for `train`, `validation` and `test`.
    - `columns`: a name for each column of files without a header, where "-" leaves one out. Or a table that
      says which is which, as in `{ source = "input", target = "output" }`.
    - `text_column`: short for `columns = { text = "NAME" }`.
    - `tokens`: "characters" makes each character a token, and "words" splits at spaces.
    - `subset`: one division of a folder that has several, or one configuration of a dataset.
    - `revision`: the commit of a Hub dataset. By default a study keeps to the one that it first read.
    - `train_size`, `validation_size`, `test_size`: by default 20,000, 1,000 and 1,000 rows, or all that a
      `path` has. Where it lacks a split, a tenth of its training rows is set aside for that, up to 1,000.
    - `hold_out`: a group to keep from training. Its rows make the set "held_out", of up to `test_size` rows.
    - `overlap`: whether the other splits may have rows that are in `train` too.
    - `transform`: "reversed", "permuted", "shuffled", "window-3" or the like, or "FILE.py:FUNCTION".
    - `control`: "shuffled" puts the tokens of each text or source in a random order, in every split. The
      report treats that corpus as a control.
    """

    generator: Text = None
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    path: Annotated[str | dict[str, str] | None, FalseIsOff] = None
    grammar: Text = None
    lexicon: Text = None
    start: Text = None
    switches: dict[str, StrictBool] = Field(default_factory=dict)
    min_length: Length = None
    max_length: Length = None
    columns: ColumnNames = None
    tokens: Tokens = None
    subset: Text = None
    text_column: Text = None
    revision: Text = None
    train_size: Size = None
    validation_size: Size = None
    test_size: Size = None
    hold_out: Text = None
    overlap: bool = True
    transform: Text = None
    control: Control = None
    seed: int = 0
    tests: dict[str, SetSettings] = Field(default_factory=dict)  # the study file has them at its top

    @field_validator("transform")
    @classmethod
    def _check_transform(cls, name: str | None) -> str | None:
        if not name or SPEC.fullmatch(name):
            return name
        if name.lower() not in TRANSFORMS and not WINDOW.fullmatch(name.lower()):
            raise ValueError(
                f"give one of {', '.join(TRANSFORMS)}, a window of two or more tokens such as window-3, or "
                "FILE.py:FUNCTION"
            )
        return name.lower()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(bool(getattr(self, key)) for key in SOURCES) != 1:
            raise ValueError(
                'give one of generator = "language.py:rows", grammar = "english.gr" and '
                'path = "sentences.txt"'
            )
        if self.transform == "shuffled" and self.control:
            raise ValueError('transform = "shuffled" and control = "shuffled" do the same. Keep one')
        _check_generator(self.generator)
        self._check_tests()
        if isinstance(self.path, dict) and not {"train"} <= self.path.keys() <= {*SPLITS}:
            raise ValueError(
                f"path names {', '.join(self.path)}. Give it train, and perhaps validation and test"
            )
        if self.path and SPEC.fullmatch(self.source):
            raise ValueError(f"{self.source} is a program: give it as generator, and not as path")
        reads_files = any(each.path for each in self.tests.values())
        applies_to = {
            "path": [
                key for key in _OF_FILES if not (reads_files and key in ("columns", "text_column", "tokens"))
            ],
            "generator": ["arguments"],
            "grammar": _OF_A_GRAMMAR,
        }
        for kind, keys in applies_to.items():
            if not getattr(self, kind) and (idle := [key for key in keys if getattr(self, key)]):
                raise ValueError(f"{idle[0]} applies only to a {kind}")
        return self

    def _check_tests(self) -> None:
        if len({name.replace("-", "_") for name in self.tests}) < len(self.tests):
            raise ValueError("two of the test sets have names that differ only in - and _")
        for name, own in self.tests.items():
            if name in _TAKEN or not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
                raise ValueError(
                    f"[tests.{name}]: name a set with up to 40 small letters, digits, - and _, and not "
                    f"{', '.join(_TAKEN)}"
                )
            if own.arguments and not (own.generator or self.generator):
                raise ValueError(
                    f"[tests.{name}] has arguments, and neither it nor the corpus has a generator"
                )
            if (own.min_length or own.max_length) and not (own.grammar or self.grammar):
                raise ValueError(f"[tests.{name}] has a length, and neither it nor the corpus has a grammar")

    @property
    def held(self) -> set[str]:
        """The groups that are kept from training."""
        return {each for each in (self.hold_out, *(own.hold_out for own in self.tests.values())) if each}

    @property
    def origin(self) -> str:
        """For a message."""
        return shown(self.source)

    @property
    def source(self) -> str:
        """The generator, the grammar, or where the training rows are."""
        if isinstance(self.path, dict):
            return self.path["train"]
        return self.path or self.generator or self.grammar or ""

    @property
    def splits(self) -> tuple[str, ...]:
        return (*SPLITS, HELD_OUT) if self.hold_out else SPLITS

    def size(self, split: str) -> int | None:
        """None for as many rows as a stored corpus gives."""
        split = "test" if split == HELD_OUT else split
        return getattr(self, f"{split}_size") or (None if self.path else _GENERATED[split])


def corpus_name(settings: CorpusSettings) -> str:
    """Such as language, language-nested for language.py:nested, or language-reversed."""
    found = SPEC.fullmatch(settings.generator or "")
    stem = Path(found["file"] if found else settings.source).stem
    if isinstance(settings.path, dict):  # such as cogs-gen, for cogs/train.tsv and cogs/gen.tsv
        test = Path(settings.path.get("test", "test")).stem
        if stem.lower() == "train":
            stem = Path(settings.source).parent.name or "corpus"
        stem += "" if test.lower() == "test" else f"-{test}"
    function = found["function"] if found and found["function"] != "rows" else None
    name = re.sub(r"[^\w-]", "_", "-".join(filter(None, (stem, function, settings.subset))))[:60] or "corpus"
    return "-".join(filter(None, (name, transform_name(settings.transform), settings.control)))


def transform_name(transform: str | None) -> str:
    found = SPEC.fullmatch(transform or "")
    name = found["function"] or Path(found["file"]).stem if found else transform or ""
    return re.sub(r"[^\w-]", "_", name)[:30]


def without_folders(settings: dict[str, Any]) -> dict[str, Any]:
    """A folder may be published, so it names its files without this machine's paths."""
    found = dict(settings)
    for key in filter(settings.get, FILES):
        if isinstance(own := settings[key], dict):
            found[key] = {split: Path(file).name for split, file in own.items()}
        else:
            found[key] = Path(own).name
    return found
