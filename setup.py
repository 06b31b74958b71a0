"""Compiles the scheduler's core where there is a C compiler. setup.cfg has everything else."""

import os
import subprocess
import sys
from pathlib import Path

import Cython
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

ROOT = Path(__file__).parent.absolute()
sys.path.insert(0, str(ROOT))
os.environ["MRSCHED_INTERPRETED"] = "1"  # so that an older build is neither loaded nor warned of

from mrsched.compiled import FOLDER, build  # noqa: E402


class BuildCore(build_ext):
    def run(self):
        self.target = FOLDER if self.inplace else Path(self.build_lib, "mrsched", "compiled")
        super().run()

    def build_extension(self, _):
        self.target.mkdir(parents=True, exist_ok=True)
        try:
            build.build(ROOT / "build" / f"cython-{Cython.__version__}", self.target, self.compile)
        except subprocess.CalledProcessError as error:
            raise CompileError(error) from error

    def compile(self, source, library):
        flags = build.C_FLAGS if self.compiler.compiler_type == "unix" else []
        objects = self.compiler.compile([str(source)], self.build_temp, extra_postargs=flags)
        self.compiler.link_shared_object(objects, str(library))


# As it is optional, the install goes on without it, and mrsched then runs interpreted.
setup(
    ext_modules=[Extension("mrsched.compiled.core", [], optional=True)],
    cmdclass={"build_ext": BuildCore},
)
