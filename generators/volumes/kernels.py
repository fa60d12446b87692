"""The compiled inner loops: shaping flame and smoke from densities, and marching rays through them.

They share one file because Numba's cache does not notice a change to a function that another file inlines.
"""

import numba
import numpy as np

_compiled = numba.njit(cache=True, fastmath=True, error_model="numpy")
_inlined = numba.njit(inline="always", fastmath=True, error_model="numpy")

Index = int | np.uint32  # unsigned, so that Numba leaves out the check for negative indices

NOISE_SIDE = 64
_OPAQUE = 0.004  # transmittance at which a ray stops


@_inlined
def _lerp(a: float, b: float, share: float) -> float:
    return a + (b - a) * share


@_inlined
def _blend(grid: np.ndarray, i: Index, j: Index, k: Index, u: float, v: float, w: float, c: int) -> float:
    near = _lerp(
        _lerp(grid[i, j, k, c], grid[i, j, k + 1, c], w),
        _lerp(grid[i, j + 1, k, c], grid[i, j + 1, k + 1, c], w),
        v,
    )
    i += 1
    far = _lerp(
        _lerp(grid[i, j, k, c], grid[i, j, k + 1, c], w),
        _lerp(grid[i, j + 1, k, c], grid[i, j + 1, k + 1, c], w),
        v,
    )
    return _lerp(near, far, u)


@_inlined
def _sample(grid: np.ndarray, x: float, y: float, z: float, channel: int) -> float:
    """Trilinear, and 0 outside."""
    value = 0.0
    if 0 <= x < grid.shape[0] - 1 and 0 <= y < grid.shape[1] - 1 and 0 <= z < grid.shape[2] - 1:
        i, j, k = np.uint32(x), np.uint32(y), np.uint32(z)
        value = _blend(grid, i, j, k, x - i, y - j, z - k, channel)
    return value


