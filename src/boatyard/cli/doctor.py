"""`boatyard doctor`."""

import dataclasses
import json

import typer

from boatyard.cli.options import Json


def doctor(as_json: Json = False) -> None:
    """Check what this machine offers, and print the fix for what it lacks."""
    import asyncio

    from boatyard.sandbox import diagnose

    diagnosis = asyncio.run(diagnose())
    if as_json:
        print(json.dumps(dataclasses.asdict(diagnosis)))
    else:
        for finding in diagnosis.findings:
            print(f"{finding.status:<9}{finding.name:<19}{finding.detail}")
            if finding.fix:
                print(f"{'':<28}{finding.fix}")
        if diagnosis.environment:
            print(f"\nTasks will run with `--env {diagnosis.environment}`.")
        else:
            print("\nNo task can run here yet. A cloud sandbox also works: `--env modal`, say.")
    if diagnosis.environment is None:
        raise typer.Exit(1)
