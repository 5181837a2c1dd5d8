"""The npm registry, Go proxy and Cargo registries that the user has configured.

Only addresses are read. Passwords and tokens reach a build only as build secrets.
"""

import contextlib
import os
import re
import tomllib
from pathlib import Path

from boatyard.sandbox.package_index import config_home

_GO = ("GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOINSECURE")
_PLAIN_URL = re.compile(r"(?:sparse\+)?https?://[^\s@?$]+")


def npm_registries() -> dict[str, str]:
    """As npmrc's keys: `registry`, and `@scope:registry`."""
    path = os.environ.get("NPM_CONFIG_USERCONFIG") or os.environ.get("npm_config_userconfig")  # noqa: SIM112
    line = r"""(?m)^[ \t]*((?:@[\w.-]+:)?registry)[ \t]*=[ \t]*["']?([^\s"']+)"""
    found = dict(re.findall(line, _text(Path(path or Path.home() / ".npmrc"))))
    for name in ("NPM_CONFIG_REGISTRY", "npm_config_registry"):
        found |= {"registry": os.environ[name]} if os.environ.get(name) else {}
    return {key: url for key, url in found.items() if _PLAIN_URL.fullmatch(url)}


def go_variables() -> dict[str, str]:
    lines = _text(Path(os.environ.get("GOENV") or config_home() / "go" / "env")).splitlines()
    found = dict(line.partition("=")[::2] for line in lines) | dict(os.environ)
    return {
        name: value
        for name in _GO
        # `off` and a folder say how this machine works, not where packages are.
        if (value := found.get(name)) and not re.search(r"@|file:", value)
        if (name, value) != ("GOPROXY", "off")
    }


def cargo_variables() -> dict[str, str]:
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    found = {}
    with contextlib.suppress(ValueError, AttributeError):  # Cargo itself will say what is wrong.
        for name, table in tomllib.loads(_text(home / "config.toml")).get("registries", {}).items():
            found[f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_INDEX"] = table.get("index")
    return {
        name: str(url)
        for name, url in (found | dict(os.environ)).items()
        if re.fullmatch(r"CARGO_REGISTRIES_\w+_INDEX", name) and _PLAIN_URL.fullmatch(str(url))
    }


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError:
        return ""
