"""The FlatBuffers schemas only grow, and the frozen files use all that they have."""

import pytest

from tests.compatibility.frozen import FORMAT1, RELEASES
from tests.compatibility.schemas import breaks, current_schemas, decode, unused_fields

SCHEMAS = current_schemas()
LAST_FIELD = "  cpu:string;\n"


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_schema_conforms_to_that_of_every_release(name):
    released = sorted(RELEASES.glob(f"*/{name}.fbs"))
    assert released
    assert [found for old in released for found in breaks(old, SCHEMAS[name])] == []


def changed(folder, old, new):
    """What the check says of an edit to the first release's schema."""
    first = RELEASES / "0.1.0" / "artifact.fbs"
    assert first.read_text().count(old) == 1
    (folder / "new.fbs").write_text(first.read_text().replace(old, new))
    return "\n".join(breaks(first, folder / "new.fbs"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (LAST_FIELD, f"  early:string;\n{LAST_FIELD}", "offsets differ for field: cpu"),
        ("groups:long = 1", "groups:long = 2", "defaults differ for field: groups"),
        ("arena_bytes:long", "arena_bytes:int", "types differ for field: arena_bytes"),
        (LAST_FIELD, "", "Artifact.cpu is gone"),
        (LAST_FIELD, "  cpu:string (deprecated);\n", "Artifact.cpu has become deprecated"),
        (LAST_FIELD, f"{LAST_FIELD}  late:string (required);\n", "late has become required"),
        ("  rows:uint;\n", "  rows:uint;\n  columns:uint;\n", "the layout of Band changed"),
        ("root_type Artifact", "root_type Function", "the root type changed"),
    ],
)
def test_a_change_that_would_misread_old_files_is_caught(tmp_path, old, new, cause):
    assert cause in changed(tmp_path, old, new)


def test_a_new_field_at_the_end_of_a_table_is_allowed(tmp_path):
    assert changed(tmp_path, LAST_FIELD, f"{LAST_FIELD}  late:long = 7;\n") == ""


@pytest.mark.parametrize(("name", "pattern"), [("artifact", "*.qm"), ("golden", "*.qg")])
def test_some_frozen_file_uses_each_field(tmp_path, name, pattern):
    documents = decode(SCHEMAS[name], sorted(FORMAT1.rglob(pattern)), tmp_path)
    # No feature of golden files is defined yet.
    assert set(unused_fields(SCHEMAS[name], documents)) <= {"Vectors.required_features"}
    assert unused_fields(SCHEMAS[name], []) != []
