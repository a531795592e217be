"""Rows per condition and per split or, where settings cannot be met, the cause and settings that can."""

from bisect import bisect_left
from collections.abc import Mapping
from math import ceil, floor

import pulp

from .config import PAPER_SIZE, PAPER_SIZE_MINIMUM, AttitudeConfig, find_distribution, minimum_rows
from .errors import AttitudeError
from .language import MOST_IN_CONDITION, Language
from .program import Shares, minimise, narrowest, new_program, total, twins, whole_numbers

SPLITS = ("train", "validation", "test")
_LABELS = {"verbs": "verb shares", "main_values": "main-value shares"}


def allocate(distribution: str, config: AttitudeConfig | None = None) -> dict[str, int]:
    """The number of rows that each condition gets, without building them.

    - `distribution`: its name, such as "equal_balanced".
    - `config`: an `AttitudeConfig`.

    Returns the number of rows, by the condition's name.
    """
    config = config or AttitudeConfig()
    name, proportions = find_distribution(distribution, config)
    language, shares, size = Language(config), proportions.shares(), config.size
    least = minimum_rows(size, config.min_per_condition)
    exact = narrowest(language, shares, size, least) if _in_range(language, size, least) else None
    if exact is None:
        raise AttitudeError(f"{name}: {_explain(language, shares, size, config.min_per_condition)}")
    counts = whole_numbers(language, exact, size)
    if max(counts.values()) < len(SPLITS):
        raise AttitudeError(
            f"{name}: size {size} leaves no rows for validation and test. "
            f"Use size = {len(SPLITS) * len(language.conditions)} or more."
        )
    return counts


