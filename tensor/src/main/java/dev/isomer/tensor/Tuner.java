package dev.isomer.tensor;

import dev.isomer.compiler.CostConstants;
import dev.isomer.tensor.tuning.FileTuner;
import java.util.Map;

/**
 * Times the planner's best few schedules for each kernel, checks that they give the same bits, and records one that leads
 * the planner's choice by 2%. Each call merges what it found into the file, which appears whole or not at all. A file
 * that cannot be read is refused and left as it is. Contexts that load the file afterwards follow its records.
 *
 * {@snippet :
 * context.tuner(file).tune(program, Map.of("x", x));
 * Context tuned = Context.builder().tuning(file).build();
 * }
 */
public sealed interface Tuner permits FileTuner {
    /** Measures this machine's cost constants, and records them. Do this first: they decide the planner's choice. */
    CostConstants calibrate();

    /**
     * Tunes a program's kernels at the sizes of these inputs, by running it many times.
     *
     * @return how many distinct kernels got a record
     */
    int tune(Program program, Map<String, Tensor> inputs);

    /**
     * Tunes a kernel that the planner scheduled, by running it many times as {@link Context#run(Kernel, Map, Map)} does.
     *
     * @return whether it got a record
     */
    boolean tune(Kernel kernel, Map<String, Tensor> tensors, Map<String, ? extends Number> params);
}
