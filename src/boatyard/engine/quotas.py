"""Counts the drafts admitted so far against the quotas that keep a dataset varied."""

from collections import Counter
from collections.abc import Iterable

from boatyard.recipes.contract import Quota
from boatyard.task.reasons import Reason


class Quotas:
    """A draft counts from its admission, whatever its checks then find.

    So admission never waits for a check, and still does not depend on timing.
    """

    def __init__(self) -> None:
        self._used: Counter[str] = Counter()
        self._admitted = 0

    def refusal(self, quotas: Iterable[Quota]) -> Reason | None:
        for quota in quotas:
            wanted = self._used[quota.key] + 1
            too_many = quota.most is not None and wanted > quota.most
            if too_many or (
                quota.share is not None and wanted > quota.share * (self._admitted + 1)
            ):
                return quota.reason
        return None

    def admit(self, keys: Iterable[str]) -> None:
        self._used.update(keys)
        self._admitted += 1
