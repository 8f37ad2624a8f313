package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.EAX;
import static dev.isomer.compiler.x86.Function.imm8;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.OpKind;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Imm;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.Insn.Part;
import dev.isomer.compiler.machine.Reg;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Selects the instructions that move values to and from memory. A lane that is masked off touches no memory. */
final class Transfers {
    private static final Imm NEAREST_EVEN = imm8(0);
    private static final Fixed K0 = new Fixed(Register.K0);

    private final Function f;
    private final Isa isa;
    private final Constants constants;
    private final Integers integers;
    private final Vectors vectors;

    // The last mask and its count. It is good until control can arrive from elsewhere, or all through a loop that holds
    // it.
    private @Nullable Reg mask;
    private @Nullable Index masked;
    private int maskedAfter;
    private boolean held;

    Transfers(Function function, Constants constants, Integers integers, Vectors vectors) {
        this.f = function;
        this.isa = function.isa;
        this.constants = constants;
        this.integers = integers;
        this.vectors = vectors;
    }

    private static Part xmm(Reg reg) {
        return new Part(reg, Register.XMM0);
    }

    /** A vector of 64-bit elements moves as twice as many 32-bit ones. The result no longer gives the address. */
    private static Access inWords(Access access) {
        Index lanes = access.lanes();
        return lanes != null && access.type().scalarType().isWide()
                ? new Access(access.buffer(), ElementType.I32, access.index(), lanes.times(2))
                : access;
    }

    /** Makes the one mask of a loop's body before that loop, if it has just one that does not change, and keeps it until {@link #release}. */
    void hold(Stmt.Loop loop) {
        Set<Index> counts = new HashSet<>();
        Set<Object> defined = new HashSet<>(List.of(loop.counter()));
        for (Stmt stmt : loop.body()) {
            Access own = Uses.access(stmt);
            Access access = own == null ? null : inWords(own);
            if (!Uses.bodies(stmt).isEmpty()) {
                return;
            } else if (stmt instanceof Stmt.Let || stmt instanceof Stmt.ToIndex || stmt instanceof Stmt.LoadIndex) {
                defined.addAll(Uses.defined(stmt));
            } else if (access != null && access.lanes() != null && !access.fills(isa.lanes())) {
                counts.add(access.lanes());
            }
        }
        Set<Var> variables = new HashSet<>();
        counts.forEach(count -> count.collect(variables));
        if (counts.size() == 1 && Collections.disjoint(variables, defined)) {

            makeMask(counts.iterator().next());
            held = true;
        }
    }

    void release() {
        held = false;
    }

    /** Puts the mask of so many lanes in K2, or on AVX2 in a vector. */
    private void makeMask(Index lanes) {
        if (Objects.equals(lanes, masked) && (held || f.labels() == maskedAfter)) {
            return;
        }
        if (isa == Isa.AVX2) {
            Reg count = vectors.broadcast(integers.register(lanes));
            mask = vectors.emit(Code.VEX_VPCMPGTD_YMM_YMM_YMMM256, Code.INVALID, count, constants.laneNumbers());
        } else {
            Part count = new Part(integers.register(lanes), Register.EAX);
            f.writes(Code.MOV_R32_IMM32, EAX, new Imm(OpKind.IMMEDIATE32, -1));
            f.writes(Code.VEX_BZHI_R32_RM32_R32, EAX, EAX, count);
            f.writes(Code.VEX_KMOVW_KR_R32, new Fixed(Register.K2), EAX);
        }
        masked = lanes;
        maskedAfter = f.labels();
    }

    /** Returns the mask register that an AVX-512 access takes. */
    private int opmask(Access access, Index lanes) {
        if (access.fills(isa.lanes())) {
            return 0;
        }
        makeMask(lanes);
        return Register.K2;
    }

    private Reg vectorMask(Index lanes) {
        makeMask(lanes);
        return Objects.requireNonNull(mask);
    }

