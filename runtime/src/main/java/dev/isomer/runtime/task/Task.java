package dev.isomer.runtime.task;

import java.util.List;
import java.util.Objects;

/** A task of a graph that is being built. Each method returns this task. */
public final class Task {
    final TaskGraph.Builder<?> builder;
    final String name;
    final int index;
    final int blocks;
    final List<Object> bodies;
    List<String> groups;
    int flags;

    /** What later tasks wait for: this task, or the end of the nested graph that it begins. */
    Task last = this;

    Task(TaskGraph.Builder<?> builder, String name, int index, int blocks, List<Object> bodies, List<String> groups) {
        this.builder = builder;
        this.name = name;
        this.index = index;
        this.blocks = blocks;
        this.bodies = bodies;
        this.groups = groups;
    }

    /** Makes this task wait for others of the same builder. */
    @SuppressWarnings("ReferenceEquality")
    public Task after(Task... producers) {
        builder.checkOpen();
        for (Task producer : producers) {
            if (producer.builder != builder) {
                throw GraphShape.invalid(this + " cannot wait for " + producer + ", which belongs to another graph.");
            }
            builder.edges.add(producer.last.index, index);
        }
        return this;
    }

    /**
     * Declares that this task reads {@code [start, end)} of {@code buffer}, so it waits for tasks added before it that write
     * there. Buffers are told apart by identity: two views of the same memory are not known to overlap.
     */
    public Task reads(Object buffer, long start, long end) {
        return access(buffer, start, end, false);
    }

    /** Declares a write, as {@link #reads} does a read. The task waits for earlier ones that read or write there. */
    public Task writes(Object buffer, long start, long end) {
        return access(buffer, start, end, true);
    }

    private Task access(Object buffer, long start, long end, boolean writes) {
        builder.checkOpen();
        Objects.requireNonNull(buffer, "buffer");
        if (start < 0 || end < start) {
            throw GraphShape.invalid(
                    "A range needs 0 <= start <= end, but " + this + " has [" + start + ", " + end + ").");
        }
        if (start < end) {
            builder.accesses.add(new BufferAccess(index, buffer, start, end, writes));
            if (last.index != index) {
                builder.accesses.add(new BufferAccess(last.index, buffer, start, end, writes));
            }
        }
        return this;
    }

    /** Confines this task to the workers that {@link TaskRunner.Builder#group} gives that name. */
    public Task group(String group) {
        checkSimple("group");
        if (bodies.size() > 1) {
            throw GraphShape.invalid(this + " is mixed, so its bodies already have their groups.");
        }
        groups = List.of(group);
        return this;
    }

    /**
     * Gives every block a worker of its own before any starts, so that blocks may wait for one another. While it waits, a
     * block must poll {@link TaskGraph#stopping}. More than one block needs {@link dev.isomer.runtime.Schedule#dedicated}.
     */
    public Task synchronous() {
        checkSimple("synchronous");
        flags |= GraphShape.SYNCHRONOUS;
        return this;
    }

    /** Puts this task's ranges in recordings, from {@link Recording.Level#DESCRIPTIONS} up. */
    public Task capture() {
        checkSimple("capture");
        flags |= GraphShape.CAPTURED;
        return this;
    }

    private void checkSimple(String method) {
        builder.checkOpen();
        if (last.index != index) {
            throw GraphShape.invalid(this + " is a nested graph: call " + method + " on the tasks inside it.");
        }
    }

    @Override
    public String toString() {
        return "\"" + name + "\"";
    }
}
