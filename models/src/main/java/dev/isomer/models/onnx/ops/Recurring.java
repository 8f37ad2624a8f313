package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.onnx.ops.RecurrentLayer.Cell;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.Tensor;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The recurrent ops. One product takes the inputs of all steps and directions, and a {@link RecurrentLayer} does the rest. */
final class Recurring extends OnnxNode {
    private static final String QUANTIZED = "com.microsoft.DynamicQuantizeLSTM";

    private static final int W = 1;
    private static final int R = 2;
    private static final int BIAS = 3;
    private static final int LENGTHS = 4;
    private static final int INITIAL_H = 5;
    private static final int INITIAL_C = 6;
    private static final int PEEPHOLES = 7;

    /** The scales of W. Its zero points follow, and then both for R. */
    private static final int SCALES = 8;

    Recurring(OnnxNode node) {
        super(node);
    }

    static void define(Section<Recurring> table) {
        InputRule like = LIKE_FIRST;
        InputRule spare = LIKE_FIRST.optional();
        InputRule lengths = INDEX.optional();
        add(table, "RNN", 7).takes(FLOAT, like, like, spare, lengths, spare);
        add(table, "GRU", 7).takes(FLOAT, like, like, spare, lengths, spare).reads("linear_before_reset");
        add(table, "LSTM", 7)
                .takes(FLOAT, like, like, spare, lengths, spare, spare, spare)
                .reads("input_forget")
                .outputs(3);
        add(table, QUANTIZED, 1)
                .takes(FLOAT, BYTE, BYTE, spare, lengths, spare, spare, spare, FLOAT, BYTE, FLOAT, BYTE)
                .reads("input_forget")
                .outputs(3)
                .packs(List.of(W, R, SCALES + 1, SCALES + 3), List.of(), Recurring::pack);
    }

    private static Operator<Recurring> add(Section<Recurring> table, String name, int since) {
        return table.add(name, since, Recurring::layer)
                .reads("activations", "activation_alpha", "activation_beta", "clip", "hidden_size")
                .choice("direction", "forward", "reverse", "bidirectional")
                .choice("layout", "0", "1")
                .outputs(2)
                .packs(List.of(W, R), List.of(), Recurring::pack);
    }

    private boolean quantized() {
        return proto.op().equals(QUANTIZED);
    }

    private Cell cell() {
        return quantized() ? Cell.LSTM : Cell.valueOf(proto.op());
    }

    private int directions() {
        return choice("direction").equals("bidirectional") ? 2 : 1;
    }

    private long hidden() {
        require(has(R) && input(R).rank() == 3, "its recurrent weights must have three dimensions");
        long hidden = has("hidden_size") ? integer("hidden_size") : input(R).shape(quantized() ? 1 : 2);
        require(hidden > 0, "its hidden_size must be positive");
        return hidden;
    }

    private long columns() {
        return cell().gates * hidden();
    }

    private Tensor shaped(int input, Dim... shape) {
        Tensor x = input(input);
        boolean fits = x.rank() == shape.length;
        for (int d = 0; fits && d < shape.length; d++) {
            fits = x.dim(d).isEqualTo(shape[d]);
        }
        require(fits, "its input " + input + " must have the shape " + List.of(shape) + ", but is " + x);
        return x;
    }

    /** Returns an input {@code [directions, parts × hidden]} as {@code [directions, parts, hidden]}. */
    private Tensor byGate(int input, int parts) {
        Dim directions = Dim.of(directions());
        Tensor rows = shaped(input, directions, Dim.of(parts * hidden()));
        return reshape(rows, List.of(directions, Dim.of(parts), Dim.of(hidden())));
    }

    /** Returns scales or zero points, one for each direction or for each column, as {@code [directions, columns]}. */
    private Tensor byColumn(int input) {
        require(has(input), "its input " + input + " is missing");
        Dim directions = Dim.of(directions());
        Tensor given = input(input).rank() == 1
                ? shaped(input, directions).unsqueeze(1)
                : shaped(input, directions, Dim.of(columns()));
        return given.broadcastTo(directions(), columns());
    }

    /** Returns W or R as {@code [directions, columns, terms]}. Codes lose their zero points, and float16 holds what is left exactly. */
    private Tensor matrices(int input) {
        require(has(input) && input(input).rank() == 3, "its weights must have three dimensions");
        Dim terms = input == R ? Dim.of(hidden()) : input(W).dim(quantized() ? 1 : 2);
        Dim directions = Dim.of(directions());
        if (!quantized()) {
            return shaped(input, directions, Dim.of(columns()), terms);
        }
        Tensor codes = shaped(input, directions, terms, Dim.of(columns())).transpose(1, 2);
        return convert(ops.subtract(codes, byColumn(SCALES + 2 * input - 1).unsqueeze(2)), ElementType.F16);
    }

    private Tensor inputWeights() {
        return matrix(matrices(W), 2);
    }

