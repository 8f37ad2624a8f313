package dev.isomer.tensor.kernel;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.View;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A kernel that loads indices, which may count from the end. It clamps them, which keeps it safe but would hide a wrong one.
 *
 * @param blamed what a refusal names. Equality leaves it out, so that nodes share their kernel
 */
record IndexCheckedSpec(AlgorithmSpec base, List<Lookup> lookups, String blamed) implements KernelSpec {
    /** That the elements of one operand are indices into a dimension of another. */
    record Lookup(String indices, String array, int dimension) {}

    @Override
    public Algorithm algorithm() {
        return base.algorithm();
    }

    @Override
    public String label() {
        return base.label();
    }

    @Override
    public Map<String, String> dimensions() {
        return base.dimensions();
    }

    @Override
    public List<String> checked() {
        return lookups.stream().map(Lookup::indices).toList();
    }

    @Override
    public Runnable check(Map<String, View> operands) {
        List<Runnable> checks = new ArrayList<>();
        for (Lookup lookup : lookups) {
            long extent = Objects.requireNonNull(operands.get(lookup.array())).shape(lookup.dimension());
            checks.add(Contents.visitor(Objects.requireNonNull(operands.get(lookup.indices())), index -> {
                if (index < -extent || index >= extent) {
                    throw invalid(blamed + ": the index " + index + " is outside an axis of " + extent + " elements");
                }
            }));
        }
        return () -> checks.forEach(Runnable::run);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof IndexCheckedSpec that && base.equals(that.base) && lookups.equals(that.lookups);
    }

    @Override
    public int hashCode() {
        return base.hashCode();
    }
}
