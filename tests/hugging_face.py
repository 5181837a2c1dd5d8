"""A loopback Hugging Face Hub, written from its docs and its client. Its commits are git's own.

with hugging_face(folder, monkeypatch) as hub:       # without monkeypatch, pass hub.variables
    hub.publish("acme/tasks", {"tasks/a/task.toml": b""})       # as another tool would
    hub.on("commit", lambda request, answer: (502, "", {}), skip=1)      # the second commit fails

It speaks Git LFS's basic transfer, and not Xet.
"""

import base64
import contextlib
import dataclasses
import hashlib
import json
import re
import threading
import zlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import pathspec
import yaml
from huggingface_hub import constants

from forges import GitHub, Request

TOKENS = {"hf_writer": "write", "hf_reader": "read"}
_ATTRIBUTES = "{} filter=lfs diff=lfs merge=lfs -text\n"
_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n"
_LICENCES = {"mit", "gpl-3.0", "apache-2.0", "bsd-2-clause", "bsd-3-clause", "other", "unknown"}
_REPO = r"(?P<name>[^/]+/[^/]+?)"
_ROUTES = {
    "whoami": r"/api/whoami-v2",
    "create": r"/api/repos/create",
    "card": r"/api/validate-yaml",
    "object": r"/storage/(?P<oid>\w+)",
    "info": rf"/api/datasets/{_REPO}(?:/revision/(?P<revision>[^/]+))?",
    "tree": rf"/api/datasets/{_REPO}/tree/(?P<revision>[^/]+)(?:/(?P<path>.+))?",
    "preupload": rf"/api/datasets/{_REPO}/preupload/(?P<revision>[^/]+)",
    "commit": rf"/api/datasets/{_REPO}/commit/(?P<revision>[^/]+)",
    "resolve": rf"/datasets/{_REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)",
    "batch": rf"/datasets/{_REPO}\.git/info/lfs/objects/batch",
    "git": rf"/datasets/{_REPO}(?:\.git)?(?P<path>/info/refs|/git-upload-pack)",
}


class RefusalError(Exception):
    def __init__(self, status, message, code=""):
        self.answer = status, {"error": message}, {"X-Error-Code": code, "X-Error-Message": message}


class Dataset:
    """A commit maps each path to its blob's id. `large` has the LFS objects, by SHA-256."""

    def __init__(self, is_private):
        self.is_private, self.objects, self.large, self.pointers = is_private, {}, {}, {}
        self.commits, self.refs, self._listed = {}, {}, (None, [])
        self.commit({".gitattributes": self.blob(_ATTRIBUTES.format("*.gz").encode())})

    @property
    def head(self):
        return self.refs["main"]

    @property
    def paths(self):
        return self.commits[self.head]

    def read(self, path, revision=None):
        oid = self.commits[revision or self.head][path]
        return self.large[self.pointers[oid]] if oid in self.pointers else self.objects[oid][1]

    def blob(self, data, kind="blob"):
        oid = hashlib.sha1(f"{kind} {len(data)}\0".encode() + data).hexdigest()
        self.objects[oid] = kind, data
        return oid

    def pointer(self, sha256):
        oid = self.blob(_POINTER.format(sha256, len(self.large[sha256])).encode())
        self.pointers[oid] = sha256
        return oid

    def commit(self, paths):
        parent = f"parent {self.head}\n" if self.refs else ""
        who = "a <a@localhost> 1700000000 +0000"
        text = f"tree {self._tree(paths)}\n{parent}author {who}\ncommitter {who}\n\nChange\n"
        self.refs["main"] = self.blob(text.encode(), "commit")
        self.commits[self.head] = paths

    def _tree(self, paths):
        rows, folders = {}, {}
        for path, oid in paths.items():
            name, is_deep, rest = path.partition("/")
            if is_deep:
                folders.setdefault(name, {})[rest] = oid
            else:  # The API has no way to say that a file is a program or a link.
                rows[name.encode()] = f"100644 {name}\0".encode() + bytes.fromhex(oid)
        for name, inner in folders.items():
            oid = self._tree(inner)
            rows[f"{name}/".encode()] = f"40000 {name}\0".encode() + bytes.fromhex(oid)
        return self.blob(b"".join(row for _, row in sorted(rows.items())), "tree")

    def listing(self, revision):
        if self._listed[0] != revision:
            paths = self.commits[revision]
            self._listed = revision, sorted({*paths, *folders_of(paths)})
        return self._listed[1]

    def write_to(self, folder):
        for oid, (kind, data) in self.objects.items():
            if not (path := folder / "objects" / oid[:2] / oid[2:]).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(zlib.compress(f"{kind} {len(data)}\0".encode() + data))
        (folder / "refs/heads").mkdir(parents=True, exist_ok=True)
        (folder / "refs/heads/main").write_text(self.head)
        (folder / "HEAD").write_text("ref: refs/heads/main\n")


