"""`boatyard dataset`: each command reads folders of tasks, and writes a new one."""
