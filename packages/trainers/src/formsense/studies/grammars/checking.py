"""Makes the rules that were read into a sound grammar, or says on which line they fail to be one."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from difflib import get_close_matches

from formsense.trainers.data.vocabulary import SPECIAL_TOKENS
from formsense.trainers.errors import TrainerError, some

from .rules import MOST_BRANCHES, MOST_CATEGORIES, Rule


def chosen_start(rules: Sequence[Rule], starts: Sequence[str]) -> str:
    """The one that leads to most categories, and in a tie the first."""
    return max(starts, key=lambda name: len(_reachable(rules, name)))


def checked(every: Sequence[Rule], start: str, file: str, quoted: Set[str]) -> tuple[list[Rule], list[str]]:
    """The rules that can be used, each once and with its probability, and notes on what looks odd."""
    _check_size(every, file)
    if start not in (lefts := {rule.left for rule in every}):
        raise TrainerError(
            f"{file} has no rule for the start {start}. It has rules for {some(sorted(lefts))}."
        )
    possible = [rule for rule in every if rule.weight]
    reachable = _reachable(possible, start)
    rules = _merged([rule for rule in possible if rule.left in reachable])
    notes = list(_oddities(every, rules, reachable, start, quoted))
    ending = fewest_words(rules)
    # A category that only waits for another is no culprit, and the last that was reached is likeliest to be.
    if endless := [name for name in reachable if name not in ending]:
        place = next(rule.place for rule in every if rule.left == endless[-1])
        raise TrainerError(
            f"{place}: {endless[-1]} can never end in words. Each of its rules has the weight 0, or leads "
            f"back to one of {some(endless)}. Give it a rule that does not."
        )
    for rule in rules:
        if reserved := {*SPECIAL_TOKENS}.intersection(rule.words):
            raise TrainerError(
                f"{rule.place}: {min(reserved)} is reserved, since training adds it. Rename it."
            )
    return rules, notes


def _check_size(rules: Sequence[Rule], file: str) -> None:
    if (count := len({rule.left for rule in rules})) > MOST_CATEGORIES:
        raise TrainerError(f"{file} has {count:,} categories, and the limit is {MOST_CATEGORIES:,}.")
    if (count := sum(len(rule.right) for rule in rules if len(rule.right) > 1)) > MOST_BRANCHES:
        raise TrainerError(
            f"{file}: the right sides that have two or more symbols hold {count:,} in all, and the limit is "
            f"{MOST_BRANCHES:,}."
        )


def _reachable(rules: Sequence[Rule], start: str) -> dict[str, None]:
    below = defaultdict[str, list[str]](list)
    for rule in rules:
        below[rule.left] += rule.categories
    found = {start: None}
    waiting = [start]
    while waiting:
        new = dict.fromkeys(name for name in below[waiting.pop(0)] if name not in found)
        found |= new
        waiting += new
    return found


def _merged(rules: Sequence[Rule]) -> list[Rule]:
    largest = defaultdict[str, float](float)  # dividing by which keeps a sum of huge weights finite
    for rule in rules:
        largest[rule.left] = max(largest[rule.left], rule.weight)
    found: dict[object, Rule] = {}
    totals = defaultdict[str, float](float)
    for rule in rules:
        key = rule.left, rule.right, rule.switch
        earlier = found.get(key, rule._replace(weight=0))
        weight = rule.weight / largest[rule.left]
        found[key] = earlier._replace(weight=earlier.weight + weight)
        totals[rule.left] += weight
    shares = [rule._replace(weight=rule.weight / totals[rule.left]) for rule in found.values()]
    return [rule for rule in shares if rule.weight]


def fewest_words(rules: Sequence[Rule]) -> dict[str, float]:
    """For each category that can end, the length of the shortest phrase that it gives."""
    shapes = dict.fromkeys((rule.left, tuple(rule.categories), len(rule.words)) for rule in rules)
    found: dict[str, float] = {}
    changed = True
    while changed:
        changed = False
        for left, categories, words in shapes:
            length = words + sum(found.get(name, math.inf) for name in categories)
            if length < found.get(left, math.inf):
                found[left] = length
                changed = True
    return found


def _oddities(
    every: Sequence[Rule], used: Sequence[Rule], reachable: dict[str, None], start: str, quoted: Set[str]
) -> Iterator[str]:
    """Without quotation marks a mistyped category is a word, and what it meant may be left unreachable."""
    unused = {rule.left: rule.place for rule in reversed(every) if rule.left not in reachable}
    categories = [*reachable, *unused]
    are_capital = all(name[0].isupper() for name in categories)
    doubtful: dict[str, str] = {}
    phrases = {rule.left for rule in used if rule.categories}
    for rule in used:
        for word in (word for word in rule.words if word not in quoted):
            looks_alike = word[0].isupper() if are_capital else word[0].isalpha() and bool(rule.categories)
            if looks_alike and (rule.left in phrases or "_" in word or (len(word) > 1 and word.isupper())):
                _refuse_slip(word, rule.place, list(unused))
                doubtful.setdefault(word, rule.place)
            elif not are_capital and rule.left in phrases:
                _refuse_slip(word, rule.place, list(unused))
    if doubtful:
        yield (
            f"{next(iter(doubtful.values()))}: these have no rule, and so are read as words: "
            f"{some(doubtful)}."
        )
    if unused:
        names = list(reversed(unused))
        yield f"{unused[names[0]]}: nothing leads from {start} to {some(names)}, so their rules are not used."


def _refuse_slip(word: str, place: str, unused: list[str]) -> None:
    folded = {name.lower(): name for name in unused}
    if near := get_close_matches(word.lower(), folded, n=1, cutoff=0.8):
        raise TrainerError(
            f"{place}: {word} has no rule, and no rule leads to {folded[near[0]]}. If they are one category, "
            f"spell them alike. If {word} is a word, remove the rules for {folded[near[0]]}."
        )
