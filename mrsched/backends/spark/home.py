"""Finds the Spark to run: the site's, if SPARK_HOME names one, or else PySpark's own."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from mrsched.errors import InputError

_OLDEST = (3, 5)
_CURE = "without SPARK_HOME, the installed PySpark is used"


def _own_home() -> Path | None:
    spec = find_spec("pyspark")
    return Path(spec.origin).parent if spec and spec.origin else None


def spark_home() -> Path:
    given = os.environ.get("SPARK_HOME")
    if (home := Path(given) if given else _own_home()) is None:
        raise InputError("there is no Spark: install pyspark, or set SPARK_HOME")
    return home.absolute()


def spark_versions(home: Path) -> tuple[str, str]:
    """Return the versions of Spark and of its Scala, such as 4.0.1 and 2.13."""
    for jar in home.glob("jars/spark-core_*.jar"):
        if found := re.fullmatch(r"spark-core_([\d.]+)-((\d+)\.(\d+).*)", jar.stem):
            if (int(found[3]), int(found[4])) < _OLDEST:
                raise InputError(
                    f"{home}: this is Spark {found[2]}, and mrsched needs 3.5; {_CURE}"
                )
            return found[2], found[1]
    raise InputError(f"SPARK_HOME: {home} is no Spark: it has no jars/spark-core_*; {_CURE}")


def site_note() -> str | None:
    """Return a note if the Spark is not the installed package, whose version a manifest has."""
    if (home := spark_home()) == _own_home():
        return None
    return f"SPARK_HOME names Spark {spark_versions(home)[0]}, which is the one that ran."


def use_its_pyspark() -> None:
    """Make `import pyspark` find the PySpark that belongs to the Spark, as spark-submit does."""
    home = spark_home()
    version, _ = spark_versions(home)
    if "pyspark" not in sys.modules and home != _own_home():
        paths = [*sorted(home.glob("python/lib/*.zip")), home / "python"]
        sys.path[:0] = [str(path) for path in paths[::-1] if path.exists()]
    from pyspark import __version__

    if __version__.split(".")[:2] != version.split(".")[:2]:
        raise InputError(
            f"SPARK_HOME: {home} has Spark {version}, but this process has PySpark {__version__}; "
            "unset it, or install that version of pyspark"
        )


def linked_home(folder: Path, with_python: bool) -> Path:
    """Return a folder of links into the Spark, for executors that start on this machine.

    A local cluster writes into its home. And Python workers start over twice as fast from the
    installed package as from the zip file that a home with `python` puts first on their path.
    """
    home, linked = spark_home(), folder / "home"
    left_out = {"work"} if with_python or home != _own_home() else {"work", "python"}
    linked.mkdir()
    for entry in home.iterdir():
        if entry.name not in left_out:
            (linked / entry.name).symlink_to(entry)
    return linked
