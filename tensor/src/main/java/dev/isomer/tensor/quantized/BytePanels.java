package dev.isomer.tensor.quantized;

import static dev.isomer.tensor.quantized.Planes.PANEL;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * How a matrix with a byte for each weight lies: {@link #CODES} as {@code [panels, words, rows]}, each word four unsigned codes of one
 * row. {@link WeightFormat#INT8} adds {@link #SCALES}, and {@link WeightFormat#BYTES} three integers for each row. A row is whole
 * blocks or whole steps, and the other operand has zeros where that adds codes.
 */
public record BytePanels(WeightFormat format, long outputs, long inputs) {
    public static final String CODES = "w";

    /** {@code [panels, blocks, rows]}. */
    public static final String SCALES = "w_scales";

    /** A row's least weight, which a code of 0 stands for; its greatest; and their sum. Each is {@code [panels, 1, rows]}. */
    public static final String LOWS = "lows";

    public static final String HIGHS = "highs";
    public static final String SUMS = "sums";

    /** Returns the words of a row. */
    public long words() {
        int multiple = format == WeightFormat.INT8 ? format.blockLength() : CodeLayout.STEP;
        return Math.ceilDiv(inputs, multiple) * multiple / Integer.BYTES;
    }

    long blocks() {
        return Math.ceilDiv(inputs, format.blockLength());
    }

    private long panels() {
        return Math.ceilDiv(outputs, PANEL);
    }

    /** Returns each array's items in a row, in the order of memory. Every item has four bytes. */
    private List<Map.Entry<String, Long>> items() {
        return format == WeightFormat.INT8
                ? List.of(Map.entry(CODES, words()), Map.entry(SCALES, blocks()))
                : List.of(Map.entry(CODES, words()), Map.entry(LOWS, 1L), Map.entry(HIGHS, 1L), Map.entry(SUMS, 1L));
    }

    public long bytes() {
        return items().stream().mapToLong(Map.Entry::getValue).sum() * panels() * PANEL * Integer.BYTES;
    }

    /** Returns each array of the matrix in {@code memory}, by name. */
    public Map<String, View> views(MemorySegment memory) {
        Map<String, View> views = new LinkedHashMap<>();
        long start = 0;
        for (Map.Entry<String, Long> array : items()) {
            ElementType type = array.getKey().equals(SCALES) ? ElementType.F32 : ElementType.I32;
            View view = Views.over(memory.asSlice(start), type, panels(), array.getValue(), PANEL);
            views.put(array.getKey(), view);
            start += view.size() * Integer.BYTES;
        }
        return views;
    }

    /** Returns the input of codes, none of which exceeds {@code largest}. */
    public static Input codes(String name, Axis panels, Axis words, int largest) {
        return ((InputArray) Input.i32(name, panels, words, Axis.of("row", PANEL))).withBytesUpTo(largest);
    }

    /** Returns {@code start} plus the exact products of so many words of codes and of signed bytes, each given by its number. */
    public static Expr dot(Expr start, long words, UnaryOperator<Expr> codes, UnaryOperator<Expr> signed) {
        Axis step = Axis.of("step", words / CodeLayout.WORDS);
        List<Expr> places = IntStream.range(0, CodeLayout.WORDS)
                .mapToObj(word -> step.mul(CodeLayout.WORDS).add(word))
                .toList();
        Expr dot = Expr.dotBytes(
                places.stream().map(codes).toList(), places.stream().map(signed).toList(), 1);
        return Range.of(step).fold(start, sum -> sum.add(dot));
    }
}