    Reg load(Access from) {
        return load(inWords(from), integers.address(from));
    }

    private Reg load(Access from, Mem at) {
        Index lanes = from.lanes();
        if (lanes == null) {
            return loadScalar(from.type(), at);
        } else if (isa == Isa.AVX2 && !from.fills(isa.lanes())) {
            return vectors.emit(Code.VEX_VMASKMOVPS_YMM_YMM_M256, Code.INVALID, vectorMask(lanes), at);
        }
        int mask = opmask(from, lanes);
        Reg loaded = switch (from.type()) {
            case F32, I32, F64, I64 -> f.copy(new Reg(true), at);
            case F16 -> widenHalves(at);
            case BF16, U16 -> vectors.emit(Code.VEX_VPMOVZXWD_YMM_XMMM128, Code.EVEX_VPMOVZXWD_ZMM_K1Z_YMMM256, at);
            case I16 -> vectors.emit(Code.VEX_VPMOVSXWD_YMM_XMMM128, Code.EVEX_VPMOVSXWD_ZMM_K1Z_YMMM256, at);
            case U8 -> vectors.emit(Code.VEX_VPMOVZXBD_YMM_XMMM64, Code.EVEX_VPMOVZXBD_ZMM_K1Z_XMMM128, at);
            case I8 -> vectors.emit(Code.VEX_VPMOVSXBD_YMM_XMMM64, Code.EVEX_VPMOVSXBD_ZMM_K1Z_XMMM128, at);
        };
        f.code.getLast().mask = mask;
        f.code.getLast().zeroing = mask != 0;
        return from.type() == ElementType.BF16 ? vectors.shift(Op.SHL, loaded, 16) : loaded;
    }

    private Reg widenHalves(Object source) {
        return vectors.emit(Code.VEX_VCVTPH2PS_YMM_XMMM128, Code.EVEX_VCVTPH2PS_ZMM_K1Z_YMMM256_SAE, source);
    }

    /** A narrow element is repeated through the whole register, so a shift of each lane widens it. */
    private Reg loadScalar(ElementType type, Mem at) {
        Reg repeated = switch (type.bytes()) {
            case 1 -> vectors.emit(Code.VEX_VPBROADCASTB_YMM_XMMM8, Code.EVEX_VPBROADCASTB_ZMM_K1Z_XMMM8, at);
            case 2 -> vectors.emit(Code.VEX_VPBROADCASTW_YMM_XMMM16, Code.EVEX_VPBROADCASTW_ZMM_K1Z_XMMM16, at);
            case 8 -> vectors.emit(Code.VEX_VBROADCASTSD_YMM_M64, Code.EVEX_VBROADCASTSD_ZMM_K1Z_XMMM64, at);
            default -> vectors.emit(Code.VEX_VBROADCASTSS_YMM_M32, Code.EVEX_VBROADCASTSS_ZMM_K1Z_XMMM32, at);
        };
        int spare = Integer.SIZE - type.bytes() * Byte.SIZE;
        return switch (type) {
            case F32, I32, F64, I64 -> repeated;
            case F16 -> widenHalves(vectors.lowerHalf(repeated));
            case BF16 -> vectors.shift(Op.SHL, repeated, spare);
            case I16, I8 -> vectors.shift(Op.SHR, repeated, spare);
            case U16, U8 -> vectors.shift(Op.USHR, repeated, spare);
        };
    }

    void store(Access to, Reg source) {
        store(inWords(to), integers.address(to), source);
    }

