import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch.nn import functional
from torchvision import ops

from stokehold_core.errors import UserError
from training.experiments.variants import PAPER_MODELS
from training.models.cost import cost
from training.models.iou import ciou, iou, siou
from training.models.pretrained import FOLDER_VARIABLE, PUBLISHED, imagenet_weights
from training.models.ssd.backbones import ResNet50Spd, SpaceToDepth, Vgg16
from training.models.ssd.loss import decode_boxes, encode_boxes, priors
from training.models.yolo.anchors import COCO_ANCHORS, best_possible_recall, refit
from training.models.yolo.attention import ATTENTION, CoordinateAttention
from training.models.yolo.light_backbones import LightBackbone
from training.models.yolo.network import PartialConv
from training.settings import SsdSettings, YoloSettings

boxes = st.tuples(*[st.floats(0, 100)] * 2, *[st.floats(1, 100)] * 2).map(
    lambda box: torch.tensor([box[0], box[1], box[0] + box[2], box[1] + box[3]], dtype=torch.float64)
)


def test_yolo_costs_what_the_paper_says():
    baseline, improved = cost(PAPER_MODELS["yolov7-tiny"]), cost(PAPER_MODELS["yolov7-tiny-improved"])
    assert baseline["parameters"] == 6_007_596
    assert round(baseline["gflops"], 1) == 13.0
    assert abs(improved["parameters"] - 4_563_438) <= 500
    assert round(improved["gflops"], 1) == 9.5


@pytest.mark.parametrize("name", ["ssd", "ssd-improved"])
def test_ssd_predicts_8732_priors_at_300_px(name):
    with torch.device("meta"):
        network = PAPER_MODELS[name].build().eval()
        assert network(torch.empty(1, 3, 300, 300)).shape[1] == len(network.priors) == 8732


@pytest.mark.parametrize("size", [64, 75, 129, 200, 257, 513])
@pytest.mark.parametrize("backbone", ["vgg16", "resnet50-spd"])
def test_ssd_has_a_prior_for_each_prediction_at_any_size(size, backbone):
    with torch.device("meta"):
        network = SsdSettings(size=size, backbone=backbone).build().eval()
        assert network(torch.empty(1, 3, size, size)).shape[1] == len(network.priors)


def test_priors_go_along_each_row_first():
    first, beside = priors(300)[[1, 5]]
    half, step = 0.07 * 300 / 2, 300 / 38
    assert first.tolist() == pytest.approx([step / 2 - half] * 2 + [step / 2 + half] * 2, abs=1e-4)
    assert (beside - first).tolist() == pytest.approx([step, 0, step, 0], abs=1e-4)


@settings(derandomize=True, deadline=None)
@given(boxes, boxes)
def test_overlaps_agree_with_torchvision_and_box_coding_inverts(first, second):
    assert iou(first, second).item() == pytest.approx(ops.box_iou(first[None], second[None]).item(), abs=1e-5)
    assert 1 - ciou(first, second).item() == pytest.approx(
        ops.complete_box_iou_loss(first, second).item(), abs=1e-4
    )
    assert torch.allclose(decode_boxes(encode_boxes(first, second), second), first, atol=1e-6)


def test_siou_of_a_case_worked_out_on_paper():
    # Centres (2,1) and (4,2.5): sin a = 0.6, so the angle cost is 0.96. The enclosing box is 6 by 4.
    # The widths agree, and the heights differ by a third. The areas are 8 and 12, and they share 2.
    distance = 2 - math.exp(-1.04 * (2 / 6) ** 2) - math.exp(-1.04 * (1.5 / 4) ** 2)
    shape = (1 - math.exp(-1 / 3)) ** 4
    value = siou(torch.tensor([0.0, 0, 4, 2]), torch.tensor([2.0, 1, 6, 4]))
    assert value.item() == pytest.approx(2 / 18 - (distance + shape) / 2, abs=1e-6)


def test_siou_has_a_finite_gradient_at_a_perfect_fit():
    box = torch.tensor([1.0, 1, 5, 5], requires_grad=True)
    value = siou(box, box.detach())
    value.backward()
    assert value.item() == pytest.approx(1)
    assert box.grad.isfinite().all()


def test_pconv_convolves_a_quarter_of_the_channels_and_passes_the_rest():
    layer = PartialConv(4)
    torch.nn.init.ones_(layer.conv.weight)
    x = torch.arange(36.0).view(1, 4, 3, 3)
    assert layer(x)[0, 0].tolist() == [[8, 15, 12], [21, 36, 27], [20, 33, 24]]
    assert torch.equal(layer(x)[:, 1:], x[:, 1:])


def test_coordinate_attention_gates_by_the_means_of_rows_and_columns():
    layer = CoordinateAttention(1).eval()
    for conv in (layer.squeeze[0], layer.rows, layer.columns):
        torch.nn.init.zeros_(conv.bias)
    # Hardswish passes anything above 3, so a gate is the sigmoid of mean x 8 channels x weight.
    for conv, weight in ((layer.squeeze[0], 1), (layer.rows, 1 / 80), (layer.columns, -1 / 40)):
        torch.nn.init.constant_(conv.weight, weight)
    x = np.array([[3.0, 4, 8], [5, 10, 6]])
    rows, columns = np.array([[5], [7]]), np.array([4, 7, 7])
    expected = x / (1 + np.exp(-rows / 10)) / (1 + np.exp(columns / 5))
    assert layer(torch.tensor(x).float()[None, None])[0, 0].detach().numpy() == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("name", ["ca", "se", "cbam", "eca"])
