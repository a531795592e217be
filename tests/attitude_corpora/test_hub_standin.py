"""The stand-in is only worth testing against if the real clients round-trip with it."""

import subprocess
import sys
from pathlib import Path

import pytest
from datasets import load_dataset
from huggingface_hub import HfApi, create_repo, errors, hf_hub_download, snapshot_download, upload_folder


@pytest.mark.parametrize("kind", ["dataset", "model"])
def test_uploads_deletions_and_revisions(hub, tmp_path, kind):
    (tmp_path / "part").mkdir()
    (tmp_path / "part/old.txt").write_text("old")
    create_repo("user/repo", repo_type=kind)
    first = upload_folder(repo_id="user/repo", repo_type=kind, folder_path=tmp_path).oid
    (tmp_path / "part/old.txt").rename(tmp_path / "part/new.txt")
    create_repo("user/repo", repo_type=kind, exist_ok=True)
    second = upload_folder(repo_id="user/repo", repo_type=kind, folder_path=tmp_path, delete_patterns="*").oid

    assert [commit.sha for commit in hub.repo("user/repo", kind).commits] == [first, second]
    assert hub.files("user/repo", kind) == {"part/new.txt": b"old"}
    assert HfApi().repo_info("user/repo", repo_type=kind).sha == second != first
    assert (
        Path(hf_hub_download("user/repo", "part/old.txt", repo_type=kind, revision=first)).read_text()
        == "old"
    )
    assert [p.name for p in Path(snapshot_download("user/repo", repo_type=kind)).rglob("*.txt")] == [
        "new.txt"
    ]
    with pytest.raises(errors.EntryNotFoundError):
        hf_hub_download("user/repo", "part/old.txt", repo_type=kind)
    with pytest.raises(errors.RevisionNotFoundError):
        HfApi().repo_info("user/repo", repo_type=kind, revision="0" * 40)


def test_a_private_repository_needs_the_token(hub):
    create_repo("user/repo", repo_type="dataset", private=True)
    assert HfApi().dataset_info("user/repo").private
    hub.log_out()
    with pytest.raises(errors.RepositoryNotFoundError):
        HfApi().dataset_info("user/repo")


def test_load_dataset_here_and_in_another_process(hub):
    hub.put("user/repo", {"train.csv": b"text\nhello\n"})
    assert load_dataset("user/repo")["train"][0] == {"text": "hello"}
    assert list(load_dataset("user/repo", streaming=True)["train"]) == [{"text": "hello"}]
    hub.put("user/repo", {"train.csv": b"text\nagain\n"})
    code = "from datasets import load_dataset; print(load_dataset('user/repo')['train'][0]['text'])"
    done = subprocess.run([sys.executable, "-c", code], env=hub.env, capture_output=True, text=True)
    assert done.stdout == "again\n", done.stderr


def test_from_pretrained(hub, tmp_path):
    transformers = pytest.importorskip("transformers")
    transformers.GPT2Config(n_layer=7).save_pretrained(tmp_path)
    create_repo("user/model")
    upload_folder(repo_id="user/model", folder_path=tmp_path)
    assert transformers.AutoConfig.from_pretrained("user/model").n_layer == 7
