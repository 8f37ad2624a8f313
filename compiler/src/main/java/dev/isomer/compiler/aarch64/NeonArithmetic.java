package dev.isomer.compiler.aarch64;

import static dev.isomer.compiler.aarch64.A64.ADD_2D;
import static dev.isomer.compiler.aarch64.A64.ADD_4S;
import static dev.isomer.compiler.aarch64.A64.AND_16B;
import static dev.isomer.compiler.aarch64.A64.BIC_16B;
import static dev.isomer.compiler.aarch64.A64.BIT_16B;
import static dev.isomer.compiler.aarch64.A64.BSL_16B;
import static dev.isomer.compiler.aarch64.A64.CMEQ_2D;
import static dev.isomer.compiler.aarch64.A64.CMEQ_4S;
import static dev.isomer.compiler.aarch64.A64.CMGE_2D;
import static dev.isomer.compiler.aarch64.A64.CMGE_4S;
import static dev.isomer.compiler.aarch64.A64.CMGT_2D;
import static dev.isomer.compiler.aarch64.A64.CMGT_4S;
import static dev.isomer.compiler.aarch64.A64.DUP_4S;
import static dev.isomer.compiler.aarch64.A64.DUP_X;
import static dev.isomer.compiler.aarch64.A64.EOR_16B;
import static dev.isomer.compiler.aarch64.A64.FABS_2D;
import static dev.isomer.compiler.aarch64.A64.FABS_4S;
import static dev.isomer.compiler.aarch64.A64.FADD_2D;
import static dev.isomer.compiler.aarch64.A64.FADD_4S;
import static dev.isomer.compiler.aarch64.A64.FCMEQ_2D;
import static dev.isomer.compiler.aarch64.A64.FCMEQ_4S;
import static dev.isomer.compiler.aarch64.A64.FCMGE_2D;
import static dev.isomer.compiler.aarch64.A64.FCMGE_4S;
import static dev.isomer.compiler.aarch64.A64.FCMGT_2D;
import static dev.isomer.compiler.aarch64.A64.FCMGT_4S;
import static dev.isomer.compiler.aarch64.A64.FCVTL_2D;
import static dev.isomer.compiler.aarch64.A64.FCVTN_2S;
import static dev.isomer.compiler.aarch64.A64.FCVTZS_2D;
import static dev.isomer.compiler.aarch64.A64.FCVTZS_4S;
import static dev.isomer.compiler.aarch64.A64.FDIV_2D;
import static dev.isomer.compiler.aarch64.A64.FDIV_4S;
import static dev.isomer.compiler.aarch64.A64.FMAX_2D;
import static dev.isomer.compiler.aarch64.A64.FMAX_4S;
import static dev.isomer.compiler.aarch64.A64.FMIN_2D;
import static dev.isomer.compiler.aarch64.A64.FMIN_4S;
import static dev.isomer.compiler.aarch64.A64.FMLA_2D;
import static dev.isomer.compiler.aarch64.A64.FMLA_4S;
import static dev.isomer.compiler.aarch64.A64.FMLA_LANE_2D;
import static dev.isomer.compiler.aarch64.A64.FMLA_LANE_4S;
import static dev.isomer.compiler.aarch64.A64.FMUL_2D;
import static dev.isomer.compiler.aarch64.A64.FMUL_4S;
import static dev.isomer.compiler.aarch64.A64.FMUL_LANE_2D;
import static dev.isomer.compiler.aarch64.A64.FMUL_LANE_4S;
import static dev.isomer.compiler.aarch64.A64.FNEG_2D;
import static dev.isomer.compiler.aarch64.A64.FNEG_4S;
import static dev.isomer.compiler.aarch64.A64.FRINTM_2D;
import static dev.isomer.compiler.aarch64.A64.FRINTM_4S;
import static dev.isomer.compiler.aarch64.A64.FRINTN_2D;
import static dev.isomer.compiler.aarch64.A64.FRINTN_4S;
import static dev.isomer.compiler.aarch64.A64.FSQRT_2D;
import static dev.isomer.compiler.aarch64.A64.FSQRT_4S;
import static dev.isomer.compiler.aarch64.A64.FSUB_2D;
import static dev.isomer.compiler.aarch64.A64.FSUB_4S;
import static dev.isomer.compiler.aarch64.A64.MADD;
import static dev.isomer.compiler.aarch64.A64.MLA_4S;
import static dev.isomer.compiler.aarch64.A64.MLA_LANE;
import static dev.isomer.compiler.aarch64.A64.MUL_4S;
import static dev.isomer.compiler.aarch64.A64.MUL_LANE;
import static dev.isomer.compiler.aarch64.A64.NEG_2D;
import static dev.isomer.compiler.aarch64.A64.NEG_4S;
import static dev.isomer.compiler.aarch64.A64.ORR_16B;
import static dev.isomer.compiler.aarch64.A64.SCVTF_2D;
import static dev.isomer.compiler.aarch64.A64.SCVTF_4S;
import static dev.isomer.compiler.aarch64.A64.SCVTF_X;
import static dev.isomer.compiler.aarch64.A64.SHL_2D;
import static dev.isomer.compiler.aarch64.A64.SHL_4S;
import static dev.isomer.compiler.aarch64.A64.SMAX_4S;
import static dev.isomer.compiler.aarch64.A64.SMIN_4S;
import static dev.isomer.compiler.aarch64.A64.SQXTN_2S;
import static dev.isomer.compiler.aarch64.A64.SSHL_2D;
import static dev.isomer.compiler.aarch64.A64.SSHL_4S;
import static dev.isomer.compiler.aarch64.A64.SSHR_2D;
import static dev.isomer.compiler.aarch64.A64.SSHR_4S;
import static dev.isomer.compiler.aarch64.A64.SUB_2D;
import static dev.isomer.compiler.aarch64.A64.SUB_4S;
import static dev.isomer.compiler.aarch64.A64.SXTL_2D;
import static dev.isomer.compiler.aarch64.A64.UMOV_D;
import static dev.isomer.compiler.aarch64.A64.USHL_2D;
import static dev.isomer.compiler.aarch64.A64.USHL_4S;
import static dev.isomer.compiler.aarch64.A64.USHR_16B;
import static dev.isomer.compiler.aarch64.A64.USHR_2D;
import static dev.isomer.compiler.aarch64.A64.USHR_4S;
import static dev.isomer.compiler.aarch64.A64.XTN_2S;
import static dev.isomer.compiler.aarch64.A64.ZIP1_2D;
import static dev.isomer.compiler.aarch64.A64.ZIP1_4S;

