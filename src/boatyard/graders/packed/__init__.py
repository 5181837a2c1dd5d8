"""The patch grader as one file."""
