"""The Hugging Face Hub: corpora and models down, runs up."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .errors import TrainerError
from .runs import RUN_FILES, damaged_file, read_finished

_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PAPERS = {
    "language-model": 'Traylor, Feiman and Pavlick (2021), "AND does not mean OR: Using Formal Languages to '
    "Study Language Models' Representations\"",
    "slots": '"Transformers Learning Contrafactives: Investigation of a Negative Language Universal" '
    "(anonymous)",
}


@contextmanager
def plain_errors(repository: str) -> Iterator[None]:
    """Replace the client's errors with our own words. Its text is left out: it can quote a request."""
    from huggingface_hub import errors

    try:
        yield
    except errors.HFValidationError:
        raise TrainerError(f"{repository!r} is not a Hub name. Write it as USER/REPO.") from None
    except errors.RevisionNotFoundError:
        raise TrainerError(f"{repository} has no such revision on the Hub.") from None
    except errors.RepositoryNotFoundError:
        raise TrainerError(
            f"{repository} is not on this machine or on the Hub, or your token gives no access to it."
        ) from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        advice = (
            "Check your token and its rights: hf auth login" if status in (401, 403) else "Try again later."
        )
        raise TrainerError(
            f"The Hub refused the request for {repository} (HTTP {status}). {advice}"
        ) from None
    except Exception as error:
        if isinstance(error.__cause__, errors.HfHubHTTPError):  # how the client reports a rejected card
            raise TrainerError(f"The Hub rejected what was sent for {repository}.") from None
        # Which HTTP library the client uses depends on its release, so its errors are known by name.
        lost = {"TransportError", "ConnectionError", "LocalEntryNotFoundError"}
        if not lost & {kind.__name__ for kind in type(error).__mro__}:
            raise
        raise TrainerError(
            f"The Hub could not be reached for {repository}. Check the name and the connection."
        ) from None


def names_a_repository(source: str | Path) -> bool:
    """Whether to ask the Hub. A mistyped path under a folder that exists is not sent there."""
    return (
        isinstance(source, str) and bool(_REPOSITORY.fullmatch(source)) and not Path(source).parent.exists()
    )


def need_safetensors(model: str | Path) -> None:
    from huggingface_hub import errors, hf_hub_download

    if not names_a_repository(model):
        raise TrainerError(f"{model} is not a model's folder, or USER/REPO on the Hub.")
    with plain_errors(str(model)):
        for file in ("model.safetensors", "model.safetensors.index.json"):
            with suppress(errors.RemoteEntryNotFoundError):
                hf_hub_download(str(model), file)
                return
    raise TrainerError(f"{model} has no model.safetensors. Weights in a pickle are never read.")


def list_dataset(repository: str, revision: str | None) -> tuple[Any, list[str]]:
    """The commit that `revision` stands for, and its files."""
    from huggingface_hub import HfApi

    with plain_errors(repository):
        info = HfApi().dataset_info(repository, revision=revision)
    return info.sha, [file.rfilename for file in info.siblings or []]


def download_subset(repository: str, revision: str, name: str) -> Path:
    from huggingface_hub import snapshot_download

    with plain_errors(repository):
        return Path(
            snapshot_download(repository, repo_type="dataset", revision=revision, allow_patterns=f"{name}/*")
        )


def publish_run(run: str | Path, repository: str, *, private: bool = False) -> str:
    """Upload a finished run and its model card in one commit, and return the commit's URL."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    folder = Path(run)
    record, done = read_finished(folder)
    if damaged := damaged_file(folder):
        raise TrainerError(f"{damaged} is missing or damaged. Run the command that trained it again.")
    check_can_publish(repository)
    files: dict[str, Any] = {name: folder / name for name in RUN_FILES if (folder / name).exists()}
    files["README.md"] = _card(repository, record, done).encode()
    api = HfApi()
    with plain_errors(repository):
        api.create_repo(repository, private=private or None, exist_ok=True)
        info = api.model_info(repository)
        if private and not info.private:
            raise TrainerError(f"{repository} exists and is public. Make it private on the Hub first.")
        stale = {file.rfilename for file in info.siblings or []} & set(RUN_FILES) - set(files)
        operations: list[Any] = [CommitOperationAdd(name, content) for name, content in files.items()]
        operations += [CommitOperationDelete(name) for name in sorted(stale)]
        return api.create_commit(
            repository, operations, commit_message=f"Publish run {record['id']}"
        ).commit_url


def check_can_publish(repository: str) -> None:
    from huggingface_hub import get_token

    if not _REPOSITORY.fullmatch(repository):
        raise TrainerError(f"{repository!r} is not a Hub name. Write it as USER/REPO.")
    if not get_token():
        raise TrainerError("Publishing needs a Hub token. Run `hf auth login`, or set HF_TOKEN.")


def _card(repository: str, record: dict[str, Any], done: dict[str, Any]) -> str:
    corpus, settings = record["corpus"], record["settings"]
    causal = corpus["task"] == "language-model"
    metadata = ["license: apache-2.0", "library_name: transformers", "tags: [formsense]"]
    if causal:
        metadata.append("pipeline_tag: text-generation")
    if corpus["revision"]:
        metadata.append(f"datasets: [{json.dumps(corpus['source'])}]")
    auto = "AutoModelForCausalLM" if causal else "AutoModel"
    scores = [
        f"| {split} | {name} | {value:.6g} |"
        for split in ("validation", "test")
        for name, value in done.get(split, {}).items()
    ]
    # As JSON in a fence, a user's text cannot start a line, and so cannot end the fence or become markup.
    about = {"corpus": {key: corpus[key] for key in ("subset", "revision", "hash")}, "settings": settings}
    lines = [
        *("---", *metadata, "---"),
        f"# {settings['model']}, trained with formsense\n",
        f"A research model of {done['parameters']:,} parameters, after {_PAPERS[corpus['task']]}. "
        f"These are the weights of step {done['best_step']:,} of {done['steps']:,}, where validation loss "
        "was lowest. Loading them needs the `formsense-trainers` package.\n",
        f"```python\nimport formsense.trainers\nfrom transformers import {auto}, AutoTokenizer\n",
        f"model = {auto}.from_pretrained({repository!r})",
        f"tokenizer = AutoTokenizer.from_pretrained({repository!r})\n```\n",
        *("## Scores of this one seed\n", "| Split | Metric | Value |", "|---|---|---|", *scores),
        f"\n## Training\n\n```json\n{json.dumps(about, indent=2)}\n```\n",
    ]
    return "\n".join(lines)
