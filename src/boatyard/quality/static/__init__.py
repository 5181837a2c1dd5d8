"""Checks that read a task and run nothing of it. `checks.py` lists them."""
