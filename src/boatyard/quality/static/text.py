"""Says why a file is not the UTF-8 text that Harbor reads it as."""

import codecs

from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
SAVE_AS_UTF8 = "Save it as UTF-8, without a byte-order mark."


def line_at(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1


def not_utf8(name: str, data: bytes, code: Reason) -> Finding | None:
    if data.startswith(WIDE_MARKS) or b"\0" in data[:4]:
        line, message = 1, "It is saved as UTF-16 or UTF-32, and Harbor reads only UTF-8."
    elif b"\0" in data:
        place, message = f"{name}:{line_at(data, data.index(0))}", "It holds a NUL byte."
        return Finding(code=code, place=place, message=message, fix="Delete the byte.")
    else:
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = line_at(data, error.start)
            message = (
                f"Byte 0x{data[error.start]:02x} is not UTF-8, the only encoding that Harbor reads."
            )
        else:
            return None
    return Finding(code=code, place=f"{name}:{line}", message=message, fix=SAVE_AS_UTF8)


def as_harbor_reads(data: bytes) -> str:
    """With every kind of line end made a newline. A byte-order mark stays."""
    return data.decode().replace("\r\n", "\n").replace("\r", "\n")
