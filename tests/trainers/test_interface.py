"""Our own models as other people's tools meet them: hooks, caches, attentions and loading elsewhere."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings, strategies as st
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from formsense.trainers import (
    TrainConfig,
    TrainerError,
    evaluate,
    export_run,
    publish_run,
    sample,
    score_pairs,
    surprisals,
    train_model,
)
from formsense.trainers.learners import as_learner
from formsense.trainers.models import build_model
from formsense.trainers.models.portable.formsense_base import CACHE

OURS = ["medium-transformer", "medium-lstm", "medium-gru"]
VARIANTS = {
    "medium-rnn": {"model": "medium-rnn"},
    "rotary": {"positions": "rotary", "convolution": 3},
    "offset": {"positions": "offset"},
}
SLOTS = [{"name": name, "words": list(name)} for name in ("ab", "cde", "fg")]
IDS = torch.tensor([[1, 3, 4, 5, 6, 7], [0, 0, 1, 7, 3, 4], [1, 5, 5, 3, 0, 0]])


def config_of(name, **more):
    return TrainConfig(**VARIANTS.get(name, {"model": name}), layers=2, **more)


def untrained(name):
    return build_model(config_of(name), 8, SLOTS).eval()


def patch(place, change):
    def hook(module, inputs, output):
        patched = (output[0] if isinstance(output, tuple) else output).clone()
        patched[:, place] += change * torch.linspace(-1, 1, patched.shape[2])
        return (patched, *output[1:]) if isinstance(output, tuple) else patched

    return hook


@pytest.mark.parametrize("name", [*OURS, "medium-rnn", "offset", "gpt2", "llama"])
def test_a_patch_changes_the_logits_there_and_later_and_nowhere_earlier(name):
    model, ids = untrained(name), IDS[:2]
    first, last = as_learner(model).sites().values()
    plain = model(ids, attention_mask=ids > 0).logits
    for layer, reached in ((first, [3, 4, 5]), (last, [3])):
        with layer.register_forward_hook(patch(3, 5)):
            moved = (model(ids, attention_mask=ids > 0).logits - plain).abs().amax(2)
        assert [row.nonzero()[:, 0].tolist() for row in moved] == [reached] * 2


def test_a_patch_in_a_slots_model_is_used_with_a_target_and_in_greedy_decoding():
    model, target = untrained("small-slots"), torch.tensor([[0, 2, 5]] * 3)
    plain = model(IDS, target=target).logits
    with model.decoder[0].register_forward_hook(patch(1, 5)):
        assert (model(IDS, target=target).logits != plain).any(0).tolist() == [0, 0, 1, 1, 1, 0, 0]
    with model.encoder[0].register_forward_hook(patch(2, 5)):
        assert (model(IDS, target=target).logits != plain).all()
    outputs = set()
    for change in (-50, 50):
        with model.decoder[0].register_forward_hook(patch(0, change)):
            outputs.add(model.produce(IDS)[0])
    assert len(outputs) == 2


def test_hooks_on_a_loaded_model_reach_sampling_and_scoring(run, corpus):
    model, shapes = AutoModelForCausalLM.from_pretrained(run).train(), []
    with model.layers[0].register_forward_hook(lambda module, inputs, out: shapes.append(out.shape)):
        assert sample(model, 20) == sample(run, 20)
    assert shapes[0] == (20, 1, model.config.hidden_size) and model.training
    assert evaluate(model, corpus)["loss"]["all"] == pytest.approx(
        evaluate(run, corpus)["loss"]["all"], rel=1e-5
    )
    with model.layers[-1].register_forward_hook(lambda module, inputs, out: 0 * out):
        assert sample(model, 20) != sample(run, 20)
        assert evaluate(model, corpus)["loss"]["all"] > 1.5 > evaluate(run, corpus)["loss"]["all"]


@pytest.mark.parametrize("name", [*OURS, "rotary"])
@settings(max_examples=25)
@given(st.lists(st.booleans(), min_size=12, max_size=12), st.sets(st.integers(1, 5)))
def test_any_padding_and_any_division_over_a_cache_give_the_logits_of_the_bare_row(name, real, cuts):
    model, real = untrained(name), torch.tensor(real).view(2, 6)
    ids, cache, parts = IDS[:2].clamp(min=1), None, []
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), 6], strict=True):
        out = model(ids[:, start:stop], real[:, :stop], use_cache=True, past_key_values=cache)
        cache = out[CACHE]
        parts.append(out.logits)
    for row, logits, kept in zip(ids, torch.cat(parts, 1), real, strict=True):
        if kept.any():
            torch.testing.assert_close(logits[kept], model(row[kept][None]).logits[0], atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", [*OURS, "rotary"])
@pytest.mark.parametrize("beams", [1, 3])
def test_generate_reads_each_token_once(name, beams):
    model, lengths = untrained(name), []
    options = {"attention_mask": IDS[:2] > 0, "max_new_tokens": 5, "min_new_tokens": 5, "num_beams": beams}
    with model.layers[0].register_forward_hook(lambda module, inputs, out: lengths.append(out.shape[1])):
        cached = model.generate(IDS[:2], **options)
    assert lengths == [6, 1, 1, 1, 1]
    assert torch.equal(cached, model.generate(IDS[:2], use_cache=False, **options))


@pytest.mark.parametrize("name", [*OURS, "small-slots"])
def test_vectors_can_stand_in_for_tokens_and_have_a_gradient(name):
    model = untrained(name)
    vectors = model.get_input_embeddings()(IDS).detach().requires_grad_()
    logits = model(inputs_embeds=vectors, attention_mask=IDS > 0).logits
    assert torch.equal(logits, model(IDS).logits)
    (logits[0, -1] ** 2).sum().backward()
    assert vectors.grad[0].abs().sum(1).all() and not vectors.grad[1:].any()
    with pytest.raises(TrainerError, match="either input_ids or inputs_embeds"):
        model(IDS, inputs_embeds=vectors)


def test_attentions_are_those_of_pytorchs_own_module():
    model, future = untrained("medium-transformer"), torch.ones(6, 6, dtype=torch.bool).triu(1)
    out = model(IDS[:1], output_attentions=True, output_hidden_states=True)
    for layer, x, weights in zip(model.layers, out.hidden_states, out.attentions, strict=False):
        torch.testing.assert_close(
            weights, layer.self_attn(x, x, x, attn_mask=future, average_attn_weights=False)[1]
        )
    assert (
        len(out.attentions) == 2 and untrained("medium-lstm")(IDS, output_attentions=True).attentions is None
    )

    slots = untrained("small-slots")
    out = slots(IDS, output_attentions=True, output_hidden_states=True)
    x = out.encoder_hidden_states[0]
    theirs = slots.encoder[0].self_attn(x, x, x, key_padding_mask=IDS == 0, average_attn_weights=False)[1]
    torch.testing.assert_close(out.encoder_attentions[0], theirs)
    assert (out.cross_attentions[0].shape, out.decoder_attentions[0].shape) == ((3, 8, 3, 6), (3, 8, 3, 3))


WITHOUT_FORMSENSE = """
import json, sys
sys.modules["formsense"] = None  # so that importing it fails
import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, pipeline
found = []
for name, text in json.loads(sys.argv[1]):
    inputs = AutoTokenizer.from_pretrained(name, trust_remote_code=True)(text, return_tensors="pt")
    model = AutoModel.from_pretrained(name, trust_remote_code=True)
    assert type(model).__module__.startswith("transformers_modules")
    found.append({"logits": model(**inputs).logits.tolist()})
    if model.can_generate():
        writer = pipeline("text-generation", name, trust_remote_code=True)
        found[-1]["text"] = writer(text + " ", max_new_tokens=4, do_sample=False)[0]["generated_text"]
