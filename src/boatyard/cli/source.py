"""The source and the recipe that `generate`'s flags name."""

import sys
from pathlib import Path

import typer

import boatyard
from boatyard.cli.settings import history_flags
from boatyard.task.errors import BoatyardError

SOURCE = "A folder, a git or PR URL, owner/name, pypi:NAME[==VERSION], a skill or seeds."


def chosen(
    source: str | None,
    repo: str | None,
    input_root: str | None,
    recipe: str | None,
    settings: "boatyard.Settings",
    resumed: Path | None,
) -> tuple[str | None, str | None]:
    named = [name for name in (source, repo, input_root) if name is not None]
    if len(named) > 1 or not (named or recipe):
        raise typer.BadParameter(f"Name one. {SOURCE}", param_hint="SOURCE")
    source = next(iter(named), None)
    if recipe is None and input_root is not None:
        from boatyard.recipes.registry import recipe_for

        recipe = recipe_for(input_root, is_input_root=True, resumed=resumed)
        if recipe != "skill":
            print("Taking it as a repository. For its skills, add --recipe skill.", file=sys.stderr)
    if flags := history_flags(settings):
        from boatyard.recipes.registry import load_recipe, recipe_for

        name = recipe or recipe_for(source)
        if "--since" not in getattr(load_recipe(name), "flags", ("--since",)):
            raise BoatyardError(
                f"The {name} recipe reads no history, so it cannot take {', '.join(flags)}.",
                "Name one that does with --recipe, such as commit_runtime or cve_patches.",
            )
    return source, recipe
