package dev.isomer.tensor.exec;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.launch.Backing;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The tensors that a program was last given for its graph's states. Kernels write them where they lie. For one that the device does not
 * keep, they write a stand-in, which each run fills first and copies back last.
 */
final class StateTensors implements AutoCloseable {
    private record StandIn(String name, View given, View own, MemoryPool.Slab slab) {}

    private final Session session;
    private final List<StandIn> standIns = new ArrayList<>();

    /** What tells their memory from any other. */
    private List<Object> identity = List.of();

    StateTensors(Session session) {
        this.session = session;
    }

    /** Checks these states and takes them on, after running {@code onChange} if they are other memory than the last. */
    void accept(Map<String, View> states, Runnable onChange) {
        List<Object> next = checked(states);
        if (next.equals(identity)) {
            return;
        }
        onChange.run();
        close();
        states.forEach((name, state) -> {
            if (!session.device().keeps(state.segment())) {
                MemoryPool.Slab slab = session.allocateState(
                        "the state " + name, state.segment().byteSize());
                standIns.add(new StandIn(name, bytes(state.segment()), bytes(slab.memory()), slab));
            }
        });
        identity = next;
    }

    private static View bytes(MemorySegment memory) {
        return Views.dense(new TensorBuffer(memory), TensorType.of(ElementType.U8, Size.constant(memory.byteSize())));
    }

    private List<Object> checked(Map<String, View> states) {
        List<Object> memory = new ArrayList<>();
        Map<String, View> others = new HashMap<>();
        states.forEach((name, state) -> {
            Staging.requireWritable(state, name, others);
            MemorySegment segment = state.segment();
            String obstacle = state.dense() ? Backing.obstacle(segment) : "it is not row-major";
            if (obstacle != null) {
                throw invalid("the state " + name + " cannot be used where it lies: " + obstacle);
            }
            others.put(name, state);
            // Segments are equal if they start at one address. The scope tells apart the arenas that have had it.
            memory.addAll(
                    List.of(segment, segment.scope(), session.device().keeps(segment) ? -1L : segment.byteSize()));
        });
        return memory;
    }

    /** Returns the tensors that kernels write for the states that it has accepted. */
    Map<String, View> written(Map<String, View> states) {
        Map<String, View> written = new HashMap<>(states);
        standIns.forEach(standIn -> written.put(standIn.name(), standIn.own()));
        return written;
    }

    /** Comes before a run. */
    void load() {
        for (int i = 0; i < standIns.size(); i++) {
            Contents.copy(standIns.get(i).given(), standIns.get(i).own());
            session.upload(standIns.get(i).name(), standIns.get(i).own());
        }
    }

    /** Comes after a run that has succeeded. */
    void store() {
        for (int i = 0; i < standIns.size(); i++) {
            session.download(standIns.get(i).name(), standIns.get(i).own());
            Contents.copy(standIns.get(i).own(), standIns.get(i).given());
        }
    }

    @Override
    public void close() {
        identity = List.of();
        standIns.forEach(standIn -> standIn.slab().close());
        standIns.clear();
    }
}
