"""Publishes a dataset folder to the Hugging Face Hub."""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from .constraints import KNOWN
from .corpus import card
from .corpus.folder import DATA_FILE, checked_batches, find_corpora
from .corpus.storage import SPLITS
from .errors import LogicError
from .instruments import pair_folder

_HOLDS = {"corpus.json": "logic corpora", "pairs.json": "minimal pairs"}


@dataclass(frozen=True)
class Publication:
    """What `publish` did.

    `files` are the dataset's paths in the repository. A dry run has no `revision` and no `removed`.

    - `repo_id`, `url`: the repository's name and address.
    """

    repo_id: str
    files: tuple[str, ...]
    removed: tuple[str, ...] = ()
    revision: str | None = None
    url: str | None = None


def publish(
    path: str | os.PathLike[str],
    repo_id: str,
    *,
    private: bool = False,
    dry_run: bool = False,
    token: str | None = None,
) -> Publication:
    """Make the Hub dataset USER/REPO hold exactly the folder's corpora or minimal pairs, in one commit.

    Other files in the folder stay here, and other files in the repository stay there.
    A dry run checks the folder and contacts nobody.

    - `path`: the folder.
    - `repo_id`: the name on the Hub, as USER/REPO.
    - `private`: whether a new repository is hidden from others.
    - `dry_run`: only list what would be uploaded.
    - `token`: a Hub access token. By default it is the one that you logged in with.

    Returns a `Publication`.
    """
    from huggingface_hub import get_token
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(repo_id)
        user, _ = repo_id.split("/")
    except (ValueError, AttributeError):
        raise LogicError(f"Name the repository as USER/REPO, not {repo_id!r}.") from None
    root = Path(path).expanduser()
    uploads = pair_folder.uploads(root) or _uploads(root)
    plan = Publication(repo_id, tuple(sorted(uploads)))
    if dry_run:
        return plan
    token = (token or get_token() or "").strip()
    if not re.fullmatch("[!-~]+", token):
        raise LogicError("There is no usable Hugging Face token. Run `hf auth login`, or set HF_TOKEN.")
    try:
        return _commit(plan, uploads, private, token)
    except LogicError:
        raise
    except Exception as error:  # the client's errors share no base class, and their text may quote the token
        status = getattr(getattr(error, "response", None), "status_code", None)
        if from_xet := re.search(r"HTTP status \w+ error \((\d{3})", str(error)):  # it stores large files
            status = int(from_xet[1])
        if status in (401, 403):
            reason = f"The Hub refused ({status}). The token must be valid and have write access to {user}"
        elif status:
            reason = f"The Hub answered with status {status}. Try again later"
        elif isinstance(error, json.JSONDecodeError):
            reason = "The Hub sent an error page in place of data. Try again later"
        elif type(error).__module__.startswith("http") or isinstance(error, ConnectionError | TimeoutError):
            reason = "The connection to the Hub failed. Check the network and run the command again"
        else:
            reason = f"{type(error).__name__}: {str(error).replace(token, '***').rstrip('.')}"
    raise LogicError(f"Could not publish {repo_id}. {reason}.")


def _uploads(path: Path) -> dict[str, bytes | Path]:
    root, manifests = find_corpora(path)
    if (path / "corpus.json").exists():
        raise LogicError(f"{path} is one corpus of a dataset folder. Publish the folder above it.")
    uploads: dict[str, bytes | Path] = {}
    for name, manifest in manifests.items():
        for _ in checked_batches(root / name, manifest):
            pass
        uploads |= {f"{name}/{file}": root / name / file for s in SPLITS for file in manifest["files"][s]}
        uploads[f"{name}/corpus.json"] = root / name / "corpus.json"
    # Rendered anew, because the card on disk still lists any corpus whose subfolder was deleted.
    uploads["README.md"] = card.render(root, manifests).encode()
    return uploads


def _commit(plan: Publication, uploads: dict[str, bytes | Path], private: bool, token: str) -> Publication:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    api = HfApi(token=token)
    url = api.create_repo(plan.repo_id, repo_type="dataset", private=private or None, exist_ok=True)
    before = api.dataset_info(plan.repo_id)
    if private and not before.private:  # `create_repo` leaves an existing repository's visibility alone
        raise LogicError(
            f"{plan.repo_id} exists and is public. Make it private on the Hub, or drop --private."
        )
    kind = "pairs.json" if any(file.endswith("/pairs.json") for file in uploads) else "corpus.json"
    stale = []
    for remote in sorted(file.rfilename for file in before.siblings or []):
        name, _, file = remote.partition("/")
        if file == "corpus.json" and name not in KNOWN:
            raise LogicError(
                f"{plan.repo_id} holds {name!r}, which is no logic corpus. Use another repository."
            )
        if file in _HOLDS and file != kind:  # its data files would be taken for stale ones
            raise LogicError(
                f"{plan.repo_id} holds {_HOLDS[file]}. Use another repository for {_HOLDS[kind]}."
            )
        if name in KNOWN and remote not in uploads and (file == kind or DATA_FILE.fullmatch(file)):
            stale.append(remote)
    remote_card = b""
    if any(file.rfilename == "README.md" for file in before.siblings or []):
        path = api.hf_hub_download(plan.repo_id, "README.md", repo_type="dataset", revision=before.sha)
        remote_card = Path(path).read_bytes()
    # A repository made on the Hub's site starts with a card that has metadata and no text.
    if (
        re.sub(rb"\A---.*?\n---", b"", remote_card, flags=re.DOTALL).strip()
        and card.END.encode() not in remote_card
    ):
        raise LogicError(
            f"{plan.repo_id} has a README.md that formsense-logic did not write, so it may hold other data. "
            "Publish to another repository, or delete that file on the Hub."
        )
    commit = api.create_commit(
        plan.repo_id,
        [*(CommitOperationAdd(*upload) for upload in uploads.items()), *map(CommitOperationDelete, stale)],
        commit_message=f"Publish {_HOLDS[kind]}",
        repo_type="dataset",
        parent_commit=before.sha,
    )
    return replace(plan, removed=tuple(stale), revision=commit.oid, url=str(url))
