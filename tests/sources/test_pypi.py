"""Against a loopback index that follows the simple repository API."""

import base64
import hashlib
import http.server
import io
import ssl
import subprocess
import tarfile
import threading

import pytest

from boatyard import BoatyardError
from boatyard.sources.repository import fetch_repository


def release(version, *extra):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name in (f"my_lib-{version}/lib.py", *extra):
            archive.addfile(tarfile.TarInfo(name))
    return data.getvalue()


FILES = {
    "my_lib-1.9.tar.gz": release("1.9", "../escaped"),
    "my_lib-1.10.tar.gz": release("1.10"),
    "my_lib-1.11.tar.gz": release("1.11"),
    "my_lib-2.0rc1.tar.gz": release("2.0rc1"),
    "my_lib-3.0-py3-none-any.whl": b"",
    "my_lib-0.1.tar.gz": b"not an archive",
    "my_lib-0.2.tar.gz": release("0.2"),
}


def link(name):
    digest = hashlib.sha256(b"other" if "0.2" in name else FILES[name]).hexdigest()
    yanked = ' data-yanked=""' * ("1.11" in name)
    return f'<a href="/files/{name}#sha256={digest}"{yanked}>{name}</a>'


class Index(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        pages = {f"/files/{name}": data for name, data in FILES.items()}
        pages["/simple/my-lib/"] = "".join(map(link, FILES)).encode()
        known = self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:hunter2").decode()
        self.send_response(401 if not known else 200 if self.path in pages else 404)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(pages.get(self.path, b"") if known else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def index(monkeypatch, tmp_path):
    """Configured as pip's users do it."""
    for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"):
        monkeypatch.delenv(name, raising=False)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        url = f"http://me:hunter2@127.0.0.1:{server.server_port}/simple"
        (tmp_path / "pip.conf").write_text(f"[install]\nindex-url = {url}\nextra-index-url =\n")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield url
        server.shutdown()


@pytest.mark.parametrize(
    ("wanted", "version"), [("My.Lib", "1.10"), ("my-lib==1.9", "1.9"), ("my-lib==1.11", "1.11")]
)
def test_release(index, tmp_path, wanted, version):
    repository = fetch_repository(f"pypi:{wanted}", tmp_path)
    assert (repository.source, repository.revision) == ("pypi:my-lib", version)
    assert repository.files == ("lib.py",)
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ("other", "has no project 'other'"),
        ("my-lib==3.0", "no source release"),
        ("my-lib==0.1", "is damaged"),
        ("my-lib==0.2", "digest"),
        ("../x", "not a project's name"),
    ],
)
def test_no_usable_release(index, tmp_path, wanted, cause):
    with pytest.raises(BoatyardError, match=cause):
        fetch_repository(f"pypi:{wanted}", tmp_path)


def test_a_refused_password_is_not_shown(index, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", index.replace("hunter2", "wrong-word"))
    with pytest.raises(BoatyardError, match="401") as error:
        fetch_repository("pypi:my-lib", tmp_path)
    assert "wrong-word" not in str(error.value)


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        *((name, "own.pem") for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT")),
        ("REQUESTS_CA_BUNDLE", "."),
    ],
)
def test_an_authority_named_in_any_usual_way_is_trusted(
    index, tmp_path, monkeypatch, variable, place
):
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    new += " -subj /CN=index -addext subjectAltName=IP:127.0.0.1 -keyout key -out own.pem"
    subprocess.run(new.split(), cwd=tmp_path, check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "own.pem", tmp_path / "key")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        url = f"https://me:hunter2@127.0.0.1:{server.server_port}/simple"
        monkeypatch.setenv("PIP_INDEX_URL", url)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            with pytest.raises(BoatyardError, match="authority in SSL_CERT_FILE"):
                fetch_repository("pypi:my-lib", tmp_path)
            monkeypatch.setenv(variable, str(tmp_path / place))
            assert fetch_repository("pypi:my-lib", tmp_path).revision == "1.10"
        finally:
            server.shutdown()
