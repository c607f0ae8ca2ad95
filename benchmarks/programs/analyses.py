"""Series, tables, images and graphs."""

import heapq
import math

import numpy as np
from scipy import special


def kalman_filter(z, F, H, Q, R):
    x = np.zeros(4)
    P = np.eye(4)
    out = np.empty((len(z), 4))
    for t in range(len(z)):
        x = F @ x
        P = F @ P @ F.T + Q
        K = P @ H.T @ np.linalg.inv(H @ P @ H.T + R)
        x = x + K @ (z[t] - H @ x)
        P = (np.eye(4) - K @ H) @ P
        out[t] = x
    return out


def rolling_median(x, window):
    out = np.full(len(x), np.nan)
    for i in range(window - 1, len(x)):
        out[i] = np.median(x[i - window + 1 : i + 1])
    return out


def group_stats(codes, values, groups):
    count = np.zeros(groups, np.int64)
    mean = np.zeros(groups)
    m2 = np.zeros(groups)
    for g, v in zip(codes, values):
        if np.isnan(v):
            continue
        count[g] += 1
        delta = v - mean[g]
        mean[g] += delta / count[g]
        m2[g] += delta * (v - mean[g])
    return mean, m2 / (count - 1)


def interpolate_table(xs, ys, queries):
    out = np.empty(len(queries))
    for k, q in enumerate(queries):
        i = min(max(np.searchsorted(xs, q) - 1, 0), len(xs) - 2)
        w = (q - xs[i]) / (xs[i + 1] - xs[i])
        out[k] = (1 - w) * ys[i] + w * ys[i + 1]
    return out


def label_components(img, threshold):
    h, w = img.shape
    labels = np.zeros((h, w), np.int32)
    count = 0
    for y in range(h):
        for x in range(w):
            if img[y, x] > threshold and labels[y, x] == 0:
                count += 1
                labels[y, x] = count
                stack = [(y, x)]
                while stack:
                    cy, cx = stack.pop()
                    for dy, dx in [(-1, 0), (1, 0), (0, -1), (0, 1)]:
                        ny, nx = cy + dy, cx + dx
                        if (
                            0 <= ny < h
                            and 0 <= nx < w
                            and img[ny, nx] > threshold
                            and labels[ny, nx] == 0
                        ):
                            labels[ny, nx] = count
                            stack.append((ny, nx))
    return labels, count


def dither(img):
    h, w = img.shape
    work = img.astype(np.float32)
    for y in range(h - 1):
        for x in range(1, w - 1):
            new = 255.0 if work[y, x] > 127 else 0.0
            error = work[y, x] - new
            work[y, x] = new
            work[y, x + 1] += error * 7 / 16
            work[y + 1, x - 1] += error * 3 / 16
            work[y + 1, x] += error * 5 / 16
            work[y + 1, x + 1] += error / 16
    return work[:-1, 1:-1].astype(np.uint8)


def find(parent, i):
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


def kruskal(n, u, v, weights):
    parent = np.arange(n)
    total = 0.0
    for e in np.argsort(weights):
        a, b = find(parent, u[e]), find(parent, v[e])
        if a != b:
            parent[a] = b
            total += weights[e]
    return total


def matern_covariance(points, nu, length):
    n = len(points)
    K = np.eye(n)
    for i in range(n):
        for j in range(i):
            r = math.sqrt(2 * nu) * np.sqrt(np.sum((points[i] - points[j]) ** 2)) / length
            K[i, j] = K[j, i] = 2 ** (1 - nu) / special.gamma(nu) * r**nu * special.kv(nu, r)
    return K


def black_scholes(spot, strike, years, rate, vol):
    out = np.empty(len(spot))
    for i in range(len(spot)):
        d1 = (math.log(spot[i] / strike[i]) + (rate + vol**2 / 2) * years[i]) / (
            vol * math.sqrt(years[i])
        )
        d2 = d1 - vol * math.sqrt(years[i])
        n1, n2 = 0.5 * (1 + math.erf(d1 / math.sqrt(2))), 0.5 * (1 + math.erf(d2 / math.sqrt(2)))
        out[i] = spot[i] * n1 - strike[i] * math.exp(-rate * years[i]) * n2
    return out


def garch_nll(theta, returns):
    omega, alpha, beta = theta
    variance = np.var(returns)
    nll = 0.0
    for r in returns:
        nll += 0.5 * (np.log(2 * np.pi * variance) + r**2 / variance)
        variance = omega + alpha * r**2 + beta * variance
    return nll


def logsumexp(a):
    top = a.max()
    return top + np.log(np.sum(np.exp(a - top)))


def hmm_forward(log_start, log_trans, log_emit, observed):
    alpha = log_start + log_emit[:, observed[0]]
    for o in observed[1:]:
        alpha = (
            np.array([logsumexp(alpha + log_trans[:, j]) for j in range(len(alpha))])
            + log_emit[:, o]
        )
    return logsumexp(alpha)


