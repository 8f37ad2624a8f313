package dev.isomer.compiler.cuda;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.cuda.PtxBody.Width;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.lang.Bits;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.util.List;

/**
 * The instructions that give the primitives their meaning. Each float operation names its rounding, as the assembler may
 * otherwise fuse a product with a sum. None has {@code .ftz}, so subnormals are kept.
 */
final class PtxArithmetic {

    private final PtxBody body;

    PtxArithmetic(PtxBody body) {
        this.body = body;
    }

    /** Returns the suffix of an instruction on numbers of a type. */
    private static String suffix(ScalarType type) {
        return (type.isFloat() ? ".f" : ".s") + type.bits();
    }

    void apply(String result, Op op, ScalarType type, List<String> operands) {
        String a = operands.getFirst();
        String b = operands.getLast();
        Width width = Width.of(type);
        String own = suffix(type);
        String rounded = (type.isFloat() ? ".rn" : "") + own;
        switch (op) {
            case ADD -> body.emit("add" + rounded, result, a, b);
            case SUB -> body.emit("sub" + rounded, result, a, b);
            case MUL -> body.emit((type.isFloat() ? "mul.rn" : "mul.lo") + own, result, a, b);
            case DIV -> body.emit("div" + rounded, result, a, b);
            case MIN -> extreme("min", type, result, a, b);
            case MAX -> extreme("max", type, result, a, b);
            case FMA -> body.emit("fma" + rounded, result, a, operands.get(1), b);
            case NEG -> body.emit("neg" + own, result, a);
            case ABS -> body.emit("abs" + own, result, a);
            case SQRT -> body.emit("sqrt" + rounded, result, a);
            case FLOOR -> body.emit("cvt.rmi" + own + own, result, a);
            case ROUND -> body.emit("cvt.rni" + own + own, result, a);
            case AND -> body.emit("and" + width.bits(), result, a, b);
            case OR -> body.emit("or" + width.bits(), result, a, b);
            case XOR -> body.emit("xor" + width.bits(), result, a, b);
            case SHL -> body.emit("shl" + width.bits(), result, a, count(b, type));
            case SHR -> body.emit("shr" + width.signed(), result, a, count(b, type));
            case USHR -> body.emit("shr" + width.unsigned(), result, a, count(b, type));
            case TO_FLOAT, TO_INT, TO_DOUBLE, TO_LONG -> convert(result, op.result(type), type, a);
            case TO_BITS, FROM_BITS -> body.emit("mov" + width.bits(), result, a);
            case MOD, POPCOUNT, LOOKUP -> throw new AssertionError(op);
        }
    }

    /** A float saturates an integer, as in Java. A NaN gives 0 only between the 32-bit types, and else the least integer. */
    private void convert(String result, ScalarType to, ScalarType from, String a) {
        String types = suffix(to) + suffix(from);
        if (to.isFloat()) {
            body.emit((from == ScalarType.F32 ? "cvt" : "cvt.rn") + types, result, a);
        } else if (!from.isFloat()) {
            body.emit(to.isWide() ? "cvt.s64.s32" : "cvt.u32.u64", result, a);
        } else if (to.isWide() || from.isWide()) {
            String whole = body.compute(Width.of(to), "cvt.rzi" + types, a);
            body.emit("selp" + Width.of(to).bits(), result, 0, whole, body.test("nan" + suffix(from), a, a));
        } else {
            body.emit("cvt.rzi" + types, result, a);
        }
    }

    /** PTX takes a count of 32 bits and clamps it, where Java takes its low five or six bits. */
    private String count(String count, ScalarType type) {
        String word = type.isWide() ? body.compute(Width.WORD, "cvt.u32.u64", count) : count;
        return body.compute(Width.WORD, "and.b32", word, type.bits() - 1);
    }

    /** PTX puts -0 below +0, but ignores a NaN. Its {@code .NaN} modifier needs sm_80. */
    private void extreme(String which, ScalarType type, String result, String a, String b) {
        if (type.isFloat()) {
            String ofNumbers = body.compute(Width.of(type), which + suffix(type), a, b);
            body.emit(
                    "selp" + Width.of(type).bits(),
                    result,
                    Bits.of(type, Double.NaN),
                    ofNumbers,
                    body.test("nan" + suffix(type), a, b));
        } else {
            body.emit(which + suffix(type), result, a, b);
        }
    }

    /** Returns the predicate of a comparison. Only "not equal" holds for a NaN. */
    String test(Comparison test, ScalarType type, String a, String b) {
        String relation = switch (test) {
            case EQ -> "eq";
            case NE -> type.isFloat() ? "neu" : "ne";
            case LT -> "lt";
            case LE -> "le";
        };
        return body.test(relation + suffix(type), a, b);
    }

    void special(String result, Intrinsic kind, ScalarType type, List<String> operands) {
        switch (kind) {
            case DOT_BYTES -> body.emit("dp4a.u32.s32", result, operands.get(1), operands.get(2), operands.getFirst());
            case COUNT_BITS -> {
                String count = body.compute(Width.WORD, "popc" + Width.of(type).bits(), operands.getFirst());
                body.emit(type.isWide() ? "cvt.u64.u32" : "mov.b32", result, count);
            }
            default -> throw new AssertionError(kind);
        }
    }
}
