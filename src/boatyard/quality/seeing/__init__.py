"""Learns what a task is: its texts, its sandbox, what its solution changes, and what leaks."""