    private Tensor panels() {
        Dim directions = Dim.of(directions());
        Dim gates = Dim.of(cell().gates);
        Dim hidden = Dim.of(hidden());
        Dim panels = Dim.of(Math.ceilDiv(hidden(), RecurrentLayer.PANEL));
        Dim lanes = Dim.of(RecurrentLayer.PANEL);
        Tensor r = reshape(matrices(R), List.of(directions, gates, hidden, hidden));
        Tensor whole =
                ops.pad(r, List.of(ZERO, ZERO), List.of(panels.times(lanes).minus(hidden), ZERO), PadMode.CONSTANT);
        return ops.convert(
                reshape(whole, List.of(directions, gates, panels, lanes, hidden))
                        .transpose(3, 4),
                r.type());
    }

    private void pack(PackedParts packing) {
        if (quantized() || (has(W) && has(R) && FLOAT.admits().test(type(W), type(W)) && type(R) == type(W))) {
            Tensor w = inputWeights();
            if (w.size() > 0) {
                packing.put("w", packing.store.pack(w));
                packing.put("r", panels());
            }
        }
    }

    private Tensor product(Tensor x) {
        return isPacked()
                ? ops.linear(x, weights("w"))
                : ops.matmul(x, inputWeights().transpose(0, 1));
    }

    /** The range is that of all steps of the whole batch. */
    private Tensor quantizedProduct(Tensor x) {
        Tensor least = ops.min(x);
        Tensor most = ops.max(x);
        Tensor steps = map(
                List.of(x, least, most),
                v -> ByteRange.between(v.get(1), v.get(2)).steps(v.get(0)));
        Tensor scale =
                map(least, most, (low, high) -> ByteRange.between(low, high).scale());
        return ops.multiply(product(steps), flat(ops.multiply(scale, byColumn(SCALES))));
    }

    private RecurrentLayer.Settings settings() {
        String[] defaults = Collections.nCopies(directions(), cell().activations()).stream()
                .flatMap(List::stream)
                .toArray(String[]::new);
        List<String> names = texts("activations", defaults);
        require(names.size() >= defaults.length, "it needs " + defaults.length + " activations");
        float clip = real("clip", Float.POSITIVE_INFINITY);
        require(clip > 0, "its clip must be positive");
        return new RecurrentLayer.Settings(
                cell(),
                choice("direction").equals("reverse"),
                GateActivation.of(names.subList(0, defaults.length), this),
                clip,
                flag("input_forget", false),
                flag("linear_before_reset", false));
    }

    /** Swaps the first two dimensions if the node has its batch first. */
    private Tensor turned(Tensor x) {
        return flag("layout", false) ? x.transpose(0, 1) : x;
    }

    private Tensor initial(int input, Dim batch) {
        Dim directions = Dim.of(directions());
        boolean batchFirst = flag("layout", false);
        return turned(
                shaped(input, batchFirst ? batch : directions, batchFirst ? directions : batch, Dim.of(hidden())));
    }

    private Tensor lengths(Dim batch, Dim steps) {
        Tensor lengths = convert(shaped(LENGTHS, batch), ElementType.I64);
        Tensor valid = map(
                lengths,
                ops.vectorOf(List.of(steps)),
                (length, most) -> length.ge(0).and(length.le(most)));
        return convert(
                ops.checked(lengths, valid, "a sequence's length is negative or exceeds the steps"), ElementType.I32);
    }

    private Tensor layer() {
        Tensor x = input(0);
        require(x.rank() == 3, "it takes sequences of three dimensions, not " + x);
        int gates = cell().gates;
        List<Dim> perGate = List.of(Dim.of(directions()), Dim.of(gates), Dim.of(hidden()));
        Map<String, Tensor> operands = new HashMap<>(Map.of("r", isPacked() ? part("r") : panels()));
        Tensor products = quantized() ? quantizedProduct(x) : product(x);
        if (has(BIAS)) {
            products = ops.add(products, flat(byGate(BIAS, 2 * gates).slice(1, 0, gates)));
            operands.put("bias", byGate(BIAS, 2 * gates).slice(1, gates, 2L * gates));
        }
        List<Dim> shape =
                Stream.concat(Stream.of(x.dim(0), x.dim(1)), perGate.stream()).toList();
        operands.put("x", turned(products.reshape(shape)));
        Dim batch = turned(x).dim(1);
        if (has(LENGTHS)) {
            operands.put("lengths", lengths(batch, turned(x).dim(0)));
        }
        if (has(INITIAL_H)) {
            operands.put("initial_h", initial(INITIAL_H, batch));
        }
        if (has(INITIAL_C)) {
            operands.put("initial_c", initial(INITIAL_C, batch));
        }
        if (has(PEEPHOLES)) {
            operands.put("peepholes", byGate(PEEPHOLES, 3));
        }
        if (quantized()) {
            operands.put("scales", reshape(byColumn(SCALES + 2), perGate));
        }
        List<Tensor> results = applied(new RecurrentLayer(settings(), operands).algorithm(), operands)
                .reversed();
        for (int i = 1; i < results.size(); i++) {
            give(i, type(0), turned(results.get(i)));
        }
        return flag("layout", false) ? results.getFirst().permute(2, 0, 1, 3) : results.getFirst();
    }
}
