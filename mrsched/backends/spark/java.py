"""Finds a Java that can run Spark, and installs one into the environment if there is none."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from mrsched.errors import MrschedError

_OLDEST, _INSTALLED = 17, 21
_BY_HAND = (
    f"install a JDK, version {_OLDEST} or later (apt install openjdk-17-jre-headless, "
    "brew install openjdk@17, or from adoptium.net), and put it on PATH or in JAVA_HOME"
)


def _own_folder() -> Path:
    return Path(sys.prefix) / "jdk"


def _candidates() -> Iterator[Path]:
    if home := os.environ.get("JAVA_HOME"):
        yield Path(home) / "bin" / "java"
    if on_path := shutil.which("java"):
        yield Path(on_path)
    yield from sorted(_own_folder().glob("**/bin/java"))


def find_java_home() -> Path | None:
    for java in _candidates():
        command = [str(java), "-XshowSettings:properties", "-version"]
        try:
            answer = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        except OSError:
            continue
        version = re.search(r"java\.specification\.version = (\d+)", answer)
        home = re.search(r"java\.home = (.+)", answer)
        if version and home and int(version[1]) >= _OLDEST:
            return Path(home[1])
    return None


def require_java_home() -> Path:
    if home := find_java_home():
        return home
    raise MrschedError(f"Spark needs Java: run `mrsched install-java`, or {_BY_HAND}")


def _from_conda_forge(folder: Path) -> None:
    client = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if client is None:
        raise FileNotFoundError("there is no conda client")
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    command = [client, "create", *options, "--prefix", str(folder), f"openjdk={_INSTALLED}"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def _from_install_jdk(folder: Path) -> None:
    import jdk

    jdk.install(str(_INSTALLED), path=str(folder))


def install_java() -> Path:
    """Return the home of a usable Java. If there is none, put one beside Python's packages."""
    if home := find_java_home():
        return home
    causes = []
    for source, install in (("conda-forge", _from_conda_forge), ("install-jdk", _from_install_jdk)):
        print(f"No Java {_OLDEST} or later was found; trying {source}.", file=sys.stderr)
        try:
            _own_folder().mkdir(exist_ok=True)
            install(_own_folder() / source)
        except Exception as error:  # install-jdk raises plain exceptions of its own
            causes.append(f"{source}: {error}")
        if home := find_java_home():
            return home
    raise MrschedError(f"no JDK could be fetched ({'; '.join(causes)}); {_BY_HAND}")
