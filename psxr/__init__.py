"""A PlayStation 1 style software 3D renderer.

Names are imported on first use, so that commands which draw nothing never wait for numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
