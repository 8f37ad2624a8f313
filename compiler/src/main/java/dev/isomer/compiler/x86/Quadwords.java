package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.imm8;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.Insn.Part;
import dev.isomer.compiler.machine.Reg;

/**
 * Selects the instructions of arithmetic on 64-bit values, and of conversions between them and 32-bit ones. AVX2 has few for
 * 64-bit integers, so there the rest are sequences.
 */
final class Quadwords {
    private static final long LOW_WORD = 0xffffffffL;

    private final Function f;
    private final Isa isa;
    private final Constants constants;
    private final Vectors vectors;

    Quadwords(Function function, Constants constants, Vectors vectors) {
        this.f = function;
        this.isa = function.isa;
        this.constants = constants;
        this.vectors = vectors;
    }

    private Reg emit(int avx2, int avx512, Object... sources) {
        return vectors.emit(avx2, avx512, sources);
    }

    private Mem whole(long value) {
        return constants.splatWide(value);
    }

    private Mem real(double value) {
        return whole(Double.doubleToLongBits(value));
    }

    /** Returns an integer register in every lane. */
    Reg broadcast(Reg integer) {
        if (isa == Isa.AVX512) {
            return emit(Code.INVALID, Code.EVEX_VPBROADCASTQ_ZMM_K1Z_R64, integer);
        }
        Reg first = vectors.emitHalf(Code.VEX_VMOVQ_XMM_RM64, Code.INVALID, integer);
        return emit(Code.VEX_VPBROADCASTQ_YMM_XMMM64, Code.INVALID, new Part(first, Register.XMM0));
    }

    void apply(Stmt.Apply apply) {
        Op op = apply.op();
        ScalarType type = apply.operands().getFirst().type();
        Value right = apply.operands().getLast();
        Reg a = vectors.register(apply.operands().getFirst());
        Integer count = vectors.known(right);
        Reg result;
        if (op.converts()) {
            result = convert(a, type, apply.result().type());
            // A scalar is in every lane.
            result = apply.result().vector() || apply.result().type().isWide() ? result : vectors.join(result, result);
        } else if (op == Op.SHL || op == Op.SHR || op == Op.USHR) {
            result = count != null
                    ? shift(op, a, count & 63)
                    : shift(op, a, onLongs(Op.AND, vectors.register(right), whole(63)));
        } else {
            result = type.isFloat() ? onDoubles(op, a, vectors.operand(right)) : onLongs(op, a, vectors.operand(right));
        }
        vectors.define(apply.result(), result);
    }

    private Reg onDoubles(Op op, Reg a, Object b) {
        return switch (op) {
            case ADD -> emit(Code.VEX_VADDPD_YMM_YMM_YMMM256, Code.EVEX_VADDPD_ZMM_K1Z_ZMM_ZMMM512B64_ER, a, b);
            case SUB -> emit(Code.VEX_VSUBPD_YMM_YMM_YMMM256, Code.EVEX_VSUBPD_ZMM_K1Z_ZMM_ZMMM512B64_ER, a, b);
            case MUL -> emit(Code.VEX_VMULPD_YMM_YMM_YMMM256, Code.EVEX_VMULPD_ZMM_K1Z_ZMM_ZMMM512B64_ER, a, b);
            case DIV -> emit(Code.VEX_VDIVPD_YMM_YMM_YMMM256, Code.EVEX_VDIVPD_ZMM_K1Z_ZMM_ZMMM512B64_ER, a, b);
            case SQRT -> emit(Code.VEX_VSQRTPD_YMM_YMMM256, Code.EVEX_VSQRTPD_ZMM_K1Z_ZMMM512B64_ER, a);
            case FLOOR -> round(a, Vectors.DOWN);
            case ROUND -> round(a, Vectors.TO_EVEN);
            case NEG -> onLongs(Op.XOR, a, whole(Long.MIN_VALUE));
            case ABS -> onLongs(Op.AND, a, whole(Long.MAX_VALUE));
            case TO_BITS -> f.copy(new Reg(true), a);
            // These instructions give their second operand for a NaN and for two zeros, so both orders are needed.
            case MIN -> onLongs(Op.OR, smaller(a, b), smaller(vectors.register(b), a));
            case MAX -> {
                Reg ordered = onLongs(Op.AND, larger(a, b), larger(vectors.register(b), a));
                yield blendDoubles(Vectors.UNORDERED, a, b, onDoubles(Op.ADD, a, b), ordered);
            }
            default -> throw new AssertionError(op);
        };
    }

