"""Text for messages and terminals."""


def printable(text: str) -> str:
    """One line, with whatever a terminal would act on spelled out as an escape."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
