"""The `hub` fixture: a stand-in for the Hugging Face Hub on loopback, which the real clients talk to.

    hub.files("user/repo")                      {path: bytes} of a dataset; add "model" for a model
    hub.repo("user/repo")                       .private, and .commits, each with .sha, .message and .files
    hub.put("user/repo", {"a.txt": b"..."})     a commit made behind the clients' backs
    hub.refuse(403), hub.drop()                 fail every request; with on="/commit/", only those paths
    hub.go_down()                               answer with an HTML page and status 503; takes on= too
    hub.refuse_xet(403)                         ask for large files to go through Xet, which refuses them
    hub.private_by_default                      set it as an organisation can, for new repositories
    hub.recover(), hub.log_out()                stop failing; take the token away (it starts logged in)
    hub.requests                                (method, path) of every request so far
    subprocess.run(..., env=hub.env)            the same Hub for another process

It has no LFS or Xet storage: every file that it accepts travels inside its commit.
"""

import base64
import hashlib
import json
import os
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

_API = re.compile(r"/api/(dataset|model)s/([^/]+/[^/]+)(?:/([\w-]+)(?:/([^/]+)(?:/(.*))?)?)?")
_FILE = re.compile(r"/(?:(dataset)s/)?([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)")


@dataclass(frozen=True)
class Commit:
    sha: str
    message: str
    files: dict[str, bytes]


@dataclass
class Repo:
    private: bool = False
    commits: list[Commit] = field(default_factory=list)  # oldest first, without the one that creation makes
    initial: Commit = field(default_factory=lambda: Commit(os.urandom(20).hex(), "initial commit", {}))

    def at(self, revision="main"):
        history = [self.initial, *self.commits]
        return history[-1] if revision == "main" else next((c for c in history if c.sha == revision), None)

    def commit(self, message, files):
        self.commits.append(Commit(os.urandom(20).hex(), message, files))
        return self.commits[-1]


def _json(value, status=200, headers=None):
    return status, {"Content-Type": "application/json", **(headers or {})}, json.dumps(value).encode()


def _error(status, message, code=None, headers=None):
    headers = {"X-Error-Message": message, **({"X-Error-Code": code} if code else {}), **(headers or {})}
    return _json({"error": message}, status, headers)


def _blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _entries(files):
    folders = {path[:i] for path in files for i, character in enumerate(path) if character == "/"}
    return [
        *({"type": "directory", "path": path, "oid": _blob_id(path.encode())} for path in sorted(folders)),
        *({"type": "file", "path": p, "oid": _blob_id(c), "size": len(c)} for p, c in sorted(files.items())),
    ]


