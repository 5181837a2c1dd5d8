"""A folder of tasks, and its manifest."""
