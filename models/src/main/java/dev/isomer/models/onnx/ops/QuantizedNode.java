package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/** A node whose tensors are bytes, each with a scale and a zero point. */
class QuantizedNode extends OnnxNode {
    static final InputRule ZERO_POINT = BYTE.optional();

    /** Adding this leaves a small float's nearest even integer in the low bits. Larger floats keep their order. */
    private static final float ROUNDER = 0x1.8p23f;

    QuantizedNode(OnnxNode node) {
        super(node);
    }

    /** Returns scales or zero points, as a scalar if there is one for all. The default is 0. */
    Tensor given(int input) {
        return Quantizing.given(this, input);
    }

    /** Returns a scale or a zero point of which there must be just one. */
    Tensor sole(int input) {
        return has(input) ? single(input) : given(input);
    }

    /** Returns the nearest byte to a float, plus a zero point. */
    static Expr rounded(Expr scaled, Expr zero, DataType type) {
        Expr bits = scaled.add(ROUNDER).toBits().max(0);
        return bits.add(zero.sub(Float.floatToIntBits(ROUNDER))).saturate(StorageTypes.of(type));
    }

    /** Moves the second dimension to the end. */
    static Tensor channelsLast(Tensor x) {
        return x.permute(IntStream.range(0, x.rank())
                .map(d -> d == 0 ? 0 : d % (x.rank() - 1) + 1)
                .toArray());
    }

    /** Returns the outputs of another op, with these attributes, on other inputs. */
    Map<Integer, OnnxValue> outputs(String op, OnnxValue... inputs) {
        OnnxNode other = as(op, proto.attributes(), new ArrayList<>(List.of(inputs)));
        return Operators.of(other.proto).apply(other);
    }

    static Tensor output(Map<Integer, OnnxValue> outputs, int position) {
        return Objects.requireNonNull(outputs.get(position)).tensor();
    }
}
