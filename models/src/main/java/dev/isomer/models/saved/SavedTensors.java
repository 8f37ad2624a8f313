package dev.isomer.models.saved;

import dev.isomer.formats.file.MappedTensors;
import dev.isomer.formats.file.StoredShapes;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.json.JsonText;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One file of a model's weights, in a {@link ModelStore}. Its tensors keep their stored names, so a release that takes or joins them
 * in another order still finds each. As there, each method is told how to get its result from the original.
 *
 * @param folder precedes the names of its entries
 */
public record SavedTensors(ModelStore store, String folder) {
    private static final String LIST = "tensors.json";
    private static final String METADATA = "gguf.json";

    /** Settings may lie in a vector, as a rotation's frequencies do, and are read before there is a context for weights. */
    private static final int SETTINGS_BYTES = 4096;

    /** Returns one for a load that neither reads nor writes a saved file. */
    public static SavedTensors none() {
        return new SavedTensors(ModelStore.none(), "");
    }

    /** Returns the file. In a saved model, only its short vectors have data. */
    public Safetensors safetensors(Supplier<Safetensors> open) {
        return store.isSaved() ? Safetensors.of(store.name(), listed()) : keepList(open.get());
    }

    /** Returns whether it is read from a saved model that was made of a GGUF file. */
    public boolean wasGguf() {
        return store.isSaved() && store.names().contains(folder + METADATA);
    }

    /** Does as {@link #safetensors} for GGUF. In a saved model, the metadata lacks the tokenizer. */
    public Gguf gguf(Supplier<Gguf> open) {
        if (store.isSaved()) {
            return Gguf.of(store.json(folder + METADATA), listed());
        }
        Gguf file = keepList(open.get());
        if (store.isSaving()) {
            Map<String, @Nullable Object> metadata =
                    new LinkedHashMap<>(file.metadata().asMap());
            metadata.keySet().removeIf(key -> key.startsWith("tokenizer."));
            store.put(folder + METADATA, JsonText.exact(metadata));
        }
        return file;
    }

    private <F extends MappedTensors> F keepList(F file) {
        if (store.isSaving()) {
            Map<String, Object> list = new LinkedHashMap<>();
            for (String name : file.names()) {
                StoredTensor tensor = file.tensor(name);
                list.put(name, List.of(tensor.dtype(), tensor.shape()));
                if (tensor.shape().size() <= 1 && tensor.data().byteSize() <= SETTINGS_BYTES) {
                    store.put(vector(name), tensor.data().toArray(ValueLayout.JAVA_BYTE));
                }
            }
            store.put(folder + LIST, JsonText.exact(list));
        }
        return file;
    }

    private Map<String, StoredTensor> listed() {
        JsonObject list = store.json(folder + LIST);
        Path file = Path.of(store.name());
        Map<String, StoredTensor> tensors = new LinkedHashMap<>();
        for (String name : list.keys()) {
            List<?> pair = list.list(name);
            if (pair.size() != 2
                    || !(pair.getFirst() instanceof String type)
                    || !(pair.getLast() instanceof List<?> extents)
                    || !extents.stream().allMatch(Long.class::isInstance)) {
                throw list.invalid(name, "must be a type and a shape");
            }
            List<Long> shape = extents.stream().map(Long.class::cast).toList();
            var _ = StoredShapes.count(shape, file + ", tensor \"" + name + "\"");
            byte[] data = store.names().contains(vector(name)) ? store.bytes(vector(name)) : new byte[0];
            tensors.put(name, new StoredTensor(name, type, shape, MemorySegment.ofArray(data), file));
        }
        return tensors;
    }

    private String vector(String name) {
        return folder + "vectors/" + name;
    }

    private String entry(String name) {
        return folder + "weights/" + name;
    }

    /** Returns a float tensor with its stored elements. One that is made must last until the store is written. */
    public Tensor floats(Context context, String name, long[] shape, Supplier<Tensor> make) {
        Tensor tensor = store.isSaved() ? store.contents(context).tensor(entry(name)) : make.get();
        if (!tensor.type().isFloat() || !Arrays.equals(tensor.shape(), shape)) {
            throw misfit(name, tensor, Arrays.toString(shape));
        }
        store.keep(entry(name), (writer, entry) -> writer.put(entry, tensor));
        return tensor;
    }

    /** Returns packed matrices, which have so many outputs each. */
    public List<Weights> matrices(
            Context context, List<String> names, List<Long> outputs, long inputs, Supplier<List<Weights>> make) {
        List<Weights> matrices = store.isSaved() ? new ArrayList<>() : make.get();
        for (int i = 0; i < names.size(); i++) {
            if (store.isSaved()) {
                matrices.add(store.contents(context).weights(entry(names.get(i))));
            }
            Weights matrix = checked(names.get(i), matrices.get(i), outputs.get(i), inputs);
            store.keep(entry(names.get(i)), (writer, entry) -> writer.put(entry, matrix));
        }
        return matrices;
    }

    /** Returns the packed matrices of so many experts. */
    public ExpertWeights experts(
            Context context, String name, int count, long outputs, long inputs, Supplier<ExpertWeights> make) {
        ExpertWeights experts = store.isSaved() ? store.contents(context).experts(entry(name)) : make.get();
        if (experts.experts() != count) {
            throw misfit(name, experts, count + " experts");
        }
        checked(name, experts.expert(0), outputs, inputs);
        store.keep(entry(name), (writer, entry) -> writer.put(entry, experts));
        return experts;
    }

    private Weights checked(String name, Weights matrix, long outputs, long inputs) {
        if (matrix.outputs() != outputs || matrix.inputs() != inputs) {
            throw misfit(name, matrix, List.of(outputs, inputs).toString());
        }
        return matrix;
    }

    private RuntimeException misfit(String name, Object found, String expected) {
        return store.damaged("its tensor " + name + " is " + found + ", but the model's settings call for " + expected);
    }
}
