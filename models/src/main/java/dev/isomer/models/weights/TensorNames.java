package dev.isomer.models.weights;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where and how a kind of file stores a family's tensors. Models ask for a tensor by the name that GGUF gives it, such as
 * {@code blk.3.attn_q.weight}: a layer, a module and a suffix. Immutable: each method returns a changed copy.
 */
public final class TensorNames {
    /** The names in a GGUF file, which need no translation. */
    public static final TensorNames GGUF = of("", "blk.");

    private static final Pattern NAME = Pattern.compile("(?:blk\\.(\\d+)\\.)?(\\w+)(\\.\\w+)");

    private final Map<String, String> modules = new HashMap<>();
    private final Map<String, String> exact = new HashMap<>();
    private final String layers;
    private String prefix;
    private Predicate<String> transposed = _ -> false;
    private boolean gainsLessOne;
    private boolean gammaAndBeta;

    private TensorNames(String prefix, String layers) {
        this.prefix = prefix;
        this.layers = layers;
    }

    /** Returns names that start with {@code prefix} and, within a layer, go on with {@code layers} and its number. */
    public static TensorNames of(String prefix, String layers) {
        return new TensorNames(prefix, layers);
    }

    private TensorNames changed(Consumer<TensorNames> change) {
        TensorNames copy = new TensorNames(prefix, layers);
        copy.modules.putAll(modules);
        copy.exact.putAll(exact);
        copy.transposed = transposed;
        copy.gainsLessOne = gainsLessOne;
        copy.gammaAndBeta = gammaAndBeta;
        change.accept(copy);
        return copy;
    }

    /** Says what the file calls a module. One that is not mentioned keeps its name. */
    public TensorNames with(String module, String stored) {
        return changed(copy -> copy.modules.put(module, stored));
    }

    /** Gives the whole stored name of one tensor, to which no prefix is added. */
    public TensorNames withExact(String name, String stored) {
        return changed(copy -> copy.exact.put(name, stored));
    }

    /** Replaces the prefix, which depends on the class that saved the model. */
    public TensorNames withPrefix(String start) {
        return changed(copy -> copy.prefix = start);
    }

    /** Says, by their stored names, which matrices are stored as {@code [inputs, outputs]}. */
    public TensorNames withTransposed(Predicate<String> stored) {
        return changed(copy -> copy.transposed = stored);
    }

    /** Says that norms store their gain less 1. */
    public TensorNames withGainsLessOne() {
        return changed(copy -> copy.gainsLessOne = true);
    }

    /** Lets a layer norm's tensors be called {@code gamma} and {@code beta}, as in a model that came from TensorFlow. */
    public TensorNames withGammaAndBeta() {
        return changed(copy -> copy.gammaAndBeta = true);
    }

    /** Returns what the stored names start with. */
    public String prefix() {
        return prefix;
    }

    /** Returns the name under which the file stores what GGUF calls {@code name}. */
    public String stored(String name) {
        String whole = exact.get(name);
        if (whole != null) {
            return whole;
        }
        Matcher parts = NAME.matcher(name);
        if (!parts.matches()) {
            throw new AssertionError(name);
        }
        String layer = parts.group(1) == null ? "" : layers + parts.group(1) + ".";
        return prefix + layer + modules.getOrDefault(parts.group(2), parts.group(2)) + parts.group(3);
    }

    boolean transposed(String stored) {
        return transposed.test(stored);
    }

    boolean gainsLessOne() {
        return gainsLessOne;
    }

    boolean gammaAndBeta() {
        return gammaAndBeta;
    }
}
