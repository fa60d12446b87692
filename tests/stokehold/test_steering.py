import pytest

from stokehold.steering import assignments, resolve
from stokehold.workspace.params import commented
from stokehold_core.errors import UserError


def test_options_overrule_the_file_and_set_overrules_both(tmp_path):
    (file := tmp_path / "mine.yaml").write_text(
        "plan: {count: 5, seed: 3}\nrender: {kinds: [leak]}\ncompose: {camera: {noise: 2, blur: 3}}"
    )
    changes = assignments(["compose.camera.blur=0", "render.kinds.pool = 3", "compose.lighting.full=0"])
    settings = resolve(file, changes, count=7, kinds="spray, pool")
    assert (settings.plan.count, settings.plan.seed, settings.plan.images_per_view) == (7, 3, 32)
    assert (settings.render.size, settings.render.kinds) == (640, {"pool": 3, "spray": 1})
    assert (settings.compose.camera.noise, settings.compose.camera.blur) == (2, 0)
    assert settings.compose.lighting == resolve().compose.lighting | {"full": 0}


def test_settings_that_must_agree_may_come_in_any_order():
    assert resolve(changes={"render.field_of_view_deg": 180, "render.fisheye": True}).render.fisheye


def test_a_workspaces_whole_file_is_taken(tmp_path):
    (file := tmp_path / "params.yaml").write_text(commented("smoke"))
    settings = resolve(file)
    assert (settings.plan.count, settings.simulate.particles, settings.render.size) == (40, 1500, 96)
    assert repr(settings.compose.camera) == repr(resolve().compose.camera)  # recipes digest this


@pytest.mark.parametrize(
    ("size", "sides"), [("640", (640, None)), ("1920x1080", (1920, 1080)), ((480, 640), (480, 640))]
)
def test_a_size_is_a_width_or_both_sides(size, sides):
    render = resolve(size=size).render
    assert (render.size, render.height) == sides


@pytest.mark.parametrize(
    ("change", "options", "expected"),
    [
        ("fire_share=1", {}, "(did you mean compose.fire_share?); allowed: plan.seed,"),
        ("models.yolo.steps=1", {}, "models.yolo.steps is not a setting"),
        ("compose.fire_share.x=1", {}, "is not a setting"),
        ("compose.camera.nois=1", {}, "(did you mean noise?); allowed: noise, blur"),
        ("compose.fire_share=70", {}, "is 70; allowed: a number, 0 to 1"),
        ("compose.fire_share", {}, "KEY=VALUE"),
        ("compose.flame_size=[0.1", {}, "is not a number"),
        ("compose.flame_size=[0.4, 0.1]", {}, "lowest first"),
        ("compose.flame_size=[0.1, 40]", {}, "is 40; allowed: a number, 0.01 to 1"),
        ("compose.flame_size=big", {}, "allowed: a list of 2, each a number, 0.01 to 1"),
        ("compose.lighting.dim=1", {}, "allowed: blackout | emergency"),
        ("compose.per_photograph=2", {}, "only in a workspace"),
        ("render.nuisances.cat=1", {}, "allowed: sign | extinguisher"),
        ("render.field_of_view_deg=180", {}, "needs render.fisheye"),
        ("render.fisheye=true", {"size": "64x640"}, "over 360 degrees"),
        ("render.kinds={pool: 0}", {}, "above 0"),
        (None, {"kinds": ""}, "allowed: pool | spray"),
        (None, {"size": "1920*1080"}, "such as 1920x1080"),
        (None, {"size": "640x0"}, "render.height is 0; allowed: a whole number, 64 to 4096"),
        (None, {"size": "640x361"}, "must be even"),
        (None, {"params": "missing.yaml"}, "missing.yaml: no such file"),
    ],
)
def test_a_mistake_is_named_with_what_is_allowed(change, options, expected):
    with pytest.raises(UserError) as refusal:
        resolve(changes=assignments([change] if change else []), **options)
    assert expected in str(refusal.value)
