package dev.isomer.runtime.task;

import java.util.concurrent.CompletionStage;

/** The work of a block that may finish after its worker has moved on. */
@FunctionalInterface
public interface DeferredBody<S> {
    /** Starts a block as {@link TaskBody#run} does, and returns what its task must wait for. If that fails, the run does. */
    CompletionStage<?> run(S state, int worker, int block) throws Exception;
}
