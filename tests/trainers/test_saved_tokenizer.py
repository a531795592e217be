"""The tokenizer of a run reads a sentence as training did, inside formsense and outside it."""

import json
import re

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from formsense.trainers import (
    TrainConfig,
    TrainerError,
    export_run,
    publish_run,
    score_pairs,
    surprisals,
    train_model,
)
from formsense.trainers.data.vocabulary import SPECIAL_TOKENS, run_tokenizer

COMPOSED = "ni\u00f1o"
DECOMPOSED = "nin\u0303o"
WORDS = ["un<pad>ded", "<unk>ish", "<unk>", COMPOSED]


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    lines = [f"{first} {second}" for first in WORDS for second in WORDS]
    (folder / "words.txt").write_text("\n".join(lines), encoding="utf-8")
    train_model(folder / "words.txt", folder / "run", TrainConfig(model="gpt2", layers=1, max_steps=1))
    return folder / "run"


def test_a_word_with_a_special_token_inside_stays_whole(gpt2):
    sentence = " ".join(WORDS)
    assert AutoTokenizer.from_pretrained(gpt2).tokenize(sentence) == WORDS
    for model in (gpt2, AutoModelForCausalLM.from_pretrained(gpt2)):
        assert list(surprisals(model, [sentence])["token"]) == [*WORDS, "<eos>"]
    with pytest.raises(TrainerError, match="does not know '<unk>ly'"):
        score_pairs(gpt2, [{"sentence_good": "<unk>", "sentence_bad": "<unk>ly"}])


def test_an_accent_is_read_alike_in_either_form_unless_the_vocabulary_tells_them_apart(gpt2):
    assert AutoTokenizer.from_pretrained(gpt2).tokenize(DECOMPOSED) == [COMPOSED]
    both = run_tokenizer([*SPECIAL_TOKENS, COMPOSED, DECOMPOSED])
    assert both.encode(f"{COMPOSED} {DECOMPOSED}") == [1, 3, 4]


def test_padding_changes_no_logit_of_an_export(gpt2, tmp_path):
    saved = gpt2 / "tokenizer_config.json"
    assert json.loads(saved.read_text())["padding_side"] == "right"
    model = AutoModelForCausalLM.from_pretrained(export_run(gpt2, tmp_path))
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    batch = tokenizer([COMPOSED, " ".join(WORDS)], padding=True, return_tensors="pt")
    beside = model(**batch).logits[0, batch["attention_mask"][0].bool()]
    torch.testing.assert_close(beside, model(**tokenizer(COMPOSED, return_tensors="pt")).logits[0])


def test_the_code_on_a_card_loads_the_runs_own_tokenizer(hub, corpus, tmp_path):
    train_model(corpus, tmp_path, TrainConfig(model="qwen2", layers=1, max_steps=1))
    publish_run(tmp_path, "me/qwen")
    card = hub.files("me/qwen", "model")["README.md"].decode()
    names = {}
    exec(re.search("```python(.*?)```", card, re.DOTALL)[1], names)
    assert names["tokenizer"].encode("( will-eat )") == [1, 3, 6, 4]
