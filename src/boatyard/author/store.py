"""Every call of a run: what it could cost before it is sent, then its reply and what it did."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from boatyard.author.noise import quiet, steady
from boatyard.llm.completion import Completion, Json, plain, text_of
from boatyard.task.errors import OutputError
from boatyard.task.usage import Usage

FORMAT_VERSION = 1
FILE_NAME = "replies.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS calls (
    id INTEGER PRIMARY KEY, tab TEXT, thread TEXT, exact TEXT, loose TEXT, turn INTEGER,
    after TEXT, asked TEXT, held_usd REAL,
    reply TEXT, input_tokens INTEGER, output_tokens INTEGER, cost_usd REAL
);
CREATE INDEX IF NOT EXISTS by_thread ON calls (tab, thread);
CREATE INDEX IF NOT EXISTS sums ON calls (tab, held_usd, input_tokens, output_tokens, cost_usd);
"""


def digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Question:
    """A request's place: its `thread` is its opening and the replies since, not what they showed.

    `after` is a digest of those replies, and `asked` the messages that follow the last of them.
    The `asker` is a worker of a cluster, and is not kept.
    """

    tab: str
    thread: str
    exact: str
    loose: str
    turn: int
    after: str
    asked: str
    asker: str = ""

    @classmethod
    def of(cls, tab: str, model: str, messages: Sequence[Json]) -> "Question":
        texts = [text_of(message) for message in messages]
        turns = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
        opening, asked = (texts[: turns[0]], texts[turns[-1] + 1 :]) if turns else (texts, texts)
        after, last = digest(*(texts[n].strip() for n in turns)), plain("\n\n".join(asked))
        thread = digest(model, after, *map(steady, opening))
        return cls(
            plain(tab), thread, digest(*texts), digest(steady(last)), len(turns), after, last
        )


class Store:
    """Each kept reply is given once to each asker, so that asking twice still samples twice."""

    def __init__(self, run_dir: Path) -> None:
        self._path, self._given = run_dir / FILE_NAME, dict[int, set[str]]()
        self.folder, self.drafts = run_dir, run_dir / "drafts"
        try:
            run_dir.mkdir(parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
            self._database = sqlite3.connect(self._path, isolation_level=None, timeout=60)
        except (OSError, sqlite3.Error) as error:
            cause = f"Replies cannot be kept in {run_dir}: {error}"
            raise OutputError(cause, "Name another folder with --run-dir.") from None
        try:
            if self._run("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                cause = f"{self._path} was written by a newer Boatyard."
                raise OutputError(cause, "Upgrade Boatyard.")
            for statement in [*_SCHEMA.split(";"), f"PRAGMA user_version = {FORMAT_VERSION}"]:
                self._run(statement)
        except OutputError:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def take(self, question: Question) -> Completion | None:
        query = (
            "SELECT id, asked, reply, input_tokens, output_tokens, cost_usd FROM calls "
            "WHERE tab = ? AND thread = ? AND reply IS NOT NULL "
            "ORDER BY exact != ?, loose != ?, id"
        )
        rows = self._run(query, question.tab, question.thread, question.exact, question.loose)
        for number, asked, reply, read, written, cost in rows.fetchall():
            # What follows a reply is a command's output, and may differ freely. An opening may not.
            is_same = question.turn or quiet(asked) == quiet(question.asked)
            if is_same and question.asker not in self._given.get(number, ()):
                self._given.setdefault(number, set()).add(question.asker)
                return Completion(json.loads(reply), read or 0, written or 0, cost)
        return None

    def begin(self, question: Question, held_usd: float) -> int:
        """If the reply never comes, `held_usd` goes on counting: it may have been billed."""
        values = {**vars(question), "held_usd": held_usd}
        asker = values.pop("asker")
        statement = f"INSERT INTO calls ({', '.join(values)}) VALUES ({', '.join('?' * 8)})"
        number = self._run(statement, *values.values()).lastrowid or 0
        self._given[number] = {asker}
        return number

    def cancel(self, number: int) -> None:
        self._run("DELETE FROM calls WHERE id = ?", number)

    def finish(self, number: int, reply: Completion) -> None:
        self._run(
            "UPDATE calls SET reply = ?, input_tokens = ?, output_tokens = ?, cost_usd = ?, "
            "held_usd = coalesce(?, held_usd) WHERE id = ?",
            json.dumps(reply.body, default=str),
            *(reply.input_tokens, reply.output_tokens, reply.cost_usd, reply.cost_usd, number),
        )

    def spoil(self, number: int) -> None:
        """The call still counts, but its reply is never given again."""
        self._run("UPDATE calls SET thread = '' WHERE id = ?", number)

    def keep(self, question: Question, body: Json) -> None:
        """A reply that is no call of its own: the calls behind it have been counted."""
        number = self.begin(question, 0)
        self._run("UPDATE calls SET reply = ? WHERE id = ?", json.dumps(body), number)

    def committed_usd(self) -> float:
        return float(self._run("SELECT total(held_usd) FROM calls").fetchone()[0])

    def spent(self, tab: str | None = None) -> Usage:
        query = (
            "SELECT count(*), total(input_tokens), total(output_tokens), total(cost_usd), "
            "count(*) - count(cost_usd) FROM calls WHERE input_tokens IS NOT NULL"
        )
        rows = self._run(query) if tab is None else self._run(f"{query} AND tab = ?", plain(tab))
        return Usage(**dict(zip(Usage.model_fields, rows.fetchone(), strict=True)))

    def answered(self) -> Iterator[tuple[Question, Completion]]:
        query = "SELECT tab, thread, exact, loose, turn, after, asked, reply FROM calls"
        rows = self._run(f"{query} WHERE reply IS NOT NULL AND thread != '' ORDER BY id")
        for *place, reply in rows.fetchall():
            yield Question(*place), Completion.of(json.loads(reply))

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._database.execute(statement, values)
        except sqlite3.Error as error:
            raise OutputError(
                f"{self._path} cannot be used: {error}.",
                "Free some disk space, or move the file away and pay for its replies again.",
            ) from None
