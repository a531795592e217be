"""Uploads a finished run to the Hugging Face Hub, with its model card."""

import json
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from ..errors import TrainerError
from ..files import read_if_whole
from ..hub import REPOSITORY, plain_errors
from .exporting import export_run
from .folder import RUN_FILES, read_finished

_REMOTE_CODE = (
    "`trust_remote_code` runs the `formsense_*.py` files of this repository, which define the model.\n"
)
_PADDING = (
    "The tokenizer pads on the right, which suits scoring. To `generate` from prompts of several lengths at "
    'once, call it with `padding_side="left"`.\n'
)
_LOADERS = {
    "causal": ("AutoModelForCausalLM", "text-generation"),
    "masked": ("AutoModelForMaskedLM", "fill-mask"),
    "slots": ("AutoModel", None),
}


def publish_run(run: str | Path, repository: str, *, private: bool = False) -> str:
    """Upload a finished run and its model card in one commit, and return the commit's URL.

    - `run`: a run folder.
    - `repository`: the name on the Hub, as USER/REPO.
    - `private`: whether a new repository is hidden from others.

    Returns the URL, as a string.
    """
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    record, done = read_finished(Path(run))
    check_publishable(record["settings"])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        files = {path.name: path.read_bytes() for path in sorted(export_run(run, scratch).iterdir())}
    check_can_publish(repository)
    files["run.json"] = _without_paths(record)
    files["README.md"] = _card(repository, record, done).encode()
    api = HfApi()
    with plain_errors(repository):
        api.create_repo(repository, private=private or None, exist_ok=True)
        info = api.model_info(repository)
        if private and not info.private:
            raise TrainerError(f"{repository} exists and is public. Make it private on the Hub first.")
        remote = {file.rfilename for file in info.siblings or []}
        _check_replaceable(repository, remote, partial(api.hf_hub_download, repository, revision=info.sha))
        stale = remote & set(RUN_FILES) - set(files)
        operations: list[Any] = [CommitOperationAdd(name, content) for name, content in files.items()]
        operations += [CommitOperationDelete(name) for name in sorted(stale)]
        return api.create_commit(
            repository, operations, commit_message=f"Publish run {record['id']}", parent_commit=info.sha
        ).commit_url


def _without_paths(record: dict[str, Any]) -> bytes:
    """A path tells of the user's machine, and the notes on reading a corpus quote paths and words."""
    corpus = record["corpus"] | {"notes": []}
    if not corpus["revision"]:
        corpus["source"] = PureWindowsPath(corpus["source"]).name  # which splits at either kind of slash
    return (json.dumps(record | {"corpus": corpus}, indent=2) + "\n").encode()


def _check_replaceable(repository: str, remote: set[str], download: Callable[[str], Any]) -> None:
    """It must hold an earlier run, or be as the Hub's site makes a new one: its card has only metadata."""
    if "run.json" in remote and read_if_whole(Path(download("run.json")), "id", "settings", "corpus"):
        return
    card = Path(download("README.md")).read_bytes() if "README.md" in remote else b""
    blank = set() if re.sub(rb"\A---.*?\n---", b"", card, flags=re.DOTALL).strip() else {"README.md"}
    if others := remote - blank - {".gitattributes", "LICENSE"}:
        raise TrainerError(
            f"{repository} holds {min(others)}, and no run of formsense. Publish to another repository."
        )


def check_publishable(settings: dict[str, Any]) -> None:
    if settings["architecture"] == "module":
        raise TrainerError(
            f"{settings['model']} is no transformers model, so it cannot be published. To pass it on, use "
            "formsense-export."
        )


def check_can_publish(repository: str) -> None:
    from huggingface_hub import get_token

    if not REPOSITORY.fullmatch(repository):
        raise TrainerError(f"{repository!r} is not a Hub name. Write it as USER/REPO.")
    if not get_token():
        raise TrainerError("Publishing needs a Hub token. Run `hf auth login`, or set HF_TOKEN.")


def _card(repository: str, record: dict[str, Any], done: dict[str, Any]) -> str:
    corpus, settings = record["corpus"], record["settings"]
    auto, pipeline = _LOADERS.get(settings["architecture"], _LOADERS["causal"])
    own = settings["architecture"] not in ("causal", "masked")
    trust = ", trust_remote_code=True" if own else ""
    metadata = ["license: apache-2.0", "library_name: transformers", "tags: [formsense]"]
    if pipeline:
        metadata.append(f"pipeline_tag: {pipeline}")
    if corpus["revision"]:
        metadata.append(f"datasets: [{json.dumps(corpus['source'])}]")
    scores = [
        f"| {split} | {name} | {value:.6g} |"
        for split in ("validation", "test")
        for name, value in done.get(split, {}).items()
    ]
    # As JSON in a fence, a user's text cannot start a line, and so cannot end the fence or become markup.
    about = {"corpus": {key: corpus[key] for key in ("subset", "revision", "hash")}, "settings": settings}
    name = (settings.get("transformers_config") or {}).get("model_type", settings["model"])
    lines = [
        *("---", *metadata, "---"),
        f"# {name}, trained with formsense\n",
        f"A research model of {done['parameters']:,} parameters. "
        f"These are the weights of step {done['best_step']:,} of {done['steps']:,}, where validation loss "
        "was lowest. Loading them needs only torch and transformers.\n",
        '```console\npip install "torch>=2.11" "transformers>=5.17"\n```\n',
        f"```python\nfrom transformers import {auto}, PreTrainedTokenizerFast\n",
        f"model = {auto}.from_pretrained({repository!r}{trust})",
        # For some model types, AutoTokenizer would put another in place of the run's own.
        f"tokenizer = PreTrainedTokenizerFast.from_pretrained({repository!r})\n```\n",
        *([_REMOTE_CODE] if own else []),
        *([_PADDING] if settings["architecture"] == "causal" else []),
        *("## Scores of this one seed\n", "| Split | Metric | Value |", "|---|---|---|", *scores),
        f"\n## Training\n\n```json\n{json.dumps(about, indent=2)}\n```\n",
    ]
    return "\n".join(lines)
