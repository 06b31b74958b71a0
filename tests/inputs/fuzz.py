"""Coverage-guided fuzzing of one format. Needs `pip install atheris`.

    python -m tests.inputs.fuzz FOLDER CPU_SECONDS FORMAT...

FORMAT may also be `scenario`, `packed` or `model`. Anything but success or an InputError is a
bug, and so is a hang. The first file of each kind of bug is kept in FOLDER.
"""

import gzip
import os
import random
import signal
import sys
import time
import traceback
from collections import deque
from contextlib import suppress
from pathlib import Path

import atheris

_HANG_S = 3
_NOT_WATCHED = ["mrsched.scheduler", "mrsched.policies", "mrsched.backends", "mrsched.results"]


def _hang(*_):
    raise TimeoutError


def fuzz(name, seconds, folder):
    import zstandard

    from mrsched import InputError
    from mrsched.policies.jederl.model_file import SHIPPED, read_model
    from tests.inputs.mutations import mutated
    from tests.inputs.readers import logs
    from tests.inputs.samples import SAMPLES, SCENARIO, exercise

    log = SAMPLES["spark-events"].encode()
    codecs = (gzip.compress, zstandard.compress, logs.lz4_blocks, logs.snappy_blocks)
    seeds = {key: [text.encode()] for key, text in (SAMPLES | {"scenario": SCENARIO}).items()}
    seeds["packed"] = [pack(log) for pack in codecs]
    seeds["model"] = [(SHIPPED / "derl.safetensors").read_bytes()]
    (corpus := folder / f"corpus-{name}").mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(seeds[name]):
        (corpus / f"seed{number}").write_bytes(data)
    path, bugs, counts = folder / f"current-{name}", set(), {"runs": 0, "accepted": 0}
    accepted = deque(seeds[name], 200)  # damage upon damage reaches further than the corpus does
    signal.signal(signal.SIGVTALRM, _hang)
    start_s = time.process_time()

    def attempt(data):
        path.write_bytes(data)
        counts["runs"] += 1
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, _HANG_S)
            with suppress(InputError):
                if name == "model":
                    read_model(path, "derl")
                else:
                    exercise("spark-events" if name == "packed" else name, path)
                counts["accepted"] += 1
                accepted.append(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := (type(error), frame.filename, frame.lineno)) not in bugs:
                bugs.add(kind)
                kept = folder / f"bug-{name}-{os.getpid()}-{len(bugs)}"
                kept.write_bytes(data)
                print(kept, f"{error!r:.200}", *kind[1:], flush=True)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if (used_s := time.process_time() - start_s) > seconds:
            print(f"{name}: {used_s:.0f} CPU s, {counts}, {len(bugs)} bugs", flush=True)
            os._exit(bool(bugs))  # libFuzzer can stop only by the wall clock

    def mutate(data, most, seed):
        draws = random.Random(seed)
        if name == "model":  # the header is where the structure is
            return atheris.Mutate(data[:600], 600).ljust(600) + data[600:]
        if name == "packed" or draws.random() < 0.2:
            return atheris.Mutate(data, most)
        return mutated(draws.choice([data, draws.choice(accepted), *seeds[name]]), draws)[:most]

    most = max(map(len, seeds[name])) + 6000
    flags = [f"-max_len={most}", "-len_control=0", "-mutate_depth=2", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], attempt, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    with atheris.instrument_imports(include=["mrsched"], exclude=_NOT_WATCHED):
        import mrsched.inputs.scenario.scenario  # noqa: F401
    import tests.inputs.samples  # noqa: F401

    for format_name in sys.argv[3:]:
        if not (child := os.fork()):  # libFuzzer runs once in a process
            fuzz(format_name, float(sys.argv[2]), Path(sys.argv[1]))
        os.waitpid(child, 0)
