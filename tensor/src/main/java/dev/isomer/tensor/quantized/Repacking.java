package dev.isomer.tensor.quantized;

import static dev.isomer.tensor.quantized.Planes.PANEL;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** The kernel that writes one plane from a format's blocks. It serves every matrix of that format. */
public record Repacking(WeightFormat format, String operand) implements KernelSpec {
    /** Returns the calls that write the panels from {@code first} on. {@code rows} are the bytes of whole panels, dense and in native memory. */
    public static List<KernelCall> calls(Planes planes, Map<String, View> packed, View rows, long first) {
        long panels = rows.shape(0) / PANEL;
        ElementType type = element(planes.format());
        View source = Views.over(
                rows.segment(),
                type,
                panels,
                PANEL,
                planes.blocks(),
                planes.format().blockBytes() / type.bytes());
        List<KernelCall> calls = new ArrayList<>();
        packed.forEach((operand, plane) -> {
            View part = plane.slice(0, first, first + panels);
            // An f16 moves as its bits, which a conversion would change in a signalling NaN.
            View bits = part.type().isFloat()
                    ? Views.over(part.segment(), ElementType.U16, part.shape(), part.strides())
                    : part;
            calls.add(KernelCall.of(new Repacking(planes.format(), operand), Map.of("x", source, "y", bits), bits));
        });
        return calls;
    }

    /** With a whole step's items in the tile, the strided loads of its rows become transposes. Bytecode has none. */
    public LoopSchedule schedule(LoopSchedule plain, Backend target) {
        return !target.emitsCode()
                ? plain
                : plain.vectorize("row", target.lanes())
                        .unroll("group", 8 / ways())
                        .unroll("way", ways());
    }

    private static ElementType element(WeightFormat format) {
        return format.blockBytes() % 4 == 0 ? ElementType.I32 : ElementType.U16;
    }

    private int ways() {
        return plane().ways(BlockEncoding.of(format));
    }

    private Plane plane() {
        return Plane.valueOf(operand.toUpperCase(Locale.ROOT));
    }

    @Override
    public Algorithm algorithm() {
        Plane plane = plane();
        BlockEncoding encoding = BlockEncoding.of(format);
        Axis panel = Axis.dynamic("panel");
        Axis block = Axis.dynamic("block");
        Axis group = Axis.of("group", plane.items(encoding, format.blockLength()) / ways());
        Axis way = Axis.of("way", ways());
        Expr item = group.mul(ways()).add(way);
        Axis row = Axis.of("row", PANEL);
        ElementType element = element(format);
        Input x = Input.of(
                "x", element, List.of(panel, row, block, Axis.of("place", format.blockBytes() / element.bytes())));
        BlockEncoding.Block bytes = new BlockEncoding.Block(place -> x.at(panel, row, block, place), element.bytes());
        Expr value = switch (plane) {
            case LOW ->
                switch (encoding.bits()) {
                    case 8 -> encoding.codes().at(bytes, item.div(8), item.mod(8));
                    case 6 ->
                        sixBits(
                                word -> encoding.codes()
                                        .at(bytes, group, way.div(3).mul(4).add(word)),
                                way.mod(3));
                    default -> field(encoding, bytes, item, 0, 4);
                };
            case HIGH -> field(encoding, bytes, item, 4, 1);
            case SUB_SCALES -> encoding.subScale(bytes, item);
            case SUB_OFFSETS -> encoding.subOffset(bytes, item);
            case SCALES -> bytes.half(encoding.scaleAt());
            case OFFSETS -> bytes.half(encoding.offsetAt());
        };
        ElementType type = plane.type(encoding).isFloat() ? ElementType.U16 : plane.type(encoding);
        Stage y = Stage.of("y", List.of(panel, block, group, way, row), value)
                .storedAs(type)
                .strided(Source.ANY_STRIDE, Source.ANY_STRIDE, PANEL, Source.ANY_STRIDE, 1);
        return Algorithm.of("repack_" + operand, y);
    }

    private static Expr sixBits(UnaryOperator<Expr> words, Expr number) {
        return SixBits.stored(
                number,
                words.apply(number),
                IntStream.range(0, 4).mapToObj(Expr::of).map(words).toList());
    }

    /** Returns the word that gathers {@code width} bits, from bit {@code lowest} on, of as many words of codes as fit. */
    private static Expr field(BlockEncoding encoding, BlockEncoding.Block bytes, Expr item, int lowest, int width) {
        int words = Byte.SIZE / width;
        Expr all = Expr.of(0);
        for (int i = 0; i < words; i++) {
            Expr codes = encoding.codes()
                    .at(bytes, item.div(width), item.mod(width).mul(words).add(i));
            all = all.or(codes.shiftRightUnsigned(lowest)
                    .and(((1 << width) - 1) * 0x01010101)
                    .shiftLeft(i * width));
        }
        return all;
    }
}
