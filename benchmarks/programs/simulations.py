"""Particles, orbits, fields and meshes."""

import math
import random
from collections import namedtuple

import numpy as np


def lj_forces(pos, box, rc):
    """All pairs, with Newton's third law and 3-vectors."""
    n = len(pos)
    forces = np.zeros_like(pos)
    energy = 0.0
    for i in range(n - 1):
        for j in range(i + 1, n):
            d = pos[i] - pos[j]
            d -= box * np.rint(d / box)
            r2 = np.dot(d, d)
            if r2 < rc**2:
                inv6 = 1.0 / r2**3
                f = 24.0 * inv6 * (2.0 * inv6 - 1.0) / r2 * d
                forces[i] += f
                forces[j] -= f
                energy += 4.0 * inv6 * (inv6 - 1.0)
    return forces, energy


def md_cell_forces(pos, box, rc):
    """Linked cells (head/next arrays), scalar arithmetic."""
    n = pos.shape[0]
    nc = max(3, int(box / rc))
    head = np.full((nc, nc, nc), -1, dtype=np.int64)
    nxt = np.full(n, -1, dtype=np.int64)
    cell = (pos / box * nc).astype(np.int64) % nc
    for i in range(n):
        cx, cy, cz = cell[i]
        nxt[i] = head[cx, cy, cz]
        head[cx, cy, cz] = i
    forces = np.zeros((n, 3))
    energy = 0.0
    for i in range(n):
        cx, cy, cz = cell[i]
        for ox in (-1, 0, 1):
            for oy in (-1, 0, 1):
                for oz in (-1, 0, 1):
                    j = head[(cx + ox) % nc, (cy + oy) % nc, (cz + oz) % nc]
                    while j != -1:
                        if j > i:
                            dx = pos[i, 0] - pos[j, 0]
                            dy = pos[i, 1] - pos[j, 1]
                            dz = pos[i, 2] - pos[j, 2]
                            dx -= box * round(dx / box)
                            dy -= box * round(dy / box)
                            dz -= box * round(dz / box)
                            r2 = dx**2 + dy**2 + dz**2
                            if r2 < rc**2:
                                inv6 = 1.0 / r2**3
                                f = 24.0 * inv6 * (2.0 * inv6 - 1.0) / r2
                                forces[i, 0] += f * dx
                                forces[i, 1] += f * dy
                                forces[i, 2] += f * dz
                                forces[j, 0] -= f * dx
                                forces[j, 1] -= f * dy
                                forces[j, 2] -= f * dz
                                energy += 4.0 * (inv6**2 - inv6)
                        j = nxt[j]
    return forces, energy


def neighbour_pairs(pos, box, rc):
    pairs = []
    for i in range(len(pos)):
        for j in range(i + 1, len(pos)):
            r2 = 0.0
            for k in range(3):
                d = pos[i, k] - pos[j, k]
                d -= box * round(d / box)
                r2 += d * d
            if r2 < rc * rc:
                pairs.append((i, j))
    return np.array(pairs)


Lorenz = namedtuple("Lorenz", "sigma rho beta")


def lorenz(t, y, p):
    return np.array(
        [p.sigma * (y[1] - y[0]), y[0] * (p.rho - y[2]) - y[1], y[0] * y[1] - p.beta * y[2]]
    )


def rk45_namedtuple(y0, t_end, p, tol):
    t, h, y = 0.0, 1e-3, y0.copy()
    steps = 0
    while t < t_end:
        h = min(h, t_end - t)
        k1 = h * lorenz(t, y, p)
        k2 = h * lorenz(t + h / 4, y + k1 / 4, p)
        k3 = h * lorenz(t + 3 * h / 8, y + 3 * k1 / 32 + 9 * k2 / 32, p)
        k4 = h * lorenz(t + 12 * h / 13, y + (1932 * k1 - 7200 * k2 + 7296 * k3) / 2197, p)
        k5 = h * lorenz(t + h, y + 439 * k1 / 216 - 8 * k2 + 3680 * k3 / 513 - 845 * k4 / 4104, p)
        k6 = h * lorenz(
            t + h / 2,
            y - 8 * k1 / 27 + 2 * k2 - 3544 * k3 / 2565 + 1859 * k4 / 4104 - 11 * k5 / 40,
            p,
        )
        err = np.linalg.norm(k1 / 360 - 128 * k3 / 4275 - 2197 * k4 / 75240 + k5 / 50 + 2 * k6 / 55)
        if err <= tol:
            t += h
            y = y + 25 * k1 / 216 + 1408 * k3 / 2565 + 2197 * k4 / 4104 - k5 / 5
            steps += 1
        h *= min(4.0, max(0.1, 0.84 * (tol / (err + 1e-300)) ** 0.25))
    return y, steps


def boris_push(x, v, E, B, qm, dt, steps):
    for _ in range(steps):
        for p in range(len(x)):
            t = qm * B[p] * dt / 2
            s = 2 * t / (1 + np.dot(t, t))
            minus = v[p] + qm * E[p] * dt / 2
            prime = minus + np.cross(minus, t)
            v[p] = minus + np.cross(prime, s) + qm * E[p] * dt / 2
            x[p] += v[p] * dt


