"""A laser scanner at the origin, and cluttered scenes for it. Lengths are in metres, and z is up."""

import numpy as np

UP = np.array([0.0, 0.0, 1.0])
TARGET_RADIUS, PIPE_RADIUS = 0.0725, 0.057


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def plane(point, normal):
    """Like the other solids: a function from the rays' directions to their ranges, inf for a miss."""

    def ranges(rays):
        along = (point @ normal) / (rays @ normal)
        return np.where(along > 0, along, np.inf)

    return ranges


def ball(centre, radius):
    return lambda rays: _entry(rays, centre, radius)


def rod(middle, axis, radius, length):
    def ranges(rays):
        along = _entry(rays - np.outer(rays @ axis, axis), middle - (middle @ axis) * axis, radius)
        return np.where(np.abs(along * (rays @ axis) - middle @ axis) < length / 2, along, np.inf)

    return ranges


def _entry(rays, centre, radius):
    a, b = (rays**2).sum(1), rays @ centre
    excess = b * b - a * (centre @ centre - radius**2)
    return np.where(excess > 0, (b - np.sqrt(np.abs(excess))) / a, np.inf)


def scan(solids, aim, width, noise, rng, lines=60):
    """The points in a square window about `aim`, line by line, and the share that is on the first solid.

    The beam has a width, so at an edge it gives a mixed pixel between the near surface and the far one.
    """
    across = unit(np.cross(aim, UP))
    upward = unit(np.cross(across, aim))
    u, v = (np.mgrid[:lines, :lines].reshape(2, -1, 1) / (lines - 1) - 0.5) * width
    spot = 0.3 * width / lines * np.array([across, -across, upward, -upward])
    hits = np.array([[solid(unit(aim + u * across + v * upward + s)) for s in spot] for solid in solids])
    ranges = hits.min(0).mean(0)
    seen = ranges < np.linalg.norm(aim) + 3
    points = unit(aim + u * across + v * upward) * (ranges + rng.normal(0, noise, len(ranges)))[:, None]
    return points[seen], (hits.argmin(0) == 0).all(0)[seen].mean()


def _room(rng, near, gap, drop):
    """A wall so far behind a point, and a floor so far below it."""
    normal = unit(unit(near * [1, 1, 0]) + rng.uniform(-0.4, 0.4, 3) * [1, 1, 0])
    return [plane(near + gap * normal, normal), plane(near - drop * UP, UP)]


def _place(rng):
    bearing = rng.uniform(0, 2 * np.pi)
    return np.r_[rng.uniform(3, 10) * np.array([np.cos(bearing), np.sin(bearing)]), rng.uniform(-1.3, -0.5)]


def target(rng, window, radius=TARGET_RADIUS, wall=True):
    """A sphere on a stand, in a window of so many diameters: its points, its share of them, its centre."""
    centre, height = _place(rng), radius * rng.uniform(1.5, 4)
    solids = [ball(centre, radius), rod(centre - height / 2 * UP, UP, radius * rng.uniform(0.1, 0.3), height)]
    solids += _room(rng, centre, radius * rng.uniform(1.5, 8), height) * wall
    aim = centre + rng.uniform(-0.2, 0.2, 3) * radius
    return *scan(solids, aim, 2 * radius * window, rng.uniform(2e-4, 1.5e-3), rng), centre


def pipe(rng, window, radius=PIPE_RADIUS):
    """A pipe with a flange, beside a thinner one, before a wall: its points, its share of them, its axis."""
    middle = _place(rng)
    across, tilt = unit(np.cross(middle, UP)), rng.uniform(0, np.pi)
    axis, side = np.cos(tilt) * UP + np.sin(tilt) * across, np.cos(tilt) * across - np.sin(tilt) * UP
    solids = [rod(middle, axis, radius, 9), rod(middle + radius * axis, axis, 1.5 * radius, 0.3 * radius)]
    solids += [rod(middle + 2 * radius * side, axis, 0.3 * radius, 9)]
    solids += _room(rng, middle, radius * rng.uniform(3, 8), radius * rng.uniform(4, 10))
    return *scan(solids, middle, 2 * radius * window, rng.uniform(2e-4, 1.5e-3), rng), axis
