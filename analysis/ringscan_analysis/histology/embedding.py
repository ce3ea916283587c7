"""What a pretrained DINOv2 network sees in a mass. It needs the `segment` extra."""

import hashlib
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage

from ringscan_analysis.common.mass import Mass
from ringscan_analysis.errors import AnalysisError

VIEWS = (1.3, 2.2)
"""The side of each square crop, in lengths of the mass: one for its margin, one for its setting."""

_SIDE_PX = 224
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_IMAGENET_SD = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]


class Network:
    """Frozen: nothing in it learns from the cases."""

    def __init__(self, name: str) -> None:
        """`name` is a model on the Hugging Face hub, or a folder."""
        import torch  # noqa: F401 (transformers would report its absence less clearly)
        import transformers

        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if config.model_type != "dinov2":
                raise AnalysisError(f"{name} is a {config.model_type} network, not DINOv2.")
            self._model: Any = transformers.Dinov2Model.from_pretrained(name, use_safetensors=True)
        except (OSError, ValueError) as error:
            raise AnalysisError(f"The network {name} cannot be loaded: {error}") from None
        self.name = name
        digest = hashlib.sha256()
        for _, weights in sorted(self._model.state_dict().items()):
            digest.update(weights.float().numpy().tobytes())
        self.checksum = digest.hexdigest()

    def embed(self, mass: Mass) -> NDArray[np.float64]:
        """For each view: the class token, and the mean patch of the mass and of its margin.

        A view and its mirror image are averaged, since the probe may be held either way round.
        """
        import torch

        grid = _SIDE_PX // self._model.config.patch_size
        # Colour is flow or a mark, and the network must not learn from either.
        grey = np.where(mass.colour, np.float32(np.nan_to_num(mass.mean(mass.mask))), mass.grey)
        parts = []
        for view in VIEWS:
            box = view_box(mass, view)
            crop = _resized(grey / 255, box, _SIDE_PX, PIL.Image.Resampling.BICUBIC)
            batch = (np.stack([crop, crop[:, ::-1]])[:, None] - _IMAGENET_MEAN) / _IMAGENET_SD
            with torch.inference_mode():
                tokens = self._model(torch.from_numpy(batch)).last_hidden_state.numpy()
            plain, mirrored = tokens[:, 1:].reshape(2, grid, grid, -1)
            patches = (plain + mirrored[:, ::-1]) / 2
            inside = _resized(mass.mask, box, grid, PIL.Image.Resampling.BOX)
            margin = ndimage.morphological_gradient(inside, (3, 3))
            parts.append(tokens[:, 0].mean(axis=0))
            parts += [np.tensordot(share / share.sum(), patches) for share in (inside, margin)]
        return np.concatenate(parts).astype(np.float64)


def view_box(mass: Mass, view: float) -> tuple[int, int, int, int]:
    """Left, top, right and bottom. What lies outside the image is black."""
    top, left, bottom, right = mass.shape.box
    side = round(view * max(bottom - top, right - left))
    x, y = (left + right - side) // 2, (top + bottom - side) // 2
    return x, y, x + side, y + side


def _resized(
    pixels: NDArray[Any], box: tuple[int, int, int, int], side: int, how: PIL.Image.Resampling
) -> NDArray[np.float32]:
    picture = PIL.Image.fromarray(pixels.astype(np.float32))
    return np.asarray(picture.crop(box).resize((side, side), how))
