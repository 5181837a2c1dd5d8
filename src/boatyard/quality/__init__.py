"""Checks that a task's reward can be trusted, made on its own files in fresh sandboxes."""
