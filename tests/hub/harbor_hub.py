"""A Harbor hub on loopback: the Supabase calls that Harbor's client makes, and no others."""

import base64
import contextlib
import email
import hashlib
import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import jwt
import pytest

KEY = "sk-harbor-tester_not-a-real-key"
_TOKEN = jwt.encode({"sub": "tester"}, "x" * 32)
_OBJECTS, _RESUMABLE = "/storage/v1/object/packages/", "/storage/v1/upload/resumable"


class RefusedError(Exception):
    pass


@dataclass
class Package:
    kind: str
    visibility: str
    versions: list[dict] = field(default_factory=list)
    tags: dict[str, int] = field(default_factory=dict)

    def version(self, ref: str) -> dict | None:
        wanted = (self.tags.get(ref), ref.removeprefix("sha256:"))
        return next(
            (v for v in self.versions if {v["revision"], v["content_hash"]} & {*wanted}), None
        )


@dataclass
class Hub:
    """It refuses the tasks in `refused`, and while `is_down` hangs up on all but logins."""

    url: str = ""
    packages: dict[str, Package] = field(default_factory=dict)
    objects: dict[str, bytes] = field(default_factory=dict)
    requests: list[str] = field(default_factory=list)
    refused: set[str] = field(default_factory=set)
    is_down: bool = False
    _partial: list[dict] = field(default_factory=list)

    @property
    def variables(self) -> dict[str, str]:
        return {"HARBOR_SUPABASE_URL": self.url, "HARBOR_API_KEY": KEY, "no_proxy": "127.0.0.1"}

    def answer(self, method: str, target: str, headers, body: bytes) -> tuple[int, object, dict]:
        path, query = unquote(urlsplit(target).path), dict(parse_qsl(urlsplit(target).query))
        self.requests.append(f"{method} {path}")
        if path == "/functions/v1/api-key-exchange":
            is_known = json.loads(body)["api_key"] == KEY
            return (
                (200, {"access_token": _TOKEN, "expires_in": 900}, {})
                if is_known
                else (401, {}, {})
            )
        if headers["Authorization"] != f"Bearer {_TOKEN}":
            return 401, _error("PGRST302", "Anonymous access is disabled"), {}
        if path.startswith(_RESUMABLE):
            return self._resumable(path, headers, body)
        if path.startswith(_OBJECTS):
            return self._object(method, path.removeprefix(_OBJECTS), headers, body)
        if not path.startswith("/rest/v1/rpc/"):
            return 200, self._rows(path.removeprefix("/rest/v1/"), query), {}
        arguments = {key.removeprefix("p_"): value for key, value in json.loads(body).items()}
        try:
            return 200, self._call(path.rpartition("/")[2], **arguments), {}
        except RefusedError as error:
            return 400, _error("P0001", str(error)), {}

    def _object(self, method, name, headers, body):
        if method == "GET":
            return 200, self.objects[name], {}
        if name in self.objects:
            return 400, {"statusCode": "409", "error": "Duplicate", "message": "It exists"}, {}
        form = email.message_from_bytes(
            f"Content-Type: {headers['Content-Type']}\n\n".encode() + body
        )
        (file,) = (part for part in form.get_payload() if part.get_filename())
        self.objects[name] = file.get_payload(decode=True)
        return 200, {"Key": f"packages/{name}"}, {}

    def _resumable(self, path, headers, body):
        if path == _RESUMABLE:
            about = dict(pair.split() for pair in headers["Upload-Metadata"].split(","))
            self._partial.append(
                {"name": base64.b64decode(about["objectName"]).decode(), "data": b""}
            )
            return 201, b"", {"Location": f"{_RESUMABLE}/{len(self._partial) - 1}"}
        upload = self._partial[int(path.rpartition("/")[2])]
        assert int(headers["Upload-Offset"]) == len(upload["data"])
        self.objects[upload["name"]] = upload["data"] = upload["data"] + body
        return 204, b"", {"Upload-Offset": str(len(upload["data"]))}

    def _rows(self, table: str, query: dict) -> list:
        where = {key: value.removeprefix("eq.") for key, value in query.items()}
        if table == "package":
            package = self.packages.get(f"{where['org.name']}/{where['name']}")
            return [{"type": package.kind, "visibility": package.visibility}] if package else []
        if table in ("task_version", "dataset_version", "dataset_version_tag"):
            package = self.packages.get(f"{where['package.org.name']}/{where['package.name']}")
            version = package and package.version(where.get("tag") or where["content_hash"])
            return [{**version, "package": {}, "dataset_version": version}] if version else []
        if table in ("dataset_version_task", "dataset_version_file"):
            name, _, digest = where["dataset_version_id"].partition("@")
            version = self.packages[name].version(digest)
            if table == "dataset_version_file":
                return version["files"]
            return [
                {
                    "task_version_id": ref["digest"],
                    "task_version": {
                        "content_hash": ref["digest"].removeprefix("sha256:"),
                        "package": {"name": ref["name"], "org": {"name": ref["org"]}},
                    },
                }
                for ref in version["tasks"]
            ]
        assert table.endswith("_download"), table
        return []

    def _call(self, function: str, org: str, name: str = "", **given):
        full, package = f"{org}/{name}", self.packages.get(f"{org}/{name}")
        if org == "theirs" or full in self.refused:
            raise RefusedError(f"not allowed to publish to {full}")
        match function.split("_"):
            case ["ensure", "org"]:
                return {"name": org}
            case ["publish", kind, "version"]:
                return self._publish(full, kind, given)
            case ["resolve", "task", "version"]:
                return package and package.version(given["ref"])
            case ["list", _, "tags"]:
                return [{"tag": tag, "revision": number} for tag, number in package.tags.items()]
            case ["tag", _, "version"]:
                package.tags[given["tag"]] = given["revision"]
                return {"tag": given["tag"]}
        raise AssertionError(function)

    def _publish(self, name: str, kind: str, given: dict) -> dict:
        if kind == "dataset":
            for ref in given["tasks"]:
                task = self.packages.get(f"{ref['org']}/{ref['name']}")
                if not task or not task.version(ref["digest"]):
                    raise RefusedError(f"no such task version: {ref['name']}")
            text = ",".join(sorted(ref["digest"].removeprefix("sha256:") for ref in given["tasks"]))
            files = ",".join(sorted(f"{f['path']}:{f['content_hash']}" for f in given["files"]))
            given["content_hash"] = hashlib.sha256(
                f"{text};{files}".rstrip(";").encode()
            ).hexdigest()
        else:
            assert given["archive_path"] in self.objects
        package = self.packages.setdefault(name, Package(kind, given["visibility"]))
        digest = given["content_hash"]
        if version := package.version(digest):
            return {"created": False, "revision": version["revision"], "content_hash": digest}
        revision = len(package.versions) + 1
        package.versions.append({**given, "id": f"{name}@{digest}", "revision": revision})
        package.tags |= dict.fromkeys(given["tags"], revision)
        return {"created": True, "revision": revision, "content_hash": digest}


