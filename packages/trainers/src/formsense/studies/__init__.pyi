from .comparisons import Comparison as Comparison, paired_comparison as paired_comparison
from .instrument import (
    Answer as Answer,
    Block as Block,
    Instrument as Instrument,
    Measurement as Measurement,
    Metric as Metric,
    Plot as Plot,
    Run as Run,
)
from .loading import load_study as load_study
from .plan import Settings as Settings
from .report.page import write_report as write_report
from .results import Results as Results, by_seed as by_seed
from .runner import run_study as run_study
from .study import Corpora as Corpora, Study as Study
