package dev.isomer.compiler.aarch64;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Throughput;
import dev.isomer.compiler.system.ArmFeature;
import java.util.Set;

/** What lowering and planning may assume of an AArch64 CPU with these features. */
public record NeonMachine(Set<ArmFeature> features) implements Machine {
    static final int LANES = 4;
    static final int REGISTERS = 32;

    /** Neoverse N1, which starts three operations a cycle, of which a load is two. Later cores have twice the vector pipelines and twice the width, so the same plans suit them. */
    private static final Throughput THROUGHPUT = new Throughput(2, 2.5, 4, 2, 1);

    public NeonMachine {
        features = Set.copyOf(features);
    }

    @Override
    public int lanes() {
        return LANES;
    }

    @Override
    public int registers() {
        return REGISTERS;
    }

    @Override
    public boolean loads(ElementType type, boolean allLanes) {
        return true;
    }

    @Override
    public boolean stores(ElementType type, boolean allLanes) {
        return true;
    }

    @Override
    public boolean emitsCode() {
        return true;
    }

    @Override
    public boolean outlinesTiles() {
        return false;
    }

    @Override
    public boolean multipliesByLane() {
        return true;
    }

    @Override
    public boolean has(Intrinsic intrinsic) {
        return switch (intrinsic) {
            case PERMUTE,
                    COUNT_BITS,
                    SHUFFLE_BYTES,
                    UPPER_HALF,
                    JOIN_HALVES,
                    ADD_LOW_PRODUCTS,
                    ADD_HIGH_PRODUCTS,
                    SUM_SHORTS -> true;
            case DOT_SIGNED_BYTES -> features.contains(ArmFeature.DOT_PRODUCT);
            case DOT_BYTES -> features.contains(ArmFeature.I8MM);
            case PERMUTE_PAIR, MULTIPLY_BYTES, ADD_SHORTS, MULTIPLY_SHORTS, DOT_SHORTS -> false;
        };
    }

    @Override
    public Throughput throughput() {
        return THROUGHPUT;
    }
}
