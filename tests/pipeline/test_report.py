from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.dataset import Box, Record
from stokehold.report import chart
from stokehold.report.pictures import samples


def test_a_curve_is_drawn_against_round_ticks():
    drawn = chart.line_chart("", "", {"loss": [(0, 8), (300, float("nan")), (600, 0)], "unused": []})
    assert drawn.lines == {"loss": [(chart.LEFT, chart.TOP), (chart.RIGHT, chart.BOTTOM)]}
    assert [text for _, text in drawn.x_ticks] == ["0", "200", "400", "600"]
    assert [text for _, text in drawn.y_ticks] == ["0", "2", "4", "6", "8"]


@given(st.lists(st.just(0) | st.floats(1e-6, 1e9), min_size=1, max_size=30), st.integers(1, 40))
def test_any_curve_stays_inside_its_frame(values, repeats):
    points = chart.line_chart("", "", {"a": list(enumerate(values * repeats))}).lines["a"]
    assert len(points) <= chart.MOST_POINTS
    assert all(chart.LEFT <= x <= chart.RIGHT and chart.TOP <= y <= chart.BOTTOM for x, y in points)


@pytest.mark.parametrize(
    ("fires", "others", "expected"), [(40, 40, (6, 2)), (40, 0, (8, 0)), (1, 40, (1, 7))]
)
def test_samples_show_both_kinds_from_many_groups(fires, others, expected):
    boxes = [(Box("fire", (0, 0, 1, 1)),)] * fires + [()] * others
    records = [
        Record(f"{n:02}", Path(f"{n}.jpg"), 9, 9, "a", str(n // 5), own, ("fire",))
        for n, own in enumerate(boxes)
    ]
    chosen = samples(records, 8)
    with_fire = [record for record in chosen if record.boxes]
    assert (len(with_fire), len(chosen) - len(with_fire)) == expected
    assert len({record.group for record in with_fire}) == len(with_fire)
