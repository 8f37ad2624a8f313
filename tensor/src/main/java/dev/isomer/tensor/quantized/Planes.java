package dev.isomer.tensor.quantized;

import dev.isomer.compiler.Axis;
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
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Where the planes of one matrix lie, and the expressions that read them.
 *
 * @param heldOutputs the rows of the matrix in memory, of which these may be only some
 */
public record Planes(WeightFormat format, long outputs, long inputs, long heldOutputs) {
    /** The rows that lie interleaved. */
    public static final int PANEL = 32;

    /** The bytes between two ways. Streams that are whole pages apart meet in the same sets of the caches, and read 5% slower. */
    private static final long GAP = 17 * 64;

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
        return format.blockLength() / BlockEncoding.STEP;
    }

    int items(Plane plane) {
        return plane.items(encoding(), format.blockLength());
    }

    int ways(Plane plane) {
        return plane.ways(encoding());
    }

    List<Plane> present() {
        return Stream.of(Plane.values()).filter(plane -> items(plane) > 0).toList();
    }

    /** Returns the bytes that a plane takes in one block of a panel: whole cache lines. */
    private long blockBytes(Plane plane) {
        return (long) items(plane) * PANEL * plane.type(encoding()).bytes();
    }

    /** Returns the bytes that the packed matrix takes. */
    public long bytes() {
        return panels()
                        * blocks()
                        * present().stream().mapToLong(this::blockBytes).sum()
                + ways(Plane.LOW) * GAP;
    }

    long[] strides(Plane plane) {
        long bytes = plane.small()
                ? present().stream()
                        .filter(Plane::small)
                        .mapToLong(this::blockBytes)
                        .sum()
                : blockBytes(plane);
        long block = bytes / ways(plane) / plane.type(encoding()).bytes();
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
        long start = 0;
        for (Plane plane : present()) {
            long[] shape = {panels(), blocks(), items(plane) / ways(plane), ways(plane), PANEL};
            views.put(
                    plane.operand(),
                    Views.over(
                            memory.asSlice(Math.min(start, memory.byteSize())),
                            plane.type(encoding()),
                            shape,
                            strides(plane)));
            start += blockBytes(plane) * (plane.small() ? 1 : panels() * blocks())
                    + (plane == Plane.LOW ? ways(plane) * GAP : 0);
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
        for (Plane plane : present()) {
            List<Axis> shape = List.of(
                    all,
                    blocks,
                    Axis.of(plane.operand() + "_groups" + suffix, items(plane) / ways(plane)),
                    Axis.of(plane.operand() + "_ways" + suffix, ways(plane)),
                    rows);
            inputs.put(
                    plane,
                    Input.of(plane.operand() + suffix, plane.type(encoding()), shape)
                            .strided(strides(plane)));
        }
        return new Reader(encoding().bits(), inputs, panel, block, row);
    }

    record Reader(int bits, Map<Plane, Input> inputs, Expr panel, Expr block, Expr row) {
        Expr at(Plane plane, Expr item) {
            return Objects.requireNonNull(inputs.get(plane)).at(panel, block, item, Expr.of(0), row);
        }

        private Expr low(Expr group, Expr way) {
            return Objects.requireNonNull(inputs.get(Plane.LOW)).at(panel, block, group, way, row);
        }

        Expr at(Plane plane) {
            return at(plane, Expr.of(0));
        }

        /** Returns the eight words of a step, with a code in each byte. */
        List<Expr> words(Expr step) {
            return IntStream.range(0, 8).mapToObj(word -> word(step, word)).toList();
        }

        private Expr word(Expr step, int word) {
            if (bits == 8) {
                return word(step, Expr.of(word));
            } else if (bits == 6) {
                Expr first = Expr.of(word / 4 * 3);
                return (word % 4 < 3 ? low(step, Expr.of(word - word / 4)) : fourth(step, first)).and(SixBits.MASK);
            }
            Expr low = shifted(low(step, Expr.of(word / 2)), -4 * (word % 2)).and(0x0f0f0f0f);
            return bits == 4
                    ? low
                    : low.or(shifted(at(Plane.HIGH, step), 4 - word).and(0x10101010));
        }

        /** Returns one of those words, where only the running kernel can tell which. */
        Expr word(Expr step, Expr word) {
            if (bits == 8) {
                return low(step.mul(2).add(word.div(4)), word.mod(4));
            } else if (bits == 6) {
                Expr first = word.div(4).mul(3);
                Expr place = word.mod(4);
                return Expr.select(
                                place.lt(Expr.of(3)), low(step, first.add(place.min(Expr.of(2)))), fourth(step, first))
                        .and(SixBits.MASK);
            }
            Expr low = low(step, word.div(2))
                    .shiftRightUnsigned(word.mod(2).mul(4))
                    .and(0x0f0f0f0f);
            return bits == 4
                    ? low
                    : low.or(at(Plane.HIGH, step)
                            .shiftRightUnsigned(word)
                            .and(0x01010101)
                            .shiftLeft(4));
        }

        private Expr fourth(Expr step, Expr first) {
            return SixBits.fourth(List.of(low(step, first), low(step, first.add(1)), low(step, first.add(2))));
        }

        private static Expr shifted(Expr word, int left) {
            return left == 0 ? word : left > 0 ? word.shiftLeft(left) : word.shiftRightUnsigned(-left);
        }
    }
}
