"""The logic study's opening question and answer."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import pandas as pd

from formsense.logic_corpora import LogicConfig
from formsense.studies.builtin.logic.design import CONTROL, own_connectives
from formsense.studies.builtin.logic.probes import is_between_rivals, planned_rivals, title
from formsense.studies.contrasts.learning import CEILING
from formsense.studies.contrasts.standing import doing_as_well
from formsense.studies.records.display import Answer
from formsense.studies.records.plan import Cell, Plan
from formsense.studies.records.results import Results, by_seed
from formsense.studies.report.measures import headlines_of
from formsense.studies.report.scores import Scores, score_plot, scores_of
from formsense.studies.report.text import (
    capital,
    cite,
    cite_cells,
    counted,
    each_cell,
    listed,
    p_is,
    seed_range,
    sentences,
)

_MOST_TOLD = 3  # pairs of connectives
_COUNTS = {
    "counts": "counting which tokens share a sentence",
    "frequency": "counting how frequent each token is",
}
_PAIRS = "operator-pairs"


def question(plan: Plan) -> str:
    return (
        f"Does a language model tell {'its connectives apart' if own_connectives(plan) else 'AND from OR'}?"
    )


def probed_rivals(results: Results) -> list[str]:
    return [key for key in headlines_of(results, "classes") if is_between_rivals(key)]


def answer(results: Results) -> Answer:
    probes = probed_rivals(results)
    uneven = _uneven(results.plan)
    failed = [
        probe for probe in probes if probe not in uneven and CONTROL in _corpora(_apart(results, probe))
    ]
    told = (failed or probes)[:_MOST_TOLD]
    points = {
        "Result": sentences(
            probes
            and "A probe sorts the connectives’ synonyms by the model’s embeddings, where guessing scores "
            "0.50.",
            _each_probe(results, told, _result),
            len(probes) > len(told) and "The other pairs are under “Exemplar probe”.",
        ),
        "Control": _each_probe(results, told, _control),
        "Without a model": _each_probe(results, told, _without_a_model),
        "Minimal pairs": _minimal_pairs(results),
        "What it writes": _samples(results),
        "The paper": "" if own_connectives(results.plan) else _paper(results, probes, failed),
        "Caution": sentences(
            any(_apart(results, probe) for probe in uneven)
            and "The connectives differ in their numbers of synonyms, so frequency alone may set them apart: "
            f"go by the tests against {CONTROL}.",
            *_never_occur(results.measurements),
        ),
    }
    return Answer(
        _opening(results, probes, failed), points, score_plot(results, probes[0]) if probes else None
    )


def _opening(results: Results, probes: list[str], failed: list[str]) -> str:
    if failed:
        return (
            f"The control failed: {title(failed[0]).replace(' versus ', ' and ')} came apart on {CONTROL}, "
            "where nothing distinguishes them. Draw no conclusion from this study before repeating it with "
            "other seeds."
        )
    if not probes:
        if (results.measurements["metric"] == "p_value").any() and not headlines_of(results, "classes"):
            raise LookupError("accuracy")
        return "No two connectives of one kind occur, so there is nothing to tell apart."
    if results.plan.settings.shared_corpus:
        return "This was not tested, since all seeds share one sample of each corpus and are not independent."
    if not any(results.verdicts(f"{probe}:chance") for probe in probes):
        return "This was not tested, since the measurements lack the probe’s p-values."
    verdict = _each_probe(results, probes, _verdict)
    apart = {corpus for probe in probes for corpus in _corpora(_apart(results, probe))}
    matched = {corpus for probe in probes for corpus in _matched(results, probe, _apart(results, probe))}
    if not matched:
        return verdict
    where = "" if matched == apart else f" on {listed(sorted(matched))}"
    return f"{verdict} But counting tokens does as well{where}."


def _samples(results: Results) -> str:
    parts = [
        f"{cite_cells(results, f'Samples that are {name}', shares, '.0%')} {words}"
        for name, words in (("well_formed", "are well-formed"), ("true", "of those with values are true"))
        if (shares := each_cell(results, "samples", name))
    ]
    return f"Of the model’s own sentences, {listed(parts)}." if parts else ""


def _paper(results: Results, probes: list[str], failed: list[str]) -> str:
    found = "It found that only one model, on grounding, parted AND from OR fully"
    theirs = {
        cell for cell, job in results.plan.cells.items() if job.config.architecture in ("lstm", "transformer")
    }
    scores = scores_of(results, probes[0]) if probes and not failed else {}
    perfect = _corpora(cell for cell, own in scores.items() if cell in theirs and own.mean() >= CEILING)
    if not theirs.intersection(scores):
        return f"{found}. This run does not test that."
    here = f"a model does so on {listed(perfect)}" if perfect else "no model does so"
    return f"{found}. Here {here}. The table “The paper’s findings” rules on all that it reports."


def _each_probe(results: Results, probes: list[str], say: Callable[[Results, str], str]) -> str:
    texts = {probe: text for probe in probes if (text := say(results, probe))}
    if not own_connectives(results.plan):
        return " ".join(texts.values())
    return " ".join(f"{title(probe)}: {text[0].lower()}{text[1:]}" for probe, text in texts.items())


def _uneven(plan: Plan) -> set[str]:
    """The probes of two connectives with different numbers of synonyms."""
    planned = [planned_rivals(LogicConfig(**job.corpus_settings)) for job in plan.cells.values()]
    return {probe for own in planned for probe, (a, b) in own.items() if a != b}


def _apart(results: Results, probe: str) -> list[Cell]:
    return [cell for cell, each in results.verdicts(f"{probe}:chance").items() if each.outcome == "higher"]


def _corpora(cells: Iterable[Cell]) -> list[str]:
    return list(dict.fromkeys(cell[0] for cell in cells))


def _by_corpus(scores: Scores) -> dict[str, Scores]:
    """From the highest mean down."""
    found: dict[str, Scores] = {}
    for cell, own in scores.items():
        found.setdefault(cell[0], {})[cell] = own
    return dict(sorted(found.items(), key=lambda item: -pd.concat(item[1].values()).mean()))


def _verdict(results: Results, probe: str) -> str:
    tests = {cell: each.test for cell, each in results.verdicts(f"{probe}:chance").items()}
    apart = _apart(results, probe)
    corpora = list(_by_corpus(scores_of(results, probe)))
    unit = "setting" if any(cell[2] for cell in tests) else "model"

    def is_backed(cell: Cell) -> bool:
        """A result counts once the control has run with the same model and settings, and as many seeds."""
        control = tests.get((CONTROL, *cell[1:]))
        return control is not None and control.comparison.seeds >= tests[cell].comparison.seeds

    said = defaultdict(list)
    for corpus in [corpus for corpus in corpora if corpus != CONTROL] or corpora:
        cells = [cell for cell in tests if cell[0] == corpus]
        if hits := sum(cell in apart and is_backed(cell) for cell in cells):
            said["found"].append(
                corpus + (f" (in {hits} of {counted(len(cells), unit)})" if len(cells) > 1 else "")
            )
        elif corpus in _corpora(apart):
            said["waiting"].append(corpus)
        elif all(tests[cell].status == "too-few-seeds" for cell in cells):
            said["unknown"].append(corpus)
        else:
            said["absent"].append(corpus)
    not_on = said["absent"] and listed(said["absent"], "or")
    but = f", but not detectably on {not_on}" if not_on else ""
    return sentences(
        said["found"] and f"Yes, when trained on {listed(said['found'])}{but}.",
        said["waiting"]
        and f"It is too early to say on {listed(said['waiting'])}: the two come apart there, but the "
        f"{CONTROL} control has not run with the same settings and seeds.",
        not_on and not said["found"] and f"Not detectably, on {not_on}.",
        said["unknown"] and f"There are too few seeds to tell on {listed(said['unknown'])}.",
    )


def _score(results: Results, probe: str, cells: Scores) -> str:
    """One corpus's accuracy, with how sure it is."""
    said = cite_cells(results, f"Probe accuracy, {title(probe)}", cells)
    detail = seed_range(*cells.values()) if len(cells) == 1 else ""
    tests = {cell: each.test for cell, each in results.verdicts(f"{probe}:chance").items() if cell in cells}
    tested = sorted((test.p_adjusted, cell) for cell, test in tests.items() if not test.powerless)
    if not tested:
        return said + detail
    ends = []
    for text, cell in {p_is(p): cell for p, cell in (tested[0], tested[-1])}.items():
        label = f"The probe’s raw p, {title(probe)}: {results.names[cell]}"
        ends.append(cite(results, label, by_seed(results.cells[cell], probe, "p_value"), text=text))
    sure = " to ".join(ends)
    return f"{said}{detail[:-1]}; {sure})" if detail else f"{said} ({sure})"


