"""`quality run` on a cluster: a task goes to a worker, and its label comes back."""

import asyncio
import contextlib
import functools
import os
import tempfile
from collections.abc import AsyncIterator, Collection, Mapping
from pathlib import Path

from boatyard.author import Authoring
from boatyard.author.caller import DirectCaller
from boatyard.author.remote import RemoteCaller, Switchboard
from boatyard.cluster.channel import Lost
from boatyard.cluster.crew import Crew, open_crew
from boatyard.cluster.end import End
from boatyard.cluster.pool import Cluster
from boatyard.cluster.shelf import Parcel
from boatyard.cluster.visit import lent, packed, visiting
from boatyard.quality.advice import finding
from boatyard.quality.bench import Standard
from boatyard.quality.examination import label_for
from boatyard.quality.inspector import LocalInspector, tasks_at_once
from boatyard.quality.repair.loop import Revision
from boatyard.sandbox import Runtime
from boatyard.task.label import Evidence, Label
from boatyard.task.reasons import Reason


class _Station:
    def __init__(self, inspector: LocalInspector, end: End[Switchboard]) -> None:
        self._inspector, self._end = inspector, end

    async def examine(self, name: str, parcel: Parcel) -> Label:
        async with visiting(self._end, name, parcel) as task:
            return await self._inspector.examine(task)

    async def repair(self, name: str, parcel: Parcel, label: Label) -> tuple[Parcel, Label] | str:
        async with (
            visiting(self._end, name, parcel) as task,
            self._inspector.repaired(task, label) as revision,
        ):
            if isinstance(revision, str):
                return revision
            pack = functools.partial(self._end.shelf.pack, revision.folder, lasts=False)
            return await asyncio.to_thread(pack), revision.label


class RemoteInspector:
    def __init__(self, crew: Crew[_Station], standard: Standard) -> None:
        self._crew, self._standard = crew, standard

    async def examine(self, task: Path) -> Label:
        async def examine(member: End[_Station]) -> Label:
            async with packed(member, task) as parcel:
                return await member.other.call(_Station.examine, task.resolve().name, parcel)

        try:
            return await self._crew.run(examine, is_suspect=_broke_down)
        except Lost as lost:  # Perhaps it is this task that ends them.
            found = finding(Reason.TRIAL_FAILED, ".", f"Each worker that ran it died. {lost.cause}")
        except PermissionError as error:
            found = finding(Reason.UNREADABLE_FILE, ".", f"{error.filename}: {error.strerror}")
        # With no digest it is not written.
        return label_for(self._standard.profile, "", (found,), Evidence())

    @contextlib.asynccontextmanager
    async def repaired(self, task: Path, label: Label) -> AsyncIterator[Revision | str]:
        name = task.resolve().name

        async def repair(member: End[_Station]) -> Revision | str:
            async with packed(member, task) as parcel:
                result = await member.other.call(_Station.repair, name, parcel, label)
            if isinstance(result, str):
                return result
            target = Path(tempfile.mkdtemp(dir=folder), name)
            return Revision(await member.take(result[0], target), result[1])

        with tempfile.TemporaryDirectory(dir=self._crew.scratch) as folder:
            yield await self._crew.run(repair)


@contextlib.asynccontextmanager
async def open_inspector(
    cluster: Cluster,
    standard: Standard,
    pass_env: Collection[str],
    caller: DirectCaller | None,
    tasks: int,
) -> AsyncIterator[RemoteInspector]:
    if caller:
        caller.secrets.add(map(os.environ.get, pass_env))
    authoring = caller.authoring if caller else None
    opener = functools.partial(_open_station, standard, cluster.runtime, lent(pass_env), authoring)
    async with (
        cluster.pool() as pool,
        open_crew(
            pool,
            opener,
            lambda member: Switchboard(caller, member.other.name),
            lambda cpus: tasks_at_once(cpus, caller is not None),
            tasks,
        ) as crew,
    ):
        yield RemoteInspector(crew, standard)


@contextlib.asynccontextmanager
async def _open_station(
    standard: Standard,
    runtime: Runtime,
    variables: Mapping[str, str],
    authoring: Authoring | None,
    end: End[Switchboard],
) -> AsyncIterator[_Station]:
    os.environ.update(variables)
    caller = RemoteCaller(end.other, authoring, runtime) if authoring else None
    yield _Station(LocalInspector(standard, runtime, end.scratch, end.cpus, variables, caller), end)


def _broke_down(label: Label) -> bool:
    return Reason.TRIAL_FAILED in label.reason_codes
