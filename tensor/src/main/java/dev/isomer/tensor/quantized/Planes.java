package dev.isomer.tensor.quantized;

import static dev.isomer.tensor.ops.Linear.PANEL;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Views;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Where the planes of one matrix lie, and the expressions that read them. */
public record Planes(WeightFormat format, long outputs, long inputs) {
    Encoding encoding() {
        return Encoding.of(format);
    }

    long panels() {
        return Math.ceilDiv(outputs, PANEL);
    }

    long blocks() {
        return inputs / format.blockLength();
    }

    int steps() {
        return format.blockLength() / Encoding.STEP;
    }

    int items(Plane plane) {
        return plane.items(encoding(), format.blockLength());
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
                * present().stream().mapToLong(this::blockBytes).sum();
    }

    long[] strides(Plane plane) {
        long bytes = plane.small()
                ? present().stream()
                        .filter(Plane::small)
                        .mapToLong(this::blockBytes)
                        .sum()
                : blockBytes(plane);
        long block = bytes / plane.ways() / plane.type(encoding()).bytes();
        return new long[] {blocks() * block, block, PANEL, panels() * blocks() * block, 1};
    }

    /** Returns each plane of the matrix in {@code memory}, by the name of its operand. */
    public Map<String, View> views(MemorySegment memory) {
        Map<String, View> views = new LinkedHashMap<>();
        long start = 0;
        for (Plane plane : present()) {
            long[] shape = {panels(), blocks(), items(plane) / plane.ways(), plane.ways(), PANEL};
            views.put(
                    plane.operand(),
                    Views.over(
                            memory.asSlice(Math.min(start, memory.byteSize())),
                            plane.type(encoding()),
                            shape,
                            strides(plane)));
            start += blockBytes(plane) * (plane.small() ? 1 : panels() * blocks());
        }
        return views;
    }

    /** Returns what reads one block of one row, within one algorithm. */
    Reader reader(Expr row, Expr block) {
        Axis panel = Axis.of("panels", panels());
        Axis blocks = Axis.of("blocks", blocks());
        Axis rows = Axis.of("rows", PANEL);
        Map<Plane, Input> inputs = new EnumMap<>(Plane.class);
        for (Plane plane : present()) {
            List<Axis> shape = List.of(
                    panel,
                    blocks,
                    Axis.of(plane.operand() + "_groups", items(plane) / plane.ways()),
                    Axis.of(plane.operand() + "_ways", plane.ways()),
                    rows);
            inputs.put(
                    plane,
                    Input.of(plane.operand(), plane.type(encoding()), shape).strided(strides(plane)));
        }
        return new Reader(encoding().bits(), inputs, row.div(PANEL), block, row.mod(PANEL));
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
            List<Expr> words = new ArrayList<>();
            if (bits == 8) {
                for (int word = 0; word < 8; word++) {
                    words.add(word(step, Expr.of(word)));
                }
                return words;
            }
            int extra = bits - 4;
            List<Expr> lows =
                    IntStream.range(0, 4).mapToObj(i -> low(step, Expr.of(i))).toList();
            List<Expr> highs = IntStream.range(0, extra)
                    .mapToObj(i -> at(Plane.HIGH, step.mul(extra).add(i)))
                    .toList();
            for (int word = 0; word < 8; word++) {
                Expr low = shifted(lows.get(word / 2), -4 * (word % 2)).and(0x0f0f0f0f);
                int place = word * extra;
                words.add(
                        extra == 0
                                ? low
                                : low.or(shifted(highs.get(place / 8), 4 - place % 8)
                                        .and(((1 << extra) - 1) * 0x10101010)));
            }
            return words;
        }

        /** Returns one of those words, where only the running kernel can tell which. */
        Expr word(Expr step, Expr word) {
            if (bits == 8) {
                return low(step.mul(2).add(word.div(4)), word.mod(4));
            }
            int extra = bits - 4;
            Expr low = low(step, word.div(2))
                    .shiftRightUnsigned(word.mod(2).mul(4))
                    .and(0x0f0f0f0f);
            if (extra == 0) {
                return low;
            }
            Expr high = at(Plane.HIGH, step.mul(extra).add(word.mul(extra).div(8)))
                    .shiftRightUnsigned(word.mul(extra).mod(8));
            return low.or(high.and(((1 << extra) - 1) * 0x01010101).shiftLeft(4));
        }

        private static Expr shifted(Expr word, int left) {
            return left == 0 ? word : left > 0 ? word.shiftLeft(left) : word.shiftRightUnsigned(-left);
        }
    }
}
