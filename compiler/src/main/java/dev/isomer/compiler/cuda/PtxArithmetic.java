package dev.isomer.compiler.cuda;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.cuda.PtxBody.Width;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.util.List;

/**
 * The instructions that give the primitives their meaning. Each float operation names its rounding, as the assembler may
 * otherwise fuse a product with a sum. None has {@code .ftz}, so subnormals are kept.
 */
final class PtxArithmetic {
    private static final int NAN = Float.floatToIntBits(Float.NaN);

    private final PtxBody body;

    PtxArithmetic(PtxBody body) {
        this.body = body;
    }

    void apply(String result, Op op, ScalarType scalar, List<String> operands) {
        boolean floats = scalar.isFloat();
        String a = operands.getFirst();
        String b = operands.getLast();
        String type = floats ? ".rn.f32" : ".s32";
        switch (op) {
            case ADD -> body.emit("add" + type, result, a, b);
            case SUB -> body.emit("sub" + type, result, a, b);
            case MUL -> body.emit(floats ? "mul.rn.f32" : "mul.lo.s32", result, a, b);
            case DIV -> body.emit("div.rn.f32", result, a, b);
            case MIN -> extreme("min", floats, result, a, b);
            case MAX -> extreme("max", floats, result, a, b);
            case FMA -> body.emit("fma.rn.f32", result, a, operands.get(1), b);
            case NEG -> body.emit("neg.f32", result, a);
            case ABS -> body.emit("abs.f32", result, a);
            case SQRT -> body.emit("sqrt.rn.f32", result, a);
            case AND -> body.emit("and.b32", result, a, b);
            case OR -> body.emit("or.b32", result, a, b);
            case XOR -> body.emit("xor.b32", result, a, b);
            case SHL -> body.emit("shl.b32", result, a, count(b));
            case SHR -> body.emit("shr.s32", result, a, count(b));
            case USHR -> body.emit("shr.u32", result, a, count(b));
            case TO_FLOAT -> body.emit("cvt.rn.f32.s32", result, a);
            // It saturates, and gives 0 for NaN, as Java does.
            case TO_INT -> body.emit("cvt.rzi.s32.f32", result, a);
            case TO_BITS, FROM_BITS -> body.emit("mov.b32", result, a);
            case MOD -> throw new AssertionError(op);
        }
    }

    /** PTX clamps a count of 32 or more, where Java takes its low five bits. */
    private String count(String count) {
        return body.compute(Width.WORD, "and.b32", count, Integer.SIZE - 1);
    }

    /** PTX puts -0 below +0, but ignores a NaN. Its {@code .NaN} modifier needs sm_80. */
    private void extreme(String which, boolean floats, String result, String a, String b) {
        if (floats) {
            String ofNumbers = body.compute(Width.WORD, which + ".f32", a, b);
            body.emit("selp.b32", result, NAN, ofNumbers, body.test("nan.f32", a, b));
        } else {
            body.emit(which + ".s32", result, a, b);
        }
    }

    /** Returns the predicate of a comparison. Only "not equal" holds for a NaN. */
    String test(Comparison test, ScalarType type, String a, String b) {
        boolean floats = type.isFloat();
        String relation = switch (test) {
            case EQ -> "eq";
            case NE -> floats ? "neu" : "ne";
            case LT -> "lt";
            case LE -> "le";
        };
        return body.test(relation + (floats ? ".f32" : ".s32"), a, b);
    }

    void special(String result, Intrinsic kind, List<String> operands) {
        if (kind != Intrinsic.DOT_BYTES) {
            throw new AssertionError(kind);
        }
        body.emit("dp4a.u32.s32", result, operands.get(1), operands.get(2), operands.getFirst());
    }
}
