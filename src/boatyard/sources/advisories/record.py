"""The parts of an OSV record that are read, under the schema's own names."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """Databases write null for what they lack, though the schema says to leave it out."""
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value not in (None, "")}
        return given


class Package(_Part):
    ecosystem: str = ""
    name: str = ""


class Event(_Part):
    introduced: str = ""
    fixed: str = ""


class Range(_Part):
    type: str = ""
    repo: str = ""
    events: list[Event] = []


class Affected(_Part):
    package: Package = Package()
    ranges: list[Range] = []
    ecosystem_specific: dict[str, Any] = {}
    database_specific: dict[str, Any] = {}


class Reference(_Part):
    type: str = "WEB"
    url: str = ""


class Record(_Part):
    id: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_:.-]{0,99}$")
    aliases: list[str] = []
    summary: str = ""
    details: str = ""
    withdrawn: datetime | None = None
    affected: list[Affected] = []
    references: list[Reference] = []
    database_specific: dict[str, Any] = {}

    @property
    def git_ranges(self) -> list[Range]:
        return [each for part in self.affected for each in part.ranges if each.type == "GIT"]
