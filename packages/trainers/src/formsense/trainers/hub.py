"""The Hugging Face Hub: finding corpora and models there, with plain errors."""

import functools
import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .errors import TrainerError
from .files import write_atomic

REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_ADVICE = dict.fromkeys((401, 403), "Check your token and its rights: hf auth login") | {
    412: "Someone else committed meanwhile. Publish again."
}
_PATIENCE = 10  # seconds; a compute node's firewall may never answer
log = logging.getLogger(__package__)


class Unreachable(TrainerError):
    """The Hub is down, or this machine is offline."""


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
    except Exception as error:
        # Which HTTP library the client uses depends on its release, so its errors are known by name.
        kinds = {kind.__name__ for kind in type(error).__mro__}
        # A refused card arrives wrapped in a ValueError, and Xet, which stores large files, gives only text.
        refusals = [each for each in (error, error.__cause__) if isinstance(each, errors.HfHubHTTPError)]
        from_xet = re.search(r"HTTP status \w+ error \((\d{3})", str(error))
        status = refusals[0].response.status_code if refusals else int(from_xet[1]) if from_xet else 0
        if status >= 500 or status == 429 or isinstance(error, json.JSONDecodeError):  # a page, not data
            raise Unreachable(
                f"The Hub is not serving {repository} at the moment. Try again later."
            ) from None
        if status:
            raise TrainerError(
                f"The Hub refused the request for {repository} (HTTP {status}). "
                + _ADVICE.get(status, "It rejected what was sent.")
            ) from None
        if kinds & {"TransportError", "ConnectionError", "LocalEntryNotFoundError"}:
            raise Unreachable(
                f"The Hub could not be reached for {repository}. Check the name and the connection, and "
                "HF_HUB_OFFLINE. Offline, only what was downloaded before can be used."
            ) from None
        raise


def names_a_repository(source: str | Path) -> bool:
    """Whether to ask the Hub. A mistyped path under a folder that exists is not sent there."""
    return isinstance(source, str) and bool(REPOSITORY.fullmatch(source)) and not Path(source).parent.exists()


def need_safetensors(model: str | Path) -> None:
    from huggingface_hub import errors, hf_hub_download

    if not names_a_repository(model):
        raise TrainerError(f"{model} is not a model's folder, or USER/REPO on the Hub.")
    with plain_errors(str(model)):
        with suppress(errors.RemoteEntryNotFoundError, errors.LocalEntryNotFoundError):  # it may be in parts
            hf_hub_download(str(model), "model.safetensors")
            return
        with suppress(errors.RemoteEntryNotFoundError):
            hf_hub_download(str(model), "model.safetensors.index.json")
            return
    raise TrainerError(f"{model} has no model.safetensors. Weights in a pickle are never read.")


class Listing(NamedTuple):
    commit: str
    files: list[str]
    cached: bool  # the Hub did not answer, and `files` are those that were downloaded before


def list_dataset(repository: str, revision: str | None) -> Listing:
    """The commit that `revision` stands for, and its files."""
    from huggingface_hub import HfApi, constants

    # The layout of the client's cache, in which a file names the commit that each branch was last seen at.
    cache = Path(constants.HF_HUB_CACHE, f"datasets--{repository.replace('/', '--')}")
    seen = cache / "refs" / (revision or "main")
    try:
        with plain_errors(repository):
            info = HfApi().dataset_info(repository, revision=revision, timeout=_PATIENCE)
    except Unreachable:
        commit = seen.read_text("utf-8") if seen.is_file() else revision or "main"
        if not (folder := cache / "snapshots" / commit).is_dir():
            raise
        files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
        _say_cached(repository, commit)
        return Listing(commit, files, True)
    if revision != info.sha:
        with suppress(TrainerError):  # a cache may be read-only
            write_atomic(seen, str(info.sha))
    return Listing(str(info.sha), [file.rfilename for file in info.siblings or []], False)


@functools.cache
def _say_cached(repository: str, commit: str) -> None:
    log.warning(
        "Note: the Hub is out of reach, so %s is read from the cache, at commit %s.", repository, commit
    )


def download_subset(repository: str, revision: str, name: str, cached: bool) -> Path:
    from huggingface_hub import snapshot_download

    with plain_errors(repository):
        return Path(
            snapshot_download(
                repository,
                repo_type="dataset",
                revision=revision,
                allow_patterns=f"{name}/*",
                local_files_only=cached,
            )
        )


def download_file(repository: str, listing: Listing, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    with plain_errors(repository):
        return Path(
            hf_hub_download(
                repository,
                name,
                repo_type="dataset",
                revision=listing.commit,
                local_files_only=listing.cached,
            )
        )
