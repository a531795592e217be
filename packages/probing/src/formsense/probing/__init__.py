"""Probes with controls, and significance tests across seeds. Arrays go in; frozen results come out."""

from .checkpoints import advantage, checkpoint_test
from .clusters import ClusterTest, cluster_test
from .curves import Curve
from .errors import ProbingError, TooFewSeedsWarning
from .exemplars import ExemplarProbe, exemplar_probe
from .figures.embeddings import plot_pca, plot_probe_accuracy
from .figures.learning import plot_curves
from .figures.style import save_figure
from .power import seeds_needed
from .projection import pca
from .significance import Comparison, adjust_p_values, equivalence_test, paired_test, unpaired_test
from .trajectories import area_test, area_under_curve, criterion_test, steps_to_criterion

__all__ = [
    "ClusterTest",
    "Comparison",
    "Curve",
    "ExemplarProbe",
    "ProbingError",
    "TooFewSeedsWarning",
    "adjust_p_values",
    "advantage",
    "area_test",
    "area_under_curve",
    "checkpoint_test",
    "cluster_test",
    "criterion_test",
    "equivalence_test",
    "exemplar_probe",
    "paired_test",
    "pca",
    "plot_curves",
    "plot_pca",
    "plot_probe_accuracy",
    "save_figure",
    "seeds_needed",
    "steps_to_criterion",
    "unpaired_test",
]
