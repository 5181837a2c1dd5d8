"""Recipes turn a source into drafts of tasks. `contract.py` says what one provides."""
