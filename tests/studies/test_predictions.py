"""Metrics that read next-token probabilities, or score several places in a row."""

import math
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings, strategies as st
from transformers import AutoModelForCausalLM, AutoTokenizer

from formsense.logic_corpora import ngram_predictions
from formsense.logic_corpora.instruments.ngrams import token_probabilities
from formsense.studies import load_study, metric, read_grammar, run_study
from formsense.studies.planning.plans import make_plans
from formsense.trainers import TrainerError

pytestmark = pytest.mark.usefixtures("undrawn")

TEXTS = st.lists(st.lists(st.sampled_from("abc"), max_size=6).map(" ".join), min_size=1, max_size=8)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(TEXTS, TEXTS, st.integers(1, 5))
def test_the_ngram_models_predictions_add_up_and_agree_with_its_scores(train, asked, order):
    expected = ngram_predictions(pa.array(train), pa.array(asked), list("abc"), order)
    scores = list(token_probabilities(pa.array(train), pa.array(asked), list("abc")))[order - 1]
    columns = [".abc".index(word) for text in asked for word in (*text.split(), ".")]
    assert expected.sum(1) == pytest.approx(1) and expected[range(len(columns)), columns] == pytest.approx(
        scores
    )


@pytest.mark.parametrize("lengths", [{"max_length": 5}, {"min_length": 3, "max_length": 6}, {}])
def test_the_ideal_learners_tokens_against_a_list_of_all_sentences(lengths, tmp_path):
    """The grammar is ambiguous and left-recursive, and has an empty rule."""
    (tmp_path / "g.cfg").write_text("S -> S A [1] | a S b [1] | A [9]\nA -> a [2] | b [2] | <empty> [1]")
    grammar = read_grammar(tmp_path / "g.cfg", **lengths)
    every = [" ".join("ab"[bit] for bit in bits) for size in range(13) for bits in np.ndindex(*[2] * size)]
    chances = dict(zip(every, np.exp(grammar.log_probabilities(every)), strict=True))
    text = "a b a b"
    starts = [sum(chances[each] for each in every if each.startswith(text[:end])) for end in (0, 1, 3, 5, 7)]
    wanted = -np.diff(np.log([*starts, chances[text]]))
    assert grammar.token_losses(text) == pytest.approx(wanted, abs=1e-9 if lengths else 0.01)


def words(rng):
    while True:
        yield {"text": " ".join(rng.choice(list("abc"), rng.integers(1, 5), p=[0.7, 0.2, 0.1]))}


@metric(better="higher")
def chance_of_b(item):
    return [(f"place={place}", own["b"]) for place, own in enumerate(item.predictions)]


@metric(better="lower")
def disagreement(item):
    both = zip([*item.target, "<eos>"], item.predictions, item.surprisals, strict=True)
    return max(abs(math.log2(own[word]) + bits) for word, own, bits in both)


def study(*metrics):
    return {
        "seeds": 1,
        "corpus": {"generator": words, "train_size": 200, "validation_size": 20, "test_size": 40},
        "training": {"model": "small-lstm", "max_steps": 10},
        "measure": {"metrics": list(metrics)},
    }


def test_each_group_of_places_counts_equally(tmp_path):
    run_study(study(chance_of_b, disagreement), tmp_path, workers=1)
    done = load_study(tmp_path)
    model = AutoModelForCausalLM.from_pretrained(done.runs["folder"][0])
    tokenizer = AutoTokenizer.from_pretrained(done.runs["folder"][0])
    by_place = defaultdict(list)
    for text in done.items.query("scorer == 'model'")["target"]:
        ids = torch.tensor([tokenizer.convert_tokens_to_ids(["<bos>", *text.split()])])
        for place, own in enumerate(model(ids).logits[0].softmax(1)):
            by_place[f"place={place}"].append(own[tokenizer.convert_tokens_to_ids("b")].item())
    wanted = {group: np.mean(own) for group, own in by_place.items()}
    wanted["all"] = np.mean(list(wanted.values()))
    final = done.measurements.query("step.isna()").set_index(["metric", "group"])["value"]
    assert final["chance_of_b"][list(wanted)].to_dict() == pytest.approx(wanted, abs=1e-5)
    assert final["chance_of_b_ngram", "place=0"] == pytest.approx(0.2, abs=0.08)
    assert max(final[f"disagreement{scorer}", "all"] for scorer in ("", "_ngram", "_untrained")) < 1e-4


@pytest.mark.parametrize("value", [[1, 2], [("no kind", 1)], [("place=1", "yes")]])
def test_a_malformed_part_is_refused_before_training(value, tmp_path):
    def odd(item):
        return value

    with pytest.raises(TrainerError, match="it may yield pairs such as"):
        run_study(study(odd), tmp_path, workers=1)
    assert not (tmp_path / "runs").exists()


def test_an_edit_to_a_metrics_data_gives_a_new_result_and_the_same_run(tmp_path):
    """The threshold changes no value on made-up answers."""
    (tmp_path / "g.cfg").write_text("S -> a S | b")
    (tmp_path / "m.py").write_text(
        "from pathlib import Path\n"
        "LEAST = float(Path(__file__).with_name('least.txt').read_text())\n"
        "def high(item): return item.surprisals[0] > LEAST\n"
    )
    (tmp_path / "s.toml").write_text('seeds = 1\ncorpus.grammar = "g.cfg"\nmeasure.metrics = ["m.py:high"]')
    jobs = []
    for least in ("5", "6", "5"):
        (tmp_path / "least.txt").write_text(least)
        jobs += make_plans([tmp_path / "s.toml"], None, {"corpus.train_size": 50})[0].jobs
    assert jobs[0].result == jobs[2].result != jobs[1].result and jobs[0].run == jobs[1].run


def test_training_for_a_swept_value_beats_the_models(tmp_path):
    (tmp_path / "g.cfg").write_text("S -> a S | b")
    (tmp_path / "s.toml").write_text(
        'seeds = 1\ncorpus = { grammar = "g.cfg", train_size = [50, 60] }\ntraining.model = "small-lstm"\n'
        '[training_for]\n"train_size = 60".hidden = 6\nsmall-lstm.hidden = 5'
    )
    assert [job.config.hidden for job in make_plans([tmp_path / "s.toml"], None, {})[0].jobs] == [5, 6]
    with pytest.raises(TrainerError, match=r"matches none of .*train_size=50, train_size=70"):
        make_plans([tmp_path / "s.toml"], None, {"corpus.train_size": [50, 70]})
