"""Have NVIDIA's own NVRTC compile each kernel that the tests have launched on the stand-in, as the plugin asked for it.

That needs no GPU. A kernel that has passed before, with the same headers, is skipped.
"""

import argparse
import ctypes
import functools
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

# Not from machine: NVRTC would find the stand-in driver loaded, and call what it lacks.
from folders import LAUNCHES, PROGRAMS


def real_library(name):
    """The file of that name in NVIDIA's wheels, or else in a toolkit."""
    folders = [folder for entry in sys.path for folder in Path(entry).glob("nvidia/*/lib")]
    folders += [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64", *Path("/usr/lib").glob("*-linux-gnu")]
    for folder in folders:
        for path in sorted(folder.glob(name)):
            return path
    raise FileNotFoundError(f"{name} is neither in NVIDIA's wheels nor in a toolkit")


@functools.cache
def nvrtc():
    ctypes.CDLL(str(real_library("libnvrtc-builtins.so.13*")))
    return ctypes.CDLL(str(real_library("libnvrtc.so.13")))


def strings(texts):
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def compile_source(source, headers, options):
    """Whether it gave a cubin, and the log."""
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc().nvrtcCreateProgram(
        ctypes.byref(program), source.encode(), b"source.cu", len(headers), strings(headers.values()), strings(headers)
    )
    status = nvrtc().nvrtcCompileProgram(program, len(options), strings(options))
    nvrtc().nvrtcGetCUBINSize(program, ctypes.byref(size))
    compiled = status == 0 and size.value > 0
    nvrtc().nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc().nvrtcGetProgramLog(program, log)
    nvrtc().nvrtcDestroyProgram(ctypes.byref(program))
    return compiled, log.value.decode()


def check(folder, more_options):
    """The log of a failure, or None. The log of a success stays in the program's folder."""
    root = PROGRAMS / "headers" / (folder / "headers").read_text()
    headers = {str(path.relative_to(root)): path.read_text() for path in root.rglob("*") if path.is_file()}
    options = [*(folder / "options").read_text().splitlines(), *more_options]
    compiled, log = compile_source((folder / "source.cu").read_text(), headers, options)
    if not compiled:
        return f"{folder / 'source.cu'}:\n{log}"
    (folder / ("passed" + "".join(more_options))).write_text(log)
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="let NVRTC optimize less")
    parser.add_argument("--resources", action="store_true", help="list each kernel's registers and stack")
    parser.add_argument("--matching", default="", help="only the kernels whose source has this text")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    if not LAUNCHES.exists():
        print("Nothing has run on the stand-in.")
        return 0

    names = sorted(set(LAUNCHES.read_text().split()))
    folders = [PROGRAMS / name for name in names]
    folders = [folder for folder in folders if args.matching in (folder / "source.cu").read_text()]
    options = ["--Ofast-compile=max"] if args.quick else ["--ptxas-options=-v"]
    stamp = "passed" + "".join(options)
    with ProcessPoolExecutor(args.jobs) as pool:
        pending = [folder for folder in folders if not (folder / stamp).exists()]
        failures = list(filter(None, pool.map(functools.partial(check, more_options=options), pending)))
    print(*failures[:5], sep="\n")
    for folder in folders if args.resources and not failures else []:
        used = re.findall(r"\d+ (?:registers|bytes stack frame|bytes spill stores)", (folder / stamp).read_text())
        bodies = re.findall(r"__grid_constant__ (.*) body", (folder / "source.cu").read_text())
        print(*used, *bodies, folder.name, sep=", ")
    print(f"NVRTC compiles {len(folders) - len(failures)} of {len(folders)} kernels for sm_90")
    return int(bool(failures) or not folders)


if __name__ == "__main__":
    sys.exit(main())
