"""What a project needs installed, as far as its dependency files say."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

from boatyard.sources.git import without_credentials
from boatyard.toolchains.javascript import locks, runners
from boatyard.toolchains.javascript.building import find_build
from boatyard.toolchains.javascript.engines import Version, choose_node
from boatyard.toolchains.javascript.manifest import GROUPS, Manifest, members

_READ = re.compile(r"(.*/)?package\.json|pnpm-workspace\.yaml|\.npmrc|patches/[^/]*\.patch")
# For a project that leaves its runner to the repository around it: the newest that Node 18 runs.
_NEWEST = {"jest": "<30", "vitest": "<4", "mocha": "<12", "tape": "<6", "tsx": "<5"}


def is_dependency_file(path: str) -> bool:
    is_settings = any(pattern.fullmatch(path) for pattern in runners.SETTINGS.values())
    is_read = _READ.fullmatch(path) and "node_modules/" not in path
    return bool(path in locks.NAMES or is_read or is_settings)


class Needs:
    def __init__(self, files: Mapping[str, bytes], as_of: date | None) -> None:
        self.files = files
        self.manifest = Manifest.parse(files.get("package.json"))
        self.members = members(self.manifest, files)
        self.lock = locks.find_lock(self.manifest, files)
        self.engines = self.manifest.table("engines").get("node", "")
        self.node: Version = choose_node(self.engines, as_of)
        self.is_patched = "patch-package" in self.manifest.table("scripts").get("postinstall", "")

    def wanted(self, tools: Collection[str], imported: Collection[str]) -> dict[str, Any]:
        """A package.json with no scripts, no checker that is not `imported`, and all `tools`."""
        unused = self.manifest.checkers.difference(imported)
        groups = {
            group: {
                name: _installable(spec)
                for name, spec in sorted(self.manifest.table(group).items())
                if name not in unused
            }
            for group in GROUPS
        }
        for tool in tools:
            if tool not in self.manifest.declared:
                groups["devDependencies"][tool] = _NEWEST[tool]
        kept = ("name", "workspaces", "overrides", "peerDependenciesMeta")
        fields = {name: self.manifest.fields.get(name) for name in kept}
        if self.members:
            fields["workspaces"] = list(self.members)
        return {name: value for name, value in (fields | groups).items() if value}

    def fingerprint(self) -> str:
        runner = runners.find_runner(self.manifest, self.files)
        needed = [self._needed(manifest) for manifest in (self.manifest, *self.members.values())]
        pnpm = self.manifest.fields.get("pnpm")
        forced = [self.manifest.fields.get(name) for name in ("overrides", "resolutions")]
        # The build is hashed as if the tests needed it, since they cannot be read from here.
        build = runner and find_build(self.manifest, runner, {}, (), ["./dist"]).commands
        parts = {
            "node": self.node,
            "needed": needed,
            "forced": [*forced, pnpm.get("overrides") if isinstance(pnpm, dict) else None],
            "runner": runner and {**asdict(runner), "before": build},
            "files": {
                path: hashlib.sha256(data).hexdigest()
                for path, data in self.files.items()
                if path == ".npmrc" or path.startswith("patches/")
            },
        }
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    def _needed(self, manifest: Manifest) -> dict[str, str]:
        """Tools count by their major version, and types by name, so that eras are few."""
        checkers = manifest.checkers
        declared = {name: spec for name, spec in manifest.declared.items() if name not in checkers}
        needed = declared | (self.lock.versions(declared) if self.lock else {})
        tools = declared.keys() - {name for group in GROUPS[:3] for name in manifest.table(group)}
        for name, version in needed.items():
            if name.startswith("@types/"):
                needed[name] = ""
            elif name in tools and (major := re.match(r"[\^~]?((0\.)*\d+)", version)):
                needed[name] = major[1]
        return needed


def _installable(spec: str) -> str:
    """A package of the workspace around this one comes from the registry."""
    if spec.startswith(("workspace:", "catalog:")):
        return spec.partition(":")[2] if re.fullmatch(r"workspace:[\^~]?\d.*", spec) else "*"
    return without_credentials(spec)
