"""Works out from their names which of a folder's files are train, validation and test.

A folder may divide its rows in several ways, as tasks_train_length.txt beside tasks_train_simple.txt does.
Each of those is a division, and only one is ever read.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from ..errors import TrainerError, some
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
_GENERALISATION = {"gen", "generalization", "generalisation", "ood"}
_SOURCES = ("src", "source", "sources", "input", "inputs", "in")
_TARGETS = ("tgt", "trg", "target", "targets", "output", "outputs", "out", "label", "labels")
_NO_ROWS = (".py", ".sh", ".ipynb", ".toml", ".yaml", ".yml", ".md", ".log", ".html", ".pdf", ".png")
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\d+")  # NoQQ_Test1 has No, QQ, Test and 1
_SHARD = re.compile(r"[-_.]\d+-of-\d+(-[0-9a-f]+)?|-0\d{4,}")
Words = tuple[str, ...]


class _File(NamedTuple):
    name: str
    split: str | None
    folders: Words  # those above it that are not a split's own
    label: str  # the rest of its name: tasks_simple for tasks_train_simple.txt
    form: str  # its suffix, unless that is a split's name
    is_part: bool  # whether it is to be joined with others of its label

    @property
    def key(self) -> Words:
        """What the files of one division share."""
        return _words("/".join([*self.folders, self.label]))


def partners(names: Sequence[str], sides: Mapping[str, str]) -> dict[str, str]:
    """Parallel files: for each file of sources, such as train.src, that of its targets.

    `sides` may give other words for the two, as {"source": "en", "target": "de"} does for train.en.
    """
    sources = [sides["source"].lower()] if "source" in sides else _SOURCES
    targets = [sides["target"].lower()] if "target" in sides else _TARGETS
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


def _words(name: str) -> Words:
    return tuple(word.lower() for word in _WORD.findall(name))


def split_in(name: str) -> str | None:
    """The split that a name such as test_iid has among its words, if it has just one."""
    found = {SPLITS[word] for word in _words(name) if word in SPLITS}
    return found.pop() if len(found) == 1 else None


def _label(name: str) -> str:
    rest = _WORD.sub(lambda word: "" if word[0].lower() in SPLITS else word[0], name)
    return re.sub(r"([-_. ])[-_. ]+", r"\1", rest).strip("-_. ")


def _describe(name: str) -> _File:
    path = PurePosixPath(name)
    if path.suffix.lower() in COMPRESSED:
        path = path.with_suffix("")
    suffix = path.suffix.lower()
    form = "" if suffix[1:] in SPLITS else suffix
    stem, shards = _SHARD.subn("", path.stem if suffix in SUFFIXES else path.name)
    above = path.parts[:-1]
    if split := split_in(stem):
        around = [SPLITS[part.lower()] for part in above if part.lower() in SPLITS]
        if split == "train" and around:  # whatever its name, a file in test/ is never trained on
            split = around[-1]
        folders = tuple(part for part in above if part.lower() not in SPLITS)
        return _File(name, split, folders, _label(stem), form, bool(shards))
    for depth in reversed(range(len(above))):
        if split := split_in(above[depth]):  # the files of a split's own folder are its parts
            return _File(name, split, above[:depth], _label(above[depth]), form, True)
    return _File(name, None, above, stem, form, bool(shards))


def divide(
    names: Sequence[str],
    paired: Collection[str],
    subset: str | None,
    source: str,
    given: Collection[str],
    further: bool = False,
) -> dict[str, list[str]]:
    """By split, its files. `paired` are the sources of parallel files, and `given` splits need no file.

    With `further`, several test files are each a set, and so is one such as gen.tsv.
    """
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
    further = further and bool(chosen)
    for split in (split for split in ("validation", "test") if split not in given):
        own = [file for file in usual if file.split == split]
        own = _beside(chosen[0], trains, own) if chosen else own
        if own and further and split == "test":
            first = min((file.key for file in own), key=_in_order)
            own = [file for file in own if file.key == first]
        if own:
            found[split] = _one(own, split, source)
    if further:
        taken = {file.key for file in usual if file.name in found.get("test", ())}
        others = [file for file in usual if _is_test(file.split, file.key) and file.key not in taken]
        found |= _further_sets(chosen[0], trains, others, source, {*found, *given})
    return found


def _is_test(split: str | None, words: Words) -> bool:
    return split == "test" or (split is None and bool(_GENERALISATION.intersection(words)))


def _in_order(words: Words) -> list[str]:
    return [word.zfill(9) if word.isdigit() else word for word in words]


def _set_name(words: Sequence[str], taken: Collection[str]) -> str:
    name = "_".join(words)
    name = f"test_{name}".rstrip("_") if not name[:1].isalpha() else name
    while name in (*taken, *SPLITS, "all", "held_out"):
        name += "_2"
    return name


def _further_sets(
    train: _File, trains: list[_File], tests: list[_File], source: str, taken: set[str]
) -> dict[str, list[str]]:
    """Each is named by the words that its files have, and the training file lacks."""
    found: dict[str, list[str]] = {}
    for key in sorted({file.key for file in tests}, key=_in_order):
        is_anothers = key != train.key and any(file.key == key for file in trains)
        own = [] if is_anothers else _beside(train, trains, [file for file in tests if file.key == key])
        if own:
            name = _set_name([word for word in key if word not in train.key], {*taken, *found})
            found[name] = _one(own, "test", source)
    return found


def _only_training(files: list[_File], source: str) -> list[str]:
    """With no split in any name, there must be one file, or numbered parts of one."""
    if not files:
        raise TrainerError(f"{source} has no file of rows: none ends in {', '.join(SUFFIXES)}.")
    names = [file.name for file in _outermost(files)]
    unnumbered = {re.sub(r"\d+", "", _SHARD.sub("", name)) for name in names}
    if len(unnumbered) > 1 or (len(names) > 1 and re.search("test|dev|valid", names[0], re.IGNORECASE)):
        raise TrainerError(
            f"{source} has several files, and no name says which is to be trained on: {some(names, 10)}. "
            f"To choose, {BY_HAND}."
        )
    return names


def _outermost(files: list[_File]) -> list[_File]:
    top = min((len(file.folders) for file in files), default=0)
    return [file for file in files if len(file.folders) == top]


def _choose_division(trains: list[_File], subset: str | None, source: str) -> list[_File]:
    """The training files of one division. A whole name beats the end of one, and that beats its middle."""
    words = _words(subset or "")
    whole = [file for file in trains if file.key == words]
    ending = [file for file in trains if file.key[len(file.key) - len(words) :] == words]
    inside = [file for file in trains if f" {' '.join(words)} " in f" {' '.join(file.key)} "]
    chosen = _outermost(whole or ending or inside)
    if len({file.key for file in chosen}) == 1:
        return chosen
    shown = chosen or trains
    if len({file.key for file in shown}) < 2:
        raise TrainerError(f"{source} has no subset {subset!r}: drop --subset.")
    names = {"/".join(filter(None, (*file.folders, file.label))): file.name for file in shown}
    problem = "holds several divisions of its rows" if chosen else f"has no division {subset!r}"
    found = some((f"{name} ({file})" if name else file for name, file in names.items()), 10)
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
    near = [file for file in files if (file.form, file.folders) == (train.form, train.folders)]
    keys = {file.key for file in trains if file.folders == train.folders}
    if len(keys) == 1:
        return near

    def belongs(file: _File) -> bool:
        """test.tsv serves train_100.tsv too, and a_test2.txt goes with a_train.txt and no other."""
        owners = [key for key in keys if file.key[: len(key)] == key]
        return train.key[: len(file.key)] == file.key or max(owners, key=len, default=None) == train.key

    return list(filter(belongs, near))


def _one(files: list[_File], split: str, source: str) -> list[str]:
    names = [file.name for file in files]
    joined = all(file.is_part for file in files) and len({(file.key, file.form) for file in files}) == 1
    if len(files) > 1 and not joined:
        raise TrainerError(f"{source} has several {split} files: {some(names, 10)}. To choose, {BY_HAND}.")
    return names


def named_splits(
    names: Collection[str], source: str, given: Collection[str], further: bool = False
) -> dict[str, str]:
    """By split, which of a dataset's own names it has, such as dev or test_iid."""
    found = {}
    for split in (split for split in ("train", "validation", "test") if split not in given):
        own = [name for name in names if split_in(name) == split]
        own = [name for name in own if name == split] or [name for name in own if not _label(name)] or own
        own = sorted(own)[:1] if further and split == "test" else own
        if len(own) > 1:
            raise TrainerError(f"{source} has several {split} splits: {some(own)}. To choose, {BY_HAND}.")
        if own:
            found[split] = own[0]
    for name in names if further else ():
        if name not in found.values() and _is_test(split_in(name), _words(name)):
            found[_set_name(_words(_label(name)), {*found, *given})] = name
    return found
