package dev.isomer.models.weights;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Where and how a kind of file stores a family's tensors. Models ask for a tensor by the name that GGUF gives it, such as
 * {@code blk.3.attn_q.weight}: a layer, a module and a suffix. Immutable: each method returns a changed copy.
 */
public final class TensorNames {
    /** The names in a GGUF file. */
    public static final TensorNames GGUF = gguf();

    /** Stands for an expert's number in a stored name. */
    private static final String EXPERT = "#";

    private static final Pattern NAME = Pattern.compile("(?:blk\\.(\\d+)\\.)?(\\w+(?:\\.\\w+)??)(\\.\\w+|)");

    private final Map<String, List<String>> modules = new HashMap<>();
    private final Map<String, List<String>> tensors = new HashMap<>();
    private final Map<String, String> exact = new HashMap<>();
    private final String layers;
    private String prefix;
    private Predicate<String> transposed = _ -> false;
    private boolean gainsLessOne;
    private boolean gammaAndBeta;
    private boolean interleavedGates;
    private boolean widenedHalves;

    private TensorNames(String prefix, String layers) {
        this.prefix = prefix;
        this.layers = layers;
    }

    /** Returns names that start with {@code prefix} and, within a layer, go on with {@code layers} and its number. */
    public static TensorNames of(String prefix, String layers) {
        return new TensorNames(prefix, layers);
    }

    /** Before llama.cpp stacked the experts, each had tensors of its own. */
    private static TensorNames gguf() {
        TensorNames names = of("", "blk.");
        for (String module : List.of("ffn_gate", "ffn_up", "ffn_down")) {
            String stacked = module + "_exps.weight";
            names = names.withTensor(stacked, stacked).withTensor(stacked, module + "." + EXPERT + ".weight");
        }
        return names;
    }

    private TensorNames changed(Consumer<TensorNames> change) {
        TensorNames copy = new TensorNames(prefix, layers);
        copy.modules.putAll(modules);
        copy.tensors.putAll(tensors);
        copy.exact.putAll(exact);
        copy.transposed = transposed;
        copy.gainsLessOne = gainsLessOne;
        copy.gammaAndBeta = gammaAndBeta;
        copy.interleavedGates = interleavedGates;
        copy.widenedHalves = widenedHalves;
        change.accept(copy);
        return copy;
    }

    /** Says what files call a module. One that is not mentioned keeps its name. */
    public TensorNames with(String module, String... stored) {
        return changed(copy -> copy.modules.put(module, List.of(stored)));
    }

    /** Adds a name, within its layer, that files have for one tensor. A {@code #} in it stands for an expert's number. */
    public TensorNames withTensor(String name, String stored) {
        return changed(copy -> copy.tensors.merge(
                name,
                List.of(stored),
                (known, added) -> Stream.concat(known.stream(), added.stream()).toList()));
    }

    /** Says where transformers has a layer's experts: under {@code parent}, each with these three modules, or stacked. */
    public TensorNames withExperts(String parent, String gate, String up, String down) {
        String each = parent + "." + EXPERT + ".";
        return withTensor("ffn_gate_exps.weight", each + gate + ".weight")
                .withTensor("ffn_up_exps.weight", each + up + ".weight")
                .withTensor("ffn_down_exps.weight", each + down + ".weight")
                .withTensor("ffn_gate_up_exps.weight", parent + ".gate_up_proj")
                .withTensor("ffn_down_exps.weight", parent + ".down_proj");
    }

    /** Gives the whole stored name of one tensor, to which no prefix is added. */
    public TensorNames withExact(String name, String stored) {
        return changed(copy -> copy.exact.put(name, stored));
    }

    /** Does so for a module's weight and bias, as for a head, which lies outside the prefix. */
    public TensorNames withExactModule(String module, String stored) {
        return withExact(module + ".weight", stored + ".weight").withExact(module + ".bias", stored + ".bias");
    }

    /** Replaces the prefix, which depends on the class that saved the model. */
    public TensorNames withPrefix(String start) {
        return changed(copy -> copy.prefix = start);
    }

    /** Says, by their stored names, which matrices are stored as {@code [inputs, outputs]}. */
    public TensorNames withTransposed(Predicate<String> stored) {
        return changed(copy -> copy.transposed = stored);
    }

    /** Says that the rows of experts' fused gate and up projections alternate. Otherwise the gate's come first. */
    public TensorNames withInterleavedGates() {
        return changed(copy -> copy.interleavedGates = true);
    }

    /** Says that a matrix of F32 may hold only values of F16. One that does is packed as F16, which changes no result. */
    public TensorNames withWidenedHalves() {
        return changed(copy -> copy.widenedHalves = true);
    }

    /** Returns whether a stored tensor belongs to a layer. */
    boolean inLayer(String stored) {
        return stored.startsWith(prefix + layers);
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

    /** Returns the first name under which a file may store what GGUF calls {@code name}. */
    public String stored(String name) {
        return candidates(name).getFirst();
    }

    /** Returns every such name. */
    List<String> candidates(String name) {
        String whole = exact.get(name);
        if (whole != null) {
            return List.of(whole);
        }
        Matcher parts = NAME.matcher(name);
        if (!parts.matches()) {
            throw new AssertionError(name);
        }
        String scope = prefix + (parts.group(1) == null ? "" : layers + parts.group(1) + ".");
        String module = parts.group(2);
        String suffix = parts.group(3);
        Stream<String> byModule =
                modules.getOrDefault(module, List.of(module)).stream().map(stored -> stored + suffix);
        Stream<String> own = tensors.getOrDefault(module + suffix, List.of()).stream();
        return Stream.concat(own, byModule).map(stored -> scope + stored).toList();
    }

    /** Returns the name of one expert's tensor, or {@code stored} itself if all experts are in that. */
    static String ofExpert(String stored, int expert) {
        return stored.replace(EXPERT, Integer.toString(expert));
    }

    boolean transposed(String stored) {
        return transposed.test(stored);
    }

    boolean interleavedGates() {
        return interleavedGates;
    }

    boolean widenedHalves() {
        return widenedHalves;
    }

    boolean gainsLessOne() {
        return gainsLessOne;
    }

    boolean gammaAndBeta() {
        return gammaAndBeta;
    }
}
