"""A property that is worked out once."""

from collections.abc import Callable
from typing import Generic, TypeVar

_Owner = TypeVar("_Owner")
_T = TypeVar("_T")


class lazy(Generic[_Owner, _T]):
    """As `functools.cached_property` from Python 3.12 on.

    That of 3.11 holds one lock for all instances, so threads would compile in turn, and a forked child could hang.
    """

    def __init__(self, make: Callable[[_Owner], _T]) -> None:
        self._make, self.__doc__ = make, make.__doc__

    def __get__(self, instance: _Owner, _: object = None) -> _T:
        if instance is None:
            return self  # type: ignore[return-value]
        made: _T = vars(instance).setdefault(self._make.__name__, self._make(instance))
        return made
