"""Compiles a function for the schema of its argument, and keeps the machine code in memory and on disk."""

import gc
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import CFUNCTYPE, c_int32, c_int64, c_void_p
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba import config, types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.target_extension import target_override
from numba.core.untyped_passes import InlineClosureLikes
from platformdirs import user_cache_path

from bplab.i18n import _
from bplab.simd import Plan
from bplab.simd.arguments import Argument, Kernel, Schema
from bplab.utils.files import write_atomically
from bplab.utils.progress import create_progress_bar

PACKAGE = Path(__file__).parents[1]
# Numba's calling convention: status f(result*, exception**, arguments...). ctypes releases the GIL.
KernelCode = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p, c_int64, c_int64, c_int64)


class Compiler:
    """Compiles kernels whose source is in `files`. An edit to any of them invalidates the disk cache."""

    def __init__(self, files: list[Path]):
        sources = [*files, *sorted(Path(__file__).parent.glob("*.py"))]
        self.source_digest = sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
        self.loaded: dict[tuple[object, ...], tuple[Callable[..., int], int]] = {}

    def bind_kernel(self, function: Callable[..., None], value: object, plan: Plan) -> Kernel:
        """Return the compiled form of `partial(function, value)`, which takes up to three integers."""
        argument = Argument(value)
        key = function, argument.schema, plan
        if (code := self.loaded.get(key)) is None:
            with global_compiler_lock:
                code = self.loaded[key] = self.loaded.get(key) or self.load_code(*key)
        return Kernel(*code, argument)

    def load_code(
        self, function: Callable[..., None], schema: Schema, plan: Plan
    ) -> tuple[Callable[..., int], int]:
        codegen = cpu_target.target_context.codegen()
        platform = sys.version, numba.__version__, codegen.magic_tuple(), config.BOUNDSCHECK
        digest = sha256(repr((self.source_digest, platform, schema, plan)).encode()).hexdigest()
        name = f"{function.__name__}_{digest[:20]}"
        if stored := read_cache(name):
            symbol, library = stored[0], codegen.unserialize_library(stored[1])
        else:
            with create_progress_bar(_("Compiling: seconds, once only"), delay=0, bar_format="{desc}"):
                result = compile_function(function, name, schema, plan)
            symbol, library = result.fndesc.llvm_func_name, result.library
            write_cache(name, (symbol, library.serialize_using_object_code()))
        address = library.get_pointer_to_function(symbol)
        code = KernelCode(address)
        code.library = library  # type: ignore[attr-defined]
        return code, address


class Pipeline(compiler.CompilerBase):
    """Numba's own passes, less a slow one that has nothing to do: `rewriting` has inlined every call."""

    def define_pipelines(self) -> list[object]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [entry for entry in manager.passes if entry[0] is not InlineClosureLikes]
        manager.finalize()
        return [manager]


class Library(JITCodeLibrary):
    def _optimize_functions(self, module: object) -> None:
        """Skip this pass: the passes over the whole module repeat it."""


def compile_function(function: Callable[..., None], name: str, schema: Schema, plan: Plan) -> Any:
    from bplab.simd import memory, rewriting  # here, since loading cached code needs neither

    vectorized = rewriting.vectorize_function(function, plan)
    vectorized.__qualname__ = name
    flags = compiler.Flags()
    flags.error_model, flags.no_rewrites = "numpy", True
    flags.boundscheck = not plan.is_trusted
    flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_compile = True
    arguments = memory.get_type(schema), *[types.int64] * (function.__code__.co_argcount - 1)
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = Library(cpu_target.target_context.codegen(), name)
    library.enable_object_caching()
    with target_override("cpu"), pause_garbage_collection():
        return compiler.compile_extra(
            *contexts, vectorized, arguments, types.none, flags, {}, library, pipeline_class=Pipeline
        )


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Numba allocates so many objects that collecting them takes a tenth of the compile time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def iterate_cache_directories() -> Iterator[Path]:
    """Numba's own probe for a writable directory can retry almost forever on Windows (numba#8755)."""
    if config.CACHE_DIR:
        yield Path(config.CACHE_DIR)
    else:
        yield PACKAGE / "__pycache__"
        yield user_cache_path("bplab", appauthor=False)


def read_cache(name: str) -> tuple[str, object] | None:
    for directory in iterate_cache_directories():
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return pickle.loads((directory / f"{name}.nbc").read_bytes())
    return None


def write_cache(name: str, content: tuple[str, object]) -> None:
    for directory in iterate_cache_directories():
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            return write_atomically(directory / f"{name}.nbc", pickle.dumps(content))
