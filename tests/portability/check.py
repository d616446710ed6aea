"""Builds guardiv in the ways that users do, and checks that each gives the stored hashes.

Usage: check.py XSIMD_PREFIX WORK_FOLDER

It runs on x86-64 Linux, with the compilers and emulators that .ci/run installs.
"""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
XSIMD, WORK = (Path(argument).resolve() for argument in sys.argv[1:])
COMMON = f"-std=c++20 -Wall -Wextra -Wconversion -Werror -I{ROOT}/include".split()
LAUNCHER = os.environ.get("CMAKE_CXX_COMPILER_LAUNCHER", "").split()
FEATURES = Path("/proc/cpuinfo").read_text().split()
NATIVE = "avx512" if "avx512vl" in FEATURES else "avx2" if "avx2" in FEATURES else "sse2"
NEHALEM = "qemu-x86_64 -cpu Nehalem"
HASWELL = "qemu-x86_64 -cpu Haswell"
ARM = "aarch64-linux-gnu-g++ -static -Wno-psabi"
WASM = "clang++ --target=wasm32-wasi -fno-exceptions -Wl,-z,stack-size=131072"
NODE = f"node --experimental-wasi-unstable-preview1 {HERE}/wasi.mjs"
os.environ.update(WINEPREFIX=str(WORK / "wine"), WINEDEBUG="-all")
# The destructors of exceptions, which are virtual, and the standard library's accessors of braced
# lists and of a caught exception. They only pass pointers on. At -O0 there are also xsimd's
# constructors of registers, between files that use the same of its architectures.
NO_ARITHMETIC = re.compile(
    r"_error::~|^std::initializer_list<|^std::\w*exception_ptr::|^xsimd::types::simd_register<"
)


def attempt(*command):
    return subprocess.run(command, cwd=WORK, capture_output=True, text=True, check=False)


def run(*command):
    done = attempt(*command)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def compile_command(compiler, source, output):
    include = f"-isystem{XSIMD}/include"
    return [*LAUNCHER, *compiler.split(), *COMMON, include, "-c", HERE / source, "-o", output]


def build(compiler, source, program):
    """Links in a step of its own, since ccache keeps only objects."""
    driver, *flags = compiler.split()
    compiling = " ".join([driver, *(flag for flag in flags if not flag.startswith("-Wl,"))])
    run(*compile_command(compiling, source, f"{program}.o"))
    run(driver, *flags, f"{program}.o", "-o", program)


def hashes(program, isa, runner="", threads=1):
    reported, *lines = run(*runner.split(), WORK / program, str(threads)).splitlines()
    assert reported == isa, f"{program} ran on {reported}, not {isa}"
    return {f"{program} on {runner or isa}, {threads} threads": lines}


def header_only(name, compiler, isa, runner=""):
    build(compiler, "hash.cpp", name)
    if isa == "avx512" and NATIVE != isa:
        print(f"{name} compiles, but this processor cannot run it")
        return {}
    return hashes(name, isa, runner, 3 if isa == "avx2" else 1)


def build_consumer(name, *options):
    """Builds the hash program on an installed guardiv, with dispatch."""
    xsimd = f"-Dxsimd_DIR={XSIMD}/share/cmake/xsimd"
    run("cmake", "-S", ROOT, "-B", f"{name}_library", "-DBUILD_TESTING=OFF", xsimd)
    run("cmake", "--install", f"{name}_library", "--prefix", f"{name}_installed")
    package = f"-Dguardiv_DIR={WORK}/{name}_installed/share/cmake/guardiv"
    run("cmake", "-S", HERE, "-B", name, package, xsimd, *options)
    run("cmake", "--build", name, "--parallel", "1")


def windows():
    build_consumer(
        "windows",
        "-DCMAKE_SYSTEM_NAME=Windows",
        "-DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix",
        "-DCMAKE_CXX_FLAGS=-O1",
        "-DCMAKE_EXE_LINKER_FLAGS=-static",
    )
    return hashes("windows/dispatch.exe", NATIVE, "wine", 3)


def dispatch():
    build_consumer("consumer", "-DCMAKE_CXX_FLAGS=-O2")
    # A weak symbol outside the kernels' own namespace could stand in for baseline code.
    for library in WORK.glob("consumer/libguardiv_kernels_*.a"):
        for symbol in run("nm", "--defined-only", library).splitlines():
            own = "_kernels" in symbol or "dispatched" in symbol
            assert " W " not in symbol or own, f"{library.name} leaks {symbol}"
    (own_file,) = WORK.glob("consumer/CMakeFiles/dispatch.dir/*.o")
    assert "fold_group" in run("nm", "--undefined-only", own_file), "a consumer built the engine"
    program = "consumer/dispatch"
    found = hashes(program, NATIVE) | hashes(program, "sse2", NEHALEM)
    found |= hashes(program, "avx2", HASWELL)
    for lacking in ("f16c", "movbe", "abm"):
        found |= hashes(program, "sse2", f"{HASWELL},-{lacking}")
    for threads in (2, 3, 7):
        found |= hashes(program, NATIVE, threads=threads)
    return found


