package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.imm8;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.Insn.Part;
import dev.isomer.compiler.machine.Reg;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Selects the instructions of arithmetic. Every value fills a vector register, a scalar by being the same in all lanes.
 * Constants stay in memory, and take no register.
 */
final class Vectors {
    static final Fixed K1 = new Fixed(Register.K1);
    static final int UNORDERED = 0x03;
    private static final int LESS = 0x11;
    static final int AT_MOST = 0x12;

    /** The directions of a rounding to whole numbers. */
    static final int TO_EVEN = 0x08;

    static final int DOWN = 0x09;
    static final int TO_ZERO = 0x0b;

    private final Function f;
    private final Isa isa;
    private final Constants constants;
    private final Map<Value, Object> operands = new HashMap<>();
    private final Map<Value, Long> known = new HashMap<>();

    private final Set<Object> zeros = new HashSet<>();

    Vectors(Function function, Constants constants) {
        this.f = function;
        this.isa = function.isa;
        this.constants = constants;
    }

    void define(Value value, Object operand) {
        operands.put(value, operand);
    }

    void constant(Stmt.Constant constant) {
        define(
                constant.result(),
                constant.result().type().isWide()
                        ? constants.splatWide(constant.bits())
                        : constants.splat((int) constant.bits()));
        known.put(constant.result(), constant.bits());
        if (constant.bits() == 0) {
            zeros.add(operand(constant.result()));
        }
    }

    /** Returns the low 32 bits of a value that is a constant. */
    @Nullable
    Integer known(Value value) {
        Long bits = known.get(value);
        return bits == null ? null : bits.intValue();
    }

    Object operand(Value value) {
        return Objects.requireNonNull(operands.get(value));
    }

    Reg register(Value value) {
        return register(operand(value));
    }

    Reg register(Object operand) {
        return operand instanceof Reg reg ? reg : f.copy(new Reg(true), operand);
    }

    /** Emits an instruction that writes a new vector register, and returns that. */
    Reg emit(int avx2, int avx512, Object... sources) {
        Object[] all = new Object[sources.length + 1];
        all[0] = new Reg(true);
        System.arraycopy(sources, 0, all, 1, sources.length);
        f.writes(isa.pick(avx2, avx512), all);
        return (Reg) all[0];
    }

    /** Emits an instruction that writes the lower half of a new vector register, and returns that. */
    Reg emitHalf(int avx2, int avx512, Object... sources) {
        Reg result = emit(avx2, avx512, sources);
        f.code.getLast().set(0, lowerHalf(result));
        return result;
    }

    Part lowerHalf(Reg reg) {
        return new Part(reg, isa.pick(Register.XMM0, Register.YMM0));
    }

    /** Returns the lower halves of two registers, one after the other. */
    Reg join(Reg low, Reg high) {
        return emit(
                Code.VEX_VINSERTF128_YMM_YMM_XMMM128_IMM8,
                Code.EVEX_VINSERTF64X4_ZMM_K1Z_ZMM_YMMM256_IMM8,
                low,
                lowerHalf(high),
                imm8(1));
    }

    /** Returns the low 32 bits of an integer register in every lane. */
    Reg broadcast(Reg integer) {
        Reg vector = new Reg(true);
        if (isa == Isa.AVX512) {
            f.writes(Code.EVEX_VPBROADCASTD_ZMM_K1Z_R32, vector, new Part(integer, Register.EAX));
        } else {
            f.writes(Code.VEX_VMOVD_XMM_RM32, new Part(vector, Register.XMM0), new Part(integer, Register.EAX));
            f.writes(Code.VEX_VPBROADCASTD_YMM_XMMM32, vector, new Part(vector, Register.XMM0));
        }
        return vector;
    }

    /** @param lastUse whether nothing else reads the source, so that its instruction can write the target itself */
    void assign(Stmt.Assign assign, boolean lastUse) {
        Reg target = (Reg) operands.computeIfAbsent(assign.target(), _ -> new Reg(true));
        Object source = operand(assign.source());
        Insn last = f.code.getLast();
        if (lastUse && last.kind == Insn.Kind.WRITES && last.operands[0].equals(source)) {
            last.set(0, target);
        } else if (!target.equals(source)) {
            f.copy(target, source);
        }
    }

