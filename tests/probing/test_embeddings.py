import gzip
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from formsense.probing import ProbingError, load_embeddings, probe_classes

TOKENS, VECTORS = ["and", "même", "or"], np.array([[1, 2], [0.5, -1], [0, 3]], dtype=np.float32)
TEXT = "and 1 2\nmême 0.5 -1\nor 0 3\n".encode()
BINARY = [word.encode() + b" " + row.tobytes() for word, row in zip(TOKENS, VECTORS, strict=True)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", TEXT),
        ("gaps.txt", TEXT.replace(b"\n", b"\n\n")),
        ("plain.vec", b"3 2\n" + TEXT),
        ("spaces.vec", b"3 2\n" + TEXT.replace(b"\n", b" \n")),
        ("windows.vec", b"\xef\xbb\xbf3 2\r\n" + TEXT.replace(b"\n", b"\r\n")),
        ("windows.txt", b"\xef\xbb\xbf" + TEXT + b"\n\n"),
        ("packed.vec.gz", gzip.compress(b"3 2\n" + TEXT, mtime=0)),
        ("gensim.bin", b"3 2\n" + b"".join(BINARY)),
        ("google.bin.gz", gzip.compress(b"3 2\n" + b"\n".join(BINARY) + b"\n", mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_vector_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    loaded = load_embeddings(tmp_path / name)
    assert list(loaded.tokens) == TOKENS
    assert (loaded.vectors == VECTORS).all()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("short.vec", b"3 2\nand 1 2\n", "promises 3 rows, but the file has 1"),
        ("long.vec", b"2 2\n" + TEXT, "promises 2 rows, but the file has 3"),
        ("lone.txt", TEXT + b"but 7\n", "line 4: expected a word and 2 numbers"),
        ("word.txt", TEXT + b"but 7 x\n", "line 4: expected a word and 2 numbers"),
        ("surplus.txt", TEXT + b"route 66 1 2\n", "but found 3 numbers"),
        ("mac.txt", TEXT.replace(b"\n", b"\r"), "lone carriage return"),
        ("empty.txt", b"", "no vectors"),
        ("latin.txt", TEXT.decode().encode("latin-1"), "not UTF-8"),
        ("huge.bin", b"99999999999 300\n", "promises 99999999999 rows"),
        ("cut.bin", b"3 2\n" + b"".join(BINARY)[:-1], "ends within a row"),
        ("long.bin", b"2 2\n" + b"".join(BINARY), "promises 2 rows"),
        ("glove.bin", TEXT, "--text"),
        ("fasttext.bin", bytes.fromhex("ba164f2f0c000000"), "whole fastText model"),
        ("broken.vec.gz", TEXT, "Cannot read"),
        ("broken.npz", TEXT, "not an .npz file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files_are_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ProbingError, match=message):
        load_embeddings(tmp_path / name)


def test_a_repeated_word_is_reported(tmp_path):
    (tmp_path / "v.txt").write_bytes(b"and 9 9\n" + TEXT)
    with pytest.warns(UserWarning, match="repeats 1 tokens"):
        loaded = load_embeddings(tmp_path / "v.txt")
    assert list(loaded.tokens) == TOKENS
    assert loaded.vectors.tolist() == [[9, 9], [0.5, -1], [0, 3]]


def test_npz(tmp_path):
    np.savez(tmp_path / "v.npz", tokens=[word.encode() for word in TOKENS], vectors=VECTORS)
    assert load_embeddings(tmp_path / "v.npz").rows(["or", "me\u0302me"]) == [2, 1]
    np.savez(tmp_path / "v.npz", tokens=TOKENS[:2], vectors=VECTORS)
    with pytest.raises(ProbingError, match="each of 2 tokens"):
        load_embeddings(tmp_path / "v.npz")
    np.savez(tmp_path / "v.npz", VECTORS)
    with pytest.raises(ProbingError, match="but has 'arr_0'"):
        load_embeddings(tmp_path / "v.npz")


class Marker:
    """Unpickling this creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["v.npz", "v.kv", "v.bin", "v.txt", "v.npy"])
def test_no_pickle_is_read(tmp_path, name):
    marker = Marker(tmp_path / "unpickled")
    if name == "v.npz":
        np.savez(tmp_path / name, tokens=np.array([marker], dtype=object), vectors=VECTORS[:1])
    else:
        (tmp_path / name).write_bytes(pickle.dumps(marker))
    with pytest.raises(ProbingError):
        load_embeddings(tmp_path / name)
    assert not marker.path.exists()


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(ProbingError, match=r'pip install "./packages/probing\[transformers\]"'):
        load_embeddings(tmp_path)


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.bin.gz"])
def test_what_gensim_writes(tmp_path, name):
    KeyedVectors = pytest.importorskip("gensim.models").KeyedVectors

    written = KeyedVectors(300)
    written.add_vectors([f"wört{n}" for n in range(1000)], np.random.default_rng(0).normal(size=(1000, 300)))
    written.save_word2vec_format(str(tmp_path / name), binary="bin" in name)
    loaded = load_embeddings(tmp_path / name)
    assert list(loaded.tokens) == written.index_to_key and (loaded.vectors == written.vectors).all()


@pytest.mark.parametrize(
    ("name", "content", "token", "note"),
    [
        ("v.bin", b"4 2\ncaf\xc3 " + bytes(8) + b"".join(BINARY), "caf\ufffd", "middle of a letter"),
        ("v.txt", b"caf\xc3 0 0\n" + TEXT, "caf\ufffd", "middle of a letter"),
        ("v.txt", b". . . 0 0\n" + TEXT, ". . .", "a space in them"),
        ("v.vec", b"4 2\nat home 0 0\n" + TEXT, "at home", "a space in them"),
    ],
    ids=range(4),
)
def test_one_odd_token_does_not_cost_the_file(tmp_path, name, content, token, note):
    (tmp_path / name).write_bytes(content)
    with pytest.warns(UserWarning, match=note):
        loaded = load_embeddings(tmp_path / name)
    assert list(loaded.tokens) == [token, *TOKENS] and (loaded.vectors[1:] == VECTORS).all()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A tiny GPT-2, whose vocabulary has both "and" (as in "sand") and "Ġand" (the word)."""
    from transformers import GPT2Config, GPT2LMHeadModel, GPT2Tokenizer

    merges = [
        tuple(pair.split()) for pair in ("a n", "an d", "Ġ and", "o r", "Ġ or", "s o", "Ġ so", "a s", "Ġ as")
    ]
    tokens = ["<|endoftext|>", *"Ġandors", *map("".join, merges)]
    folder = tmp_path_factory.mktemp("model")
    GPT2Tokenizer(vocab={token: i for i, token in enumerate(tokens)}, merges=merges).save_pretrained(folder)
    network = GPT2LMHeadModel(
        GPT2Config(vocab_size=len(tokens) + 3, n_embd=4, n_layer=1, n_head=1, n_positions=4)
    )
    network.save_pretrained(folder)
    return folder, tokens, network.transformer.wte.weight.detach().numpy()


def test_a_models_words_are_read_as_inside_a_sentence(model):
    folder, tokens, weights = model
    loaded = load_embeddings(folder)
    assert list(loaded.tokens) == tokens
    assert (loaded.vectors[loaded.rows(["and"])] == weights[tokens.index("Ġand")]).all()
    classes = {"join": ["and", "or", "sand"], "cause": ["so", "Ġas", "an"]}
    with pytest.raises(
        ProbingError, match=r"2 of 6 words.*'sand' is 3 pieces \(Ġ \+ s \+ and\); 'an' is 2 pieces"
    ):
        probe_classes(loaded, classes)
    with pytest.warns(UserWarning, match="'sand', 'an'"):
        result = probe_classes(loaded, classes, skip_missing=True)
    assert (result.tokens, result.skipped) == (("Ġand", "Ġor", "Ġso", "Ġas"), ("sand", "an"))
    with pytest.raises(ProbingError, match="'and' and 'Ġand' are one token"):
        probe_classes(loaded, {"join": ["and", "or"], "cause": ["so", "Ġand"]})


def test_an_incomplete_model_folder_is_refused(model, tmp_path):
    from safetensors.numpy import load_file, save_file

    (tmp_path / "config.json").write_bytes((model[0] / "config.json").read_bytes())
    (tmp_path / "pytorch_model.bin").write_bytes(pickle.dumps({}))
    with pytest.raises(ProbingError, match="never read"):
        load_embeddings(tmp_path)
    weights = load_file(model[0] / "model.safetensors")
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(ProbingError, match="tokenizer"):
        load_embeddings(tmp_path)
    del weights["transformer.wte.weight"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(ProbingError, match="do not include its input embeddings"):
        load_embeddings(tmp_path)


def test_only_a_models_name_is_looked_up(tmp_path, monkeypatch):
    asked = []

    def unreachable(name, file):
        asked.append(name)
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    for path in ("runs/typo", "typo.vec", "./typo", str(tmp_path / "typo")):
        with pytest.raises(ProbingError, match="There is no file or folder"):
            load_embeddings(path)
    with pytest.raises(ProbingError, match=r"not a file or folder.*no route"):
        load_embeddings("someone/model")
    assert asked == ["someone/model"]


@pytest.mark.parametrize("text", ["a 1 2\nb 3 4 c 5 6\n", "a 0.1 x 0.3\n"])
def test_a_damaged_row_is_not_a_token_with_spaces(text, tmp_path):
    (tmp_path / "v.txt").write_text(text)
    with pytest.raises(ProbingError, match="expected a word"):
        load_embeddings(tmp_path / "v.txt")


def test_a_long_exponent_in_the_first_row_does_not_change_the_width(tmp_path):
    (tmp_path / "v.txt").write_text("a 1e-0005 2\nb 3 4\n")
    assert load_embeddings(tmp_path / "v.txt").vectors.shape == (2, 2)
