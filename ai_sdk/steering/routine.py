"""Goes with its last caller."""

from ai_sdk.runtime.run import Hook


def RoutineSteering(_: object) -> Hook:
    return Hook()