def _error(code: str, message: str) -> dict:
    return {"code": code, "message": message, "details": None, "hint": None}


@contextlib.contextmanager
def serving(home):
    """Points Harbor, which read its address on import, at a new hub. No other name resolves."""
    hub, lock, resolve = Hub(), threading.Lock(), socket.getaddrinfo

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if hub.is_down and "exchange" not in self.path and "ensure_org" not in self.path:
                hub.requests.append(f"dropped {self.path}")
                return
            with lock:
                status, reply, headers = hub.answer(self.command, self.path, self.headers, body)
            data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = do_PATCH = handle_any

        def log_message(self, *_: object) -> None:
            pass

    def only_loopback(host, *arguments, **options):
        assert host in ("127.0.0.1", b"127.0.0.1"), f"a test asked for {host}"
        return resolve(host, *arguments, **options)

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        hub.url = f"http://127.0.0.1:{server.server_port}"
        for module in ("auth.constants", "auth.client", "auth.tokens", "storage.resumable"):
            patch.setattr(f"harbor.{module}.SUPABASE_URL", hub.url)
        patch.setattr("harbor.auth.credentials.CREDENTIALS_PATH", home / "credentials.json")
        patch.setattr(socket, "getaddrinfo", only_loopback)
        for name, value in hub.variables.items():
            patch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
