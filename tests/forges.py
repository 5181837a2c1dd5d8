"""Loopback GitHub, GitLab and OSV servers that answer as their documentation says.

with github(repository) as hub:      # or gitlab(...); git serves `repository` behind the token
    hub.add_pull(7, "Fix it", "Fixes #3", merge_commit=sha, closes=[3])
    hub.add_issue(3, "It breaks", "Like this.")
    hub.throttle(); hub.fail(502)    # what the next API requests get
    boatyard("generate", hub.url, ..., env=os.environ | hub.variables)

with osv([advisory("GHSA-1", "pkg", fix=sha)]) as database: ...  # database.variables
"""

import base64
import contextlib
import json
import os
import re
import subprocess
import threading
from collections import deque
from dataclasses import dataclass
from email.message import Message
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

TOKEN = "loopback-forge-token-0123456789"
NOW = 1_700_000_000
"""The servers' clock stands still, far from the machine's."""
VARIABLES = (
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_HOST"),
    *("GITHUB_API_URL", "GITHUB_SERVER_URL", "GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GL_TOKEN"),
    *("GITLAB_HOST", "GITLAB_URI", "CI_API_V4_URL", "CI_SERVER_URL"),
)
UNSET = dict.fromkeys(VARIABLES, "")
"""Blanks whatever the machine has, so that no test reaches a real forge."""


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes


class Service:
    """`requests` are all that came. `answer` gives a status, a body and headers."""

    def __init__(self):
        self.origin, self.requests, self.scripted = "", [], deque()

    def fail(self, status=502, body="Bad gateway", headers=None, *, times=1):
        """The next API requests get this. A status of None drops the connection."""
        self.scripted.extend([(status, body, headers or {})] * times)

    def throttle(self, seconds=1, *, times=1):
        self.fail(429, "Retry later", {"Retry-After": seconds}, times=times)

    def use(self, monkeypatch):
        for name, value in self.variables.items():
            monkeypatch.setenv(name, value)
        return self

    def respond(self, request):
        return self.scripted.popleft() if self.scripted else self.answer(request)

    def answer(self, request):
        return 404, {"message": "Not Found"}, {}


class _Forge(Service):
    def __init__(self, repository, project, page_size, is_private):
        super().__init__()
        self.repository, self.project, self.page_size = repository, project, page_size
        self.is_private, self.token, self.link_origin = is_private, TOKEN, None
        self.pulls, self.issues, self.closes = {}, {}, {}

    @property
    def url(self):
        return f"{self.origin}/{self.project}.git"

    def add_pull(
        self,
        number,
        title="A change",
        body="",
        *,
        merge_commit="",
        head="",
        base="",
        merged_at="2024-01-15T12:00:00Z",
        updated_at=None,
        commits=1,
        closes=(),
        draft=False,
        author="contributor",
        **fields,
    ):
        """With `merged_at=None` it was closed unmerged. `fields` go into the record as they are."""
        updated_at = updated_at or merged_at or "2024-01-15T12:00:00Z"
        shared = {"title": title, "draft": draft, "merged_at": merged_at, "updated_at": updated_at}
        own = self.pull_record(number, body, merge_commit, head, base, author, bool(merged_at))
        self.pulls[number] = shared | own | {"commits": commits} | fields
        self.closes[number] = closes

    def respond(self, request):
        if request.path.startswith(f"/{self.project}.git/"):
            return self.serve_git(request)
        if not self.scripted and request.headers["Authorization"] != f"Bearer {self.token}":
            return 401, {"message": "Bad credentials"}, {}
        return super().respond(request)

    def page(self, request, rows):
        size = min(int(request.query.get("per_page", 20)), self.page_size)
        number, links = int(request.query.get("page", 1)), []
        for name, other in (("prev", number - 1), ("next", number + 1), ("first", 1)):
            if 0 <= (other - 1) * size < len(rows):
                query = urlencode(request.query | {"page": other})
                place = f"{self.link_origin or self.origin}{request.path}?{query}"
                links.append(f'<{place}>; rel="{name}"')
        headers = {"Link": ", ".join(links)} if links else {}
        return 200, rows[(number - 1) * size : number * size], headers

    def listing(self, order, *left_out):
        key = "updated_at" if order.startswith("updated") else self.number_field
        rows = sorted(self.pulls.values(), key=lambda row: row[key], reverse=True)
        return [{k: v for k, v in row.items() if k not in left_out} for row in rows]

    def serve_git(self, request):
        login = base64.b64decode(request.headers.get("Authorization", "").partition(" ")[2])
        if self.is_private and login.partition(b":")[2] != self.token.encode():
            return 401, "Unauthorized", {"WWW-Authenticate": 'Basic realm="forge"'}
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.repository),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": request.path.removeprefix(f"/{self.project}.git"),
            "QUERY_STRING": urlencode(request.query),
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        command = ["git", "http-backend"]
        output = subprocess.run(command, input=request.body, env=variables, capture_output=True)
        head, _, body = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), body, headers


