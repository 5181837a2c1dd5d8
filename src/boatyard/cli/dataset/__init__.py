"""`boatyard dataset`."""

import typer

from boatyard.cli.dataset.arranging import flatten, merge, split
from boatyard.cli.dataset.choosing import decontaminate, dedupe, filter_
from boatyard.cli.dataset.stats import stats

dataset = typer.Typer(
    no_args_is_help=True, help="Count, choose and arrange tasks. No command changes its input."
)
dataset.command()(stats)
dataset.command("filter")(filter_)
dataset.command()(dedupe)
dataset.command()(decontaminate)
dataset.command()(split)
dataset.command()(merge)
dataset.command()(flatten)
