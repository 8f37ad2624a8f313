package dev.isomer.tensor.quantized;

import static dev.isomer.tensor.quantized.Planes.PANEL;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * How a matrix with a byte for each weight lies, and its dots with rows of bytes. Each array is {@code [panels, items, rows]}. A row is
 * whole blocks or whole steps, and ends in codes of 0.
 */
public record BytePanels(WeightFormat format, long outputs, long inputs) {
    /** Words of four signed codes. */
    public static final String CODES = "w";

    /** The sum of each block's codes. With {@link WeightFormat#BYTES}, a row is one block. */
    public static final String SUMS = "w_sums";

    /** Of each block of {@link WeightFormat#INT8}. */
    public static final String SCALES = "w_scales";

    /** Of each row of {@link WeightFormat#BYTES}: the weight that a code of 0 stands for, and the largest magnitude of a code. */
    public static final String OFFSETS = "w_offsets";

    public static final String PEAKS = "w_peaks";

    /** Codes of up to this magnitude cannot saturate a 16-bit sum of two products. */
    public static final int SMALL = 64;

    /** Flipping these adds 128 to each signed byte of a word, or takes it from each unsigned one. */
    static final int TOP_BITS = 0x80808080;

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
                ? List.of(Map.entry(CODES, words()), Map.entry(SUMS, blocks()), Map.entry(SCALES, blocks()))
                : List.of(Map.entry(CODES, words()), Map.entry(SUMS, 1L), Map.entry(OFFSETS, 1L), Map.entry(PEAKS, 1L));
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

    /** Returns the input of codes, of which so many words can share a 16-bit sum. */
    public static Input codes(String name, Axis panels, Axis words, int wordsInShort) {
        return ((InputArray) Input.i32(name, panels, words, Axis.of("row", PANEL))).withWordsInShort(wordsInShort);
    }

    /** Returns whether a target needs both sides of a dot signed. */
    public static boolean takesSigned(Backend target) {
        return target.dotsSignedBytes() && !target.dotsBytes();
    }

    /** Returns rows of bytes that are stored with 128 added, as {@link #dot} takes them. */
    public static Source rows(Input stored, List<Axis> axes, boolean signed) {
        return signed ? Stage.of("signed", axes, stored.at(Axes.index(axes)).xor(TOP_BITS)) : stored;
    }

    /**
     * Returns the exact sum of the products of so many words of codes and of a row, each given by its number.
     *
     * @param sum that of those codes
     */
    public static Expr dot(boolean signed, long words, UnaryOperator<Expr> codes, Expr sum, UnaryOperator<Expr> row) {
        Axis step = Axis.of("step", words / CodeLayout.WORDS);
        List<Expr> places = IntStream.range(0, CodeLayout.WORDS)
                .mapToObj(word -> step.mul(CodeLayout.WORDS).add(word))
                .toList();
        List<Expr> left = places.stream().map(row).toList();
        List<Expr> right = places.stream().map(codes).toList();
        Expr dot = signed ? Expr.dotSignedBytes(left, right) : Expr.dotBytes(left, right, 1);
        return Range.of(step).fold(signed ? Expr.of(0) : sum.mul(Byte.MIN_VALUE), total -> total.add(dot));
    }
}
