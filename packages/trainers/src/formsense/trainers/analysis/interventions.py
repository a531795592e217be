"""Interchange interventions: does a model's answer follow a variable that is moved in from another sentence?

After Geiger et al. (2021), "Causal Abstractions of Neural Networks", and Arora, Jurafsky and Potts (2024),
"CausalGym: Benchmarking causal interpretability methods on linguistic tasks".
"""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..errors import NoSuchPart, TrainerError
from ..learners import as_learner
from ..models.module.building import fresh_module
from ..models.module.wrapper import ModuleLM
from ..models.portable.formsense_base import CausalLM
from ..models.stock import auto_class
from ..runs.module_files import Trust
from .interchange_pairs import SPLITS, Batch, Pair, Rows, as_batch, read_pairs, with_arbitrary_answers
from .opening import Opened, Source, opened_model
from .patching import reading, writing

if TYPE_CHECKING:
    import pandas as pd

METHODS = ("whole vector", "difference of means", "learned direction")
_BATCH, _FITTED_TOGETHER, _RATE = 64, 32, 0.3
_LEAST_Z = 2.33  # one model in a hundred that guesses would be this far above chance


@dataclass(frozen=True)
class Interchange:
    """`unpatched` is the share of test bases that the model answers rightly by itself.

    `sites` has a row for each `condition`, `method`, `layer` and `shift`, with its `validation` and `test`
    accuracy. `best` has the row of each condition that was best on validation. Both are empty if the model
    is at chance without a patch.
    """

    unpatched: float
    sites: "pd.DataFrame"
    best: "pd.DataFrame"


class _Site(NamedTuple):
    """Some pairs, with the vectors that their bases and sources have at one layer and place."""

    pairs: Batch
    places: Tensor
    bases: Tensor
    sources: Tensor

    def margins(self, model: Any, layer: nn.Module, direction: Tensor | None, rows: Tensor) -> Tensor:
        pairs, places, bases, vectors = (
            self.pairs[rows],
            self.places[rows],
            self.bases[rows],
            self.sources[rows],
        )
        if direction is not None:
            unit = F.normalize(direction, dim=0)
            vectors = bases + ((vectors - bases) @ unit)[:, None] * unit
        copies = (each.repeat_interleave(pairs.bases.shape[1], 0) for each in (places, vectors))
        with layer.register_forward_hook(writing(*copies)):
            return pairs.margins(model) * (2 * pairs.kept - 1)


def interchange(
    model: Source,
    pairs: Rows | Mapping[str, Rows],
    *,
    shifts: Sequence[int] = (0,),
    steps: int = 40,
    seed: int = 0,
    trust_code: Trust = False,
    device: str = "auto",
) -> Interchange:
    """Look for a two-valued variable in a causal model, by moving a source's vector into a base.

    A pair has the texts `base` and `source`, the place of a word in each (`base_word` and `source_word`, from
    0), and the variable's `base_value` and `source_value`, true or false. `answer` is the right continuation
    of the base, and `rival` is right if the variable has its other value. An optional `offset` is added to
    the answer's lead in log-probability. `pairs` is a list, or maps "train", "validation" and "test" to
    lists.

    Every layer is tried at each of `shifts`, in words after the marked one. A direction is learned in `steps`
    updates, and `seed` decides its batches and the controls. Accuracy is the mean of that on pairs that
    should change their answer and that on the others, so a patch that does nothing scores 0.5.

    - `model`: a run folder, a snapshot, or a `transformers` model by folder, by name or loaded.
    - `trust_code`: for a run of someone's own module, True to run the folder's copy of its code, or else
      the module itself, as "mine.py:Net" or a class.
    - `device`: "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    Returns the accuracy `unpatched`, a data frame of all `sites`, and one of the `best` site for the model
    and for each control. The two are empty if the model is at chance without a patch.
    """
    import pandas as pd

    if not (
        shifts and all(isinstance(each, int) for each in (*shifts, steps, seed)) and min(steps - 1, seed) >= 0
    ):
        raise TrainerError("shifts must be a list of whole numbers, steps one from 1, and seed one from 0.")
    splits, rows = read_pairs(pairs), []
    with opened_model(model, "causal", device=device, trust_code=trust_code) as opened:
        if not as_learner(opened.model).sites():
            raise NoSuchPart(f"The layers of {opened.name} cannot be found, so there is nowhere to patch.")
        batches = {split: as_batch(opened, own, shifts) for split, own in splits.items()}
        validation, test = (_unpatched(opened.model, splits[split], batches[split]) for split in SPLITS[1:])
        bases = len({pair.base for pair in splits["validation"]})  # a base's other pairs are no new evidence
        if validation > 0.5 + _LEAST_Z / math.sqrt(4 * bases):
            arbitrary = with_arbitrary_answers(batches, opened, np.random.default_rng(seed))
            for condition, searched, own, methods in (
                ("model", opened.model, batches, METHODS),
                ("untrained", _untrained(model, opened, seed), batches, METHODS),
                ("arbitrary answers", opened.model, arbitrary, METHODS),
                ("random direction", opened.model, batches, ["random direction"]),
            ):
                rows += [(condition, *row) for row in _search(searched, own, methods, shifts, steps, seed)]
    sites = pd.DataFrame(rows, columns=["condition", "method", "layer", "shift", "validation", "test"])
    best = sites.loc[sites.groupby("condition", sort=False)["validation"].idxmax()]
    return Interchange(test, sites, best.set_index("condition"))


