"""The Hugging Face Hub: finding corpora and models there, with plain errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .errors import TrainerError

REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")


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
    return isinstance(source, str) and bool(REPOSITORY.fullmatch(source)) and not Path(source).parent.exists()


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
