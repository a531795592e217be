import shutil

import pytest
from datasets import load_dataset
from huggingface_hub import DatasetCard

from formsense.logic_corpora import LogicError, build, publish


def test_the_hub_gives_the_folders_rows(hub, copy, rows):
    (copy / "notes.txt").write_text("not for the Hub")
    (copy / "grounding" / "draft.parquet").write_text("nor this")
    result = publish(copy, "user/logic", private=True)
    repo = hub.repo("user/logic")
    assert repo.private and [commit.sha for commit in repo.commits] == [result.revision]
    assert sorted(hub.files("user/logic")) == list(result.files) and len(result.files) == 1 + 4 * 4
    assert load_dataset("user/logic", "grounding", split="test").to_list() == rows(copy, "grounding", "test")


def test_two_corpora_and_then_one(hub, tmp_path, small):
    publish(build(tmp_path, ["syntactic", "grounding"], small), "user/logic")
    hub.put("user/logic", {"paper.pdf": b"theirs"})
    shutil.rmtree(tmp_path / "grounding")
    assert len(publish(tmp_path, "user/logic").removed) == 4
    files = hub.files("user/logic")
    assert {path.split("/")[0] for path in files} == {"README.md", "paper.pdf", "syntactic"}
    assert [c["config_name"] for c in DatasetCard(files["README.md"].decode()).data["configs"]] == [
        "syntactic"
    ]

    result = publish(build(tmp_path, "syntactic", small.model_copy(update={"seed": 1})), "user/logic")
    assert set(hub.files("user/logic")) == {*result.files, "paper.pdf"} and len(result.removed) == 3
    assert len(hub.repo("user/logic").commits) == 4


def test_an_organisations_private_default_holds(hub, built):
    hub.private_by_default = True
    publish(built, "lab/logic")
    assert hub.repo("lab/logic").private
    assert "10.18653/v1/2021.acl-short.21" in hub.files("lab/logic")["README.md"].decode()


def test_a_dry_run_needs_no_token_and_sends_nothing(hub, built, run):
    hub.log_out()
    code, out, _ = run("publish", built, "user/logic", "--dry-run")
    assert code == 0 and "syntactic/corpus.json" in out and not hub.requests


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda hub: hub.log_out(), "hf auth login"),
        (lambda hub: hub.refuse(403), "write access"),
        (lambda hub: hub.refuse(401, on="/commit/"), "write access"),
        (lambda hub: hub.refuse(500, on="/commit/"), "status 500"),
        (lambda hub: hub.refuse(400, on="/validate-yaml"), "Could not publish"),
        (lambda hub: hub.go_down(), "Try again later"),
        (lambda hub: hub.go_down(on="validate-yaml"), "Try again later"),
        (lambda hub: hub.refuse_xet(403), "write access"),
        (lambda hub: hub.drop(), "connection"),
        (lambda hub: hub.drop(on="/commit/"), "connection"),
        (lambda hub: hub.put("user/logic", {"a": b""}), "is public"),
        (lambda hub: hub.put("user/logic", {"a/corpus.json": b""}, private=True), "no logic corpus"),
    ],
)
def test_failures_get_a_plain_message_without_the_token(fault, message, hub, built, run):
    fault(hub)
    code, out, err = run("publish", built, "user/logic", "--private")
    assert code == 2 and message in err and hub.token not in out + err and "Traceback" not in err
    assert not any("README.md" in repo.at().files for repo in hub.repos.values())


def test_bad_requests_are_refused_here(hub, copy):
    for name in ("logic", "a/b/c", "user/my repo"):
        with pytest.raises(LogicError, match="USER/REPO"):
            publish(copy, name)
    with pytest.raises(LogicError, match="folder above"):
        publish(copy / "syntactic", "user/logic")
    shutil.copy(*(next((copy / "syntactic").glob(f"{split}-*")) for split in ("validation", "test")))
    with pytest.raises(LogicError, match="changed since"):
        publish(copy, "user/logic")
    assert not hub.requests
