"""The analyses on whatever is called a model: a run, a snapshot, a stranger's folder, or one in memory."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoTokenizer,
    BertConfig,
    BertForMaskedLM,
    GPT2Config,
    GPT2LMHeadModel,
    PreTrainedTokenizerFast,
)

from formsense.probing import ProbingError, load_embeddings
from formsense.trainers import (
    TrainConfig,
    TrainerError,
    evaluate,
    hidden_states,
    sample,
    score_pairs,
    surprisals,
    train_model,
)
from formsense.trainers.analysis.opening import open_model
from formsense.trainers.analysis.scoring import encode

PIECES = ["[CLS]", "[SEP]", "[MASK]", "[UNK]", "dog", "##s", "bark"]
PAIR = [{"sentence_good": "( c )", "sentence_bad": "( c ("}]


def with_pieces(model, folder):
    backend = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(PIECES)}, unk_token="[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    special = dict(zip(("bos_token", "eos_token", "mask_token", "unk_token"), PIECES, strict=False))
    PreTrainedTokenizerFast(tokenizer_object=backend, **special).save_pretrained(folder)
    model.save_pretrained(folder)
    return model.eval()


@pytest.fixture
def gpt2(tmp_path):
    torch.manual_seed(0)
    return with_pieces(
        GPT2LMHeadModel(GPT2Config(vocab_size=7, n_embd=8, n_layer=1, n_head=2, initializer_range=0.5)),
        tmp_path,
    )


def test_surprisals_are_the_models_own_loss_in_bits_with_each_pieces_word(gpt2, tmp_path):
    table, ids = surprisals(tmp_path, ["bark", " dogs  bark"]), torch.tensor([[0, 4, 5, 6, 1]])
    assert table.drop(columns="surprisal").fillna(-1).to_numpy().tolist() == [
        [0, 0, 0, "bark"],
        [0, 1, -1, "[SEP]"],
        [1, 0, 0, "dog"],
        [1, 1, 0, "##s"],
        [1, 2, 1, "bark"],
        [1, 3, -1, "[SEP]"],
    ]
    bits = -gpt2(ids).logits[0, :-1].softmax(1)[range(4), ids[0, 1:]].log2()
    assert table["surprisal"][2:].tolist() == pytest.approx(bits.tolist(), abs=1e-5)
    assert surprisals(tmp_path, ["dogs bark"], end_token=False)["token"].tolist() == ["dog", "##s", "bark"]
    for bad in ("dogs bark", [], ["dog", " "], [None]):
        with pytest.raises(TrainerError, match="a list of sentences"):
            surprisals(tmp_path, bad)


def test_a_strangers_model_is_evaluated_and_read_in_its_own_tokens(gpt2, tmp_path):
    (tmp_path / "text").mkdir()
    (tmp_path / "text/train.txt").write_text("dog\n")
    (tmp_path / "text/test.txt").write_text("dogs bark\n")  # words that the training split lacks
    ids = torch.tensor([[0, 4, 5, 6, 1]])
    out = gpt2(ids, labels=ids, output_hidden_states=True)
    for source in (tmp_path, (gpt2, AutoTokenizer.from_pretrained(tmp_path))):
        assert evaluate(source, tmp_path / "text")["perplexity"]["all"] == pytest.approx(
            math.exp(out.loss.item()), rel=1e-5
        )
        np.testing.assert_allclose(
            hidden_states(source, ["dogs bark"], [0])[1][0], out.hidden_states[1][0, 2].detach(), atol=1e-5
        )
        with pytest.raises(TrainerError, match="untrained needs a run"):
            hidden_states(source, ["dog"], untrained=True)
    with pytest.raises(TrainerError, match="no output layer"):
        surprisals(AutoModel.from_pretrained(tmp_path), ["dog"])


def test_whole_words_hides_a_words_later_pieces(tmp_path):
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.5}
    bert = with_pieces(BertForMaskedLM(BertConfig(vocab_size=7, **shape)), tmp_path)
    pair = [{"sentence_good": "dogs bark", "sentence_bad": "bark"}]
    seen, hidden = (
        bert(torch.tensor([[0, 2, s, 6, 1]])).logits[0, 1].log_softmax(0)[4].item() for s in (5, 2)
    )
    plain, whole = (score_pairs(tmp_path, pair, whole_words=flag).margins[0] for flag in (False, True))
    assert whole - plain == pytest.approx(hidden - seen, abs=1e-5) and abs(hidden - seen) > 0.01


@pytest.mark.parametrize("name", ["medium-lstm", "gpt2"])
def test_a_snapshot_stands_for_the_model_at_its_step(name, corpus, tmp_path):
    done = train_model(corpus, tmp_path, TrainConfig(model=name, layers=1, max_steps=20, snapshots=True))
    first, best = (tmp_path / f"snapshots/step-{step:012d}.safetensors" for step in (0, done["best_step"]))
    analyses = [
        lambda model: evaluate(model, corpus),
        lambda model: sample(model, 5, max_tokens=9),
        lambda model: score_pairs(model, PAIR),
        lambda model: surprisals(model, ["( c )"]).to_numpy(na_value=-1).tolist(),
        lambda model: hidden_states(model, ["( c )"])[-1].tolist(),
        lambda model: load_embeddings(model).vectors.tolist(),
    ]
    for analysis in analyses:
        assert analysis(first) != analysis(best) == analysis(tmp_path)
    np.testing.assert_array_equal(load_embeddings(first).vectors, load_embeddings(tmp_path).initial)
    with pytest.raises(TrainerError, match=r"no snapshot.*run from step-000000000000"):
        sample(tmp_path / "snapshots/step-7.safetensors")
    first.write_bytes(b"cut")
    with pytest.raises(ProbingError, match="damaged"):
        load_embeddings(first)


def test_hidden_states_of_a_slots_model_are_its_encoders(slot_run):
    model, tokenizer = AutoModel.from_pretrained(slot_run), AutoTokenizer.from_pretrained(slot_run)
    x = model.embed_source(model.embedding(tokenizer("same b z", return_tensors="pt").input_ids))
    states = hidden_states(slot_run, ["other a x please", "same b z"], [3, 1])
    for ours, theirs in zip(
        states, (x, torch.nn.TransformerEncoderLayer.forward(model.encoder[0], x)), strict=True
    ):
        np.testing.assert_allclose(ours[1], theirs[0, 1].detach(), atol=1e-5)


def test_embeddings_load_from_a_model_whose_vocabulary_has_no_a(corpus, tmp_path):
    train_model(corpus, tmp_path / "run", TrainConfig(model="gpt2", layers=1, max_steps=1))
    for part in (AutoModelForCausalLM, AutoTokenizer):
        part.from_pretrained(tmp_path / "run").save_pretrained(tmp_path / "model")
    embeddings = load_embeddings(tmp_path / "model")
    assert (embeddings.tokenize("will-eat"), embeddings.tokenize("a")) == (["will-eat"], [])


@pytest.mark.parametrize("end_token", [True, False])
def test_looking_up_a_runs_words_gives_what_its_tokenizer_does(run, slot_run, end_token):
    for folder in (run, slot_run):
        opened = open_model(folder, False, "cpu")
        words = opened.run.tokens[3:]
        for texts in ([" ".join(words), words[0]], [f" {words[0]}\t{words[1]}"], [f"<bos> {words[0]}"]):
            expected = encode(replace(opened, run=None), texts, end_token=end_token)
            assert encode(opened, texts, end_token=end_token) == expected
