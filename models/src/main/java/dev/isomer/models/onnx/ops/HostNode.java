package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeAttributes;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.tensor.Context;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A node that the caller runs between programs, with its inputs at hand. It chooses, repeats and regroups, and computes nothing. */
final class HostNode extends NodeAttributes {
    final NodeProto proto;
    final GraphRun run;
    final Context context;
    private final List<@Nullable RunValue> values;

    /** A loop as one program, if its ops allow that. */
    final @Nullable TracedPart region;

    HostNode(
            NodeProto proto,
            List<@Nullable RunValue> values,
            @Nullable TracedPart region,
            GraphRun run,
            Context context) {
        super(proto);
        this.proto = proto;
        this.values = values;
        this.region = region;
        this.run = run;
        this.context = context;
    }

    int count() {
        return values.size();
    }

    boolean has(int input) {
        return input < values.size() && values.get(input) != null;
    }

    RunValue value(int input) {
        OnnxNode.require(has(input), "its input " + input + " is missing");
        return Objects.requireNonNull(values.get(input));
    }

    /** Returns its inputs from one position up to another. */
    List<RunValue> values(int from, int to) {
        return IntStream.range(from, to).mapToObj(this::value).toList();
    }

    OnnxValue tensor(int input) {
        return value(input).asTensor("its input " + input);
    }

    TensorSequence sequence(int input) {
        return value(input).asSequence("its input " + input);
    }

    long[] numbers(int input) {
        DataType type = tensor(input).type();
        OnnxNode.require(type == DataType.INT32 || type == DataType.INT64, "its input " + input + " cannot be " + type);
        return tensor(input).numbers().toArray();
    }

    long number(int input) {
        OnnxNode.require(tensor(input).tensor().size() == 1, "its input " + input + " must have one element");
        return numbers(input)[0];
    }

    Subgraph graph(String attribute) {
        return Subgraph.of(proto, attribute);
    }
}
