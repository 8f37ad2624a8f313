package dev.isomer.models.onnx;

import static dev.isomer.formats.onnx.OnnxWriter.BOOL;
import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.formats.onnx.OnnxWriter.INT64;
import static dev.isomer.models.onnx.SeededGraphs.weights;

import dev.isomer.formats.onnx.OnnxWriter;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Small models with subgraphs, functions and sizes that elements decide. Each takes rows of 2 as {@code x}, and gives {@code y}. */
public final class FlowGraphs {
    private FlowGraphs() {}

    public static List<OnnxWriter> all() {
        return List.of(branches(), recurrence(), scan(), functions(), repeats(), sequences(), selections());
    }

    static String scalar(OnnxWriter g, long value) {
        return g.op("Constant", Map.of("value_int", value));
    }

    static String rows(OnnxWriter g) {
        return g.input("x", FLOAT, "n", 2);
    }

    static String total(OnnxWriter g, String x) {
        return g.op("ReduceSum", Map.of("keepdims", 0), x);
    }

    static String choose(
            OnnxWriter g, String condition, Function<OnnxWriter, String> then, Function<OnnxWriter, String> otherwise) {
        OnnxWriter a = g.subgraph();
        OnnxWriter b = g.subgraph();
        a.output("chosen", then.apply(a), FLOAT);
        b.output("chosen", otherwise.apply(b), FLOAT);
        return g.op("If", Map.of("then_branch", a, "else_branch", b), condition);
    }

    /** Returns a loop's body that takes {@code trip} and {@code state}, and never ends the loop. It lacks its other outputs. */
    static OnnxWriter body(OnnxWriter g) {
        OnnxWriter body = g.subgraph();
        body.input("trip", INT64);
        body.output("again", body.input("going", BOOL), BOOL);
        body.input("state", FLOAT);
        return body;
    }

    static String loop(OnnxWriter g, String trips, String initial, Function<OnnxWriter, String> next) {
        OnnxWriter body = body(g);
        return g.op("Loop", Map.of("body", body.output("next", next.apply(body), FLOAT)), trips, "", initial);
    }

    /** Doubles the rows if their sum is positive, and else projects them. */
    static OnnxWriter branches() {
        OnnxWriter g = new OnnxWriter(18);
        String x = rows(g);
        String positive = g.op("Greater", total(g, x), g.scalar(0));
        return g.output(
                "y",
                choose(
                        g,
                        positive,
                        a -> a.op("Concat", Map.of("axis", 0), x, x),
                        b -> b.op("MatMul", x, weights(b, 2, 3))),
                FLOAT);
    }

    /** A loop that keeps its shapes, with a conditional in it. */
    static OnnxWriter recurrence() {
        OnnxWriter g = new OnnxWriter(18);
        String w = weights(g, 2, 2);
        Function<OnnxWriter, String> step = body -> choose(
                body,
                body.op("Less", "trip", scalar(body, 2)),
                a -> a.op("Tanh", a.op("MatMul", "state", w)),
                b -> b.op("Add", "state", "x"));
        return g.output("y", loop(g, scalar(g, 3), rows(g), step), FLOAT);
    }

    /** Running sums of the rows, from the last. */
    static OnnxWriter scan() {
        OnnxWriter g = new OnnxWriter(18);
        OnnxWriter body = g.subgraph();
        String sum = body.op("Add", body.input("sum", FLOAT, 2), body.input("row", FLOAT, 2));
        body.output("next", sum, FLOAT, 2).output("each", sum, FLOAT, 2);
        g.node(
                "Scan",
                List.of(g.floats(new float[2], 2), rows(g)),
                List.of("last", "sums"),
                Map.of("body", body, "num_scan_inputs", 1, "scan_input_directions", new long[] {1}));
        return g.output("y", "sums", FLOAT);
    }

    /** Scales negative elements by ½, then by ¼ by default, and negates all in an overload. */
    static OnnxWriter functions() {
        OnnxWriter g = new OnnxWriter(18);
        OnnxWriter leak = g.subgraph();
        leak.node("LeakyRelu", List.of("x"), List.of("y"), Map.of("alpha", new OnnxWriter.Reference("slope")));
        g.function("local.leak", List.of("x"), List.of("y"), Map.of("slope", 0.25f), leak);
        OnnxWriter negate = g.subgraph();
        negate.node("Neg", List.of("x"), List.of("y"), Map.of());
        g.function("local.leak:negated", List.of("x"), List.of("y"), Map.of(), negate);
        OnnxWriter twice = g.subgraph();
        String once = twice.op("local.leak", Map.of("slope", new OnnxWriter.Reference("first")), "x");
        twice.node("local.leak", List.of(once), List.of("y"), Map.of("slope", new OnnxWriter.Reference("second")));
        g.function("local.twice", List.of("x"), List.of("y"), Map.of(), twice);
        return g.output("y", g.op("local.leak:negated", g.op("local.twice", Map.of("first", 0.5f), rows(g))), FLOAT);
    }

    /** Counts up to the sum of the elements, as a voice counts its frames: in integers, and then in floats. */
    static OnnxWriter repeats() {
        OnnxWriter g = new OnnxWriter(18);
        String length = g.op("Cast", Map.of("to", INT64), total(g, rows(g)));
        String frames = g.op("Range", scalar(g, 0), length, scalar(g, 1));
        String end = g.op("Cast", Map.of("to", FLOAT), g.op("Size", frames));
        return g.output("y", g.op("Range", g.scalar(0), end, g.scalar(1)), FLOAT);
    }

    /** Takes the rows apart, negates each, and stacks them as columns. */
    static OnnxWriter sequences() {
        OnnxWriter g = new OnnxWriter(18);
        OnnxWriter body = g.subgraph();
        body.output("negated", body.op("Neg", body.input("row", FLOAT, 2)), FLOAT);
        String each =
                g.op("SequenceMap", Map.of("body", body), g.op("SplitToSequence", Map.of("keepdims", 0), rows(g)));
        String held = g.op("OptionalGetElement", g.op("Optional", each));
        return g.output("y", g.op("ConcatFromSequence", Map.of("axis", 1, "new_axis", 1), held), FLOAT);
    }

    /** The elements that are not 0, each once. */
    static OnnxWriter selections() {
        OnnxWriter g = new OnnxWriter(18);
        String x = rows(g);
        return g.output("y", g.op("Unique", g.op("GatherND", x, g.op("Transpose", g.op("NonZero", x)))), FLOAT);
    }
}
