"""Adds to what a draft records of its making."""

from dataclasses import replace

from pydantic import JsonValue

from boatyard.task.draft import Draft


def noting(draft: Draft, **details: JsonValue) -> Draft:
    update = {"details": {**draft.provenance.details, **details}}
    return replace(draft, provenance=draft.provenance.model_copy(update=update))
