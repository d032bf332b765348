"""Keeping BLAS out of the way of a fit's own threads."""

import sys
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _libraries(modules: int) -> ThreadpoolController:
    """Finding the BLAS libraries is slow, so it is done again only when more modules have been loaded."""
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS's threads spin between small products, which starves the others."""
    return _libraries(len(sys.modules)).limit(limits=1, user_api="blas")
