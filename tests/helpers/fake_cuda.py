"""A fake CUDA device. It computes on the CPU, and rejects what a real one would: mixed devices, and `numpy()`.

It checks device placement, and the code paths that depend on the device. It does not run CUDA's kernels.
"""

import contextlib
from functools import partial
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from tailtune.compute import Compute

CPU = torch.device("cpu")
CUDA = torch.device("cuda", 0)
_ACCEPT_MIXED_DEVICES = {"copy_", "ctc_loss", "_has_compatible_shallow_copy_type", "__set__", "backward"}
_READ_SHAPE_ONLY = {"view_as", "expand_as", "reshape_as", "new_tensor"}


def _is_on_cuda(tensor):
    """Read the device flag. It is an attribute of the storage, so that views and `data` share it."""
    return getattr(tensor.untyped_storage(), "is_fake_cuda", False)


def _mark_device(result, is_cuda):
    """Set the device flag of every tensor in `result`, and return `result`."""
    for tensor in tree_leaves(result):
        if isinstance(tensor, Tensor):
            tensor.untyped_storage().is_fake_cuda = is_cuda
    return result


def _is_cuda_device(value):
    return isinstance(value, torch.device | str) and str(value).startswith("cuda")


def _require_same_device(function_name, args, tensors):
    if function_name in _ACCEPT_MIXED_DEVICES | _READ_SHAPE_ONLY:
        return
    if function_name in ("__getitem__", "__setitem__") and _is_on_cuda(args[0]):  # indices may be on any device
        tensors = [value for value in args[2:] if isinstance(value, Tensor)]
    if any(tensor.ndim and not _is_on_cuda(tensor) for tensor in tensors):
        raise RuntimeError(f"{function_name}: expected all tensors to be on the same device, but found cuda:0 and cpu")


def _get_attribute(getter, tensor):
    value = getter(tensor)
    if not _is_on_cuda(tensor):
        return value
    device_attributes = {"device": CUDA, "is_cuda": True, "is_cpu": False}
    return _mark_device(device_attributes.get(getter.__self__.__name__, value), True)


def _is_destination_cuda(method_name, tensor, arguments):
    if method_name in ("cpu", "cuda"):
        return method_name == "cuda"
    destinations = [_is_on_cuda(value) for value in arguments if isinstance(value, Tensor)]
    destinations += [_is_cuda_device(value) for value in arguments if isinstance(value, torch.device | str)]
    return destinations[0] if destinations else _is_on_cuda(tensor)


def _move_tensor(method_name, tensor, *args, **kwargs):
    is_cuda = _is_destination_cuda(method_name, tensor, [*args, *kwargs.values()])
    result = tensor
    if method_name in ("to", "type_as"):
        args, kwargs = tree_map(lambda value: CPU if _is_cuda_device(value) else value, (args, kwargs))
        result = getattr(tensor, method_name)(*args, **kwargs)
    if result is tensor and is_cuda != _is_on_cuda(tensor):
        result = result.clone()
    return _mark_device(result, is_cuda)


class _FakeCudaMode(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = func.__name__
        if name == "__get__":
            return _get_attribute(func, args[0])
        if name == "__deepcopy__":
            return _mark_device(func(*args), _is_on_cuda(args[0]))
        if name in ("to", "cpu", "cuda", "type_as"):
            return _move_tensor(name, *args, **kwargs)
        if name == "_parse_to":
            return func(*args, **kwargs)
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        if name in ("numpy", "__array__") and _is_on_cuda(args[0]):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if (device := kwargs.get("device")) is not None:
            is_cuda = _is_cuda_device(device)
            result = func(*args, **{**kwargs, "device": CPU if is_cuda else device})
            if any(result is tensor and _is_on_cuda(tensor) != is_cuda for tensor in tensors):
                result = result.clone()
            return _mark_device(result, is_cuda)
        if not any(map(_is_on_cuda, tensors)):
            return func(*args, **kwargs)
        _require_same_device(name, args, tensors)
        result = func(*args, **kwargs)
        return result if name in ("copy_", "__set__") else _mark_device(result, True)


class _CpuAutocast(torch.autocast):
    def __init__(self, device_type, *args, **kwargs):
        super().__init__("cpu", *args, **kwargs)


@contextlib.contextmanager
def use_fake_cuda():
    """Make torch report one CUDA device, whose tensors are flagged CPU tensors."""
    return_values = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (7, 0),
        "is_bf16_supported": Compute.choose("cpu").dtype == torch.bfloat16,  # emulated bf16 is slow
        "is_current_stream_capturing": False,
        **dict.fromkeys(["set_device", "empty_cache", "get_rng_state", "set_rng_state", "manual_seed_all"]),
    }
    with contextlib.ExitStack() as stack:
        for name, value in return_values.items():
            stack.enter_context(mock.patch(f"torch.cuda.{name}", lambda *_, value=value, **__: value))
        stack.enter_context(mock.patch("torch.accelerator.current_accelerator", lambda *_, **__: None))
        stack.enter_context(mock.patch("torch.autocast", _CpuAutocast))
        stack.enter_context(_FakeCudaMode())
        yield


def _sample_on_cpu(sample, *args, device=None, **kwargs):
    result = sample(*args, **kwargs)
    return result if device is None else result.to(device)


@contextlib.contextmanager
def use_cuda():
    """Use the real CUDA device if there is one, and otherwise the fake one, with results comparable to the CPU's.

    Noise comes from the CPU's generator, since CUDA's gives another sequence for the same seed. TF32 is disabled.
    """
    with contextlib.ExitStack() as stack:
        if not torch.cuda.is_available():
            stack.enter_context(use_fake_cuda())
        stack.enter_context(torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False))
        for name in ("rand", "randn"):
            stack.enter_context(mock.patch(f"torch.{name}", partial(_sample_on_cpu, getattr(torch, name))))
        yield
