"""Reads shell scripts, and follows every way through a test script without running it."""
