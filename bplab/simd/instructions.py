"""LLVM IR for arithmetic on one vector of doubles.

LLVM may not reorder sums, and exp, tanh and log are computed here and not by the C library. Results are
therefore the same for every vector width and on every processor.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

from llvmlite import ir
from numba.core import cgutils

I32, I64, DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
LN2 = 0.6931471805599453
# Padé's approximation: 2^r = P(r) / P(-r) to 15 digits, for r within ±1/2. These are P's coefficients.
PADE = [c / math.prod([LN2] * (5 - power)) for power, c in enumerate([30240, 15120, 3360, 420, 30, 1])]
# 2 artanh(s) / s as a polynomial in s^2, to 15 digits for |s| < 0.1716: a Chebyshev fit by mpmath's chebyfit.
ARTANH = [
    2,
    0.6666666666666208,
    0.400000000112122,
    0.2857142413651635,
    0.2222286247684965,
    0.1814018520249,
    0.1662194709,
]
COMPARISONS = {"greater": ">", "greater_equal": ">=", "less": "<", "less_equal": "<=", "equal": "=="}


def make_constant(like: ir.Value, value: float) -> ir.Constant:
    return ir.Constant(like.type, [value] * like.type.count)


def emit_shuffle(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(x, y, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def emit_vector(builder: ir.IRBuilder, scalars: list[ir.Value]) -> ir.Value:
    vector = ir.VectorType(DOUBLE, len(scalars))(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, I32(lane))
    return vector


def emit_intrinsic(
    name: str, builder: ir.IRBuilder, *operands: ir.Value, flags: Sequence[str] = ()
) -> ir.Value:
    vector = operands[0].type
    signature = ir.FunctionType(vector, [vector] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{vector.count}f64")
    return builder.call(function, operands, fastmath=flags)


emit_fma = partial(emit_intrinsic, "fma")
emit_abs = partial(emit_intrinsic, "fabs")
emit_fence = partial(emit_intrinsic, "arithmetic.fence")  # LLVM combines no operations across it


def emit_test(builder: ir.IRBuilder, x: ir.Value, comparison: str, bound: float) -> ir.Value:
    return builder.fcmp_ordered(comparison, x, make_constant(x, bound))


def emit_polynomial(builder: ir.IRBuilder, x: ir.Value, coefficients: list[float]) -> ir.Value:
    result = make_constant(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = emit_fma(builder, result, x, make_constant(x, coefficient))
    return result


class Exponential:
    """e^(factor x) as 2^n top / bottom, where n is an integer and top / bottom is Padé's 2^r.

    The exponent is first clipped to ±`limit`. A NaN stays a NaN.
    """

    def __init__(self, builder: ir.IRBuilder, factor: ir.Value, x: ir.Value, limit: float):
        self.builder = builder
        y = builder.fmul(builder.fmul(factor, make_constant(x, 1 / LN2)), x)
        low, high = make_constant(x, -limit / LN2), make_constant(x, limit / LN2)
        y = builder.select(builder.fcmp_ordered(">", low, y), low, y)
        y = builder.select(builder.fcmp_ordered("<", high, y), high, y)
        r = builder.fsub(y, emit_intrinsic("rint", builder, y))
        square = builder.fmul(r, r)
        even, odd = (emit_polynomial(builder, square, PADE[parity::2]) for parity in (0, 1))
        self.top, self.bottom = emit_fma(builder, r, odd, even), emit_fma(builder, builder.fneg(r), odd, even)
        self.half_difference = builder.fmul(r, odd)  # (top - bottom) / 2
        self.power, self.half_power = self.emit_power(y, 0), self.emit_power(y, -1)

    def emit_power(self, y: ir.Value, offset: int) -> ir.Value:
        """Return 2^(n + offset). Adding 1.5 * 2^52 rounds y to n, and leaves n in the low bits."""
        shifted = self.builder.fadd(y, make_constant(y, 1.5 * 2**52 + 1023 + offset))
        bits = self.builder.bitcast(shifted, ir.VectorType(I64, y.type.count))
        return self.builder.bitcast(self.builder.shl(bits, make_constant(bits, 52)), y.type)

    def emit_half_sum(self, sign: int) -> ir.Value:
        """Return (2^n top + sign bottom) / 2, in a form that stays accurate where the two cancel."""
        factor = self.builder.fadd(self.half_power, make_constant(self.top, sign / 2))
        remainder = self.half_difference if sign < 0 else self.builder.fneg(self.half_difference)
        return emit_fma(self.builder, factor, self.top, remainder)


def emit_exp(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    exp = Exponential(builder, make_constant(x, 1), x, limit=708)
    return builder.fmul(exp.power, builder.fdiv(exp.top, exp.bottom))


def emit_sigmoid(
    builder: ir.IRBuilder, a: ir.Value, b: ir.Value, factor: ir.Value, x: ir.Value, limit: float
) -> ir.Value:
    """Return a / (b + e^(factor x)), with one division instead of two."""
    exp = Exponential(builder, factor, x, limit)
    denominator = emit_fma(builder, exp.power, exp.top, builder.fmul(b, exp.bottom))
    return builder.fdiv(builder.fmul(a, exp.bottom), denominator)


def emit_tanh(builder: ir.IRBuilder, factor: ir.Value, x: ir.Value) -> ir.Value:
    """Return tanh(factor x) = (e^(2 factor x) - 1) / (e^(2 factor x) + 1)."""
    exp = Exponential(builder, builder.fadd(factor, factor), x, limit=40)
    return builder.fdiv(exp.emit_half_sum(-1), exp.emit_half_sum(1))


def emit_log(builder: ir.IRBuilder, x: ir.Value, offset: int = 0) -> ir.Value:
    """Return ln(x + offset) = n ln 2 + ln(1 + f), and ln(1 + f) = 2 (s + s^3 / 3 + ...), s = f / (2 + f)."""
    y = builder.fadd(x, make_constant(x, offset)) if offset else x
    bits = builder.bitcast(builder.fmul(y, make_constant(x, math.sqrt(2))), ir.VectorType(I64, x.type.count))
    biased = builder.lshr(bits, make_constant(bits, 52))  # n + 1023
    scale = builder.shl(builder.sub(make_constant(bits, 2046), biased), make_constant(bits, 52))
    scale = builder.bitcast(scale, x.type)  # 2^-n
    n = builder.bitcast(builder.or_(biased, make_constant(bits, 0x433 << 52)), x.type)  # 2^52 + n + 1023
    n = builder.fsub(n, make_constant(x, 2**52 + 1023))
    minus_one = make_constant(x, -1)
    f = emit_fma(builder, x, scale, builder.fadd(scale, minus_one) if offset else minus_one)
    s = builder.fdiv(f, builder.fadd(f, make_constant(x, 2)))
    series = emit_polynomial(builder, builder.fmul(s, s), ARTANH)
    result = emit_fma(builder, s, series, builder.fmul(n, make_constant(x, LN2)))
    result = builder.select(emit_test(builder, y, "<", math.inf), result, y)
    undefined = builder.select(
        emit_test(builder, y, "==", 0), make_constant(x, -math.inf), make_constant(x, math.nan)
    )
    return builder.select(emit_test(builder, y, ">", 0), result, undefined)


def emit_full_exp(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """Past the clipping limit, e^x is (e^(x/2))^2, which overflows and underflows where NumPy's does."""
    is_unclipped = emit_test(builder, emit_abs(builder, x), "<", 708)
    y = emit_exp(builder, builder.select(is_unclipped, x, builder.fmul(x, make_constant(x, 0.5))))
    return builder.fmul(y, builder.select(is_unclipped, make_constant(x, 1), y))


