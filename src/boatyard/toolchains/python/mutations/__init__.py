"""Small, plausible bugs, as byte-exact edits that leave the rest of a file's layout alone."""

from boatyard.toolchains.python.mutations.finder import Mutation, apply, find_mutations
from boatyard.toolchains.python.mutations.source import Kind

__all__ = ["Kind", "Mutation", "apply", "find_mutations"]
