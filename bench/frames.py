"""Whole frames of the town, on one thread, beside tinydisplay and llvmpipe."""

import importlib.util
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import psxr
from bench.timing import Row, medians_ms
from bench.town import CUTS, write_town

SIZES = [(320, 240), (640, 480)]
FRAMES = range(0, 300, 10)  # Once round the town.
SEED = 7


def _psxr(scene_file: Path, overrides: dict[str, object]):
    renderer = psxr.Renderer(psxr.load(scene_file, overrides))
    return lambda: [renderer.render(frame).rgb.shape for frame in FRAMES]


def _tinydisplay(folder: Path, name: str, size: tuple[int, int]):
    from bench.tinydisplay_peer import Peer

    peer = Peer(folder / f"{name}.npz", folder / "atlas.png", size)
    return lambda: [np.asarray(peer.render(frame / 300)).shape for frame in FRAMES]


def _llvmpipe(folder: Path, name: str, size: tuple[int, int]):
    os.environ["LP_NUM_THREADS"] = "0"
    from bench.llvmpipe_peer import Peer, orbit_matrix

    peer = Peer(folder / f"{name}.obj", folder / "atlas.png", size, fog_end=60)
    views = [orbit_matrix(frame / 300, 14, 7, size[0] / size[1]) for frame in FRAMES]
    return lambda: [peer.render(view).shape for view in views]


PEERS = {"off": ("tinydisplay", _tinydisplay), "advanced": ("llvmpipe", _llvmpipe)}


def _compare(folder: Path, name: str, size: tuple[int, int], fog: str) -> list[Row]:
    peer_name, make_peer = PEERS[fog]
    depths = ("table", "buffer")
    keys = [{"size": size, "fog.mode": fog, "look.depth": depth} for depth in depths]
    contenders = [_psxr(folder / f"{name}.toml", overrides) for overrides in keys]
    if importlib.util.find_spec("panda3d" if fog == "off" else "moderngl"):
        try:
            contenders.append(make_peer(folder, name, size))
        except Exception as error:  # moderngl raises plain exceptions when Mesa is missing.
            print(f"{peer_name} could not start: {error}")
    times = [total / len(FRAMES) for total in medians_ms(*contenders, rounds=5)]
    work = f"Frame, town {name}, {size[0]}x{size[1]}, fog {fog}"
    peer_ms = times[2] if len(times) > 2 else None
    return [Row(f"{work}, {depth}", times[i], peer_name, peer_ms) for i, depth in enumerate(depths)]


def measure() -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        write_town(Path(name), SEED)
        # A process each, since Panda3D opens one window in its lifetime.
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
            for fog in PEERS:
                for size in SIZES:
                    for town in CUTS:
                        rows += pool.submit(_compare, Path(name), town, size, fog).result()
    return rows
