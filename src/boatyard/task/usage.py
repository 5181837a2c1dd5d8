"""What calls to a model used, as labels, manifests and episodes record it."""

from pydantic import BaseModel

from boatyard.task.text import counted


class Usage(BaseModel, frozen=True):
    """`unpriced_calls` are those that `cost_usd` leaves out."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    unpriced_calls: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{key: value + getattr(other, key) for key, value in self})

    def __str__(self) -> str:
        tokens = f"{self.input_tokens:,} tokens in and {self.output_tokens:,} out"
        cost = f"${self.cost_usd:,.2f}"
        if self.unpriced_calls:
            others = f"{cost} and {self.unpriced_calls:,} calls with "
            cost = f"{others * (self.unpriced_calls < self.calls)}no known price"
        return f"{counted(self.calls, 'call')}, {tokens}, {cost}"
