"""Small LSTMs and Transformers, and one loop that trains them.

Importing this package makes the `transformers` Auto classes load its run folders. It does not import
torch: the names below load on first use, so that `--help` and `status` answer at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .config import TrainConfig
from .errors import TrainerError
from .registration import register_with_transformers

if TYPE_CHECKING:
    from .evaluation import dropout_passes, evaluate, hidden_states
    from .generation import sample
    from .hub import publish_run
    from .loop import train_model
    from .pairs import score_pairs
    from .search import run_search

__all__ = [
    "TrainConfig",
    "TrainerError",
    "dropout_passes",
    "evaluate",
    "hidden_states",
    "publish_run",
    "run_search",
    "sample",
    "score_pairs",
    "train_model",
]

_MODULES = {
    "dropout_passes": "evaluation",
    "evaluate": "evaluation",
    "hidden_states": "evaluation",
    "publish_run": "hub",
    "run_search": "search",
    "sample": "generation",
    "score_pairs": "pairs",
    "train_model": "loop",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


register_with_transformers()
