"""Probes with controls, and significance tests across seeds. Arrays go in; frozen results come out."""

from .curves import Curve
from .embeddings import Embeddings
from .errors import ProbingError, TooFewSeedsWarning
from .figures.embeddings import plot_pca, plot_probe_accuracy
from .figures.layers import plot_layers
from .figures.learning import plot_curves
from .figures.style import paper_style, save_figure
from .probes.classes import probe_classes
from .probes.exemplars import ExemplarProbe, exemplar_probe
from .probes.linear import LayerProbes, linear_probes
from .probes.projection import pca
from .readers.class_files import read_classes
from .readers.curve_files import read_curves
from .readers.embedding_files import load_embeddings
from .significance.checkpoints import advantage, checkpoint_test
from .significance.clusters import ClusterTest, cluster_test
from .significance.comparison import compare_curves
from .significance.permutation import (
    Comparison,
    adjust_p_values,
    equivalence_test,
    paired_test,
    unpaired_test,
)
from .significance.power import seeds_needed
from .significance.trajectories import area_test, area_under_curve, criterion_test, steps_to_criterion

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
    "paper_style",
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
