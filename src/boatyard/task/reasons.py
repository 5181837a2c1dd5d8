"""Why a candidate was dropped or a task failed a check. docs/reasons.md explains each."""

from enum import StrEnum


class Reason(StrEnum):
    # Screening
    NOT_COVERED = "not_covered"
    RUNS_AT_IMPORT = "runs_at_import"
    NOT_CAUGHT = "not_caught"
    TOO_BROAD = "too_broad"
    HANGS = "hangs"
    EXHAUSTS_RESOURCES = "exhausts_resources"
    UNDEFINED_NAME = "undefined_name"

    # Worth and fairness
    ERASED_LITERAL = "erased_literal"
    NO_EXAMPLE = "no_example"
    UNSTABLE_EXAMPLE = "unstable_example"
    NO_HIDDEN_CASE = "no_hidden_case"
    TESTS_NOT_HIDEABLE = "tests_not_hideable"
    NO_COMBINATION = "no_combination"

    # Spread
    FUNCTION_FULL = "function_full"
    DUPLICATE = "duplicate"
    EASY_QUOTA = "easy_quota"
    CRASH_QUOTA = "crash_quota"

    # Controls
    BUILD_FAILED = "build_failed"
    TRIAL_FAILED = "trial_failed"
    ORACLE_FAILED = "oracle_failed"
    NOP_PASSED = "nop_passed"
    WRONG_TESTS_FAIL = "wrong_tests_fail"
    LEAK = "leak"

    # Landing
    NAME_TAKEN = "name_taken"
