"""Makes Harbor's trial for one try at a task."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from harbor.models.task.task import Task
from harbor.models.trial.config import TaskConfig, TrialConfig
from harbor.models.trial.error_policy import ErrorPolicyOverride
from harbor.trial.trial import Trial

from boatyard.llm.connection import check_model
from boatyard.llm.model import Model
from boatyard.rollout.agents.wiring import Wiring
from boatyard.rollout.setup import RolloutSettings
from boatyard.sandbox import Runtime, Sandbox
from boatyard.sandbox.needs import unmet_need_of_task
from boatyard.task import host_variables
from boatyard.task.errors import BoatyardError, SandboxError

# The gateway ends an episode with a 401, after which Harbor would not grade it.
_GRADED = ("AuthenticationError", "AgentAuthenticationError", "ModelNotFoundError")


class InvalidTaskError(Exception):
    """This task cannot run as it is set up."""


@dataclass(frozen=True)
class Trials:
    """`is_recorded` says that the agent's calls go through the gateway."""

    settings: RolloutSettings
    wiring: Wiring
    runtime: Runtime
    is_recorded: bool

    async def create(self, task: Path, folder: Path, gateway_url: str | None) -> Trial:
        wiring, runtime = self.wiring, await self._runtime_for(task)
        is_embedded = runtime.name == "sandbox"
        is_layered = is_embedded and wiring.installs_itself
        config = TrialConfig(
            task=TaskConfig(path=task),
            agent=wiring.config(gateway_url, is_layered=is_layered),
            environment=runtime.config(),
            trials_dir=folder.parent,
            trial_name=folder.name,
            override_error_policy=dict.fromkeys(_GRADED, ErrorPolicyOverride(should_grade=True)),
        )
        if self.settings.with_skill:
            config.agent.skills = [str(skill) for skill in sorted(task.glob("skill/*/"))]
            if not config.agent.skills:
                raise InvalidTaskError("It holds no skill for --with-skill to install.")
        if is_embedded and wiring.is_inside:
            config.environment.kwargs["endpoint"] = gateway_url or wiring.model_url()
        try:
            if names := host_variables.refused(Task(task), self.settings.pass_env):
                raise ValueError(f"It asks for {', '.join(names)}. Set and allow with --pass-env.")
            trial = await Trial.create(config)
        except (ValueError, RuntimeError, FileNotFoundError, SandboxError) as error:
            raise InvalidTaskError(str(error)[:600]) from None
        if is_layered and isinstance(trial.agent_environment, Sandbox):
            trial.agent_environment.addition = wiring.addition(trial)
        return trial

    async def _runtime_for(self, task: Path) -> Runtime:
        """With `--env auto`, a task that needs Compose or a GPU goes to Docker or Podman."""
        chosen = self.settings.runtime
        if chosen.name != "auto" or self.wiring.is_inside or not unmet_need_of_task(task):
            return self.runtime
        try:
            return await chosen.resolve(task)
        except SandboxError as error:
            raise InvalidTaskError(str(error)) from None


async def check_setup(
    settings: RolloutSettings,
    model: Model | None,
    *,
    on_policy: bool,
    role: Literal["alone", "driver", "worker"] = "alone",
) -> Trials:
    """Raises whatever would keep every episode from running. It calls no model.

    A cluster's driver needs no sandbox, and its workers need no key.
    """
    agent = settings.agent
    wiring = Wiring(agent, model, on_policy=on_policy)
    runtime = settings.runtime
    if role != "driver":
        runtime = await runtime.resolve()
    elif runtime.name == "auto":
        runtime = replace(runtime, name="sandbox")
    if agent.install is not None and runtime.name != "sandbox":
        raise BoatyardError(
            "--agent-install works only in the embedded sandbox.",
            "Put the agent in the tasks' image, and pass --agent-option skip_install=true.",
        )
    if settings.with_skill and not wiring.takes_skills:
        raise BoatyardError(f"The agent {agent.name} cannot be given skills.", "Use another.")
    is_recorded = model is not None and wiring.can_use_gateway(runtime)
    if on_policy and not is_recorded:
        raise BoatyardError(
            f"The tokens of {agent.name} cannot be recorded with --env {runtime.name}.",
            "Use an agent that speaks OpenAI chat; if it runs inside the task, --env sandbox.",
        )
    for called in (model if is_recorded else None, settings.judge and settings.judge.model):
        if called and role != "worker":
            check_model(called)
    if is_recorded or role != "driver":
        wiring.check("http://127.0.0.1:1/v1" if is_recorded else None)
    return Trials(settings, wiring, runtime, is_recorded)
