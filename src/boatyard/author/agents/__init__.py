"""Agents that write a draft in a sandbox, and have it checked on the host."""

import contextlib
from collections.abc import AsyncIterator

from boatyard.author.agents.codex import CodexAuthor
from boatyard.author.agents.desk import open_desk
from boatyard.author.agents.shell import ShellAuthor
from boatyard.author.caller import Tab
from boatyard.author.job import Author, Job
from boatyard.author.workbench import open_workbench


@contextlib.asynccontextmanager
async def open_author(tab: Tab, job: Job) -> AsyncIterator[Author]:
    """Starts the agent's sandbox. Its calls go on the tab."""
    caller = tab.caller
    image = str(job.image) if job.image else caller.authoring.generator_image
    if caller.codex:
        async with (
            caller.codex.open(tab.key, image=image) as session,
            open_desk(session.sandbox, job, tab) as desk,
        ):
            yield CodexAuthor(tab, desk, session)
    else:
        async with (
            open_workbench(caller.runtime, image) as sandbox,
            open_desk(sandbox, job, tab) as desk,
        ):
            yield ShellAuthor(tab, desk)
