"""Works out from their names which of a folder's files are train, validation and test.

A folder may divide its rows in several ways, as tasks_train_length.txt beside tasks_train_simple.txt does.
Each of those is a division, and only one is ever read.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from ..errors import TrainerError
from .records import COMPRESSED, RECORDS, suffix_of

SUFFIXES = (".txt", ".text", *RECORDS)
SPLITS = {
    **dict.fromkeys(("train", "training", "trn"), "train"),
    **dict.fromkeys(("validation", "validate", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing", "tst"), "test"),
}
BY_HAND = (
    "name each file, with --corpus, --validation and --test, or in a study file with "
    'path = { train = "…", validation = "…", test = "…" }'
)
_SOURCES = ("src", "source", "sources", "input", "inputs", "in")
_TARGETS = ("tgt", "trg", "target", "targets", "output", "outputs", "out", "label", "labels")
_NO_ROWS = (".py", ".sh", ".ipynb", ".toml", ".yaml", ".yml", ".md", ".log", ".html", ".pdf", ".png")
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\d+")  # NoQQ_Test1 has No, QQ, Test and 1
_SHARD = re.compile(r"[-_.]\d+-of-\d+(-[0-9a-f]+)?|-0\d{3,}")


class _File(NamedTuple):
    name: str
    split: str | None
    key: tuple[str, ...]  # the other words of its path, which the files of one division share
    form: str  # its suffix, unless that is a split's name
    depth: int
    is_part: bool  # one of several that are to be joined


def partners(names: Sequence[str], sides: Mapping[str, str]) -> dict[str, str]:
    """Parallel files: for each file of sources, such as train.src, that of its targets.

    `sides` may give other words for the two, as {"source": "en", "target": "de"} does for train.en.
    """
    sources = [sides["source"].lower(), *_SOURCES] if "source" in sides else _SOURCES
    targets = [sides["target"].lower(), *_TARGETS] if "target" in sides else _TARGETS
    lines = {name.lower(): name for name in names if suffix_of(name) not in RECORDS}
    found = {}
    for name in lines.values():
        for word in (word for word in _WORD.finditer(name) if word[0].lower() in sources):
            others = (f"{name[: word.start()]}{target}{name[word.end() :]}".lower() for target in targets)
            present = list(dict.fromkeys(lines[other] for other in others if other in lines))
            if len(present) > 1:
                raise TrainerError(
                    f"{' and '.join(present)} could both hold the targets of {name}. Say which word of their "
                    'names marks the targets, as in --columns target=tgt, or columns = { target = "tgt" }.'
                )
            if present:
                found[name] = present[0]
    return found


def _describe(name: str) -> _File:
    path = PurePosixPath(name)
    if path.suffix.lower() in COMPRESSED:
        path = path.with_suffix("")
    suffix = path.suffix.lower()
    stem, shards = _SHARD.subn("", path.stem if suffix in SUFFIXES else path.name)
    own = [word.lower() for word in _WORD.findall(stem)]
    folders = [part for part in path.parts[:-1] if part.lower() not in SPLITS]
    named = {SPLITS[word] for word in own if word in SPLITS}
    around = [SPLITS[part.lower()] for part in path.parts[:-1] if part.lower() in SPLITS]
    split = around[-1] if around and not named else named.pop() if len(named) == 1 else None
    is_part = bool(shards or around)
    words = [word for word in own if word not in SPLITS and not (around and word.isdigit())]
    key = (*(word.lower() for folder in folders for word in _WORD.findall(folder)), *words)
    return _File(name, split, key, "" if suffix[1:] in SPLITS else suffix, len(folders), is_part)


def divide(
    names: Sequence[str], paired: Collection[str], subset: str | None, source: str, given: Collection[str]
) -> dict[str, list[str]]:
    """By split, its files. `paired` are the sources of parallel files, and `given` splits need no file."""
    files = [_describe(name) for name in names if suffix_of(name) not in _NO_ROWS]
    usual = [file for file in files if file.form in SUFFIXES or file.name in paired or not file.form]
    if not any(file.split == "train" for file in usual) and any(file.split == "train" for file in files):
        usual = files
    if not any(file.split for file in usual):
        if subset:
            raise TrainerError(f"{source} has no subsets: drop --subset.")
        return {"train": _only_training([file for file in usual if file.form] or files, source)}
    trains = [file for file in usual if file.split == "train"]
    chosen = _choose_division(trains, subset, source) if trains or subset else []
    found = {"train": _one(chosen, "train", source)} if chosen else {}
    for split in (split for split in ("validation", "test") if split not in given):
        own = [file for file in usual if file.split == split]
        if own := _beside(chosen[0], trains, own) if chosen else own:
            found[split] = _one(own, split, source)
    return found


def _only_training(files: list[_File], source: str) -> list[str]:
    """With no split in any name, there must be one file, or numbered parts of one."""
    if not files:
        raise TrainerError(f"{source} has no file of rows: none ends in {', '.join(SUFFIXES)}.")
    top = min(file.depth for file in files)
    names = [file.name for file in files if file.depth == top]
    if len({re.sub(r"\d+", "", _SHARD.sub("", name)) for name in names}) > 1:
        raise TrainerError(
            f"{source} has several files, and no name says which is to be trained on: {_some(names)}. "
            f"To choose, {BY_HAND}."
        )
    return names


def _choose_division(trains: list[_File], subset: str | None, source: str) -> list[_File]:
    words = [word.lower() for word in _WORD.findall(subset or "")]
    fitting = [file for file in trains if set(words) <= set(file.key)]
    top = min((file.depth for file in fitting), default=0)
    fitting = [file for file in fitting if file.depth == top]
    # An exact name beats a longer one: train.tsv beats train_100.tsv, and "jump" beats "jump twice".
    shared = set.intersection(*(set(file.key) for file in fitting)) if fitting and subset else set()
    exact = [file for file in fitting if set(file.key) <= shared]
    chosen = exact or fitting
    if len({file.key for file in chosen}) == 1:
        return chosen
    shown = chosen or trains
    if len({file.key for file in shown}) < 2:
        raise TrainerError(f"{source} has no subset {subset!r}: drop --subset.")
    common = set.intersection(*(set(file.key) for file in shown))
    names = {"_".join(word for word in file.key if word not in common): file.name for file in shown}
    problem = "holds several divisions of its rows" if chosen else f"has no division {subset!r}"
    found = _some([f"{name} ({file})" for name, file in names.items()])
    advice = f'Choose one, as with --subset {max(names)}, or subset = "{max(names)}" in a study file.'
    if len({file.form for file in shown}) > 1:
        advice += (
            " If they are parallel files, say which is which, as with --columns source=en,target=de, or "
            'columns = { source = "en", target = "de" }.'
        )
    raise TrainerError(f"{source} {problem}: {found}. {advice} Or {BY_HAND}.")


def _beside(train: _File, trains: list[_File], files: list[_File]) -> list[_File]:
    """Those of one split's files that belong with `train`. One that is named just like it beats the rest."""
    if exact := [file for file in files if file.key == train.key]:
        return exact
    others = {file.key for file in trains if file.depth == train.depth} - {train.key}

    def belongs(file: _File) -> bool:
        if file.form != train.form or file.depth != train.depth:
            return False
        if not others or set(file.key) < set(train.key):
            return True
        return set(train.key) < set(file.key) and not any(set(key) <= set(file.key) for key in others if key)

    return list(filter(belongs, files))


def _one(files: list[_File], split: str, source: str) -> list[str]:
    names = [file.name for file in files]
    joined = all(file.is_part for file in files) and len({(file.key, file.form) for file in files}) == 1
    if len(files) > 1 and not joined:
        raise TrainerError(f"{source} has several {split} files: {_some(names)}. To choose, {BY_HAND}.")
    return names


def _some(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")