    private void store(Access to, Mem at, Reg source) {
        int bytes = to.type().bytes();
        Index lanes = to.lanes();
        // A masked store takes AMD's cores many cycles, even for one lane.
        if (lanes == null || lanes.equals(Index.ONE)) {
            storeScalar(to.type(), at, source);
        } else if (isa == Isa.AVX2 && !to.fills(isa.lanes())) {
            f.reads(Code.VEX_VMASKMOVPS_M256_YMM_YMM, at, vectorMask(lanes), source);
        } else if (to.type() == ElementType.F16) {
            int mask = opmask(to, lanes);
            int code = isa.pick(Code.VEX_VCVTPS2PH_XMMM128_YMM_IMM8, Code.EVEX_VCVTPS2PH_YMMM256_K1Z_ZMM_IMM8_SAE);
            f.reads(code, at, source, NEAREST_EVEN).mask = mask;
        } else if (isa == Isa.AVX2 && bytes < Integer.BYTES) {
            Reg low = vectors.onIntegers(Op.AND, source, constants.splat(bytes == 1 ? 0xff : 0xffff));
            Reg high = new Reg(true);
            f.writes(Code.VEX_VEXTRACTI128_XMMM128_YMM_IMM8, xmm(high), low, imm8(1));
            f.writes(Code.VEX_VPACKUSDW_XMM_XMM_XMMM128, xmm(high), xmm(low), xmm(high));
            if (bytes == 1) {
                f.writes(Code.VEX_VPACKUSWB_XMM_XMM_XMMM128, xmm(high), xmm(high), xmm(high));
            }
            f.reads(bytes == 1 ? Code.VEX_VMOVQ_XMMM64_XMM : Code.VEX_VMOVUPS_XMMM128_XMM, at, xmm(high));
        } else {
            int mask = opmask(to, lanes);
            int narrowing = bytes == 1 ? Code.EVEX_VPMOVDB_XMMM128_K1Z_ZMM : Code.EVEX_VPMOVDW_YMMM256_K1Z_ZMM;
            f.reads(bytes == Integer.BYTES ? f.storeCode(source) : narrowing, at, source).mask = mask;
        }
    }

    private void storeScalar(ElementType type, Mem at, Reg source) {
        Part value = xmm(source);
        if (type == ElementType.F16) {
            value = xmm(new Reg(true));
            int code = isa.pick(Code.VEX_VCVTPS2PH_XMMM64_XMM_IMM8, Code.EVEX_VCVTPS2PH_XMMM64_K1Z_XMM_IMM8);
            f.writes(code, value, xmm(source), NEAREST_EVEN);
        }
        switch (type.bytes()) {
            case 1 ->
                f.reads(
                        isa.pick(Code.VEX_VPEXTRB_R32M8_XMM_IMM8, Code.EVEX_VPEXTRB_R32M8_XMM_IMM8),
                        at,
                        value,
                        imm8(0));
            case 2 ->
                f.reads(
                        isa.pick(Code.VEX_VPEXTRW_R32M16_XMM_IMM8, Code.EVEX_VPEXTRW_R32M16_XMM_IMM8),
                        at,
                        value,
                        imm8(0));
            case 8 -> f.reads(isa.pick(Code.VEX_VMOVSD_M64_XMM, Code.EVEX_VMOVSD_M64_K1_XMM), at, value);
            default -> f.reads(isa.pick(Code.VEX_VMOVSS_M32_XMM, Code.EVEX_VMOVSS_M32_K1_XMM), at, value);
        }
    }

    void gather(Stmt.Gather gather) {
        f.gathers = true;
        Mem at = integers.address(gather.from());
        Reg offsets = vectors.register(gather.offsets());
        List<Value> results = gather.results();
        if (results.size() == 1) {
            int code = isa.pick(Code.VEX_VPGATHERDD_YMM_VM32Y_YMM, Code.EVEX_VPGATHERDD_ZMM_K1_VM32Z);
            vectors.define(results.getFirst(), gather(code, at, offsets));
            return;
        }
        // Each gather takes two lanes of every four, so that picking their words within 128 bits restores the order.
        int code = isa.pick(Code.VEX_VPGATHERQQ_YMM_VM64Y_YMM, Code.EVEX_VPGATHERQQ_ZMM_K1_VM64Z);
        Reg low = gather(code, at, interleave(0, offsets, constants.splat(0)));
        Reg high = gather(code, at, interleave(1, offsets, constants.splat(0)));
        vectors.define(results.getFirst(), pick(low, high, 0x88));
        vectors.define(results.getLast(), pick(low, high, 0xdd));
    }

