"""Whatever can be asked about rows: a run's model, and the baselines that stand beside it."""

from .counts import COUNTS, FREQUENCY
from .ideal import IDEAL
from .memory import COMMONEST, LOOKUP
from .model import UNTRAINED
from .ngram import NGRAM

BASELINES = (UNTRAINED, FREQUENCY, COUNTS, NGRAM, COMMONEST, LOOKUP, IDEAL)
# By what is asked, those that stand beside a model on a corpus's own rows.
ROW_SCORERS: dict[str, tuple[str, ...]] = {
    "outputs": ("commonest", "lookup", "ngram"),
    "log_probabilities": ("ngram", "lookup"),
}
