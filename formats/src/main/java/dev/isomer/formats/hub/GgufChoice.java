package dev.isomer.formats.hub;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Picks one of a repository's GGUF models by the type in its path. */
final class GgufChoice {
    /** The usual choice first, then the other common quantized types, then floats, and last the smaller types. */
    private static final List<String> PREFERRED = List.of(
            "Q4_K_M", "Q4_K_S", "Q4_0", "Q4_1", "Q5_K_M", "Q5_K_S", "Q5_0", "Q5_1", "Q6_K", "Q8_0", "BF16", "F16",
            "FP16", "F32", "MXFP4", "IQ4_XS", "IQ4_NL", "Q3_K_M", "Q3_K_S", "IQ3_M", "IQ3_S", "IQ3_XXS", "Q2_K");

    private static final int MAX_LISTED = 40;

    private GgufChoice() {}

    /** Returns one of {@code models}, which is not empty, and names the others unless {@code type} left no choice. */
    static String choose(String given, List<String> models, @Nullable String type) {
        List<String> candidates = type == null ? models : ofType(models, type);
        if (candidates.isEmpty()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    given + " names none of the repository's GGUF models, which are " + list(models) + ".");
        }
        String chosen = Collections.min(
                preferred(candidates),
                Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder()));
        if (candidates.size() > 1) {
            List<String> others =
                    candidates.stream().filter(path -> !path.equals(chosen)).toList();
            System.getLogger(GgufChoice.class.getName())
                    .log(
                            System.Logger.Level.WARNING,
                            given + " holds several models. Taking " + chosen + ". For another, give owner/repo:TYPE or"
                                    + " owner/repo/FILE: " + list(others) + ".");
        }
        return chosen;
    }

    private static List<String> preferred(List<String> models) {
        for (String type : PREFERRED) {
            List<String> matches = ofType(models, type);
            if (!matches.isEmpty()) {
                return matches;
            }
        }
        return models;
    }

    /** The type stands by itself: F16 is not in BF16, nor Q6_K in Q6_K_L. */
    private static List<String> ofType(List<String> models, String type) {
        Pattern word = Pattern.compile("(^|[-._/])" + Pattern.quote(type) + "($|[-./])", Pattern.CASE_INSENSITIVE);
        return models.stream().filter(word.asPredicate()).toList();
    }

    static String list(List<String> models) {
        return models.stream().sorted().limit(MAX_LISTED).collect(Collectors.joining(", "))
                + (models.size() > MAX_LISTED ? " and " + (models.size() - MAX_LISTED) + " more" : "");
    }
}
