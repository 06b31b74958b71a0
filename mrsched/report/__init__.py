"""Presents results: the page, tables, figures and a trace."""
