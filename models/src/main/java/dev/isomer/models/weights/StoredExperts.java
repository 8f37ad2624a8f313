package dev.isomer.models.weights;

import dev.isomer.formats.file.StoredTensor;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * One projection of a layer's experts as a file stores it, with its shapes checked: a tensor for each expert, or a stack of them.
 *
 * @param copies for each expert, what makes the work that fills its matrix
 */
record StoredExperts(String name, WeightFormat format, List<BiFunction<Context, Weights, LoadQueue.Copy>> copies) {
    /** Which rows of each stored matrix are the projection's. The others are a second projection's. */
    enum Rows {
        ALL,
        FIRST_HALF,
        SECOND_HALF,
        EVEN,
        ODD;

        Tensor of(Tensor matrix) {
            long half = matrix.shape(0) / 2;
            long part = this == SECOND_HALF || this == ODD ? 1 : 0;
            return switch (this) {
                case ALL -> matrix;
                case FIRST_HALF, SECOND_HALF -> matrix.slice(0, part * half, (part + 1) * half);
                case EVEN, ODD ->
                    matrix.reshape(half, 2, matrix.shape(1))
                            .slice(1, part, part + 1)
                            .squeeze(1);
            };
        }
    }

    /** What a model expects of a projection. */
    record Expected(int experts, long outputs, long inputs, Rows rows) {
        long storedRows() {
            return rows == Rows.ALL ? outputs : 2 * outputs;
        }

        String label(String tensor) {
            return rows == Rows.ALL ? tensor : tensor + " (" + rows + ")";
        }
    }

    static StoredExperts of(String name, Mxfp4Pair pair) {
        List<BiFunction<Context, Weights, LoadQueue.Copy>> copies = new ArrayList<>();
        IntStream.range(0, pair.shape().experts())
                .forEach(expert -> copies.add((context, weights) -> pair.copy(expert, context, weights)));
        return new StoredExperts(pair.shape().label(name), WeightFormat.MXFP4, copies);
    }

    /** @param transposed whether each matrix is stored as {@code [inputs, outputs]} */
    static StoredExperts read(Function<String, StoredTensor> file, String name, Expected shape, boolean transposed) {
        List<StoredTensor> matrices = TensorNames.ofExpert(name, 0).equals(name)
                ? unstacked(file.apply(name), shape, transposed)
                : IntStream.range(0, shape.experts())
                        .mapToObj(expert -> file.apply(TensorNames.ofExpert(name, expert)))
                        .toList();
        StoredTensor first = matrices.getFirst();
        List<BiFunction<Context, Weights, LoadQueue.Copy>> copies = new ArrayList<>();
        for (StoredTensor matrix : matrices) {
            if (!matrix.dtype().equals(first.dtype())) {
                throw WeightSlab.unsupported(
                        matrix,
                        "holds " + matrix.dtype() + ", and must be like " + first.name() + ", in " + first.dtype());
            }
            Tensor own = shape.rows().of(WeightSlab.elements(matrix, shape.storedRows(), shape.inputs(), transposed));
            copies.add((context, weights) ->
                    LoadQueue.Copy.divisible(own.segment(), (part, parts) -> context.pack(weights, own, part, parts)));
        }
        return new StoredExperts(shape.label(name), WeightSlab.format(first), copies);
    }

    private static List<StoredTensor> unstacked(StoredTensor stack, Expected shape, boolean transposed) {
        List<Long> matrix =
                transposed ? List.of(shape.inputs(), shape.storedRows()) : List.of(shape.storedRows(), shape.inputs());
        WeightSlab.requireShape(stack, shape.experts(), matrix.getFirst(), matrix.getLast());
        long bytes = stack.data().byteSize() / shape.experts();
        return IntStream.range(0, shape.experts())
                .mapToObj(expert -> new StoredTensor(
                        stack.name(), stack.dtype(), matrix, stack.data().asSlice(expert * bytes, bytes), stack.file()))
                .toList();
    }
}
