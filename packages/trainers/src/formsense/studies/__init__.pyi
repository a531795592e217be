from .commands.load import load_study as load_study
from .commands.run import run_study as run_study
from .contrasts.correction import paired_comparison as paired_comparison
from .grammars.grammar import Grammar as Grammar
from .records.display import Answer as Answer, Block as Block, Plot as Plot
from .records.instrument import Instrument as Instrument
from .records.item import Item as Item, metric as metric
from .records.metric import Measurement as Measurement, Metric as Metric
from .records.plan import Settings as Settings
from .records.results import Results as Results, by_seed as by_seed
from .records.run import Run as Run, Scorer as Scorer
from .records.study import Corpora as Corpora, Study as Study
from .records.verdict import Comparison as Comparison
from .report.page import write_report as write_report
from .scorers import BASELINES as BASELINES
from .sources.grammar_rows import read_grammar as read_grammar