class Hub:
    token = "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"

    def __init__(self, monkeypatch):
        self.repos = {}  # by (type, id)
        self.requests, self.private_by_default, self._xet = [], False, None
        self._monkeypatch, self._fault, self._lock = monkeypatch, None, threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def env(self):
        # `datasets` asks a second host for previews, and no variable turns that off. As the proxy for
        # every other host, the stand-in gets such requests itself and answers 404.
        proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), self.endpoint)
        proxies["no_proxy"] = "127.0.0.1"
        return {**os.environ, **proxies, **{name.upper(): value for name, value in proxies.items()}}

    def repo(self, repo_id, repo_type="dataset"):
        return self.repos[repo_type, repo_id]

    def files(self, repo_id, repo_type="dataset", revision="main"):
        return self.repo(repo_id, repo_type).at(revision).files

    def put(self, repo_id, files, repo_type="dataset", *, private=False):
        repo = self.repos.setdefault((repo_type, repo_id), Repo(private))
        return repo.commit("put", repo.at().files | files)

    def refuse(self, status=403, *, on=""):
        # The refusal quotes the token, so that a test can tell if a server's text gets printed.
        self._fault = on, _error(status, f"Refused for {self.token}")

    def go_down(self, *, on=""):
        self._fault = on, (503, {"Content-Type": "text/html"}, b"<!DOCTYPE html><h1>503</h1>")

    def refuse_xet(self, status):
        self._xet = status
        self._monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", False)

    def drop(self, *, on=""):
        self._fault = on, None

    def recover(self):
        self._fault = None

    def log_out(self):
        self._monkeypatch.delenv("HF_TOKEN", raising=False)

    def answer(self, method, target, authorization, body):
        """The status, headers and body of the reply, or None to hang up."""
        url = urlsplit(target)
        with self._lock:
            self.requests.append((method, target if url.netloc else url.path))
            if self._fault and self._fault[0] in url.path:
                return self._fault[1]
            if url.netloc:
                return _error(404, "The stand-in forwards nothing")
            return self._route(url, authorization == f"Bearer {self.token}", body)

    def _route(self, url, known, body):
        if url.path.startswith("/xet/"):
            return _error(self._xet, f"Refused for {self.token}")
        if url.path == "/api/validate-yaml":
            return self._validate(json.loads(body)["content"])
        if url.path in ("/api/repos/create", "/api/whoami-v2") and not known:
            return _error(401, "Invalid username or password.")
        if url.path == "/api/whoami-v2":
            return _json({"type": "user", "name": "user", "orgs": [], "auth": {"type": "access_token"}})
        if url.path.endswith("/info/lfs/objects/batch"):  # how earlier clients learn that Xet is on offer
            return _json({"transfer": "xet", "objects": json.loads(body)["objects"]})
        if url.path == "/api/repos/create":
            return self._create(json.loads(body))
        if not (match := _API.fullmatch(url.path) or _FILE.fullmatch(url.path)):
            return _error(404, "The stand-in has no such route")

        kind, repo_id, action, revision, path = (unquote(part or "") for part in match.groups())
        repo = self.repos.get((kind or "model", repo_id))
        if repo is None or (repo.private and not known):
            return _error(404 if known else 401, "Repository not found", "RepoNotFound")
        if (commit := repo.at(revision or "main")) is None:
            return _error(404, "Invalid rev id", "RevisionNotFound")
        if action in ("preupload", "commit") and not known:
            return _error(401, "Invalid username or password.")

        if action in ("", "revision"):
            siblings = [{"rfilename": name} for name in sorted(commit.files)]
            return _json({"id": repo_id, "sha": commit.sha, "private": repo.private, "siblings": siblings})
        if action == "resolve":
            headers = {"X-Repo-Commit": commit.sha}
            if path not in commit.files:
                return _error(404, "Entry not found", "EntryNotFound", headers)
            return 200, headers | {"ETag": f'"{_blob_id(commit.files[path])}"'}, commit.files[path]
        if action == "tree":
            prefix = f"{path.rstrip('/')}/" if path else ""
            deep = parse_qs(url.query.lower()).get("recursive") == ["true"]
            inside = [entry for entry in _entries(commit.files) if entry["path"].startswith(prefix)]
            if path and not inside:
                return _error(404, "Entry not found", "EntryNotFound")
            return _json([entry for entry in inside if deep or "/" not in entry["path"][len(prefix) :]])
        if action == "paths-info":
            paths = json.loads(body)["paths"] if body.startswith(b"{") else parse_qs(body.decode())["paths"]
            return _json([entry for entry in _entries(commit.files) if entry["path"] in paths])
        if action == "preupload":
            large = (".parquet", ".safetensors") if self._xet else ()
            files = [
                {
                    "path": name,
                    "uploadMode": "lfs" if name.endswith(large) else "regular",
                    "shouldIgnore": False,
                }
                for name in (file["path"] for file in json.loads(body)["files"])
            ]
            return _json({"files": files})
        if action == "xet-write-token":
            grant = {"casUrl": f"{self.endpoint}/xet", "accessToken": "xet", "exp": int(time.time()) + 3600}
            names = "X-Xet-Cas-Url", "X-Xet-Access-Token", "X-Xet-Token-Expiration"
            return _json(grant, headers=dict(zip(names, grant.values(), strict=True)))
        if action == "commit":
            return self._commit(repo, self._url(kind, repo_id), body)
        return _error(404, "The stand-in has no such route")

    def _url(self, kind, repo_id):
        return f"{self.endpoint}/{'datasets/' if kind == 'dataset' else ''}{repo_id}"

    def _validate(self, card):
        import yaml

        try:
            if match := re.match(r"---\r?\n(.*?)\r?\n---", card, re.DOTALL):
                yaml.safe_load(match[1])
        except yaml.YAMLError as error:
            return _json({"errors": [{"message": str(error)}], "warnings": []}, 400)
        return _json({"errors": [], "warnings": []})

    def _create(self, request):
        key = request.get("type") or "model", f"{request.get('organization') or 'user'}/{request['name']}"
        if key in self.repos:
            return _json({"error": "You already created this repo", "url": self._url(*key)}, 409)
        asked = {"private": True, "public": False}.get(request.get("visibility"), request.get("private"))
        self.repos[key] = Repo(self.private_by_default if asked is None else asked)
        return _json({"url": self._url(*key)})

    def _commit(self, repo, url, body):
        header, *operations = map(json.loads, body.splitlines())
        if header["value"].get("parentCommit", repo.at().sha) != repo.at().sha:
            return _error(412, "A commit has happened since")
        files = dict(repo.at().files)
        for operation in operations:
            key, path = operation["key"], operation["value"]["path"]
            if key == "file":
                files[path] = base64.b64decode(operation["value"]["content"])
                continue
            inside = [name for name in files if name.startswith(f"{path.rstrip('/')}/")]
            doomed = {"deletedFile": [path] if path in files else [], "deletedFolder": inside}[key]
            if not doomed:
                return _error(404, "A file with this name doesn't exist", "EntryNotFound")
            files = {name: content for name, content in files.items() if name not in doomed}
        sha = repo.commit(header["value"]["summary"], files).sha
        return _json({"success": True, "commitOid": sha, "commitUrl": f"{url}/commit/{sha}"})


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.hub.answer(self.command, self.path, self.headers.get("Authorization"), body)
        if reply is None:
            return
        status, headers, content = reply
        if status == 200 and (wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            start, stop = int(wanted[1]), min(int(wanted[2] or len(content)) + 1, len(content))
            headers = headers | {"Content-Range": f"bytes {start}-{stop - 1}/{len(content)}"}
            status, content = 206, content[start:stop]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = _serve

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """An empty Hub, empty caches, and clients that are logged in to it."""
    import datasets.config
    from huggingface_hub import HfFileSystem, constants, hf_api
    from huggingface_hub.utils import _http

    hub, home = Hub(monkeypatch), tmp_path_factory.mktemp("hub-home")
    for name, value in {"HF_ENDPOINT": hub.endpoint, "HF_TOKEN": hub.token, "HF_HOME": str(home)}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)

    # The libraries read their variables on import, and keep clients that were made then.
    file_url = "/{repo_id}/resolve/{revision}/"
    monkeypatch.setattr(constants, "ENDPOINT", hub.endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", f"{hub.endpoint}{file_url}{{filename}}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(hf_api.api, "endpoint", hub.endpoint)
    monkeypatch.setattr(datasets.config, "HF_ENDPOINT", hub.endpoint)
    monkeypatch.setattr(datasets.config, "HUB_DATASETS_URL", f"{hub.endpoint}/datasets{file_url}{{path}}")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", home / "datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
    # Retries after a dropped connection would otherwise wait for half a minute.
    monkeypatch.setattr(_http, "time", SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None}))

    def forget_clients():
        HfFileSystem.clear_instance_cache()
        if module := sys.modules.get("transformers.utils.hub"):
            module._hf_api = None

    forget_clients()
    thread = threading.Thread(target=hub._server.serve_forever, args=(0.01,), daemon=True)
    thread.start()
    yield hub
    hub._server.shutdown()
    hub._server.server_close()
    thread.join()
    forget_clients()