def _result(results: Results, probe: str) -> str:
    corpora = _by_corpus(scores_of(results, probe))
    scores = [
        f"{_score(results, probe, cells)} on {corpus}"
        for corpus, cells in corpora.items()
        if corpus != CONTROL
    ]
    several = any(len(own) > 1 for own in corpora.values())
    ranged = ", from each corpus’s worst condition to its best" if several else ""
    return f"Over {results.seeds} it scores {listed(scores)}{ranged}." if scores else ""


def _control(results: Results, probe: str) -> str:
    if not (cells := _by_corpus(scores_of(results, probe)).get(CONTROL)):
        return f"The {CONTROL} corpus, in which nothing distinguishes the two, has not been run."
    return f"On {CONTROL}, where nothing distinguishes the two, it scores {_score(results, probe, cells)}."


def _matched(results: Results, key: str, cells: Sequence[Cell]) -> list[str]:
    """The corpora on which a baseline without a model does as well, in each of these cells."""
    ahead = set()
    for cell in cells:
        metric = results.headlines[key][cell]
        if not any(
            each.name != "untrained" for each in doing_as_well(results, cell, metric, metric.groups[0])
        ):
            ahead.add(cell[0])
    return [corpus for corpus in _corpora(cells) if corpus not in ahead]


def _baselines(results: Results, key: str, phrases: dict[str, str], what: str) -> str:
    """The best one on each corpus."""
    theirs = {words: _by_corpus(scores_of(results, key, name)) for name, words in phrases.items()}
    found = defaultdict(list)
    for corpus in _by_corpus(scores_of(results, key)):
        highest = {
            words: max(map(pd.Series.mean, own[corpus].values()))
            for words, own in theirs.items()
            if corpus in own
        }
        if highest and corpus != CONTROL:
            best = max(highest, key=highest.__getitem__)
            found[best].append(
                f"{cite_cells(results, f'{what}, by {best}', theirs[best][corpus])} on {corpus}"
            )
    text = "; ".join(f"{words} scores {listed(scores)}" for words, scores in found.items())
    return text and f"{capital(text)}."


