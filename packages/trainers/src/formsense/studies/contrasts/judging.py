"""Tests each match across seeds, and gives its verdict."""

import math
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from formsense import probing
from formsense.probing import ProbingError

from ..records.contrast import Claim, Contrast, Names
from ..records.plan import ALPHA
from ..records.results import Results, by_seed
from ..records.row_sets import within
from ..records.study import Study
from ..records.verdict import Comparison, Match, Side, Verdict
from .claims import claimed
from .correction import corrected, family_of
from .doubts import is_at_ceiling, ranks_unfinished, row_sets, training_behind
from .pooling import Untestable, pooled, positions, weights_of
from .selection import fewest_seeds, matches
from .sides import Runs, values_of

FAMILY = "Contrasts"  # of all those in the study file


def judged(results: Results, study: Study) -> Results:
    """With a verdict on each contrast and claim, and with the tests that instruments make themselves."""
    asked = matches(results.plan, study)
    every = [*asked, *claimed(results.plan, study, results.metrics)]
    sizes = Counter[str]()
    for match in every:
        if match.b.cell in results.plan.cells:
            sizes.update(names.family for names in _names(match.contrast))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # each such test's status says so
        found = [_judge(match, results, sizes) for match in every]
        compared = [test for each in study.instruments if results.cells for test in each.compare(results)]
    tested = iter(corrected([test for _, tests in found for test in tests] + compared))  # in that order
    verdicts = []
    for verdict, tests in found:
        difference = next(tested) if tests else None
        equivalence = next(tested) if len(tests) > 1 else None
        verdicts.append(replace(verdict, difference=difference, equivalence=equivalence))
    contrasts = [_with_advice(each, sizes[FAMILY]) for each in verdicts[: len(asked)]]
    claims = verdicts[len(asked) :]
    others = list(tested)
    own_tests = [test.comparison for each in claims for test in each.tests] + compared
    by_key = {(test.cell, test.key): test.result for test in own_tests}
    return replace(results, contrasts=contrasts, claims=claims, compared=others, found=by_key)


def _names(contrast: Contrast) -> list[Names]:
    """Of its test of a difference, and of that of its margin. The report words a user's questions."""
    if isinstance(contrast, Claim):
        first = Names(contrast.name, contrast.question, contrast.family or contrast.question)
        return [first, contrast.equivalence] if contrast.equivalence else [first]
    keys = [contrast.name, f"{contrast.name}:equivalence"] if contrast.margin else [contrast.name]
    return [Names(key, "", FAMILY) for key in keys]


def _judge(match: Match, results: Results, sizes: Counter[str]) -> tuple[Verdict, list[Comparison]]:
    contrast = match.contrast
    is_claim = isinstance(contrast, Claim)
    verdict = Verdict(match, is_claim or contrast.fingerprint in results.plan.declared)
    try:
        a, b, taken = values_of(match, results)
        verdict = replace(verdict, taken=taken)
        if not is_claim:
            sets = row_sets(results, (match.a, match.b), curves=taken != "best")
            if len(sets) > 1:
                raise Untestable(f"it would mix {' rows with '.join(sets)} rows.")
            verdict = replace(verdict, row_set="".join(sets))
        if taken == "training":
            training = training_behind(results, match, (a, b))
            verdict = replace(verdict, training=training, curves=(list(a.values()), list(b.values())))
        verdict, tests = _tests(verdict, a, b, results, sizes)
        if not is_claim:
            verdict = replace(verdict, unseen=_on_unseen(verdict, results), excess=_excess(verdict, results))
        return verdict, tests
    except (Untestable, ProbingError) as error:  # the latter for curves with no steps in common
        return replace(verdict, problem=str(error)), []


