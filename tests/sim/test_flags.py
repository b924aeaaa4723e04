import numpy as np
import pytest

import ilref


@pytest.mark.parametrize("flag", ["sanitize", "in_place"])
@pytest.mark.parametrize("value", [np.zeros(0), np.ones(2), "no"])
@pytest.mark.parametrize("method", ["run", "prepare"])
def test_a_flag_is_true_or_false(method, flag, value):
    with pytest.raises(ilref.Error, match=f"{flag} must be True or False"):
        getattr(ilref.compile("il_ps_2_0\nend"), method)(domain=(1, 1), **{flag: value})
