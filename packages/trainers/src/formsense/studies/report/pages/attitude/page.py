"""What the attitude study's report shows, and in which order."""

from . import figures, methods, tables
from .answer import answer, question
from .paper import PAPER

TASK = methods.task
DESCRIBE = methods.describe
BLOCKS = {
    "shares": tables.verbs,
    "curves": figures.learning,
    "choice": figures.choice,
    "advantage": tables.advantages,
    "test": tables.test_scores,
    "dropout": tables.dropout,
}
WORDS = {
    "question": question,
    "answer": answer,
    "paper": PAPER,
    "terms": methods.TERMS,
    "methods": methods.methods,
    "lead": ("shares",),
    "about_tests": "Each question is corrected over the datasets by Holm’s method, and its intervals hold "
    "together at 95% (90% for equivalence). Steps are known only to the nearest evaluation, so equivalence "
    "is tested only where the margin is at least that coarse, and every curve reaches the criterion. Any "
    "pairs other than contrafactive and factive are corrected together, as one question.",
}
