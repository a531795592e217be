from .curves import Curve as Curve
from .embeddings import Embeddings as Embeddings
from .errors import ProbingError as ProbingError, TooFewSeedsWarning as TooFewSeedsWarning
from .figures.embeddings import plot_pca as plot_pca, plot_probe_accuracy as plot_probe_accuracy
from .figures.layers import plot_layers as plot_layers
from .figures.learning import plot_curves as plot_curves
from .figures.style import paper_style as paper_style, save_figure as save_figure
from .probes.classes import probe_classes as probe_classes
from .probes.exemplars import ExemplarProbe as ExemplarProbe, exemplar_probe as exemplar_probe
from .probes.linear import LayerProbes as LayerProbes, linear_probes as linear_probes
from .probes.projection import pca as pca
from .readers.class_files import read_classes as read_classes
from .readers.curve_files import read_curves as read_curves
from .readers.embedding_files import load_embeddings as load_embeddings
from .significance.checkpoints import advantage as advantage, checkpoint_test as checkpoint_test
from .significance.clusters import ClusterTest as ClusterTest, cluster_test as cluster_test
from .significance.comparison import compare_curves as compare_curves
from .significance.permutation import (
    Comparison as Comparison,
    adjust_p_values as adjust_p_values,
    equivalence_test as equivalence_test,
    paired_test as paired_test,
    unpaired_test as unpaired_test,
)
from .significance.power import seeds_needed as seeds_needed
from .significance.trajectories import (
    area_test as area_test,
    area_under_curve as area_under_curve,
    criterion_test as criterion_test,
    steps_to_criterion as steps_to_criterion,
)
