"""Grades a patch to a Python project by running its pytest tests in a fresh sandbox."""
