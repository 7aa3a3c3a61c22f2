# yaml-language-server: $schema=tools/codegen/ops.schema.json
# Every op of oneflow, each stated once. docs/adding-an-op.md explains the keys.

# Arithmetic

- op: add
  sig: "(Tensor|Scalar input, Tensor|Scalar other, *, Tensor|Scalar? alpha=None) -> Tensor"
  export: [function, method, inplace, operator +]
  rewrite: |
    if alpha is not None:
        return add_scaled(input, other, alpha)
  dtype: promote
  map: out = input + other
  linear: [[input, other]]
  grad: {input: grad, other: grad, alpha: none}
  doc: |
    ``input + alpha * other``, with broadcasting.

    >>> flow.tensor([1.0, 2.0]) + 1
    tensor([2., 3.], dtype=oneflow.float32)
  samples: ["any(), any()", "any(2, 1, 4), any(3, 1)", "any(), 2", "ints(), 0.5", "mask(), mask()",
            "any(), any(), alpha=0.5", "ints(), ints(), alpha=0.5", "any(3), any(4)"]

- op: add_scaled
  sig: "(Tensor|Scalar input, Tensor|Scalar other, Tensor|Scalar alpha) -> Tensor"
  check: |
    assert is_floating(result_type([input, other])) or not is_floating(alpha.dtype), "integers need an integer alpha"
  dtype: promote
  map: out = input + alpha * other
  linear: [[input, other]]
  grad: {input: grad, other: grad * alpha, alpha: grad * other}
  doc: Addition with a factor, in one pass.
  tested_via: [add, sub]

- op: sub
  sig: "(Tensor|Scalar input, Tensor|Scalar other, *, Tensor|Scalar? alpha=None) -> Tensor"
  export: [function, method, inplace, operator -, function subtract, method subtract]
  check: |
    assert input.dtype != bool and other.dtype != bool, "bool cannot be subtracted; use ^ or ~"
  rewrite: |
    if alpha is not None:
        return add_scaled(input, other, -alpha)
  dtype: promote
  map: out = input - other
  linear: [[input, other]]
  grad: {input: grad, other: -grad, alpha: none}
  doc: |
    ``input - alpha * other``, with broadcasting.

    >>> 5 - flow.tensor([1, 2])
    tensor([4, 3], dtype=oneflow.int64)
  samples: ["any(), any(4)", "ints(), 3", "any(), any(), alpha=2", "mask(), mask()"]

- op: rsub
  sig: "(Tensor input, Tensor|Scalar other, *, Tensor|Scalar? alpha=None) -> Tensor"
  export: [function]
  composite: sub(other, input, alpha=alpha)
  doc: "``other - alpha * input``."
  samples: ["any(), any(4)", "ints(), 3, alpha=2"]

- op: add_multiple
  sig: "(Tensor input, Tensor|Scalar alpha, Tensor other) -> Tensor"
  export: [function add, method add, inplace]
  composite: add(input, other, alpha=alpha)
  doc: The old order of the arguments.
  samples: ["any(), 0.5, any()"]

- op: sub_multiple
  sig: "(Tensor input, Tensor|Scalar alpha, Tensor other) -> Tensor"
  export: [function sub, method sub, inplace]
  composite: sub(input, other, alpha=alpha)
  doc: The old order of the arguments.
  samples: ["any(), 0.5, any()"]

- op: mul
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace, "operator *", function multiply, method multiply]
  dtype: promote
  map: out = input * other
  linear: [[input], [other]]
  grad: {input: grad * other, other: grad * input}
  doc: |
    The product, element by element.

    >>> flow.tensor([1.0, 2.0]) * 3
    tensor([3., 6.], dtype=oneflow.float32)
  samples: ["any(), any()", "any(3, 1), any(4)", "any(), 0.1", "ints(), ints()", "mask(), any()"]

- op: true_divide
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace, operator /]
  dtype: floating
  map: out = input / other
  linear: [[input]]
  grad: {input: grad / other, other: -grad * (input / other / other)}
  doc: |
    The quotient, always floating. A number is divided by, and never replaced with its reciprocal.

    >>> flow.tensor([1, 3]) / 2
    tensor([0.5000, 1.5000], dtype=oneflow.float32)
  samples: ["any(), positive()", "ints(), 4", "values(1, -1, 0), 0"]

- op: div
  sig: "(Tensor|Scalar input, Tensor|Scalar other, *, str? rounding_mode=None) -> Tensor"
  export: [function, method, inplace, function divide, method divide]
  composite: |
    if rounding_mode is None:
        return true_divide(input, other)
    if rounding_mode == "floor":
        return floor_divide(input, other)
    assert rounding_mode == "trunc", f"rounding_mode must be None, 'floor' or 'trunc', got '{rounding_mode}'"
    return trunc_divide(input, other)
  doc: |
    The quotient, rounded as ``rounding_mode`` says: None, ``"floor"`` or ``"trunc"``.

    >>> flow.div(flow.tensor([-7, 7]), 2, rounding_mode="trunc")
    tensor([-3,  3], dtype=oneflow.int64)
  samples: ["any(), positive()", "ints(), 3, rounding_mode='floor'", "ints(), -3, rounding_mode='trunc'",
            "any(), 0.3, rounding_mode='trunc'", "any(), 2, rounding_mode='up'"]

- op: trunc_divide
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  dtype: promote
  accepts: numeric
  map: out = trunc(input / other)
  grad: {input: zeros_like(grad), other: zeros_like(grad)}
  doc: The quotient, rounded towards zero.
  tested_via: [div]

- op: floor_divide
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace, operator //]
  rewrite: |
    if not is_floating(result_type([input, other])) and result_type([input, other]) != bool:
        return floor_divide_integers(input, other)
  dtype: promote
  accepts: numeric
  map: |
    rest = fmod(input, other)
    overshoots = (rest != 0) & ((rest < 0) ^ (other < 0))
    out = where(other == 0, input / other, rint((input - rest) / other) - overshoots)
  grad: {input: zeros_like(grad), other: zeros_like(grad)}
  doc: |
    The quotient, rounded down.

    >>> flow.tensor([-7, 7]) // 2
    tensor([-4,  3], dtype=oneflow.int64)
  samples: ["ints(), 3", "ints(), -2", "ints(), 0", "fixed(values(-7.5, 7.5, 1)), fixed(values(2, -2, 0))"]

- op: floor_divide_integers
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  dtype: promote
  accepts: integral
  map: |
    quotient = input / other
    out = quotient - ((quotient * other != input) & ((input ^ other) < 0))
  grad: none
  doc: As ``floor_divide``, with one division in place of two.
  tested_via: [floor_divide]

- op: fmod
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace]
  dtype: promote
  accepts: numeric
  map: out = fmod(input, other)
  grad: {input: grad, other: -grad * trunc(input / other)}
  doc: |
    The remainder with the sign of ``input``.

    >>> flow.fmod(flow.tensor([-7, 7]), 3)
    tensor([-1,  1], dtype=oneflow.int64)
  samples: ["any(), positive()", "ints(), 3", "ints(), 0"]

- op: remainder
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace, "operator %"]
  dtype: promote
  accepts: numeric
  map: |
    rest = fmod(input, other)
    out = where((rest != 0) & ((rest < 0) ^ (other < 0)), rest + other, rest)
  grad: {input: grad, other: "-grad * floor_divide(input, other)"}
  doc: |
    The remainder with the sign of ``other``.

    >>> flow.tensor([-7, 7]) % 3
    tensor([2, 1], dtype=oneflow.int64)
  samples: ["any(), positive()", "ints(), 3", "ints(), -3"]

- op: gcd
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method, inplace]
  dtype: promote
  accepts: integral
  map: out = gcd(input, other)
  grad: none
  doc: The greatest common divisor, which is never negative.
  samples: ["ints(), ints(4)", "indices(0, 12, -18, 2 ** 40), indices(0, 0, 12, 3 * 2 ** 35)", "any(), any()"]

- op: lcm
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method, inplace]
  dtype: promote
  accepts: integral
  map: out = abs(input / where(input == 0, 1, gcd(input, other)) * other)
  grad: none
  doc: The least common multiple, which is never negative.
  samples: ["ints(), ints(4)", "indices(0, 12, -18), indices(0, 0, 12)"]

- op: pow
  sig: "(Tensor|Scalar input, Tensor|Scalar exponent) -> Tensor"
  export: [function, method, inplace, "operator **"]
  rewrite: |
    if exponent.is_weak and is_floating(input.dtype):
        if float(exponent) == 2:
            return square(input)
        if float(exponent) == 3:
            return cube(input)
        if float(exponent) == 0.5:
            return sqrt(input)
        if float(exponent) == -0.5:
            return rsqrt(input)
        if float(exponent) == -1:
            return reciprocal(input)
        if float(exponent) == -2:
            return inverse_square(input)
    elif exponent.is_weak and not is_floating(exponent.dtype):
        assert int(exponent) >= 0, f"integers cannot be raised to the negative power {int(exponent)}"
  dtype: promote
  accepts: numeric
  map: out = pow(input, exponent)
  grad:
    input: where(exponent == 0, 0, grad * exponent * pow(input, exponent - 1))
    exponent: where((input == 0) & (exponent >= 0), 0, grad * out * log(input))
  doc: |
    ``input`` to the power ``exponent``.

    >>> flow.tensor([2.0, 3.0]) ** 2
    tensor([4., 9.], dtype=oneflow.float32)
  samples: ["positive(), any()", "any(), 2", "any(), 3", "any(), 4", "positive(), 0.5", "positive(), -1.3",
            "positive(), -0.5", "positive(), -1", "positive(), -2", "ints(), 3", "ints(), -1", "ints(), ints()",
            "2.5, any()"]

- op: float_power
  sig: "(Tensor|Scalar input, Tensor|Scalar exponent) -> Tensor"
  export: [function, method, inplace]
  composite: pow(cast(input, float64), exponent if exponent.is_weak else cast(exponent, float64))
  doc: "``pow``, computed in float64."
  samples: ["positive(), any()", "ints(), 3"]

- op: ldexp
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: |
    # In two steps, since the power alone may leave the range.
    half = where(abs(other) < inf, trunc(other / 2), 0)
    out = input * exp2(half) * exp2(other - half)
  grad: {input: "ldexp(grad, other)", other: "ldexp(grad * input, other) * 0.6931471805599453"}
  doc: "``input * 2 ** other``."
  samples: ["fixed(any()), ints()", "any(), any()", "fixed(values(1e-30, 1e30)), indices(140, -160)"]

- op: frexp
  sig: "(Tensor input) -> (Tensor mantissa, Tensor exponent)"
  export: [function, method]
  composite: |
    exponent = binary_exponent(input)
    return ldexp(input, -exponent), cast(exponent, int32)
  doc: The inverse of ``ldexp``, with mantissas whose size is at least a half and below one.
  samples: ["any()", "values(0, 1, -8, 0.99999994, 1e-40, 3e38, inf, nan)", "ints()"]

- op: binary_exponent
  sig: "(Tensor input) -> Tensor"
  dtype: same
  accepts: floating
  map: |
    # The logarithm may round across a whole number, so a comparison decides the side.
    nearest = rint(log2(abs(input)))
    out = where(abs(nearest) < inf, nearest + (abs(input) >= exp2(nearest)), 0)
  grad: none
  doc: The exponent of the least power of two above each element's size, or 0 where there is none.
  tested_via: [frexp]

- op: nextafter
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method, inplace]
  composite: |
    common = result_type([input, other])
    assert is_floating(common), f"expected a floating dtype, got {common}"
    start = cast(input, common)
    bits = integers_as_wide_as(common)
    infinity = reinterpret(new_full(start, [], inf), bits)
    moved = step_bits(reinterpret(start, bits), reinterpret(cast(other, common), bits), infinity)
    return stand_in_for(reinterpret(moved, common), start)
  doc: The number that follows ``input`` in the direction of ``other``.
  samples: ["any(), any(4)", "values(0, 0, inf, 1, nan, 2), values(-1, 1, 0, nan, 1, 2)", "ints(), ints()"]

- op: step_bits
  sig: "(Tensor input, Tensor other, Tensor infinity) -> Tensor"
  dtype: promote
  accepts: integral
  map: |
    # The sign and magnitude of a float become an integer in the same order.
    magnitudes = infinity | (infinity - 1)
    start = where(input < 0, -(input & magnitudes), input)
    goal = where(other < 0, -(other & magnitudes), other)
    moved = where((start < goal) == (input < 0), input - 1, input + 1)
    next = where(start == 0, (other & ~magnitudes) | 1, moved)
    out = where(abs(start) > infinity, input, where((abs(goal) > infinity) | (start == goal), other, next))
  grad: none
  doc: "``nextafter`` on the bits of floats, given those of infinity."
  tested_via: [nextafter]

- op: stand_in_for
  sig: "(Tensor input, Tensor original) -> Tensor"
  dtype: promote
  accepts: floating
  map: out = input
  grad: {input: none, original: grad}
  doc: A copy of ``input`` whose gradient goes to ``original``.
  tested_via: [nextafter]

- op: square
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  rewrite: |
    if input.dtype == bool:
        return cast(input, int64)
  dtype: promote
  map: out = input * input
  grad: {input: 2 * grad * input}
  doc: |
    Each element times itself.

    >>> flow.square(flow.tensor([2, -3]))
    tensor([4, 9], dtype=oneflow.int64)
  samples: ["any()", "ints()", "mask()"]

- op: cube
  sig: "(Tensor input) -> Tensor"
  dtype: promote
  map: out = input * input * input
  grad: {input: 3 * grad * input * input}
  doc: The third power.
  tested_via: [pow]

- op: inverse_square
  sig: "(Tensor input) -> Tensor"
  dtype: floating
  map: out = 1 / (input * input)
  grad: {input: -2 * grad * inverse_square(input) / input}
  doc: One over the square.
  tested_via: [pow]

- op: neg
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, function negative, method negative, operator -x]
  dtype: promote
  accepts: numeric
  map: out = -input
  linear: [[input]]
  grad: {input: -grad}
  doc: |
    Each element with its sign flipped.

    >>> -flow.tensor([1, -2])
    tensor([-1,  2], dtype=oneflow.int64)
  samples: ["any()", "ints()", "mask()"]

- op: positive
  sig: "(Tensor input) -> Tensor"
  export: [function, method, operator +x]
  check: |
    assert input.dtype != bool, "expected numbers, got bool"
  composite: input
  doc: The tensor itself.
  samples: ["any()", "mask()"]

- op: real
  sig: "(Tensor input) -> Tensor"
  export: [function, property, function conj, method conj, function resolve_conj, method resolve_conj]
  composite: input
  doc: The tensor itself, since no dtype is complex.
  samples: ["any()"]

- op: angle
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  dtype: floating
  map: out = where(input != input, input, where(input < 0, pi, 0))
  grad: {input: zeros_like(grad)}
  doc: Each element's angle in the complex plane, which is pi if it is negative.
  samples: ["any()", "values(nan, -inf, 0)", "ints()"]

- op: abs
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, operator abs, function absolute, method absolute]
  dtype: promote
  accepts: numeric
  map: out = abs(input)
  grad: {input: grad * sign(input)}
  doc: |
    The absolute value.

    >>> flow.abs(flow.tensor([-1.5, 2.0]))
    tensor([1.5000, 2.0000], dtype=oneflow.float32)
  samples: ["any()", "ints()", "values(0, -inf)"]

- op: sign
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, function sgn, method sgn]
  dtype: promote
  map: out = (input > 0) - (input < 0)
  grad: {input: zeros_like(grad)}
  doc: |
    -1, 0 or 1, as each element is below, at or above zero.

    >>> flow.sign(flow.tensor([-1.5, 0.0, 2.0]))
    tensor([-1.,  0.,  1.], dtype=oneflow.float32)
  samples: ["any()", "ints()", "values(nan, 0)"]

- op: maximum
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method, function max, method max]
  dtype: promote
  map: out = where((input > other) | (input != input), input, other)
  grad:
    input: where(input == other, grad / 2, where(input < other, 0, grad))
    other: where(input == other, grad / 2, where(input > other, 0, grad))
  doc: |
    The larger of each pair, or NaN if either is.

    >>> flow.maximum(flow.tensor([1, 5]), flow.tensor([3, 2]))
    tensor([3, 5], dtype=oneflow.int64)
  samples: ["any(), any(4)", "ints(), ints()", "values(nan, 1, 2), values(1, nan, 2)"]

- op: minimum
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method, function min, method min]
  dtype: promote
  map: out = where((input < other) | (input != input), input, other)
  grad:
    input: where(input == other, grad / 2, where(input > other, 0, grad))
    other: where(input == other, grad / 2, where(input < other, 0, grad))
  doc: |
    The smaller of each pair, or NaN if either is.

    >>> flow.minimum(flow.tensor([1, 5]), flow.tensor([3, 2]))
    tensor([1, 2], dtype=oneflow.int64)
  samples: ["any(), any(4)", "ints(), ints()", "values(nan, 1, 2), values(1, nan, 2)"]

- op: fmax
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method]
  dtype: promote
  map: out = where((input >= other) | (other != other), input, other)
  grad:
    input: where((input >= other) | (other != other), grad, 0)
    other: where((input >= other) | (other != other), 0, grad)
  doc: The larger of each pair; a number wins over NaN.
  samples: ["any(), any(4)", "values(nan, 1, nan), values(1, nan, nan)"]

- op: fmin
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method]
  dtype: promote
  map: out = where((input <= other) | (other != other), input, other)
  grad:
    input: where((input <= other) | (other != other), grad, 0)
    other: where((input <= other) | (other != other), 0, grad)
  doc: The smaller of each pair; a number wins over NaN.
  samples: ["any(), any(4)", "values(nan, 1, nan), values(1, nan, nan)"]

- op: clamp_min
  sig: "(Tensor input, Tensor|Scalar min) -> Tensor"
  export: [function, method, inplace]
  check: |
    if not is_floating(input.dtype):
        check_representable(min, result_type([input, min]))
  dtype: promote
  map: out = maximum(input, min)
  grad: {input: "where(input >= min, grad, 0)", min: "where(input < min, grad, 0)"}
  doc: Raises elements to at least ``min``.
  samples: ["any(), 0.1", "any(), any(4)", "ints(), 1"]

- op: clamp_max
  sig: "(Tensor input, Tensor|Scalar max) -> Tensor"
  export: [function, method, inplace]
  check: |
    if not is_floating(input.dtype):
        check_representable(max, result_type([input, max]))
  dtype: promote
  map: out = minimum(input, max)
  grad: {input: "where(input <= max, grad, 0)", max: "where(input > max, grad, 0)"}
  doc: Lowers elements to at most ``max``.
  samples: ["any(), 0.1", "any(), any(4)", "ints(), 1"]

- op: clamp
  sig: "(Tensor input, Tensor|Scalar? min=None, Tensor|Scalar? max=None) -> Tensor"
  export: [function, method, inplace, function clip, method clip]
  composite: |
    assert min is not None or max is not None, "min and max cannot both be None"
    if max is None:
        return clamp_min(input, min)
    return clamp_max(input, max) if min is None else clamp_between(input, min, max)
  doc: |
    Limits elements to the range from ``min`` to ``max``.

    >>> flow.tensor([-2, 0, 5]).clamp(-1, 1)
    tensor([-1,  0,  1], dtype=oneflow.int64)
  samples: ["any(), -0.5, 0.5", "any(), min=0.2", "any(), max=any(4)", "any(), 1, -1", "ints(), 0, 2.5", "any()"]

- op: clamp_between
  sig: "(Tensor input, Tensor|Scalar min, Tensor|Scalar max) -> Tensor"
  check: |
    if not is_floating(input.dtype):
        check_representable(min, result_type([input, min, max]))
        check_representable(max, result_type([input, min, max]))
  dtype: promote
  map: out = minimum(maximum(input, min), max)
  grad:
    input: where((input >= min) & (input <= max), grad, 0)
    min: where((input < min) & (min < max), grad, 0)
    max: where((input > max) | (max < min), grad, 0)
  doc: Applies both limits in one pass.
  tested_via: [clamp]

- op: lerp
  sig: "(Tensor input, Tensor end, Tensor|Scalar weight) -> Tensor"
  export: [function, method, inplace]
  dtype: promote
  accepts: floating
  map: out = where(abs(weight) < 0.5, input + weight * (end - input), end - (1 - weight) * (end - input))
  linear: [[input, end]]
  grad: {input: grad * (1 - weight), end: grad * weight, weight: grad * (end - input)}
  doc: |
    Moves from ``input`` towards ``end`` by the fraction ``weight``.

    >>> flow.lerp(flow.zeros(2), flow.tensor([4.0, 8.0]), 0.25)
    tensor([1., 2.], dtype=oneflow.float32)
  samples: ["any(), any(), 0.9", "any(), any(4), unit()"]

- op: addcmul
  sig: "(Tensor input, Tensor tensor1, Tensor tensor2, *, Tensor|Scalar value=1) -> Tensor"
  export: [function, method, inplace]
  dtype: promote
  accepts: numeric
  map: out = input + value * tensor1 * tensor2
  grad: {input: grad, tensor1: grad * value * tensor2, tensor2: grad * value * tensor1, value: none}
  doc: "``input + value * tensor1 * tensor2``."
  samples: ["any(), any(), any(4), value=0.5", "ints(), ints(), ints()"]

- op: addcdiv
  sig: "(Tensor input, Tensor tensor1, Tensor tensor2, *, Tensor|Scalar value=1) -> Tensor"
  export: [function, method, inplace]
  dtype: promote
  accepts: floating
  map: out = input + value * tensor1 / tensor2
  grad:
    input: grad
    tensor1: grad * value / tensor2
    tensor2: -grad * value * tensor1 / (tensor2 * tensor2)
    value: none
  doc: "``input + value * tensor1 / tensor2``."
  samples: ["any(), any(), positive(4), value=0.5"]

- op: addcmul_multiple
  sig: "(Tensor input, float value, Tensor tensor1, Tensor tensor2) -> Tensor"
  export: [function addcmul, method addcmul, inplace]
  composite: addcmul(input, tensor1, tensor2, value=value)
  doc: The old order of the arguments.
  samples: ["any(), 0.5, any(), positive()"]

- op: addcdiv_multiple
  sig: "(Tensor input, float value, Tensor tensor1, Tensor tensor2) -> Tensor"
  export: [function addcdiv, method addcdiv, inplace]
  composite: addcdiv(input, tensor1, tensor2, value=value)
  doc: The old order of the arguments.
  samples: ["any(), 0.5, any(), positive()"]

- op: atan2
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method, inplace, function arctan2, method arctan2]
  dtype: floating
  map: out = atan2(input, other)
  grad:
    input: grad * other / where((input == 0) & (other == 0), 1, input * input + other * other)
    other: -grad * input / where((input == 0) & (other == 0), 1, input * input + other * other)
  doc: The angle of the point whose y is ``input`` and whose x is ``other``.
  samples: ["any(), any(4)", "values(0, 0, 1), values(0, -1, 0)"]

- op: hypot
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method, inplace]
  dtype: promote
  accepts: floating
  map: |
    longer = maximum(abs(input), abs(other))
    ratio = where(longer == 0, 0, minimum(abs(input), abs(other)) / longer)
    out = where(isinf(input) | isinf(other), inf, longer * sqrt(1 + ratio * ratio))
  grad: {input: grad * input / out, other: grad * other / out}
  doc: "``sqrt(input ** 2 + other ** 2)``, without overflow."
  samples: ["any(), any(4)", "values(0, 1e30, inf), values(0, 1e30, nan)"]

- op: copysign
  sig: "(Tensor input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = copysign(input, other)
  grad: {input: grad * sign(input) * sign(out), other: zeros_like(grad)}
  doc: The magnitude of ``input`` with the sign of ``other``.
  samples: ["any(), any(4)", "ints(), -0.0"]

- op: heaviside
  sig: "(Tensor input, Tensor values) -> Tensor"
  export: [function, method, inplace]
  dtype: same
  map: out = where(input == 0, values, input > 0)
  grad: none
  doc: 0 below zero, 1 above it, and ``values`` at zero.
  samples: ["ints(), ints(4)", "fixed(values(-1, 0, 2)), fixed(values(0.5))"]

- op: logaddexp
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method]
  dtype: promote
  accepts: floating
  map: out = maximum(input, other) + log1p(exp(where(input == other, 0, -abs(input - other))))
  grad:
    input: grad / (1 + exp(other - input))
    other: grad / (1 + exp(input - other))
  doc: "``log(exp(input) + exp(other))``, without overflow."
  samples: ["any(), any(4)", "values(1000, -inf, inf, -inf), values(1000, -inf, inf, 2)"]

- op: logaddexp2
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method]
  dtype: promote
  accepts: floating
  map: out = maximum(input, other) + log1p(exp2(where(input == other, 0, -abs(input - other)))) / 0.6931471805599453
  grad:
    input: grad / (1 + exp2(other - input))
    other: grad / (1 + exp2(input - other))
  doc: "``log2(2 ** input + 2 ** other)``, without overflow."
  samples: ["any(), any(4)", "values(1000, -inf), values(1000, -inf)"]

- op: xlogy
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace, special]
  dtype: floating
  map: out = where((input == 0) & (other == other), 0, input * log(other))
  grad:
    input: where((input == 0) & (other <= 0), 0, xlogy(grad, other))
    other: grad * input / other
  doc: "``input * log(other)``, but 0 where ``input`` is."
  samples: ["any(), positive(4)", "ints(), 2", "values(0, 0, 0, 1), values(0, nan, -1, 0)"]

- op: xlog1py
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [special]
  dtype: floating
  map: out = where((input == 0) & (other == other), 0, input * log1p(other))
  grad:
    input: where((input == 0) & (other <= -1), 0, xlog1py(grad, other))
    other: grad * input / (other + 1)
  doc: "``input * log1p(other)``, but 0 where ``input`` is."
  samples: ["any(), positive(4)", "values(0, 0, 1), values(-1, nan, -1)"]

# Functions of one argument

- op: exp
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = exp(input)
  grad: {input: "grad * out"}
  doc: |
    ``e`` to the power of each element.

    >>> flow.exp(flow.tensor([0.0, 1.0]))
    tensor([1.0000, 2.7183], dtype=oneflow.float32)
  samples: ["any()", "ints()", "values(-inf, -200, 0, 200, nan)"]

- op: exp2
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, special]
  dtype: floating
  map: out = exp2(input)
  grad: {input: grad * out * 0.6931471805599453}
  doc: |
    2 to the power of each element.

    >>> flow.exp2(flow.tensor([-1.0, 3.0]))
    tensor([0.5000, 8.0000], dtype=oneflow.float32)
  samples: ["any()", "ints()", "values(-inf, -140, 127, 2000, nan)"]

- op: expm1
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, special]
  dtype: floating
  map: out = expm1(input)
  grad: {input: "grad * (out + 1)"}
  doc: |
    ``exp(input) - 1``, accurate near zero.

    >>> flow.expm1(flow.tensor([0.0, 1.0]))
    tensor([0.0000, 1.7183], dtype=oneflow.float32)
  samples: ["any()", "values(1e-10, -inf, inf)"]

- op: log
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = log(input)
  grad: {input: "grad / input"}
  doc: |
    The natural logarithm.

    >>> flow.log(flow.tensor([1.0, 10.0]))
    tensor([0.0000, 2.3026], dtype=oneflow.float32)
  samples: ["positive()", "values(0, -1, inf)"]

- op: log2
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = log2(input)
  grad: {input: "grad / (input * 0.6931471805599453)"}
  doc: |
    The logarithm to base 2.

    >>> flow.log2(flow.tensor([1.0, 10.0]))
    tensor([0.0000, 3.3219], dtype=oneflow.float32)
  samples: ["positive()"]

- op: log10
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = log10(input)
  grad: {input: "grad / (input * 2.302585092994046)"}
  doc: |
    The logarithm to base 10.

    >>> flow.log10(flow.tensor([1.0, 20.0]))
    tensor([0.0000, 1.3010], dtype=oneflow.float32)
  samples: ["positive()"]

- op: log1p
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, special]
  dtype: floating
  map: out = log1p(input)
  grad: {input: "grad / (input + 1)"}
  doc: |
    ``log(1 + input)``, accurate near zero.

    >>> flow.log1p(flow.tensor([0.0, 1.0]))
    tensor([0.0000, 0.6931], dtype=oneflow.float32)
  samples: ["positive()", "values(1e-10, -1, -2)"]

- op: sqrt
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = sqrt(input)
  grad: {input: "grad / (2 * out)"}
  doc: |
    The square root.

    >>> flow.sqrt(flow.tensor([4.0, 9.0]))
    tensor([2., 3.], dtype=oneflow.float32)
  samples: ["positive()", "values(0, -1, inf)"]

- op: rsqrt
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = 1 / sqrt(input)
  grad: {input: "-0.5 * grad * out * out * out"}
  doc: |
    One over the square root.

    >>> flow.rsqrt(flow.tensor([4.0, 16.0]))
    tensor([0.5000, 0.2500], dtype=oneflow.float32)
  samples: ["positive()"]

- op: reciprocal
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = 1 / input
  grad: {input: "-grad * out * out"}
  doc: |
    One over each element.

    >>> flow.reciprocal(flow.tensor([2.0, 4.0]))
    tensor([0.5000, 0.2500], dtype=oneflow.float32)
  samples: ["positive()", "values(0, -0.0, inf)"]

- op: sin
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = sin(input)
  grad: {input: "grad * cos(input)"}
  doc: |
    The sine of angles in radians.

    >>> flow.sin(flow.tensor([0.0, 1.0]))
    tensor([0.0000, 0.8415], dtype=oneflow.float32)
  samples: ["any()", "values(1e6, inf)"]

- op: cos
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = cos(input)
  grad: {input: "-grad * sin(input)"}
  doc: |
    The cosine of angles in radians.

    >>> flow.cos(flow.tensor([0.0, 1.0]))
    tensor([1.0000, 0.5403], dtype=oneflow.float32)
  samples: ["any()"]

- op: tan
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: out = tan(input)
  grad: {input: "grad * (1 + out * out)"}
  doc: |
    The tangent of angles in radians.

    >>> flow.tan(flow.tensor([0.0, 1.0]))
    tensor([0.0000, 1.5574], dtype=oneflow.float32)
  samples: ["unit()"]

- op: asin
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, function arcsin, method arcsin]
  dtype: floating
  map: out = asin(input)
  grad: {input: "grad * rsqrt(1 - input * input)"}
  doc: |
    The inverse sine.

    >>> flow.asin(flow.tensor([0.0, 1.0]))
    tensor([0.0000, 1.5708], dtype=oneflow.float32)
  samples: ["unit()"]

- op: acos
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, function arccos, method arccos]
  dtype: floating
  map: out = acos(input)
  grad: {input: "-grad * rsqrt(1 - input * input)"}
  doc: |
    The inverse cosine.

    >>> flow.acos(flow.tensor([0.0, 1.0]))
    tensor([1.5708, 0.0000], dtype=oneflow.float32)
  samples: ["unit()"]

- op: atan
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, function arctan, method arctan]
  dtype: floating
  map: out = atan(input)
  grad: {input: "grad / (1 + input * input)"}
  doc: |
    The inverse tangent.

    >>> flow.atan(flow.tensor([0.0, 1.0]))
    tensor([0.0000, 0.7854], dtype=oneflow.float32)
  samples: ["any()"]

- op: sinh
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: |
    # From half the argument, since exp overflows a little before sinh does.
    excess = expm1(abs(input) / 2)
    decay = 1 / (excess + 1)
    out = copysign(where(excess == inf, inf, (excess + excess * decay) * ((excess + 1 + decay) / 2)), input)
  grad: {input: grad * cosh(input)}
  doc: The hyperbolic sine.
  samples: ["any()", "ints()", "values(1e-10, -89, inf, nan)"]

- op: cosh
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: floating
  map: |
    root = exp(abs(input) / 2)
    out = root / 2 * root + 0.5 / (root * root)
  grad: {input: grad * sinh(input)}
  doc: The hyperbolic cosine.
  samples: ["any()", "values(0, -89, inf, nan)"]

- op: asinh
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, function arcsinh, method arcsinh]
  dtype: floating
  map: |
    size = abs(input)
    huge = size > 1e15
    logarithm = log1p(where(huge, size, size + size * size / (1 + sqrt(1 + size * size))))
    out = copysign(where(huge, logarithm + 0.6931471805599453, logarithm), input)
  grad: {input: grad * rsqrt(input * input + 1)}
  doc: The inverse hyperbolic sine.
  samples: ["any()", "values(1e-10, -1e30, inf, nan)"]

- op: acosh
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, function arccosh, method arccosh]
  dtype: floating
  map: |
    huge = input > 1e15
    logarithm = log1p(where(huge, input, input - 1 + sqrt((input - 1) * (input + 1))))
    out = where(input < 1, nan, where(huge, logarithm + 0.6931471805599453, logarithm))
  grad: {input: grad * rsqrt(input * input - 1)}
  doc: The inverse hyperbolic cosine.
  samples: ["positive()", "values(1.5, 2, 30)", "values(1, 1e30, -1e10, inf, nan)"]

- op: atanh
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, function arctanh, method arctanh]
  dtype: floating
  map: out = copysign(log1p(2 * abs(input) / (1 - abs(input))) / 2, input)
  grad: {input: grad / (1 - input * input)}
  doc: The inverse hyperbolic tangent.
  samples: ["unit()", "values(-1, -1e-10, 1, 2, inf)"]

- op: sinc
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, special]
  dtype: floating
  map: out = where(input == 0, 1, sin(pi * input) / (pi * input))
  grad: {input: "grad * (cos(pi * input) - out) / where(input == 0, 1, input)"}
  doc: "``sin(pi * input) / (pi * input)``, and 1 at zero."
  samples: ["any()", "ints()"]

- op: deg2rad
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  composite: input * (pi / 180)
  doc: Degrees as radians.
  samples: ["any()", "ints()"]

- op: rad2deg
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  composite: input * (180 / pi)
  doc: Radians as degrees.
  samples: ["any()"]

- op: logit
  sig: "(Tensor input, float? eps=None) -> Tensor"
  export: [function, method, inplace, special]
  composite: log_odds(input if eps is None else clamp(input, eps, 1 - eps))
  doc: The inverse of ``sigmoid``. With ``eps``, the input is first kept that far from 0 and 1.
  samples: ["unit()", "any(), 0.1", "values(0, 1, 2)"]

- op: log_odds
  sig: "(Tensor input) -> Tensor"
  dtype: floating
  map: out = log(input / (1 - input))
  grad: {input: grad / (input * (1 - input))}
  doc: The inverse of ``sigmoid``.
  tested_via: [logit]

- op: erf
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, special]
  dtype: floating
  map: out = erf(input)
  grad: {input: "grad * 1.1283791670955126 * exp(-input * input)"}
  doc: |
    The Gauss error function.

    >>> flow.erf(flow.tensor([0.0, 1.0]))
    tensor([0.0000, 0.8427], dtype=oneflow.float32)
  samples: ["any()"]

- op: erfc
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, special]
  dtype: floating
  map: out = erfc(input)
  grad: {input: grad * -1.1283791670955126 * exp(-input * input)}
  doc: "``1 - erf(input)``, accurate where that is tiny."
  samples: ["any()", "values(-inf, -5, 0, 9, inf, nan)"]

- op: erfcx
  sig: "(Tensor input) -> Tensor"
  export: [special]
  dtype: floating
  map: |
    # Laplace's continued fraction takes over before erfc underflows.
    x = input
    tail = x + 3 / (x + 3.5 / (x + 4 / (x + 4.5 / (x + 5 / x))))
    fraction = x + 0.5 / (x + 1 / (x + 1.5 / (x + 2 / (x + 2.5 / tail))))
    out = where(x > 7, 0.5641895835477563 / fraction, exp(x * x) * erfc(x))
  grad: {input: grad * (2 * input * out - 1.1283791670955126)}
  doc: "``exp(input ** 2) * erfc(input)``, which stays in range for a large input."
  samples: ["any()", "values(-30, -3, 0, 4, 6.9, 7.1, 30, 1e20, inf, nan)", "ints()"]

- op: erfinv
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, special]
  dtype: floating
  map: out = erfinv(input)
  grad: {input: grad * 0.886226925452758 * exp(out * out)}
  doc: The inverse of ``erf``.
  samples: ["unit()", "values(-1, -0.9999, -1e-8, 0, 1, 2, nan)"]

- op: ndtr
  sig: "(Tensor input) -> Tensor"
  export: [special]
  dtype: floating
  map: out = erfc(input * -0.7071067811865476) / 2
  grad: {input: grad * 0.3989422804014327 * exp(-input * input / 2)}
  doc: The distribution function of the standard normal distribution.
  samples: ["any()"]

- op: log_ndtr
  sig: "(Tensor input) -> Tensor"
  export: [special]
  dtype: floating
  map: |
    tail = ndtr(-abs(input))
    s = 1 / (input * input)
    series = s * (s * (3 + s * (s * (105 + s * (s * (10395 - s * 135135) - 945)) - 15)) - 1)
    far = input < -12
    logarithm = log(where(far, (1 + series) * -0.3989422804014327 / input, tail))
    out = where(input > 0, log1p(-tail), logarithm - where(far, input * input / 2, 0))
  grad: {input: grad * 0.3989422804014327 * exp(-input * input / 2 - out)}
  doc: The logarithm of ``ndtr``, which does not underflow.
  samples: ["any()", "fixed(values(-inf, -1000, -12.5, -11.5, 9, inf, nan))"]

- op: ndtri
  sig: "(Tensor input) -> Tensor"
  export: [special]
  dtype: floating
  map: |
    # In the tails, Hastings's estimate is corrected by a Taylor series of the inverse.
    tail = minimum(input, 1 - input)
    t = sqrt(-2 * log(tail))
    x = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    u = (ndtr(-x) / tail - 1) * exp((x - t) * (x + t) / 2) * 2.5066282746310002
    far = where(tail == 0, inf, x + u * (1 + u * (x / 2 + u * (1 + 2 * x * x + u * x * (7 + 6 * x * x) / 4) / 6)))
    out = where(tail > 0.01, erfinv(2 * input - 1) * 1.4142135623730951, copysign(far, input - 0.5))
  grad: {input: grad * 2.5066282746310002 * exp(out * out / 2)}
  doc: The inverse of ``ndtr``.
  samples: ["unit()", "values(0, 1e-30, 1e-6, 0.009, 0.999, 1, 2)"]

- op: entr
  sig: "(Tensor input) -> Tensor"
  export: [special]
  dtype: floating
  map: out = where(input < 0, -inf, -xlogy(input, input))
  grad: {input: -grad * (1 + log(input))}
  doc: "``-input * log(input)``; 0 at zero and ``-inf`` below."
  samples: ["unit()", "values(-1, 0, nan)"]

- op: lgamma
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, special gammaln]
  dtype: floating
  map: out = lgamma(input)
  grad: {input: grad * digamma(input)}
  doc: The logarithm of the gamma function's absolute value.
  samples: ["positive()", "values(-2.5, -0.3, 40)", "values(-1, 0, inf, nan)"]

- op: mvlgamma
  sig: "(Tensor input, int p) -> Tensor"
  export: [function, method, inplace, special multigammaln]
  composite: |
    assert p >= 1, f"p must be at least 1, got {p}"
    halves = arange(p, dtype=input.dtype if is_floating(input.dtype) else default_dtype()) / 2
    return sum(lgamma(unsqueeze(input, -1) - halves), -1) + float(p) * (p - 1) / 4 * 1.1447298858494002
  doc: The logarithm of the multivariate gamma function of dimension ``p``.
  samples: ["values(1.5, 2, 9), 3", "positive(), 1", "positive(), 0"]

- op: digamma
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, special, special psi]
  dtype: floating
  map: out = digamma(input)
  grad: {input: "grad * zeta(2, input)"}
  doc: The derivative of ``lgamma``.
  samples: ["positive()", "values(-2.5, -0.3, 1e6)", "values(-1, 0, -0.0, inf, nan)"]

- op: polygamma
  sig: "(int n, Tensor input) -> Tensor"
  export: [function, special]
  composite: |
    assert n >= 0, f"n cannot be negative, got {n}"
    return digamma(input) if n == 0 else zeta(n + 1.0, input) * (factorial(n) if n % 2 == 1 else -factorial(n))
  doc: The ``n``-th derivative of ``digamma``.
  samples: ["0, positive()", "2, positive()", "3, values(-1.5, 20)", "-1, any()"]

- op: polygamma_method
  sig: "(Tensor input, int n) -> Tensor"
  export: [method polygamma, inplace]
  composite: polygamma(n, input)
  doc: The ``n``-th derivative of ``digamma``.
  samples: ["positive(), 2"]

- op: zeta
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [special]
  dtype: floating
  map: out = zeta(input, other)
  grad:
    input: raise NotImplementedError("zeta has no gradient for its exponent")
    other: -grad * input * zeta(input + 1, other)
  doc: The Hurwitz zeta function, the sum of ``(k + other) ** -input`` over k from 0 on.
  samples: ["2.5, positive()", "fixed(values(1, 0.5, 2, 3, 2.5, 2)), fixed(values(1, 1, -1.5, -40.25, -1.5, -2))"]

- op: i0e
  sig: "(Tensor input) -> Tensor"
  export: [special]
  dtype: floating
  map: out = scaled_bessel(0, input)
  grad: {input: grad * (i1e(input) - sign(input) * out)}
  doc: "``i0(input) * exp(-abs(input))``, which does not overflow."
  samples: ["any()", "fixed(values(0, -19.5, 20.5, 1e6, inf, nan))"]

- op: i1e
  sig: "(Tensor input) -> Tensor"
  export: [special]
  dtype: floating
  map: out = scaled_bessel(1, input)
  grad: {input: "grad * where(input == 0, 0.5, i0e(input) - out * (sign(input) + 1 / where(input == 0, 1, input)))"}
  doc: "``i1(input) * exp(-abs(input))``, which does not overflow."
  samples: ["any()", "fixed(values(0, -19.5, -20.5, 1e6, inf, nan))"]

- op: i0
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, special, special modified_bessel_i0]
  dtype: floating
  map: out = i0e(input) * exp(abs(input))
  grad: {input: grad * i1(input)}
  doc: The modified Bessel function of the first kind, of order 0.
  samples: ["any()", "ints()"]

- op: i1
  sig: "(Tensor input) -> Tensor"
  export: [special, special modified_bessel_i1]
  dtype: floating
  map: out = i1e(input) * exp(abs(input))
  grad: {input: "grad * where(input == 0, 0.5, i0(input) - out / where(input == 0, 1, input))"}
  doc: The modified Bessel function of the first kind, of order 1.
  samples: ["any()"]

- op: floor
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: promote
  accepts: numeric
  map: out = floor(input)
  grad: {input: "zeros_like(grad)"}
  doc: |
    Rounds down.

    >>> flow.floor(flow.tensor([-1.5, 2.5]))
    tensor([-2.,  2.], dtype=oneflow.float32)
  samples: ["any()", "ints()", "values(-2.5, -0.5, 0.5, 1.5, 1e20, nan)"]

- op: ceil
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: promote
  accepts: numeric
  map: out = ceil(input)
  grad: {input: "zeros_like(grad)"}
  doc: |
    Rounds up.

    >>> flow.ceil(flow.tensor([-1.5, 2.5]))
    tensor([-1.,  3.], dtype=oneflow.float32)
  samples: ["any()", "ints()", "values(-2.5, -0.5, 0.5, 1.5, 1e20, nan)"]

- op: trunc
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, function fix, method fix]
  dtype: promote
  accepts: numeric
  map: out = trunc(input)
  grad: {input: "zeros_like(grad)"}
  doc: |
    Rounds towards zero.

    >>> flow.trunc(flow.tensor([-1.5, 2.5]))
    tensor([-1.,  2.], dtype=oneflow.float32)
  samples: ["any()", "ints()", "values(-2.5, -0.5, 0.5, 1.5, 1e20, nan)"]

- op: round
  sig: "(Tensor input, *, int decimals=0) -> Tensor"
  export: [function, method, inplace, special]
  rewrite: |
    if decimals != 0:
        assert is_floating(input.dtype), f"decimals needs a floating dtype, got {input.dtype}"
        wide = cast(input, widened(input.dtype))
        scale = 10.0 ** larger(decimals, -decimals)
        return cast(round(wide * scale) / scale if decimals > 0 else round(wide / scale) * scale, input.dtype)
  dtype: promote
  accepts: numeric
  map: out = rint(input)
  grad: {input: "zeros_like(grad)"}
  doc: |
    Rounds to the nearest integer, or to ``decimals`` places. Ties go to the even neighbour.

    >>> flow.round(flow.tensor([-1.5, 2.5]))
    tensor([-2.,  2.], dtype=oneflow.float32)
  samples: ["any()", "ints()", "any(), decimals=2", "values(1250, -17), decimals=-1",
            "values(-2.5, -0.5, 0.5, 1.5, 1e20, nan)"]

- op: frac
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace]
  dtype: promote
  accepts: floating
  map: out = input - trunc(input)
  grad: {input: grad}
  doc: The fractional part, with the sign of ``input``.
  samples: ["any()", "values(-2.5, 3, inf)"]

- op: nan_to_num
  sig: "(Tensor input, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor"
  export: [function, method, inplace]
  composite: |
    if not is_floating(input.dtype):
        return clone(input)
    highest = largest_finite(input.dtype)
    lowest = -highest if neginf is None else neginf
    return replace_nonfinite(input, 0.0 if nan is None else nan, highest if posinf is None else posinf, lowest)
  doc: Replaces NaN and the infinities, by default with zero and the dtype's extremes.
  samples: ["any()", "ints()", "values(nan, inf, -inf, 1)", "values(nan, inf, -inf, 1), 2.0, 3.0, -4.0"]

- op: replace_nonfinite
  sig: "(Tensor input, float for_nan, float highest, float lowest) -> Tensor"
  dtype: floating
  map: out = where(input != input, for_nan, where(input == inf, highest, where(input == -inf, lowest, input)))
  grad: {input: "where(isfinite(input), grad, 0)"}
  doc: Replaces NaN and the infinities.
  tested_via: [nan_to_num]

# Comparisons and logic

- op: eq
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor<bool>"
  export: [function, method, inplace, "operator =="]
  dtype: promote
  map: out = input == other
  doc: |
    Where ``input`` equals ``other``.

    >>> flow.tensor([1, 2, 3]) == 2
    tensor([False,  True, False], dtype=oneflow.bool)
  samples: ["ints(), ints(4)", "ints(), 0.5", "values(nan, 1, nan), values(1, nan, nan)"]

- op: ne
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor<bool>"
  export: [function, method, inplace, "operator !=", function not_equal, method not_equal]
  dtype: promote
  map: out = input != other
  doc: |
    Where ``input`` differs from ``other``.

    >>> flow.tensor([1, 2, 3]) != 2
    tensor([ True, False,  True], dtype=oneflow.bool)
  samples: ["ints(), ints(4)", "ints(), 0.5", "values(nan, 1, nan), values(1, nan, nan)"]

- op: lt
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor<bool>"
  export: [function, method, inplace, "operator <", function less, method less]
  dtype: promote
  map: out = input < other
  doc: |
    Where ``input`` is less than ``other``.

    >>> flow.tensor([1, 2, 3]) < 2
    tensor([ True, False, False], dtype=oneflow.bool)
  samples: ["ints(), ints(4)", "ints(), 0.5", "values(nan, 1, nan), values(1, nan, nan)"]

- op: le
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor<bool>"
  export: [function, method, inplace, "operator <=", function less_equal, method less_equal]
  dtype: promote
  map: out = input <= other
  doc: |
    Where ``input`` is at most ``other``.

    >>> flow.tensor([1, 2, 3]) <= 2
    tensor([ True,  True, False], dtype=oneflow.bool)
  samples: ["ints(), ints(4)", "ints(), 0.5", "values(nan, 1, nan), values(1, nan, nan)"]

- op: gt
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor<bool>"
  export: [function, method, inplace, "operator >", function greater, method greater]
  dtype: promote
  map: out = input > other
  doc: |
    Where ``input`` is greater than ``other``.

    >>> flow.tensor([1, 2, 3]) > 2
    tensor([False, False,  True], dtype=oneflow.bool)
  samples: ["ints(), ints(4)", "ints(), 0.5", "values(nan, 1, nan), values(1, nan, nan)"]

- op: ge
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor<bool>"
  export: [function, method, inplace, "operator >=", function greater_equal, method greater_equal]
  dtype: promote
  map: out = input >= other
  doc: |
    Where ``input`` is at least ``other``.

    >>> flow.tensor([1, 2, 3]) >= 2
    tensor([False,  True,  True], dtype=oneflow.bool)
  samples: ["ints(), ints(4)", "ints(), 0.5", "values(nan, 1, nan), values(1, nan, nan)"]

- op: logical_and
  sig: "(Tensor input, Tensor other) -> Tensor<bool>"
  export: [function, method, inplace]
  dtype: promote
  map: out = (input != 0) & (other != 0)
  doc: |
    Where both operands are not zero.

    >>> flow.logical_and(flow.tensor([0, 1, 2]), flow.tensor([0, 0, 4]))
    tensor([False, False,  True], dtype=oneflow.bool)
  samples: ["mask(), mask(4)", "ints(), any()"]

- op: bitwise_and
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace, "operator &"]
  dtype: promote
  accepts: integral
  map: out = input & other
  grad: none
  doc: |
    The bits that are set in both operands.

    >>> flow.tensor([3, 5]) & 6
    tensor([2, 4], dtype=oneflow.int64)
  samples: ["ints(), ints(4)", "mask(), mask()", "ints(), 3", "any(), any()"]

- op: logical_or
  sig: "(Tensor input, Tensor other) -> Tensor<bool>"
  export: [function, method, inplace]
  dtype: promote
  map: out = (input != 0) | (other != 0)
  doc: |
    Where at least one operand is not zero.

    >>> flow.logical_or(flow.tensor([0, 1, 2]), flow.tensor([0, 0, 4]))
    tensor([False,  True,  True], dtype=oneflow.bool)
  samples: ["mask(), mask(4)", "ints(), any()"]

- op: bitwise_or
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace, "operator |"]
  dtype: promote
  accepts: integral
  map: out = input | other
  grad: none
  doc: |
    The bits that are set in at least one operand.

    >>> flow.tensor([3, 5]) | 6
    tensor([7, 7], dtype=oneflow.int64)
  samples: ["ints(), ints(4)", "mask(), mask()", "ints(), 3", "any(), any()"]

- op: logical_xor
  sig: "(Tensor input, Tensor other) -> Tensor<bool>"
  export: [function, method, inplace]
  dtype: promote
  map: out = (input != 0) ^ (other != 0)
  doc: |
    Where exactly one operand is not zero.

    >>> flow.logical_xor(flow.tensor([0, 1, 2]), flow.tensor([0, 0, 4]))
    tensor([False,  True, False], dtype=oneflow.bool)
  samples: ["mask(), mask(4)", "ints(), any()"]

- op: bitwise_xor
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace, "operator ^"]
  dtype: promote
  accepts: integral
  map: out = input ^ other
  grad: none
  doc: |
    The bits that are set in exactly one operand.

    >>> flow.tensor([3, 5]) ^ 6
    tensor([5, 3], dtype=oneflow.int64)
  samples: ["ints(), ints(4)", "mask(), mask()", "ints(), 3", "any(), any()"]

- op: logical_not
  sig: "(Tensor input) -> Tensor<bool>"
  export: [function, method, inplace]
  dtype: promote
  map: out = input == 0
  doc: Where the input is zero.
  samples: ["mask()", "values(0, nan, 2)"]

- op: bitwise_not
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, operator ~x]
  rewrite: |
    if input.dtype == bool:
        return logical_not(input)
  dtype: promote
  accepts: integral
  map: out = ~input
  grad: none
  doc: |
    Each bit flipped.

    >>> ~flow.tensor([True, False])
    tensor([False,  True], dtype=oneflow.bool)
  samples: ["ints()", "mask()"]

- op: bitwise_left_shift
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace, "operator <<"]
  dtype: promote
  accepts: integral
  map: out = shift_left(input, other)
  grad: none
  doc: The bits moved ``other`` places up.
  samples: ["ints(), 3", "ints(), index(70, 3, 4)", "ints(), ints()"]

- op: bitwise_right_shift
  sig: "(Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function, method, inplace, "operator >>"]
  dtype: promote
  accepts: integral
  map: out = shift_right(input, other)
  grad: none
  doc: The bits moved ``other`` places down, keeping the sign.
  samples: ["ints(), 1", "ints(), index(70, 3, 4)", "ints(), ints()"]

- op: isnan
  sig: "(Tensor input) -> Tensor<bool>"
  export: [function, method]
  dtype: promote
  map: out = input != input
  doc: Where the input is not a number.
  samples: ["any()", "values(nan, inf, 1)", "ints()"]

- op: isinf
  sig: "(Tensor input) -> Tensor<bool>"
  export: [function, method]
  rewrite: |
    if not is_floating(input.dtype):
        return zeros_like(input, dtype=bool)
  dtype: floating
  map: out = abs(input) == inf
  doc: Where the input is infinite.
  samples: ["any()", "values(nan, inf, -inf, 1)", "ints()"]

- op: isposinf
  sig: "(Tensor input) -> Tensor<bool>"
  export: [function, method]
  composite: input == inf if is_floating(input.dtype) else isinf(input)
  doc: Where the input is positive infinity.
  samples: ["any()", "values(nan, inf, -inf, 1)", "ints()"]

- op: isneginf
  sig: "(Tensor input) -> Tensor<bool>"
  export: [function, method]
  composite: input == -inf if is_floating(input.dtype) else isinf(input)
  doc: Where the input is negative infinity.
  samples: ["any()", "values(nan, inf, -inf, 1)"]

- op: signbit
  sig: "(Tensor input) -> Tensor<bool>"
  export: [function, method]
  rewrite: |
    if not is_floating(input.dtype):
        return input < 0
  dtype: floating
  map: out = copysign(1, input) < 0
  doc: Where the sign is negative, that of zero included.
  samples: ["values(-0.0, 0, -inf, 1)", "ints()"]

- op: isfinite
  sig: "(Tensor input) -> Tensor<bool>"
  export: [function, method]
  rewrite: |
    if not is_floating(input.dtype):
        return ones_like(input, dtype=bool)
  dtype: floating
  map: out = abs(input) < inf
  doc: Where the input is neither infinite nor NaN.
  samples: ["any()", "values(nan, inf, -inf, 1)", "ints()"]

- op: isreal
  sig: "(Tensor input) -> Tensor<bool>"
  export: [function, method]
  composite: ones_like(input, dtype=bool)
  doc: Where the input has no imaginary part, which is everywhere.
  samples: ["any()"]

- op: isclose
  sig: "(Tensor input, Tensor other, float rtol=1e-5, float atol=1e-8, bool equal_nan=False) -> Tensor<bool>"
  export: [function, method]
  composite: |
    assert input.dtype == other.dtype, f"input is {input.dtype}, but other is {other.dtype}"
    assert rtol >= 0 and atol >= 0, f"tolerances cannot be negative, got rtol {rtol} and atol {atol}"
    wide = widened(input.dtype) if is_floating(input.dtype) else float64
    error = abs(cast(input, wide) - cast(other, wide))
    close = (input == other) | (isfinite(error) & (error <= atol + rtol * abs(cast(other, wide))))
    return close | (isnan(input) & isnan(other)) if equal_nan else close
  doc: Where ``abs(input - other) <= atol + rtol * abs(other)``.
  samples: ["any(), any(), 0.5, 0.5", "ints(), ints()", "values(nan, inf, 1), values(nan, inf, inf), equal_nan=True"]

- op: allclose
  sig: "(Tensor input, Tensor other, float rtol=1e-5, float atol=1e-8, bool equal_nan=False) -> bool"
  export: [function, method]
  composite: all(isclose(input, other, rtol, atol, equal_nan))
  doc: |
    Whether ``isclose`` holds everywhere.

    >>> flow.allclose(flow.ones(2), flow.ones(2) + 1e-6)
    True
  samples: ["any(), any()", "any(), any(), atol=100.0"]

- op: equal
  sig: "(Tensor input, Tensor other) -> bool"
  export: [function, method]
  composite: |
    if input.shape != other.shape:
        return full([], False)
    # Tensors that differ mostly do so from the start.
    if input.numel > 2 ** 14 and is_local(input.device) and can_view(input, [input.numel]) and can_view(other, [input.numel]):
        start = all(narrow(flatten(input), 0, 0, 64) == narrow(flatten(other), 0, 0, 64))
        if not bool(start):
            return start
    return all(input == other)
  doc: Whether two tensors have the same shape and elements.
  samples: ["any(), any()", "values(1, 2), values(1, 2)", "any(3), any(4)"]

- op: is_nonzero
  sig: "(Tensor input) -> bool"
  export: [function, method]
  composite: |
    check_single_values([input])
    return input != 0
  doc: Whether the only element is not zero.
  samples: ["values(0)", "scalar()", "any()"]

- op: isin
  sig: >-
    (Tensor|Scalar elements, Tensor|Scalar test_elements, *, bool assume_unique=False, bool invert=False)
    -> Tensor<bool>
  export: [function]
  composite: |
    if test_elements.numel == 0:
        return full_like(elements, invert, dtype=bool)
    common = result_type([elements, test_elements])
    if test_elements.numel <= 16:  # quicker than a search
        few = unbind(flatten(cast(test_elements, common)))
        converted = cast(elements, common)
        found = converted == few[0]
        for candidate in few[1:]:
            found = found | (converted == candidate)
        return ~found if invert else found
    known = sort(flatten(cast(test_elements, common)))[0]
    nearest = take(known, clamp_max(searchsorted(known, cast(elements, common)), known.numel - 1))
    return elements != nearest if invert else elements == nearest
  doc: Where an element is among ``test_elements``.
  samples: ["ints(), ints(5)", "ints(), 2, invert=True", "values(nan, 1, 2), values(2, nan)", "ints(), ints(0)",
            "ints(), index(3, 20)"]

- op: where
  sig: "(Tensor<bool> condition, Tensor|Scalar input, Tensor|Scalar other) -> Tensor"
  export: [function]
  dtype: promote
  map: out = where(condition, input, other)
  linear: [[input, other]]
  grad: {input: "where(condition, grad, 0)", other: "where(condition, 0, grad)"}
  doc: |
    ``input`` where the condition holds, and ``other`` elsewhere.

    >>> flow.where(flow.tensor([True, False]), 1.0, -1.0)
    tensor([ 1., -1.], dtype=oneflow.float32)
  samples: ["mask(), any(), any(4)", "mask(), ints(), 0.5", "mask(), 1, 2", "any(), any(), any()"]

- op: where_method
  sig: "(Tensor input, Tensor condition, Tensor|Scalar other) -> Tensor"
  export: [method where]
  composite: where(condition, input, other)
  doc: The tensor where the condition holds, and ``other`` elsewhere.
  samples: ["any(), mask(), any()"]

- op: where_true
  sig: "(Tensor condition) -> Tensor[]"
  export: [function where]
  composite: unbind(nonzero(atleast_1d(condition)), 1)
  doc: For each dimension, the coordinates of the elements that are not zero.
  samples: ["mask()", "ints(2, 3, 2)"]

- op: masked_fill
  sig: "(Tensor input, Tensor mask, Tensor|Scalar value) -> Tensor"
  export: [function, method, inplace]
  composite: |
    assert value.ndim == 0, f"value must be a number or a 0-d tensor, got shape {value.shape}"
    check_representable(value, input.dtype)
    return where(mask, cast(value, input.dtype), input)
  doc: |
    Replaces the elements where ``mask`` holds with ``value``.

    >>> flow.ones(2).masked_fill(flow.tensor([True, False]), 7)
    tensor([7., 1.], dtype=oneflow.float32)
  samples: ["any(), mask(4), -inf", "ints(), mask(), 2.5", "any(), mask(), scalar()"]

# Reductions

- op: sum
  sig: "(Tensor input, int[]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [function, method]
  dtype: accumulate
  reduce: {combine: a + b, identity: 0}
  linear: [[input]]
  grad: {input: "unreduce(grad, input.shape, dim)"}
  doc: |
    The total over ``dim``, or over everything. Terms are added pairwise, so long sums stay accurate.

    >>> flow.tensor([[1, 2], [3, 4]]).sum(0)
    tensor([4, 6], dtype=oneflow.int64)
  samples: ["any()", "any(3, 40, 5), [0, 2]", "any(70, 33), 0, keepdim=True", "mask(), -1", "any(), dtype=float64",
            "any(0, 3), 0", "any(), 2", "any(), [0, 0]"]

- op: mean
  sig: "(Tensor input, int[]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [function, method]
  rewrite: |
    kind = input.dtype if dtype is None else dtype
    if is_split(input, dim) and is_floating(kind):
        return cast(sum(input, dim, keepdim, dtype=widened(kind)) / folded_count(input.shape, dim), kind)
  dtype: promote
  accepts: floating
  reduce: {combine: a + b, identity: 0, finish: total / count}
  linear: [[input]]
  grad: {input: "unreduce(grad / folded_count(input.shape, dim), input.shape, dim)"}
  doc: |
    The average over ``dim``, or over everything.

    >>> flow.tensor([[1.0, 2.0], [3.0, 4.0]]).mean()
    tensor(2.5000, dtype=oneflow.float32)
  samples: ["any()", "any(3, 4, 5), [1, 2], True", "ints()", "ints(), 0, dtype=float32"]

- op: prod
  sig: "(Tensor input, int[]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [function, method]
  autocast: float32
  dtype: accumulate
  reduce: {combine: a * b, identity: 1}
  grad:
    input: |
      zero = input == 0
      nonzero = where(zero, 1, input)
      other_zeros = sum(zero, dim, True) - cast(zero, int64)
      # Where one other factor is zero, it enters as a term, so that the second derivative sees it too.
      zero_factor = where(other_zeros == 0, 1, sum(where(zero, input, 0), dim, True) - where(zero, input, 0))
      unreduce(grad, input.shape, dim) * prod(nonzero, dim, True) / nonzero * where(other_zeros > 1, 0, zero_factor)
  doc: The product over ``dim``, or over everything.
  samples: ["any()", "any(), 1", "ints(), 0, True", "values(2, 0, 3)", "values(0, 0, 3)"]

- op: nansum
  sig: "(Tensor input, int[]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [function, method]
  rewrite: |
    if not is_floating(input.dtype):
        return sum(input, dim, keepdim, dtype=dtype)
    if is_split(input, dim):
        return sum(where(isnan(input), 0, input), dim, keepdim, dtype=dtype)
  dtype: accumulate
  reduce: {prepare: "where(x == x, x, 0)", combine: a + b, identity: 0}
  grad: {input: "where(input == input, unreduce(grad, input.shape, dim), 0)"}
  doc: The total over ``dim``, with NaN counted as zero.
  samples: ["any(), 1", "values(1, nan, 2)", "ints(), 0, True"]

- op: sum_of_squares
  sig: "(Tensor input, int[]? dim, bool keepdim) -> Tensor"
  rewrite: |
    if is_split(input, dim):
        return sum(square(input), dim, keepdim)
  dtype: promote
  accepts: floating
  reduce: {prepare: x * x, combine: a + b, identity: 0}
  grad: {input: "unreduce(2 * grad, input.shape, dim) * input"}
  doc: The total of the squares, in one pass.
  tested_via: [vector_norm, var]

- op: sum_of_magnitudes
  sig: "(Tensor input, int[]? dim, bool keepdim) -> Tensor"
  rewrite: |
    if is_split(input, dim):
        return sum(abs(input), dim, keepdim)
  dtype: promote
  accepts: floating
  reduce: {prepare: abs(x), combine: a + b, identity: 0}
  grad: {input: "unreduce(grad, input.shape, dim) * sign(input)"}
  doc: The total of the absolute values, in one pass.
  tested_via: [vector_norm]

- op: nanmean
  sig: "(Tensor input, int[]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [function, method]
  composite: |
    result = input.dtype if dtype is None else dtype
    assert is_floating(result), f"expected a floating dtype, got {result}"
    return cast(nansum(input, dim, keepdim, dtype=widened(result)) / sum(input == input, dim, keepdim), result)
  doc: The average over ``dim`` of the elements that are not NaN.
  samples: ["any(), 1", "values(1, nan, 2)", "values(nan)"]

- op: count_nonzero
  sig: "(Tensor input, int[]? dim=None) -> Tensor<int64>"
  export: [function, method]
  composite: cast(sum(cast(input, bool), dim, dtype=int32 if input.numel < 2 ** 31 else int64), int64)
  doc: How many elements over ``dim`` are not zero.
  samples: ["any()", "ints()", "mask(), 1", "values(0, nan, 2)"]

- op: amax
  sig: "(Tensor input, int[]? dim=None, bool keepdim=False) -> Tensor"
  export: [function, method]
  check: check_not_empty(input.shape, dim)
  dtype: promote
  reduce: {combine: "maximum(a, b)", identity: -inf}
  grad: {input: "share_among_ties(grad, input, out, dim)"}
  doc: The largest element over ``dim``, or over everything. Ties share the gradient.
  samples: ["any()", "any(3, 40), 0", "ints(), 1, True", "values(1, 3, 3)", "any(0, 3), 0"]

- op: amin
  sig: "(Tensor input, int[]? dim=None, bool keepdim=False) -> Tensor"
  export: [function, method]
  check: check_not_empty(input.shape, dim)
  dtype: promote
  reduce: {combine: "minimum(a, b)", identity: inf}
  grad: {input: "share_among_ties(grad, input, out, dim)"}
  doc: The smallest element over ``dim``, or over everything. Ties share the gradient.
  samples: ["any()", "any(3, 40), 0", "ints(), 1, True", "mask()"]

- op: aminmax
  sig: "(Tensor input, *, int[]? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)"
  export: [function, method]
  composite: amin(input, dim, keepdim), amax(input, dim, keepdim)
  doc: The smallest and the largest element over ``dim``.
  samples: ["any()", "ints(), dim=1, keepdim=True"]

- op: all_over
  sig: "(Tensor input, int[] dim, bool keepdim=False) -> Tensor<bool>"
  export: [function all, method all]
  composite: all(input, dim, keepdim) if len(dim) > 0 else input != 0
  doc: An empty list names no dimension, so that each element stands alone.
  samples: ["mask(), [0]", "any(), []"]

- op: all
  sig: "(Tensor input, int[]? dim=None, bool keepdim=False) -> Tensor<bool>"
  export: [function, method]
  rewrite: |
    if input.dtype != bool:
        return all(input != 0, dim, keepdim)
  dtype: promote
  reduce: {combine: a & b, identity: 1}
  accepts: integral
  doc: Whether every element over ``dim`` is not zero.
  samples: ["mask()", "mask(2, 40), 0", "any(), 1, True"]

- op: any_over
  sig: "(Tensor input, int[] dim, bool keepdim=False) -> Tensor<bool>"
  export: [function any, method any]
  composite: any(input, dim, keepdim) if len(dim) > 0 else input != 0
  doc: An empty list names no dimension, so that each element stands alone.
  samples: ["mask(), [0]", "any(), []"]

- op: any
  sig: "(Tensor input, int[]? dim=None, bool keepdim=False) -> Tensor<bool>"
  export: [function, method]
  rewrite: |
    if input.dtype != bool:
        return any(input != 0, dim, keepdim)
  dtype: promote
  reduce: {combine: a | b, identity: 0}
  accepts: integral
  doc: Whether some element over ``dim`` is not zero.
  samples: ["mask()", "mask(2, 40), 0", "unit(), 1, True"]

- op: unreduce
  sig: "(Tensor input, int[] size, int[]? dim) -> Tensor"
  composite: expand(reshape(input, kept_shape(size, dim)), size)
  doc: Repeats a reduction's result along the dimensions that it folded.
  tested_via: [sum]

- op: share_among_ties
  sig: "(Tensor upstream, Tensor input, Tensor extreme, int[]? dim) -> Tensor"
  composite: |
    tied = (input == unreduce(extreme, input.shape, dim)) | isnan(input)
    return where(tied, unreduce(upstream, input.shape, dim) / sum(tied, dim, True), 0)
  doc: Spreads the gradient of an extreme evenly over the elements that equal it.
  tested_via: [amax]

- op: sum_to_size
  sig: "(Tensor input, int[] size) -> Tensor"
  export: [method]
  composite: |
    assert is_broadcastable_to(size, input.shape), f"size {size} does not broadcast to shape {input.shape}"
    lead = input.ndim - len(size)
    dims = [d for d in range(input.ndim) if input.shape[d] != (1 if d < lead else size[d - lead])]
    return reshape(input if len(dims) == 0 else sum(input, dims), size)
  doc: Undoes broadcasting, by summing down to ``size``.
  samples: ["any(2, 3, 4), [3, 1]", "any(1, 3), [3]", "any(2, 3), [2]"]

- op: max
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  composite: amax(input)
  doc: The largest element.
  samples: ["any()", "ints()", "any(0)"]

- op: min
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  composite: amin(input)
  doc: The smallest element.
  samples: ["any()", "ints()"]

- op: max_along
  sig: "(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor<int64> indices)"
  export: [function max, method max]
  composite: extreme_along(input, dim, keepdim, True)
  doc: |
    The largest elements along ``dim``, and the first place of each.

    >>> flow.tensor([[1, 5], [7, 2]]).max(1).indices
    tensor([1, 0], dtype=oneflow.int64)
  samples: ["any(), 1", "ints(), 0, True", "values(1, nan, 3), 0"]

- op: min_along
  sig: "(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor<int64> indices)"
  export: [function min, method min]
  composite: extreme_along(input, dim, keepdim, False)
  doc: The smallest elements along ``dim``, and the first place of each.
  samples: ["any(), 1", "ints(), 0, True", "values(1, nan, 3), 0"]

- op: extreme_along
  sig: "(Tensor input, int dim, bool keepdim, bool largest) -> (Tensor values, Tensor<int64> indices)"
  composite: |
    check_not_empty(input.shape, [dim])
    # NaN ranks above all, and must win a minimum too.
    negate = not largest and is_floating(input.dtype)
    indices = rank_elements(-detach(input) if negate else input, 1, dim, largest or negate)
    values = gather(input, dim, indices)
    return (values, indices) if keepdim else (squeeze(values, dim), squeeze(indices, dim))
  doc: The largest or smallest elements along a dimension, with their places.
  tested_via: [max_along, min_along]

- op: argmax
  sig: "(Tensor input, int? dim=None, bool keepdim=False) -> Tensor<int64>"
  export: [function, method]
  composite: extreme_place(input, dim, keepdim, True)
  doc: |
    The first place of the largest element, along ``dim`` or in the flattened tensor.

    >>> flow.tensor([[1, 5], [7, 2]]).argmax()
    tensor(2, dtype=oneflow.int64)
  samples: ["any()", "ints(), 1", "any(), 0, True", "any(), None, True"]

- op: argmin
  sig: "(Tensor input, int? dim=None, bool keepdim=False) -> Tensor<int64>"
  export: [function, method]
  composite: extreme_place(input, dim, keepdim, False)
  doc: The first place of the smallest element, along ``dim`` or in the flattened tensor.
  samples: ["any()", "ints(), 1"]

- op: extreme_place
  sig: "(Tensor input, int? dim, bool keepdim, bool largest) -> Tensor<int64>"
  composite: |
    if dim is not None:
        return extreme_along(detach(input), dim, keepdim, largest)[1]
    place = extreme_along(flatten(detach(input)), 0, False, largest)[1]
    return view(place, kept_shape(input.shape, [])) if keepdim else place
  doc: Where the largest or smallest element is.
  tested_via: [argmax, argmin]

- op: var
  sig: "(Tensor input, int[]? dim=None, bool unbiased=True, bool keepdim=False, *, float? correction=None) -> Tensor"
  export: [function, method]
  composite: |
    wide = cast(input, widened(input.dtype))
    freedom = folded_count(input.shape, dim) - (float(unbiased) if correction is None else correction)
    squares = sum_of_squares(wide - mean(wide, dim, True), dim, keepdim)
    return cast(squares / (freedom if freedom > 0 else 0.0), input.dtype)
  doc: |
    The variance over ``dim``, with Bessel's correction unless told otherwise.

    >>> flow.tensor([1.0, 2.0, 3.0]).var()
    tensor(1., dtype=oneflow.float32)
  samples: ["any()", "any(), 1, False", "any(), 0, keepdim=True, correction=2", "ints()"]

- op: std
  sig: "(Tensor input, int[]? dim=None, bool unbiased=True, bool keepdim=False, *, float? correction=None) -> Tensor"
  export: [function, method]
  composite: |
    variance = var(cast(input, widened(input.dtype)), dim, unbiased, keepdim, correction=correction)
    return cast(root(variance, 2), input.dtype)
  doc: The standard deviation over ``dim``, with Bessel's correction unless told otherwise.
  samples: ["any()", "any(), 1, False"]

- op: var_mean
  sig: >-
    (Tensor input, int[]? dim=None, bool unbiased=True, bool keepdim=False, *, float? correction=None)
    -> (Tensor var, Tensor mean)
  export: [function]
  composite: var(input, dim, unbiased, keepdim, correction=correction), mean(input, dim, keepdim)
  doc: "``var`` and ``mean`` together."
  samples: ["any()", "any(), 1, keepdim=True, correction=0"]

- op: std_mean
  sig: >-
    (Tensor input, int[]? dim=None, bool unbiased=True, bool keepdim=False, *, float? correction=None)
    -> (Tensor std, Tensor mean)
  export: [function]
  composite: std(input, dim, unbiased, keepdim, correction=correction), mean(input, dim, keepdim)
  doc: "``std`` and ``mean`` together."
  samples: ["any()", "any(), 0, False, True"]

- op: var_of_all
  sig: "(Tensor input, bool unbiased) -> Tensor"
  export: [function var, method var]
  composite: var(input, None, unbiased)
  doc: The variance of all elements.
  samples: ["any(), False"]

- op: std_of_all
  sig: "(Tensor input, bool unbiased) -> Tensor"
  export: [function std, method std]
  composite: std(input, None, unbiased)
  doc: The standard deviation of all elements.
  samples: ["any(), False"]

- op: var_mean_of_all
  sig: "(Tensor input, bool unbiased) -> (Tensor var, Tensor mean)"
  export: [function var_mean]
  composite: var_mean(input, None, unbiased)
  doc: The variance and the mean of all elements.
  samples: ["any(), False"]

- op: std_mean_of_all
  sig: "(Tensor input, bool unbiased) -> (Tensor std, Tensor mean)"
  export: [function std_mean]
  composite: std_mean(input, None, unbiased)
  doc: The standard deviation and the mean of all elements.
  samples: ["any(), False"]

- op: cov
  sig: "(Tensor input, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor"
  export: [function, method]
  composite: |
    assert input.ndim <= 2, f"expected a row of observations for each variable, got shape {input.shape}"
    rows = atleast_2d(input if is_floating(input.dtype) else cast(input, default_dtype()))
    if fweights is None and aweights is None:
        deviations = rows - mean(rows, 1, True)
        return squeeze(deviations @ t(deviations) / larger(rows.shape[1] - correction, 0))
    assert fweights is None or not is_floating(fweights.dtype), f"fweights must be integers, got {fweights.dtype}"
    counts = new_ones(rows, rows.shape[1]) if fweights is None else cast(fweights, rows.dtype)
    weights = counts if aweights is None else counts * aweights
    for given in [counts, counts if aweights is None else aweights]:
        assert given.shape == rows.shape[1:], f"expected {rows.shape[1]} weights, got shape {given.shape}"
        check_condition(all(given >= 0), "weights cannot be negative")
    total = sum(weights)
    centered = rows - sum(rows * weights, 1, True) / total
    freedom = total - correction if aweights is None else total - correction * sum(weights * aweights) / total
    return squeeze((centered * weights) @ t(centered) / clamp_min(freedom, 0))
  doc: The covariances of the rows. ``fweights`` says how often each column occurs, and ``aweights`` how much it counts.
  samples: ["any()", "any(5), correction=0", "any(2, 3), fweights=indices(1, 2, 3), aweights=positive(3)",
            "any(2, 3), fweights=unit(3)", "any(2, 3), aweights=unit(1)", "any(2, 3), fweights=indices(1, -1, 2)"]

- op: corrcoef
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  composite: |
    covariances = atleast_2d(cov(input))
    spreads = sqrt(diagonal(covariances))
    return squeeze(clamp(covariances / unsqueeze(spreads, 1) / spreads, -1, 1))
  doc: The correlation coefficients of the rows.
  samples: ["any(3, 5)"]

- op: vector_norm
  sig: "(Tensor input, float ord=2.0, int[]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [linalg]
  composite: |
    result = input.dtype if dtype is None else dtype
    assert is_floating(input.dtype) and is_floating(result), f"expected floating dtypes, got {input.dtype} and {result}"
    assert (0 <= ord < inf) or folded_count(input.shape, dim) > 0, f"no elements have no norm of order {ord}"
    wide = cast(input, widened(result))
    if ord == inf:
        return cast(amax(abs(wide), dim, keepdim), result)
    if ord == -inf:
        return cast(amin(abs(wide), dim, keepdim), result)
    if ord == 0:
        return sum(input != 0, dim, keepdim, dtype=result)
    if ord == 1:
        return cast(sum_of_magnitudes(wide, dim, keepdim), result)
    if ord == 2:
        return cast(root(sum_of_squares(wide, dim, keepdim), 2), result)
    # Below the order 1 the slope at zero is infinite. It counts as none.
    powers = abs(wide) ** ord if ord > 1 else where(wide == 0, 0.0 ** ord, abs(where(wide == 0, 1, wide)) ** ord)
    return cast(root(sum(powers, dim, keepdim), ord), result)
  doc: The norm of order ``ord`` over ``dim``, or over everything.
  samples: ["any()", "any(), 1.0, 1", "any(), 3.0, 0, True", "any(), inf", "any(), -inf, 1", "any(), dtype=float64",
            "values(0, 0)", "ints()", "any(0), inf", "values(0, 1, 2), 0.5", "values(0, 1, 2), -1.0"]

- op: norm
  sig: "(Tensor input, float? p=2.0, int[]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [function, method]
  composite: vector_norm(input, 2.0 if p is None else p, dim, keepdim, dtype=dtype)
  doc: |
    The vector ``p``-norm over ``dim``, or over everything.

    >>> flow.tensor([3.0, 4.0]).norm()
    tensor(5., dtype=oneflow.float32)
  samples: ["any()", "any(), None, 1", "any(), 3.0, 0, True"]

- op: named_norm
  sig: "(Tensor input, str p, int[]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [function norm, method norm]
  composite: |
    if p == "fro":
        return vector_norm(input, 2.0, dim, keepdim, dtype=dtype)
    return named_matrix_norm(input, p, dim, keepdim, dtype=dtype)
  doc: The Frobenius norm for ``"fro"``, and the sum of the singular values for ``"nuc"``.
  samples: ["any(), 'fro'", "any(), 'fro', 1", "any(), 'nuc'", "any(), 'max'"]

- op: dist
  sig: "(Tensor input, Tensor other, float p=2.0) -> Tensor"
  export: [function, method]
  composite: vector_norm(input - other, p)
  doc: The ``p``-norm of the difference.
  samples: ["any(), any(4)", "any(), any(), 1.0"]

- op: cdist
  sig: "(Tensor x1, Tensor x2, float p=2.0, str compute_mode='use_mm_for_euclid_dist_if_necessary') -> Tensor"
  export: [function]
  autocast: float32
  composite: |
    matching = x1.ndim >= 2 and x2.ndim >= 2 and x1.shape[-1] == x2.shape[-1]
    assert matching, f"expected rows of one length, got shapes {x1.shape} and {x2.shape}"
    assert p >= 0, f"p cannot be negative, got {p}"
    multiply = compute_mode == "use_mm_for_euclid_dist"
    if compute_mode == "use_mm_for_euclid_dist_if_necessary":
        multiply = larger(x1.shape[-2], x2.shape[-2]) > 25
    elif not multiply and compute_mode != "donot_use_mm_for_euclid_dist":
        raise ValueError(f"unknown compute_mode '{compute_mode}'")
    if x1.shape[-1] == 0:
        return x1 @ transpose_matrices(x2)
    if p != 2 or not multiply:
        batch = broadcast_shapes(x1.shape[:-2], x2.shape[:-2])
        return row_distances(expand(x1, [*batch, -1, -1]), expand(x2, [*batch, -1, -1]), p)
    # Two more columns make one product give |a|^2 - 2 a.b + |b|^2.
    lengths = [sum(square(rows), -1, True) for rows in [x1, x2]]
    left = cat([-2 * x1, lengths[0], ones_like(lengths[0])], -1)
    right = cat([x2, ones_like(lengths[1]), lengths[1]], -1)
    return root(clamp_min(left @ transpose_matrices(right), 0), 2)
  doc: The ``p``-norm distance between each row of ``x1`` and each row of ``x2``.
  samples: ["any(3, 4), any(2, 5, 4)", "any(30, 4), any(2, 4)", "any(3, 4), any(2, 4), 1.0", "any(3, 4), any(2, 3)",
            "any(2, 1, 18, 11), any(3, 5, 11), inf", "any(3, 9), any(6, 9), 1.5",
            "matrix([1, 2], [1, 3]), matrix([1, 2]), 0.0", "any(2, 0), any(3, 0)",
            "fixed(any(2, 17, 3)), fixed(any(2, 70, 3)), 1.0"]

- op: row_distances
  sig: "(Tensor first, Tensor second, float p) -> Tensor"
  dtype: same
  accepts: floating
  kernel: row_distances
  widen: true
  dims: "*batch n d, *batch m d -> *batch n m"
  whole: [d]
  grad:
    first, second: |
      for_first, for_second = row_distances_backward(grad, first, second, out, p)
      for_first, for_second
  doc: The ``p``-norm of the difference of each two rows.
  tested_via: [cdist, pdist]

- op: row_distances_backward
  sig: "(Tensor upstream, Tensor first, Tensor second, Tensor distances, float p) -> (Tensor for_first, Tensor for_second)"
  composite: |
    if p == 0:
        return zeros_like(first), zeros_like(second)
    if first.shape[-2] > 1 and distances.numel * first.shape[-1] > 4194304:  # too many differences to hold at once
        upstreams = chunk(upstream, 2, -2)
        firsts = chunk(first, 2, -2)
        halves = chunk(distances, 2, -2)
        top, from_top = row_distances_backward(upstreams[0], firsts[0], second, halves[0], p)
        bottom, from_bottom = row_distances_backward(upstreams[1], firsts[1], second, halves[1], p)
        return cat([top, bottom], -2), from_top + from_bottom
    gaps = unsqueeze(first, -2) - unsqueeze(second, -3)
    lengths = unsqueeze(where(distances == 0, 1, distances), -1)
    slopes = gaps / lengths if p == 2 else sign(gaps)
    if p == inf and gaps.numel > 0:
        sizes = abs(gaps)  # Those of partial sums can round otherwise than the distances did.
        slopes = slopes * (sizes == amax(sizes, -1, True))
    elif p not in (1, 2):
        slopes = slopes * where(gaps == 0, 1, abs(gaps) / lengths) ** (p - 1)
    pulls = slopes * unsqueeze(upstream, -1)
    return sum(pulls, -2), -sum(pulls, -3)
  doc: The gradients of ``row_distances``.
  tested_via: [cdist, pdist]

- op: renorm
  sig: "(Tensor input, float p, int dim, float maxnorm) -> Tensor"
  export: [function, method, inplace]
  composite: |
    assert p > 0 and maxnorm >= 0, f"p must be positive and maxnorm not negative, got {p} and {maxnorm}"
    assert input.ndim >= 2, f"expected at least 2 dimensions, got shape {input.shape}"
    norms = vector_norm(input, p, [d for d in range(input.ndim) if d != wrap_dim(dim, input.ndim)], True)
    return input * where(norms > maxnorm, maxnorm / (norms + 1e-7), 1)
  doc: Scales down each slice along ``dim`` whose ``p``-norm is above ``maxnorm``.
  samples: ["any(), 2.0, 0, 1.5", "any(2, 3, 4), 1.0, -1, 4.0"]

- op: root
  sig: "(Tensor input, float degree) -> Tensor"
  rewrite: |
    if degree == 2:
        return square_root(input)
  dtype: floating
  map: out = pow(input, 1 / degree)
  grad: {input: "where(input == 0, 0, grad * out / (degree * where(input == 0, 1, input)))"}
  doc: A root whose gradient at zero is zero, as norms need.
  tested_via: [norm]

- op: square_root
  sig: "(Tensor input) -> Tensor"
  dtype: floating
  map: out = sqrt(input)
  grad: {input: "where(input == 0, 0, grad * out / (2 * where(input == 0, 1, input)))"}
  doc: "``root`` of degree 2."
  tested_via: [norm, std]

- op: logsumexp
  sig: "(Tensor input, int[] dim, bool keepdim=False) -> Tensor"
  export: [function, method, special]
  composite: |
    wide = cast(input, widened(input.dtype) if is_floating(input.dtype) else default_dtype())
    peak = amax(detach(wide), dim, True) if input.numel > 0 else zeros(kept_shape(input.shape, dim), dtype=wide.dtype)
    shift = where(isinf(peak), 0, peak)
    total = log(sum(exp(wide - shift), dim, keepdim))
    return cast(total + reshape(shift, total.shape), input.dtype if is_floating(input.dtype) else wide.dtype)
  doc: "``log(sum(exp(input)))`` over ``dim``, without overflow."
  samples: ["any(), 1", "any(), [0, 1], True", "values(1000, 1000), 0", "ints(), 0"]

- op: trace
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  autocast: float32
  composite: |
    assert input.ndim == 2, f"expected a matrix, got shape {input.shape}"
    return sum(diagonal(input))
  doc: The sum of a matrix's diagonal.
  samples: ["any()", "ints()", "any(3)"]

- op: bincount
  sig: "(Tensor input, Tensor? weights=None, int minlength=0) -> Tensor"
  export: [function, method]
  composite: |
    assert input.ndim == 1 and not is_floating(input.dtype), (
        f"expected a vector of integers, got {input.dtype} {input.shape}")
    assert minlength >= 0, f"minlength cannot be negative, got {minlength}"
    length = larger(larger(int(amax(input)) + 1, 1) if input.numel > 0 else 0, minlength)
    kind = int64 if weights is None else (float32 if weights.dtype == float32 else float64)
    return count_positions(cast(input, int64), weights, length, kind)
  doc: |
    How often each integer occurs, or the total of its ``weights``.

    >>> flow.bincount(flow.tensor([0, 2, 2]))
    tensor([1, 0, 2], dtype=oneflow.int64)
  samples: ["index(5, 9)", "index(5, 9), fixed(any(9)), 8", "indices(1, -1)", "index(5, 9), fixed(any(3))"]

- op: count_positions
  sig: "(Tensor<int64> input, Tensor? weights, int length, DType dtype) -> Tensor"
  dtype: same
  kernel: count_positions
  dims: "n, n -> length"
  whole: [n, length]
  grad: {weights: "index_select(grad, 0, input)"}
  doc: How often each position below ``length`` occurs, or the total of its weights.
  tested_via: [bincount]

- op: histc
  sig: "(Tensor input, int bins=100, float min=0.0, float max=0.0) -> Tensor"
  export: [function, method]
  composite: |
    assert bins > 0 and is_floating(input.dtype), (
        f"expected floating elements and some bins, got {input.dtype} and {bins}")
    values = flatten(cast(detach(input), widened(input.dtype)))
    if min == max and input.numel > 0:
        min = float(amin(values))
        max = float(amax(values))
    if min == max:
        min -= 1
        max += 1
    assert -inf < min < max < inf, f"the range from {min} to {max} must be finite and rising"
    places = clamp_max(cast((values - min) * bins / (max - min), int64), bins - 1)
    counts = count_positions(where((values >= min) & (values <= max), places, bins), None, bins + 1, int64)
    return cast(narrow(counts, 0, 0, bins), input.dtype)
  doc: Counts the elements in ``bins`` equal parts of the range from ``min`` to ``max``, by default that of the data.
  samples: ["fixed(any()), 4", "fixed(values(0, 0.5, 1, 2, nan)), 2, 0.0, 1.0", "fixed(any()), 0"]

# Scans

- op: cumsum
  sig: "(Tensor input, int dim, *, DType? dtype=None) -> Tensor"
  export: [function, method, inplace]
  rewrite: |
    if input.ndim == 0:
        return squeeze(cumsum(unsqueeze(input, 0), dim, dtype=dtype))
  dtype: accumulate
  kernel: running_sum
  dims: "*rest n@dim -> *rest n@dim"
  linear: [[input]]
  grad: {input: "flip(cumsum(flip(grad, dim), dim), dim)"}
  doc: |
    Running totals along ``dim``.

    >>> flow.tensor([1, 2, 3]).cumsum(0)
    tensor([1, 3, 6], dtype=oneflow.int64)
  samples: ["any(), 0", "any(2, 3, 4), -2", "mask(), 1"]

- op: cumprod
  sig: "(Tensor input, int dim, *, DType? dtype=None) -> Tensor"
  export: [function, method, inplace]
  composite: |
    result = (input.dtype if is_floating(input.dtype) else int64) if dtype is None else dtype
    products = running_product(atleast_1d(cast(input, result)), dim)
    return squeeze(products) if input.ndim == 0 else products
  doc: Running products along ``dim``.
  samples: ["any(), 0", "any(2, 3, 4), -2", "ints(), 1", "values(2, 0, 3, 0, 5), 0"]

- op: running_product
  sig: "(Tensor input, int dim) -> Tensor"
  dtype: same
  kernel: running_product
  dims: "*rest n@dim -> *rest n@dim"
  whole: [n]
  grad: {input: "shifted(out, dim, False, 1) * recurrence(shifted(input, dim, True, 0), grad, dim, True)"}
  doc: Running products, whose gradient needs no division and so allows zeros.
  tested_via: [cumprod]

- op: logcumsumexp
  sig: "(Tensor input, int dim) -> Tensor"
  export: [function, method]
  rewrite: |
    if input.ndim == 0:
        return squeeze(logcumsumexp(unsqueeze(input, 0), dim))
  dtype: same
  accepts: floating
  kernel: running_log_sum
  widen: true
  dims: "*rest n@dim -> *rest n@dim"
  whole: [n]
  grad:
    input: |
      finite = where(out == -inf, 0, out)
      exp(input - finite) * recurrence(exp(out - shifted(finite, dim, True, inf)), grad, dim, True)
  doc: "``log(cumsum(exp(input)))`` along ``dim``, without overflow."
  samples: ["any(), 0", "values(-inf, -inf, 1000, 1000), 0"]

- op: recurrence
  sig: "(Tensor factors, Tensor terms, int dim, bool backwards) -> Tensor"
  dtype: same
  accepts: floating
  kernel: linear_recurrence
  widen: true
  dims: "*rest n@dim, *rest n@dim -> *rest n@dim"
  whole: [n]
  linear: [[terms]]
  grad:
    factors, terms: |
      carried = recurrence(shifted(factors, dim, not backwards, 0), grad, dim, not backwards)
      carried * shifted(out, dim, backwards, 0), carried
  doc: Each result is its term plus its factor times the result before it. Gradients of scans are such sums.
  tested_via: [cumprod, logcumsumexp]

- op: shifted
  sig: "(Tensor input, int dim, bool backwards, float fill) -> Tensor"
  composite: |
    if input.shape[dim] == 0:
        return input
    edge = full_like(narrow(input, dim, 0, 1), fill)
    kept = narrow(input, dim, 1 if backwards else 0, input.shape[dim] - 1)
    return cat([kept, edge] if backwards else [edge, kept], dim)
  doc: The elements moved by one place along a dimension.
  tested_via: [cumprod]

- op: cummax
  sig: "(Tensor input, int dim) -> (Tensor values, Tensor<int64> indices)"
  export: [function, method]
  composite: |
    indices = running_extreme(input, dim, True)
    return gather(input, dim, indices), indices
  doc: The largest element so far along ``dim``, and its last place.
  samples: ["any(), 1", "ints(), 0", "values(1, nan, 3, nan), 0"]

- op: cummin
  sig: "(Tensor input, int dim) -> (Tensor values, Tensor<int64> indices)"
  export: [function, method]
  composite: |
    indices = running_extreme(input, dim, False)
    return gather(input, dim, indices), indices
  doc: The smallest element so far along ``dim``, and its last place.
  samples: ["any(), 1", "ints(), 0", "values(1, nan, 0), 0"]

- op: running_extreme
  sig: "(Tensor input, int dim, bool largest) -> Tensor<int64>"
  rewrite: |
    if input.ndim == 0:
        return squeeze(running_extreme(unsqueeze(input, 0), dim, largest))
  dtype: same
  kernel: running_extreme
  dims: "*rest n@dim -> *rest n@dim"
  whole: [n]
  doc: The last place of the largest or smallest element so far. NaN beats every number.
  tested_via: [cummax, cummin]

- op: diff
  sig: "(Tensor input, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor"
  export: [function, method]
  composite: |
    assert input.ndim > 0 and n >= 0, f"cannot take {n} differences of shape {input.shape}"
    if n == 0:
        return clone(input)
    current = input if prepend is None else cat([prepend, input], dim)
    current = current if append is None else cat([current, append], dim)
    for left in range(current.shape[dim] - 1, larger(current.shape[dim] - 1 - n, -1), -1):
        later = narrow(current, dim, 1, left)
        earlier = narrow(current, dim, 0, left)
        current = later != earlier if current.dtype == bool else later - earlier
    return current
  doc: The differences between neighbours along ``dim``, taken ``n`` times over.
  samples: ["any()", "ints(), 2, 0", "mask()", "any(), 1, 1, any(3, 1), any(3, 2)", "any(), 9"]

- op: trapezoid
  sig: "(Tensor y, Tensor? x=None, *, Tensor|Scalar? dx=None, int dim=-1) -> Tensor"
  export: [function, function trapz]
  composite: |
    if x is not None or y.shape[dim] == 0:
        return sum(trapezoid_areas(y, x, dx, dim), dim)
    total = sum(y, dim) - (select(y, dim, 0) + select(y, dim, -1)) / 2
    return total if dx is None else total * dx
  doc: The integral of ``y`` along ``dim`` by the trapezoid rule, over the points ``x`` or over steps of ``dx``.
  samples: ["any()", "any(3, 4), any(3), dim=0", "any(), any()", "ints(3, 4), dx=0.5"]

- op: cumulative_trapezoid
  sig: "(Tensor y, Tensor? x=None, *, Tensor|Scalar? dx=None, int dim=-1) -> Tensor"
  export: [function]
  composite: cumsum(trapezoid_areas(y, x, dx, dim), dim)
  doc: "``trapezoid`` up to each point after the first."
  samples: ["any(3, 4)", "any(3, 4), any(4)"]

- op: trapezoid_areas
  sig: "(Tensor y, Tensor? x, Tensor|Scalar? dx, int dim) -> Tensor"
  composite: |
    assert x is None or dx is None, "give either x or dx"
    count = larger(y.shape[dim] - 1, 0)
    heights = narrow(y, dim, 0, count) + narrow(y, dim, y.shape[dim] - count, count)
    if x is None:
        return heights / 2 if dx is None else heights * (dx / 2)
    axis = wrap_dim(dim, y.ndim) - y.ndim
    points = reshape(x, [x.numel, *[1 for d in range(-1 - axis)]]) if x.ndim == 1 else x
    assert points.shape[axis] == y.shape[dim], f"x of shape {x.shape} does not fit y of shape {y.shape}"
    return heights * diff(points, 1, axis) / 2
  doc: The area under ``y`` between each two neighbouring points.
  tested_via: [trapezoid]

# Sorting

- op: rank_elements
  sig: "(Tensor input, int k, int dim, bool largest) -> Tensor<int64>"
  rewrite: |
    if input.ndim == 0:
        return view(rank_elements(unsqueeze(input, 0), k, dim, largest), [])
  dtype: same
  kernel: rank_elements
  dims: "*rest n@dim -> *rest k@dim"
  sizes: |
    assert 0 <= k <= n, f"k must be between 0 and {n}, got {k}"
  doc: The places of the first ``k`` elements in a stable order that puts NaN above all.
  tested_via: [topk, sort]

- op: topk
  sig: >-
    (Tensor input, int k, int dim=-1, bool largest=True, bool sorted=True)
    -> (Tensor values, Tensor<int64> indices)
  export: [function, method]
  composite: |
    indices = rank_elements(input, k, dim, largest)
    return gather(input, dim, indices), indices
  doc: |
    The ``k`` largest or smallest elements along ``dim``, in order, and their places.

    >>> flow.tensor([1, 7, 4]).topk(2).values
    tensor([7, 4], dtype=oneflow.int64)
  samples: ["any(), 2", "any(5, 4), 3, 0, False", "any(), 9"]

- op: argsort
  sig: "(Tensor input, int dim=-1, bool descending=False, *, bool stable=False) -> Tensor<int64>"
  export: [function, method]
  composite: rank_elements(input, input.shape[dim] if input.ndim > 0 else 1, dim, descending)
  doc: The places that put the elements along ``dim`` in order. The order is always stable.
  samples: ["any()", "ints(), dim=0, descending=True, stable=True"]

- op: sort
  sig: >-
    (Tensor input, int dim=-1, bool descending=False, *, bool? stable=False)
    -> (Tensor values, Tensor<int64> indices)
  export: [function, method]
  composite: |
    indices = argsort(input, dim, descending)
    return gather(input, dim, indices), indices
  doc: The elements along ``dim`` in order, NaN last, and their places.
  samples: ["any()", "any(), 0, True", "values(2, nan, -inf, 0)"]

- op: msort
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  composite: sort(input, 0)[0]
  doc: The elements in order along the first dimension.
  samples: ["any()"]

- op: find_ranked
  sig: "(Tensor input, Tensor<int64> ranks, int dim) -> Tensor<int64>"
  dtype: same
  kernel: find_ranked
  dims: "*rest n@dim, *rest one@dim -> *rest one@dim"
  whole: [n, one]
  doc: For each line along a dimension, the place of the element that sorting would put at the line's rank.
  tested_via: [kthvalue]

- op: take_ranked
  sig: "(Tensor input, Tensor ranks, int dim, bool keepdim) -> (Tensor values, Tensor<int64> indices)"
  composite: |
    check_not_empty(input.shape, [dim])
    lines = atleast_1d(input)
    places = find_ranked(lines, expand(ranks, kept_shape(lines.shape, [dim])), dim)
    values = gather(lines, dim, places)
    return (values, places) if keepdim and input.ndim > 0 else (squeeze(values, dim), squeeze(places, dim))
  doc: The elements of the given ranks along a dimension, with their places.
  tested_via: [kthvalue]

- op: kthvalue
  sig: "(Tensor input, int k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor<int64> indices)"
  export: [function, method]
  composite: |
    check_not_empty(input.shape, [dim])
    length = folded_count(input.shape, [dim])
    assert 1 <= k <= length, f"k must be between 1 and {length}, got {k}"
    return take_ranked(input, new_full(input, [], k - 1, dtype=int64), dim, keepdim)
  doc: The ``k``-th smallest element along ``dim``, counting from 1, and its place.
  samples: ["any(), 1", "any(), 2, 0, True", "values(3, nan, 1), 2", "any(), 5"]

- op: median
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  composite: shared_by_ties(median_along(flatten(input), 0)[0], input) if input.numel > 0 else new_full(input, [], nan)
  doc: |
    The middle element, or the lower of two. It is NaN if any element is.

    >>> flow.tensor([4, 1, 3, 2]).median()
    tensor(2, dtype=oneflow.int64)
  samples: ["any()", "ints(5)", "values(1, nan, 3)", "values(1, 2, 2, 2, 5)"]

- op: shared_by_ties
  sig: "(Tensor chosen, Tensor input) -> Tensor"
  composite: |
    if not records_gradient([input]):
        return chosen
    tied = (input == chosen) | (isnan(input) & isnan(chosen))
    return stand_in_for(chosen, sum(where(tied, input, 0)) / sum(tied))
  doc: One element of the input, whose gradient goes in equal shares to all that equal it.
  tested_via: [median]

- op: median_along
  sig: "(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor<int64> indices)"
  export: [function median, method median]
  composite: |
    length = folded_count(input.shape, [dim])
    numbers = sum(input == input, dim, True)
    return take_ranked(input, where(numbers < length, numbers, (length - 1) // 2), dim, keepdim)
  doc: The middle elements along ``dim``, and their places.
  samples: ["any(), 1", "ints(), 0, True", "values(1, nan, 3, nan), 0", "any(0, 2), 0"]

- op: nanmedian
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  composite: shared_by_ties(nanmedian_along(flatten(input), 0)[0], input) if input.numel > 0 else new_full(input, [], nan)
  doc: The median of the elements that are not NaN.
  samples: ["any()", "values(1, nan, 3, 2)", "values(2, 2, 2, 5)"]

- op: nanmedian_along
  sig: "(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor<int64> indices)"
  export: [function nanmedian, method nanmedian]
  composite: take_ranked(input, clamp_min(sum(input == input, dim, True) - 1, 0) // 2, dim, keepdim)
  doc: The medians along ``dim`` of the elements that are not NaN, and their places.
  samples: ["any(), 1", "values(1, nan, 3, nan), 0, True"]

- op: quantile
  sig: "(Tensor input, Tensor|Scalar q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor"
  export: [function, method]
  autocast: float32
  composite: quantiles(input, q, dim, keepdim, interpolation, False)
  doc: |
    The values below which the fractions ``q`` of the elements lie. Between two elements, ``interpolation`` is
    ``"linear"``, ``"lower"``, ``"higher"``, ``"nearest"`` or ``"midpoint"``.

    >>> flow.tensor([0.0, 1.0, 3.0]).quantile(0.75)
    tensor(2., dtype=oneflow.float32)
  samples: ["any(), 0.3", "any(), values(0, 0.4, 1), 1, True", "any(), 0.6, 0, interpolation='nearest'",
            "any(), 0.3, None, True, interpolation='midpoint'", "any(), 0.3, 1, interpolation='lower'",
            "any(), 0.3, 1, interpolation='higher'", "values(1, nan, 3), 0.1", "any(), 1.5", "ints(), 0.5"]

- op: nanquantile
  sig: "(Tensor input, Tensor|Scalar q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor"
  export: [function, method]
  autocast: float32
  composite: quantiles(input, q, dim, keepdim, interpolation, True)
  doc: "``quantile`` of the elements that are not NaN."
  samples: ["any(), 0.3, 1", "values(1, nan, 3), 0.1", "values(nan), 0.5"]

- op: quantiles
  sig: "(Tensor input, Tensor|Scalar q, int? dim, bool keepdim, str interpolation, bool skip_nan) -> Tensor"
  composite: |
    assert is_floating(input.dtype) and input.numel > 0, f"expected floating elements, got {input.dtype} {input.shape}"
    assert q.ndim <= 1, f"q must be a number or a vector, got shape {q.shape}"
    check_condition(all((q >= 0) & (q <= 1)), "q must lie between 0 and 1")
    ordered = sort(flatten(input) if dim is None else movedim(atleast_1d(input), dim, -1))[0]
    last = ordered.shape[-1] - 1
    last_number = sum(ordered == ordered, -1, True) - 1
    fractions = cast(flatten(q), float64)
    # NaN sorts last, so the last rank yields it.
    ranks = fractions * clamp_min(last_number, 0) if skip_nan else where(last_number < last, last, fractions * last)
    found = interpolate_ranks(ordered, ranks, interpolation)
    kept = kept_shape(input.shape, [] if dim is None else [dim])
    return reshape(movedim(found, -1, 0), [*q.shape, *(kept if keepdim else ordered.shape[:-1])])
  doc: Quantiles, with or without NaN.
  tested_via: [quantile, nanquantile]

- op: interpolate_ranks
  sig: "(Tensor ordered, Tensor ranks, str interpolation) -> Tensor"
  composite: |
    if interpolation == "nearest":
        return gather(ordered, -1, cast(round(ranks), int64))
    below = gather(ordered, -1, cast(floor(ranks), int64))
    above = gather(ordered, -1, cast(ceil(ranks), int64))
    if interpolation in ("lower", "higher"):
        return below if interpolation == "lower" else above
    if interpolation == "midpoint":
        return lerp(below, above, 0.5)
    assert interpolation == "linear", f"unknown interpolation '{interpolation}'"
    return lerp(below, above, cast(frac(ranks), below.dtype))
  doc: Reads sorted rows at fractional places.
  tested_via: [quantile]

- op: mode
  sig: "(Tensor input, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor<int64> indices)"
  export: [function, method]
  composite: |
    check_not_empty(input.shape, [dim])
    lines = movedim(atleast_1d(input), dim, -1)
    ordered, order = sort(detach(lines))
    places = arange(lines.shape[-1])
    run_starts = cummax(where(ordered != roll(ordered, 1, -1), places, 0), -1)[0]
    indices = movedim(gather(order, -1, argmax(places - run_starts, -1, True)), -1, dim)
    values = gather(atleast_1d(input), dim, indices)
    return (values, indices) if keepdim and input.ndim > 0 else (squeeze(values, dim), squeeze(indices, dim))
  doc: The most frequent element along ``dim``, the smallest of them if several are, and its last place.
  samples: ["ints(3, 9)", "ints(7, 2), 0, True", "any()"]

- op: find_unique
  sig: >-
    (Tensor input, int? dim, bool consecutive, bool return_inverse=True, bool return_counts=True)
    -> (Tensor values, Tensor<int64> inverse, Tensor<int64> counts)
  composite: |
    items = flatten(detach(input)) if dim is None else movedim(detach(input), dim, 0)
    count = items.shape[0]
    rows = reshape(items, [count, product(items.shape[1:])])
    order = arange(0 if consecutive else count, device=input.device)
    if not consecutive:
        order = lexical_order(rows)
        rows = index_select(rows, 0, order)
    is_new = differs_from_previous(rows)
    distinct = int(count_nonzero(is_new))
    values = take_masked(rows, expand(unsqueeze(is_new, 1), rows.shape), distinct * rows.shape[1])
    values = view(values, [distinct, *items.shape[1:]])
    inverse = new_empty(order, 0)
    counts = inverse
    if return_inverse:
        inverse = cumsum(is_new, 0) - 1
        inverse = inverse if consecutive else scatter(order, 0, order, inverse)
        inverse = view(inverse, input.shape) if dim is None else inverse
    if return_counts:
        firsts = flatten(find_true(is_new, distinct))
        counts = diff(firsts, append=new_full(firsts, 1, count))
    return values if dim is None else movedim(values, 0, dim), inverse, counts
  doc: The distinct elements or slices, which of them each one of the input is, and how often each occurs.
  oracle: >-
    lambda input, dim, consecutive:
    (torch.unique_consecutive if consecutive else torch.unique)(input, return_inverse=True, return_counts=True, dim=dim)
  samples: ["ints(), None, False", "ints(), None, True", "index(2, 9, 2), 0, False", "index(2, 2, 9), 1, True",
            "fixed(values(2, -0.5, 2)), None, False", "index(2, 9, 40), 0, False", "index(1, 3, 40), 0, False"]

- op: differs_from_previous
  sig: "(Tensor rows) -> Tensor<bool>"
  composite: |
    pairs = larger(rows.shape[0] - 1, 0)
    changes = narrow(rows, 0, rows.shape[0] - pairs, pairs) != narrow(rows, 0, 0, pairs)
    changed = squeeze(changes, 1) if rows.shape[1] == 1 else any(changes, 1)
    return cat([new_ones(changed, rows.shape[0] - pairs), changed])
  doc: Whether each row differs from the one before it, as the first always does.
  tested_via: [find_unique]

- op: lexical_order
  sig: "(Tensor rows) -> Tensor<int64>"
  composite: |
    if rows.shape[1] == 1:
        return argsort(select(rows, 1, 0))
    if rows.shape[1] > 32:
        # The first columns mostly settle the order.
        order = lexical_order(narrow(rows, 1, 0, 32))
        ordered = index_select(rows, 0, order)
        if bool(all(differs_from_previous(narrow(ordered, 1, 0, 32)) == differs_from_previous(ordered))):
            return order
    # Stable sorts, from the last column to the first.
    order = arange(rows.shape[0], device=rows.device)
    for column in range(rows.shape[1] - 1, -1, -1):
        order = take(order, argsort(take(select(rows, 1, column), order)))
    return order
  doc: The stable order of the rows, by the first column in which they differ.
  tested_via: [find_unique]

- op: searchsorted
  sig: >-
    (Tensor sorted_sequence, Tensor|Scalar input, *, bool out_int32=False, bool right=False, str? side=None,
    Tensor? sorter=None) -> Tensor
  export: [function]
  composite: |
    if side is not None:
        assert side == "right" or (side == "left" and not right), f"side '{side}' is unknown, or contradicts right"
        right = side == "right"
    rows = sorted_sequence if sorter is None else gather(sorted_sequence, -1, sorter)
    places = search_rows(rows, cast(input, result_type([rows, input])), right=right)
    return cast(places, int32) if out_int32 else places
  doc: Where each element would go in a sorted row; with ``right``, after its equals.
  samples: ["values(-1, 0, 0, 1), any()", "values(-1, 0, 0, 1), ints(5), right=True",
            "indices(1, 3), 2.5, out_int32=True", "values(2, 0, 1), ints(5), side='right', sorter=indices(1, 2, 0)",
            "values(1, 2), any(), side='up'"]

- op: bucketize
  sig: "(Tensor|Scalar input, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor"
  export: [function]
  composite: |
    assert boundaries.ndim == 1, f"boundaries must be a vector, got shape {boundaries.shape}"
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)
  doc: For each element, how many of the sorted ``boundaries`` lie below it; with ``right``, at or below it.
  samples: ["any(), values(-1, 0, 1)", "ints(), indices(-1, 2), right=True"]

- op: in_top_k
  sig: "(Tensor targets, Tensor predictions, int k) -> Tensor<bool>"
  export: [function, method]
  composite: |
    matching = predictions.ndim == 2 and targets.shape == predictions.shape[:1]
    assert matching, (
        f"expected a row of predictions for each target, got shapes {targets.shape} and {predictions.shape}")
    scores = gather(detach(predictions), 1, unsqueeze(targets, 1))
    return (sum(predictions > scores, 1) < k) & isfinite(squeeze(scores, 1))
  doc: Whether each target's score is among the ``k`` highest of its row. Ties with the ``k``-th count.
  oracle: "lambda targets, predictions, k: (predictions.topk(k).indices == targets[:, None]).any(1)"
  samples: ["index(4, 9), any(9, 4), 2"]

- op: nms
  sig: "(Tensor boxes, Tensor scores, float iou_threshold) -> Tensor<int64>"
  export: [function, method]
  composite: |
    matching = scores.ndim == 1 and boxes.shape == [scores.numel, 4]
    assert matching, f"expected 4 coordinates for each score, got shapes {boxes.shape} and {scores.shape}"
    order = argsort(scores, 0, True)
    return masked_select(order, suppress_overlaps(index_select(detach(boxes), 0, order), iou_threshold))
  doc: |
    Non-maximum suppression of boxes given as (x1, y1, x2, y2). Gives the numbers of those that are kept, best first.
    A box is dropped if its intersection over union with a better box that is kept is above ``iou_threshold``.

    >>> boxes = flow.tensor([[0.0, 0, 2, 2], [0, 0, 2, 3], [5, 5, 6, 6]])
    >>> flow.nms(boxes, flow.tensor([0.5, 0.9, 0.7]), 0.5)
    tensor([1, 2], dtype=oneflow.int64)
  oracle: references.nms
  samples: ["boxes(40), any(40), 0.3", "boxes(0), any(0), 0.5"]

- op: suppress_overlaps
  sig: "(Tensor boxes, float iou_threshold) -> Tensor<bool>"
  dtype: same
  accepts: floating
  kernel: suppress_overlaps
  widen: true
  dims: "n corners -> n"
  whole: [n, corners]
  sizes: |
    assert corners == 4, f"a box has 4 coordinates, got {corners}"
  doc: Which boxes, listed best first, survive non-maximum suppression.
  tested_via: [nms]

- op: search_rows
  sig: "(Tensor sorted_sequence, Tensor input, *, bool right=False) -> Tensor<int64>"
  rewrite: |
    if sorted_sequence.ndim == 1 and input.ndim != 1:
        return view(search_rows(sorted_sequence, flatten(input), right=right), input.shape)
  dtype: promote
  kernel: search_sorted
  dims: "*rows n, *rows m -> *rows m"
  doc: Where each element would go in a sorted row; with ``right``, after its equals.
  tested_via: [searchsorted]

# Views

- op: alias
  sig: "(Tensor input) -> Tensor"
  view: unchanged
  grad: {input: grad}
  doc: A view of the whole tensor.
  oracle: "lambda input: input[...]"
  samples: ["any()"]

- op: detach
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  view: unchanged
  grad: none
  doc: The same memory, with no history.
  samples: ["any()"]

- op: reinterpret
  sig: "(Tensor input, DType dtype) -> Tensor"
  export: [method view]
  view: reinterpret
  grad: none
  doc: The same bytes, read as another dtype.
  samples: ["ints(), uint8", "ints(), int32"]

- op: view
  sig: "(Tensor input, int[] size) -> Tensor"
  export: [method]
  view: view
  grad: {input: "reshape(grad, input.shape)"}
  doc: |
    The same elements in another shape, of which one size may be -1. Raises if that needs a copy.

    >>> flow.arange(6).view(2, -1)
    tensor([[0, 1, 2],
            [3, 4, 5]], dtype=oneflow.int64)
  samples: ["any(), [2, -1]", "any(), [5]", "any(0, 2), [-1, 0]"]

- op: view_as
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [method]
  composite: view(input, other.shape)
  doc: A view with the shape of ``other``.
  samples: ["any(), any(2, 6)"]

- op: reshape
  sig: "(Tensor input, int[] shape) -> Tensor"
  export: [function, method]
  composite: |
    resolved = resolve_shape(shape, input.numel)
    return view(input if can_view(input, resolved) else contiguous(input), resolved)
  doc: The same elements in another shape, as a view if possible and as a copy otherwise.
  samples: ["any(), [2, -1, 3]", "any(1), []", "any(), [-1, -1]"]

- op: reshape_as
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [method]
  composite: reshape(input, other.shape)
  doc: Reshapes to the shape of ``other``.
  samples: ["any(), any(2, 6)"]

- op: flatten
  sig: "(Tensor input, int start_dim=0, int end_dim=-1) -> Tensor"
  export: [function, method]
  composite: |
    first = wrap_dim(start_dim, input.ndim)
    stop = wrap_dim(end_dim, input.ndim) + 1
    assert first < stop, f"start_dim {start_dim} comes after end_dim {end_dim}"
    return reshape(input, [*input.shape[:first], product(input.shape[first:stop]), *input.shape[stop:]])
  doc: Merges the dimensions from ``start_dim`` to ``end_dim``.
  samples: ["any()", "any(2, 3, 4), 1", "any(2, 3, 4), 2, 1"]

- op: unflatten
  sig: "(Tensor input, int dim, int[] sizes) -> Tensor"
  export: [function, method]
  composite: |
    at = wrap_dim(dim, input.ndim)
    return view(input, [*input.shape[:at], *resolve_shape(sizes, input.shape[at]), *input.shape[at + 1:]])
  doc: Splits one dimension into several.
  samples: ["any(), 1, [2, -1]", "any(), 0, [2, 2]"]

- op: ravel
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  composite: view(contiguous(input), -1) if input.numel > 0 else reshape(input, 0)
  doc: The elements as a contiguous vector.
  samples: ["any()"]

- op: atleast_1d
  sig: "(Tensor input) -> Tensor"
  export: [function]
  composite: unsqueeze(input, 0) if input.ndim == 0 else input
  doc: A 0-d tensor as a vector, and any other as it is.
  samples: ["any()", "scalar()"]

- op: atleast_2d
  sig: "(Tensor input) -> Tensor"
  export: [function]
  composite: unsqueeze(atleast_1d(input), 0) if input.ndim < 2 else input
  doc: A number or vector as one row, and any other tensor as it is.
  samples: ["any()", "any(3)"]

- op: atleast_3d
  sig: "(Tensor input) -> Tensor"
  export: [function]
  composite: unsqueeze(atleast_2d(input), 2) if input.ndim < 3 else input
  doc: "``atleast_2d``, with a last dimension of size 1 if that leaves only two."
  samples: ["any()", "any(3)", "any(2, 3, 4)"]

- op: each_atleast_1d
  sig: "(Tensor[] tensors) -> Tensor[]"
  export: [function atleast_1d]
  composite: "[atleast_1d(tensor) for tensor in tensors]"
  doc: The same, for several tensors.
  samples: ["any(), scalar()"]

- op: each_atleast_2d
  sig: "(Tensor[] tensors) -> Tensor[]"
  export: [function atleast_2d]
  composite: "[atleast_2d(tensor) for tensor in tensors]"
  doc: The same, for several tensors.
  samples: ["any(3), scalar()"]

- op: each_atleast_3d
  sig: "(Tensor[] tensors) -> Tensor[]"
  export: [function atleast_3d]
  composite: "[atleast_3d(tensor) for tensor in tensors]"
  doc: The same, for several tensors.
  samples: ["any(), any(3)"]

- op: as_strided
  sig: "(Tensor input, int[] size, int[] stride, int? storage_offset=None) -> Tensor"
  export: [function, method, inplace]
  view: as_strided
  grad:
    input: |
      start = input.offset if storage_offset is None else storage_offset
      inside = input.offset <= start <= input.offset + input.numel - extent_of(size, stride)
      if inside and is_dense(input.shape, input.strides) and not may_overlap_itself(size, stride):
          place = gradient_device(input.layout, grad.layout)
          whole = zero_(empty_strided(input.shape, input.strides, dtype=grad.dtype, device=place))
          assign_(as_strided(whole, size, stride, start - input.offset), grad)
          return whole
      first = smaller(start, input.offset)
      end = larger(start + extent_of(size, stride), input.offset + extent_of(input.shape, input.strides))
      memory = lay_out(grad, stride, start - first, end - first)
      if may_overlap_itself(input.shape, input.strides):
          sharers = lay_out(ones(input.shape, dtype=grad.dtype), input.strides, input.offset - first, end - first)
          memory = memory / clamp_min(sharers, 1)
      as_strided(memory, input.shape, input.strides, input.offset - first)
  doc: Any view of the tensor's storage, given by its geometry.
  samples: ["any(12), [2, 3], [1, 2]", "any(12), [3, 3], [1, 1], 2", "any(4), [3, 3], [3, 1]"]

- op: lay_out
  sig: "(Tensor input, int[] stride, int start, int length) -> Tensor"
  composite: |
    memory = zeros(length, dtype=input.dtype)
    if may_overlap_itself(input.shape, stride):
        return put_slices_(memory, [as_strided(arange(length), input.shape, stride, start)], input, 0, True, False)
    assign_(as_strided(memory, input.shape, stride, start), input)
    return memory
  doc: Adds each element to a row of zeros, at the place that the strides give it.
  tested_via: [as_strided]

- op: expand
  sig: "(Tensor input, int[] size) -> Tensor"
  export: [method, function broadcast_to, method broadcast_to, function]
  view: expand
  grad: {input: grad}
  doc: |
    Repeats dimensions of size 1 without copying; -1 keeps a size.

    >>> flow.tensor([1, 2]).expand(2, -1)
    tensor([[1, 2],
            [1, 2]], dtype=oneflow.int64)
  samples: ["any(3, 1), [2, -1, 4]", "any(), [3, 5]"]

- op: expand_as
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [method]
  composite: expand(input, other.shape)
  doc: Expands to the shape of ``other``.
  samples: ["any(4), any()"]

- op: broadcast_like
  sig: "(Tensor input, Tensor like_tensor, int[]? broadcast_axes=None) -> Tensor"
  export: [function]
  composite: |
    if broadcast_axes is None:
        return expand(input, like_tensor.shape)
    return unreduce(input, like_tensor.shape, broadcast_axes)
  doc: Expands to the shape of ``like_tensor``. The dimensions ``broadcast_axes``, which the input may lack, repeat.
  oracle: "lambda input, like, axes=None: (input if axes is None else input.unsqueeze(axes[0])).expand_as(like)"
  samples: ["any(4), any(3, 4)", "any(3), any(3, 4), [1]"]

- op: broadcast_tensors
  sig: "(Tensor[] tensors) -> Tensor[]"
  export: [function]
  composite: |
    shape = []
    for tensor in tensors:
        shape = broadcast_shapes(shape, tensor.shape)
    return [tensor if tensor.shape == shape else expand(tensor, shape) for tensor in tensors]
  doc: The tensors, all expanded to one shape.
  samples: ["any(3, 1), any(4), scalar()"]

- op: meshgrid
  sig: "(Tensor[] tensors, *, str? indexing=None) -> Tensor[]"
  export: [function]
  composite: |
    assert len(tensors) > 0, "expected at least one tensor"
    assert indexing is None or indexing in ("ij", "xy"), f"indexing must be 'ij' or 'xy', got '{indexing}'"
    for tensor in tensors:
        assert tensor.ndim <= 1, f"expected vectors, got shape {tensor.shape}"
        assert tensor.dtype == tensors[0].dtype, f"the dtypes {tensors[0].dtype} and {tensor.dtype} differ"
    shape = [tensor.numel for tensor in tensors]
    dims = range(len(tensors))
    grids = [expand(view(tensors[i], [shape[d] if d == i else 1 for d in dims]), shape) for i in dims]
    swapped = indexing is not None and indexing == "xy" and len(grids) > 1
    return [transpose(grid, 0, 1) for grid in grids] if swapped else grids
  doc: Each vector, expanded along a dimension of its own. ``indexing="xy"`` swaps the first two dimensions.
  samples: ["any(2), any(3), indexing='ij'", "[any(2), any(3), scalar()], indexing='xy'", "any(), any(2)"]

- op: cartesian_prod
  sig: "(Tensor[] tensors) -> Tensor"
  export: [function]
  composite: |
    columns = [flatten(grid) for grid in meshgrid(tensors)]
    return columns[0] if len(columns) == 1 else stack(columns, 1)
  doc: One row for each way to choose an element from every vector.
  samples: ["any(2), any(3)", "any(3)"]

- op: combinations
  sig: "(Tensor input, int r=2, bool with_replacement=False) -> Tensor"
  export: [function]
  composite: |
    assert input.ndim == 1 and r >= 0, f"expected a vector and an r of at least 0, got shape {input.shape} and {r}"
    if r > input.numel and (input.numel == 0 or not with_replacement):
        return take(input, zeros([0, r], dtype=int64))
    if r == 0:
        return new_empty(input, 0)
    places = arange(input.numel)
    chosen = unsqueeze(places, 1)
    for known in range(1, r):
        last = narrow(chosen, 1, -1, 1)
        count = checked_numel([chosen.shape[0], input.numel + (known if with_replacement else -known)]) // (known + 1)
        pairs = unbind(find_true(places >= last if with_replacement else places > last, count), 1)
        chosen = cat([index_select(chosen, 0, pairs[0]), unsqueeze(pairs[1], 1)], 1)
    return take(input, chosen)
  doc: A row for each way to choose ``r`` of a vector's elements.
  samples: ["any(4)", "any(4), 3, True", "ints(2), 3", "any(3), 0", "any()"]

- op: permute
  sig: "(Tensor input, int[] dims) -> Tensor"
  export: [function, method]
  view: permute
  grad: {input: "permute(grad, inverse_permutation(dims))"}
  doc: The dimensions in the given order.
  samples: ["any(2, 3, 4), [2, 0, -2]", "any(), [0, 0]"]

- op: movedim
  sig: "(Tensor input, int[] source, int[] destination) -> Tensor"
  export: [function, method, function moveaxis, method moveaxis]
  composite: permute(input, moving_permutation(source, destination, input.ndim))
  doc: Moves some dimensions, and keeps the others in order.
  samples: ["any(2, 3, 4), 0, -1", "any(2, 3, 4), [2, 0], [0, 1]"]

- op: transpose
  sig: "(Tensor input, int dim0, int dim1) -> Tensor"
  export: [function, method, function swapaxes, method swapaxes, function swapdims, method swapdims, inplace]
  view: transpose
  grad: {input: "transpose(grad, dim0, dim1)"}
  doc: Swaps two dimensions.
  samples: ["any(2, 3, 4), 0, -1", "any(), 0, 2"]

- op: transpose_by
  sig: "(Tensor input, int[] perm) -> Tensor"
  export: [function transpose]
  composite: permute(input, perm)
  doc: The dimensions in the order ``perm``.
  oracle: torch.permute
  samples: ["any(2, 3, 4), [2, 0, 1]"]

- op: t
  sig: "(Tensor input) -> Tensor"
  export: [function, method, property H]
  composite: |
    assert input.ndim <= 2, f"expected at most 2 dimensions, got shape {input.shape}"
    return transpose(input, 0, -1)
  doc: The transpose of a matrix. Vectors and 0-d tensors stay as they are.
  samples: ["any()", "any(3)", "any(2, 3, 4)"]

- op: reverse_dims
  sig: "(Tensor input) -> Tensor"
  export: [property T]
  composite: permute(input, range(input.ndim - 1, -1, -1))
  doc: The dimensions in reverse order.
  samples: ["any()"]

- op: transpose_matrices
  sig: "(Tensor input) -> Tensor"
  export: [property mT, property mH, function adjoint, method adjoint]
  composite: |
    assert input.ndim >= 2, f"expected a matrix or a batch of them, got shape {input.shape}"
    return transpose(input, -2, -1)
  doc: The last two dimensions swapped.
  samples: ["any(2, 3, 4)", "any(3)"]

- op: squeeze_along
  sig: "(Tensor input, int[] dim) -> Tensor"
  export: [function squeeze, method squeeze, inplace]
  rewrite: |
    if len(dim) == 0:
        return alias(input)
  view: squeeze
  grad: {input: "reshape(grad, input.shape)"}
  doc: Drops those of the dimensions in ``dim`` that have size 1.
  samples: ["any(1, 3, 1), [2]", "any(1, 3, 1), []"]

- op: squeeze
  sig: "(Tensor input, int[]? dim=None) -> Tensor"
  export: [function, method, inplace]
  view: squeeze
  grad: {input: "reshape(grad, input.shape)"}
  doc: Drops the dimensions of size 1, or those of them that ``dim`` names.
  samples: ["any(1, 3, 1)", "any(1, 3, 1), -1", "any(1, 3, 1), [0, 1]"]

- op: unsqueeze
  sig: "(Tensor input, int dim) -> Tensor"
  export: [function, method, inplace]
  view: unsqueeze
  grad: {input: "squeeze(grad, dim)"}
  doc: Inserts a dimension of size 1.
  samples: ["any(), 0", "any(), -1", "any(), 4"]

- op: select
  sig: "(Tensor input, int dim, int index) -> Tensor"
  export: [function, method]
  view: select
  grad:
    input: |
      whole = zeros(input.shape, dtype=grad.dtype, device=gradient_device(input.layout, grad.layout))
      assign_(select(whole, dim, index), grad)
      whole
  doc: One position along ``dim``, without that dimension.
  samples: ["any(), 1, -1", "any(), 0, 3"]

- op: narrow
  sig: "(Tensor input, int dim, int start, int length) -> Tensor"
  export: [function, method]
  view: narrow
  grad:
    input: |
      whole = zeros(input.shape, dtype=grad.dtype, device=gradient_device(input.layout, grad.layout))
      assign_(narrow(whole, dim, start, length), grad)
      whole
  doc: "``length`` positions along ``dim``, from ``start``."
  samples: ["any(), 1, 1, 2", "any(), 0, -2, 2", "any(), 1, 3, 2"]

- op: narrow_copy
  sig: "(Tensor input, int dim, int start, int length) -> Tensor"
  export: [function, method]
  composite: clone(narrow(input, dim, start, length), memory_format=contiguous_format)
  doc: "``narrow``, as a copy."
  samples: ["any(), 1, 1, 2"]

- op: slice_along
  sig: "(Tensor input, int dim, int start, int stop, int step) -> Tensor"
  view: slice
  grad:
    input: |
      whole = zeros(input.shape, dtype=grad.dtype, device=gradient_device(input.layout, grad.layout))
      assign_(slice_along(whole, dim, start, stop, step), grad)
      whole
  doc: A Python slice of one dimension.
  oracle: "lambda input, dim, *bounds: input[(slice(None),) * dim + (slice(*bounds),)]"
  samples: ["any(), 1, 1, 99, 2", "any(), 0, -2, -1, 1", "any(), 0, 2, 1, 1"]

- op: diagonal
  sig: "(Tensor input, int offset=0, int dim1=0, int dim2=1) -> Tensor"
  export: [function, method]
  view: diagonal
  grad:
    input: |
      whole = zeros(input.shape, dtype=grad.dtype, device=gradient_device(input.layout, grad.layout))
      assign_(diagonal(whole, offset, dim1, dim2), grad)
      whole
  doc: A diagonal of two dimensions, as the last dimension.
  samples: ["any()", "any(2, 3, 4), -1, 2, 1", "any(), 9"]

- op: windows_along
  sig: "(Tensor input, int dimension, int size, int step) -> Tensor"
  export: [method unfold]
  view: windows
  grad:
    input: |
      if input.ndim == 0:
          return sum(grad)
      at = wrap_dim(dimension, input.ndim)
      places = windows_along(arange(input.shape[at]), 0, size, step)
      put_slices_(new_zeros(grad, input.shape), [places], movedim(grad, -1, at + 1), at, True, False)
  doc: |
    Windows of ``size`` along a dimension, ``step`` apart. The positions within a window become the last dimension.

    >>> flow.arange(4).unfold(0, 2, 2)
    tensor([[0, 1],
            [2, 3]], dtype=oneflow.int64)
  samples: ["any(), 1, 2, 1", "any(7, 2), 0, 3, 2", "any(), 0, 1, 2", "any(), 0, 4, 1", "any(), 0, 1, 0"]

- op: split_with_sizes
  sig: "(Tensor input, int[] split_sizes, int dim=0) -> Tensor[]"
  export: [function, method]
  view: split
  grad: {input: "cat(grad, dim)"}
  doc: Consecutive pieces of the given sizes along ``dim``.
  samples: ["any(), [1, 0, 3], 1", "any(), [1, 1]"]

- op: split
  sig: "(Tensor input, int split_size, int dim=0) -> Tensor[]"
  export: [function, method]
  composite: |
    assert input.ndim > 0, "a 0-d tensor cannot be split"
    size = input.shape[dim]
    assert split_size > 0 or split_size == size, f"split_size must be positive, got {split_size}"
    sizes = [smaller(split_size, size - start) for start in range(0, larger(size, 1), larger(split_size, 1))]
    return split_with_sizes(input, sizes, dim)
  doc: |
    Pieces of ``split_size`` along ``dim``; the last may be smaller.

    >>> flow.arange(3).split(2)
    (tensor([0, 1], dtype=oneflow.int64), tensor([2], dtype=oneflow.int64))
  samples: ["any(), 2", "any(), 3, 1", "any(), 0"]

- op: split_sections
  sig: "(Tensor input, int[] split_size, int dim=0) -> Tensor[]"
  export: [function split, method split]
  composite: split_with_sizes(input, split_size, dim)
  doc: Pieces of the listed sizes along ``dim``.
  samples: ["any(), [1, 3], 1"]

- op: chunk
  sig: "(Tensor input, int chunks, int dim=0) -> Tensor[]"
  export: [function, method]
  composite: |
    assert chunks > 0 and input.ndim > 0, f"cannot cut shape {input.shape} into {chunks} chunks"
    if input.shape[dim] == 0:
        return split_with_sizes(input, [0 for piece in range(chunks)], dim)
    return split(input, (input.shape[dim] - 1) // chunks + 1, dim)
  doc: At most ``chunks`` pieces of one size along ``dim``; the last may be smaller.
  samples: ["any(), 2", "any(), 3, 1"]

- op: tensor_split
  sig: "(Tensor input, int sections, int dim=0) -> Tensor[]"
  export: [function, method]
  composite: |
    assert sections > 0 and input.ndim > 0, f"cannot cut shape {input.shape} into {sections} sections"
    size = input.shape[dim]
    return split_with_sizes(input, [size // sections + (1 if i < size % sections else 0) for i in range(sections)], dim)
  doc: Exactly ``sections`` pieces along ``dim``, whose sizes differ by one at most.
  samples: ["any(), 3, 1", "any(), 5", "any(), 0"]

- op: split_at
  sig: "(Tensor input, int[] indices, int dim=0) -> Tensor[]"
  export: [function tensor_split, method tensor_split]
  composite: |
    assert input.ndim > 0, "a 0-d tensor cannot be split"
    bounds = [0, *indices, input.shape[dim]]
    return [slice_along(input, dim, bounds[i], bounds[i + 1], 1) for i in range(len(indices) + 1)]
  doc: The pieces between ``indices`` along ``dim``.
  samples: ["any(), [1, 3], 1", "any(), [2, 1, 9]"]

- op: split_at_tensor
  sig: "(Tensor input, Tensor indices, int dim=0) -> Tensor[]"
  export: [function tensor_split, method tensor_split]
  composite: |
    assert indices.ndim == 1 and indices.dtype == int64, (
        f"expected an int64 vector, got {indices.dtype} {indices.shape}")
    return split_at(input, [int(index) for index in unbind(indices)], dim)
  doc: The pieces between the elements of ``indices`` along ``dim``.
  samples: ["any(), indices(1, 3), 1"]

- op: split_evenly
  sig: "(Tensor input, int sections, int dim) -> Tensor[]"
  composite: |
    divisible = dim < input.ndim and sections > 0 and input.shape[dim] % sections == 0
    assert divisible, f"dimension {dim} of shape {input.shape} does not divide into {sections} sections"
    return tensor_split(input, sections, dim)
  doc: Pieces of one size.
  tested_via: [vsplit]

- op: hsplit
  sig: "(Tensor input, int sections) -> Tensor[]"
  export: [function, method]
  composite: split_evenly(input, sections, 1 if input.ndim > 1 else 0)
  doc: Equal groups of columns.
  samples: ["any(), 2", "any(6), 3", "any(), 3"]

- op: hsplit_at
  sig: "(Tensor input, int[] indices) -> Tensor[]"
  export: [function hsplit, method hsplit]
  composite: split_at(input, indices, 1 if input.ndim > 1 else 0)
  doc: The groups of columns between ``indices``.
  samples: ["any(), [1, 3]"]

- op: vsplit
  sig: "(Tensor input, int sections) -> Tensor[]"
  export: [function, method]
  composite: |
    assert input.ndim >= 2, f"expected at least 2 dimensions, got shape {input.shape}"
    return split_evenly(input, sections, 0)
  doc: Equal groups of rows.
  samples: ["any(), 3", "any(), 2", "any(4), 2"]

- op: vsplit_at
  sig: "(Tensor input, int[] indices) -> Tensor[]"
  export: [function vsplit, method vsplit]
  composite: |
    assert input.ndim >= 2, f"expected at least 2 dimensions, got shape {input.shape}"
    return split_at(input, indices, 0)
  doc: The groups of rows between ``indices``.
  samples: ["any(), [1, 2]"]

- op: dsplit
  sig: "(Tensor input, int sections) -> Tensor[]"
  export: [function, method]
  composite: split_evenly(input, sections, 2)
  doc: Equal pieces along the third dimension.
  samples: ["any(2, 3, 4), 2", "any(), 2"]

- op: dsplit_at
  sig: "(Tensor input, int[] indices) -> Tensor[]"
  export: [function dsplit, method dsplit]
  composite: split_at(input, indices, 2)
  doc: The pieces between ``indices`` along the third dimension.
  samples: ["any(2, 3, 4), [1, 3]"]

- op: unbind
  sig: "(Tensor input, int dim=0) -> Tensor[]"
  export: [function, method]
  view: unbind
  grad: {input: "stack(grad, dim)"}
  doc: Every position along ``dim``, each without that dimension.
  samples: ["any()", "any(), -1"]

# Copies

- op: assign_
  sig: "(Tensor! input, Tensor|Scalar src) -> input"
  check: |
    assert is_broadcastable_to(src.shape, input.shape), f"shape {src.shape} does not broadcast to {input.shape}"
  dtype: any
  kernel: copy
  dims: "..., ... ->"
  strided: [input, src]
  linear: [[src]]
  grad: {input: zeros_like(grad), src: grad}
  doc: Overwrites a tensor, with broadcasting and conversion.
  tested_via: [copy_, fill_]

- op: copy_
  sig: "(Tensor! input, Tensor|Scalar src, bool non_blocking=False) -> input"
  export: [method]
  composite: assign_(input, src)
  doc: Overwrites the tensor with ``src``, which broadcasts and may have any dtype.
  samples: ["any(), any(4)", "ints(), any()", "any(), any(5)"]

- op: fill_
  sig: "(Tensor! input, Tensor|Scalar value) -> input"
  export: [function, method]
  composite: |
    assert value.ndim == 0, f"value must be a number or a 0-d tensor, got shape {value.shape}"
    check_representable(value, input.dtype)
    return assign_(input, value)
  doc: Sets every element to ``value``.
  samples: ["any(), 2", "any(), scalar()", "ints(), inf"]

- op: zero_
  sig: "(Tensor! input) -> input"
  export: [function, method]
  composite: assign_(input, 0)
  doc: Sets every element to zero.
  samples: ["any()"]

- op: fill_diagonal_
  sig: "(Tensor! input, Tensor|Scalar fill_value, bool wrap=False) -> input"
  export: [method]
  composite: |
    uneven = [size for size in input.shape if size != input.shape[0]]
    assert input.ndim == 2 or (input.ndim > 2 and len(uneven) == 0), (
        f"expected a matrix or a cube, got shape {input.shape}")
    if wrap and input.ndim == 2:
        for row in range(input.shape[1] + 1, input.shape[0], input.shape[1] + 1):
            fill_(diagonal(input, -row), fill_value)
    line = input
    for merged in range(input.ndim - 1):
        line = diagonal(line)
    fill_(line, fill_value)
    return input
  doc: Sets the main diagonal. With ``wrap``, the diagonal of a tall matrix starts again after skipping a row.
  samples: ["any(), 2.0", "any(7, 2), 2.0, True", "ints(2, 2, 2), 9", "any(3), 1.0"]

- op: converted_copy
  sig: "(Tensor<any> input, DType dtype, MemoryFormat memory_format) -> Tensor"
  dtype: same
  kernel: cast
  dims: "*all -> *all"
  sizes: out.strides = strides_for(input, memory_format)
  strided: [input]
  linear: [[input]]
  grad: {input: grad}
  doc: A copy in the given dtype and memory format.
  tested_via: [cast, clone]

- op: cast
  sig: "(Tensor input, DType dtype) -> Tensor"
  export: [function, method]
  composite: input if input.dtype == dtype else converted_copy(input, dtype, preserve_format)
  doc: |
    The tensor in another dtype, or itself if it has that one. A dense input keeps its strides.

    >>> flow.cast(flow.tensor([1.9, -1.9]), flow.int32)
    tensor([ 1, -1], dtype=oneflow.int32)
  oracle: "lambda input, dtype: input.to(dtype)"
  samples: ["any(), float64", "any(), int32", "ints(), bool", "mask(), float16", "any(), bfloat16"]

- op: clone
  sig: "(Tensor input, *, MemoryFormat memory_format=preserve_format) -> Tensor"
  export: [function, method]
  composite: converted_copy(input, input.dtype, memory_format)
  doc: A copy through which gradients flow.
  samples: ["any()", "any(2, 3, 4, 5), memory_format=channels_last", "any(), memory_format=channels_last"]

- op: contiguous
  sig: "(Tensor input, MemoryFormat memory_format=contiguous_format) -> Tensor"
  export: [method]
  composite: input if has_format(input, memory_format) else clone(input, memory_format=memory_format)
  doc: The tensor itself if it has this memory format, and otherwise a copy that does.
  samples: ["any()", "any(2, 3, 4, 5), memory_format=channels_last"]

- op: cat
  sig: "(Tensor[] tensors, int dim=0) -> Tensor"
  export: [function, function concat, function concatenate]
  rewrite: |
    if len(tensors) == 0:
        raise ValueError("expected at least one tensor")
    assert len([tensor for tensor in tensors if tensor.ndim == 0]) == 0, "0-d tensors cannot be joined; use stack"
    # A tensor of shape [0] goes with any other.
    shaped = [tensor for tensor in tensors if tensor.shape != [0]]
    if 0 < len(shaped) < len(tensors) and shaped[0].ndim > 1:
        return cast(cat(shaped, dim), result_type(tensors))
  dtype: promote
  kernel: concatenate
  dims: "*rest _@dim -> *rest total@dim"
  sizes: |
    shape = tensors[0].shape
    shape[dim] = 0
    for tensor in tensors:
        shape[dim] = shape[dim] + tensor.shape[dim]
    total = shape[dim]
    if len([tensor for tensor in tensors if memory_format_of(tensor) != channels_last]) == 0:
        out.strides = channels_last_strides(shape)
  strided: [tensors]
  linear: [[tensors]]
  grad: {tensors: "split_with_sizes(grad, [tensor.shape[dim] for tensor in tensors], dim)"}
  doc: |
    Joins tensors along a dimension that they have.

    >>> flow.cat([flow.zeros(1), flow.ones(2)])
    tensor([0., 1., 1.], dtype=oneflow.float32)
  samples: ["[any(2, 4), any(3, 4)]", "[any(), ints(3, 1), any(0)], -1", "[any(2, 4), any(3, 5)]"]

- op: stack
  sig: "(Tensor[] tensors, int dim=0) -> Tensor"
  export: [function]
  composite: |
    assert len(tensors) > 0, "expected at least one tensor"
    for tensor in tensors:
        assert tensor.shape == tensors[0].shape, f"the shapes {tensors[0].shape} and {tensor.shape} differ"
    return cat([unsqueeze(tensor, dim) for tensor in tensors], dim)
  doc: Joins tensors of one shape along a new dimension.
  samples: ["[any(), any()]", "[any(), any(), any()], -1", "[any(2), any(3)]"]

- op: hstack
  sig: "(Tensor[] tensors) -> Tensor"
  export: [function]
  composite: |
    assert len(tensors) > 0, "expected at least one tensor"
    return cat(each_atleast_1d(tensors), 1 if tensors[0].ndim > 1 else 0)
  doc: Joins vectors end to end, and other tensors along their second dimension.
  samples: ["[any(), any(3, 2)]", "[any(2), scalar()]"]

- op: vstack
  sig: "(Tensor[] tensors) -> Tensor"
  export: [function, function row_stack]
  composite: |
    assert len(tensors) > 0, "expected at least one tensor"
    return cat(each_atleast_2d(tensors), 0)
  doc: Joins tensors along their first dimension; a vector is one row.
  samples: ["[any(), any(4)]", "[]"]

- op: dstack
  sig: "(Tensor[] tensors) -> Tensor"
  export: [function]
  composite: |
    assert len(tensors) > 0, "expected at least one tensor"
    return cat(each_atleast_3d(tensors), 2)
  doc: Joins tensors along their third dimension, after ``atleast_3d``.
  samples: ["[any(), any()]", "[any(3), any(1, 3, 2)]", "[]"]

- op: column_stack
  sig: "(Tensor[] tensors) -> Tensor"
  export: [function]
  composite: cat([unsqueeze(atleast_1d(tensor), 1) if tensor.ndim < 2 else tensor for tensor in tensors], 1)
  doc: Joins tensors along their second dimension; a vector is one column.
  samples: ["[any(), any(3)]"]

- op: block_diag
  sig: "(Tensor[] tensors) -> Tensor"
  export: [function]
  composite: |
    blocks = each_atleast_2d(tensors)
    assert len(blocks) > 0, "expected at least one tensor"
    shape = [0, 0]
    for block in blocks:
        assert block.ndim == 2, f"expected at most 2 dimensions, got shape {block.shape}"
        shape = [shape[0] + block.shape[0], shape[1] + block.shape[1]]
    matrix = new_zeros(blocks[0], shape, dtype=result_type(blocks))
    corner = [0, 0]
    for block in blocks:
        assign_(narrow(narrow(matrix, 0, corner[0], block.shape[0]), 1, corner[1], block.shape[1]), block)
        corner = [corner[0] + block.shape[0], corner[1] + block.shape[1]]
    return matrix
  doc: A matrix with the given ones along its diagonal, and zeros elsewhere.
  samples: ["any(), any(2), scalar()"]

- op: repeat
  sig: "(Tensor input, int[] repeats) -> Tensor"
  export: [method, function]
  composite: |
    assert len(repeats) >= input.ndim, f"repeats {repeats} has fewer dimensions than shape {input.shape}"
    checked_numel(repeats)
    shape = [*[1 for d in range(len(repeats) - input.ndim)], *input.shape]
    spaced = view(input, [[1, size] for size in shape])
    tiled = expand(spaced, [[repeats[d], shape[d]] for d in range(len(shape))])
    return view(clone(tiled, memory_format=contiguous_format), [repeats[d] * shape[d] for d in range(len(shape))])
  doc: Lays copies of the tensor side by side, ``repeats`` of them along each dimension.
  samples: ["any(), [2, 1, 3]", "any(), [2]"]

- op: tile
  sig: "(Tensor input, int[] dims) -> Tensor"
  export: [function, method]
  composite: repeat(input, [*[1 for d in range(input.ndim - len(dims))], *dims])
  doc: "``repeat``, except that leading dimensions may be left out."
  samples: ["any(), [2]", "any(), [2, 1, 2]"]

- op: repeat_each
  sig: "(Tensor input, int repeats, int? dim=None, *, int? output_size=None) -> Tensor"
  export: [function repeat_interleave, method repeat_interleave]
  composite: |
    assert repeats >= 0, f"repeats cannot be negative, got {repeats}"
    source = flatten(input) if dim is None else input
    at = 0 if dim is None else wrap_dim(dim, input.ndim)
    copies = expand(unsqueeze(source, at + 1), [*source.shape[:at + 1], repeats, *source.shape[at + 1:]])
    repeated = flatten(clone(copies, memory_format=contiguous_format), at, at + 1)
    assert output_size is None or output_size == repeated.shape[at], f"output_size must be {repeated.shape[at]}"
    return repeated
  doc: |
    Repeats each position along ``dim``, or each element of the flattened tensor.

    >>> flow.tensor([1, 2]).repeat_interleave(2)
    tensor([1, 1, 2, 2], dtype=oneflow.int64)
  samples: ["any(), 2", "any(), 3, 0", "any(), 0, -1", "any(), -1"]

- op: repeat_by_counts
  sig: "(Tensor input, Tensor repeats, int? dim=None, *, int? output_size=None) -> Tensor"
  export: [function repeat_interleave, method repeat_interleave]
  composite: |
    source = flatten(input) if dim is None else input
    at = 0 if dim is None else dim
    return index_select(source, at, repeated_places(expand(repeats, source.shape[at]), output_size=output_size))
  doc: Repeats each position as often as its element of ``repeats`` says.
  samples: ["any(), indices(2, 0, 1), 0", "any(), indices(2)", "any(), indices(1, 1), 0", "any(2), indices(1, -1)"]

- op: repeated_places
  sig: "(Tensor repeats, *, int? output_size=None) -> Tensor"
  export: [function repeat_interleave]
  composite: |
    assert repeats.ndim == 1 and repeats.dtype in (int32, int64), (
        f"expected a vector of counts, got {repeats.dtype} {repeats.shape}")
    assert all(repeats >= 0), "repeats cannot be negative"
    total = int(sum(repeats))
    assert output_size is None or output_size == total, f"output_size must be {total}"
    return cast(spell_runs(cumsum(repeats, 0), arange(repeats.numel, device=repeats.device), 0, total), repeats.dtype)
  doc: Each number i, ``repeats[i]`` times.
  samples: ["indices(0, 2, 0, 1, 0)", "indices(700, 0, 3, 1000)"]

- op: spell_runs
  sig: "(Tensor<int64> ends, Tensor<int64> firsts, int step, int total) -> Tensor<int64>"
  dtype: any
  kernel: spell_runs
  dims: "n, n -> total"
  sizes: |
    assert n > 0 or total == 0, f"no runs cannot fill {total} places"
  whole: [n]
  doc: Runs that lie end to end up to ``ends``. Each starts with its element of ``firsts``, and goes on by ``step``.
  tested_via: [repeated_places, tril_indices]

- op: flip
  sig: "(Tensor input, int[] dims) -> Tensor"
  export: [function, method]
  composite: |
    chosen = folded_dims(dims, input.ndim) if len(dims) > 0 else []
    if len(chosen) == 0:
        return clone(input)
    # Neighbouring dimensions reverse as one.
    if chosen[-1] - chosen[0] + 1 == len(chosen):
        return view(reverse_along(flatten(input, chosen[0], chosen[-1]), chosen[0]), input.shape)
    return flip(reverse_along(input, chosen[0]), chosen[1:])
  doc: Reverses the order along each of ``dims``.
  samples: ["any(), [0, 1]", "any(), [-1]", "mask(2, 3, 40), [2, 0]"]

- op: reverse_along
  sig: "(Tensor input, int dim) -> Tensor"
  dtype: same
  kernel: reverse_along
  dims: "*rest n@dim -> *rest n@dim"
  whole: [n]
  linear: [[input]]
  grad: {input: "reverse_along(grad, dim)"}
  doc: Reverses the order along one dimension.
  tested_via: [flip]

- op: fliplr
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  composite: |
    assert input.ndim >= 2, f"expected at least 2 dimensions, got shape {input.shape}"
    return flip(input, 1)
  doc: Reverses the order of the columns.
  samples: ["any()", "any(3)"]

- op: flipud
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  composite: |
    assert input.ndim >= 1, "a 0-d tensor has no rows"
    return flip(input, 0)
  doc: Reverses the order of the rows.
  samples: ["any()", "scalar()"]

- op: rot90
  sig: "(Tensor input, int k=1, int[]? dims=None) -> Tensor"
  export: [function, method]
  composite: |
    plane = [0, 1] if dims is None else dims
    assert len(plane) == 2 and input.ndim >= 2, f"dims {plane} must be two dimensions of shape {input.shape}"
    folded_dims(plane, input.ndim)
    if k % 2 == 0:
        return clone(input) if k % 4 == 0 else flip(input, plane)
    return transpose(flip(input, plane[1 if k % 4 == 1 else 0]), plane[0], plane[1])
  doc: Turns by ``k`` right angles, from the first of ``dims`` towards the second; by default they are 0 and 1.
  samples: ["any()", "any(), 2", "any(2, 3, 4), -1, [2, 1]", "any(), 4", "any(), 1, [0, 0]"]

- op: roll
  sig: "(Tensor input, int[] shifts, int[]? dims=None) -> Tensor"
  export: [function, method]
  composite: |
    assert len(shifts) == larger(len(dims), 1), f"shifts {shifts} and dims {dims} differ in length"
    if dims is None:
        return view(roll(flatten(input), shifts, 0), input.shape)
    rolled = input
    for i in range(len(dims)):
        size = input.shape[dims[i]]
        wrapped = shifts[i] % larger(size, 1)
        parts = split_with_sizes(rolled, [size - wrapped, wrapped], dims[i])
        rolled = cat([parts[1], parts[0]], dims[i])
    return rolled
  doc: |
    Moves the elements along ``dims``, or in the flattened tensor. Those that leave at one end enter at the other.

    >>> flow.arange(4).roll(1)
    tensor([3, 0, 1, 2], dtype=oneflow.int64)
  samples: ["any(), 5", "any(), [1, -6], [0, 1]", "any(), [1, 1], 0"]

- op: diag_embed
  sig: "(Tensor input, int offset=0, int dim1=-2, int dim2=-1) -> Tensor"
  export: [function, method]
  composite: |
    side = input.shape[-1] + larger(offset, -offset)
    first = wrap_dim(dim1, input.ndim + 1)
    second = wrap_dim(dim2, input.ndim + 1)
    assert first != second, f"dim1 and dim2 must differ, got {dim1} and {dim2}"
    sizes = [*input.shape[:-1], side, side]
    matrices = new_zeros(input, [sizes[d] for d in moving_permutation([-2, -1], [first, second], input.ndim + 1)])
    assign_(diagonal(matrices, offset, first, second), input)
    return matrices
  doc: Matrices that hold the last dimension on a diagonal, and zeros elsewhere.
  samples: ["any()", "any(), -1, 2, 0", "any(), 0, 1, 1"]

- op: diag
  sig: "(Tensor input, int diagonal=0) -> Tensor"
  export: [function, method]
  composite: |
    assert input.ndim in (1, 2), f"expected a vector or a matrix, got shape {input.shape}"
    return diag_embed(input, diagonal) if input.ndim == 1 else clone(diagonal(input, diagonal))
  doc: A matrix's diagonal, or a matrix that has a vector on its diagonal.
  samples: ["any()", "any(), -1", "any(3), 1", "any(2, 3, 4)"]

- op: diagflat
  sig: "(Tensor input, int offset=0) -> Tensor"
  export: [function, method]
  composite: diag_embed(flatten(input), offset)
  doc: A matrix that has the elements on a diagonal.
  samples: ["any(2, 2), 1"]

- op: tril
  sig: "(Tensor input, int diagonal=0) -> Tensor"
  export: [function, method, inplace]
  composite: keep_triangle(input, diagonal, False)
  doc: Zeroes what lies above the given diagonal.
  samples: ["any()", "mask(2, 3, 3), -1", "any(), 9", "any(3)"]

- op: triu
  sig: "(Tensor input, int diagonal=0) -> Tensor"
  export: [function, method, inplace]
  composite: keep_triangle(input, diagonal, True)
  doc: Zeroes what lies below the given diagonal.
  samples: ["any()", "ints(2, 3, 3), 1", "any(), -9"]

- op: keep_triangle
  sig: "(Tensor input, int diagonal, bool upper) -> Tensor"
  dtype: same
  kernel: keep_triangle
  dims: "*batch m n -> *batch m n"
  whole: [m, n]
  linear: [[input]]
  grad: {input: "keep_triangle(grad, diagonal, upper)"}
  doc: Zeroes what lies to one side of a diagonal.
  tested_via: [tril, triu]

- op: diagonal_numbers
  sig: "(int[] size) -> Tensor<int64>"
  composite: |
    assert len(size) >= 2, f"expected a matrix or a batch of them, got shape {size}"
    return arange(size[-1]) - unsqueeze(arange(size[-2]), 1)
  doc: For each place in a matrix, its column less its row.
  tested_via: [scaled_dot_product_attention]

- op: tril_indices
  sig: "(int row, int col, int offset=0, *, DType dtype=int64, Device? device=None) -> Tensor"
  export: [function]
  composite: cast(triangle_places(row, col, offset, False, device=device), dtype)
  doc: The rows and the columns of the places that ``tril`` keeps.
  samples: ["3, 4", "4, 3, -1, dtype=int32", "0, 2", "2, 3, -5", "2, 3, 2 ** 62", "-1, 2"]

- op: triu_indices
  sig: "(int row, int col, int offset=0, *, DType dtype=int64, Device? device=None) -> Tensor"
  export: [function]
  composite: cast(triangle_places(row, col, offset, True, device=device), dtype)
  doc: The rows and the columns of the places that ``triu`` keeps.
  samples: ["3, 4, 1", "5, 2, -1", "2, 3, 7"]

- op: triangle_places
  sig: "(int row, int col, int offset, bool upper, *, Device? device=None) -> Tensor<int64>"
  composite: |
    assert row >= 0 and col >= 0, f"row and col cannot be negative, got {row} and {col}"
    rows = arange(row, device=device)
    edges = clamp(rows + (larger(smaller(offset, col), -row - 1) + (0 if upper else 1)), 0, col)
    counts = col - edges if upper else edges
    ends = cumsum(counts, 0)
    total = int(sum(counts))
    return stack([spell_runs(ends, rows, 0, total), spell_runs(ends, edges if upper else zeros_like(rows), 1, total)])
  doc: The rows and the columns of a matrix's upper or lower triangle, as two rows.
  tested_via: [tril_indices, triu_indices]

- op: pad
  sig: "(Tensor input, int[] pad, str mode='constant', float? value=None) -> Tensor"
  export: [nn.functional]
  composite: |
    check_margins(pad, input.shape)
    if mode == "constant":
        return pad_constant(input, pad, 0.0 if value is None else value)
    assert value is None or value == 0, f"mode '{mode}' takes no value"
    if mode == "circular" and len([margin for margin in pad if margin < 0]) > 0:  # Only what a crop leaves wraps around.
        cropped = pad_constant(input, [smaller(margin, 0) for margin in pad])
        return pad(cropped, [larger(margin, 0) for margin in pad], mode)
    has_planes = len(pad) >= 4 and has_format(input, contiguous_format)
    padded = extend_planes(input, pad[:4], mode) if has_planes else input
    for i in range(2 if has_planes else 0, len(pad) // 2):
        padded = extend_borders(padded, -1 - i, pad[2 * i], pad[2 * i + 1], mode)
    return padded
  doc: |
    Extends the last dimensions; ``pad`` holds a (before, after) pair for each, the last dimension first.
    ``mode`` is ``"constant"``, ``"reflect"``, ``"replicate"`` or ``"circular"``.

    >>> flow.nn.functional.pad(flow.ones(2), [1, 2])
    tensor([0., 1., 1., 0., 0.], dtype=oneflow.float32)
  samples: ["any(), [1, 2]", "any(), [-1, 2, 1, 0], value=3.0", "any(2, 3, 4), [2, 1, 0, 2], 'reflect'",
            "any(), [3, 1], 'replicate'", "any(2, 3, 4), [2, 1], 'circular'", "any(), [4, 0], 'reflect'",
            "any(2, 4, 5), [-1, 2, 1, -2], 'circular'", "any(), [-5, 2]"]

- op: pad_constant
  sig: "(Tensor input, int[] pad, float value=0.0) -> Tensor"
  export: [function constant_pad_nd]
  composite: |
    check_margins(pad, input.shape)
    shape = input.shape
    for i in range(len(pad) // 2):
        shape[-1 - i] = shape[-1 - i] + pad[2 * i] + pad[2 * i + 1]
    padded = fill_(empty(shape, dtype=input.dtype, device=input.device, memory_format=memory_format_of(input)), value)
    source = input
    target = padded
    for i in range(len(pad) // 2):
        kept = input.shape[-1 - i] + smaller(pad[2 * i], 0) + smaller(pad[2 * i + 1], 0)
        assert kept >= 0, f"pad {pad} crops more than shape {input.shape} holds"
        source = narrow(source, -1 - i, larger(-pad[2 * i], 0), kept)
        target = narrow(target, -1 - i, larger(pad[2 * i], 0), kept)
    assign_(target, source)
    return padded
  doc: Pads with one value. A negative amount crops.
  samples: ["any(), [1, -1], 2.0", "any(), [1]"]

# Indexing by tensors

- op: take_slices
  sig: "(Tensor input, Tensor<int64>[] indices, int dim, bool from_end) -> Tensor"
  check: |
    assert len(indices) > 0, "expected at least one index tensor"
  dtype: same
  kernel: take_slices
  dims: "*before *picked *after, *picks -> *before *picks *after"
  given: |
    picked_shape(input.shape, [], dim, len(indices))
    before = input.shape[:dim]
    picked = input.shape[dim:dim + len(indices)]
  lookup: [picked, indices, from_end]
  strided: [input]
  linear: [[input]]
  grad:
    input: |
      whole = zeros(input.shape, dtype=grad.dtype, device=gradient_device(input.layout, grad.layout))
      put_slices_(whole, indices, grad, dim, True, from_end)
  doc: Indexes neighbouring dimensions, from ``dim`` on, with tensors. With ``from_end``, negative indices count back.
  oracle: "lambda input, indices, dim, from_end: input[(slice(None),) * dim + tuple(indices)]"
  samples: ["any(2, 3, 4), [index(3, 5), index(4, 5)], 1, True", "any(), [index(3, 2, 2)], 0, True"]

- op: put_slices_
  sig: "(Tensor! input, Tensor<int64>[] indices, Tensor values, int dim, bool accumulate, bool from_end) -> input"
  check: |
    assert len(indices) > 0, "expected at least one index tensor"
  dtype: same
  kernel: put_slices
  dims: "*before *picked *after, *picks, *before *picks *after ->"
  given: |
    picked_shape(input.shape, [], dim, len(indices))
    before = input.shape[:dim]
    picked = input.shape[dim:dim + len(indices)]
  lookup: [picked, indices, from_end]
  contract: [picks]
  whole: [picks if not accumulate, picked if not accumulate]
  strided: [input]
  linear: [[input, values]]
  grad:
    input: |
      if accumulate:
          return grad
      blank = zeros(values.shape, dtype=grad.dtype, device=values.device)
      put_slices_(clone(grad), indices, blank, dim, False, from_end)
    values: take_slices(grad, indices, dim, from_end)
  doc: Writes or adds to the slices that ``take_slices`` would read.
  tested_via: [index_put_, index_add_]

- op: index_put_
  sig: "(Tensor! input, Tensor[] indices, Tensor values, bool accumulate=False) -> input"
  export: [function, method]
  composite: |
    assert len(indices) > 0, "expected at least one index tensor"
    is_mask = len(indices) == 1 and indices[0].dtype == bool and indices[0].shape == input.shape
    if is_mask and values.ndim == 0 and values.dtype == input.dtype and not accumulate:
        return assign_(input, masked_fill(input, indices[0], values))
    picks = broadcast_tensors([unbind(nonzero(index), 1) if index.dtype == bool else [index] for index in indices])
    shape = picked_shape(input.shape, picks[0].shape, 0, len(picks))
    return put_slices_(input, picks, expand(values, shape), 0, accumulate, True)
  doc: "``tensor[indices] = values``; with ``accumulate`` it adds instead, once for each repeated index."
  samples: ["any(), (indices(2, 0),), any(4)", "any(), (index(3, 9), index(4, 9)), any(9), True",
            "any(), (mask(),), scalar()"]

- op: index_put
  sig: "(Tensor input, Tensor[] indices, Tensor values, bool accumulate=False) -> Tensor"
  export: [function, method]
  composite: index_put_(clone(input), indices, values, accumulate)
  doc: "``index_put_`` on a copy."
  samples: ["any(), (indices(2, 0),), any(4)"]

- op: take
  sig: "(Tensor input, Tensor index) -> Tensor"
  export: [function, method]
  composite: take_slices(flatten(input), [index], 0, True)
  doc: The elements of the flattened tensor at ``index``.
  samples: ["any(), index(12, 2, 3)", "any(3), indices(-1, 0)", "any(3), indices(3)"]

- op: put_
  sig: "(Tensor! input, Tensor index, Tensor source, bool accumulate=False) -> input"
  export: [method]
  composite: |
    in_place = can_view(input, [input.numel])
    flat = view(input, input.numel) if in_place else clone(flatten(input))
    put_slices_(flat, [flatten(index)], flatten(source), 0, accumulate, True)
    return input if in_place else assign_(input, view(flat, input.shape))
  doc: Writes or adds to the elements that ``take`` would read.
  samples: ["any(3, 4), indices(7, -1), any(2)", "any(3, 4), index(12, 2, 9), any(18), True"]

- op: put
  sig: "(Tensor input, Tensor index, Tensor source, bool accumulate=False) -> Tensor"
  export: [function, method]
  composite: put_(clone(input), index, source, accumulate)
  doc: "``put_`` on a copy."
  samples: ["any(3, 4), indices(7, -1), any(2)"]

- op: gather_nd
  sig: "(Tensor input, Tensor index) -> Tensor"
  export: [function]
  composite: take_slices(input, coordinates_in(index), 0, False)
  doc: |
    The slices whose leading coordinates the last dimension of ``index`` holds.

    >>> flow.gather_nd(flow.tensor([[1, 2], [3, 4]]), flow.tensor([[1, 0], [0, 1]]))
    tensor([3, 2], dtype=oneflow.int64)
  oracle: "lambda input, index: input[index.unbind(-1)]"
  samples: ["any(3, 4, 2), index(3, 5, 2)", "any(), index(3, 2, 2, 1)", "any(3), index(3, 1, 2)"]

- op: scatter_nd
  sig: "(Tensor index, Tensor update, int[] shape) -> Tensor"
  export: [function]
  composite: put_slices_(new_zeros(update, shape), coordinates_in(index), update, 0, True, False)
  doc: Zeros of the given shape, with ``update`` added to the slices that ``gather_nd`` would read.
  oracle: "lambda index, update, shape: update.new_zeros(shape).index_put(index.unbind(-1), update, True)"
  samples: ["index(3, 5, 2), any(5, 2), [3, 4, 2]"]

- op: tensor_scatter_nd_update
  sig: "(Tensor tensor, Tensor indices, Tensor updates) -> Tensor"
  export: [function]
  composite: put_slices_(clone(tensor), coordinates_in(indices), updates, 0, False, False)
  doc: A copy in which ``updates`` replaces the slices that ``gather_nd`` would read.
  oracle: "lambda tensor, indices, updates: tensor.index_put(indices.unbind(-1), updates)"
  samples: ["any(), index(3, 1, 1), any(1, 4)", "any(3, 4, 2), indices(2, 1), any(2)"]

- op: coordinates_in
  sig: "(Tensor index) -> Tensor[]"
  composite: |
    assert index.ndim > 0 and index.shape[-1] > 0, (
        f"index must end in a dimension of coordinates, got shape {index.shape}")
    return unbind(index, -1)
  doc: One index tensor for each coordinate.
  tested_via: [gather_nd]

- op: batch_gather
  sig: "(Tensor input, Tensor indices) -> Tensor"
  export: [function]
  composite: |
    dim = indices.ndim - 1
    matching = 0 <= dim < input.ndim and indices.shape[:dim] == input.shape[:dim]
    assert matching, f"indices of shape {indices.shape} do not share their batch with shape {input.shape}"
    rest = input.shape[dim + 1:]
    spread = expand(reshape(indices, [*indices.shape, *[1 for size in rest]]), [*indices.shape, *rest])
    return gather(input, dim, spread)
  doc: Picks slices for each item of a batch. All dimensions of ``indices`` but the last are the batch.
  oracle: "lambda input, indices: torch.stack([item[picks] for item, picks in zip(input, indices)])"
  samples: ["any(2, 3, 4), index(3, 2, 5)"]

- op: index_select
  sig: "(Tensor input, int dim, Tensor index) -> Tensor"
  export: [function, method]
  composite: |
    if index.ndim > 1:
        raise IndexError(f"index must be a vector, got shape {index.shape}")
    if input.ndim == 0:
        return view(index_select(flatten(input), dim, index), [])
    return take_slices(input, [flatten(index)], wrap_dim(dim, input.ndim), False)
  doc: |
    The given positions along ``dim``.

    >>> flow.tensor([10, 20, 30]).index_select(0, flow.tensor([2, 0]))
    tensor([30, 10], dtype=oneflow.int64)
  samples: ["any(), 0, index(3, 5)", "any(), -1, index(4, 2)", "any(), 0, indices(3)"]

- op: index_add_
  sig: "(Tensor! input, int dim, Tensor index, Tensor source, *, Tensor|Scalar? alpha=None) -> input"
  export: [method]
  composite: |
    added = atleast_1d(source if alpha is None else source * alpha)
    put_slices_(atleast_1d(input), [flatten(index)], added, wrap_dim(dim, input.ndim), True, False)
    return input
  doc: Adds each slice of ``source`` at the position along ``dim`` that ``index`` gives it.
  samples: ["any(), 0, index(3, 5), any(5, 4)", "any(), 1, index(4, 2), any(3, 2), alpha=2",
            "scalar(), 0, indices(0), scalar()"]

- op: index_add
  sig: "(Tensor input, int dim, Tensor index, Tensor source, *, Tensor|Scalar? alpha=None) -> Tensor"
  export: [function, method]
  composite: index_add_(clone(input), dim, index, source, alpha=alpha)
  doc: "``index_add_`` on a copy."
  samples: ["any(), 0, index(3, 5), any(5, 4), alpha=0.5"]

- op: index_copy_
  sig: "(Tensor! input, int dim, Tensor index, Tensor source) -> input"
  export: [method]
  composite: |
    put_slices_(atleast_1d(input), [flatten(index)], atleast_1d(source), wrap_dim(dim, input.ndim), False, False)
    return input
  doc: Writes each slice of ``source`` to the position along ``dim`` that ``index`` gives it.
  samples: ["any(), 1, indices(3, 0), any(3, 2)", "any(3), 0, indices(3), any(1)"]

- op: index_copy
  sig: "(Tensor input, int dim, Tensor index, Tensor source) -> Tensor"
  export: [function, method]
  composite: index_copy_(clone(input), dim, index, source)
  doc: "``index_copy_`` on a copy."
  samples: ["any(), 0, indices(2, 0), any(2, 4)"]

- op: index_fill_
  sig: "(Tensor! input, int dim, Tensor index, Tensor|Scalar value) -> input"
  export: [method]
  composite: |
    assert value.ndim == 0, f"value must be a number or a 0-d tensor, got shape {value.shape}"
    check_representable(value, input.dtype)
    lines = atleast_1d(input)
    at = wrap_dim(dim, lines.ndim)
    if records_gradient([value]):
        # An index may repeat, but each place passes its gradient to the value once.
        chosen = index_fill_(new_zeros(lines, lines.shape[at], dtype=bool), 0, index, True)
        mask = view(chosen, [lines.shape[d] if d == at else 1 for d in range(input.ndim)])
        return assign_(input, masked_fill(input, mask, value))
    picked = picked_shape(lines.shape, [index.numel], at, 1)
    filling = new_full(lines, picked, value) if value.is_weak else assign_(new_empty(lines, picked), value)
    put_slices_(lines, [flatten(index)], filling, at, False, True)
    return input
  doc: Sets the given positions along ``dim`` to ``value``.
  samples: ["any(), 1, indices(3, 0, -1), 2.5", "any(), 0, indices(0, 0), scalar()", "any(3), 0, indices(3), 1"]

- op: index_fill
  sig: "(Tensor input, int dim, Tensor index, Tensor|Scalar value) -> Tensor"
  export: [function, method]
  composite: index_fill_(clone(input), dim, index, value)
  doc: "``index_fill_`` on a copy."
  samples: ["any(), 1, index(4, 2), 2.5"]

- op: select_scatter
  sig: "(Tensor input, Tensor src, int dim, int index) -> Tensor"
  export: [function, method]
  composite: |
    result = clone(input)
    replace_(select(result, dim, index), src)
    return result
  doc: A copy with ``src`` in place of what ``select`` would read.
  samples: ["any(3, 4), any(4), 0, -1", "any(3, 4), any(1), 1, 0"]

- op: slice_scatter
  sig: "(Tensor input, Tensor src, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor"
  export: [function, method]
  composite: |
    result = clone(input)
    replace_(slice_along(result, dim, 0 if start is None else start, input.shape[dim] if end is None else end, step), src)
    return result
  doc: A copy with ``src`` in place of a slice along ``dim``.
  samples: ["any(3, 4), any(3, 2), 1, step=2", "any(3, 4), any(1, 4), start=1, end=-1"]

- op: diagonal_scatter
  sig: "(Tensor input, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor"
  export: [function, method]
  composite: |
    result = clone(input)
    replace_(diagonal(result, offset, dim1, dim2), src)
    return result
  doc: A copy with ``src`` in place of what ``diagonal`` would read.
  samples: ["any(3, 4), any(3)", "any(2, 3, 3), any(2, 2), -1, 1, 2"]

- op: replace_
  sig: "(Tensor! input, Tensor src) -> input"
  composite: |
    assert src.shape == input.shape, f"src must have shape {input.shape}, got {src.shape}"
    return assign_(input, src)
  doc: "``assign_`` without broadcasting."
  tested_via: [select_scatter]

- op: unravel_index
  sig: "(Tensor indices, int[] shape) -> Tensor[]"
  export: [function]
  composite: |
    if is_floating(indices.dtype) or indices.dtype == bool:
        raise TypeError(f"indices must be integers, got {indices.dtype}")
    checked_numel(shape)
    return [cast(indices, int64) // product(shape[d + 1:]) % shape[d] for d in range(len(shape))]
  doc: The coordinates, one tensor for each dimension, of places in a flattened tensor of the given shape.
  samples: ["index(24, 2, 5), [2, 3, 4]", "any(), [3]"]

- op: gather
  sig: "(Tensor input, int dim, Tensor<int64> index) -> Tensor"
  export: [function, method]
  rewrite: |
    if index.numel == 0 and index.ndim != input.ndim:
        return view(narrow(flatten(input), 0, 0, 0), index.shape)
    if input.ndim == 0 or (index.ndim == 0 and input.ndim == 1):
        return view(gather(flatten(input), dim, flatten(index)), index.shape)
  dtype: same
  kernel: take_elements
  dims: "*rest _@dim, *near k@dim -> *near k@dim"
  given: check_index_fits(index.shape, input.shape, dim)
  tied: [[rest, near]]
  strided: [input]
  linear: [[input]]
  grad:
    input: |
      whole = zeros(input.shape, dtype=grad.dtype, device=gradient_device(input.layout, grad.layout))
      put_elements_(whole, dim, index, grad, True)
  doc: |
    For each place in ``index``, the element at that place but with its position along ``dim`` replaced.

    >>> flow.tensor([[1, 2], [3, 4]]).gather(1, flow.tensor([[1], [0]]))
    tensor([[2],
            [3]], dtype=oneflow.int64)
  samples: ["any(), 1, index(4, 2, 6)", "any(), 0, index(3, 5, 4)", "any(3), 0, indices(3)", "any(), 0, index(3, 2, 5)"]

- op: gather_dense
  sig: "(Tensor input, int dim, Tensor index, *, bool sparse_grad) -> Tensor"
  export: [function gather, method gather]
  composite: gather(input, dim, index)
  doc: The same. The gradient is dense whatever ``sparse_grad`` says.
  samples: ["any(), 1, index(4, 2, 6), sparse_grad=False"]

- op: gather_slices
  sig: "(Tensor input, Tensor indices, int dim) -> Tensor"
  export: [function gather]
  composite: take_slices(input, [indices], wrap_dim(dim, input.ndim), False)
  doc: OneFlow's lookup. The dimensions of ``indices`` take the place of ``dim``.
  oracle: "lambda input, indices, dim: input[(slice(None),) * dim + (indices,)]"
  samples: ["any(), index(3, 2, 5), 0", "any(), index(4, 2), 1"]

- op: take_along_dim
  sig: "(Tensor input, Tensor indices, int? dim=None) -> Tensor"
  export: [function, method]
  composite: |
    if dim is None:
        return gather(flatten(input), 0, flatten(indices))
    assert input.ndim == indices.ndim, f"input has shape {input.shape}, but indices has shape {indices.shape}"
    shape = broadcast_shapes(kept_shape(input.shape, [dim]), kept_shape(indices.shape, [dim]))
    shape[dim] = -1
    return gather(expand(input, shape), dim, expand(where(indices < 0, indices + input.shape[dim], indices), shape))
  doc: "``gather``, with the other dimensions broadcast."
  samples: ["any(), index(4, 1, 6), 1", "any(1, 4), index(4, 3, 2), -1", "any(), index(12, 2, 2)"]

- op: put_elements_
  sig: "(Tensor! input, int dim, Tensor<int64> index, Tensor src, bool accumulate) -> input"
  dtype: same
  kernel: put_elements
  dims: "*rest _@dim, *near k@dim, *near k@dim ->"
  given: check_index_fits(index.shape, input.shape, dim)
  tied: [[rest, near]]
  strided: [input]
  linear: [[input, src]]
  grad:
    input: grad if accumulate else scatter_(clone(grad), dim, index, 0)
    src: gather(grad, dim, index)
  doc: Writes or adds to the elements that ``gather`` would read.
  tested_via: [scatter_, scatter_add_]

- op: leading_corner
  sig: "(Tensor input, int[] size) -> Tensor"
  composite: |
    assert input.ndim == len(size), f"src has shape {input.shape}, but index has shape {size}"
    corner = input
    for dim in [d for d in range(input.ndim) if input.shape[d] != size[d]]:
        corner = narrow(corner, dim, 0, size[dim])
    return corner
  doc: The first ``size`` positions along each dimension.
  tested_via: [scatter_]

- op: scatter_elements_
  sig: "(Tensor! input, int dim, Tensor index, Tensor|Scalar src, bool accumulate) -> input"
  composite: |
    if index.numel == 0 and index.ndim != input.ndim:
        return input
    places = atleast_1d(index)
    values = expand(cast(src, input.dtype), places.shape) if src.is_weak else atleast_1d(src)
    put_elements_(atleast_1d(input), dim, places, leading_corner(values, places.shape), accumulate)
    return input
  doc: "``put_elements_`` from a number or a larger source, where a 0-d tensor counts as a vector."
  tested_via: [scatter_, scatter_add_]

- op: scatter_
  sig: "(Tensor! input, int dim, Tensor index, Tensor|Scalar src) -> input"
  export: [method]
  composite: scatter_elements_(input, dim, index, src, False)
  doc: Writes each element of ``src`` to the position along ``dim`` that ``index`` gives it.
  samples: ["any(), 1, index(4, 3, 1), any(3, 1)", "any(), 0, index(3, 1, 4), 2.5", "any(3), 0, indices(-1), any(1)",
            "scalar(), 0, index(1), scalar()", "any(3, 4), 1, indices(), 2.5"]

- op: scatter
  sig: "(Tensor input, int dim, Tensor index, Tensor|Scalar src) -> Tensor"
  export: [function, method]
  composite: scatter_(clone(input), dim, index, src)
  doc: "``scatter_`` on a copy."
  samples: ["any(), 1, index(4, 3, 1), any(3, 1)", "ints(), 1, index(4, 2, 1), ints()"]

- op: scatter_add_
  sig: "(Tensor! input, int dim, Tensor index, Tensor src) -> input"
  export: [method]
  composite: scatter_elements_(input, dim, index, src, True)
  doc: Adds each element of ``src`` at the position along ``dim`` that ``index`` gives it.
  samples: ["any(), 1, index(4, 3, 6), any(3, 6)"]

- op: scatter_add
  sig: "(Tensor input, int dim, Tensor index, Tensor src) -> Tensor"
  export: [function, method]
  composite: scatter_add_(clone(input), dim, index, src)
  doc: "``scatter_add_`` on a copy."
  samples: ["any(), 0, index(3, 5, 4), any(5, 4)"]

- op: scatter_reduce
  sig: "(Tensor input, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor"
  export: [function, method, inplace]
  composite: |
    if input.ndim == 0:
        return squeeze(scatter_reduce(flatten(input), dim, flatten(index), flatten(src), reduce, include_self=include_self))
    values = leading_corner(src, index.shape)
    if reduce in ("amax", "amin"):
        return scatter_extreme(input, dim, index, values, reduce == "amax", include_self)
    start = input if include_self else scatter(input, dim, index, 1 if reduce == "prod" else 0)
    if reduce == "prod":
        return scatter_product(start, dim, index, values)
    assert reduce in ("sum", "mean"), f"reduce must be 'sum', 'mean', 'prod', 'amax' or 'amin', got '{reduce}'"
    totals = scatter_add(start, dim, index, values)
    if reduce == "sum":
        return totals
    counts = clamp_min(scatter_elements_(full_like(input, include_self, dtype=int64), dim, index, 1, True), 1)
    return totals / counts if is_floating(input.dtype) else cast(totals // counts, input.dtype)
  doc: |
    Combines each element of ``src`` with the one at the position along ``dim`` that ``index`` gives it. ``reduce`` is
    ``"sum"``, ``"mean"``, ``"prod"``, ``"amax"`` or ``"amin"``.
  samples: ["any(), 1, index(4, 3, 6), any(3, 6), 'sum'", "any(), 0, index(3, 2, 4), any(), 'mean', include_self=False",
            "ints(), 1, index(4, 3, 6), ints(3, 6), 'mean'", "any(), 1, index(4, 3, 6), any(3, 6), 'prod'",
            "any(), 1, index(4, 3, 6), any(3, 6), 'amax'", "any(), 1, index(4, 3, 3), any(), 'median'",
            "any(), 1, index(4, 3, 3), any(), 'amin', include_self=False", "scalar(), 0, index(1), scalar(), 'amax'"]

- op: index_reduce
  sig: "(Tensor input, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor"
  export: [function, method, inplace]
  composite: |
    if index.ndim > 1:
        raise IndexError(f"index must be a vector, got shape {index.shape}")
    at = wrap_dim(dim, input.ndim)
    shape = picked_shape(input.shape, [index.numel], at, 1) if input.ndim > 0 else input.shape
    assert source.shape == shape, f"source must have shape {shape}, got {source.shape}"
    if input.ndim > 0 and input.dtype in (float32, float64) and is_local(input.device):
        picks = flatten(index)
        if reduce == "mean":
            totals = index_add(input if include_self else index_fill(input, at, picks, 0), at, picks, source)
            counts = index_add_(new_full(input, input.shape[at], include_self), 0, picks, new_ones(input, picks.numel))
            return totals / view(clamp_min(counts, 1), [input.shape[d] if d == at else 1 for d in range(input.ndim)])
        if reduce in ("prod", "amax", "amin") and not records_gradient([input, source]):
            identity = 1.0 if reduce == "prod" else -inf if reduce == "amax" else inf
            start = clone(input) if include_self else index_fill(input, at, picks, identity)
            return fold_slices_(start, cast(picks, int64), source, at, reduce)
    places = expand(reshape(index, [shape[d] if d == at else 1 for d in range(input.ndim)]), shape)
    return scatter_reduce(input, dim, places, source, reduce, include_self=include_self)
  doc: "``scatter_reduce`` of whole slices, of which ``index`` has the places along ``dim``."
  samples: ["any(3, 4), 0, index(3, 5), any(5, 4), 'mean'", "any(3, 4), 1, indices(2, 2), any(3, 2), 'prod'",
            "any(3, 4), 0, indices(1, 1), any(2, 4), 'amax', include_self=False",
            "any(3, 4), 0, indices(1), any(2, 4), 'amin'", "any(3, 4), 1, index(4, 3), any(3, 3), 'mean', include_self=False",
            "any(3, 4), 0, indices(2, 0, 2), any(3, 4), 'prod', include_self=False"]

- op: fold_slices_
  sig: "(Tensor! input, Tensor<int64> index, Tensor values, int dim, str reduce) -> input"
  check: |
    assert 0 <= dim < input.ndim, f"dimension {dim} is out of range for shape {input.shape}"
  dtype: same
  accepts: floating
  kernel: fold_slices
  dims: "*rest size@dim, picks, *rest picks@dim ->"
  strided: [input]
  grad: none
  doc: Multiplies slices by ``values`` if ``reduce`` is ``"prod"``, and otherwise keeps the extremes.
  tested_via: [index_reduce]

- op: scatter_extreme
  sig: "(Tensor input, int dim, Tensor<int64> index, Tensor src, bool largest, bool include_self) -> Tensor"
  dtype: same
  kernel: scatter_extreme
  dims: "*all, *picked, *picked -> *all"
  whole: [all, picked]
  sizes: check_index_fits(picked, all, dim)
  grad:
    input, src: |
      input_wins = input == out if include_self else scatter(ones_like(input, dtype=bool), dim, index, False)
      src_wins = src == gather(out, dim, index)
      share = grad / scatter_add(cast(input_wins, grad.dtype), dim, index, cast(src_wins, grad.dtype))
      where(input_wins, share, 0), where(src_wins, gather(share, dim, index), 0)
  doc: Keeps the largest or smallest of the elements that meet at each place. Ties share the gradient.
  tested_via: [scatter_reduce]

- op: scatter_product
  sig: "(Tensor input, int dim, Tensor<int64> index, Tensor src) -> Tensor"
  dtype: same
  kernel: scatter_product
  dims: "*all, *picked, *picked -> *all"
  whole: [all, picked]
  sizes: check_index_fits(picked, all, dim)
  grad:
    input: scatter_product(grad, dim, index, src)
    src: |
      zero = cast(src == 0, int64)
      nonzero = where(src == 0, 1, src)
      other_zeros = gather(scatter_add(zeros_like(input, dtype=int64), dim, index, zero), dim, index) - zero
      where(other_zeros > 0, 0, gather(scatter_product(grad * input, dim, index, nonzero), dim, index) / nonzero)
  doc: Multiplies the elements that meet at each place.
  tested_via: [scatter_reduce]

- op: scatter_with_
  sig: "(Tensor! input, int dim, Tensor index, Tensor|Scalar src, *, str reduce) -> input"
  export: [method scatter_]
  composite: assign_(input, scatter_with(clone(input), dim, index, src, reduce=reduce))
  doc: Adds to, or multiplies, the elements that would be replaced.
  samples: ["any(), 1, index(4, 3, 6), 2.0, reduce='add'"]

- op: scatter_with
  sig: "(Tensor input, int dim, Tensor index, Tensor|Scalar src, *, str reduce) -> Tensor"
  export: [function scatter, method scatter]
  composite: |
    assert reduce in ("add", "multiply"), f"reduce must be 'add' or 'multiply', got '{reduce}'"
    values = expand(cast(src, input.dtype), index.shape) if src.is_weak else src
    return scatter_reduce(input, dim, index, values, "sum" if reduce == "add" else "prod")
  doc: Adds to, or multiplies, the elements that would be replaced, in a copy.
  samples: ["any(), 1, index(4, 3, 6), 2.0, reduce='add'", "any(), 1, index(4, 3, 2), any(), reduce='multiply'"]

- op: find_true
  sig: "(Tensor<bool> mask, int count) -> Tensor<int64>"
  dtype: same
  kernel: find_true
  dims: "*all -> count rank"
  sizes: rank = mask.ndim
  doc: The coordinates of the first ``count`` true elements.
  tested_via: [nonzero]

- op: nonzero
  sig: "(Tensor input) -> Tensor<int64>"
  composite: |
    mask = cast(input, bool)
    return find_true(mask, int(count_nonzero(mask)))
  doc: |
    One row of coordinates for each element that is not zero.

    >>> flow.tensor([0, 7, 0, 2]).nonzero()
    tensor([[1],
            [3]], dtype=oneflow.int64)
  oracle: torch.nonzero
  samples: ["mask(2, 3, 4)", "ints()"]

- op: argwhere
  sig: "(Tensor input, DType dtype=int64) -> Tensor"
  export: [function, method]
  composite: cast(nonzero(input), dtype)
  doc: One row of coordinates for each element that is not zero.
  samples: ["mask(2, 3, 4)", "ints()"]

- op: masked_select
  sig: "(Tensor input, Tensor mask) -> Tensor"
  export: [function, method]
  composite: |
    assert mask.dtype == bool, f"mask must be bool, got {mask.dtype}"
    both = broadcast_tensors([input, mask])
    return take_masked(both[0], both[1], int(count_nonzero(both[1])))
  doc: The elements where ``mask`` holds, as a vector.
  samples: ["any(), mask(4)", "ints(), mask()"]

- op: take_masked
  sig: "(Tensor input, Tensor<bool> mask, int count) -> Tensor"
  dtype: same
  kernel: take_masked
  dims: "*all, *all -> count"
  whole: [all]
  linear: [[input]]
  grad: {input: "fill_masked(new_zeros(grad, input.shape), mask, grad)"}
  doc: The first ``count`` elements where ``mask`` holds. Those that are missing are zero.
  tested_via: [masked_select]

- op: masked_scatter
  sig: "(Tensor input, Tensor mask, Tensor source) -> Tensor"
  export: [function, method, inplace]
  composite: |
    both = broadcast_tensors([input, mask])
    return fill_masked(both[0], both[1], flatten(source))
  doc: Fills the places where ``mask`` holds with the elements of ``source``, in order.
  samples: ["any(), mask(4), any(2, 6)", "any(), mask(), any(1)"]

- op: fill_masked
  sig: "(Tensor input, Tensor<bool> mask, Tensor source) -> Tensor"
  dtype: same
  kernel: fill_masked
  dims: "*all, *all, n -> *all"
  whole: [all, n]
  linear: [[input, source]]
  grad:
    input: where(mask, 0, grad)
    source: take_masked(grad, mask, source.numel)
  doc: "``masked_scatter`` for a mask of the input's shape."
  tested_via: [masked_scatter]

- op: embedding
  sig: "(Tensor input, Tensor weight, int? padding_idx=None) -> Tensor"
  composite: |
    assert weight.ndim == 2, f"weight must be a matrix, got shape {weight.shape}"
    rows = take_slices(weight, [input], 0, False)
    if padding_idx is None:
        return rows
    count = weight.shape[0]
    assert -count <= padding_idx < count, f"padding_idx {padding_idx} is out of range for {count} rows"
    if not records_gradient([weight]):
        return rows
    return where(unsqueeze(input == padding_idx % count, -1), detach(rows), rows)
  doc: The rows of ``weight`` that ``input`` names. The row ``padding_idx`` gets no gradient.
  oracle: torch.nn.functional.embedding
  samples: ["index(3, 2, 5), any()", "index(3, 7), any(), -2", "indices(3), any()"]

- op: one_hot
  sig: "(Tensor input, int num_classes=-1, int on_value=1, int off_value=0) -> Tensor<int64>"
  export: [nn.functional]
  composite: |
    classes = int(amax(input)) + 1 if num_classes == -1 else num_classes
    rows = full([*input.shape, classes], off_value, device=input.device)
    return scatter_(rows, -1, unsqueeze(input, -1), on_value)
  doc: For each class number, a row that is ``on_value`` there and ``off_value`` elsewhere.
  samples: ["index(4, 2, 3), 5", "indices(0, 2)", "indices(0, 5), 3"]

# Construction

- op: empty_strided
  sig: "(int[] size, int[] stride, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  dtype: same
  kernel: leave_uninitialised
  dims: "-> *size"
  sizes: out.strides = stride
  doc: An uninitialised tensor with the given strides.
  oracle: metadata
  samples: ["[2, 3], [1, 2]", "[2, 3], [1]"]

- op: empty
  sig: "(int[] size, *, DType? dtype=None, Device? device=None, MemoryFormat memory_format=contiguous_format) -> Tensor"
  export: [function]
  composite: |
    stride = channels_last_strides(size) if memory_format == channels_last else contiguous_strides(size)
    return empty_strided(size, stride, dtype=dtype, device=device)
  doc: An uninitialised tensor.
  oracle: metadata
  samples: ["2, 3", "[2, 3, 4, 5], dtype=int32, memory_format=channels_last", "2, -3"]

- op: full
  sig: "(int[] size, Tensor|Scalar fill_value, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: fill_(empty(size, dtype=result_type([fill_value]) if dtype is None else dtype, device=device), fill_value)
  doc: |
    A tensor filled with one value, which also gives the default dtype.

    >>> flow.full((2,), 7)
    tensor([7, 7], dtype=oneflow.int64)
  samples: ["[2, 3], 1.5", "[2], True", "[], 3, dtype=float64", "[2], 300, dtype=int8"]

- op: scalar_tensor
  sig: "(Tensor|Scalar s, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: full([], s, dtype=default_dtype() if dtype is None else dtype, device=device)
  doc: A 0-d tensor, of the default dtype unless told otherwise.
  samples: ["2", "2.5, dtype=float64"]

- op: zeros
  sig: "(int[] size, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: assign_(empty(size, dtype=dtype, device=device), 0)
  doc: |
    A tensor of zeros.

    >>> flow.zeros(2, 3)
    tensor([[0., 0., 0.],
            [0., 0., 0.]], dtype=oneflow.float32)
  samples: ["2, 3", "[0], dtype=bool"]

- op: zeros_like
  sig: "(Tensor input, *, DType? dtype=None, Device? device=None, MemoryFormat memory_format=preserve_format) -> Tensor"
  export: [function]
  composite: assign_(empty_like(input, dtype=dtype, device=device, memory_format=memory_format), 0)
  doc: Zeros with the shape, dtype and layout of ``input``.
  samples: ["any()", "any(), dtype=int64"]

- op: new_zeros
  sig: "(Tensor input, int[] size, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [method]
  composite: assign_(new_empty(input, size, dtype=dtype, device=device), 0)
  doc: Zeros with this tensor's dtype and device.
  samples: ["ints(), [2]"]

- op: ones
  sig: "(int[] size, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: assign_(empty(size, dtype=dtype, device=device), 1)
  doc: |
    A tensor of ones.

    >>> flow.ones(2, 3)
    tensor([[1., 1., 1.],
            [1., 1., 1.]], dtype=oneflow.float32)
  samples: ["2, 3", "[0], dtype=bool"]

- op: ones_like
  sig: "(Tensor input, *, DType? dtype=None, Device? device=None, MemoryFormat memory_format=preserve_format) -> Tensor"
  export: [function]
  composite: assign_(empty_like(input, dtype=dtype, device=device, memory_format=memory_format), 1)
  doc: Ones with the shape, dtype and layout of ``input``.
  samples: ["any()", "any(), dtype=int64"]

- op: new_ones
  sig: "(Tensor input, int[] size, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [method, function]
  composite: assign_(new_empty(input, size, dtype=dtype, device=device), 1)
  doc: Ones with this tensor's dtype and device.
  samples: ["ints(), [2]"]

- op: empty_like
  sig: "(Tensor input, *, DType? dtype=None, Device? device=None, MemoryFormat memory_format=preserve_format) -> Tensor"
  export: [function]
  composite: |
    stride = strides_for(input, memory_format)
    place = input.device if device is None else device
    return empty_strided(input.shape, stride, dtype=input.dtype if dtype is None else dtype, device=place)
  doc: An uninitialised tensor with the shape, dtype and layout of ``input``.
  oracle: metadata
  samples: ["any()", "ints(), dtype=float16"]

- op: new_empty
  sig: "(Tensor input, int[] size, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [method]
  composite: |
    place = input.device if device is None else device
    return empty(size, dtype=input.dtype if dtype is None else dtype, device=place)
  doc: An uninitialised tensor with this tensor's dtype and device.
  oracle: metadata
  samples: ["ints(), [2, 5]"]

- op: new_empty_strided
  sig: "(Tensor input, int[] size, int[] stride, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [method]
  composite: |
    place = input.device if device is None else device
    return empty_strided(size, stride, dtype=input.dtype if dtype is None else dtype, device=place)
  doc: "``empty_strided``, by default with the input's dtype and device."
  oracle: metadata
  samples: ["any(), [2, 3], [1, 2]"]

- op: full_like
  sig: >-
    (Tensor input, Tensor|Scalar fill_value, *, DType? dtype=None, Device? device=None,
    MemoryFormat memory_format=preserve_format) -> Tensor
  export: [function]
  composite: fill_(empty_like(input, dtype=dtype, device=device, memory_format=memory_format), fill_value)
  doc: One value, in the shape, dtype and layout of ``input``.
  samples: ["ints(), 2.5"]

- op: new_full
  sig: "(Tensor input, int[] size, Tensor|Scalar fill_value, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [method]
  composite: fill_(new_empty(input, size, dtype=dtype, device=device), fill_value)
  doc: One value, with this tensor's dtype and device.
  samples: ["any(), [2], 3"]

- op: eye
  sig: "(int n, int? m=None, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: |
    if device is not None and not is_local(device):
        checked_numel([n, n if m is None else m])
        rows = arange(n, device=device_along(device, 0))
        columns = arange(n if m is None else m, device=device_along(device, 1))
        return cast(unsqueeze(rows, 1) == columns, default_dtype() if dtype is None else dtype)
    matrix = zeros([n, n if m is None else m], dtype=dtype, device=device)
    assign_(diagonal(matrix), 1)
    return matrix
  doc: Ones on the diagonal and zeros elsewhere.
  samples: ["3", "2, 4, dtype=int64"]

- op: progression
  sig: "(int count, Tensor|Scalar<any> start, Tensor|Scalar<any> step, DType dtype, Device? device, int first=0) -> Tensor"
  dtype: same
  kernel: progression
  dims: ", -> count"
  grad: none
  doc: "``start + i * step`` for ``count`` values of ``i``, from ``first`` on."
  tested_via: [arange_from]

- op: arange
  sig: "(Tensor|Scalar end, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: arange_from(0, end, dtype=dtype, device=device)
  doc: |
    The numbers from 0 up to, but without, ``end``.

    >>> flow.arange(4)
    tensor([0, 1, 2, 3], dtype=oneflow.int64)
  samples: ["5", "2.5", "0", "3, dtype=float64"]

- op: arange_from
  sig: >-
    (Tensor|Scalar start, Tensor|Scalar end, Tensor|Scalar step=1, *, DType? dtype=None, Device? device=None)
    -> Tensor
  export: [function arange]
  composite: |
    steps = (float(end) - float(start)) / float(step)
    assert 0 <= steps < inf, f"steps of {float(step)} do not lead from {float(start)} to {float(end)}"
    if is_floating(result_type([start, end, step])) and (dtype is None or dtype != int64):
        count = int(steps) + (1 if int(steps) < steps else 0)
        return progression(count, start, step, default_dtype() if dtype is None else dtype, device)
    if int(step) == 0:
        raise ValueError(f"a step of {float(step)} is zero as an int64")
    return progression(-((int(start) - int(end)) // int(step)), int(start), int(step), int64 if dtype is None else dtype, device)
  doc: The numbers from ``start`` up to, but without, ``end``, ``step`` apart.
  samples: ["2, 9, 3", "5, 0, -2", "0, 1, 0.3", "3, 1", "0, 1, 0", "0.1, -7.9, -4.0, dtype=int64",
            "0, 1, 0.3, dtype=int64"]

- op: linspace
  sig: "(float start, float end, int steps, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: |
    if dtype is not None and not is_floating(dtype):
        start = float(int(start))
        end = float(int(end))
    step = (end - start) / larger(steps - 1, 1)
    points = progression(steps, start, step, default_dtype() if dtype is None else dtype, device)
    if steps > 1:
        assign_(select(points, 0, -1), end)
    return points
  doc: "``steps`` evenly spaced numbers from ``start`` to ``end``, both included."
  samples: ["0, 1, 5", "-2, 3, 1", "0, 1, 0", "4.3, -3, 50, dtype=int64"]

- op: logspace
  sig: "(float start, float end, int steps, float base=10.0, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: |
    exponents = linspace(start, end, steps, dtype=float64, device=device)
    return cast(base ** exponents, default_dtype() if dtype is None else dtype)
  doc: "``base`` to the power of each number of ``linspace(start, end, steps)``."
  samples: ["-1, 2, 4", "0, 3, 5, 2.0, dtype=float64"]

- op: hann_window
  sig: "(int window_length, bool periodic=True, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: hamming_window(window_length, periodic, 0.5, 0.5, dtype=dtype, device=device)
  doc: A raised cosine. A ``periodic`` one is the symmetric window that is one longer, without its last element.
  samples: ["6", "5, False", "1", "0", "-1"]

- op: hamming_window
  sig: >-
    (int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, *, DType? dtype=None,
    Device? device=None) -> Tensor
  export: [function]
  composite: |
    result = default_dtype() if dtype is None else dtype
    assert is_floating(result), f"expected a floating dtype, got {result}"
    if window_length <= 1:
        return ones(window_length, dtype=result, device=device)
    step = 2 * pi / (window_length if periodic else window_length - 1)
    return cast(alpha - beta * cos(arange(window_length, dtype=widened(result), device=device) * step), result)
  doc: "``alpha - beta * cos(angle)`` over one turn."
  samples: ["6", "5, False, 0.6, 0.4, dtype=float64"]

- op: blackman_window
  sig: "(int window_length, bool periodic=True, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: |
    bell = hann_window(window_length, periodic, dtype=dtype, device=device)
    return bell * add(0.36, bell, alpha=0.64)
  doc: "``0.42 - 0.5 * cos(angle) + 0.08 * cos(2 * angle)`` over one turn."
  samples: ["6", "5, False, dtype=float64", "1"]

- op: bartlett_window
  sig: "(int window_length, bool periodic=True, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: |
    if window_length <= 1:
        return hann_window(window_length, dtype=dtype, device=device)
    result = default_dtype() if dtype is None else dtype
    assert is_floating(result), f"expected a floating dtype, got {result}"
    return tent(linspace(-1, 1 - 2 / window_length if periodic else 1, window_length, dtype=result, device=device))
  doc: A triangle.
  samples: ["6", "5, False, dtype=float64", "1"]

- op: tent
  sig: "(Tensor input) -> Tensor"
  dtype: floating
  map: out = 1 - abs(input)
  grad: {input: -grad * sign(input)}
  doc: One minus the absolute value.
  tested_via: [bartlett_window]

- op: kaiser_window
  sig: "(int window_length, bool periodic=True, float beta=12.0, *, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: |
    ramp = bartlett_window(window_length, periodic, dtype=dtype, device=device)
    return i0(sqrt(ramp * (2 - ramp)) * beta) / i0(new_full(ramp, [], beta))
  doc: "``i0`` of a half circle of radius ``beta``, scaled to a peak of 1."
  samples: ["6", "5, False, 4.0, dtype=float64", "1"]

# Random numbers

- op: rand
  sig: "(int[] size, *, Generator? generator=None, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  dtype: same
  accepts: floating
  kernel: random_uniform
  widen: true
  dims: "-> *size"
  doc: Uniform random numbers from 0 up to, but without, 1.
  oracle: metadata
  samples: ["2, 3", "[5], dtype=float16", "2, dtype=int64"]

- op: randn
  sig: "(int[] size, *, Generator? generator=None, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  dtype: same
  accepts: floating
  kernel: random_normal
  widen: true
  dims: "-> *size"
  doc: Random numbers from the standard normal distribution.
  oracle: metadata
  samples: ["2, 3", "[], dtype=float64"]

- op: random_integers
  sig: "(int low, int high, int[] size, Generator? generator, Device? device) -> Tensor<int64>"
  check: |
    assert low < high, f"low {low} must be below high {high}"
  dtype: same
  kernel: random_integers
  dims: "-> *size"
  doc: Uniform random int64 values.
  tested_via: [randint_from]

- op: randint_from
  sig: "(int low, int high, int[] size, *, Generator? generator=None, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function randint]
  composite: |
    result = int64 if dtype is None else dtype
    end = end_of_integers(result)
    lowest = 0 if result in (bool, uint8) else -end
    assert (lowest <= low or result == int64) and high <= end, f"{result} cannot hold the range from {low} to {high}"
    return cast(random_integers(low, high, size, generator, device), result)
  doc: Uniform random integers from ``low`` up to, but without, ``high``.
  oracle: metadata
  samples: ["-3, 3, [2, 5]", "0, 256, [4], dtype=uint8", "3, 3, [1]", "-300, 5, [2], dtype=int8"]

- op: randint
  sig: "(int high, int[] size, *, Generator? generator=None, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: randint_from(0, high, size, generator=generator, dtype=dtype, device=device)
  doc: Uniform random integers from 0 up to, but without, ``high``.
  oracle: metadata
  samples: ["5, [2, 3]", "5, [2], dtype=None"]

- op: randint_like
  sig: >-
    (Tensor input, int high, *, Generator? generator=None, DType? dtype=None, Device? device=None,
    MemoryFormat memory_format=preserve_format) -> Tensor
  export: [function]
  composite: |
    room = empty_like(input, dtype=dtype, device=device, memory_format=memory_format)
    return random_from_(room, 0, high, generator=generator)
  doc: "``randint`` with the shape, dtype and layout of ``input``."
  oracle: metadata
  samples: ["any(), 5"]

- op: randint_from_like
  sig: >-
    (Tensor input, int low, int high, *, Generator? generator=None, DType? dtype=None, Device? device=None,
    MemoryFormat memory_format=preserve_format) -> Tensor
  export: [function randint_like]
  composite: |
    room = empty_like(input, dtype=dtype, device=device, memory_format=memory_format)
    return random_from_(room, low, high, generator=generator)
  doc: The same, from ``low`` on.
  oracle: metadata
  samples: ["ints(), -2, 5, dtype=int32"]

- op: random_
  sig: "(Tensor! input, int? high=None, *, Generator? generator=None) -> input"
  export: [method]
  composite: random_from_(input, 0, high, generator=generator)
  doc: Fills the tensor with uniform random integers from 0 up to, but without, ``high``; by default, all that it holds.
  oracle: metadata
  samples: ["any(), 5", "ints()", "mask()"]

- op: random_from_
  sig: "(Tensor! input, int low, int? high, *, Generator? generator=None) -> input"
  export: [method random_]
  composite: |
    end = end_of_integers(input.dtype) if high is None else high
    return assign_(input, randint_from(low, end, input.shape, generator=generator, dtype=input.dtype))
  doc: The same, from ``low`` on.
  oracle: metadata
  samples: ["ints(), -3, 3", "ints(), 3, 3"]

- op: randperm
  sig: "(int n, *, Generator? generator=None, DType? dtype=None, Device? device=None) -> Tensor"
  export: [function]
  composite: |
    assert dtype is None or n <= end_of_integers(dtype), f"{dtype} cannot hold the numbers below {n}"
    order = permutation_from(random_integers(0, 9223372036854775807, n, generator, device))
    return order if dtype is None else cast(order, dtype)
  doc: The integers below ``n`` in a random order.
  oracle: metadata
  samples: ["7", "0", "300, dtype=uint8"]

- op: permutation_from
  sig: "(Tensor<int64> draws) -> Tensor<int64>"
  dtype: same
  kernel: permutation_from
  dims: "n -> n"
  whole: [n]
  doc: The permutation that one draw of 63 random bits for each place gives.
  tested_via: [randperm]

- op: rand_like
  sig: >-
    (Tensor input, *, Generator? generator=None, DType? dtype=None, Device? device=None,
    MemoryFormat memory_format=preserve_format) -> Tensor
  export: [function]
  composite: |
    room = empty_like(input, dtype=dtype, device=device, memory_format=memory_format)
    return uniform_(room, generator=generator)
  doc: "``rand`` with the shape, dtype and layout of ``input``."
  oracle: metadata
  samples: ["any()"]

- op: randn_like
  sig: >-
    (Tensor input, *, Generator? generator=None, DType? dtype=None, Device? device=None,
    MemoryFormat memory_format=preserve_format) -> Tensor
  export: [function]
  composite: |
    room = empty_like(input, dtype=dtype, device=device, memory_format=memory_format)
    return normal_(room, generator=generator)
  doc: "``randn`` with the shape, dtype and layout of ``input``."
  oracle: metadata
  samples: ["any()"]

- op: uniform_
  sig: "(Tensor! input, float a=0.0, float b=1.0, *, Generator? generator=None) -> input"
  export: [method]
  composite: |
    assert a <= b, f"the lower bound {a} is above the upper bound {b}"
    noise = rand(input.shape, generator=generator, dtype=input.dtype, device=input.device)
    return assign_(input, noise if a == 0 and b == 1 else add(a, noise, alpha=b - a))
  doc: Fills the tensor with uniform random numbers between ``a`` and ``b``.
  oracle: metadata
  samples: ["any(), -2.0, 3.0", "any(), 1.0, 0.0"]

- op: normal_
  sig: "(Tensor! input, float mean=0.0, float std=1.0, *, Generator? generator=None) -> input"
  export: [method]
  composite: |
    assert std >= 0, f"std cannot be negative, got {std}"
    noise = randn(input.shape, generator=generator, dtype=input.dtype, device=input.device)
    return assign_(input, noise if mean == 0 and std == 1 else add(mean, noise, alpha=std))
  doc: Fills the tensor with normally distributed random numbers.
  oracle: metadata
  samples: ["any(), 1.0, 2.0", "any(), 0.0, -1.0"]

- op: normal
  sig: "(Tensor|Scalar mean, Tensor|Scalar std=1.0, *, Generator? generator=None) -> Tensor"
  export: [function]
  composite: |
    check_condition(all(std >= 0), "std cannot be negative")
    room = new_empty(std if mean.is_weak else mean, broadcast_shapes(mean.shape, std.shape))
    return detach(add(mean, randn_like(room, generator=generator, dtype=result_type([mean, std])), alpha=std))
  doc: Normally distributed random numbers, with a mean and a standard deviation for each.
  oracle: metadata
  samples: ["any(), positive()", "any(), 2.0", "1.0, positive()", "any(), -1.0"]

- op: normal_of_size
  sig: >-
    (float mean, float std, int[] size, *, Generator? generator=None, DType? dtype=None, Device? device=None) -> Tensor
  export: [function normal]
  composite: normal_(empty(size, dtype=dtype, device=device), mean, std, generator=generator)
  doc: Normally distributed random numbers in the given shape.
  oracle: metadata
  samples: ["1.0, 2.0, [2, 3]"]

- op: log_normal_
  sig: "(Tensor! input, float mean=1.0, float std=2.0, *, Generator? generator=None) -> input"
  export: [method]
  composite: |
    assert std > 0, f"std must be positive, got {std}"
    return assign_(input, exp(normal_(empty_like(input), mean, std, generator=generator)))
  doc: Fills the tensor with random numbers whose logarithms are normally distributed.
  oracle: metadata
  samples: ["any()", "any(), 0.0, 0.0"]

- op: exponential_
  sig: "(Tensor! input, float lambd=1.0, *, Generator? generator=None) -> input"
  export: [method]
  composite: |
    assert lambd > 0, f"lambd must be positive, got {lambd}"
    draws = rand_like(input, generator=generator, dtype=widened(input.dtype))
    # A draw of zero stands for half the step between draws, which keeps every result finite.
    return assign_(input, log(clamp_min(draws, 2.0 ** (-54 if input.dtype == float64 else -25))) / -lambd)
  doc: Fills the tensor with random waiting times for events of rate ``lambd``.
  oracle: metadata
  samples: ["any(), 2.0", "any(), -1.0"]

- op: geometric_
  sig: "(Tensor! input, float p, *, Generator? generator=None) -> input"
  export: [method]
  composite: |
    assert 0 < p < 1, f"p must lie strictly between 0 and 1, got {p}"
    waits = exponential_(empty_like(input, dtype=float64), generator=generator)
    return assign_(input, ceil(waits / -log1p(new_full(waits, [], -p))))
  doc: Fills the tensor with random numbers of trials up to a first success, which has probability ``p``.
  oracle: metadata
  samples: ["any(), 0.3", "ints(), 0.5", "any(), 0.0"]

- op: cauchy_
  sig: "(Tensor! input, float median=0.0, float sigma=1.0, *, Generator? generator=None) -> input"
  export: [method]
  composite: |
    assert sigma > 0, f"sigma must be positive, got {sigma}"
    angles = uniform_(empty_like(input, dtype=widened(input.dtype)), -pi / 2, pi / 2, generator=generator)
    return assign_(input, add(median, tan(angles), alpha=sigma))
  doc: Fills the tensor with random numbers from a Cauchy distribution.
  oracle: metadata
  samples: ["any()"]

- op: bernoulli
  sig: "(Tensor input, *, Generator? generator=None) -> Tensor"
  export: [function, method]
  composite: |
    assert is_floating(input.dtype), f"expected a floating dtype, got {input.dtype}"
    return bernoulli_(empty_like(input), input, generator=generator)
  doc: 1 with the probability that each element gives, and otherwise 0.
  oracle: metadata
  samples: ["unit()", "values(2)"]

- op: bernoulli_
  sig: "(Tensor! input, Tensor|Scalar p=0.5, *, Generator? generator=None) -> input"
  export: [method]
  composite: |
    check_condition(all((p >= 0) & (p <= 1)), "probabilities must lie between 0 and 1")
    draws = rand_like(input, generator=generator, dtype=float64 if input.dtype == float64 else float32)
    return assign_(input, draws < p)
  doc: Fills the tensor with 1 with probability ``p``, and otherwise with 0.
  oracle: metadata
  samples: ["any()", "mask(), unit()", "any(), 1.5"]

- op: bernoulli_with
  sig: "(Tensor input, float p, *, Generator? generator=None) -> Tensor"
  export: [function bernoulli, method bernoulli]
  composite: bernoulli_(empty_like(input), p, generator=generator)
  doc: 1 with probability ``p``, in the shape and dtype of ``input``.
  oracle: metadata
  samples: ["any(), 0.3"]

- op: poisson
  sig: "(Tensor input, Generator? generator=None) -> Tensor"
  export: [function]
  composite: |
    assert is_floating(input.dtype), f"expected a floating dtype, got {input.dtype}"
    check_condition(all(input >= 0), "rates cannot be negative")
    levels = rand_like(input, generator=generator, dtype=widened(input.dtype))
    return cast(count_at_level(levels, detach(input)), input.dtype)
  doc: Random counts from the Poisson distribution whose rate each element gives.
  oracle: metadata
  samples: ["positive()", "values(0, 1000)", "values(-1)"]

- op: count_at_level
  sig: "(Tensor level, Tensor rate) -> Tensor"
  dtype: floating
  map: |
    # For a high rate, Giles's expansion about the normal distribution takes the place of a search.
    is_low = rate < 32
    w = ndtri(maximum(level, 1e-17))
    spread = sqrt(rate)
    shift = (2 + w * w) / 6 - w * (2 + w * w) / (72 * spread) + (w * w * (7 + 3 * w * w) - 16) / (810 * rate)
    expanded = where(rate == inf, inf, floor(rate + (spread * w + shift)))
    out = where(is_low, poisson_quantile(level, where(is_low, rate, 0)), maximum(expanded, 0))
  grad: none
  doc: The quantile function of the Poisson distribution.
  tested_via: [poisson]

- op: multinomial
  sig: "(Tensor input, int num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor<int64>"
  export: [function, method]
  composite: |
    assert input.ndim in (1, 2) and is_floating(input.dtype), f"expected floating rows, got {input.dtype} {input.shape}"
    assert num_samples > 0, f"num_samples must be positive, got {num_samples}"
    weights = cast(detach(input), float64)
    totals = sum(weights, -1)
    check_condition(all(isfinite(totals)) & all(input >= 0), "the weights must be finite and not negative")
    check_condition(all(totals > 0), "each row needs a positive weight")
    if replacement:
        bounds = cumsum(weights, -1)
        draws = rand([*input.shape[:-1], num_samples], generator=generator, dtype=float64)
        return searchsorted(bounds, draws * narrow(bounds, -1, -1, 1), right=True)
    # Each class waits an exponential time at the rate of its weight, and the first to arrive are drawn.
    waits = -log(rand(input.shape, generator=generator, dtype=float64))
    return topk(weights / waits, num_samples)[1]
  doc: For each row of weights, ``num_samples`` class numbers drawn in proportion to them.
  oracle: metadata
  samples: ["positive(), 2", "positive(5), 9, True", "positive(3), 4", "values(-1, 1), 1"]

- op: dropout
  sig: "(Tensor input, float p=0.5, bool training=True, *, Generator? generator=None, Tensor? addend=None) -> Tensor"
  export: [inplace, nn.functional]
  composite: |
    check_probability(p)
    if addend is not None:
        return dropout(input, p, training, generator=generator) + addend
    if not training or p == 0:
        return input
    if p == 1:
        return input * 0
    kept = rand(input.shape, generator=generator, dtype=float32, device=input.device) >= p
    return scale_kept(input, kept, 1 / (1 - p))
  doc: |
    While training, zeroes each element with probability ``p`` and scales the rest to keep the mean. ``addend`` is then
    added.
  samples: ["any(), 0.0", "any(), 1.0", "any(), 0.5, False", "any(), 1.5"]

- op: dropout_if
  sig: "(Tensor input, float p, bool train) -> Tensor"
  export: [function dropout]
  composite: dropout(input, p, train)
  doc: "``nn.functional.dropout`` in its older form."
  samples: ["any(), 0.5, train=False"]

- op: scale_kept
  sig: "(Tensor input, Tensor<bool> kept, float scale) -> Tensor"
  dtype: same
  accepts: floating
  map: out = input * kept * scale
  linear: [[input]]
  grad: {input: "scale_kept(grad, kept, scale)"}
  doc: Applies a dropout mask.
  tested_via: [dropout]

# Matrix products

- op: matrix_product
  sig: "(Tensor input, Tensor other) -> Tensor"
  autocast: low
  dtype: same
  accepts: numeric
  kernel: matmul
  widen: true
  dims: "... m k, ... k n -> ... m n"
  contract: [k]
  strided: [input, other]
  linear: [[input], [other]]
  grad:
    input: matmul(grad, transpose(other, -1, -2))
    other: matmul(transpose(input, -1, -2), grad)
  doc: The product of two batches of matrices.
  tested_via: [matmul]

- op: matmul
  sig: "(Tensor input, Tensor other, bool transpose_a=False, bool transpose_b=False, float alpha=1.0) -> Tensor"
  export: [function, method, operator @, linalg]
  autocast: low
  composite: |
    assert input.ndim > 0 and other.ndim > 0, f"0-d tensors have no matrix product, got {input.shape} and {other.shape}"
    if transpose_a or transpose_b or alpha != 1:
        left = transpose(input, -1, -2) if transpose_a else input
        result = matmul(left, transpose(other, -1, -2) if transpose_b else other)
        return result if alpha == 1 else result * alpha
    if other.ndim == 1:
        return squeeze(matmul(input, unsqueeze(other, 1)), -1)
    if input.ndim == 1:
        return squeeze(matrix_product(unsqueeze(input, 0), other), -2)
    if input.ndim > 2 and other.ndim == 2:
        return view(matrix_product(as_rows(input), other), [*input.shape[:-1], other.shape[1]])
    return matrix_product(input, other)
  doc: |
    The matrix product. Leading dimensions are a batch and broadcast; a vector acts as one row or column.

    >>> flow.tensor([[1.0, 2.0]]) @ flow.tensor([[3.0], [4.0]])
    tensor([[11.]], dtype=oneflow.float32)
  samples: ["any(3, 4), any(4, 5)", "any(2, 1, 3, 4), any(5, 4, 2)", "any(2, 3, 4), any(4, 5)", "any(4), any(2, 4, 3)",
            "any(3, 4), any(4)", "any(4), any(4)", "any(3, 0), any(0, 2)", "ints(3, 4), ints(4, 2)", "any(), any()"]

- op: as_rows
  sig: "(Tensor input) -> Tensor"
  composite: input if input.ndim == 2 else reshape(input, [product(input.shape[:-1]), input.shape[-1]])
  doc: A matrix whose rows run along the last dimension.
  tested_via: [matmul]

- op: mm
  sig: "(Tensor input, Tensor mat2) -> Tensor"
  export: [function, method]
  autocast: low
  composite: |
    assert input.ndim == 2 and mat2.ndim == 2, f"expected two matrices, got shapes {input.shape} and {mat2.shape}"
    return matrix_product(input, mat2)
  doc: The product of two matrices.
  samples: ["any(), any(4, 2)", "any(4), any(4, 2)"]

- op: bmm
  sig: "(Tensor input, Tensor mat2) -> Tensor"
  export: [function, method]
  autocast: low
  composite: |
    batched = input.ndim == 3 and mat2.ndim == 3 and input.shape[0] == mat2.shape[0]
    assert batched, f"expected two batches of as many matrices, got shapes {input.shape} and {mat2.shape}"
    return matrix_product(input, mat2)
  doc: The products of two equally long batches of matrices.
  samples: ["any(2, 3, 4), any(2, 4, 5)", "any(1, 3, 4), any(2, 4, 5)"]

- op: dot
  sig: "(Tensor input, Tensor tensor) -> Tensor"
  export: [function, method, function vdot, method vdot]
  composite: |
    assert input.ndim == 1 and tensor.ndim == 1, f"expected two vectors, got shapes {input.shape} and {tensor.shape}"
    return matmul(input, tensor)
  doc: The inner product of two vectors.
  samples: ["any(5), any(5)", "any(0), any(0)"]

- op: outer
  sig: "(Tensor input, Tensor vec2) -> Tensor"
  export: [function, method, function ger, method ger]
  composite: |
    assert input.ndim == 1 and vec2.ndim == 1, f"expected two vectors, got shapes {input.shape} and {vec2.shape}"
    return unsqueeze(input, 1) * vec2
  doc: The outer product of two vectors.
  samples: ["any(3), any(4)"]

- op: mv
  sig: "(Tensor input, Tensor vec) -> Tensor"
  export: [function, method]
  composite: |
    assert input.ndim == 2 and vec.ndim == 1, (
        f"expected a matrix and a vector, got shapes {input.shape} and {vec.shape}")
    return matmul(input, vec)
  doc: The product of a matrix and a vector.
  samples: ["any(), any(4)", "any(), any(3)"]

- op: inner
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method]
  composite: |
    if input.ndim == 0 or other.ndim == 0:
        return input * other
    assert input.shape[-1] == other.shape[-1], f"the last sizes of the shapes {input.shape} and {other.shape} differ"
    return contract(input, other, -1, -1)
  doc: The inner product of each row of ``input`` with each row of ``other``.
  samples: ["any(), any(2, 5, 4)", "any(4), any(4)", "any(), scalar()"]

- op: contract
  sig: "(Tensor input, Tensor other, int[] input_dims, int[] other_dims) -> Tensor"
  composite: |
    count = len(input_dims)
    left = movedim(input, input_dims, range(-count, 0))
    right = movedim(other, other_dims, range(len(other_dims)))
    rows = left.shape[:left.ndim - count]
    assert count == len(other_dims), f"the lists of dimensions {input_dims} and {other_dims} differ in length"
    broadcast_shapes(left.shape[left.ndim - count:], right.shape[:count])
    # A factor that is the same along a dimension comes out of the sum.
    for d in range(count):
        if left.shape[d - count] == 1 and right.shape[d] != 1:
            right = sum(right, d, True, dtype=right.dtype)
        elif right.shape[d] == 1 and left.shape[d - count] != 1:
            left = sum(left, d - count, True, dtype=left.dtype)
    columns = right.shape[count:]
    depth = product(right.shape[:count])
    flat = matrix_product(reshape(left, [product(rows), depth]), reshape(right, [depth, product(columns)]))
    return view(flat, [*rows, *columns])
  doc: Sums the products over pairs of dimensions.
  oracle: "lambda input, other, *dims: torch.tensordot(input, other, dims)"
  samples: ["any(2, 3, 4), any(4, 5, 2), [0, 2], [2, 0]", "any(2), any(3), [], []", "any(2, 3), any(4, 2), [1], [0]",
            "any(3, 1), any(4, 2), [1], [0]"]

- op: kron
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method]
  composite: |
    left = [*[1 for d in range(other.ndim - input.ndim)], *input.shape]
    right = [*[1 for d in range(input.ndim - other.ndim)], *other.shape]
    factors = [reshape(input, [[size, 1] for size in left]), reshape(other, [[1, size] for size in right])]
    if smaller(product(left[:-1]), product(right[:-1])) >= 4:
        # Spelling out the last dimension of each factor is cheap, and makes long rows.
        factors = [contiguous(expand(factor, [*factor.shape[:-2], left[-1], right[-1]])) for factor in factors]
    products = factors[0] * factors[1]
    return reshape(products, [left[d] * right[d] for d in range(len(left))])
  doc: The Kronecker product, in which each element of ``input`` scales a copy of ``other``.
  samples: ["any(2, 2), any(3, 2)", "any(2), any(2, 3)", "any(4, 2), any(2, 2, 3)"]

- op: linalg_cross
  sig: "(Tensor input, Tensor other, *, int dim=-1) -> Tensor"
  export: [linalg cross]
  composite: |
    spatial = input.ndim == other.ndim and input.shape[dim] == 3 and other.shape[dim] == 3
    assert spatial, f"expected size 3 along dimension {dim}, got shapes {input.shape} and {other.shape}"
    a = unbind(input, dim)
    b = unbind(other, dim)
    return stack([addcmul(a[i - 2] * b[i - 1], a[i - 1], b[i - 2], value=-1) for i in range(3)], dim)
  doc: The cross product of the vectors along ``dim``.
  samples: ["any(2, 3), any(1, 3)", "ints(3, 2), ints(3, 2), dim=0", "any(4), any(4)"]

- op: cross
  sig: "(Tensor input, Tensor other, int? dim=None) -> Tensor"
  export: [function, method]
  composite: |
    spatial = [d for d in range(input.ndim) if input.shape[d] == 3]
    assert len(spatial) > 0, f"shape {input.shape} has no dimension of size 3"
    return linalg_cross(input, other, dim=spatial[0] if dim is None else dim)
  doc: The cross product of the vectors along ``dim``, by default the first dimension of size 3.
  samples: ["any(3, 3), any(3, 3)", "any(3, 3), any(3, 3), 1"]

- op: scaled_addend
  sig: "(Tensor input, int[] shape, Tensor|Scalar beta) -> Tensor"
  composite: |
    assert is_broadcastable_to(input.shape, shape), f"input of shape {input.shape} does not broadcast to {shape}"
    if beta.is_weak and float(beta) == 0:
        return where(new_zeros(input, [], dtype=bool), input, 0)
    return input if beta.is_weak and float(beta) == 1 else input * beta
  doc: "``beta * input``. With a beta of zero, not even NaN comes through."
  tested_via: [addmm]

- op: add_product
  sig: "(Tensor input, Tensor term, Tensor|Scalar beta, Tensor|Scalar alpha) -> Tensor"
  composite: |
    if not is_floating(term.dtype):
        beta = cast(beta, term.dtype)
        alpha = cast(alpha, term.dtype)
    return add(scaled_addend(input, term.shape, beta), term, alpha=alpha)
  doc: "``beta * input + alpha * term``."
  tested_via: [addmm]

- op: addmm
  sig: "(Tensor input, Tensor mat1, Tensor mat2, *, Tensor|Scalar beta=1, Tensor|Scalar alpha=1) -> Tensor"
  export: [function, method, inplace]
  autocast: low
  composite: add_product(input, mm(mat1, mat2), beta, alpha)
  doc: "``beta * input + alpha * (mat1 @ mat2)``."
  samples: ["any(), any(3, 2), any(2, 4)", "any(4), any(3, 2), any(2, 4), beta=0.5, alpha=-2",
            "values(nan), any(3, 2), any(2, 4), beta=0", "any(5), any(3, 2), any(2, 4)",
            "ints(3, 4), ints(3, 2), ints(2, 4), beta=1.5, alpha=2.0"]

- op: addmm_multiples
  sig: "(Tensor input, float beta, float alpha, Tensor mat1, Tensor mat2) -> Tensor"
  export: [method addmm, inplace]
  composite: addmm(input, mat1, mat2, beta=beta, alpha=alpha)
  doc: The old order of the arguments.
  samples: ["any(), 0.5, -2, any(3, 2), any(2, 4)"]

- op: addmv
  sig: "(Tensor input, Tensor mat, Tensor vec, *, Tensor|Scalar beta=1, Tensor|Scalar alpha=1) -> Tensor"
  export: [function, method, inplace]
  composite: add_product(input, mv(mat, vec), beta, alpha)
  doc: "``beta * input + alpha * (mat @ vec)``."
  samples: ["any(3), any(3, 2), any(2), beta=2"]

- op: addr
  sig: "(Tensor input, Tensor vec1, Tensor vec2, *, Tensor|Scalar beta=1, Tensor|Scalar alpha=1) -> Tensor"
  export: [function, method, inplace]
  composite: |
    assert vec1.ndim == 1 and vec2.ndim == 1, f"expected two vectors, got shapes {vec1.shape} and {vec2.shape}"
    total = addcmul(scaled_addend(input, [vec1.numel, vec2.numel], beta), unsqueeze(vec1, 1), vec2, value=alpha)
    return cast(total, result_type([input, vec1, vec2]))
  doc: "``beta * input + alpha * outer(vec1, vec2)``."
  samples: ["any(), any(3), any(4), alpha=2", "mask(3, 4), mask(3), mask(4)"]

- op: baddbmm
  sig: "(Tensor input, Tensor batch1, Tensor batch2, *, Tensor|Scalar beta=1, Tensor|Scalar alpha=1) -> Tensor"
  export: [function, method, inplace]
  autocast: low
  composite: add_product(input, bmm(batch1, batch2), beta, alpha)
  doc: "``beta * input + alpha * bmm(batch1, batch2)``."
  samples: ["any(2, 3, 4), any(2, 3, 5), any(2, 5, 4)", "any(4), any(2, 3, 5), any(2, 5, 4), beta=0, alpha=0.5"]

- op: addbmm
  sig: "(Tensor input, Tensor batch1, Tensor batch2, *, Tensor|Scalar beta=1, Tensor|Scalar alpha=1) -> Tensor"
  export: [function, method, inplace]
  autocast: low
  composite: add_product(input, sum(bmm(batch1, batch2), 0, dtype=batch1.dtype), beta, alpha)
  doc: "``beta * input + alpha * bmm(batch1, batch2).sum(0)``."
  samples: ["any(), any(2, 3, 5), any(2, 5, 4), beta=0.5", "scalar(), any(2, 3, 5), any(2, 5, 4)"]

- op: linear
  sig: "(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor"
  export: [nn.functional]
  autocast: low
  rewrite: |
    if weight.ndim == 1 or not is_floating(input.dtype) or (bias is not None and bias.shape != weight.shape[:1]):
        return matmul(input, t(weight)) if bias is None else matmul(input, t(weight)) + bias
  dtype: same
  kernel: linear
  widen: true
  dims: "*rows k, n k, n -> *rows n"
  contract: [k]
  strided: [weight]
  linear: [[input, bias], [weight, bias]]
  grad:
    input: matmul(grad, weight)
    weight: matrix_product(t(as_rows(grad)), as_rows(input))
    bias: grad
  doc: "``input @ weight.T + bias``."
  samples: ["any(), any(5, 4), any(5)", "any(2, 3, 4), any(5, 4)", "any(4), any(5, 4), any(5)", "any(), any(4)",
            "any(), any(5, 3)"]

- op: linear_relu
  sig: "(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor"
  autocast: low
  dtype: same
  accepts: floating
  kernel: linear_relu
  widen: true
  dims: "*rows k, n k, n -> *rows n"
  contract: [k]
  whole: [k]
  strided: [weight]
  grad:
    input, weight, bias: |
      kept = where(out <= 0, 0, grad)
      for_input = matmul(kept, weight) if needs(input) else kept
      for_input, (matrix_product(t(as_rows(kept)), as_rows(input)) if needs(weight) else kept), kept
  doc: "``relu(linear(input, weight, bias))``, which a GPU computes in one kernel."
  oracle: "lambda x, w, b=None: torch.nn.functional.linear(x, w, b).relu()"
  samples: ["any(), any(5, 4), any(5)", "any(2, 3, 4), any(5, 4)"]

# Linear algebra

- op: vecdot
  sig: "(Tensor input, Tensor other, *, int dim=-1) -> Tensor"
  export: [linalg]
  autocast: low
  composite: sum(input * other, dim)
  doc: The inner products of the vectors along ``dim``.
  samples: ["any(), any(4)", "any(), any(), dim=0"]

- op: multi_dot
  sig: "(Tensor[] tensors) -> Tensor"
  export: [linalg]
  composite: |
    assert len(tensors) >= 2, f"expected at least two tensors, got {len(tensors)}"
    result = tensors[0]
    for tensor in tensors[1:]:
        result = result @ tensor
    return result
  doc: The product of several matrices, from left to right.
  samples: ["[any(3), any(3, 4), any(4, 2)]"]

- op: linalg_diagonal
  sig: "(Tensor input, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor"
  export: [linalg diagonal]
  composite: diagonal(input, offset, dim1, dim2)
  doc: "``diagonal``, by default of the last two dimensions."
  samples: ["any(2, 3, 4), offset=1"]

- op: linalg_vander
  sig: "(Tensor input, *, int? n=None) -> Tensor"
  export: [linalg vander]
  composite: |
    points = atleast_1d(input)
    count = points.shape[-1] if n is None else n
    assert count > 1, f"N must be above 1, got {count}"
    return powers_of(points, count)
  doc: Each element's powers from 0 to ``N - 1``, along a new last dimension.
  oracle: "lambda x, n=None: torch.linalg.vander(x, N=n)"
  samples: ["any(4)", "any(2, 3), n=4", "ints(3)", "any(3), n=1"]

- op: vander
  sig: "(Tensor input, int? n=None, bool increasing=False) -> Tensor"
  export: [function]
  composite: |
    assert input.ndim == 1, f"expected a vector, got shape {input.shape}"
    powers = powers_of(input, input.numel if n is None else n)
    return powers if increasing else flip(powers, 1)
  doc: A row of powers for each element of a vector, by default from the highest, ``N - 1``, down.
  samples: ["any(4)", "ints(3), 2, True", "any(3), 0", "any(3), -1"]

- op: powers_of
  sig: "(Tensor input, int count) -> Tensor"
  composite: cumprod(where(arange(count) == 0, 1, unsqueeze(input, -1)), -1)
  doc: The first ``count`` powers of each element, from the 0th on.
  tested_via: [vander]

- op: identity_like
  sig: "(Tensor input) -> Tensor"
  composite: |
    check_square(input.shape)
    return expand(eye(input.shape[-1], dtype=input.dtype, device=input.device), input.shape)
  doc: An identity matrix for each matrix of a batch.
  tested_via: [inv]

- op: solve_systems
  sig: "(Tensor input, Tensor other) -> Tensor"
  dtype: same
  accepts: floating
  kernel: solve_systems
  on_host: true
  widen: true
  dims: "*batch n n, *batch n k -> *batch n k"
  whole: [n]
  linear: [[other]]
  grad:
    input, other: |
      solved = solve_systems(transpose_matrices(input), grad)
      (-solved @ transpose_matrices(out) if needs(input) else solved), solved
  doc: Solves square systems by LU factorization.
  tested_via: [solve]

- op: broadcast_batches
  sig: "(Tensor input, Tensor other) -> (Tensor first, Tensor second)"
  composite: |
    check_square(input.shape)
    assert other.ndim >= 2, f"the right-hand side must be a matrix or a batch of them, got shape {other.shape}"
    batch = broadcast_shapes(input.shape[:-2], other.shape[:-2])
    return expand(input, [*batch, -1, -1]), expand(other, [*batch, -1, -1])
  doc: Square matrices and right-hand sides, expanded to one batch.
  tested_via: [solve]

- op: solve
  sig: "(Tensor input, Tensor other, *, bool left=True) -> Tensor"
  export: [linalg]
  autocast: float32
  composite: |
    check_square(input.shape)
    if not left:
        return transpose_matrices(solve(transpose_matrices(input), transpose_matrices(other)))
    if other.ndim == 1 or other.shape == input.shape[:-1]:
        return squeeze(solve(input, expand(unsqueeze(other, -1), [*input.shape[:-2], -1, 1])), -1)
    if input.ndim == 2 and other.ndim > 2:
        # One factorization serves the whole batch.
        columns = movedim(other, -2, 0)
        return movedim(view(solve_systems(input, flatten(columns, 1)), columns.shape), 0, -2)
    matrices, sides = broadcast_batches(input, other)
    return solve_systems(matrices, sides)
  doc: |
    The ``x`` for which ``input @ x`` is ``other``, or ``x @ input`` is, unless ``left``. A singular matrix raises.

    >>> flow.linalg.solve(flow.tensor([[2.0, 0.0], [1.0, 1.0]]), flow.tensor([2.0, 3.0]))
    tensor([1., 2.], dtype=oneflow.float32)
  samples: ["regular(3, 3), any(3, 2)", "regular(2, 3, 3), any(3)", "regular(2, 3, 3), any(2, 3)",
            "regular(3, 3), any(2, 3, 4)", "regular(2, 3, 3), any(4, 3), left=False", "any(3, 4), any(3)",
            "regular(0, 0), any(0, 2)"]

- op: inv
  sig: "(Tensor input) -> Tensor"
  export: [linalg, function inverse, method inverse]
  autocast: float32
  composite: solve_systems(input, identity_like(input))
  doc: The inverse of each square matrix. A singular matrix raises.
  samples: ["regular(3, 3)", "regular(2, 4, 4)", "matrix([1, 2], [2, 4])", "any(3, 4)", "ints(2, 2)"]

- op: lu_decomposition
  sig: "(Tensor input, bool must_be_regular) -> (Tensor factors, Tensor<int64> pivots, Tensor<int64> info)"
  autocast: float32
  dtype: same
  accepts: floating
  kernel: lu_decomposition
  on_host: true
  widen: true
  dims: "*batch m n -> *batch m n, *batch k, *batch"
  whole: [m, n]
  sizes: k = smaller(m, n)
  grad:
    input: |
      k = pivots.shape[-1]
      square = narrow(narrow(factors, -2, 0, k), -1, 0, k)
      turned = transpose_matrices(square)
      grad_square = narrow(narrow(grad, -2, 0, k), -1, 0, k)
      # What lies beyond the square is the input's own rows or columns, divided by one of its triangles.
      is_tall = input.shape[-2] > k
      side = -2 if is_tall else -1
      rest = transpose_matrices(narrow(factors, side, k, input.shape[side] - k))
      grad_rest = narrow(grad, side, k, input.shape[side] - k)
      for_rest = solve_triangular(turned, grad_rest, upper=not is_tall, left=not is_tall, unitriangular=not is_tall)
      grad_square = grad_square - (triu(rest @ for_rest) if is_tall else tril(for_rest @ rest, -1))
      middle = tril(grad_square + triu(turned, 1) @ grad_square, -1) + triu(grad_square @ tril(turned))
      for_square = solve_triangular(turned, substitute(turned, middle, True, True), upper=False, left=False)
      reorder_rows(cat([for_square, for_rest], side), argsort(pivoted_order(pivots, input.shape[-2])))
  doc: Both triangles in one matrix, the row that each was swapped with, and the first zero pivot. These count from 1.
  tested_via: [lu_factor_ex]

- op: pivoted_order
  sig: "(Tensor<int64> pivots, int rows) -> Tensor<int64>"
  dtype: same
  kernel: pivoted_order
  on_host: true
  dims: "*batch k -> *batch rows"
  sizes: |
    assert k <= rows, f"{k} pivots are too many for {rows} rows"
  doc: The rows' numbers once the swaps of ``lu_decomposition`` are made.
  tested_via: [lu_unpack]

- op: reorder_rows
  sig: "(Tensor input, Tensor order) -> Tensor"
  composite: gather(input, -2, expand(unsqueeze(order, -1), input.shape))
  doc: The rows of each matrix in its own order.
  tested_via: [linalg_lu_solve]

- op: lu_factor_ex
  sig: "(Tensor input, *, bool pivot=True, bool check_errors=False) -> (Tensor LU, Tensor pivots, Tensor info)"
  export: [linalg]
  composite: |
    assert pivot, "the decomposition always pivots"
    factors, pivots, info = lu_decomposition(input, check_errors)
    return factors, cast(pivots, int32), cast(info, int32)
  doc: "``lu_factor`` that takes singular matrices. For those, ``info`` is the first zero pivot's place, counting from 1."
  samples: ["regular(3, 3)", "any(2, 4, 2)", "any(2, 4)", "any(10, 9)", "fixed(matrix([1, 2], [2, 4]))", "any(0, 3)",
            "matrix([1, 2], [2, 4]), check_errors=True", "any(3)"]

- op: lu_factor
  sig: "(Tensor input, *, bool pivot=True) -> (Tensor LU, Tensor pivots)"
  export: [linalg]
  composite: |
    factors, pivots, info = lu_factor_ex(input, pivot=pivot, check_errors=True)
    return factors, pivots
  doc: The LU decomposition in the compact form that ``lu_solve`` takes. A singular matrix raises.
  samples: ["any(3, 3)", "matrix([1, 2], [2, 4])"]

- op: lu_unpack
  sig: "(Tensor factors, Tensor pivots, bool unpack_data=True, bool unpack_pivots=True) -> (Tensor P, Tensor L, Tensor U)"
  export: [function]
  composite: |
    assert factors.ndim >= 2, f"expected a matrix or a batch of them, got shape {factors.shape}"
    rows = factors.shape[-2]
    k = smaller(rows, factors.shape[-1])
    permutation = new_empty(factors, 0)
    if unpack_pivots:
        assert pivots.shape == [*factors.shape[:-2], k], f"pivots of shape {pivots.shape} do not fit {factors.shape}"
        permutation = cast(unsqueeze(arange(rows), 1) == unsqueeze(pivoted_order(pivots, rows), -2), factors.dtype)
    if not unpack_data:
        return permutation, new_empty(factors, 0), new_empty(factors, 0)
    lower = tril(narrow(factors, -1, 0, k), -1) + eye(rows, k, dtype=factors.dtype)
    return permutation, lower, triu(narrow(factors, -2, 0, k))
  doc: The three matrices of ``linalg.lu``, from the results of ``linalg.lu_factor``.
  oracle: "lambda factors, pivots, **options: torch.lu_unpack(factors, pivots.int(), **options)"
  samples: ["any(3, 4), indices(2, 3, 3)", "any(3, 2), indices(3, 2), unpack_data=False", "any(2, 2), indices(1, 3)"]

- op: lu
  sig: "(Tensor input, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)"
  export: [linalg]
  composite: |
    factors, pivots, info = lu_factor_ex(input, pivot=pivot)
    return lu_unpack(factors, pivots)
  doc: A permutation, a lower triangle with ones on its diagonal, and an upper triangle, whose product is the input.
  samples: ["any(3, 3)", "any(2, 4, 3)"]

- op: linalg_lu_solve
  sig: "(Tensor factors, Tensor pivots, Tensor other, *, bool left=True, bool adjoint=False) -> Tensor"
  export: [linalg lu_solve]
  autocast: float32
  composite: |
    if not left:
        return transpose_matrices(linalg_lu_solve(factors, pivots, transpose_matrices(other), adjoint=not adjoint))
    matrices, sides = broadcast_batches(factors, other)
    assert pivots.shape == factors.shape[:-1] and sides.shape[-2] == pivots.shape[-1], (
        f"factors of shape {factors.shape} do not fit pivots of {pivots.shape} and a right-hand side of {other.shape}")
    order = pivoted_order(pivots, pivots.shape[-1])
    if not adjoint:
        return substitute(matrices, substitute(matrices, reorder_rows(sides, order), False, True), True, False)
    turned = transpose_matrices(matrices)
    return reorder_rows(substitute(turned, substitute(turned, sides, False, False), True, True), argsort(order))
  doc: "``solve``, given the results of ``lu_factor``. With ``adjoint``, for the transpose of the matrix."
  oracle: "lambda factors, pivots, other, **options: torch.linalg.lu_solve(factors, pivots.int(), other, **options)"
  samples: ["regular(3, 3), indices(2, 3, 3), any(2, 3, 2)", "regular(3, 3), indices(3, 3, 3), any(3, 2), adjoint=True",
            "regular(3, 3), indices(2, 3, 3), any(2, 3), left=False", "regular(3, 3), indices(1, 2, 3), any(2, 2)"]

- op: lu_solve
  sig: "(Tensor input, Tensor factors, Tensor pivots) -> Tensor"
  export: [function, method]
  composite: linalg_lu_solve(factors, pivots, input)
  doc: "``linalg.lu_solve`` for the right-hand side ``input``."
  oracle: "lambda input, factors, pivots: torch.lu_solve(input, factors, pivots.int())"
  samples: ["any(3, 2), regular(3, 3), indices(2, 3, 3)"]

- op: solve_ex
  sig: "(Tensor input, Tensor other, *, bool left=True, bool check_errors=False) -> (Tensor result, Tensor info)"
  export: [linalg]
  composite: |
    factors, pivots, info = lu_factor_ex(input, check_errors=check_errors)
    if left and (other.ndim == 1 or other.shape == input.shape[:-1]):
        return squeeze(linalg_lu_solve(factors, pivots, unsqueeze(other, -1)), -1), info
    return linalg_lu_solve(factors, pivots, other, left=left), info
  doc: "``solve`` that reports a singular matrix as ``lu_factor_ex`` does. Its result is then not finite."
  samples: ["regular(3, 3), any(3, 2)", "regular(2, 3, 3), any(2, 3)", "regular(3, 3), any(2, 3), left=False",
            "matrix([1, 2], [2, 4]), any(2), check_errors=True"]

- op: inv_ex
  sig: "(Tensor input, *, bool check_errors=False) -> (Tensor inverse, Tensor info)"
  export: [linalg]
  composite: solve_ex(input, identity_like(input), check_errors=check_errors)
  doc: "``inv`` that reports a singular matrix as ``solve_ex`` does."
  samples: ["regular(3, 3)", "regular(2, 4, 4)"]

- op: tensorsolve
  sig: "(Tensor input, Tensor other, int[]? dims=None) -> Tensor"
  export: [linalg]
  composite: |
    ordered = movedim(input, dims, range(-len(dims), 0))
    shape = ordered.shape[other.ndim:]
    assert product(shape) == other.numel, f"shape {ordered.shape} is no square system for shape {other.shape}"
    return reshape(solve(reshape(ordered, [other.numel, other.numel]), flatten(other)), shape)
  doc: The ``x`` for which ``tensordot(input, x, x.ndim)`` is ``other``, once ``dims`` are moved to the end.
  samples: ["any(2, 2, 4), any(2, 2)", "any(3, 3), any(3), [0]", "any(2, 3), any(2)"]

- op: tensorinv
  sig: "(Tensor input, int ind=2) -> Tensor"
  export: [linalg]
  composite: |
    side = product(input.shape[:ind])
    assert ind > 0 and side == product(input.shape[ind:]), f"shape {input.shape} is not square when cut at {ind}"
    return reshape(inv(reshape(input, [side, side])), [*input.shape[ind:], *input.shape[:ind]])
  doc: The inverse for ``tensordot`` over the first ``ind`` dimensions.
  samples: ["any(2, 2, 4)", "regular(3, 3), 1", "any(2, 3), 1"]

- op: substitute
  sig: "(Tensor input, Tensor other, bool upper, bool unitriangular) -> Tensor"
  dtype: same
  accepts: floating
  kernel: solve_triangular_systems
  on_host: true
  widen: true
  dims: "*batch n n, *batch n k -> *batch n k"
  whole: [n]
  linear: [[other]]
  grad:
    input, other: |
      solved = substitute(transpose_matrices(input), grad, not upper, unitriangular)
      if not needs(input):
          return solved, solved
      full = -solved @ transpose_matrices(out)
      (triu(full, 1 if unitriangular else 0) if upper else tril(full, -1 if unitriangular else 0)), solved
  doc: Solves triangular systems.
  tested_via: [solve_triangular]

- op: solve_triangular
  sig: "(Tensor input, Tensor other, *, bool upper, bool left=True, bool unitriangular=False) -> Tensor"
  export: [linalg]
  composite: |
    matrices, sides = broadcast_batches(input, other)
    if left:
        return substitute(matrices, sides, upper, unitriangular)
    solved = substitute(transpose_matrices(matrices), transpose_matrices(sides), not upper, unitriangular)
    return transpose_matrices(solved)
  doc: "``solve`` for the upper or lower triangle of ``input``. With ``unitriangular``, its diagonal counts as ones."
  samples: ["regular(3, 3), any(2, 3, 2), upper=True", "regular(2, 3, 3), any(4, 3), upper=False, left=False",
            "regular(3, 3), any(3, 2), upper=False, unitriangular=True"]

- op: triangular_solve
  sig: >-
    (Tensor b, Tensor matrix, bool upper=True, bool transpose=False, bool unitriangular=False)
    -> (Tensor solution, Tensor cloned_coefficient)
  export: [function, method]
  composite: |
    matrices, sides = broadcast_batches(matrix, b)
    turned = transpose_matrices(matrices) if transpose else matrices
    return substitute(turned, sides, upper != transpose, unitriangular), clone(matrices)
  doc: The old form of ``linalg.solve_triangular``, for the right-hand side ``b``.
  samples: ["any(3, 2), regular(3, 3)", "any(3, 2), regular(2, 3, 3), False, True, True"]

- op: det
  sig: "(Tensor input) -> Tensor"
  export: [linalg, function, method]
  dtype: same
  accepts: floating
  kernel: determinant
  on_host: true
  widen: true
  dims: "*batch n n -> *batch"
  whole: [n]
  grad: {input: "reshape(grad, [*grad.shape, 1, 1]) * cofactors(input)"}
  doc: |
    The determinant of each square matrix.

    >>> flow.linalg.det(flow.tensor([[2.0, 1.0], [0.0, 3.0]]))
    tensor(6., dtype=oneflow.float32)
  samples: ["any(3, 3)", "any(2, 4, 4)", "any(2, 0, 0)", "any(3, 4)"]

- op: cofactors
  sig: "(Tensor input) -> Tensor"
  dtype: same
  accepts: floating
  kernel: cofactors
  on_host: true
  widen: true
  dims: "*batch n n -> *batch n n"
  whole: [n]
  grad:
    input: |
      inverse = transpose_matrices(inv(input))
      sum(grad * out, [-2, -1], True) * inverse - out @ transpose_matrices(grad) @ inverse
  doc: The gradient of the determinant, which singular matrices have too.
  tested_via: [det]

- op: slogdet
  sig: "(Tensor input) -> (Tensor sign, Tensor logabsdet)"
  export: [linalg, function, method]
  dtype: same
  accepts: floating
  kernel: log_determinant
  on_host: true
  widen: true
  dims: "*batch n n -> *batch, *batch"
  whole: [n]
  grad: {input: "reshape(grad_logabsdet, [*input.shape[:-2], 1, 1]) * transpose_matrices(inv(input))"}
  doc: The sign of each determinant and the logarithm of its absolute value, which do not overflow.
  samples: ["any(3, 3)", "any(2, 4, 4)", "fixed(matrix([1, 2], [2, 4]))"]

- op: logdet
  sig: "(Tensor input) -> Tensor"
  export: [function, method]
  composite: |
    signs, logarithms = slogdet(input)
    return where(signs < 0, nan, logarithms)
  doc: The logarithm of each determinant.
  samples: ["definite(2, 3, 3)", "fixed(matrix([0, 1], [1, 0]))"]

- op: cholesky_decomposition
  sig: "(Tensor input, bool must_be_definite) -> (Tensor factor, Tensor<int64> info)"
  autocast: float32
  dtype: same
  accepts: floating
  kernel: cholesky
  on_host: true
  widen: true
  dims: "*batch n n -> *batch n n, *batch"
  whole: [n]
  grad:
    input: |
      turned = transpose_matrices(factor)
      inner = turned @ tril(grad)
      middle = (tril(inner) + transpose_matrices(tril(inner, -1))) / 2
      substitute(turned, transpose_matrices(substitute(turned, middle, True, False)), True, False)
  doc: The lower factor, and the side of the least leading square that is not positive definite, or 0.
  tested_via: [cholesky]

- op: cholesky_ex
  sig: "(Tensor input, *, bool upper=False, bool check_errors=False) -> (Tensor L, Tensor info)"
  export: [linalg]
  composite: |
    factor, info = cholesky_decomposition(transpose_matrices(input) if upper else input, check_errors)
    return (transpose_matrices(factor) if upper else factor), cast(info, int32)
  doc: "``cholesky`` that takes any matrix. ``info`` is the side of the least leading square that is not positive definite."
  samples: ["definite(3, 3)", "definite(2, 4, 4), upper=True", "matrix([1, 2], [2, 1]), check_errors=True"]

- op: cholesky
  sig: "(Tensor input, bool upper=False) -> Tensor"
  export: [linalg, function, method]
  composite: cholesky_ex(input, upper=upper, check_errors=True)[0]
  doc: The lower triangular ``L`` for which ``L @ L.mT`` is the input, which must be symmetric and positive definite.
  samples: ["definite(3, 3)", "definite(2, 4, 4), upper=True", "matrix([1, 2], [2, 1])"]

- op: cholesky_solve
  sig: "(Tensor input, Tensor input2, bool upper=False) -> Tensor"
  export: [function, method]
  autocast: float32
  composite: |
    lower = transpose_matrices(input2) if upper else input2
    return solve_triangular(transpose_matrices(lower), solve_triangular(lower, input, upper=False), upper=True)
  doc: "``solve`` for the right-hand side ``input``, given the matrix's Cholesky factor."
  samples: ["any(3, 2), fixed(regular(3, 3))", "any(2, 3, 2), fixed(regular(3, 3)), True"]

- op: cholesky_inverse
  sig: "(Tensor input, bool upper=False) -> Tensor"
  export: [function, method]
  autocast: float32
  dtype: same
  accepts: floating
  kernel: cholesky_inverse
  on_host: true
  widen: true
  dims: "*batch n n -> *batch n n"
  whole: [n]
  grad:
    input: |
      both_ways = -out @ (grad + transpose_matrices(grad)) @ out
      triu(triu(input) @ both_ways) if upper else tril(both_ways @ tril(input))
  doc: The inverse of the matrix whose Cholesky factor is the input.
  samples: ["fixed(regular(3, 3))", "fixed(regular(2, 3, 3)), True", "fixed(matrix([1, 0], [2, 0]))"]

- op: eigh
  sig: "(Tensor input, str uplo='L') -> (Tensor eigenvalues, Tensor eigenvectors)"
  export: [linalg]
  autocast: float32
  dtype: same
  accepts: floating
  kernel: symmetric_eigen
  on_host: true
  widen: true
  dims: "*batch n n -> *batch n, *batch n n"
  whole: [n]
  grad:
    input: |
      turn = transpose_matrices(eigenvectors) @ grad_eigenvectors
      gaps = unsqueeze(eigenvalues, -2) - unsqueeze(eigenvalues, -1)
      inner = divide_gaps(turn - transpose_matrices(turn), 2 * gaps) + diag_embed(grad)
      eigenvectors @ inner @ transpose_matrices(eigenvectors)
  doc: The rising eigenvalues of symmetric matrices, given by the triangle ``UPLO``, and the eigenvectors as columns.
  observe: "lambda values, vectors: (values, vectors * vectors[..., :1, :])"
  samples: ["definite(3, 3)", "definite(2, 4, 4), 'U'", "any(3, 4)"]

- op: divide_gaps
  sig: "(Tensor input, Tensor gaps) -> Tensor"
  composite: |
    idle = (input == 0) & (gaps == 0)
    return where(idle, 0, input / where(idle, 1, gaps))
  doc: A quotient in which 0 / 0 is 0, so that repeated values spoil no gradient that ignores their vectors.
  tested_via: [eigh]

- op: eigvalsh
  sig: "(Tensor input, str uplo='L') -> Tensor"
  export: [linalg]
  autocast: float32
  dtype: same
  accepts: floating
  kernel: symmetric_eigenvalues
  on_host: true
  widen: true
  dims: "*batch n n -> *batch n"
  whole: [n]
  grad:
    input: |
      vectors = eigh(input, uplo)[1]
      (vectors * unsqueeze(grad, -2)) @ transpose_matrices(vectors)
  doc: The rising eigenvalues of symmetric matrices.
  samples: ["definite(2, 3, 3)", "definite(3, 3), 'X'"]

- op: linalg_svd
  sig: "(Tensor input, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)"
  export: [linalg svd]
  autocast: float32
  dtype: same
  accepts: floating
  kernel: singular_value_decomposition
  on_host: true
  widen: true
  dims: "*batch m n -> *batch m columns, *batch k, *batch rows n"
  whole: [m, n]
  sizes: |
    k = smaller(m, n)
    columns = m if full_matrices else k
    rows = n if full_matrices else k
  grad:
    input: |
      k = S.shape[-1]
      u = narrow(U, -1, 0, k)
      vh = narrow(Vh, -2, 0, k)
      grad_u = narrow(grad, -1, 0, k)
      grad_vh = narrow(grad_Vh, -2, 0, k)
      across = unsqueeze(S, -2)
      down = unsqueeze(S, -1)
      left = transpose_matrices(u) @ grad_u
      right = vh @ transpose_matrices(grad_vh)
      turns = (left - transpose_matrices(left)) * across + down * (right - transpose_matrices(right))
      inner = divide_gaps(turns, (across - down) * (across + down)) + diag_embed(grad_S)
      # The longer side's vectors can also leave the space that they span.
      if input.shape[-2] > k:
          return (u @ inner + divide_gaps(grad_u - u @ left, across)) @ vh
      if input.shape[-1] > k:
          return u @ (inner @ vh + divide_gaps(grad_vh - transpose_matrices(right) @ vh, down))
      u @ inner @ vh
  doc: |
    Orthonormal columns ``U``, falling singular values ``S`` and orthonormal rows ``Vh``, for which ``U @ diag(S) @ Vh``
    is the input. With ``full_matrices``, ``U`` and ``Vh`` are filled up to squares. ``driver`` has no effect.
  observe: "lambda u, s, vh: (s, (u * u).sum(-2), u[..., : s.shape[-1], None] * vh[..., None, : s.shape[-1], :])"
  samples: ["any(3, 3)", "any(2, 4, 3), False", "any(3, 5), False", "any(4, 2)", "any(2, 4)", "any(3)"]

- op: svd
  sig: "(Tensor input, bool some=True, bool compute_uv=True) -> (Tensor U, Tensor S, Tensor V)"
  export: [function, method]
  composite: |
    if compute_uv:
        u, values, vh = linalg_svd(input, not some)
        return u, values, transpose_matrices(vh)
    batch = input.shape[:-2]
    values = svdvals(input)
    left = new_zeros(input, [*batch, input.shape[-2], input.shape[-2]])
    return left, values, new_zeros(input, [*batch, input.shape[-1], input.shape[-1]])
  doc: "``linalg.svd`` in its older form, whose ``V`` holds columns. Without ``compute_uv``, ``U`` and ``V`` are zeros."
  observe: "lambda u, s, v: (s, u[..., None, : s.shape[-1]] * v[..., None, :, : s.shape[-1]])"
  samples: ["any(4, 3)", "any(2, 3), compute_uv=False"]

- op: svdvals
  sig: "(Tensor input, *, str? driver=None) -> Tensor"
  export: [linalg]
  autocast: float32
  dtype: same
  accepts: floating
  kernel: singular_values
  on_host: true
  widen: true
  dims: "*batch m n -> *batch k"
  whole: [m, n]
  sizes: k = smaller(m, n)
  grad:
    input: |
      u, values, vh = linalg_svd(input, False)
      (u * unsqueeze(grad, -2)) @ vh
  doc: The falling singular values of each matrix. ``driver`` has no effect.
  samples: ["any()", "any(2, 4, 3)"]

- op: linalg_qr
  sig: "(Tensor input, str mode='reduced') -> (Tensor Q, Tensor R)"
  export: [linalg qr]
  autocast: float32
  composite: |
    assert mode in ("reduced", "complete", "r"), f"mode must be 'reduced', 'complete' or 'r', got '{mode}'"
    if mode == "r" and not records_gradient([input]):
        return new_empty(input, 0), upper_factor(input)
    q, r = orthogonalize(input, mode == "complete")
    return (new_empty(input, 0), r) if mode == "r" else (q, r)
  doc: |
    Orthonormal columns ``Q`` and an upper triangular ``R`` whose product is the input. The mode ``"complete"`` makes
    ``Q`` square, and ``"r"`` leaves it empty.
  samples: ["any(3, 3)", "any(2, 4, 3)", "any(2, 4)", "any(4, 2), 'complete'", "any(3, 2), 'r'", "any(), 'q'"]

- op: qr
  sig: "(Tensor input, bool some=True) -> (Tensor Q, Tensor R)"
  export: [function, method]
  autocast: float32
  composite: orthogonalize(input, not some)
  doc: The old form of ``linalg.qr``. Without ``some``, it is complete.
  samples: ["any(4, 3)", "any(2, 3), False"]

- op: upper_factor
  sig: "(Tensor input) -> Tensor"
  dtype: same
  accepts: floating
  kernel: upper_factor
  on_host: true
  widen: true
  dims: "*batch m n -> *batch k n"
  whole: [m, n]
  sizes: k = smaller(m, n)
  grad: none
  doc: The ``R`` of the QR decomposition, without the work for ``Q``.
  tested_via: [linalg_qr]

- op: orthogonalize
  sig: "(Tensor input, bool complete) -> (Tensor q, Tensor r)"
  dtype: same
  accepts: floating
  kernel: qr_decomposition
  on_host: true
  widen: true
  dims: "*batch m n -> *batch m k, *batch k n"
  whole: [m, n]
  sizes: k = m if complete else smaller(m, n)
  grad:
    input: |
      k = q.shape[-1]
      assert k <= input.shape[-1], "the complete QR decomposition of a tall matrix has no gradient"
      # The columns of a wide matrix beyond the first k are Q times those of R.
      extra = input.shape[-1] - k
      grad_extra = narrow(grad_r, -1, k, extra)
      grad_q = grad + q @ narrow(r, -1, k, extra) @ transpose_matrices(grad_extra)
      leading = narrow(r, -1, 0, k)
      mixed = leading @ transpose_matrices(narrow(grad_r, -1, 0, k)) - transpose_matrices(grad_q) @ q
      moved = grad_q + q @ (tril(mixed) + transpose_matrices(tril(mixed, -1)))
      cat([solve_triangular(transpose_matrices(leading), moved, upper=False, left=False), q @ grad_extra], -1)
  doc: The QR decomposition, by Householder reflections.
  tested_via: [linalg_qr]

- op: significant
  sig: "(Tensor values, int size, Tensor|Scalar? atol, Tensor|Scalar? rtol) -> Tensor<bool>"
  composite: |
    if values.numel == 0:
        return values > 0
    largest = amax(detach(values), -1, True)
    relative = largest * (size * epsilon(values.dtype)) if rtol is None else largest * unsqueeze(rtol, -1)
    if atol is None:
        return values > relative
    absolute = unsqueeze(atol, -1)
    return (values > absolute) & ((values > relative) | (absolute > 0) if rtol is None else values > relative)
  doc: Which singular values are more than rounding errors, or than the given tolerances.
  tested_via: [matrix_rank]

- op: matrix_rank
  sig: "(Tensor input, *, Tensor|Scalar? atol=None, Tensor|Scalar? rtol=None, bool hermitian=False) -> Tensor<int64>"
  export: [linalg]
  autocast: float32
  composite: |
    values = abs(eigvalsh(detach(input))) if hermitian else svdvals(detach(input))
    return sum(significant(values, larger(input.shape[-2], input.shape[-1]), atol, rtol), -1)
  doc: How many singular values are above ``atol``, and above ``rtol`` times the largest.
  samples: ["any()", "matrix([1, 2], [2, 4])", "any(2, 3, 3), atol=1.0", "definite(3, 3), rtol=0.5, hermitian=True"]

- op: matrix_rank_above
  sig: "(Tensor input, Tensor|Scalar tol, bool hermitian=False) -> Tensor<int64>"
  export: [linalg matrix_rank]
  composite: matrix_rank(input, atol=tol, rtol=0, hermitian=hermitian)
  doc: How many singular values are above ``tol``.
  samples: ["any(3, 4), 1.0"]

- op: pinv
  sig: "(Tensor input, Tensor|Scalar? rtol=None, bool hermitian=False, *, Tensor|Scalar? atol=None) -> Tensor"
  export: [linalg, function pinverse, method pinverse]
  autocast: float32
  composite: |
    whole = tril(input) + transpose_matrices(tril(input, -1)) if hermitian else input
    u, values, vh = linalg_svd(whole, False)
    kept = significant(values, larger(input.shape[-2], input.shape[-1]), atol, rtol)
    return transpose_matrices((u * unsqueeze(kept / where(kept, values, 1), -2)) @ vh)
  doc: The Moore-Penrose pseudoinverse. Singular values that ``matrix_rank`` would not count are taken as zero.
  samples: ["regular(3, 3)", "regular(2, 4, 2)", "fixed(matrix([1, 2], [2, 4]))", "fixed(any()), rtol=0.5"]

- op: lstsq
  sig: >-
    (Tensor input, Tensor other, float? rcond=None, *, str? driver=None)
    -> (Tensor solution, Tensor residuals, Tensor<int64> rank, Tensor singular_values)
  export: [linalg]
  autocast: float32
  composite: |
    assert input.ndim >= 2, f"expected a matrix or a batch of them, got shape {input.shape}"
    assert driver is None or driver in ("gels", "gelsy", "gelsd", "gelss"), f"unknown driver '{driver}'"
    is_vector = other.ndim == 1 or other.shape == input.shape[:-1]
    sides = unsqueeze(other, -1) if is_vector else other
    batch = broadcast_shapes(input.shape[:-2], sides.shape[:-2])
    cutoff = epsilon(input.dtype) * larger(input.shape[-2], input.shape[-1]) if rcond is None else rcond
    found = least_squares(expand(input, [*batch, -1, -1]), expand(sides, [*batch, -1, -1]), cutoff)
    solution = found[0]
    rank = found[1]
    residuals = new_empty(input, 0)
    values = new_empty(input, 0)
    if driver is not None and driver != "gelsy":
        if input.shape[-2] > input.shape[-1] and all(rank == input.shape[-1]):
            residuals = sum(square(input @ solution - sides), -2)
        if driver == "gels":
            rank = new_empty(rank, 0)
        else:
            values = svdvals(input)
    return (squeeze(solution, -1) if is_vector else solution), residuals, rank, values
  doc: |
    The shortest ``x`` that brings ``input @ x`` closest to ``other``. It always comes from a QR decomposition, which
    pivots if the rank is in doubt; ``driver`` only says which of the other results are filled.
  observe: "lambda solution, *others: (solution, *(other.detach() for other in others))"
  samples: ["regular(4, 3), any(4, 2)", "regular(2, 3), any(2)", "regular(2, 4, 2), any(2, 4, 3), driver='gelsd'",
            "regular(14, 10), any(14, 3)"]

- op: least_squares
  sig: "(Tensor input, Tensor other, float rcond) -> (Tensor solution, Tensor<int64> rank)"
  dtype: same
  accepts: floating
  kernel: least_squares
  on_host: true
  widen: true
  dims: "*batch m n, *batch m k -> *batch n k, *batch"
  whole: [m, n, k]
  grad:
    input, other: |
      inverse = pinv(input, rcond)
      sides = transpose_matrices(inverse) @ grad
      unreached = grad - transpose_matrices(input) @ sides
      turned = (other - input @ solution) @ transpose_matrices(inverse @ sides)
      tilted = transpose_matrices(inverse) @ solution @ transpose_matrices(unreached)
      turned + tilted - sides @ transpose_matrices(solution), sides
  doc: The shortest solutions of least-squares problems, and the ranks of their matrices.
  tested_via: [lstsq]

- op: matrix_power
  sig: "(Tensor input, int n) -> Tensor"
  export: [linalg, function, method]
  composite: |
    check_square(input.shape)
    if n < 0:
        inverse = inv(input)
        return inverse if n == -1 else matrix_power(inverse, -(n + 1)) @ inverse
    if n <= 1:
        return clone(input if n == 1 else identity_like(input))
    even = matrix_power(input @ input, n // 2)
    return even if n % 2 == 0 else even @ input
  doc: Each square matrix multiplied by itself ``n`` times; for a negative ``n``, its inverse.
  samples: ["any(3, 3), 5", "regular(2, 3, 3), -2", "any(2, 2), 0", "ints(3, 3), 2", "any(), 2"]

- op: matrix_exp
  sig: "(Tensor input) -> Tensor"
  export: [linalg, function, method]
  autocast: float32
  composite: |
    check_square(input.shape)
    assert is_floating(input.dtype), f"expected a floating dtype, got {input.dtype}"
    if input.numel == 0:
        return clone(input)
    # Each matrix is halved until its norm is at most 1, where a Taylor series converges quickly, and then squared back.
    wide = cast(input, widened(input.dtype))
    halvings = nan_to_num(ceil(log2(clamp_min(matrix_norm(detach(wide), 1, None, True), 1))), 0, 0)
    first = ldexp(wide, -halvings)
    second = first @ first
    powers = [identity_like(wide), first, second, second @ first]
    fourth = second @ second
    last = 16 if wide.dtype == float64 else 8
    result = taylor_terms(powers, last)
    for degree in range(last - 4, -1, -4):
        result = result @ fourth + taylor_terms(powers, degree)
    for done in range(int(amax(halvings))):
        result = where(halvings > done, result @ result, result)
    return cast(result, input.dtype)
  doc: The exponential of each square matrix, which is the sum of ``matrix_power(input, k) / k!``.
  oracle: "lambda x: torch.matrix_exp(x.double()).to(x.dtype)"
  samples: ["any(3, 3)", "any(2, 4, 4)", "matrix([0, -9], [9, 0])", "any(2, 0, 0)", "any(3, 4)"]

- op: taylor_terms
  sig: "(Tensor[] powers, int degree) -> Tensor"
  composite: |
    total = powers[0] / factorial(degree)
    for k in range(1, len(powers)):
        total = add(total, powers[k], alpha=1 / factorial(degree + k))
    return total
  doc: The sum of ``powers[k] / (degree + k)!``.
  tested_via: [matrix_exp]

- op: matrix_norm
  sig: "(Tensor input, float ord, int[2]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [linalg]
  composite: |
    plane = matrix_dims(input.shape, dim)
    assert ord in (1, -1, 2, -2, inf, -inf), f"ord must be 'fro', 'nuc', or plus or minus 1, 2 or inf, got {ord}"
    matrices = movedim(input if dtype is None else cast(input, dtype), plane, [-2, -1])
    lengths = svdvals(matrices) if ord in (2, -2) else vector_norm(matrices, 1.0, -2 if ord in (1, -1) else -1)
    extreme = amin(lengths, -1) if ord < 0 else (amax(lengths, -1) if lengths.shape[-1] > 0 else sum(lengths, -1))
    return reshape(extreme, kept_shape(input.shape, plane)) if keepdim else extreme
  doc: |
    The largest column sum for 1, singular value for 2, or row sum for ``inf``; the smallest for a negative ``ord``.
    The matrices lie along ``dim``, by default the last two dimensions.
  samples: ["any(), 1", "any(), 2", "any(2, 3, 4), -2, [2, 0], True", "any(2, 3, 4), -inf", "any(), 3", "any(3), 1"]

- op: named_matrix_norm
  sig: "(Tensor input, str ord='fro', int[2]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [linalg matrix_norm]
  composite: |
    plane = matrix_dims(input.shape, dim)
    if ord == "fro":
        return vector_norm(input, 2.0, plane, keepdim, dtype=dtype)
    assert ord == "nuc", f"the named norms are 'fro' and 'nuc', got '{ord}'"
    total = sum(svdvals(movedim(input if dtype is None else cast(input, dtype), plane, [-2, -1])), -1)
    return reshape(total, kept_shape(input.shape, plane)) if keepdim else total
  doc: The root of the sum of squares for ``"fro"``, and the sum of the singular values for ``"nuc"``.
  samples: ["any(2, 3, 4)", "any(2, 3, 4), 'nuc', [0, 1], True"]

- op: linalg_norm
  sig: "(Tensor input, float? ord=None, int[]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [linalg norm]
  composite: |
    if ord is None:
        return vector_norm(input, 2.0, dim, keepdim, dtype=dtype)
    count = input.ndim if dim is None else len(dim)
    assert count in (1, 2), f"ord needs one or two dimensions, got dim {dim} for shape {input.shape}"
    if count == 1:
        return vector_norm(input, ord, dim, keepdim, dtype=dtype)
    return matrix_norm(input, ord, dim, keepdim, dtype=dtype)
  doc: "``vector_norm`` over one dimension and ``matrix_norm`` over two. Without ``ord``, the 2-norm of all."
  samples: ["any(2, 3, 4)", "any(), 1", "any(), 1, 0", "any(4), inf", "any(2, 3, 4), 2"]

- op: named_linalg_norm
  sig: "(Tensor input, str ord, int[2]? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor"
  export: [linalg norm]
  composite: |
    assert dim is not None or input.ndim == 2, f"ord '{ord}' needs a matrix or dim, got shape {input.shape}"
    return named_matrix_norm(input, ord, dim, keepdim, dtype=dtype)
  doc: The matrix norm ``"fro"`` or ``"nuc"``.
  samples: ["any(), 'nuc'", "any(2, 3, 4), 'fro', [0, 2]"]

- op: cond
  sig: "(Tensor input, float? p=None) -> Tensor"
  export: [linalg]
  composite: |
    if p is not None and p not in (2, -2):
        inverse, singular = inverse_if_regular(input)
        return where(singular, inf, matrix_norm(input, p) * matrix_norm(inverse, p))
    values = svdvals(input)
    if values.shape[-1] == 0:
        return sum(values, -1)
    largest = select(values, -1, 0)
    return select(values, -1, -1) / largest if p is not None and p == -2 else largest / select(values, -1, -1)
  doc: |
    The condition number, which is the norm of order ``p`` of a matrix times that of its inverse. By default it is the
    ratio of the extreme singular values.
  samples: ["regular(3, 4)", "regular(2, 3, 3), -2", "regular(2, 3, 3), 1", "fixed(matrix([1, 2], [2, 4])), inf"]

- op: named_cond
  sig: "(Tensor input, str p) -> Tensor"
  export: [linalg cond]
  composite: |
    if p == "nuc":  # The inverse has the reciprocal singular values.
        check_square(input.shape)
        values = svdvals(input)
        return sum(values, -1) * sum(1 / values, -1)
    inverse, singular = inverse_if_regular(input)
    return where(singular, inf, named_matrix_norm(input, p) * named_matrix_norm(inverse, p))
  doc: The condition number in the norm ``"fro"`` or ``"nuc"``.
  samples: ["regular(3, 3), 'fro'", "regular(2, 3, 3), 'nuc'", "fixed(matrix([1, 0], [0, 0])), 'nuc'"]

- op: inverse_if_regular
  sig: "(Tensor input) -> (Tensor inverse, Tensor<bool> singular)"
  composite: |
    singular = slogdet(detach(input))[0] == 0
    return inv(where(reshape(singular, [*singular.shape, 1, 1]), identity_like(input), input)), singular
  doc: The inverse of each matrix, or the identity for those that have none, and which those are.
  tested_via: [cond]

# Activations

- op: relu
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, nn.functional]
  dtype: promote
  accepts: numeric
  map: out = where(input <= 0, 0, input)
  grad: {input: "where(out <= 0, 0, grad)"}
  doc: |
    Replaces negative elements with zero.

    >>> flow.relu(flow.tensor([-1.0, 2.0]))
    tensor([0., 2.], dtype=oneflow.float32)
  samples: ["any()", "ints()", "values(nan, 0, -inf)"]

- op: hardtanh
  sig: "(Tensor input, float min_val=-1.0, float max_val=1.0) -> Tensor"
  export: [inplace, nn.functional]
  check: |
    if min_val > max_val:
        raise ValueError(f"min_val {min_val} is above max_val {max_val}")
  dtype: promote
  accepts: numeric
  map: out = where(input < min_val, min_val, where(input > max_val, max_val, input))
  grad: {input: "where((input <= min_val) | (input >= max_val), 0, grad)"}
  doc: Limits elements to the range from ``min_val`` to ``max_val``.
  samples: ["any()", "any(), -0.2, 0.4", "values(-1, 1)", "any(), 1.0, 0.0"]

- op: relu6
  sig: "(Tensor input) -> Tensor"
  export: [inplace, nn.functional]
  composite: hardtanh(input, 0, 6)
  doc: Limits elements to the range from 0 to 6.
  samples: ["any()", "values(-1, 0, 3, 6, 7)"]

- op: leaky_relu
  sig: "(Tensor input, float negative_slope=0.01) -> Tensor"
  export: [inplace, nn.functional]
  dtype: promote
  accepts: floating
  map: out = where(input > 0, input, input * negative_slope)
  grad: {input: "where(input > 0, grad, grad * negative_slope)"}
  doc: Scales negative elements by ``negative_slope``.
  samples: ["any()", "any(), 0.3"]

- op: elu
  sig: "(Tensor input, float alpha=1.0) -> Tensor"
  export: [inplace, nn.functional]
  dtype: promote
  accepts: floating
  map: out = where(input > 0, input, alpha * expm1(input))
  grad: {input: "grad * where(input > 0, 1, alpha * exp(clamp_max(input, 0)))"}
  doc: The identity above zero, and ``alpha * (exp(input) - 1)`` below.
  samples: ["any()", "any(), 0.3"]

- op: sigmoid
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, nn.functional, special expit]
  dtype: floating
  map: out = 1 / (1 + exp(-input))
  grad: {input: grad * out * (1 - out)}
  doc: |
    The logistic function, ``1 / (1 + exp(-input))``.

    >>> flow.sigmoid(flow.tensor([0.0, 1.0]))
    tensor([0.5000, 0.7311], dtype=oneflow.float32)
  samples: ["any()", "ints()", "values(-200, 200)"]

- op: tanh
  sig: "(Tensor input) -> Tensor"
  export: [function, method, inplace, nn.functional]
  dtype: floating
  map: out = tanh(input)
  grad: {input: grad * (1 - out * out)}
  doc: |
    The hyperbolic tangent.

    >>> flow.tanh(flow.tensor([0.0, 1.0]))
    tensor([0.0000, 0.7616], dtype=oneflow.float32)
  samples: ["any()", "values(-200, 1e-8, 200)"]

- op: silu
  sig: "(Tensor input) -> Tensor"
  export: [nn.functional, function, method, inplace]
  dtype: promote
  accepts: floating
  map: out = input / (1 + exp(-input))
  grad:
    input: |
      gate = sigmoid(input)
      grad * gate * (1 + input * (1 - gate))
  doc: "``input * sigmoid(input)``, also called swish."
  samples: ["any()", "values(-200, 200)"]

- op: softplus
  sig: "(Tensor input, float beta=1.0, float threshold=20.0) -> Tensor"
  export: [nn.functional, function, method]
  dtype: floating
  map: |
    z = beta * input
    out = where(z > threshold, input, (maximum(z, 0) + log1p(exp(-abs(z)))) / beta)
  grad: {input: "grad * where(beta * input > threshold, 1, sigmoid(beta * input))"}
  doc: |
    A smooth ramp that becomes the identity once ``beta * input`` passes ``threshold``.

    >>> flow.softplus(flow.tensor([0.0, 30.0]))
    tensor([ 0.6931, 30.0000], dtype=oneflow.float32)
  samples: ["any()", "any(), beta=3.0, threshold=0.5", "values(-90, 0, 90)"]

- op: mish
  sig: "(Tensor input) -> Tensor"
  export: [nn.functional, function, method, inplace]
  dtype: promote
  accepts: floating
  map: out = input * tanh(softplus(input))
  grad:
    input: |
      gate = tanh(softplus(input))
      grad * (gate + input * (1 - gate * gate) * sigmoid(input))
  doc: "``input * tanh(softplus(input))``."
  samples: ["any()"]

- op: hardsigmoid
  sig: "(Tensor input) -> Tensor"
  export: [inplace, nn.functional]
  dtype: promote
  accepts: floating
  map: out = hardtanh(input + 3, 0, 6) / 6
  grad: {input: "where(abs(input) < 3, grad / 6, 0)"}
  doc: A straight ramp from 0 at -3 to 1 at 3.
  oracle: "lambda input: torch.nn.functional.relu6(input + 3) / 6"  # PyTorch's own rounds 1/6 to float32
  samples: ["any()", "values(-4, 4)"]

- op: hardswish
  sig: "(Tensor input) -> Tensor"
  export: [inplace, nn.functional]
  dtype: promote
  accepts: floating
  map: out = input * hardsigmoid(input)
  grad: {input: "where(input <= -3, 0, where(input < 3, grad * (input / 3 + 0.5), grad))"}
  doc: "``input * hardsigmoid(input)``."
  samples: ["any()", "values(-4, 4)"]

- op: gelu
  sig: "(Tensor input, str approximate='none') -> Tensor"
  export: [nn.functional, function]
  rewrite: |
    if approximate == "tanh":
        return gelu_tanh(input)
    assert approximate == "none", f"approximate must be 'none' or 'tanh', got '{approximate}'"
  dtype: promote
  accepts: floating
  map: out = 0.5 * input * (1 + erf(input * 0.7071067811865476))
  grad:
    input: |
      below = 0.5 * (1 + erf(input * 0.7071067811865476))
      density = 0.3989422804014327 * exp(-0.5 * input * input)
      grad * (below + input * density)
  doc: |
    Weights each element by the chance that a standard normal value lies below it.

    >>> flow.gelu(flow.tensor([-1.0, 1.0]))
    tensor([-0.1587,  0.8413], dtype=oneflow.float32)
  samples: ["any()", "any(), approximate='tanh'", "any(), approximate='fast'"]

- op: gelu_tanh
  sig: "(Tensor input) -> Tensor"
  dtype: promote
  accepts: floating
  map: out = input * sigmoid(1.5957691216057308 * input * (1 + 0.044715 * input * input))
  grad:
    input: |
      gate = sigmoid(1.5957691216057308 * input * (1 + 0.044715 * input * input))
      slope = 1.5957691216057308 * (1 + 0.134145 * input * input)
      grad * gate * (1 + input * (1 - gate) * slope)
  doc: GELU's tanh approximation, written with ``(1 + tanh(z)) / 2 == sigmoid(2 * z)``.
  tested_via: [gelu]

- op: quick_gelu
  sig: "(Tensor input) -> Tensor"
  export: [nn.functional, function]
  dtype: promote
  accepts: floating
  map: out = input * sigmoid(1.702 * input)
  grad:
    input: |
      gate = sigmoid(1.702 * input)
      grad * gate * (1 + 1.702 * input * (1 - gate))
  doc: "``input * sigmoid(1.702 * input)``, a cheap approximation of GELU."
  oracle: "lambda input: input * torch.sigmoid(1.702 * input)"
  samples: ["any()", "values(-200, 200)"]

- op: square_relu
  sig: "(Tensor input) -> Tensor"
  export: [nn.functional, function]
  dtype: promote
  accepts: floating
  map: out = square(relu(input))
  grad: {input: 2 * grad * relu(input)}
  doc: The square of ``relu(input)``.
  oracle: "lambda input: input.relu().square()"
  samples: ["any()"]

- op: celu
  sig: "(Tensor input, float alpha=1.0) -> Tensor"
  export: [nn.functional, function, inplace]
  check: |
    assert alpha != 0, "alpha cannot be zero"
  dtype: promote
  accepts: floating
  map: out = where(input > 0, input, alpha * expm1(input / alpha))
  grad: {input: "grad * exp(where(input > 0, 0, input) / alpha)"}
  doc: The identity above zero, and ``alpha * (exp(input / alpha) - 1)`` below.
  samples: ["any()", "any(), 0.25", "any(), 0.0"]

- op: selu
  sig: "(Tensor input) -> Tensor"
  export: [nn.functional, function, method, inplace]
  dtype: promote
  accepts: floating
  map: out = 1.0507009873554805 * elu(input, 1.6732632423543772)
  grad: {input: "grad * where(input > 0, 1.0507009873554805, 1.7580993408473766 * exp(clamp_max(input, 0)))"}
  doc: An ELU that is scaled so as to keep activations at mean 0 and variance 1.
  samples: ["any()"]

- op: softsign
  sig: "(Tensor input) -> Tensor"
  export: [nn.functional, function, method]
  dtype: floating
  map: out = input / (1 + abs(input))
  grad: {input: grad / square(1 + abs(input))}
  doc: "``input / (1 + abs(input))``."
  samples: ["any()", "ints()"]

- op: logsigmoid
  sig: "(Tensor input) -> Tensor"
  export: [nn.functional]
  dtype: promote
  accepts: floating
  map: out = clamp_max(input, 0) - log1p(exp(-abs(input)))
  grad: {input: grad * sigmoid(-input)}
  doc: The logarithm of ``sigmoid``, without overflow.
  oracle: "lambda x: torch.empty_like(x).copy_(torch.nn.functional.logsigmoid(x))"  # PyTorch's own forgets the layout
  samples: ["any()", "values(-200, 0, 200)"]

- op: threshold
  sig: "(Tensor input, float threshold, float value) -> Tensor"
  export: [nn.functional, function, inplace]
  dtype: promote
  accepts: numeric
  map: out = where(input <= threshold, value, input)
  grad: {input: "where(input <= threshold, 0, grad)"}
  doc: Replaces the elements that are at most ``threshold`` with ``value``.
  samples: ["any(), 0.1, 20.0", "ints(), 1, -7", "values(nan, 0, 1), 0, 5"]

- op: hardshrink
  sig: "(Tensor input, float lambd=0.5) -> Tensor"
  export: [nn.functional, function, method]
  dtype: promote
  accepts: floating
  map: out = where(abs(input) <= lambd, 0, input)
  grad: {input: "where(abs(input) <= lambd, 0, grad)"}
  doc: Zeroes the elements within ``lambd`` of zero.
  samples: ["any()", "values(nan, 1, -1, 2), 1.0"]

- op: softshrink
  sig: "(Tensor input, float lambd=0.5) -> Tensor"
  export: [nn.functional]
  check: |
    assert lambd >= 0, f"lambd cannot be negative, got {lambd}"
  dtype: promote
  accepts: floating
  map: out = input - clamp_max(clamp_min(input, -lambd), lambd)
  grad: {input: "where(abs(input) <= lambd, 0, grad)"}
  doc: Moves each element towards zero by at most ``lambd``.
  samples: ["any()", "values(nan, 1, -1, 2), 1.0", "any(), -1.0"]

- op: tanhshrink
  sig: "(Tensor input) -> Tensor"
  export: [nn.functional]
  composite: input - tanh(input)
  doc: "``input - tanh(input)``."
  samples: ["any()"]

- op: prelu
  sig: "(Tensor input, Tensor weight) -> Tensor"
  export: [nn.functional, function, method]
  autocast: low
  composite: |
    channels = input.shape[1] if input.ndim > 1 else 1
    fits = weight.ndim <= 1 and weight.numel in (1, channels)
    assert fits, f"weight must hold one slope, or one for each of {channels} channels, got shape {weight.shape}"
    return scale_negatives(input, reshape(weight, []) if weight.numel == 1 else along_channels(weight, input.ndim))
  doc: Scales negative elements by ``weight``, which holds one slope, or one for each channel.
  samples: ["any(), any(1)", "any(2, 3, 4), any(3)", "any(2, 3, 4), any(4)"]

- op: scale_negatives
  sig: "(Tensor input, Tensor slope) -> Tensor"
  dtype: promote
  accepts: floating
  map: out = where(input > 0, input, input * slope)
  grad: {input: "where(input > 0, grad, grad * slope)", slope: "where(input > 0, 0, grad * input)"}
  doc: A leaky ReLU whose slopes are a tensor.
  tested_via: [prelu]

- op: rrelu
  sig: "(Tensor input, float lower=0.125, float upper=0.3333333333333333, bool training=False, *, Generator? generator=None) -> Tensor"
  export: [nn.functional, function, inplace]
  composite: |
    assert lower <= upper, f"lower {lower} is above upper {upper}"
    if not training:
        return leaky_relu(input, (lower + upper) / 2)
    return scale_negatives(input, uniform_(empty_like(input), lower, upper, generator=generator))
  doc: A leaky ReLU whose slopes are drawn between ``lower`` and ``upper`` in training, and are their mean otherwise.
  samples: ["any()", "any(), 0.25, 0.25, True", "any(), 0.5, 0.1"]

- op: glu
  sig: "(Tensor input, int dim=-1) -> Tensor"
  export: [nn.functional]
  composite: |
    assert input.ndim > 0 and input.shape[dim] % 2 == 0, f"dimension {dim} of shape {input.shape} cannot be halved"
    halves = chunk(input, 2, dim)
    return gated(halves[0], halves[1])
  doc: The first half along ``dim``, times the sigmoid of the second.
  samples: ["any()", "any(2, 3), 0", "any(), 0"]

- op: gated
  sig: "(Tensor input, Tensor gate) -> Tensor"
  dtype: promote
  accepts: floating
  map: out = input * sigmoid(gate)
  linear: [[input]]
  grad:
    input: gated(grad, gate)
    gate: |
      opening = sigmoid(gate)
      grad * input * opening * (1 - opening)
  doc: "``input * sigmoid(gate)``, in one pass."
  tested_via: [glu]

# Dropout. Of whole channels, and for SELU networks.

- op: dropout1d
  sig: "(Tensor input, float p=0.5, bool training=True) -> Tensor"
  export: [nn.functional, inplace]
  composite: |
    check_batch_rank(input.shape, 1)
    return drop_channels(input, input.ndim - 1, p, training)
  doc: "``dropout`` of whole channels of sequences."
  samples: ["any(2, 3, 4), 1.0", "any(), 0.5, False", "any(3), 0.0"]

- op: dropout2d
  sig: "(Tensor input, float p=0.5, bool training=True) -> Tensor"
  export: [nn.functional, inplace]
  composite: drop_channels(input, 2, p, training)
  doc: "``dropout`` of whole channels of a batch of images."
  samples: ["any(2, 3, 4, 2), 1.0", "any(2, 3, 4, 2), 0.5, False", "any(2, 3, 4, 2), -0.1"]

- op: dropout3d
  sig: "(Tensor input, float p=0.5, bool training=True) -> Tensor"
  export: [nn.functional, inplace]
  composite: drop_channels(input, 2 if input.ndim == 5 else 1, p, training)
  doc: "``dropout`` of whole channels of volumes."
  samples: ["any(2, 3, 4, 2, 2), 1.0", "any(2, 3, 4, 2), 0.0"]

- op: drop_channels
  sig: "(Tensor input, int leading, float p, bool training) -> Tensor"
  composite: |
    check_probability(p)
    if not training or p == 0:
        return input
    if p == 1:
        return input * 0
    kept = rand(channel_mask_shape(input.shape, leading), dtype=float32, device=input.device) >= p
    return scale_kept(input, kept, 1 / (1 - p))
  doc: Dropout with one draw for each position in the first ``leading`` dimensions.
  tested_via: [dropout2d]

- op: alpha_dropout
  sig: "(Tensor input, float p=0.5, bool training=False) -> Tensor"
  export: [nn.functional, inplace]
  composite: drop_to_saturation(input, input.ndim, p, training)
  doc: Dropout that keeps both the mean and the variance of SELU activations.
  samples: ["any()", "any(), 1.0, True", "any(), 2.0, True"]

- op: feature_alpha_dropout
  sig: "(Tensor input, float p=0.5, bool training=False) -> Tensor"
  export: [nn.functional, inplace]
  composite: drop_to_saturation(input, 2, p, training)
  doc: "``alpha_dropout`` of whole channels."
  samples: ["any(2, 3, 4)", "any(2, 3, 4), 1.0, True"]

- op: drop_to_saturation
  sig: "(Tensor input, int leading, float p, bool training) -> Tensor"
  composite: |
    check_probability(p)
    if not training or p == 0:
        return input
    if p == 1:
        return input * 0
    depth = 1.7580993408473766
    kept = rand(channel_mask_shape(input.shape, leading), dtype=float32, device=input.device) >= p
    return (where(kept, input, -depth) + depth * p) * ((depth * depth * p + 1) * (1 - p)) ** -0.5
  doc: Sets dropped elements to the lowest value of SELU, and then restores the mean and the variance.
  tested_via: [alpha_dropout]

# Convolution

- op: conv2d
  sig: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[2] stride=1, int[2] padding=0, int[2] dilation=1,
    int groups=1) -> Tensor
  export: [nn.functional, function]
  autocast: low
  rewrite: |
    if input.ndim == 3:
        return squeeze(conv2d(unsqueeze(input, 0), weight, bias, stride, padding, dilation, groups), 0)
    if not is_floating(input.dtype):
        return convolve_integers(input, weight, bias, stride, padding, dilation, groups)
  dtype: same
  accepts: floating
  kernel: conv2d
  widen: true
  dims: "n c h w, o i kh kw, o -> n o oh ow"
  sizes: |
    check_groups(c, o, i, groups)
    oh = window_count(h, kh, stride[0], padding[0], dilation[0])
    ow = window_count(w, kw, stride[1], padding[1], dilation[1])
    flops = 2 * n * o * oh * ow * i * kh * kw
  contract: [c, i, kh, kw]
  memory_format: [input, weight]
  linear: [[input, bias], [weight, bias]]
  tied: [[c, i]]
  whole: [o if groups != 1]
  grad:
    input: conv2d_input_grad(grad, weight, input.shape[2:], stride, padding, dilation, groups)
    weight: conv2d_weight_grad(grad, input, weight.shape[2:], stride, padding, dilation, groups)
    bias: sum(grad, [0, 2, 3])
  doc: Slides filters over images, summing over the channels of each group.
  samples: ["any(2, 3, 6, 7), any(4, 3, 3, 3), any(4), padding=1", "any(1, 4, 7, 6), any(6, 2, 2, 3), None, 2, [1, 0], [2, 1], 2",
            "any(3, 5, 5), any(3, 1, 3, 3), groups=3", "any(1, 3, 2, 2), any(4, 3, 3, 3)", "any(1, 2, 3, 3), scalar()",
            "ints(2, 4, 5, 6), ints(6, 2, 2, 3), ints(6), [2, 1], 1, [1, 2], 2",
            "ints(1, 1, 2, 2), ints(1, 1, 1, 1), any(1)"]

- op: convolve_integers
  sig: "(Tensor input, Tensor weight, Tensor? bias, int[2] stride, int[2] padding, int[2] dilation, int groups) -> Tensor"
  composite: |
    check_filters(input.shape, weight.shape, 2)
    check_groups(input.shape[1], weight.shape[0], weight.shape[1], groups)
    size = [window_count(input.shape[d + 2], weight.shape[d + 2], stride[d], padding[d], dilation[d]) for d in range(2)]
    filters = unflatten(flatten(weight, 1), 0, [groups, -1])
    patches = unflatten(unfold(input, weight.shape[2:], dilation, padding, stride), 1, [groups, filters.shape[2]])
    return add_to_channels(view(filters @ patches, [input.shape[0], weight.shape[0], *size]), bias)
  doc: "``conv2d`` as an exact product of filters and patches."
  tested_via: [conv2d]

- op: conv2d_named_padding
  sig: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[2] stride=1, str padding='valid', int[2] dilation=1,
    int groups=1) -> Tensor
  export: [nn.functional conv2d, function conv2d]
  autocast: low
  composite: |
    check_filters(input.shape, weight.shape, 2)
    margins = named_padding(padding, weight.shape[2:], stride, dilation)
    return conv2d(pad_odd_ends(input, margins), weight, bias, stride, [margin // 2 for margin in margins], dilation, groups)
  doc: With ``padding="same"`` the output is as large as the input; ``"valid"`` means none.
  samples: ["any(1, 2, 5, 6), any(3, 2, 2, 3), padding='same'", "any(1, 2, 5, 6), any(3, 2, 2, 3), padding='valid'"]

- op: pad_odd_ends
  sig: "(Tensor input, int[] margins) -> Tensor"
  composite: |
    if len([margin for margin in margins if margin % 2 == 1]) == 0:
        return input
    return pad(input, [[0, margins[-1 - d] % 2] for d in range(len(margins))])
  doc: Adds the zeros that are left over when each margin is shared evenly between both ends.
  tested_via: [conv2d_named_padding]

- op: conv2d_input_grad
  sig: >-
    (Tensor upstream, Tensor weight, int[2] input_size, int[2] stride, int[2] padding, int[2] dilation,
    int groups) -> Tensor
  dtype: same
  accepts: floating
  kernel: conv2d_input_grad
  widen: true
  dims: "n o oh ow, o i kh kw -> n c *input_size"
  sizes: |
    c = i * groups
    check_groups(c, o, i, groups)
    check_windows([oh, ow], input_size, [kh, kw], stride, padding, dilation)
    flops = 2 * n * o * oh * ow * i * kh * kw
  contract: [o, kh, kw]
  memory_format: [upstream, weight]
  linear: [[upstream], [weight]]
  tied: [[c, i]]
  whole: [o if groups != 1]
  grad:
    upstream: conv2d(grad, weight, None, stride, padding, dilation, groups)
    weight: conv2d_weight_grad(upstream, grad, weight.shape[2:], stride, padding, dilation, groups)
  doc: The adjoint of a convolution in its input.
  tested_via: [conv2d, conv_transpose2d]

- op: conv2d_weight_grad
  sig: >-
    (Tensor upstream, Tensor input, int[2] kernel_size, int[2] stride, int[2] padding, int[2] dilation,
    int groups) -> Tensor
  dtype: same
  accepts: floating
  kernel: conv2d_weight_grad
  widen: true
  dims: "n o oh ow, n c h w -> o i *kernel_size"
  sizes: |
    i = c // groups
    check_groups(c, o, i, groups)
    check_windows([oh, ow], [h, w], kernel_size, stride, padding, dilation)
    flops = 2 * n * o * oh * ow * i * product(kernel_size)
  contract: [n, oh, ow]
  memory_format: [upstream, input]
  linear: [[upstream], [input]]
  tied: [[c, i]]
  whole: [o if groups != 1]
  grad:
    upstream: conv2d(input, grad, None, stride, padding, dilation, groups)
    input: conv2d_input_grad(upstream, grad, input.shape[2:], stride, padding, dilation, groups)
  doc: The adjoint of a convolution in its weight.
  tested_via: [conv2d]

- op: conv1d
  sig: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[1] stride=1, int[1] padding=0, int[1] dilation=1,
    int groups=1) -> Tensor
  export: [nn.functional, function]
  autocast: low
  composite: |
    check_filters(input.shape, weight.shape, 1)
    images = conv2d(unsqueeze(input, -2), unsqueeze(weight, -2), bias, [1, *stride], [0, *padding], [1, *dilation], groups)
    return squeeze(images, -2)
  doc: Slides filters over sequences, summing over the channels of each group.
  samples: ["any(2, 4, 9), any(6, 2, 3), any(6), 2, 1, 2, 2", "any(3, 5), any(2, 3, 2)"]

- op: conv1d_named_padding
  sig: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[1] stride=1, str padding='valid', int[1] dilation=1,
    int groups=1) -> Tensor
  export: [nn.functional conv1d, function conv1d]
  autocast: low
  composite: |
    check_filters(input.shape, weight.shape, 1)
    rows = unsqueeze(input, -2)
    return squeeze(conv2d_named_padding(rows, unsqueeze(weight, -2), bias, [1, *stride], padding, [1, *dilation], groups), -2)
  doc: With ``padding="same"`` the output is as long as the input; ``"valid"`` means none.
  samples: ["any(2, 3, 9), any(4, 3, 4), padding='same'"]

- op: conv3d
  sig: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[3] stride=1, int[3] padding=0, int[3] dilation=1,
    int groups=1) -> Tensor
  export: [nn.functional, function]
  autocast: low
  composite: |
    check_filters(input.shape, weight.shape, 3)
    if input.ndim == 4:
        return squeeze(conv3d(unsqueeze(input, 0), weight, bias, stride, padding, dilation, groups), 0)
    check_groups(input.shape[1], weight.shape[0], weight.shape[1], groups)
    depth = window_count(input.shape[2], weight.shape[2], stride[0], padding[0], dilation[0])
    if weight.shape[3:] == [1, 1] and stride[1:] == [1, 1] and padding[1:] == [0, 0]:
        rows = conv2d(flatten(input, 3), flatten(weight, 3), bias, stride[:2], padding[:2], dilation[:2], groups)
        return unflatten(rows, 3, input.shape[3:])
    padded = input if padding[0] == 0 else pad(input, [0, 0, 0, 0, padding[0], padding[0]])
    # The planes under each window in depth become the channels of one image.
    slabs = take_slices(padded, slab_places(depth, input.shape[1], weight.shape[2], stride[0], dilation[0]), 1, False)
    planes = flatten(flatten(slabs, 2, 3), 0, 1)
    if groups > 1 and weight.shape[:2] == [groups, 1]:  # the depthwise kernels take one plane a filter
        filters = unsqueeze(flatten(weight, 0, 2), 1)
        terms = conv2d(planes, filters, None, stride[1:], padding[1:], dilation[1:], filters.shape[0])
        totals = sum(reshape(terms, [*slabs.shape[:4], *terms.shape[2:]]), 3)
        return contiguous(add_to_channels(transpose(totals, 1, 2), bias))
    images = conv2d(planes, flatten(weight, 1, 2), bias, stride[1:], padding[1:], dilation[1:], groups)
    return contiguous(transpose(unflatten(images, 0, [input.shape[0], depth]), 1, 2))
  doc: Slides filters over volumes, summing over the channels of each group.
  samples: ["any(2, 2, 4, 5, 4), any(3, 2, 3, 3, 2), any(3), padding=1", "any(2, 3, 3, 3), any(1, 2, 2, 2, 2)",
            "any(1, 4, 7, 4, 5), any(2, 2, 2, 1, 3), None, [2, 1, 2], [0, 1, 0], [3, 1, 1], 2",
            "any(2, 3, 4, 3, 3), any(3, 1, 3, 2, 2), any(3), padding=1, groups=3",
            "any(2, 2, 5, 2, 3), any(3, 2, 3, 1, 1), any(3), [2, 1, 1], [1, 0, 0]",
            "any(0, 2, 3, 3, 3), any(1, 2, 2, 2, 2)", "any(1, 2, 1, 3, 3), any(1, 2, 2, 2, 2)",
            "ints(1, 2, 4, 3, 3), ints(3, 2, 2, 2, 2), ints(3), padding=1"]

- op: conv3d_named_padding
  sig: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[3] stride=1, str padding='valid', int[3] dilation=1,
    int groups=1) -> Tensor
  export: [nn.functional conv3d, function conv3d]
  autocast: low
  composite: |
    check_filters(input.shape, weight.shape, 3)
    margins = named_padding(padding, weight.shape[2:], stride, dilation)
    return conv3d(pad_odd_ends(input, margins), weight, bias, stride, [margin // 2 for margin in margins], dilation, groups)
  doc: With ``padding="same"`` the output is as large as the input; ``"valid"`` means none.
  samples: ["any(1, 2, 4, 3, 4), any(2, 2, 2, 3, 4), padding='same'", "any(1, 2, 3, 3, 3), any(1, 2, 2, 2, 2), None, 2, 'same'"]

- op: slab_places
  sig: "(int windows, int channels, int taps, int stride, int dilation) -> Tensor[]"
  composite: |
    depths = view(arange(windows) * stride, [windows, 1, 1]) + arange(taps) * dilation
    return broadcast_tensors([unsqueeze(arange(channels), 1), depths])
  doc: For each window in depth, channel and tap, the channel and the depth of the plane that it reads.
  tested_via: [conv3d]

- op: conv_transpose1d
  sig: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[1] stride=1, int[1] padding=0, int[1] output_padding=0,
    int groups=1, int[1] dilation=1) -> Tensor
  export: [nn.functional, function]
  autocast: low
  composite: |
    check_filters(input.shape, weight.shape, 1)
    images = conv_transpose2d(unsqueeze(input, -2), unsqueeze(weight, -2), bias, [1, *stride], [0, *padding],
                              [0, *output_padding], groups, [1, *dilation])
    return squeeze(images, -2)
  doc: The transpose of ``conv1d``, which spreads each element over a window.
  samples: ["any(2, 4, 5), any(4, 3, 3), any(6), 2, 1, 1, 2", "any(2, 4), any(2, 1, 2), output_padding=2, dilation=3"]

- op: conv_transpose2d
  sig: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[2] stride=1, int[2] padding=0, int[2] output_padding=0,
    int groups=1, int[2] dilation=1) -> Tensor
  export: [nn.functional, function]
  autocast: low
  composite: |
    check_filters(input.shape, weight.shape, 2)
    if input.ndim == 3:
        return squeeze(conv_transpose2d(unsqueeze(input, 0), weight, bias, stride, padding, output_padding, groups, dilation), 0)
    size = transposed_size(input.shape[2:], weight.shape[2:], stride, padding, output_padding, dilation)
    # With dilation, the output padding may hold whole windows.
    spare = [0, output_padding[1] // stride[1], 0, output_padding[0] // stride[0]]
    windows = input if spare == [0, 0, 0, 0] else pad(input, spare)
    if not is_floating(input.dtype):
        check_groups(weight.shape[1] * groups, input.shape[1], weight.shape[1], groups)
        filters = transpose_matrices(unflatten(flatten(weight, 1), 0, [groups, -1]))
        patches = flatten(filters @ unflatten(flatten(windows, 2), 1, [groups, -1]), 1, 2)
        return add_to_channels(fold(patches, size, weight.shape[2:], dilation, padding, stride), bias)
    return add_to_channels(conv2d_input_grad(windows, weight, size, stride, padding, dilation, groups), bias)
  doc: The transpose of ``conv2d``, which spreads each pixel over a window.
  samples: ["any(2, 4, 3, 4), any(4, 3, 3, 2), any(6), 2, 1, 1, 2", "any(2, 3, 3), any(2, 3, 2, 2)",
            "any(1, 2, 3, 3), any(2, 1, 2, 2), output_padding=[1, 0], dilation=2",
            "any(1, 2, 3, 3), any(2, 1, 2, 2), output_padding=1",
            "ints(2, 4, 3, 4), ints(4, 3, 3, 2), ints(6), 2, 1, 1, 2"]

- op: conv_transpose3d
  sig: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[3] stride=1, int[3] padding=0, int[3] output_padding=0,
    int groups=1, int[3] dilation=1) -> Tensor
  export: [nn.functional, function]
  autocast: low
  composite: |
    check_filters(input.shape, weight.shape, 3)
    if input.ndim == 4:
        return squeeze(conv_transpose3d(unsqueeze(input, 0), weight, bias, stride, padding, output_padding, groups, dilation), 0)
    size = transposed_size(input.shape[2:], weight.shape[2:], stride, padding, output_padding, dilation)
    planes = flatten(transpose(input, 1, 2), 0, 1)
    images = conv_transpose2d(planes, flatten(weight, 1, 2), None, stride[1:], padding[1:], output_padding[1:], groups, dilation[1:])
    channels = weight.shape[1] * groups
    slabs = reshape(images, [input.shape[0], input.shape[2], channels, weight.shape[2], *size[1:]])
    padded = new_zeros(images, [input.shape[0], channels, size[0] + 2 * padding[0], *size[1:]])
    put_slices_(padded, slab_places(input.shape[2], channels, weight.shape[2], stride[0], dilation[0]), slabs, 1, True, False)
    return contiguous(add_to_channels(narrow(padded, 2, padding[0], size[0]), bias))
  doc: The transpose of ``conv3d``, which spreads each voxel over a window.
  samples: ["any(3, 2, 2, 3, 3), any(2, 4, 2, 2, 2), stride=2",
            "any(2, 4, 3, 2, 3), any(4, 1, 3, 2, 2), any(2), 2, [1, 0, 1], [1, 1, 0], 2",
            "any(2, 2, 3, 2), any(2, 3, 2, 1, 2), output_padding=[1, 0, 0], dilation=2"]

- op: add_to_channels
  sig: "(Tensor input, Tensor? bias) -> Tensor"
  composite: |
    if bias is None:
        return input
    assert bias.shape == input.shape[1:2], f"bias must have shape {input.shape[1:2]}, got {bias.shape}"
    assert is_floating(bias.dtype) == is_floating(input.dtype), f"a bias of {bias.dtype} does not go with {input.dtype}"
    return input + along_channels(cast(bias, input.dtype), input.ndim)
  doc: Adds a bias, if there is one, to each channel of a batch.
  tested_via: [conv_transpose2d]

- op: unfold
  sig: "(Tensor input, int[2] kernel_size, int[2] dilation=1, int[2] padding=0, int[2] stride=1) -> Tensor"
  export: [nn.functional]
  rewrite: |
    check_batch_rank(input.shape, 2)
    if input.ndim == 3:
        return squeeze(unfold(unsqueeze(input, 0), kernel_size, dilation, padding, stride), 0)
  dtype: same
  kernel: unfold_patches
  dims: "n c *size -> n entries patches"
  sizes: |
    patches = patch_count(size, kernel_size, stride, padding, dilation)
    entries = checked_numel([c, *kernel_size])
  linear: [[input]]
  grad: {input: "fold(grad, input.shape[2:], kernel_size, dilation, padding, stride)"}
  doc: Copies each sliding patch of the images, with all its channels, into a column.
  samples: ["any(2, 3, 5, 4), [2, 3]", "any(1, 2, 6, 7), 3, [2, 1], [1, 4], [1, 3]", "any(2, 4, 4), 2, stride=2",
            "any(1, 1, 2, 2), 3"]

- op: fold
  sig: >-
    (Tensor input, int[2] output_size, int[2] kernel_size, int[2] dilation=1, int[2] padding=0, int[2] stride=1)
    -> Tensor
  export: [nn.functional]
  rewrite: |
    if input.ndim == 2:
        return squeeze(fold(unsqueeze(input, 0), output_size, kernel_size, dilation, padding, stride), 0)
    if not is_floating(input.dtype) and input.ndim == 3:
        # Pixels count from 1, so that all of the padding goes to a spare place at the front.
        count = checked_numel(output_size)
        places = unfold(view(arange_from(1, count + 1), [1, *output_size]), kernel_size, dilation, padding, stride)
        columns = unflatten(input, 1, [-1, places.shape[0]])
        totals = put_slices_(new_zeros(input, [*columns.shape[:2], count + 1]), [places], columns, 2, True, False)
        return unflatten(contiguous(narrow(totals, 2, 1, count)), 2, output_size)
  dtype: same
  accepts: floating
  kernel: fold_patches
  widen: true
  dims: "n entries patches -> n c *output_size"
  sizes: |
    expected = patch_count(output_size, kernel_size, stride, padding, dilation)
    assert patches == expected, f"an image of size {output_size} has {expected} patches, got shape {input.shape}"
    assert entries % product(kernel_size) == 0, f"columns of {entries} do not hold whole patches of {kernel_size}"
    c = entries // product(kernel_size)
  linear: [[input]]
  grad: {input: "unfold(grad, kernel_size, dilation, padding, stride)"}
  doc: The adjoint of ``unfold``, which adds each column to its patch of the image.
  samples: ["any(2, 12, 12), [4, 5], 2", "any(9, 4), 4, 3, 1, 1, 2", "any(1, 4, 5), 3, 2", "any(1, 5, 4), 3, 2"]

# Pooling. A volume is pooled plane by plane, and then in depth.

- op: max_pool1d_with_indices
  sig: >-
    (Tensor input, int[1] kernel_size, int[1]? stride=None, int[1] padding=0, int[1] dilation=1, bool ceil_mode=False)
    -> (Tensor values, Tensor<int64> indices)
  export: [nn.functional]
  composite: |
    check_batch_rank(input.shape, 1)
    steps = [1, *(kernel_size if stride is None else stride)]
    values, indices = max_pool2d_with_indices(unsqueeze(input, -2), [1, *kernel_size], steps, [0, *padding], [1, *dilation], ceil_mode)
    return squeeze(values, -2), squeeze(indices, -2)
  doc: The largest element of each window, and its place in the sequence.
  samples: ["any(2, 3, 9), 3, 2, 1, 2", "any(2, 5), 2, ceil_mode=True", "any(5), 2"]

- op: max_pool1d
  sig: >-
    (Tensor input, int[1] kernel_size, int[1]? stride=None, int[1] padding=0, int[1] dilation=1,
    bool ceil_mode=False) -> Tensor
  export: [function]
  composite: |
    check_batch_rank(input.shape, 1)
    steps = [1, *(kernel_size if stride is None else stride)]
    return squeeze(max_pool2d(unsqueeze(input, -2), [1, *kernel_size], steps, [0, *padding], [1, *dilation], ceil_mode), -2)
  doc: The largest element of each window.
  samples: ["any(2, 3, 7), 2"]

- op: window_maxima
  sig: "(Tensor input, int[2] kernel_size, int[2] stride, int[2] padding, int[2] dilation, bool ceil_mode) -> Tensor"
  dtype: same
  accepts: floating
  kernel: window_maxima
  widen: true
  dims: "n c *size -> n c *pooled"
  sizes: pooled = pooled_size(size, kernel_size, stride, padding, dilation, ceil_mode)
  memory_format: [input]
  grad: none
  doc: "``max_pool2d`` without the indices that its gradient needs."
  tested_via: [max_pool2d]

- op: max_pool2d_with_indices
  sig: >-
    (Tensor input, int[2] kernel_size, int[2]? stride=None, int[2] padding=0, int[2] dilation=1, bool ceil_mode=False)
    -> (Tensor values, Tensor<int64> indices)
  export: [nn.functional]
  rewrite: |
    check_batch_rank(input.shape, 2)
    if stride is None:
        return max_pool2d_with_indices(input, kernel_size, kernel_size, padding, dilation, ceil_mode)
    if not is_floating(input.dtype) and input.dtype != bool:
        exact = cast(input, float64 if input.dtype in (int32, int64) else float32)
        values, indices = max_pool2d_with_indices(exact, kernel_size, stride, padding, dilation, ceil_mode)
        return cast(values, input.dtype), indices
    if input.ndim == 3:
        values, indices = max_pool2d_with_indices(unsqueeze(input, 0), kernel_size, stride, padding, dilation, ceil_mode)
        return squeeze(values, 0), squeeze(indices, 0)
  dtype: same
  accepts: floating
  kernel: max_pool2d
  widen: true
  dims: "n c *size -> n c *pooled, n c *pooled"
  sizes: pooled = pooled_size(size, kernel_size, stride, padding, dilation, ceil_mode)
  memory_format: [input]
  grad:
    input: |
      planes = zeros([*input.shape[:2], product(input.shape[2:])], dtype=grad.dtype)
      routed = where(indices < 0, 0, grad)
      view(scatter_add_(planes, 2, flatten(clamp_min(indices, 0), 2), flatten(routed, 2)), input.shape)
  fused_grad: {input: "spread_maxima(grad, indices, input.shape[2:], kernel_size, stride, padding, dilation)"}
  doc: The largest element of each window, and its place in the flattened image. Integers are exact up to 2 ** 53.
  samples: ["any(2, 3, 7, 6), 3, 2, 1", "any(2, 5, 5), 2, ceil_mode=True", "any(5, 5), 2"]

- op: max_pool2d
  sig: >-
    (Tensor input, int[2] kernel_size, int[2]? stride=None, int[2] padding=0, int[2] dilation=1,
    bool ceil_mode=False) -> Tensor
  export: [function]
  composite: |
    if input.ndim == 4 and is_floating(input.dtype) and not records_gradient([input]):
        return window_maxima(input, kernel_size, kernel_size if stride is None else stride, padding, dilation, ceil_mode)
    return max_pool2d_with_indices(input, kernel_size, stride, padding, dilation, ceil_mode)[0]
  doc: The largest element of each window.
  samples: ["any(2, 3, 6, 6), 2", "any(1, 2, 7, 8), [2, 3], 1, 1, 2", "any(1, 1, 4, 4), 2, 2, 2",
            "ints(1, 2, 5, 5), 3, 2, 1", "any(1, 2, 4, 4), 2, []"]

- op: max_pool2d_backward
  sig: "(Tensor upstream, Tensor<int64> indices, int[2] input_size) -> Tensor"
  dtype: same
  accepts: floating
  kernel: max_pool2d_backward
  widen: true
  dims: "n c h w, n c h w -> n c *input_size"
  memory_format: [indices]
  linear: [[upstream]]
  grad: none
  doc: Sends each window's gradient to the element that won it.
  tested_via: [adaptive_max_pool2d_with_indices]

- op: spread_maxima
  sig: >-
    (Tensor upstream, Tensor<int64> indices, int[2] input_size, int[2] kernel_size, int[2] stride, int[2] padding,
    int[2] dilation) -> Tensor
  dtype: same
  accepts: floating
  kernel: spread_maxima
  widen: true
  dims: "n c h w, n c h w -> n c *input_size"
  memory_format: [indices]
  linear: [[upstream]]
  grad: none
  doc: "``max_pool2d_backward`` for sliding windows, where each element can look up the windows that it won."
  tested_via: [max_pool2d]

- op: max_pool3d_with_indices
  sig: >-
    (Tensor input, int[3] kernel_size, int[3]? stride=None, int[3] padding=0, int[3] dilation=1, bool ceil_mode=False)
    -> (Tensor values, Tensor<int64> indices)
  export: [nn.functional]
  composite: |
    steps = kernel_size if stride is None else stride
    planes, pixels = max_pool2d_with_indices(as_planes(input), kernel_size[1:], steps[1:], padding[1:], dilation[1:], ceil_mode)
    columns = as_depth_columns(planes, input.shape)
    values, places = max_pool2d_with_indices(columns, [kernel_size[0], 1], [steps[0], 1], [padding[0], 0], [dilation[0], 1], ceil_mode)
    return unflatten(values, -1, planes.shape[-2:]), voxel_places(pixels, places, input.shape)
  doc: The largest element of each window, and its place in the flattened volume.
  samples: ["any(2, 2, 5, 4, 5), 3, 2, 1", "any(2, 5, 4, 3), 2, [1, 2, 2], 0, [2, 1, 1], True"]

- op: max_pool3d
  sig: >-
    (Tensor input, int[3] kernel_size, int[3]? stride=None, int[3] padding=0, int[3] dilation=1,
    bool ceil_mode=False) -> Tensor
  export: [function]
  autocast: float32
  composite: |
    steps = kernel_size if stride is None else stride
    planes = max_pool2d(as_planes(input), kernel_size[1:], steps[1:], padding[1:], dilation[1:], ceil_mode)
    columns = as_depth_columns(planes, input.shape)
    values = max_pool2d(columns, [kernel_size[0], 1], [steps[0], 1], [padding[0], 0], [dilation[0], 1], ceil_mode)
    return unflatten(values, -1, planes.shape[-2:])
  doc: The largest element of each window.
  samples: ["any(2, 2, 4, 4, 5), 2", "any(2, 5, 4, 3), [3, 2, 2], 2, 1, ceil_mode=True", "any(3, 3, 3), 2"]

- op: as_planes
  sig: "(Tensor input) -> Tensor"
  composite: |
    check_batch_rank(input.shape, 3)
    return contiguous(flatten(input, -4, -3))
  doc: Volumes as images, with a channel for each of their planes.
  tested_via: [max_pool3d]

- op: as_depth_columns
  sig: "(Tensor planes, int[] volumes) -> Tensor"
  composite: reshape(planes, [*volumes[:-2], product(planes.shape[-2:])])
  doc: The pooled planes of volumes of the given shape, as images that have one plane in each row.
  tested_via: [max_pool3d]

- op: voxel_places
  sig: "(Tensor pixels, Tensor places, int[] volumes) -> Tensor<int64>"
  composite: |
    winners = clamp_min(flatten(places, -2), 0)
    within_plane = gather(flatten(as_depth_columns(pixels, volumes), -2), -1, winners)
    depth = winners // product(pixels.shape[-2:])
    return reshape(depth * product(volumes[-2:]) + within_plane, [*places.shape[:-1], *pixels.shape[-2:]])
  doc: Joins the places of the maxima within planes with those of the maxima in depth.
  tested_via: [max_pool3d_with_indices]

- op: max_unpool1d
  sig: >-
    (Tensor input, Tensor indices, int[1] kernel_size, int[1]? stride=None, int[1] padding=0, int[]? output_size=None)
    -> Tensor
  export: [nn.functional]
  composite: unpool(input, indices, unpooled_size(input.shape, kernel_size, stride, padding, output_size))
  doc: Puts the results of ``max_pool1d`` back at their ``indices``, among zeros.
  samples: ["any(2, 3, 1), index(3, 2, 3, 1), 3"]

- op: max_unpool2d
  sig: >-
    (Tensor input, Tensor indices, int[2] kernel_size, int[2]? stride=None, int[2] padding=0, int[]? output_size=None)
    -> Tensor
  export: [nn.functional]
  composite: unpool(input, indices, unpooled_size(input.shape, kernel_size, stride, padding, output_size))
  doc: Puts the results of ``max_pool2d`` back at their ``indices``, among zeros.
  samples: ["any(2, 3, 1, 1), index(4, 2, 3, 1, 1), 2", "any(3, 1, 1), index(9, 3, 1, 1), 2, output_size=[3, 3]",
            "any(3, 1, 1), index(4, 3, 1, 1), 2, output_size=[4, 2]", "any(9, 1, 1), index(99, 9, 1, 1), 2"]

- op: max_unpool3d
  sig: >-
    (Tensor input, Tensor indices, int[3] kernel_size, int[3]? stride=None, int[3] padding=0, int[]? output_size=None)
    -> Tensor
  export: [nn.functional]
  composite: unpool(input, indices, unpooled_size(input.shape, kernel_size, stride, padding, output_size))
  doc: Puts the results of ``max_pool3d`` back at their ``indices``, among zeros.
  samples: ["any(2, 3, 1, 1, 1), index(8, 2, 3, 1, 1, 1), 2"]

- op: unpool
  sig: "(Tensor input, Tensor indices, int[] size) -> Tensor"
  composite: |
    assert indices.shape == input.shape, f"indices must have the shape {input.shape}, got {indices.shape}"
    first = input.ndim - len(size)
    rows = new_zeros(input, [*input.shape[:first], checked_numel(size)])
    return unflatten(scatter_(rows, -1, flatten(indices, first), flatten(input, first)), -1, size)
  doc: Writes each channel's elements to their places in a channel of zeros of the given size.
  tested_via: [max_unpool2d]

- op: avg_pool1d
  sig: >-
    (Tensor input, int[1] kernel_size, int[1]? stride=None, int[1] padding=0, bool ceil_mode=False,
    bool count_include_pad=True) -> Tensor
  export: [nn.functional, function]
  composite: |
    check_batch_rank(input.shape, 1)
    steps = [1, *(kernel_size if stride is None else stride)]
    return squeeze(avg_pool2d(unsqueeze(input, -2), [1, *kernel_size], steps, [0, *padding], ceil_mode, count_include_pad), -2)
  doc: The average of each window.
  samples: ["any(2, 3, 7), 2", "any(2, 8), 3, 2, 1, True, False"]

- op: avg_pool2d
  sig: >-
    (Tensor input, int[2] kernel_size, int[2]? stride=None, int[2] padding=0, bool ceil_mode=False,
    bool count_include_pad=True, int? divisor_override=None) -> Tensor
  export: [nn.functional]
  composite: |
    check_batch_rank(input.shape, 2)
    assert divisor_override is None or divisor_override != 0, "divisor_override cannot be zero"
    steps = kernel_size if stride is None else stride
    if not is_floating(input.dtype):
        volumes = unsqueeze(input, -3)
        slabs = avg_pool3d(volumes, [1, *kernel_size], [1, *steps], [0, *padding], ceil_mode, count_include_pad, divisor_override)
        return squeeze(slabs, -3)
    divisor = 0 if divisor_override is None else divisor_override
    images = unsqueeze(input, 0) if input.ndim == 3 else input
    pooled = average_windows(images, kernel_size, steps, padding, ceil_mode, count_include_pad, divisor)
    return squeeze(pooled, 0) if input.ndim == 3 else pooled
  doc: The average of each window.
  samples: ["any(2, 3, 6, 6), 2", "any(1, 2, 7, 6), 3, 2, 1, True, False", "any(2, 5, 5), 2, divisor_override=3",
            "ints(1, 2, 7, 6), 3, 2, 1, True, False", "any(1, 2, 4, 4), 2, []"]

- op: avg_pool3d
  sig: >-
    (Tensor input, int[3] kernel_size, int[3]? stride=None, int[3] padding=0, bool ceil_mode=False,
    bool count_include_pad=True, int? divisor_override=None) -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    steps = kernel_size if stride is None else stride
    if not is_floating(input.dtype):
        totals = avg_pool3d(cast(input, float64), kernel_size, steps, padding, ceil_mode, True, 1)
        units = new_ones(totals, [1, *input.shape[-3:]])
        shares = avg_pool3d(units, kernel_size, steps, padding, ceil_mode, count_include_pad, divisor_override)
        divisors = round(avg_pool3d(units, kernel_size, steps, padding, ceil_mode, True, 1) / shares)
        return cast(totals / divisors, input.dtype)
    planes = avg_pool2d(as_planes(input), kernel_size[1:], steps[1:], padding[1:], ceil_mode, count_include_pad, divisor_override)
    columns = as_depth_columns(planes, input.shape if input.ndim == 5 else [1, *input.shape])
    divisor = 0 if divisor_override is None else 1
    pooled = average_windows(columns, [kernel_size[0], 1], [steps[0], 1], [padding[0], 0], ceil_mode, count_include_pad, divisor)
    return reshape(pooled, [*input.shape[:-3], pooled.shape[2], *planes.shape[-2:]])
  doc: The average of each window.
  samples: ["any(2, 2, 4, 4, 5), 2", "any(1, 2, 6, 4, 5), 3, 2, 1, True, False", "any(2, 4, 3, 3), 2, 1, divisor_override=3",
            "ints(2, 4, 5, 4), 3, 2, 1", "ints(1, 2, 3, 3), 2, divisor_override=-3"]

- op: average_windows
  sig: >-
    (Tensor input, int[2] kernel_size, int[2] stride, int[2] padding, bool ceil_mode, bool count_include_pad,
    int divisor) -> Tensor
  dtype: same
  accepts: floating
  kernel: avg_pool2d
  widen: true
  dims: "n c *size -> n c *pooled"
  sizes: pooled = pooled_size(size, kernel_size, stride, padding, [1, 1], ceil_mode)
  memory_format: [input]
  linear: [[input]]
  grad:
    input: spread_windows(grad, input.shape[2:], kernel_size, stride, padding, ceil_mode, count_include_pad, divisor)
  doc: Average pooling of a batch. A divisor of 0 means each window's own count.
  tested_via: [avg_pool2d]

- op: spread_windows
  sig: >-
    (Tensor upstream, int[2] input_size, int[2] kernel_size, int[2] stride, int[2] padding, bool ceil_mode,
    bool count_include_pad, int divisor) -> Tensor
  dtype: same
  accepts: floating
  kernel: avg_pool2d_backward
  widen: true
  dims: "n c *pooled -> n c *input_size"
  sizes: |
    expected = pooled_size(input_size, kernel_size, stride, padding, [1, 1], ceil_mode)
    assert pooled == expected, f"expected {expected} windows, got {pooled}"
  memory_format: [upstream]
  linear: [[upstream]]
  grad: {upstream: "average_windows(grad, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor)"}
  doc: The adjoint of average pooling.
  tested_via: [avg_pool2d]

- op: lp_pool1d
  sig: "(Tensor input, float norm_type, int[1] kernel_size, int[1]? stride=None, bool ceil_mode=False) -> Tensor"
  export: [nn.functional]
  composite: |
    check_batch_rank(input.shape, 1)
    steps = [1, *(kernel_size if stride is None else stride)]
    return squeeze(lp_pool2d(unsqueeze(input, -2), norm_type, [1, *kernel_size], steps, ceil_mode), -2)
  doc: For each window, the ``norm_type``-th root of the sum of its elements to that power.
  samples: ["any(2, 3, 7), 2.0, 3, 2", "positive(2, 7), 1.5, 2, ceil_mode=True"]

- op: lp_pool2d
  sig: "(Tensor input, float norm_type, int[2] kernel_size, int[2]? stride=None, bool ceil_mode=False) -> Tensor"
  export: [nn.functional]
  composite: |
    if norm_type in (inf, -inf):
        return abs(max_pool2d(copysign(input, norm_type), kernel_size, stride, ceil_mode=ceil_mode))
    return root(avg_pool2d(input ** norm_type, kernel_size, stride, 0, ceil_mode) * product(kernel_size), norm_type)
  doc: "``lp_pool1d`` for images."
  samples: ["any(2, 3, 5, 4), 2.0, (3, 2), 1", "any(2, 4, 4), inf, 2", "any(2, 4, 4), -inf, 2"]

- op: lp_pool3d
  sig: "(Tensor input, float norm_type, int[3] kernel_size, int[3]? stride=None, bool ceil_mode=False) -> Tensor"
  export: [nn.functional]
  composite: |
    if norm_type in (inf, -inf):
        return abs(max_pool3d(copysign(input, norm_type), kernel_size, stride, ceil_mode=ceil_mode))
    return root(avg_pool3d(input ** norm_type, kernel_size, stride, 0, ceil_mode) * product(kernel_size), norm_type)
  doc: "``lp_pool1d`` for volumes."
  samples: ["positive(1, 2, 4, 4, 3), 3.0, 2", "any(2, 2, 4, 4), inf, 2"]

- op: adaptive_avg_pool1d
  sig: "(Tensor input, int[1] output_size) -> Tensor"
  export: [nn.functional, function]
  composite: |
    check_batch_rank(input.shape, 1)
    return squeeze(adaptive_avg_pool2d(unsqueeze(input, -2), [1, *output_size]), -2)
  doc: Averages over windows that are chosen to give ``output_size``.
  samples: ["any(2, 3, 7), 3", "any(2, 3), 1"]

- op: adaptive_avg_pool2d
  sig: "(Tensor input, int[2] output_size) -> Tensor"
  export: [function]
  rewrite: |
    check_batch_rank(input.shape, 2)
    if input.ndim == 3:
        return squeeze(adaptive_avg_pool2d(unsqueeze(input, 0), output_size), 0)
  dtype: same
  accepts: floating
  kernel: adaptive_avg_pool2d
  widen: true
  dims: "n c h w -> n c *output_size"
  sizes: |
    assert h > 0 and w > 0, f"images cannot be empty, got shape {input.shape}"
  memory_format: [input]
  linear: [[input]]
  grad: {input: "adaptive_avg_pool2d_backward(grad, input.shape[2:])"}
  doc: Averages over windows that are chosen to give ``output_size``.
  oracle: torch.nn.functional.adaptive_avg_pool2d
  samples: ["any(2, 3, 5, 7), 1", "any(2, 3, 5, 7), [3, 4]", "any(2, 2, 3), 5"]

- op: adaptive_avg_pool2d_backward
  sig: "(Tensor upstream, int[2] input_size) -> Tensor"
  dtype: same
  accepts: floating
  kernel: adaptive_avg_pool2d_backward
  widen: true
  dims: "n c h w -> n c *input_size"
  memory_format: [upstream]
  linear: [[upstream]]
  grad: {upstream: "adaptive_avg_pool2d(grad, upstream.shape[2:])"}
  doc: The adjoint of adaptive average pooling.
  tested_via: [adaptive_avg_pool2d]

- op: adaptive_avg_pool3d
  sig: "(Tensor input, int[3] output_size) -> Tensor"
  export: [function]
  autocast: float32
  composite: |
    columns = as_depth_columns(adaptive_avg_pool2d(as_planes(input), output_size[1:]), input.shape)
    return unflatten(adaptive_avg_pool2d(columns, [output_size[0], columns.shape[-1]]), -1, output_size[1:])
  doc: Averages over windows that are chosen to give ``output_size``.
  oracle: torch.nn.functional.adaptive_avg_pool3d
  samples: ["any(2, 2, 5, 4, 3), [3, 2, 4]", "any(2, 3, 3, 3), 1"]

- op: adaptive_max_pool1d_with_indices
  sig: "(Tensor input, int[1] output_size) -> (Tensor values, Tensor<int64> indices)"
  export: [function adaptive_max_pool1d]
  composite: |
    check_batch_rank(input.shape, 1)
    values, indices = adaptive_max_pool2d_with_indices(unsqueeze(input, -2), [1, *output_size])
    return squeeze(values, -2), squeeze(indices, -2)
  doc: The maxima, and their places, of windows that are chosen to give ``output_size``.
  samples: ["any(2, 3, 7), 3", "any(2, 3), 5"]

- op: adaptive_max_pool2d_with_indices
  sig: "(Tensor input, int[2] output_size) -> (Tensor values, Tensor<int64> indices)"
  rewrite: |
    check_batch_rank(input.shape, 2)
    if input.ndim == 3:
        values, indices = adaptive_max_pool2d_with_indices(unsqueeze(input, 0), output_size)
        return squeeze(values, 0), squeeze(indices, 0)
  dtype: same
  accepts: floating
  kernel: adaptive_max_pool2d
  widen: true
  dims: "n c h w -> n c *output_size, n c *output_size"
  sizes: |
    assert h > 0 and w > 0, f"images cannot be empty, got shape {input.shape}"
  grad:
    input: |
      planes = new_zeros(grad, [*input.shape[:2], product(input.shape[2:])])
      view(scatter_add_(planes, 2, flatten(indices, 2), flatten(grad, 2)), input.shape)
  fused_grad: {input: "max_pool2d_backward(grad, indices, input.shape[2:])"}
  doc: The maxima, and their places, of windows that are chosen to give ``output_size``.
  oracle: torch.nn.functional.adaptive_max_pool2d_with_indices
  samples: ["any(2, 3, 5, 7), [3, 4]", "any(2, 4, 3), 1", "any(2, 0, 3), 1"]

- op: adaptive_max_pool3d_with_indices
  sig: "(Tensor input, int[3] output_size) -> (Tensor values, Tensor<int64> indices)"
  composite: |
    planes, pixels = adaptive_max_pool2d_with_indices(as_planes(input), output_size[1:])
    columns = as_depth_columns(planes, input.shape)
    values, places = adaptive_max_pool2d_with_indices(columns, [output_size[0], columns.shape[-1]])
    return unflatten(values, -1, output_size[1:]), voxel_places(pixels, places, input.shape)
  doc: The maxima, and their places, of windows that are chosen to give ``output_size``.
  oracle: torch.nn.functional.adaptive_max_pool3d_with_indices
  samples: ["any(2, 2, 5, 4, 3), [3, 2, 4]", "any(2, 3, 3, 3), 1"]

- op: fractional_max_pool
  sig: "(Tensor input, int[] kernel_size, int[] output_size, Tensor phases) -> (Tensor values, Tensor<int64> indices)"
  composite: |
    rank = len(kernel_size)
    check_batch_rank(input.shape, rank)
    planes = input.shape[:input.ndim - rank]
    size = input.shape[input.ndim - rank:]
    assert len(output_size) == rank and phases.shape == [*planes, rank], (
        f"expected {rank} output sizes and phases of shape {[*planes, rank]}, got {output_size} and {phases.shape}")
    corners = zeros([*planes, 1], dtype=int64)
    within = zeros(1, dtype=int64)
    for d in range(rank):
        room = size[d] - kernel_size[d]
        assert 0 < output_size[d] <= room + 1 and kernel_size[d] > 0, (
            f"{output_size} windows of {kernel_size} do not fit a size of {size}")
        phase = narrow(cast(detach(phases), widened(phases.dtype)), -1, d, 1)
        step = room / larger(output_size[d] - 1, 1)
        starts = cast((arange(output_size[d]) + phase) * step, int64) - cast(phase * step, int64)
        assign_(select(starts, -1, -1), room)
        corners = flatten(unsqueeze(corners * size[d], -1) + unsqueeze(starts, -2), -2)
        within = flatten(unsqueeze(within * size[d], 1) + arange(kernel_size[d]))
    elements = flatten(input, len(planes))
    windows = gather(detach(elements), -1, flatten(unsqueeze(corners, -1) + within, -2))
    places = corners + take(within, argmax(unflatten(windows, -1, [-1, within.numel]), -1))
    return unflatten(gather(elements, -1, places), -1, output_size), unflatten(places, -1, output_size)
  doc: |
    The maxima of ``output_size`` windows that are spread evenly over each plane. A phase between 0 and 1 for each plane
    and dimension decides how their starts are rounded.
  oracle: |
    lambda x, kernel_size, size, phases: (
        torch._C._nn.fractional_max_pool2d(x, kernel_size, size, phases.flip(-1)) if len(size) == 2
        else torch._C._nn.fractional_max_pool3d(x, kernel_size, size, phases))
  samples: ["any(2, 3, 9, 8), [2, 3], [6, 4], fixed(unit(2, 3, 2))",
            "any(1, 2, 5, 6, 7), [2, 2, 3], [3, 1, 4], fixed(unit(1, 2, 3))",
            "any(1, 1, 4, 4), [2, 2], [4, 2], fixed(unit(1, 1, 2))"]

# Padding and resampling

- op: extend_planes
  sig: "(Tensor input, int[4] pad, str mode) -> Tensor"
  dtype: same
  kernel: extend_planes
  dims: "*rest h w -> *rest y x"
  sizes: |
    x = bordered_size(w, pad[0], pad[1], mode)
    y = bordered_size(h, pad[2], pad[3], mode)
  linear: [[input]]
  grad: {input: "fold_borders(fold_borders(grad, -2, pad[2], pad[3], mode), -1, pad[0], pad[1], mode)"}
  doc: As ``extend_borders`` along the last two dimensions, in one pass.
  tested_via: [pad]

- op: extend_borders
  sig: "(Tensor input, int dim, int before, int after, str mode) -> Tensor"
  dtype: same
  kernel: extend_borders
  dims: "*rest size@dim -> *rest padded@dim"
  sizes: padded = bordered_size(size, before, after, mode)
  memory_format: [input]
  linear: [[input]]
  grad: {input: "fold_borders(grad, dim, before, after, mode)"}
  doc: Pads one dimension with the tensor's own elements.
  tested_via: [pad]

- op: fold_borders
  sig: "(Tensor upstream, int dim, int before, int after, str mode) -> Tensor"
  dtype: same
  accepts: floating
  kernel: fold_borders
  widen: true
  dims: "*rest padded@dim -> *rest size@dim"
  sizes: size = unbordered_size(padded, before, after, mode)
  memory_format: [upstream]
  linear: [[upstream]]
  grad: {upstream: "extend_borders(grad, dim, before, after, mode)"}
  doc: Adds the padding of one dimension back onto the elements that it copies.
  tested_via: [pad]

- op: resample
  sig: >-
    (Tensor input, int dim, int size, str filter, float scale=0.0, bool align_corners=False, bool antialias=False)
    -> Tensor
  dtype: same
  kernel: resample
  widen: true
  dims: "*rest length@dim -> *rest size@dim"
  sizes: check_resampling(length, size, filter, scale)
  memory_format: [input]
  linear: [[input]]
  grad: {input: "resample_backward(grad, dim, input.shape[dim], filter, scale, align_corners, antialias)"}
  doc: |
    Interpolates one dimension to ``size``, with the filter ``"nearest"``, ``"nearest-exact"``, ``"linear"``, ``"cubic"``
    or ``"lanczos"``. A positive ``scale`` stands in for the ratio of the sizes.
  oracle: |
    lambda x, dim, size, filter, **options: torch.nn.functional.interpolate(
        x, (size, x.shape[3]) if dim == 2 else (x.shape[2], size),
        mode={"linear": "bilinear", "cubic": "bicubic"}.get(filter, filter), **options)
  samples: ["any(2, 3, 4, 5), 3, 12, 'nearest'", "any(1, 2, 7, 17), 2, 3, 'nearest-exact'", "any(1, 2, 4, 17), 2, 9, 'linear'",
            "any(2, 3, 4, 5), 3, 8, 'cubic', align_corners=True", "any(1, 2, 9, 3), 2, 4, 'cubic', antialias=True",
            "any(1, 2, 3, 3), 2, 0, 'nearest'"]

- op: resample_backward
  sig: "(Tensor upstream, int dim, int size, str filter, float scale, bool align_corners, bool antialias) -> Tensor"
  dtype: same
  accepts: floating
  kernel: resample_backward
  widen: true
  dims: "*rest length@dim -> *rest size@dim"
  sizes: check_resampling(size, length, filter, scale)
  memory_format: [upstream]
  linear: [[upstream]]
  grad: {upstream: "resample(grad, dim, upstream.shape[dim], filter, scale, align_corners, antialias)"}
  doc: The adjoint of ``resample`` from an input of ``size``.
  tested_via: [resample]

- op: grid_sample
  sig: "(Tensor input, Tensor grid, str mode='bilinear', str padding_mode='zeros', bool? align_corners=None) -> Tensor"
  export: [nn.functional]
  autocast: float32
  composite: |
    aligned = align_corners is not None and align_corners
    return sample_points(input, grid, mode, padding_mode, aligned, [0 for size in input.shape[2:]])
  doc: |
    Reads images or volumes at the points of ``grid``, whose last dimension holds x, y and perhaps z, each from -1 to 1.
    ``mode`` is ``"bilinear"``, ``"nearest"`` or ``"bicubic"``, and ``padding_mode`` is ``"zeros"``, ``"border"`` or
    ``"reflection"``.
  oracle: |  # PyTorch's own computes positions in half precision
    lambda x, grid, *options: torch.nn.functional.grid_sample(x.double(), grid.double(), *options).to(x.dtype)
  samples: ["any(2, 3, 4, 5), any(2, 3, 4, 2)", "any(1, 2, 4, 5), any(1, 5, 4, 2), 'bicubic', 'reflection', True",
            "any(1, 2, 3, 4, 3), any(1, 2, 3, 4, 3), 'bilinear', 'border'", "any(1, 2, 4, 5), any(1, 3, 4, 2), 'nearest'",
            "any(1, 2, 4, 5), any(1, 3, 4, 2), 'cubic'", "any(1, 2, 4, 5), any(2, 3, 4, 2)"]

- op: sample_points
  sig: "(Tensor input, Tensor grid, str mode, str padding_mode, bool align_corners, int[] orders) -> Tensor"
  dtype: same
  accepts: floating
  kernel: sample_points
  widen: true
  dims: "n c *size, n *points rank -> n c *points"
  sizes: check_sampling(size, grid.shape, mode, padding_mode, orders)
  linear: [[input]]
  grad:
    input: spread_points(grad, grid, input.shape[2:], mode, padding_mode, align_corners, orders)
    grid: point_gradients(grad, input, grid, mode, padding_mode, align_corners, orders)
  doc: Samples a derivative of the interpolated input, of the given order in each coordinate.
  tested_via: [grid_sample]

- op: spread_points
  sig: >-
    (Tensor upstream, Tensor grid, int[] input_size, str mode, str padding_mode, bool align_corners, int[] orders)
    -> Tensor
  dtype: same
  accepts: floating
  kernel: spread_points
  widen: true
  dims: "n c *points, n *points rank -> n c *input_size"
  sizes: check_sampling(input_size, grid.shape, mode, padding_mode, orders)
  contract: [points]
  linear: [[upstream]]
  grad:
    upstream: sample_points(grad, grid, mode, padding_mode, align_corners, orders)
    grid: point_gradients(upstream, grad, grid, mode, padding_mode, align_corners, orders)
  doc: The adjoint of ``sample_points`` in its input.
  tested_via: [grid_sample]

- op: point_gradients
  sig: >-
    (Tensor upstream, Tensor input, Tensor grid, str mode, str padding_mode, bool align_corners, int[] orders) -> Tensor
  composite: |
    if mode == "nearest":
        return zeros_like(grid)
    axes = range(len(orders))
    slopes = [sample_points(input, grid, mode, padding_mode, align_corners, [orders[d] + (1 if d == axis else 0) for d in axes])
              for axis in axes]
    return stack([sum(upstream * slope, 1) for slope in slopes], -1)
  doc: The gradient of ``sample_points`` in its grid.
  tested_via: [grid_sample]

- op: affine_grid
  sig: "(Tensor theta, int[] size, bool? align_corners=None) -> Tensor"
  export: [nn.functional]
  composite: |
    rank = len(size) - 2
    if rank not in (2, 3):
        raise NotImplementedError(f"size must be that of a batch of images or volumes, got {size}")
    if not is_floating(theta.dtype) or theta.shape != [size[0], rank, rank + 1]:
        raise ValueError(f"size {size} needs a floating theta of shape {[size[0], rank, rank + 1]}, got {theta.dtype} {theta.shape}")
    if len([extent for extent in size if extent <= 0]) > 0:
        raise ValueError(f"size must be positive, got {size}")
    points = new_ones(theta, [rank + 1, *size[2:]])
    for axis in range(rank):
        count = size[-1 - axis]
        reach = 1.0 if count > 1 and align_corners is not None and align_corners else 1 - 1 / count
        assign_(select(points, 0, axis), along_channels(linspace(-reach, reach, count, dtype=theta.dtype), axis + 2))
    return unflatten(matmul(t(flatten(points, 1)), transpose(theta, 1, 2)), 1, size[2:])
  doc: The grid with which ``grid_sample`` applies the affine maps ``theta``, for an output of shape ``size``.
  samples: ["any(2, 2, 3), [2, 1, 4, 5], False", "any(1, 3, 4), [1, 2, 3, 1, 4], True", "any(2, 2, 2), [2, 1, 4, 5], False"]

- op: pixel_shuffle
  sig: "(Tensor input, int[2] upscale_factor) -> Tensor"
  export: [nn.functional, function]
  composite: |
    assert input.ndim >= 3, f"expected images with channels, got shape {input.shape}"
    block = checked_numel(upscale_factor)
    assert block > 0 and input.shape[-3] % block == 0, f"{input.shape[-3]} channels do not fill blocks of {upscale_factor}"
    if is_floating(input.dtype) and input.ndim <= 4 and input.numel > 0:  # faster than a copy in runs of a block's width
        size = [input.shape[-2] * upscale_factor[0], input.shape[-1] * upscale_factor[1]]
        return fold(flatten(input, -2), size, upscale_factor, stride=upscale_factor)
    blocks = unflatten(input, -3, [input.shape[-3] // block, *upscale_factor])
    return flatten(flatten(movedim(blocks, [-4, -3], [-3, -1]), -2), -3, -2)
  doc: Enlarges images by spreading groups of channels over blocks of pixels.
  samples: ["any(2, 8, 3, 2), 2", "ints(9, 1, 2), 3", "any(1, 3, 2, 2), 2"]

- op: pixel_unshuffle
  sig: "(Tensor input, int[2] downscale_factor) -> Tensor"
  export: [nn.functional, function]
  composite: |
    assert input.ndim >= 3, f"expected images with channels, got shape {input.shape}"
    down = downscale_factor[0]
    across = downscale_factor[1]
    fits = down > 0 and across > 0 and input.shape[-2] % down == 0 and input.shape[-1] % across == 0
    assert fits, f"images of size {input.shape[-2:]} do not divide into blocks of {downscale_factor}"
    blocks = reshape(input, [*input.shape[:-2], input.shape[-2] // down, down, input.shape[-1] // across, across])
    return flatten(movedim(blocks, [-3, -1], [-4, -3]), -5, -3)
  doc: The inverse of ``pixel_shuffle``.
  samples: ["any(2, 2, 4, 6), 2", "any(1, 3, 4), 2"]

- op: channel_shuffle
  sig: "(Tensor input, int groups) -> Tensor"
  export: [nn.functional, function]
  composite: |
    fits = input.ndim > 2 and groups > 0 and input.shape[1] % groups == 0
    assert fits, f"the channels of shape {input.shape} do not divide into {groups} groups"
    return flatten(transpose(unflatten(input, 1, [groups, input.shape[1] // groups]), 1, 2), 1, 2)
  doc: Interleaves the channels of ``groups`` groups.
  samples: ["any(2, 6, 2, 3), 2", "any(2, 6, 2), 4"]

# Normalization

- op: over_planes
  sig: "(Tensor input, int[] size, DType dtype) -> Tensor"
  composite: |
    assert input.shape == size[1:2], f"expected an element for each of {size[1]} channels, got shape {input.shape}"
    assert input.dtype == dtype, f"expected parameters of the input's dtype {dtype}, got {input.dtype}"
    return flatten(expand(along_channels(input, len(size)), size[1:]))
  doc: A value for each channel, repeated for each element of one flattened sample of shape ``size[1:]``.
  tested_via: [group_norm]

- op: along_channels
  sig: "(Tensor input, int rank) -> Tensor"
  composite: view(input, [*input.shape, *[1 for d in range(rank - 2)]])
  doc: One value a channel, shaped to broadcast against a batch of this rank.
  tested_via: [batch_norm]

- op: batch_norm
  sig: >-
    (Tensor input, Tensor? running_mean, Tensor? running_var, Tensor? weight=None, Tensor? bias=None,
    bool training=False, float momentum=0.1, float eps=1e-5) -> Tensor
  export: [nn.functional]
  composite: |
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"eps must be positive, or zero in evaluation, got {eps}")
    if not training:
        assert running_mean is not None and running_var is not None, "evaluation needs running_mean and running_var"
        if records_gradient([input, weight, bias]):  # training may move the statistics before the backward pass
            return batch_norm_eval(input, weight, bias, clone(running_mean), clone(running_var), eps)
        return batch_norm_eval(input, weight, bias, running_mean, running_var, eps)
    if input.ndim >= 2 and input.shape[0] * product(input.shape[2:]) == 1:
        raise ValueError(f"training needs more than one value a channel, got shape {input.shape}")
    if input.ndim >= 2 and is_split(input, [d for d in range(input.ndim) if d != 1]):
        return batch_norm_across_ranks(input, weight, bias, running_mean, running_var, momentum, eps)
    return batch_norm_train(input, weight, bias, running_mean, running_var, momentum, eps)[0]
  doc: |
    Standardizes each channel, then scales and shifts it. Training uses the batch's statistics and moves the
    running ones towards them by ``momentum``; evaluation uses the running ones.
  samples: ["any(4, 3, 5, 2), None, None, any(3), any(3), True", "any(6, 3), fixed(any(3)), fixed(positive(3)), training=True",
            "any(2, 3, 4), fixed(any(3)), fixed(positive(3)), any(3), any(3)", "any(1, 3), None, None, training=True",
            "any(), None, None, training=True, eps=0.0"]

- op: batch_norm_across_ranks
  sig: >-
    (Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, float momentum, float eps)
    -> Tensor
  composite: |
    others = [d for d in range(input.ndim) if d != 1]
    wide = cast(input, widened(input.dtype))
    center = add_up(mean(wide, others))
    centered = wide - along_channels(center, input.ndim)
    variance = add_up(mean(square(centered), others))
    scale = rsqrt(variance + eps) if weight is None else rsqrt(variance + eps) * weight
    scaled = centered * along_channels(scale, input.ndim)
    count = folded_count(input.shape, others)
    if running_mean is not None and count > 0:
        assign_(running_mean, add(running_mean * (1 - momentum), detach(center), alpha=momentum))
    if running_var is not None and count > 0:
        assign_(running_var, add(running_var * (1 - momentum), detach(variance), alpha=momentum * count / (count - 1)))
    return cast(scaled if bias is None else scaled + along_channels(bias, input.ndim), input.dtype)
  doc: Batch normalization with the statistics of a batch that is split across ranks.
  tested_via: [batch_norm]

- op: batch_norm_train
  sig: >-
    (Tensor input, Tensor<wide>? weight, Tensor<wide>? bias, Tensor<wide>?! running_mean, Tensor<wide>?! running_var,
    float momentum, float eps) -> (Tensor out, Tensor<wide> center, Tensor<wide> invstd)
  dtype: same
  accepts: floating
  kernel: batch_norm_train
  widen: true
  dims: "n c *space, c, c, c, c -> n c *space, c, c"
  memory_format: [input]
  grad:
    input, weight, bias: |
      others = [d for d in range(input.ndim) if d != 1]
      scaled = grad if weight is None else grad * along_channels(weight, input.ndim)
      input_grad, standard = standardize_grad(scaled, input, others, eps)
      input_grad, sum(grad * standard, others), sum(grad, others)
    running_mean, running_var: none
  fused_grad:
    input, weight, bias: batch_norm_backward(grad, input, weight, center, invstd)
  doc: Batch normalization with the batch's own statistics.
  tested_via: [batch_norm]

- op: batch_norm_backward
  sig: >-
    (Tensor upstream, Tensor input, Tensor<wide>? weight, Tensor<wide> center, Tensor<wide> invstd)
    -> (Tensor input_grad, Tensor<wide> weight_grad, Tensor<wide> bias_grad)
  dtype: same
  accepts: floating
  kernel: batch_norm_backward
  widen: true
  dims: "n c *space, n c *space, c, c, c -> n c *space, c, c"
  memory_format: [input]
  grad: none
  doc: The three gradients of batch normalization, fused.
  tested_via: [batch_norm]

- op: batch_norm_eval
  sig: >-
    (Tensor input, Tensor<wide>? weight, Tensor<wide>? bias, Tensor<wide> running_mean, Tensor<wide> running_var,
    float eps) -> Tensor
  dtype: same
  accepts: floating
  kernel: batch_norm_eval
  widen: true
  dims: "n c *space, c, c, c, c -> n c *space"
  memory_format: [input]
  grad:
    input: batch_norm_eval(grad, weight, None, zeros_like(running_var), running_var, eps)
    weight: |
      standard = batch_norm_eval(input, None, None, running_mean, running_var, eps)
      sum(grad * standard, [d for d in range(grad.ndim) if d != 1])
    bias: sum(grad, [d for d in range(grad.ndim) if d != 1])
    running_mean, running_var: none
  doc: Batch normalization with given statistics.
  tested_via: [batch_norm]

- op: standardize_grad
  sig: "(Tensor upstream, Tensor input, int[] dim, float eps) -> (Tensor input_grad, Tensor standard)"
  composite: |
    centered = input - mean(input, dim, True)
    invstd = rsqrt(mean(square(centered), dim, True) + eps)
    standard = centered * invstd
    return invstd * (upstream - mean(upstream, dim, True) - standard * mean(upstream * standard, dim, True)), standard
  doc: The gradient through standardizing over ``dim``, and the standardized input.
  tested_via: [batch_norm, layer_norm]

- op: layer_norm
  sig: "(Tensor input, int[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-5) -> Tensor"
  export: [nn.functional, function]
  composite: |
    assert len(normalized_shape) > 0, "normalized_shape cannot be empty"
    return layer_norm_with_statistics(input, normalized_shape, weight, bias, eps)[0]
  doc: Standardizes over the last dimensions, which have ``normalized_shape``, then scales and shifts.
  samples: ["any(3, 20), [20], any(20), any(20)", "any(2, 3, 4), [3, 4]", "any(), [3]"]

- op: layer_norm_with_statistics
  sig: >-
    (Tensor input, int[] normalized_shape, Tensor<wide>? weight, Tensor<wide>? bias, float eps)
    -> (Tensor out, Tensor<wide> center, Tensor<wide> invstd)
  dtype: same
  accepts: floating
  kernel: layer_norm
  widen: true
  dims: "*rows *normalized_shape, *normalized_shape, *normalized_shape -> *rows *normalized_shape, *rows, *rows"
  grad:
    input, weight, bias: |
      scaled = grad if weight is None else grad * weight
      input_grad, standard = standardize_grad(scaled, input, range(-len(normalized_shape), 0), eps)
      input_grad, grad * standard, grad
  fused_grad:
    input, weight, bias: layer_norm_backward(grad, input, normalized_shape, weight, center, invstd)
  doc: Layer normalization, with the statistics that its backward pass needs.
  tested_via: [layer_norm]

- op: layer_norm_backward
  sig: >-
    (Tensor upstream, Tensor input, int[] normalized_shape, Tensor<wide>? weight, Tensor<wide> center,
    Tensor<wide> invstd) -> (Tensor input_grad, Tensor<wide> weight_grad, Tensor<wide> bias_grad)
  dtype: same
  accepts: floating
  kernel: layer_norm_backward
  widen: true
  dims: >-
    *rows *normalized_shape, *rows *normalized_shape, *normalized_shape, *rows, *rows
    -> *rows *normalized_shape, *normalized_shape, *normalized_shape
  contract: [rows]
  grad: none
  doc: The three gradients of layer normalization, fused.
  tested_via: [layer_norm]

- op: rms_norm
  sig: "(Tensor input, int[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor"
  export: [nn.functional, function]
  composite: |
    assert len(normalized_shape) > 0, "normalized_shape cannot be empty"
    precision = 2 ** -52 if input.dtype == float64 else 2 ** -23
    scale = weight if weight is None or weight.dtype == input.dtype else cast(weight, widened(input.dtype))
    return rms_norm_with_statistics(input, normalized_shape, scale, precision if eps is None else eps)[0]
  doc: Divides by the root mean square over the last dimensions, which have ``normalized_shape``, then scales.
  samples: ["any(3, 20), [20], any(20), 0.1", "any(2, 3, 4), [3, 4]", "any(), [3]"]

- op: rms_norm_with_statistics
  sig: "(Tensor input, int[] normalized_shape, Tensor<wide>? weight, float eps) -> (Tensor out, Tensor<wide> inverse)"
  dtype: same
  accepts: floating
  kernel: rms_norm
  widen: true
  dims: "*rows *normalized_shape, *normalized_shape -> *rows *normalized_shape, *rows"
  whole: [normalized_shape]
  grad:
    input, weight: |
      dims = range(-len(normalized_shape), 0)
      factor = rsqrt(mean(square(input), dims, True) + eps)
      unit = input * factor
      scaled = grad if weight is None else grad * weight
      factor * (scaled - unit * mean(scaled * unit, dims, True)), grad * unit
  fused_grad:
    input, weight: rms_norm_backward(grad, input, normalized_shape, weight, inverse)
  doc: RMS normalization, with the factors that its backward pass needs.
  tested_via: [rms_norm]

- op: rms_norm_backward
  sig: >-
    (Tensor upstream, Tensor input, int[] normalized_shape, Tensor<wide>? weight, Tensor<wide> inverse)
    -> (Tensor input_grad, Tensor<wide> weight_grad)
  dtype: same
  accepts: floating
  kernel: rms_norm_backward
  widen: true
  dims: >-
    *rows *normalized_shape, *rows *normalized_shape, *normalized_shape, *rows
    -> *rows *normalized_shape, *normalized_shape
  contract: [rows]
  whole: [normalized_shape]
  grad: none
  doc: The two gradients of RMS normalization, fused.
  tested_via: [rms_norm]

- op: group_norm
  sig: "(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-5) -> Tensor"
  export: [nn.functional, function]
  composite: |
    # The kernel has a cost for each channel, which only a plane of some size repays.
    is_small = input.ndim >= 2 and product(input.shape[2:]) < 16 and input.dtype == widened(input.dtype) and input.numel > 0
    if not is_small or num_groups <= 0 or input.shape[1] % num_groups != 0 or not has_format(input, contiguous_format):
        return group_norm_with_statistics(input, num_groups, weight, bias, eps)[0]
    groups = view(input, [input.shape[0], num_groups, -1])
    rows = flatten(layer_norm(groups, groups.shape[2:], eps=eps), 1)
    if weight is not None:
        rows = rows * over_planes(weight, input.shape, input.dtype)
    if bias is not None:
        rows = rows + over_planes(bias, input.shape, input.dtype)
    return view(rows, input.shape)
  doc: Standardizes each group of channels of each sample, then scales and shifts each channel.
  samples: ["any(2, 6, 3, 5), 3, any(6), any(6)", "any(3, 8), 2, bias=any(8)", "any(2, 2, 9), 1, eps=0.1", "any(2, 5, 3), 2",
            "any(0, 4, 3), 2, any(4)"]

- op: group_norm_with_statistics
  sig: >-
    (Tensor input, int groups, Tensor<wide>? weight, Tensor<wide>? bias, float eps)
    -> (Tensor out, Tensor<wide> center, Tensor<wide> invstd)
  dtype: same
  accepts: floating
  kernel: group_norm
  widen: true
  dims: "n c *space, c, c -> n c *space, n groups, n groups"
  sizes: |
    assert groups > 0 and c % groups == 0, f"{c} channels do not divide into {groups} groups"
  whole: [c, space]
  memory_format: [input]
  grad:
    input, weight, bias: |
      others = [d for d in range(input.ndim) if d != 1]
      rows = [input.shape[0], groups, product(input.shape[1:]) // groups]
      scaled = grad if weight is None else grad * along_channels(weight, input.ndim)
      input_grad, standard = standardize_grad(reshape(scaled, rows), reshape(input, rows), 2, eps)
      reshape(input_grad, input.shape), sum(grad * reshape(standard, input.shape), others), sum(grad, others)
  fused_grad:
    input, weight, bias: group_norm_backward(grad, input, weight, center, invstd)
  doc: Group normalization, with the statistics that its backward pass needs.
  tested_via: [group_norm]

- op: group_norm_backward
  sig: >-
    (Tensor upstream, Tensor input, Tensor<wide>? weight, Tensor<wide> center, Tensor<wide> invstd)
    -> (Tensor input_grad, Tensor<wide> weight_grads, Tensor<wide> bias_grads)
  dtype: same
  accepts: floating
  kernel: group_norm_backward
  widen: true
  dims: "n c *space, n c *space, c, n groups, n groups -> n c *space, n c, n c"
  sizes: |
    assert groups > 0 and c % groups == 0, f"{c} channels do not divide into {groups} groups"
  whole: [c, space]
  memory_format: [input]
  grad: none
  doc: The gradients of group normalization, fused. Those of the parameters have a row for each sample.
  tested_via: [group_norm]

- op: instance_norm
  sig: >-
    (Tensor input, Tensor? running_mean=None, Tensor? running_var=None, Tensor? weight=None, Tensor? bias=None,
    bool use_input_stats=True, float momentum=0.1, float eps=1e-5) -> Tensor
  export: [nn.functional]
  composite: |
    if not use_input_stats:
        return batch_norm(input, running_mean, running_var, weight, bias, False, momentum, eps)
    count = product(input.shape[2:])
    if count == 1:
        raise ValueError(f"expected more than one value for each channel of a sample, got shape {input.shape}")
    standard, center, invstd = group_norm_with_statistics(input, input.shape[1], weight, bias, eps)
    if running_mean is not None:
        assign_(running_mean, lerp(running_mean, mean(center, 0), momentum))
    if running_var is not None:
        variance = clamp_min(1 / square(invstd) - eps, 0)
        assign_(running_var, lerp(running_var, mean(variance, 0) * (count / (count - 1)), momentum))
    return standard
  doc: Standardizes each channel of each sample, then scales and shifts it. Running statistics work as in ``batch_norm``.
  samples: ["any(2, 3, 4, 5), weight=any(3), bias=any(3)", "any(2, 3, 6), fixed(any(3)), fixed(positive(3))",
            "any(2, 3, 4), fixed(any(3)), fixed(positive(3)), use_input_stats=False", "any(2, 3, 1)"]

- op: local_response_norm
  sig: "(Tensor input, int size, float alpha=0.0001, float beta=0.75, float k=1.0) -> Tensor"
  export: [nn.functional]
  composite: |
    if input.ndim < 3:
        raise ValueError(f"expected a batch with channels and at least one more dimension, got shape {input.shape}")
    if input.numel == 0:
        return input
    energy = avg_pool2d(unsqueeze(flatten(square(input), 2), 1), [size, 1], 1, [size // 2, 0])
    return input * reshape(narrow(energy, 2, 0, input.shape[1]) * alpha + k, input.shape) ** -beta
  doc: Divides by ``(k + alpha * m) ** beta``, where ``m`` is the mean square over ``size`` neighbouring channels.
  samples: ["any(2, 5, 3, 2), 3, 0.5", "any(2, 5, 3), 2, 0.5, 0.6, 2.0", "any(3, 4), 2"]

- op: normalize
  sig: "(Tensor input, float p=2.0, int[]? dim=1, float eps=1e-12) -> Tensor"
  export: [nn.functional]
  composite: input / clamp_min(norm(input, p, dim, True), eps)
  doc: Divides by the ``p``-norm along ``dim``, or by ``eps`` if that is larger.
  samples: ["any()", "any(), 1.0, 0", "any(), dim=None"]

- op: softmax
  sig: "(Tensor input, int? dim=None, DType? dtype=None) -> Tensor"
  export: [nn.functional, function, method, special]
  composite: |
    converted = input if dtype is None else cast(input, dtype)
    if input.ndim == 0:
        return squeeze(softmax(unsqueeze(converted, 0), dim))
    return softmax_along(converted, implied_softmax_dim(input.ndim) if dim is None else dim)
  doc: |
    Exponentials, scaled to add up to 1 along ``dim``.

    >>> flow.softmax(flow.tensor([1.0, 2.0]), 0)
    tensor([0.2689, 0.7311], dtype=oneflow.float32)
  samples: ["any(), 1", "any(2, 20, 3), -2", "ints(), 0, dtype=float32", "values(1000, 999, -inf), 0", "any(), 2"]

- op: softmax_along
  sig: "(Tensor input, int dim) -> Tensor"
  dtype: same
  accepts: floating
  kernel: softmax
  widen: true
  dims: "*rest c@dim -> *rest c@dim"
  grad: {input: "out * (grad - sum(grad * out, dim, True))"}
  fused_grad: {input: "softmax_backward(grad, out, dim)"}
  doc: The kernel of ``softmax``.
  tested_via: [softmax]

- op: softmax_backward
  sig: "(Tensor upstream, Tensor output, int dim) -> Tensor"
  dtype: same
  accepts: floating
  kernel: softmax_backward
  widen: true
  dims: "*rest c@dim, *rest c@dim -> *rest c@dim"
  linear: [[upstream]]
  grad: none
  doc: The gradient of ``softmax``, fused.
  tested_via: [softmax]

- op: log_softmax
  sig: "(Tensor input, int? dim=None, DType? dtype=None) -> Tensor"
  export: [nn.functional, function, method, special]
  composite: |
    converted = input if dtype is None else cast(input, dtype)
    if input.ndim == 0:
        return squeeze(log_softmax(unsqueeze(converted, 0), dim))
    return log_softmax_along(converted, implied_softmax_dim(input.ndim) if dim is None else dim)
  doc: |
    The logarithm of ``softmax``, without overflow.

    >>> flow.log_softmax(flow.tensor([1.0, 2.0]), 0)
    tensor([-1.3133, -0.3133], dtype=oneflow.float32)
  samples: ["any(), 1", "any(2, 20, 3), -2", "ints(), 0, dtype=float32", "values(1000, 999, -inf), 0", "any(), 2"]

- op: log_softmax_along
  sig: "(Tensor input, int dim) -> Tensor"
  dtype: same
  accepts: floating
  kernel: log_softmax
  widen: true
  dims: "*rest c@dim -> *rest c@dim"
  grad: {input: "grad - exp(out) * sum(grad, dim, True)"}
  fused_grad: {input: "log_softmax_backward(grad, out, dim)"}
  doc: The kernel of ``log_softmax``.
  tested_via: [log_softmax]

- op: log_softmax_backward
  sig: "(Tensor upstream, Tensor output, int dim) -> Tensor"
  dtype: same
  accepts: floating
  kernel: log_softmax_backward
  widen: true
  dims: "*rest c@dim, *rest c@dim -> *rest c@dim"
  linear: [[upstream]]
  grad: none
  doc: The gradient of ``log_softmax``, fused.
  tested_via: [log_softmax]

- op: softmin
  sig: "(Tensor input, int? dim=None, DType? dtype=None) -> Tensor"
  export: [nn.functional]
  composite: softmax(-input, dim, dtype)
  doc: "``softmax`` of the negated input."
  samples: ["any(), 1"]

- op: gumbel_softmax
  sig: "(Tensor logits, float tau=1.0, bool hard=False, float eps=1e-10, int dim=-1) -> Tensor"
  export: [nn.functional]
  composite: |
    noise = -log(-log(clamp_min(rand_like(logits, dtype=widened(logits.dtype)), 1e-30)))
    soft = cast(softmax((logits + noise) / tau, dim), logits.dtype)
    if not hard:
        return soft
    return scatter_(zeros_like(soft), dim, argmax(soft, dim, True), 1) + (soft - detach(soft))
  doc: |
    A differentiable draw from ``softmax(logits)``, which is sharper for a lower ``tau``. With ``hard`` it is one-hot, but
    has the gradient of the soft draw. ``eps`` has no effect.
  oracle: metadata
  samples: ["any()", "any(3, 4), 0.5, True, dim=0"]

# Distances

- op: cosine_similarity
  sig: "(Tensor x1, Tensor x2, int dim=1, float eps=1e-8) -> Tensor"
  export: [nn.functional, function]
  composite: |
    assert eps >= 0, f"eps cannot be negative, got {eps}"
    dtype = result_type([x1, x2])
    both = broadcast_tensors([cast(x1, widened(dtype)), cast(x2, widened(dtype))])
    lengths = [clamp_min(norm(vectors, 2, dim), eps) for vectors in both]
    return cast(sum(both[0] * both[1], dim) / lengths[0] / lengths[1], dtype)
  doc: The cosine of the angle between vectors along ``dim``. A length below ``eps`` counts as ``eps``.
  samples: ["any(), any()", "any(2, 3, 1), any(3, 4), -1", "values(0, 0), values(1, 2), 0"]

- op: pairwise_distance
  sig: "(Tensor x1, Tensor x2, float p=2.0, float eps=1e-6, bool keepdim=False) -> Tensor"
  export: [nn.functional, function]
  composite: norm(x1 - x2 + eps, p, -1, keepdim)
  doc: The ``p``-norm of ``x1 - x2 + eps`` along the last dimension.
  samples: ["any(), any()", "any(), any(4), 1.0, keepdim=True"]

- op: pdist
  sig: "(Tensor input, float p=2.0) -> Tensor"
  export: [nn.functional, function]
  composite: |
    assert input.ndim == 2 and p >= 0, f"expected a matrix and a p of at least 0, got shape {input.shape} and {p}"
    count = input.shape[0]
    # Each band of rows meets only those from its own start on.
    height = larger((count + 7) // 8, 32)
    parts = [pairs_with_later(narrow(input, 0, start, count - start), height, p) for start in range(0, larger(count, 1), height)]
    return cat(parts)
  doc: The ``p``-norm distance of each row from every later row.
  samples: ["any(4, 3)", "any(3, 2), 3.0", "any(1, 3)", "any(3)", "fixed(any(70, 3)), 1.0"]

- op: pairs_with_later
  sig: "(Tensor input, int most, float p) -> Tensor"
  composite: |
    count = input.shape[0]
    height = larger(smaller(most, count - 1), 0)
    is_later = triu(ones([height, count], dtype=bool, device=input.device), 1)
    distances = row_distances(narrow(input, 0, 0, height), input, p)
    return take_masked(distances, is_later, height * count - height * (height + 1) // 2)
  doc: The distances from each of the first ``most`` rows to all rows after it.
  tested_via: [pdist]

- op: bilinear
  sig: "(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor"
  export: [nn.functional, function]
  composite: |
    fits = weight.ndim == 3 and input1.ndim > 0 and input1.shape[-1] == weight.shape[1]
    assert fits and input2.shape == [*input1.shape[:-1], weight.shape[2]], (
        f"a weight of shape {weight.shape} does not fit inputs of shapes {input1.shape} and {input2.shape}")
    halfway = unflatten(linear(input2, flatten(weight, 0, 1)), -1, weight.shape[:2])
    forms = sum(halfway * unsqueeze(input1, -2), -1, dtype=result_type([halfway, input1]))
    return forms if bias is None else forms + bias
  doc: "``input1 @ weight[k] @ input2 + bias[k]`` for each output feature ``k``."
  samples: ["any(2, 3), any(2, 4), any(5, 3, 4), any(5)", "any(3), any(2), any(1, 3, 2)", "any(2, 3), any(1, 4), any(5, 3, 4)"]

# Losses. `size_average` and `reduce` are the old spelling of `reduction`.

- op: reduce_loss
  sig: "(Tensor loss, str reduction, bool? size_average=None, bool? reduce=None, Tensor? weights=None) -> Tensor"
  composite: |
    if reduce is not None and not reduce:
        return loss
    if size_average is not None or reduce is not None:
        reduction = "mean"
        if size_average is not None and not size_average:
            reduction = "sum"
    if reduction == "none":
        return loss
    if reduction == "sum":
        return sum(loss)
    if reduction != "mean":
        raise ValueError(f"reduction must be 'none', 'mean' or 'sum', got '{reduction}'")
    if weights is None:
        return mean(loss)
    return cast(sum(loss, dtype=widened(loss.dtype)) / sum(weights, dtype=widened(loss.dtype)), loss.dtype)
  doc: Applies a loss's ``reduction``. With ``weights``, the mean divides by their total.
  tested_via: [mse_loss, nll_loss]

- op: squared_error
  sig: "(Tensor input, Tensor target) -> Tensor"
  dtype: promote
  accepts: numeric
  map: out = square(input - target)
  grad: {input: 2 * grad * (input - target), target: 2 * grad * (target - input)}
  doc: The square of the difference.
  tested_via: [mse_loss]

- op: weigh_elements
  sig: "(Tensor loss, Tensor? weight) -> Tensor"
  composite: |
    if weight is None:
        return loss
    assert is_broadcastable_to(weight.shape, loss.shape), f"a weight of shape {weight.shape} does not fit {loss.shape}"
    return loss * weight
  doc: Multiplies a loss by a weight, if there is one.
  tested_via: [mse_loss]

- op: mse_loss
  sig: >-
    (Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction='mean',
    Tensor? weight=None) -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    check_elementwise_weight(input, weight)
    return reduce_loss(weigh_elements(squared_error(input, target), weight), reduction, size_average, reduce, weight)
  doc: The squared difference.
  samples: ["any(), any()", "any(), any(), reduction='none'", "any(), any(), reduction='max'", "any(), any(), False",
            "any(), any(), reduce=False", "any(), any(), weight=positive()", "any(), any(), weight=positive(4)"]

- op: l1_loss
  sig: >-
    (Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction='mean',
    Tensor? weight=None) -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    check_elementwise_weight(input, weight)
    return reduce_loss(weigh_elements(abs(input - target), weight), reduction, size_average, reduce, weight)
  doc: The absolute difference.
  samples: ["any(), any()", "any(), any(), reduction='sum'", "any(), any(), weight=positive()"]

- op: smooth_l1_loss
  sig: >-
    (Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction='mean', float beta=1.0)
    -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    assert beta >= 0, f"beta cannot be negative, got {beta}"
    loss = abs(input - target) if beta == 0 else huber_error(input, target, beta, 1 / beta)
    return reduce_loss(loss, reduction, size_average, reduce)
  doc: The absolute difference, rounded off to a parabola within ``beta`` of zero.
  samples: ["any(), any()", "any(), any(), reduction='none', beta=0.3", "any(), any(), beta=0.0", "any(), any(), beta=-1.0"]

- op: huber_loss
  sig: "(Tensor input, Tensor target, str reduction='mean', float delta=1.0, Tensor? weight=None) -> Tensor"
  export: [nn.functional]
  autocast: float32
  composite: |
    assert delta > 0, f"delta must be positive, got {delta}"
    check_elementwise_weight(input, weight)
    return reduce_loss(weigh_elements(huber_error(input, target, delta, 1), weight), reduction)
  doc: Half the squared difference within ``delta`` of zero, continued by straight lines.
  samples: ["any(), any()", "any(), any(), 'none', 0.3", "any(), any(), weight=positive()", "any(), any(), delta=0.0"]

- op: huber_error
  sig: "(Tensor input, Tensor target, float delta, float scale) -> Tensor"
  dtype: floating
  map: |
    error = abs(input - target)
    out = scale * where(error < delta, 0.5 * error * error, delta * (error - 0.5 * delta))
  grad:
    input: grad * scale * hardtanh(input - target, -delta, delta)
    target: grad * scale * hardtanh(target - input, -delta, delta)
  doc: Huber's function of the difference, times ``scale``.
  tested_via: [huber_loss, smooth_l1_loss]

- op: binary_cross_entropy
  sig: >-
    (Tensor input, Tensor target, Tensor? weight=None, bool? size_average=None, bool? reduce=None, str reduction='mean')
    -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    if input.shape != target.shape:
        raise ValueError(f"input has shape {input.shape}, but target has {target.shape}")
    loss = reduce_loss(weigh_elements(bernoulli_cross_entropy(input, target), weight), reduction, size_average, reduce)
    if input.numel == 0:
        return loss
    valid = [(amin(detach(chances)) >= 0) & (amax(detach(chances)) <= 1) for chances in [input, target]]
    return loss * check_condition(valid[0] & valid[1], "the input and target of binary_cross_entropy must lie between 0 and 1")
  doc: The cross-entropy between the probabilities ``input`` and ``target``. Logarithms stop at -100.
  samples: ["unit(), unit()", "unit(), unit(), fixed(positive(4)), reduction='none'", "any(), unit()", "unit(), unit(4)",
            "fixed(values(0, 1, 1)), fixed(values(1, 1, 0)), reduction='none'"]

- op: bernoulli_cross_entropy
  sig: "(Tensor input, Tensor target) -> Tensor"
  dtype: same
  accepts: floating
  map: out = (target - 1) * clamp_min(log1p(-input), -100) - target * clamp_min(log(input), -100)
  grad:
    input: grad * (input - target) / clamp_min(input * (1 - input), 1e-12)
    target: grad * (clamp_min(log1p(-input), -100) - clamp_min(log(input), -100))
  doc: The elements of ``binary_cross_entropy``.
  tested_via: [binary_cross_entropy]

- op: check_condition
  sig: "(Tensor<bool> condition, str message) -> Tensor<bool>"
  dtype: same
  kernel: check_condition
  dims: " -> "
  doc: |
    True, but raises unless a 0-d condition holds. Unlike an assertion, it needs no value while a graph is traced. The
    graph keeps the check only if its result is used.
  tested_via: [binary_cross_entropy]

- op: binary_cross_entropy_with_logits
  sig: >-
    (Tensor input, Tensor target, Tensor? weight=None, bool? size_average=None, bool? reduce=None, str reduction='mean',
    Tensor? pos_weight=None) -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    if input.shape != target.shape:
        raise ValueError(f"input has shape {input.shape}, but target has {target.shape}")
    loss = logit_cross_entropy(input, target, 1) if pos_weight is None else logit_cross_entropy(input, target, pos_weight)
    return reduce_loss(weigh_elements(loss, weight), reduction, size_average, reduce)
  doc: The cross-entropy between ``sigmoid(input)`` and the probabilities ``target``.
  samples: ["any(), unit()", "any(), unit(), fixed(positive(4)), reduction='none', pos_weight=fixed(positive(4))",
            "values(-200, 200, 0), values(1, 1, 0)"]

- op: logit_cross_entropy
  sig: "(Tensor input, Tensor target, Tensor|Scalar pos_weight) -> Tensor"
  dtype: promote
  accepts: floating
  map: |
    tail = log1p(exp(-abs(input)))
    out = pos_weight * target * (relu(-input) + tail) + (1 - target) * (relu(input) + tail)
  grad:
    input: |
      positive = pos_weight * target
      grad * ((positive + 1 - target) * sigmoid(input) - positive)
    target: grad * (logsigmoid(-input) - pos_weight * logsigmoid(input))
    pos_weight: -grad * target * logsigmoid(input)
  doc: The elements of ``binary_cross_entropy_with_logits``.
  tested_via: [binary_cross_entropy_with_logits]

- op: binary_cross_entropy_with_logits_loss
  sig: "(Tensor input, Tensor target, Tensor? weight=None, Tensor? pos_weight=None, str reduction='mean') -> Tensor"
  composite: binary_cross_entropy_with_logits(input, target, weight, reduction=reduction, pos_weight=pos_weight)
  doc: "``binary_cross_entropy_with_logits``, as OneFlow's libraries call it."
  oracle: torch.nn.functional.binary_cross_entropy_with_logits
  samples: ["any(), unit(), reduction='sum'"]

- op: kl_div
  sig: >-
    (Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction='mean',
    bool log_target=False) -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    loss = exp(target) * (target - input) if log_target else relative_entropy(input, target)
    if reduction == "batchmean" and size_average is None and reduce is None:
        return sum(loss) / product(input.shape[:1])
    return reduce_loss(loss, reduction, size_average, reduce)
  doc: |
    The Kullback-Leibler divergence of the log-probabilities ``input`` from ``target``. The reduction ``"batchmean"`` gives
    its mean over the batch.
  samples: ["any(), unit(), reduction='batchmean'", "any(), any(), reduction='none', log_target=True",
            "values(-1, -2), fixed(values(0, 1))"]

- op: relative_entropy
  sig: "(Tensor input, Tensor target) -> Tensor"
  dtype: promote
  accepts: floating
  map: out = target * (log(where(target == 0, 1, target)) - input)
  grad: {input: -grad * target, target: grad * (log(target) + 1 - input)}
  doc: The elements of ``kl_div``.
  tested_via: [kl_div]

- op: poisson_nll_loss
  sig: >-
    (Tensor input, Tensor target, bool log_input=True, bool full=False, bool? size_average=None, float eps=1e-8,
    bool? reduce=None, str reduction='mean') -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    loss = exp(input) - target * input if log_input else input - target * log(input + eps)
    if full:
        counts = clamp_min(target, 1)
        loss = loss + where(target > 1, counts * log(counts) - counts + 0.5 * log(2 * pi * counts), 0)
    return reduce_loss(loss, reduction, size_average, reduce)
  doc: Minus the log-likelihood of counts under Poisson rates. ``full`` adds Stirling's term for the counts' factorials.
  samples: ["any(), positive()", "positive(), positive(), False, True, reduction='none'"]

- op: gaussian_nll_loss
  sig: "(Tensor input, Tensor target, Tensor|Scalar var, bool full=False, float eps=1e-6, str reduction='mean') -> Tensor"
  export: [nn.functional]
  composite: |
    given = full([], var, dtype=input.dtype) if var.is_weak else var
    if var.ndim > 0 and var.shape == input.shape[:-1]:
        given = unsqueeze(var, -1)
    if given.ndim > 0 and (given.ndim != input.ndim or not is_broadcastable_to(given.shape, input.shape)):
        raise ValueError(f"var of shape {var.shape} does not fit an input of shape {input.shape}")
    given = given * check_condition(all(given >= 0), "the var of gaussian_nll_loss cannot be negative")
    # The bound on the variance does not stop its gradient.
    bounded = clamp_min(detach(given), eps) + (given - detach(given))
    loss = 0.5 * (log(bounded) + square(input - target) / bounded)
    return reduce_loss(loss + 0.9189385332046727 if full else loss, reduction)
  doc: Minus the log-likelihood of ``target`` under normal distributions. ``full`` adds the constant term.
  samples: ["any(), any(), positive()", "any(), any(), positive(3), True, 1.0, 'none'", "any(), any(), 0.5",
            "any(), any(), positive(4)"]

- op: soft_margin_loss
  sig: "(Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction='mean') -> Tensor"
  export: [nn.functional]
  autocast: float32
  composite: reduce_loss(softplus(-input * target, 1, inf), reduction, size_average, reduce)
  doc: The logistic loss for targets of 1 and -1.
  samples: ["any(4), fixed(values(1, -1, -1, 1))", "any(), fixed(any())"]

- op: hinge_embedding_loss
  sig: >-
    (Tensor input, Tensor target, float margin=1.0, bool? size_average=None, bool? reduce=None, str reduction='mean')
    -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    loss = where(target != 1, clamp_min(margin - input, 0), 0) + where(target != -1, input, 0)
    return reduce_loss(loss, reduction, size_average, reduce)
  doc: The distance ``input`` where the target is 1, and what it lacks of ``margin`` where the target is -1.
  samples: ["any(), indices(1, -1, -1, 1), 0.5"]

- op: margin_ranking_loss
  sig: >-
    (Tensor input1, Tensor input2, Tensor target, float margin=0.0, bool? size_average=None, bool? reduce=None,
    str reduction='mean') -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    assert input1.ndim == input2.ndim == target.ndim, f"the shapes {input1.shape}, {input2.shape} and {target.shape} differ in rank"
    return reduce_loss(clamp_min(margin - target * (input1 - input2), 0), reduction, size_average, reduce)
  doc: How far ``input1`` is from exceeding ``input2`` by ``margin`` where the target is 1, and the reverse where it is -1.
  samples: ["any(4), any(4), indices(1, -1, -1, 1), 0.5", "any(), any(), indices(1, -1, -1, 1)",
            "any(), any(), fixed(any())"]

- op: cosine_embedding_loss
  sig: >-
    (Tensor input1, Tensor input2, Tensor target, float margin=0.0, bool? size_average=None, bool? reduce=None,
    str reduction='mean') -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    fits = target.ndim <= 1 and input1.ndim == input2.ndim == target.ndim + 1
    assert fits, f"expected a vector for each target, got shapes {input1.shape}, {input2.shape} and {target.shape}"
    cosine = sum(input1 * input2, -1) / sqrt((sum(square(input1), -1) + 1e-12) * (sum(square(input2), -1) + 1e-12))
    loss = where(target == 1, 1 - cosine, where(target == -1, clamp_min(cosine - margin, 0), 0))
    return reduce_loss(loss, reduction, size_average, reduce)
  doc: One less the cosine of two vectors where the target is 1, and its excess over ``margin`` where the target is -1.
  samples: ["any(4, 3), any(4, 3), indices(1, -1, -1, 1), -0.3", "any(3), any(3), indices(1)"]

- op: triplet_margin_loss
  sig: >-
    (Tensor anchor, Tensor positive, Tensor negative, float margin=1.0, float p=2.0, float eps=1e-6, bool swap=False,
    bool? size_average=None, bool? reduce=None, str reduction='mean') -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    if margin <= 0:
        raise ValueError(f"margin must be positive, got {margin}")
    assert anchor.ndim == positive.ndim == negative.ndim, f"the shapes {anchor.shape}, {positive.shape} and {negative.shape} differ in rank"
    far = pairwise_distance(anchor, negative, p, eps)
    if swap:
        far = minimum(far, pairwise_distance(positive, negative, p, eps))
    return reduce_loss(clamp_min(margin + pairwise_distance(anchor, positive, p, eps) - far, 0), reduction, size_average, reduce)
  doc: |
    How far ``positive`` is from being nearer to ``anchor`` than ``negative`` is, by ``margin``. With ``swap``, the distance
    of ``negative`` is from the nearer of the other two.
  samples: ["any(), any(), any()", "any(), any(), any(), 2.0, 1.0, swap=True, reduction='none'", "any(), any(), any(), 0.0"]

- op: multi_margin_loss
  sig: >-
    (Tensor input, Tensor target, int p=1, float margin=1.0, Tensor? weight=None, bool? size_average=None, bool? reduce=None,
    str reduction='mean') -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    if p not in (1, 2):
        raise ValueError(f"p must be 1 or 2, got {p}")
    if input.ndim == 0 or input.ndim == target.ndim == 1:
        return multi_margin_loss(unsqueeze(input, 0), target, p, margin, weight, size_average, reduce, reduction)
    fits = input.ndim <= 2 and target.ndim <= 1 and target.numel == product(input.shape[:-1])
    assert fits, f"expected a class for each row of shape {input.shape}, got a target of shape {target.shape}"
    places = reshape(target, [*input.shape[:-1], 1])
    excess = scatter_(clamp_min(margin - gather(input, -1, places) + input, 0), -1, places, 0)
    loss = mean(excess if p == 1 else square(excess), -1)
    if weight is not None:
        assert weight.shape == input.shape[-1:], f"weight must have shape {input.shape[-1:]}, got {weight.shape}"
        loss = loss * take_slices(weight, [squeeze(places, -1)], 0, False)
    return reduce_loss(loss, reduction, size_average, reduce)
  doc: The mean hinge loss, to the power ``p``, of the target class against each other class.
  samples: ["any(), index(4, 3)", "any(), index(4, 3), 2, 0.5, fixed(positive(4)), reduction='none'", "any(4), index(4)",
            "any(), indices(0, 1, 4)", "any(4), indices(1), reduction='none'", "scalar(), index(1)"]

- op: multilabel_margin_loss
  sig: "(Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction='mean') -> Tensor"
  export: [nn.functional]
  autocast: float32
  composite: |
    if input.ndim == 0:
        return multilabel_margin_loss(flatten(input), flatten(target), size_average, reduce, reduction)
    fits = input.ndim <= 2 and target.shape == input.shape
    assert fits, f"expected rows of one shape, got shapes {input.shape} and {target.shape}"
    assert input.shape[-1] > 0, f"expected at least one class, got shape {input.shape}"
    scores = cast(input, widened(input.dtype))
    counts = count_violations(detach(scores), target)
    loss = sum(where(counts == 0, 0, counts * scores) + relu(counts), -1) / input.shape[-1]
    return reduce_loss(cast(loss, input.dtype), reduction, size_average, reduce)
  doc: The hinge loss of each target class against each other class. A row of ``target`` lists classes up to its first -1.
  samples: ["any(4), indices(3, 0, -1, 1)", "any(), index(4, 3, 4), reduction='none'", "scalar(), index(1)"]

- op: count_violations
  sig: "(Tensor input, Tensor<int64> target) -> Tensor"
  dtype: same
  accepts: floating
  kernel: count_violations
  widen: true
  dims: "*rows c, *rows c -> *rows c"
  whole: [c]
  grad: none
  doc: The slope in each score of the hinge losses that ``multilabel_margin_loss`` adds up.
  tested_via: [multilabel_margin_loss]

- op: multilabel_soft_margin_loss
  sig: >-
    (Tensor input, Tensor target, Tensor? weight=None, bool? size_average=None, bool? reduce=None, str reduction='mean')
    -> Tensor
  export: [nn.functional]
  composite: reduce_loss(mean(weigh_elements(logit_cross_entropy(input, target, 1), weight), -1), reduction, size_average, reduce)
  doc: For each row, the mean of ``binary_cross_entropy_with_logits`` over its classes.
  samples: ["any(), unit()", "any(), unit(), fixed(positive(4)), reduction='none'"]

- op: nll_loss
  sig: >-
    (Tensor input, Tensor target, Tensor? weight=None, bool? size_average=None, int ignore_index=-100, bool? reduce=None,
    str reduction='mean') -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    if input.ndim == 1 and target.shape == [1]:
        return nll_loss(input, squeeze(target), weight, size_average, ignore_index, reduce, reduction)
    check_class_targets(input.shape, target.shape, target.dtype)
    lift = input.ndim == 1
    losses = pick_classes(unsqueeze(input, 0) if lift else input, cast(unsqueeze(target, 0) if lift else target, int64), ignore_index)
    losses = squeeze(losses, 0) if lift else losses
    weights = target_weights(input, target, weight, ignore_index)
    return reduce_loss(losses if weight is None else losses * weights, reduction, size_average, reduce, weights)
  doc: Minus the log-probability that ``input`` gives to each target class.
  samples: ["any(), index(4, 3)", "any(2, 3, 4), index(3, 2, 4), fixed(positive(3)), ignore_index=1", "any(4), index(4)",
            "any(), indices(0, 4, 1)", "any(), index(4, 2)", "any(4), indices(1), reduction='none'"]

- op: pick_classes
  sig: "(Tensor input, Tensor<int64> target, int ignore_index) -> Tensor"
  rewrite: |
    # Neither widening a large input nor gathering a split one is worth it for a few of its elements.
    if input.dtype != widened(input.dtype) or is_split(input, [1]):
        kept = target != ignore_index
        classes = take_slices(arange(input.shape[1]), [target * kept], 0, False)
        return where(kept, -squeeze(gather(input, 1, unsqueeze(classes, 1)), 1), 0)
  dtype: same
  accepts: floating
  kernel: pick_classes
  dims: "n c *space, n *space -> n *space"
  linear: [[input]]
  grad:
    input: |
      kept = target != ignore_index
      scatter_add_(new_zeros(grad, input.shape), 1, unsqueeze(target * kept, 1), unsqueeze(where(kept, -grad, 0), 1))
  doc: Minus the element of each target's class, or 0 where it is ignored. Raises if a class does not exist.
  tested_via: [nll_loss]

- op: target_weights
  sig: "(Tensor input, Tensor target, Tensor? weight, int ignore_index) -> Tensor"
  composite: |
    kept = target != ignore_index
    if weight is None:
        return kept
    count = input.shape[class_dim(input.shape)]
    assert weight.shape == [count], f"weight must have shape [{count}], got {weight.shape}"
    return where(kept, take_slices(weight, [cast(target, int64) * kept], 0, False), 0)
  doc: The weight of each target's class, or 0 where it is ignored.
  tested_via: [nll_loss]

- op: cross_entropy
  sig: >-
    (Tensor input, Tensor target, Tensor? weight=None, bool? size_average=None, int ignore_index=-100, bool? reduce=None,
    str reduction='mean', float label_smoothing=0.0) -> Tensor
  export: [nn.functional]
  autocast: float32
  composite: |
    assert 0 <= label_smoothing <= 1, f"label_smoothing must lie between 0 and 1, got {label_smoothing}"
    if input.ndim == 1 and target.shape == [1] and not is_floating(target.dtype):
        return cross_entropy(input, squeeze(target), weight, size_average, ignore_index, reduce, reduction, label_smoothing)
    classes = class_dim(input.shape)
    # Transposing the classes to the end would cost more than the fused kernel saves.
    has_rows = input.ndim <= 2 or not has_format(input, contiguous_format)
    if has_rows and weight is None and label_smoothing == 0 and not is_floating(target.dtype):
        check_class_targets(input.shape, target.shape, target.dtype)
        labels = cast(target, int64)
        if input.ndim == 2:
            return reduce_loss(cross_entropy_of_rows(input, labels, ignore_index)[0], reduction, size_average, reduce, labels != ignore_index)
        loss = cross_entropy_of_rows(as_rows(movedim(input, classes, -1)), flatten(labels), ignore_index)[0]
        return reduce_loss(view(loss, target.shape), reduction, size_average, reduce, labels != ignore_index)
    scores = log_softmax(input, classes)
    weighted = scores if weight is None else scores * along_channels(weight, input.ndim)
    evenly = label_smoothing / input.shape[classes]
    if is_floating(target.dtype):
        assert ignore_index < 0, f"probabilities have no class to ignore, got ignore_index {ignore_index}"
        assert target.shape == input.shape, f"probabilities must have the shape {input.shape}, got {target.shape}"
        shares = target if label_smoothing == 0 else target * (1 - label_smoothing) + evenly
        return reduce_loss(-sum(weighted * shares, classes), reduction, size_average, reduce)
    loss = nll_loss(scores, target, weight, ignore_index=ignore_index, reduction="none")
    if label_smoothing > 0:
        loss = (1 - label_smoothing) * loss - where(target == ignore_index, 0, evenly * sum(weighted, classes))
    return reduce_loss(loss, reduction, size_average, reduce, target_weights(input, target, weight, ignore_index))
  doc: |
    The cross-entropy between ``softmax(input)`` and ``target``, which holds class numbers or probabilities.
    Classes run along dimension 1.

    >>> flow.nn.functional.cross_entropy(flow.zeros(1, 4), flow.tensor([2]))
    tensor(1.3863, dtype=oneflow.float32)
  samples: ["any(5, 20), index(20, 5)", "any(2, 3, 4), index(3, 2, 4), ignore_index=0, reduction='none'", "any(4), index(4)",
            "any(), index(4, 3), fixed(positive(4)), ignore_index=2, label_smoothing=0.2",
            "any(), unit(), label_smoothing=0.1, reduction='sum'", "any(), indices(0, 1, 4)", "any(), index(4, 2)",
            "any(), index(4, 3, 2)", "any(2, 3, 4), index(3, 2, 5)", "any(), index(4, 3), None, False",
            "any(4), indices(1)", "any(), unit(), ignore_index=1"]

- op: cross_entropy_of_rows
  sig: "(Tensor input, Tensor<int64> target, int ignore_index) -> (Tensor loss, Tensor<wide> normalizer)"
  rewrite: |
    if is_split(input, [1]):
        wide = cast(input, widened(input.dtype))
        ignored = target == ignore_index
        wanted = take_slices(arange(input.shape[1]), [where(ignored, 0, target)], 0, False)
        hit = unsqueeze(wanted, 1) == arange(input.shape[1], device=device_along(input.layout, 1))
        normalizer = logsumexp(wide, 1)
        return cast(where(ignored, 0, normalizer - sum(where(hit, wide, 0), 1)), input.dtype), normalizer
  dtype: same
  accepts: floating
  kernel: cross_entropy
  widen: true
  dims: "n c, n -> n, n"
  grad:
    input: |
      hit = cast(unsqueeze(target, 1) == arange(input.shape[1]), input.dtype)
      unsqueeze(where(target == ignore_index, 0, grad), 1) * (softmax(input, 1) - hit)
  fused_grad: {input: "cross_entropy_backward(grad, input, target, normalizer, ignore_index)"}
  doc: Each row's loss and ``logsumexp``, without storing the probabilities.
  tested_via: [cross_entropy]

- op: cross_entropy_backward
  sig: "(Tensor upstream, Tensor input, Tensor<int64> target, Tensor<wide> normalizer, int ignore_index) -> Tensor"
  dtype: same
  accepts: floating
  kernel: cross_entropy_backward
  widen: true
  dims: "n, n c, n, n -> n c"
  linear: [[upstream]]
  whole: [c]
  grad: none
  doc: The gradient of cross-entropy, fused.
  tested_via: [cross_entropy]

- op: sparse_softmax_cross_entropy
  sig: "(Tensor logits, Tensor label) -> Tensor"
  composite: |
    assert logits.ndim > 0 and not is_floating(label.dtype), f"expected rows and class numbers, got {logits.shape} and {label.dtype}"
    assert label.shape == logits.shape[:-1], f"logits of shape {logits.shape} do not fit labels of shape {label.shape}"
    loss = cross_entropy(as_rows(logits), flatten(cast(label, int64)), ignore_index=-9223372036854775807, reduction="none")
    return reshape(loss, label.shape)
  doc: The cross-entropy of each row of ``logits``, whose last dimension holds the classes, with its class number.
  oracle: "lambda logits, label: -logits.log_softmax(-1).gather(-1, label[..., None])[..., 0]"
  samples: ["any(), index(4, 3)", "any(2, 3, 5), index(5, 2, 3)"]

- op: combined_margin_loss
  sig: "(Tensor x, Tensor label, float m1=1.0, float m2=0.0, float m3=0.0) -> Tensor"
  composite: |
    assert x.ndim == 2 and label.shape == x.shape[:1], f"expected a label for each row, got shapes {x.shape} and {label.shape}"
    places = unsqueeze(label, 1)
    cosines = gather(x, 1, places)
    return scatter(x, 1, places, (cosines if m1 == 1 and m2 == 0 else cos(m1 * acos(cosines) + m2)) - m3)
  doc: Replaces the cosine of each row's labelled class with ``cos(m1 * angle + m2) - m3``.
  oracle: |
    lambda x, label, m1, m2, m3: torch.where(
        torch.nn.functional.one_hot(label, x.shape[1]) == 1, (m1 * x.acos() + m2).cos() - m3, x)
  samples: ["unit(), index(4, 3), 0.3, 0.5, 0.4", "unit(), index(4, 3), 1.0, 0.0, 0.35"]

- op: ctc_losses
  sig: >-
    (Tensor log_probs, Tensor<int64> targets, Tensor<int64> input_lengths, Tensor<int64> target_lengths, int blank)
    -> Tensor
  autocast: float32
  dtype: same
  accepts: floating
  kernel: ctc_loss
  widen: true
  dims: "t n c, n s, n, n -> n"
  sizes: |
    assert 0 <= blank < c, f"blank {blank} is not one of {c} classes"
  grad: {log_probs: "ctc_losses_backward(grad, log_probs, targets, input_lengths, target_lengths, blank)"}
  doc: |
    For each sequence, minus the log-probability of all its alignments with a row of ``targets``. As in PyTorch, the
    gradient takes it for granted that ``log_probs`` comes from ``log_softmax``.
  oracle: "lambda *arguments: torch.nn.functional.ctc_loss(*arguments, reduction='none')"
  samples: ["any(7, 3, 4), index(3, 3, 3), indices(7, 6, 4), indices(3, 2, 0), 3",
            "any(4, 1, 3), index(2, 1, 2), indices(5), indices(2), 2"]

- op: ctc_losses_backward
  sig: >-
    (Tensor upstream, Tensor log_probs, Tensor<int64> targets, Tensor<int64> input_lengths, Tensor<int64> target_lengths,
    int blank) -> Tensor
  dtype: same
  accepts: floating
  kernel: ctc_loss_backward
  widen: true
  dims: "n, t n c, n s, n, n -> t n c"
  sizes: |
    assert 0 <= blank < c, f"blank {blank} is not one of {c} classes"
  whole: [t, c]
  grad:
    upstream, log_probs: raise NotImplementedError("the CTC loss has no second derivative")
  doc: The gradient of the CTC loss.
  tested_via: [ctc_losses]

# Bags of embeddings. Entry i puts the row rows[i] of a table into the bag bags[i], unless either is -1.

- op: sum_bags
  sig: "(Tensor table, Tensor<int64> rows, Tensor<int64> bags, Tensor? factors, int count) -> Tensor"
  dtype: same
  accepts: floating
  kernel: sum_bags
  widen: true
  dims: "v d, n, n, n -> count d"
  contract: [n]
  linear: [[table]]
  grad:
    table: sum_bags(grad, bags, rows, factors, table.shape[0])
    factors: |
      products = index_select(table, 0, clamp_min(rows, 0)) * index_select(grad, 0, clamp_min(bags, 0))
      where((rows < 0) | (bags < 0), 0, sum(products, 1))
  doc: The total of each of ``count`` bags, with a factor for each entry.
  oracle: |
    lambda table, rows, bags, factors, count: table.new_zeros(count + 1, table.shape[1]).index_add(
        0, bags % (count + 1), table[rows] * factors[:, None])[:count]
  samples: ["any(5, 3), index(5, 6), indices(0, 2, 2, -1, 0, 2), any(6), 3"]

- op: find_bag_maxima
  sig: "(Tensor table, Tensor<int64> rows, Tensor<int64> bags, int count) -> Tensor<int64>"
  dtype: same
  accepts: floating
  kernel: find_bag_maxima
  widen: true
  dims: "v d, n, n -> count d"
  doc: For each of ``count`` bags and each column, the row with the largest element, or -1 if the bag is empty.
  oracle: "lambda table, rows, bags, count: torch.stack([rows[bags == i][table[rows[bags == i]].argmax(0)] for i in range(count)])"
  samples: ["any(9, 3), index(9, 6), indices(0, 1, 1, -1, 0, 1), 2"]

# Attention and recurrence

- op: scaled_dot_product_attention
  sig: >-
    (Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *,
    float? scale=None, bool enable_gqa=False) -> Tensor
  export: [nn.functional]
  autocast: low
  composite: |
    least = smaller(query.ndim, smaller(key.ndim, value.ndim))
    assert least >= (3 if enable_gqa else 2), f"query {query.shape}, key {key.shape} or value {value.shape} lacks dimensions"
    if enable_gqa:
        key = repeat_heads(key, query.shape[-3])
        value = repeat_heads(value, query.shape[-3])
    factor = larger(query.shape[-1], 1) ** -0.5 if scale is None else scale
    mask = attn_mask
    if attn_mask is not None:
        assert attn_mask.dtype in (bool, float32, query.dtype), f"attn_mask is {attn_mask.dtype}, but query is {query.dtype}"
        mask = cast(where(attn_mask, 0.0, -inf) if attn_mask.dtype == bool else attn_mask, widened(query.dtype))
    if dropout_p != 0:
        return matmul(dropout(attention_weights(query, key, mask, is_causal, factor), dropout_p), value)
    batch = broadcast_shapes(query.shape[:-2], broadcast_shapes(key.shape[:-2], value.shape[:-2]))
    if attn_mask is not None:
        mask = as_heads(expand(mask, [*batch, query.shape[-2], key.shape[-2]]), batch)
    mixed = attention(as_heads(query, batch), as_heads(key, batch), as_heads(value, batch), mask, is_causal, factor)[0]
    return mixed if len(batch) == 2 else reshape(mixed, [*batch, *mixed.shape[2:]])
  doc: |
    ``softmax(query @ key.mT * scale + attn_mask) @ value``. Without dropout it works in tiles and never holds the
    scores. A bool mask is True where attending is allowed.
  samples: ["any(2, 3, 5, 8), any(2, 3, 7, 8), any(2, 3, 7, 4)", "any(2, 5, 8), any(2, 5, 8), any(2, 5, 8), is_causal=True",
            "any(2, 2, 5, 4), any(2, 2, 6, 4), any(2, 2, 6, 4), any(5, 6), scale=0.3",
            "any(1, 2, 5, 4), any(1, 2, 6, 4), any(1, 2, 6, 4), mask(5, 6)",
            "any(1, 4, 3, 4), any(1, 2, 5, 4), any(1, 2, 5, 4), enable_gqa=True"]

- op: repeat_heads
  sig: "(Tensor input, int heads) -> Tensor"
  composite: |
    own = input.shape[-3]
    assert own > 0 and heads % own == 0, f"{own} key or value heads do not divide {heads} query heads"
    return index_select(input, -3, arange(heads) // (heads // own))
  doc: Gives each query head the key or value head of its group.
  tested_via: [scaled_dot_product_attention]

- op: as_heads
  sig: "(Tensor input, int[] batch) -> Tensor"
  composite: |
    whole = input if input.shape[:-2] == batch else expand(input, [*batch, *input.shape[-2:]])
    return whole if len(batch) == 2 else reshape(whole, [product(batch[:-1]), product(batch[-1:]), *input.shape[-2:]])
  doc: Broadcasts matrices to a batch, and arranges that as two dimensions.
  tested_via: [scaled_dot_product_attention]

- op: attention_weights
  sig: "(Tensor query, Tensor key, Tensor? mask, bool is_causal, float scale) -> Tensor"
  composite: |
    scores = matmul(query, key, transpose_b=True, alpha=scale)
    if is_causal:
        scores = where(diagonal_numbers(scores.shape) > 0, -inf, scores)
    if mask is None:
        return softmax(scores, -1)
    scores = scores + mask
    blind = all(scores == -inf, -1, True)
    return cast(where(blind, 0, softmax(where(blind, 0, scores), -1)), query.dtype)
  doc: How much each query attends to each key. A query that may see none attends to none.
  tested_via: [scaled_dot_product_attention]

- op: attention
  sig: >-
    (Tensor query, Tensor key, Tensor value, Tensor<wide>? mask, bool is_causal, float scale)
    -> (Tensor out, Tensor<wide> normalizer)
  dtype: same
  accepts: floating
  kernel: attention
  widen: true
  dims: "b h l e, b h s e, b h s v, b h l s -> b h l v, b h l"
  sizes: |
    out.strides = row_strides_like(query, [b, h, l, v])
    flops = 2 * b * h * l * s * (e + v)
  strided: [query, key, value, mask]
  whole: [l if is_causal]
  grad:
    query, key, value, mask: |
      weights = attention_weights(query, key, mask, is_causal, scale)
      scores_grad = weights * (matmul(grad, value, transpose_b=True) - sum(grad * out, -1, True))
      query_grad = matmul(scores_grad, key, alpha=scale)
      key_grad = matmul(scores_grad, query, transpose_a=True, alpha=scale)
      query_grad, key_grad, matmul(weights, grad, transpose_a=True), scores_grad
  fused_grad:
    query, key, value: attention_backward(grad, query, key, value, mask, out, normalizer, is_causal, scale)
  doc: Tiled attention over batches and heads, with each query's ``logsumexp``.
  tested_via: [scaled_dot_product_attention]

- op: attention_backward
  sig: >-
    (Tensor upstream, Tensor query, Tensor key, Tensor value, Tensor<wide>? mask, Tensor output, Tensor<wide> normalizer,
    bool is_causal, float scale) -> (Tensor query_grad, Tensor key_grad, Tensor value_grad)
  dtype: same
  accepts: floating
  kernel: attention_backward
  widen: true
  dims: "b h l v, b h l e, b h s e, b h s v, b h l s, b h l v, b h l -> b h l e, b h s e, b h s v"
  sizes: |
    query_grad.strides = row_strides_like(query, query.shape)
    key_grad.strides = row_strides_like(key, key.shape)
    value_grad.strides = row_strides_like(value, value.shape)
    flops = 2 * b * h * l * s * (3 * e + 2 * v)
  strided: [upstream, query, key, value, mask, output]
  grad: none
  doc: The three gradients of attention, which recompute the scores tile by tile.
  tested_via: [scaled_dot_product_attention]

- op: rnn_layer
  sig: >-
    (Tensor input, Tensor h0, Tensor weight_ih, Tensor weight_hh, Tensor? bias_ih, Tensor? bias_hh, str nonlinearity,
    bool reverse=False) -> (Tensor output, Tensor h_n)
  composite: |
    assert nonlinearity in ("tanh", "relu"), f"nonlinearity must be 'tanh' or 'relu', got '{nonlinearity}'"
    steps = unbind(linear(input, weight_ih, bias_ih))
    hidden = h0
    for step in range(len(steps) - 1, -1, -1) if reverse else range(len(steps)):
        total = steps[step] + linear(hidden, weight_hh, bias_hh)
        hidden = tanh(total) if nonlinearity == "tanh" else relu(total)
        steps[step] = hidden
    return stack(steps), hidden
  doc: One Elman layer in one direction, over a sequence whose first dimension is time.
  oracle: |
    lambda x, h, *weights: [part.squeeze(0) if i else part for i, part in enumerate(
        getattr(torch, "rnn_" + weights[4])(x, h[None], weights[:4], True, 1, 0.0, True, False, False))]
  samples: ["any(4, 2, 3), any(2, 5), any(5, 3), any(5, 5), any(5), any(5), 'tanh'",
            "any(2, 2, 3), any(2, 2), any(2, 3), any(2, 2), any(2), any(2), 'relu'"]

- op: gru_layer
  sig: >-
    (Tensor input, Tensor h0, Tensor weight_ih, Tensor weight_hh, Tensor? bias_ih, Tensor? bias_hh, bool reverse=False)
    -> (Tensor output, Tensor h_n)
  composite: |
    steps = unbind(linear(input, weight_ih, bias_ih))
    hidden = h0
    for step in range(len(steps) - 1, -1, -1) if reverse else range(len(steps)):
        from_input = chunk(steps[step], 3, -1)
        from_state = chunk(linear(hidden, weight_hh, bias_hh), 3, -1)
        candidate = tanh(from_input[2] + gated(from_state[2], from_input[0] + from_state[0]))
        hidden = candidate + gated(hidden - candidate, from_input[1] + from_state[1])
        steps[step] = hidden
    return stack(steps), hidden
  doc: One GRU layer in one direction, over a sequence whose first dimension is time.
  oracle: |
    lambda x, h, *weights: [part.squeeze(0) if i else part for i, part in enumerate(
        torch.gru(x, h[None], weights, True, 1, 0.0, True, False, False))]
  samples: ["any(4, 2, 3), any(2, 5), any(15, 3), any(15, 5), any(15), any(15)"]

- op: lstm_step
  sig: "(Tensor gates, Tensor cell) -> (Tensor h_next, Tensor c_next)"
  composite: |
    assert gates.shape[-1] == 4 * cell.shape[-1], f"a cell of shape {cell.shape} does not fit gates of shape {gates.shape}"
    parts = chunk(gates, 4, -1)
    updated = gated(cell, parts[1]) + gated(tanh(parts[2]), parts[0])
    return gated(tanh(updated), parts[3]), updated
  doc: One step of an LSTM, given its four gates before their activations.
  oracle: "lambda gates, cell: torch.lstm_cell(gates, (cell, cell), torch.eye(8).to(cell), cell.new_zeros(8, 2))"
  samples: ["any(3, 8), any(3, 2)"]

- op: lstm_layer
  sig: >-
    (Tensor input, Tensor h0, Tensor c0, Tensor weight_ih, Tensor weight_hh, Tensor? bias_ih, Tensor? bias_hh,
    bool reverse=False) -> (Tensor output, Tensor h_n, Tensor c_n)
  autocast: low
  composite: |
    assert (bias_ih is None) == (bias_hh is None), "give both biases or neither"
    gates = linear(flip(input, 0) if reverse else input, weight_ih, None if bias_ih is None else bias_ih + bias_hh)
    hidden, cells, activations = lstm_scan(gates, h0, c0, weight_hh)
    return flip(hidden, 0) if reverse else hidden, select(hidden, 0, -1), select(cells, 0, -1)
  doc: One LSTM layer in one direction, over a sequence whose first dimension is time.
  oracle: |
    lambda x, h, c, *weights: [part.squeeze(0) if i else part for i, part in enumerate(
        torch.lstm(x, (h[None], c[None]), weights, True, 1, 0.0, True, False, False))]
  samples: ["any(4, 2, 3), any(2, 5), any(2, 5), any(20, 3), any(20, 5), any(20), any(20)"]

- op: lstm_scan
  sig: "(Tensor gates, Tensor h0, Tensor c0, Tensor weight_hh) -> (Tensor hidden, Tensor cells, Tensor activations)"
  dtype: same
  accepts: floating
  kernel: lstm_scan
  widen: true
  dims: "t b g, b h, b h, g h -> t b h, t b h, t b g"
  sizes: |
    assert t > 0 and g == 4 * h, f"expected at least one step of {4 * h} gates, got shape {gates.shape}"
    flops = 2 * t * b * g * h
  whole: [t]
  grad:
    gates, h0, c0, weight_hh: |
      earlier = delayed(hidden, h0)
      parts = chunk(gates + linear(earlier, weight_hh), 4, -1)
      inlet, forget, candidate, outlet = sigmoid(parts[0]), sigmoid(parts[1]), tanh(parts[2]), sigmoid(parts[3])
      squashed = tanh(cells)
      cell_slope = outlet * (1 - squashed * squashed)
      slopes = cat([candidate * inlet * (1 - inlet), delayed(cells, c0) * forget * (1 - forget),
                    inlet * (1 - candidate * candidate), squashed * outlet * (1 - outlet)], -1)
      hidden_grad = zeros_like(h0)
      cell_grad = zeros_like(c0)
      steps = [hidden_grad for step in range(gates.shape[0])]
      for step in range(gates.shape[0] - 1, -1, -1):
          hidden_grad = hidden_grad + select(grad, 0, step)
          cell_grad = cell_grad + select(grad_cells, 0, step) + hidden_grad * select(cell_slope, 0, step)
          steps[step] = cat([cell_grad, cell_grad, cell_grad, hidden_grad], -1) * select(slopes, 0, step)
          hidden_grad = matmul(steps[step], weight_hh)
          cell_grad = cell_grad * select(forget, 0, step)
      gates_grad = stack(steps)
      gates_grad, hidden_grad, cell_grad, matrix_product(t(as_rows(gates_grad)), as_rows(earlier))
  fused_grad:
    gates, h0, c0, weight_hh: |
      gates_grad, h0_grad, c0_grad = lstm_scan_backward(grad, grad_cells, c0, weight_hh, cells, activations)
      gates_grad, h0_grad, c0_grad, matrix_product(t(as_rows(gates_grad)), as_rows(delayed(hidden, h0)))
  doc: The recurrence of an LSTM, given each step's gates as far as they come from the input.
  tested_via: [lstm_layer]

- op: delayed
  sig: "(Tensor sequence, Tensor first) -> Tensor"
  composite: cat([unsqueeze(first, 0), narrow(sequence, 0, 0, sequence.shape[0] - 1)])
  doc: For each step of a sequence, the step before it.
  tested_via: [lstm_layer]

- op: lstm_scan_backward
  sig: >-
    (Tensor hidden_grad, Tensor? cells_grad, Tensor c0, Tensor weight_hh, Tensor cells, Tensor activations)
    -> (Tensor gates_grad, Tensor h0_grad, Tensor c0_grad)
  dtype: same
  accepts: floating
  kernel: lstm_scan_backward
  widen: true
  dims: "t b h, t b h, b h, g h, t b h, t b g -> t b g, b h, b h"
  sizes: |
    assert t > 0 and g == 4 * h, f"expected at least one step of {4 * h} gates, got shape {activations.shape}"
    flops = 2 * t * b * g * h
  grad: none
  doc: The recurrence of an LSTM's gradients.
  tested_via: [lstm_layer]

# Quantization. Gradients pass straight through the rounding and the bounds.

- op: quantize
  sig: "(Tensor input, Tensor scale, Tensor zero_point, float lowest, float highest) -> Tensor"
  dtype: promote
  accepts: floating
  map: out = hardtanh(rint(where(scale == 0, 0, input / scale) + zero_point), lowest, highest)
  grad: {input: "where(scale == 0, 0, grad / scale)", "scale, zero_point": none}
  doc: The integers, from ``lowest`` to ``highest``, that stand for the input. Ties round to even.
  oracle: |
    lambda x, scale, zero, *bounds: (lambda y: y.detach().round().clamp(*bounds) + (y - y.detach()))(x / scale + zero)
  samples: ["values(-9, 0.25, 0.75, 1.1, 9), count(0.5), count(2), 0, 7"]

- op: fake_quantize
  sig: "(Tensor input, Tensor scale, Tensor zero_point, float lowest, float highest) -> Tensor"
  dtype: promote
  accepts: floating
  map: out = (quantize(input, scale, zero_point, lowest, highest) - zero_point) * scale
  grad: {input: grad, "scale, zero_point": none}
  doc: The input as it comes back from ``quantize``.
  oracle: |
    lambda x, scale, zero, *bounds: ((x.detach() / scale + zero).round().clamp(*bounds) - zero) * scale + (x - x.detach())
  samples: ["values(-9, 0.25, 0.75, 1.1, 9), count(0.5), count(2), 0, 7"]

# Optimizers. Hyperparameters, step counts and the overflow flag are run-time values, so a trace can replay them.

- op: sgd_update
  sig: >-
    (Tensor[]! params, Tensor[] grads, Tensor[]! momentum_buffers, Tensor[]! steps, Tensor|Scalar lr,
    Tensor|Scalar momentum, Tensor|Scalar dampening, Tensor|Scalar weight_decay, Tensor? skip=None,
    bool nesterov=False, bool maximize=False, Tensor[]? selections=None) -> None
  check: check_single_values([lr, momentum, dampening, weight_decay, lr if skip is None else skip])
  dtype: any
  kernel: sgd_update
  strided: [params, grads, momentum_buffers, selections]
  doc: |
    One step of SGD for many parameters at once. Nothing changes if ``skip`` is not zero, nor where a parameter's mask
    in ``selections`` is false.
  oracle: |
    lambda params, grads, buffers, steps, lr, momentum, dampening, decay: functional_optim.sgd(
        params, grads, buffers, weight_decay=decay, momentum=momentum, lr=lr, dampening=dampening, nesterov=False,
        maximize=False) or [step.add_(1) for step in steps] and None
  samples: ["[fixed(any())], [fixed(any())], [fixed(any())], [count(3)], 0.1, 0.9, 0.2, 0.01"]

- op: adam_update
  sig: >-
    (Tensor[]! params, Tensor[] grads, Tensor[]! exp_avgs, Tensor[]! exp_avg_sqs, Tensor[]! max_exp_avg_sqs,
    Tensor[]! steps, Tensor|Scalar lr, Tensor|Scalar beta1, Tensor|Scalar beta2, Tensor|Scalar eps,
    Tensor|Scalar weight_decay, Tensor? skip=None, bool decoupled_weight_decay=False, bool maximize=False,
    bool do_bias_correction=True, Tensor[]? selections=None) -> None
  check: check_single_values([lr, beta1, beta2, eps, weight_decay, lr if skip is None else skip])
  dtype: any
  kernel: adam_update
  strided: [params, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs, selections]
  doc: One step of Adam or AdamW for many parameters at once, with ``skip`` and ``selections`` as in ``sgd_update``.
  oracle: |
    lambda *a: functional_optim.adam(
        *a[:6], amsgrad=False, lr=a[6], beta1=a[7], beta2=a[8], eps=a[9], weight_decay=a[10], maximize=False)
  samples: ["[fixed(any())], [fixed(any())], [fixed(any())], [fixed(positive())], [], [count(3)], 0.1, 0.9, 0.99, 1e-8, 0.01"]

- op: lamb_directions
  sig: >-
    (Tensor[] params, Tensor[] grads, Tensor[]! exp_avgs, Tensor[]! exp_avg_sqs, Tensor[]! max_exp_avg_sqs,
    Tensor[]! directions, Tensor[]! steps, Tensor|Scalar beta1, Tensor|Scalar beta2, Tensor|Scalar eps,
    Tensor|Scalar weight_decay, Tensor? skip=None, bool decoupled_weight_decay=True, bool do_bias_correction=True) -> None
  check: check_single_values([beta1, beta2, eps, weight_decay, eps if skip is None else skip])
  dtype: any
  kernel: lamb_directions
  strided: [params, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs, directions]
  doc: |
    The element-wise half of a LAMB step: it updates the moments as Adam does, and writes to ``directions`` what Adam
    would subtract at a rate of 1. Nothing changes if ``skip`` is not zero.
  oracle: |
    lambda params, grads, means, squares, largest, directions, steps, beta1, beta2, eps, decay: functional_optim.adamw(
        [directions[0].copy_(params[0])], grads, means, squares, largest, steps, amsgrad=False, lr=1.0, beta1=beta1,
        beta2=beta2, eps=eps, weight_decay=decay, maximize=False) or [directions[0].neg_().add_(params[0])] and None
  samples: ["[fixed(any())], [fixed(any())], [fixed(any())], [fixed(positive())], [], [fixed(any())], [count(3)], 0.9, 0.99, 1e-8, 0.1"]

- op: adagrad_update
  sig: >-
    (Tensor[]! params, Tensor[] grads, Tensor[]! sums, Tensor[]! steps, Tensor|Scalar lr, Tensor|Scalar lr_decay,
    Tensor|Scalar eps, Tensor|Scalar weight_decay, Tensor? skip=None, bool maximize=False) -> None
  check: check_single_values([lr, lr_decay, eps, weight_decay, lr if skip is None else skip])
  dtype: any
  kernel: adagrad_update
  strided: [params, grads, sums]
  doc: One step of Adagrad for many parameters at once. Nothing changes if ``skip`` is not zero.
  oracle: |
    lambda *a: functional_optim.adagrad(*a[:4], lr=a[4], lr_decay=a[5], eps=a[6], weight_decay=a[7], maximize=False)
  samples: ["[fixed(any())], [fixed(any())], [fixed(positive())], [count(3)], 0.1, 0.2, 1e-8, 0.01"]

- op: adadelta_update
  sig: >-
    (Tensor[]! params, Tensor[] grads, Tensor[]! square_avgs, Tensor[]! acc_deltas, Tensor[]! steps, Tensor|Scalar lr,
    Tensor|Scalar rho, Tensor|Scalar eps, Tensor|Scalar weight_decay, Tensor? skip=None, bool maximize=False) -> None
  check: check_single_values([lr, rho, eps, weight_decay, lr if skip is None else skip])
  dtype: any
  kernel: adadelta_update
  strided: [params, grads, square_avgs, acc_deltas]
  doc: One step of Adadelta for many parameters at once. Nothing changes if ``skip`` is not zero.
  oracle: |
    lambda *a: functional_optim.adadelta(*a[:5], lr=a[5], rho=a[6], eps=a[7], weight_decay=a[8], maximize=False)
  samples: ["[fixed(any())], [fixed(any())], [fixed(positive())], [fixed(positive())], [count(3)], 0.5, 0.9, 1e-3, 0.01"]

- op: rmsprop_update
  sig: >-
    (Tensor[]! params, Tensor[] grads, Tensor[]! square_avgs, Tensor[]! grad_avgs, Tensor[]! momentum_buffers,
    Tensor[]! steps, Tensor|Scalar lr, Tensor|Scalar alpha, Tensor|Scalar eps, Tensor|Scalar weight_decay,
    Tensor|Scalar momentum, Tensor? skip=None, bool maximize=False) -> None
  check: check_single_values([lr, alpha, eps, weight_decay, momentum, lr if skip is None else skip])
  dtype: any
  kernel: rmsprop_update
  strided: [params, grads, square_avgs, grad_avgs, momentum_buffers]
  doc: |
    One step of RMSprop for many parameters at once, centered if there are ``grad_avgs``. Nothing changes if ``skip``
    is not zero.
  oracle: |
    lambda *a: functional_optim.rmsprop(
        *a[:6], lr=a[6], alpha=a[7], eps=a[8], weight_decay=a[9], momentum=a[10], centered=False)
  samples: ["[fixed(any())], [fixed(any())], [fixed(positive())], [], [fixed(any())], [count(3)], 0.1, 0.9, 1e-8, 0.01, 0.5"]

- op: adamax_update
  sig: >-
    (Tensor[]! params, Tensor[] grads, Tensor[]! exp_avgs, Tensor[]! exp_infs, Tensor[]! steps, Tensor|Scalar lr,
    Tensor|Scalar beta1, Tensor|Scalar beta2, Tensor|Scalar eps, Tensor|Scalar weight_decay, Tensor? skip=None,
    bool maximize=False) -> None
  check: check_single_values([lr, beta1, beta2, eps, weight_decay, lr if skip is None else skip])
  dtype: any
  kernel: adamax_update
  strided: [params, grads, exp_avgs, exp_infs]
  doc: One step of Adamax for many parameters at once. Nothing changes if ``skip`` is not zero.
  oracle: |
    lambda *a: functional_optim.adamax(
        *a[:5], lr=a[5], beta1=a[6], beta2=a[7], eps=a[8], weight_decay=a[9])
  samples: ["[fixed(any())], [fixed(any())], [fixed(any())], [fixed(positive())], [count(3)], 0.1, 0.9, 0.99, 1e-8, 0.01"]

- op: radam_update
  sig: >-
    (Tensor[]! params, Tensor[] grads, Tensor[]! exp_avgs, Tensor[]! exp_avg_sqs, Tensor[]! steps, Tensor|Scalar lr,
    Tensor|Scalar beta1, Tensor|Scalar beta2, Tensor|Scalar eps, Tensor|Scalar weight_decay, Tensor? skip=None,
    bool decoupled_weight_decay=False, bool maximize=False) -> None
  check: check_single_values([lr, beta1, beta2, eps, weight_decay, lr if skip is None else skip])
  dtype: any
  kernel: radam_update
  strided: [params, grads, exp_avgs, exp_avg_sqs]
  doc: One step of RAdam for many parameters at once. Nothing changes if ``skip`` is not zero.
  oracle: |
    lambda *a: functional_optim.radam(
        *a[:5], lr=a[5], beta1=a[6], beta2=a[7], eps=a[8], weight_decay=a[9])
  samples: ["[fixed(any())], [fixed(any())], [fixed(any())], [fixed(positive())], [count(9)], 0.1, 0.9, 0.99, 1e-8, 0.01"]

- op: nadam_update
  sig: >-
    (Tensor[]! params, Tensor[] grads, Tensor[]! exp_avgs, Tensor[]! exp_avg_sqs, Tensor[]! mu_products,
    Tensor[]! steps, Tensor|Scalar lr, Tensor|Scalar beta1, Tensor|Scalar beta2, Tensor|Scalar eps,
    Tensor|Scalar weight_decay, Tensor|Scalar momentum_decay, Tensor? skip=None, bool decoupled_weight_decay=False,
    bool maximize=False) -> None
  check: check_single_values([lr, beta1, beta2, eps, weight_decay, momentum_decay, lr if skip is None else skip])
  dtype: any
  kernel: nadam_update
  strided: [params, grads, exp_avgs, exp_avg_sqs]
  doc: One step of NAdam for many parameters at once. Nothing changes if ``skip`` is not zero.
  oracle: |
    lambda *a: functional_optim.nadam(
        *a[:6], lr=a[6], beta1=a[7], beta2=a[8], eps=a[9], weight_decay=a[10], momentum_decay=a[11])
  samples: ["[fixed(any())], [fixed(any())], [fixed(any())], [fixed(positive())], [count(0.25)], [count(3)], 0.1, 0.9, 0.99, 1e-8, 0.01, 0.1"]

- op: asgd_update
  sig: >-
    (Tensor[]! params, Tensor[] grads, Tensor[]! axs, Tensor[]! mus, Tensor[]! etas, Tensor[]! steps, Tensor|Scalar lr,
    Tensor|Scalar lambd, Tensor|Scalar alpha, Tensor|Scalar t0, Tensor|Scalar weight_decay, Tensor? skip=None,
    bool maximize=False) -> None
  check: check_single_values([lr, lambd, alpha, t0, weight_decay, lr if skip is None else skip])
  dtype: any
  kernel: asgd_update
  strided: [params, grads, axs]
  doc: One step of averaged SGD for many parameters at once. Nothing changes if ``skip`` is not zero.
  oracle: |
    lambda *a: functional_optim.asgd(
        *a[:6], lr=a[6], lambd=a[7], alpha=a[8], t0=a[9], weight_decay=a[10])
  samples: ["[fixed(any())], [fixed(any())], [fixed(any())], [count(0.5)], [count(0.125)], [count(3)], 0.1, 0.1, 0.75, 1.0, 0.01"]

- op: rprop_update
  sig: >-
    (Tensor[]! params, Tensor[] grads, Tensor[]! prevs, Tensor[]! step_sizes, Tensor[]! steps, Tensor|Scalar eta_minus,
    Tensor|Scalar eta_plus, Tensor|Scalar step_size_min, Tensor|Scalar step_size_max, Tensor? skip=None,
    bool maximize=False) -> None
  check: check_single_values([eta_minus, eta_plus, step_size_min, step_size_max, eta_minus if skip is None else skip])
  dtype: any
  kernel: rprop_update
  strided: [params, grads, prevs, step_sizes]
  doc: One step of Rprop for many parameters at once. Nothing changes if ``skip`` is not zero.
  oracle: |
    lambda *a: functional_optim.rprop(
        *a[:5], etaminus=a[5], etaplus=a[6], step_size_min=a[7], step_size_max=a[8])
  samples: ["[fixed(any())], [fixed(any())], [fixed(any())], [fixed(positive())], [count(3)], 0.5, 1.2, 0.6, 2.5"]

# Global tensors

- op: to_global
  sig: "(Tensor input, Device device, Device? grad_device, bool share) -> Tensor"
  boxing: to_global
  grad:
    input: |
      if is_local(input.device):
          return gather_whole(grad)
      to_global(grad, input.device if grad_device is None else grad_device, None, True)
  doc: |
    The same values in another layout; a local input counts as the whole value. With ``share``, the result uses the
    input's memory where nothing has to move. The gradient comes back as ``grad_device``, or else laid out as the input.
  tested_via: [clone]

- op: add_up
  sig: "(Tensor input) -> Tensor"
  composite: to_global(input, input.device, None, True)
  doc: A global tensor with its partial sums added up, so that each of several readers need not do it.
  tested_via: [batch_norm]

- op: from_shards
  sig: "(Tensor input, int[] size, Device device) -> Tensor"
  boxing: from_shards
  grad: {input: "own_shard(to_global(grad, dual_of(device), None, True))"}
  doc: The global tensor of which each rank gives a shard, a term or, if it is the first of its replicas, a copy.
  tested_via: [clone]

- op: own_shard
  sig: "(Tensor input) -> Tensor"
  boxing: own_shard
  grad: {input: "from_shards(grad, input.shape, dual_of(input.layout))"}
  doc: What this rank holds of a global tensor.
  tested_via: [clone]

- op: gather_whole
  sig: "(Tensor input) -> Tensor"
  boxing: gather_whole
  grad: {input: "to_global(grad, input.device, None, True)"}
  doc: A global tensor's whole value, as a local tensor on every rank of the world.
  tested_via: [clone]

# Collectives. They run on the communication stream. `ranks` is a group: ranks of the world, in any order, all of which
# make the call. `label`, always last, names what the user called, for messages. The samples are for a world of one.

- op: all_reduce_
  sig: "(Tensor! tensor, int[] ranks, str reduction, str label) -> tensor"
  check: |
    check_group(ranks)
    check_reduction(reduction, tensor.dtype)
  dtype: any
  kernel: all_reduce
  communicates: true
  grad: none
  doc: Combines the members' tensors element by element. Every member gets the same bits.
  oracle: "lambda tensor, *rest: tensor"
  samples: ["fixed(any()), [0], 'sum', 'all_reduce'", "ints(), [0], 'max', 'all_reduce'"]

- op: broadcast_
  sig: "(Tensor! tensor, int[] ranks, int root, str label) -> tensor"
  check: |
    check_group(ranks)
    check_root(root, ranks)
  dtype: any
  kernel: broadcast
  communicates: true
  grad: none
  doc: Gives every member the tensor of ``root``, a rank of the world.
  oracle: "lambda tensor, *rest: tensor"
  samples: ["fixed(any()), [0], 0, 'broadcast'"]

- op: all_gather_
  sig: "(Tensor! whole, Tensor input, int[] counts, int[] ranks, str label) -> whole"
  check: check_parts(whole, input, counts, ranks)
  dtype: any
  kernel: all_gather
  communicates: true
  grad: none
  doc: Lays the members' inputs end to end in ``whole``. Member ``i`` gives ``counts[i]`` elements.
  oracle: "lambda whole, input, *rest: whole.copy_(input.reshape(whole.shape))"
  samples: ["fixed(any(2, 3)), fixed(any(6)), [6], [0], 'all_gather'"]

- op: reduce_scatter_
  sig: "(Tensor! part, Tensor input, int[] counts, int[] ranks, str reduction, str label) -> part"
  check: |
    check_parts(input, part, counts, ranks)
    check_reduction(reduction, input.dtype)
  dtype: any
  kernel: reduce_scatter
  communicates: true
  grad: none
  doc: Combines the members' inputs element by element, and gives member ``i`` the next ``counts[i]`` elements.
  oracle: "lambda part, input, *rest: part.copy_(input.reshape(part.shape))"
  samples: ["fixed(any(6)), fixed(any(2, 3)), [6], [0], 'sum', 'reduce_scatter'"]

- op: exchange_
  sig: "(Tensor[]! received, int[] sources, Tensor[] sent, int[] targets, str label) -> None"
  check: |
    check_peers(received, sources)
    check_peers(sent, targets)
  dtype: any
  kernel: exchange
  communicates: true
  grad: none
  doc: |
    Sends and receives tensors, all at once. Those between one pair of ranks match in order, and must agree in shape
    and dtype. It keeps its place among the collectives, but only the ranks that take part need to call it.
  oracle: "lambda received, sources, sent, *rest: [a.copy_(b) for a, b in zip(received, sent)] and None"
  samples: ["[fixed(any(2, 3)), ints(2000)], [0, 0], [fixed(any(2, 3)), ints(2000)], [0, 0], 'exchange'"]

- op: group_exchange_
  sig: "(Tensor[]! received, int[] sources, Tensor[] sent, int[] targets, int[] ranks, str purpose, str label) -> None"
  check: |
    check_group(ranks)
    check_peers(received, sources)
    check_peers(sent, targets)
  dtype: any
  kernel: group_exchange
  communicates: true
  grad: none
  doc: An exchange, once all members have come with the same ``purpose``. With no tensors, it is a barrier.
  oracle: "lambda received, sources, sent, *rest: [a.copy_(b) for a, b in zip(received, sent)] and None"
  samples: ["[fixed(any())], [0], [fixed(any())], [0], [0], 'to scatter', 'scatter'"]

- op: send_to
  sig: "(Tensor tensor, int target, int tag, str label) -> None"
  check: check_address(target, tag, False)
  dtype: any
  kernel: send_to
  communicates: true
  grad: none
  doc: Sends a tensor to another rank. It is ordered only with other sends that have the same target and tag.
  oracle: "lambda *args: int('a world of one has no other rank')"
  samples: ["ints(), 0, 0, 'send'"]

- op: receive_from_
  sig: "(Tensor! tensor, int source, int tag, Tensor! sender, str label) -> tensor"
  check: |
    check_address(source, tag, True)
    assert sender.dtype == int64 and sender.ndim == 0, "sender must be a 0-d tensor of int64"
  dtype: any
  kernel: receive_from
  communicates: true
  grad: none
  doc: Receives what ``send_to`` sent, from any rank if ``source`` is -1, and notes in ``sender`` which it was.
  oracle: "lambda *args: int('a world of one has no other rank')"
  samples: ["ints(), 0, 0, indices(0), 'recv'"]
