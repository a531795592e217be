"""Drawing sentences from a grammar and summing their parses, beside NLTK and genlm-grammar.

    python benchmarks/grammars.py FILE.gr

genlm-grammar is compared only if it is installed. Each peer gets as many sentences as it manages in a few
seconds, and ours is timed on those same sentences too.
"""

import math
import os
import sys
import time
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import corpora
import nltk
import numpy as np

from formsense.studies import Grammar, read_grammar

PEER_SECONDS = 10


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    found = work()
    return found, time.perf_counter() - start


def for_a_while(work: Callable[[Any], Any], inputs: Iterable[Any]) -> tuple[list[Any], float]:
    found = []
    start = time.perf_counter()
    for each in inputs:
        found.append(work(each))
        if time.perf_counter() - start > PEER_SECONDS:
            break
    return found, time.perf_counter() - start


def nltk_scorer(grammar: Grammar) -> Callable[[str], float]:
    """It lists every parse, which only short sentences allow."""
    rules = [
        nltk.ProbabilisticProduction(
            nltk.Nonterminal(rule.left),
            [name if is_word else nltk.Nonterminal(name) for name, is_word in rule.right],
            prob=rule.weight,
        )
        for rule in grammar.rules
    ]
    parser = nltk.InsideChartParser(nltk.PCFG(nltk.Nonterminal(grammar.start), rules))
    return lambda text: math.log(sum(tree.prob() for tree in parser.parse(text.split())))


def genlm_methods(grammar: Grammar) -> tuple[Callable[[str], float], Callable[[Any], Any]]:
    from genlm.grammar import CFG, Earley, EarleyLM, Float

    words = {word for rule in grammar.rules for word in rule.words}
    theirs = CFG(Float, (grammar.start,), words)
    for rule in grammar.rules:
        theirs.add(rule.weight, (rule.left,), *(name if is_word else (name,) for name, is_word in rule.right))
    parser = Earley(theirs)
    model = EarleyLM(theirs)
    return lambda text: math.log(parser(tuple(text.split()))), lambda _: model.sample()


def main(file: str) -> None:
    grammar = read_grammar(file)
    rng = np.random.default_rng(0)
    texts, drawing = timed(lambda: [grammar.sample(rng)["text"] for _ in range(100_000)])
    _, scoring = timed(lambda: grammar.log_probabilities(texts[:1000]))
    print(
        f"100,000 sentences: {drawing:.1f} s (target 10). 1,000 probabilities: {scoring:.2f} s (target 20)."
    )
    print(f"Peak memory: {corpora.peak_bytes() / 1e9:.2f} GB (target 1).\n")
    print(
        "| Work | Peer | Sentences | Ours is faster by | Largest difference in nats |\n|---|---|--:|--:|--:|"
    )
    peers = {"NLTK, up to 12 words": (nltk_scorer(grammar), [each for each in texts if each.count(" ") < 12])}
    if find_spec("genlm"):
        score, draw = genlm_methods(grammar)
        peers["genlm-grammar"] = score, texts
        drawn, seconds = for_a_while(draw, texts)
        ratio = seconds / len(drawn) / (drawing / len(texts))
        print(f"| Drawing | genlm-grammar | {len(drawn):,} | {ratio:,.0f}× | |")
    for name, (score, own) in peers.items():
        theirs, seconds = for_a_while(score, own[:1000])
        ours, quick = timed(lambda: grammar.log_probabilities(own[: len(theirs)]))  # noqa: B023
        gap = np.abs(np.add(ours, math.log(grammar.kept)) - theirs).max()
        print(f"| Probabilities | {name} | {len(theirs):,} | {seconds / quick:,.0f}× | {gap:.0e} |")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
