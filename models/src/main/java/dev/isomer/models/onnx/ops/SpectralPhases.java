package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.NodeProto;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Mends the phase of a spectrum as PyTorch exports it. Its {@code atan2(y, x)} is {@code Atan(y / x)}, and for a negative {@code x} that
 * plus π if {@code y > 0} and else minus π. The first and the last bin of a real signal have a {@code y} of exactly 0, so they would get −π
 * where the model was trained on π. A transform that leaves rounding errors in those bins hides this.
 */
final class SpectralPhases {
    private static final Set<String> TRANSFORMS = Set.of("STFT", "DFT");
    private static final Set<String> MOVES =
            Set.of("Gather", "Slice", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Identity");

    private SpectralPhases() {}

    /** Makes that test {@code y ≥ 0}, where {@code y} comes straight from a transform. The nodes are in order. */
    static void mend(List<NodeProto> nodes, Map<String, OnnxValue> constants) {
        Set<String> spectra = new HashSet<>();
        Set<String> angles = new HashSet<>();
        Set<String> imaginary = new HashSet<>();
        nodes.stream().filter(node -> node.op().equals("Atan")).forEach(node -> angles.addAll(node.inputs()));
        for (NodeProto node : nodes) {
            boolean ofSpectrum = node.takes(0) && spectra.contains(node.inputs().getFirst());
            if (TRANSFORMS.contains(node.op()) || (ofSpectrum && MOVES.contains(node.op()))) {
                spectra.add(node.output(0));
            } else if (ofSpectrum && node.op().equals("Div") && angles.contains(node.output(0))) {
                imaginary.add(node.inputs().getFirst());
            }
        }
        nodes.replaceAll(node -> {
            boolean tests = node.op().equals("Greater")
                    && node.takes(1)
                    && imaginary.contains(node.inputs().getFirst());
            OnnxValue bound = tests ? constants.get(node.inputs().get(1)) : null;
            return bound != null && bound.tensor().size() == 1 && bound.number() == 0
                    ? new NodeProto("GreaterOrEqual", node.name(), node.inputs(), node.outputs(), node.attributes())
                    : node;
        });
    }
}
