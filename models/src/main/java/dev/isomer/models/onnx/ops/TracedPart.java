package dev.isomer.models.onnx.ops;

import java.util.List;
import java.util.Set;

/** Steps that are compiled as one program. */
final class TracedPart {
    final List<OnnxNode> steps;
    final List<String> inputs;
    final List<String> outputs;

    /** The values whose elements decide a shape or a branch. */
    final Set<String> shaping;

    final EarlyValues early;

    TracedPart(
            List<OnnxNode> steps, List<String> inputs, List<String> outputs, Set<String> shaping, EarlyValues early) {
        this.steps = steps;
        this.inputs = inputs;
        this.outputs = outputs;
        this.shaping = shaping;
        this.early = early;
    }
}
