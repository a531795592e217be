"""A speaker who says true things about a hidden world, and the exact probability of what it says.

After Merrill, Warstadt and Linzen (2022), "Entailment Semantics Can Be Extracted from an Ideal Language
Model". The context is the set of worlds that the text so far allows.
"""

import math
from collections.abc import Sequence

import numpy as np

SIZES = np.array([table.bit_count() for table in range(1 << 16)])  # how many worlds each truth table has


class Speaker:
    """A true sentence weighs its prior, times the size of the context after it to the power of -alpha.

    `masses` is the prior of all sentences with each of `tables`. Stopping weighs as a tautology of prior
    `stop` would. Without `one_world`, each sentence is about a new world.
    """

    def __init__(
        self,
        tables: np.ndarray,
        masses: np.ndarray,
        worlds: int,
        alpha: float,
        stop: float,
        one_world: bool = True,
    ) -> None:
        self.tables, self.masses, self.alpha, self.stop, self.one_world = (
            tables,
            masses,
            alpha,
            stop,
            one_world,
        )
        self.everywhere, self._worlds = (1 << worlds) - 1, np.arange(worlds)
        self._true = (tables[:, None] >> self._worlds & 1).astype(float)
        self._totals: dict[int, np.ndarray] = {}

    def total(self, context: int) -> np.ndarray:
        """For each world, the weight of all that could come next."""
        if context not in self._totals:
            weights = self.masses * np.maximum(SIZES[self.tables & context], 1.0) ** -self.alpha
            self._totals[context] = weights @ self._true + self.stop * context.bit_count() ** -self.alpha
        return self._totals[context]

    def log_weight(self, said: Sequence[int], ended: bool) -> float:
        """For sentences with these tables, the log-probability that a text begins so, less their priors."""
        uniform = np.full(len(self._worlds), 1 / len(self._worlds))
        belief, context, found = uniform, self.everywhere, ended * math.log(self.stop)
        for table in [*said, self.everywhere] if ended else said:
            if not (left := context & table):
                return -math.inf
            belief = belief * (table >> self._worlds & 1) / self.total(context)
            found += math.log(belief.sum()) - self.alpha * math.log(left.bit_count())
            belief, context = (belief / belief.sum(), left) if self.one_world else (uniform, context)
        return found
