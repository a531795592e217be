"""The attitude study's opening question and answer."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..comparisons import SIGNIFICANT
from ..plan import Plan
from ..report.blocks import listed, p_text
from ..results import Results, by_seed
from .contrasts import tests_of
from .instruments.advantage import rejections
from .languages import Contrast, configs, contrasts, is_exact_null, share_gap


def question(plan: Plan) -> str:
    tasks = {config.task for config in configs(plan).values()}
    verb = "comprehend" if tasks == {"comprehension"} else "learn"
    return f"Is a contrafactive harder to {verb} than a factive?"


def _verdict(tests: dict[str, Any]) -> tuple[str, str]:
    """What the tests of one dataset show, and the figures behind it."""
    steps, equal = tests["steps"], tests.get("equivalence")
    effect = f"{steps.effect:+.0f} steps"
    if equal and equal.status in SIGNIFICANT:
        verdict = "No, the two took equally long"
        if steps.status == "significant":
            verdict = "There is a gap, but too small to count,"
        doubt = ", which a few unusual seeds could overturn" if equal.status == "fragile" else ""
        return verdict, f"{effect}, equivalence p = {p_text(equal.p_adjusted)}{doubt}"
    if steps.status == "significant":
        verdict = "Yes, it took longer" if steps.effect > 0 else "No, it was learned sooner"
        return verdict, f"{effect}, corrected p = {p_text(steps.p_adjusted)}"
    if steps.status == "censored":
        return "Training was too short to tell", "not every run reached the criterion"
    if steps.status == "too-few-seeds":
        return "There are too few seeds to tell", effect
    if steps.status == "coarse":
        return "No gap was found, with evaluations too far apart to rule one out,", effect
    return (
        "A difference was neither found nor ruled out",
        f"{effect}, interval {steps.low:.0f} to {steps.high:.0f}",
    )


def answer(results: Results) -> str:
    plan, names, languages, measured = results.plan, results.names, configs(results.plan), results.cells
    tested: dict[Contrast, dict[Any, dict[str, Any]]] = defaultdict(dict)
    for cell in measured:
        for contrast in contrasts(languages[cell]):
            if tests := tests_of(results, cell, contrast):
                tested[contrast][cell] = tests
    main = [contrast for contrast in tested if contrast.main]
    sentences = [] if main else ["These datasets lack a factive or a contrafactive, so they cannot say."]
    for contrast in sorted(tested, key=lambda contrast: not contrast.main):
        sentences += _findings(contrast, tested[contrast], names)
    if tested:
        criteria, margins = (
            listed(dict.fromkeys(f"{100 * job.measure[key]:g}%" for job in plan.jobs))
            for key in ("criterion", "margin")
        )
        whose = "the contrafactive" if len(main) == len(tested) else "a verb"
        sentences.append(
            f"The measure is {whose}’s extra steps to "
            f"{criteria} correct, over {results.seeds}; a gap within {margins} counts as none."
        )
    for contrast, found in tested.items():
        pair = "the two verbs" if len(tested) == len(main) else f"{contrast.verb} and {contrast.reference}"
        if differing := [
            names[cell]
            for cell, tests in found.items()
            if "cluster" in tests and tests["cluster"].status == "significant" != tests["steps"].status
        ]:
            sentences.append(f"Along the way the curves of {pair} do differ on {listed(differing)}.")
        if uneven := [names[cell] for cell in found if share_gap(measured[cell], contrast) > 0.01]:
            sentences.append(
                f"In {listed(uneven)}, {pair} are not equally frequent, which alone can make a gap."
            )
    for cell, rows in measured.items():
        if is_exact_null(plan, languages[cell], rows):
            ahead, behind = rejections(rows)
            sentences.append(
                f"On {names[cell]} neither verb can be harder, by construction; the paper’s test finds a "
                f"difference there in {ahead + behind} of {rows['seed'].nunique()} runs, {ahead} for the "
                f"factive and {behind} for the contrafactive."
            )
    if len(baseline := by_seed(results.measurements, "all", "verb_only_baseline")):
        scores = " to ".join(dict.fromkeys(f"{score:.1%}" for score in (baseline.min(), baseline.max())))
        sentences.append(
            f"In comprehension, which the paper does not study, the verb alone gets {scores} right."
        )
    if plan.settings.shared_corpus:
        sentences.append("All seeds share one sample of each dataset, so this speaks of that sample alone.")
    return " ".join(sentences)


def _findings(contrast: Contrast, tested: dict[Any, dict[str, Any]], names: dict[Any, str]) -> Iterator[str]:
    verdicts = defaultdict(list)
    for cell, tests in tested.items():
        verdict, detail = _verdict(tests)
        verdicts[verdict].append((names[cell], detail))
    for verdict, found in verdicts.items():
        if not contrast.main:  # yes and no answer the study's own question
            plain = verdict.removeprefix("Yes, ").removeprefix("No, ").lower()
            verdict = f"For {contrast.verb} against {contrast.reference}, {plain}"
        places = (f"{name} ({detail})" if len(found) <= 3 else name for name, detail in found)
        yield f"{verdict} on {listed(places)}."
