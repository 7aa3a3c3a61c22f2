"""The functions that an entry of ops.yaml stands for: its own, and the one of PyTorch's to compare it with."""

import functools

import torch
from torch.optim import _functional as functional_optim

import oneflow as flow
import references


def resolve(fw, spelling):
    """The function that a name such as oneflow.Tensor.add stands for in a framework, or None."""
    found = functools.reduce(lambda owner, name: getattr(owner, name, None), spelling.split(".")[1:], fw)
    return found if found is None or callable(found) else found.__get__


def observed(case, function):
    """What is left of the results once all that a correct implementation may choose is taken out."""
    if not case["observe"]:
        return function
    return lambda *args, **kwargs: eval(case["observe"])(*function(*args, **kwargs))


def ours(case, spelling=None):
    spelling = spelling or [*case["spellings"], f"oneflow._C.{case['name']}"][0]
    return observed(case, resolve(flow, spelling))


def oracle(case):
    if case["oracle"] not in (None, "metadata"):
        return eval(case["oracle"], {"torch": torch, "functional_optim": functional_optim, "references": references})
    found = next(filter(None, (resolve(torch, spelling) for spelling in case["spellings"])), None)
    assert found, f"PyTorch has no '{case['name']}' to compare with; give the entry an 'oracle'"
    return observed(case, found)
