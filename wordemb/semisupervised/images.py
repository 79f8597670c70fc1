"""Small random distortions of images, to pass as `augment`."""

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from wordemb.errors import InputError


def warp_images(images: Tensor, *, distortion: float = 0.15, shift: float = 0.08, mirror: bool = False) -> Tensor:
    """Give each of the (images, channels, height, width) its own affine map. What comes into view is zero.

    Each entry of the map's matrix moves by up to `distortion`, which turns, stretches and shears the image, and the
    image moves by up to `shift` of its size. With `mirror`, half the images have left and right swapped.
    """
    if images.ndim != 4 or not images.is_floating_point():
        found = f"{images.dtype} of shape {(*images.shape,)}"
        raise InputError(f"expected floats of shape (images, channels, height, width), not {found}")
    reach = images.new_tensor([distortion, distortion, 2 * shift])
    maps = torch.eye(2, 3).to(images) + reach * images.new_empty(len(images), 2, 3).uniform_(-1, 1)
    if mirror:
        maps[:, :, 0] *= images.new_empty(len(images), 1).bernoulli_() * 2 - 1
    return grid_sample(images, affine_grid(maps, list(images.shape), align_corners=False), align_corners=False)
