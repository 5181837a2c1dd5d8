"""Builds any Dockerfile with Buildah. Each RUN is confined as a sandbox is, by keeper/oci.py."""

import asyncio
import contextlib
import json
import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from boatyard.sandbox import dockerfile, store
from boatyard.sandbox.build import BUILD_PROCESSES, MEND
from boatyard.sandbox.buildah.session import STORAGE, Buildah, open_buildah
from boatyard.sandbox.buildah.unpack import unpack
from boatyard.sandbox.container import Container
from boatyard.sandbox.host_settings import HostSettings, host_settings, proxy_variables
from boatyard.sandbox.keeper import home, messages
from boatyard.sandbox.keeper.messages import Spec
from boatyard.sandbox.network import Network, own_addresses
from boatyard.sandbox.secrets.lent import Secrets
from boatyard.sandbox.store import Image, Lease

_DOCUMENTS = " An older Buildah cannot read here-documents: upgrade it, or COPY a file instead."


async def build(
    text: str, context: Path, bases: Mapping[str, str | Image], name: str, secrets: Secrets
) -> Lease:
    """`bases` gives, for each image that `text` names, what to pull or a bootstrapped base."""
    settings = await asyncio.to_thread(host_settings, secrets.servers)
    # Buildah pulls over the host's network. It then joins that of this empty container.
    holder = await Container.start(Spec([], addresses=own_addresses(settings.endpoints)))
    namespace = holder.scratch / "network"
    binds = [(holder.network_namespace, str(namespace), False)]
    async with (
        holder,
        contextlib.aclosing(Network(holder)) as network,
        open_buildah(binds, BUILD_PROCESSES) as buildah,
    ):
        await network.set_public(True, settings.endpoints)
        local = {
            written: await (buildah.pull(base) if isinstance(base, str) else buildah.adopt(base))
            for written, base in bases.items()
        }
        name_files = _write_name_files(buildah, network)
        # Buildah fetches ADD's URLs itself, and may reach no more than a step can.
        await buildah.tools.join(namespace, name_files)
        buildah = replace(buildah, overrides=network.variables | proxy_variables())
        variables = {**network.variables, **settings.variables}
        borrowed = replace(settings, variables=variables)
        runtime = _install_runtime(buildah, context, borrowed, name_files, namespace)
        rewritten, id_file = runtime.with_name("Dockerfile"), runtime.with_name("image-id")
        rewritten.write_text(
            dockerfile.replace_images(text, local.__getitem__), "utf-8", "surrogateescape"
        )
        ignore = context / "Dockerfile.dockerignore"
        await buildah(
            *("build", "--layers", "--force-rm", "--pull-never", "--format=docker"),
            *("--isolation=oci", f"--runtime={runtime}", "--network=host", "--http-proxy=false"),
            f"--signature-policy={_write_policy(runtime.parent)}",
            *([f"--ignorefile={ignore}"] if ignore.exists() else []),
            *secrets.flags(runtime.parent),
            *(f"--iidfile={id_file}", f"--file={rewritten}", str(context)),
            what="Building the Dockerfile",
            next_step=MEND + (_DOCUMENTS if dockerfile.has_documents(text) else ""),
        )
        notes = (note for base in bases.values() if isinstance(base, Image) for note in base.notes)
        about = Image(
            notes=tuple(dict.fromkeys(notes)), label=f"Dockerfile of {context.parent.name}"
        )
        return await unpack(
            buildah, id_file.read_text().removeprefix("sha256:"), name, about, secrets
        )


def _write_policy(folder: Path) -> Path:
    """Allows only what we have pulled. `--pull-never` still lets FROM name the host's files."""
    storage = store.store_dir() / STORAGE
    accept = [{"type": "insecureAcceptAnything"}]
    ours = {f"[overlay@{path}]": accept for path in (storage, storage.resolve())}
    policy = folder / "policy.json"
    policy.write_text(
        json.dumps({"default": [{"type": "reject"}], "transports": {"containers-storage": ours}})
    )
    return policy


def _write_name_files(buildah: Buildah, network: Network) -> dict[str, str]:
    name_files = {}
    for name, text in (("hosts", home.HOSTS + network.hosts), ("resolv.conf", home.RESOLVER)):
        path = buildah.folder.resolve() / name
        path.write_text(text)
        path.chmod(0o644)
        name_files[f"/etc/{name}"] = str(path)
    return name_files


def _install_runtime(
    buildah: Buildah,
    context: Path,
    settings: HostSettings,
    name_files: Mapping[str, str],
    namespace: Path,
) -> Path:
    # Not in Buildah's temporary folder, parts of which a step may mount and write.
    folder = buildah.tools.scratch / "runtime"
    folder.mkdir()
    (folder / "python").symlink_to(Path(sys.executable).resolve())
    (folder / "keeper").symlink_to(Path(messages.__file__).with_name("__main__.py"))
    folders = [(buildah.folder, True), (store.store_dir() / STORAGE, True), (context, False)]
    build = {
        "network": str(namespace),
        "name_files": name_files,
        "folders": [(str(path.resolve()), writable) for path, writable in folders],
        "variables": settings.variables,
        "files": settings.files,
        "processes": BUILD_PROCESSES,
    }
    (folder / "build.json").write_text(json.dumps(build))
    runtime = shutil.copyfile(Path(__file__).with_name("runtime.sh"), folder / "runtime")
    runtime.chmod(0o755)
    return runtime