    /** @param inPlace whether the addend is an accumulator that takes the result next, and nothing else does */
    void fma(Stmt.Apply apply, boolean inPlace) {
        Object a = operand(apply.operands().get(0));
        Object b = operand(apply.operands().get(1));
        Reg first = register(a instanceof Mem ? b : a);
        Value addend = apply.operands().get(2);
        boolean wide = addend.type().isWide();
        if (operand(addend) instanceof Mem constant && a instanceof Reg && b instanceof Reg) {
            // A step of a polynomial: the first factor usually dies here, so its copy vanishes.
            Reg product = f.copy(new Reg(true), a);
            f.updates(
                    wide
                            ? isa.pick(
                                    Code.VEX_VFMADD213PD_YMM_YMM_YMMM256,
                                    Code.EVEX_VFMADD213PD_ZMM_K1Z_ZMM_ZMMM512B64_ER)
                            : isa.pick(
                                    Code.VEX_VFMADD213PS_YMM_YMM_YMMM256,
                                    Code.EVEX_VFMADD213PS_ZMM_K1Z_ZMM_ZMMM512B32_ER),
                    product,
                    b,
                    constant);
            define(apply.result(), product);
            return;
        }
        Reg sum = inPlace ? register(addend) : f.copy(new Reg(true), operand(addend));
        int code = wide
                ? isa.pick(Code.VEX_VFMADD231PD_YMM_YMM_YMMM256, Code.EVEX_VFMADD231PD_ZMM_K1Z_ZMM_ZMMM512B64_ER)
                : isa.pick(Code.VEX_VFMADD231PS_YMM_YMM_YMMM256, Code.EVEX_VFMADD231PS_ZMM_K1Z_ZMM_ZMMM512B32_ER);
        f.updates(code, sum, first, a instanceof Mem ? a : b);
        define(apply.result(), sum);
    }

    void apply(Stmt.Apply apply) {
        Op op = apply.op();
        Value left = apply.operands().getFirst();
        Value right = apply.operands().getLast();
        Object a = operand(left);
        Object b = operand(right);
        if (a instanceof Mem && (op == Op.ADD || op == Op.MUL)) {
            b = a;
            a = operand(right);
        }
        Reg result;
        if (op == Op.SHL || op == Op.SHR || op == Op.USHR) {
            Integer count = known(right);
            result = count != null ? shift(op, register(a), count & 31) : shift(op, register(a), register(b));
        } else {
            result = left.type().isFloat() ? onFloats(op, register(a), b) : onIntegers(op, register(a), b);
        }
        define(apply.result(), result);
    }

    /** @param inPlace whether the first operand is an accumulator that takes the result next, and nothing else does */
    void special(Stmt.Special s, boolean inPlace) {
        Value first = s.operands().getFirst();
        Value last = s.operands().getLast();
        define(
                s.result(),
                switch (s.kind()) {
                    case PERMUTE ->
                        emit(
                                Code.VEX_VPERMPS_YMM_YMM_YMMM256,
                                Code.EVEX_VPERMPS_ZMM_K1Z_ZMM_ZMMM512B32,
                                register(last),
                                operand(first));
                    case PERMUTE_PAIR -> {
                        Reg picked = f.copy(new Reg(true), operand(first));
                        f.updates(
                                Code.EVEX_VPERMT2PS_ZMM_K1Z_ZMM_ZMMM512B32,
                                picked,
                                register(last),
                                operand(s.operands().get(1)));
                        yield picked;
                    }
                    case MULTIPLY_BYTES ->
                        emit(
                                Code.VEX_VPMADDUBSW_YMM_YMM_YMMM256,
                                Code.EVEX_VPMADDUBSW_ZMM_K1Z_ZMM_ZMMM512,
                                register(first),
                                operand(last));
                    case ADD_SHORTS ->
                        emit(
                                Code.VEX_VPADDW_YMM_YMM_YMMM256,
                                Code.EVEX_VPADDW_ZMM_K1Z_ZMM_ZMMM512,
                                register(first),
                                operand(last));
                    case MULTIPLY_SHORTS ->
                        emit(
                                Code.VEX_VPMADDWD_YMM_YMM_YMMM256,
                                Code.EVEX_VPMADDWD_ZMM_K1Z_ZMM_ZMMM512,
                                register(first),
                                operand(last));
                    case COUNT_BITS ->
                        emit(
                                Code.INVALID,
                                first.type().isWide()
                                        ? Code.EVEX_VPOPCNTQ_ZMM_K1Z_ZMMM512B64
                                        : Code.EVEX_VPOPCNTD_ZMM_K1Z_ZMMM512B32,
                                operand(first));
                    case SHUFFLE_BYTES ->
                        emit(
                                Code.VEX_VPSHUFB_YMM_YMM_YMMM256,
                                Code.EVEX_VPSHUFB_ZMM_K1Z_ZMM_ZMMM512,
                                byteTable(s.operands().get(1), last),
                                operand(first));
                    case UPPER_HALF ->
                        emitHalf(
                                Code.VEX_VEXTRACTF128_XMMM128_YMM_IMM8,
                                Code.EVEX_VEXTRACTF64X4_YMMM256_K1Z_ZMM_IMM8,
                                register(first),
                                imm8(1));
                    case JOIN_HALVES -> join(register(first), register(last));
                    case DOT_SIGNED_BYTES, ADD_LOW_PRODUCTS, ADD_HIGH_PRODUCTS, SUM_SHORTS ->
                        throw new AssertionError(s);
                    case DOT_BYTES ->
                        dot(s, inPlace, Code.VEX_VPDPBUSD_YMM_YMM_YMMM256, Code.EVEX_VPDPBUSD_ZMM_K1Z_ZMM_ZMMM512B32);
                    case DOT_SHORTS ->
                        dot(s, inPlace, Code.VEX_VPDPWSSD_YMM_YMM_YMMM256, Code.EVEX_VPDPWSSD_ZMM_K1Z_ZMM_ZMMM512B32);
                });
    }

