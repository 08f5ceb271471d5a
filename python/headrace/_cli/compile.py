"""Compile a file of kernels, and print their signatures, registers and shared memory.

It needs no GPU. Without --arch it compiles for the current device. Given a cubin, PTX or a fatbin,
it prints what that reveals for that architecture. The compiler's warnings go to standard error.

examples:
  headrace compile kernels.cu --arch sm_90 -o kernels.cubin
  headrace compile kernels.cu -I include -DTILE=32 --name 'scale<float, 4>' --option=--use_fast_math
"""

import argparse
import os
import sys
from typing import TYPE_CHECKING

import headrace as hr
from headrace._cli import UsageError

if TYPE_CHECKING:
    from headrace._kernel_records import CompiledModule

_CUDA_ARCHITECTURES = ("sm_", "compute_")
_CUDA_ENDINGS = (".cubin", ".ptx", ".fatbin")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The file, the target and the compiler's options."""
    add = parser.add_argument
    add("file", metavar="FILE", help="CUDA C++, OpenCL C (.cl), or a binary")
    add("--arch", help="the architecture, such as sm_90, or compute_90 for PTX")
    add("--backend", help="the back end, such as cuda or host, where --arch does not tell")
    add("-o", "--output", metavar="OUT", help="write the binary here; PTX if the name ends in .ptx")
    for flag, metavar, text in (
        ("-I", "DIR", "look for headers in this folder too"),
        ("-D", "MACRO[=VALUE]", "define a macro"),
    ):
        add(flag, dest="options", action="append", type=flag.__add__, metavar=metavar, help=text)
    add(
        "--option",
        dest="options",
        action="append",
        metavar="OPTION",
        help="any other option of the compiler, as in --option=-std=c++20",
    )
    add("--name", action="append", help="instantiate a template, such as 'scale<float, 4>'")
    add("--nvcc", action="store_true", help="compile with nvcc, for a file that has host code")
    add("--json", action="store_true", help="print a JSON object")


def _ending(path: str | None) -> str:
    return os.path.splitext(path or "")[1].lower()


def _target(arguments: argparse.Namespace) -> tuple[str, str]:
    """The back end and the architecture."""
    backend, arch = arguments.backend, arguments.arch
    for_cuda = (
        _ending(arguments.file) in _CUDA_ENDINGS or _ending(arguments.output) in _CUDA_ENDINGS
    )
    if backend is None and (for_cuda or (arch or "").startswith(_CUDA_ARCHITECTURES)):
        backend = "cuda"
    elif backend is None and _ending(arguments.file) == ".cl":
        backend = "opencl"
    if backend and arch:
        return backend, arch
    for device in hr.devices() if backend or arch else [hr.current_device()]:
        its_arch = str(device.attributes["architecture"])
        if backend in (None, device.backend) and arch in (None, its_arch):
            return device.backend, its_arch
    if arch:
        raise UsageError(f"unknown architecture {arch!r}: write it as sm_90, or give --backend")
    example = ", such as --arch sm_90" if backend == "cuda" else ""
    raise UsageError(f"there is no {backend} device to compile for: give an architecture{example}")


def _check_output(arguments: argparse.Namespace) -> None:
    output = arguments.output
    if output and os.path.exists(output) and os.path.samefile(output, arguments.file):
        raise UsageError(f"the output would overwrite the input, {arguments.file}")
    if _ending(output) == ".fatbin":
        raise UsageError("the output is for one architecture: name it .cubin or .ptx")
    if _ending(output) == ".cubin" and (arguments.arch or "").startswith("compute_"):
        raise UsageError(
            f"{arguments.arch} gives PTX: name the output .ptx, or write sm_ for compute_"
        )


def _print(compiled: "CompiledModule") -> None:
    for kernel in compiled.kernels:
        facts = [f"{kernel.registers} registers"] if kernel.registers else []
        facts.append(f"{kernel.shared_memory} bytes of static shared memory")
        if kernel.partial:
            facts.append("types only partly known")
        print(f"{kernel.name}({', '.join(kernel.signature)})\n    {', '.join(facts)}")
    for name in compiled.templates:
        print(f"{name}\n    a template or an overload: choose instances with --name")
    for variable in compiled.globals:
        kind = f"{variable.type}, " if variable.type else ""
        print(f"{variable.name}\n    a variable: {kind}{variable.nbytes} bytes")
    if not compiled.kernels and not compiled.templates:
        print("It has no kernel.")


def run(arguments: argparse.Namespace) -> int:
    """Compiles, writes the binary if that is asked for, and prints what is in it."""
    import dataclasses
    import json

    module = hr.RawModule(
        path=arguments.file,
        options=arguments.options or (),
        name_expressions=arguments.name,
        backend="nvcc" if arguments.nvcc else "nvrtc",
    )
    _check_output(arguments)
    backend, arch = _target(arguments)
    if _ending(arguments.output) == ".ptx" and arch.startswith("sm_"):
        arch = "compute_" + arch.removeprefix("sm_")
    compiled = module.compile_for(backend, arch)
    if compiled.log.strip():
        print(compiled.log.rstrip(), file=sys.stderr)
    if arguments.output:
        with open(arguments.output, "wb") as output:
            is_text = arch.startswith("compute_") and b"\0" not in compiled.binary[:-1]
            output.write(compiled.binary.rstrip(b"\0") if is_text else compiled.binary)
    if arguments.json:
        facts = dataclasses.asdict(compiled)
        facts["nbytes"] = len(facts.pop("binary"))
        print(
            json.dumps({"version": 1, "backend": backend, "architecture": arch, **facts}, indent=2)
        )
    else:
        print(f"{arguments.file}, for {backend} ({arch}): {len(compiled.binary):,} bytes")
        _print(compiled)
    return 0
