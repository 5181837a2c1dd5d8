"""One offline HTML page about a folder of tasks. `page.write_report` writes it."""
