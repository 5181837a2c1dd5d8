"""An agent makes a task of a pull request, also where that has no tests or says too little."""

from boatyard.recipes.history.making import Maker
from boatyard.recipes.history.recipe import Lead, Result
from boatyard.recipes.history.runtime import PrRuntime
from boatyard.recipes.history.smithing import Smith
from boatyard.recipes.history.split import Split
from boatyard.sources.history.change import Change


class Tasksmith(PrRuntime):
    """An agent studies a pull request, and adds tests until each requirement has one."""

    name = "tasksmith"
    flags = (*PrRuntime.flags, "--max-task-size-mib")
    needs_model = True
    needs_tests = False
    default_profile = "reviewed"
    max_files = 40

    async def attempt(self, maker: Maker, lead: Lead, change: Change, parts: Split) -> Result:
        assert maker.context.caller
        return await Smith(maker, lead, change).write(maker.context.caller.tab(lead.key))
