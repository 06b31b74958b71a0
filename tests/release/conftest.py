import io
import os
import subprocess
import tarfile

import pytest

from tests.helpers import ROOT

RELEASE = "16c84eb"


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The folder that holds the released commit's files."""
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        reason = f"this needs a git clone that has commit {RELEASE}: {archive.stderr.decode()}"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason.strip())
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
