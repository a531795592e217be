"""Each kernel against torch's own arithmetic or finite differences, and `cpu_bf16`."""

import json

import pytest
import torch
from hypothesis import given, settings, strategies as st
from torch.nn import functional as F

from formsense.trainers import TrainConfig, TrainerError, train_model
from formsense.trainers.kernels import products
from formsense.trainers.kernels.block_attention import BlockAttention, Blocks
from formsense.trainers.kernels.gru import by_place, gru
from formsense.trainers.kernels.output_loss import summed_cross_entropy
from formsense.trainers.kernels.short_attention import ShortAttention


def with_gradients(out, *inputs):
    weights = torch.randn(out.shape, generator=torch.Generator().manual_seed(1))
    return out, *torch.autograd.grad((out * weights).sum(), inputs)


@pytest.mark.parametrize(("narrow", "wide"), [(32, 128), (128, 32), (64, 64)])
def test_linear(narrow, wide):
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(narrow, wide), torch.randn(128, 5, narrow, requires_grad=True)
    inputs = x, layer.weight, layer.bias
    ours, plain = (with_gradients(f(*inputs).relu_(), *inputs) for f in (products.linear, F.linear))
    torch.testing.assert_close(ours, plain, rtol=1e-4, atol=1e-4)


@given(st.integers(1, 70), st.integers(1, 70))
def test_transpose(rows, columns):
    x = torch.arange(2.0 * rows * columns).view(rows, -1)[:, ::2]
    assert torch.equal(products.Transpose.apply(x), x.T)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.integers(1, 3), st.integers(1, 9)), min_size=1, max_size=3),
    st.integers(0, 3),
    st.sampled_from([1, 30]),  # scores so large that their exponentials overflow
)
def test_block_attention(shapes, spare, scale):
    torch.manual_seed(0)
    shapes = sorted(shapes, key=lambda shape: -shape[1])
    sizes = [rows * length for rows, length in shapes]
    x = torch.randn(sum(sizes) + spare, 3, 2, 4, dtype=torch.double, requires_grad=True)
    scaled, parts = x * scale, []
    for block, shape in zip(scaled[: sum(sizes)].split(sizes), shapes, strict=True):
        heads = block.view(*shape, 3, 2, 4).permute(2, 0, 3, 1, 4)
        parts.append(F.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).reshape(-1, 8))
    plain = F.pad(torch.cat(parts), (0, 0, 0, spare))
    ours = BlockAttention.apply((x * scale).flatten(1), Blocks(shapes, 2), 0.0)
    torch.testing.assert_close(with_gradients(ours, x), with_gradients(plain, x))


@settings(max_examples=30)
@given(st.lists(st.integers(1, 7), min_size=1, max_size=6))
def test_gru(lengths):
    torch.manual_seed(0)
    lengths = sorted(lengths, reverse=True)
    layer = torch.nn.GRU(3, 4).double()
    x = torch.randn(sum(lengths), 3, dtype=torch.double, requires_grad=True)
    places = by_place([(1, length) for length in lengths])
    plain = torch.cat([layer(row)[0] for row in x.split(lengths)])[places.order]
    inputs = x, *layer.parameters()
    ours = gru(layer, x[places.order], places)
    torch.testing.assert_close(with_gradients(ours, *inputs), with_gradients(plain, *inputs))


def test_short_attention():
    torch.manual_seed(0)
    q, k, v = (torch.randn(length, 2, 4, 6, requires_grad=True) for length in (3, 5, 5))
    hidden = torch.rand(5, 3, 1, 6) < 0.4
    hidden[0] = False
    heads = (each.permute(3, 1, 0, 2) for each in (q, k, v))
    plain = F.scaled_dot_product_attention(*heads, ~hidden.permute(3, 2, 1, 0)).permute(2, 1, 3, 0)
    ours = ShortAttention.apply(q, k, v, hidden, 0.0)
    torch.testing.assert_close(with_gradients(ours, q, k, v), with_gradients(plain, q, k, v))


@pytest.mark.parametrize(
    ("attend", "shape"),
    [
        (lambda x, rate: BlockAttention.apply(x, Blocks(((1, 4), (2, 2)), 2), rate), (8, 12)),
        (lambda x, rate: ShortAttention.apply(*x, None, rate), (3, 3, 2, 2, 2)),
    ],
)
def test_the_gradient_of_attention_sees_its_dropout(attend, shape):
    def attended(x, rate=0.5):
        torch.manual_seed(0)
        return attend(x, rate)

    x = torch.randn(shape, dtype=torch.double, requires_grad=True, generator=torch.Generator().manual_seed(0))
    assert not torch.allclose(attended(x), attended(x, 0.0))
    assert torch.autograd.gradcheck(attended, x)


@pytest.mark.parametrize("sure", [False, True])
def test_the_loss_in_bfloat16_is_close_even_when_it_is_tiny(sure):
    torch.manual_seed(0)
    output, targets = torch.nn.Linear(32, 300), torch.randint(300, (200,))
    x = F.normalize(output.weight.detach()[targets]) * 50 if sure else torch.randn(200, 32)
    inputs = x.requires_grad_(), output.weight, output.bias
    logits = F.linear(*(each.double() for each in inputs))
    plain = with_gradients(F.cross_entropy(logits, targets, reduction="sum"), *inputs)
    with torch.autocast("cpu", torch.bfloat16):
        loss = summed_cross_entropy(x, output, targets)
    assert (plain[0] / len(x) < 0.01) == sure
    for ours, theirs in zip(with_gradients(loss, *inputs), plain, strict=True):
        assert ours.dtype == torch.float32 and 0 < (ours - theirs).norm() < 0.06 * theirs.norm()


@pytest.mark.parametrize("model", ["medium-transformer", "medium-lstm", "medium-gru", "gpt2", "small-slots"])
def test_cpu_bf16_trains_to_nearly_the_same_loss(model, corpus, slot_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})  # or torch imitates it
    data, losses = slot_corpus if model == "small-slots" else corpus, []
    for bf16 in (False, True):
        config = TrainConfig(model=model, layers=1, max_steps=8, warmup_steps=0, batch_size=64, cpu_bf16=bf16)
        losses.append(train_model(data, tmp_path / str(bf16), config, device="cpu")["validation"]["loss"])
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.005)
    assert json.loads((tmp_path / "True/run.json").read_text())["methods"][0]["precision"] == "bfloat16"


def test_cpu_bf16_is_refused_without_the_instructions(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True, "avx512_bf16": False})
    with pytest.raises(TrainerError, match="needs a processor with the instructions"):
        train_model(corpus, tmp_path, TrainConfig(max_steps=1, cpu_bf16=True), device="cpu")
    assert train_model(corpus, tmp_path, TrainConfig(max_steps=1), device="cpu")["steps"] == 1
