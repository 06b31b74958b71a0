"""Which Spark is used."""

import subprocess
import sys

import pytest

from mrsched import InputError
from mrsched.backends.spark.home import site_note, spark_home, spark_versions, use_its_pyspark
from tests.helpers import ROOT


def site(folder, jar):
    (folder / "jars").mkdir()
    (folder / "jars" / jar).touch()
    return folder


def test_a_sites_spark_comes_with_its_own_pyspark(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_HOME", str(site(tmp_path, "spark-core_2.12-3.5.1-amzn-2.jar")))
    (tmp_path / "python/pyspark").mkdir(parents=True)
    (tmp_path / "python/pyspark/__init__.py").write_text("__version__ = '3.5.1+site'")
    code = (
        "from mrsched.backends.spark.home import use_its_pyspark\n"
        "use_its_pyspark()\n"
        "import pyspark; print(pyspark.__version__)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT) == b"3.5.1+site\n"
    assert spark_versions(spark_home()) == ("3.5.1-amzn-2", "2.12")
    assert "Spark 3.5.1-amzn-2" in site_note()
    monkeypatch.delenv("SPARK_HOME")
    assert site_note() is None


@pytest.mark.parametrize(
    ("jar", "message"),
    [
        ("other.jar", "is no Spark"),
        ("spark-core_2.12-3.4.4.jar", "this is Spark 3.4.4, and mrsched needs 3.5"),
        ("spark-core_2.13-9.0.0.jar", "has Spark 9.0.0, but this process has PySpark"),
    ],
)
def test_a_spark_that_cannot_be_used_is_refused(tmp_path, monkeypatch, jar, message):
    monkeypatch.setenv("SPARK_HOME", str(site(tmp_path, jar)))
    with pytest.raises(InputError, match=message):
        use_its_pyspark()