    private Reg dot(Stmt.Special s, boolean inPlace, int avx2, int avx512) {
        Value addend = s.operands().getFirst();
        Reg left = register(s.operands().get(1));
        Reg sum = inPlace ? register(addend) : f.copy(new Reg(true), operand(addend));
        f.updates(isa.pick(avx2, avx512), sum, left, operand(s.operands().getLast()));
        return sum;
    }

    /** Returns a register with these two i64s in every sixteen bytes. */
    private Reg byteTable(Value low, Value high) {
        Long first = known.get(low);
        Long second = known.get(high);
        return first != null && second != null
                ? register(constants.alternating(first, second))
                : emit(
                        Code.VEX_VPUNPCKLQDQ_YMM_YMM_YMMM256,
                        Code.EVEX_VPUNPCKLQDQ_ZMM_K1Z_ZMM_ZMMM512B64,
                        register(low),
                        operand(high));
    }

    private Reg onFloats(Op op, Reg a, Object b) {
        return switch (op) {
            case ADD -> emit(Code.VEX_VADDPS_YMM_YMM_YMMM256, Code.EVEX_VADDPS_ZMM_K1Z_ZMM_ZMMM512B32_ER, a, b);
            case SUB -> emit(Code.VEX_VSUBPS_YMM_YMM_YMMM256, Code.EVEX_VSUBPS_ZMM_K1Z_ZMM_ZMMM512B32_ER, a, b);
            case MUL -> emit(Code.VEX_VMULPS_YMM_YMM_YMMM256, Code.EVEX_VMULPS_ZMM_K1Z_ZMM_ZMMM512B32_ER, a, b);
            case DIV -> emit(Code.VEX_VDIVPS_YMM_YMM_YMMM256, Code.EVEX_VDIVPS_ZMM_K1Z_ZMM_ZMMM512B32_ER, a, b);
            case SQRT -> emit(Code.VEX_VSQRTPS_YMM_YMMM256, Code.EVEX_VSQRTPS_ZMM_K1Z_ZMMM512B32_ER, a);
            case FLOOR, ROUND ->
                emit(
                        Code.VEX_VROUNDPS_YMM_YMMM256_IMM8,
                        Code.EVEX_VRNDSCALEPS_ZMM_K1Z_ZMMM512B32_IMM8_SAE,
                        a,
                        imm8(op == Op.FLOOR ? DOWN : TO_EVEN));
            case NEG -> onIntegers(Op.XOR, a, constants.splat(Integer.MIN_VALUE));
            case ABS -> onIntegers(Op.AND, a, constants.splat(Integer.MAX_VALUE));
            case TO_BITS -> f.copy(new Reg(true), a);
            // These instructions give their second operand for a NaN and for two zeros, so both orders are needed.
            case MIN -> onIntegers(Op.OR, smaller(a, b), smaller(register(b), a));
            case MAX -> {
                Reg ordered = onIntegers(Op.AND, larger(a, b), larger(register(b), a));
                yield blend(UNORDERED, a, b, onFloats(Op.ADD, a, b), ordered);
            }
            // The instruction gives the least integer for a NaN and for any overflow.
            case TO_INT -> {
                Reg raw = emit(Code.VEX_VCVTTPS2DQ_YMM_YMMM256, Code.EVEX_VCVTTPS2DQ_ZMM_K1Z_ZMMM512B32_SAE, a);
                Reg limit = register(constants.splat(Float.floatToIntBits(0x1p31f)));
                Reg bounded = blend(AT_MOST, limit, a, constants.splat(Integer.MAX_VALUE), raw);
                yield blend(UNORDERED, a, a, constants.splat(0), bounded);
            }
            default -> throw new AssertionError(op);
        };
    }