class GitHub(_Forge):
    """As an Enterprise Server, whose API is at /api/v3."""

    number_field = "number"

    @property
    def variables(self):
        return UNSET | {"GITHUB_API_URL": f"{self.origin}/api/v3", "GITHUB_TOKEN": self.token}

    def pull_url(self, number):
        return f"{self.origin}/{self.project}/pull/{number}"

    def add_issue(self, number, title, body=""):
        self.issues[number] = {"number": number, "title": title, "body": body or None}

    def throttle(self, seconds=1, *, times=1):
        """The primary limit."""
        headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": NOW + seconds - 1}
        self.fail(403, {"message": "API rate limit exceeded"}, headers, times=times)

    def pull_record(self, number, body, merge_commit, head, base, author, is_merged):
        return {
            "number": number,
            "state": "closed",
            "body": body or None,
            "user": {"login": author},
            "merge_commit_sha": merge_commit or None,
            "head": {"sha": head, "ref": "topic"},
            "base": {"sha": base, "ref": "main"},
        }

    def answer(self, request):
        if (request.method, request.path) == ("POST", "/api/graphql"):
            closes = self.closes.get(json.loads(request.body)["variables"]["number"])
            if closes is None:
                data = {"repository": {"pullRequest": None}}
                return 200, {"data": data, "errors": [{"type": "NOT_FOUND"}]}, {}
            nodes = {"closingIssuesReferences": {"nodes": [self.issues.get(n) for n in closes]}}
            return 200, {"data": {"repository": {"pullRequest": nodes}}}, {}
        match request.path.removeprefix(f"/api/v3/repos/{self.project}").split("/"):
            case [""]:
                return 200, {"full_name": self.project}, {}
            case ["", "pulls"]:
                rows = self.listing(request.query.get("sort", "created"), "commits")
                state = request.query.get("state", "open")
                return self.page(request, [row for row in rows if state in ("all", row["state"])])
            case ["", "pulls", number] if int(number) in self.pulls:
                return 200, self.pulls[int(number)], {}
            case ["", "issues", number] if int(number) in self.pulls:
                return 200, self.pulls[int(number)] | {"pull_request": {"url": self.url}}, {}
            case ["", "issues", number] if int(number) in self.issues:
                return 200, self.issues[int(number)], {}
        return super().answer(request)


