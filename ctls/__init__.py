"""Constrained timelines from dated news articles, and graph-based summaries."""
