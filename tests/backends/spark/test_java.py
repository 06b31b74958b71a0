"""Finding and fetching Java, with stand-ins for java, conda and install-jdk."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from mrsched import MrschedError
from mrsched.backends.spark import java


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def write_java(home, version):
    settings = f"java.home = {home}\njava.specification.version = {version}"
    write_script(home / "bin/java", f'echo "{settings}" >&2')


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with only Java 8, where install-jdk cannot download."""

    def offline(version, path):
        raise OSError("no network")

    write_java(tmp_path / "old", "1.8")
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "old"))
    monkeypatch.setenv("PATH", str(tmp_path / "path/bin"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setitem(sys.modules, "jdk", SimpleNamespace(install=offline))
    return tmp_path


def test_an_old_java_home_gives_way_to_a_newer_java_on_the_path(bare):
    write_java(bare / "path", 17)
    assert java.install_java() == bare / "path"
    assert not (bare / "jdk").exists()


def test_a_conda_client_is_tried_first(bare):
    write_java(bare / "fetched", 21)
    copy = f"/bin/cp -r {bare}/fetched {bare}/jdk/conda-forge"
    write_script(bare / "path/bin/conda", f'echo "$@" > {bare}/asked; {copy}')
    assert java.install_java() == java.require_java_home() == bare / "fetched"
    assert "--override-channels --channel conda-forge" in (bare / "asked").read_text()


def test_without_conda_install_jdk_is_used(bare):
    sys.modules["jdk"].install = lambda version, path: write_java(Path(path) / "jdk-21", version)
    assert java.install_java() == bare / "jdk/install-jdk/jdk-21"


@pytest.mark.parametrize("function", [java.install_java, java.require_java_home])
def test_failing_all_else_it_says_how_to_install_one(bare, function):
    with pytest.raises(MrschedError, match="apt install openjdk-17"):
        function()
