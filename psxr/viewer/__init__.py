"""The interactive viewer: `Viewer` turns input into pictures, and `view` gives it a window."""

from psxr.viewer.display import view
from psxr.viewer.viewer import Viewer

__all__ = ["Viewer", "view"]
