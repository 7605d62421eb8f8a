"""Describes the command line as programs see it: its options, and the keys of its JSON."""

import json
import re
import shlex
import shutil
import subprocess

from PIL import Image

from benchmarks.product import program
from tests.compatibility.frozen import FORMAT1, PROJECT

CALIBRATED = "model.onnx --calib calibration.npy"
COMPARE = "quench compare model.onnx model.qm --data calibration.npy --labels labels.txt"
# Between them they print every key, and two miss their goals. They run in this order, in a copy of
# the frozen project.
COMMANDS = (
    f"quench compile {CALIBRATED} -o model.qm --min-sqnr 10 --mean 1 --integer-inputs --json",
    f"quench compile {CALIBRATED} -o model.qm --max-drop 90 --labels labels.txt --json",
    "quench compile --help --json",
    *(
        f"quench inspect artifacts/{name}.qm --json"
        for name in ("cnn_int8", "frame", "microcontroller", "npu", "sizes", "streaming")
    ),
    "quench run model.qm calibration.npy -o result.npz --json",
    "quench run artifacts/photo.qm photo.png -o result.npz --dump-dir dump --json",
    "cat dump/index.json",
    f"{COMPARE} --top 2 --report report.html --json",
    f"{COMPARE} --outputs-only --json",
    "quench bench artifacts/npu.qm --seconds 0.001 --profile --json",
    "quench export model.onnx -o exported.onnx --json",
    f"quench split {CALIBRATED} --list --json",
    f"quench split {CALIBRATED} --parts 2 -o parts --onnx --mlir --json",
    "quench bench split/split.json --seconds 0.001 --json",
    "quench golden artifacts/npu.qm -o npu.qg --json",
    "quench-replay npu.qg --seconds 0.001 --json",
    "quench golden artifacts/quiet_channels.qm -o quiet.qg --json",
    "quench-replay quiet.qg --artifact artifacts/clipped_channels.qm --seconds 0 --json",
    f"quench compile {CALIBRATED} -o unmet.qm --min-sqnr 190 --json",
    "quench embed artifacts/microcontroller.qm -o model.c --json",
    "quench targets --json",
    "quench plugin new fresh --json",
    "quench plugin check npu --case 1 --json",
    "quench tune recipe.json -o tuned --json",
    "head -n 1 tuned/trials.jsonl",
)
JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "list"}
# The keys of these objects are names that a model, a recipe or a manifest chooses.
DATA = re.compile(r"(^|\.)(baseline|metrics|parameters|options)$")


def copy_files(folder):
    shutil.copytree(PROJECT, folder, dirs_exist_ok=True)
    Image.new("RGB", (4, 4)).save(folder / "photo.png")
    for name in ("artifacts", "split"):
        shutil.copytree(FORMAT1 / name, folder / name)


def start(command, folder):
    name, *arguments = shlex.split(command)
    path = program(name).resolve() if name.startswith("quench") else name
    return subprocess.run(
        [path, *arguments], cwd=folder, capture_output=True, text=True, check=False
    )


def output_of(command, folder):
    done = start(command, folder)
    assert done.returncode == 0, f"{command}: {done.returncode}\n{done.stderr}"
    return done.stdout


def outcome_of(command, folder):
    """Its exit status and its keys."""
    done = start(command, folder)
    assert done.stdout, f"{command}: {done.returncode}\n{done.stderr}"
    return {f"status {done.returncode}", *keys_of(json.loads(done.stdout))}


def keys_of(value, path=""):
    """Such as `ops[].name: string`. A key that is null here goes without a type."""
    if value is None:
        return {path}
    keys = {path, f"{path}: {JSON_TYPES.get(type(value), 'object')}"} if path else set()
    if isinstance(value, list):
        keys = keys.union(*(keys_of(each, f"{path}[]") for each in value))
    elif isinstance(value, dict) and not DATA.search(path):
        prefix = f"{path}." if path else ""
        keys = keys.union(*(keys_of(each, prefix + key) for key, each in value.items()))
    return keys


def options_of(command, folder):
    """Such as `--json`, `--threads VALUE`, `--wait spin`, `--dim VALUE...` and `-o`."""
    text = output_of(f"{command} --help", folder)
    if command == "quench-replay":
        found = re.findall(r"^  (--[\w-]+)(?: (\S+))?", text, re.M)
        described = [{"name": name, "value": value, "repeats": False} for name, value in found]
    else:
        described = json.loads(output_of(f"{command} --help --json", folder))["options"]
    options = set(re.findall(r"^  (-\w),", text, re.M))
    for option in described:
        name, value = option["name"], option["value"] or ""
        if name.startswith("-"):
            choices = value.split("|") if re.fullmatch(r"[a-z\d_]+(\|[a-z\d_]+)+", value) else []
            forms = [*choices, *["VALUE"] * bool(value), *["VALUE..."] * option["repeats"]]
            options |= {f"{name} {form}" for form in forms} or {name}
    return options


def subcommands_of(command, folder):
    listed = output_of(f"{command} --help", folder).partition("Subcommands:\n")[2].split("\n\n")[0]
    names = [f"{command} {name}" for name in re.findall(r"^  (\w+)", listed, re.M)]
    return [each for name in names for each in subcommands_of(name, folder)] or [command]


def describe(quench):
    folder = quench.folder
    copy_files(folder)
    commands = [*subcommands_of("quench", folder), "quench-replay"]

    def shortest(keys):
        typed = {key.partition(":")[0] for key in keys if ":" in key}
        return sorted(keys - typed)

    return {
        "options": {command: sorted(options_of(command, folder)) for command in commands},
        "keys": {line: shortest(outcome_of(line, folder)) for line in COMMANDS},
    }
