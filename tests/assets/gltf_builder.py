"""Small glTF files, made to order."""

import json
import struct

import numpy as np

from psxr.assets import load_model
from tests.assets.measures import png

TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class GltfBuilder:
    def __init__(self, folder):
        self.path = folder / "model.glb"
        self.json = {"asset": {"version": "2.0"}, "buffers": [{}]}
        self.binary = b""

    def add(self, kind, **item):
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def view(self, data, **more):
        offset = len(self.binary)
        self.binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(data), **more)

    def accessor(self, rows, kind="f4", **more):
        array = np.array(rows, kind).reshape(len(rows), -1)
        return self.add(
            "accessors",
            bufferView=self.view(array.tobytes()),
            componentType=COMPONENTS[kind],
            count=len(array),
            type=TYPES[array.shape[1]],
            **more,
        )

    def mesh(self, positions=TRIANGLE, attributes=(), **more):
        """Each attribute is given as rows of floats, or as the number of an accessor."""
        given = {"POSITION": positions, **dict(attributes)}
        numbers = {k: v if isinstance(v, int) else self.accessor(v) for k, v in given.items()}
        return self.add("meshes", primitives=[{"attributes": numbers, **more}])

    def texture(self, *rows, **more):
        image = self.add("images", bufferView=self.view(png(*rows)))
        return {"index": self.add("textures", source=image, **more)}

    def clip(self, name, *tracks):
        """Each track is (node, path, times, values), and perhaps an interpolation."""
        channels, samplers = [], []
        for node, path, times, values, *mode in tracks:
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            keys = {"input": self.accessor(times), "output": self.accessor(values)}
            samplers.append({**keys, "interpolation": mode[0] if mode else "LINEAR"})
        self.add("animations", name=name, channels=channels, samplers=samplers)

    def save(self):
        text = json.dumps(self.json).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.binary), b"BIN") + self.binary
        self.path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
        return self.path

    def load(self, **options):
        return load_model(self.save(), **options)

    def add_puppet(self):
        """A skinned, morphing, textured quad and a rigid part, with a clip that uses everything."""
        normals = [(0, 0.6, 0.8)] * 4
        attributes = {
            "NORMAL": normals,
            "TEXCOORD_0": [(0, 0), (1, 0), (0, 1), (1, 1)],
            "JOINTS_0": self.accessor([(0, 1, 0, 0)] * 4, "u1"),
            "WEIGHTS_0": [(1, 0, 0, 0), (0.5, 0.5, 0, 0), (0.25, 0.75, 0, 0), (0, 1, 0, 0)],
        }
        targets = [
            {"POSITION": self.accessor(np.eye(4, 3)), "NORMAL": self.accessor(np.eye(4, 3))},
            {"POSITION": self.accessor([(0, 0, 0), (0, 0, 2)] * 2)},
        ]
        material = self.add("materials", pbrMetallicRoughness={"baseColorTexture": self.texture()})
        indices = self.accessor([0, 1, 2, 2, 1, 3], "u2")
        quad = self.mesh(
            [*TRIANGLE, (1, 1, 0)], attributes, targets=targets, material=material, indices=indices
        )
        prop = self.mesh(attributes={"NORMAL": normals[:3]})
        tilted = [0, 0, 100, 0, 0, -100, 0, 0, 100, 0, 0, 0, 3, 4, 5, 1]
        self.add("nodes", name="top", matrix=tilted, children=[1])
        self.add("nodes", name="hip", scale=[0.01] * 3, children=[2])
        self.add("nodes", name="knee", translation=[0, 1, 0], children=[3])
        self.add("nodes", name="prop", mesh=prop, scale=[1, 2, -3])
        self.add("nodes", name="body", mesh=quad, skin=0, translation=[9, 9, 9])
        unbind = [np.eye(4).ravel(), [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, -1, 0, 1]]
        self.add("skins", joints=[1, 2], inverseBindMatrices=self.accessor(unbind))
        turns = [(0, 0, 0, 1), (0, 0.96, 0, 0.28), (-0.6, 0, 0, -0.8)]
        curve = np.arange(18).reshape(6, 3) % 5 / 4
        twist = [(0, 0, 0, 0), turns[0], (0.3, 0, 0, 0), (0, 0, 0.2, 0), turns[1], (0, 0, 0, 0)]
        self.clip(
            "dance",
            (1, "rotation", [0.25, 1, 2], turns),
            (1, "translation", [0, 0.5, 2], [(0, 0, 0), (0.01, 0, 0), (0, 0.02, 0)], "STEP"),
            (2, "translation", [0, 2], curve, "CUBICSPLINE"),
            (2, "rotation", [0, 1.5], twist, "CUBICSPLINE"),
            (3, "scale", [0, 2], [(1, 2, -3), (5, 1, -1)]),
            (4, "weights", [0, 2], [0, 2, 1, -0.5]),
        )
