package dev.isomer.models.encoder;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The nonlinearities of encoders and of Dense modules. */
public enum Activation {
    IDENTITY("Identity"),
    GELU("gelu", "GELU"),
    GELU_TANH("gelu_new", "gelu_pytorch_tanh"),
    RELU("relu", "ReLU"),
    SILU("silu", "swish", "SiLU"),
    SIGMOID("sigmoid", "Sigmoid"),
    TANH("tanh", "Tanh");

    private static final Tensor ZERO = Tensor.copyOf(new float[] {0}, 1);
    private static final Algorithm TANGENT = tangent();

    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
    private final List<String> names;

    Activation(String... names) {
        this.names = List.of(names);
    }

    /** Returns the one that {@code key} names, as transformers does or as a class of PyTorch. */
    public static Activation named(JsonObject json, String key, Activation otherwise) {
        if (!json.has(key)) {
            return otherwise;
        }
        String name = json.string(key).replaceFirst("^torch\\.nn\\.(.*\\.)?", "");
        for (Activation activation : values()) {
            if (activation.names.contains(name)) {
                return activation;
            }
        }
        throw json.unsupported(
                key,
                "is " + json.string(key)
                        + ", and the activations supported are GELU, ReLU, SiLU, sigmoid, tanh and the identity");
    }

    private static Algorithm tangent() {
        Axis r = Axis.dynamic("r");
        Axis c = Axis.dynamic("c");
        return Algorithm.of(
                "tanh",
                Stage.of("y", List.of(r, c), Functions.tanh(Input.f32("x", r, c).at(r, c))));
    }

    public Tensor apply(Graph.Scope ops, Tensor rows) {
        return switch (this) {
            case IDENTITY -> rows;
            case GELU -> ops.gelu(rows);
            case GELU_TANH -> ops.geluTanh(rows);
            case RELU -> ops.maximum(rows, ZERO);
            case SILU -> ops.silu(rows);
            case SIGMOID -> ops.sigmoid(rows);
            case TANH ->
                Objects.requireNonNull(
                        ops.apply(TANGENT, Map.of("x", rows), Map.of()).get("y"));
        };
    }
}