def folders_of(paths):
    found = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found


class Hub:
    """`sent` and `served` count the transfers of each content, by SHA-256. `calls` has routes."""

    def __init__(self, folder):
        self.folder, self.origin, self.datasets, self.hooks = folder, "", {}, []
        self.calls, self.sent, self.served, self.commit_sizes = [], Counter(), Counter(), []
        self.most_files, self.most_entries, self.most_operations = 100_000, 10_000, 100
        self.page, self._lock = 50, threading.RLock()

    @property
    def variables(self):
        return {
            "HF_ENDPOINT": self.origin,
            "HF_HOME": str(self.folder / "home"),
            "HF_TOKEN": "hf_writer",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_OFFLINE": "0",
        }

    def on(self, route, hook, *, skip=0, times=1):
        """`hook(request, answer)` replies; `answer()` does the real work. None hangs up."""
        self.hooks.append({"route": route, "hook": hook, "skip": skip, "times": times})

    def publish(self, name, files, *, is_private=False):
        """A file of None is deleted."""
        dataset = self.datasets.setdefault(name, Dataset(is_private))
        paths = dict(dataset.paths)
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            if data is None:
                del paths[path]
            elif path.endswith(".gz"):
                dataset.large[sha256 := hashlib.sha256(data).hexdigest()] = data
                paths[path] = dataset.pointer(sha256)
            else:
                paths[path] = dataset.blob(data)
        dataset.commit(paths)
        return dataset

    def respond(self, request):
        routes = ((k, re.fullmatch(pattern, request.path)) for k, pattern in _ROUTES.items())
        route, found = next((pair for pair in routes if pair[1]), ("", None))
        if not found:
            return 404, {"error": "Sorry, we can't find the page you are looking for."}, {}
        parts = {key: unquote(value) for key, value in found.groupdict().items() if value}

        def answer():
            try:
                return getattr(self, f"_{route}")(request, **parts)
            except RefusalError as refusal:
                return refusal.answer

        with self._lock:
            self.calls.append(route)
            for hook in (h for h in self.hooks if h["route"] == route and h["times"]):
                hook["skip"] -= 1
                if hook["skip"] < 0:
                    hook["times"] -= 1
                    return hook["hook"](request, answer)
            return answer()

    def _role(self, request):
        kind, _, token = request.headers.get("Authorization", "").partition(" ")
        if kind == "Basic":
            token = base64.b64decode(token).decode().partition(":")[2]
        if token and token not in TOKENS:
            raise RefusalError(401, "Invalid credentials in Authorization header")
        return TOKENS.get(token)

    def _open(self, request, name, revision="main", *, to_write=False):
        role, dataset = self._role(request), self.datasets.get(name)
        if not role and (not dataset or dataset.is_private or to_write):
            raise RefusalError(401, "Invalid username or password.")
        if not dataset:
            raise RefusalError(404, "Repository not found", "RepoNotFound")
        if to_write and role != "write":
            raise RefusalError(403, "You have read access but not the required permissions")
        if (commit := dataset.refs.get(revision, revision)) not in dataset.commits:
            raise RefusalError(404, "Invalid rev id", "RevisionNotFound")
        return dataset, commit

    def _whoami(self, request):
        return (200, {"name": "acme"}, {}) if self._role(request) else (401, {}, {})

    def _create(self, request):
        asked = json.loads(request.body)
        name = f"{asked['organization']}/{asked['name']}"
        if self._role(request) != "write" or asked["type"] != "dataset":
            raise RefusalError(403, "You don't have the rights to create a dataset")
        reply = {"url": f"{self.origin}/datasets/{name}"}
        if name in self.datasets:
            return 409, {"error": "You already created this dataset repo", **reply}, {}
        self.datasets[name] = Dataset(asked.get("private") or asked.get("visibility") == "private")
        return 200, reply, {}

    def _card(self, request):
        front = yaml.safe_load(json.loads(request.body)["content"].split("---")[1])
        licences = front.get("license", [])
        if unknown := set([licences] if isinstance(licences, str) else licences) - _LICENCES:
            return 400, {"errors": [{"message": f'"license" cannot be {unknown}'}]}, {}
        return 200, {}, {}

    def _info(self, request, name, revision="main"):
        dataset, commit = self._open(request, name, revision)
        siblings = [] if "expand" in request.query else dataset.commits[commit]
        files = [{"rfilename": path} for path in siblings]
        return (
            200,
            {"id": name, "sha": commit, "private": dataset.is_private, "siblings": files},
            {},
        )

    def _tree(self, request, name, revision, path=""):
        dataset, commit = self._open(request, name, revision)
        prefix, is_deep = path and f"{path}/", request.query.get("recursive", "").lower() == "true"
        names = [p for p in dataset.listing(commit) if p.startswith(prefix)]
        if not names:
            raise RefusalError(404, "Entry not found", "EntryNotFound")
        names = [p for p in names if is_deep or "/" not in p.removeprefix(prefix)]
        start, rows = int(request.query.get("cursor", 0)), []
        for each in names[start : start + self.page]:
            if not (oid := dataset.commits[commit].get(each)):
                rows.append({"type": "directory", "path": each, "oid": "0" * 40})
                continue
            size = len(dataset.read(each, commit))
            rows.append({"type": "file", "path": each, "oid": oid, "size": size})
            if oid in dataset.pointers:
                rows[-1]["lfs"] = {"oid": dataset.pointers[oid], "size": size, "pointerSize": 130}
        query = urlencode(request.query | {"cursor": start + self.page})
        link = {"Link": f'<{self.origin}{request.path}?{query}>; rel="next"'}
        return 200, rows, link if start + self.page < len(names) else {}

    def _preupload(self, request, name, revision):
        dataset, _ = self._open(request, name, revision, to_write=True)
        asked, rows = json.loads(request.body), []
        stored = dataset.read(".gitignore").decode() if ".gitignore" in dataset.paths else ""
        ignored = pathspec.GitIgnoreSpec.from_lines((asked.get("gitIgnore") or stored).splitlines())
        for file in asked["files"]:
            path, is_binary = file["path"], b"\0" in base64.b64decode(file["sample"])
            is_large = is_binary or path.endswith(".gz") or file["size"] > 10 << 20
            oid = dataset.paths.get(path)
            row = {"path": path, "uploadMode": "lfs" if is_large else "regular"}
            row |= {"shouldIgnore": ignored.match_file(path), "oid": dataset.pointers.get(oid, oid)}
            rows.append(row)
        return 200, {"files": rows}, {}

    def _batch(self, request, name):
        asked = json.loads(request.body)
        is_upload, rows = asked["operation"] == "upload", []
        dataset, _ = self._open(request, name, to_write=is_upload)
        for item in asked["objects"]:
            action = {asked["operation"]: {"href": self._address(name, item["oid"])}}
            is_wanted = is_upload != (item["oid"] in dataset.large)
            rows.append(item | ({"actions": action} if is_wanted else {}))
        headers = {"Content-Type": "application/vnd.git-lfs+json"}
        return 200, {"transfer": "basic", "objects": rows}, headers

    def _address(self, name, oid, commit=""):
        return f"{self.origin}/storage/{oid}?{urlencode({'signed': name, 'commit': commit})}"

    def _object(self, request, oid):
        large = self.datasets[request.query["signed"]].large
        if request.method != "PUT":
            self.served[oid] += request.method == "GET"
            # The real storage is on another host. Here a client may follow the redirect to it.
            headers = {"X-Repo-Commit": request.query.get("commit", ""), "ETag": f'"{oid}"'}
            return 200, large[oid], headers | {"Content-Type": "application/octet-stream"}
        if hashlib.sha256(request.body).hexdigest() != oid:
            raise RefusalError(400, "The checksum does not match")
        large[oid] = request.body
        self.sent[oid] += 1
        return 200, b"", {}

    def _commit(self, request, name, revision):
        dataset, _ = self._open(request, name, revision, to_write=True)
        header, *operations = map(json.loads, request.body.splitlines())
        if header["value"].get("parentCommit", dataset.head) != dataset.head:
            raise RefusalError(412, "A commit has happened since. Please refresh and try again.")
        if len(operations) > self.most_operations:
            raise RefusalError(504, "Gateway Time-out")
        paths = dict(dataset.paths)
        for operation in operations:
            self._apply(dataset, paths, operation["key"], operation["value"])
        crowds = Counter(path.rpartition("/")[0] for path in (*paths, *folders_of(paths)))
        if max(crowds.values()) > self.most_entries or len(paths) > self.most_files:
            raise RefusalError(400, "Your push was rejected because it contains too many files")
        dataset.commit(paths)
        self.commit_sizes.append(len(operations))
        url = f"{self.origin}/datasets/{name}/commit/{dataset.head}"
        return 200, {"commitOid": dataset.head, "commitUrl": url}, {}

    def _apply(self, dataset, paths, kind, value):
        path = value["path"]
        if kind == "file":
            data = base64.b64decode(value["content"])
            self.sent[hashlib.sha256(data).hexdigest()] += 1
            paths[path] = dataset.blob(data)
        elif kind == "lfsFile":
            if value["oid"] not in dataset.large:
                raise RefusalError(400, "An LFS pointer pointed to a file that does not exist")
            paths[path] = dataset.pointer(value["oid"])
            if not path.endswith(".gz"):
                known = dataset.objects[paths[".gitattributes"]][1]
                paths[".gitattributes"] = dataset.blob(known + _ATTRIBUTES.format(path).encode())
        else:
            below = f"{path.rstrip('/')}/"
            gone = [path] if kind == "deletedFile" else [p for p in paths if p.startswith(below)]
            if not gone or gone[0] not in paths:
                raise RefusalError(404, "A file with this name doesn't exist", "EntryNotFound")
            for each in gone:
                del paths[each]

    def _resolve(self, request, name, revision, path):
        dataset, commit = self._open(request, name, revision)
        if not (oid := dataset.commits[commit].get(path)):
            raise RefusalError(404, "Entry not found", "EntryNotFound")
        data, headers = dataset.read(path, commit), {"X-Repo-Commit": commit}
        if sha256 := dataset.pointers.get(oid):
            headers |= {"X-Linked-Etag": f'"{sha256}"', "X-Linked-Size": len(data)}
            return 302, b"", headers | {"Location": self._address(name, sha256, commit)}
        self.served[hashlib.sha256(data).hexdigest()] += request.method == "GET"
        return 200, data, headers | {"ETag": f'"{oid}"', "Content-Type": "text/plain"}

    def _git(self, request, name, path):
        self._open(request, name)[0].write_to(self.folder / name)
        forge = GitHub(self.folder / name, name, page_size=0, is_private=False)
        return forge.serve_git(dataclasses.replace(request, path=f"/{name}.git{path}"))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        request = Request(
            self.command, url.path, dict(parse_qsl(url.query)), self.headers, self._sent()
        )
        if not (reply := self.server.service.respond(request)):
            self.close_connection = True
            return
        status, body, headers = reply
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response_only(status)
        usual = {"Content-Length": len(body), "Content-Type": "application/json"}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_POST = do_PUT = do_GET

    def _sent(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def handle(self):
        with contextlib.suppress(ConnectionError):  # Tests kill their clients.
            super().handle()


@contextlib.contextmanager
def hugging_face(folder, monkeypatch=None):
    """The client reads its variables when it is imported, so its constants are patched too."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.service = hub = Hub(folder)
        hub.origin = f"http://127.0.0.1:{server.server_port}"
        if monkeypatch:
            for name, value in hub.variables.items():
                monkeypatch.setenv(name, value)
            for name, value in {
                "ENDPOINT": hub.origin,
                "HUGGINGFACE_CO_URL_TEMPLATE": hub.origin
                + "/{repo_id}/resolve/{revision}/{filename}",
                "HF_TOKEN_PATH": str(folder / "token"),
                "HF_HUB_CACHE": str(folder / "cache"),
                "HF_HUB_DISABLE_XET": True,
                "HF_HUB_DISABLE_TELEMETRY": True,
                "HF_HUB_OFFLINE": False,
            }.items():
                monkeypatch.setattr(constants, name, value)
        thread = threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True)
        thread.start()
        try:
            yield hub
        finally:
            server.shutdown()
            thread.join()