import dev.isomer.compiler.aarch64.NeonValues.Lane;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.machine.Reg;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;

/**
 * Selects the instructions of primitives and selects. With FPCR at zero, most are the rules' own: {@code FMIN} and {@code FMAX} give NaN for
 * either operand's and order the zeros, and {@code FCVTZS} gives 0 for NaN and saturates.
 */
final class NeonArithmetic {
    private static final int KNOWN_BITS_DEPTH = 4;

    private final A64Function f;
    private final NeonValues values;

    NeonArithmetic(A64Function function, NeonValues values) {
        this.f = function;
        this.values = values;
    }

    private static A64 sized(Value like, A64 narrow, A64 wide) {
        return like.type().isWide() ? wide : narrow;
    }

    private Reg unary(A64 narrow, A64 wide, Value a) {
        return f.vector(sized(a, narrow, wide), values.register(a));
    }

    private Reg binary(A64 narrow, A64 wide, Value a, Value b) {
        return binary(sized(a, narrow, wide), a, b);
    }

    private Reg binary(A64 form, Value a, Value b) {
        return f.vector(form, values.register(a), values.register(b));
    }

    Reg apply(Stmt.Apply apply) {
        Op op = apply.op();
        Value a = apply.operands().getFirst();
        Value last = apply.operands().getLast();
        if (op == Op.TO_BITS || op == Op.FROM_BITS) {
            return values.writable(a);
        } else if (op.converts()) {
            return convert(a, apply.result());
        } else if (op == Op.FMA) {
            A64 byLane = sized(a, FMLA_LANE_4S, FMLA_LANE_2D);
            return values.multiplyAdd(
                    sized(a, FMLA_4S, FMLA_2D),
                    byLane,
                    byLane,
                    last,
                    a,
                    apply.operands().get(1));
        }
        return a.type().isFloat() ? onFloats(op, a, last) : onIntegers(op, a, last);
    }

