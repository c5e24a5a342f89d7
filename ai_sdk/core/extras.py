"""The parts that an install may lack, and the extra that brings each."""

from functools import cache
from importlib.util import find_spec

from ai_sdk.core.errors import ConfigurationError

# Each extra of slim/pyproject.toml, with the modules by which it is known to be there.
EXTRAS = {
    "ag-ui": ("ag_ui", "sse_starlette"),
    "cli": ("typer", "rich", "dotenv"),
    "cluster": ("temporalio", "psycopg", "prometheus_client"),
    "display": ("rich", "jinja2"),
    "evals": ("dateparser",),
    "knowledge": ("chromadb", "pypdfium2", "semantic_text_splitter", "html_to_markdown"),
    "litellm": ("litellm",),
    "local": ("torch", "transformers", "llguidance"),
    "mcp": ("mcp", "uvicorn"),
    "memory": ("chromadb", "onnxruntime"),
    "observe": ("structlog", "prometheus_client", "opentelemetry"),
    "search": ("ddgs",),
    "toolkits": ("pydantic_monty", "re2", "yaml"),
    "viewer": ("jinja2",),
}
_NOT_IN_THE_WHOLE = ("cluster", "search")


@cache
def require(extra: str) -> None:
    """Raise a `ConfigurationError` that names the extra, unless it is installed."""
    if missing := [module for module in EXTRAS[extra] if not find_spec(module)]:
        either = f"'.[{extra}]'` or `pip install " * (extra in _NOT_IN_THE_WHOLE)
        raise ConfigurationError(
            f"This needs the {extra} extra, as {missing[0]} is not installed: run "
            f"`pip install {either}'./slim[{extra}]'` in ai_sdk's checkout."
        )
