"""The fast path against the plain computation: PyTorch's own layers, one sentence at a time."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies as st
from torch.nn import functional as F

from formsense.trainers import TrainConfig
from formsense.trainers.data.batching import IGNORED, epoch_batches, make_batch
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.data.rows import Sentences
from formsense.trainers.kernels import quick_layers
from formsense.trainers.kernels.output_loss import summed_cross_entropy
from formsense.trainers.learners.own import transformer_outputs
from formsense.trainers.models import build_model
from formsense.trainers.models.portable import formsense_layers as layers
from formsense.trainers.tasks import language_model, slots

LENGTHS = [1, 1, 2, 3, 3, 7, 8, 20, 21, 60, 140, *[5] * 30]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def sentences_of(lengths, vocabulary=50):
    lengths = np.array(lengths)
    ids = np.random.default_rng(0).integers(3, vocabulary, lengths.sum())
    return Sentences(ids, np.cumsum(lengths) - lengths, lengths)


def plain_embedding(table, ids):
    width = table.embedding_dim
    waves = [
        [(math.cos if i % 2 else math.sin)(place / 10_000 ** ((i - i % 2) / width)) for i in range(width)]
        for place in range(len(ids))
    ]
    return (table(ids) * math.sqrt(width) + torch.tensor(waves, device=ids.device))[None]


def causal_mask(x):
    return torch.nn.Transformer.generate_square_subsequent_mask(x.shape[1], device=x.device)


def pytorch(layer, *inputs):
    """What PyTorch's own `forward` makes of the layer's weights."""
    return type(layer).__bases__[-1].forward(layer, *inputs)


def plain_loss(model, sentences):
    total = 0
    for start, length in zip(sentences.starts, sentences.lengths, strict=True):
        ids = torch.tensor([1, *sentences.ids[start : start + length], 2], device=model.device)
        lstm = isinstance(model.layers[0], torch.nn.RNNBase)
        x = model.embedding(ids[:-1])[None] if lstm else plain_embedding(model.embedding, ids[:-1])
        for layer in model.layers:
            x = pytorch(layer, x)[0] if lstm else pytorch(layer, x, causal_mask(x))
        total = total + F.cross_entropy(model.output(x[0]), ids[1:], reduction="sum")
    return total


def assert_same_loss_and_gradients(model, fast, plain):
    torch.testing.assert_close(fast, plain, rtol=1e-4, atol=0)
    parameters = list(model.parameters())
    for ours, theirs in zip(*(torch.autograd.grad(x, parameters) for x in (fast, plain)), strict=True):
        assert (ours - theirs).norm() <= 2e-3 * theirs.norm()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("medium-transformer", "blocks"),
        ("medium-transformer", "packed"),
        ("small-transformer", "blocks"),
        ("medium-lstm", "blocks"),
        ("medium-lstm", "tiers"),
        ("medium-lstm", "padded"),
        ("medium-gru", "tiers"),
    ],
)
def test_loss_and_gradients_equal_the_plain_computation(name, layout, device):
    model = build_model(TrainConfig(model=name), 5023).to(device)
    sentences = sentences_of(LENGTHS, 5023)
    batch = make_batch(sentences, np.arange(len(sentences)), layout).to(model.device)
    assert len(batch.shapes) > 1 or layout != "blocks"
    with quick_layers():
        fast = language_model.summed_loss(model, batch)
    assert_same_loss_and_gradients(model, fast, plain_loss(model, sentences))


def test_packed_step_traces_as_one_graph():
    """What a GPU compiles: a break in the graph would be a wait for the host."""
    model, sentences = build_model(TrainConfig(layers=1), 50), sentences_of(LENGTHS)
    compiled = torch.compile(language_model.summed_loss, backend="aot_eager", fullgraph=True, dynamic=False)
    loss = compiled(model, make_batch(sentences, np.arange(len(sentences)), "packed"))
    assert_same_loss_and_gradients(model, loss, plain_loss(model, sentences))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("rows", [10, 128])  # many rows take other kernels
def test_slots_loss_and_gradients_equal_the_plain_computation(slot_corpus, rows, device):
    corpus = load_corpus(slot_corpus)
    config = TrainConfig(
        model="small-slots", layers=2, decoder_layers=2, open_target=0.4, forbidden_target=0.1
    )
    model, data = build_model(config, len(corpus.tokens), corpus.slots).to(device), corpus.splits["train"]
    plain = 0
    for row in range(rows):
        source = torch.tensor(data.source.padded(np.array([row]))[0], device=device)
        kind, first, second = (corpus.tokens[i] for i in source[:3])
        hit, miss, answer = (1.0, 0.0, [1.0, 0, 0]) if kind == "same" else (0.1, 0.4, [0, 1.0, 1])
        wanted = [answer] + [[hit if w in (first, second) else miss for w in ws] for ws in ("abc", "xyz")]
        memory = (8 * model.embedding(source) + model.positions[: len(source)])[None]
        for layer in model.encoder:
            memory = pytorch(layer, memory)
        previous = torch.tensor([[9, *data.target[row, :-1]]], device=device)
        x = 8 * model.decoder_embedding(previous) + model.decoder_positions
        for layer in model.decoder:
            x = pytorch(layer, x, model.encoder_norm(memory), causal_mask(x))
        for head, state, target in zip(model.heads, model.decoder_norm(x)[0], wanted, strict=True):
            plain = (
                plain + F.binary_cross_entropy(head(state).sigmoid(), torch.tensor(target, device=device)) / 3
            )
    with quick_layers():
        fast = slots.summed_loss(model, slots.prepare(model, data, np.arange(rows), config))
    assert_same_loss_and_gradients(model, fast, plain)


@pytest.mark.parametrize("scale", [1, 10, 30, 1000])
def test_output_loss_holds_for_huge_logits(scale):
    torch.manual_seed(0)
    output, x, targets = torch.nn.Linear(8, 9000), torch.randn(150, 8) * scale, torch.randint(9000, (150,))
    targets[::7] = IGNORED
    plain = F.cross_entropy(output(x), targets, reduction="sum")
    assert_same_loss_and_gradients(output, summed_cross_entropy(x, output, targets), plain)


@settings(max_examples=40)
@given(
    st.lists(st.integers(0, 300), min_size=1, max_size=40),
    st.sampled_from(["blocks", "few-blocks", "one-block", "tiers", "packed", "padded"]),
)
def test_every_layout_holds_each_sentence_once_and_whole(lengths, layout):
    sentences = sentences_of(lengths)
    batch = make_batch(sentences, np.arange(len(lengths)), layout)
    found, offset = [], 0
    for height, width in batch.shapes:
        for start in range(offset, offset + height * width, width):
            tokens, targets = (x[start : start + width].tolist() for x in (batch.tokens, batch.targets))
            for begin in (i for i, token in enumerate(tokens) if token == 1):
                end = targets.index(2, begin)
                assert tokens[begin + 1 : end + 1] == targets[begin:end]
                found.append(targets[begin:end])
        offset += height * width
    assert sorted(found) == sorted(part.tolist() for part in np.split(sentences.ids, sentences.starts[1:]))
    assert (batch.targets != IGNORED).sum() == sum(lengths) + len(lengths)


def test_random_batches_ignore_length_and_similar_length_batches_do_not():
    lengths = np.random.default_rng(1).integers(1, 100, 2000)
    spread = {}
    for batching in ("random", "similar-length"):
        batches = epoch_batches(lengths, 128, batching, 0, 0)
        assert sorted(np.concatenate(batches)) == list(range(2000))
        assert not np.array_equal(batches[0], epoch_batches(lengths, 128, batching, 0, 1)[0])
        spread[batching] = np.mean([lengths[rows].std() for rows in batches])
    assert spread["random"] == pytest.approx(lengths.std(), rel=0.05)
    assert spread["similar-length"] < 3


def test_dropout_has_the_right_rate_and_scale_and_follows_the_torch_seed():
    torch.manual_seed(0)
    first, second = (layers.dropout(torch.ones(400_001), 0.2) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.2, abs=0.003)
    assert first.max() == pytest.approx(1.25, abs=1e-4)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.04, abs=0.002)
    assert ((first[1:] == 0) & (first[:-1] == 0)).float().mean() == pytest.approx(0.04, abs=0.002)
    torch.manual_seed(0)
    assert torch.equal(first, layers.dropout(torch.ones(400_001), 0.2))


def test_dropout_is_as_noisy_as_in_the_pytorch_layers():
    """A missing or extra dropout would change the variance of a layer's output."""
    model = build_model(TrainConfig(layers=1, dropout=0.3), 50).train()
    sentences = Sentences(np.array([5, 6, 7]), np.zeros(4000, int), np.full(4000, 3))
    torch.manual_seed(0)
    with torch.no_grad():
        fast = transformer_outputs(model, make_batch(sentences, np.arange(4000), "blocks")).view(4000, 4, 32)
        torch.manual_seed(0)  # so that the input has the same dropout
        before, public = model(torch.tensor([[1, 5, 6, 7]] * 4000), output_hidden_states=True).hidden_states
        plain = pytorch(model.layers[0], before, causal_mask(before))
    for after in (fast, public):
        torch.testing.assert_close(
            (after - before).var(0).mean(1), (plain - before).var(0).mean(1), rtol=0.02, atol=0
        )
