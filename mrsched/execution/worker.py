"""The main program of a helper process. Its argument is the descriptor of its connection."""

import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue


def _listen(connection: Connection, messages: "SimpleQueue[bytes]") -> None:
    with suppress(EOFError, OSError):
        while True:
            messages.put(connection.recv_bytes())
    os.killpg(os.getpid(), signal.SIGKILL)  # the parent is gone; a policy's children go too


def _serve(connection: Connection, messages: "SimpleQueue[bytes]") -> None:
    from mrsched.execution.run import Bench, MismatchError

    connection.send("ready")
    known = b""
    while True:
        try:
            briefing, tickets = pickle.loads(messages.get())
            if briefing != known:
                brief = pickle.loads(briefing)
                os.chdir(brief.cwd)
                bench, known = Bench(brief.scenario, brief.policy_folder, brief.store), briefing
        except Exception as error:  # such as a class that only the user's script has
            connection.send(MismatchError(str(error)))
            continue
        try:
            for ticket in tickets:
                bench.check(ticket)
                outcome = bench.outcome(ticket)
                sys.stdout.flush()  # what a policy printed
                connection.send(outcome)
        except (MismatchError, OSError) as error:
            connection.send(error)


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    messages: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(connection, messages), daemon=True).start()
    with suppress(ConnectionError):
        _serve(connection, messages)


if __name__ == "__main__":
    main()
