"""The Hub's limits, and our own. docs/publishing.md says where each comes from."""

FILES_A_REPO = 100_000
ENTRIES_A_FOLDER = 10_000
# The Hub recommends the first size, and its own client goes up to the last.
COMMIT_SIZES = (100, 250, 500, 1000)
# A push that would need more takes larger commits, as the Hub allows about 128 an hour.
COMMITS_A_PUSH = 50
# A file up to this size may travel inside the commit's request, which may hold 1 GB.
SMALL_FILE_BYTES = 10 << 20
BYTES_A_COMMIT = 200 << 20

TASKS_AN_ARCHIVE = 1000
BYTES_AN_ARCHIVE = 256 << 20
TASKS_A_DATASET = 200_000
BYTES_A_TASK = 100 << 30
ENTRIES_A_TASK = 1_000_000
INDEX_BYTES = 2 << 30
INSTRUCTION_CHARACTERS = 8000
