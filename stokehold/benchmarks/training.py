"""Our trainer against a plain loop: the same model, loss, optimizer and mosaics, data loading included."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from joblib import cpu_count
from torch.utils.data import DataLoader, Dataset

from curation.dataset import Record
from curation.media.images import read_image
from training.data.batches import MAX_BOXES, Batch, draw, lay_out, place_boxes
from training.data.ground_truth import true_boxes
from training.data.image_cache import CacheSchedule
from training.data.preprocessing import GREY, resize
from training.data.toy_images import toy_records
from training.device import describe, pick_device, precision
from training.optimizers import WeightAverage
from training.settings import YoloSettings
from training.trainer import MAX_GRADIENT_NORM, Learner

WARM_UP_STEPS = 4
# The paper's run shows each image 100 times. Decoding is charged as if a run showed it only this often.
EPOCHS = 10


def run(data: Path | None, small: bool) -> dict[str, float | str]:
    """Speed does not depend on what the images show, so they are drawn here and `data` is not used."""
    device = pick_device()
    size, batch, steps = (96, 4, 3) if small else (320, 32, 150) if device.type == "cuda" else (320, 16, 15)
    settings = YoloSettings(size=size, crop=1, batch=batch, optimizer="sgd", learning_rate=0.01, mosaic=1)
    with tempfile.TemporaryDirectory() as folder:
        records = toy_records(Path(folder), max(4, steps * batch // EPOCHS), 2 * size, seed=0)
        # The plain loop goes first, because the trainer also tunes the process's memory allocator.
        plain = steps * batch / _seconds(plain_steps(records, settings, steps, device), device)
        ours = steps * batch / _seconds(our_steps(records, settings, steps, device), device)
    return {
        "device": describe(device),
        "precision": str(precision(device)).removeprefix("torch."),
        "model": f"improved YOLOv7-tiny, {size} px, batch {batch}",
        "images_per_s": round(ours, 1),
        "plain_images_per_s": round(plain, 1),
        "speedup": round(ours / plain, 2),
    }


def our_steps(
    records: Sequence[Record], settings: YoloSettings, steps: int, device: torch.device
) -> Iterator[None]:
    learner = Learner(settings.build(), WARM_UP_STEPS + steps, device)
    # The timed steps get a cache of their own, so that filling it is timed too.
    for count in (WARM_UP_STEPS, steps):
        caches = CacheSchedule(records, settings, None, count, device)
        for step in range(count):
            learner.learn(draw(caches.at(step), settings, step), step)
            yield


def plain_steps(
    records: Sequence[Record], settings: YoloSettings, steps: int, device: torch.device
) -> Iterator[None]:
    """float32, PyTorch's default layout, and a DataLoader whose workers decode and warp each sample."""
    network = settings.build().to(device).train()
    optimizer = torch.optim.SGD(network.parameters(), 1e-3, 0.937, weight_decay=5e-4, nesterov=True)
    average = WeightAverage(network, steps)
    samples = _Mosaics(records, settings, (WARM_UP_STEPS + steps) * settings.batch)
    workers = min(8, cpu_count())
    loader = DataLoader(samples, settings.batch, num_workers=workers, pin_memory=device.type == "cuda")
    for step, loaded in enumerate(loader):
        used = max(1, int((loaded.labels >= 0).sum(1).max()))
        loaded = loaded._replace(boxes=loaded.boxes[:, :used], labels=loaded.labels[:, :used])
        batch = Batch(*(tensor.to(device, non_blocking=True) for tensor in loaded))
        optimizer.zero_grad()
        torch.stack(list(network.loss(network(batch.images / 255), batch).values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        average.update(step)
        yield


class _Mosaics(Dataset):
    def __init__(self, records: Sequence[Record], settings: YoloSettings, count: int) -> None:
        self.records, self.settings, self.count = records, settings, count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Batch:
        random = np.random.default_rng(index)
        four = [self.records[number] for number in random.integers(len(self.records), size=4)]
        images = [resize(read_image(record.path), self.settings) for record in four]
        boxes, labels = np.zeros((4, MAX_BOXES // 4, 4)), np.full((4, MAX_BOXES // 4), -1)
        for row, (record, image) in enumerate(zip(four, images, strict=True)):
            own, _ = true_boxes(record, self.settings.classes)
            boxes[row, : len(own)], labels[row, : len(own)] = own * image.shape[1] / record.width, 0
        sizes = np.array([image.shape[1::-1] for image in images])
        layout = lay_out(np.zeros(1, int), sizes, boxes, labels, self.settings, random)
        canvas = np.empty((layout.side, layout.side, 3), np.uint8)
        (x, y), side = layout.centre[0], layout.side
        tiles = [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]
        for tile, (x1, y1, x2, y2) in enumerate(tiles):
            warp = np.column_stack([np.diag(layout.scale[0, tile]), layout.shift[0, tile] - (x1, y1)])
            image = images[layout.images[0, tile]]
            canvas[y1:y2, x1:x2] = cv2.warpAffine(image, warp, (x2 - x1, y2 - y1), borderValue=(GREY,) * 3)
        pixels = cv2.convertScaleAbs(canvas, alpha=layout.colour[0, 0]).transpose(2, 0, 1).copy()
        boxes, labels = place_boxes(layout, boxes, labels)
        arrays = pixels, boxes[0].astype(np.float32), labels[0], layout.centre[0], np.ones((4, 1), bool), True
        return Batch(*map(torch.as_tensor, arrays))


def _seconds(steps: Iterator[None], device: torch.device) -> float:
    for _ in range(WARM_UP_STEPS):
        next(steps)
    synchronize = torch.get_device_module(device).synchronize
    synchronize()
    started = time.perf_counter()
    for _ in steps:
        pass
    synchronize()
    return time.perf_counter() - started