    private Reg onFloats(Op op, Value a, Value b) {
        return switch (op) {
            case ADD -> binary(FADD_4S, FADD_2D, a, b);
            case SUB -> binary(FSUB_4S, FSUB_2D, a, b);
            case MUL -> multiply(sized(a, FMUL_4S, FMUL_2D), sized(a, FMUL_LANE_4S, FMUL_LANE_2D), a, b);
            case DIV -> binary(FDIV_4S, FDIV_2D, a, b);
            case MIN -> binary(FMIN_4S, FMIN_2D, a, b);
            case MAX -> binary(FMAX_4S, FMAX_2D, a, b);
            case NEG -> unary(FNEG_4S, FNEG_2D, a);
            case ABS -> unary(FABS_4S, FABS_2D, a);
            case SQRT -> unary(FSQRT_4S, FSQRT_2D, a);
            case FLOOR -> unary(FRINTM_4S, FRINTM_2D, a);
            case ROUND -> unary(FRINTN_4S, FRINTN_2D, a);
            default -> throw new AssertionError(op);
        };
    }

    private Reg multiply(A64 plain, A64 byLane, Value a, Value b) {
        Lane lane = values.lane(b);
        if (lane != null) {
            return f.vector(byLane, values.register(a), lane.reg(), lane.number());
        }
        return values.lane(a) != null ? multiply(plain, byLane, b, a) : binary(plain, a, b);
    }

    private Reg onIntegers(Op op, Value a, Value b) {
        boolean wide = a.type().isWide();
        return switch (op) {
            case ADD -> wide ? binary(ADD_2D, a, b) : add(a, b);
            case SUB -> binary(SUB_4S, SUB_2D, a, b);
            case MUL -> wide ? multiplyLongs(a, b) : multiply(MUL_4S, MUL_LANE, a, b);
            case MIN -> wide ? blend(binary(CMGT_2D, a, b), b, a) : binary(SMIN_4S, a, b);
            case MAX -> wide ? blend(binary(CMGT_2D, a, b), a, b) : binary(SMAX_4S, a, b);
            case AND -> and(a, b);
            case OR -> or(a, b);
            case XOR -> binary(EOR_16B, a, b);
            case SHL, SHR, USHR -> shift(op, a, b);
            default -> throw new AssertionError(op);
        };
    }

    private Reg add(Value a, Value b) {
        boolean productFirst = values.fusible(b, Op.MUL).isEmpty();
        List<Value> factors = values.fusible(productFirst ? a : b, Op.MUL);
        return factors.isEmpty()
                ? binary(ADD_4S, a, b)
                : values.multiplyAdd(
                        MLA_4S, MLA_LANE, MLA_LANE, productFirst ? b : a, factors.getFirst(), factors.getLast());
    }

    /** No vector instruction multiplies 64 bits. */
    private Reg multiplyLongs(Value a, Value b) {
        IntFunction<Reg> product =
                lane -> f.vector(DUP_X, f.integer(MADD, laneOf(a, lane), laneOf(b, lane), A64Function.ZERO));
        return a.vector() || b.vector() ? f.vector(ZIP1_2D, product.apply(0), product.apply(1)) : product.apply(0);
    }

    private Reg laneOf(Value longs, int lane) {
        return f.integer(UMOV_D, values.register(longs), lane);
    }

    /** A shift of words whose mask keeps just what each byte had is a shift of bytes. */
    private Reg and(Value a, Value mask) {
        List<Value> shifted = values.fusible(a, Op.USHR);
        int count = shifted.isEmpty() ? 0 : count(shifted.getLast());
        return count > 0
                        && count < Byte.SIZE
                        && Objects.equals(values.known(mask), (0xff >> count) * 0x0101010101010101L)
                ? f.vector(USHR_16B, values.register(shifted.getFirst()), count)
                : binary(AND_16B, a, mask);
    }

    /** Masked bits that go where the other operand has none are inserted by one instruction. */
    private Reg or(Value a, Value b) {
        List<Value> masked = values.fusible(b, Op.AND);
        Long mask = masked.isEmpty() ? null : values.known(masked.getLast());
        if (mask != null && (possibleBits(a, KNOWN_BITS_DEPTH) & mask) == 0) {
            Reg result = values.writable(a);
            f.updates(BIT_16B, result, values.register(masked.getFirst()), values.register(masked.getLast()));
            return result;
        }
        return binary(ORR_16B, a, b);
    }

