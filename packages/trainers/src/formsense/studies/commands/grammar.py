"""What `formsense-study grammar` finds out about a grammar, and how it says that."""

import math
from typing import Any

import numpy as np

from ..grammars.grammar import Grammar
from ..sources.grammar_rows import described

_SAMPLE = 1000  # sentences, from which the ideal learner's loss is estimated


def facts(grammar: Grammar, sentences: int, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    texts = [grammar.sample(rng)["text"] for _ in range(max(_SAMPLE, sentences))]
    surprisals = -np.array(grammar.log_probabilities(texts[:_SAMPLE]))
    tokens = np.array([len(text.split()) + 1 for text in texts[:_SAMPLE]])
    loss = surprisals.sum() / tokens.sum()
    is_whole = grammar.kept > 1 - 1e-6 and math.isfinite(grammar.expected.entropy)
    return {
        "read": described(grammar),
        "rules": len(grammar.rules),
        "rules_in_file": grammar.written,
        "categories": len({rule.left for rule in grammar.rules}),
        "words": len({word for rule in grammar.rules for word in rule.words}),
        "switches": grammar.switches,
        "share_kept": min(1.0, grammar.kept),
        "mean_length": grammar.mean_length,
        "tree_entropy": grammar.expected.entropy if is_whole else None,
        "entropy": float(loss),
        "entropy_error": float((surprisals - loss * tokens).std(ddof=1) / tokens.mean() / math.sqrt(_SAMPLE)),
        "notes": grammar.notes,
        "sentences": texts[:sentences],
    }


def in_words(found: dict[str, Any]) -> str:
    lines = [f"Read {found['read']}.", *(f"Note: {note}" for note in found["notes"])]
    if left_out := found["rules_in_file"] - found["rules"]:
        lines.append(f"Another {left_out:,} rules repeat one of those, or can never be used.")
    lines += [
        f"Categories: {found['categories']:,}. Switches: {', '.join(found['switches']) or 'none'}.",
        f"Mean length: {found['mean_length']:.3f} words.",
    ]
    if found["tree_entropy"] is not None:
        lines.append(f"Entropy of a tree: {found['tree_entropy']:.3f} nats.")
    lines.append(
        f"Entropy of the sentences: {found['entropy']:.3f} nats a token, with a standard error of "
        f"{found['entropy_error']:.3f} from {_SAMPLE:,} of them. That is the ideal learner's loss."
    )
    return "\n".join([*lines, "", *(text or "(the empty sentence)" for text in found["sentences"])]).rstrip()
