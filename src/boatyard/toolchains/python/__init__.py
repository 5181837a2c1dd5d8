"""Python projects whose tests run under pytest, which includes unittest suites."""
