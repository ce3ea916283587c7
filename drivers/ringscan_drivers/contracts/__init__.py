"""One pytest suite for each role, for any driver of it. docs/drivers.md shows how to run one."""

import pkgutil

import pytest

pytest.register_assert_rewrite(*(m.name for m in pkgutil.iter_modules(__path__, f"{__name__}.")))
