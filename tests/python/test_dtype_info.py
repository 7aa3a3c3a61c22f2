"""finfo and iinfo as values. test_tensor.py compares their limits with PyTorch's."""

import oneflow as flow


def test_pythons_types_stand_for_the_widest_dtypes():
    assert flow.finfo(float) == flow.finfo(flow.float64) != flow.finfo()
    assert repr(flow.iinfo(int)) == f"iinfo(dtype=int64, bits=64, max={2**63 - 1}, min={-(2**63)})"