    /** Returns the bits that masks leave possible in each half of a value's register. */
    private long possibleBits(Value value, int depth) {
        Stmt.Apply apply = values.definition(value);
        if (apply == null || depth == 0 || (apply.op() != Op.AND && apply.op() != Op.OR)) {
            return Objects.requireNonNullElse(values.known(value), -1L);
        }
        long left = possibleBits(apply.operands().getFirst(), depth - 1);
        long right = possibleBits(apply.operands().getLast(), depth - 1);
        return apply.op() == Op.AND ? left & right : left | right;
    }

    /** Returns the count of a shift, or -1 if it is not a constant. */
    private int count(Value count) {
        Long bits = values.known(count);
        return bits != null ? bits.intValue() & (count.type().bits() - 1) : -1;
    }

    private Reg shift(Op op, Value a, Value by) {
        int count = count(by);
        if (count >= 0) {
            A64 form = op == Op.SHL || count == 0
                    ? sized(a, SHL_4S, SHL_2D)
                    : op == Op.SHR ? sized(a, SSHR_4S, SSHR_2D) : sized(a, USHR_4S, USHR_2D);
            return f.vector(form, values.register(a), count);
        }
        // A shift by a register goes left, or right if its count is negative.
        long mask = a.type().isWide() ? 63 : 31L << Integer.SIZE | 31;
        Reg left = f.vector(AND_16B, values.register(by), values.constant(mask, mask));
        return f.vector(
                op == Op.SHR ? sized(a, SSHL_4S, SSHL_2D) : sized(a, USHL_4S, USHL_2D),
                values.register(a),
                op == Op.SHL ? left : f.vector(sized(a, NEG_4S, NEG_2D), left));
    }

    private Reg convert(Value source, Value result) {
        Reg from = values.register(source);
        boolean floats = source.type().isFloat();
        boolean sameKind = floats == result.type().isFloat();
        if (source.type().isWide() == result.type().isWide()) {
            return floats ? unary(FCVTZS_4S, FCVTZS_2D, source) : unary(SCVTF_4S, SCVTF_2D, source);
        } else if (result.type().isWide()) {
            Reg widened = f.vector(floats ? FCVTL_2D : SXTL_2D, from);
            return sameKind ? widened : f.vector(floats ? FCVTZS_2D : SCVTF_2D, widened);
        }
        Reg narrowed;
        if (sameKind) {
            narrowed = f.vector(floats ? FCVTN_2S : XTN_2S, from);
        } else if (floats) {
            narrowed = f.vector(SQXTN_2S, f.vector(FCVTZS_2D, from));
        } else {
            // By way of f64 it would round twice.
            narrowed = f.vector(ZIP1_4S, f.vector(SCVTF_X, laneOf(source, 0)), f.vector(SCVTF_X, laneOf(source, 1)));
        }
        return result.vector() ? narrowed : f.vector(DUP_4S, narrowed, 0);
    }

    Reg select(Stmt.Select s) {
        boolean floats = s.left().type().isFloat();
        Value a = s.left();
        Value b = s.right();
        Reg mask = switch (s.test()) {
            case EQ, NE -> floats ? binary(FCMEQ_4S, FCMEQ_2D, a, b) : binary(CMEQ_4S, CMEQ_2D, a, b);
            case LT -> floats ? binary(FCMGT_4S, FCMGT_2D, b, a) : binary(CMGT_4S, CMGT_2D, b, a);
            case LE -> floats ? binary(FCMGE_4S, FCMGE_2D, b, a) : binary(CMGE_4S, CMGE_2D, b, a);
        };
        return s.test() == Comparison.NE ? blend(mask, s.otherwise(), s.then()) : blend(mask, s.then(), s.otherwise());
    }

    /** It may overwrite the mask. */
    private Reg blend(Reg mask, Value then, Value otherwise) {
        if (values.isZero(otherwise)) {
            return f.vector(AND_16B, values.register(then), mask);
        } else if (values.isZero(then)) {
            return f.vector(BIC_16B, values.register(otherwise), mask);
        }
        f.updates(BSL_16B, mask, values.register(then), values.register(otherwise));
        return mask;
    }
}