def embedding_update(W, rows, gradients):
    """One mini-batch of a large table."""
    for k in range(len(rows)):
        W[rows[k]] -= 0.1 * gradients[k]


def prim(D):
    best = D[0].copy()
    done = np.zeros(len(D), np.bool_)
    done[0], best[0] = True, np.inf
    total = 0.0
    for _ in range(len(D) - 1):
        j = np.argmin(best)
        total += best[j]
        done[j] = True
        best = np.where(done, np.inf, np.minimum(best, D[j]))
    return total


def quicksort(a, lo, hi):
    if lo >= hi:
        return
    p = a[(lo + hi) // 2]
    i, j = lo, hi
    while i <= j:
        while a[i] < p:
            i += 1
        while a[j] > p:
            j -= 1
        if i <= j:
            a[i], a[j] = a[j], a[i]
            i += 1
            j -= 1
    quicksort(a, lo, j)
    quicksort(a, i, hi)


def dtw_small(A):
    n, m = A.shape
    D = np.zeros((n, n))
    for p in range(n):
        for q in range(p):
            c = np.full((m + 1, m + 1), np.inf)
            c[0, 0] = 0
            for i in range(m):
                for j in range(m):
                    c[i + 1, j + 1] = abs(A[p, i] - A[q, j]) + min(
                        c[i, j], c[i + 1, j], c[i, j + 1]
                    )
            D[p, q] = D[q, p] = c[m, m]
    return D


def grow(x):
    out = np.empty(0)
    for v in x:
        if v > 0.9:
            out = np.append(out, v)
    return out


def smallest_seen(x):
    low = np.inf
    for i in range(x.size):
        if x[i] < low:
            low = x[i]
    return low


def _gap(u, v):
    s = 0.0
    for k in range(u.shape[0]):
        s += (u[k] - v[k]) ** 2
    return s


def all_gaps(p, q):
    out = np.empty((len(p), len(q)))
    for i in range(len(p)):
        for j in range(len(q)):
            out[i, j] = _gap(p[i], q[j])
    return out


def group_sum_dict(keys, values):
    totals = {}
    for k, v in zip(keys, values):
        if k in totals:
            totals[k] += v
        else:
            totals[k] = v
    return max(totals.values()), len(totals)


def dijkstra(indptr, indices, weights, source):
    dist = np.full(len(indptr) - 1, np.inf)
    dist[source] = 0.0
    heap = [(0.0, source)]
    while heap:
        d, u = heapq.heappop(heap)
        if d > dist[u]:
            continue
        for e in range(indptr[u], indptr[u + 1]):
            v = indices[e]
            if d + weights[e] < dist[v]:
                dist[v] = d + weights[e]
                heapq.heappush(heap, (dist[v], v))
    return dist


def two_hop_sets(indptr, indices):
    reach = np.zeros(len(indptr) - 1, np.int64)
    for u in range(len(reach)):
        seen = set()
        for v in indices[indptr[u] : indptr[u + 1]]:
            for w in indices[indptr[v] : indptr[v + 1]]:
                seen.add(w)
        reach[u] = len(seen)
    return reach


def backtest_datetime(times, price, max_hold):
    fast = slow = price[0]
    position, cash, opened = 0, 0.0, times[0]
    equity = np.empty(len(price))
    for i in range(len(price)):
        fast += 0.1 * (price[i] - fast)
        slow += 0.01 * (price[i] - slow)
        if position == 0 and fast > slow:
            position, opened = 1, times[i]
            cash -= price[i]
        elif position == 1 and (fast < slow or times[i] - opened > max_hold):
            position = 0
            cash += price[i]
        equity[i] = cash + position * price[i]
    return equity


def vwap_records(trades, symbols):
    turnover = np.zeros(symbols)
    volume = np.zeros(symbols)
    for t in trades:
        turnover[t["symbol"]] += t["price"] * t["size"]
        volume[t["symbol"]] += t["size"]
    return turnover / volume


def needleman_wunsch(a, b, match=1, mismatch=-1, gap=-2):
    score = np.zeros((len(a) + 1, len(b) + 1), np.int64)
    score[:, 0] = np.arange(len(a) + 1) * gap
    score[0, :] = np.arange(len(b) + 1) * gap
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            diagonal = score[i - 1, j - 1] + (match if a[i - 1] == b[j - 1] else mismatch)
            score[i, j] = max(diagonal, score[i - 1, j] + gap, score[i, j - 1] + gap)
    return score[-1, -1]


def kmer_dict(sequence, k):
    counts = {}
    for i in range(len(sequence) - k + 1):
        kmer = sequence[i : i + k]
        counts[kmer] = counts.get(kmer, 0) + 1
    return len(counts), max(counts.values())
