"""The errors that users see. Each names its cause and the way out."""


class BoatyardError(Exception):
    """A failure that the user can act on; the command line shows it with no traceback."""

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause}\n{self.next_step}".strip()


class SourceError(BoatyardError):
    """The source cannot be found, fetched or read."""


class ProjectError(BoatyardError):
    """The project cannot be installed, or has no tests to build tasks on."""


class SandboxError(BoatyardError):
    """No sandbox can start on this machine, or one broke down."""


class BuildError(SandboxError):
    """A step of a Dockerfile failed. `log` is the end of what it printed."""

    def __init__(self, cause: str, next_step: str = "", log: str = "") -> None:
        super().__init__(cause, next_step)
        self.log = log


class OutputError(BoatyardError):
    """The output folder cannot take this run."""
