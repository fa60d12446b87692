import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from curation.settings import SourceSettings
from stokehold.settings import MAX_BYTES, preset, read
from stokehold.workspace import Workspace
from stokehold.workspace.params import commented, with_source
from stokehold.workspace.scaffold import create
from stokehold_core.errors import UserError

QUICK = commented("quick")
YOLO = "models: {yolo: {kind: yolo}}\n"


def parse(folder, text):
    (folder / "params.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read(folder / "params.yaml")


def test_the_checkouts_params_are_the_quick_preset(checkout):
    assert (checkout / "params.yaml").read_text() == QUICK, "run ./run stokehold params > params.yaml"


@pytest.mark.parametrize("name", ["smoke", "quick", "paper"])
def test_a_preset_reads_back_as_itself(tmp_path, name):
    assert parse(tmp_path, commented(name)) == preset(name)


def test_the_paper_preset_has_the_papers_dataset():
    paper = preset("paper")
    assert (paper.plan.count, paper.render.size, paper.models["yolo"].size) == (12_986, 640, 640)


@pytest.mark.parametrize(
    "text",
    [
        QUICK.replace("\n", "\r\n"),
        "\ufeff" + QUICK,
        "---\n\n" + QUICK.replace("\n", "  \n\n"),
        QUICK.replace("\n  ", "\n    "),
        QUICK.replace("false_alarm_rate: 0.01", "false_alarm_rate: 1e-2"),
        QUICK.replace("false_alarm_rate: 0.01", "false_alarm_rate: '0.01'"),
        QUICK.replace(": true", ": Yes").replace(": false", ": FALSE").replace(": null", ": ~"),
    ],
    ids=["crlf", "bom", "blank-lines", "wide-indent", "exponent", "quoted-number", "other-spellings"],
)
def test_files_as_editors_save_them(tmp_path, text):
    assert parse(tmp_path, text) == preset("quick")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (YOLO + "rendr: {}", "rendr is not a setting (did you mean render?); allowed: plan, simulate,"),
        (
            YOLO + "compose: {camera: {Noise: 1}}",
            "compose.camera.Noise is not a setting (did you mean noise?)",
        ),
        (YOLO + "compose: {fire_share: 70}", "compose.fire_share is 70; allowed: a number, 0 to 1"),
        (YOLO + "compose:\n  fire_share: 0,7", 'compose.fire_share is "0,7"; allowed: a number, 0 to 1'),
        (YOLO + "compose: {fire_share: .nan}", "compose.fire_share is NaN; allowed"),
        (YOLO + "curate: {folds: 1}", "curate.folds is 1; allowed: a whole number, 2 to 20, or null"),
        (YOLO + "curate: {fold: 3}", "curate: fold 3 needs folds of 4 or more"),
        (YOLO + "render: {areas: [galley]}", 'render.areas.0 is "galley"; allowed: main-engine | '),
        (YOLO + "render: 5", "render is 5; allowed: indented `key: value` lines"),
        (
            YOLO + "sources: {a: {role: tests}}",
            'sources.a.role is "tests"; allowed: train | test | background',
        ),
        (YOLO + "sources: {a b; c: {}}", "sources.a b; c: a name may hold only letters"),
        (YOLO + "sources: {A: {}, a: {}}", "differ only in letter case"),
        ("models: {a: {kind: yolo, lr: 1}}", "models.a.lr is not a setting; allowed: size,"),
        (
            "models: {a: {kind: ssd, learning_rate: 0}}",
            "models.a.learning_rate is 0; allowed: a number, above 0",
        ),
        ("models: {a: {kind: rcnn}}", "models.a.kind must be one of: cnn-svm | ssd | yolo"),
        ("models: {a: {size: 64}}", "models.a.kind must be one of"),
        ("models: {}", "models: dictionary should have at least 1 item"),
        ("plan: {}", "models is missing"),
        (YOLO + "plan:\n\tseed: 1", "line 3: not valid YAML"),
        (YOLO + "plan:\n  seed: 1\n  seed: 2", 'line 4: not valid YAML: found duplicate key "seed"'),
        ("models: !!python/object/apply:os.getcwd []", "line 1: not valid YAML"),
        (YOLO + "sources:", "write `sources: {}`"),
        ("", "holds no settings"),
        (QUICK.encode("utf-16"), "save it again as UTF-8"),
        ("#" * (MAX_BYTES + 1), "larger than 1 MB"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_fault_is_named_with_what_is_allowed(tmp_path, text, expected):
    with pytest.raises(UserError) as refusal:
        parse(tmp_path, text)
    assert str(refusal.value).startswith("params.yaml")
    assert expected in str(refusal.value)


def _keys(values, above=()):
    for key, value in values.items():
        yield (*above, key)
        if isinstance(value, dict):
            yield from _keys(value, (*above, key))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 10**9) | st.floats() | st.text("ab1 ", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["kind", "a", 1]), inner),
    max_leaves=3,
)


