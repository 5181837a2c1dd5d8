"""The command line. A command parses, calls the library and prints."""

import atexit
import gc
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from boatyard.cli.cache import cache
from boatyard.cli.dataset import dataset
from boatyard.cli.doctor import doctor
from boatyard.cli.generate import generate
from boatyard.cli.pull import pull
from boatyard.cli.push import push
from boatyard.cli.quality import run
from boatyard.cli.recipes import recipes
from boatyard.cli.report import report
from boatyard.cli.rollout import rollout
from boatyard.cli.show import show
from boatyard.cli.submit import submit
from boatyard.cli.train import train
from boatyard.cli.validate import validate
from boatyard.task.errors import BoatyardError

_SYSTEM_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
quality = typer.Typer(no_args_is_help=True, help="Check tasks by running them, and show labels.")
quality.command()(run)
quality.command()(show)
app.command()(generate)
app.command()(recipes)
app.command()(validate)
app.add_typer(quality, name="quality")
app.command()(report)
app.add_typer(dataset, name="dataset")
app.command()(push)
app.command()(pull)
app.command()(submit)
app.command()(rollout)
app.command()(train)
app.command()(doctor)
app.command()(cache)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"boatyard {version('boatyard')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Make Harbor tasks whose rewards can be trusted."""


def _interrupt(*_: object) -> None:
    # A script's background job starts with Ctrl-C ignored, and must still stop when told to.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.raise_signal(signal.SIGINT)


def main() -> None:
    # Without this, importing LiteLLM, as Harbor does, goes out to the network.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    # HTTP libraries go by a list of their own, which lacks a company's certificate authority.
    for name, other in ("SSL_CERT_FILE", "SSL_CERT_DIR"), ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        if other not in os.environ and Path(_SYSTEM_AUTHORITIES).is_file():
            os.environ.setdefault(name, _SYSTEM_AUTHORITIES)
    # Harbor's imports fill the heap with what lives to the end, and rescanning that is wasted.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        app()
    except BoatyardError as error:
        print(f"error: {error}", file=sys.stderr)
        if "--json" in sys.argv:
            import json

            print(json.dumps({"error": error.cause, "next_step": error.next_step}))
        sys.exit(2)
