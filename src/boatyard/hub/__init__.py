"""Publishing tasks, and fetching those that others have published."""