@_inlined
def _noise(tile: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Three channels of a tile that repeats, at coordinates that are never negative."""
    i, j, k = np.uint32(x), np.uint32(y), np.uint32(z)
    u, v, w, wrap = x - i, y - j, z - k, np.uint32(NOISE_SIDE - 1)
    i, j, k = i & wrap, j & wrap, k & wrap
    return (
        _blend(tile, i, j, k, u, v, w, 0),
        _blend(tile, i, j, k, u, v, w, 1),
        _blend(tile, i, j, k, u, v, w, 2),
    )


@_compiled
def shape_flame(
    out: np.ndarray, density: np.ndarray, reach: np.ndarray, tile: np.ndarray, to_noise: np.ndarray,
    warp: np.ndarray, rise: np.ndarray, look: np.ndarray,
) -> None:  # fmt: skip
    """Fill `out` with the extinction and shade of a flame: a thin sheet at the surface of the warped density.

    `reach` marks density cells that the warp could bring flame to. `to_noise` is a scale and an offset from
    voxels to the noise tile. `warp` is in density cells. `rise` is each layer's height in flame heights.
    `look` is the sheet's half width, the body's opacity beside the sheet's, and how ragged the flame is.
    """
    sheet, body, ragged = look
    sx, sy, sz = [(density.shape[axis] - 1) / (out.shape[axis] - 1) for axis in range(3)]
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                x, y, z, up = i * sx, j * sy, k * sz, rise[k]
                if up < 0 or not reach[int(x + 0.5), int(y + 0.5), int(z + 0.5)]:
                    continue
                a, b = i * to_noise[0, 0] + to_noise[1, 0], j * to_noise[0, 1] + to_noise[1, 1]
                c = k * to_noise[0, 2] + to_noise[1, 2]
                big_x, big_y, big_z = _noise(tile, a, b, c)
                amount = 0.3 + min(up, 0.8)
                x, y, z = (
                    x + amount * warp[0] * big_x,
                    y + amount * warp[1] * big_y,
                    z + amount * warp[2] * big_z,
                )
                if _sample(density, x, y, z, 0) < 0.1:
                    continue
                # The finer octave is carried round by the coarser, which draws it out into folds and tongues.
                fine_x, fine_y, fine_z = _noise(
                    tile, 3 * b + 2 * big_y, 3 * a + 2 * big_x, 2.3 * c + 2 * big_z
                )
                amount = 0.4 * (0.6 + min(up, 0.6))
                x, y, z = (
                    x + amount * warp[0] * fine_x,
                    y + amount * warp[1] * fine_y,
                    z + amount * warp[2] * fine_z,
                )
                level = _sample(density, x, y, z, 0)
                level += level * ragged * (0.5 + up) * (0.6 * big_y + fine_x) - 0.5
                if level > -sheet:
                    skin = max(0.0, 1 - (level / sheet) ** 2) ** 2
                    out[i, j, k, 0] = (skin + body * min(1.0, max(0.0, level / sheet))) * min(
                        1.0, max(0.0, 0.2 + 10 * up + 0.4 * big_z + 0.3 * fine_z)
                    )
                    shade = 0.66 - 0.24 * up + 0.9 * min(level, 0.25) + 0.12 * fine_y + 0.1 * big_x
                    out[i, j, k, 1] = min(1.0, max(0.0, shade))
                else:
                    out[i, j, k, 1] = 0.45


@_compiled
def shape_smoke(
    out: np.ndarray, density: np.ndarray, reach: np.ndarray, tile: np.ndarray, to_noise: np.ndarray,
    warp: np.ndarray, fade: np.ndarray, shadow: float,
) -> None:  # fmt: skip
    """As `shape_flame`, for billows lit from above. `fade` scales each layer; `shadow` is a voxel's depth."""
    sx, sy, sz = [(density.shape[axis] - 1) / (out.shape[axis] - 1) for axis in range(3)]
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            light = 1.0
            for k in range(out.shape[2] - 1, -1, -1):
                x, y, z, level = i * sx, j * sy, k * sz, 0.0
                if fade[k] > 0 and reach[int(x + 0.5), int(y + 0.5), int(z + 0.5)]:
                    a, b = i * to_noise[0, 0] + to_noise[1, 0], j * to_noise[0, 1] + to_noise[1, 1]
                    c = k * to_noise[0, 2] + to_noise[1, 2]
                    big_x, big_y, big_z = _noise(tile, a, b, c)
                    fine = _noise(tile, 2.7 * b + big_y, 2.7 * a + big_x, 2.7 * c + big_z)[0]
                    level = _sample(density, x + warp[0] * big_x, y + warp[1] * big_y, z + warp[2] * big_z, 0)
                    level = fade[k] * min(1.0, max(0.0, 2.6 * level * (1.3 - 0.6 * abs(fine)) - 0.45)) ** 2
                light = _lerp(light * (1 - min(0.6, shadow * level)), 1.0, 0.1)
                out[i, j, k, 0], out[i, j, k, 1] = level, light


@_compiled
def _ray(
    grid: np.ndarray, palette: np.ndarray, start: np.ndarray, to_grid: np.ndarray, to_world: np.ndarray,
    px: float, py: float, near: float, far: float,
) -> tuple[float, float, float, float]:  # fmt: skip
    """The light that gas adds along one ray between two depths, and the share of light that it blocks."""
    dx = to_grid[0, 0] * px + to_grid[0, 1] * py + to_grid[0, 2]
    dy = to_grid[1, 0] * px + to_grid[1, 1] * py + to_grid[1, 2]
    dz = to_grid[2, 0] * px + to_grid[2, 1] * py + to_grid[2, 2]
    metres = 0.0
    for axis, slope in enumerate((dx, dy, dz)):
        one, other = -start[axis] / (slope + 1e-9), (grid.shape[axis] - 1 - start[axis]) / (slope + 1e-9)
        near, far = max(near, min(one, other)), min(far, max(one, other))
        metres += (to_world[axis, 0] * px + to_world[axis, 1] * py + to_world[axis, 2]) ** 2
    step = 1 / (dx * dx + dy * dy + dz * dz) ** 0.5
    metres = step * metres**0.5
    red, green, blue, clear = 0.0, 0.0, 0.0, 1.0
    depth = near + step / 2
    while depth < far and clear > _OPAQUE:
        x, y, z = start[0] + dx * depth, start[1] + dy * depth, start[2] + dz * depth
        extinction = _sample(grid, x, y, z, 0)
        if extinction > 0:
            thickness = extinction * metres
            taken = clear * min(1.0, thickness / (1 + 0.5 * thickness))  # Pade's 1 - exp(-thickness)
            shade = int(_sample(grid, x, y, z, 1) * (len(palette) - 1) + 0.5)
            red, green, blue = (
                red + taken * palette[shade, 0],
                green + taken * palette[shade, 1],
                blue + taken * palette[shade, 2],
            )
            clear -= taken
        depth += step
    return red, green, blue, 1 - clear


@_compiled
def march(
    grid: np.ndarray, palette: np.ndarray, start: np.ndarray, to_grid: np.ndarray, to_world: np.ndarray,
    near: float, far: np.ndarray, stride: int, tolerance: float,
) -> np.ndarray:  # fmt: skip
    """Light and opacity (height, width, 4) up to the depths `far`.

    Only every `stride`th ray is marched and the rest interpolated, except where the depths about a pixel
    differ by more than `tolerance`: the edge of whatever hides the gas stays sharp.
    """
    height, width = far.shape
    coarse = np.empty(((height - 1) // stride + 2, (width - 1) // stride + 2, 5), np.float32)
    for row in range(coarse.shape[0]):
        for column in range(coarse.shape[1]):
            y, x = row * stride, column * stride
            limit = far[min(y, height - 1), min(x, width - 1)]
            coarse[row, column, :4] = _ray(
                grid, palette, start, to_grid, to_world, x + 0.5, y + 0.5, near, limit
            )
            coarse[row, column, 4] = limit
    out = np.empty((height, width, 4), np.float32)
    for y in range(height):
        row, v = y // stride, y % stride / stride
        for x in range(width):
            column, u = x // stride, x % stride / stride
            gap = 0.0
            for corner in range(4):
                gap = max(gap, abs(coarse[row + corner // 2, column + corner % 2, 4] - far[y, x]))
            if stride > 1 and gap > tolerance:
                out[y, x] = _ray(grid, palette, start, to_grid, to_world, x + 0.5, y + 0.5, near, far[y, x])
                continue
            for c in range(4):
                upper = _lerp(coarse[row, column, c], coarse[row, column + 1, c], u)
                out[y, x, c] = _lerp(
                    upper, _lerp(coarse[row + 1, column, c], coarse[row + 1, column + 1, c], u), v
                )
    return out


@_compiled
def march_each(
    grid: np.ndarray, palette: np.ndarray, start: np.ndarray, in_grid: np.ndarray, in_world: np.ndarray,
    near: float, far: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """As `march`, given each pixel's own ray (height, width, 3) in the grid and in the world."""
    height, width = far.shape
    out, to_grid, to_world = np.empty((height, width, 4), np.float32), np.zeros((3, 3)), np.zeros((3, 3))
    for y in range(height):
        for x in range(width):
            for axis in range(3):
                to_grid[axis, 2], to_world[axis, 2] = in_grid[y, x, axis], in_world[y, x, axis]
            out[y, x] = _ray(grid, palette, start, to_grid, to_world, 0.0, 0.0, near, far[y, x])
    return out
