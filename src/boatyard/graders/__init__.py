"""Programs that are copied into a task. They need only its image, and Python 3.9 or newer."""
