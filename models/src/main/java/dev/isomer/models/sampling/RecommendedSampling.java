package dev.isomer.models.sampling;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import java.util.function.BiFunction;

/** Reads the sampling settings that a model's makers recommend, in {@code generation_config.json} or in a GGUF file. */
public final class RecommendedSampling {
    private final JsonObject settings;
    private Sampling sampling;

    private RecommendedSampling(JsonObject settings, Sampling base) {
        this.settings = settings;
        this.sampling = base;
    }

    /** Returns {@code base} with each setting that the file names in place of its own. A bad value is refused by its key. */
    public static Sampling over(Sampling base, JsonObject settings) {
        return new RecommendedSampling(settings, base).read();
    }

    private Sampling read() {
        // Other programs spell "all" as -1.
        boolean filters = take("top_k", "top_k", (given, count) -> given.withTopK(Math.max(count.intValue(), 0)));
        filters |= take("top_p", "top_p", Sampling::withTopP);
        filters |= take("min_p", "min_p", Sampling::withMinP);
        // transformers leaves a temperature of 1 out of the file, since that is its default.
        if (filters || settings.bool("do_sample", false)) {
            sampling = sampling.withTemperature(1);
        }
        take("temperature", "temp", Sampling::withTemperature);
        take("repetition_penalty", "penalty_repeat", Sampling::withRepetitionPenalty);
        return settings.bool("do_sample", true) ? sampling : sampling.withTemperature(0);
    }

    /** Applies a setting if the file has it, and returns whether it has. */
    private boolean take(String name, String ggufName, BiFunction<Sampling, Double, Sampling> setter) {
        boolean inGguf = !settings.has(name);
        String key = inGguf ? "general.sampling." + ggufName : name;
        if (!settings.has(key)) {
            return false;
        }
        double value = settings.number(key);
        try {
            // GGUF holds the makers' decimal as a float, and both kinds of file should sample alike.
            sampling = setter.apply(sampling, inGguf ? Double.parseDouble(Float.toString((float) value)) : value);
        } catch (IsomerException refusal) {
            throw settings.invalid(key, "is " + value + ", which is out of range for sampling");
        }
        return true;
    }
}