    private Reg smaller(Reg a, Object b) {
        return emit(Code.VEX_VMINPD_YMM_YMM_YMMM256, Code.EVEX_VMINPD_ZMM_K1Z_ZMM_ZMMM512B64_SAE, a, b);
    }

    private Reg larger(Reg a, Object b) {
        return emit(Code.VEX_VMAXPD_YMM_YMM_YMMM256, Code.EVEX_VMAXPD_ZMM_K1Z_ZMM_ZMMM512B64_SAE, a, b);
    }

    private Reg round(Reg a, int direction) {
        return emit(
                Code.VEX_VROUNDPD_YMM_YMMM256_IMM8,
                Code.EVEX_VRNDSCALEPD_ZMM_K1Z_ZMMM512B64_IMM8_SAE,
                a,
                imm8(direction));
    }

    private Reg onLongs(Op op, Reg a, Object b) {
        return switch (op) {
            case ADD -> emit(Code.VEX_VPADDQ_YMM_YMM_YMMM256, Code.EVEX_VPADDQ_ZMM_K1Z_ZMM_ZMMM512B64, a, b);
            case SUB -> emit(Code.VEX_VPSUBQ_YMM_YMM_YMMM256, Code.EVEX_VPSUBQ_ZMM_K1Z_ZMM_ZMMM512B64, a, b);
            case MUL ->
                isa == Isa.AVX512
                        ? emit(Code.INVALID, Code.EVEX_VPMULLQ_ZMM_K1Z_ZMM_ZMMM512B64, a, b)
                        : multiply(a, vectors.register(b));
            case MIN ->
                isa == Isa.AVX512
                        ? emit(Code.INVALID, Code.EVEX_VPMINSQ_ZMM_K1Z_ZMM_ZMMM512B64, a, b)
                        : blend(greater(a, b), b, a);
            case MAX ->
                isa == Isa.AVX512
                        ? emit(Code.INVALID, Code.EVEX_VPMAXSQ_ZMM_K1Z_ZMM_ZMMM512B64, a, b)
                        : blend(greater(a, b), a, b);
            case AND, OR, XOR, FROM_BITS -> vectors.onIntegers(op, a, b);
            default -> throw new AssertionError(op);
        };
    }

    private Reg multiply(Reg a, Reg b) {
        Reg crossed =
                onLongs(Op.ADD, multiplyLowWords(shift(Op.USHR, a, 32), b), multiplyLowWords(a, shift(Op.USHR, b, 32)));
        return onLongs(Op.ADD, multiplyLowWords(a, b), shift(Op.SHL, crossed, 32));
    }

    private Reg multiplyLowWords(Reg a, Reg b) {
        return emit(Code.VEX_VPMULUDQ_YMM_YMM_YMMM256, Code.INVALID, a, b);
    }

    /** Returns a mask of AVX2. */
    private Reg greater(Reg a, Object b) {
        return emit(Code.VEX_VPCMPGTQ_YMM_YMM_YMMM256, Code.INVALID, a, b);
    }

    /** Shifts by an {@link Integer}, or by each lane of a register. The count is below 64. */
    private Reg shift(Op op, Reg a, Object count) {
        if (op == Op.SHR && isa == Isa.AVX2) {
            // Zeros shifted into the complement of a negative number are ones in the number.
            Reg sign = greater(vectors.register(whole(0)), a);
            return onLongs(Op.XOR, shift(Op.USHR, onLongs(Op.XOR, a, sign), count), sign);
        } else if (count instanceof Integer by) {
            return switch (op) {
                case SHL -> emit(Code.VEX_VPSLLQ_YMM_YMM_IMM8, Code.EVEX_VPSLLQ_ZMM_K1Z_ZMMM512B64_IMM8, a, imm8(by));
                case SHR -> emit(Code.INVALID, Code.EVEX_VPSRAQ_ZMM_K1Z_ZMMM512B64_IMM8, a, imm8(by));
                default -> emit(Code.VEX_VPSRLQ_YMM_YMM_IMM8, Code.EVEX_VPSRLQ_ZMM_K1Z_ZMMM512B64_IMM8, a, imm8(by));
            };
        }
        return switch (op) {
            case SHL -> emit(Code.VEX_VPSLLVQ_YMM_YMM_YMMM256, Code.EVEX_VPSLLVQ_ZMM_K1Z_ZMM_ZMMM512B64, a, count);
            case SHR -> emit(Code.INVALID, Code.EVEX_VPSRAVQ_ZMM_K1Z_ZMM_ZMMM512B64, a, count);
            default -> emit(Code.VEX_VPSRLVQ_YMM_YMM_YMMM256, Code.EVEX_VPSRLVQ_ZMM_K1Z_ZMM_ZMMM512B64, a, count);
        };
    }