def sor_poisson(u, f, h, omega, tol, max_iter):
    for it in range(max_iter):
        change = 0.0
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                new = 0.25 * (
                    u[i + 1, j] + u[i - 1, j] + u[i, j + 1] + u[i, j - 1] - h**2 * f[i, j]
                )
                change = max(change, abs(new - u[i, j]))
                u[i, j] += omega * (new - u[i, j])
        if change < tol:
            break
    return it, change


def cloud_in_cell(x, y, n):
    rho = np.zeros((n, n))
    for p in range(len(x)):
        i, j = int(x[p] * n), int(y[p] * n)
        fx, fy = x[p] * n - i, y[p] * n - j
        rho[i, j] += (1 - fx) * (1 - fy)
        rho[(i + 1) % n, j] += fx * (1 - fy)
        rho[i, (j + 1) % n] += (1 - fx) * fy
        rho[(i + 1) % n, (j + 1) % n] += fx * fy
    return rho


def lyapunov_exponent(n, r):
    x, total = 0.3, 0.0
    for _ in range(n):
        x = r * x * (1 - x)
        total += np.log(abs(r - 2 * r * x))
    return total / n


def kepler_orbit(n, dt):
    x, y, vx, vy = 1.0, 0.0, 0.0, 1.1
    for _ in range(n):
        r3 = np.sqrt(x**2 + y**2) ** 3
        vx -= dt * x / r3
        vy -= dt * y / r3
        x += dt * vx
        y += dt * vy
    return x, y


def hodgkin_huxley(n, dt, I):
    V, m, h, k = -65.0, 0.05, 0.6, 0.32
    out = np.empty(n)
    for t in range(n):
        m += dt * (
            0.1 * (V + 40) / (1 - np.exp(-(V + 40) / 10)) * (1 - m) - 4 * np.exp(-(V + 65) / 18) * m
        )
        h += dt * (0.07 * np.exp(-(V + 65) / 20) * (1 - h) - h / (1 + np.exp(-(V + 35) / 10)))
        k += dt * (
            0.01 * (V + 55) / (1 - np.exp(-(V + 55) / 10)) * (1 - k)
            - 0.125 * np.exp(-(V + 65) / 80) * k
        )
        V += dt * (I - 120 * m**3 * h * (V - 50) - 36 * k**4 * (V + 77) - 0.3 * (V + 54.4))
        out[t] = V
    return out


def rotate_chain(Rs):
    M = np.eye(3)
    for R in Rs:
        M = R @ M
    return M


def rdf(pos, box, bins):
    hist = np.zeros(bins, np.int64)
    for i in range(len(pos)):
        for j in range(i):
            r2 = 0.0
            for k in range(pos.shape[1]):
                d = pos[i, k] - pos[j, k]
                d -= box * round(d / box)
                r2 += d**2
            b = int(math.sqrt(r2) / box * 2 * bins)
            if b < bins:
                hist[b] += 1
    return hist


def triangle_areas(points, faces):
    out = np.empty(len(faces))
    for f in range(len(faces)):
        a = points[faces[f, 0]]
        normal = np.cross(points[faces[f, 1]] - a, points[faces[f, 2]] - a)
        out[f] = 0.5 * np.linalg.norm(normal)
    return out


def solve_each(mats, rhs):
    out = np.empty_like(rhs)
    for i in range(len(mats)):
        out[i] = np.linalg.solve(mats[i], rhs[i])
    return out


def ising(spins, beta, sweeps, seed):
    np.random.seed(seed)
    n = spins.shape[0]
    for _ in range(sweeps * n * n):
        i = np.random.randint(0, n)
        j = np.random.randint(0, n)
        nb = spins[(i + 1) % n, j] + spins[i - 1, j] + spins[i, (j + 1) % n] + spins[i, j - 1]
        dE = 2 * spins[i, j] * nb
        if dE <= 0 or np.random.rand() < np.exp(-beta * dE):
            spins[i, j] *= -1
    return spins.mean()


def gillespie_sir(population, beta, gamma, rng):
    s, i, t = population - 20, 20, 0.0
    times, infected = [t], [i]
    while i > 0:
        infection = beta * s * i / population
        total = infection + gamma * i
        t += rng.exponential(1 / total)
        if rng.random() * total < infection:
            s, i = s - 1, i + 1
        else:
            i -= 1
        times.append(t)
        infected.append(i)
    return np.array(times), np.array(infected)


def monte_carlo_pi(n, seed):
    random.seed(seed)
    inside = 0
    for _ in range(n):
        if random.random() ** 2 + random.random() ** 2 < 1.0:
            inside += 1
    return 4.0 * inside / n


class Pendulum:
    def __init__(self, length, damping):
        self.length, self.damping = length, damping

    def acceleration(self, theta, omega):
        return -9.81 / self.length * math.sin(theta) - self.damping * omega

    def simulate(self, theta, dt, steps):
        omega = 0.0
        for _ in range(steps):
            omega += dt * self.acceleration(theta, omega)
            theta += dt * omega
        return theta, omega
