"""`mrsched reproduce`."""

import sys
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mrsched.backends import platform_class
from mrsched.cli.options import (
    BackendName,
    Confs,
    Fresh,
    Master,
    Out,
    SweepMaster,
    Workers,
    out_folder,
    spark_overrides,
    spark_properties,
)
from mrsched.errors import InputError, MrschedError, suggest
from mrsched.inputs.loading import load_file, shipped

if TYPE_CHECKING:
    from mrsched.results.claims import Claim

_ALL = "all"

_Main = Callable[[Any], None]  # an experiment, given a Study


def _shipped_experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("experiments").glob("[!_]*.py"))}


def experiment_file(name: str) -> Path:
    if name.endswith(".py"):
        return Path(name)
    known = _shipped_experiments()
    if name not in known:
        raise InputError(f"there is no experiment {name!r}; {suggest(name, [*known, _ALL])}")
    return known[name]


def check_sweep_master(sweep_master: str | None, backend: str) -> None:
    """Refuse `--sweep-master` for a backend whose runs cannot go in parallel."""
    if sweep_master and not platform_class(backend).repeatable:
        raise InputError("--sweep-master spreads simulated runs; for real jobs, use --master alone")


def _own_options(words: list[str]) -> dict[str, str]:
    """Parse an experiment's own `--name value` or `--name=value` options."""
    found, rest = {}, iter(words)
    for word in rest:
        key, equals, value = word.partition("=")
        given = value if equals else next(rest, None)
        if not key.startswith("--") or given is None:
            raise InputError(f"{word}: write an experiment's option as --NAME VALUE")
        found[key[2:].replace("-", "_")] = given
    return found


class _Experiment:
    def __init__(self, path: Path) -> None:
        from mrsched.inputs.settings import parameters

        script = load_file(path)
        if not callable(getattr(script, "main", None)):
            raise InputError(f"{path}: it has no function main(study)")
        self.name, self._main = path.stem, script.main
        self.backends = [BackendName(name) for name in getattr(script, "BACKENDS", ("sim",))]
        self.options = parameters(partial(script.main, None))

    def refusal(self, backend: BackendName, given: Mapping[str, str]) -> str | None:
        """Return why it cannot run on this backend with these options, or None if it can."""
        if backend not in self.backends:
            return f"it runs only with --backend {self.backends[0]}"
        for name, option in self.options.items():
            if option.default is option.empty and name not in given:
                about = " ".join((self._main.__doc__ or "").split())
                return f"it needs --{name.replace('_', '-')}. {about}".strip()
        return None

    def bound(self, given: Mapping[str, str]) -> _Main:
        from mrsched.inputs.settings import parse_arguments

        return partial(self._main, **parse_arguments(partial(self._main, None), given, self.name))


def reproduce(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(help="An experiment, such as mdps; all; or a script's path.")
    ],
    quick: Annotated[bool, typer.Option("--quick", help="Smaller, with fewer seeds.")] = False,
    backend: Annotated[
        BackendName | None, typer.Option(help="Default: sim, unless the experiment needs Spark.")
    ] = None,
    master: Master = None,
    conf: Confs = None,
    workers: Workers = None,
    sweep_master: SweepMaster = None,
    fresh: Fresh = False,
    out: Out = None,
) -> None:
    """Run a paper's experiment: its figures, and a verdict on each claim."""
    given = _own_options(context.args)
    spark = spark_overrides(master, None if sweep_master else conf)
    experiment = None if name == _ALL else _Experiment(experiment_file(name))
    backend = backend or (BackendName.spark if master else None)
    backend = backend or (experiment.backends[0] if experiment else BackendName.sim)
    if any(not key.startswith(f"{backend}.") for key in spark):
        raise InputError("--master and --conf need --backend spark")
    check_sweep_master(sweep_master, backend)
    run = partial(
        run_study, quick=quick, backend=backend, spark=spark, workers=workers, fresh=fresh,
        sweep_master=sweep_master, sweep_conf=spark_properties(conf),
    )  # fmt: skip
    if experiment is None:
        _run_all(run, *_plan_all(given, backend), out_folder(out, _ALL), quick)
    elif cause := experiment.refusal(backend, given):
        raise InputError(f"{experiment.name}: {cause}")
    else:
        run(experiment.bound(given), out=out_folder(out, experiment.name))


