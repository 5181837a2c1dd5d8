"""`pull`: from a published dataset to a folder of tasks."""
