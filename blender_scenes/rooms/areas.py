"""The kinds of room, as one table.

The settings list its keys, and must load quickly. So it imports no machine, but names them.
"""

from dataclasses import dataclass

Machine = tuple[str, float]  # a function of engines.py or auxiliaries.py, and the metres that it takes up

_AUXILIARIES: tuple[Machine, ...] = (
    ("tank", 1.8), ("air_receiver", 1.1), ("pump", 1.5), ("cooler", 2.2), ("switchboard", 1.6),
    ("starter_panels", 1.6), ("stores", 2.2), ("stores", 1.7),
)  # fmt: skip


@dataclass(frozen=True)
class Area:
    """Machines are drawn from `row` to fill each row, and from `along_bulkheads` to line the walls."""

    row: tuple[Machine, ...]
    pitch_m: float  # from row to row
    height_m: tuple[float, float]
    along_bulkheads: tuple[Machine, ...] = _AUXILIARIES
    pipes: bool = True  # on the bulkheads and overhead


AREAS = {
    "main-engine": Area((("main_engine", 7.5),), 4.8, (4.4, 6.0)),
    "generators": Area((("generator_set", 5.4),), 3.3, (3.3, 4.4)),
    "separators": Area((("purifier", 1.7),) * 5 + (("cooler", 2.0),), 2.9, (2.9, 3.6)),
    "boiler": Area((("boiler", 3.0),) * 3 + (("pump", 1.5), ("cooler", 2.2)), 4.2, (3.9, 5.2)),
    "pumps": Area((("pump", 1.6),) * 4 + (("cooler", 2.4),), 2.7, (2.9, 3.8)),
    "switchboard": Area(
        (("double_switchboard", 3.0), ("double_switchboard", 4.4)),
        pitch_m=3.6,
        height_m=(2.9, 3.3),
        along_bulkheads=(("switchboard", 3.0), ("starter_panels", 1.6), ("stores", 1.7)),
        pipes=False,
    ),
}
