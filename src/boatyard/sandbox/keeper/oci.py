"""`create` for the OCI runtime that Buildah is given, so that its steps run in our confinement.

Of a bundle it takes the root, the process, and bind mounts from the build's own folders. What
else the bundle asks for (devices, capabilities, the host's network) it does not get.
"""

import json
import os
import signal
import socket
import warnings  # noqa: F401  (os.execvpe imports it, when nothing can be imported any more)

from . import accounts, confine, linux, messages
from .messages import Message, Spec
from .privilege import Privilege

_SUPPLIED = ("/dev/", "/proc/", "/sys/")
_NAME_FILES = ("/etc/hosts", "/etc/resolv.conf")


def main(state: str, bundle: str, pid_file: str) -> None:
    with open(f"{bundle}/config.json") as file, open(f"{state}/../build.json") as ours:
        config, build = json.load(file), json.load(ours)
    os.mkfifo(f"{state}/start")
    privilege = Privilege.prepare()
    parent, child = messages.pair()
    os.unshare(os.CLONE_NEWPID)
    if (pid := os.fork()) == 0:
        try:
            gate = os.open(f"{state}/start", os.O_RDWR)
            _confine(config, build, privilege, child)
            messages.send(child, {})
            os.read(gate, 1)
            _execute(config["process"], build["variables"])
        except Exception as error:
            messages.tell(child, {"error": str(error)})
            os.write(2, f"{error}\n".encode())
        finally:
            os._exit(127)
    child.close()
    privilege.supervise(pid, parent)
    for path in (pid_file, f"{state}/pid"):
        with open(path, "w") as file:
            file.write(str(pid))


def _confine(config: Message, build: Message, privilege: Privilege, parent: socket.socket) -> None:
    confine.separate("step")
    # Buildah is told to use the host's network, so this is `RUN --network=none`.
    if any(space["type"] == "network" for space in config["linux"]["namespaces"]):
        confine.own_network(())
    else:
        with open(build["network"]) as network:
            os.setns(network, os.CLONE_NEWNET)
    root = config["root"]["path"]
    for name in ("dev", "proc", "sys"):
        if os.path.islink(f"{root}/{name}"):
            raise OSError(f"/{name} is a link")
        os.makedirs(f"{root}/{name}", exist_ok=True)
    linux.bind(root, root)
    mounts = [m for m in config["mounts"] if not f"{m['destination']}/".startswith(_SUPPLIED)]
    binds = [bind for mount in mounts if (bind := _bind(mount, build))]
    spec = Spec(
        None, building=True, binds=binds, settings=build["files"], processes=build["processes"]
    )
    confine.switch_root(root, spec)
    for mount in mounts:
        if mount.get("type") == "tmpfs":
            os.makedirs(mount["destination"], exist_ok=True)
            linux.mount("tmpfs", mount["destination"], linux.MS_NOSUID | linux.MS_NODEV)
    privilege.give_up(spec, parent)


def _bind(mount: Message, build: Message) -> tuple[str, str, bool] | None:
    target, options = mount["destination"], mount.get("options", [])
    if mount.get("type") != "bind" and not {"bind", "rbind"} & {*options}:
        return None
    source = os.path.realpath(mount["source"])
    if target in _NAME_FILES:
        source = build["name_files"][target]
    # Some versions of Buildah follow a Dockerfile's links and `..` out onto the host.
    for folder, writable in build["folders"]:
        if f"{source}/".startswith(f"{folder}/"):
            return source, target, "ro" in options or not writable
    raise OSError(f"the mount at {target} comes from outside the build")


def _execute(process: Message, variables: dict[str, str]) -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec passes it on.
        signal.signal(number, signal.SIG_DFL)
    user = process["user"]
    os.makedirs(process["cwd"], exist_ok=True)
    os.chdir(process["cwd"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.setgroups(user.get("additionalGids", []))
    os.setgid(user["gid"])
    os.setuid(user["uid"])
    own = {name: value for name, _, value in (pair.partition("=") for pair in process["env"])}
    own["HOME"] = own.get("HOME") or accounts.look_up(str(user["uid"])).home
    os.execvpe(process["args"][0], process["args"], variables | own)
