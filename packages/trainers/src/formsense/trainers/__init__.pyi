from .analysis.evaluation import (
    dropout_passes as dropout_passes,
    evaluate as evaluate,
)
from .analysis.generation import sample as sample
from .analysis.interventions import interchange as interchange
from .analysis.opening import load_model as load_model
from .analysis.pairs import score_pairs as score_pairs
from .analysis.scoring import surprisals as surprisals
from .analysis.states import hidden_states as hidden_states
from .config import TrainConfig as TrainConfig
from .errors import NoSuchPart as NoSuchPart, TrainerError as TrainerError
from .runs.exporting import export_run as export_run
from .runs.publishing import publish_run as publish_run
from .search.trials import run_search as run_search
from .training.loop import train_model as train_model