    /** Returns {@code a < b ? a : b}. */
    private Reg smaller(Reg a, Object b) {
        return emit(Code.VEX_VMINPS_YMM_YMM_YMMM256, Code.EVEX_VMINPS_ZMM_K1Z_ZMM_ZMMM512B32_SAE, a, b);
    }

    /** Returns {@code a > b ? a : b}. */
    private Reg larger(Reg a, Object b) {
        return emit(Code.VEX_VMAXPS_YMM_YMM_YMMM256, Code.EVEX_VMAXPS_ZMM_K1Z_ZMM_ZMMM512B32_SAE, a, b);
    }

    Reg onIntegers(Op op, Reg a, Object b) {
        return switch (op) {
            case ADD -> emit(Code.VEX_VPADDD_YMM_YMM_YMMM256, Code.EVEX_VPADDD_ZMM_K1Z_ZMM_ZMMM512B32, a, b);
            case SUB -> emit(Code.VEX_VPSUBD_YMM_YMM_YMMM256, Code.EVEX_VPSUBD_ZMM_K1Z_ZMM_ZMMM512B32, a, b);
            case MUL -> emit(Code.VEX_VPMULLD_YMM_YMM_YMMM256, Code.EVEX_VPMULLD_ZMM_K1Z_ZMM_ZMMM512B32, a, b);
            case MIN -> emit(Code.VEX_VPMINSD_YMM_YMM_YMMM256, Code.EVEX_VPMINSD_ZMM_K1Z_ZMM_ZMMM512B32, a, b);
            case MAX -> emit(Code.VEX_VPMAXSD_YMM_YMM_YMMM256, Code.EVEX_VPMAXSD_ZMM_K1Z_ZMM_ZMMM512B32, a, b);
            case AND -> emit(Code.VEX_VPAND_YMM_YMM_YMMM256, Code.EVEX_VPANDD_ZMM_K1Z_ZMM_ZMMM512B32, a, b);
            case OR -> emit(Code.VEX_VPOR_YMM_YMM_YMMM256, Code.EVEX_VPORD_ZMM_K1Z_ZMM_ZMMM512B32, a, b);
            case XOR -> emit(Code.VEX_VPXOR_YMM_YMM_YMMM256, Code.EVEX_VPXORD_ZMM_K1Z_ZMM_ZMMM512B32, a, b);
            case TO_FLOAT -> emit(Code.VEX_VCVTDQ2PS_YMM_YMMM256, Code.EVEX_VCVTDQ2PS_ZMM_K1Z_ZMMM512B32_ER, a);
            case FROM_BITS -> f.copy(new Reg(true), a);
            default -> throw new AssertionError(op);
        };
    }

    Reg shift(Op op, Reg a, int count) {
        return switch (op) {
            case SHL -> emit(Code.VEX_VPSLLD_YMM_YMM_IMM8, Code.EVEX_VPSLLD_ZMM_K1Z_ZMMM512B32_IMM8, a, imm8(count));
            case SHR -> emit(Code.VEX_VPSRAD_YMM_YMM_IMM8, Code.EVEX_VPSRAD_ZMM_K1Z_ZMMM512B32_IMM8, a, imm8(count));
            default -> emit(Code.VEX_VPSRLD_YMM_YMM_IMM8, Code.EVEX_VPSRLD_ZMM_K1Z_ZMMM512B32_IMM8, a, imm8(count));
        };
    }

