"""Reads word vectors from wherever users keep them. Nothing here ever unpickles."""

import warnings
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from ..embeddings import Embeddings
from ..errors import ProbingError, listed
from . import files
from .pretrained import load_model
from .word2vec import load_word2vec

PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".ckpt", ".model", ".kv", ".joblib")
FILES = (".npz", ".npy", ".txt", ".vec", ".bin", ".gz", ".bz2", ".csv", ".tsv", ".safetensors", *PICKLES)


def load_embeddings(path: str | Path, *, binary: bool | None = None) -> Embeddings:
    """Input embeddings from a run folder, one of its snapshots, an `.npz` file, a word2vec, GloVe or fastText
    `.vec` file, or a `transformers` model given by folder or by name.

    A vector file is taken as binary if its name ends in `.bin` or `.bin.gz`, unless `binary` says otherwise.

    - `path`: the folder, file or name.

    Returns an `Embeddings`.
    """
    source, path = str(path), Path(path).expanduser()
    if path.is_dir():
        if (path / "run.json").exists():
            return _load_run(path)
        if (path / "config.json").exists():
            return load_model(str(path))
        raise ProbingError(
            f"{path} is neither a run folder (no run.json) nor a model folder (no config.json)."
        )
    suffix = path.suffix.lower()
    if not path.exists():
        in_a_folder = len(path.parts) > 2 or (len(path.parts) == 2 and path.parent.exists())
        if suffix in FILES or in_a_folder or source.startswith((".", "/", "~")):
            raise ProbingError(f"There is no file or folder {source}.")
        return load_model(source)
    if suffix in PICKLES:
        raise ProbingError(
            f"{path} looks like a pickle, which can run code, so it is not read. Export the vectors with "
            "gensim's save_word2vec_format, or with numpy.savez(file, tokens=..., vectors=...)."
        )
    if suffix == ".safetensors":
        return _load_snapshot(path)
    if suffix in (".npz", ".npy"):
        return _load_npz(path)
    return load_word2vec(path, ".bin" in path.name.lower()[-8:] if binary is None else binary)


def _load_run(folder: Path) -> Embeddings:
    record = files.read_json(folder / "run.json")
    if not (folder / "done.json").exists():
        raise ProbingError(
            f"The run in {folder} is unfinished: it has no done.json. Resume its training first."
        )
    corpus = record.get("corpus", {})
    classes = corpus.get("token_classes", {}) if isinstance(corpus, dict) else None
    if not isinstance(classes, dict) or not all(isinstance(words, list) for words in classes.values()):
        raise ProbingError(
            f"{folder / 'run.json'}: corpus.token_classes must map each class to a list of tokens."
        )
    return replace(_load_npz(folder / "embeddings.npz"), classes=classes)


def _load_snapshot(path: Path) -> Embeddings:
    folder = path.resolve().parent
    if folder.name != "snapshots" or not (folder.parent / "run.json").exists():
        raise ProbingError(f"{path} is not in the snapshots of a run. For a model, give its folder.")
    run = _load_run(folder.parent)
    try:
        with safe_open(path, "numpy") as file:
            vectors = file.get_tensor((file.metadata() or {}).get("embedding", "embedding.weight"))
        return replace(run, vectors=vectors)
    except (SafetensorError, ValueError) as error:
        raise ProbingError(f"{path} is damaged, or is from another run ({error}).") from None


def _load_npz(path: Path) -> Embeddings:
    advice = "Write it with numpy.savez(file, tokens=numpy.array(words, dtype=str), vectors=matrix)."
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            names = archive.files
            arrays = {
                name: archive[name] for name in ("tokens", "vectors", "final", "initial") if name in names
            }
            # A run keeps them so where one long token would pad all the others.
            lines = archive["token_lines"].tobytes().decode().split("\n") if "token_lines" in names else None
    except OSError as error:
        raise ProbingError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ProbingError(f"{path} is not an .npz file of plain arrays ({error}). {advice}") from None
    tokens = arrays.pop("tokens", None) if lines is None else np.array(lines, dtype=np.dtypes.StringDType())
    vectors = arrays.get("vectors", arrays.get("final"))
    if tokens is None or vectors is None:
        raise ProbingError(
            f"{path} needs the arrays 'tokens' and 'vectors', but has {listed(names)}. {advice}"
        )
    if (
        tokens.ndim != 1
        or tokens.dtype.kind not in "UST"
        or any(a.dtype.kind not in "fiu" for a in arrays.values())
    ):
        raise ProbingError(f"{path}: 'tokens' must be a list of strings, and the vectors numbers. {advice}")
    try:
        words = (np.char.decode(tokens, "utf-8") if tokens.dtype.kind == "S" else tokens).tolist()
        embeddings = Embeddings(tokens=words, vectors=vectors, initial=arrays.get("initial"))
    except ValueError as error:
        raise ProbingError(f"{path}: {error}") from None
    if repeats := len(words) - len(set(words)):
        warnings.warn(f"{path} repeats {repeats} tokens. The first vector of each is used.", stacklevel=3)
    return embeddings
