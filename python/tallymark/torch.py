"""Registers the operators as `torch.ops.tallymark.*`.

tallymark's functions import this when torch first traces one. A program that only loads an exported
graph imports it itself.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

from ._tensors import require_no_gradient
from ._torch_ops import OPS, Gradient, Op, gives_integers

_LIBRARY = torch.library.Library("tallymark", "DEF")


class _Recorded(_SingleLevelFunction):
    """An op in autograd's graph. Under `torch.func`, each level of transform records its own."""

    @staticmethod
    def forward(
        ctx: Any, _x: Tensor, run: Callable[[], Any], gradient: Gradient, given: Any
    ) -> Any:
        results = run()
        needs = gradient.needs(**given)
        kept, ctx.layout = tree_flatten({name: given[name] for name in needs if name != "results"})
        ctx.rule = gradient.backward
        ctx.options = tree_map_only(Tensor, lambda _: None, given)
        listed = [results] if isinstance(results, Tensor) else results
        ctx.save_for_backward(
            *kept,
            *(each if "results" in needs else None for each in listed),
        )
        return results

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        saved, kept = ctx.saved_tensors, ctx.layout.num_leaves
        arguments = ctx.options | tree_unflatten(saved[:kept], ctx.layout)
        return ctx.rule(grads, saved[kept:], **arguments), None, None, None


def _register(name: str, record: Op) -> None:
    tags = [torch.Tag.pt2_compliant_tag, *[torch.Tag.cudagraph_unsafe] * record.may_wait]
    _LIBRARY.define(name + record.signature, tags=tags)
    op = getattr(torch.ops.tallymark, name).default
    parameters = op._schema.arguments
    names = [each.name for each in parameters]
    defaults = {each.name: each.default_value for each in parameters}

    # The dispatcher leaves out the arguments that have their defaults.
    def by_name(arguments: Sequence[Any], options: dict[str, Any]) -> dict[str, Any]:
        return defaults | dict(zip(names, arguments, strict=False)) | options

    def differentiate(keys: Any, *arguments: Any, **options: Any) -> Any:
        def forward() -> Any:
            with torch._C._AutoDispatchBelowAutograd():
                return op.redispatch(keys & torch._C._after_autograd_keyset, *arguments, **options)

        def forward_for_lower_levels() -> Any:
            # They must still see what needs a derivative.
            with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
                return forward()

        given = by_name(arguments, options)
        for each in () if gives_integers(given.get("op", "")) else record.differentiable:
            if (x := given[each]) is None:
                continue
            _require_no_tangent(name, each, x)
            if record.gradient is None:
                require_no_gradient(f"{name}: {each}", x)
            elif x.requires_grad and torch.is_grad_enabled():
                with enable_single_level_autograd_function():
                    return _Recorded.apply(x, forward_for_lower_levels, record.gradient, given)  # type: ignore[attr-defined]
        return forward()

    def batched(info: Any, axes: Sequence[int | None], *arguments: Any, **options: Any) -> Any:
        moved = [_batch_first(*each, info.batch_size) for each in zip(arguments, axes, strict=True)]
        outputs = record.batched(getattr(torch.ops.tallymark, name), **by_name(moved, options))
        return outputs, None if outputs is None else 0

    def run(*arguments: Any, **options: Any) -> Any:
        with torch.no_grad():
            return record.run(**by_name(arguments, options))

    # An op that runs between two compiled graphs must not be compiled itself.
    _LIBRARY.impl(name, torch.compiler.disable(run), "CompositeExplicitAutograd")
    _LIBRARY.impl(name, torch.compiler.disable(differentiate), "Autograd", with_keyset=True)
    torch.library.register_fake(op, lambda *a, **k: record.shapes(**by_name(a, k)), lib=_LIBRARY)
    torch.library.register_vmap(op, batched, lib=_LIBRARY)


def _require_no_tangent(function: str, name: str, x: Tensor) -> None:
    if forward_ad.unpack_dual(x).tangent is not None:
        raise ValueError(
            f"{function}: {name} has a tangent, which the result cannot carry; pass {name}.detach()"
        )


def _batch_first(argument: Any, axis: Any, batch_size: int) -> Any:
    if isinstance(argument, list):
        return [_batch_first(*each, batch_size) for each in zip(argument, axis, strict=True)]
    if not isinstance(argument, Tensor):
        return argument
    return (
        argument.expand(batch_size, *argument.shape) if axis is None else argument.movedim(axis, 0)
    )


for _name, _record in OPS.items():
    _register(_name, _record)
