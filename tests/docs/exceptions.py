"""Blocks that are not simply followed. Each goes by its page and a part of its text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    """The block is saved under this name, and the commands must accept it."""

    name: str
    commands: str


@dataclass(frozen=True)
class TestedBy:
    __test__ = False
    path: str


@dataclass(frozen=True)
class NotRun:
    reason: str


BUILDS = NotRun("it builds Quench again")
NEEDS_PEERS = NotRun("it needs PyTorch or the peers, and large models")
MEASURES = NotRun("it only measures")
FORMULA = NotRun("it is a formula")

COMPILE = "quench compile model.onnx -o out.qm"
COMPARE = "quench compare model.onnx model.qm --outputs-only"
THREE_PHOTOS = """
mkdir -p three/cats
cp photo.jpg three/cats/001.jpg && cp photo.jpg three/002.jpg && cp photo.jpg three/003.jpg
"""
AMEND_SCHEME = f"""
"$PYTHON" -c 'import json
scheme, excerpt = (json.load(open(name)) for name in ("scheme.json", "excerpt.json"))
for key, value in excerpt.items():
    scheme[key] = scheme[key] | value if isinstance(value, dict) else value
print(json.dumps(scheme))' > amended.json
{COMPILE} --scheme amended.json
"""


def cmake_project(target, commands):
    """The block follows the lines with which a project defines its program."""
    start = f"cmake_minimum_required(VERSION 3.25)\nproject(P C)\nadd_executable({target} main.c)"
    return File(
        "block.cmake",
        f"echo '{start}' | cat - block.cmake > CMakeLists.txt\n"
        f"echo 'int main(void) {{ return 0; }}' > main.c\n{commands}",
    )


# Their tests go on to use what the commands made.
TUTORIALS = {
    "docs/plugins.md": "tests/plugin/test_tutorial.py",
    "examples/classify/README.md": "tests/examples/test_classify.py",
    "examples/toy-npu/README.md": "tests/examples/test_toy_npu.py",
}

# What a page takes for granted, beyond the files of stand_ins.py.
PREPARATIONS = {
    "docs/command-line.md": f"""
        quench compile model.onnx --save-after optimize -o optimized.mlirbc
        quench-opt optimized.mlirbc -o optimized.mlir
        {COMPILE} --calib photos --dump-dir stages
        cp stages/*-nn-mark-fixed-order.mlir integers.mlir
    """,
    "docs/microcontrollers.md": """
        quench compile model.onnx -o model.qm --cpu cortex-m4
        quench embed model.qm -o model.c
        mkdir -p PATH/TO && ln -s "$SOURCES" PATH/TO/quench
    """,
}

EXCEPTIONS = {
    "README.md": {"scripts/demo": BUILDS},
    "docs/arithmetic.md": {"store(r) =": FORMULA, "multiplier =": FORMULA},
    "docs/arm.md": {
        "cmake -S . -B build-arm": BUILDS,
        "qemu-aarch64": TestedBy("tests/arm/test_manual.py"),
        "scripts/test": BUILDS,
    },
    "docs/benchmarks.md": {
        "benchmarks.prepare": NEEDS_PEERS,
        "benchmarks.accuracy": NEEDS_PEERS,
        "benchmarks.speed": NEEDS_PEERS,
        "benchmarks.calibration": NEEDS_PEERS,
        "quench-microbenchmarks": MEASURES,
        "test_node_tests.py": TestedBy("tests/frontend/test_node_tests.py"),
    },
    "docs/compatibility.md": {"freeze": TestedBy("tests/compatibility/test_freeze.py")},
    "docs/data.md": {
        "7\n2\n1": File("labels.txt", f"{THREE_PHOTOS}{COMPARE} --data three --labels labels.txt"),
        "file,label": File("labels.csv", f"{COMPARE} --data three --labels labels.csv"),
    },
    "docs/development.md": {
        "--preset sanitize": BUILDS,
        "--preset threads": BUILDS,
        "scripts/fuzz": BUILDS,
        "collect_models": NotRun("it serves the build of the fuzzers"),
        "scripts/test-sanitized": BUILDS,
    },
    "docs/dynamic-shapes.md": {
        "cannot run with width": TestedBy("tests/driver/test_dynamic_shapes.py")
    },
    "docs/install.md": {
        "-B build-runtime": BUILDS,
        "cmake --install build ": TestedBy("tests/install/test_package.py"),
        "find_package": cmake_project("app", "cmake -B app && cmake --build app"),
    },
    "docs/manifest.md": {'"my-npu"': TestedBy("tests/targets/test_manifest.py")},
    "docs/microcontrollers.md": {
        "qemu-system-arm": NotRun("it cross-builds micro/, which tests/micro does too"),
        "add_subdirectory": cmake_project(
            "firmware", 'cmake -B firmware --toolchain "$SOURCES/cmake/cortex-m.cmake"'
        ),
    },
    "docs/opencl.md": {"plugin check": TestedBy("tests/opencl/test_opencl_commands.py")},
    "docs/python.md": {"benchmarks.python_calls": MEASURES},
    "docs/rules.md": {
        '{"rules"': File("rules.json", f"{COMPILE} --calib photos --rules rules.json"),
        "elementwise_add": File(
            "list.txt", "quench compile paddle.onnx -o out.qm --calib photos --rules list.txt"
        ),
    },
    "docs/schemes.md": {'"quench_scheme"': File("excerpt.json", AMEND_SCHEME)},
    "docs/transformers.md": {"benchmarks.coverage": NEEDS_PEERS, "benchmarks.scaling": MEASURES},
    "docs/tuning.md": {
        "quench tune": TestedBy("tests/tuner/test_recipes.py"),
        '"search"': TestedBy("tests/tuner/test_recipes.py"),
    },
    "examples/fashion/README.md": {"train.py": NotRun("it needs PyTorch, and trains for minutes")},
}
