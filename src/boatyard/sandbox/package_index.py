"""The Python package index that the user has configured for pip or uv."""

import configparser
import os
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from boatyard.task.errors import SourceError


@dataclass(frozen=True)
class PackageIndex:
    """Where packages come from. A `url` of None is pip's default, the public index."""

    url: str | None = None
    extra_urls: tuple[str, ...] = ()
    trusted_hosts: tuple[str, ...] = ()
    certificate: str | None = None

    def pip_environment(self) -> dict[str, str]:
        """The variables that point a sandbox's pip at this index. They may hold credentials."""
        variables = {
            "PIP_INDEX_URL": self.url or "",
            "PIP_EXTRA_INDEX_URL": " ".join(self.extra_urls),
            "PIP_TRUSTED_HOST": " ".join(self.trusted_hosts),
        }
        return {name: value for name, value in variables.items() if value}


def configured_index() -> PackageIndex:
    """Reads variables before files, and pip's settings before uv's. Only HTTP indexes count."""
    pip = _pip_files()

    def setting(name: str, *uv_variables: str) -> str:
        variables = ("PIP_" + name.upper().replace("-", "_"), *uv_variables)
        return next(filter(None, map(os.environ.get, variables)), pip.get(name, ""))

    main = _web_urls(setting("index-url", "UV_DEFAULT_INDEX", "UV_INDEX_URL") or _uv_file())
    return PackageIndex(
        url=main[0] if main else None,
        extra_urls=_web_urls(setting("extra-index-url", "UV_EXTRA_INDEX_URL")),
        trusted_hosts=tuple(setting("trusted-host").split()),
        certificate=setting("cert") or None,
    )


def _web_urls(text: str) -> tuple[str, ...]:
    return tuple(url for url in text.split() if url.startswith(("http://", "https://")))


def config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip_files() -> dict[str, str]:
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return {}
    system = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    paths = [
        *(Path(folder, "pip", "pip.conf") for folder in system),
        Path("/etc/pip.conf"),
        Path.home() / ".pip" / "pip.conf",
        config_home() / "pip" / "pip.conf",
        Path(sys.prefix, "pip.conf"),
        *([Path(named)] if named else []),
    ]
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read(paths, encoding="utf-8-sig")
    except (configparser.Error, UnicodeError) as error:
        raise SourceError(f"pip's settings cannot be read: {error}", "Mend that file.") from error
    return {
        key.replace("_", "-"): value
        for section in ("global", "install")
        if parser.has_section(section)
        for key, value in parser.items(section)
    }


def _uv_file() -> str:
    path = config_home() / "uv" / "uv.toml"
    if not path.is_file():
        return ""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        defaults = [index["url"] for index in settings.get("index", []) if index.get("default")]
    except (OSError, ValueError) as error:
        raise SourceError(f"{path} cannot be read: {error}", "Mend that file.") from error
    except (AttributeError, KeyError, TypeError):
        raise SourceError(
            f"{path} has an index that is not an [[index]] table with a url.", "Mend that file."
        ) from None
    return str(defaults[0] if defaults else settings.get("index-url", ""))