def test_attention_only_ever_damps(name):
    x = torch.rand(2, 64, 3, 5) + 0.1
    gates = ATTENTION[name](64)(x) / x
    assert ((gates > 0) & (gates < 1)).all()


def test_space_to_depth_keeps_every_value_and_pads_odd_sides():
    x = torch.arange(1.0, 10).view(1, 1, 3, 3)
    assert SpaceToDepth()(x)[0].tolist() == [
        [[1, 3], [7, 9]],
        [[2, 0], [8, 0]],
        [[4, 6], [0, 0]],
        [[5, 0], [0, 0]],
    ]
    wide = torch.rand(2, 3, 4, 6)
    assert torch.equal(SpaceToDepth()(wide), functional.pixel_unshuffle(wide, 2))


@pytest.mark.parametrize("settings", [YoloSettings(size=64), SsdSettings(size=64)], ids=["yolo", "ssd"])
def test_fusing_batch_norm_changes_no_output(settings):
    torch.manual_seed(0)
    network, images = settings.build(), torch.rand(2, 3, 64, 64)
    network(images)
    with torch.no_grad():
        plain, fused = (each.decode(each(images)) for each in (network.eval(), network.fused()))
    assert torch.allclose(plain[0], fused[0], atol=1e-2)
    assert torch.allclose(plain[1], fused[1], atol=1e-5)


def test_anchors_are_refitted_only_when_they_cannot_reach_the_boxes():
    random = np.random.default_rng(0)
    assert np.array_equal(refit(random.uniform(10, 200, (50, 2))), COCO_ANCHORS)
    slivers = random.uniform([2, 200], [4, 400], (50, 2))
    assert best_possible_recall(COCO_ANCHORS, slivers) == 0
    assert best_possible_recall(refit(slivers), slivers) == 1
    assert best_possible_recall(refit(slivers[:2]), slivers[:2]) == 1


@pytest.mark.parametrize("name", ["mobilenet", "mobilenet-small", "ghostnet"])
def test_a_light_backbone_with_timms_weights_gives_timms_maps(name, tmp_path, monkeypatch):
    import timm

    whole = timm.create_model(PUBLISHED[name]).eval()
    save_file(whole.state_dict(), tmp_path / f"{PUBLISHED[name]}.safetensors")
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    backbone, images = LightBackbone(name).eval(), torch.rand(1, 3, 64, 64)
    backbone.adopt(imagenet_weights(name, "imagenet"))
    maps = backbone(images)
    assert [tuple(each.shape[1:3]) for each in maps] == list(zip(backbone.widths, (8, 4, 2), strict=True))
    last = whole.blocks[5][-1](maps[-1]) if name == "mobilenet" else maps[-1]
    assert torch.equal(whole.blocks[-1](last), whole.forward_features(images))


def test_resnet_spd_starts_out_as_the_resnet_that_it_adopts():
    import timm

    plain, ours = timm.create_model("resnet50", zero_init_last=False).eval(), ResNet50Spd().eval()
    plain.conv1.weight.data[:, :, 0] = plain.conv1.weight.data[:, :, :, 0] = 0
    ours.adopt(plain.state_dict())
    images = torch.rand(1, 3, 16, 16)
    assert torch.allclose(ours.stem(images), plain.bn1(plain.conv1(images)).relu(), atol=1e-5)
    # Away from the edges, halving a flat map by a stride or by space-to-depth comes to the same.
    flat = torch.rand(1, 256, 1, 1).expand(1, 256, 8, 8)
    assert torch.allclose(ours.layers[1][0](flat)[..., 2, 2], plain.layer2[0](flat)[..., 2, 2], atol=1e-4)


def test_vgg_takes_every_layer_of_timms():
    import timm

    with torch.device("meta"):
        shapes = timm.create_model("vgg16").state_dict()
    ours = Vgg16()
    ours.adopt({name: torch.tensor(7.0).expand(tensor.shape) for name, tensor in shapes.items()})
    assert [name for name, tensor in ours.state_dict().items() if (tensor != 7).any()] == ["length"]


def test_missing_weights_stop_or_warn_as_asked(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(UserError, match=r"resnet50\.a1_in1k\.safetensors does not exist"):
        imagenet_weights("resnet50-spd", "imagenet")
    assert imagenet_weights("resnet50-spd", "imagenet-if-available") is None
    assert "random weights" in capsys.readouterr().err


def test_frozen_stages_keep_their_weights_and_statistics_while_the_rest_learn():
    backbone = LightBackbone("mobilenet", frozen=2).train()
    before = {name: tensor.clone() for name, tensor in backbone.state_dict().items()}
    with torch.autocast("cpu", torch.bfloat16):
        maps = backbone(torch.rand(2, 3, 64, 64))
    maps[-1].float().square().mean().backward()
    torch.optim.SGD(backbone.parameters(), 1.0).step()
    moved = {name for name, tensor in backbone.state_dict().items() if not torch.equal(tensor, before[name])}
    assert {"blocks.2.0.conv_dw.weight", "blocks.2.0.bn1.running_mean"} <= moved
    assert {tuple(name.split(".")[:2]) for name in moved} == {("blocks", stage) for stage in "2345"}


def test_random_weights_cannot_be_frozen():
    with pytest.raises(ValueError, match="frozen needs weights: imagenet"):
        YoloSettings(backbone="mobilenet", frozen=1)
