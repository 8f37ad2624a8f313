package dev.isomer.text.grammar;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A set of code points, with ECMA-262's meanings for the named ones. Immutable. */
final class CodePoints {
    static final int END = Character.MAX_CODE_POINT + 1;
    static final CodePoints ALL = ranges(0, END - 1);
    static final CodePoints DIGIT = ranges('0', '9');
    static final CodePoints WORD = ranges('0', '9', 'A', 'Z', '_', '_', 'a', 'z');
    static final CodePoints DOT = ranges('\n', '\n', '\r', '\r', 0x2028, 0x2029).complement();
    static final CodePoints SPACE = ranges(
            '\t', '\r', ' ', ' ', 0xA0, 0xA0, 0x1680, 0x1680, 0x2000, 0x200A, 0x2028, 0x2029, 0x202F, 0x202F, 0x205F,
            0x205F, 0x3000, 0x3000, 0xFEFF, 0xFEFF);

    /** The general categories, in the order of the numbers that {@link Character#getType} gives them. */
    private static final List<String> CATEGORIES =
            List.of("Cn Lu Ll Lt Lm Lo Mn Me Mc Nd Nl No Zs Zl Zp Cc Cf - Co Cs Pd Ps Pe Pc Po Sm Sc Sk So Pi Pf"
                    .split(" ", -1));

    private static final Map<String, CodePoints> BY_CATEGORY = new ConcurrentHashMap<>();

    /** Ascending: the code points at which membership changes, starting outside. */
    private final int[] edges;

    private CodePoints(int[] edges) {
        this.edges = edges;
    }

    /** Returns the code points from each even bound to the odd one after it. The ranges ascend and do not touch. */
    static CodePoints ranges(int... bounds) {
        return new CodePoints(
                IntStream.range(0, bounds.length).map(i -> bounds[i] + i % 2).toArray());
    }

    /** Returns the general category of this short name, such as L or Lu, or null. */
    static @Nullable CodePoints category(String name) {
        if (name.isEmpty() || name.equals("-") || CATEGORIES.stream().noneMatch(known -> known.startsWith(name))) {
            return null;
        }
        return BY_CATEGORY.computeIfAbsent(name, _ -> {
            IntPredicate in = c ->
                    c >= 0 && c < END && CATEGORIES.get(Character.getType(c)).startsWith(name);
            return new CodePoints(IntStream.rangeClosed(0, END)
                    .filter(c -> in.test(c) != in.test(c - 1))
                    .toArray());
        });
    }

    static CodePoints union(List<CodePoints> parts) {
        List<int[]> ranges = new ArrayList<>();
        for (CodePoints part : parts) {
            for (int i = 0; i < part.edges.length; i += 2) {
                ranges.add(new int[] {part.edges[i], part.edges[i + 1]});
            }
        }
        ranges.sort(Comparator.comparingInt(range -> range[0]));
        int[] edges = new int[2 * ranges.size()];
        int count = 0;
        for (int[] range : ranges) {
            if (count > 0 && range[0] <= edges[count - 1]) {
                edges[count - 1] = Math.max(edges[count - 1], range[1]);
            } else {
                edges[count++] = range[0];
                edges[count++] = range[1];
            }
        }
        return new CodePoints(Arrays.copyOf(edges, count));
    }

    CodePoints complement() {
        IntStream first = contains(0) ? IntStream.empty() : IntStream.of(0);
        IntStream last = contains(END - 1) ? IntStream.empty() : IntStream.of(END);
        return new CodePoints(IntStream.concat(IntStream.concat(first, edges().filter(c -> c > 0 && c < END)), last)
                .toArray());
    }

    boolean contains(int codePoint) {
        int at = Arrays.binarySearch(edges, codePoint);
        return (at >= 0 ? at + 1 : -at - 1) % 2 == 1;
    }

    /** Returns the only member, or -1. */
    int single() {
        return edges.length == 2 && edges[1] == edges[0] + 1 ? edges[0] : -1;
    }

    IntStream edges() {
        return Arrays.stream(edges);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof CodePoints set && Arrays.equals(edges, set.edges);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(edges);
    }
}