@given(st.sampled_from(list(_keys(preset("quick").model_dump(mode="json")))), VALUES)
def test_any_value_is_taken_or_refused_by_its_sections_name(tmp_path_factory, path, value):
    parent = values = preset("quick").model_dump(mode="json")
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    file = tmp_path_factory.getbasetemp() / "params.yaml"
    YAML(typ="safe").dump(values, file)
    try:
        read(file)
    except UserError as error:
        assert str(error).startswith(f"params.yaml: {path[0]}")


def test_recording_a_source_keeps_every_other_line(tmp_path):
    create(tmp_path, "quick")
    workspace, source = Workspace(tmp_path), SourceSettings(role="test", credit="Ann: #1, {x} é")
    workspace.record_source("2024", SourceSettings())
    workspace.record_source("cctv", SourceSettings(no_fire=True))
    workspace.record_source("2024", source)
    assert Workspace(tmp_path).settings.sources == {"2024": source, "cctv": SourceSettings(no_fire=True)}
    before, after = QUICK.split("sources: {}\n")
    text = (tmp_path / "params.yaml").read_text()
    assert text.startswith(before + 'sources:\n  "2024":\n    role: test\n')
    assert text.endswith(after)


@pytest.mark.parametrize(
    "sources",
    [
        "",
        "sources: {a: {role: test}}  # mine\n",
        "sources:\n    a:  # mine\n        classes:\n        - fire\n    # more to come\n",
        "sources:\n  a:\n    credit: |\n      Two\n      lines\n",
    ],
)
def test_recording_a_source_in_a_file_written_by_hand(tmp_path, sources):
    before = parse(tmp_path, sources + YOLO).sources
    Workspace(tmp_path).record_source("b", SourceSettings(no_fire=True))
    assert Workspace(tmp_path).settings.sources == before | {"b": SourceSettings(no_fire=True)}
    assert (tmp_path / "params.yaml").read_text().count("#") == sources.count("#")


@pytest.mark.parametrize(
    "credit", ["credit: Ann  # ask her", "credit: |\n      Ann", "credit:\n      Ann  # ask her"]
)
def test_changing_a_source_keeps_the_comments_in_it(tmp_path, credit):
    sources = "sources:\n  a:  # ours\n    # never train\n    role: test  # on it\n"
    sources += f"    {credit}\n    classes:\n    - a\n"
    source = parse(tmp_path, sources + YOLO).sources["a"]
    source = source.model_copy(update={"credit": "Bo", "no_fire": True, "classes": ["fire"]})
    Workspace(tmp_path).record_source("a", source)
    assert Workspace(tmp_path).settings.sources == {"a": source}
    assert (tmp_path / "params.yaml").read_text().count("#") == sources.count("#")


@given(st.text(st.one_of(st.characters(codec="utf-8"), st.sampled_from("\u2028\x85\x7f\ufeff\uffff: #"))))
def test_any_text_is_recorded_as_it_is(text):
    source = {"credit": text, "classes": [text], "rename": {text: "fire"}}
    assert YAML(typ="safe").load(with_source("sources: {}\n", "a", source)) == {"sources": {"a": source}}


def test_a_recorded_credit_holds_nothing_for_dvc_to_expand(tmp_path):
    create(tmp_path, "quick")
    Workspace(tmp_path).record_source("a", SourceSettings(credit="${oc.env:HOME}"))
    assert Workspace(tmp_path).settings.sources["a"].credit == "$ {oc.env:HOME}"


def test_a_refused_source_leaves_the_file_alone(tmp_path):
    create(tmp_path, "quick")
    with pytest.raises(UserError, match="a name may hold only"):
        Workspace(tmp_path).record_source("../up", SourceSettings())
    assert (tmp_path / "params.yaml").read_text() == QUICK
