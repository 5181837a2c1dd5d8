"""Source releases, from the package index that the user has configured."""

import contextlib
import functools
import os
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import certifi
import pypi_simple
import requests
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from boatyard.sandbox.host_settings import host_authorities
from boatyard.sandbox.package_index import configured_index
from boatyard.sources.folder import MAX_BYTES, MAX_FILES
from boatyard.sources.git import without_credentials
from boatyard.task.errors import SourceError

_SECONDS = 60


def download(wanted: str, pin: str | None, into: Path) -> tuple[str, str, Path]:
    """Unpacks the newest source release that matches. Returns its name, version and folder."""
    try:
        requirement = Requirement(wanted)
    except InvalidRequirement:
        raise SourceError(
            f"pypi:{wanted} is not a project's name.", "Write pypi:NAME or pypi:NAME==VERSION."
        ) from None
    name = canonicalize_name(requirement.name)
    versions = SpecifierSet(f"=={pin}") if pin else requirement.specifier
    index = configured_index()
    urls = (index.url or pypi_simple.PYPI_SIMPLE_ENDPOINT, *index.extra_urls)
    files: list[pypi_simple.DistributionPackage] = []
    with _session(index.certificate) as session:
        try:
            for url in urls:
                client = pypi_simple.PyPISimple(url, session=session)
                try:
                    files += client.get_project_page(name, timeout=_SECONDS).packages
                except pypi_simple.NoSuchProjectError:
                    continue
            version, release = _choose(name, versions, files)
            archive = into / Path(release.filename).name
            # Links on a private index's pages seldom repeat its login.
            login = next((u for u in urls if _host(u) == _host(release.url)), "")
            session.auth = requests.utils.get_auth_from_url(login) if "@" in login else None
            client.download_package(release, archive, bool(release.digests), timeout=_SECONDS)
        except (requests.RequestException, ValueError) as error:
            raise SourceError(
                f"The package index did not give {name}: {without_credentials(str(error))[:300]}",
                "Name the file of its certificate authority in SSL_CERT_FILE."
                if isinstance(error, requests.exceptions.SSLError)
                else "Check the network, and PIP_INDEX_URL or index-url in pip's settings.",
            ) from None
    return name, str(version), _unpack(archive, into / "release")


@contextlib.contextmanager
def _session(certificate: str | None) -> Iterator[requests.Session]:
    """It trusts a named folder's authorities, or else a build's and the public ones."""
    named = (*map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")), certificate)
    folder = next((path for path in named if path and Path(path).is_dir()), None)
    with tempfile.NamedTemporaryFile("w") as bundle, requests.Session() as session:
        print(host_authorities(), certifi.contents(), sep="", file=bundle, flush=True)
        # REQUESTS_CA_BUNDLE would replace a session's own setting, but not a request's.
        vars(session)["request"] = functools.partial(session.request, verify=folder or bundle.name)
        yield session


def _host(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def _choose(
    name: str, versions: SpecifierSet, files: list[pypi_simple.DistributionPackage]
) -> tuple[Version, pypi_simple.DistributionPackage]:
    if not files:
        raise SourceError(
            f"The package index has no project {name!r}.",
            "Check the spelling, and PIP_INDEX_URL or index-url in pip's settings.",
        )
    pinned = any(specifier.operator in ("==", "===") for specifier in versions)
    releases = {}
    for file in files:
        if file.package_type == "sdist" and (pinned or not file.is_yanked):
            try:
                releases[Version(file.version or "")] = file
            except InvalidVersion:
                continue
    best = max(versions.filter(releases), default=None)
    if best is None:
        recent = ", ".join(map(str, sorted(releases)[-5:]))
        raise SourceError(
            f"{name}{versions} has no source release on the package index.",
            f"The newest that have one: {recent}." if recent else "Name its git URL instead.",
        )
    return best, releases[best]


def _unpack(archive: Path, folder: Path) -> Path:
    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _check_size(
                    archive, len(zipped.infolist()), sum(i.file_size for i in zipped.filelist)
                )
            shutil.unpack_archive(archive, folder)
        else:
            with tarfile.open(archive) as tar:
                size = 0
                for count, member in enumerate(tar, 1):
                    _check_size(archive, count, size := size + member.size)
                    tar.extract(member, folder, filter=_inside)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise SourceError(f"{archive.name} is damaged: {error}", "Try another version.") from None
    folder.mkdir(exist_ok=True)
    top = list(folder.iterdir())
    return top[0] if len(top) == 1 and top[0].is_dir() else folder


def _inside(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """Real releases hold stray absolute links. Those are skipped; the rest is still good."""
    try:
        return tarfile.data_filter(member, folder)
    except tarfile.FilterError:
        return None


def _check_size(archive: Path, count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_BYTES:
        raise SourceError(
            f"{archive.name} holds over {MAX_FILES:,} files or {MAX_BYTES >> 20:,} MB.",
            "Unpack it yourself, remove its data, and name the folder.",
        )