def emit_full_expm1(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    exp = Exponential(builder, make_constant(x, 1), x, limit=690)
    y = builder.fdiv(exp.emit_half_sum(-1), builder.fmul(exp.bottom, make_constant(x, 0.5)))
    return builder.select(emit_test(builder, x, "<", 690), y, emit_full_exp(builder, x))


def emit_full_sigmoid(
    builder: ir.IRBuilder, a: ir.Value, b: ir.Value, factor: ir.Value, x: ir.Value, limit: float
) -> ir.Value:
    exponent = builder.fmul(factor, x)
    fused = emit_sigmoid(builder, a, b, factor, x, limit)
    unfused = builder.fdiv(a, builder.fadd(b, emit_full_exp(builder, exponent)))
    return builder.select(emit_test(builder, emit_abs(builder, exponent), "<", limit), fused, unfused)


def emit_full_log(builder: ir.IRBuilder, x: ir.Value, offset: int = 0) -> ir.Value:
    """`emit_log` reads the exponent's bits, so the largest and smallest doubles are scaled first."""
    scale = builder.select(emit_test(builder, x, ">", 1e300), make_constant(x, 1e-30), make_constant(x, 1))
    if not offset:
        scale = builder.select(emit_test(builder, x, "<", 1e-300), make_constant(x, 1e30), scale)
    return builder.fsub(emit_log(builder, builder.fmul(x, scale), offset), emit_log(builder, scale))


def emit_comparison(comparison: str, builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    compare = builder.fcmp_unordered if comparison == "!=" else builder.fcmp_ordered  # only != holds for NaN
    return builder.select(compare(comparison, x, y), make_constant(x, 1), make_constant(x, 0))


def emit_where(builder: ir.IRBuilder, condition: ir.Value, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_unordered("!=", condition, make_constant(x, 0)), x, y)


def emit_lane_sums(builder: ir.IRBuilder, rows: list[ir.Value]) -> list[ir.Value]:
    """Return each row's sum. Each step adds one half of a row's lanes to the other, for two rows at once."""
    width = rows[0].type.count
    while width := width // 2:
        pairs = list(zip(rows[::2], rows[1::2] or rows, strict=True))
        lanes = range(rows[0].type.count * min(len(rows), 2))
        halves = [[lane for lane in lanes if lane // width % 2 == half] for half in (0, 1)]
        shuffled = [[emit_shuffle(builder, x, y, half) for half in halves] for x, y in pairs]
        # The fence keeps LLVM from choosing x86's horizontal addition, which is shorter but slower.
        rows = [builder.fadd(x, emit_fence(builder, y)) for x, y in shuffled]
    return [emit_shuffle(builder, rows[0], rows[0], [lane]) for lane in range(rows[0].type.count)]


# By NumPy's name. Any other function is called once for each lane.
EMITTERS: dict[str, Callable[..., ir.Value]] = {
    "add": ir.IRBuilder.fadd,
    "subtract": ir.IRBuilder.fsub,
    "multiply": ir.IRBuilder.fmul,
    "divide": ir.IRBuilder.fdiv,
    "negative": ir.IRBuilder.fneg,
    "square": lambda builder, x: builder.fmul(x, x),
    "absolute": emit_abs,
    "sqrt": partial(emit_intrinsic, "sqrt"),
    "maximum": partial(emit_intrinsic, "maximum", flags=["nsz"]),
    "minimum": partial(emit_intrinsic, "minimum", flags=["nsz"]),
    "exp": emit_full_exp,
    "expm1": emit_full_expm1,
    "sigmoid": emit_full_sigmoid,
    "log": emit_full_log,
    "log1p": partial(emit_full_log, offset=1),
    "where": emit_where,
    "not_equal": partial(emit_comparison, "!="),
    **{name: partial(emit_comparison, comparison) for name, comparison in COMPARISONS.items()},
}
CLIPPED_EMITTERS: dict[str, Callable[..., ir.Value]] = dict(EMITTERS)
CLIPPED_EMITTERS.update(exp=emit_exp, sigmoid=emit_sigmoid, log=emit_log, log1p=partial(emit_log, offset=1))
