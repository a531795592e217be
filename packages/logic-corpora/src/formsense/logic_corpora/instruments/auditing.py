"""What a built corpus contains, and what its rule and its local statistics leave for a model to learn."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.compute as pc

from ..config import LogicConfig
from ..constraints import KNOWN
from ..constraints.constraint import Constraint, Judge
from ..corpus.folder import Manifest, choose_corpora, read_rows
from ..corpus.storage import SPLITS
from ..errors import SOLVER_SECONDS
from ..language.semantics import is_satisfiable
from ..language.solvers import Deadline
from . import ngrams
from .probability import best_perplexity, log_probability
from .swaps import Sentence, is_broken

_TAUTOLOGY_ROWS, _SWAP_ROWS, _SWAP_WORK = 100_000, 10_000, 3_000_000

Audit = dict[str, float | None]


def audit(folder: str | os.PathLike[str], name: str | None = None) -> dict[str, Audit]:
    """Measure the stored rows of each corpus in a dataset folder, or of the one named.

    Every corpus gets the same keys, with None where one does not apply:

    - `train_duplicates`, `test_overlap` and the like: the share of a split's rows whose formula an earlier
      row has, or `train` has. With `text` in the name, synonyms and assignments count too.
    - `contradictions`, `tautologies`: shares of `train`. The second is over a sample, of `tautology_rows`.
    - `swap_breaks`: of all ways to replace one connective by another of its arity, the share that break the
      corpus's rule. It is also given by direction, and as a mean by sentence. The sample is of `swap_rows`
      training rows, at most 10,000, and `swaps_undecided` of their `swaps_tried` were given up.
    - `ngram_validation_perplexity`, `ngram_test_perplexity`, `ngram_order`, `ngram_rows`: of the n-gram
      baseline, which counts up to a million rows.
    - `best_perplexity`: for `syntactic`, the lowest that any model can expect on `test`.
    - `generator_validation_perplexity`, `generator_test_perplexity`: what its true probabilities score on the
      stored rows. Compare a model with the second, which shares its sampling error.

    Its arguments are these.

    - `folder`: a dataset folder.
    - `name`: one of its corpora. By default all are measured.

    Returns a dictionary of measures for each corpus, by its name.
    """
    root, manifests = choose_corpora(Path(folder), None if name is None else [name])
    return {name: _audit(root / name, manifest) for name, manifest in manifests.items()}


def _audit(corpus: Path, manifest: Manifest) -> Audit:
    config, rows = LogicConfig(**manifest["settings"]), read_rows(corpus, manifest)
    train, found = rows["train"], Audit()
    for column, label in (("formula", ""), ("text", "_text")):
        for split in SPLITS:
            distinct = pc.count_distinct(rows[split][column]).as_py()
            found[f"{split}{label}_duplicates"] = 1 - distinct / len(rows[split])
        for split in SPLITS[1:]:
            found[f"{split}{label}_overlap"] = pc.mean(pc.is_in(rows[split][column], train[column])).as_py()
    found["contradictions"] = 1 - pc.mean(train["satisfiable"]).as_py()
    found |= _tautologies(train, config) | _swaps(KNOWN[corpus.name], train, config)

    texts = {split: rows[split]["text"] for split in SPLITS}
    baseline = ngrams.ngram_baseline(
        texts["train"], texts["validation"], texts["test"], manifest["vocabulary"]
    )
    found |= {"ngram_order": baseline.order, "ngram_rows": min(len(train), ngrams.MAX_ROWS)}
    for split, scores in (("validation", baseline.validation), ("test", baseline.others)):
        found[f"ngram_{split}_perplexity"] = _perplexity(scores, texts[split])
    exact = KNOWN[corpus.name].free
    found["best_perplexity"] = best_perplexity(config) if exact and not config.holds_out else None
    for split in SPLITS[1:]:
        drawn = (log_probability(text.as_py(), config, split=split) for text in texts[split])
        found[f"generator_{split}_perplexity"] = _perplexity(drawn, texts[split]) if exact else None
    return found


def _perplexity(log_probabilities: Iterable[float], texts: pa.Array) -> float:
    tokens = pc.sum(pc.count_substring(texts, " ")).as_py() + 2 * len(texts)  # <eos> too
    return math.exp(-math.fsum(log_probabilities) / tokens)


def _sample(rows: pa.RecordBatch, most: int) -> pa.RecordBatch:
    """Rows in a random order. The first rows would not do: those of `informativity` are the simplest."""
    return rows.take(Random(0).sample(range(len(rows)), min(most, len(rows))))


def _tautologies(train: pa.RecordBatch, config: LogicConfig) -> Audit:
    rows = train if len(train) <= _TAUTOLOGY_ROWS else _sample(train, _TAUTOLOGY_ROWS)
    language, count = config.language, 0
    for formula, copies in Counter(rows["formula"].to_pylist()).items():
        count += copies * (not is_satisfiable((*language.postfix(formula), "~"), Deadline(SOLVER_SECONDS)))
    return {"tautologies": count / len(rows), "tautology_rows": len(rows)}


def _swaps(constraint: Constraint, train: pa.RecordBatch, config: LogicConfig) -> Audit:
    judge, rows = Judge(config), 0
    tried: Counter[str] = Counter()
    broke: Counter[str] = Counter()
    undecided, by_sentence = 0, []
    for row in _sample(train.select(["text", "formula"]), _SWAP_ROWS).to_pylist():
        if judge.work > _SWAP_WORK:
            break
        sentence, verdicts, rows = Sentence(row["text"], row["formula"], config), [], rows + 1
        swaps = list(sentence.swaps())
        for _, node, old, new in swaps:
            broken: bool | None = False
            if constraint.breaks:
                broken = is_broken(constraint, sentence.swapped(node, new), sentence.world, judge)
            if broken is None:
                undecided += 1
                continue
            tried[f"{old.name} {new.name}"] += 1
            broke[f"{old.name} {new.name}"] += broken
            verdicts.append(broken)
        if verdicts:
            by_sentence.append(sum(verdicts) / len(verdicts))

    def share(part: float, whole: int) -> float | None:
        return part / whole if whole else None

    return {
        "swap_breaks": share(broke.total(), tried.total()),
        "swap_breaks_and_to_or": share(broke["AND OR"], tried["AND OR"]),
        "swap_breaks_or_to_and": share(broke["OR AND"], tried["OR AND"]),
        "swap_breaks_by_sentence": share(sum(by_sentence), len(by_sentence)),
        "swap_rows": rows,
        "swaps_tried": tried.total(),
        "swaps_undecided": undecided,
    }
