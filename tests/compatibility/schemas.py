"""Reads FlatBuffers schemas, and the files that follow them."""

import json
import re
import struct
import subprocess

from benchmarks.product import REPOSITORY
from tests.support.installation import BUILD, cache_of

HEADER_BYTES = 32


def current_schemas():
    """By the name of their folder."""
    return {path.parent.name: path for path in REPOSITORY.glob("*/schema.fbs")}


def flatc(*arguments):
    command = [cache_of(BUILD)["QUENCH_FLATC"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def declarations(schema):
    """For each table and struct, its keyword and the declaration of each field by its name."""
    source = re.sub(r"//.*", "", schema.read_text())
    return {
        name: (keyword, dict(re.findall(r"(\w+)\s*:\s*([^;]+);", body)))
        for keyword, name, body in re.findall(r"(table|struct)\s+(\w+)\s*{([^}]*)}", source)
    }


def root_of(schema):
    return re.search(r"^root_type (\w+);", schema.read_text(), re.M)[1]


def breaks(old, new):
    """The ways in which files of the old schema would be misread by the new one."""
    done = flatc("--conform", old, new)
    found = [done.stdout + done.stderr] if done.returncode else []
    # flatc passes the rest.
    if root_of(old) != root_of(new):
        found.append("the root type changed")
    now = declarations(new)
    for name, (keyword, before) in declarations(old).items():
        its_keyword, after = now.get(name, (keyword, {}))
        if its_keyword != keyword or (keyword == "struct" and list(after) != list(before)):
            found.append(f"the layout of {name} changed")
        found += [f"{name}.{field} is gone" for field in before if field not in after]
        found += [
            f"{name}.{field} has become {attribute}"
            for field, declaration in after.items()
            for attribute in ("required", "deprecated")
            if attribute in declaration and attribute not in before.get(field, "")
        ]
    return found


def decode(schema, files, folder):
    """The metadata of each artifact or golden file. It leaves out fields that are not stored."""
    parts = [folder / f"{number}.bin" for number in range(len(files))]
    for file, part in zip(files, parts, strict=True):
        contents = file.read_bytes()
        (size,) = struct.unpack_from("<I", contents, 20)
        part.write_bytes(contents[HEADER_BYTES : HEADER_BYTES + size])
    done = flatc("--json", "--strict-json", "--raw-binary", "-o", folder, schema, "--", *parts)
    assert done.returncode == 0, done.stdout + done.stderr
    # flatc has its own words for floats that JSON lacks.
    texts = (part.with_suffix(".json").read_text() for part in parts)
    return [json.loads(re.sub(r"(?m)\b(inf|nan)(?=,?$)", "1", text)) for text in texts]


def unused_fields(schema, documents):
    types = {name: fields for name, (_, fields) in declarations(schema).items()}
    unused = {f"{name}.{field}" for name, fields in types.items() for field in fields}

    def visit(name, value):
        if isinstance(value, list):
            for each in value:
                visit(name, each)
        elif isinstance(value, dict):
            for field, member in value.items():
                if member:
                    unused.discard(f"{name}.{field}")
                    visit(re.search(r"\w+", types[name][field])[0], member)

    visit(root_of(schema), documents)
    return sorted(unused)
