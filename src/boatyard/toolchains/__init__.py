"""Per language: install a project, run its tests, find and edit its functions."""
