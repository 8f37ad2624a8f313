package dev.isomer.tensor.saved;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.saved.SavedEntry;
import dev.isomer.runtime.saved.SavedHeader;
import dev.isomer.runtime.saved.SavedTable;
import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.SavedContents;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.exec.GraphDefinition;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.FilterLayout;
import dev.isomer.tensor.ops.PackedExperts;
import dev.isomer.tensor.ops.PackedFilters;
import dev.isomer.tensor.ops.PackedWeights;
import dev.isomer.tensor.saved.EntryForm.ExpertStack;
import dev.isomer.tensor.saved.EntryForm.Filters;
import dev.isomer.tensor.saved.EntryForm.MatrixRows;
import dev.isomer.tensor.saved.EntryForm.Raw;
import dev.isomer.tensor.saved.EntryForm.Strided;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The implementation of {@link SavedContents}. */
public final class LoadedEntries implements SavedContents {
    private final Session session;
    private final SavedTable table;
    private final MemoryBlock block;
    private final Map<String, Object> values = new HashMap<>();

    /** By where they lie and how. Rows of one matrix stay so, and a graph can merge their products. */
    private final Map<List<Object>, PackedWeights> matrices = new HashMap<>();

    /** Refuses an entry whose description does not fit its bytes. Closing frees {@code block}, in which the data lies. */
    LoadedEntries(Session session, SavedTable table, MemorySegment data, MemoryBlock block) {
        this.session = session;
        this.table = table;
        this.block = block;
        table.entries().forEach((name, entry) -> {
            try {
                values.put(name, value(entry, data.asSlice(entry.offset(), entry.length())));
            } catch (IsomerException refusal) {
                String problem = "in its entry " + name + ", " + refusal.getMessage();
                throw refusal.reason() == Reason.UNSUPPORTED_VERSION
                        ? new IsomerException(refusal.reason(), table.file() + " cannot be read: " + problem + ".")
                        : SavedHeader.damaged(table.file(), problem);
            }
        });
    }

    private Object value(SavedEntry entry, MemorySegment memory) {
        return switch (EntryForm.decode(entry.form())) {
            case Raw() -> memory;
            case Strided(ElementType type, long[] shape, long[] strides) -> Views.over(memory, type, shape, strides);
            case MatrixRows(WeightFormat format, long held, long inputs, long first, long outputs) ->
                matrix(entry, memory, format, held, inputs).part(first, outputs);
            case ExpertStack(WeightFormat format, int experts, long outputs, long inputs) ->
                new PackedExperts(
                        matrix(entry, memory, format, PackedExperts.rows(experts, outputs), inputs), experts, outputs);
            case Filters(FilterLayout layout) ->
                new PackedFilters(layout, Views.over(memory, layout.packedType(), layout.packedShape()), () -> {});
        };
    }

    private PackedWeights matrix(SavedEntry entry, MemorySegment memory, WeightFormat format, long rows, long inputs) {
        if (Weights.bytes(format, rows, inputs) != memory.byteSize()) {
            throw invalid(format + "[" + rows + ", " + inputs + "] does not take " + memory.byteSize() + " bytes");
        }
        return matrices.computeIfAbsent(
                List.of(entry.offset(), format, rows, inputs), _ -> session.weightsIn(memory, format, rows, inputs));
    }

    @Override
    public Set<String> names() {
        return table.entries().keySet();
    }

    @Override
    public byte[] bytes(String name) {
        byte[] bytes = new byte[(int) table.plain(name).length()];
        MemorySegment memory = get("bytes", name, MemorySegment.class);
        Contents.copy(
                Views.over(memory, ElementType.U8, bytes.length),
                Views.over(MemorySegment.ofArray(bytes), ElementType.U8, bytes.length));
        FileWatch.requireUnchanged(memory);
        return bytes;
    }

    @Override
    public Tensor tensor(String name) {
        return get("tensor", name, Tensor.class);
    }

    @Override
    public Weights weights(String name) {
        return get("weights", name, Weights.class);
    }

    @Override
    public ExpertWeights experts(String name) {
        return get("experts", name, ExpertWeights.class);
    }

    @Override
    public Kernel kernel(String name) {
        return code(name, SavedCode.KERNEL).kernel();
    }

    @Override
    public Program program(String name) {
        return program(name, Optional.empty());
    }

    @Override
    public Program program(String name, Graph definition) {
        return program(name, Optional.of((GraphDefinition) definition));
    }

    private Program program(String name, Optional<GraphDefinition> definition) {
        return code(name, SavedCode.PROGRAM).program(number -> constant(name, number), definition.orElse(null));
    }

    private Object constant(String program, int number) {
        Object value = values.get(SavedCode.constant(program, number));
        if (value == null) {
            throw invalid("the constant " + number + " is missing");
        }
        return value;
    }

    @Override
    public void preloadSchedules(String name) {
        code(name, SavedCode.SCHEDULES).preload();
    }

    private SavedCode code(String name, String kind) {
        get(kind, name, MemorySegment.class);
        return new SavedCode(session, table.file(), name, bytes(name));
    }

    private <V> V get(String kind, String name, Class<V> type) {
        Object value = values.get(name);
        if (value == null || !type.isInstance(value)) {
            throw table.missing(kind, name);
        }
        return type.cast(value);
    }

    @Override
    public void close() {
        block.close();
        matrices.values().forEach(PackedWeights::close);
    }
}
