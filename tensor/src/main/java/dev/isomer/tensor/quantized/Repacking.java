package dev.isomer.tensor.quantized;

import static dev.isomer.tensor.quantized.Planes.PANEL;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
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
import java.util.Objects;

/** The kernel that writes one plane from a format's blocks. It serves every matrix of that format. */
public record Repacking(WeightFormat format, String operand) implements KernelSpec {
    /**
     * Returns the calls that write the panels from {@code first} on. {@code rows} are the bytes of whole panels, dense and in native
     * memory. A grid takes no kernel: it is copied here, for the first panel.
     */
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
        for (PlaneSpec spec : planes.encoding().planes()) {
            String operand = spec.plane().operand();
            View part = Objects.requireNonNull(packed.get(operand)).slice(0, first, first + panels);
            // An f16 moves as its bits, which a conversion would change in a signalling NaN.
            View bits = part.type().isFloat()
                    ? Views.over(part.segment(), ElementType.U16, part.shape(), part.strides())
                    : part;
            calls.add(KernelCall.of(new Repacking(planes.format(), operand), Map.of("x", source, "y", bits), bits));
        }
        Codebook grid = planes.encoding().codes().grid();
        if (grid != null && first == 0) {
            Objects.requireNonNull(packed.get(Plane.GRID.operand())).segment().copyFrom(grid.words());
        }
        return calls;
    }

    /** With a whole step's items in the tile, the strided loads of its rows become transposes. Bytecode has none. */
    public LoopSchedule schedule(LoopSchedule plain, Backend target) {
        return !target.emitsCode()
                ? plain
                : plain.vectorize("row", target.lanes())
                        .unroll("group", 8 / plane().ways())
                        .unroll("way", plane().ways());
    }

    private static ElementType element(WeightFormat format) {
        return format.blockBytes() % 4 == 0
                ? ElementType.I32
                : format.blockBytes() % 2 == 0 ? ElementType.U16 : ElementType.U8;
    }

    private PlaneSpec plane() {
        return BlockEncoding.of(format).plane(Plane.valueOf(operand.toUpperCase(Locale.ROOT)));
    }

    @Override
    public Algorithm algorithm() {
        PlaneSpec plane = plane();
        Axis panel = Axis.dynamic("panel");
        Axis block = Axis.dynamic("block");
        Axis group = Axis.of("group", plane.groups());
        Axis way = Axis.of("way", plane.ways());
        Axis row = Axis.of("row", PANEL);
        ElementType element = element(format);
        Input x = Input.of(
                "x", element, List.of(panel, row, block, Axis.of("place", format.blockBytes() / element.bytes())));
        FileBlock bytes = new FileBlock(place -> x.at(panel, row, block, place), element.bytes());
        Stage y = Stage.of(
                        "y",
                        List.of(panel, block, group, way, row),
                        plane.content().at(bytes, group, way))
                .storedAs(plane.type().isFloat() ? ElementType.U16 : plane.type())
                .strided(Source.ANY_STRIDE, Source.ANY_STRIDE, PANEL, Source.ANY_STRIDE, 1);
        return Algorithm.of("repack_" + operand, y);
    }
}
