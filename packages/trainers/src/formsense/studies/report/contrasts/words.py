"""What a verdict comes to, in plain words, and how its numbers are written."""

from collections.abc import Callable
from statistics import mean

from formsense.studies.contrasts.learning import CEILING
from formsense.studies.records.results import Results
from formsense.studies.records.verdict import Tested, Verdict
from formsense.studies.report import slopes
from formsense.studies.report.comparisons import how_sure, measure_in_words, runs_behind
from formsense.studies.report.text import adding_up, gap_form, interval, number, p_is, p_text

MOST_TOLD = 3  # tests of one contrast
_OUTCOMES = {
    "untested": "not tested",
    "tiny": "a difference, but too small to count",
    "same": "no difference that counts",
    "undecided": "undecided",
    "unfinished": "no ranking yet",
}


def by_name(results: Results) -> dict[str, list[Verdict]]:
    found: dict[str, list[Verdict]] = {}
    for each in results.contrasts:
        found.setdefault(each.match.contrast.name, []).append(each)
    return found


def form_of(results: Results, verdict: Verdict) -> str:
    """Contrasts of one measure share a precision."""
    if verdict.match.along:
        return slopes.FORM
    if verdict.criterion is not None:
        return ",.1f"
    measure = measure_in_words(verdict)
    gaps = [each for each in results.contrasts if not each.problem and not each.match.along]
    tests = [each.test for each in gaps if measure_in_words(each) == measure]
    return gap_form([(test.effect, *test.interval) for test in tests])


def sides_form(verdict: Verdict, form: str) -> str:
    """With as many decimals as it takes for the two means, as printed, to differ by the gap."""
    if verdict.match.along:
        return form
    return adding_up(form, mean(verdict.values[0].values()), mean(verdict.values[1].values()))


def is_fragile(verdict: Verdict) -> bool:
    return verdict.equivalence is not None and verdict.equivalence.status == "fragile"


def outcome_of(verdict: Verdict) -> str:
    if verdict.at_ceiling and verdict.outcome == "undecided":
        return "at ceiling"
    said = _OUTCOMES.get(verdict.outcome, "a difference")
    said = f"probably {said}" if verdict.outcome == "same" and is_fragile(verdict) else said
    said = said.replace("but too", "but probably too") if is_fragile(verdict) else said
    return said.replace("difference", "trend").replace("ranking", "verdict") if verdict.match.along else said


def figures_of(verdict: Verdict, form: str) -> list[str]:
    """For a table: the two means, the gap, its interval and its corrected p."""
    form = sides_form(verdict, form)
    means = [number(mean(side.values()), form) for side in verdict.values]
    means = ["–", "–"] if verdict.match.along else means
    test = verdict.test
    return [*means, number(test.effect, f"+{form}"), interval(*test.interval, form), p_text(test.p_adjusted)]


def gap_in_words(test: Tested, form: str, unit: str = "") -> str:
    return f"{number(test.effect, f'+{form}')}{unit} ({how_sure(test, form)})"


def in_plain_words(verdict: Verdict, several: bool) -> str:
    match = verdict.match
    said = outcome_of(verdict)
    opening = f"On {match.rest}: {said}" if several else said.capitalize()
    if verdict.problem:
        return f"{opening}, since {verdict.problem}"
    if match.along:
        return f"{opening}. {slopes.trend(verdict)}"
    a = match.a.label
    b = match.b.label
    if verdict.unfinished:
        return f"{opening} of {a} and {b}, since more training may close a gap or open one."
    if said == "at ceiling":
        return f"{opening}. Both {a} and {b} score {CEILING} or more, which leaves no room for a gap."
    if verdict.at_ceiling and not verdict.differs:
        return f"{opening} between {a} and {b}. Both are at ceiling, so harder rows might still show one."
    if said == "undecided" and verdict.test.powerless:
        return f"{opening}: the gap between {a} and {b} could not be tested."
    if not verdict.differs:
        return (
            f"{opening}{': a gap was neither found nor ruled out' if said == 'undecided' else ''} between "
            f"{a} and {b}."
        )
    if match.contrast.summary == "curve":
        return f"{opening}. The curves of {a} and {b} part during training."
    is_higher = verdict.test.effect > 0
    if verdict.criterion is not None:
        sooner, later = (b, a) if is_higher else (a, b)
        return f"{opening}. The model gets there sooner on {sooner} than on {later}."
    metric = match.a.metric
    way = "higher" if is_higher else "lower"
    if match.b.baseline or match.b.number is not None:
        rows = "" if a == "the model" else f" on {a}"
        if metric.better != "lower":
            return f"{opening}. The model scores {way}{rows} than {b}."
        how = "worse" if is_higher else "better"
        return f"{opening}. The model does {how}{rows} than {b}: its “{metric.name}” is {way}."
    high, low = (a, b) if is_higher else (b, a)
    if metric.better == "lower":
        return f"{opening}. “{metric.name}” is lower, which is better, on {low} than on {high}."
    return f"{opening}. The model scores higher on {high} than on {low}."


def advice(verdict: Verdict, linked: Callable[[str], str] = str) -> str:
    status = verdict.test.status
    contrast = verdict.match.contrast
    if verdict.censored:
        cut = (
            f"{verdict.censored} of {runs_behind(verdict)} curves never get there, and count as "
            "their last step"
        )
        is_early = verdict.training and verdict.training.unfinished
        remedy = f"{'train longer, or ' if is_early else ''}choose an easier criterion"
        return f"{cut}." if verdict.differs else f"{cut}: {remedy}."
    if verdict.equivalence and verdict.equivalent:
        fragile = " A few unusual seeds could overturn that." if is_fragile(verdict) else ""
        return (
            f"The gap is inside the margin of ±{contrast.margin:g} "
            f"({linked(p_is(verdict.equivalence.p_adjusted))}).{fragile}"
        )
    if verdict.differs:
        return ""
    if verdict.unfinished:
        gap = "That gap is significant, but" if status == "unfinished" else "That"
        return (
            f"{gap} holds only for this much training. To let the runs finish, raise or remove their limit."
        )
    if verdict.at_ceiling:
        return 'To ask which is learned sooner, use summary = "steps". Or test on harder rows.'
    if status == "censored":
        return "Some runs were cut short, so a gap cannot be ruled out: give both sides the same limit."
    parts = []
    if verdict.seeds_needed:
        parts.append(f"If the gap is as measured, about {verdict.seeds_needed:,} seeds would settle it.")
    if status == "coarse":
        parts.append("Evaluations lie further apart than the margin, so a gap cannot be ruled out.")
    elif not contrast.margin and not verdict.seeds_needed and status != "too-few-seeds":
        parts.append("More seeds are unlikely to show a gap. To rule one out, give the contrast a margin.")
    return " ".join(parts)


def measure_of(verdict: Verdict) -> str:
    metric = verdict.match.contrast.metric
    if verdict.criterion is not None:
        return f"Training steps until “{metric}” is {verdict.criterion:g}"
    return f"“{metric}”{',' if verdict.curves else ''}{measure_in_words(verdict).removeprefix(metric)}"
