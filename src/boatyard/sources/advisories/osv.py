"""OSV's API. It needs no key."""

import os
from collections.abc import Callable, Iterator, Mapping

from pydantic import ValidationError

from boatyard.sources.advisories.record import Record
from boatyard.sources.forges.address import parse_address
from boatyard.sources.json_api import JsonApi, Refusal
from boatyard.task.errors import SourceError

_PUBLIC = "https://api.osv.dev"
_MAX_ALIASES = 10
_ADVICE = {
    0: "Check the network and OSV_API_URL, or name OSV files on disk with --advisories.",
    400: "Write a package as OSV does, such as PyPI:jinja2 or npm:lodash.",
    404: "Check the advisory's id, and OSV_API_URL.",
}


class Osv:
    def __init__(self, skip: Callable[[str], None]) -> None:
        address = parse_address(os.environ.get("OSV_API_URL") or _PUBLIC)
        if address is None or address.scheme == "ssh":
            raise SourceError("OSV_API_URL is not a web address.", f"Write it as {_PUBLIC}.")
        self._api = JsonApi(f"{address.url.removesuffix('/v1')}/v1", _ADVICE)
        self._skip = skip

    def close(self) -> None:
        self._api.close()

    def of_package(self, ecosystem: str, name: str) -> Iterator[Record]:
        """For every version. A repository is the package of its URL in the ecosystem GIT."""
        return self._query({"package": {"ecosystem": ecosystem, "name": name}})

    def named(self, name: str) -> list[Record]:
        """With its aliases' records, since often only one of them names the fix."""
        try:
            records = [*self._records([self._api.get(f"vulns/{name}")])]
            aliases = [alias for record in records for alias in record.aliases]
        except Refusal as refusal:
            # An id that OSV knows only as an alias gets a 404 that lists the records.
            records, aliases = [], refusal.said.partition("aliases were:")[2].split()
            if not aliases:
                raise
        for alias in aliases[:_MAX_ALIASES]:
            try:
                if alias.replace("-", "").isalnum():
                    records += self._records([self._api.get(f"vulns/{alias}")])
            except Refusal as refusal:
                if refusal.status != 404:
                    raise
        return records

    def _query(self, query: Mapping[str, object]) -> Iterator[Record]:
        tokens: list[str] = []
        while True:
            page = self._api.post("query", {**query, "page_token": tokens[-1]} if tokens else query)
            if not isinstance(page, dict) or not isinstance(page.get("vulns") or [], list):
                raise self._api.unexpected()
            yield from self._records(page.get("vulns") or [])
            # A page may hold a token and nothing else.
            if not (token := page.get("next_page_token")):
                return
            if token in tokens:
                raise self._api.unexpected()
            tokens.append(token)

    def _records(self, documents: list[object]) -> Iterator[Record]:
        for document in documents:
            try:
                yield Record.model_validate(document)
            except ValidationError:
                self._skip(f"a record from {self._api.host}: not in the OSV format")
