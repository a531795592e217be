import json
import shutil

import pytest
from datasets import get_dataset_config_names, load_dataset

from formsense.attitude_corpora import AttitudeConfig, AttitudeError, build, publish

NAME, OTHER, REPO = "equal_balanced", "c-light_t-heavy", "user/attitudes"


def test_published_rows_load_by_name_and_by_revision(hub, folder, read_rows):
    (folder / "notes.txt").write_text("private")
    (folder / NAME / "notes.txt").write_text("private")
    first, rows = publish(folder, REPO), read_rows(folder, split="test")
    (commit,) = hub.repo(REPO).commits
    assert first.revision == commit.sha and not hub.repo(REPO).private
    assert len(commit.files) == 9
    assert commit.files == {name: (folder / name).read_bytes() for name in first.files}
    assert load_dataset(REPO, NAME)["test"].to_list() == rows

    build(folder, NAME, AttitudeConfig(size=1001, seed=1))
    assert len(publish(folder, REPO).deleted) == 3
    assert len(hub.files(REPO)) == 9 and len(hub.repo(REPO).commits) == 2
    assert load_dataset(REPO, NAME)["test"].to_list() == read_rows(folder, split="test") != rows
    assert load_dataset(REPO, NAME, revision=first.revision)["test"].to_list() == rows


def test_two_subsets_and_then_one(hub, folder):
    publish(folder, REPO)
    hub.put(REPO, {".gitattributes": b"", "paper/notes.md": b""})
    shutil.rmtree(folder / OTHER)
    publish(folder, REPO)
    assert {name.split("/")[0] for name in hub.files(REPO)} == {"README.md", NAME, ".gitattributes", "paper"}
    assert OTHER.encode() not in hub.files(REPO)["README.md"]
    assert get_dataset_config_names(REPO) == [NAME]


def test_private(hub, built, command):
    assert command("publish", built, REPO, "--private").code == 0
    assert command("publish", built, REPO).code == 0
    assert hub.repo(REPO).private
    hub.put("user/open", {})
    with pytest.raises(AttitudeError, match="is public"):
        publish(built, "user/open", private=True)
    assert hub.files("user/open") == {}


def test_an_organisations_private_default_holds_and_the_card_credits_the_paper(hub, built):
    hub.private_by_default = True
    publish(built, REPO)
    assert hub.repo(REPO).private
    card = " ".join(hub.files(REPO)["README.md"].decode().split())
    assert "Strohmaier" in card and "The Importance of Data Distributions" in card and "not compared" in card


def test_a_dry_run_needs_no_token_and_sends_nothing(hub, built, command):
    hub.log_out()
    assert len(json.loads(command("publish", built, REPO, "--dry-run", "--json").out)["files"]) == 9
    assert f"{NAME}/corpus.json" in command("publish", built, REPO, "--dry-run").out
    assert hub.requests == []


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda hub: hub.log_out(), "needs a Hub token"),
        (lambda hub: hub.refuse(401), "HTTP 401"),
        (lambda hub: hub.refuse(403, on="/commit/"), "HTTP 403"),
        (lambda hub: hub.refuse(403, on="/validate-yaml"), "HTTP 403"),
        (lambda hub: hub.refuse(400, on="/validate-yaml"), "HTTP 400"),
        (lambda hub: hub.refuse(500, on="/preupload/"), "HTTP 500"),
        (lambda hub: hub.go_down(), "Try again later"),
        (lambda hub: hub.go_down(on="validate-yaml"), "Try again later"),
        (lambda hub: hub.refuse_xet(401), "HTTP 401"),
        (lambda hub: hub.drop(), "connection"),
        (lambda hub: hub.drop(on="/preupload/"), "connection"),
        (lambda hub: hub.drop(on="/commit/"), "connection"),
    ],
)
def test_failures_are_plain_and_keep_the_token_secret(hub, built, command, caplog, fault, message):
    fault(hub)
    done = command("publish", built, REPO)
    assert done.code == 2 and message in done.err
    assert hub.token not in done.out + done.err + caplog.text
    assert not any(repo.commits for repo in hub.repos.values())


@pytest.mark.parametrize("token", ["hf_secret”", "hf_secret wrong"])
def test_a_badly_pasted_token(hub, built, command, monkeypatch, token):
    monkeypatch.setenv("HF_TOKEN", token)
    done = command("publish", built, REPO)
    assert done.code == 2 and "token" in done.err and "secret" not in done.err


def test_mistakes_are_caught_before_the_hub_is_asked(hub, folder):
    for name in ("attitudes", "a/b/c", "user/my data"):
        with pytest.raises(AttitudeError, match="USER/REPO"):
            publish(folder, name)
    with pytest.raises(AttitudeError, match="whole folder"):
        publish(folder / NAME, REPO)
    next((folder / NAME).glob("test-*")).unlink()
    with pytest.raises(AttitudeError, match="is missing"):
        publish(folder, REPO)
    assert hub.requests == []
