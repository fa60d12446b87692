import subprocess
import sys

import pytest

from curation import dataset

BUILD = """
import sys, bpy
folder = sys.argv[1]
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 2))
bpy.context.object.scale = (12, 12, 4)
bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/unmarked.blend")
bpy.ops.object.empty_add(location=(0, 2, 0))
bpy.context.object.name = "Fire_Lagging.001"
bpy.ops.export_scene.gltf(filepath=f"{folder}/ship.glb")
bpy.ops.object.light_add(type="POINT", location=(2, 0, 3))
bpy.ops.object.camera_add(location=(0, -4, 1), rotation=(1.5708, 0, 0))
script = bpy.data.texts.new("on_open.py")
script.write(f"open({folder + '/ran'!r}, 'w')")
script.use_module = True
bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/ship.blend")
"""
LIST = """
import sys, bpy
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
packed = [bool(each.packed_file) for each in [*bpy.data.volumes, *bpy.data.images] if each.users]
print("found", len(bpy.data.volumes), len(bpy.data.objects["room"].data.polygons), int(all(packed)))
"""


@pytest.fixture(scope="module")
def ships(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ships")
    subprocess.run([sys.executable, "-c", BUILD, folder], check=True, capture_output=True)
    (folder / "torn.blend").write_bytes(b"not a Blender file")
    return folder


@pytest.mark.parametrize("name", ["ship.blend", "ship.glb"])
def test_fires_start_at_the_named_empties_and_no_script_runs(command, ships, tmp_path, name):
    done = command("generate", tmp_path, "--count", 8, "--size", 128, "--scene", ships / name)
    boxes = [box for record in dataset.load(tmp_path) for box in record.boxes if box.label == "fire"]
    assert {box.attributes["kind"] for box in boxes} == {"lagging"}
    assert "Cycles is tracing on: " in done.stderr
    assert not (ships / "ran").exists()
    if name == "ship.blend":  # its own camera looks straight at the empty
        assert all(box.xyxy[0] < 70 and box.xyxy[2] > 58 for box in boxes)


@pytest.mark.parametrize(
    ("name", "cause"), [("unmarked.blend", "no ignition point"), ("torn.blend", "cannot open")]
)
def test_a_scene_that_cannot_be_used_says_why(command, ships, tmp_path, name, cause):
    done = command("generate", tmp_path, "--count", 1, "--size", 64, "--scene", ships / name, ok=False)
    assert cause in done.stderr.splitlines()[-1]


def test_a_kind_that_the_ship_lacks_is_refused(command, ships, tmp_path):
    done = command(
        "generate", tmp_path, "--count", 1, "--kinds", "spray", "--scene", ships / "ship.blend", ok=False
    )
    assert "add an empty named fire_spray" in done.stderr.splitlines()[-1]


def test_a_generated_room_opens_in_blender_with_its_fire(command, generated, tmp_path):
    record = next(record for record in dataset.load(generated) if record.shows("fire"))
    _, view, image = record.path.stem.split("-")
    command(
        "blend",
        tmp_path / "room.blend",
        "--view",
        int(view),
        "--image",
        int(image),
        "--seed",
        5,
        "--size",
        160,
    )
    listed = subprocess.run(
        [sys.executable, "-c", LIST, tmp_path / "room.blend"], capture_output=True, text=True
    )
    volumes, faces, packed = map(int, listed.stdout.partition("found")[2].split()[:3])
    assert volumes >= 1 and faces > 10_000 and packed
