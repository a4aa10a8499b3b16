"""Compiles a function for the schema of its argument, and keeps the machine code in memory and on disk."""

import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from ctypes import CFUNCTYPE, c_int32, c_int64, c_void_p
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba import config, types
from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.target_extension import target_override
from platformdirs import user_cache_path

from bplab.i18n import _
from bplab.simd import Plan, memory, rewriting
from bplab.simd.arguments import Kernel, Schema, encode_value
from bplab.utils.files import write_atomically
from bplab.utils.progress import create_progress_bar

DIRECTORY = Path(__file__).parent
COMPILER_SOURCES = [path.read_bytes() for path in sorted(DIRECTORY.glob("*.py"))]
# Numba's calling convention: status f(result*, exception**, arguments...). ctypes releases the GIL.
KernelCode = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p, c_int64, c_int64, c_int64)


class Compiler:
    """Compiles the functions in `sources`: each module's code, by its name. No file is read again."""

    def __init__(self, sources: dict[str, str]):
        self.sources = sources
        self.loaded: dict[tuple[object, ...], Any] = {}

    def bind_kernel(self, function: Callable[..., None], value: object, plan: Plan) -> Kernel:
        """Return the compiled form of `partial(function, value)`, which takes up to three integers."""
        references: list[object] = []
        schema, address = encode_value(value, references)
        key = function, schema, plan
        if (code := self.loaded.get(key)) is None:
            with global_compiler_lock:
                code = self.loaded[key] = self.loaded.get(key) or self.load_code(*key)
        return Kernel(code, address, references)

    def load_code(self, function: Callable[..., None], schema: Schema, plan: Plan) -> Any:
        codegen = cpu_target.target_context.codegen()
        platform = sys.version, numba.__version__, codegen.magic_tuple(), config.BOUNDSCHECK
        digest = sha256(repr((COMPILER_SOURCES, self.sources, platform, schema, plan)).encode()).hexdigest()
        name = f"{function.__name__}_{digest[:20]}"
        if stored := read_cache(name):
            symbol, library = stored[0], codegen.unserialize_library(stored[1])
        else:
            with create_progress_bar(_("Compiling: seconds, once only"), delay=0, bar_format="{desc}"):
                result = self.compile_function(function, name, schema, plan)
            symbol, library = result.fndesc.llvm_func_name, result.library
            write_cache(name, (symbol, library.serialize_using_object_code()))
        address = library.get_pointer_to_function(symbol)
        code = KernelCode(address)
        vars(code).update(address=address, library=library)  # the library owns the machine code
        return code

    def compile_function(self, function: Callable[..., None], name: str, schema: Schema, plan: Plan) -> Any:
        kernel = rewriting.vectorize_function(function, plan, self.sources)
        kernel.__qualname__ = name
        flags = compiler.Flags()
        flags.error_model = "numpy"
        flags.boundscheck = not plan.is_trusted
        flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_compile = flags.no_rewrites = True
        arguments = memory.get_type(schema), *[types.int64] * (kernel.__code__.co_argcount - 1)
        contexts = cpu_target.typing_context, cpu_target.target_context
        with target_override("cpu"):
            return compiler.compile_extra(*contexts, kernel, arguments, types.none, flags, {})


def iterate_cache_directories() -> Iterator[Path]:
    """Numba's own probe for a writable directory can retry almost forever on Windows (numba#8755)."""
    yield Path(config.CACHE_DIR or DIRECTORY.parent / "__pycache__")
    yield user_cache_path("bplab", appauthor=False)


def read_cache(name: str) -> tuple[str, object] | None:
    """Return the first stored copy that matches zlib's checksum: corrupt machine code would crash Python."""
    for directory in iterate_cache_directories():
        with suppress(OSError, zlib.error):
            return pickle.loads(zlib.decompress((directory / f"{name}.nbc").read_bytes()))
    return None


def write_cache(name: str, value: tuple[str, object]) -> None:
    """Store `value` in the first cache directory that is writable, if any."""
    for directory in iterate_cache_directories():
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            return write_atomically(directory / f"{name}.nbc", zlib.compress(pickle.dumps(value)))
