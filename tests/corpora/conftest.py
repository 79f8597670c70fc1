"""A web server on the loopback interface that fails on request, and can pose as the Hugging Face Hub."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pytest


class Seen(NamedTuple):
    method: str
    path: str
    start: int


class Server(ThreadingHTTPServer):
    """`fault(request)` picks each answer: None for the right one, a status, "hang up", or "cut" for half the body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.files, self.redirects, self.commits, self.gated, self.seen = {}, {}, {}, set(), []
        self.ranges = self.etags = True
        self.framing = "length"
        self.retry_after = None
        self.fault = lambda request: None

    def fail(self, *faults, path=""):
        """Answer the next requests that have `path` in theirs with these faults."""
        pending = iter(faults)
        self.fault = lambda request: next(pending, None) if path in request.path else None

    def publish(self, dataset, files, revision="main", prefix="/datasets"):
        commit = digest(repr((dataset, files)).encode())
        self.commits[dataset, revision] = self.commits[dataset, commit] = commit
        self.files.update({f"{prefix}/{dataset}/resolve/{commit}/{path}": data for path, data in files.items()})
        return commit


def digest(data):
    return hashlib.sha1(data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        span = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        request = Seen(self.command, unquote(url.path), int(span[1]) if span else 0)
        self.server.seen.append(request)
        self.fault = self.server.fault(request)
        if isinstance(self.fault, int):
            self.reply(self.fault, headers={"Retry-After": self.server.retry_after})
        elif self.fault == "hang up":
            pass
        elif request.path in self.server.redirects:
            self.reply(302, headers={"Location": self.server.redirects[request.path]})
        elif hub := re.fullmatch(r"(?:/api)?/datasets/([^/]+/[^/]+)/?([^/]*)/?([^/]*)/?(.*)", url.path):
            self.answer_as_hub("/datasets", *map(unquote, hub.groups()), span, "recursive=true" in url.query.lower())
        elif hub := re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)/(revision|tree|resolve)/([^/]*)/?(.*)", url.path):
            self.answer_as_hub("", *map(unquote, hub.groups()), span, recursive=True)
        else:
            self.send_file(request.path, span, {})

    do_HEAD = do_GET

    def answer_as_hub(self, prefix, dataset, action, revision, path, span, recursive):
        commit = self.server.commits.get((dataset, revision or "main"))
        root = f"{prefix}/{dataset}/resolve/{commit}/"
        if (dataset, "main") not in self.server.commits:
            self.reply(401, headers={"X-Error-Code": "RepoNotFound"})
        elif not commit:
            self.reply(404, headers={"X-Error-Code": "RevisionNotFound"})
        elif action in ("", "revision"):
            self.reply(200, json.dumps({"id": dataset, "sha": commit, "gated": dataset in self.server.gated}).encode())
        elif dataset in self.server.gated:
            self.reply(401, headers={"X-Error-Code": "GatedRepo"})
        elif action == "tree":
            self.send_tree(root, PurePosixPath(path), recursive)
        else:
            self.send_file(root + path, span, {"X-Repo-Commit": commit})

    def send_tree(self, root, folder, recursive):
        entries = {}
        for name, data in self.server.files.items():
            if name.startswith(root):
                file = PurePosixPath(name.removeprefix(root))
                entries |= {parent: {"type": "directory"} for parent in file.parents}
                entries[file] = {"type": "file", "size": len(data)}
        listed = [
            {"path": str(path), "oid": "0" * 40, **entry}
            for path, entry in entries.items()
            if folder in (path.parents if recursive else path.parents[:1])
        ]
        self.reply(200, json.dumps(listed).encode()) if listed else self.send_file(None, None, {})

    def send_file(self, path, span, headers):
        data = self.server.files.get(path)
        if data is None:
            return self.reply(404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        headers["ETag"] = f'"{digest(data)}"' if self.server.etags else None
        if not (span and self.server.ranges):
            return self.reply(200, data, headers)
        start, end = int(span[1]), min(int(span[2] or len(data)) + 1, len(data))
        if start >= len(data):
            return self.reply(416, headers={"Content-Range": f"bytes */{len(data)}"})
        return self.reply(206, data[start:end], headers | {"Content-Range": f"bytes {start}-{end - 1}/{len(data)}"})

    def reply(self, status, body=b"", headers=None):
        framing = {"length": {"Content-Length": len(body)}, "chunked": {"Transfer-Encoding": "chunked"}, "none": {}}
        self.send_response(status)
        for key, value in (framing[self.server.framing] | (headers or {})).items():
            if value is not None:
                self.send_header(key, str(value))
        if self.fault == "cut":
            body = body[: len(body) // 2]
        if self.server.framing == "chunked":
            body = b"%x\r\n%b\r\n%b" % (len(body), body, b"" if self.fault else b"0\r\n\r\n")
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)


@pytest.fixture(scope="session")
def running_server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server(running_server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    running_server.reset()
    return running_server


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, recorded and not slept."""
    recorded = []
    monkeypatch.setattr("wordemb.corpora.download.sleep", recorded.append)
    return recorded


@pytest.fixture
def closed_port_url():
    """A port that is ours but takes no connections."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False) as unopened:
        unopened.server_bind()
        yield f"http://127.0.0.1:{unopened.server_port}"
