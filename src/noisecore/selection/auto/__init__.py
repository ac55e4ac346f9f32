"""The recommended selector: several rankers compete, and validation picks one and a size."""

from noisecore.selection.auto.selector import AutoSelector

__all__ = ["AutoSelector"]
