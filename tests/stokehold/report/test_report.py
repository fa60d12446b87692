from pathlib import Path

import pytest

from curation.dataset import Box, Record
from stokehold.report import chart
from stokehold.report.thumbnails import samples


def test_a_chart_draws_its_finite_points_from_zero_and_is_the_same_each_time():
    drawn = chart.line_chart("", "", {"ap": [(100, 80), (300, float("nan")), (600, 30)], "unused": []}, "y")
    (axes,) = drawn.figure([2]).axes
    (line,) = axes.lines
    assert (line.get_xydata().tolist(), line.get_color()) == ([[100, 80], [600, 30]], chart.COLOURS[2])
    assert axes.get_ylim() == (0, 100) and axes.get_xlim()[0] == 0 and axes.get_xlim()[1] >= 600
    assert drawn.data_url([2]) == drawn.data_url([2])
    assert chart.line_chart("", "", {"unused": []}) is None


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
