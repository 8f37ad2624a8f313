package dev.isomer.tensor;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Says over which dimensions a {@link Graph}'s nodes run in parallel. Hints sit beside the model, and change no bit.
 * Immutable: each method returns a copy with one more.
 *
 * <p>Attention has the dimensions {@code batch} and {@code heads}; {@code matmul} and {@code linear} have {@code rows}
 * and {@code columns}; {@code convolve} has {@code batch}, {@code out_channels} and {@code positions}. A hint on a scope goes to the nodes in it that have all its dimensions. Of several that a node
 * could take, the one with the longest path wins, and then the last.
 */
public final class Hints {
    private static final Hints NONE = new Hints(List.of());

    /** One hint. */
    public static final class Hint {
        private final String path;
        private final List<String> dimensions;
        private final int parallelism;

        private Hint(String path, List<String> dimensions, int parallelism) {
            this.path = path;
            this.dimensions = dimensions;
            this.parallelism = parallelism;
        }

        /** Returns the name of a node or of a scope. The empty path is the whole graph. */
        public String path() {
            return path;
        }

        /** Returns the dimensions to divide, the outermost first. */
        public List<String> dimensions() {
            return dimensions;
        }

        /** Returns how many workers share each node, if that is not left to the planner. */
        public OptionalInt parallelism() {
            return parallelism == 0 ? OptionalInt.empty() : OptionalInt.of(parallelism);
        }

        @Override
        public String toString() {
            return "\"" + path + "\" parallel over " + dimensions
                    + (parallelism == 0 ? "" : " on " + parallelism + " workers");
        }
    }

    private final List<Hint> hints;

    private Hints(List<Hint> hints) {
        this.hints = hints;
    }

    /** Returns no hints. */
    public static Hints none() {
        return NONE;
    }

    /** Divides a node, or those of a scope, over these dimensions and no others. */
    public Hints parallel(String path, String... dimensions) {
        return with(new Hint(path, List.of(dimensions), 0));
    }

    /** Does so among {@code parallelism} workers. Asking for more than the schedule has is a downgrade. */
    public Hints parallel(String path, int parallelism, String... dimensions) {
        if (parallelism < 1) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "the parallelism of a hint must be at least 1, not " + parallelism);
        }
        return with(new Hint(path, List.of(dimensions), parallelism));
    }

    private Hints with(Hint hint) {
        if (hint.dimensions.isEmpty() || Set.copyOf(hint.dimensions).size() < hint.dimensions.size()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "the hint " + hint + " must name at least one dimension, and none twice");
        }
        List<Hint> more = new ArrayList<>(hints);
        more.add(hint);
        return new Hints(List.copyOf(more));
    }

    /** Returns the hints, in the order given. */
    public List<Hint> list() {
        return hints;
    }
}
