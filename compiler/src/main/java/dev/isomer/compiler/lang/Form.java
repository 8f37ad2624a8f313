package dev.isomer.compiler.lang;

import java.util.List;
import java.util.Set;

/** What a {@link Node} computes. */
public sealed interface Form {
    /** Returns the nodes that are evaluated in the same scope as this one. A fold's updates are not among them. */
    List<Node> operands();

    /** A constant, by its {@link Bits}. */
    record Constant(long bits) implements Form {
        @Override
        public List<Node> operands() {
            return List.of();
        }
    }

    /** An axis, a parameter or a value carried by a fold. The node's identity tells which one. */
    record Variable() implements Form {
        @Override
        public List<Node> operands() {
            return List.of();
        }
    }

    /** A primitive. */
    record Apply(Op op, List<Node> operands) implements Form {}

    /** {@code left test right ? then : otherwise}. */
    record Select(Comparison test, Node left, Node right, Node then, Node otherwise) implements Form {
        @Override
        public List<Node> operands() {
            return List.of(left, right, then, otherwise);
        }
    }

    /** See {@link dev.isomer.compiler.Expr#dotBytes}. The operands are each unsigned word and its signed one, then the scale. */
    record Dot(List<Node> operands) implements Form {
        public int words() {
            return operands.size() / 2;
        }

        public Node unsigned(int word) {
            return operands.get(2 * word);
        }

        public Node signed(int word) {
            return operands.get(2 * word + 1);
        }

        public Node scale() {
            return operands.getLast();
        }

        /** Returns the sum of the four products of two words' bytes. */
        public static int of(int unsigned, int signed) {
            int sum = 0;
            for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
                sum += (unsigned >>> shift & 0xff) * (byte) (signed >> shift);
            }
            return sum;
        }
    }

    /** An element of an array. An index that is not clamped is proved in range by the launch check. */
    record Load(Array array, List<Node> operands, boolean clampAll) implements Form {
        /**
         * Returns whether the index of this dimension is clamped into the array.
         *
         * @param guarded the indices that leave their arrays, though only where the element is not used
         */
        public boolean clamps(int dimension, Set<Node> guarded) {
            Node index = operands.get(dimension);
            return clampAll || !index.structural() || guarded.contains(index);
        }
    }

    /** The values of stages that a schedule computes in the same loops. It is only ever the whole of such an expression. */
    record Tuple(List<Node> operands) implements Form {}

    /** One of the final values of a fold. */
    record Result(Fold fold, int position) implements Form {
        @Override
        public List<Node> operands() {
            return fold.entry();
        }
    }
}