class GitLab(_Forge):
    number_field = "iid"

    @property
    def variables(self):
        return UNSET | {"GITLAB_HOST": self.origin, "GITLAB_TOKEN": self.token}

    def pull_url(self, number):
        return f"{self.origin}/{self.project}/-/merge_requests/{number}"

    def add_issue(self, number, title, body="", **fields):
        self.issues[number] = {"iid": number, "title": title, "description": body or None} | fields

    def pull_record(self, number, body, merge_commit, head, base, author, is_merged):
        return {
            "iid": number,
            "state": "merged" if is_merged else "closed",
            "description": body or None,
            "author": {"username": author},
            "merge_commit_sha": (is_merged and merge_commit) or None,
            "squash_commit_sha": None,
            "sha": head,
            "target_branch": "main",
            "diff_refs": {"base_sha": base, "start_sha": base, "head_sha": head},
        }

    def answer(self, request):
        root, query = f"/api/v4/projects/{quote(self.project, safe='')}", request.query
        match request.path.removeprefix(root).split("/"):
            case [""]:
                return 200, {"path_with_namespace": self.project}, {}
            case ["", "merge_requests"]:
                rows = self.listing(query.get("order_by", "created_at"), "commits", "diff_refs")
                rows = [row for row in rows if query.get("state", "all") in ("all", row["state"])]
                after = query.get("updated_after", "")
                return self.page(request, [row for row in rows if row["updated_at"] >= after])
            case ["", "merge_requests", number, *rest] if int(number) in self.pulls:
                record = dict(self.pulls[int(number)])
                commits = [{"id": f"{n:040x}"} for n in range(record.pop("commits"))]
                if rest == ["commits"]:
                    return self.page(request, commits)
                if rest == ["closes_issues"]:
                    closes = self.closes[int(number)]
                    outside = [{"id": n, "title": n} for n in closes if isinstance(n, str)]
                    own = [self.issues[n] for n in closes if n in self.issues]
                    return self.page(request, own + outside)
                return 200, record, {}
            case ["", "issues", number] if int(number) in self.issues:
                return 200, self.issues[int(number)], {}
        return super().answer(request)


class Osv(Service):
    """Its first page holds only a token, as the real one's may."""

    def __init__(self, records, page_size):
        super().__init__()
        self.records, self.page_size = list(records), page_size

    @property
    def variables(self):
        return {"OSV_API_URL": self.origin}

    def answer(self, request):
        if request.path.startswith("/v1/vulns/"):
            name = request.path.removeprefix("/v1/vulns/")
            if found := [record for record in self.records if record["id"] == name]:
                return 200, found[0], {}
            others = " ".join(r["id"] for r in self.records if name in r.get("aliases", ()))
            but = f", but the following aliases were: {others}" if others else ""
            return 404, {"code": 5, "message": f"Vulnerability not found{but}"}, {}
        if (request.method, request.path) != ("POST", "/v1/query"):
            return super().answer(request)
        query = json.loads(request.body)
        if query["package"]["ecosystem"] in ("PyPI", "npm", "Go", "crates.io", "GIT"):
            found = [record for record in self.records if _affects(record, query["package"])]
        else:
            return 400, {"code": 3, "message": "invalid ecosystem"}, {}
        if "page_token" not in query:
            return 200, {"next_page_token": "0"} if found else {}, {}
        end = (start := int(query["page_token"])) + self.page_size
        more = {"next_page_token": str(end)} if end < len(found) else {}
        return 200, {"vulns": found[start:end], **more}, {}


def _affects(record, package):
    def bare(url):
        return re.sub(r"^\w+://|\.git$", "", url)

    parts = record.get("affected", ())
    if package["ecosystem"] == "GIT":
        places = [each.get("repo", "") for part in parts for each in part.get("ranges", ())]
        return bare(package["name"]) in map(bare, places)
    return any(package.items() <= part.get("package", {}).items() for part in parts)


def advisory(name, package, *, fix=None, ecosystem="PyPI", repo="https://forge.test/o/p", **fields):
    """An OSV record. `fix` is the commit that fixes it."""
    events = [{"introduced": "0"}, {"fixed": fix}]
    ranges = [{"type": "GIT", "repo": repo, "events": events}] if fix else []
    affected = [{"package": {"ecosystem": ecosystem, "name": package}, "ranges": ranges}]
    return {"id": name, "modified": "2024-02-01T00:00:00Z", "affected": affected} | fields


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service, url = self.server.service, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent)
        service.requests.append(request)
        status, body, headers = service.respond(request)
        if status is None:
            return
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response_only(status)
        usual = {"Date": formatdate(NOW, usegmt=True), "Content-Length": len(body)}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


@contextlib.contextmanager
def serve(service):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.service, service.origin = service, f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True)
        thread.start()
        try:
            yield service
        finally:
            server.shutdown()
            thread.join()


def github(repository=None, *, project="acme/widget", page_size=2, is_private=True):
    return serve(GitHub(repository, project, page_size, is_private))


def gitlab(repository=None, *, project="acme/tools/widget", page_size=2, is_private=True):
    return serve(GitLab(repository, project, page_size, is_private))


def osv(records=(), *, page_size=2):
    return serve(Osv(records, page_size))
