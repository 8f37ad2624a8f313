package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.formats.onnx.NodeAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A function that a recurrent op names in its attribute {@code activations}, with its share of the alphas and betas. */
record GateActivation(String name, float alpha, float beta) {
    /** By name, the defaults of the parameters that each takes. They are those of the ops of these names. */
    private static final Map<String, List<Float>> PARAMETERS = Map.ofEntries(
            Map.entry("sigmoid", List.of()),
            Map.entry("tanh", List.of()),
            Map.entry("relu", List.of()),
            Map.entry("softsign", List.of()),
            Map.entry("softplus", List.of()),
            Map.entry("leakyrelu", List.of(0.01f)),
            Map.entry("thresholdedrelu", List.of(1f)),
            Map.entry("elu", List.of(1f)),
            Map.entry("affine", List.of(1f, 0f)),
            Map.entry("scaledtanh", List.of(1f, 1f)),
            Map.entry("hardsigmoid", List.of(0.2f, 0.5f)));

    /** Returns the named functions, which take the node's alphas and betas in turn, as they need them. */
    static List<GateActivation> of(List<String> names, NodeAttributes node) {
        float[][] given = {node.reals("activation_alpha"), node.reals("activation_beta")};
        int[] taken = new int[2];
        List<GateActivation> functions = new ArrayList<>();
        for (String written : names) {
            String name = written.toLowerCase(Locale.ROOT);
            List<Float> defaults = PARAMETERS.get(name);
            if (defaults == null) {
                throw OnnxNode.unsupported("ONNX has no activation %.40s".formatted(written));
            }
            float[] own = new float[2];
            for (int i = 0; i < defaults.size(); i++) {
                own[i] = taken[i] < given[i].length ? given[i][taken[i]++] : defaults.get(i);
            }
            functions.add(new GateActivation(name, own[0], own[1]));
        }
        return functions;
    }

    Expr apply(Expr x) {
        return switch (name) {
            case "sigmoid" -> Expr.of(1f).div(Functions.exp(x.neg()).add(1));
            case "tanh" -> Functions.tanh(x);
            case "relu" -> x.max(0);
            case "softsign" -> x.div(x.abs().add(1));
            case "softplus" -> Formulas.softplus(x);
            case "leakyrelu" -> select(x.lt(0), x.mul(alpha), x);
            case "thresholdedrelu" -> select(x.lt(alpha), 0, x);
            case "elu" -> select(x.lt(0), Formulas.expm1(x).mul(alpha), x);
            case "affine" -> x.mul(alpha).add(beta);
            case "scaledtanh" -> Functions.tanh(x.mul(beta)).mul(alpha);
            case "hardsigmoid" -> x.mul(alpha).add(beta).max(0).min(1);
            default -> throw new AssertionError(name);
        };
    }
}
