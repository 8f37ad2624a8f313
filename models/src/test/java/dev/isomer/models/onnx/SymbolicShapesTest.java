package dev.isomer.models.onnx;

import static dev.isomer.formats.onnx.OnnxWriter.BOOL;
import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.formats.onnx.OnnxWriter.INT64;
import static dev.isomer.models.onnx.SeededGraphs.layerNorm;
import static dev.isomer.models.onnx.SeededGraphs.weights;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.OnnxModel;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Transformers with their shape arithmetic as PyTorch exports it are planned for all lengths at once. */
class SymbolicShapesTest {
    private static final Map<String, ?> SWAP = Map.of("perm", new long[] {0, 2, 1, 3});
    private static final int PLACES = 256;

    private final List<String> plans = new CopyOnWriteArrayList<>();

    @AutoClose
    private final Context context = Context.builder()
            .sink(event -> {
                if (event instanceof TraceEvent.Planning planning) {
                    plans.add(planning.fixed());
                }
            })
            .build();

    private OnnxModel load(OnnxWriter g) {
        return OnnxModel.builder().context(context).load(new ByteArrayInputStream(g.toBytes()));
    }

    private static String scalar(OnnxWriter g, long value) {
        return g.op("Constant", Map.of("value_int", value));
    }

    private static String extent(OnnxWriter g, String x, int axis) {
        return g.op("Gather", g.op("Shape", x), scalar(g, axis));
    }

    private static String list(OnnxWriter g, String... scalars) {
        return g.op(
                "Concat",
                Map.of("axis", 0),
                Stream.of(scalars)
                        .map(one -> g.op("Unsqueeze", one, g.longs(0)))
                        .toArray(String[]::new));
    }

    /** Splits rows of 8 into two heads. */
    private static String heads(OnnxWriter g, String x) {
        String width = g.op("Div", extent(g, x, 2), scalar(g, 2));
        return g.op(
                "Transpose", SWAP, g.op("Reshape", x, list(g, extent(g, x, 0), extent(g, x, 1), scalar(g, -1), width)));
    }

    private static String attended(OnnxWriter g, String x, String keys, UnaryOperator<String> mask) {
        String scores = g.op("MatMul", heads(g, x), g.op("Transpose", Map.of("perm", new long[] {0, 1, 3, 2}), keys));
        String mixed = g.op("MatMul", g.op("Softmax", mask.apply(g.op("Div", scores, g.scalar(2)))), keys);
        String rows = g.op("Reshape", g.op("Transpose", SWAP, mixed), g.op("Shape", x));
        return layerNorm(g, g.op("Add", g.op("MatMul", rows, weights(g, 8, 8)), x), -1);
    }

    private static OnnxWriter encoder(Object length) {
        OnnxWriter g = new OnnxWriter(13);
        String ids = g.input("ids", INT64, "batch", length);
        String n = extent(g, ids, 1);
        String places = g.op("Slice", g.longs(LongStream.range(0, PLACES).toArray()), g.longs(0), list(g, n));
        String x = g.op("Add", g.op("Gather", weights(g, 50, 8), ids), g.op("Gather", weights(g, PLACES, 8), places));
        String wanted = list(g, extent(g, ids, 0), scalar(g, -1), n, n);
        String ones = g.op(
                "Cast", Map.of("to", INT64), g.op("Add", g.op("ConstantOfShape", g.op("Shape", wanted)), g.scalar(1)));
        String shape = g.op("Where", g.op("Equal", wanted, g.op("Mul", ones, scalar(g, -1))), ones, wanted);
        String seen = g.op("Expand", g.op("Unsqueeze", g.input("mask", INT64, "batch", length), g.longs(1, 2)), shape);
        String bias = g.op("Mul", g.op("Sub", g.scalar(1), g.op("Cast", Map.of("to", FLOAT), seen)), g.scalar(-1e30f));
        String y = attended(g, x, heads(g, x), scores -> g.op("Add", scores, bias));
        // A length is also used as a number.
        return g.output("y", g.op("Div", y, g.op("Cast", Map.of("to", FLOAT), n)), FLOAT);
    }

    private static OnnxWriter decoder() {
        OnnxWriter g = new OnnxWriter(13);
        String ids = g.input("ids", INT64, "batch", "length");
        String past = g.input("past", FLOAT, "batch", 2, "before", 4);
        String end = g.op("Add", extent(g, past, 2), extent(g, ids, 1));
        String places = g.op("Range", extent(g, past, 2), end, scalar(g, 1));
        String x = g.op("Add", g.op("Gather", weights(g, 50, 8), ids), g.op("Gather", weights(g, PLACES, 8), places));
        String keys = g.op("Concat", Map.of("axis", 2), past, heads(g, x));
        byte[] later = new byte[PLACES * PLACES];
        IntStream.range(0, later.length).forEach(i -> later[i] = (byte) (i % PLACES > i / PLACES ? 1 : 0));
        String all = extent(g, keys, 2);
        String hidden = g.op(
                "Slice",
                g.constant(BOOL, later, PLACES, PLACES),
                list(g, g.op("Sub", all, extent(g, x, 1)), scalar(g, 0)),
                list(g, all, all));
        String y = attended(g, x, keys, scores -> g.op("Where", hidden, g.scalar(-Float.MAX_VALUE), scores));
        return g.output("y", y, FLOAT).output("present", keys, FLOAT);
    }