    private Reg shift(Op op, Reg a, Reg counts) {
        Reg by = onIntegers(Op.AND, counts, constants.splat(31));
        return switch (op) {
            case SHL -> emit(Code.VEX_VPSLLVD_YMM_YMM_YMMM256, Code.EVEX_VPSLLVD_ZMM_K1Z_ZMM_ZMMM512B32, a, by);
            case SHR -> emit(Code.VEX_VPSRAVD_YMM_YMM_YMMM256, Code.EVEX_VPSRAVD_ZMM_K1Z_ZMM_ZMMM512B32, a, by);
            default -> emit(Code.VEX_VPSRLVD_YMM_YMM_YMMM256, Code.EVEX_VPSRLVD_ZMM_K1Z_ZMM_ZMMM512B32, a, by);
        };
    }

    void select(Stmt.Select s) {
        boolean less = s.left().type().isFloat() && s.test() == Comparison.LT;
        Reg result;
        if (less && s.then().equals(s.left()) && s.otherwise().equals(s.right())) {
            result = smaller(register(s.left()), operand(s.right()));
        } else if (less && s.then().equals(s.right()) && s.otherwise().equals(s.left())) {
            result = larger(register(s.right()), operand(s.left()));
        } else if (s.left().type().isFloat()) {
            result = blend(
                    predicate(s.test(), true),
                    register(s.left()),
                    operand(s.right()),
                    operand(s.then()),
                    operand(s.otherwise()));
        } else if (isa == Isa.AVX512) {
            f.reads(
                    Code.EVEX_VPCMPD_KR_K1_ZMM_ZMMM512B32_IMM8,
                    K1,
                    register(s.left()),
                    operand(s.right()),
                    imm8(predicate(s.test(), false)));
            result = blend(K1, operand(s.then()), operand(s.otherwise()));
        } else {
            // AVX2 tests integers only for equal and greater; the other tests swap the sides or the outcomes.
            boolean equality = s.test() == Comparison.EQ || s.test() == Comparison.NE;
            boolean negated = s.test() == Comparison.NE || s.test() == Comparison.LE;
            int code = equality ? Code.VEX_VPCMPEQD_YMM_YMM_YMMM256 : Code.VEX_VPCMPGTD_YMM_YMM_YMMM256;
            Reg mask = s.test() == Comparison.LT
                    ? emit(code, code, register(s.right()), operand(s.left()))
                    : emit(code, code, register(s.left()), operand(s.right()));
            result = blend(
                    mask, operand(negated ? s.otherwise() : s.then()), operand(negated ? s.then() : s.otherwise()));
        }
        define(s.result(), result);
    }

    static int predicate(Comparison test, boolean floats) {
        return switch (test) {
            case EQ -> 0;
            case LT -> floats ? LESS : 1;
            case LE -> floats ? AT_MOST : 2;
            case NE -> 4;
        };
    }

    private Reg blend(int predicate, Reg a, Object b, Object then, Object otherwise) {
        Object mask = isa == Isa.AVX512 ? K1 : new Reg(true);
        int code = isa.pick(Code.VEX_VCMPPS_YMM_YMM_YMMM256_IMM8, Code.EVEX_VCMPPS_KR_K1_ZMM_ZMMM512B32_IMM8_SAE);
        f.writes(code, mask, a, b, imm8(predicate));
        return blend(mask, then, otherwise);
    }

    private Reg blend(Object mask, Object then, Object otherwise) {
        // A blend takes a multiplying unit, or several steps, and masking takes neither.
        if (mask instanceof Reg lanes && zeros.contains(otherwise)) {
            return onIntegers(Op.AND, lanes, then);
        } else if (mask instanceof Reg lanes && zeros.contains(then)) {
            return emit(Code.VEX_VPANDN_YMM_YMM_YMMM256, Code.VEX_VPANDN_YMM_YMM_YMMM256, lanes, otherwise);
        }
        Reg base = register(otherwise);
        Reg result = new Reg(true);
        if (isa == Isa.AVX512) {
            f.writes(Code.EVEX_VBLENDMPS_ZMM_K1Z_ZMM_ZMMM512B32, result, base, then).mask = Register.K1;
        } else {
            f.writes(Code.VEX_VBLENDVPS_YMM_YMM_YMMM256_YMM, result, base, then, mask);
        }
        return result;
    }
}
