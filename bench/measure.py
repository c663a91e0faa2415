"""What the benchmarks share: interleaved timing and lines of results."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def compare(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Times the jobs in turn, so that a busy moment slows all alike. Returns their medians."""
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            samples[name].append(seconds(job))
    return {name: show(name, times) for name, times in samples.items()}


def show(name: str, times: Sequence[float]) -> float:
    """Prints the median and range of times in seconds, and returns the median."""
    median = statistics.median(times)
    spread = f"{min(times) * 1000:.1f} to {max(times) * 1000:.1f}, n={len(times)}"
    print(f"  {name:<44} {median * 1000:10.1f} ms  ({spread})", flush=True)
    return median


def verdict(
    name: str, value: float, at_most: float | None = None, at_least: float | None = None
) -> None:
    """Prints a ratio or figure against its target. A miss is reported, never fatal."""
    met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    target = f"at most {at_most}" if at_most is not None else f"at least {at_least}"
    print(f"  {name:<44} {value:10.3f}     ({target}: {'met' if met else 'MISSED'})", flush=True)
