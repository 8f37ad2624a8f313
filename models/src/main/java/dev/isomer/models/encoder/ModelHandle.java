package dev.isomer.models.encoder;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.lifetime.Lifetime;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/** A job's loaded model, and its lifetime. Many calls may run at once; closing cancels them and waits. Thread-safe. */
public final class ModelHandle<M> implements AutoCloseable {
    private final Job job;
    private final M model;
    private final Resources resources;
    private final Lifetime lifetime;
    private final Set<ModelHandle<M>> forks = ConcurrentHashMap.newKeySet();

    ModelHandle(Job job, M model, Resources resources) {
        this.job = job;
        this.model = model;
        this.resources = resources;
        lifetime = new Lifetime("the " + job.noun);
    }

    /** Returns the model. What needs its weights must run inside {@link #call}. */
    public M model() {
        return model;
    }

    /**
     * Runs a call on this thread, during which the model stays open.
     *
     * @param work gets a check, for any thread to run, which throws once the call is cancelled, this thread is interrupted
     *     or the model is being closed
     */
    public <T> T call(BooleanSupplier cancelled, Function<Runnable, T> work) {
        Objects.requireNonNull(cancelled, "cancelled");
        lifetime.enter();
        try {
            Thread caller = Thread.currentThread();
            return work.apply(() -> requireWanted(caller, cancelled));
        } finally {
            lifetime.exit();
        }
    }

    private void requireWanted(Thread caller, BooleanSupplier cancelled) {
        if (cancelled.getAsBoolean()) {
            throw new IsomerException(Reason.CANCELLED, "Cancelled while " + job.activity + ".");
        } else if (caller.isInterrupted()) {
            throw new IsomerException(Reason.CANCELLED, "Interrupted while " + job.activity + ".");
        } else if (lifetime.closed()) {
            throw new IsomerException(Reason.CANCELLED, "The " + job.noun + " was closed during the call.");
        }
    }

    /** Returns a model that borrows this one's weights, has resources of its own, and is closed with this one. */
    public ModelHandle<M> fork(BiFunction<M, Resources, M> borrowing) {
        return call(() -> false, _ -> {
            Resources own = new Resources();
            ModelHandle<M> fork = new ModelHandle<>(job, borrowing.apply(model, own), own);
            forks.add(fork);
            own.add(() -> forks.remove(fork));
            return fork;
        });
    }

    @Override
    public void close() {
        lifetime.close(() -> {
            forks.forEach(ModelHandle::close);
            resources.close();
        });
    }
}
