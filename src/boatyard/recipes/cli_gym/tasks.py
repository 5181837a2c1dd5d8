"""Assembles the task of undoing a fault. A model, if there is one, words its report."""

import hashlib
import json
import random
import shlex
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, Field

from boatyard.author import NoAnswer, Tab, render
from boatyard.graders.patch.runner import file_of
from boatyard.recipes.cli_gym.inversion import Inversion
from boatyard.recipes.cli_gym.sound import IMAGE, WHEELS, SoundEnvironment, as_script, grader
from boatyard.recipes.parts.built_project import provenance
from boatyard.recipes.parts.details import noting
from boatyard.recipes.parts.fences import fenced
from boatyard.task.draft import Draft

PROMPTS = Path(__file__).with_name("prompts")


class Report(BaseModel):
    title: str = Field(min_length=5, max_length=120)
    text: str = Field(min_length=20, max_length=1200, description="Plain prose, without the title")


def draft_of(sound: SoundEnvironment, inversion: Inversion) -> Draft:
    fault, sample, facts = inversion.fault, inversion.sample, sound.health.facts
    spec = {
        "seconds": sample.seconds,
        "fail_to_pass": inversion.broken,
        "pass_to_pass": sorted(set(sample.tests) - set(inversion.broken)),
    }
    areas = [sound.workspace, facts.site, str(Path(facts.python).parent), "/etc", "/home", "/opt"]
    image = sound.image([facts.interpreter, "-I", "-S", "-B", "/opt/boatyard/harm.py", *areas])
    image |= {"harm.py": IMAGE / "harm.py", "damage.sh": as_script(fault.damage)}
    repository = sound.project.repository
    mark = hashlib.sha256(f"{repository.digest}{fault.damage}{sample.command}".encode()).hexdigest()
    title, _, text = random.Random(mark).choice(_lines("openings.txt")).partition(" | ")
    report = Report(title=title.format(sound.name), text=text.format(sound.name))
    origin = provenance(sound.project, "cli_gym", sound.context.seed, report="template")
    return Draft(
        name=f"{repository.name}-{mark[:10]}",
        description=f"Repair the environment in which {sound.name}'s tests run.",
        instruction=_instruction(sound, inversion, report),
        files={
            **{f"environment/{name}": content for name, content in image.items()},
            **{f"tests/{name}": path for name, path in grader().items()},
            "tests/interpreter": f"{facts.interpreter}\n".encode(),
            "tests/suite.json": f"{json.dumps(sound.health.suite, indent=1)}\n".encode(),
            "tests/spec.json": f"{json.dumps(spec, indent=1)}\n".encode(),
            "solution/solve.sh": as_script(fault.repair),
            "solution/other.sh": as_script(fault.other),
        },
        provenance=origin.model_copy(update={"transfer": "state", "tags": fault.kinds}),
        collect="",
        verifier_seconds=sample.seconds + 120.0,
    )


async def reworded(draft: Draft, sound: SoundEnvironment, inversion: Inversion, tab: Tab) -> Draft:
    """The model is told only the symptom, so it cannot give the cause away."""
    prompt = render(
        PROMPTS / "report.md.j2",
        project=sound.name,
        command=_shown(inversion),
        symptom=inversion.symptom,
        files=sorted(set(map(file_of, inversion.broken))),
        voice=random.Random(draft.name).choice(_lines("voices.txt")),
    )
    try:
        report = await tab.ask(prompt, Report, check=_flaw)
    except NoAnswer:
        return draft
    return noting(
        replace(draft, instruction=_instruction(sound, inversion, report)), report="model"
    )


def _flaw(report: Report) -> str | None:
    has_extras = any(mark in report.title + report.text for mark in ("```", "://", "<!--"))
    return "Write no code block, link or HTML." if has_extras else None


def _instruction(sound: SoundEnvironment, inversion: Inversion, report: Report) -> str:
    text = render(
        PROMPTS / "instruction.md.j2",
        title=" ".join(report.title.lstrip("# ").split()),
        text=report.text.strip(),
        command=fenced(_shown(inversion)),
        symptom=inversion.symptom and fenced(inversion.symptom),
        count=len(inversion.sample.tests),
        workspace=sound.workspace,
        prefix=sound.health.suite["prefix"],
        wheels=WHEELS,
    )
    return f"{text}\n"


def _shown(inversion: Inversion) -> str:
    return shlex.join(inversion.sample.command)


def _lines(name: str) -> list[str]:
    return (PROMPTS / name).read_text().splitlines()
