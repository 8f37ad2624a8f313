package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;

/** Converts between numbers and the bit patterns of the floats of 8 and 4 bits. */
final class Minifloats {
    /** The pattern of NaN in a format that has only one zero, and in float8e8m0. */
    private static final int LONE_NAN = 0x80;

    private static final int SCALE_NAN = 0xFF;
    private static final int F32_FRACTION = 23;
    private static final int F32_BIAS = 127;
    private static final int F64_FRACTION = 52;
    private static final int F64_BIAS = 1023;

    /**
     * A format with a sign.
     *
     * @param largest the pattern of the largest finite number
     * @param overflow the pattern of what is larger, without saturation
     */
    private record Encoding(int fraction, int bias, int largest, int overflow, int nan) {
        static Encoding of(DataType type) {
            return switch (type) {
                case FLOAT8E4M3FN -> new Encoding(3, 7, 0x7E, 0x7F, 0x7F);
                case FLOAT8E4M3FNUZ -> new Encoding(3, 8, 0x7F, LONE_NAN, LONE_NAN);
                case FLOAT8E5M2 -> new Encoding(2, 15, 0x7B, 0x7C, 0x7E);
                case FLOAT8E5M2FNUZ -> new Encoding(2, 16, 0x7F, LONE_NAN, LONE_NAN);
                case FLOAT4E2M1 -> new Encoding(1, 1, 0x7, 0x7, 0x8);
                default -> throw OnnxNode.unsupported("it cannot round to " + type);
            };
        }
    }

    private Minifloats() {}

    /** Returns the f32 that a pattern stands for. */
    static Expr decode(Expr code, DataType type) {
        if (type == DataType.FLOAT8E8M0) {
            Expr power =
                    select(code.eq(0), 0x1p-127f, code.shiftLeft(F32_FRACTION).fromBits());
            return select(code.eq(SCALE_NAN), Float.NaN, power);
        }
        Encoding format = Encoding.of(type);
        int sign = 1 << (type.bits() - 1);
        Expr bits = code.and(sign - 1);
        Expr binade = bits.shiftRight(format.fraction).max(1);
        Expr steps = bits.sub(binade.sub(1).shiftLeft(format.fraction));
        Expr step = binade.add(F32_BIAS - format.bias - format.fraction)
                .shiftLeft(F32_FRACTION)
                .fromBits();
        Expr infinite = bits.eq(format.overflow).and(bits.ne(format.nan));
        Expr size = select(
                bits.le(format.largest),
                steps.toFloat().mul(step),
                select(infinite, Float.POSITIVE_INFINITY, Float.NaN));
        Expr value = select(code.and(sign), size.neg(), size);
        return format.nan == LONE_NAN ? select(code.eq(LONE_NAN), Float.NaN, value) : value;
    }

    /** Returns the pattern of the nearest number to a float, and for a tie the even one. */
    static Expr encode(Expr x, DataType type, boolean saturate) {
        Encoding format = Encoding.of(type);
        Expr size = x.toDouble().abs().min(0x1p20);
        Expr exponent = size.toBits().shiftRight(F64_FRACTION).sub(F64_BIAS).max(1 - format.bias);
        Expr perStep = exponent.neg()
                .add(F64_BIAS + format.fraction)
                .shiftLeft(F64_FRACTION)
                .fromBits();
        Expr steps = size.mul(perStep).round().toInt();
        Expr rounded =
                exponent.toInt().add(format.bias - 1).shiftLeft(format.fraction).add(steps);
        Expr bits = select(rounded.le(format.largest), rounded, saturate ? format.largest : format.overflow);
        Expr negative =
                format.nan == LONE_NAN ? x.lt(0).and(bits.ne(0)) : x.toBits().lt(0);
        return select(x.ne(x), format.nan, bits.or(negative.shiftLeft(type.bits() - 1)));
    }

    /** Returns the float8e8m0, a power of two, for a float's magnitude. The mode is {@code up}, {@code down} or {@code nearest}. */
    static Expr encodeScale(Expr x, String mode, boolean saturate) {
        long whole = 1L << F64_FRACTION;
        long carry = mode.equals("up") ? whole - 1 : mode.equals("nearest") ? whole / 2 : 0;
        Expr size = x.toDouble().abs();
        Expr code = size.toBits().add(carry).shiftRight(F64_FRACTION).toInt().sub(F64_BIAS - F32_BIAS);
        Expr inside = size.ge(0x1p-127).and(size.le(0x1p127));
        return select(saturate ? x.eq(x) : inside, code.max(0).min(SCALE_NAN - 1), SCALE_NAN);
    }
}
