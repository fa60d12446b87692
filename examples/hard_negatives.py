"""Rooms with no fire or smoke, but full of what fools a detector."""

from collections import Counter

import stokehold

records = stokehold.generate(
    "hard-negatives",
    count=24,
    seed=1,
    size=320,
    settings={
        "compose.fire_share": 0,
        "compose.smoulder_share": 0,
        "compose.sodium_share": 0.5,
        "render.nuisances": {"beacon": 3, "hot-work": 3},
    },
)
print(Counter(name for record in records for name in record.attributes["nuisances"]))
