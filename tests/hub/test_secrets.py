import bz2
import gzip
import io
import lzma
import random
import string
import tarfile
import zipfile

import pytest

from boatyard import BoatyardError
from boatyard.hub import secrets, unpacking
from boatyard.hub.secrets import refuse_secrets
from boatyard.hub.trees import TreeReader
from chores import chore
from projects import write

_RANDOM = random.Random(0)
TOKEN = "ghp_" + "".join(_RANDOM.choices(string.ascii_letters, k=36))
TEXT = f"first\nkey = '{TOKEN}'\n".encode()
KEY = "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n".format(
    "".join(_RANDOM.choices(string.ascii_letters, k=64))
)


def tarred(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return packed.getvalue()


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def scan(tasks, allowed=()):
    refuse_secrets(map(TreeReader().read, tasks), allowed)


def refusal(tmp_path, files, **options):
    with pytest.raises(BoatyardError) as error:
        scan([write(chore(tmp_path), files)], **options)
    assert TOKEN not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    ("data", "place"),
    [
        (TEXT, ":2"),
        (TEXT.replace(b"\n", b"\r\n"), ":2"),
        (TEXT.decode().encode("utf-16"), ":2"),
        (b"\0\1" + TEXT, ":1"),
        (b"BZh is how this text begins\n" + TEXT, ":3"),
        (gzip.compress(TEXT), ":2"),
        (gzip.compress(TEXT + _RANDOM.randbytes(100_000))[:-500], ":"),
        (bz2.compress(TEXT), ":2"),
        (lzma.compress(TEXT), ":2"),
        (tarred({"clean": b"", "src/a.py": TEXT}), "/src/a.py:2"),
        (tarred({"a.whl": zipped({"b/c.py": TEXT})}), "/a.whl/b/c.py:2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_token_is_found_however_its_file_is_stored(tmp_path, data, place):
    assert f"environment/data{place}" in refusal(tmp_path, {"environment/data": data})


def test_a_token_is_found_wherever_a_large_file_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(secrets, "_CHUNK", 200)
    monkeypatch.setattr(secrets, "_OVERLAP", 80)
    for lines in range(150, 420, 7):
        text = refusal(tmp_path, {"environment/log": b"\n" * lines + TEXT + b"\n" * 300})
        assert f"log:{lines + 2} holds a GitHub token" in text


def test_credential_files_and_the_users_own_keys_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "plainly-worded-value")
    text = refusal(tmp_path, {"environment/.env": "A=1", "notes.md": "\nuse plainly-worded-value"})
    assert ".env:1 holds settings" in text
    assert "notes.md:2 holds a key from your environment" in text


def test_a_private_key_passes_only_where_it_belongs_to_the_tests(tmp_path):
    def patch(path):
        return f"diff --git a/{path} b/{path}\n" + "".join(f"+{x}\n" for x in KEY.splitlines())

    fixtures = {
        "environment/project.tar.gz": tarred({"tests/key.pem": KEY.encode()}),
        "environment/task.patch": patch("tests/key.pem"),
        "environment/damaged.zip": zipped({"a": b"text"})[:-30],
    }
    scan([write(chore(tmp_path), fixtures)])
    both = patch("tests/key.pem") + patch("deploy/key.pem")
    assert "task.patch:6 holds a private key" in refusal(tmp_path, {"environment/task.patch": both})


def test_a_pattern_allows_only_the_files_that_it_names(tmp_path):
    files = {"environment/p.tgz": tarred({"docs/a.md": TEXT, "src/b.py": TEXT})}
    text = refusal(tmp_path, files, allowed=["environment/p.tgz/docs/*"])
    assert "src/b.py" in text
    assert "a.md" not in text
    scan([tmp_path], allowed=["environment/p.tgz"])


def test_a_file_that_many_tasks_hold_is_scanned_and_named_once(tmp_path):
    tasks = [write(chore(tmp_path / name), {"environment/a": TEXT}) for name in "abc"]
    with pytest.raises(BoatyardError) as error:
        scan(tasks)
    assert str(error.value).count("holds") == 1


def test_an_archive_past_the_limits_is_refused_and_not_passed(tmp_path, monkeypatch):
    nested = b"text"
    for _ in range(unpacking.MAX_LAYERS + 1):
        nested = gzip.compress(nested)
    monkeypatch.setattr(unpacking, "_FLOOR", 1 << 20)
    text = refusal(tmp_path, {"deep": nested, "wide": gzip.compress(bytes(2 << 20))})
    assert "deep:1 cannot be checked, as it has over 8 layers" in text
    assert "wide:1 cannot be checked, as it expands to over 1 MB" in text
