package dev.isomer.models.decoder;

import static dev.isomer.models.decoder.ConfigJson.FULL;
import static dev.isomer.models.decoder.ConfigJson.SLIDING;
import static dev.isomer.models.weights.ModelSettings.positive;

import dev.isomer.runtime.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads the settings of rotary position embedding from a {@code config.json}, in each spelling that transformers has had. */
public final class RopeJson {
    private static final String SHARE = "partial_rotary_factor";
    private static final String ORIGINAL = "original_max_position_embeddings";

    private final JsonObject model;
    private final JsonObject parent;
    private final String key;
    private final JsonObject rope;

    /** Reads the object at {@code key} of {@code parent}, which may be absent. {@code parent} is the model's settings or lies in them. */
    RopeJson(JsonObject model, JsonObject parent, String key) {
        this.model = model;
        this.parent = parent;
        this.key = key;
        this.rope = parent.has(key) ? parent.object(key) : JsonObject.of(Map.of(), parent.source());
        if (rope.has(FULL) || rope.has(SLIDING)) {
            throw parent.unsupported(key, "differs by the type of layer, which is not supported in this architecture");
        }
    }

    /** Reads the settings of a model whose layers all have the same. */
    public static RopeJson of(JsonObject json) {
        boolean older =
                json.has("rope_scaling") && !json.object("rope_scaling").keys().isEmpty();
        return new RopeJson(json, json, older ? "rope_scaling" : "rope_parameters");
    }

    /** Returns the settings for each type of layer, which may be none. */
    static JsonObject byLayerType(JsonObject json) {
        JsonObject byType = json.has("rope_parameters") ? json.object("rope_parameters") : JsonObject.of(Map.of(), "");
        if (!Set.of(FULL, SLIDING).containsAll(byType.keys())) {
            throw json.unsupported("rope_parameters", "must have no keys but " + FULL + " and " + SLIDING);
        }
        return byType;
    }

    /** Returns the rotation of one type of layer. An older {@code rope_scaling} replaces all its settings but the base. */
    public static Rotary ofLayerType(JsonObject json, String type, double theta, int dim) {
        JsonObject byType = byLayerType(json);
        return json.has("rope_scaling")
                ? new RopeJson(json, json, "rope_scaling")
                        .rotary(byType.has(type) ? positive(byType.object(type), "rope_theta", theta) : theta, dim)
                : new RopeJson(json, byType, type).rotary(theta, dim);
    }

    /** Returns a rotation that was read from {@code json}, if it can turn texts of several lengths in one step. */
    public static Rotary forWholeTexts(JsonObject json, Rotary rotary) {
        if (rotary.shortText() != Integer.MAX_VALUE) {
            throw json.unsupported(
                    json.has("rope_scaling") ? "rope_scaling" : "rope_parameters",
                    "asks for longrope scaling, which is supported only for generating text");
        }
        return rotary;
    }

    /** Returns the object that it reads. */
    public JsonObject settings() {
        return rope;
    }

    /** Sets one rotation of whole heads for all layers, and the scale of scores that goes with it. */
    static Config.Builder rotate(Config.Builder config, JsonObject json) {
        return rotary(json, config.heads.dim()).inEveryLayer(config);
    }

    /** The same, for a family that turns only the first {@code partial_rotary_factor} of a head. */
    static Config.Builder rotatePart(Config.Builder config, JsonObject json) {
        RopeJson settings = of(json);
        int dim = (int) (config.heads.dim() * settings.share());
        if (dim == 0 || dim % 2 != 0) {
            throw settings.holderOfShare().invalid(SHARE, "comes to " + dim + " elements, which are not whole pairs");
        }
        return settings.scaled(theta(json), dim).inEveryLayer(config);
    }

    /** Returns the model's one rotation of whole heads. */
    static Rotary rotary(JsonObject json, int dim) {
        return of(json).rotary(theta(json), dim);
    }

    private static double theta(JsonObject json) {
        return positive(json, "rope_theta", 10_000);
    }

    /** Returns the rotation of whole heads, with this {@code theta} unless the settings have their own. */
    public Rotary rotary(double theta, int dim) {
        if (share() != 1 && !kind().equals("proportional")) {
            throw holderOfShare()
                    .unsupported(SHARE, "is not 1, and rotating part of a head is not supported in this architecture");
        }
        return scaled(theta, dim);
    }

