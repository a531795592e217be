"""One study's part of the page: its answers, and then its evidence in reading order."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from formsense.trainers.files import fingerprint

from ..folder.examples import examples
from ..records.display import Answer, Asked, Block
from ..records.installed import find_study
from ..records.results import Results
from ..records.study import Study
from . import exports
from .assets import Assets, Image, Link, slug
from .blocks import corpora_block, origin_block, skipped_blocks, tests_blocks, warning_blocks
from .contrasts.answers import contrast_answers, dropped_contrasts
from .contrasts.table import contrast_blocks
from .items.sample import Sample, full_table, sample
from .learning import before_the_answer, diverged, how_training_went, training_plot
from .measures import blocks_of
from .methods import methods
from .pages import with_words
from .pages.custom.questions import four_questions
from .scores import headline_answer
from .sizes import sizes
from .terms import TERMS
from .text import number, plain, sentences

_NO_ANSWER = "No run has finished, so there is no answer yet."
_ENDED = "A run has finished once its validation loss has stopped falling, or it gets every answer right."


class Card(NamedTuple):
    question: str
    answer: Answer
    key: str
    image: Image | None
    links: list[Link]  # to its table


class Part(NamedTuple):
    block: Block
    images: list[Image]
    links: list[Link]  # to its table


@dataclass
class Section:
    name: str
    question: str
    terms: Mapping[str, str]
    cards: list[Card] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    origin: Block | None = None
    items: Sample | None = None
    items_link: Link | None = None
    lists_all_items: bool = True
    seeds: dict[str, list[tuple[int, str]]] = field(default_factory=dict)  # behind the cards' numbers
    seeds_links: list[Link] = field(default_factory=list)
    methods: str = ""
    methods_text: str = ""
    methods_links: list[Link] = field(default_factory=list)

    @property
    def in_words(self) -> str:
        """The answers, for a terminal."""
        several = len(self.cards) > 1
        return "\n".join(sentences(several and card.question, in_words(card.answer)) for card in self.cards)


def in_words(answer: Answer) -> str:
    points = (f"{label}: {text}" for label, text in answer.points.items() if text)
    return "\n  ".join(map(plain, [answer.verdict, *points]))


def section(folder: Path, results: Results, assets: Assets) -> Section:
    plan = results.plan
    name = plan.settings.name
    study = with_words(find_study(plan.settings.study))
    prefix = slug(name) if name == study.name else f"{slug(name)}-{fingerprint(name)[:4]}".lstrip("-")
    asked = study.question if isinstance(study.question, str) else study.question(plan)
    paper = study.paper.source if study.paper else ""
    terms = {**TERMS, **study.terms, **({"the paper": f"{paper}."} if paper else {})}
    made = Section(name, plan.settings.question.strip() or asked, terms)
    blocks = list(warning_blocks(results, folder / "runs"))
    answers = [Asked(asked, Answer(sentences(diverged(results, plan.cells), _NO_ANSWER)), "answer")]
    if results.cells:
        cautions = [plan.outdated, *dropped_contrasts(results), *(f"{block.title}." for block in blocks)]
        differences, departures = study.paper.differences(plan) if study.paper else (None, False)
        cautions += ["The settings are not the paper’s."] if departures else []
        # The answers come first, and so their figures get the first colours.
        answers = [Asked(question, answer, slug(question)) for question, answer in contrast_answers(results)]
        if study.name == "custom":
            answers = four_questions(
                results, answers, _add_items(made, folder, results, prefix, assets), cautions
            )
        else:
            answers.append(Asked(asked, _own_answer(results, study, cautions), "answer"))
        blocks += [corpora_block(results, study, examples(folder, plan)), *_evidence(results, study)]
        blocks += [differences] if differences else []
        _add_methods(made, methods(results, study), prefix, assets)
        _add_seeds(made, results, prefix, assets)
    made.origin = origin_block(results)
    plots = [plot for block in blocks for plot in block.plots]
    assets.draw([*plots, *(answer.plot for _, answer, _ in answers if answer.plot)])
    for block in blocks:
        stem = f"{prefix}-{slug(block.title)}"
        images = [assets.image(stem, plot) for plot in block.plots]
        made.parts.append(Part(block, images, assets.table(stem, block) if block.rows else []))
    first = next((part.images[0] for part in made.parts if part.images), None)
    for question, answer, key in answers:
        stem = f"{prefix}-{key}"
        image = assets.image(stem, answer.plot) if answer.plot else first if key == "answer" else None
        made.cards.append(
            Card(question, answer, key, image, assets.table(stem, answer.table) if answer.table else [])
        )
    return made


def _own_answer(results: Results, study: Study, cautions: list[str]) -> Answer:
    found = (study.answer or headline_answer)(results)
    own = found if isinstance(found, Answer) else Answer(found)
    points = {label: text for label, text in own.points.items() if label != "Caution"}
    points["Size"] = sizes(results, results.cells)
    points["Training"] = how_training_went(results)
    points["Caution"] = sentences(own.points.get("Caution"), *cautions)
    return replace(own, verdict=sentences(before_the_answer(results), own.verdict), points=points)


def _evidence(results: Results, study: Study) -> list[Block]:
    instruments = sorted(study.instruments, key=lambda each: [*study.lead, each.name].index(each.name))
    blocks = [
        *skipped_blocks(results, study),
        *(block for each in instruments for block in blocks_of(results, each)),
    ]
    if study.name != "custom":  # whose first answer has this figure
        blocks.append(Block("When training ended", _ENDED, [training_plot(results)]))
    blocks.sort(key=lambda block: block.folded)
    return [*contrast_blocks(results), *blocks, *tests_blocks(results, study.about_tests)]


def _add_items(made: Section, folder: Path, results: Results, prefix: str, assets: Assets) -> Sample:
    made.items = sample(folder, results)
    if made.items.items:
        table, made.lists_all_items = full_table(folder, results)
        made.items_link = assets.beside(f"tables/{prefix}-items", table)
    return made.items


def _add_methods(made: Section, text: str, prefix: str, assets: Assets) -> None:
    stem = assets.stem(f"methods/{prefix}")
    made.methods = text
    made.methods_text = exports.paragraph(text, str, exports.author_year)
    latex = exports.paragraph(text, exports.latex, lambda key: rf"\citep{{{key}}}")
    made.methods_links = [
        assets.add(stem, ".tex", f"% Needs \\usepackage{{natbib}}, and references.bib.\n{latex}"),
        assets.add(stem, ".md", exports.paragraph(text, exports.markdown, exports.author_year)),
    ]


def _add_seeds(made: Section, results: Results, prefix: str, assets: Assets) -> None:
    rows = []
    for label, values in results.cited.items():
        form = ",.0f" if (values % 1 == 0).all() and values.abs().max() > 1 else ".4f"
        made.seeds[label] = [(int(seed), number(value, form)) for seed, value in values.items()]
        rows += [(label, seed, value) for (seed, _), value in zip(made.seeds[label], values, strict=True)]
    if rows:
        table = pd.DataFrame(rows, columns=["number", "seed", "value"])
        made.seeds_links = [assets.csv(assets.stem(f"tables/{prefix}-answer-by-seed"), table)]