print(json.dumps(found))
"""


def test_every_architecture_loads_where_formsense_cannot_be_imported(
    hub, corpus, slot_run, tmp_path, request
):
    cases = [(str(slot_run), "same b z")]
    for name in (*OURS, *VARIANTS):
        train_model(corpus, tmp_path / name, config_of(name, max_steps=10))
        cases.append((str(tmp_path / name), "( ( &2"))
    for run in sorted((request.config.rootpath / "tests/end_to_end/data").glob("release-0.1/study/runs/*")):
        copy = export_run(run, tmp_path / run.name)
        cases.append((str(copy), AutoTokenizer.from_pretrained(run).decode([3, 4])))
    publish_run(tmp_path / OURS[0], "me/model")
    command = [sys.executable, "-c", WITHOUT_FORMSENSE, json.dumps([*cases, ("me/model", "( ( &2")])]
    ended = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"HF_HOME": str(tmp_path)}
    )
    assert ended.returncode == 0, ended.stderr
    assert len(cases) == 9
    for (name, text), theirs in zip([*cases, cases[1]], json.loads(ended.stdout), strict=True):
        model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
        inputs = tokenizer(text, return_tensors="pt")
        assert torch.equal(torch.tensor(theirs["logits"]), model(**inputs).logits)
        if model.can_generate():
            written = model.generate(**inputs, max_new_tokens=4, use_cache=False)[0]
            assert theirs["text"] == tokenizer.decode(written, skip_special_tokens=True)


def test_formsense_runs_no_code_from_a_folder_and_exports_none(run, corpus, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    for path in folder.glob("*.py"):
        path.write_text("raise SystemExit('this was run')")
    assert evaluate(folder, corpus) == evaluate(run, corpus)
    copy = export_run(folder, tmp_path / "copy")
    assert (copy / "formsense_base.py").read_bytes() == (run / "formsense_base.py").read_bytes()
    (folder / "run.json").unlink()
    assert surprisals(folder, ["( c )"]).equals(surprisals(run, ["( c )"]))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "a-strangers"}))
    with pytest.raises(TrainerError, match="custom code"):
        score_pairs(folder, [{"sentence_good": "c", "sentence_bad": "c c"}])