    /** Returns a positive number, or 0 if it is absent or 0. */
    double numberOrZero(String name) {
        return rope.number(name, 0) == 0 ? 0 : positive(rope, name);
    }

    private JsonObject holderOfShare() {
        return rope.has(SHARE) ? rope : model;
    }

    private double share() {
        double share = positive(holderOfShare(), SHARE, 1);
        if (share > 1) {
            throw holderOfShare().invalid(SHARE, "is " + share + ", but must be at most 1");
        }
        return share;
    }

    /** Returns the name of its scaling. */
    public String kind() {
        String kind = rope.string("rope_type", rope.string("type", rope.has("factor") ? "unnamed" : "default"));
        // The first releases of Phi-3 had these names for it.
        return rope.has("long_factor") && (kind.equals("su") || kind.equals("yarn")) ? "longrope" : kind;
    }

    private Rotary scaled(double usualTheta, int dim) {
        double theta = positive(rope, "rope_theta", usualTheta);
        Rotary plain = Rotary.of(theta, dim);
        return switch (kind()) {
            // Dynamic scaling starts past max_position_embeddings, where no sequence goes.
            case "default", "dynamic" -> plain;
            case "linear" -> plain.slowed(_ -> positive(rope, "factor"));
            case "llama3" ->
                plain.slowedLikeLlama3(
                        positive(rope, "factor"),
                        positive(rope, "low_freq_factor"),
                        positive(rope, "high_freq_factor"),
                        originalContext());
            case "yarn" -> yarn().stretch(plain, theta, dim).withGain(yarnGain());
            case "longrope" ->
                divided(plain, "short_factor")
                        .switchingPast((int) originalContext(), divided(plain, "long_factor"))
                        .withGain(longRopeGain());
            // The slowest pairs stand still.
            case "proportional" ->
                plain.slowed(pair ->
                        pair < (int) (share() * dim / 2) ? positive(rope, "factor", 1) : Double.POSITIVE_INFINITY);
            default ->
                throw parent.unsupported(
                        key,
                        "asks for " + kind()
                                + " scaling, and only linear, dynamic, llama3, yarn, longrope and proportional are supported");
        };
    }

    /** Returns the context that the model was trained with before it was stretched. */
    double originalContext() {
        return positive(model, ORIGINAL, positive(rope, ORIGINAL, positive(model, "max_position_embeddings")));
    }

    /** Returns how many times as long the context was made. */
    private double stretch() {
        if (!rope.has("factor") && !rope.has(ORIGINAL) && !model.has(ORIGINAL)) {
            throw parent.invalid(key, "asks for " + kind() + " scaling, but has neither a factor nor " + ORIGINAL);
        }
        return positive(rope, "factor", positive(model, "max_position_embeddings") / originalContext());
    }

    private Rotary divided(Rotary rotary, String name) {
        List<?> divisors = rope.list(name);
        if (divisors.size() != rotary.pairs()
                || !divisors.stream().allMatch(each -> each instanceof Number number && number.floatValue() > 0)) {
            throw rope.invalid(name, "must hold a positive number for each of the " + rotary.pairs() + " rotary pairs");
        }
        return rotary.slowed(pair -> ((Number) divisors.get(pair)).doubleValue());
    }

    private double longRopeGain() {
        if (originalContext() < 2) {
            throw (model.has(ORIGINAL) || !rope.has(ORIGINAL) ? model : rope).invalid(ORIGINAL, "must be at least 2");
        }
        double usual = Math.sqrt(1 + StrictMath.log(Math.max(1, stretch())) / StrictMath.log(originalContext()));
        return positive(rope, "attention_factor", usual);
    }

    private Yarn yarn() {
        return new Yarn(
                stretch(),
                originalContext(),
                positive(rope, "beta_fast", Yarn.FAST),
                positive(rope, "beta_slow", Yarn.SLOW),
                rope.bool("truncate", true));
    }

    private double yarnGain() {
        double factor = stretch();
        double own = numberOrZero("mscale");
        double all = numberOrZero("mscale_all_dim");
        return positive(
                rope,
                "attention_factor",
                own > 0 && all > 0 ? Yarn.gain(factor, own) / Yarn.gain(factor, all) : Yarn.gain(factor, 1));
    }
}
