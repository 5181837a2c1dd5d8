"""The programs that observe a project from inside its sandbox.

They run on the project's Python (3.9 or newer) beside a copy of the grader, under another
top-level name; so they import only the standard library, pytest and, relatively, the grader.
"""
