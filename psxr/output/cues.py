"""A scene's beats and cues as JSON beside its render, for whoever adds the sound."""

import json
from pathlib import Path

from psxr.output.files import write_whole
from psxr.scene.schema import Scene
from psxr.scene.schema.beats import timed_beats


def write_cues(scene: Scene, out: Path, first_frame: int | None) -> Path:
    """Times are the scene's. A clip says which frame it starts at, and a folder needs no such."""
    beats = [
        {"name": beat.name, "time": start, "seconds": beat.duration}
        for start, beat in timed_beats(scene.beats)
    ]
    content = {
        "fps": scene.fps,
        "first_frame": first_frame or 0,
        "beats": beats,
        "cues": [cue._asdict() for cue in scene.cues],
    }
    path = out / "cues.json" if first_frame is None else out.with_suffix(".cues.json")
    write_whole(path, json.dumps(content, indent=1, ensure_ascii=False).encode() + b"\n")
    return path
