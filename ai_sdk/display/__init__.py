"""Shows a run to a person, in a terminal or as HTML. Loaded on first use."""

from ai_sdk.core.extras import require

require("display")
