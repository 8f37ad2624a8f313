"""Takes turns between the sides, and prints what they measured."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

ISOMER = "Isomer"


def alternate(rounds: int, sides: Mapping[K, Callable[[], V]]) -> dict[K, list[V]]:
    """Runs each side once a round. The order reverses each time, so a drift in the machine's speed favours none."""
    results: dict[K, list[V]] = {side: [] for side in sides}
    order = list(sides)
    for _ in range(rounds):
        for side in order:
            results[side].append(sides[side]())
        order.reverse()
    return results


def spread(values: Sequence[float], decimals: int, unit: str) -> str:
    return f"{median(values):9.{decimals}f}{unit}  ({min(values):.{decimals}f} to {max(values):.{decimals}f})"


def ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    """Divides round by round, so that a ratio compares runs that were neighbours in time."""
    return [a / b for a, b in zip(numerators, denominators, strict=True)]


def row(label: str, text: str) -> None:
    print(f"  {label:<34}{text}", flush=True)


def heading(title: str) -> None:
    print(f"\n{title}", flush=True)


def best_peer(rates: Mapping[str, Sequence[float]]) -> str:
    return max((side for side in rates if side != ISOMER), key=lambda side: median(rates[side]))


def compare_rates(unit: str, rates: Mapping[str, Sequence[float]], limit: float) -> float:
    """Prints each side's rate, then Isomer's ratio to the peer with the best median and its share of the limit.

    Returns the median of that ratio.
    """
    for side, values in rates.items():
        row(side, spread(values, 1, f" {unit}"))
    best = best_peer(rates)
    row("ratio", f"{spread(ratios(rates[ISOMER], rates[best]), 2, 'x')} against {best}")
    row("limit", f"{limit:9.1f} {unit}, of which Isomer reaches {median(rates[ISOMER]) / limit:.0%}")
    return median(ratios(rates[ISOMER], rates[best]))
