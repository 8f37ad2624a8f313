package dev.isomer.tensor.kernel;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.StageArray;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An algorithm that was built where it is used. It may be built anew for each use, so equal equations share a kernel. */
public final class AlgorithmSpec implements KernelSpec {
    private final Algorithm algorithm;

    /** Printed when it is first compared, which one that a graph drops never is. Racing threads print the same. */
    private @Nullable String equations;

    private final boolean fusible;

    private final @Nullable LoopSchedule loops;

    public AlgorithmSpec(Algorithm algorithm, boolean fusible, @Nullable LoopSchedule loops) {
        this.loops = loops;
        this.fusible = fusible;
        this.algorithm = algorithm;
    }

    private String equations() {
        String text = equations;
        if (text == null) {
            text = algorithm.toString();
            equations = text;
        }
        return text;
    }

    @Override
    public Algorithm algorithm() {
        return algorithm;
    }

    @Override
    public @Nullable LoopSchedule loops() {
        return loops;
    }

    /** Returns whether it has one output of 32 bits, and no name that fused work takes. */
    public boolean fusible() {
        return fusible;
    }

    @Override
    public String label() {
        return algorithm.name();
    }

    @Override
    public List<String> outputs() {
        return algorithm.outputs().stream().map(Stage::name).toList();
    }

    @Override
    public Map<String, String> dimensions() {
        Map<String, String> dimensions = new LinkedHashMap<>();
        if (loops == null) {
            ((StageArray) algorithm.outputs().getLast())
                    .axes()
                    .forEach(axis -> dimensions.put(axis.name(), axis.name()));
        }
        return dimensions;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof AlgorithmSpec that
                && equations().equals(that.equations())
                && Objects.equals(loops, that.loops);
    }

    @Override
    public int hashCode() {
        return equations().hashCode();
    }
}
