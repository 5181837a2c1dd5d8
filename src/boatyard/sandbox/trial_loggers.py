"""Harbor makes loggers for each trial, and Python keeps every logger for ever."""

import logging


def forget(own: logging.Logger) -> None:
    """Lets go of an ended trial's logger, and of all those below it."""
    known = logging.root.manager.loggerDict
    for name in [name for name in list(known) if f"{name}.".startswith(f"{own.name}.")]:
        known.pop(name, None)
    above = own.name.rpartition(".")[0]
    while isinstance(holder := known.get(above), logging.PlaceHolder):
        holder.loggerMap.pop(own, None)
        above = above.rpartition(".")[0]
