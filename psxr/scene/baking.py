"""A mesh with its materials' texturing worked out, on its way to the pipeline's arrays."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psxr.assets import NO_CORNER, Lattice, Material, Mesh
from psxr.assets.textures import Mapping, PackedTextures, TextureUse, map_faces, texel_coordinates
from psxr.pipeline.geometry import Clusters, Faces, Vertices, cluster_faces
from psxr.scene.hull import extreme_points
from psxr.scene.materials import Texturing


class Part(NamedTuple):
    """The faces that share one surface."""

    material: int
    faces: NDArray[np.intp]
    mapping: Mapping | None


class BakedMesh:
    """One mesh with one set of textures, however many objects show it."""

    def __init__(self, mesh: Mesh, texturings: Sequence[Texturing | None]) -> None:
        self.mesh = mesh
        self.lattice = Lattice.around(mesh.positions)
        normals_q12 = np.rint(mesh.normals * 4096).astype(np.int16)
        self.vertices = Vertices(self.lattice.quantise(mesh.positions), normals_q12)
        self.radius = radius_of(self.vertices.positions)
        order = np.argsort(mesh.face_materials, kind="stable")
        counts = np.bincount(mesh.face_materials, minlength=len(texturings))
        self.parts = [
            part
            for material, faces in enumerate(np.split(order, counts.cumsum()[:-1]))
            if len(faces)
            for part in self._parts(material, faces, texturings[material])
        ]
        # Where the stage put it.
        self.first_vertex = self.first_cluster = self.cluster_count = 0

    @property
    def uses(self) -> list[TextureUse]:
        return [part.mapping.use for part in self.parts if part.mapping]

    @functools.cached_property
    def hull(self) -> NDArray[np.int32]:
        return extreme_points(self.vertices.positions)

    def clusters(self, textures: PackedTextures) -> Clusters:
        count = len(self.mesh.faces)
        faces = Faces(
            np.ascontiguousarray(self.mesh.faces),
            np.zeros((count, 4, 2), np.int32),
            np.empty(count, np.int32),
        )
        for surface, (_, indices, mapping) in enumerate(self.parts):
            faces.surfaces[indices] = surface
            if mapping:
                level = textures.placements[mapping.use].levels[0]
                faces.texels_q8[indices] = texel_coordinates(
                    mapping.uvs, level, mapping.use.repeats
                )
        return cluster_faces(self.vertices.positions, np.array(self.mesh.colors, order="C"), faces)

    def _parts(
        self, material: int, faces: NDArray[np.intp], texturing: Texturing | None
    ) -> list[Part]:
        if texturing is None:
            return [Part(material, faces, None)]
        corners, use = self.mesh.faces[faces], texturing.use
        corners[:, 3] = np.where(corners[:, 3] == NO_CORNER, corners[:, 2], corners[:, 3])
        uvs = self.mesh.uvs[corners] * np.array(texturing.tile)
        if texturing.scrolls:
            mappings = [Mapping(np.arange(len(faces)), uvs, replace(use, repeats=True))]
        elif use.exact or texturing.chrome or texturing.pages != (1, 1):
            mappings = [Mapping(np.arange(len(faces)), uvs.clip(0, 1) / texturing.pages, use)]
        else:
            plain = Material(
                texture=use.texture,
                wrap=texturing.wrap,
                alpha=use.alpha,
                alpha_cutoff=use.alpha_cutoff,
            )
            mappings = [
                replace(each, use=replace(each.use, masked=use.masked, stencil=use.stencil))
                for each in map_faces(plain, uvs)
            ]
        return [Part(material, faces[each.faces], each) for each in mappings]


def radius_of(positions: NDArray[np.int32]) -> int:
    """Steps from the lattice's origin to the farthest position, or slightly more."""
    x, y, z = positions.T.astype(np.float32)
    return int(np.sqrt((x * x + y * y + z * z).max()) * 1.001) + 1
