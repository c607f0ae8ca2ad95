"""Runs a module's `@kernel` on NumPy's arrays, through `mlir-opt-22` and `mlir-runner-22`."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.affine_source import type_of

#: From any of the dialects that `loopwright opt` writes, to LLVM's.
LOWERING = (
    *("-expand-strided-metadata", "-lower-affine"),
    *("-convert-scf-to-cf", "-arith-expand", "-convert-vector-to-llvm", "-convert-to-llvm"),
    "-reconcile-unrealized-casts",
)
_LIBC = """
func.func private @read(i32, index, index) -> index
func.func private @write(i32, index, index) -> index
func.func private @clock() -> i64
"""


@dataclass
class Run:
    """`arrays` are the arguments after the call, and then the result."""

    seconds: float
    arrays: list


def mlir_opt(text, *flags):
    command = ["mlir-opt-22", "--allow-unregistered-dialect", *flags]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(done.stderr[:3000])
    return done.stdout


def _transfer(call, name, type_, size):
    """MLIR that reads an array from standard input, or writes it to standard output."""
    return f"""
    {name}_{call} = memref.extract_aligned_pointer_as_index {name} : {type_} -> index
    {name}_{call}_size = arith.constant {size} : index
    func.call @{call}(%{call}, {name}_{call}, {name}_{call}_size) : (i32, index, index) -> index"""


def _main(arguments, result):
    """The `@main` that times `@kernel`. An array that is given twice is one array."""
    names = [f"%a{id(each)}" for each in arguments]
    before, after = [], []
    for name, each in dict(zip(names, arguments, strict=True)).items():
        if isinstance(each, np.ndarray):
            fixed = f"memref<{'x'.join(map(str, each.shape))}xf64>"
            before += [
                f"{name}_new = memref.alloc() {{alignment = 64}} : {fixed}",
                f"{name} = memref.cast {name}_new : {fixed} to {type_of(each)}",
                _transfer("read", name, type_of(each), each.nbytes),
            ]
        else:
            before.append(f"{name} = arith.constant {each!r} : {type_of(each)}")
    outputs = [*zip(names, arguments, strict=True), ("%result", result)]
    for at, (name, each) in enumerate(outputs):
        if isinstance(each, np.ndarray):
            after.append(f"%o{at} = memref.cast {name} : {type_of(each)} to {type_of(each)}")
            after.append(_transfer("write", f"%o{at}", type_of(each), each.nbytes))
    returned = "" if result is None else type_of(result)
    signature = f"({', '.join(map(type_of, arguments))}) -> ({returned})"
    given = ", ".join(names)
    lines = [
        "%read = arith.constant 0 : i32\n%write = arith.constant 1 : i32",
        *before,
        "%start = func.call @clock() : () -> i64",
        # Through a pointer that LLVM cannot follow, or it would know the sizes and the overlaps.
        f"%direct = func.constant @kernel : {signature}",
        f"%other = func.constant @abort : {signature}",
        "%never = arith.constant -2 : i64\n%is = arith.cmpi ne, %start, %never : i64",
        f"%kernel = arith.select %is, %direct, %other : {signature}",
        "%result = " * bool(returned) + f"func.call_indirect %kernel({given}) : {signature}",
        "%end = func.call @clock() : () -> i64\n%took = arith.subi %end, %start : i64",
        "%time = memref.alloc() : memref<i64>\nmemref.store %took, %time[] : memref<i64>",
        _transfer("write", "%time", "memref<i64>", 8),
        *after,
    ]
    body = "\n".join(lines)
    return f"{_LIBC}func.func private @abort{signature}\nfunc.func @main() {{\n{body}\nreturn\n}}"


def run(module, arguments, result=None, level=3, timeout=60):
    """`module` is the text of a `module { ... }`. `result` is an array of the result's shape."""
    whole = module[: module.rindex("}")] + _main(arguments, result) + "}"
    lowered = mlir_opt(whole, *LOWERING)
    arrays = [each for each in arguments if isinstance(each, np.ndarray)]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as data:
        (path := Path(folder, "lowered.mlir")).write_text(lowered, encoding="utf-8")
        data.writelines({id(each): each.tobytes() for each in arrays}.values())
        data.seek(0)
        command = ["mlir-runner-22", path, f"-O{level}", "--entry-point-result=void"]
        done = subprocess.run(command, stdin=data, capture_output=True, timeout=timeout)
    if done.returncode:
        raise RuntimeError(done.stderr[:3000].decode())
    shapes = [each.shape for each in (*arrays, result) if each is not None]
    parts = np.split(np.frombuffer(done.stdout[8:]), np.cumsum([np.prod(s) for s in shapes])[:-1])
    microseconds = int.from_bytes(done.stdout[:8], "little")
    return Run(microseconds / 1e6, list(map(np.reshape, parts, shapes)))