    /**
     * A gather clears its mask, and faults if two of its registers are one. Each is set just before it, so that all are
     * live together.
     */
    private Reg gather(int code, Mem start, Reg offsets) {
        Mem at = new Mem(start.base(), offsets, start.scale(), start.offset());
        Reg result = vectors.register(constants.splat(0));
        if (isa == Isa.AVX2) {
            f.updates(code, result, at, vectors.register(constants.splat(-1)));
        } else {
            f.reads(Code.VEX_KXNORW_KR_KR_KR, Vectors.K1, K0, K0);
            f.updates(code, result, at).mask = Register.K1;
        }
        return result;
    }

    /** Takes turns between two registers, through the lower or the upper half of each 128 bits. */
    private Reg interleave(int half, Reg even, Object odd) {
        return half == 0
                ? vectors.emit(
                        Code.VEX_VUNPCKLPS_YMM_YMM_YMMM256, Code.EVEX_VUNPCKLPS_ZMM_K1Z_ZMM_ZMMM512B32, even, odd)
                : vectors.emit(
                        Code.VEX_VUNPCKHPS_YMM_YMM_YMMM256, Code.EVEX_VUNPCKHPS_ZMM_K1Z_ZMM_ZMMM512B32, even, odd);
    }

    /** Fills each 128 bits with two words of one register and two of another, which {@code order} numbers in two bits each. */
    private Reg pick(Reg first, Reg second, int order) {
        return vectors.emit(
                Code.VEX_VSHUFPS_YMM_YMM_YMMM256_IMM8,
                Code.EVEX_VSHUFPS_ZMM_K1Z_ZMM_ZMMM512B32_IMM8,
                first,
                second,
                imm8(order));
    }

    /** Register {@code r} takes rows r, r + 4, … in its 128-bit parts; a 4 × 4 transpose of each part does the rest. */
    void transpose(Stmt.Transpose transpose) {
        Index stride = transpose.stride().times(transpose.from().type().bytes());
        boolean near = stride.isConstant() && Math.abs(stride.constant()) < 1 << 24;
        Mem at = integers.address(transpose.from());
        Reg pointer = new Reg(false);
        Object step = near ? pointer : integers.operand(stride);
        if (!near) {
            f.writes(Code.LEA_R64_M, pointer, at);
        }
        Reg[] rows = {new Reg(true), new Reg(true), new Reg(true), new Reg(true)};
        for (int lane = 0; lane < isa.lanes(); lane++) {
            Mem row = near ? at.plus(lane * stride.constant()) : new Mem(pointer, null, 1, 0);
            Reg into = rows[lane % 4];
            if (lane < 4) {
                f.writes(isa.pick(Code.VEX_VMOVUPS_XMM_XMMM128, Code.EVEX_VMOVUPS_XMM_K1Z_XMMM128), xmm(into), row);
            } else {
                int code = isa.pick(
                        Code.VEX_VINSERTF128_YMM_YMM_XMMM128_IMM8, Code.EVEX_VINSERTF32X4_ZMM_K1Z_ZMM_XMMM128_IMM8);
                f.writes(code, into, into, row, imm8(lane / 4));
            }
            if (!near) {
                f.updates(Code.ADD_R64_RM64, pointer, step);
            }
        }
        for (int half = 0; half < 2; half++) {
            Reg upper = interleave(half, rows[0], rows[1]);
            Reg lower = interleave(half, rows[2], rows[3]);
            vectors.define(transpose.results().get(2 * half), pick(upper, lower, 0x44));
            vectors.define(transpose.results().get(2 * half + 1), pick(upper, lower, 0xee));
        }
    }
}
