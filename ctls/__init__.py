"""Constrained timelines from dated news articles, and graph-based summaries."""

# Written by hand. Each name is imported when first used, so that `import ctls` loads no library.
import time
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

# ruff: noqa: F401
if TYPE_CHECKING:
    from .api import Index, Timeline, Timelines, adherence
    from .base.errors import CtlsError, InputError, ModelError
    from .benchmarks.runs import benchmark
    from .corpus.articles import Article, Document
    from .corpus.mentions import find_dates
    from .evaluation.comparing import evaluate
    from .graph.summaries import summarize
    from .reading.readers import read_articles, read_documents

_IMPORTED_AT = time.time()  # a module that was edited later may not be the code that is running
_MODULES: Mapping[str, list[str]] = {
    "api": ["Index", "Timeline", "Timelines", "adherence"],
    "base.errors": ["CtlsError", "InputError", "ModelError"],
    "benchmarks.runs": ["benchmark"],
    "corpus.articles": ["Article", "Document"],
    "corpus.mentions": ["find_dates"],
    "reading.readers": ["read_articles", "read_documents"],
    "evaluation.comparing": ["evaluate"],
    "graph.summaries": ["summarize"],
}
__all__ = [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
