"""Files to meshes, textures and clips."""

from psxr.assets.animation.animator import Animator
from psxr.assets.animation.playback import Playback, Step
from psxr.assets.lattice import Lattice
from psxr.assets.load import MODEL_SUFFIXES, load_model
from psxr.assets.mesh import NO_CORNER, Alpha, Material, Mesh
from psxr.assets.model import Model, ModelCamera, ModelLight, Node
from psxr.assets.rig import Clip
from psxr.assets.shapes import box, cylinder, mesh_from_arrays, plane, sphere
from psxr.assets.texture import Texture, Wrap

__all__ = [
    "MODEL_SUFFIXES",
    "NO_CORNER",
    "Alpha",
    "Animator",
    "Clip",
    "Lattice",
    "Material",
    "Mesh",
    "Model",
    "ModelCamera",
    "ModelLight",
    "Node",
    "Playback",
    "Step",
    "Texture",
    "Wrap",
    "box",
    "cylinder",
    "load_model",
    "mesh_from_arrays",
    "plane",
    "sphere",
]