    /** As ONNX Runtime's model builder writes it, with the lengths worked out from the mask. */
    private static OnnxWriter groupedDecoder() {
        OnnxWriter g = new OnnxWriter(14).opset("com.microsoft", 1);
        String x = g.op("Gather", weights(g, 50, 32), g.input("ids", INT64, "batch", "length"));
        String past = g.input("past", FLOAT, "batch", 1, "before", 8);
        String mask = g.input("mask", INT64, "batch", "total");
        Map<String, ?> narrow = Map.of("to", OnnxWriter.INT32);
        String last = g.op("Cast", narrow, g.op("Sub", g.op("ReduceSum", mask, g.longs(1)), g.longs(1)));
        String total = g.op("Cast", narrow, extent(g, mask, 1));
        String angles = weights(g, PLACES, 4);
        g.node(
                "com.microsoft.GroupQueryAttention",
                List.of(x, "", "", past, past, last, total, angles, angles),
                List.of("mixed", "keys", "values"),
                Map.of("num_heads", 2, "kv_num_heads", 1, "do_rotary", 1));
        return g.output("y", "mixed", FLOAT).output("present", "keys", FLOAT);
    }

    @Test
    void groupedAttentionIsNotPlannedAgainAsItsCacheGrows() {
        try (OnnxModel model = load(groupedDecoder())) {
            Tensor past = Tensor.wrap(new float[0], 1, 1, 0, 8);
            for (int total = 3; total < 20; total++) {
                Tensor mask = Tensor.wrap(new long[] {1}).broadcastTo(1, total);
                past = model.run(Map.of("ids", ids((int) past.shape(2), total), "past", past, "mask", mask))
                        .get("present");
            }
            assertThat(past.shape()).containsExactly(1, 1, 19, 8);
            assertThat(plans).hasSizeLessThanOrEqualTo(2);
        }
    }

    private static Tensor ids(int from, int to) {
        return Tensor.wrap(
                LongStream.range(from, to).map(place -> place * 7 % 50).toArray(), 1, to - from);
    }

    private static String encode(OnnxModel model, int length) {
        Tensor mask = Tensor.wrap(new long[] {1}).broadcastTo(1, length);
        return model.run(Map.of("ids", ids(0, length), "mask", mask)).get("y").digest();
    }

    @Test
    void anEncoderIsPlannedOnceForAllLengthsAndHasTheBitsOfAnExportForEach() {
        OnnxModel model = load(encoder("length"));
        List<String> digests = IntStream.rangeClosed(1, PLACES)
                .mapToObj(length -> encode(model, length))
                .toList();
        assertThat(plans).hasSizeBetween(1, 2).containsOnly("");
        for (int length : new int[] {1, 37, PLACES}) {
            assertThat(digests.get(length - 1)).isEqualTo(encode(load(encoder(length)), length));
        }
    }

    @Test
    void aDecoderIsPlannedOnceForAllDepthsAndItsStepsHaveTheBitsOfOnePass() {
        OnnxModel model = load(decoder());
        Tensor none = Tensor.zeros(ElementType.F32, 1, 2, 0, 4);
        Tensor whole = model.run(Map.of("ids", ids(0, 40), "past", none)).get("y");
        Tensor past = model.run(Map.of("ids", ids(0, 5), "past", none)).get("present");
        for (int place = 5; place < 40; place++) {
            Map<String, Tensor> step = model.run(Map.of("ids", ids(place, place + 1), "past", past));
            assertThat(step.get("y").digest())
                    .isEqualTo(whole.slice(1, place, place + 1).digest());
            past = step.get("present");
        }
        assertThat(plans).hasSizeBetween(1, 2).containsOnly("");
    }

    @Test
    void extentsThatAFileGivesOneNameMayDiffer() {
        OnnxWriter g = new OnnxWriter(13);
        String both = g.op("Concat", Map.of("axis", 0), g.input("a", INT64, "n"), g.input("b", INT64, "n"));
        OnnxModel model = load(g.output("y", g.op("Size", both), INT64));
        for (long count : new long[] {2, 3, 0}) {
            Map<String, Tensor> inputs =
                    Map.of("a", Tensor.zeros(ElementType.I64, 2), "b", Tensor.zeros(ElementType.I64, count));
            assertThat(model.run(inputs).get("y").toLongArray()).containsExactly(2 + count);
        }
    }

    @Test
    void aShapeThatIsWorkedOutInFloatsIsPlannedForEachLength() {
        OnnxWriter g = new OnnxWriter(13);
        String x = g.input("x", INT64, "n");
        String root = g.op("Sqrt", g.op("Cast", Map.of("to", FLOAT), g.op("Shape", x)));
        OnnxModel model =
                load(g.output("y", g.op("Slice", x, g.longs(0), g.op("Cast", Map.of("to", INT64), root)), INT64));
        for (long length : new long[] {9, 17}) {
            assertThat(model.run(Map.of("x", Tensor.zeros(ElementType.I64, length)))
                            .get("y")
                            .shape())
                    .containsExactly((long) Math.sqrt((double) length));
        }
        assertThat(plans).containsExactly("n = 9", "n = 17");
    }
}
