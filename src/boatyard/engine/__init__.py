"""Runs a recipe: workers, quotas, checks, the journal and resume."""
