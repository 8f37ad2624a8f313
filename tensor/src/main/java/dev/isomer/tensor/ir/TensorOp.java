package dev.isomer.tensor.ir;

import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import java.util.Arrays;
import java.util.List;

/** What a node does, with its attributes. The same op runs at once on a context, where it is lowered for one call's tensors. */
public interface TensorOp {
    /** Returns what its nodes are named after: for an op of the library, its method. */
    String name();

    /** Returns the types of its results, or refuses these inputs. */
    List<TensorType> results(List<TensorType> inputs);

    /** Submits the kernel calls that compute its results, and returns those. They may have any strides. */
    List<View> lower(Site site, List<View> inputs, List<TensorType> results);

    /** Returns the positions of the inputs that it writes. Each must be a state or a view of one. */
    default List<Integer> writes() {
        return List.of();
    }

    /** Returns its attributes, for a printed graph. */
    default String attributes() {
        return "";
    }

    /** An op with one result. */
    interface Single extends TensorOp {
        TensorType result(List<TensorType> inputs);

        View lower(Site site, List<View> inputs, TensorType result);

        @Override
        default List<TensorType> results(List<TensorType> inputs) {
            return List.of(result(inputs));
        }

        @Override
        default List<View> lower(Site site, List<View> inputs, List<TensorType> results) {
            return List.of(lower(site, inputs, results.getFirst()));
        }

        /** Lowers it as a step of another op. */
        default View apply(Site site, View... inputs) {
            return lower(
                    site,
                    List.of(inputs),
                    result(Arrays.stream(inputs).map(View::signature).toList()));
        }
    }
}