def odd_flags(name, compiler):
    compiler += " -Ofast -fno-exceptions"
    build(compiler, "odd_flags.cpp", name)
    run(WORK / name)
    failed = attempt(WORK / name, "error")
    assert failed.returncode < 0, "an error must abort"
    assert "denominator at index 3" in failed.stderr, failed.stderr
    refused = attempt(*compile_command(f"{compiler} -DEXACT", "odd_flags.cpp", "refused.o"))
    assert "exact sums cannot be built with -ffast-math" in refused.stderr, refused.stderr
    return {}


def unsafe_math(name, compiler, sentence):
    """An exact sum does not compile under the parts of -ffast-math either."""
    for flags in "-funsafe-math-optimizations", "-ffast-math -fno-finite-math-only":
        refused = attempt(*compile_command(f"{compiler} {flags}", "unsafe_math.cpp", f"{name}.o"))
        assert refused.returncode != 0 and sentence in refused.stderr, refused.stderr
    return {}


def mixed_flags(name, compiler, wide, plain, runner):
    functions = []
    for half, flags in ("wide", f"{wide} -DWIDE"), ("plain", plain):
        output = f"{name}_{half}.o"
        run(*compile_command(f"{compiler} -O0 {flags}", "mixed_flags.cpp", output))
        symbols = run("nm", "--defined-only", "--demangle", output).splitlines()
        functions.append({line.split(" W ")[1] for line in symbols if " W " in line})
    shared = {symbol for symbol in functions[0] & functions[1] if not NO_ARITHMETIC.search(symbol)}
    assert not shared, f"{wide} and {plain} share " + "\n".join(sorted(shared))
    run(*compiler.split(), f"{name}_wide.o", f"{name}_plain.o", "-o", name)
    run(*runner.split(), WORK / name)
    return {}


def emulated(name, compiler, runner):
    build(compiler, f"{name}.cpp", name)
    run(*runner.split(), WORK / name)
    return {}


def races():
    build("clang++ -O1 -fsanitize=thread", "races.cpp", "races")
    run(WORK / "races")
    return {}


JOBS = [
    (dispatch,),
    (windows,),
    (header_only, "gcc_neon", f"{ARM} -O2", "neon", "qemu-aarch64"),
    (header_only, "gcc11_avx2", "g++-11 -O3 -march=x86-64-v3 -ffp-contract=fast", "avx2"),
    (header_only, "gcc_avx512", "g++ -O2 -march=x86-64-v4", "avx512"),
    (header_only, "clang_avx512", "clang++ -O3 -march=x86-64-v4 -ffp-contract=fast", "avx512"),
    (header_only, "clang_unoptimized", "clang++ -O0", "sse2"),
    (header_only, "wasm", f"{WASM} -O1", "scalar", NODE),
    (odd_flags, "gcc_fast", "g++"),
    (odd_flags, "clang_fast", "clang++ -march=x86-64-v3"),
    (unsafe_math, "gcc11_unsafe", "g++-11", "exact sums cannot be built"),
    (unsafe_math, "clang_unsafe", "clang++", "pass -DGUARDIV_FAST_MATH"),
    (unsafe_math, "clang_told", "clang++ -DGUARDIV_FAST_MATH", "exact sums cannot be built"),
    (mixed_flags, "x86_mixed", "g++", "-march=x86-64-v3", "", NEHALEM),
    (mixed_flags, "x86_near", "g++", "-march=nehalem", "-march=nehalem -mno-popcnt", NEHALEM),
    (mixed_flags, "arm_mixed", ARM, "-march=armv8.2-a+fp16", "", "qemu-aarch64 -cpu cortex-a53"),
    (emulated, "page_end", "g++ -O1 -march=x86-64-v3", HASWELL),
    (
        emulated,
        "batches",
        f"{ARM} -O2 -march=armv8.2-a+sve -msve-vector-bits=256",
        "qemu-aarch64 -cpu max,sve256=on",
    ),
    (races,),
]


def timed(job, *arguments):
    start = time.monotonic()
    found = job(*arguments)
    print(job.__name__, *arguments[:1], f"took {time.monotonic() - start:.0f} s", flush=True)
    return found


WORK.mkdir(parents=True, exist_ok=True)
with ThreadPoolExecutor(os.cpu_count()) as pool:
    started = [pool.submit(timed, *job) for job in JOBS]
failures = [str(job.exception()) for job in started if job.exception()]
results = {
    name: lines for job in started if not job.exception() for name, lines in job.result().items()
}
stored = (HERE / "hashes.txt").read_text().splitlines()
for name, lines in results.items():
    keys = sorted({line.rpartition(" ")[0] for line in set(lines) ^ set(stored)})
    print(f"{name}: {f'{len(keys)} differ' if keys else 'same'}", *keys[:20], sep="\n  ")
    if lines != stored:
        failures.append(f"{name} has other bits")
sys.exit("\n".join(failures) or None)
