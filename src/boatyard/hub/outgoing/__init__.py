"""`push`: from a folder of tasks to commits on the Hub."""
