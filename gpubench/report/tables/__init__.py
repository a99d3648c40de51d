"""The summary's tables, and how they are written for a terminal, Markdown and LaTeX."""
