package dev.isomer.tensor.engine;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Use;
import java.util.Arrays;
import java.util.Map;

/** Writes each result into one tensor: directly where the op can, and else through a copy. */
final class Into extends Vocabulary {
    private final Session session;
    private final View output;

    Into(Session session, View output) {
        this.session = session;
        this.output = output;
    }

    @Override
    public Vocabulary intermediates() {
        return session;
    }

    @Override
    public View result(ElementType type, long[] shape, boolean anyStrides) {
        if (output.type() != type || !Arrays.equals(output.shape(), shape)) {
            throw invalid("the result is " + type + Arrays.toString(shape) + ", but the output is " + output);
        }
        return anyStrides || output.dense() ? output : Views.scratch(type, shape);
    }

    @Override
    public View submit(Use use, Call call) {
        // The kernel may see only a stand-in for the output, or not run at all. Every op names its output y.
        boolean standIn = !call.result().equals(output);
        Staging.requireWritable(output, "y", standIn ? call.operands() : Map.of());
        session.submit(use, call);
        return standIn ? convert(call.result(), output.type()) : output;
    }
}