def _without_a_model(results: Results, probe: str) -> str:
    scores = _baselines(results, probe, _COUNTS, f"Probe accuracy, {title(probe)}")
    matched = _matched(results, probe, _apart(results, probe))
    return sentences(scores, matched and "So the probe shows two classes of tokens, and not what they mean.")


def _never_occur(rows: pd.DataFrame) -> Iterator[str]:
    unused = rows[(rows["metric"] == "occurrences") & (rows["value"] == 0)]
    for group, own in unused.groupby("group", sort=False):
        name = str(group).removeprefix("connective=").upper()
        yield f"{name} is not probed where it never occurs, in {listed(own['corpus'].unique())}."


def _minimal_pairs(results: Results) -> str:
    if not (corpora := _by_corpus(scores_of(results, _PAIRS))):
        return ""
    scores = listed(
        f"{cite_cells(results, 'Operator pairs', cells)} on {corpus}" for corpus, cells in corpora.items()
    )
    matched = _matched(results, _PAIRS, [cell for cells in corpora.values() for cell in cells])
    where = "each" if len(matched) == len(corpora) > 1 else matched and listed(matched)
    return sentences(
        f"Where a changed connective breaks the corpus’s rule, the model scores {scores}.",
        _baselines(
            results, _PAIRS, {"ngram": "the n-gram model", "template": "template memory"}, "Operator pairs"
        ),
        matched and f"So memory or counting is enough for its score on {where}.",
    )
