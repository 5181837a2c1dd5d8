"""A task on disk: its draft, its files, its digest and its label."""
