package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.NodeAttributes;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What the trips of a node have given so far: the values that they carry, and then the sequences that they add to. */
final class Trips {
    final List<RunValue> carried;
    final List<TensorSequence> gathered = new ArrayList<>();
    private final HostNode node;
    private final Subgraph body;
    private final double initialBytes;

    Trips(HostNode node, List<RunValue> initial) {
        this.node = node;
        this.body = node.graph(Flow.BODY);
        this.carried = new ArrayList<>(initial);
        this.initialBytes = initial.stream().mapToDouble(RunValue::bytes).sum();
        body.outputs.stream().skip(initial.size()).forEach(_ -> gathered.add(new TensorSequence()));
    }

    /** Runs the body on the carried values, between two lists of others. */
    void make(List<RunValue> before, List<RunValue> after) {
        List<RunValue> results = node.run.call(
                body, Stream.of(before, carried, after).flatMap(List::stream).toList());
        IntStream.range(0, carried.size()).forEach(i -> carried.set(i, results.get(i)));
        gather(results.stream()
                .skip(carried.size())
                .map(piece -> piece.asTensor("a scan output of its body"))
                .toList());
    }

    /** Makes all the trips in one program, or returns false if the body's ops or shapes do not allow that. */
    boolean makeAll() {
        List<RunValue> last = node.region == null ? null : node.run.runRegion(node.region, this::gather);
        if (last != null) {
            Collections.copy(carried, last.subList(last.size() - carried.size(), last.size()));
        }
        return last != null;
    }

    private void gather(List<OnnxValue> pieces) {
        double bytes = -initialBytes;
        for (RunValue value : carried) {
            bytes += value.bytes();
        }
        for (int i = 0; i < pieces.size(); i++) {
            gathered.set(i, gathered.get(i).plus(pieces.get(i), node.context));
            bytes += gathered.get(i).bytes();
        }
        TensorSequence.requireRoom(bytes, node.context);
    }

    /** With no trips, only the file can tell its type and its other extents. */
    OnnxValue stacked(int output, int axis, boolean reversed) {
        TensorSequence pieces = gathered.get(output);
        if (pieces.size() > 0) {
            List<OnnxValue> all = pieces.stream().toList();
            return TensorSequence.of((reversed ? all.reversed() : all).stream(), node.context)
                    .joined(axis, true, node.context);
        }
        ValueInfo declared = body.declared.get(carried.size() + output);
        if (declared == null) {
            throw OnnxNode.unsupported("it made no trip, and the file does not declare the type of a scan output");
        }
        List<Long> shape = new ArrayList<>();
        Objects.requireNonNullElse(declared.shape(), List.<String>of())
                .forEach(extent -> shape.add(extent.matches("[0-9]{1,9}") ? Long.parseLong(extent) : 0));
        shape.add(NodeAttributes.dimension(axis, shape.size() + 1), 0L);
        long[] extents = shape.stream().mapToLong(Long::longValue).toArray();
        return OnnxValue.given(node.context, declared.type(), Tensor.zeros(StorageTypes.of(declared.type()), extents));
    }
}
