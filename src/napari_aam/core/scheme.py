"""What the landmarks are called and how they relate."""

from collections import Counter
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Scheme:
    """Named landmarks, in order. The other fields hold indices into `names`.

    `edges` are drawn between landmarks, `pairs` are left and right twins, and each of `curves`
    is a run of points along an outline.
    """

    names: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()
    curves: tuple[tuple[int, ...], ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(str(name) for name in self.names))
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"Two landmarks are both named {repeated[0]!r}. Give each its own name.")
        for field in ("edges", "pairs", "curves"):
            groups = tuple(tuple(int(index) for index in group) for group in getattr(self, field))
            object.__setattr__(self, field, groups)
            for group in groups:
                if not all(0 <= index < len(self) for index in group):
                    raise ValueError(f"{group} in {field} is not among the {len(self)} landmarks.")
                if field != "curves" and len(group) != 2:
                    raise ValueError(f"Each of the {field} joins two landmarks, which {group} does not.")
        paired = Counter(index for pair in self.pairs for index in pair)
        if twice := [index for index, count in paired.items() if count > 1]:
            raise ValueError(f"Landmark {self.names[twice[0]]!r} is in the left-right pairs twice.")

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def numbered(cls, count: int) -> Self:
        """Landmarks named 1 to `count`."""
        return cls(tuple(str(number) for number in range(1, count + 1)))

    @property
    def mirror_order(self) -> list[int]:
        """For each landmark its twin, or itself where it has none."""
        order = list(range(len(self)))
        for left, right in self.pairs:
            order[left], order[right] = right, left
        return order
