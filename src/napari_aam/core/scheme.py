"""What the landmarks are called and how they relate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from napari_aam.core.counting import repeated
from napari_aam.core.curves import curve_names, is_closed, own_points
from napari_aam.core.measurement import Measurement, dimensions


@dataclass(frozen=True)
class Scheme:
    """The landmarks' names, in order, and how they relate.

    Parameters
    ----------
    names : sequence of str
        A different name for each landmark. The other arguments hold indices into this.
    edges : sequence of (int, int), optional
        Landmarks that are joined in drawings.
    pairs : sequence of (int, int), optional
        Landmarks that swap places in a mirror image, such as the left and the right eye.
    curves : sequence of sequences of int, optional
        Runs of landmarks along an outline. One that ends on its first landmark, as (0, 1, 2, 0), is closed.
    one_hand : bool, optional
        Declares that no object is a mirror image of the others, so that a search never gives a mirrored fit.
    measurements : sequence of Measurement, optional
        What to measure on each object. These name their landmarks, and are empty while one is not here.

    Raises
    ------
    ValueError
        If a name is repeated, an index is out of range, a landmark is in two pairs, or a ratio or a
        difference lacks its measurements.

    Examples
    --------
    >>> scheme = aam.Scheme(["left eye", "right eye", "nose"], edges=[(0, 2), (1, 2)], pairs=[(0, 1)])
    >>> len(scheme), scheme.mirror_order
    (3, [1, 0, 2])
    """

    names: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()
    curves: tuple[tuple[int, ...], ...] = ()
    one_hand: bool = False
    measurements: tuple[Measurement, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(str(name) for name in self.names))
        object.__setattr__(self, "one_hand", bool(self.one_hand))
        # JSON holds a measurement as a mapping of its fields.
        given = (one if isinstance(one, Measurement) else Measurement(**one) for one in self.measurements)
        object.__setattr__(self, "measurements", tuple(given))
        dimensions(self.measurements)
        if shared := repeated(self.names):
            raise ValueError(f"Two landmarks are both named {shared[0]!r}. Give each its own name.")
        for field in ("edges", "pairs", "curves"):
            groups = tuple(tuple(int(index) for index in group) for group in getattr(self, field))
            object.__setattr__(self, field, groups)
            for group in groups:
                if not all(0 <= index < len(self) for index in group):
                    raise ValueError(f"{group} in {field} is not among the {len(self)} landmarks.")
                if field != "curves" and len(group) != 2:
                    raise ValueError(f"Each of the {field} joins two landmarks, which {group} does not.")
        if twice := repeated(index for pair in self.pairs for index in pair):
            raise ValueError(f"Landmark {self.names[twice[0]]!r} is in the left-right pairs twice.")

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def numbered(cls, count: int) -> Self:
        """Make a scheme whose landmarks are named "1", "2" and so on.

        Parameters
        ----------
        count : int
            The number of landmarks.

        Returns
        -------
        Scheme

        Examples
        --------
        >>> aam.Scheme.numbered(3).names
        ('1', '2', '3')
        """
        return cls(tuple(str(number) for number in range(1, count + 1)))

    def select(self, order: Sequence[int]) -> Self:
        """Take some of the landmarks, with the edges, pairs and curves that remain among them.

        Parameters
        ----------
        order : sequence of int
            Their indices, in the order wanted.

        Returns
        -------
        Scheme

        Examples
        --------
        >>> aam.Scheme(["a", "b", "c"], edges=[(0, 1), (1, 2)]).select([2, 1]).edges
        ((1, 0),)
        """
        new = {old: index for index, old in enumerate(order)}

        def kept(groups: Sequence[Sequence[int]]) -> tuple:
            remains = (tuple(new[index] for index in group if index in new) for group in groups)
            return tuple(group for group in remains if len(group) > 1)

        def closed_again(curve: Sequence[int]) -> Sequence[int]:
            """A closed curve stays closed without its first landmark, as long as three points remain."""
            points = [index for index in own_points(curve) if index in new]
            return points + points[:1] if is_closed(curve) and len(points) > 2 else points

        names = tuple(self.names[index] for index in order)
        curves = kept([closed_again(curve) for curve in self.curves])
        return type(self)(names, kept(self.edges), kept(self.pairs), curves, self.one_hand, self.measurements)

    @property
    def is_count(self) -> bool:
        """Whether the names only number the landmarks, from 0 or from 1."""
        return any(self.names == tuple(map(str, range(first, first + len(self)))) for first in (0, 1))

    @property
    def lines(self) -> list[tuple[int, int]]:
        """The landmarks to join in a drawing: the edges, and the neighbours along each curve."""
        return [*self.edges, *(pair for curve in self.curves for pair in pairwise(curve))]

    @property
    def curves_by_name(self) -> dict[str, tuple[int, ...]]:
        """The `curves` in order, each under the word that its points are named after, or else its number."""
        return dict(zip(curve_names(self.curves, self.names), self.curves, strict=True))

    @property
    def mirror_order(self) -> list[int]:
        """For each landmark, the index of its left-right partner, or its own if it has none."""
        order = list(range(len(self)))
        for left, right in self.pairs:
            order[left], order[right] = right, left
        return order
