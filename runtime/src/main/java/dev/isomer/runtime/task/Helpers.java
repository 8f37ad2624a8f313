package dev.isomer.runtime.task;

import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.pool.Nestable;
import dev.isomer.runtime.pool.Spin;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The workers of one parallel task in one run. The first to start a block runs the body, and the others help with its
 * regions until it returns. A helper therefore waits only for a body that is running, and the body for no helper that has
 * not begun a chunk.
 */
final class Helpers {
    /** Marks a task's code as parallel, whatever else its class implements. */
    record Body<S>(ParallelBody<S> code) {}

    @SuppressWarnings("UnnecessaryLambda") // It is known by its identity.
    private static final Runnable DISMISSAL = () -> {};

    private final AtomicBoolean led = new AtomicBoolean();
    private final BlockingQueue<Runnable> offers = new LinkedBlockingQueue<>();

    /** Runs one block of the task. */
    <S> void join(Run<S> run, int task, Body<S> body, S state) throws Exception {
        if (led.getAndSet(true)) {
            help(run.spinNanos);
            return;
        }
        try {
            int workers = Math.min(run.placement.width(task), run.shape.blocks[task]);
            Nestable schedule = (Nestable) Schedule.over(offers::add, workers);
            body.code().run(state, schedule.nestedHere("task " + run.shape.quoted(task)));
        } finally {
            offers.clear();
            offers.add(DISMISSAL);
        }
    }

    private void help(long spinNanos) {
        Spin spin = new Spin(spinNanos);
        try {
            while (true) {
                spin.restart(spinNanos);
                Runnable offer = offers.poll();
                while (offer == null) {
                    offer = spin.again() ? offers.poll() : offers.take();
                }
                if (offer.equals(DISMISSAL)) {
                    offers.add(DISMISSAL);
                    return;
                }
                offer.run();
            }
        } catch (InterruptedException interrupt) {
            // The body needs no helper. If this is the caller, the run is cancelled when it next looks.
            Thread.currentThread().interrupt();
        }
    }
}