def _chunks(pairs: Batch) -> tuple[Tensor, ...]:
    return torch.arange(len(pairs)).split(_BATCH)


def _unpatched(model: Any, pairs: list[Pair], batch: Batch) -> float:
    """Each answer and value counts alike, so that always giving the commoner answer earns nothing."""
    right, kinds = torch.cat([batch[rows].margins(model) > 0 for rows in _chunks(batch)]), defaultdict(list)
    for pair, own in zip(pairs, right.tolist(), strict=True):
        kinds[pair.answer, pair.base_value].append(own)
    return fmean(map(fmean, kinds.values()))


def _untrained(source: Source, opened: Opened, seed: int) -> Any:
    """A run's own first weights, or else fresh ones."""
    model = opened.model
    if isinstance(model, ModuleLM) and opened.run:
        return fresh_module(opened.run.config, model.config, model.code).to(model.device).eval()
    if opened.run:
        with opened_model(source, untrained=True, device=model.device.type) as first:
            model = first.model
        return model.eval()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        build = type(model) if isinstance(model, CausalLM) else auto_class(False).from_config
        return build(copy.deepcopy(model.config)).to(model.device, model.dtype).eval()


def _site(model: Any, layer: nn.Module, pairs: Batch, column: int) -> _Site:
    vectors = []
    for ids, places in ((pairs.bases[:, 0], pairs.base_places), (pairs.sources, pairs.source_places)):
        found: list[Tensor] = []
        for rows in _chunks(pairs):
            with layer.register_forward_hook(reading(places[rows, column], found)):
                model(input_ids=ids[rows], attention_mask=torch.ones_like(ids[rows]), use_cache=False)
        vectors.append(torch.cat(found).float())
    return _Site(pairs, pairs.base_places[:, column], *vectors)


def _search(
    model: Any,
    batches: dict[str, Batch],
    methods: Sequence[str],
    shifts: Sequence[int],
    steps: int,
    seed: int,
) -> Iterator[tuple[Any, ...]]:
    generator = torch.Generator().manual_seed(seed)
    for name, layer in as_learner(model).sites().items():
        for column, shift in enumerate(shifts):
            train, *scored = (_site(model, layer, pairs, column) for pairs in batches.values())
            vectors = torch.cat((train.bases, train.sources))
            values = torch.cat((train.pairs.base_values, train.pairs.source_values))
            means = vectors[values].mean(0) - vectors[~values].mean(0)
            for method in methods:
                direction = None if method == "whole vector" else means
                if method == "learned direction":
                    direction = _learned(model, layer, train, means, steps, generator)
                elif method == "random direction":
                    direction = torch.randn(len(means), generator=generator).to(means)
                yield method, name, shift, *(_accuracy(model, layer, site, direction) for site in scored)


def _learned(
    model: Any, layer: nn.Module, site: _Site, start: Tensor, steps: int, generator: torch.Generator
) -> Tensor:
    direction = F.normalize(start, dim=0).requires_grad_()
    optimiser = torch.optim.Adam([direction], _RATE / math.sqrt(len(start)))
    for _ in range(steps):
        rows = torch.randperm(len(site.pairs), generator=generator)[:_FITTED_TOGETHER]
        # cuDNN gives no gradient through a recurrent layer that is not training.
        with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
            loss = F.softplus(-site.margins(model, layer, direction, rows)).mean()
            (direction.grad,) = torch.autograd.grad(loss, direction)  # and none for the model's own weights
        optimiser.step()
    return direction.detach()


def _accuracy(model: Any, layer: nn.Module, site: _Site, direction: Tensor | None) -> float:
    margins = torch.cat([site.margins(model, layer, direction, rows) for rows in _chunks(site.pairs)])
    right, kept = (1 + margins.sign()) / 2, site.pairs.kept
    return (right[kept].mean() + right[~kept].mean()).item() / 2