    private Reg convert(Reg a, ScalarType from, ScalarType to) {
        return switch (from) {
            case F32 -> {
                Reg exact = emit(
                        Code.VEX_VCVTPS2PD_YMM_XMMM128,
                        Code.EVEX_VCVTPS2PD_ZMM_K1Z_YMMM256B32_SAE,
                        vectors.lowerHalf(a));
                yield to == ScalarType.F64 ? exact : doublesToLongs(exact);
            }
            case I32 ->
                to == ScalarType.F64
                        ? emit(
                                Code.VEX_VCVTDQ2PD_YMM_XMMM128,
                                Code.EVEX_VCVTDQ2PD_ZMM_K1Z_YMMM256B32_ER,
                                vectors.lowerHalf(a))
                        : emit(
                                Code.VEX_VPMOVSXDQ_YMM_XMMM128,
                                Code.EVEX_VPMOVSXDQ_ZMM_K1Z_YMMM256,
                                vectors.lowerHalf(a));
            case F64 ->
                to == ScalarType.F32 ? doublesToFloats(a) : to == ScalarType.I32 ? doublesToInts(a) : doublesToLongs(a);
            case I64 ->
                to == ScalarType.F32 ? longsToFloats(a) : to == ScalarType.I32 ? longsToInts(a) : longsToDoubles(a);
        };
    }

    private Reg doublesToFloats(Reg a) {
        return vectors.emitHalf(Code.VEX_VCVTPD2PS_XMM_YMMM256, Code.EVEX_VCVTPD2PS_YMM_K1Z_ZMMM512B64_ER, a);
    }

    /** The instruction gives the least integer for a NaN and for any overflow. */
    private Reg doublesToInts(Reg a) {
        Reg bounded = smaller(blendDoubles(Vectors.UNORDERED, a, a, real(0), a), real(Integer.MAX_VALUE));
        return vectors.emitHalf(Code.VEX_VCVTTPD2DQ_XMM_YMMM256, Code.EVEX_VCVTTPD2DQ_YMM_K1Z_ZMMM512B64_SAE, bounded);
    }

    private Reg doublesToLongs(Reg a) {
        Reg raw = isa == Isa.AVX512
                ? emit(Code.INVALID, Code.EVEX_VCVTTPD2QQ_ZMM_K1Z_ZMMM512B64_SAE, a)
                : inTwoWords(round(larger(a, real(-0x1p63)), Vectors.TO_ZERO));
        Reg bounded = blendDoubles(Vectors.AT_MOST, vectors.register(real(0x1p63)), a, whole(Long.MAX_VALUE), raw);
        return blendDoubles(Vectors.UNORDERED, a, a, whole(0), bounded);
    }

    /** Converts whole doubles a word at a time. Adding 1.5 × 2⁵² leaves a small one in the low bits of the sum. */
    private Reg inTwoWords(Reg a) {
        Reg high = round(onDoubles(Op.MUL, a, real(0x1p-32)), Vectors.DOWN);
        Reg low = onDoubles(Op.SUB, a, onDoubles(Op.MUL, high, real(0x1p32)));
        return onLongs(
                Op.OR,
                shift(Op.SHL, onDoubles(Op.ADD, high, real(0x1.8p52)), 32),
                onLongs(Op.AND, onDoubles(Op.ADD, low, real(0x1.8p52)), whole(LOW_WORD)));
    }

