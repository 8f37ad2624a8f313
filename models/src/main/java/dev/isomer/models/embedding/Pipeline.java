package dev.isomer.models.embedding;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.Pooling;
import dev.isomer.models.detection.Purposes;
import dev.isomer.models.encoder.ModelParts;
import dev.isomer.models.encoder.Modules;
import dev.isomer.models.encoder.OnnxEncoder;
import dev.isomer.models.encoder.TokenLimit;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What happens to a text before and after the encoder, as sentence-transformers reads it from a model's files.
 *
 * @param isStatic whether the model is a table of vectors
 * @param dropsUnknown whether the unknown token is left out of a text, as model2vec does
 * @param poolsPrompt whether the prompt's tokens count in pooling
 * @param maxTokens the most in a window
 * @param truncates whether a long text is cut to one window, unless a call says otherwise
 * @param keepsEnd whether a text that is cut loses its start
 * @param poolings their results are joined, in this order; none if the encoder pools by itself
 * @param normalized whether a last normalization follows the layers
 */
record Pipeline(
        boolean isStatic,
        boolean dropsUnknown,
        NamedPrompts prompts,
        boolean poolsPrompt,
        boolean lowerCase,
        int maxTokens,
        boolean truncates,
        boolean keepsEnd,
        List<Pooling> poolings,
        List<Modules.Layer> layers,
        boolean normalized,
        VectorSettings vectors) {
    /** Isomer's own key in {@link Modules#SETTINGS}, where sentence-transformers ignores what it does not know. */
    static final String TRUNCATE = "isomer_truncate";

    private static final int MODEL2VEC_TOKENS = 512;
    private static final int MOST_STATIC_TOKENS = 8192;

    /** In the order in which the older form of the settings joins them. Their names follow, in both forms. */
    private static final List<Pooling> WAYS = List.of(
            Pooling.CLS,
            Pooling.MAX,
            Pooling.MEAN,
            Pooling.MEAN_SQRT_LENGTH,
            Pooling.WEIGHTED_MEAN,
            Pooling.LAST_TOKEN);

    private static final List<String> MODES =
            List.of("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken");

    private static final List<String> OLDER_MODES = List.of(
            "cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken");

    private static final List<String> ENCODER_FILES =
            List.of("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet");

    /** Reads the settings of a model whose weights are {@code export} or, if that is null, safetensors. */
    static Pipeline read(ModelParts parts, @Nullable OnnxEncoder export, Overrides overrides) {
        String model = parts.given().name();
        JsonObject config = parts.settings(ModelParts.CONFIG);
        Optional<Modules> own = parts.modules();
        Optional<Modules> modules = own.isEmpty() && export != null ? ofOriginal(parts.root(), config) : own;
        Optional<ModelFiles> listedPooling = modules.flatMap(Modules::pooling);
        boolean pooled = export != null && export.pools();
        if (parts.isStatic() && overrides.pooling() != null && overrides.pooling() != Pooling.MEAN) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, model + " is a static table, whose vectors can be pooled only by their mean.");
        } else if (!pooled && listedPooling.isEmpty() && !parts.isStatic()) {
            // A language model embeds too, if it is told how to pool.
            Purposes.ofConfig(config)
                    .filter(purpose ->
                            overrides.pooling() == null || !purpose.kinds().contains(ModelKind.LANGUAGE))
                    .ifPresent(purpose -> purpose.require(model, ModelKind.EMBEDDING));
            requirePooling(parts, export != null, overrides);
        } else if (pooled && overrides.pooling() != null) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    model + " gives only its " + OnnxEncoder.POOLED
                            + ", and no vectors of tokens to pool in another way.");
        } else if (export != null && export.normalizes() && Boolean.FALSE.equals(overrides.normalized())) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    model + " normalizes its " + OnnxEncoder.POOLED + " itself, so that cannot be turned off."
                            + " Set pooling too, to pool its tokens' vectors instead.");
        }

        JsonObject none = JsonObject.of(Map.of(), "");
        JsonObject encoder = modules.map(Pipeline::encoderSettings).orElse(none);
        JsonObject pooling = listedPooling
                .map(folder -> folder.readObject(folder.require(ModelParts.CONFIG)))
                .orElse(none);
        JsonObject whole = modules.map(listed -> ModelParts.settings(listed.root(), Modules.SETTINGS))
                .orElse(none);
        // Of the two kinds of static table, only model2vec's has a config.json.
        boolean model2vec = parts.isStatic() && parts.encoder().has(ModelParts.CONFIG);
        JsonObject tokenizer = parts.isStatic()
                ? staticLimit(config, model2vec)
                : ModelParts.settings(
                        modules.map(Modules::encoder).orElse(parts.encoder()), ModelParts.TOKENIZER_CONFIG);

        // An export that pools has the modules that follow its pooling in its graph too.
        List<Modules.Layer> layers = new ArrayList<>(
                pooled && listedPooling.isPresent()
                        ? List.of()
                        : modules.map(Modules::layers).orElse(List.of()));
        boolean normalized = !layers.isEmpty() && !layers.getLast().dense();
        if (normalized) {
            layers.removeLast();
        }
        Pipeline pipeline = new Pipeline(
                parts.isStatic(),
                model2vec,
                NamedPrompts.read(whole, overrides),
                pooling.bool("include_prompt", true),
                encoder.bool("do_lower_case", false),
                TokenLimit.read(model, config, encoder, tokenizer, overrides.maxTokens()),
                Objects.requireNonNullElse(
                        overrides.truncate(), overrides.maxTokens() != null || whole.bool(TRUNCATE, false)),
                tokenizer.string("truncation_side", "right").equals("left"),
                pooled ? List.of() : overrides.pooling() == null ? poolings(pooling) : List.of(overrides.pooling()),
                layers,
                Objects.requireNonNullElse(
                        overrides.normalized(), normalized || (export != null && !pooled && modules.isEmpty())),
                VectorSettings.read(whole, overrides));
        if (own.isEmpty() && !pooled && (overrides.pooling() == null || overrides.normalized() == null)) {
            notice(model + " has no " + Modules.FILE + ", so the settings that you did not give are "
                    + modules.map(listed -> "those of " + listed.root().name() + ", which it was exported from")
                            .orElse("the defaults")
                    + ": " + pipeline.summary() + ".");
        }
        return pipeline;
    }

    /**
     * Refuses a model that lists no Pooling and is given none, except for a plain encoder in safetensors. For that,
     * sentence-transformers takes the mean; an export may be of any model, whose settings were left behind.
     */
    private static void requirePooling(ModelParts parts, boolean export, Overrides overrides) {
        boolean hasModules = parts.modules().isPresent();
        if (overrides.pooling() == null && (hasModules || export)) {
            String lacking = !export && parts.given().isGguf()
                    ? "pooling_type"
                    : (hasModules ? "Pooling in its " : "") + Modules.FILE;
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "Nothing says how " + parts.given().name() + " pools its tokens into one vector: it has no "
                            + lacking
                            + (export ? " and no output " + OnnxEncoder.POOLED : "")
                            + ". Set pooling (--pooling) and normalize (--normalize) as the model's card describes.");
        }
    }

    /** Returns a table's limit as a tokenizer's settings. It has no positions, so the limit matters only to a text that is cut. */
    private static JsonObject staticLimit(JsonObject config, boolean model2vec) {
        String key = "max_length";
        long stated = config.has(key)
                ? ModelSettings.count(config, key)
                : model2vec && !config.keys().contains(key) ? MODEL2VEC_TOKENS : MOST_STATIC_TOKENS;
        return JsonObject.of(Map.of("model_max_length", Math.min(stated, MOST_STATIC_TOKENS)), config.source());
    }

    /** An exporter leaves out the sentence-transformers files, but records the model that it read. */
    private static Optional<Modules> ofOriginal(ModelFiles export, JsonObject config) {
        return export.repository(config.string("_name_or_path", "")).flatMap(Modules::read);
    }

    private static JsonObject encoderSettings(Modules modules) {
        JsonObject settings = ENCODER_FILES.stream()
                .flatMap(name -> modules.encoder().find("sentence_" + name + "_config.json").stream())
                .findFirst()
                .map(modules.encoder()::readObject)
                .orElse(JsonObject.of(Map.of(), ""));
        if (!settings.string("transformer_task", "feature-extraction").equals("feature-extraction")) {
            throw settings.unsupported(
                    "transformer_task",
                    "is " + settings.string("transformer_task") + ", and only feature-extraction is supported");
        }
        for (String key :
                List.of("processing_kwargs", "tokenizer_args", "processor_kwargs", "config_args", "config_kwargs")) {
            if (settings.has(key) && !settings.object(key).keys().isEmpty()) {
                throw settings.unsupported(key, "is not supported, and ignoring it could change the vectors");
            }
        }
        return settings;
    }

    private static List<Pooling> poolings(JsonObject json) {
        String key = "pooling_mode";
        if (!json.has(key)) {
            List<Pooling> chosen = IntStream.range(0, OLDER_MODES.size())
                    .filter(i -> json.bool(key + "_" + OLDER_MODES.get(i), false))
                    .mapToObj(WAYS::get)
                    .toList();
            return chosen.isEmpty() ? List.of(Pooling.MEAN) : chosen;
        }
        List<String> names = json.get(key) instanceof String name ? List.of(name) : json.strings(key);
        if (names.isEmpty() || names.size() > MODES.size() || !MODES.containsAll(names)) {
            throw json.unsupported(key, "is " + names + ", and must be one or more of " + MODES);
        }
        return names.stream().map(name -> WAYS.get(MODES.indexOf(name))).toList();
    }

    /** Returns the poolings as a model's settings name them. */
    List<String> modes() {
        return poolings.stream().map(way -> MODES.get(WAYS.indexOf(way))).toList();
    }

    private String summary() {
        return poolings.stream().map(way -> way.name().toLowerCase(Locale.ROOT)).collect(Collectors.joining(" and "))
                + " pooling, " + (normalized ? "" : "not ") + "normalized, " + maxTokens + " tokens at a time";
    }

    private static void notice(String message) {
        System.getLogger(Pipeline.class.getName()).log(System.Logger.Level.WARNING, message);
    }
}
