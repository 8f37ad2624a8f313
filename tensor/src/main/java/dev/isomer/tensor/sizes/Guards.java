package dev.isomer.tensor.sizes;

import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;

/** What a plan assumes of its graph's symbolic dimensions. They are gathered while it is made, on one thread, for one run's sizes. */
public final class Guards {
    private static final ScopedValue<Guards> CURRENT = ScopedValue.newInstance();

    /** That a size is 0 or is not; or else that it is not negative, or is. */
    private record Guard(Size size, boolean zero, boolean holds) {
        boolean admits(Map<String, Long> values) {
            long value = size.at(values);
            return (zero ? value == 0 : value >= 0) == holds;
        }

        @Override
        public String toString() {
            return size.formula() + (zero ? (holds ? " == 0" : " != 0") : (holds ? " >= 0" : " < 0"));
        }
    }

    private final Map<String, Long> examples;
    private final Set<Guard> guards = new LinkedHashSet<>();

    /** The symbols that an equality has settled. No replacement holds one of them. */
    private final Map<String, Size> replacements = new HashMap<>();

    private final Map<Size, Size> resolved = new HashMap<>();
    private final Map<String, Long> fixed = new TreeMap<>();
    private final Set<String> fixedSymbols = new HashSet<>();

    /** @param examples the value of each symbol in the run at hand */
    public Guards(Map<String, Long> examples) {
        this.examples = Map.copyOf(examples);
    }

    /** Does work whose questions about sizes these guards record. */
    public <T> T gather(Supplier<T> work) {
        return ScopedValue.where(CURRENT, this).call(work::get);
    }

    /** Returns the sizes of the run that they were gathered for. */
    public Map<String, Long> gatheredFor() {
        return examples;
    }

    /** Returns whether a run with these sizes gives every answer that was recorded. */
    public boolean admit(Map<String, Long> values) {
        for (Guard guard : guards) {
            if (!guard.admits(values)) {
                return false;
            }
        }
        return true;
    }

    /** Returns, by its formula, each size whose very value was asked for. */
    public Map<String, Long> fixed() {
        return fixed;
    }

    /** Returns the symbols of those sizes. */
    public Set<String> fixedSymbols() {
        return fixedSymbols;
    }

    /** Returns the size that each guard asks about, in the order of asking. */
    public List<Size> sizes() {
        return guards.stream().map(Guard::size).toList();
    }

    /** Returns, for each of those, whether it asks if the size is 0, and not if it is negative. */
    public List<Boolean> asksForZero() {
        return guards.stream().map(Guard::zero).toList();
    }

    /** Asks a guard's question for the run at hand. */
    public static void ask(Size size, boolean zero) {
        var _ = zero ? isZero(size) : isNatural(size);
    }

    /** Asks all its questions for the run at hand, whose plan then assumes what these guards do. */
    public void askAgain() {
        for (Guard guard : guards) {
            ask(guard.size(), guard.zero());
        }
    }

    /** Outside a definition no symbol has a value, and asking for one says so. */
    private static Guards current() {
        return CURRENT.isBound() ? CURRENT.get() : new Guards(Map.of());
    }

    static Size resolve(Size size) {
        if (!CURRENT.isBound() || CURRENT.get().replacements.isEmpty()) {
            return size;
        }
        Guards known = CURRENT.get();
        Size result = known.resolved.get(size);
        if (result == null) {
            result = size.with(known.replacements);
            known.resolved.put(size, result);
        }
        return result;
    }

    /** Returns whether there is a run at hand. */
    public static boolean gathering() {
        return CURRENT.isBound();
    }

    /** Returns the value of each symbol in the run at hand. */
    public static Map<String, Long> examples() {
        return current().examples;
    }

    static long example(Size size) {
        return size.at(current().examples);
    }

    static long fix(Size size) {
        long value = example(size);
        if (!size.isConstant()) {
            current().fixed.put(size.formula(), value);
            size.addSymbols(current().fixedSymbols);
            var _ = isZero(size.plus(-value).resolved());
        }
        return value;
    }

    static boolean isZero(Size size) {
        Guards known = current();
        boolean zero = example(size) == 0;
        known.guards.add(new Guard(size, true, zero));
        Map.Entry<String, Size> root = zero ? size.root() : null;
        if (root != null) {
            Map<String, Size> next = new HashMap<>(known.replacements);
            next.replaceAll((_, earlier) -> earlier.with(Map.ofEntries(root)));
            known.replacements.putAll(next);
            known.replacements.put(root.getKey(), root.getValue());
            known.resolved.clear();
        }
        return zero;
    }

    static boolean isNatural(Size size) {
        boolean natural = example(size) >= 0;
        current().guards.add(new Guard(size, false, natural));
        return natural;
    }

    @Override
    public String toString() {
        return guards.toString();
    }
}
