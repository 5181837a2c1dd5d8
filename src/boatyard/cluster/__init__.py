"""Spreads work over a Ray cluster that shares no files with the driver.

The driver keeps all that must exist once: the journal, the output, the keys and the budget. A
worker holds nothing that cannot be made again.
"""
