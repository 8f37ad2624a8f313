package dev.isomer.cli;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** An operation on seeded operands in native memory, into an output that is allocated once. */
record Workload(Operation operation, List<Tensor> operands, Tensor output) {
    /** Returns the workload that {@code --op} and {@code --shape} name. */
    static Workload of(String op, String shape) {
        Operation operation = Operation.of(op, shape);
        Tensor output = Tensor.zeros(ElementType.F32, operation.result().shape());
        List<Tensor> operands = new ArrayList<>();
        for (Operation.Operand operand : operation.operands()) {
            operands.add(uniform(operands.size() + 1, operand.shape()));
        }
        return new Workload(operation, operands, output);
    }

    void run(Context context) {
        prepare(context).run();
    }

    /** Returns one call of the op, which can be repeated without packing again. */
    Runnable prepare(Context context) {
        Operation.Call call = operation.prepare().apply(context);
        return () -> {
            var _ = call.apply(context.into(output), operands);
        };
    }

    /** Returns values in [-1, 1) that are the same on every machine, as the digest must be. */
    static Tensor uniform(long seed, long... shape) {
        Tensor tensor = Tensor.zeros(ElementType.F32, shape);
        MemorySegment memory = tensor.segment();
        SplittableRandom random = new SplittableRandom(seed);
        for (long i = 0, size = tensor.size(); i < size; i++) {
            memory.setAtIndex(ValueLayout.JAVA_FLOAT, i, (random.nextLong() >> 40) * 0x1p-23f);
        }
        return tensor;
    }
}
