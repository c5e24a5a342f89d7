"""Spelt-out next steps for small models, from evidence and without a model call."""

from ai_sdk.steering.directions import Steering
from ai_sdk.steering.routine import RoutineSteering

__all__ = ["RoutineSteering", "Steering"]
