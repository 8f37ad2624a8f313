package dev.isomer.tensor.quantized;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Where the planes of one matrix lie, and the expressions that read them.
 *
 * @param heldOutputs the rows of the matrix in memory, of which these may be only some
 */
public record Planes(WeightFormat format, long outputs, long inputs, long heldOutputs) {
    /** The rows that lie interleaved. */
    public static final int PANEL = 32;

    private static final int LINE = 64;

    /** The bytes between two ways. Streams that are whole pages apart meet in the same sets of the caches, and read 5% slower. */
    private static final long GAP = 17 * LINE;

    BlockEncoding encoding() {
        return BlockEncoding.of(format);
    }

    long panels() {
        return Math.ceilDiv(outputs, PANEL);
    }

    long blocks() {
        return inputs / format.blockLength();
    }

    int steps() {
        return format.blockLength() / CodeLayout.STEP;
    }

    List<Plane> present() {
        Stream<Plane> interleaved = encoding().planes().stream().map(PlaneSpec::plane);
        return (gridWords() == 0 ? interleaved : Stream.concat(Stream.of(Plane.GRID), interleaved)).toList();
    }

    private long gridWords() {
        Codebook grid = encoding().codes().grid();
        return grid == null ? 0 : grid.length();
    }

    /** Returns the bytes that a plane takes in one block of a panel. */
    private static long blockBytes(PlaneSpec spec) {
        return (long) spec.items() * PANEL * spec.type().bytes();
    }

    /** Returns the bytes that the packed matrix takes: whole cache lines. */
    public long bytes() {
        long block = encoding().planes().stream().mapToLong(Planes::blockBytes).sum();
        return gridWords() * Integer.BYTES
                + Math.ceilDiv(panels() * blocks() * block, LINE) * LINE
                + encoding().plane(Plane.LOW).ways() * GAP;
    }

    long[] strides(Plane plane) {
        if (plane == Plane.GRID) {
            return new long[] {0, 1};
        }
        PlaneSpec spec = encoding().plane(plane);
        long bytes = plane.small()
                ? encoding().planes().stream()
                        .filter(each -> each.plane().small())
                        .mapToLong(Planes::blockBytes)
                        .sum()
                : blockBytes(spec);
        long block = bytes / spec.ways() / spec.type().bytes();
        return new long[] {
            blocks() * block,
            block,
            PANEL,
            Math.ceilDiv(heldOutputs, PANEL) * blocks() * block + (plane == Plane.LOW ? GAP / Integer.BYTES : 0),
            1
        };
    }

    /** Returns each plane of the matrix in {@code memory}, by the name of its operand. */
    public Map<String, View> views(MemorySegment memory) {
        Map<String, View> views = new LinkedHashMap<>();
        if (gridWords() > 0) {
            views.put(
                    Plane.GRID.operand(),
                    Views.over(memory, ElementType.I32, new long[] {panels(), gridWords()}, strides(Plane.GRID)));
        }
        long start = gridWords() * Integer.BYTES;
        for (PlaneSpec spec : encoding().planes()) {
            Plane plane = spec.plane();
            long[] shape = {panels(), blocks(), spec.groups(), spec.ways(), PANEL};
            views.put(
                    plane.operand(),
                    Views.over(memory.asSlice(Math.min(start, memory.byteSize())), spec.type(), shape, strides(plane)));
            start += blockBytes(spec) * (plane.small() ? 1 : panels() * blocks())
                    + (plane == Plane.LOW ? spec.ways() * GAP : 0);
        }
        return views;
    }

    /** Returns what reads one block of one row, within one algorithm. {@code suffix} follows the names of its operands. */
    Reader reader(String suffix, Expr row, Expr block) {
        return reader(suffix, row.div(PANEL), row.mod(PANEL), block);
    }

    /** The same for a row that is given by its panel and its place in that. */
    Reader reader(String suffix, Expr panel, Expr row, Expr block) {
        Axis all = Axis.of("panels" + suffix, panels());
        Axis blocks = Axis.of("blocks" + suffix, blocks());
        Axis rows = Axis.of("rows" + suffix, PANEL);
        Map<Plane, Input> inputs = new EnumMap<>(Plane.class);
        for (PlaneSpec spec : encoding().planes()) {
            String name = spec.plane().operand();
            List<Axis> shape = List.of(
                    all,
                    blocks,
                    Axis.of(name + "_groups" + suffix, spec.groups()),
                    Axis.of(name + "_ways" + suffix, spec.ways()),
                    rows);
            inputs.put(spec.plane(), Input.of(name + suffix, spec.type(), shape).strided(strides(spec.plane())));
        }
        if (gridWords() > 0) {
            Input grid = Input.i32(Plane.GRID.operand() + suffix, all, Axis.of("grid_words" + suffix, gridWords()));
            inputs.put(Plane.GRID, grid.strided(strides(Plane.GRID)));
        }
        return new Reader(encoding(), inputs, panel, block, row);
    }

    record Reader(BlockEncoding encoding, Map<Plane, Input> inputs, Expr panel, Expr block, Expr row) {
        /** Returns an item as its plane holds it. */
        Expr stored(Plane plane, Expr group, Expr way) {
            return Objects.requireNonNull(inputs.get(plane)).at(panel, block, group, way, row);
        }

        Expr stored(Plane plane, Expr item) {
            return stored(plane, item, Expr.of(0));
        }

        Expr grid(Expr word) {
            return Objects.requireNonNull(inputs.get(Plane.GRID)).at(Expr.of(0), word);
        }

        /** Returns a sub-scale or a sub-offset. */
        Expr at(Plane factor, Expr number) {
            return encoding.factor(factor).at(this, number);
        }

        /** Returns the scale or the offset. */
        Expr at(Plane factor) {
            return at(factor, Expr.of(0));
        }

        /** Returns the eight words of a step, with a code in each byte. */
        List<Expr> words(Expr step) {
            return encoding.codes().words(this, step).stream()
                    .map(encoding::lookedUp)
                    .toList();
        }

        /** Returns one of those words, where only the running kernel can tell which. */
        Expr word(Expr step, Expr word) {
            return encoding.lookedUp(encoding.codes().word(this, step, word));
        }

        /** Returns that word {@linkplain BlockEncoding#scaled times its sub-scale}. */
        Expr scaledWord(Expr step, Expr word) {
            int parts = CodeLayout.STEP / encoding.subLength();
            Expr part = step.mul(parts).add(word.div(CodeLayout.WORDS / parts));
            return encoding.scaled(word(step, word), at(Plane.SUB_SCALES, part));
        }
    }
}
