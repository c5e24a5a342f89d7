"""The built-in checks, one a file. A check's name is its code."""

from ai_sdk.checks.rules.copied_example import copied_example
from ai_sdk.checks.rules.failed_action import failed_action
from ai_sdk.checks.rules.ignored_failure import ignored_failure
from ai_sdk.checks.rules.mismatched_record import mismatched_record
from ai_sdk.checks.rules.outdated_value import outdated_value
from ai_sdk.checks.rules.partial_result import partial_result
from ai_sdk.checks.rules.repeated_action import repeated_action
from ai_sdk.checks.rules.unconfirmed_value import unconfirmed_value
from ai_sdk.checks.rules.unfinished_work import unfinished_work
from ai_sdk.checks.rules.unknown_identifier import unknown_identifier
from ai_sdk.checks.rules.unperformed_action import unperformed_action
from ai_sdk.checks.rules.unproven_tests import unproven_tests

BUILT_IN_CHECKS = (
    unknown_identifier,
    unconfirmed_value,
    outdated_value,
    failed_action,
    unperformed_action,
    unfinished_work,
    unproven_tests,
    ignored_failure,
    partial_result,
    mismatched_record,
    repeated_action,
    copied_example,
)
