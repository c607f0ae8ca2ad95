"""From a lowered program to LLVM text, assembly and object code."""

from __future__ import annotations

from functools import cache
from typing import Any

import llvmlite.binding as llvm

from loopwright.backend.modules import module_text
from loopwright.backend.native import runtime_text
from loopwright.backend.symbols import Symbols
from loopwright.backend.words import word_types
from loopwright.ir.program import Program
from loopwright.options import Options
from loopwright.runtime.boundary import CONVERTED
from loopwright.runtime.code import MachineCode
from loopwright.runtime.native import RUNTIME
from loopwright.runtime.target import Target, host


def compile_program(program: Program, options: Options, target: Target) -> MachineCode:
    module = Symbols(program, options, target)
    kernel = _machine(target).emit_object(_optimized(module_text(module), target))
    runtime = RUNTIME.loaded.object_code if RUNTIME.loaded else runtime_code(host())
    tables = tuple(module.failures), tuple(module.sites), tuple(module.guards)
    words = tuple(len(word_types(each)) for each in program.interface.crossings()[:CONVERTED])
    return MachineCode(kernel, runtime, *tables, tuple(module.imports), words, module.is_repeatable)


def llvm_text(program: Program, options: Options, target: Target) -> str:
    """The module after LLVM's own optimizations."""
    return str(_optimized(module_text(Symbols(program, options, target)), target))


def assembly(program: Program, options: Options, target: Target) -> str:
    module = _optimized(module_text(Symbols(program, options, target)), target)
    return str(_machine(target).emit_assembly(module))


@cache
def runtime_code(target: Target) -> bytes:
    module = _optimized(runtime_text(target.system), target, level=1)
    return bytes(_machine(target).emit_object(module))


@cache
def _machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        cpu=target.cpu, features=target.features, opt=2, reloc="pic", codemodel="small"
    )


def _optimized(text: str, target: Target, level: int = 2) -> Any:
    machine = _machine(target)
    header = f'target triple = "{target.triple}"\ntarget datalayout = "{machine.target_data}"\n'
    module = llvm.parse_assembly(header + text, llvm.create_context())
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = tuning.loop_unrolling = tuning.loop_interleaving = level > 1
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return module
