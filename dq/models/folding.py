"""Rewrites a trained network into layers that do the same, and that 8-bit kernels run fast."""

from copy import deepcopy
from itertools import pairwise

import torch
from timm.layers.norm_act import BatchNormAct2d
from torch import Tensor, nn
from torch.nn import functional

from dq.models.network import Network, named

_LANES = 16  # The fast kernels need a multiple of so many output channels.


def folded(network: Network) -> nn.Module:
    """A copy for export. Its pictures' sides must be even."""
    network = deepcopy(network).cpu().eval().requires_grad_(False)
    for parent in list(network.modules()):
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            # The exporter would leave these apart where a layer serves both dates.
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, second, getattr(norm, "act", nn.Identity()))
        for name, norm in list(parent.named_children()):
            if isinstance(norm, BatchNormAct2d):
                setattr(parent, name, nn.Sequential(_as_convolution(norm), norm.act))
    for name, head in list(network.named_modules()) if network.dates > 1 else ():
        if isinstance(head, nn.Conv2d) and head.out_channels < _LANES and head.padding == (1, 1):
            network.set_submodule(name, _WideHead(head))
    name, stem = next((n, m) for n, m in network.named_modules() if isinstance(m, nn.Conv2d))
    if (stem.kernel_size, stem.stride) != ((7, 7), (2, 2)):
        return network
    network.set_submodule(name, _BlockStem(stem, network.std))
    return _OnBlocks(network.body, network.mean).eval()


def _as_convolution(norm: nn.BatchNorm2d) -> nn.Conv2d:
    """DenseNet's norms come before their convolutions, and a norm has no 8-bit form."""
    width = norm.num_features
    identity = nn.Conv2d(width, width, 1, groups=width, bias=False).eval()
    nn.init.ones_(identity.weight)
    return nn.utils.fuse_conv_bn_eval(identity, norm)


class _WideHead(nn.Module):
    """A 3 x 3 head with few outputs, as one with `_LANES`."""

    def __init__(self, head: nn.Conv2d) -> None:
        super().__init__()
        assert head.bias is not None
        self.width, copies = head.out_channels, torch.arange(_LANES) % head.out_channels
        self.weight, self.bias = nn.Parameter(head.weight[copies]), nn.Parameter(head.bias[copies])

    def forward(self, features: Tensor) -> Tensor:
        return torch.conv2d(features, self.weight, self.bias, padding=1)[:, : self.width]


class _OnBlocks(nn.Module):
    """Feeds each 2 x 2 block of pixels as 12 channels. The fast kernels need a multiple of 4.

    It works on whole rows, which is five times as fast as on each block.
    """

    def __init__(self, body: nn.Module, mean: Tensor) -> None:
        super().__init__()
        self.body, self.mean = body, nn.Buffer(mean.flatten().repeat_interleave(2))

    def forward(self, *images: Tensor) -> dict[str, Tensor]:
        return named(self.body(*map(self._blocks, images)))

    def _blocks(self, image: Tensor) -> Tensor:
        woven = torch.unflatten(image.flatten(2), 1, (-1, 2)).transpose(2, 3).flatten(2)
        centred = woven.float() - self.mean.repeat(image.shape[2])
        return torch.unflatten(centred, 2, (-1, 12)).permute(0, 3, 1, 2)


class _BlockStem(nn.Module):
    """The 7 x 7 stem at stride 2, as a 4 x 4 on blocks, that also divides by `std`."""

    def __init__(self, stem: nn.Conv2d, std: Tensor) -> None:
        super().__init__()
        self.bias = stem.bias
        taps = functional.pad(stem.weight / std, (1, 0, 1, 0)).reshape(-1, 3, 4, 2, 4, 2)
        self.weight = nn.Parameter(taps.permute(0, 5, 1, 3, 2, 4).reshape(-1, 12, 4, 4))

    def forward(self, blocks: Tensor) -> Tensor:
        return torch.conv2d(functional.pad(blocks, (2, 1, 2, 1)), self.weight, self.bias)
