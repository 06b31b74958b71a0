"""Finds the cause in Spark's long error messages."""

import re
from pathlib import Path


def error_line(error: Exception) -> str:
    """Return the line that says what went wrong, from an error that came through Py4J."""
    try:
        text = str(error)
    except Exception:  # Py4J asks the JVM for the text
        return "Spark's JVM has stopped"
    return cause_line(text) or repr(error)


def cause_line(text: str) -> str:
    """Return the line that says what went wrong, from a JVM trace that may wrap a Python one."""
    python = text.split("\n\tat ")[0]
    # Matches the innermost frame of each traceback: no other frame follows it.
    if frames := re.findall(r'^  File "(.+)", line (\d+).*\n(?:   .*\n)*(\S.*)', python, re.M):
        file, line, message = frames[-1]
        return f"{message} ({Path(file).name}, line {line})"
    return python.strip().splitlines()[-1].removeprefix(": ") if python.strip() else ""
