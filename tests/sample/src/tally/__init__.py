"""A small project for Boatyard's tests to make tasks from."""