def _summarised(verdict: Verdict, a: Runs, b: Runs, results: Results, size: int) -> tuple[Verdict, Any]:
    """The verdict with one number for each seed of each side, and the test of their gap."""
    match = verdict.match
    x = list(a.values())
    y = list(b.values())
    found: Any = None
    if match.contrast.summary != "final":
        verdict, found = _of_curves(verdict, x, y, results, size)
        x = found.a
        y = found.b
    first = pooled(zip(a, x, strict=True), weights_of(match, match.a, results))
    if match.along:
        second = dict.fromkeys(first, 0.0)
        places = positions(match, results)
        points = tuple((places[cell], seed, value) for (cell, seed), value in zip(a, x, strict=True))
        verdict = replace(verdict, points=points)
    else:
        second = pooled(zip(b, y, strict=True), weights_of(match, match.b, results))
    if found is None or match.a.parts:
        test = probing.paired_test if match.paired else probing.unpaired_test
        found = test(list(first.values()), list(second.values()), **family_of(size))
    if match.a.parts:
        begun = {seed for cell in match.cells for seed in results.endings[cell]}
        verdict = replace(verdict, incomplete=len(begun) - min(len(first), len(second)))
    margin = match.contrast.margin
    if margin and isinstance(match.contrast, Claim) and match.contrast.relative_margin:
        margin = float(margin * np.mean([*found.a, *found.b]))
    return replace(verdict, values=(first, second), margin=margin), found


def _of_curves(
    verdict: Verdict, x: list[probing.Curve], y: list[probing.Curve], results: Results, size: int
) -> tuple[Verdict, Any]:
    """The test of single runs, whose `a` and `b` have a number for each.

    Where runs are pooled, only those numbers are used. Along a slope all runs are counted equally far.
    """
    match = verdict.match
    options: dict[str, Any] = {"resamples": 99} if match.a.parts else family_of(size)
    paired = match.paired and not match.along
    if match.contrast.summary != "steps":
        return verdict, probing.area_test(x, y, paired=paired, **options)
    criterion = match.contrast.criterion
    if criterion is None:
        criterion = results.plan.cells[match.a.cell].measure.get("criterion", 0.99)
    below = match.a.metric.better == "lower"
    found = probing.criterion_test(x, y, criterion=criterion, below=below, paired=paired, **options)
    censored = found.censored_a + (0 if match.along else found.censored_b)
    return replace(verdict, criterion=criterion, censored=int(censored)), found


def _doubt(verdict: Verdict) -> Literal["unfinished", "censored", "coarse"] | None:
    """Why the two sides may look alike without being so, or differ only for now."""
    if verdict.unfinished:
        return "unfinished"
    if verdict.criterion is None:
        # A run that was cut short would not have kept its last value.
        return "censored" if verdict.training and verdict.training.cut_short else None
    if verdict.censored:
        return "censored"
    steps = [step for *_, step in verdict.points] or [
        step for side in verdict.values for step in side.values()
    ]
    latest = max(steps)
    gap = max(
        np.diff(curve.steps[curve.steps <= latest]).max(initial=0)
        for side in verdict.curves
        for curve in side
    )
    if verdict.points:  # the margin of a slope is in steps for each unit
        places = [place for place, _, _ in verdict.points]
        gap /= np.ptp(np.log2(places) if verdict.match.contrast.scale == "log" else places)
    return "coarse" if verdict.margin is not None and verdict.margin < gap else None


def _tests(
    verdict: Verdict, a: Runs, b: Runs, results: Results, sizes: Counter[str]
) -> tuple[Verdict, list[Comparison]]:
    match = verdict.match
    contrast = match.contrast
    names = _names(contrast)
    size = sizes[names[0].family]
    verdict, found = _summarised(verdict, a, b, results, size)
    if not isinstance(contrast, Claim):
        verdict = replace(verdict, at_ceiling=is_at_ceiling(verdict))
        verdict = replace(verdict, unfinished=ranks_unfinished(results, verdict))
    result = found
    seeds = min(map(len, verdict.values))
    plain = "paired sign-flip" if match.paired else "unpaired permutation"
    method = plain
    if contrast.summary == "curve" and seeds > 1:
        # A cluster's edges estimate nothing, so the effect and its interval are those of the mean height.
        cluster = probing.cluster_test(*verdict.curves, paired=match.paired, **family_of(size, 9_999))
        result = SimpleNamespace(**vars(cluster), effect=found.effect, interval=found.interval)
        method = "cluster permutation"
    elif isinstance(contrast, Claim) and contrast.p_values:
        result = _joined(contrast, match.a, found.effect, results, size)
        method = "label permutations, joined by Fisher's method"

    # A claim is about its first side. Of a contrast's cell, what the sides do not share is left empty.
    cell: Any = match.a.cell
    if not isinstance(contrast, Claim):
        cell = tuple(own[0] if len(set(own)) == 1 else "" for own in zip(*match.cells, strict=True))

    def comparison(own: Names, method: str, result: Any, doubt: Any) -> Comparison:
        size = sizes[own.family]
        return Comparison(
            cell, own.key, own.question, method, seeds, result, size=size, family=own.family, doubt=doubt
        )

    doubt = _doubt(verdict)
    tests = [comparison(names[0], method, result, doubt)]
    if verdict.margin and not doubt:
        options = family_of(sizes[names[1].family]) | {"paired": match.paired}
        equal = probing.equivalence_test(found.a, found.b, margin=verdict.margin, **options)
        tests.append(
            comparison(names[1], f"two one-sided, {plain}", equal, "fragile" if equal.caveat else None)
        )
    return verdict, tests


