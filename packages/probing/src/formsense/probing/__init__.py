"""Probes with controls, and significance tests across seeds. Arrays go in; frozen results come out."""

from .checkpoints import advantage, checkpoint_test
from .class_files import read_classes
from .classes import probe_classes
from .clusters import ClusterTest, cluster_test
from .comparison import compare_curves
from .curve_files import read_curves
from .curves import Curve
from .embeddings import load_embeddings
from .errors import ProbingError, TooFewSeedsWarning
from .exemplars import ExemplarProbe, exemplar_probe
from .figures.embeddings import plot_pca, plot_probe_accuracy
from .figures.layers import plot_layers
from .figures.learning import plot_curves
from .figures.style import save_figure
from .linear import LayerProbes, linear_probes
from .power import seeds_needed
from .projection import pca
from .significance import Comparison, adjust_p_values, equivalence_test, paired_test, unpaired_test
from .trajectories import area_test, area_under_curve, criterion_test, steps_to_criterion
from .vocabulary import Embeddings

__all__ = [
    "ClusterTest",
    "Comparison",
    "Curve",
    "Embeddings",
    "ExemplarProbe",
    "LayerProbes",
    "ProbingError",
    "TooFewSeedsWarning",
    "adjust_p_values",
    "advantage",
    "area_test",
    "area_under_curve",
    "checkpoint_test",
    "cluster_test",
    "compare_curves",
    "criterion_test",
    "equivalence_test",
    "exemplar_probe",
    "linear_probes",
    "load_embeddings",
    "paired_test",
    "pca",
    "plot_curves",
    "plot_layers",
    "plot_pca",
    "plot_probe_accuracy",
    "probe_classes",
    "read_classes",
    "read_curves",
    "save_figure",
    "seeds_needed",
    "steps_to_criterion",
    "unpaired_test",
]
