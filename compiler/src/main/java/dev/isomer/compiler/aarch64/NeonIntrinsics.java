package dev.isomer.compiler.aarch64;

import static dev.isomer.compiler.aarch64.A64.ADDP_4S;
import static dev.isomer.compiler.aarch64.A64.AND_16B;
import static dev.isomer.compiler.aarch64.A64.CNT;
import static dev.isomer.compiler.aarch64.A64.DUP_2D;
import static dev.isomer.compiler.aarch64.A64.MLA_4S;
import static dev.isomer.compiler.aarch64.A64.SADDLP_4S;
import static dev.isomer.compiler.aarch64.A64.SDOT;
import static dev.isomer.compiler.aarch64.A64.SDOT_LANE;
import static dev.isomer.compiler.aarch64.A64.SMLAL;
import static dev.isomer.compiler.aarch64.A64.SMLAL2;
import static dev.isomer.compiler.aarch64.A64.SMULL;
import static dev.isomer.compiler.aarch64.A64.SMULL2;
import static dev.isomer.compiler.aarch64.A64.SUDOT_LANE;
import static dev.isomer.compiler.aarch64.A64.TBL;
import static dev.isomer.compiler.aarch64.A64.UADDLP_2D;
import static dev.isomer.compiler.aarch64.A64.UADDLP_4S;
import static dev.isomer.compiler.aarch64.A64.UADDLP_8H;
import static dev.isomer.compiler.aarch64.A64.USDOT;
import static dev.isomer.compiler.aarch64.A64.USDOT_LANE;
import static dev.isomer.compiler.aarch64.A64.ZIP1_2D;

import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.machine.Reg;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Selects the instructions of {@link Intrinsic}s. */
final class NeonIntrinsics {
    private final A64Function f;
    private final NeonValues values;

    /** The tables and the indices of bytes that were made since the last label, by the values that they were made from. */
    private final Map<List<Value>, Reg> prepared = new HashMap<>();

    private int preparedAfter;

    NeonIntrinsics(A64Function function, NeonValues values) {
        this.f = function;
        this.values = values;
    }

    Reg special(Stmt.Special s) {
        Value first = s.operands().getFirst();
        Value middle = s.operands().get(s.operands().size() / 2);
        Value last = s.operands().getLast();
        Reg a = values.register(first);
        Reg z = values.register(last);
        return switch (s.kind()) {
            case DOT_SIGNED_BYTES -> values.multiplyAdd(SDOT, SDOT_LANE, SDOT_LANE, first, middle, last);
            case DOT_BYTES -> values.multiplyAdd(USDOT, USDOT_LANE, SUDOT_LANE, first, middle, last);
            case ADD_LOW_PRODUCTS -> addProducts(SMULL, SMLAL, first, middle, last);
            case ADD_HIGH_PRODUCTS -> addProducts(SMULL2, SMLAL2, first, middle, last);
            case SUM_SHORTS -> f.vector(ADDP_4S, f.vector(SADDLP_4S, a), f.vector(SADDLP_4S, z));
            case PERMUTE -> f.vector(TBL, a, shared(List.of(last), () -> bytesOfLanes(z)));
            case SHUFFLE_BYTES -> f.vector(TBL, shared(List.of(middle, last), () -> table(middle, last)), a);
            case COUNT_BITS -> {
                Reg words = f.vector(UADDLP_4S, f.vector(UADDLP_8H, f.vector(CNT, a)));
                yield first.type().isWide() ? f.vector(UADDLP_2D, words) : words;
            }
            case UPPER_HALF -> f.vector(DUP_2D, a, 1);
            case JOIN_HALVES -> f.vector(ZIP1_2D, a, z);
            case PERMUTE_PAIR, MULTIPLY_BYTES, ADD_SHORTS, MULTIPLY_SHORTS, DOT_SHORTS -> throw new AssertionError(s);
        };
    }

    private Reg addProducts(A64 starting, A64 adding, Value sum, Value a, Value b) {
        if (values.isZero(sum)) {
            return f.vector(starting, values.register(a), values.register(b));
        }
        Reg result = values.writable(sum);
        f.updates(adding, result, values.register(a), values.register(b));
        return result;
    }

    private Reg shared(List<Value> sources, Supplier<Reg> make) {
        if (preparedAfter != f.labels()) {
            prepared.clear();
            preparedAfter = f.labels();
        }
        return sources.stream().anyMatch(Value::mutable)
                ? make.get()
                : prepared.computeIfAbsent(sources, _ -> make.get());
    }

    /** Returns the numbers of the four bytes of each lane that {@code lanes} names. */
    private Reg bytesOfLanes(Reg lanes) {
        Reg bytes = f.copy(new Reg(true), f.constant(0x0302010003020100L, 0x0302010003020100L));
        Reg within = f.vector(AND_16B, lanes, values.constant(0x300000003L, 0x300000003L));
        f.updates(MLA_4S, bytes, within, values.constant(0x0404040404040404L, 0x0404040404040404L));
        return bytes;
    }

    private Reg table(Value low, Value high) {
        Long first = values.known(low);
        Long second = values.known(high);
        return first != null && second != null
                ? values.constant(first, second)
                : f.vector(ZIP1_2D, values.register(low), values.register(high));
    }
}