    private Reg longsToInts(Reg a) {
        if (isa == Isa.AVX512) {
            return vectors.emitHalf(Code.INVALID, Code.EVEX_VPMOVQD_YMMM256_K1Z_ZMM, a);
        }
        Reg lowWords = emit(Code.VEX_VPSHUFD_YMM_YMMM256_IMM8, Code.INVALID, a, imm8(0x08));
        return emit(Code.VEX_VPERMQ_YMM_YMMM256_IMM8, Code.INVALID, lowWords, imm8(0x08));
    }

    /** On AVX2 each word becomes the low bits of a power of two. Taking those powers away is exact, and only the last sum rounds. */
    private Reg longsToDoubles(Reg a) {
        if (isa == Isa.AVX512) {
            return emit(Code.INVALID, Code.EVEX_VCVTQQ2PD_ZMM_K1Z_ZMMM512B64_ER, a);
        }
        Reg low = onLongs(Op.OR, onLongs(Op.AND, a, whole(LOW_WORD)), real(0x1p52));
        Reg high = onLongs(Op.XOR, shift(Op.USHR, a, 32), real(0x1p84 + 0x1p63));
        return onDoubles(Op.ADD, onDoubles(Op.SUB, high, real(0x1p84 + 0x1p63 + 0x1p52)), low);
    }

    /** AVX2 goes through a double. That must not round, so the bits that it has no room for become one, set if any of them is. */
    private Reg longsToFloats(Reg a) {
        if (isa == Isa.AVX512) {
            return vectors.emitHalf(Code.INVALID, Code.EVEX_VCVTQQ2PS_YMM_K1Z_ZMMM512B64_ER, a);
        }
        long dropped = (1 << 11) - 1;
        Reg sticky = onLongs(Op.ADD, onLongs(Op.AND, a, whole(dropped)), whole(dropped));
        Reg shortened = onLongs(Op.AND, onLongs(Op.OR, a, sticky), whole(~dropped));
        Reg large = greater(shift(Op.USHR, onLongs(Op.ADD, a, whole(1L << 53)), 54), whole(0));
        return doublesToFloats(longsToDoubles(blend(large, shortened, a)));
    }

    void select(Stmt.Select s) {
        Object left = vectors.operand(s.left());
        Object right = vectors.operand(s.right());
        Object then = vectors.operand(s.then());
        Object otherwise = vectors.operand(s.otherwise());
        vectors.define(
                s.result(),
                s.left().type().isFloat()
                        ? blendDoubles(
                                Vectors.predicate(s.test(), true), vectors.register(left), right, then, otherwise)
                        : blendLongs(s.test(), vectors.register(left), right, then, otherwise));
    }

    private Reg blendDoubles(int predicate, Reg a, Object b, Object then, Object otherwise) {
        Object mask = isa == Isa.AVX512 ? Vectors.K1 : new Reg(true);
        f.writes(
                isa.pick(Code.VEX_VCMPPD_YMM_YMM_YMMM256_IMM8, Code.EVEX_VCMPPD_KR_K1_ZMM_ZMMM512B64_IMM8_SAE),
                mask,
                a,
                b,
                imm8(predicate));
        return blend(mask, then, otherwise);
    }

    private Reg blendLongs(Comparison test, Reg a, Object b, Object then, Object otherwise) {
        if (isa == Isa.AVX512) {
            f.reads(Code.EVEX_VPCMPQ_KR_K1_ZMM_ZMMM512B64_IMM8, Vectors.K1, a, b, imm8(Vectors.predicate(test, false)));
            return blend(Vectors.K1, then, otherwise);
        }
        Reg mask = switch (test) {
            case EQ, NE -> emit(Code.VEX_VPCMPEQQ_YMM_YMM_YMMM256, Code.INVALID, a, b);
            case LT -> greater(vectors.register(b), a);
            case LE -> greater(a, b);
        };
        boolean negated = test == Comparison.NE || test == Comparison.LE;
        return blend(mask, negated ? otherwise : then, negated ? then : otherwise);
    }

    private Reg blend(Object mask, Object then, Object otherwise) {
        Reg base = vectors.register(otherwise);
        if (isa == Isa.AVX2) {
            return emit(Code.VEX_VBLENDVPD_YMM_YMM_YMMM256_YMM, Code.INVALID, base, then, mask);
        }
        Reg result = emit(Code.INVALID, Code.EVEX_VBLENDMPD_ZMM_K1Z_ZMM_ZMMM512B64, base, then);
        f.code.getLast().mask = Register.K1;
        return result;
    }
}
