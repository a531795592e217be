"""Publishes a dataset folder to the Hugging Face Hub."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .allocation import SPLITS
from .card import PACKAGE, notes_in, render_card
from .errors import AttitudeError
from .folder import CARD, DATA_FILE, MANIFEST, find_datasets, own_notes
from .verification import is_as_built

_ADVICE = {
    400: "It takes the name, the card or a file to be invalid.",
    401: "It did not accept the token. Run `hf auth login`, or set HF_TOKEN.",
    403: "The token may not write there. Check the name, and the token's rights.",
    404: "Check the name, and the token's rights.",
    412: "Someone else committed meanwhile. Publish again.",
}


@dataclass(frozen=True)
class Publication:
    """What was uploaded and deleted. A dry run does not ask the Hub, so it knows only the files.

    - `repository`, `url`: the repository's name and address.
    - `files`, `deleted`: the paths that were uploaded, and those that were deleted.
    - `revision`: the new commit.
    """

    repository: str
    files: tuple[str, ...]
    deleted: tuple[str, ...] = ()
    url: str | None = None
    revision: str | None = None


def publish(
    path: str | Path, repository: str, *, private: bool = False, dry_run: bool = False
) -> Publication:
    """Make the Hub dataset USER/REPO hold this folder's datasets and no others, in one commit.

    - `path`: the folder.
    - `repository`: the name on the Hub, as USER/REPO.
    - `private`: whether a new repository is hidden from others.
    - `dry_run`: only list what would be uploaded.

    Returns a `Publication`.
    """
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
    from huggingface_hub.utils import validate_repo_id

    with _plain_errors(repository):
        validate_repo_id(repository if repository.count("/") == 1 else "")
    files = _own_files(path)
    if dry_run:
        return Publication(repository, tuple(files))
    if not get_token():
        raise AttitudeError(
            "Publishing needs a Hub token that can write. Run `hf auth login`, or set HF_TOKEN."
        )

    api = HfApi()
    with _plain_errors(repository):
        url = api.create_repo(repository, repo_type="dataset", private=private or None, exist_ok=True)
        info = api.dataset_info(repository)
        if private and not info.private:
            raise AttitudeError(f"{repository} exists and is public. Make it private on the Hub first.")
        remote = [file.rfilename for file in info.siblings or []]
        card = ""
        if CARD in remote:
            path = api.hf_hub_download(repository, CARD, repo_type="dataset", revision=info.sha)
            card = Path(path).read_text("utf-8", errors="replace")
        _check_replaceable(card, remote, repository)
        stale = sorted(name for name in remote if name not in files and _is_dataset_file(name))
        commit = api.create_commit(
            repository,
            [CommitOperationAdd(name, content) for name, content in files.items()]
            + [CommitOperationDelete(name) for name in stale],
            repo_type="dataset",
            commit_message="Publish attitude datasets",
            parent_commit=info.sha,  # what is stale was decided from this commit
        )
    return Publication(repository, tuple(files), tuple(stale), str(url), commit.oid)


def _own_files(path: str | Path) -> dict[str, Path | bytes]:
    root, manifests = find_datasets(path)
    if (Path(path).expanduser() / MANIFEST).exists():
        raise AttitudeError(f"{path} is one dataset of the folder {root}. Publish the whole folder.")
    # Drawn afresh, because a dataset's subfolder may have been removed since the last build.
    files: dict[str, Path | bytes] = {CARD: render_card(manifests, own_notes(root)).encode()}
    for manifest in manifests:
        for name in (MANIFEST, *(file for split in SPLITS for file in manifest["files"][split])):
            files[f"{manifest['name']}/{name}"] = file = root / manifest["name"] / name
            if not file.is_file():
                raise AttitudeError(f"{file} is missing. Build {manifest['name']} again.")
        if not is_as_built(root, manifest):
            raise AttitudeError(
                f"{file.parent} has changed since it was built. Run `formsense-attitude verify`."
            )
    return files


def _is_dataset_file(name: str) -> bool:
    file = name.partition("/")[2]
    return file == MANIFEST or bool(DATA_FILE.fullmatch(file))


def _check_replaceable(card: str, remote: list[str], repository: str) -> None:
    if notes_in(card) is not None:
        return
    if others := [name for name in remote if _is_dataset_file(name)]:  # they would be taken for stale ones
        raise AttitudeError(f"{repository} holds {others[0]}, and no card of ours. Use another repository.")
    # A repository made on the Hub's site starts with a card that has metadata and no text.
    if re.sub(r"\A---.*?\n---", "", card, flags=re.DOTALL).strip():
        raise AttitudeError(
            f"{repository} has a {CARD} that {PACKAGE} did not write, so it may hold other data. "
            "Publish to another repository, or delete that file on the Hub."
        )


@contextmanager
def _plain_errors(repository: str) -> Iterator[None]:
    """The client's own text is never shown: it can quote a request, and with it the token."""
    from huggingface_hub import errors

    try:
        yield
    except errors.HFValidationError:
        raise AttitudeError(f"{repository!r} is not a Hub name. Write it as USER/REPO.") from None
    except errors.OfflineModeIsEnabled:
        raise AttitudeError("HF_HUB_OFFLINE is set, so the Hub cannot be reached. Unset it.") from None
    except Exception as error:
        # A refused card arrives wrapped in a ValueError, and Xet, which stores large files, gives only text.
        refusals = [each for each in (error, error.__cause__) if isinstance(each, errors.HfHubHTTPError)]
        from_xet = re.search(r"HTTP status \w+ error \((\d{3})", str(error))
        if status := refusals[0].response.status_code if refusals else from_xet and int(from_xet[1]):
            advice = _ADVICE.get(status, "Try again later.")
            raise AttitudeError(f"The Hub refused {repository} (HTTP {status}). {advice}") from None
        if isinstance(error, json.JSONDecodeError):
            raise AttitudeError("The Hub sent an error page in place of data. Try again later.") from None
        # The client's HTTP library differs between its releases, so that library's errors go by name.
        kinds = {kind.__name__ for kind in type(error).__mro__}
        if kinds & {"LocalProtocolError", "UnicodeEncodeError"}:
            raise AttitudeError("The token has characters that no Hub token has. Copy it again.") from None
        if kinds & {"TransportError", "ConnectionError", "LocalEntryNotFoundError"}:
            raise AttitudeError(
                f"The connection to the Hub failed while publishing {repository}. A commit lands whole or "
                "not at all, so it is safe to publish again."
            ) from None
        if isinstance(error, OSError) and error.filename:
            raise AttitudeError(f"{error.filename} cannot be used: {error.strerror}.") from None
        raise
