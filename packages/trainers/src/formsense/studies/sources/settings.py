"""What [corpus] may say of a generator or of files."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from formsense.trainers.config import Count, FalseIsOff, Settings

from ..records.row_sets import HELD_OUT

SPLITS = ("train", "validation", "test")
GENERATOR = re.compile(r"(?P<file>.+\.py)(?::(?P<function>\w+))?", re.IGNORECASE)
_GENERATED = {"train": 20_000, "validation": 1000, "test": 1000}
Size = Annotated[Annotated[Count, Field(le=10_000_000)] | None, FalseIsOff]
Text = Annotated[Annotated[str, Field(min_length=1)] | None, FalseIsOff]
_LOWER = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Control = Annotated[Literal["shuffled"] | None, _LOWER, FalseIsOff]
Tokens = Annotated[Literal["words", "characters"] | None, _LOWER, FalseIsOff]
ColumnNames = Annotated[list[str] | dict[str, str] | str | None, FalseIsOff]
_OF_FILES = ("subset", "text_column", "revision", "columns", "tokens")


class CorpusSettings(Settings):
    generator: Text = None
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    path: Annotated[str | dict[str, str] | None, FalseIsOff] = None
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
    control: Control = None
    seed: int = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.generator) == bool(self.path):
            raise ValueError('give one of generator = "language.py:rows" and path = "sentences.txt"')
        if self.generator and not GENERATOR.fullmatch(self.generator):
            raise ValueError(
                f'generator = {self.generator!r}: write FILE.py:FUNCTION, as in "language.py:rows"'
            )
        if isinstance(self.path, dict) and not {"train"} <= self.path.keys() <= {*SPLITS}:
            raise ValueError(
                f"path names {', '.join(self.path)}. Give it train, and perhaps validation and test"
            )
        if self.path and GENERATOR.fullmatch(self.source):
            raise ValueError(f"{self.source} is a program: give it as generator, and not as path")
        for key in _OF_FILES if self.generator else ("arguments",):
            if getattr(self, key):
                raise ValueError(f"{key} applies only to a {'path' if self.generator else 'generator'}")
        return self

    @property
    def source(self) -> str:
        """The generator, or where the training rows are."""
        return self.path["train"] if isinstance(self.path, dict) else self.path or self.generator or ""

    @property
    def splits(self) -> tuple[str, ...]:
        return (*SPLITS, HELD_OUT) if self.hold_out else SPLITS

    def size(self, split: str) -> int | None:
        """None for as many rows as a stored corpus gives."""
        split = "test" if split == HELD_OUT else split
        return getattr(self, f"{split}_size") or (_GENERATED[split] if self.generator else None)


def corpus_name(settings: CorpusSettings) -> str:
    """Such as language, language-nested for language.py:nested, or language-shuffled."""
    found = GENERATOR.fullmatch(settings.generator or "")
    stem = Path(found["file"] if found else settings.source).stem
    if isinstance(settings.path, dict):  # such as cogs-gen, for cogs/train.tsv and cogs/gen.tsv
        test = Path(settings.path.get("test", "test")).stem
        if stem.lower() == "train":
            stem = Path(settings.source).parent.name or "corpus"
        stem += "" if test.lower() == "test" else f"-{test}"
    function = found["function"] if found and found["function"] != "rows" else None
    name = re.sub(r"[^\w-]", "_", "-".join(filter(None, (stem, function, settings.subset))))[:60] or "corpus"
    return f"{name}-{settings.control}" if settings.control else name
