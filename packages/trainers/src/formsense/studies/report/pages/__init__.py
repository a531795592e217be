"""The words of the built-in studies: their answers, terms, tables and rulings on their papers."""

from dataclasses import replace

from formsense.studies.records.study import Study

from .attitude import page as attitude
from .custom import page as custom
from .discourse import page as discourse
from .logic import page as logic

_PAGES = {"attitude": attitude, "custom": custom, "discourse": discourse, "logic": logic}


def with_words(study: Study) -> Study:
    """A study from another package brings its own."""
    if not (page := _PAGES.get(study.name)):
        return study
    instruments = [
        replace(each, blocks=page.BLOCKS.get(each.name, each.blocks)) for each in study.instruments
    ]
    corpus = replace(study.corpus, task=page.TASK, describe=page.DESCRIBE)
    return replace(study, instruments=instruments, corpus=corpus, **page.WORDS)