def _joined(claim: Claim, side: Side, effect: float, results: Results, size: int) -> Any:
    """Fisher's method, for runs that are independent and have a p-value each."""
    from scipy.stats import combine_pvalues  # which is slow to import, and few studies need

    p_values = by_seed(results.cells[side.cell], side.group, claim.p_values).to_numpy()
    if not len(p_values):
        raise Untestable("the measurements lack its p-values.")
    return SimpleNamespace(
        effect=effect,
        p_value=float(combine_pvalues(p_values).pvalue),
        smallest_p=combine_pvalues([claim.least_p] * len(p_values)).pvalue,
        level=ALPHA / size,
    )


def _values_with(verdict: Verdict, sides: list[Side], results: Results) -> tuple[dict[int, float], ...]:
    """The verdict's values if it had these sides, or nothing if they were not measured so."""
    other = replace(verdict, match=verdict.match._replace(a=sides[0], b=sides[1]))
    try:
        a, b, taken = values_of(other.match, results)
        return _summarised(other, a, b, results, 1)[0].values if taken == verdict.taken else ()
    except (Untestable, ProbingError):
        return ()


def _on_unseen(verdict: Verdict, results: Results) -> tuple[dict[int, float], ...]:
    sides = []
    for side in (verdict.match.a, verdict.match.b):
        memory = results.plan.cells[side.cell].found.get("memory")
        if not memory or side.group in memory:
            return ()
        sides.append(side._replace(group=within(memory[1], side.group)))
    alone = _values_with(verdict, sides, results)
    return () if alone == verdict.values else alone


def _excess(verdict: Verdict, results: Results) -> tuple[dict[int, float], ...]:
    """Two languages' losses differ by their entropies, however well each was learned."""
    match = verdict.match
    if (
        match.same_corpus
        or match.contrast.metric not in ("loss", "perplexity")
        or verdict.criterion is not None
    ):
        return ()
    if not all(results.plan.cells[cell].found.get("ideal") for cell in match.cells):
        return ()
    sides = [side._replace(metric=side.metric._replace(name="excess_loss")) for side in (match.a, match.b)]
    return _values_with(verdict, sides, results)


def _with_advice(verdict: Verdict, size: int) -> Verdict:
    """How many seeds would settle it four times in five, if the gap and its spread are as measured."""
    if verdict.outcome != "undecided" or verdict.test.status == "censored" or verdict.at_ceiling:
        return verdict
    a, b = (np.array(list(side.values())) for side in verdict.values)
    paired = verdict.match.paired
    seeds = verdict.test.comparison.seeds
    counts = []
    if seeds > 1:
        spread = (a - b).std(ddof=1) if paired else math.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
        options: dict[str, Any] = {"sd": max(spread, 1e-12), "paired": paired, "comparisons": size}
        for goal in [None, verdict.margin][: len(verdict.tests)]:  # to show a gap, or to rule one out
            with suppress(ProbingError):  # that goal is out of reach
                counts.append(probing.seeds_needed(verdict.test.effect, margin=goal, **options))
    elif verdict.test.effect:
        counts.append(fewest_seeds(paired, size))
    if not counts:
        return verdict
    needed = max(min(counts), seeds + 1)
    return replace(verdict, seeds_needed=needed if needed < 100 else int(float(f"{needed:.2g}")))
