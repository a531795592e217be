"""How often each test rejects when there is no difference, and when there is one.

    python benchmarks/calibration.py [--null 5000] [--planted 1000] [--seed 0]

Prints the tables behind docs/guides/statistics.md. Exits 1 if a test rejects a true null too often.
"""

import argparse
import math
import sys
import warnings
from collections import Counter

import numpy as np

from formsense.probing import (
    Curve,
    TooFewSeedsWarning,
    area_test,
    checkpoint_test,
    cluster_test,
    criterion_test,
    equivalence_test,
)

ALPHA = 0.05
AUTOCORRELATIONS = (0.0, 0.7, 0.95)
PAIRS, GROUP = 12, 7  # seeds in the paired tests, and in each group of the unpaired ones
STEPS = np.arange(50)
LAG = 1.5  # the planted gap: the second condition learns this many checkpoints later
MARGIN = 0.02
CHECKPOINT = "`checkpoint_test`, one run"
# Paired differences whose mean is exactly the margin, 1, so that any claim of equivalence is false.
SKEWED = {
    "0 nine times in ten, otherwise 10 margins": lambda rng: 10.0 * (rng.random(PAIRS) < 0.1),
    "Exponential": lambda rng: rng.exponential(size=PAIRS),
    "As the first, with a little noise": lambda rng: (
        10.0 * (rng.random(PAIRS) < 0.1) + rng.normal(0, 0.1, PAIRS)
    ),
}


def simulate(rng: np.random.Generator, autocorrelation: float, lag: float) -> list[list[Curve]]:
    """Two conditions for each seed: S-curves with AR(1) noise, scored on 500 items, of unequal lengths.

    A seed's two curves share its speed and its length. They saturate at exactly 1, and short runs often stop
    before 99%, so ties, stretches of zero variance and censoring all occur.
    """
    seeds = max(PAIRS, 2 * GROUP)
    noise = rng.normal(size=(len(STEPS), 2, seeds))
    for step in STEPS[1:]:
        noise[step] = autocorrelation * noise[step - 1] + math.sqrt(1 - autocorrelation**2) * noise[step]
    midpoints = rng.normal(15, 2, size=seeds) + np.array([[0.0], [lag]])
    logits = (STEPS[:, None, None] - midpoints) / 4 + 0.5 * noise
    accuracy = np.round(500 / (1 + np.exp(-logits))) / 500
    lengths = rng.integers(35, len(STEPS) + 1, size=seeds)
    return [[Curve(STEPS[:n], accuracy[:n, side, seed]) for seed, n in enumerate(lengths)] for side in (0, 1)]


def study(rng: np.random.Generator, autocorrelation: float, planted: bool) -> dict[str, float]:
    a, b = simulate(rng, autocorrelation, LAG * planted)
    p_values = {}
    designs = {"paired": (a[:PAIRS], b[:PAIRS]), "unpaired": (a[:GROUP], b[GROUP : 2 * GROUP])}
    for design, (x, y) in designs.items():
        for test in (cluster_test, criterion_test, area_test):
            p_values[f"`{test.__name__}`, {design}"] = test(x, y, paired=design == "paired").p_value
    # For equivalence, the null is a true effect right on the margin, and the alternative is no effect.
    same = area_test(*(side[:PAIRS] for side in simulate(rng, autocorrelation, 0.0)))
    shifted = np.add(same.a, 0.0 if planted else MARGIN)
    p_values["`equivalence_test`, paired"] = equivalence_test(shifted, same.b, margin=MARGIN).p_value
    p_values[CHECKPOINT] = checkpoint_test(a[0].values, b[0].values, resamples=None).p_value
    return p_values


def rejection_rates(seed: int, autocorrelation: float, planted: bool, studies: int) -> dict[str, float]:
    rng = np.random.default_rng([seed, AUTOCORRELATIONS.index(autocorrelation), planted])
    rejections: Counter[str] = Counter()
    for _ in range(studies):
        rejections.update({name: int(p <= ALPHA) for name, p in study(rng, autocorrelation, planted).items()})
    print(f"{studies} studies, autocorrelation {autocorrelation}, planted: {planted}", file=sys.stderr)
    return {name: count / studies for name, count in rejections.items()}


def print_skewed(seed: int, studies: int) -> None:
    print("\n| Differences | False claims of equivalence | Those without a warning |\n|---|--:|--:|")
    for name, draw in SKEWED.items():
        rng = np.random.default_rng(seed)
        results = [equivalence_test(draw(rng), np.zeros(PAIRS), margin=1) for _ in range(studies)]
        claims = [result for result in results if result.equivalent]
        print(f"| {name} | {len(claims) / studies:.1%} | {sum(not c.caveat for c in claims) / studies:.1%} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--null", type=int, default=5000, help="null studies at each autocorrelation")
    parser.add_argument("--planted", type=int, default=1000, help="studies with a planted gap at each")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if min(options.null, options.planted) < 1 or options.seed < 0:
        parser.error("--null and --planted must be at least 1, and --seed at least 0")
    warnings.simplefilter("ignore", TooFewSeedsWarning)  # some simulated studies are mostly ties
    warnings.filterwarnings("ignore", "This equivalence is fragile")
    null = [rejection_rates(options.seed, rho, False, options.null) for rho in AUTOCORRELATIONS]
    power = [rejection_rates(options.seed, rho, True, options.planted) for rho in AUTOCORRELATIONS]

    heads = [f"{kind}, ρ = {rho:g}" for kind in ("False alarms", "Power") for rho in AUTOCORRELATIONS]
    print("| Test | " + " | ".join(heads) + " |\n|---|" + "--:|" * len(heads))
    for name in null[0]:
        print(f"| {name} | " + " | ".join(f"{rates[name]:.1%}" for rates in null + power) + " |")
    print_skewed(options.seed, options.null)
    # 6% at 5,000 studies, which is 3.2 standard errors above alpha; the same number of errors at other sizes.
    limit = ALPHA + 0.01 * math.sqrt(5000 / options.null)
    worst = max(rate for rates in null for name, rate in rates.items() if name != CHECKPOINT)
    print(f"\nHighest false-alarm rate across seeds: {worst:.2%} (limit {limit:.2%})")
    return int(worst > limit)


if __name__ == "__main__":
    sys.exit(main())
