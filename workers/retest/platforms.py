"""Matches a platform, as a waiver or a stage writes it, with a machine."""

import re

from workers.runner.gpus import normalise, satisfies

_VARIANTS = re.compile(r"(?<![A-Z0-9])(?:PCIE|NVL|3E)(?![A-Z0-9])")


def is_platform_of(platform: str, gpu: str) -> bool:
    """Whether a GPU of this type is one that `platform` names. A stage may give a bare number."""
    have, wanted = normalise(gpu), normalise(platform)
    return satisfies(have, wanted) or (wanted.isdecimal() and have.endswith(wanted))


def is_variant_of(platform: str, device: str) -> bool:
    """One type covers several boards; a platform such as `H100_PCIe` means only one of them."""
    return set(_VARIANTS.findall(platform.upper())) <= set(_VARIANTS.findall(device.upper()))
