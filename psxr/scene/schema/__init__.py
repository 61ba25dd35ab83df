"""The tables of a scene file, which are also the classes that build a scene in Python."""

from psxr.scene.schema.appearance import Appearance, Flipbook, MaterialOverride, TextureSettings
from psxr.scene.schema.atmosphere import Ambient, Fog, Light, Sky
from psxr.scene.schema.beats import Beat, Cue, Mark, Shot, Subtitle
from psxr.scene.schema.cameras import Handover, SceneCamera
from psxr.scene.schema.display import Display
from psxr.scene.schema.effects import Effect, Hud
from psxr.scene.schema.framing import Anchor, SceneFraming
from psxr.scene.schema.overlays import Line, Overlay, Rectangle, Sprite, Text, Upload
from psxr.scene.schema.scene import Look, Scene
from psxr.scene.schema.section import BadValue, Section
from psxr.scene.schema.things import Billboard, Emitter, Object, Play, Repeat, Thing

__all__ = [
    "Ambient",
    "Anchor",
    "Appearance",
    "BadValue",
    "Beat",
    "Billboard",
    "Cue",
    "Display",
    "Effect",
    "Emitter",
    "Flipbook",
    "Fog",
    "Handover",
    "Hud",
    "Light",
    "Line",
    "Look",
    "Mark",
    "MaterialOverride",
    "Object",
    "Overlay",
    "Play",
    "Rectangle",
    "Repeat",
    "Scene",
    "SceneCamera",
    "SceneFraming",
    "Section",
    "Shot",
    "Sky",
    "Sprite",
    "Subtitle",
    "Text",
    "TextureSettings",
    "Thing",
    "Upload",
]
