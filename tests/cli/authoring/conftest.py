import signal
from types import SimpleNamespace

import pytest

from mrsched.cli.app import main


@pytest.fixture
def command(capsys):
    """Run the command line in this process, which saves importing pandas again."""

    def run(*words):
        handler = signal.getsignal(signal.SIGTERM)
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, words)))
        signal.signal(signal.SIGTERM, handler)
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return run
