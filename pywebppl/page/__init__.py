"""Runs a Markdown file box by box, into the terminal or into one HTML page."""

from pywebppl.page.running import run_markdown

__all__ = ["run_markdown"]
