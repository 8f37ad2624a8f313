package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.Map;
import java.util.TreeMap;

/** Takes the named parts that an operator makes of a node's constants at load. They are saved with the model. */
final class PackedParts {
    /** Where weights are packed. */
    final ConstantStore store;

    final Map<String, OnnxValue> parts = new TreeMap<>();

    PackedParts(ConstantStore store) {
        this.store = store;
    }

    /** Adds weights that lie in the {@link #store}, for {@link OnnxNode#weights}. */
    void put(String part, Weights weights) {
        parts.put(part, OnnxValue.shapeOnly(DataType.UINT8, weights));
    }

    /** Adds a copy of a tensor, for {@link OnnxNode#part}. */
    void put(String part, Tensor tensor) {
        parts.put(part, new OnnxValue(DataType.UINT8, store.keep(tensor), Basis.KNOWN));
    }
}
