"""Starts the keeper: `python -I -S __main__.py enter STORE`, with a socket as standard input."""

import importlib
import os
import signal
import sys

sys.path.append(os.path.dirname(os.path.dirname(__file__)))


def enter(store: str) -> None:
    """Enters the keeper's namespaces, and runs Python again as their first process."""
    linux = importlib.import_module("keeper.linux")
    os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNS | os.CLONE_NEWPID)
    os.write(0, b"map")
    if not os.read(0, 16):
        return
    linux.set_propagation(linux.MS_SLAVE)
    # Every init is a fork of this program, and a sandbox can reach it as /proc/self/exe by
    # naming that as a script's interpreter. Run from a read-only mount, it cannot be rewritten.
    python = os.path.realpath(sys.executable)
    linux.bind(python, python, read_only=True)
    if os.fork() == 0:
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
        linux.mount("proc", "/proc", linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC)
        os.execv(python, [python, "-I", "-S", "-X", "utf8", __file__, "serve", store])
    os.close(0)
    os.wait()


if __name__ == "__main__":
    stage, *arguments = sys.argv[1:]
    try:
        if stage == "enter":
            enter(*arguments)
        else:
            importlib.import_module(f"keeper.{stage}").main(*arguments)
    except OSError as error:
        sys.exit(str(error))
