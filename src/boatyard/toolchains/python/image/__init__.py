"""The image that all of a project's tasks share, and the step that makes it one task's."""