def split_counts(
    counts: dict[str, int], mirrors: Mapping[str, object] | None = None
) -> dict[str, dict[str, int]]:
    """80/10/10 in each condition, by largest remainder. With 3 rows or more, it is in every split."""
    shared = {name: count for name, count in counts.items() if count >= len(SPLITS)}
    held = {name: max(1, count // 10) if name in shared else 0 for name, count in counts.items()}
    missing = max(0, (sum(shared.values()) + 5) // 10 - sum(held.values()))
    for group in sorted(twins(mirrors or {}, shared), key=lambda g: 10 * held[g[0]] - shared[g[0]]):
        if len(group) <= missing and 10 * held[group[0]] < shared[group[0]]:
            missing -= len(group)
            held |= {name: held[name] + 1 for name in group}
    train = {name: count - 2 * held[name] for name, count in counts.items()}
    return {"train": train, "validation": held, "test": dict(held)}


def _most_rows(language: Language) -> int:
    return len(language.conditions) * language.capacity


def _in_range(language: Language, size: int, least: int) -> bool:
    return len(language.conditions) * least <= size <= _most_rows(language)


def _feasible(language: Language, shares: Shares, size: int, least: int) -> bool:
    if not _in_range(language, size, least):
        return False
    program, counts = new_program(language, shares, size, least, language.capacity)
    return minimise(program, counts[0])


def _rarest_share(language: Language, shares: Shares) -> float | None:
    """The most that the rarest condition can have of a dataset; None if no counts at all meet `shares`."""
    program, counts = new_program(language, shares, _most_rows(language), 0, None)
    low = program.add_variable("low")
    for count in counts:
        program += count >= low
    return round(low.value(), 6) / _most_rows(language) if minimise(program, -low) else None


def _possible(language: Language, shares: Shares, least: int) -> bool:
    """Whether some size, however large, would do."""
    rarest = _rarest_share(language, shares)
    return rarest is not None and (rarest > 0 or least == 0)


def _explain(language: Language, shares: Shares, size: int, min_per_condition: int | None) -> str:
    least = minimum_rows(size, min_per_condition)
    room = f"the {language.capacity:,} distinct beliefs that the lexicon makes"
    if language.capacity == MOST_IN_CONDITION:
        room = f"the limit of {MOST_IN_CONDITION:,} rows"
    if least > language.capacity and min_per_condition is not None:
        return (
            f"min_per_condition {least:,} needs more than {room}. "
            f"Leave it unset for {PAPER_SIZE_MINIMUM} rows in {PAPER_SIZE:,}."
        )
    if not _possible(language, shares, least):
        return f"{_conflict(language, shares, least)} {_nearest(language, shares, size, least)}"
    rarest = _rarest_share(language, shares) or 0
    if size * rarest < least - 1e-6:
        return _too_small(language, shares, size, least, rarest)

    def too_large(rows: int) -> bool:
        return not _feasible(language, shares, rows, minimum_rows(rows, min_per_condition))

    start = ceil(min_per_condition / rarest) if min_per_condition else language.capacity
    start = max(start, ceil(1 / rarest)) if min_per_condition is None else start
    largest = (
        bisect_left(range(_most_rows(language) + 1), True, min(start, _most_rows(language)), key=too_large)
        - 1
    )
    return f"size {size:,} needs more rows in one condition than {room}, and no input may occur twice. " + (
        "Lower min_per_condition too, or add words."
        if too_large(largest)
        else f"Use size = {largest} or less."
    )


def _too_small(language: Language, shares: Shares, size: int, least: int, rarest: float) -> str:
    needed, most = ceil(least / rarest - 1e-6), floor(size * rarest + 1e-6)
    remedies = []
    if _feasible(language, shares, needed, least):
        kept = "" if minimum_rows(needed, None) <= least else f" with min_per_condition = {least}"
        remedies.append(f"size = {needed}{kept}")
    if _feasible(language, shares, size, most):
        remedies.append(f"min_per_condition = {most}" + ("" if most else ", which leaves conditions empty"))
    return (
        f"size {size:,} is too small for a minimum of {least:,} per condition: these proportions leave the "
        f"rarest condition at most {most:,} rows. "
        + (f"Use {', or '.join(remedies)}." if remedies else _nearest(language, shares, size, least))
    )


def _ratio(parts: Shares, key: str) -> str:
    return ":".join(f"{round(100 * share, 3) + 0:g}" for share in parts[key].values())


def _conflict(language: Language, shares: Shares, least: int) -> str:
    alone = [key for key in shares if not _possible(language, {key: shares[key]}, least)]
    stated = " and the ".join(f"{_LABELS[key]} {_ratio(shares, key)}" for key in alone or shares)
    text = f"the {stated} cannot be met{'' if alone else ' together'}"
    text += " with every condition non-empty" if _possible(language, shares, 0) else ""
    for key, parts in shares.items():
        for part, share in parts.items():
            if share and not any(language.weights[key][part]):
                return f"{text}: with these verbs no ascription has the value {part}."
            if share == 0 and least:
                names = [
                    c.name
                    for c, weight in zip(language.conditions, language.weights[key][part], strict=True)
                    if weight
                ]
                return f"{text}: {part} has a share of 0, yet {', '.join(names)} count toward it."
    return f"{text}."


def _nearest(language: Language, shares: Shares, size: int, least: int) -> str:
    """The shares that need the least change in all, with enough room to spare that they work as printed."""
    fallback = min(PAPER_SIZE, 2 * language.capacity)
    usual = fallback, minimum_rows(fallback, None)
    if not _in_range(language, size, least):
        size, least = usual
    for spare in (0, 1e-5, 1e-4, 1e-3):
        program, counts = new_program(
            language, {}, size, least + spare * size, language.capacity * (1 - spare * 20)
        )
        met = {
            key: {part: total(language.weights[key][part], counts) for part in shares[key]} for key in shares
        }
        changes: list[pulp.LpAffineExpression] = []
        for key, parts in shares.items():
            for part, share in parts.items():
                change = program.add_variable(f"change{len(changes)}")
                program += change >= met[key][part] - share * size
                program += change >= share * size - met[key][part]
                # Of two equally small changes, take the one to the verbs.
                changes.append(change if key == "verbs" else 1.01 * change)
        if not minimise(program, pulp.lpSum(changes)):
            break
        near = {key: {p: round(rows.value() / size, 5) for p, rows in met[key].items()} for key in met}
        near = {key: {p: x / sum(parts.values()) for p, x in parts.items()} for key, parts in near.items()}
        printed = {key: [float(x) for x in _ratio(near, key).split(":")] for key in near}
        read = {k: {p: x / sum(xs) for p, x in zip(near[k], xs, strict=True)} for k, xs in printed.items()}
        if _feasible(language, read, size, least):
            return (
                f"At size {size:,} and min_per_condition {least:,}, the nearest proportions that work are "
                f'verbs = "{_ratio(near, "verbs")}", main_values = "{_ratio(near, "main_values")}".'
            )
    if (size, least) == usual:
        return "The lexicon is too small to try others: add words."
    return _nearest(language, shares, *usual)
