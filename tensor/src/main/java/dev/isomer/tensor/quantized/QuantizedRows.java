package dev.isomer.tensor.quantized;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.RowIds;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A look-up of rows in quantized weights. Each weight is rounded where GGUF's own dequantization rounds it. */
public record QuantizedRows(Planes planes, ElementType idType) implements KernelSpec {
    /** Returns the call for dense {@code ids}. */
    public static KernelCall call(Planes planes, Map<String, View> packed, View ids, View result) {
        Size[] tokens = {ids.count()};
        Map<String, View> operands = new HashMap<>(packed);
        operands.put("ids", ids.reshape(tokens));
        operands.put(
                "y",
                result.reshape(Shapes.append(tokens, Shapes.of(planes.blocks(), planes.steps(), CodeLayout.STEP))));
        return KernelCall.of(new QuantizedRows(planes, ids.type()), operands, result);
    }

    @Override
    public List<String> checked() {
        return List.of("ids");
    }

    @Override
    public Runnable check(Map<String, View> operands) {
        return RowIds.check(Objects.requireNonNull(operands.get("ids")), planes.outputs());
    }

    @Override
    public Algorithm algorithm() {
        BlockEncoding encoding = planes.encoding();
        Axis token = Axis.dynamic("token");
        Axis block = Axis.of("block", planes.blocks());
        Axis step = Axis.of("step", planes.steps());
        Axis place = Axis.of("place", CodeLayout.STEP);
        Planes.Reader w = planes.reader(
                "", Input.of("ids", idType, List.of(token)).at(token).toInt(), block);
        Expr code = w.word(step, place.div(4))
                .shiftRightUnsigned(place.mod(4).mul(8))
                .and(0xff)
                .sub(encoding.zero())
                .toFloat();
        Expr scale = w.at(Plane.SCALES);
        Expr weight;
        if (encoding.subLength() == 0) {
            weight = encoding.hasOffsets() ? scale.mul(code).add(w.at(Plane.OFFSETS)) : scale.mul(code);
        } else {
            Expr sub = step.mul(CodeLayout.STEP).add(place).div(encoding.subLength());
            weight = scale.mul(w.at(Plane.SUB_SCALES, sub).toFloat()).mul(code);
            weight = encoding.hasOffsets()
                    ? weight.sub(
                            w.at(Plane.OFFSETS).mul(w.at(Plane.SUB_OFFSETS, sub).toFloat()))
                    : weight;
        }
        return Algorithm.of("embedding", Stage.of("y", List.of(token, block, step, place), weight));
    }
}
