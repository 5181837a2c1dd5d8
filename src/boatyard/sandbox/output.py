"""What one command printed, up to a limit."""

from harbor.environments.base import OutputCallback


class Output:
    def __init__(self, limit: int, callback: OutputCallback | None) -> None:
        self._limit = limit
        self._callback = callback
        self._kept = bytearray()
        self._streamed = 0

    async def __call__(self, data: bytes) -> bool:
        self._kept += data
        fits = len(self._kept) <= self._limit
        if not fits:
            self._kept[self._limit :] = b"\n[output cut at %d MB]\n" % (self._limit >> 20)
        if self._callback:
            await self._stream(self._kept.rfind(b"\n", self._streamed) + 1)
        return fits

    async def _stream(self, end: int) -> None:
        """Line by line, as Harbor's Docker environment does."""
        while self._callback and self._streamed < end:
            start = self._streamed
            self._streamed = self._kept.find(b"\n", start, end) + 1 or end
            line = self._kept[start : self._streamed]
            await self._callback(line.decode(errors="replace"), "stdout")

    async def finish(self) -> str | None:
        await self._stream(len(self._kept))
        return self._kept.decode(errors="replace") or None
