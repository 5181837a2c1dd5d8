"""A recipe's memory, shared between the journal and the workers' copies of it."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping

type News = Mapping[str, str | None]
"""Keys that have changed. None stands for one that is gone."""


class Ledger:
    """On the driver. `changed` lists keys in the order of their changes."""

    def __init__(self, journal: MutableMapping[str, str]) -> None:
        self._journal, self.changed = journal, list(journal)

    def since(self, place: int) -> News:
        return {key: self._journal.get(key) for key in self.changed[place:]}

    def swap(self, key: str, seen: str | None, value: str | None) -> str | None:
        """Of two workers that find out the same thing at once, both get the first one's answer."""
        if (now := self._journal.get(key)) != seen or now == value:
            return now
        if value is None:
            del self._journal[key]
        else:
            self._journal[key] = value
        self.changed.append(key)
        return value


class Copy(MutableMapping[str, str]):
    """On a worker. A write is in the journal when it returns."""

    def __init__(self, swap: Callable[[str, str | None, str | None], str | None]) -> None:
        self._swap, self._values = swap, dict[str, str]()

    def learn(self, news: News) -> None:
        for key, value in news.items():
            if value is None:
                self._values.pop(key, None)
            else:
                self._values[key] = value

    def __getitem__(self, key: str) -> str:
        return self._values[key]

    def __setitem__(self, key: str, value: str) -> None:
        self.learn({key: self._swap(key, self._values.get(key), value)})

    def __delitem__(self, key: str) -> None:
        self.learn({key: self._swap(key, self._values[key], None)})

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