def _plan_all(
    given: Mapping[str, str], backend: BackendName
) -> tuple[dict[str, _Main], dict[str, str]]:
    """Return the experiments to run, each with the options it knows, and why the rest cannot."""
    experiments = [_Experiment(path) for path in _shipped_experiments().values()]
    known = {name for one in experiments for name in one.options}
    for name in given.keys() - known:
        raise InputError(f"all: no experiment has the option {name!r}; {suggest(name, known)}")
    mains, skipped = {}, {}
    for one in experiments:
        if cause := one.refusal(backend, given):
            skipped[one.name] = cause
        else:
            mains[one.name] = one.bound({k: v for k, v in given.items() if k in one.options})
    return mains, skipped


def _run_all(
    run: "Callable[..., list[Claim]]",
    mains: Mapping[str, _Main],
    skipped: Mapping[str, str],
    out: Path,
    quick: bool,
) -> None:
    import pandas as pd

    from mrsched.execution.runner import Runner
    from mrsched.report.page import PAGE
    from mrsched.results.claims import Claim
    from mrsched.results.spreadsheet import write_csv

    done: list[str] = []
    failed: dict[str, str] = {}
    rows: list[tuple[Any, ...]] = []
    bad_input = True
    with Runner(out, wanted=["claims.csv"], quick=quick) as runner:
        folder = runner.folder()
        folder.manifest |= {"experiments": done, "skipped": skipped, "failed": failed}
        for name, main in mains.items():
            print(f"\n{name}", flush=True)
            try:
                claims = run(main, out=out / name)
            except Exception as error:  # the others may still run
                if not isinstance(error, (MrschedError, OSError)):
                    traceback.print_exc()
                failed[name] = str(error) or type(error).__name__
                bad_input &= isinstance(error, InputError)
                print(f"{name} failed: {failed[name]}", file=sys.stderr)
            else:
                done.append(name)
                folder.replace_earlier()
                rows += [(name, *claim) for claim in claims]
            table = pd.DataFrame(rows, columns=["experiment", *Claim._fields])
            write_csv(table, folder.claim("claims.csv"))
            folder.save()
        print(f"\nFinished: {', '.join(done) or 'none'}.")
        for name, reason in skipped.items():
            print(f"Skipped {name}: {reason}")
        if not folder.keeps_earlier:
            print(out / "claims.csv", f"Report: {out / PAGE}", sep="\n")
        if failed:
            causes = "; ".join(f"{name} failed: {cause}" for name, cause in failed.items())
            raise (InputError if bad_input else MrschedError)(causes)


def run_study(
    main: _Main,
    quick: bool,
    backend: BackendName,
    out: Path,
    spark: Mapping[str, Any] | None = None,
    **runner_options: Any,
) -> "list[Claim]":
    """Run one experiment, print its results and return its claims."""
    from mrsched.cli import output
    from mrsched.execution.runner import Runner
    from mrsched.report.page import PAGE
    from mrsched.results.manifest import QUICK_NOTE
    from mrsched.study import Study, StudyLog

    log = StudyLog()
    with Runner(out, wanted=["claims.csv"], quick=quick, **runner_options) as runner:
        main(Study(runner, quick, backend.value, spark or {}, log))
    output.print_notes(log.worded_notes())
    for results in log.shown:
        output.print_summary(results.summary.drop(columns="part"))
    if log.verdicts:
        output.print_claims(log.verdicts)
    if quick:
        output.print_notes([QUICK_NOTE])
    print(*log.written, f"Report: {out / PAGE}", sep="\n")
    return log.verdicts
